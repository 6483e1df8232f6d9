//! The repository on GitHub, and its pull requests, through `gh`.

use std::time::{Duration, Instant};

use serde::Deserialize;
use tracing::debug;

use super::remote::{Remote, succeeded};
use crate::error::{Code, Context, Error, Result};
use crate::{process, text};

/// The first `gh` that has `pr checks --json`.
const CAN_READ_CHECKS: [u32; 2] = [2, 50];
/// The pauses before each further try at a forge that is away.
const RETRY_SECONDS: [u64; 5] = [1, 2, 5, 15, 30];
const OUTAGES: [&str; 7] =
    ["HTTP 5", "status code: 5", "HTTP 429", "error connecting to", "connection reset", "timeout", "unexpected EOF"];

/// The repository that pull requests go to.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Forge {
    url: String,
    merge_commit_allowed: bool,
    squash_merge_allowed: bool,
    rebase_merge_allowed: bool,
    /// The owner of `origin`, if that is a fork of it.
    #[serde(skip)]
    pub fork_owner: Option<String>,
    /// The version of `gh`, if it is too old to say how checks stand.
    #[serde(skip)]
    pub old_version: Option<String>,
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
#[derive(Deserialize, PartialEq, Eq, PartialOrd, Ord)]
struct Check {
    name: String,
    /// Such as `pass`, `fail`, `pending` or `skipping`.
    bucket: String,
}

/// The result of `checks`, or `None` if it is too early to say. They have stood still for `still` times the settling time.
///
/// A quick check can pass before a slow service has listed its own, and no check at all says even less.
fn judge(checks: &[Check], still: f64, has_workflows: bool) -> Option<ChecksResult> {
    let any = |bucket: &str| checks.iter().any(|check| check.bucket == bucket);
    if let Some(failed) = checks.iter().find(|check| !["pass", "skipping", "pending"].contains(&&*check.bucket)) {
        Some(ChecksResult::NotGreen(format!("the check {} did not pass", failed.name)))
    } else if any("pending") {
        None
    } else if any("pass") {
        (still >= 1.0).then_some(ChecksResult::Green)
    } else {
        (still >= if has_workflows { 4.0 } else { 2.0 }).then_some(ChecksResult::Absent)
    }
}

/// `host/owner/repo`, however the URL spells it.
pub fn bare_url(url: &str) -> String {
    let url = url.trim().trim_end_matches('/').trim_end_matches(".git");
    let url = url.split_once("://").map_or(url, |(_, rest)| rest);
    url.split_once('@').map_or(url, |(_, rest)| rest).replace(':', "/").to_lowercase()
}

/// The owner of `origin` if it is another repository than `base`, or an error if it is on another forge.
fn fork_owner(origin: &str, base: &str) -> Result<Option<String>, String> {
    let (origin, base) = (bare_url(origin), bare_url(base));
    let (origin, base): (Vec<_>, Vec<_>) = (origin.split('/').collect(), base.split('/').collect());
    match (&origin[..], &base[..]) {
        (["" | "." | "..", ..], _) => Ok(None),
        // A host without a dot is an alias for SSH, and so is one such as `github.com-work`.
        ([host, ..], [forge, _, _]) if host.contains('.') && !host.contains(forge) => {
            Err(format!("origin is not on {forge}"))
        }
        ([_, .., owner, _], [_, base_owner, _]) => Ok((owner != base_owner).then(|| (*owner).to_owned())),
        _ => Ok(None),
    }
}

/// Runs `gh`, and returns what it printed. The error of an outage has the code `Unavailable`.
fn gh(remote: &Remote<'_>, arguments: &[&str], input: &str) -> Result<String> {
    let ended = remote.run(process::command("gh").args(arguments), input)?;
    let is_outage = OUTAGES.iter().any(|words| ended.stderr.contains(words));
    // It exits with an error for checks that fail or wait, and for none at all. Only its text tells which.
    if arguments.starts_with(&["pr", "checks"]) && ended.stdout.starts_with('[') {
        return Ok(ended.stdout);
    } else if ended.stderr.contains("no checks reported") {
        return Ok("[]".into());
    }
    let what = format!("gh {}", text::join(arguments.iter().take(2), " "));
    succeeded(ended, &what).map_err(|error| if is_outage { error.code(Code::Unavailable) } else { error })
}

