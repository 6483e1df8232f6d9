//! From a descriptor's templates to this machine's paths.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::Agent;
use super::templates::map_strings;
use crate::state::{Project, ScopeKey};
use crate::sys::{Digest, Env, System};

/// All that is needed to fill in one agent's path templates.
#[derive(Clone, Copy)]
pub struct Paths<'a> {
    pub agent: &'a Agent,
    pub env: &'a Env,
    pub project: Option<&'a Project>,
    /// The agent's variables as a use recorded them; `None` for those of this process.
    pub variables: Option<&'a BTreeMap<String, String>>,
}

/// A path, and whether its template was relative to the project.
#[derive(Clone, Debug)]
pub struct Location {
    pub path: PathBuf,
    pub in_project: bool,
}

impl Paths<'_> {
    pub fn variable(&self, name: &str) -> Option<&str> {
        self.variables.map_or_else(|| self.env.var(name), |recorded| recorded.get(name).map(String::as_str))
    }

    /// The path that `template` stands for. `None` if it names an unset variable, or a project where there is none.
    pub fn locate(&self, template: &str) -> Option<Location> {
        self.locate_on(System::THIS, template)
    }

    fn locate_on(&self, system: System, template: &str) -> Option<Location> {
        let (first, rest) = template.split_once('/').unwrap_or((template, ""));
        let folder = first.strip_prefix('{').and_then(|name| name.strip_suffix('}'));
        let base = match (first, folder) {
            (_, Some("data")) => self.env.dirs.data.clone(),
            (_, Some("app")) => match system {
                System::Linux => self.env.home.join(".config"),
                System::MacOs => self.env.home.join("Library/Application Support"),
                System::Windows => self.env.resolve(self.env.var("APPDATA").unwrap_or("~/AppData/Roaming")),
            },
            (_, Some(name)) => {
                // One named folder cannot start from another, so none leads back to itself.
                let is_sound = |choice: &&String| !choice.starts_with('{') || choice.starts_with("{app}");
                let mut choices = self.agent.folder(name, system)?.iter().filter(is_sound);
                choices.find_map(|choice| self.locate_on(system, choice))?.path
            }
            (drive, _) if system == System::Windows && drive.ends_with(':') => format!("{drive}/").into(),
            ("~", _) => self.env.home.clone(),
            ("", _) => PathBuf::from("/"),
            _ => match first.strip_prefix('$') {
                Some(variable) => self.env.resolve(self.variable(variable)?),
                None => return Some(Location { path: self.project?.root.join(self.fill(template)), in_project: true }),
            },
        };
        Some(Location { path: base.join(self.fill(rest)).components().collect(), in_project: false })
    }

    /// Fills in `{root}`, `{root_from_slash}`, `{main}`, `{worktree}` and `{scope}`.
    pub fn fill(&self, template: &str) -> String {
        let shown = |path: &Path| System::THIS.with_slashes(&path.to_string_lossy());
        let value = |name: &str| match name {
            "scope" => Some(self.project.map_or(&ScopeKey::Global, |project| &project.key).id()),
            "root" => Some(shown(&self.project?.root)),
            "root_from_slash" => Some(from_slash(shown(&self.project?.root))),
            "main" => Some(shown(self.project?.main_root())),
            "worktree" => Some(Digest::of(shown(&self.project?.root)).short()),
            _ => None,
        };
        let mut parts = template.split('{');
        let mut filled = parts.next().unwrap_or_default().to_owned();
        for part in parts {
            match part.split_once('}').and_then(|(name, rest)| Some(value(name)? + rest)) {
                Some(text) => filled.push_str(&text),
                None => filled.extend(["{", part]),
            }
        }
        filled
    }

    pub fn fill_keys(&self, keys: &[String]) -> Vec<String> {
        keys.iter().map(|key| self.fill(key)).collect()
    }

    pub fn fill_value(&self, template: &Value) -> Value {
        map_strings(template, &|text| self.fill(text).into())
    }
}

/// `/C:/work` for `C:/work`, which is how Gemini CLI spells a folder before it tries its rules.
fn from_slash(path: String) -> String {
    if path.starts_with('/') { path } else { format!("/{path}") }
}

impl Agent {
    /// What shows that the agent is installed: a program on PATH, or its files.
    pub fn detect(&self, env: &Env) -> Option<PathBuf> {
        let paths = Paths { agent: self, env, project: None, variables: None };
        let mut files = self.detect.paths.iter().filter_map(|path| paths.locate(path)).map(|found| found.path);
        let program = self.detect.programs.iter().find_map(|program| env.which(program));
        let sign = program.or_else(|| files.find(|path| path.exists()))?;
        tracing::debug!(agent = %self.id, by = %sign.display(), "detected an agent");
        Some(sign)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::adapters::Agents;

    #[test]
    fn each_system_has_its_own_folders() {
        let home = std::env::temp_dir().join("no-such-home");
        let env = Env::bare(&home);
        let agents = Agents::load_sound(&env);
        let managed = "/Library/Application Support/ClaudeCode";
        for (id, template, system, expected) in [
            ("zed", "{config}", System::Linux, home.join(".config/zed")),
            ("zed", "{config}", System::MacOs, home.join(".config/zed")),
            ("zed", "{config}", System::Windows, home.join("AppData/Roaming/Zed")),
            ("copilot-jetbrains", "{config}", System::Windows, home.join("AppData/Local/github-copilot")),
            ("claude", "{managed}", System::Linux, "/etc/claude-code".into()),
            ("claude", "{managed}", System::MacOs, managed.into()),
            ("claude", "{managed}", System::Windows, "C:/Program Files/ClaudeCode".into()),
            ("claude", "{config}", System::Windows, home.join(".claude")),
        ] {
            let paths = Paths { agent: agents.get(id).unwrap(), env: &env, project: None, variables: None };
            assert_eq!(paths.locate_on(system, template).unwrap().path, expected, "{id} on {system:?}");
        }
    }

    #[test]
    fn a_project_is_spelled_as_agents_spell_it() {
        for (system, root, key, rule) in [
            (System::Windows, r"C:\work\app", "C:/work/app", "/C:/work/app"),
            (System::Windows, r"\\host\share\app", "//host/share/app", "//host/share/app"),
            (System::Linux, r"/work/a\b", r"/work/a\b", r"/work/a\b"),
        ] {
            assert_eq!(system.with_slashes(root), key);
            assert_eq!(from_slash(system.with_slashes(root)), rule);
        }
    }
}
