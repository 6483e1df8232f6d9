//! What is known about the shell at one point of a line.

use std::collections::HashMap;
use std::path::PathBuf;

use super::files::FileAccess;
use super::invocation::Invocation;
use super::value::Value;
use crate::reflex::folders::{Folders, absolute};
use crate::reflex::rule::Access;

/// The most that reading one line may cost, in the units of `Value::weight`.
const MAX_WEIGHT: usize = 16 << 20;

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
}

/// The imagined shell's folder, variables and files, and the commands that it has met.
pub struct State {
    pub found: Vec<FoundCommand>,
    pub cwd: PathBuf,
    pub variables: HashMap<String, Value>,
    /// The files that the line has written so far, with what went into each.
    pub written: HashMap<PathBuf, Value>,
    pub project: PathBuf,
    reads_environment: bool,
    spent: usize,
}

/// What words and programs need of the walker, since either can hold a whole line: `$(…)`, `sh -c …`.
pub trait Shell {
    fn state(&mut self) -> &mut State;

    /// Walks `line` in a subshell, and returns what it prints.
    fn subshell(&mut self, line: &str) -> Result<Value, String>;
}

impl State {
    pub fn new(folders: &Folders<'_>) -> Self {
        Self {
            found: Vec::new(),
            cwd: folders.cwd.clone(),
            variables: HashMap::from([("HOME".to_owned(), Value::of(folders.home.to_string_lossy()))]),
            written: HashMap::new(),
            project: folders.project.clone(),
            reads_environment: folders.env.is_some(),
            spent: 0,
        }
    }

    pub fn variable(&self, name: &str) -> Option<Value> {
        // The agent's shell has much the same environment as its hooks.
        // Our own secrets stay unread, or one could reach the log as a program's name.
        let may_read = self.reads_environment && !crate::process::is_own_secret(name);
        let inherited = || std::env::var(name).ok().filter(|_| may_read).map(Value::of);
        if name == "PWD" {
            Some(Value::of(self.cwd.to_string_lossy()))
        } else {
            self.variables.get(name).cloned().or_else(inherited)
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
        self.written.get(&absolute(&self.cwd, file))
    }
}
