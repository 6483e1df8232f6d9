//! The arguments of the commands that start, test and publish a pack.

use std::path::PathBuf;

use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use strum::IntoEnumIterator;

use super::flags::{format, key_and_value};
use crate::manifest::Name;
use crate::pack::Format;
use crate::publish::scaffold::Component;

#[derive(Args)]
pub struct New {
    /// The folder to make; the pack is named after it
    #[arg(required_unless_present = "ci", default_value = ".", hide_default_value = true)]
    pub dir: PathBuf,
    /// Start with an example of each of these [default: asks on a terminal, or else skill]
    #[arg(long, value_name = "KIND,…", value_delimiter = ',', value_parser = component())]
    pub with: Vec<Component>,
    /// Start from this plugin or folder of skills, which may be DIR itself
    #[arg(long, value_name = "PATH", conflicts_with = "with")]
    pub from: Option<PathBuf>,
    /// Write a GitHub workflow that signs and releases it with no key; DIR, by default here, may hold packs already
    #[arg(long)]
    pub ci: bool,
}

fn component() -> impl TypedValueParser<Value = Component> {
    PossibleValuesParser::new(Component::iter().map(<&str>::from)).try_map(|word| word.parse::<Component>())
}

#[derive(Args)]
pub struct Test {
    /// The pack's folder, or one that holds several. Their programs are run
    #[arg(default_value = ".")]
    pub dir: PathBuf,
    /// Test for these agents only [default: all]
    #[arg(long = "agent", value_name = "A,B", value_delimiter = ',')]
    pub agents: Vec<String>,
    /// Set one of the pack's options
    #[arg(long = "option", value_name = "KEY=VALUE", value_parser = key_and_value)]
    pub options: Vec<(String, String)>,
    /// Leave out what is remote, or would be downloaded
    #[arg(long)]
    pub offline: bool,
    /// Say what would be run, and run nothing
    #[arg(long)]
    pub dry_run: bool,
}

#[derive(Args)]
pub struct Signing {
    /// The pack's folder
    #[arg(default_value = ".")]
    pub dir: PathBuf,
    /// An OpenSSH ed25519 private key [env: AGENT_PACK_SIGNING_KEY holds the key itself]
    #[arg(long, value_name = "FILE")]
    pub key: Option<PathBuf>,
    /// The key that signed earlier releases, to hand the name over to the new one
    #[arg(long, value_name = "FILE")]
    pub previous_key: Option<PathBuf>,
}

#[derive(Args)]
pub struct Sign {
    #[command(flatten)]
    pub signing: Signing,
    /// Sign as the CI job that this runs in, with cosign and no key
    #[arg(long, conflicts_with_all = ["key", "previous_key", "label", "successor"])]
    pub keyless: bool,
    /// Counter-sign a signed pack, as pack.LABEL.sig
    #[arg(long, conflicts_with = "previous_key")]
    pub label: Option<Name>,
    /// Hand the name over to a repository's CI, as in github.com/acme/kit, or from CI to a key's fingerprint
    #[arg(long, value_name = "SIGNER", conflicts_with_all = ["previous_key", "label"], value_parser = super::parsers::successor)]
    pub successor: Option<String>,
    /// Say what would be signed, and write nothing
    #[arg(long)]
    pub dry_run: bool,
}

#[derive(Args)]
pub struct Export {
    /// A source, or the name of an installed pack [default: this folder]
    #[arg(value_name = "SOURCE|NAME")]
    pub subject: Option<String>,
    /// The kind of plugin to write
    #[arg(long, default_value = "agent-plugin", value_parser = format(["agent-plugin", "claude"]))]
    pub format: Format,
    /// The folder to make [default: NAME-FORMAT]
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
    /// Of a source with several packs, this one
    #[arg(long, value_name = "NAME")]
    pub pick: Option<String>,
    /// Instead, write this project's skills and instructions into a repository, for cloud agents
    #[arg(long, value_name = "DIR", conflicts_with_all = ["subject", "format", "out", "pick"])]
    pub into: Option<PathBuf>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum SchemaOf {
    /// pack.json
    Pack,
    /// packs.toml
    Packs,
    /// config.toml
    Config,
    /// A pack's roster
    Roster,
}
