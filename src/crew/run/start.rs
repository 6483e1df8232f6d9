//! `pack crew TASK`: settle what the run is, give it a ledger, and lead it.

use std::collections::BTreeMap;

use super::preview::{self, Preview};
use super::{cleanup, lead, preflight, proposals, watch};
use crate::crew::answers::{Size, Sizing};
use crate::crew::config::Settings;
use crate::crew::config::routing::Workload;
use crate::crew::host::{Host, Repository};
use crate::crew::record::backlog::Backlog;
use crate::crew::record::lead_lock;
use crate::crew::record::ledger::{Ledger, RunState};
use crate::crew::record::recorder::Recorder;
use crate::crew::record::status::RunStatus;
use crate::crew::record::watcher::Watcher;
use crate::crew::task::recon::{Category, Recon};
use crate::crew::task::request::{Level, RunRequest};
use crate::crew::worker::panes::Panes;
use crate::crew::worker::prompt::{Brief, Work};
use crate::crew::worker::{Workers, refuse_inside_worker};
use crate::error::{Code, Result};
use crate::files::lock::Lock;
use crate::process::signal::Interruption;
use crate::state::roster::Role;
use crate::text;

/// A run that has an id and a lead, and no ledger yet.
struct NewRun<'a> {
    id: String,
    settings: Settings<'a>,
    preview: Preview,
    _lock: Lock,
}

/// Builds `request`, and returns where the run has ended.
pub fn start(
    host: &Host<'_>,
    repository: &Repository,
    request: &RunRequest,
    watcher: &dyn Watcher,
    interruption: &Interruption,
) -> Result<RunStatus> {
    let run = prepare(host, repository, request, watcher)?;
    let recorder = open(&run, request, watcher, interruption)?;
    begin(run, &recorder, request, interruption)
}

/// As `start`, for the task that the backlog has as `line`. `None` if another run has claimed that line meanwhile.
pub fn start_from_backlog(
    host: &Host<'_>,
    repository: &Repository,
    request: &RunRequest,
    line: &str,
    watcher: &dyn Watcher,
    interruption: &Interruption,
) -> Result<Option<RunStatus>> {
    let run = prepare(host, repository, request, watcher)?;
    let recorder = open(&run, &RunRequest { is_from_backlog: true, ..request.clone() }, watcher, interruption)?;
    if !Backlog::of(repository).claim(line, &run.id)? {
        return cleanup::discard(&run.settings, &recorder).map(|()| None);
    }
    begin(run, &recorder, request, interruption).map(Some)
}

/// Does all that can refuse the run without a worktree, and then takes its lock.
fn prepare<'a>(
    host: &'a Host<'a>,
    repository: &'a Repository,
    request: &RunRequest,
    watcher: &'a dyn Watcher,
) -> Result<NewRun<'a>> {
    refuse_inside_worker(host.env)?;
    let mut settings = Settings::load(host, repository, request, watcher)?;
    let mut preview = preview::by_rules(&settings, request)?;
    preflight::check_logins(&settings, &preview.crew)?;
    if preview.recon.category.builds() && proposals::ask(&settings, watcher)? {
        settings = Settings::load(host, repository, request, watcher)?;
        preview = preview::by_rules(&settings, request)?;
    }
    let id = new_id()?;
    let _lock = lead_lock::acquire(&repository.runs_folder.join(&id))?;
    Ok(NewRun { id, settings, preview, _lock })
}

/// Gives the run its ledger, and checks its base. A run that this refuses leaves nothing behind.
fn open<'a>(
    NewRun { id, settings, preview, .. }: &NewRun<'_>,
    request: &RunRequest,
    watcher: &'a dyn Watcher,
    interruption: &Interruption,
) -> Result<Recorder<'a>> {
    let folder = settings.repository.runs_folder.join(id);
    let is_on_trunk = settings.repository.git(id).is_trunk(&preview.base);
    let ledger = new_ledger(id.clone(), request, preview, is_on_trunk);
    ledger.save(&folder)?;
    tracing::debug!(folder = %folder.display(), "started a run");
    let recorder = Recorder::new(folder, ledger, watcher);
    match watch::during(&recorder, interruption, || preflight::check_base(settings, &recorder)) {
        // A run that was interrupted, or is out of time, can be resumed.
        Err(error) if !recorder.cancellation.is_set() && error.code != Code::LimitReached => {
            cleanup::discard(settings, &recorder).and(Err(error))
        }
        _ => Ok(recorder),
    }
}

fn begin(
    run: NewRun<'_>,
    recorder: &Recorder<'_>,
    request: &RunRequest,
    interruption: &Interruption,
) -> Result<RunStatus> {
    let (NewRun { settings, mut preview, _lock, .. }, watcher) = (run, recorder.watcher);
    if preview.needs_classifier {
        let recon = watch::during(recorder, interruption, || classify(&settings, recorder, request));
        preview = preview::sized_as(&settings, request, recon)?;
        recorder.update(|ledger| {
            ledger.recon = preview.recon.clone();
            ledger.formation = preview.formation;
        })?;
    }
    watcher.recon(&preview.recon.line());
    for notice in &preview.notices {
        watcher.warn(notice);
    }
    lead::run(&settings, recorder, interruption)
}

/// Six random letters and digits, none of which looks like another.
fn new_id() -> Result<String> {
    const LETTERS: &[u8; 32] = b"abcdefghijkmnpqrstuvwxyz23456789";
    let mut bytes = [0; 6];
    getrandom::fill(&mut bytes)?;
    Ok(bytes.iter().map(|byte| char::from(LETTERS[usize::from(byte % 32)])).collect())
}

fn new_ledger(id: String, request: &RunRequest, preview: &Preview, is_on_trunk: bool) -> Ledger {
    let plan_only = request.plan_only || preview.recon.category == Category::Planning;
    Ledger {
        id,
        created: jiff::Timestamp::now(),
        millis: 0,
        state: RunState::Running,
        failure: None,
        request: RunRequest { plan_only, ..request.clone() },
        recon: preview.recon.clone(),
        formation: preview.formation,
        integration: preview.integration,
        base: preview.base.clone(),
        start: preview.start.clone(),
        is_on_trunk,
        has_test_runner: preview.has_test_runner,
        plan: None,
        revisions: Vec::new(),
        notes: None,
        slices: Vec::new(),
        worktrees: BTreeMap::new(),
        calls: Vec::new(),
        flags: Vec::new(),
        steps: BTreeMap::new(),
        remarks: Vec::new(),
        tasks: Vec::new(),
        inherited: Vec::new(),
    }
}

/// Has a small model size the task. It sees only the task, in an empty folder. If it fails, the level is low.
fn classify(settings: &Settings<'_>, recorder: &Recorder<'_>, request: &RunRequest) -> Recon {
    let brief = Brief::new(Workload::of(Role::Classifier), Work::Research, None);
    let ask = || Workers::new(settings, recorder).ask::<Sizing>("classify", &brief, tempfile::tempdir()?.path());
    let (level, reason) = match ask() {
        Ok(Sizing { level, reason }) => {
            let level = match level {
                Size::Low => Level::Low,
                Size::Medium => Level::Medium,
                Size::Heavy => Level::Heavy,
            };
            (level, text::shorten(&text::one_line(reason.trim()), 100).into_owned())
        }
        Err(_) => (Level::Low, "the classifier gave no answer".into()),
    };
    Recon::at_level(level, reason, request, Panes::are_available(settings.host.env))
}
