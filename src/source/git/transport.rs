//! Talking to a remote: gix first, and the user's `git` for whatever gix cannot do.

use std::cell::Cell;
use std::path::Path;
use std::process::Stdio;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use gix::progress::Discard;
use gix::protocol::handshake::Ref;
use gix::remote::Direction;
use gix::remote::fetch::{Shallow, Tags};

use super::failure::{self, explain};
use super::refs::{Refs, Target};
use crate::source::Fetcher;
use crate::source::retry::Trouble;
use crate::sys::capture::{Drain, Keep};
use crate::sys::{Code, Error, Result, git};

/// Where a shallow fetch leaves its one commit.
const FETCHED: &str = "refs/pack/fetched";
const EVERYTHING: [&str; 2] = ["+refs/heads/*:refs/pack/heads/*", "+refs/tags/*:refs/pack/tags/*"];

pub struct Remote<'a> {
    repository: gix::Repository,
    path: &'a Path,
    url: String,
    has_git: bool,
    may_prompt: bool,
    /// How long git waits for a silent server, unless its own config says.
    patience: Option<Duration>,
    /// Set once gix has failed, or when the user's config asks for something that gix ignores.
    needs_git: Cell<bool>,
    /// What the server said to the last git that failed.
    asked_wait: Cell<Option<Duration>>,
}

impl<'a> Remote<'a> {
    /// Makes an empty bare repository in `path` to fetch into.
    pub fn new(fetcher: &Fetcher<'_>, url: &str, path: &'a Path) -> Result<Self> {
        let has_git = fetcher.env.which("git").is_some();
        let mut permissions = gix::open::Permissions::all();
        permissions.config.git_binary = has_git;
        // With git at hand, it does the asking, so that nobody is asked twice.
        let prompt = format!("gitoxide.credentials.terminalPrompt={}", fetcher.may_prompt && !has_git);
        let options = gix::open::Options::default().permissions(permissions).config_overrides([prompt]);
        let create = gix::create::Options { object_hash: Some(gix::hash::Kind::Sha1), ..Default::default() };
        let repository =
            gix::ThreadSafeRepository::init_opts(path, gix::create::Kind::Bare, create, options)?.to_thread_local();

        let config = repository.config_snapshot();
        let sections = |name| config.plumbing().sections_by_name(name).into_iter().flatten();
        // gix's HTTP transport ignores proxies, certificates and cookies that are set for git.
        let tunes_http =
            sections("http").next().is_some() || fetcher.env.variable_names().any(|name| name.starts_with("GIT_SSL_"));
        let with_suffix = format!("{url}.git");
        let is_rewritten_with_suffix = sections("url")
            .flat_map(|section| section.values("insteadOf"))
            .any(|from| *from == *with_suffix.as_bytes());
        let url = if is_rewritten_with_suffix { with_suffix } else { url.to_owned() };
        let needs_git = Cell::new(has_git && tunes_http);
        let sets_patience = sections("http").any(|section| section.value("lowSpeedTime").is_some());
        let patience = Some(fetcher.patience()?).filter(|_| !sets_patience);
        Ok(Self {
            repository,
            path,
            url,
            has_git,
            patience,
            may_prompt: fetcher.may_prompt,
            needs_git,
            asked_wait: Cell::default(),
        })
    }

    pub fn refs(&self) -> Result<Refs, Trouble> {
        self.either(|| self.refs_by_gix(), || self.refs_by_git()).map_err(|error| self.trouble(error))
    }

    pub fn trouble(&self, error: Error) -> Trouble {
        failure::trouble(error, self.asked_wait.get())
    }

    /// Returns the full id of the commit.
    pub fn fetch(&self, target: &Target, stop: &AtomicBool) -> Result<String> {
        let fetch = |specs: &[&str], shallow| {
            self.either(|| self.fetch_by_gix(specs, shallow, stop), || self.fetch_by_git(specs, shallow, stop))
        };
        let tip = |name: &str| fetch(&[&format!("+{name}:{FETCHED}")], true);
        match target {
            Target::Ref { name, .. } => tip(name).and_then(|()| self.commit_named(FETCHED)),
            Target::Commit(id) => {
                // Only a whole id can be asked for, and not every server allows even that.
                if id.len() < 40 || tip(id).is_err() {
                    fetch(&EVERYTHING, false)?;
                }
                self.commit_named(id).map_err(|_| {
                    Error::new(Code::NotFound, format!("the repository has no branch, tag or commit `{id}`"))
                })
            }
        }
    }

    fn commit_named(&self, name: &str) -> Result<String> {
        let repository = super::tree::open(self.path)?;
        Ok(repository.rev_parse_single(format!("{name}^{{commit}}").as_str())?.to_string())
    }

