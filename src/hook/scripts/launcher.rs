//! Making the commands for a pack's programs, once its files are known to be the approved ones.

use std::ffi::OsString;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::error::{Error, Result};
use crate::hook::context::Context;
use crate::hook::index::IndexedPack;
use crate::manifest::Hook;
use crate::state::{State, Store};
use crate::{files, process, text};

/// As much of a `#!` line as Linux reads.
const FIRST_LINE_BYTES: u64 = 256;

/// The folders and variables that one pack's programs start with.
#[derive(Clone)]
pub struct Launcher {
    root: PathBuf,
    data: PathBuf,
    shell: PathBuf,
    cwd: PathBuf,
    variables: Vec<(String, OsString)>,
}

impl Launcher {
    /// Fails if the pack is revoked, or its stored files have changed.
    pub fn new(context: &Context<'_>, pack: &IndexedPack) -> Result<Self> {
        let dirs = &context.env.dirs;
        let store = Store::new(dirs);
        State::load(dirs)?.trust.refuse_revoked(&pack.release)?;
        if let Some(changed) = store.changed_files(&store.load(&pack.release)?).first() {
            return Err(Error::failed(format!("its stored file `{changed}` has changed; run `pack doctor --fix`")));
        }
        let (root, data) = (store.root(pack.release.digest), Store::data_folder(dirs, pack.name()));
        let binary = std::env::current_exe().unwrap_or_else(|_| "pack".into());
        let fixed = [
            ("AGENT_PACK_BIN", binary.as_os_str()),
            ("CLAUDE_PLUGIN_ROOT", root.as_os_str()),
            ("CLAUDE_PLUGIN_DATA", data.as_os_str()),
            ("AGENT_PACK_ROOT", root.as_os_str()),
            ("CLAUDE_PROJECT_DIR", context.root().as_os_str()),
            ("AGENT_PACK_AGENT", (*context.agent.id).as_ref()),
        ];
        let mut variables = Vec::from(fixed.map(|(name, value)| (name.to_owned(), value.to_owned())));
        for (name, value) in &pack.options {
            for prefix in ["AGENT_PACK", "CLAUDE_PLUGIN"] {
                variables.push((format!("{prefix}_OPTION_{name}").to_uppercase().replace('-', "_"), value.into()));
            }
        }
        let cwd = if context.input.cwd.is_dir() { &context.input.cwd } else { context.root() };
        let shell = context.env.which("bash").unwrap_or_else(|| "sh".into());
        Ok(Self { root, data, shell, cwd: cwd.to_owned(), variables })
    }

    /// Gives `command` the pack's folder and variables.
    pub fn prepare(&self, command: &mut Command) {
        command.current_dir(&self.cwd).envs(self.variables.iter().cloned());
    }

    /// The command that runs `hook`.
    pub(super) fn command(&self, hook: &Hook) -> Command {
        let mut command = if hook.imported.is_some() { self.shell_line(&hook.run) } else { self.script(hook) };
        self.prepare(&mut command);
        command
    }

    fn shell_line(&self, line: &str) -> Command {
        // A plugin counts on its data folder. If that cannot be made, the line's own error says more than ours.
        let _ = std::fs::create_dir_all(&self.data);
        // Its own agent puts the path in as text, which also works between single quotes.
        let root = self.root.to_string_lossy();
        let needs_no_quotes = text::shell_quote(&root) == root;
        let line = if needs_no_quotes { line.replace("${CLAUDE_PLUGIN_ROOT}", &root) } else { line.to_owned() };
        let mut command = process::pack_command(&self.shell);
        command.arg("-c").arg(line);
        command
    }

    /// A script runs by its first line or its ending, so that it needs no execute bit.
    fn script(&self, hook: &Hook) -> Command {
        let script = self.root.join(&hook.run);
        let first_line = first_line(&script).unwrap_or_default();
        let interpreter = hook.interpreter(&first_line, files::is_program(&script));
        let mut words = interpreter.split_whitespace().map(Path::new).chain([script.as_path()]);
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
