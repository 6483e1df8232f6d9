//! The commands. These doc comments are the help text.

pub mod agent_pack;
pub mod authoring;
pub mod completion;
pub mod crew;
mod flags;
pub mod guards;
mod includes;
mod parsers;
pub mod plan;
pub mod servers;
mod settings;
pub mod task;
pub mod work;

use std::path::PathBuf;

use clap::{ArgAction, Args, Parser, Subcommand};

pub use self::authoring::{Export, SchemaOf, Sign, Signing};
pub use self::flags::*;
pub use self::settings::{Registry, Secret, Trust};
use super::homes::Homes;

/// Install signed packs into every coding agent, see that they work, and remove them without a trace.
#[derive(Parser)]
#[command(
    name = "pack",
    bin_name = "pack",
    version,
    max_term_width = 110,
    after_help = "Examples:\n  pack add starter    # start here\n  pack list\n  pack remove starter"
)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub output: Output,
}

// The flags that every command takes. A doc comment here would replace the help's first line.
#[derive(Args)]
pub struct Output {
    /// Print one JSON document, errors included
    #[arg(long, global = true, display_order = 900)]
    pub json: bool,
    /// Show whole reports, and log to stderr; -vv logs more
    #[arg(short, long, global = true, action = ArgAction::Count, display_order = 901)]
    pub verbose: u8,
}

