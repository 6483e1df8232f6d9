//! A skill: a folder with a `SKILL.md`.

use serde::{Deserialize, Serialize};

use super::{Grants, Pack, Recipe};
use crate::bundle::{self, File, RelPath, Tree};
use crate::manifest::Name;

pub const SKILL_FILE: &str = "SKILL.md";
/// The file of a skill in which Codex reads whether only a person may start it.
pub const TYPED_ONLY_FILE: &str = "agents/openai.yaml";
/// The keys of a skill's front matter that change what Claude Code does. Any other is only kept in the file.
pub const SKILL_SETTINGS: [&str; 15] = [
    "agent",
    "allowed-tools",
    "argument-hint",
    "arguments",
    "background",
    "context",
    "disable-model-invocation",
    "disallowed-tools",
    "effort",
    "hooks",
    "model",
    "paths",
    "shell",
    "user-invocable",
    "when_to_use",
];

/// A skill, with the name and description that agents will see.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Skill {
    pub name: Name,
    pub description: String,
    /// Its folder in the pack; empty for the pack's top.
    pub folder: String,
    /// `SKILL.md` as it is wired, where that differs from the pack's.
    pub rewritten: Option<String>,
    pub grants: Grants,
    /// Each `SKILL.md` in its folder that is another of the pack's skills, and so is not wired as a part of this one.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub inner_skills: Vec<String>,
    /// Whether it is for its repository's maintainers, and so is wired only if `--only` names it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_internal: bool,
}

impl Skill {
    /// Agents drop a skill whose description has more characters than this.
    pub const MAX_DESCRIPTION: usize = 1024;

    /// The path of the `SKILL.md` in `folder`.
    pub fn file_in(folder: &str) -> String {
        RelPath::join(folder, SKILL_FILE)
    }

    /// Its folder's name, by which Claude Code knows a plugin's skill whatever its front matter says.
    pub fn folder_name(&self) -> &str {
        self.folder.rsplit('/').next().unwrap_or_default()
    }

    /// Its files as they are wired. `fill` is applied to a `SKILL.md` that is rewritten.
    pub fn files(
        &self,
        pack: &Pack,
        fill: impl Fn(&str) -> String,
        is_left_out: impl Fn(&str) -> bool,
    ) -> Vec<(String, File)> {
        let is_packaging = |path: &str| {
            self.folder.is_empty()
                && (bundle::is_seal_file(path) || [crate::manifest::FILE_NAME, Recipe::FILE].contains(&path))
        };
        let is_own = |path: &str| !is_packaging(path) && !self.inner_skills.iter().any(|inner| inner == path);
        let kept = pack.tree.below(&self.folder).filter(|(path, _)| is_own(path) && !is_left_out(path));
        let wired = |path, file: &File| match &self.rewritten {
            Some(text) if path == SKILL_FILE => File::from_bytes(fill(text)),
            _ => file.clone(),
        };
        kept.map(|(path, file)| (path.to_owned(), wired(path, file))).collect()
    }

    /// The paths of its programs, which run only as the agent's own permissions allow.
    pub fn scripts<'a>(&'a self, tree: &'a Tree) -> impl Iterator<Item = &'a str> {
        const ENDINGS: [&str; 10] = [".sh", ".bash", ".py", ".js", ".mjs", ".cjs", ".ts", ".rb", ".ps1", ".bat"];
        let is_script = |path: &str| ENDINGS.iter().any(|ending| path.ends_with(ending));
        tree.below(&self.folder).filter(move |(path, file)| file.executable || is_script(path)).map(|(path, _)| path)
    }
}
