//! A project's runs as they are on disk: finding one, and saying where it stands.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::ledger::{Ledger, RunState, Stage};
use super::{lead_lock, live, report, summary};
use crate::error::{Code, Error, Result};
use crate::files::stored::Stored;
use crate::sys::{Env, Progress};
use crate::{files, text};

/// The runs of one project.
pub struct Runs<'a> {
    pub env: &'a Env,
    /// Holds a folder for each run.
    pub folder: &'a Path,
    pub progress: &'a dyn Progress,
}

/// Where one run stands.
pub struct RunStatus {
    pub ledger: Ledger,
    /// The path of its `report.md`, which exists once a lead has ended.
    pub report: PathBuf,
    /// The few lines that a run ends on. `--json` calls them `card`.
    pub summary: Vec<String>,
}

/// One slice, as `pack crew status` lists it.
pub struct SliceRow {
    pub id: String,
    pub stage: Stage,
    /// Empty if the branch is not made yet, or is gone.
    pub branch: String,
    pub detail: String,
}

impl Runs<'_> {
    /// The runs whose lead is at work. It reads no other, so it is cheap enough to ask often.
    pub fn running(&self) -> Vec<RunStatus> {
        let folders = self.folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
        folders
            .filter(|folder| lead_lock::is_held(folder))
            .filter_map(|it| RunStatus::read(self.env, &it).ok()?)
            .collect()
    }

    /// Every run, the newest first. One that cannot be read is reported and left out.
    pub fn all(&self) -> Vec<RunStatus> {
        let mut all = Vec::new();
        for entry in self.folder.read_dir().into_iter().flatten().flatten() {
            match RunStatus::read(self.env, &entry.path()) {
                Ok(status) => all.extend(status),
                Err(error) => self.progress.warn(&error.to_string()),
            }
        }
        tracing::debug!(folder = %self.folder.display(), runs = all.len(), "read the project's runs");
        all.sort_by_key(|status| std::cmp::Reverse(status.ledger.created));
        all
    }

    pub fn named(&self, id: &str) -> Result<RunStatus> {
        // Anything else could name another folder.
        let is_id = id.bytes().all(|byte| byte.is_ascii_alphanumeric());
        let found = if is_id { RunStatus::read(self.env, &self.folder.join(id))? } else { None };
        found.ok_or_else(|| not_found(format!("this project has no run `{id}`")))
    }

    /// The run `id`, or without one the newest that is open.
    pub fn named_or_open(&self, id: Option<&str>) -> Result<RunStatus> {
        if let Some(id) = id {
            return self.named(id);
        }
        let open = self.all().into_iter().find(RunStatus::is_open);
        open.ok_or_else(|| not_found("no run of this project is open".into()))
    }

    /// The run that `resume` means. Without an `id`, that is the newest with the `slice` to retry, else the newest that
    /// is open, else the newest of all if it has finished with a slice that can be retried.
    pub fn to_resume(&self, id: Option<&str>, slice: Option<&str>) -> Result<RunStatus> {
        if let (None, Some(slice)) = (id, slice) {
            let with_slice = self.all().into_iter().find(|run| run.ledger.slice(slice).is_some());
            return with_slice.ok_or_else(|| not_found(format!("no run of this project has a slice `{slice}`")));
        }
        let is_flagged = |run: &RunStatus| {
            id.is_none() && run.ledger.state == RunState::Finished && run.ledger.retryable().next().is_some()
        };
        self.named_or_open(id).or_else(|error| self.all().into_iter().next().filter(is_flagged).ok_or(error))
    }

    /// The run `id`, or without one the newest.
    pub fn named_or_last(&self, id: Option<&str>) -> Result<RunStatus> {
        let last = || self.all().into_iter().next().ok_or_else(|| not_found("this project has had no run".into()));
        id.map_or_else(last, |id| self.named(id))
    }
}

fn not_found(message: String) -> Error {
    Error::new(Code::NotFound, message).hint("`pack crew status --all` lists its runs")
}

