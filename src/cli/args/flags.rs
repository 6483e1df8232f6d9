//! The flags of the commands. These doc comments are the help text.

use std::collections::BTreeMap;
use std::path::PathBuf;

use clap::Args;
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};

use crate::cli::homes::Homes;
use crate::error::{Code, Error};
use crate::install::consent::UseOptions;
use crate::install::trust;
use crate::manifest::{Name, template};
use crate::ops::{AddRequest, Picking, TypedServer};
use crate::pack::{Format, Selection};
use crate::sys;

// The flags of every command that changes wiring.
#[derive(Args)]
pub struct Common {
    /// Act on the scope that covers all projects
    #[arg(short, long)]
    pub global: bool,
    /// Show the changes and make none
    #[arg(long)]
    pub dry_run: bool,
    /// Use only what is in the cache
    #[arg(long)]
    pub offline: bool,
    /// Approve every command that is shown. It never trusts a key
    #[arg(short, long)]
    pub yes: bool,
    /// Replace or delete wired files that you have edited, after keeping a copy
    #[arg(long)]
    pub discard_edits: bool,
}

#[derive(Args)]
pub struct Choices {
    /// The agents to wire [default: those detected]
    #[arg(long = "agent", value_name = "A,B", value_delimiter = ',')]
    agents: Vec<String>,
    /// Set one of the pack's options
    #[arg(long = "option", value_name = "KEY=VALUE", value_parser = key_and_value)]
    options: Vec<(String, String)>,
    /// Take only these components, such as skills or skill:pdf. Updates keep to it, until `--only all`
    #[arg(long, value_name = "KIND[:NAME],…", value_delimiter = ',')]
    only: Vec<String>,
    /// Leave these components out, such as hooks
    #[arg(long, value_name = "KIND[:NAME],…", value_delimiter = ',')]
    skip: Vec<String>,
    /// Confine the programs that declare no sandbox: to this project, their own files and the network. Earlier grants go
    #[arg(long)]
    sandbox: bool,
    /// Confine none of its programs, even those that declare a sandbox
    #[arg(long, conflicts_with_all = ["sandbox", "grants"])]
    no_sandbox: bool,
    /// Widen its sandbox by read:PATH, write:PATH, host:NAME or env:NAME
    #[arg(long = "grant", value_name = "KIND:WHAT")]
    grants: Vec<crate::manifest::Grant>,
}

#[derive(Args)]
pub struct Picks {
    /// Install it under another name
    #[arg(long = "as", value_name = "NAME", requires = "sources")]
    alias: Option<Name>,
    /// Of a source with several packs, take these
    #[arg(long, value_name = "NAME,…", value_delimiter = ',', requires = "sources")]
    pick: Vec<String>,
    /// Take all of them that can be had
    #[arg(long, conflicts_with = "pick", requires = "sources")]
    all: bool,
    /// Read the source in this format [default: the first that it has]
    #[arg(long, value_parser = format(Format::words()), requires = "sources")]
    format: Option<Format>,
}

impl Picks {
    pub fn request<'a>(&'a self, sources: &'a [String], global: bool, overrides: Overrides) -> AddRequest<'a> {
        let picking = Picking { names: self.pick.clone(), all: self.all, format: self.format };
        AddRequest {
            sources,
            alias: self.alias.as_ref(),
            picking,
            global,
            overrides: overrides.into(),
            server: None,
            link: false,
        }
    }
}

pub(super) fn format(words: impl IntoIterator<Item = &'static str>) -> impl TypedValueParser<Value = Format> {
    let with_alias = |word| {
        if word == "claude" { PossibleValue::new(word).alias("claude-plugin") } else { PossibleValue::new(word) }
    };
    PossibleValuesParser::new(words.into_iter().map(with_alias)).try_map(|word| word.parse::<Format>())
}

impl Choices {
    pub fn options(self, yes: bool, review: bool) -> UseOptions {
        UseOptions {
            agents: self.agents.iter().map(|id| id.trim().to_owned()).collect(),
            values: self.options,
            yes,
            review,
            confinement: crate::state::Confinement {
                sandbox: (self.sandbox || self.no_sandbox).then_some(self.sandbox),
                grants: self.grants.into_iter().collect(),
            },
            selection: (!self.only.is_empty() || !self.skip.is_empty()).then(|| Selection::new(self.only, self.skip)),
            ..UseOptions::default()
        }
    }
}

pub fn key_and_value(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=').map(|(key, value)| (key.to_owned(), value.to_owned())).ok_or("expected KEY=VALUE")
}

