//! The commands by which agents call back into `pack`.

use std::path::{Path, PathBuf};

use crate::error::Result;
use crate::pack::Kind;
use crate::sys::{Dirs, Env, binary};

const PLUGIN: &str = include_str!("plugin.js");

/// Makes the commands that go into agents' configs.
///
/// They name the binary and our home by absolute path, since agents strip the environment.
#[derive(Clone, Debug)]
pub struct Pointer {
    pub binary: PathBuf,
    dirs: Dirs,
}

impl Pointer {
    /// For wiring. `recorded` is the binary that existing pointers name.
    pub fn new(env: &Env, recorded: Option<&Path>) -> Result<Self> {
        Ok(Self { binary: binary::to_name(env, recorded)?, dirs: env.dirs.clone() })
    }

    /// For a command that is started now, and not written anywhere.
    pub fn running(env: &Env) -> Result<Self> {
        Ok(Self { binary: binary::running()?, dirs: env.dirs.clone() })
    }

    fn command(&self, words: &[&str]) -> Vec<String> {
        let (binary, home) = (self.binary.to_string_lossy(), self.dirs.data.to_string_lossy());
        let config = self.dirs.config.to_string_lossy();
        let config: &[&str] = if config == home { &[] } else { &["--config", &config] };
        [&[&*binary], words, &["--home", &home], config].concat().into_iter().map(str::to_owned).collect()
    }

    /// The command that starts a pack's server.
    pub fn mcp(&self, pack: &str, server: &str, project: Option<&Path>) -> Vec<String> {
        let mut command = self.command(&["mcp", &format!("{pack}/{server}")]);
        if let Some(project) = project {
            command.extend(["--project".to_owned(), project.to_string_lossy().into_owned()]);
        }
        command
    }

    /// The command that runs the dispatcher. `event` is the agent's own name for it.
    pub fn hook(&self, agent: &str, event: &str) -> Vec<String> {
        self.command(&["hook", agent, event])
    }

    /// The command that starts one program of a pack from the plugin that `agent` loads.
    pub fn launch(&self, pack: &str, kind: Kind, name: &str, agent: &str, project: Option<&Path>) -> Vec<String> {
        let mut command = self.command(&["launch", pack, &format!("{kind}:{name}"), "--agent", agent]);
        command.extend(project.into_iter().flat_map(|project| ["--project".into(), project.to_string_lossy().into()]));
        command
    }

    /// The words of `hook` that stay the same when the binary or the config folder moves.
    pub(super) fn hook_arguments(&self, agent: &str, event: &str) -> Vec<String> {
        ["hook", agent, event, "--home", &self.dirs.data.to_string_lossy()].map(str::to_owned).into()
    }

    /// Whether `text` is a plugin that was written for our records, by whichever binary.
    pub fn is_own_plugin(&self, text: &str) -> bool {
        let home = format!(r#""--home",{}"#, serde_json::Value::from(self.dirs.data.to_string_lossy()));
        text.lines().next() == PLUGIN.lines().next() && text.contains(&home)
    }

    /// The JavaScript plugin that calls `pack hook` for `agent`.
    pub fn plugin(&self, agent: &str) -> String {
        PLUGIN.replacen(
            r#"["pack", "hook", "AGENT", "EVENT"]"#,
            &serde_json::Value::from(self.hook(agent, "EVENT")).to_string(),
            1,
        )
    }
}
