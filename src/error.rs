//! The one error type: what failed, why, and what to do next, kept apart.

use std::fmt;

use serde::Serialize;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The hint for when our own folders cannot be read or written.
pub const SEE_DOCTOR: &str = "`pack doctor` names the cause, and the way out";

/// The kind of a failure, as scripts read it from `--json`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Code {
    Failed,
    Usage,
    NotFound,
    Source,
    AccessDenied,
    RateLimited,
    InvalidPack,
    UnsafeContent,
    TooLarge,
    BadSignature,
    StaleSignature,
    Unsigned,
    UnknownPublisher,
    Revoked,
    Downgrade,
    KeyChanged,
    SignatureVanished,
    SourceChanged,
    MalformedConfig,
    /// A team's lock cannot be read. It is restored or made again, and not mended by hand.
    #[serde(rename = "malformed-config")]
    MalformedLock,
    MissingValue,
    NotApproved,
    ProgramMissing,
    KeyringLocked,
    NeedsLogin,
    NewerFormat,
    /// The thing asked for clashes with what is there. Trying again will not help.
    Conflict,
    /// Another command changed what this one had read. Trying again may work.
    #[serde(rename = "conflict")]
    Raced,
    NothingToInstall,
    NoVersion,
    DigestMismatch,
    DependencyConflict,
    LockOutdated,
    Ambiguous,
    StaleIndex,
    Forbidden,
    InvalidPlan,
    Cycle,
    NotReady,
    NothingReady,
    NotHolder,
    ChecksFailed,
    LimitReached,
    /// A database cannot be reached, or is busy.
    Unavailable,
    /// The connection to a database broke, and nothing was committed. Trying again may work.
    #[serde(rename = "unavailable")]
    CutOff,
}

/// A failure, as it is shown to a person and printed by `--json`.
#[derive(Clone, Debug, Serialize)]
pub struct Error {
    pub code: Code,
    /// What failed.
    pub message: String,
    /// Why, from the outermost reason to the innermost.
    pub causes: Vec<String>,
    /// What to do next.
    pub hints: Vec<String>,
    /// Set if the fault is on one line of a file. The message says the same in words.
    #[serde(skip)]
    pub location: Option<Box<Location>>,
    /// The one of `hints` that is of use only to a command with this flag.
    #[serde(skip)]
    pub flag_hint: Option<Box<(Flag, &'static str)>>,
}

/// A flag that a hint may advise, and that not every front end has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flag {
    Force,
    Offline,
}

/// A fault on one line of a file.
#[derive(Clone, Debug)]
pub struct Location {
    pub line: usize,
    /// What is wrong there.
    pub fault: String,
}

impl Error {
    pub fn new(code: Code, message: impl Into<String>) -> Self {
        Self { code, message: message.into(), causes: Vec::new(), hints: Vec::new(), location: None, flag_hint: None }
    }

    /// A fault on one line of `file`, shown as `FILE:LINE: why`.
    pub fn at(code: Code, file: impl fmt::Display, line: usize, why: &str) -> Self {
        let fault = why.trim().replace('\n', "; ");
        let error = Self::new(code, format!("{file}:{line}: {fault}"));
        Self { location: Some(Box::new(Location { line, fault })), ..error }
    }

    /// An error of no particular kind.
    pub fn failed(message: impl Into<String>) -> Self {
        Self::new(Code::Failed, message)
    }

    /// Adopts another library's error with its whole chain of sources.
    pub fn from_chain(error: &(dyn std::error::Error + 'static)) -> Self {
        let is_too_large = error
            .downcast_ref::<std::io::Error>()
            .is_some_and(|io| io.kind() == std::io::ErrorKind::FileTooLarge && io.raw_os_error().is_none());
        let mut adopted = Self::new(if is_too_large { Code::TooLarge } else { Code::Failed }, error.to_string());
        let mut source = error.source();
        while let Some(cause) = source {
            let text = cause.to_string();
            if !adopted.root_cause().contains(&text) {
                adopted.causes.push(text);
            }
            source = cause.source();
        }
        adopted
    }

    /// The innermost reason, or the message if there is none.
    pub fn root_cause(&self) -> &str {
        self.causes.last().unwrap_or(&self.message)
    }

    #[must_use]
    pub fn code(mut self, code: Code) -> Self {
        self.code = code;
        self
    }

    #[must_use]
    pub fn cause(mut self, cause: impl fmt::Display) -> Self {
        self.causes.push(cause.to_string());
        self
    }

    #[must_use]
    pub fn hint(mut self, hint: impl Into<String>) -> Self {
        self.hints.push(hint.into());
        self
    }

    /// Adds a hint that advises `flag`. An error has at most one such hint.
    #[must_use]
    pub fn flag_hint(self, flag: Flag, hint: &'static str) -> Self {
        Self { flag_hint: Some(Box::new((flag, hint))), ..self.hint(hint) }
    }

    /// The error for a front end that does not have `flag`.
    #[must_use]
    pub fn without_flag(mut self, flag: Flag) -> Self {
        if let Some(advice) = self.flag_hint.take_if(|advice| advice.0 == flag) {
            self.hints.retain(|hint| hint != advice.1);
        }
        self
    }

    /// Puts `message` on top; the old message becomes the first cause.
    #[must_use]
    pub fn within(mut self, message: impl Into<String>) -> Self {
        let inner = std::mem::replace(&mut self.message, message.into());
        self.causes.insert(0, inner);
        self.location = None;
        self
    }
}

/// The message and its causes on one line, without the hints.
impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.message)?;
        self.causes.iter().try_for_each(|cause| write!(out, ": {cause}"))
    }
}

// `Error` does not implement `std::error::Error`, which is what makes this conversion possible.
impl<E: std::error::Error + 'static> From<E> for Error {
    fn from(error: E) -> Self {
        Self::from_chain(&error)
    }
}

/// Says what was being done when a `Result` failed. See `Error::within`.
pub trait Context<T> {
    fn context<M: Into<String>>(self, message: impl FnOnce() -> M) -> Result<T>;
}

impl<T, E: Into<Error>> Context<T> for Result<T, E> {
    fn context<M: Into<String>>(self, message: impl FnOnce() -> M) -> Result<T> {
        self.map_err(|error| error.into().within(message()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_front_end_loses_only_the_hint_for_a_flag_that_it_lacks() {
        let error = Error::failed("no").hint("rename the task `--force`").flag_hint(Flag::Force, "force it");
        assert_eq!(error.clone().without_flag(Flag::Offline).hints, error.hints);
        assert_eq!(error.within("outer").without_flag(Flag::Force).hints, ["rename the task `--force`"]);
    }
}
