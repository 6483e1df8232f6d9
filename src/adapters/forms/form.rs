//! What differs between the formats of hooks, and the steps that they share.

use std::path::Path;

use serde_json::{Map, Value};

use crate::adapters::{Call, Decision, Reply, result_text};
use crate::manifest::{Hook, HookEvent};
use crate::sys::Env;
use crate::text;

/// The exit code by which a hook objects.
pub const BLOCKING_CODE: i32 = 2;
const MAX_REASON: usize = 8000;

/// What one run of a hook is about, in Claude Code's terms.
#[derive(Clone, Copy)]
pub struct HookRun<'a> {
    pub hook: &'a Hook,
    pub session: &'a str,
    pub cwd: &'a Path,
    pub project: &'a Path,
    pub fields: &'a Map<String, Value>,
    pub call: Option<&'a Call>,
    /// How often the agent has been sent back in this turn.
    pub sent_back: u32,
    /// Whether the agent that fired is the one that the hook was written for.
    pub is_in_own_agent: bool,
}

/// How a hook ended, and what it printed.
pub struct Printed<'a> {
    /// `None` if it was killed.
    pub code: Option<i32>,
    pub stdout: &'a str,
    pub stderr: &'a str,
}

/// Why a hook's run gave no reply.
#[derive(Debug, PartialEq)]
pub enum Fault {
    /// By the way it ended.
    Ended,
    /// By what it printed. The text completes the sentence "The hook …".
    Printed(String),
}

/// How often hooks have sent the agent back.
#[derive(Clone, Copy)]
pub struct Rounds {
    pub in_turn: u32,
    pub since_last_tool: u32,
}

/// One format of hooks.
pub trait Form: Sync {
    /// The names that the matcher is tried on; with none it is ignored. `None` if the hook is not for this call.
    fn subjects(&self, at: HookRun<'_>) -> Option<Vec<String>>;

    /// The names of a tool that the hook's own agent calls `name`.
    fn aliases(&self, name: &str) -> Vec<String> {
        vec![name.to_owned()]
    }

    /// The JSON that the hook reads.
    fn input(&self, at: HookRun<'_>) -> Value;

    /// What the hook has said.
    fn read(&self, at: HookRun<'_>, printed: &Printed<'_>) -> Result<Reply, Fault>;

    /// The number of rounds after which its own agent would overrule the hook at a stop, if those have passed.
    fn exceeded_cap(&self, hook: &Hook, rounds: Rounds, env: &Env) -> Option<u32>;

    /// The fields of a handler that we act on, beside `type`, `matcher` and `timeout`.
    fn handler_keys(&self) -> &'static [&'static str];
}

impl<'a> HookRun<'a> {
    pub fn field(&self, name: &str) -> &'a Value {
        self.fields.get(name).unwrap_or(&Value::Null)
    }

    /// The event's name as the hook's plugin wrote it.
    pub fn written_event(&self) -> &'a str {
        let hook = self.hook;
        hook.original().map_or_else(|| hook.own_name(hook.event.name()), |original| &original.event)
    }

    /// What an event that is about no tool is matched on.
    pub fn subject(&self) -> Vec<String> {
        Vec::from_iter(self.hook.event.subject().and_then(|name| self.field(name).as_str()).map(str::to_owned))
    }

    /// The text of the tool's result, or of its error.
    pub fn result(&self) -> String {
        result_text(self.fields.get("tool_response").unwrap_or(self.field("error")))
    }

    /// The fields of `answer` at `pointers`, which only the hook's own agent acts on.
    pub fn extras(&self, answer: &Value, pointers: &[&str]) -> Vec<(String, Value)> {
        let found =
            pointers.iter().filter_map(|pointer| Some(((*pointer).to_owned(), answer.pointer(pointer)?.clone())));
        found.filter(|(_, value)| !value.is_null() && *value != false).collect()
    }

    /// Has `reply` end the run. A call or a prompt that waits for the answer is refused with it.
    pub fn halt(&self, reply: &mut Reply, reason: Option<String>) {
        let (event, stated) = (self.hook.event, reason.or_else(|| reply.reasons.first().cloned()));
        let reason = stated.unwrap_or_else(|| "A hook has ended the run.".to_owned());
        if [HookEvent::UserPromptSubmit, HookEvent::PreToolUse, HookEvent::PermissionRequest].contains(&event) {
            (reply.decision, reply.reasons) = (Decision::Deny, vec![reason.clone()]);
        } else if event.is_stop() {
            (reply.decision, reply.reasons) = (Decision::Pass, Vec::new());
        }
        reply.halt = Some(reason).filter(|_| event != HookEvent::UserPromptSubmit);
    }
}

impl Printed<'_> {
    /// The standard output without the lines that `is_aside`, which are returned too.
    pub fn split_off(&self, is_aside: impl Fn(&Value) -> bool) -> (String, Vec<Value>) {
        let (mut kept, mut aside) = (String::new(), Vec::new());
        for line in text::strip_bom(self.stdout).split_inclusive('\n') {
            match serde_json::from_str(line).ok().filter(&is_aside) {
                Some(value) => aside.push(value),
                None => kept += line,
            }
        }
        (kept.trim().to_owned(), aside)
    }

    /// The error output, as a reason.
    pub fn complaint(&self) -> Option<String> {
        words(&text::shorten(self.stderr, MAX_REASON))
    }
}

/// Whether a hook can object at `event`, in the formats that follow Claude Code's.
pub fn can_block(event: HookEvent) -> bool {
    use HookEvent::*;
    match event {
        UserPromptSubmit | PreToolUse | PermissionRequest | PostToolUse | SubagentStop | Stop | PreCompact => true,
        SessionStart | SubagentStart | PostToolUseFailure | Notification | StopFailure | Interrupt => false,
        PostCompact | SessionEnd | PreModelRequest | PostModelRequest | Other => false,
    }
}

/// The JSON object that `output` is.
pub fn object(output: &str) -> Option<Value> {
    serde_json::from_str(text::strip_bom(output)).ok().filter(Value::is_object)
}

/// `text` trimmed, if it says something.
pub fn words(text: &str) -> Option<String> {
    Some(text.trim()).filter(|text| !text.is_empty()).map(str::to_owned)
}

/// The first text that `answer` has at one of `pointers`.
pub fn text_at(answer: &Value, pointers: &[&str]) -> Option<String> {
    pointers.iter().find_map(|pointer| words(answer.pointer(pointer)?.as_str()?))
}

/// The first object that `answer` has at one of `pointers`.
pub fn object_at(answer: &Value, pointers: &[&str]) -> Option<Value> {
    pointers.iter().find_map(|pointer| answer.pointer(pointer).filter(|found| found.is_object())).cloned()
}

/// The fields of `base`, with those of `changes` over them.
pub fn overlaid(base: &Value, changes: &Value) -> Value {
    let fields = base.as_object().into_iter().chain(changes.as_object()).flatten();
    Value::Object(fields.map(|(key, value)| (key.clone(), value.clone())).collect())
}

pub fn denial(reason: Option<String>) -> Reply {
    Reply { decision: Decision::Deny, reasons: Vec::from_iter(reason), ..Reply::default() }
}

pub fn malformed() -> Fault {
    Fault::Printed("printed JSON that is malformed, or over 256 KiB".into())
}
