//! Each agent's hook protocol: its payload to a `HookInput`, and a `Reply` to its answer.
//!
//! An agent's file implements `Protocol`, with its tool names, its payload's keys and its answers.
//! `payload`, `tools` and `answer` hold the steps that all of them share.

mod answer;
mod claude;
mod codex;
mod copilot;
mod cursor;
mod fired;
mod gemini;
mod opencode;
mod payload;
mod protocol;
mod sample;
#[cfg(test)]
mod tests;
mod tools;

use std::path::PathBuf;

use serde::Deserialize;
use serde_json::Value;

use self::answer::Answer;
pub use self::answer::AnswerPart;
pub use self::fired::FiredEvent;
pub use self::payload::HookInput;
use self::protocol::Protocol;
pub use self::sample::{SAMPLE_SESSION, Sample, SampleEvent};
use self::tools::McpTool;
use super::{Call, Decision, Reply, patch};
use crate::manifest::{HookEvent, HookForm};
use crate::sys::Env;

/// The hook protocol that an agent speaks, as its descriptor names it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, strum::EnumIter)]
#[serde(rename_all = "lowercase")]
pub enum Dialect {
    Claude,
    Codex,
    Gemini,
    Copilot,
    Cursor,
    OpenCode,
}

impl Dialect {
    fn protocol(self) -> &'static dyn Protocol {
        match self {
            Self::Claude => &claude::Claude,
            Self::Codex => &codex::Codex,
            Self::Gemini => &gemini::Gemini,
            Self::Copilot => &copilot::Copilot,
            Self::Cursor => &cursor::Cursor,
            Self::OpenCode => &opencode::OpenCode,
        }
    }

    /// The form of the hooks that are written for this agent.
    pub fn form(self) -> Option<HookForm> {
        self.protocol().form()
    }

    /// Whether the agent hears `part` in an answer to `event`.
    pub fn takes(self, event: HookEvent, part: AnswerPart) -> bool {
        self.protocol().events_with(part).contains(&event)
    }

    /// Whether a hook can skip the agent's prompt without lifting its sandbox.
    pub fn can_allow(self) -> bool {
        self.takes(HookEvent::PreToolUse, AnswerPart::Approval)
    }

    /// Whether a hook can put a call to the user. Where it cannot, an ask is a denial.
    pub fn can_ask(self) -> bool {
        self.protocol().can_ask()
    }

    /// Whether the model can type into a running command with no hook being told.
    pub fn hides_typed_input(self) -> bool {
        self.protocol().hides_typed_input()
    }

    /// Whether the call's arguments can be replaced. They cannot if we have split it into several calls.
    pub fn can_rewrite(self, payload: &Value) -> bool {
        let name = payload::tool_name(self.protocol(), payload);
        name != patch::TOOL && !self.protocol().is_batch_tool(name)
    }

    /// The calls in a patch that a hook has rewritten whole, as one that was written for this agent does.
    pub fn rewritten_patch(self, payload: &Value, rewrite: &Value) -> Option<Vec<Call>> {
        let is_patch = self.tool_name(payload) == patch::TOOL && payload["tool_input"]["command"].is_string();
        rewrite["command"].as_str().filter(|_| is_patch).map(patch::calls)
    }

    /// The tool's name as the agent sent it.
    pub fn tool_name(self, payload: &Value) -> &str {
        payload::tool_name(self.protocol(), payload)
    }

    /// What a call to one of the agent's tools is in our terms.
    pub fn our_calls(self, name: &str, input: Value) -> Vec<Call> {
        payload::calls_named(self.protocol(), name, input, &Value::Null, &[])
    }

    /// `call` under the agent's names for the tool and its arguments.
    pub fn their_call(self, call: &Call) -> Call {
        let protocol = self.protocol();
        if let Some(tool) = protocol.tools().iter().find(|known| known.ours == call.tool) {
            return Call::new(tool.theirs, tool.their_input(call.input.clone()));
        }
        let name = call.mcp_parts().map(|(server, tool)| protocol.mcp_name(McpTool { server, tool }));
        Call::new(name.as_ref().unwrap_or(&call.tool), call.input.clone())
    }

    /// Where the agent keeps this session's transcript.
    pub fn transcript(self, input: &HookInput, env: &Env) -> Option<PathBuf> {
        let named = input.fields.get("transcript_path").and_then(Value::as_str).filter(|path| !path.is_empty());
        named.map(PathBuf::from).or_else(|| self.protocol().transcript(&input.session, env))
    }

    /// Text that is in the transcript once that has caught up with this payload.
    pub fn transcript_mark(self, payload: &Value) -> Option<String> {
        self.protocol().transcript_mark(payload)
    }

    /// The events that the agent's `event` stands for. `derived` are those that its descriptor looks for there.
    pub fn fired_events(
        self,
        event: HookEvent,
        derived: impl Iterator<Item = HookEvent>,
        said: (&Value, &HookInput),
        env: &Env,
    ) -> Vec<FiredEvent> {
        fired::find(self.protocol(), event, derived, said, env)
    }

    /// Takes out of one hook's reply what the agent would not hear, and returns that under Claude Code's names for it.
    pub fn remove_unheard(self, event: HookEvent, payload: &Value, reply: &mut Reply) -> Vec<&'static str> {
        let (mut lost, lacks) = (Vec::new(), |part| !self.takes(event, part));
        lost.extend(
            (!reply.notices.is_empty() && !self.protocol().shows_notices(event, reply)).then_some("systemMessage"),
        );
        // A hook that allowed the call meant the rewritten one.
        let lacks_rewrite = reply.rewrite.take_if(|_| lacks(AnswerPart::Rewrite)).is_some();
        lost.extend(lacks_rewrite.then_some("updatedInput"));
        let decision = match reply.decision {
            Decision::Allow if lacks(AnswerPart::Approval) || lacks_rewrite => Some("allow"),
            Decision::Ask | Decision::Deny if lacks(AnswerPart::Objection) => Some("block"),
            _ => None,
        };
        if let Some(word) = decision {
            reply.notices.extend(reply.reasons.drain(..).filter(|_| word == "block"));
            reply.decision = Decision::Pass;
            lost.push(word);
        }
        let is_stuck = |output: &mut Value| lacks(AnswerPart::Output) || !self.protocol().can_replace(payload, output);
        if let Some(output) = reply.output.take_if(is_stuck) {
            reply.context.push(super::result_text(&output));
            lost.push("updatedToolOutput");
        }
        if let Some(reason) = reply.halt.take_if(|_| lacks(AnswerPart::Halt)) {
            reply.notices.push(reason);
            lost.push("continue");
        }
        lost.extend(reply.title.take_if(|_| lacks(AnswerPart::Title)).map(|_| "sessionTitle"));
        lost
    }

    /// Whether `text` would reach the model as it is.
    pub fn carries(self, text: &str) -> bool {
        self.protocol().carries(text)
    }

    /// The agent's name for one of Claude Code's tools.
    pub fn own_tool_name(self, tool: &str) -> Option<&'static str> {
        self.protocol().tools().iter().find(|known| known.ours == tool).map(|known| known.theirs)
    }

    /// The agent that really called, if it is one that also runs this agent's hooks. It has a dispatcher of its own.
    pub fn other_caller(self, payload: &Value, env: &Env) -> Option<Self> {
        self.protocol().other_caller(payload, env)
    }

    /// Where the session started, from whatever the model's `cd` does not move.
    pub fn start_folder(self, payload: &Value, env: &Env) -> PathBuf {
        payload::start_folder(self.protocol(), payload, env)
    }

    /// Reads a payload. `servers` are the MCP servers' names, which show where one ends in a tool's name.
    pub fn read(self, event: HookEvent, payload: &Value, env: &Env, servers: &[&str]) -> HookInput {
        payload::read(self.protocol(), event, payload, env, servers)
    }

    /// Words `reply` for the agent. `None` means printing nothing.
    pub fn answer(self, event: HookEvent, payload: &Value, reply: &Reply) -> Option<Value> {
        let protocol = self.protocol();
        let mut answer = Answer::new(event, payload, reply, protocol.can_ask(), |part| self.takes(event, part));
        if let Some(tool) = tools::find(protocol.tools(), payload::tool_name(protocol, payload)) {
            answer.rewrite = answer.rewrite.map(|input| tool.their_input(input));
        }
        let mut written = protocol.write(answer);
        for (pointer, value) in &reply.extras {
            // A line of progress is no answer, and nothing in it would be heard.
            let whole = written.take().filter(|written| written["type"] != "progress");
            let whole = written.insert(whole.unwrap_or_default());
            answer::add_field(whole, pointer, value);
            if pointer.starts_with("/hookSpecificOutput/") {
                answer::add_field(whole, "/hookSpecificOutput/hookEventName", &event.name().into());
            }
        }
        written
    }
}
