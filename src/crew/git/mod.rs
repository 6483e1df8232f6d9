//! The git commands of a run. They run none of the repository's hooks, which a worker could have rewritten.

pub mod remote;

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::crew::task::risk::Change;
use crate::error::{Code, Error, Result};
use crate::process;
use crate::sys::git;

/// Marks a run's git processes, so that its next lead can wait for those that outlived the last.
pub const MARK: &str = "AGENT_PACK_CREW_GIT";

/// Git in one worktree.
#[derive(Clone)]
pub struct Git {
    pub root: PathBuf,
    run: String,
}

pub fn branch_ref(name: &str) -> String {
    format!("refs/heads/{name}")
}

impl Git {
    pub fn new(root: &Path, run: &str) -> Self {
        Self { root: root.to_owned(), run: run.to_owned() }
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
        git.current_dir(&self.root).env(MARK, &self.run).env("GIT_LITERAL_PATHSPECS", "1").args(arguments);
        git
    }

    pub fn output(command: &mut Command, name: &str) -> Result<String> {
        let output = process::output(command)
            .map_err(|error| Error::new(Code::ProgramMissing, "cannot run git").cause(error))?;
        let text = |bytes| String::from_utf8_lossy(bytes).trim_end().to_owned();
        if output.status.success() {
            return Ok(text(&output.stdout));
        }
        let said = text(&output.stderr);
        let said = said.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with("hint:"));
        Err(said.take(8).fold(Error::failed(format!("`git {name}` failed")), Error::cause))
    }

    pub fn run(&self, arguments: &[&str]) -> Result<String> {
        Self::output(&mut self.command(arguments), arguments[0])
    }

    /// For a command that ends each path with a zero byte.
    pub fn paths(&self, arguments: &[&str]) -> Result<Vec<String>> {
        Ok(self.run(arguments)?.split_terminator('\0').map(str::to_owned).collect())
    }

    pub fn resolve(&self, revision: &str) -> Option<String> {
        self.run(&["rev-parse", "--quiet", "--verify", &format!("{revision}^{{commit}}")]).ok()
    }

    pub fn is_ancestor(&self, earlier: &str, later: &str) -> bool {
        self.run(&["merge-base", "--is-ancestor", earlier, later]).is_ok()
    }

    pub fn changed_files(&self, from: &str, to: &str) -> Result<Vec<String>> {
        self.paths(&["diff-tree", "-r", "-z", "--name-only", "--no-renames", from, to])
    }

    /// `--text` is not given, so a binary file shows only by name.
    pub fn change(&self, from: &str, to: &str) -> Result<Change> {
        let patch = self.run(&["diff-tree", "-r", "-p", "-M", "--no-ext-diff", "--no-textconv", from, to])?;
        Ok(Change { files: self.changed_files(from, to)?, patch })
    }

    pub fn commit_tree(&self, tree: &str, parents: &[&str], message: &str) -> Result<String> {
        let message = crate::text::printable(message);
        let mut command = self.command(&["commit-tree", tree, "-m", &crate::text::shorten(&message, 8000)]);
        command.args(parents.iter().flat_map(|parent| ["-p", parent]));
        if self.run(&["config", "--type=bool", "commit.gpgSign"]).is_ok_and(|value| value == "true") {
            // A signing agent that this starts is meant to stay.
            command.arg("-S").env_remove(MARK);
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
    pub fn holder_of(&self, branch: &str) -> Result<Option<Self>> {
        let path = self.run(&["for-each-ref", "--format=%(worktreepath)", &branch_ref(branch)])?;
        Ok((!path.is_empty()).then(|| Self::new(path.as_ref(), &self.run)))
    }
}
