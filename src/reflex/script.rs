//! agentreflex's JavaScript reflexes, run unchanged through node.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::adapters::Call;
use crate::manifest::Sandbox;
use crate::process;
use crate::process::capture::{self, Keep};
use crate::sys::Env;
use crate::text;

const SHIM: &str = include_str!("shim.mjs");
const CORE: &str = include_str!("core.mjs");
const LIMIT: Duration = Duration::from_secs(10);

/// Starts the shim's one line of results, which a reflex's own output cannot be mistaken for.
const RESULTS_MARK: &str = "\u{1e}agent-pack:";

/// One JavaScript reflex, with its settings.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Script {
    pub name: String,
    pub path: PathBuf,
    pub with: Option<Value>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sandbox: Option<Sandbox>,
}

/// What a JavaScript reflex says about a call.
#[derive(Debug, Deserialize)]
#[serde(tag = "action", rename_all = "lowercase")]
pub enum Answer {
    Pass,
    Ask {
        reason: Option<String>,
    },
    Deny {
        reason: Option<String>,
    },
    Modify {
        args: Value,
    },
    /// It threw, or could not be loaded.
    Failed(Failure),
}

/// Why a JavaScript reflex gave no decision.
#[derive(Debug, Deserialize)]
pub struct Failure {
    pub reason: String,
    /// Whether node was killed at the time limit.
    #[serde(skip)]
    pub was_stopped: bool,
}

impl Failure {
    pub fn new(reason: impl ToString) -> Self {
        Self { reason: reason.to_string(), was_stopped: false }
    }
}

/// What a JavaScript reflex is told.
pub struct Input<'a> {
    pub agent: &'a str,
    pub call: &'a Call,
    pub cwd: &'a Path,
    /// The agent's own payload.
    pub raw: &'a Value,
}

/// Runs `scripts` in one node process, and returns an answer for each.
///
/// `prepare` sets up node's environment.
pub fn run(
    env: &Env,
    scripts: &[Script],
    input: &Input<'_>,
    prepare: impl FnOnce(&mut Command) -> crate::error::Result<()>,
) -> Result<Vec<Answer>, Failure> {
    let mut node = process::pack_command(env.which("node").ok_or_else(|| Failure::new("node is not on PATH"))?);
    node.args(["--no-warnings", "--input-type=module", "--eval", SHIM]);
    prepare(&mut node).map_err(Failure::new)?;
    let Input { agent, call, cwd, raw } = input;
    let call = json!({ "event": "onToolCall", "agent": agent, "tool": call.tool, "command": call.command(), "paths": call.path().as_slice(), "cwd": cwd, "raw": raw });
    let input = json!({ "call": call, "scripts": scripts, "core": CORE, "mark": RESULTS_MARK });
    let ended = capture::run(&mut node, input.to_string().into_bytes(), LIMIT, Keep::End(1 << 20))
        .map_err(|error| Failure::new(format!("node cannot be started: {error}")))?;
    let results = ended
        .stdout
        .rsplit_once(RESULTS_MARK)
        .and_then(|(_, line)| serde_json::from_str::<Vec<Value>>(line.lines().next()?).ok());
    let results = results.filter(|results| results.len() == scripts.len()).ok_or_else(|| Failure {
        reason: format!("node {} without an answer", ended.describe()),
        was_stopped: ended.was_stopped(),
    })?;
    let unknown = |result: &Value| {
        Answer::Failed(Failure::new(format!(
            "it returned {}, which is no decision",
            text::shorten(&result.to_string(), 80)
        )))
    };
    Ok(results.iter().map(|result| Answer::deserialize(result).unwrap_or_else(|_| unknown(result))).collect())
}