#[derive(Args)]
#[command(next_help_heading = "Trust")]
pub struct Overrides {
    /// Trust a key's fingerprint, or a repository's CI as in github.com/acme/kit, for this pack only
    #[arg(long, value_name = "SIGNER")]
    trust: Vec<String>,
    /// Accept a pack with no signature, pinned to its digest
    #[arg(long)]
    allow_unsigned: bool,
    /// Accept a version lower than the one in use
    #[arg(long)]
    allow_downgrade: bool,
    /// Accept another key than the one that signed the installed pack
    #[arg(long)]
    allow_key_change: bool,
    /// Accept an unsigned pack in place of a signed one
    #[arg(long)]
    allow_signature_loss: bool,
    /// Give an installed pack's name to a pack from another source
    #[arg(long)]
    allow_source_change: bool,
}

impl From<Overrides> for trust::Overrides {
    fn from(flags: Overrides) -> Self {
        Self {
            fingerprints: flags.trust,
            unsigned: flags.allow_unsigned,
            downgrade: flags.allow_downgrade,
            key_change: flags.allow_key_change,
            signature_loss: flags.allow_signature_loss,
            source_change: flags.allow_source_change,
        }
    }
}

// What a server that is a program is started with.
#[derive(Args)]
pub struct Variables {
    /// Set a variable for the server, or with no value pass yours on. One that looks like a credential becomes a secret
    #[arg(short, long, value_name = "NAME[=VALUE]")]
    pub env: Vec<String>,
    /// Give the server a secret, which is asked for: as that variable, or for a URL as its bearer token
    #[arg(long = "secret", value_name = "NAME")]
    pub secrets: Vec<String>,
}

impl Variables {
    /// The names of the secrets, and the values of those that were written as `NAME=VALUE`.
    pub fn secrets(&self) -> (Vec<String>, BTreeMap<String, sys::Secret>) {
        let names = self.secrets.iter().filter_map(|written| written.split('=').next().map(str::to_owned));
        let values = self.secrets.iter().filter_map(|written| written.split_once('='));
        (names.collect(), values.map(|(name, value)| (name.to_owned(), sys::Secret::new(value))).collect())
    }

    pub fn server(&self, name: &str, command: &str, args: &[String]) -> Result<TypedServer, Error> {
        let mut env = serde_json::Map::new();
        for written in &self.env {
            let (name, value) = written
                .split_once('=')
                .map_or((&**written, format!("${{{written}}}")), |(name, value)| (name, value.to_owned()));
            if !template::is_identifier(name) || !sys::credentials::find(None, name).is_empty() {
                return Err(Error::new(Code::Usage, "`--env` takes NAME=VALUE"));
            }
            env.insert(name.to_owned(), value.into());
        }
        let (secret_names, secrets) = self.secrets();
        let entry = serde_json::json!({ "command": command, "args": args, "env": env });
        Ok(TypedServer { name: name.to_owned(), entry, secret_names, secrets })
    }
}

#[derive(Args)]
pub struct Add {
    /// A folder, a bundle, a URL, GitHub's OWNER/REPO[/FOLDER][#REF], or a registry's NAME[@RANGE]. For a server, also
    /// npm:NAME, pypi:NAME, mcp:NAME, an .mcpb, or a JSON snippet: its file, or - for stdin
    #[arg(value_name = "SOURCE", required_unless_present = "arguments")]
    pub sources: Vec<String>,
    /// The arguments for a package that is a server
    #[arg(value_name = "ARGUMENT", last = true)]
    pub arguments: Vec<String>,
    /// Take a package as a server, even if it has skills or a plugin's manifest
    #[arg(long)]
    pub server: bool,
    #[command(flatten)]
    pub variables: Variables,
    /// List it in packs.toml and packs.lock, for the whole team
    #[arg(long, conflicts_with = "global")]
    pub save: bool,
    /// Follow the folder: edits to its text and its approved scripts apply in the next session, unasked
    #[arg(long)]
    pub link: bool,
    #[command(flatten)]
    pub picking: Picks,
    #[command(flatten)]
    pub choices: Choices,
    #[command(flatten)]
    pub common: Common,
    #[command(flatten)]
    pub overrides: Overrides,
}

#[derive(Args)]
pub struct Install {
    /// A folder, a bundle, a URL, GitHub's OWNER/REPO[/FOLDER][#REF], or a registry's NAME[@RANGE]
    #[arg(value_name = "SOURCE")]
    pub sources: Vec<String>,
    /// Fail instead of changing packs.lock, or of leaving anything unapproved or without its secret
    #[arg(long, conflicts_with_all = ["sources", "global"])]
    pub locked: bool,
    /// The agents for the packs that it installs [default: those listed, or else those detected]
    #[arg(long = "agent", value_name = "A,B", value_delimiter = ',', conflicts_with = "sources")]
    pub agents: Vec<String>,
    #[command(flatten)]
    pub picking: Picks,
    #[command(flatten)]
    pub common: Common,
    #[command(flatten)]
    pub overrides: Overrides,
}