/// Does `work`, and tries again after each of `RETRY_SECONDS` while the forge is unavailable.
fn patiently<T>(remote: &Remote<'_>, work: impl Fn() -> Result<T>) -> Result<T> {
    for seconds in RETRY_SECONDS {
        match work() {
            Err(error) if error.code == Code::Unavailable => remote.cancellation.sleep(Duration::from_secs(seconds))?,
            result => return result,
        }
    }
    work()
}

impl Forge {
    /// Asks `gh` for the repository that it takes this checkout's pull requests to. The error says why there is none.
    pub fn find(remote: &Remote<'_>, origin: &str) -> Result<Self, String> {
        let fields = "url,mergeCommitAllowed,squashMergeAllowed,rebaseMergeAllowed";
        let shown = patiently(remote, || gh(remote, &["repo", "view", "--json", fields], ""));
        let shown = shown.map_err(|error| {
            format!(
                "`gh` is not logged in, or origin is not on its GitHub: {}",
                text::shorten(&error.causes.join(" "), 200)
            )
        })?;
        let mut forge: Self = serde_json::from_str(&shown).unwrap_or_default();
        forge.fork_owner = fork_owner(origin, &forge.url)?;
        let version = gh(remote, &["--version"], "").unwrap_or_default();
        let version = version.split_whitespace().nth(2).unwrap_or_default();
        let numbers: Vec<u32> = version.split('.').map_while(|number| number.parse().ok()).collect();
        forge.old_version = (!numbers.is_empty() && numbers[..] < CAN_READ_CHECKS[..]).then(|| version.to_owned());
        Ok(forge)
    }

    /// Runs a subcommand of `gh pr` on this repository.
    fn pr(&self, remote: &Remote<'_>, arguments: &[&str], input: &str) -> Result<String> {
        let named = if self.url.is_empty() { &[][..] } else { &["--repo", &self.url] };
        gh(remote, &[&["pr"], arguments, named].concat(), input)
    }

    /// Opens the branch's pull request, unless an earlier try has, and returns its number.
    pub fn open_pull_request(
        &self,
        remote: &Remote<'_>,
        branch: &str,
        into: &str,
        title: &str,
        body: &str,
    ) -> Result<u64> {
        #[derive(Deserialize)]
        struct Listed {
            number: u64,
        }
        let head = self.fork_owner.as_ref().map_or(branch.to_owned(), |owner| format!("{owner}:{branch}"));
        let title = format!("--title={}", text::shorten(&text::one_line(title), 200));
        patiently(remote, || {
            let listed = self.pr(remote, &["list", "--head", branch, "--state", "all", "--json", "number"], "")?;
            let listed: Vec<Listed> =
                serde_json::from_str(&listed).context(|| "cannot read what `gh pr list` printed")?;
            if let Some(Listed { number }) = listed.first() {
                return Ok(*number);
            }
            debug!(branch, into, "opening a pull request");
            let create = ["create", "--base", into, "--head", &head, &title, "--body-file", "-"];
            let url = self.pr(remote, &create, &text::printable(body))?;
            let number = url.trim().rsplit('/').next().and_then(|number| number.parse().ok());
            number.ok_or_else(|| Error::failed("`gh pr create` printed no pull request's address"))
        })
    }

