//! Writing what an agent understands. Some refuse an unknown field, so only what is said is written.

use serde_json::{Value, json};

use super::Dialect;
use crate::adapters::event::{Decision, Reply};
use crate::manifest::HookEvent;

const CANNOT_ASK: &str =
    "This needs the user's approval, which cannot be asked for here. Tell the user, who can do it themselves.";

/// A reply in the agent's terms. Each part is `None` when there is nothing to say.
struct Parts {
    moment: HookEvent,
    decision: Option<&'static str>,
    reason: Option<String>,
    context: Option<String>,
    notice: Option<String>,
    rewrite: Option<Value>,
}

impl Dialect {
    /// `None` means printing nothing.
    pub fn answer(self, moment: HookEvent, payload: &Value, reply: &Reply) -> Option<Value> {
        let joined = |parts: &[String], gap: &str| (!parts.is_empty()).then(|| parts.join(gap));
        let mut reasons = reply.reasons.clone();
        let decision = match reply.decision {
            Decision::Allow if self.can_allow() && moment == HookEvent::PreToolUse => Some("allow"),
            Decision::Pass | Decision::Allow => None,
            Decision::Ask if self.can_ask() => Some("ask"),
            Decision::Ask => {
                reasons.push(CANNOT_ASK.to_owned());
                Some("deny")
            }
            Decision::Deny => Some("deny"),
        };
        let parts = Parts {
            moment,
            decision,
            reason: joined(&reasons, "\n").filter(|_| decision.is_some()),
            context: joined(&reply.context, "\n\n")
                .filter(|_| !matches!(moment, HookEvent::Stop | HookEvent::SessionEnd)),
            notice: joined(&reply.notices, "\n").filter(|_| moment != HookEvent::SessionEnd),
            rewrite: reply
                .rewrite
                .as_ref()
                .filter(|_| decision != Some("deny"))
                .map(|input| self.own_input(payload, input)),
        };
        let answer = said(match self {
            Self::Claude | Self::Codex => self.claude(parts),
            Self::Gemini => gemini(parts),
            Self::Copilot => copilot(parts),
            Self::Cursor => return Some(said(cursor(parts))),
            Self::OpenCode => {
                return Some(said(
                    json!({ "deny": parts.reason, "context": parts.context, "notice": parts.notice, "args": parts.rewrite }),
                ));
            }
        });
        (answer != json!({})).then_some(answer)
    }

    fn claude(self, mut parts: Parts) -> Value {
        let (mut blocked, mut reason) = (None, None);
        if parts.moment != HookEvent::PreToolUse {
            (blocked, reason) = (parts.decision.take().map(|_| "block"), parts.reason.take());
        } else if self == Self::Codex && parts.rewrite.is_some() {
            // Codex's way to say "with these arguments". It approves nothing.
            parts.decision = Some("allow");
        }
        let specific = said(json!({
            "permissionDecision": parts.decision, "permissionDecisionReason": parts.reason,
            "updatedInput": parts.rewrite, "additionalContext": parts.context,
        }));
        let specific = (specific != json!({})).then_some(specific).map(|mut specific| {
            specific["hookEventName"] = json!(parts.moment);
            specific
        });
        json!({ "hookSpecificOutput": specific, "decision": blocked, "reason": reason, "systemMessage": parts.notice })
    }
}

fn gemini(mut parts: Parts) -> Value {
    // Denying a result would hide it from the model, where Claude Code only adds the objection.
    if parts.moment == HookEvent::PostToolUse {
        parts.objection_to_context();
    }
    let specific = said(json!({ "additionalContext": parts.context, "tool_input": parts.rewrite }));
    let decision = parts.decision.map(|_| if parts.moment == HookEvent::Stop { "block" } else { "deny" });
    json!({ "decision": decision, "reason": parts.reason, "systemMessage": parts.notice, "hookSpecificOutput": (specific != json!({})).then_some(specific) })
}

fn copilot(mut parts: Parts) -> Value {
    if parts.moment == HookEvent::PreToolUse {
        return json!({ "permissionDecision": parts.decision, "permissionDecisionReason": parts.reason, "modifiedArgs": parts.rewrite, "additionalContext": parts.context });
    } else if parts.moment == HookEvent::PostToolUse {
        parts.objection_to_context();
    }
    json!({ "decision": parts.decision.map(|_| "block"), "reason": parts.reason, "additionalContext": parts.context })
}

/// Cursor takes silence before a tool as a fault. Its "allow" does not skip its own approval.
fn cursor(mut parts: Parts) -> Value {
    match parts.moment {
        HookEvent::PreToolUse => {
            json!({ "permission": parts.decision.unwrap_or("allow"), "agent_message": parts.reason, "user_message": parts.reason, "updated_input": parts.rewrite })
        }
        HookEvent::UserPromptSubmit => {
            json!({ "continue": parts.decision.is_none(), "user_message": parts.reason, "additional_context": parts.context })
        }
        HookEvent::Stop => json!({ "followup_message": parts.reason }),
        _ => {
            parts.objection_to_context();
            json!({ "additional_context": parts.context })
        }
    }
}

impl Parts {
    fn objection_to_context(&mut self) {
        self.decision = None;
        self.context = self
            .context
            .take()
            .into_iter()
            .chain(self.reason.take())
            .reduce(|context, reason| format!("{context}\n\n{reason}"));
    }
}

/// `object` without its null fields.
fn said(mut object: Value) -> Value {
    object.as_object_mut().into_iter().for_each(|fields| fields.retain(|_, value| !value.is_null()));
    object
}
