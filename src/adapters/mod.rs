//! What `pack` knows about each agent. Adapters say where things go; they write nothing.

mod agents;
mod commands;
mod descriptor;
mod dialect;
mod dispatcher;
pub mod export;
pub mod forms;
mod found_pointer;
pub mod patch;
mod paths;
pub mod plugins;
mod pointer;
mod powershell;
mod reply;
mod server_settings;
mod servers;
mod shell;
pub mod skill_settings;
mod templates;
mod tool_call;
pub mod transcript;
mod translate;
pub mod trust;
pub mod worker;
pub mod worker_output;

pub use self::agents::Agents;
pub use self::commands::Judged;
pub use self::descriptor::{Agent, Companion, ConfigPlace, Hooks, Mcp, NativeEvent, Places, Skills};
pub use self::dialect::{AnswerPart, Dialect, FiredEvent, HookInput, SAMPLE_SESSION, Sample, SampleEvent};
pub use self::found_pointer::{FoundPointer, SharedScript};
pub use self::paths::{Location, Paths};
pub use self::pointer::Pointer;
pub use self::reply::{Decision, Reply};
pub use self::server_settings::ServerSetting;
pub use self::shell::{HookCommand, Shell};
pub use self::tool_call::{Call, ToolKind, result_text};
pub use self::translate::{Format, Rendering, without_imports};

/// The stand-in that is used when no agent is detected. It has only the shared skills folder.
pub const FALLBACK: &str = "generic";

/// The files in which a repository instructs agents.
pub const INSTRUCTION_FILES: [&str; 2] = ["CLAUDE.md", "AGENTS.md"];