#[derive(Args)]
pub struct Use {
    /// An installed pack, as NAME or NAME@VERSION
    #[arg(required_unless_present = "from")]
    pub name: Option<String>,
    /// Take over the packs of a project that was moved or copied here from OLD_PATH
    #[arg(long, value_name = "OLD_PATH", conflicts_with_all = ["name", "global"])]
    pub from: Option<PathBuf>,
    /// Ask again about what you approved or declined
    #[arg(long)]
    pub review: bool,
    /// Follow the folder that it came from: edits to its text and its approved scripts apply in the next session, unasked
    #[arg(long, conflicts_with = "from")]
    pub link: bool,
    /// Accept a version lower than the one in use
    #[arg(long)]
    pub allow_downgrade: bool,
    #[command(flatten)]
    pub choices: Choices,
    #[command(flatten)]
    pub common: Common,
}

#[derive(Args)]
pub struct Off {
    /// The pack [default: all in the scope]
    pub name: Option<String>,
    #[command(flatten)]
    pub common: Common,
}

#[derive(Args)]
pub struct Remove {
    /// The packs to remove from this project, or else from the global scope
    #[arg(value_name = "NAME", required_unless_present = "all")]
    pub names: Vec<String>,
    /// Remove every pack of that scope
    #[arg(long, conflicts_with = "names")]
    pub all: bool,
    /// Remove it from every project and from the global scope
    #[arg(long)]
    pub everywhere: bool,
    #[command(flatten)]
    pub common: Common,
}

#[derive(Args)]
pub struct List {
    /// Show only the global packs
    #[arg(short, long)]
    pub global: bool,
    /// Show other projects' packs too
    #[arg(long, conflicts_with = "global")]
    pub all: bool,
    /// Ask the sources, and show only the packs that have an update
    #[arg(long, conflicts_with = "all")]
    pub outdated: bool,
}

#[derive(Args)]
pub struct Update {
    /// The packs [default: all of this project's, or with none the global ones]
    #[arg(value_name = "NAME")]
    pub names: Vec<String>,
    /// Go past the range or the tag that a pack was added with
    #[arg(long)]
    pub latest: bool,
    #[command(flatten)]
    pub common: Common,
    #[command(flatten)]
    pub overrides: Overrides,
}

#[derive(Args)]
pub struct Search {
    /// Words that the name or the description must have [default: show all that the registries have]
    #[arg(value_name = "WORD")]
    pub words: Vec<String>,
    /// Ask only this registry, or only claude-marketplace or mcp-registry
    #[arg(long, value_name = "NAME")]
    pub registry: Option<String>,
    /// Show every match in the two public lists, and not only the best ten
    #[arg(long)]
    pub all: bool,
    /// Use only what is in the cache
    #[arg(long)]
    pub offline: bool,
}

#[derive(Args)]
pub struct Inspect {
    /// A source, or the name of an installed pack
    #[arg(value_name = "SOURCE|NAME")]
    pub subject: String,
    /// Of a source with several packs, this one
    #[arg(long, value_name = "NAME")]
    pub pick: Option<String>,
    /// Read the source in this format
    #[arg(long, value_parser = format(Format::words()))]
    pub format: Option<Format>,
    /// Use only what is in the cache
    #[arg(long)]
    pub offline: bool,
}

#[derive(Args)]
pub struct Doctor {
    /// Repair the wiring and the store. A copy is kept of each file that you edited
    #[arg(long)]
    pub fix: bool,
    /// Show what `--fix` would change, and change nothing
    #[arg(long, requires = "fix")]
    pub dry_run: bool,
    /// How long each server may take [default: 20, 120 for a launcher such as npx, or its own `startup_timeout`]
    #[arg(long, value_name = "SECONDS", value_parser = clap::value_parser!(u64).range(1..=3600))]
    pub timeout: Option<u64>,
    /// Repair only from what is in the cache
    #[arg(long)]
    pub offline: bool,
}

#[derive(Args)]
pub struct Log {
    /// How many entries to show
    #[arg(short = 'n', long, value_name = "COUNT", default_value_t = 50)]
    pub limit: usize,
    /// Show every project's
    #[arg(long)]
    pub all: bool,
    /// Put back the latest copy that a backup rule made of this file
    #[arg(long, value_name = "FILE")]
    pub restore: Option<PathBuf>,
}

#[derive(Args)]
pub struct Launch {
    /// The pack that has the program
    pub pack: String,
    /// A hook, a language server, a program of `bin` or a command of an extra
    #[arg(value_name = "KIND:NAME")]
    pub program: String,
    /// The agent that starts it
    #[arg(long)]
    pub agent: String,
    #[command(flatten)]
    pub homes: Homes,
    /// The project that the plugin belongs to [default: the global scope]
    #[arg(long, value_name = "DIR")]
    pub project: Option<PathBuf>,
    /// The program's arguments
    #[arg(last = true)]
    pub arguments: Vec<std::ffi::OsString>,
}
