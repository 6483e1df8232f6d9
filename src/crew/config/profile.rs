//! `~/.agentille/profile.json`: the user's standing wishes for every crew.

use serde_json::Value;

use super::project_files::read_object;
use super::routing::RoutingPolicy;
use crate::sys::{Env, json};
use crate::text;

const DEFAULT_CEILING_USD: f64 = 15.0;

/// The keys that workers are told of, each with its default.
const STYLE: (&str, &str) = ("deliveryStyle", "direct");
const TONE: (&str, &str) = ("tone", "peer-to-peer");
const QUESTIONING: (&str, &str) = ("preTaskQuestioning", "ambiguous-only");
const DEPTH: (&str, &str) = ("thinkingDepth", "complex-only");

/// The profile. It is read key by key, so that one bad value does not take `neverDo` with it.
pub struct Profile {
    pub(super) keys: Value,
    pub is_unreadable: bool,
}

/// When a planner asks the user questions.
#[derive(Clone, Copy, PartialEq)]
pub enum Questioning {
    Never,
    IfAmbiguous,
    Always,
}

impl Profile {
    /// Reads the profile. One that cannot be read counts as empty, with a notice.
    pub fn load(env: &Env, notices: &mut Vec<String>) -> Self {
        match read_object(&env.home.join(".agentille/profile.json")) {
            Ok(keys) => {
                tracing::debug!(found = !keys.is_null(), "looked for the profile");
                Self { keys, is_unreadable: false }
            }
            Err(error) => {
                notices.push(format!("your profile is not used, `neverDo` included: {error}"));
                Self { keys: Value::Null, is_unreadable: true }
            }
        }
    }

    fn text(&self, key: &str) -> Option<&str> {
        self.keys[key].as_str().filter(|text| !text.trim().is_empty())
    }

    fn setting(&self, (key, default): (&str, &'static str)) -> &str {
        self.text(key).unwrap_or(default)
    }

    /// Whether the user prefers speed to depth.
    pub fn is_quick(&self) -> bool {
        self.setting(DEPTH) == "quick"
    }

    pub fn questioning(&self) -> Questioning {
        match self.setting(QUESTIONING) {
            "never" => Questioning::Never,
            "always" => Questioning::Always,
            _ => Questioning::IfAmbiguous,
        }
    }

    /// The spend from which cheaper models are used.
    fn ceiling(&self) -> Option<f64> {
        self.keys["routing"].get("maxRunUsd").map_or(Some(DEFAULT_CEILING_USD), Value::as_f64)
    }

    /// The spend at which a run halts, if the profile sets one.
    pub fn spending_limit(&self) -> Option<f64> {
        self.ceiling().filter(|_| self.keys["routing"]["stopAtCeiling"] == true)
    }

    /// How the next call is routed, given what the run has spent and how many calls it has given to `fable`.
    pub fn routing_policy(&self, is_fable_forced: bool, usd_spent: f64, fable_calls: usize) -> RoutingPolicy {
        let routing = &self.keys["routing"];
        let allowed = if routing["autoFable"] == true { routing["maxFablePerRun"].as_u64().unwrap_or(1) } else { 0 };
        RoutingPolicy {
            is_quick: self.is_quick(),
            is_fable_forced,
            may_reach_fable: (fable_calls as u64) < allowed,
            is_over_ceiling: self.ceiling().is_some_and(|ceiling| usd_spent >= ceiling),
        }
    }

    /// Who the user is and what to avoid, as one line. Empty if the profile says neither.
    fn introduction(&self) -> String {
        let mut sentences = Vec::new();
        match (self.text("name"), self.text("role")) {
            (name, Some(role)) => sentences.push(format!("User: {} ({role}).", name.unwrap_or("the user"))),
            (Some(name), None) => sentences.push(format!("User: {name}.")),
            (None, None) => {}
        }
        let lists = ["neverDo", "customNeverDo"].map(|key| &self.keys[key]);
        let rules = lists.into_iter().flat_map(json::as_list);
        let never = text::join(rules.filter_map(Value::as_str).filter(|rule| !rule.trim().is_empty()), "; ");
        if !never.is_empty() {
            sentences.push(format!("Avoid: {never}."));
        }
        sentences.join(" ")
    }

    /// What every worker is told about the user. Empty if every value is its default.
    pub fn prompt_lines(&self) -> Vec<String> {
        let is_changed = |(key, default)| self.setting((key, default)) != default;
        let has_own_habits = is_changed(QUESTIONING) || is_changed(DEPTH);
        let mut lines = vec![self.introduction()];
        lines.retain(|line| !line.is_empty());
        if !lines.is_empty() || is_changed(STYLE) || is_changed(TONE) || has_own_habits {
            lines.push(format!("Communicate: {}, {}.", self.setting(STYLE), self.setting(TONE)));
        }
        if has_own_habits {
            lines.push(format!("Ask: {}. Depth: {}.", self.setting(QUESTIONING), self.setting(DEPTH)));
        }
        lines
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn workers_are_told_only_what_differs_from_the_defaults() {
        let usual = "Communicate: direct, peer-to-peer.";
        for (keys, lines) in [
            (json!({ "tone": "peer-to-peer", "name": " " }), vec![]),
            (json!({ "tone": "formal" }), vec!["Communicate: direct, formal."]),
            (json!({ "role": "owner" }), vec!["User: the user (owner).", usual]),
            (json!({ "neverDo": ["a", 7], "customNeverDo": "b" }), vec!["Avoid: a; b.", usual]),
            (json!({ "thinkingDepth": "quick" }), vec![usual, "Ask: ambiguous-only. Depth: quick."]),
        ] {
            assert_eq!(Profile { keys, is_unreadable: false }.prompt_lines(), lines);
        }
    }
}
