//! The git commands of a run. They run none of the repository's hooks, which a worker could have rewritten.

pub mod diff;
pub mod forge;
pub mod remote;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Mutex, MutexGuard};

use self::diff::Diff;
use crate::error::{Code, Error, Result};
use crate::process;
use crate::sys::git;
use crate::threads::locked;

/// Holds the run's id in its git processes, so that the next lead can wait for those that outlived the last.
pub const GIT_VARIABLE: &str = "AGENT_PACK_CREW_GIT";

/// Git in one worktree.
#[derive(Clone)]
pub struct Git {
    pub root: PathBuf,
    run_id: String,
}

pub fn branch_ref(name: &str) -> String {
    format!("refs/heads/{name}")
}

pub fn tracking_ref(branch: &str) -> String {
    format!("refs/remotes/origin/{branch}")
}

/// The lock to hold while worktrees are added, removed or listed: git fails on one that is half there.
pub fn lock_worktrees() -> MutexGuard<'static, ()> {
    static LOCK: Mutex<()> = Mutex::new(());
    locked(&LOCK)
}

/// `error` with the first `most` lines that git or `gh` has printed on `stderr`, less its hints.
fn with_complaint(error: Error, stderr: &str, most: usize) -> Error {
    let lines = stderr.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with("hint:"));
    lines.take(most).fold(error, Error::cause)
}

impl Git {
    pub fn new(root: &Path, run_id: &str) -> Self {
        Self { root: root.to_owned(), run_id: run_id.to_owned() }
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut git = git::command();
        // The ledger names commits, so they must reach the disk before it does.
        for setting in ["core.fsync=committed", "gc.auto=0", "maintenance.auto=false", "core.quotePath=false"] {
            git.args(["-c", setting]);
        }
        // Ctrl-C must not leave a merge half done.
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut git, 0);
        git.current_dir(&self.root).env(GIT_VARIABLE, &self.run_id).env("GIT_LITERAL_PATHSPECS", "1").args(arguments);
        git
    }

    /// Runs `command` and returns what it printed. `name` is the subcommand, for the error.
    pub fn output(command: &mut Command, name: &str) -> Result<String> {
        let output = process::output(command)
            .map_err(|error| Error::new(Code::ProgramMissing, "cannot run git").cause(error))?;
        let text = |bytes| String::from_utf8_lossy(bytes).trim_end().to_owned();
        if output.status.success() {
            return Ok(text(&output.stdout));
        }
        Err(with_complaint(Error::failed(format!("`git {name}` failed")), &text(&output.stderr), 8))
    }

    pub fn run(&self, arguments: &[&str]) -> Result<String> {
        Self::output(&mut self.command(arguments), arguments[0])
    }

    /// Runs a command that ends each path with a zero byte, and returns the paths.
    pub fn paths(&self, arguments: &[&str]) -> Result<Vec<String>> {
        Ok(self.run(arguments)?.split_terminator('\0').map(str::to_owned).collect())
    }

    /// The commit that `revision` names, if there is one.
    pub fn resolve(&self, revision: &str) -> Option<String> {
        self.run(&["rev-parse", "--quiet", "--verify", &format!("{revision}^{{commit}}")]).ok()
    }

    /// The branch that is checked out, if one is.
    pub fn current_branch(&self) -> Option<String> {
        Some(self.run(&["symbolic-ref", "--quiet", "HEAD"]).ok()?.strip_prefix("refs/heads/")?.to_owned())
    }

    pub fn origin_url(&self) -> Option<String> {
        self.run(&["config", "remote.origin.url"]).ok()
    }

    /// Whether `branch` is main, master, or the remote's default branch.
    pub fn is_trunk(&self, branch: &str) -> bool {
        let default = || self.run(&["symbolic-ref", "--quiet", &tracking_ref("HEAD")]);
        ["main", "master"].contains(&branch) || default().is_ok_and(|default| default == tracking_ref(branch))
    }

    pub fn is_ancestor(&self, earlier: &str, later: &str) -> bool {
        self.run(&["merge-base", "--is-ancestor", earlier, later]).is_ok()
    }

    pub fn changed_files(&self, from: &str, to: &str) -> Result<Vec<String>> {
        self.paths(&["diff-tree", "-r", "-z", "--name-only", "--no-renames", from, to])
    }

    /// The difference between two commits. A binary file shows only by name.
    pub fn diff(&self, from: &str, to: &str) -> Result<Diff> {
        let patch = self.run(&["diff-tree", "-r", "-p", "-M", "--no-ext-diff", "--no-textconv", from, to])?;
        Ok(Diff { files: self.changed_files(from, to)?, patch })
    }

    /// Makes a commit and moves no branch. It is signed if the user signs commits.
    pub fn commit_tree(&self, tree: &str, parents: &[&str], message: &str) -> Result<String> {
        let message = crate::text::printable(message);
        let mut command = self.command(&["commit-tree", tree, "-m", &crate::text::shorten(&message, 8000)]);
        command.args(parents.iter().flat_map(|parent| ["-p", parent]));
        if self.run(&["config", "--type=bool", "commit.gpgSign"]).is_ok_and(|value| value == "true") {
            // A signing agent that this starts must not carry the run's mark, or the next lead would kill it.
            command.arg("-S").env_remove(GIT_VARIABLE);
        }
        Self::output(&mut command, "commit-tree")
    }

    /// A commit of the files as they are, uncommitted ones too, made without touching the index.
    pub fn snapshot(&self, index: &Path, scratch: &Path) -> Result<String> {
        let own = tempfile::tempdir_in(scratch)?;
        let copy = own.path().join("index");
        crate::files::optional(fs_err::copy(index, &copy))?;
        let run = |arguments: &[&str]| Self::output(self.command(arguments).env("GIT_INDEX_FILE", &copy), arguments[0]);
        run(&["add", "--all"])?;
        run(&["commit-tree", &run(&["write-tree"])?, "-p", "HEAD", "-m", "Snapshot for review"])
    }

    /// The worktree that has `branch` checked out.
    pub fn worktree_with(&self, branch: &str) -> Result<Option<Self>> {
        let path = self.run(&["for-each-ref", "--format=%(worktreepath)", &branch_ref(branch)])?;
        Ok((!path.is_empty()).then(|| Self::new(path.as_ref(), &self.run_id)))
    }
}
