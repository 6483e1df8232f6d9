//! Making the commands for a pack's programs, once its files are known to be the approved ones.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

use crate::adapters::forms::{self, Places};
use crate::error::{Error, Result};
use crate::manifest::{Hook, Sandbox};
use crate::sandbox::{Confined, Subject};
use crate::state::policy::Policy;
use crate::state::secrets::{LOCAL_PROGRAM, SecretRecord};
use crate::state::{Confinement, Release, State, Store};
use crate::sys::{Env, System, interpreters, json};
use crate::{files, process, text};

/// As much of a `#!` line as Linux reads.
const FIRST_LINE_BYTES: u64 = 256;

/// The folders and variables that one pack's programs start with.
#[derive(Clone)]
pub struct Launcher<'a> {
    env: &'a Env,
    root: PathBuf,
    data: PathBuf,
    project: PathBuf,
    cwd: PathBuf,
    options: BTreeMap<String, String>,
    /// Where the pack's secrets for local programs are. They are read only for a hook that is given them.
    secrets: Vec<SecretRecord>,
    variables: Vec<(String, OsString)>,
    release: Release,
    confinement: Confinement,
    policy: Policy,
}

impl<'a> Launcher<'a> {
    /// Fails if the pack is revoked, or its stored files have changed.
    pub fn new(
        env: &'a Env,
        agent: &str,
        release: &Release,
        options: &BTreeMap<String, String>,
        confinement: &Confinement,
        project: &Path,
        cwd: &Path,
    ) -> Result<Self> {
        let (store, state) = (Store::new(&env.dirs), State::load(&env.dirs)?);
        state.trust.refuse_revoked(release)?;
        if let Some(changed) = store.changed_files(&store.load(release)?).first() {
            return Err(Error::failed(format!("its stored file `{changed}` has changed; run `pack doctor --fix`")));
        }
        let (root, data) = (store.root(release.digest), Store::data_folder(&env.dirs, &release.name));
        let binary = crate::sys::binary::running().unwrap_or_else(|_| "pack".into());
        let fixed = [
            ("AGENT_PACK_BIN", binary.as_os_str()),
            ("CLAUDE_PLUGIN_ROOT", root.as_os_str()),
            ("CLAUDE_PLUGIN_DATA", data.as_os_str()),
            ("AGENT_PACK_ROOT", root.as_os_str()),
            ("CLAUDE_PROJECT_DIR", project.as_os_str()),
            ("AGENT_PACK_AGENT", agent.as_ref()),
        ];
        let mut variables = Vec::from(fixed.map(|(name, value)| (name.to_owned(), value.to_owned())));
        for (name, value) in options {
            for prefix in ["AGENT_PACK", "CLAUDE_PLUGIN"] {
                variables.push((format!("{prefix}_OPTION_{name}").to_uppercase().replace('-', "_"), value.into()));
            }
        }
        let mut secrets = state.secrets;
        secrets.retain(|record| record.belongs_to(release) && record.need.destination == LOCAL_PROGRAM);
        let (project, cwd) = (project.to_owned(), if cwd.is_dir() { cwd } else { project }.to_owned());
        let (release, confinement, policy) = (release.clone(), confinement.clone(), state.trust.policy);
        Ok(Self {
            env,
            root,
            data,
            project,
            cwd,
            options: options.clone(),
            secrets,
            variables,
            release,
            confinement,
            policy,
        })
    }

    /// The sandbox of a program that has `declared` one, or none.
    pub fn sandbox(&self, declared: Option<&Sandbox>) -> Option<Sandbox> {
        self.confinement.of(declared, &self.release, &self.policy)
    }

