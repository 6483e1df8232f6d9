//! The remote `origin`, and its pull requests through `gh`.

use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use serde::Deserialize;
use tracing::debug;

use super::{branch_ref, lock_worktrees, tracking_ref};
use crate::crew::cancellation::Cancellation;
use crate::error::{Context, Error, Result};
use crate::process;
use crate::process::capture::{self, Ended, Keep};
use crate::sys::{git, http};
use crate::text;

const TIME_LIMIT: Duration = Duration::from_secs(600);
/// How long workflows get to show up on a new pull request.
const CHECKS_TO_APPEAR: Duration = Duration::from_secs(120);

/// The remote of the checkout at `root`.
pub struct Remote<'a> {
    pub root: &'a Path,
    pub cancellation: &'a Cancellation,
}

/// What a pull request's checks came to.
#[derive(Debug, PartialEq)]
pub enum ChecksResult {
    Green,
    /// None ran.
    Absent,
    /// With the reason.
    NotGreen(String),
}

/// One check, as `gh pr checks` lists it.
#[derive(Deserialize)]
struct Check {
    name: String,
    /// Such as `pass`, `fail`, `pending` or `skipping`.
    bucket: String,
}

/// The result of `checks`, or `None` if it is too early to say.
fn judge(checks: &[Check], more_may_appear: bool) -> Option<ChecksResult> {
    let any = |bucket: &str| checks.iter().any(|check| check.bucket == bucket);
    if let Some(failed) = checks.iter().find(|check| !["pass", "skipping", "pending"].contains(&&*check.bucket)) {
        Some(ChecksResult::NotGreen(format!("the check {} did not pass", failed.name)))
    } else if any("pending") {
        None
    } else if any("pass") {
        Some(ChecksResult::Green)
    } else {
        (!more_may_appear).then_some(ChecksResult::Absent)
    }
}

/// What the command `what` printed, or an error with the start of its complaint.
fn succeeded(ended: Ended, what: &str) -> Result<String> {
    if ended.succeeded() {
        return Ok(ended.stdout);
    }
    let said = http::hide_credentials(&ended.stderr);
    let said = said.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with("hint:"));
    Err(said.take(4).fold(Error::failed(format!("`{what}` {}", ended.describe())), Error::cause))
}

impl Remote<'_> {
    fn run(&self, command: &mut Command, input: &str) -> Result<Ended> {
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

    /// Runs a subcommand of `gh pr`.
    fn gh(&self, arguments: &[&str], input: &str) -> Result<Ended> {
        self.run(process::command("gh").arg("pr").args(arguments), input)
    }

    /// Opens the branch's pull request, unless an earlier lead has, and returns its number.
    pub fn open_pull_request(&self, branch: &str, into: &str, title: &str, body: &str) -> Result<u64> {
        #[derive(Deserialize)]
        struct Listed {
            number: u64,
        }
        let listed =
            succeeded(self.gh(&["list", "--head", branch, "--state", "all", "--json", "number"], "")?, "gh pr list")?;
        let listed: Vec<Listed> = serde_json::from_str(&listed).context(|| "cannot read what `gh pr list` printed")?;
        if let Some(Listed { number }) = listed.first() {
            return Ok(*number);
        }
        debug!(branch, into, "opening a pull request");
        let title = format!("--title={}", text::shorten(&text::one_line(title), 200));
        let created =
            self.gh(&["create", "--base", into, "--head", branch, &title, "--body-file", "-"], &text::printable(body))?;
        let url = succeeded(created, "gh pr create")?;
        let number = url.trim().rsplit('/').next().and_then(|number| number.parse().ok());
        number.ok_or_else(|| Error::failed("`gh pr create` printed no pull request's address"))
    }

    fn list_checks(&self, number: u64) -> Result<Vec<Check>> {
        let ended = self.gh(&["checks", &number.to_string(), "--json", "name,bucket"], "")?;
        // `gh` exits with an error for checks that fail or wait, and for none at all. Only its text tells which.
        match serde_json::from_str(&ended.stdout) {
            Ok(checks) => Ok(checks),
            Err(_) if ended.stderr.contains("no checks reported") => Ok(Vec::new()),
            Err(error) => {
                succeeded(ended, "gh pr checks")?;
                Err(error).context(|| "cannot read what `gh pr checks` printed")
            }
        }
    }

    /// Polls the checks of a pull request until they have a result, or `limit` has passed.
    #[tracing::instrument(level = "debug", skip_all, fields(number = number))]
    pub fn wait_for_checks(&self, number: u64, limit: Duration) -> Result<ChecksResult> {
        let has_workflows = self.root.join(".github/workflows").is_dir();
        let began = Instant::now();
        let mut pause = Duration::from_millis(100);
        loop {
            let checks = self.list_checks(number)?;
            if let Some(result) = judge(&checks, has_workflows && began.elapsed() <= CHECKS_TO_APPEAR) {
                return Ok(result);
            } else if began.elapsed() > limit {
                return Ok(ChecksResult::NotGreen("its checks did not finish in time".into()));
            }
            let until = Instant::now() + pause;
            while Instant::now() < until && !self.cancellation.is_set() {
                std::thread::sleep(Duration::from_millis(50));
            }
            pause = (pause * 2).min(Duration::from_secs(15));
        }
    }

    /// Merges a pull request, provided that its branch is still at `head`, the commit that passed the gate.
    pub fn merge_pull_request(&self, number: u64, head: &str) -> Result<()> {
        debug!(number, head, "merging a pull request");
        let ended = self.gh(&["merge", &number.to_string(), "--merge", "--match-head-commit", head], "")?;
        succeeded(ended, "gh pr merge").map(drop)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn checks_are_green_only_once_one_has_passed_and_none_waits() {
        let failed = || Some(ChecksResult::NotGreen("the check ci did not pass".into()));
        for (buckets, more_may_appear, expected) in [
            ("pass skipping", true, Some(ChecksResult::Green)),
            ("pass pending", false, None),
            ("pending fail", true, failed()),
            ("pass cancel", false, failed()),
            ("skipping", false, Some(ChecksResult::Absent)),
            ("", true, None),
            ("", false, Some(ChecksResult::Absent)),
        ] {
            let check = |bucket: &str| Check { name: "ci".into(), bucket: bucket.into() };
            let checks: Vec<_> = buckets.split_whitespace().map(check).collect();
            assert_eq!(judge(&checks, more_may_appear), expected, "{buckets}");
        }
    }
}
