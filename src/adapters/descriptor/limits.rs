//! How much an agent can be given. A limit that is not known is left out.

use serde::Deserialize;

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    pub skills: Option<SkillLimit>,
    pub tools: Option<ToolLimit>,
}

/// The room in the list of skills that the agent shows its model.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SkillLimit {
    pub characters: usize,
    /// One skill in that list, with `{name}` and any `{description}`.
    entry: String,
    /// Whether commands are in the list too.
    #[serde(default)]
    pub lists_commands: bool,
    /// What happens past the limit.
    pub effect: String,
}

/// The most tools that the agent can offer its model.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ToolLimit {
    pub count: usize,
    /// What happens past the limit.
    pub effect: String,
}

impl SkillLimit {
    /// The characters that one skill takes.
    pub fn room_for(&self, name: &str, description: &str) -> usize {
        self.entry.replace("{name}", name).replace("{description}", description).chars().count()
    }
}
