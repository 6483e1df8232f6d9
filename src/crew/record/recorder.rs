//! How the lead reads and writes a run's ledger, and the rule that no step is done twice.
//!
//! A run is straight code, which a resumed run goes through again from the top. Each step that costs or changes
//! something keeps its result in the ledger under a name, and those names are part of the stored format.

use std::path::PathBuf;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use serde::Serialize;
use serde::de::DeserializeOwned;
use tracing::debug;

use super::ledger::{Ledger, SliceRecord};
use super::watcher::Watcher;
use crate::crew::cancellation::Cancellation;
use crate::error::{Context, Result};
use crate::threads::locked;

/// A run's ledger, shared by the lead's threads. Every change is on disk before it returns.
pub struct Recorder<'a> {
    pub run_id: String,
    /// Holds the ledger, the report, and every prompt and answer.
    pub folder: PathBuf,
    pub watcher: &'a dyn Watcher,
    pub cancellation: Cancellation,
    ledger: Mutex<Ledger>,
    began: Instant,
    /// How long earlier leads worked.
    time_before: Duration,
}

impl<'a> Recorder<'a> {
    pub fn new(folder: PathBuf, ledger: Ledger, watcher: &'a dyn Watcher) -> Self {
        Self {
            run_id: ledger.id.clone(),
            folder,
            watcher,
            cancellation: Cancellation::default(),
            began: Instant::now(),
            time_before: Duration::from_millis(ledger.millis),
            ledger: Mutex::new(ledger),
        }
    }

    /// How long the run has worked, under all its leads.
    pub fn elapsed(&self) -> Duration {
        self.time_before + self.began.elapsed()
    }

    pub fn read<T>(&self, look: impl FnOnce(&Ledger) -> T) -> T {
        look(&locked(&self.ledger))
    }

    pub fn update<T>(&self, change: impl FnOnce(&mut Ledger) -> T) -> Result<T> {
        let mut ledger = locked(&self.ledger);
        let result = change(&mut ledger);
        ledger.millis = self.elapsed().as_millis() as u64;
        ledger.save(&self.folder)?;
        Ok(result)
    }

    pub fn update_slice(&self, id: &str, change: impl FnOnce(&mut SliceRecord)) -> Result<()> {
        self.update(|ledger| {
            if let Some(record) = ledger.slices.iter_mut().find(|record| record.slice.id == id) {
                change(record);
            }
        })
    }

    pub fn has_done(&self, step: &str) -> bool {
        self.read(|ledger| ledger.steps.contains_key(step))
    }

    /// The result of `step`, if it has been done.
    pub fn recall<T: DeserializeOwned>(&self, step: &str) -> Result<Option<T>> {
        let result = self.read(|ledger| ledger.steps.get(step).map(T::deserialize)).transpose();
        result.context(|| format!("the ledger's record of `{step}` cannot be read"))
    }

    /// Does `work` and records its result as `step`, unless this lead or an earlier one has.
    pub fn once<T: Serialize + DeserializeOwned>(&self, step: &str, work: impl FnOnce() -> Result<T>) -> Result<T> {
        if let Some(result) = self.recall(step)? {
            debug!(step, "already done");
            return Ok(result);
        }
        self.cancellation.check()?;
        let began = Instant::now();
        let result = work()?;
        // Cancelling kills checks, and that must not be recorded as their failure.
        self.cancellation.check()?;
        let value = serde_json::to_value(&result)?;
        self.update(|ledger| ledger.steps.insert(step.to_owned(), value))?;
        debug!(step, took = ?began.elapsed(), "done");
        Ok(result)
    }

    /// Adds to what the summary mentions, unless it is there.
    pub fn remark(&self, remark: String) -> Result<()> {
        if self.read(|ledger| ledger.remarks.contains(&remark)) {
            return Ok(());
        }
        self.update(|ledger| ledger.remarks.extend((!ledger.remarks.contains(&remark)).then_some(remark)))
    }

    /// Alerts the user to something as it happens, and only the first time.
    pub fn flag(&self, flag: String) -> Result<()> {
        if !self.read(|ledger| ledger.flags.contains(&flag)) {
            self.watcher.flag(&flag);
            self.update(|ledger| ledger.flags.push(flag))?;
        }
        Ok(())
    }
}