// Agents run `task` and `mcp` all the time, so only the flags of the command that is given are built.
#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Install packs and switch them on in this project
    #[command(
        after_help = "Examples:\n  pack add acme/product/pack    # from GitHub\n  pack add ./my-pack --agent claude,codex --allow-unsigned\n  pack add npm:@modelcontextprotocol/server-filesystem -- ~/notes"
    )]
    Add(Add),
    /// Install what packs.toml lists, or only verify and store a source
    #[command(after_help = "Examples:\n  pack install acme-1.2.0.pack\n  pack install    # in a new clone or worktree")]
    Install(Install),
    /// Switch a pack on, or change its agents, options and approvals
    #[command(
        after_help = "Examples:\n  pack use acme --option url=https://staging.acme.dev/mcp\n  pack use --from ~/old/path"
    )]
    Use(Use),
    /// Unwire a pack, or all of this project's, and keep it installed
    #[command(after_help = "Example:\n  pack off acme")]
    Off(Off),
    /// Remove packs, with their files and secrets
    #[command(
        visible_alias = "uninstall",
        after_help = "Examples:\n  pack remove acme\n  pack remove --all --everywhere"
    )]
    Remove(Remove),
    /// Take newer versions, after showing what changes
    #[command(after_help = "Examples:\n  pack update --dry-run\n  pack update acme --latest")]
    Update(Update),
    /// Go back to the version before the last update, with no network
    #[command(after_help = "Example:\n  pack rollback acme")]
    Rollback {
        /// The pack
        name: String,
        #[command(flatten)]
        common: Common,
    },
    /// Add an MCP server to every agent, and choose its tools
    #[command(after_help = "Examples:\n  pack mcp add docs https://mcp.acme.example/mcp\n  pack mcp tools docs")]
    Mcp(servers::Mcp),
    /// Log in to a remote server, once for all agents
    #[command(after_help = "Examples:\n  pack login\n  pack login acme/docs --no-browser")]
    Login(servers::Login),
    /// Revoke a login, and forget it
    #[command(after_help = "Example:\n  pack logout acme/docs")]
    Logout(servers::Logout),
    /// Make packs of your agents' own servers, skills and plugins
    #[command(after_help = "Examples:\n  pack adopt\n  pack adopt --undo")]
    Adopt(servers::Adopt),
    /// Find packs, Claude Code plugins and MCP servers
    #[command(after_help = "Examples:\n  pack search review\n  pack search postgres --registry mcp-registry")]
    Search(Search),
    /// Show the packs of this project and the global ones
    #[command(after_help = "Example:\n  pack list --all")]
    List(List),
    /// Show what a pack holds and would run, without installing it
    #[command(after_help = "Example:\n  pack inspect github:acme/product/pack")]
    Inspect(Inspect),
    /// Probe the servers in use, and check the wiring and the store
    #[command(after_help = "Example:\n  pack doctor --fix")]
    Doctor(Doctor),
    /// Check every file, signature and revocation, the lock and the text
    #[command(after_help = "Example:\n  pack audit --json")]
    Audit {
        /// Take revocations from the cache
        #[arg(long)]
        offline: bool,
    },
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
    /// Show what the guardrails would decide about a command, and why
    #[command(after_help = "Examples:\n  pack explain 'git push --force'\n  pack explain --read .env --agent codex")]
    Explain(guards::Explain),
    /// Let a path or a command through one guardrail, or list exceptions
    #[command(
        after_help = "Examples:\n  pack except no-secrets --path .env.test\n  pack except no-force-push --command 'git push -f origin scratch-*' --global\n  pack except no-secrets --remove"
    )]
    Except(guards::Except),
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
    /// Show the agents on this machine, and what each can be given
    #[command(after_help = "Examples:\n  pack agents\n  pack agents --all")]
    Agents {
        /// Also show those that are not on this machine
        #[arg(long)]
        all: bool,
        /// Print all of them as a Markdown page
        #[arg(long)]
        markdown: bool,
    },
    /// Manage the registries that give packs their names
    #[command(subcommand, after_help = "Example:\n  pack registry add acme https://packs.acme.example")]
    Registry(Registry),
    /// Free the stored packs and cached downloads that nothing uses
    #[command(after_help = "Example:\n  pack gc --dry-run")]
    Gc {
        /// Show what would go, and change nothing
        #[arg(long)]
        dry_run: bool,
    },
    /// Make and follow plans: work that outlives a session
    #[command(subcommand, after_help = "Example:\n  pack plan create --title \"Sign in with OAuth\" --name oauth")]
    Plan(Box<plan::Plan>),
    /// Add, claim and complete the tasks of plans
    #[command(subcommand, after_help = "Example:\n  pack task claim --assignee me")]
    Task(Box<task::Task>),
    /// Show the plans and their tasks on a board in the browser
    #[command(after_help = "Example:\n  pack board")]
    Board(work::Board),
    /// Print what an agent needs to work a plan
    #[command(after_help = "Example:\n  pack brief oauth")]
    Brief(work::PlanArgument),
    /// Run an agent on a plan, or start a plan and run one
    #[command(
        after_help = "Examples:\n  pack run --plan oauth --run-agent codex\n  pack run --manifest code-review --run-agent claude \"Review the unstaged changes.\""
    )]
    Run(Box<work::Run>),
    /// Have a crew of agents plan, build and review a task
    #[command(
        after_help = "Examples:\n  pack crew \"Add a CSV export, and document it\" --dry-run\n  pack crew medium \"Add a CSV export\" --local --agent codex,claude\n  pack crew --from launch --jobs 5\n  pack crew review"
    )]
    Crew(Box<crew::Crew>),
    /// Link this binary as agent-pack and agentbook, for their scripts
    #[command(after_help = "Example:\n  pack links ~/.local/bin")]
    Links {
        /// Where to put the links [default: beside pack]
        dir: Option<PathBuf>,
        /// Remove them
        #[arg(long)]
        remove: bool,
    },
    /// Start a pack
    #[command(
        after_help = "Examples:\n  pack new my-pack --with skill,server,hook\n  pack new my-pack --from ./my-plugin\n  pack new --ci"
    )]
    New(authoring::New),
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
    /// Run a pack's rules, hooks and servers, without installing it
    #[command(after_help = "Example:\n  pack test my-pack --option url=http://localhost:3000/mcp")]
    Test(authoring::Test),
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
    Sign(Sign),
    /// Write a pack as one signed file
    #[command(after_help = "Example:\n  pack build my-pack --key ~/.ssh/id_ed25519")]
    Build {
        #[command(flatten)]
        signing: Signing,
        /// The bundle to write [default: NAME-VERSION.pack]
        #[arg(long, value_name = "FILE")]
        out: Option<PathBuf>,
    },
    /// Write a pack as a plugin, or this project's packs as files to commit
    #[command(after_help = "Examples:\n  pack export my-pack --format claude --out plugin\n  pack export --into .")]
    Export(Export),
    /// Print the JSON Schema of a file that people write
    #[command(after_help = "Example:\n  pack schema config > config.schema.json")]
    Schema {
        /// Which file
        #[arg(value_enum, default_value_t = SchemaOf::Pack)]
        file: SchemaOf,
    },
    /// Write the man pages
    #[command(after_help = "Example:\n  pack man ~/.cargo/share/man/man1")]
    Man {
        /// The folder to put them in. `man` looks in share/man/man1 beside each bin folder on the PATH
        dir: PathBuf,
    },
    /// Print a shell's completion script
    #[command(after_help = "Example:\n  source <(pack completion bash)")]
    Completion(completion::Request),
    /// Start an approved program of a plugin (agents run this)
    #[command(after_help = "Example:\n  pack launch acme lsp:go --agent claude")]
    Launch(Launch),
    /// Answer an agent's event (agents run this)
    #[command(after_help = "Example:\n  pack hook AGENT EVENT < payload.json")]
    Hook {
        /// The agent's id
        agent: String,
        /// The agent's own name for the event
        event: String,
    },
}

