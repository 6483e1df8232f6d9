//! A project's runs: finding one, showing where it stands, resuming it and stopping it.

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::{Value, json};

use crate::crew::Crew;
use crate::crew::record::ledger::{Ledger, Stage, State};
use crate::crew::record::recorder::Run;
use crate::error::{Code, Error, Result};
use crate::files::lock::Lock;
use crate::files::stored::Stored;
use crate::process::signal::Interruption;
use crate::state::Project;
use crate::state::roster::{Integration, Limits};
use crate::sys::words::Word;
use crate::sys::{Env, Progress, duration};
use crate::{files, text};

pub const STOP_REQUEST: &str = "stop";
pub const LEAD_LOCK: &str = "lead.lock";
const BAND_FLAGS: usize = 3;

/// Where one run stands.
pub struct Standing {
    pub ledger: Ledger,
    pub report: PathBuf,
    pub card: Vec<String>,
}

/// They are kept out of the repository, where a worker or an archive could have written them.
pub fn folder_of(env: &Env, project: &Project) -> PathBuf {
    let common = project.checkout.as_ref().map_or(&project.root, |checkout| &checkout.common);
    env.dirs.data.join("crew").join(crate::state::ScopeKey::Project(common.clone()).id())
}

/// The newest first. One that cannot be read is reported and left out.
pub fn all(env: &Env, runs: &Path, progress: &dyn Progress) -> Vec<Standing> {
    let folders = runs.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    let read =
        |folder: PathBuf| Standing::read(env, &folder).inspect_err(|error| progress.warn(&error.to_string())).ok()?;
    let mut all: Vec<_> = folders.filter_map(read).collect();
    all.sort_by_key(|standing| std::cmp::Reverse(standing.ledger.created));
    all
}

/// The run `id`, or else the newest that `fits`. `what` completes "no run is …".
pub fn find(
    env: &Env,
    runs: &Path,
    progress: &dyn Progress,
    id: Option<&str>,
    what: &str,
    fits: impl Fn(State) -> bool,
) -> Result<Standing> {
    let found = match id {
        Some(id) if id.bytes().all(|byte| byte.is_ascii_alphanumeric()) => Standing::read(env, &runs.join(id))?,
        Some(_) => None,
        None => all(env, runs, progress).into_iter().find(|standing| fits(standing.ledger.state)),
    };
    let message =
        || id.map_or(format!("no run of this project is {what}"), |id| format!("this project has no run `{id}`"));
    found.ok_or_else(|| Error::new(Code::NotFound, message()).hint("`pack crew status --all` lists its runs"))
}

impl State {
    /// Whether it still wants something of the user or of a lead.
    pub fn is_open(self) -> bool {
        !matches!(self, Self::Stopped | Self::Finished)
    }
}

impl Standing {
    pub(in crate::crew) fn of(env: &Env, folder: &Path, ledger: Ledger) -> Self {
        let report = folder.join("report.md");
        Self { card: ledger.card(&env.show(&report)), ledger, report }
    }

    fn read(env: &Env, folder: &Path) -> Result<Option<Self>> {
        let is_led = Lock::is_held(&folder.join(LEAD_LOCK));
        let Some(mut ledger) = Ledger::read(&Ledger::path(folder))? else { return Ok(None) };
        if ledger.state == State::Running && !is_led {
            ledger.state = State::Interrupted;
        }
        Ok(Some(Self::of(env, folder, ledger)))
    }

    pub fn headline(&self) -> String {
        let Ledger { id, state, order, recon, .. } = &self.ledger;
        format!("run {id} · {state} · {} · {}", recon.level, order.title())
    }

    /// Each slice's id, stage, branch and detail.
    pub fn slices(&self) -> impl Iterator<Item = [String; 4]> {
        self.ledger.slices.iter().map(|progress| {
            let is_gone = matches!(progress.stage, Stage::Waiting | Stage::Merged | Stage::Skipped | Stage::Unchanged);
            let branch = if is_gone { "" } else { &progress.branch };
            [&progress.slice.id, progress.stage.word(), branch, &text::shorten(&progress.detail, 160)]
                .map(str::to_owned)
        })
    }

    pub fn advice(&self) -> String {
        match (self.ledger.state, &self.ledger.id) {
            (State::Running, id) => {
                format!("It is being built: do none of its slices yourself. `pack crew stop {id}` ends it.")
            }
            (State::Stopped, id) => format!("`pack crew resume {id}` would take it up again."),
            (_, id) => format!(
                "`pack crew resume {id}` goes on, and builds no slice twice. `pack crew stop {id}` gives it up."
            ),
        }
    }

