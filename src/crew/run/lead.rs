//! The lead: takes a run from wherever it stands to its card, and leaves nothing running.

use std::sync::mpsc;
use std::time::Duration;

use crate::crew::answers::plan::{MAX_ID, Slice};
use crate::crew::planning::MAX_REVIEWS;
use crate::crew::record::ledger::{Failure, Ledger, Progress, Stage, State};
use crate::crew::record::recorder::Run;
use crate::crew::record::status::{STOP_REQUEST, Standing};
use crate::crew::task::recon::{Category, Formation};
use crate::error::Result;
use crate::manifest::Name;
use crate::process::signal::Interruption;
use crate::process::{self, process_tree};
use crate::{files, text};

impl<'r> Run<'r> {
    /// Calls `work` while watching for Ctrl-C and `pack crew stop`, and drawing the band.
    pub fn watched<T>(&self, interruption: &Interruption, work: impl FnOnce() -> T) -> T {
        let (done, ended) = mpsc::channel::<()>();
        std::thread::scope(|scope| {
            scope.spawn(move || {
                while ended.recv_timeout(Duration::from_millis(100)) == Err(mpsc::RecvTimeoutError::Timeout) {
                    if interruption.is_signalled() || self.folder.join(STOP_REQUEST).exists() {
                        self.cancel();
                        process::end_groups();
                    }
                    self.crew.watcher.band(&self.read(Ledger::band));
                }
                self.crew.watcher.band(&[]);
            });
            let result = work();
            drop(done);
            result
        })
    }

    pub fn lead(&'r self, interruption: &Interruption) -> Result<Standing> {
        self.record(|ledger| (ledger.state, ledger.failure) = (State::Running, None))?;
        let result = self.watched(interruption, || self.work());
        let (state, failure) = match result {
            Ok(State::Finished) => (State::Finished, None),
            _ if self.is_cancelled() => {
                (if interruption.is_signalled() { State::Interrupted } else { State::Stopped }, None)
            }
            Ok(state) => (state, None),
            Err(error) => {
                let remedy = error.hints.first().cloned().unwrap_or(format!("pack crew resume {}", self.id));
                (
                    State::Halted,
                    Some(Failure { what: format!("halted: {}", self.order.title()), why: error.to_string(), remedy }),
                )
            }
        };
        self.wind_up(state, failure)
    }

    /// Ends what a lead that died has left running, and waits for its git commands.
    pub fn take_over(&'r self) -> Result<()> {
        process_tree::end_marked(&self.mark(), Duration::from_secs(2));
        process_tree::end_marked(&format!("{}={}", crate::crew::git::MARK, self.id), Duration::from_secs(60));
        self.panes.iter().for_each(|panes| panes.close(""));
        files::optional(fs_err::remove_file(self.folder.join(STOP_REQUEST)))?;
        self.rescue_from_worktrees()
    }

    /// The state is recorded last, so a lead that dies in here leaves a run that can be resumed.
    pub fn wind_up(&'r self, state: State, failure: Option<Failure>) -> Result<Standing> {
        process_tree::end_marked(&self.mark(), Duration::ZERO);
        self.panes.iter().for_each(|panes| panes.close(""));
        self.close_worktrees();
        self.delete_spent_branches();
        let mut ledger = self.record(|ledger| {
            ledger.failure = failure.or(ledger.failure.take());
            ledger.clone()
        })?;
        (ledger.state, ledger.millis) = (state, self.elapsed().as_millis() as u64);
        let standing = Standing::of(self.crew.env(), &self.folder, ledger);
        files::replace(&standing.report, standing.ledger.report(&standing.card))?;
        if self.order.is_from_backlog {
            let ledger = &standing.ledger;
            let why = ledger.open_flags().first().cloned().or(ledger.trouble()).unwrap_or("nothing was merged".into());
            self.crew.settle_in_backlog(&self.id, (!ledger.is_all_merged()).then_some(&why))?;
        }
        self.record(|ledger| {
            ledger.state = state;
            ledger.order.plan_only &= state != State::Planned;
        })?;
        self.post_to_board();
        Ok(standing)
    }

