//! Talking to a remote, by running the user's `git`, so that all of its config applies.

use std::path::Path;
use std::process::Stdio;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use super::failure::{self, Failure};
use super::refs::{FULL_ID_LENGTH, Refs, Target};
use crate::error::{Code, Error, Result};
use crate::process;
use crate::process::capture::{Drain, Keep};
use crate::source::Fetcher;
use crate::source::retry::{self, FetchError};
use crate::sys::git;

/// Where a shallow fetch leaves its one commit.
const FETCHED: &str = "refs/pack/fetched";
const EVERYTHING: [&str; 2] = ["+refs/heads/*:refs/pack/heads/*", "+refs/tags/*:refs/pack/tags/*"];
const MAX_OUTPUT_BYTES: usize = 64 << 20;

/// A remote repository, and the empty local one that it is fetched into.
pub struct Remote<'a> {
    path: &'a Path,
    url: String,
    may_prompt: bool,
    /// How long git waits for a silent server. `None` if git's own config says.
    timeout: Option<Duration>,
}

impl<'a> Remote<'a> {
    /// Makes an empty bare repository in `path` to fetch into.
    pub fn new(fetcher: &Fetcher<'_>, url: &str, path: &'a Path) -> Result<Self, FetchError> {
        if fetcher.env.which("git").is_none() {
            let error = Error::new(Code::ProgramMissing, "git is needed to fetch a repository, and was not found");
            return Err(error.hint("install git, or put it on PATH").into());
        }
        let mut remote = Self { path, url: url.to_owned(), may_prompt: fetcher.may_prompt, timeout: None };
        let mut init = git::command();
        init.args(["init", "--quiet", "--bare", "--template="]).arg(path).env("GIT_DEFAULT_HASH", "sha1");
        git::paths(&mut init).map_err(|error| error.within("cannot make a repository to fetch into"))?;

        let config = remote.git(&["config", "--list", "--null"])?;
        let settings = || config.split('\0').filter_map(|setting| setting.split_once('\n'));
        // A source's address is kept without `.git`, and the user's rule may name it with that ending.
        let with_suffix = format!("{url}.git");
        if settings().any(|(key, value)| key.ends_with(".insteadof") && value == with_suffix) {
            remote.url = with_suffix;
        }
        let sets_timeout = settings().any(|(key, _)| key.starts_with("http.") && key.ends_with(".lowspeedtime"));
        remote.timeout = Some(retry::idle_timeout(fetcher.env)?).filter(|_| !sets_timeout);
        Ok(remote)
    }

    /// The remote's branches and tags, each with its commit.
    #[tracing::instrument(name = "git ls-remote", level = "debug", skip_all)]
    pub fn refs(&self) -> Result<Refs, FetchError> {
        let listed = self.git(&["ls-remote", "--", &self.url, "HEAD", "refs/heads/*", "refs/tags/*"])?;
        // A tag's `^{}` line follows it, and so replaces the tag's id with the commit's.
        let lines = listed.lines().filter_map(|line| line.split_once('\t'));
        Ok(Refs(lines.map(|(id, name)| (name.trim_end_matches("^{}").to_owned(), id.to_owned())).collect()))
    }

    /// Fetches `target`, until `stop` is set. Returns the full id of the commit.
    #[tracing::instrument(name = "git fetch", level = "debug", skip_all)]
    pub fn fetch(&self, target: &Target, stop: &AtomicBool) -> Result<String, FetchError> {
        match target {
            Target::Ref { name, .. } => {
                self.fetch_tip(name, stop)?;
                Ok(self.commit_named(FETCHED)?)
            }
            Target::Commit(id) => {
                // Only a whole id can be asked for, and not every server allows even that.
                if id.len() < FULL_ID_LENGTH || self.fetch_tip(id, stop).is_err() {
                    self.fetch_refs(&[], &EVERYTHING, stop)?;
                }
                let missing = format!("the repository has no branch, tag or commit `{id}`");
                Ok(self.commit_named(id).map_err(|_| Error::new(Code::NotFound, missing))?)
            }
        }
    }

    /// Fetches one commit, without its history if the server can cut that off.
    fn fetch_tip(&self, name: &str, stop: &AtomicBool) -> Result<(), Failure> {
        let refspec = format!("+{name}:{FETCHED}");
        match self.fetch_refs(&["--depth=1"], &[&refspec], stop) {
            Err(failure) if failure.kind == failure::Kind::NoShallowFetch => self.fetch_refs(&[], &[&refspec], stop),
            result => result,
        }
    }

    fn fetch_refs(&self, options: &[&str], refspecs: &[&str], stop: &AtomicBool) -> Result<(), Failure> {
        // The objects stay in one pack file, whose size shows the progress.
        let fetch =
            ["-c", "fetch.unpackLimit=1", "fetch", "--quiet", "--no-tags", "--no-recurse-submodules", "--no-auto-gc"];
        self.git_until(&[&fetch, options, &["--", &self.url], refspecs].concat(), stop).map(drop)
    }

    /// `name` is a ref of ours or hex digits, so git cannot take it for a flag.
    fn commit_named(&self, name: &str) -> Result<String, Failure> {
        Ok(self.git(&["rev-parse", "--verify", &format!("{name}^{{commit}}")])?.trim().to_owned())
    }

    fn git(&self, arguments: &[&str]) -> Result<String, Failure> {
        self.git_until(arguments, &AtomicBool::new(false))
    }

    /// Runs git in the local repository, and kills it when `stop` is set. Returns what it printed.
    fn git_until(&self, arguments: &[&str], stop: &AtomicBool) -> Result<String, Failure> {
        let mut command = git::command();
        if let Some(timeout) = self.timeout {
            command.args(["-c", "http.lowSpeedLimit=1", "-c", &format!("http.lowSpeedTime={}", timeout.as_secs())]);
        }
        command.arg("--git-dir").arg(self.path).args(arguments).stdout(Stdio::piped()).stderr(Stdio::piped());
        failure::trace_headers(&mut command);
        if !self.may_prompt {
            command.env("GIT_TERMINAL_PROMPT", "0");
        }
        // It stays in our process group, where it can ask for a password on the terminal.
        let mut child = process::spawn(&mut command)?;
        let output = child.stdout.take().map(|pipe| Drain::follow(pipe, Keep::Start(MAX_OUTPUT_BYTES)));
        let errors = child.stderr.take().map(|pipe| Drain::follow(pipe, Keep::End(failure::MAX_SAID_BYTES)));
        let status = loop {
            if stop.load(Ordering::Relaxed) {
                child.kill()?;
            }
            match child.try_wait()? {
                Some(status) => break status,
                None => std::thread::sleep(Duration::from_millis(1)),
            }
        };
        let text = |drain: Option<Drain>| drain.map(|drain| drain.text()).unwrap_or_default();
        if status.success() { Ok(text(output)) } else { Err(Failure::read(&text(errors))) }
    }
}
