//! A run while a lead holds it: its ledger, its clock, its three seats, and the way that it is called off.
//!
//! The flow of a run is straight code, which a resumed run goes through again from the top. Each step that
//! costs or changes something keeps its result in the ledger, and is not done twice.

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Condvar, Mutex, PoisonError};
use std::time::{Duration, Instant};

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::crew::git::Git;
use crate::crew::record::ledger::{Ledger, Progress};
use crate::crew::task::recon::{Level, Order, Transport};
use crate::crew::worker::RUN_VARIABLE;
use crate::crew::worker::panes::Panes;
use crate::crew::{Bounds, Crew};
use crate::error::{Code, Context, Error, Result};
use crate::threads::locked;

pub const MAX_EXECUTORS: usize = 3;

pub struct Run<'a> {
    pub crew: &'a Crew<'a>,
    pub id: String,
    pub folder: PathBuf,
    pub order: Order,
    pub limits: Bounds,
    /// In the user's checkout.
    pub git: Git,
    pub panes: Option<Panes>,
    /// Held while worktrees come, go or are listed: git fails on one that is half there.
    pub structure: Mutex<()>,
    /// Held by the one slice that is being integrated.
    pub landing: Mutex<()>,
    ledger: Mutex<Ledger>,
    began: Instant,
    time_before: Duration,
    seats_taken: (Mutex<usize>, Condvar),
    is_cancelled: AtomicBool,
}

/// The right to be one of the workers that write at once.
pub struct Seat<'r>(&'r (Mutex<usize>, Condvar));

impl Drop for Seat<'_> {
    fn drop(&mut self) {
        *locked(&self.0.0) -= 1;
        self.0.1.notify_all();
    }
}

impl<'a> Run<'a> {
    pub fn new(crew: &'a Crew<'a>, folder: PathBuf, ledger: Ledger) -> Self {
        let mut run = Self {
            crew,
            id: ledger.id.clone(),
            folder,
            order: ledger.order.clone(),
            limits: crew.bounds(&ledger.order),
            git: Git::new(&crew.project.root, &ledger.id),
            panes: None,
            structure: Mutex::default(),
            landing: Mutex::default(),
            began: Instant::now(),
            time_before: Duration::from_millis(ledger.millis),
            ledger: Mutex::new(ledger),
            seats_taken: Default::default(),
            is_cancelled: AtomicBool::new(false),
        };
        run.find_panes();
        run
    }

    pub fn find_panes(&mut self) {
        let wants_panes = self.read(|ledger| ledger.recon.transport == Transport::Panes);
        self.panes = Panes::find(self.crew.env(), &self.id).filter(|_| wants_panes);
    }

    pub fn read<T>(&self, look: impl FnOnce(&Ledger) -> T) -> T {
        look(&locked(&self.ledger))
    }

    pub fn record<T>(&self, change: impl FnOnce(&mut Ledger) -> T) -> Result<T> {
        let mut ledger = locked(&self.ledger);
        let result = change(&mut ledger);
        ledger.millis = self.elapsed().as_millis() as u64;
        ledger.save(&self.folder).map(|()| result)
    }

    pub fn record_slice(&self, id: &str, change: impl FnOnce(&mut Progress)) -> Result<()> {
        self.record(|ledger| _ = ledger.slices.iter_mut().find(|progress| progress.slice.id == id).map(change))
    }

    pub fn has_done(&self, step: &str) -> bool {
        self.read(|ledger| ledger.steps.contains_key(step))
    }

    pub fn recall<T: DeserializeOwned>(&self, step: &str) -> Result<Option<T>> {
        let result = self.read(|ledger| ledger.steps.get(step).map(T::deserialize)).transpose();
        result.context(|| format!("the ledger's record of `{step}` cannot be read"))
    }

    /// What `work` gave, in this lead or an earlier one.
    pub fn once<T: Serialize + DeserializeOwned>(&self, step: &str, work: impl FnOnce() -> Result<T>) -> Result<T> {
        if let Some(result) = self.recall(step)? {
            return Ok(result);
        }
        self.refuse_if_cancelled()?;
        let result = work()?;
        // A check that was killed has not failed.
        self.refuse_if_cancelled()?;
        let value = serde_json::to_value(&result)?;
        self.record(|ledger| ledger.steps.insert(step.to_owned(), value))?;
        Ok(result)
    }

    /// Tells the user of something as it happens, and only the first time.
    pub fn flag(&self, flag: String) -> Result<()> {
        if !self.read(|ledger| ledger.flags.contains(&flag)) {
            self.crew.watcher.flag(&flag);
            self.record(|ledger| ledger.flags.push(flag))?;
        }
        Ok(())
    }

    pub fn seat(&self) -> Seat<'_> {
        let width = if self.read(|ledger| ledger.recon.level) == Level::Low { 1 } else { MAX_EXECUTORS };
        let (taken, freed) = &self.seats_taken;
        *freed.wait_while(locked(taken), |taken| *taken >= width).unwrap_or_else(PoisonError::into_inner) += 1;
        Seat(&self.seats_taken)
    }

    pub fn elapsed(&self) -> Duration {
        self.time_before + self.began.elapsed()
    }

    pub fn time_left(&self) -> Duration {
        self.limits.time.saturating_sub(self.elapsed())
    }

    /// The setting that the run's workers and checks have in their environment.
    pub fn mark(&self) -> String {
        format!("{RUN_VARIABLE}={}", self.id)
    }

    pub fn cancel(&self) {
        self.is_cancelled.store(true, Ordering::SeqCst);
    }

    pub fn is_cancelled(&self) -> bool {
        self.is_cancelled.load(Ordering::SeqCst)
    }

    pub fn refuse_if_cancelled(&self) -> Result<()> {
        if self.is_cancelled() { Err(Error::new(Code::Failed, "the run was called off")) } else { Ok(()) }
    }
}
