//! Asking git about a repository without running its configured programs, taking its locks or using the network.

use std::cell::OnceCell;
use std::path::PathBuf;
use std::time::Instant;

use crate::process::capture::{self, Ended, Keep};
use crate::sys::git::{self, Checkout};

const MAX_OUTPUT: usize = 4 << 20;

/// Each error completes the sentence "What it would lose cannot be told: …".
pub struct Repository {
    pub checkout: Checkout,
    /// The folder that paths start from.
    pub folder: PathBuf,
    deadline: Instant,
    /// The config keys that would make `git status` run a filter.
    filters: OnceCell<Vec<String>>,
}

/// One line of `git status`.
pub struct Change {
    pub staged: char,
    pub unstaged: char,
    /// From the top of the worktree.
    pub path: String,
}

impl Repository {
    pub fn new(checkout: Checkout, folder: PathBuf, deadline: Instant) -> Self {
        Self { checkout, folder, deadline, filters: OnceCell::new() }
    }

    /// The repository whose top is `root`, under the same time limit.
    pub fn other(&self, root: PathBuf) -> Option<Self> {
        Some(Self::new(Checkout::at(&root)?, root, self.deadline))
    }

    fn run(&self, arguments: &[&str]) -> Result<Ended, String> {
        let too_slow = || "git took too long to answer".to_owned();
        let limit = self.deadline.checked_duration_since(Instant::now()).ok_or_else(too_slow)?;
        let mut command = git::command();
        command.envs([("GIT_OPTIONAL_LOCKS", "0"), ("GIT_NO_LAZY_FETCH", "1"), ("GIT_ALLOW_PROTOCOL", "none")]);
        // `--config-env`, unlike `-c`, takes a key with `=` in it.
        command.env("PACK_NOTHING", "");
        command.args(self.filters.get().into_iter().flatten().map(|key| format!("--config-env={key}=PACK_NOTHING")));
        command.args(["-c", "core.quotePath=false", "-C"]).arg(&self.folder).args(arguments);
        let ended = capture::run(&mut command, Vec::new(), limit, Keep::Start(MAX_OUTPUT))
            .map_err(|error| format!("git cannot be run ({error})"))?;
        match ended.code() {
            None => Err(too_slow()),
            Some(_) if ended.stdout.len() >= MAX_OUTPUT => Err("git lists too much".to_owned()),
            Some(_) => Ok(ended),
        }
    }

    /// What a command that must succeed prints.
    pub fn ask(&self, arguments: &[&str]) -> Result<String, String> {
        let ended = self.run(arguments)?;
        if ended.succeeded() { Ok(ended.stdout) } else { Err(complaint(&ended)) }
    }

    /// The line that a command prints, or `None` if it exits with 1 for "there is none".
    pub fn find(&self, arguments: &[&str]) -> Result<Option<String>, String> {
        let ended = self.run(arguments)?;
        match ended.code() {
            Some(0) => Ok(Some(ended.stdout.trim_end_matches('\n').to_owned())),
            Some(1) => Ok(None),
            _ => Err(complaint(&ended)),
        }
    }

    /// The id of the commit that `name` stands for.
    pub fn commit(&self, name: &str) -> Result<Option<String>, String> {
        self.find(&["rev-parse", "--quiet", "--verify", "--end-of-options", &format!("{name}^{{commit}}")])
    }

    /// The paths that differ between two commits, from the top of the worktree.
    pub fn differences(&self, from: &str, to: &str, filter: &str) -> Result<Vec<String>, String> {
        let filter = format!("--diff-filter={filter}");
        let listed =
            self.ask(&["diff-tree", "-r", "-z", "--name-only", "--no-renames", &filter, from, to, "--", ":/"])?;
        Ok(listed.split_terminator('\0').map(str::to_owned).collect())
    }

    /// What is not committed under `paths`. Submodules are not entered, since each has filters of its own.
    pub fn changes(&self, paths: &[&str], with_untracked: bool) -> Result<Vec<Change>, String> {
        if self.filters.get().is_none() {
            let pattern = r"^filter\..*\.(clean|process|required)$";
            let keys = self.find(&["config", "-z", "--name-only", "--get-regexp", pattern])?.unwrap_or_default();
            if keys.contains(char::REPLACEMENT_CHARACTER) {
                return Err("one of git's filters has a name that is not text".to_owned());
            }
            self.filters.get_or_init(|| keys.split_terminator('\0').map(str::to_owned).collect());
        }
        let untracked = if with_untracked { "-uall" } else { "-uno" };
        let status = ["status", "--porcelain", "-z", "--no-renames", "--ignore-submodules=all", untracked, "--"];
        let change = |line: &str| {
            let mut letters = line.chars();
            Some(Change { staged: letters.next()?, unstaged: letters.next()?, path: line.get(3..)?.to_owned() })
        };
        Ok(self.ask(&[&status, paths].concat())?.split_terminator('\0').filter_map(change).collect())
    }
}

fn complaint(ended: &Ended) -> String {
    format!("git says \"{}\"", ended.stderr.lines().next().unwrap_or_default())
}
