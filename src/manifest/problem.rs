//! What is wrong with a pack, collected so that one run reports all of it.

use std::fmt;

use serde::Serialize;

use crate::error::{Code, Error, Result};
use crate::text;

/// How bad a problem is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Level {
    /// The pack cannot be installed.
    Error,
    /// Fails `check` and `sign`, but is only a warning at install.
    Strict,
    /// Shown, but stops nothing.
    Warning,
}

/// One thing that is wrong on a line of a pack's file.
#[derive(Clone, Debug, Serialize)]
pub struct Problem {
    #[serde(skip)]
    pub level: Level,
    pub file: String,
    pub line: usize,
    pub message: String,
    /// What an install says in place of all that, unless `-v` is given.
    #[serde(skip)]
    pub brief: Option<String>,
}

impl fmt::Display for Problem {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}:{}: {}", self.file, self.line, self.message)
    }
}

/// The problems found so far.
#[derive(Clone, Debug, Default)]
pub struct Problems(pub Vec<Problem>);

impl Problems {
    pub fn add(&mut self, level: Level, file: &str, line: usize, message: impl Into<String>) {
        self.0.push(Problem { level, file: file.to_owned(), line, message: message.into(), brief: None });
    }

    /// Adds `error` as a problem of `file`, at its line if it has one.
    pub fn adopt(&mut self, level: Level, file: &str, error: &Error) {
        let (line, message) = error.location.as_ref().map_or((1, &*error.message), |at| (at.line, &*at.fault));
        self.add(
            level,
            file,
            line,
            text::join([message].into_iter().chain(error.hints.iter().map(String::as_str)), "; "),
        );
    }

    /// The first problem that stops an install.
    pub fn first_error(&self) -> Option<&Problem> {
        self.0.iter().find(|problem| problem.level == Level::Error)
    }

    pub fn append(&mut self, other: Self) {
        self.0.extend(other.0);
    }

    /// Sorts by file and line.
    pub fn sort(&mut self) {
        self.0.sort_by(|a, b| (&a.file, a.line).cmp(&(&b.file, b.line)));
    }

    /// Fails with every problem whose level is among `fatal`.
    pub fn refuse(&self, fatal: &[Level], subject: &str) -> Result<()> {
        let found: Vec<_> = self.0.iter().filter(|problem| fatal.contains(&problem.level)).collect();
        if found.is_empty() {
            return Ok(());
        }
        let error = Error::new(Code::InvalidPack, format!("{subject} has {}", text::count(found.len(), "problem")));
        Err(found.iter().fold(error, Error::cause))
    }
}
