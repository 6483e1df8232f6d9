//! The remote `origin`, and its pull requests through `gh`.

use std::process::Command;
use std::time::{Duration, Instant};

use serde::Deserialize;

use crate::crew::git::branch_ref;
use crate::crew::record::recorder::Run;
use crate::error::{Context, Error, Result};
use crate::process;
use crate::process::capture::{self, Ended, Keep};
use crate::sys::{git, http};
use crate::text;
use crate::threads::locked;

const TIME_LIMIT: Duration = Duration::from_secs(600);
/// How long workflows get to show up on a new pull request.
const CHECKS_TO_APPEAR: Duration = Duration::from_secs(120);

pub enum Checks {
    Green,
    Absent,
    NotGreen(String),
}

pub fn tracking_ref(branch: &str) -> String {
    format!("refs/remotes/origin/{branch}")
}

fn succeeded(ended: Ended, what: &str) -> Result<String> {
    if ended.succeeded() {
        return Ok(ended.stdout);
    }
    let said = http::hide_credentials(&ended.stderr);
    let said = said.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with("hint:"));
    Err(said.take(4).fold(Error::failed(format!("`{what}` {}", ended.describe())), Error::cause))
}

impl Run<'_> {
    fn talk(&self, command: &mut Command, input: &str) -> Result<Ended> {
        self.refuse_if_cancelled()?;
        command.current_dir(&self.git.root).env("GIT_TERMINAL_PROMPT", "0").env("GH_PROMPT_DISABLED", "1");
        Ok(capture::run(command, input.into(), TIME_LIMIT, Keep::End(1 << 20))?)
    }

    /// The hooks of the user's own checkout run, since they may guard a push or upload its large files.
    pub fn push(&self, commit: &str, branch: &str) -> Result<()> {
        let refspec = format!("{commit}:{}", branch_ref(branch));
        let ended =
            self.talk(git::command_with_hooks().args(["push", "--quiet", "--no-follow-tags", "origin", &refspec]), "")?;
        succeeded(ended, "git push").map(drop)
    }

    /// The forge may have deleted it already.
    pub fn delete_remote_branch(&self, branch: &str) {
        let _ = self.push("", branch);
    }

    pub fn fetch(&self, branch: &str) -> Result<()> {
        let (refspec, _alone) = (format!("+{}:{}", branch_ref(branch), tracking_ref(branch)), locked(&self.structure));
        let ended = self
            .talk(git::command().args(["-c", "gc.auto=0", "fetch", "--quiet", "--no-tags", "origin", &refspec]), "")?;
        succeeded(ended, "git fetch").map(drop)
    }

    fn gh(&self, arguments: &[&str], input: &str) -> Result<Ended> {
        self.talk(process::command("gh").arg("pr").args(arguments), input)
    }

    /// The number of the branch's pull request, which an earlier lead may have opened.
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
        let title = format!("--title={}", text::shorten(&text::one_line(title), 200));
        let created =
            self.gh(&["create", "--base", into, "--head", branch, &title, "--body-file", "-"], &text::printable(body))?;
        let url = succeeded(created, "gh pr create")?;
        let number = url.trim().rsplit('/').next().and_then(|number| number.parse().ok());
        number.ok_or_else(|| Error::failed("`gh pr create` printed no pull request's address"))
    }

    pub fn wait_for_checks(&self, number: u64) -> Result<Checks> {
        #[derive(Deserialize)]
        struct Check {
            name: String,
            bucket: String,
        }
        let expects_some = self.git.root.join(".github/workflows").is_dir();
        let (began, mut pause) = (Instant::now(), Duration::from_millis(100));
        loop {
            let ended = self.gh(&["checks", &number.to_string(), "--json", "name,bucket"], "")?;
            // It exits with an error for checks that fail or wait, and for none at all.
            let checks: Vec<Check> = match serde_json::from_str(&ended.stdout) {
                Ok(checks) => checks,
                Err(_) if ended.stderr.contains("no checks reported") => Vec::new(),
                Err(error) => {
                    return succeeded(ended, "gh pr checks")
                        .and(Err(error).context(|| "cannot read what `gh pr checks` printed"));
                }
            };
            let with = |buckets: &[&str]| checks.iter().find(|check| buckets.contains(&&*check.bucket));
            if let Some(check) = checks.iter().find(|check| !["pass", "skipping", "pending"].contains(&&*check.bucket))
            {
                return Ok(Checks::NotGreen(format!("the check {} did not pass", check.name)));
            } else if with(&["pending"]).is_none() && with(&["pass"]).is_some() {
                return Ok(Checks::Green);
            } else if with(&["pending"]).is_none() && (!expects_some || began.elapsed() > CHECKS_TO_APPEAR) {
                return Ok(Checks::Absent);
            } else if began.elapsed() > self.limits.worker_time || self.time_left().is_zero() {
                return Ok(Checks::NotGreen("its checks did not finish in time".into()));
            }
            let until = Instant::now() + pause;
            while Instant::now() < until && !self.is_cancelled() {
                std::thread::sleep(Duration::from_millis(50));
            }
            pause = (pause * 2).min(Duration::from_secs(15));
        }
    }

    /// Only the commit that passed the gate can be merged.
    pub fn merge_pull_request(&self, number: u64, head: &str) -> Result<()> {
        succeeded(self.gh(&["merge", &number.to_string(), "--merge", "--match-head-commit", head], "")?, "gh pr merge")
            .map(drop)
    }
}