    fn either<T>(&self, by_gix: impl FnOnce() -> Result<T>, by_git: impl FnOnce() -> Result<T>) -> Result<T> {
        if !self.needs_git.get() {
            match by_gix() {
                Err(_) if self.has_git => self.needs_git.set(true),
                result => return result.map_err(explain),
            }
        }
        by_git().map_err(explain)
    }

    fn gix_remote(&self, specs: &[&str]) -> Result<gix::Remote<'_>> {
        let remote = self.repository.remote_at(self.url.as_str())?.with_fetch_tags(Tags::None);
        Ok(remote.with_refspecs(specs.iter().copied(), Direction::Fetch)?)
    }

    fn refs_by_gix(&self) -> Result<Refs> {
        let remote = self.gix_remote(&[EVERYTHING[0], EVERYTHING[1], "+HEAD:refs/pack/head"])?;
        let (map, _) = remote.connect(Direction::Fetch)?.ref_map(Discard, Default::default())?;
        let named = map.remote_refs.iter().filter_map(|found| match found {
            Ref::Peeled { full_ref_name, object, .. }
            | Ref::Direct { full_ref_name, object }
            | Ref::Symbolic { full_ref_name, object, .. } => Some((full_ref_name.to_string(), object.to_string())),
            Ref::Unborn { .. } => None,
        });
        Ok(Refs(named.collect()))
    }

    fn fetch_by_gix(&self, specs: &[&str], shallow: bool, stop: &AtomicBool) -> Result<()> {
        let depth = if shallow { Shallow::DepthAtRemote(std::num::NonZeroU32::MIN) } else { Shallow::NoChange };
        let remote = self.gix_remote(specs)?;
        let prepared = remote.connect(Direction::Fetch)?.prepare_fetch(Discard, Default::default())?;
        prepared.with_shallow(depth).receive(Discard, stop)?;
        Ok(())
    }

    fn refs_by_git(&self) -> Result<Refs> {
        let listed =
            self.git(&["ls-remote", "--", &self.url, "HEAD", "refs/heads/*", "refs/tags/*"], &AtomicBool::new(false))?;
        // A tag's `^{}` line follows it, and so replaces the tag's id with the commit's.
        let lines = listed.lines().filter_map(|line| line.split_once('\t'));
        Ok(Refs(lines.map(|(id, name)| (name.trim_end_matches("^{}").to_owned(), id.to_owned())).collect()))
    }

    fn fetch_by_git(&self, specs: &[&str], shallow: bool, stop: &AtomicBool) -> Result<()> {
        let fetch = |depth: &[&str]| {
            let options = [
                "-c",
                "fetch.unpackLimit=1",
                "fetch",
                "--quiet",
                "--no-tags",
                "--no-recurse-submodules",
                "--no-auto-gc",
            ];
            self.git(&[&options, depth, &["--", &self.url], specs].concat(), stop).map(drop)
        };
        match fetch(if shallow { &["--depth=1"] } else { &[] }) {
            // A plain web server cannot cut history short.
            Err(error) if error.to_string().contains("does not support shallow") => fetch(&[]),
            result => result,
        }
    }

    fn git(&self, arguments: &[&str], stop: &AtomicBool) -> Result<String> {
        let mut command = git::command();
        if let Some(patience) = self.patience {
            command.args(["-c", "http.lowSpeedLimit=1", "-c", &format!("http.lowSpeedTime={}", patience.as_secs())]);
        }
        command.arg("--git-dir").arg(self.path).args(arguments).stdout(Stdio::piped()).stderr(Stdio::piped());
        failure::trace_headers(&mut command);
        if !self.may_prompt {
            command.env("GIT_TERMINAL_PROMPT", "0");
        }
        // It stays in our process group, where it can ask for a password on the terminal.
        let mut child = command.spawn()?;
        let output = child.stdout.take().map(|pipe| Drain::follow(pipe, Keep::Start(64 << 20)));
        let errors = child.stderr.take().map(|pipe| Drain::follow(pipe, Keep::End(failure::MAX_SAID_BYTES)));
        let status = loop {
            if stop.load(Ordering::Relaxed) {
                child.kill()?;
            }
            match child.try_wait()? {
                Some(status) => break status,
                None => std::thread::sleep(Duration::from_millis(2)),
            }
        };
        let text = |tail: Option<Drain>| tail.map(|tail| tail.text()).unwrap_or_default();
        if status.success() {
            return Ok(text(output));
        }
        let (error, asked_wait) = failure::read(&text(errors));
        self.asked_wait.set(asked_wait);
        Err(error)
    }
}
