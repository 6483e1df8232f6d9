//! Running a command and checking what came of it.

use std::ffi::OsStr;
use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use serde_json::Value;

pub struct Run {
    pub command: Command,
    input: Option<Vec<u8>>,
}

#[derive(Debug)]
pub struct Outcome {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Run {
    pub fn new(command: Command) -> Self {
        Self { command, input: None }
    }

    pub fn args(mut self, words: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.command.args(words);
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    pub fn at(mut self, folder: impl AsRef<Path>) -> Self {
        self.command.current_dir(folder);
        self
    }

    pub fn input(mut self, input: impl Into<Vec<u8>>) -> Self {
        self.command.stdin(Stdio::piped());
        self.input = Some(input.into());
        self
    }

    pub fn run(mut self) -> Outcome {
        let mut child = self.command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        if let Some(input) = self.input {
            // The command may exit without reading it.
            let _ = child.stdin.take().unwrap().write_all(&input);
        }
        let output = child.wait_with_output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Outcome { code: output.status.code(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Outcome {
        self.exits_with_any(&[code])
    }

    /// Succeeds or fails, where which is not the point. A crash or a usage error is neither.
    #[track_caller]
    pub fn finishes(self) -> Outcome {
        self.exits_with_any(&[0, 1])
    }

    #[track_caller]
    fn exits_with_any(self, codes: &[i32]) -> Outcome {
        let described = format!("{:?}", self.command.get_args().collect::<Vec<_>>());
        let outcome = self.run();
        let Outcome { code, stdout, stderr } = &outcome;
        assert!(
            code.is_some_and(|code| codes.contains(&code)),
            "{described} exited with {code:?}, not {codes:?}\n{stdout}{stderr}"
        );
        // The hook catches a panic, and still answers and exits with 0.
        assert!(!stderr.contains("panicked at src/"), "{described}\n{stderr}");
        outcome
    }

    #[track_caller]
    pub fn ok(self) -> Outcome {
        self.exits(0)
    }

    #[track_caller]
    pub fn fails(self) -> Outcome {
        self.exits(1)
    }

    #[track_caller]
    pub fn json(self) -> Value {
        self.args(["--json"]).ok().json()
    }

    /// Fails with this error code.
    #[track_caller]
    pub fn refused(self, code: &str) -> Outcome {
        let outcome = self.args(["--json"]).fails();
        assert_eq!(outcome.json()["error"]["code"], code, "{}", outcome.stderr);
        outcome
    }
}

impl Outcome {
    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:?}"))
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(
            self.stdout.contains(text) || self.stderr.contains(text),
            "expected {text:?} in:\n{}{}",
            self.stdout,
            self.stderr
        );
        self
    }

    #[track_caller]
    pub fn prints(self, text: &str) -> Self {
        assert_eq!(self.stdout, format!("{text}\n"), "{}", self.stderr);
        self
    }

    #[track_caller]
    pub fn prints_nothing(self) -> Self {
        assert_eq!((&*self.stdout, &*self.stderr), ("", ""));
        self
    }

    #[track_caller]
    pub fn never_says(self, text: &str) -> Self {
        assert!(
            !self.stdout.contains(text) && !self.stderr.contains(text),
            "did not expect {text:?} in:\n{}{}",
            self.stdout,
            self.stderr
        );
        self
    }
}
