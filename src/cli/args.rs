//! The commands and their flags. These doc comments are the help text.

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand};

use super::{completion, work};
use crate::install::{Allowances, Wishes};
use crate::manifest::Name;
use crate::sys::Env;

/// Install signed packs into every coding agent, see that they work, and remove them without a trace.
#[derive(Parser)]
#[command(name = "pack", bin_name = "pack", version, max_term_width = 110, after_help = "Start with: pack add starter")]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    /// Print one JSON document, errors included
    #[arg(long, global = true, display_order = 900)]
    pub json: bool,
}

/// The same for `pack task` alone.
#[derive(Parser)]
#[command(name = "pack", bin_name = "pack", max_term_width = 110)]
pub struct TaskCli {
    #[command(subcommand)]
    command: Tasks,
    /// Print one JSON document, errors included
    #[arg(long, global = true, display_order = 900)]
    json: bool,
}

impl From<TaskCli> for Cli {
    fn from(TaskCli { command, json }: TaskCli) -> Self {
        Self { command: Command::Tasks(command.into()), json }
    }
}

#[derive(Subcommand)]
pub enum Tasks {
    /// Add, claim and complete the tasks of plans
    #[command(subcommand, after_help = "Example:\n  pack task claim --assignee me")]
    Task(work::args::Task),
}

#[derive(Subcommand)]
pub enum Command {
    /// Install packs and switch them on in this project
    #[command(
        after_help = "Examples:\n  pack add github:acme/product/pack\n  pack add ./my-pack --agent claude,codex --allow-unsigned"
    )]
    Add(Add),
    /// Verify and store packs; with no source, wire this project's packs again
    #[command(after_help = "Examples:\n  pack install acme-1.2.0.pack\n  pack install    # in a new worktree")]
    Install(Install),
    /// Switch an installed pack on, or change its agents, options and approvals
    #[command(
        after_help = "Examples:\n  pack use acme --option url=https://staging.acme.dev/mcp\n  pack use --from ~/old/path"
    )]
    Use(Use),
    /// Unwire a pack, or all of this project's, and keep it installed
    #[command(after_help = "Example:\n  pack off acme")]
    Off(Off),
    /// Remove packs, and with their last use their files and secrets
    #[command(
        visible_alias = "uninstall",
        after_help = "Examples:\n  pack remove acme\n  pack remove --all --everywhere"
    )]
    Remove(Remove),
    /// Show the packs of this project and the global ones
    #[command(after_help = "Example:\n  pack list --all")]
    List(List),
    /// Show what a pack holds and would run, without installing it
    #[command(after_help = "Example:\n  pack inspect github:acme/product/pack")]
    Inspect(Inspect),
    /// Probe the servers in use, and check the wiring and the store
    #[command(after_help = "Example:\n  pack doctor --fix")]
    Doctor(Doctor),
    /// Run this project's verification commands
    #[command(after_help = "Example:\n  pack verify --final")]
    Verify {
        /// Run the final checks too
        #[arg(long = "final")]
        is_final: bool,
    },
    /// Show recent guardrail decisions, checks and hook failures
    #[command(after_help = "Example:\n  pack log --all -n 100")]
    Log(Log),
    /// Manage the publishers whose signatures you accept
    #[command(after_help = "Example:\n  pack trust add acme acme.pub")]
    Trust {
        #[command(subcommand)]
        command: Trust,
        /// Show what would happen, and change nothing
        #[arg(long, global = true)]
        dry_run: bool,
    },
    /// Manage the secrets that packs' servers are given
    #[command(after_help = "Example:\n  pack secret set acme token")]
    Secret {
        #[command(subcommand)]
        command: Secret,
        /// Show what would happen, and change nothing
        #[arg(long, global = true)]
        dry_run: bool,
    },
    /// Show the agents that pack knows, and which are on this machine
    #[command(after_help = "Example:\n  pack agents")]
    Agents,
    /// Make and follow plans: work that outlives a session
    #[command(subcommand, after_help = "Example:\n  pack plan create --title \"Sign in with OAuth\" --name oauth")]
    Plan(Box<work::args::Plan>),
    #[command(flatten)]
    Tasks(Box<Tasks>),
    /// Print what an agent needs to work a plan
    #[command(after_help = "Example:\n  pack brief oauth")]
    Brief(work::args::Subject),
    /// Run an agent on a plan, or start a plan and run one
    #[command(
        after_help = "Examples:\n  pack run --plan oauth --run-agent codex\n  pack run --manifest code-review --run-agent claude \"Review the unstaged changes.\""
    )]
    Run(Box<work::args::Run>),
    /// Link this binary as agent-pack and agentbook, for scripts written for those
    #[command(after_help = "Example:\n  pack links ~/.local/bin")]
    Links {
        /// Where to put the links [default: beside pack]
        dir: Option<PathBuf>,
        /// Remove them
        #[arg(long)]
        remove: bool,
    },
    /// Start a pack
    #[command(after_help = "Example:\n  pack new my-pack")]
    New {
        /// The folder to make; the pack is named after it
        dir: PathBuf,
    },
    /// List every problem in a pack's folder
    #[command(after_help = "Example:\n  pack check my-pack --signed")]
    Check {
        /// The pack's folder
        #[arg(default_value = ".")]
        dir: PathBuf,
        /// Also fail if the signature is missing or stale
        #[arg(long)]
        signed: bool,
    },
    /// Make an ed25519 key to sign packs with
    #[command(after_help = "Example:\n  pack keygen --out ~/.ssh/packs")]
    Keygen {
        /// The private key; the public one goes in FILE.pub
        #[arg(long, value_name = "FILE")]
        out: PathBuf,
        /// Ask for a passphrase to protect it with [env: AGENT_PACK_SIGNING_PASSPHRASE]
        #[arg(long)]
        passphrase: bool,
    },
    /// Write pack.sum and pack.sig into a pack's folder
    #[command(after_help = "Example:\n  pack sign my-pack --key ~/.ssh/id_ed25519")]
    Sign {
        #[command(flatten)]
        signing: Signing,
        /// Counter-sign a signed pack, as pack.LABEL.sig
        #[arg(long, conflicts_with = "previous_key")]
        label: Option<Name>,
    },
    /// Write a pack as one signed file
    #[command(after_help = "Example:\n  pack build my-pack --key ~/.ssh/id_ed25519")]
    Build {
        #[command(flatten)]
        signing: Signing,
        /// The bundle to write [default: NAME-VERSION.pack]
        #[arg(long, value_name = "FILE")]
        out: Option<PathBuf>,
    },
    /// Print the JSON Schema of pack.json
    #[command(after_help = "Example:\n  pack schema > pack.schema.json")]
    Schema,
    /// Print a shell's completion script
    #[command(after_help = "Example:\n  source <(pack completion bash)")]
    Completion(completion::Request),
    /// Serve a pack's MCP server on stdio (agents run this)
    #[command(after_help = "Example:\n  pack mcp acme/search")]
    Mcp(Mcp),
    /// Answer an agent's event (agents run this)
    #[command(after_help = "Example:\n  pack hook AGENT EVENT < payload.json")]
    Hook {
        /// The agent's id
        agent: String,
        /// The agent's own name for the event
        event: String,
    },
}