    fn work(&'r self) -> Result<State> {
        let (recon, has_slices) = self.read(|ledger| (ledger.recon.clone(), !ledger.slices.is_empty()));
        match recon.category {
            Category::Review => return self.review_checkout().map(|()| State::Finished),
            Category::Research => {
                let notes = self.research()?;
                return self
                    .record(|ledger| ledger.notes = Some((notes.summary, notes.details)))
                    .map(|()| State::Finished);
            }
            _ if has_slices => {}
            _ if !recon.has_planner => self.adopt(vec![self.whole_task()])?,
            _ => match self.plan()? {
                Some(plan) => {
                    files::replace(
                        &self.folder.join("context-pack.md"),
                        text::printable(&plan.to_markdown()).as_bytes(),
                    )?;
                    self.adopt(plan.in_order().map_err(crate::error::Error::failed)?)?;
                }
                None => {
                    return self.record(|ledger| ledger.failure = Some(not_approved(ledger))).map(|()| State::Finished);
                }
            },
        }
        self.post_to_board();
        if self.order.plan_only {
            return Ok(State::Planned);
        }
        if let Some(panes) = self.panes.as_ref().filter(|panes| panes.lead.is_none()) {
            self.crew.watcher.status("Watch", &format!("the executors with: tmux attach -t {}", panes.prefix));
        }
        self.build_all()?;
        let is_done = self.read(|ledger| ledger.slices.iter().all(|progress| progress.stage.is_final()));
        Ok(if is_done { State::Finished } else { State::Halted })
    }

    fn whole_task(&self) -> Slice {
        let words = text::join(self.order.task.split_whitespace().take(4), " ");
        let slug = Name::slug(&words).map_or("task".into(), |name| name.chars().take(MAX_ID).collect::<String>());
        Slice { id: slug.trim_end_matches('-').to_owned(), title: self.order.title(), ..Slice::default() }
    }

    fn adopt(&self, slices: Vec<Slice>) -> Result<()> {
        let is_lone_relay = self.read(|ledger| ledger.formation == Some(Formation::Relay)) && slices.len() < 3;
        if is_lone_relay {
            self.crew.watcher.warn("the relay is dropped: it needs two slices that share an interface");
        }
        self.record(|ledger| {
            let kind = match (ledger.is_on_trunk, ledger.recon.category.mends()) {
                (false, _) => "agt",
                (true, true) => "fix",
                (true, false) => "feat",
            };
            // Git cannot have both `feat` and `feat/x`.
            let joint = if self.git.resolve(&crate::crew::git::branch_ref(kind)).is_some() { '-' } else { '/' };
            // With the run's id in it, a branch is nobody else's, here or on the remote.
            let with_branch =
                |slice: Slice| Progress::new(slice.clone(), format!("{kind}{joint}{}-{}", slice.id, self.id));
            ledger.slices = slices.into_iter().map(with_branch).collect();
            ledger.formation.take_if(|_| is_lone_relay);
        })
    }

    /// Starts each slice, in the plan's order, once those that it needs are through and a seat is free.
    fn build_all(&'r self) -> Result<()> {
        self.record(|ledger| {
            ledger.slices.iter_mut().filter(|it| !it.stage.is_final()).for_each(|it| it.stage = Stage::Waiting)
        })?;
        let all = self.read(|ledger| ledger.slices.clone());
        let mut waiting: Vec<_> = all.iter().filter(|progress| progress.stage == Stage::Waiting).collect();
        let (ended, endings) = mpsc::channel();
        std::thread::scope(|scope| {
            let mut running = 0;
            loop {
                let needed = |progress: &Progress| -> Vec<_> {
                    self.read(|ledger| {
                        progress
                            .slice
                            .depends_on
                            .iter()
                            .filter_map(|id| Some((id.clone(), ledger.progress(id)?.stage)))
                            .collect()
                    })
                };
                let is_decided = |progress: &&Progress| needed(progress).iter().all(|(_, stage)| stage.is_final());
                if let Some(next) = waiting.iter().position(is_decided).filter(|_| !self.is_cancelled()) {
                    let progress = waiting.remove(next);
                    if let Some((id, stage)) = needed(progress).into_iter().find(|(_, stage)| !stage.is_cleared()) {
                        let detail = format!("it needs {id}, which is {stage}");
                        self.record_slice(&progress.slice.id, |own| {
                            (own.stage, own.detail) = (Stage::Skipped, detail)
                        })?;
                        continue;
                    }
                    let (seat, ended) = (self.seat(), ended.clone());
                    scope.spawn(move || {
                        let work = std::panic::AssertUnwindSafe(|| self.build_slice(progress, seat));
                        ended.send(
                            std::panic::catch_unwind(work)
                                .unwrap_or_else(|_| Err(crate::error::Error::failed("pack hit a bug"))),
                        )
                    });
                    running += 1;
                } else if running == 0 {
                    return Ok(());
                } else {
                    endings.recv()??;
                    running -= 1;
                }
            }
        })
    }
}

fn not_approved(ledger: &Ledger) -> Failure {
    Failure {
        what: format!("plan not approved after {MAX_REVIEWS} reviews"),
        why: format!(
            "plan not approved: {}",
            text::join(ledger.revisions.iter().map(|reason| text::shorten(reason, 68)), " · ")
        ),
        remedy: "make the task clearer or smaller, and run it again".into(),
    }
}
