//! What is known about the shell at one point of a line.

use std::collections::HashMap;
use std::ops::Range;
use std::path::PathBuf;

use super::files::FileAccess;
use super::invocation::{Invocation, Place};
use super::loaded::Loaded;
use super::value::Value;
use crate::reflex::folders::{Folders, absolute};
use crate::reflex::rule::Access;

/// The most that reading one line may cost, in the units of `Value::weight`.
const MAX_WEIGHT: usize = 16 << 20;
const MAX_NAMED: usize = 32;

/// The variables that choose which repository, cluster or database a program acts on.
pub const SETTINGS: [&str; 11] = [
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "KUBECONFIG",
    "AWS_ENDPOINT_URL",
    "ENV",
    "STAGE",
    "APP_ENV",
    "MIX_ENV",
    "NODE_ENV",
    "RAILS_ENV",
];

/// One command that the line would run.
pub struct FoundCommand {
    pub invocation: Invocation,
    pub files: Vec<FileAccess>,
}

/// Where a command's input comes from, and the files that its redirections name.
#[derive(Clone, Default)]
pub struct Streams {
    pub input: Option<Value>,
    pub files: Vec<FileAccess>,
    /// Whether its output goes to a file.
    pub is_diverted: bool,
}

/// Where the shell is. A subshell's changes to it end with the subshell.
#[derive(Clone, Default)]
pub struct Location {
    pub cwd: PathBuf,
    pub place: Place,
    /// What wrappers such as `env` have set.
    pub settings: Vec<(&'static str, String)>,
    /// The files that wrappers such as `dotenv` have loaded.
    pub env_files: Vec<PathBuf>,
    /// The unset variables on which `cwd` rests.
    pub unset: Vec<String>,
    /// The folders that `cd -` and `popd` go back to.
    pub previous: Option<PathBuf>,
    pub pushed: Vec<PathBuf>,
}

/// The imagined shell's folder, variables and files, and the commands that it has met.
pub struct State {
    pub found: Vec<FoundCommand>,
    pub at: Location,
    pub variables: HashMap<String, Value>,
    /// The files that the line has written so far, with what went into each.
    pub written: HashMap<PathBuf, Value>,
    pub project: PathBuf,
    pub loaded: Loaded,
    /// The variables that the current command's words name.
    pub named: Vec<String>,
    /// The files that a test has just found missing, as in `[ -f x ] || …`.
    pub missing: Vec<PathBuf>,
    /// See the fields of `Invocation`.
    pub chain_start: usize,
    pub is_conditional: bool,
    pub home: PathBuf,
    /// False for an example, which must not depend on this machine.
    pub is_on_machine: bool,
    /// How many messages have been lifted out of the line.
    pub messages: usize,
    spent: usize,
}

/// What words and programs need of the walker, since either can hold a whole line: `$(…)`, `sh -c …`.
pub trait Shell {
    fn state(&mut self) -> &mut State;

    /// Walks `line` in a subshell, and returns what it prints.
    fn subshell(&mut self, line: &str) -> Result<Value, String>;

    /// Follows a command that another starts, as `find -exec` does.
    fn run_apart(&mut self, words: &[Value]) -> Result<Value, String>;

    /// Whether `text` is a shell line at all.
    fn can_read(&self, text: &str) -> bool;
}

impl State {
    pub fn new(folders: &Folders<'_>) -> Self {
        Self {
            found: Vec::new(),
            at: Location { cwd: folders.cwd.clone(), ..Location::default() },
            variables: HashMap::from([("HOME".to_owned(), Value::of(folders.home.to_string_lossy()))]),
            written: HashMap::new(),
            project: folders.project.clone(),
            loaded: Loaded::default(),
            named: Vec::new(),
            missing: Vec::new(),
            chain_start: 0,
            is_conditional: false,
            home: folders.home.clone(),
            is_on_machine: folders.env.is_some(),
            messages: 0,
            spent: 0,
        }
    }

    pub fn variable(&self, name: &str) -> Option<Value> {
        // The agent's shell has much the same environment as its hooks.
        // Our own secrets stay unread, or one could reach the log as a program's name.
        let may_read = self.is_on_machine && !crate::process::is_own_secret(name);
        let inherited = || std::env::var(name).ok().filter(|_| may_read).map(Value::of);
        if name == "PWD" {
            Some(Value::of(self.at.cwd.to_string_lossy()))
        } else {
            self.variables.get(name).cloned().or_else(inherited).or_else(|| (name == "SHELL").then(|| Value::of("sh")))
        }
    }

    /// A copy of the variables, which a subshell's end brings back.
    pub fn copy_of_variables(&mut self) -> Result<HashMap<String, Value>, String> {
        self.spend(self.variables.iter().map(|(name, value)| name.len() + value.weight()).sum())?;
        Ok(self.variables.clone())
    }

    /// Sets or unsets a variable.
    pub fn set(&mut self, name: String, value: Option<Value>) {
        match value {
            Some(value) => self.variables.insert(name, value),
            None => self.variables.remove(&name),
        };
    }

    pub fn settings(&self) -> Vec<(&'static str, String)> {
        let own = SETTINGS.into_iter().filter_map(|name| Some((name, self.variables.get(name)?.text.clone())));
        self.at.settings.iter().cloned().chain(own).collect()
    }

    pub fn note_named(&mut self, name: &str) {
        if self.named.len() < MAX_NAMED && !self.named.iter().any(|named| named == name) {
            self.named.push(name.to_owned());
        }
    }

    /// The variables that the current command names and nothing sets.
    pub fn unset(&self) -> Vec<String> {
        self.named.iter().filter(|name| self.variable(name).is_none()).cloned().collect()
    }

    /// Notes that what these commands read is used, not shown. Returns the files.
    pub fn mark_used(&mut self, commands: Range<usize>) -> Vec<PathBuf> {
        let files = self.found[commands].iter_mut().flat_map(|command| &mut command.files);
        let shown = files.filter(|file| file.access == Access::Read && !file.is_used);
        let mark = |file: &mut FileAccess| {
            file.is_used = true;
            file.path.clone()
        };
        shown.map(mark).collect()
    }

    /// Notes that what these commands print goes to a program or a file.
    pub fn mark_output_used(&mut self, commands: Range<usize>) {
        for file in self.found[commands].iter_mut().flat_map(|command| &mut command.files) {
            file.is_used |= file.is_output;
        }
    }

    /// Counts work against the line's limit. Loops and variables let a short line stand for any amount of it.
    pub fn spend(&mut self, weight: usize) -> Result<(), String> {
        self.spent = self.spent.saturating_add(weight);
        if self.spent > MAX_WEIGHT { Err("the command grows too large to read".to_owned()) } else { Ok(()) }
    }

    /// Notes that `output` goes into those of `files` that are written.
    pub fn note_output(&mut self, files: &[FileAccess], output: &Value) {
        let files = files.iter().filter(|file| file.access == Access::Write && !file.path.starts_with("/dev"));
        self.written.extend(files.map(|file| (file.path.clone(), output.clone())));
    }

    /// What the line has written into `file` so far.
    pub fn content_of(&self, file: &str) -> Option<&Value> {
        self.written.get(&absolute(&self.at.cwd, file))
    }
}