/// The flags of every command that changes wiring.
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
}

impl Choices {
    pub fn wishes(self, yes: bool, review: bool) -> Wishes {
        Wishes {
            agents: self.agents.iter().map(|id| id.trim().to_owned()).collect(),
            options: self.options,
            yes,
            review,
        }
    }
}

fn key_and_value(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=').map(|(key, value)| (key.to_owned(), value.to_owned())).ok_or("expected KEY=VALUE")
}

#[derive(Args)]
#[command(next_help_heading = "Trust")]
pub struct Overrides {
    /// Trust the key with this fingerprint, for this pack only
    #[arg(long, value_name = "FINGERPRINT")]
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

impl From<Overrides> for Allowances {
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

#[derive(Args)]
pub struct Add {
    /// A folder, a bundle, a URL, github:OWNER/REPO[/FOLDER][#REF], or a built-in pack
    #[arg(value_name = "SOURCE", required = true)]
    pub sources: Vec<String>,
    /// Install it under another name
    #[arg(long = "as", value_name = "NAME")]
    pub alias: Option<Name>,
    #[command(flatten)]
    pub choices: Choices,
    #[command(flatten)]
    pub common: Common,
    #[command(flatten)]
    pub overrides: Overrides,
}

#[derive(Args)]
pub struct Install {
    /// A folder, a bundle, a URL, github:OWNER/REPO[/FOLDER][#REF], or a built-in pack
    #[arg(value_name = "SOURCE")]
    pub sources: Vec<String>,
    /// Install it under another name
    #[arg(long = "as", value_name = "NAME", requires = "sources")]
    pub alias: Option<Name>,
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
    /// Take over the packs of a project that was moved here from OLD_PATH
    #[arg(long, value_name = "OLD_PATH", conflicts_with_all = ["name", "global"])]
    pub from: Option<PathBuf>,
    /// Ask again about what you approved or declined
    #[arg(long)]
    pub review: bool,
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
}

#[derive(Args)]
pub struct Inspect {
    /// A source, or the name of an installed pack
    #[arg(value_name = "SOURCE|NAME")]
    pub subject: String,
    /// Use only what is in the cache
    #[arg(long)]
    pub offline: bool,
}

#[derive(Args)]
pub struct Doctor {
    /// Repair the wiring and the store. A copy is kept of each file that you edited
    #[arg(long)]
    pub fix: bool,
    /// How long a server may take to answer
    #[arg(long, value_name = "SECONDS", default_value_t = 20, value_parser = clap::value_parser!(u64).range(1..=3600))]
    pub timeout: u64,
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

#[derive(Subcommand)]
pub enum Trust {
    /// Trust a publisher's key
    #[command(after_help = "Example:\n  pack trust add acme acme.pub --for 'acme-*'")]
    Add {
        /// What you want to call the publisher
        name: String,
        /// An ed25519 public key, or a file that holds one
        #[arg(value_name = "KEY|FILE", required = true)]
        key: Vec<String>,
        /// Trust it only for packs whose name matches
        #[arg(long = "for", value_name = "PATTERN")]
        packs: Vec<String>,
    },
    /// Show the trusted and the revoked keys
    #[command(after_help = "Example:\n  pack trust list")]
    List,
    /// Stop trusting a key. What it signed stays installed
    #[command(after_help = "Example:\n  pack trust remove acme")]
    Remove {
        /// The publisher's name, a fingerprint, a key or a key's file
        which: String,
    },
    /// Distrust a key for good, and switch off all that it signed
    #[command(after_help = "Example:\n  pack trust revoke acme")]
    Revoke {
        /// The publisher's name, a fingerprint, a key or a key's file
        which: String,
    },
}

#[derive(Subcommand)]
pub enum Secret {
    /// Set or rotate a secret, from a hidden prompt, the environment or stdin
    #[command(
        after_help = "Examples:\n  pack secret set acme token\n  vault read -field=token acme | pack secret set acme token"
    )]
    Set {
        /// The pack, or PACK/NAME
        pack: String,
        /// The secret's name
        name: Option<String>,
        /// Set it for the global use, even if this project has its own
        #[arg(short, long)]
        global: bool,
    },
    /// Show which secrets are stored, and where
    #[command(after_help = "Example:\n  pack secret list")]
    List {
        /// Show only this pack's
        pack: Option<String>,
    },
    /// Delete a stored secret
    #[command(after_help = "Example:\n  pack secret remove acme token")]
    Remove {
        /// The pack, or PACK/NAME
        pack: String,
        /// The secret's name [default: all of the pack's]
        name: Option<String>,
    },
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
pub struct Mcp {
    /// The server to run
    #[arg(value_name = "PACK/SERVER")]
    pub server: String,
    #[command(flatten)]
    pub homes: Homes,
    /// The project that the entry belongs to [default: the one that the session is in]
    #[arg(long, value_name = "DIR")]
    pub project: Option<PathBuf>,
    /// Where the session is [default: the current folder]
    #[arg(long, value_name = "DIR")]
    pub workspace: Option<PathBuf>,
}

/// Agents strip the environment and repositories can set it, so what agents run names our folders.
#[derive(Args)]
pub struct Homes {
    /// The folder that holds pack's data
    #[arg(long, value_name = "DIR")]
    home: Option<PathBuf>,
    /// The folder that holds its config.toml [default: the same]
    #[arg(long, value_name = "DIR", requires = "home")]
    config: Option<PathBuf>,
}

impl Homes {
    pub fn apply(self, mut env: Env) -> Env {
        if let Some(home) = self.home {
            env.dirs.config = self.config.unwrap_or_else(|| home.clone());
            env.dirs.data = home;
        }
        env
    }
}