impl RunStatus {
    pub(in crate::crew) fn of(env: &Env, run_folder: &Path, ledger: Ledger) -> Self {
        let report = run_folder.join("report.md");
        Self { summary: summary::lines(&ledger, &env.show(&report)), ledger, report }
    }

    /// Reads a run's folder. A run that says it is running, and has no lead, was interrupted.
    fn read(env: &Env, run_folder: &Path) -> Result<Option<Self>> {
        let has_lead = lead_lock::is_held(run_folder);
        let Some(mut ledger) = Ledger::read(&Ledger::path(run_folder))? else { return Ok(None) };
        if ledger.state == RunState::Running && !has_lead {
            ledger.state = RunState::Interrupted;
        }
        Ok(Some(Self::of(env, run_folder, ledger)))
    }

    pub(in crate::crew) fn write_report(&self) -> Result<()> {
        tracing::debug!(path = %self.report.display(), "writing the report");
        files::replace(&self.report, report::render(&self.ledger, &self.summary))
    }

    pub fn is_open(&self) -> bool {
        self.ledger.state.is_open()
    }

    /// Whether it has ended with nothing failed. Slices may still wait for a person to merge them.
    pub fn is_success(&self) -> bool {
        summary::failure(&self.ledger).is_none()
    }

    pub fn is_all_merged(&self) -> bool {
        let slices = &self.ledger.slices;
        self.is_success() && !slices.is_empty() && slices.iter().all(|record| record.stage == Stage::Merged)
    }

    pub fn headline(&self) -> String {
        let Ledger { id, state, request, recon, .. } = &self.ledger;
        format!("run {id} · {state} · {} · {}", recon.level, request.title())
    }

    pub fn slices(&self) -> impl Iterator<Item = SliceRow> {
        self.ledger.slices.iter().map(|record| SliceRow {
            id: record.slice.id.clone(),
            stage: record.stage,
            branch: match record.stage {
                Stage::Waiting | Stage::Merged | Stage::Skipped | Stage::Unchanged => String::new(),
                _ => record.branch.clone(),
            },
            detail: text::shorten(&record.detail, 160).into_owned(),
        })
    }

    /// The workers that are busy, the cost so far, and the latest flags.
    pub fn activity(&self) -> impl Iterator<Item = String> {
        live::worker_rows(&self.ledger).chain(live::cost_row(&self.ledger)).chain(live::flag_rows(&self.ledger))
    }

    /// What a person or an agent can do about a run that has not finished.
    pub fn advice(&self) -> String {
        match (self.ledger.state, &self.ledger.id) {
            (RunState::Running, id) => {
                format!("It is being built: do none of its slices yourself. `pack crew stop {id}` ends it.")
            }
            (RunState::Stopped, id) => format!("`pack crew resume {id}` would take it up again."),
            (_, id) => format!(
                "`pack crew resume {id}` goes on, and builds no slice twice. `pack crew stop {id}` gives it up."
            ),
        }
    }

    pub fn to_json(&self) -> Value {
        let ledger = &self.ledger;
        let slices = ledger.slices.iter().map(|record| {
            json!({
                "id": record.slice.id,
                "title": record.slice.title,
                "state": record.stage,
                "detail": record.detail,
                "branch": record.branch,
                "task": ledger.task_of(&record.slice.id).map(|task| &task.id),
                "has_question": record.has_question,
                "files": record.files,
                "pull_request": record.pull_request,
                "fix_rounds": record.fixes.len(),
                "blockers": record.blockers,
            })
        });
        json!({
            "id": ledger.id,
            "state": ledger.state,
            "task": ledger.request.task,
            "level": ledger.recon.level,
            "transport": ledger.recon.transport,
            "risk": ledger.recon.risk,
            "formation": ledger.formation,
            "integration": ledger.integration,
            "base": ledger.base,
            "slices": slices.collect::<Vec<_>>(),
            "flags": summary::open_flags(ledger),
            "notes": ledger.remarks,
            "calls": ledger.calls.len(),
            "usage": ledger.usage(),
            "seconds": ledger.millis / 1000,
            "report": self.report.exists().then_some(&self.report),
            "card": (ledger.state != RunState::Running).then_some(&self.summary),
        })
    }
}