impl Command {
    /// Whether the command was given `--dry-run`.
    pub fn is_dry_run(&self) -> bool {
        match self {
            Self::Add(Add { common, .. })
            | Self::Install(Install { common, .. })
            | Self::Use(Use { common, .. })
            | Self::Off(Off { common, .. })
            | Self::Remove(Remove { common, .. })
            | Self::Update(Update { common, .. })
            | Self::Adopt(servers::Adopt { common, .. })
            | Self::Rollback { common, .. } => common.dry_run,
            Self::Doctor(Doctor { dry_run, .. })
            | Self::Except(guards::Except { dry_run, .. })
            | Self::Test(authoring::Test { dry_run, .. })
            | Self::Sign(Sign { dry_run, .. })
            | Self::Trust { dry_run, .. }
            | Self::Secret { dry_run, .. }
            | Self::Gc { dry_run } => *dry_run,
            Self::Mcp(servers::Mcp { command: Some(servers::McpCommand::Add(add)), .. }) => add.common.dry_run,
            Self::Crew(crew) => crew.dry_run,
            _ => false,
        }
    }

    /// The folders that the command names, if it is a server that agents start.
    pub fn server_homes(&self) -> Option<&Homes> {
        match self {
            Self::Mcp(mcp) if mcp.command.is_none() => Some(&mcp.serve.homes),
            Self::Launch(launch) => Some(&launch.homes),
            Self::Task(command) => match &**command {
                task::Task::Serve(homes) => Some(homes),
                _ => None,
            },
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;

    fn check_examples(command: &clap::Command, path: &str) {
        for inner in command.get_subcommands().filter(|inner| inner.get_name() != "help") {
            let path = format!("{path} {}", inner.get_name());
            let help = inner.get_after_help().unwrap_or_else(|| panic!("`{path}` has no example")).to_string();
            assert!(help.starts_with("Example") && (inner.is_hide_set() || help.contains(&path)), "{path}: {help}");
            for line in help.lines().skip(1) {
                let example = &line[line.find("pack ").unwrap()..];
                let mut words = shlex::split(example.split(['<', '>', ')']).next().unwrap()).unwrap();
                Cli::try_parse_from(&words).map(drop).unwrap_or_else(|error| panic!("{example}: {error}"));
                if inner.get_arguments().any(|flag| flag.get_long() == Some("dry-run")) {
                    words.retain(|word| word != "--dry-run");
                    assert!(!Cli::parse_from(&words).command.is_dry_run(), "{example}");
                    words.insert(path.split(' ').count(), "--dry-run".into());
                    assert!(Cli::try_parse_from(&words).unwrap().command.is_dry_run(), "{example}");
                }
            }
            check_examples(inner, &path);
        }
    }

    #[test]
    fn every_command_has_an_example_that_parses() {
        let mut top = Cli::command().disable_help_subcommand(true);
        top.build();
        check_examples(&top, "pack");
    }

    #[test]
    fn a_servers_own_dry_run_flag_is_not_ours() {
        assert!(!Cli::parse_from("pack mcp add db -- server --dry-run".split(' ')).command.is_dry_run());
    }

    /// A doc comment on a flattened struct would take its place once the flags are built.
    #[test]
    fn each_command_keeps_its_summary() {
        let (listed, mut built) = (Cli::command(), Cli::command());
        built.build();
        for command in listed.get_subcommands() {
            assert_eq!(built.find_subcommand(command.get_name()).unwrap().get_about(), command.get_about());
        }
    }
}