    /// Holds the finished `command` to that sandbox. `input` is what a hook reads, which names its transcript.
    pub fn confine(
        &self,
        command: &mut Command,
        declared: Option<&Sandbox>,
        input: &Value,
    ) -> Result<Option<Confined>> {
        let Some(sandbox) = self.sandbox(declared) else { return Ok(None) };
        let transcript =
            ["transcript_path", "transcriptPath"].iter().find_map(|key| input[key].as_str()).map(PathBuf::from);
        Subject { transcript, ..Subject::of_pack(self.env, &self.release, sandbox, &self.project) }
            .confine(self.env, command)
    }

    /// Gives `command` the pack's folder and variables.
    pub fn prepare(&self, command: &mut Command) {
        command.current_dir(&self.cwd).envs(self.variables.iter().cloned());
    }

    /// The command that runs `hook`, with its own format's folder and variables, and its secrets.
    pub fn command(&self, hook: &Hook) -> Result<Command> {
        let mut command = if hook.imported.is_some() { self.shell_line(hook)? } else { self.script(hook) };
        self.prepare(&mut command);
        let places = Places { root: &self.root, data: &self.data, project: &self.project };
        let own = forms::variables(hook, places);
        command.envs(own.iter().copied());
        let value = |name: &str| {
            let folder = own.iter().find(|(known, _)| *known == name).map(|(_, path)| path.display().to_string());
            folder.or_else(|| self.variable(name))
        };
        for (name, written) in hook.setting("env").as_object().into_iter().flatten() {
            let written = json::as_text(written);
            command.env(name, forms::expand(&written, value));
        }
        if let Some(folder) = forms::folder(hook, places, value) {
            command.current_dir(folder);
        }
        if hook.original().is_some() {
            // A setting that was left empty does not hide the user's own variable.
            let given = self.options.iter().filter(|(_, value)| !value.is_empty());
            command.envs(given.map(|(name, value)| (forms::setting_variable(hook, name), value)));
        }
        for record in self.secrets.iter().filter(|record| hook.secrets().contains(&record.need.name)) {
            if let Some(secret) = record.read(&self.env.dirs)? {
                command.env(forms::setting_variable(hook, &record.need.name), secret.expose());
            }
        }
        Ok(command)
    }

    /// The value of one of the pack's variables, or else of the agent's.
    pub fn variable(&self, name: &str) -> Option<String> {
        let own = self.variables.iter().find(|(known, _)| known == name);
        own.map(|(_, value)| value.to_string_lossy().into_owned()).or_else(|| self.env.var(name).map(str::to_owned))
    }

    fn shell_line(&self, hook: &Hook) -> Result<Command> {
        // A plugin counts on its data folder. If that cannot be made, the line's own error says more than ours.
        let _ = std::fs::create_dir_all(&self.data);
        // Its own agent puts the path in as text, which also works between single quotes.
        let root = System::THIS.with_slashes(&self.root.to_string_lossy());
        let is_text = text::shell_quote(&root) == root || hook.other_shell().is_some();
        let line = if is_text { hook.run.replace("${CLAUDE_PLUGIN_ROOT}", &root) } else { hook.run.clone() };
        let mut command = process::pack_command(forms::shell(hook, self.env).map_err(Error::failed)?);
        command.arg("-c").arg(line);
        Ok(command)
    }

    /// A script runs by its first line or its ending, so that it needs no execute bit.
    fn script(&self, hook: &Hook) -> Command {
        let script = self.root.join(&hook.run);
        let first_line = first_line(&script).unwrap_or_default();
        let interpreter = hook.interpreter(&first_line, files::is_program(&script));
        let before = interpreters::before_script(self.env, interpreter, &script);
        let mut words = before.iter().map(Path::new).chain([script.as_path()]);
        let mut command = process::pack_command(words.next().unwrap_or(&script));
        command.args(words);
        command
    }
}

/// The first line of a file that may be a binary.
fn first_line(path: &Path) -> Option<String> {
    let mut start = Vec::new();
    std::fs::File::open(path).ok()?.take(FIRST_LINE_BYTES).read_to_end(&mut start).ok()?;
    String::from_utf8_lossy(&start).lines().next().map(str::to_owned)
}
