//! Which of our events one of an agent's stands for. It may be another than its name says, or several.

use serde_json::{Map, Value, json};

use super::payload::HookInput;
use super::protocol::Protocol;
use crate::adapters::{Call, result_text};
use crate::manifest::HookEvent::{self, *};
use crate::sys::Env;

/// One of our events, as packs' scripts are told of it.
pub struct FiredEvent {
    pub event: HookEvent,
    /// The fields of Claude Code's hook JSON for it.
    pub fields: Map<String, Value>,
    pub calls: Vec<Call>,
}

/// Our events that the agent's `event` stands for. `derived` are the further events that its descriptor looks for there.
pub fn find(
    protocol: &dyn Protocol,
    event: HookEvent,
    derived: impl Iterator<Item = HookEvent>,
    (payload, input): (&Value, &HookInput),
    env: &Env,
) -> Vec<FiredEvent> {
    if !protocol.means(event, payload, env) {
        return Vec::new();
    }
    let mut all_fired: Vec<_> = derived.filter_map(|event| derive(protocol, event, payload, input)).collect();
    let has_failed = all_fired.iter().any(|fired| fired.event == PostToolUseFailure);
    if !has_failed && !input.is_outside_turn {
        all_fired.insert(0, FiredEvent { event, fields: input.fields.clone(), calls: input.calls.clone() });
    }
    all_fired
}

fn derive(protocol: &dyn Protocol, event: HookEvent, payload: &Value, input: &HookInput) -> Option<FiredEvent> {
    let subagent = || input.calls.first().filter(|call| call.tool == "Agent").map(|call| &call.input["subagent_type"]);
    let (added, calls) = match event {
        PostToolUseFailure => {
            (json!({ "error": protocol.failure(payload)?, "is_interrupt": false }), input.calls.clone())
        }
        SubagentStart => (json!({ "agent_id": "", "agent_type": subagent()? }), Vec::new()),
        SubagentStop => {
            let (kind, message) = (subagent()?, input.fields.get("tool_response").map(result_text));
            (json!({ "agent_id": "", "agent_type": kind, "last_assistant_message": message }), Vec::new())
        }
        PermissionRequest => (json!({}), vec![protocol.asked_call(payload)?]),
        Notification => {
            let message = format!("The agent needs your permission to use {}", input.calls.first()?.tool);
            (json!({ "notification_type": "permission_prompt", "message": message }), Vec::new())
        }
        StopFailure => ((payload["status"] == "error").then(|| json!({ "error": "unknown" }))?, Vec::new()),
        Interrupt => ((payload["status"] == "aborted").then(|| json!({}))?, Vec::new()),
        SessionStart => (json!({ "source": "compact" }), Vec::new()),
        UserPromptSubmit | PreToolUse | PostToolUse | Stop | SessionEnd => return None,
        PreCompact | PostCompact | PreModelRequest | PostModelRequest | Other => return None,
    };
    let mut fields = input.fields.clone();
    fields.retain(|name, _| !["tool_name", "tool_input"].contains(&&**name));
    fields.extend(added.as_object()?.clone());
    Some(FiredEvent { event, fields, calls })
}