    /// Polls the checks of a pull request until they have stood still for `settle` and have a result, or `limit` has passed.
    #[tracing::instrument(level = "debug", skip_all, fields(number = number))]
    pub fn wait_for_checks(
        &self,
        remote: &Remote<'_>,
        number: u64,
        settle: Duration,
        limit: Duration,
    ) -> Result<ChecksResult> {
        let has_workflows = remote.root.join(".github/workflows").is_dir();
        let (began, mut pause) = (Instant::now(), Duration::from_millis(100));
        let (mut last, mut changed) = (Vec::new(), began);
        loop {
            let listed =
                patiently(remote, || self.pr(remote, &["checks", &number.to_string(), "--json", "name,bucket"], ""))?;
            let mut checks: Vec<Check> =
                serde_json::from_str(&listed).context(|| "cannot read what `gh pr checks` printed")?;
            checks.sort();
            if checks != last {
                (last, changed) = (checks, Instant::now());
            }
            if let Some(result) = judge(&last, changed.elapsed().div_duration_f64(settle), has_workflows) {
                return Ok(result);
            } else if began.elapsed() > limit {
                return Ok(ChecksResult::NotGreen("its checks did not finish in time".into()));
            }
            remote.cancellation.sleep(pause)?;
            pause = (pause * 2).min(settle / 3);
        }
    }

    /// Whether a pull request is merged. After a squash or a rebase, git cannot tell.
    pub fn is_merged(&self, remote: &Remote<'_>, number: u64) -> Result<bool> {
        let shown = patiently(remote, || self.pr(remote, &["view", &number.to_string(), "--json", "state"], ""))?;
        Ok(serde_json::from_str::<serde_json::Value>(&shown).is_ok_and(|shown| shown["state"] == "MERGED"))
    }

    /// Merges a pull request in a way that the repository allows, provided that its branch is still at `head`.
    pub fn merge_pull_request(&self, remote: &Remote<'_>, number: u64, head: &str) -> Result<()> {
        let methods = [
            ("--merge", self.merge_commit_allowed),
            ("--squash", self.squash_merge_allowed),
            ("--rebase", self.rebase_merge_allowed),
        ];
        let method = methods.into_iter().find_map(|(flag, is_allowed)| is_allowed.then_some(flag)).unwrap_or("--merge");
        debug!(number, head, method, "merging a pull request");
        patiently(remote, || {
            match self.pr(remote, &["merge", &number.to_string(), method, "--match-head-commit", head], "") {
                // The merge may have happened, and only its answer been lost.
                Err(error) if !self.is_merged(remote, number)? => Err(error),
                _ => Ok(()),
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn checks_are_green_only_once_one_has_passed_none_waits_and_they_stand_still() {
        let failed = || Some(ChecksResult::NotGreen("the check ci did not pass".into()));
        for (buckets, still, has_workflows, expected) in [
            ("pass skipping", 1.0, true, Some(ChecksResult::Green)),
            ("pass", 0.9, false, None),
            ("pass pending", 9.0, false, None),
            ("pending fail", 0.0, true, failed()),
            ("pass cancel", 0.0, false, failed()),
            ("skipping", 2.0, false, Some(ChecksResult::Absent)),
            ("", 1.0, false, None),
            ("", 3.0, true, None),
            ("", 4.0, true, Some(ChecksResult::Absent)),
        ] {
            let check = |bucket: &str| Check { name: "ci".into(), bucket: bucket.into() };
            let checks: Vec<_> = buckets.split_whitespace().map(check).collect();
            assert_eq!(judge(&checks, still, has_workflows), expected, "{buckets}");
        }
    }

    #[test]
    fn origin_is_the_repository_a_fork_of_it_or_elsewhere() {
        for (origin, expected) in [
            ("git@forge.test:Acme/app.git", Ok(None)),
            ("ssh://git@ssh.forge.test:443/acme/app", Ok(None)),
            ("work:me/app", Ok(Some("me".into()))),
            ("https://forge.test/me/copy.git", Ok(Some("me".into()))),
            ("https://mirror.test/acme/app", Err("origin is not on forge.test".into())),
        ] {
            assert_eq!(fork_owner(origin, "https://forge.test/acme/app"), expected, "{origin}");
        }
    }
}
