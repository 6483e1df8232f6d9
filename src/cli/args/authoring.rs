//! The arguments of the commands that start and test a pack.

use std::path::PathBuf;

use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use strum::IntoEnumIterator;

use super::flags::key_and_value;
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