    pub fn to_json(&self) -> Value {
        let ledger = &self.ledger;
        let slices = ledger.slices.iter().map(|progress| {
            json!({
                "id": progress.slice.id,
                "title": progress.slice.title,
                "state": progress.stage,
                "detail": progress.detail,
                "branch": progress.branch,
                "files": progress.files,
                "pull_request": progress.pull_request,
                "fix_rounds": progress.fixes.len(),
                "blockers": progress.blockers,
            })
        });
        json!({
            "id": ledger.id,
            "state": ledger.state,
            "task": ledger.order.task,
            "level": ledger.recon.level,
            "transport": ledger.recon.transport,
            "risk": ledger.recon.risk,
            "formation": ledger.formation,
            "integration": ledger.integration,
            "base": ledger.base,
            "slices": slices.collect::<Vec<_>>(),
            "flags": ledger.open_flags(),
            "calls": ledger.calls.len(),
            "usage": ledger.usage(),
            "seconds": ledger.millis / 1000,
            "report": self.report.exists().then_some(&self.report),
            "card": (ledger.state != State::Running).then_some(&self.card),
        })
    }
}

impl Ledger {
    /// One row for each worker and for each slice that the program is busy with, then the latest flags.
    pub fn band(&self) -> Vec<String> {
        let open = || self.calls.iter().filter(|call| call.outcome.is_none());
        let workers = open().map(|call| {
            let time = duration::spell(jiff::Timestamp::now().duration_since(call.began).unsigned_abs());
            format!(
                "● {:<17} {:<16} {:<24} {time}",
                call.posting.role,
                call.slice.as_deref().unwrap_or_default(),
                call.posting
            )
        });
        let others = self.slices.iter().filter(|progress| {
            progress.stage < Stage::Halted && open().all(|call| call.slice.as_ref() != Some(&progress.slice.id))
        });
        let others = others.map(|progress| format!("○ {:<17} {}", progress.stage, progress.slice.id));
        let flags = self.flags.iter().skip(self.flags.len().saturating_sub(BAND_FLAGS)).map(|flag| format!("⚑ {flag}"));
        workers.chain(others).chain(flags).collect()
    }
}

impl<'a> Crew<'a> {
    /// `None` while another lead has it. `status` holds the lock too, but only for an instant.
    fn take(&'a self, id: &str, patience: Duration) -> Result<Option<(Lock, PathBuf, Ledger)>> {
        let (folder, began) = (self.runs.join(id), std::time::Instant::now());
        while began.elapsed() < patience {
            if let Some(lock) = Lock::try_acquire(&folder.join(LEAD_LOCK))? {
                return Ok(Ledger::read(&Ledger::path(&folder))?.map(|ledger| (lock, folder, ledger)));
            }
            std::thread::sleep(Duration::from_millis(20));
        }
        Ok(None)
    }

    /// Goes on from the ledger and git. `local` and `limits` take the place of what it was started with.
    pub fn resume(&'a self, id: &str, local: bool, limits: Limits, interruption: &Interruption) -> Result<Standing> {
        let Some((_lock, folder, mut ledger)) = self.take(id, Duration::from_millis(500))? else {
            return Err(Error::new(Code::Conflict, format!("run {id} is still running"))
                .hint(format!("see it with `pack crew status {id}`, or end it with `pack crew stop {id}`")));
        };
        self.watcher.recon(&ledger.recon.line());
        let (mode, mut notices) = self.integration(local || ledger.order.local)?;
        (ledger.integration, ledger.order.limits) = (ledger.integration.min(mode), limits.or(ledger.order.limits));
        notices.retain(|_| ledger.integration > Integration::Local);
        self.notices.iter().chain(&notices).for_each(|notice| self.watcher.warn(notice));
        let is_over = ledger.state == State::Finished;
        let run = Run::new(self, folder, ledger);
        run.take_over()?;
        if is_over {
            run.post_to_board();
            return Ok(Standing::of(self.env(), &run.folder, run.read(Ledger::clone)));
        }
        run.lead(interruption)
    }

    /// Ends its workers and removes its worktrees. Branches that hold work stay.
    pub fn stop(&'a self, id: &str) -> Result<Standing> {
        files::replace(&self.runs.join(id).join(STOP_REQUEST), "")?;
        let mut taken = self.take(id, Duration::from_secs(3))?;
        if taken.is_none() {
            self.watcher.status(
                "Waiting",
                "for the run to wind up; if its `pack crew` is suspended, bring that back with `fg`",
            );
            taken = self.take(id, Duration::from_secs(60))?;
        }
        let (_lock, folder, ledger) = taken.ok_or_else(|| {
            Error::new(Code::Conflict, format!("run {id} has not stopped yet"))
                .hint("try again, or kill its `pack crew`")
        })?;
        let (is_open, run) = (ledger.state.is_open(), Run::new(self, folder, ledger));
        run.take_over()?;
        if is_open {
            run.wind_up(State::Stopped, None)
        } else {
            Ok(Standing::of(self.env(), &run.folder, run.read(Ledger::clone)))
        }
    }
}
