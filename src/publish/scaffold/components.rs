//! A small working example of each component that an author can start with.

use serde_json::json;
use strum::IntoEnumIterator;

use super::new_files::{FIRST_VERSION, Scaffold};
use crate::manifest::{self, Name};

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumIter, strum::EnumString, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Component {
    Skill,
    Server,
    Hook,
    Reflex,
    Command,
    Subagent,
    Instructions,
}

impl Component {
    pub fn description(self) -> &'static str {
        match self {
            Self::Skill => "Steps that the model reads when a task calls for them",
            Self::Server => "An MCP server with one tool, in JavaScript",
            Self::Hook => "A script that runs as a session starts, in JavaScript",
            Self::Reflex => "A guardrail that denies one command",
            Self::Command => "A slash command",
            Self::Subagent => "A helper that the model can hand work to",
            Self::Instructions => "Text that the model reads in every session",
        }
    }
}

/// A pack with an example of each of `components`.
pub fn from_components(name: &Name, components: &[Component]) -> Scaffold {
    let mut manifest = json!({
        "name": name,
        "version": FIRST_VERSION,
        "description": "Say in one line what this pack gives an agent",
    });
    let mut scaffold = Scaffold::new(name.clone());
    // It is listed first, and filled in last.
    scaffold.add(manifest::FILE_NAME, "");
    for component in Component::iter().filter(|component| components.contains(component)) {
        let named = |name: &str, source: &str| json!([{ "name": name, "source": source }]);
        let (path, template) = match component {
            Component::Skill => (&*format!("skills/{name}/SKILL.md"), include_str!("templates/skill.md")),
            Component::Server => ("server.mjs", include_str!("templates/server.mjs")),
            Component::Hook => ("hooks/session-start.mjs", include_str!("templates/session-start.mjs")),
            Component::Reflex => ("reflexes/rules.toml", include_str!("templates/rules.toml")),
            Component::Command => ("commands/explain.md", include_str!("templates/command.md")),
            Component::Subagent => ("agents/reviewer.md", include_str!("templates/subagent.md")),
            Component::Instructions => ("instructions.md", include_str!("templates/instructions.md")),
        };
        let (key, entry) = match component {
            Component::Skill => ("skills", named(name, &format!("skills/{name}"))),
            Component::Server => {
                let server = json!({ "command": "node", "args": [format!("${{pack.root}}/{path}")], "sandbox": {} });
                ("mcp", json!({ name.to_string(): server }))
            }
            Component::Hook => ("hooks", json!([{ "event": "SessionStart", "run": path, "timeout": 10 }])),
            Component::Reflex => ("reflexes", named("rules", path)),
            Component::Command => ("commands", named("explain", path)),
            Component::Subagent => ("subagents", named("reviewer", path)),
            Component::Instructions => ("instructions", json!(path)),
        };
        manifest[key] = entry;
        scaffold.add(path, template.replace("PACK_NAME", name));
    }
    scaffold.add(manifest::FILE_NAME, format!("{manifest:#}\n"));
    scaffold
}
