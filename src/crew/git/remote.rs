//! The remote `origin`.

use std::path::Path;
use std::process::Command;
use std::time::Duration;

use tracing::debug;

use super::{branch_ref, lock_worktrees, tracking_ref, with_complaint};
use crate::crew::cancellation::Cancellation;
use crate::error::{Error, Result};
use crate::process::capture::{self, Ended, Keep};
use crate::sys::{git, http};

const TIME_LIMIT: Duration = Duration::from_secs(600);

/// The remote of the checkout at `root`.
pub struct Remote<'a> {
    pub root: &'a Path,
    pub cancellation: &'a Cancellation,
}

/// What the command `what` printed, or an error with the start of its complaint.
pub(super) fn succeeded(ended: Ended, what: &str) -> Result<String> {
    if ended.succeeded() {
        return Ok(ended.stdout);
    }
    let error = Error::failed(format!("`{what}` {}", ended.describe()));
    Err(with_complaint(error, &http::hide_credentials(&ended.stderr), 4))
}

impl Remote<'_> {
    pub(super) fn run(&self, command: &mut Command, input: &str) -> Result<Ended> {
        self.cancellation.check()?;
        command.current_dir(self.root).env("GIT_TERMINAL_PROMPT", "0").env("GH_PROMPT_DISABLED", "1");
        Ok(capture::run(command, input.into(), TIME_LIMIT, Keep::End(1 << 20))?)
    }

    /// Pushes `commit` as `branch`. The hooks of the user's checkout run: they may guard a push or upload large files.
    pub fn push(&self, commit: &str, branch: &str) -> Result<()> {
        debug!(commit, branch, "pushing");
        let refspec = format!("{commit}:{}", branch_ref(branch));
        let ended =
            self.run(git::command_with_hooks().args(["push", "--quiet", "--no-follow-tags", "origin", &refspec]), "")?;
        succeeded(ended, "git push").map(drop)
    }

    /// Deletes `branch` on the remote. A failure is ignored, since the forge may have deleted it already.
    pub fn delete_branch(&self, branch: &str) {
        let _ = self.push("", branch);
    }

    pub fn fetch(&self, branch: &str) -> Result<()> {
        debug!(branch, "fetching");
        let refspec = format!("+{}:{}", branch_ref(branch), tracking_ref(branch));
        let _alone = lock_worktrees();
        let ended = self
            .run(git::command().args(["-c", "gc.auto=0", "fetch", "--quiet", "--no-tags", "origin", &refspec]), "")?;
        succeeded(ended, "git fetch").map(drop)
    }
}
