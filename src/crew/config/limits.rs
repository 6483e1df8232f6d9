//! How much time, money and how many calls a run may use.

use std::time::Duration;

use serde::Serialize;

use crate::error::{Code, Error, Result};
use crate::state::roster::Limits;
use crate::sys::duration;
use crate::text;

const DEFAULT_TIME: Duration = Duration::from_secs(4 * 3600);
const DEFAULT_WORKER_TIME: Duration = Duration::from_secs(45 * 60);
const DEFAULT_USD: f64 = 50.0;
const DEFAULT_CALLS: usize = 100;

/// A run's limits, with the defaults filled in.
#[derive(Clone, Copy, Serialize)]
pub struct RunLimits {
    #[serde(rename = "seconds", serialize_with = "as_seconds")]
    pub time: Duration,
    #[serde(rename = "worker_seconds", serialize_with = "as_seconds")]
    pub worker_time: Duration,
    pub usd: f64,
    pub calls: usize,
}

/// What a run has used, or would have after its next call.
pub struct Spent {
    pub time: Duration,
    pub usd: f64,
    pub calls: usize,
}

fn as_seconds<S: serde::Serializer>(length: &Duration, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_u64(length.as_secs())
}

impl RunLimits {
    /// `given` is what flags and the config set. The profile's limit on spending counts only where they set none.
    pub fn new(given: Limits, usd_by_profile: Option<f64>) -> Self {
        Self {
            time: given.time.map_or(DEFAULT_TIME, |span| span.0),
            worker_time: given.worker_time.map_or(DEFAULT_WORKER_TIME, |span| span.0),
            usd: given.usd.map(|usd| usd.0).or(usd_by_profile).unwrap_or(DEFAULT_USD),
            calls: given.calls.map_or(DEFAULT_CALLS, |calls| calls.get() as usize),
        }
    }

    /// Fails if the run `run_id` has reached any limit.
    pub fn check(&self, spent: &Spent, run_id: &str) -> Result<()> {
        if spent.usd >= self.usd {
            Err(reached(&format!("${:.2}", self.usd), "--max-usd", run_id))
        } else if spent.calls > self.calls {
            Err(reached(&text::count(self.calls, "worker call"), "--max-calls", run_id))
        } else {
            self.check_time(spent.time, run_id)
        }
    }

    /// Fails if the run `run_id` is out of time.
    pub fn check_time(&self, elapsed: Duration, run_id: &str) -> Result<()> {
        if elapsed >= self.time { Err(reached(&duration::spell(self.time), "--max-time", run_id)) } else { Ok(()) }
    }

    /// `wanted`, or the time that the run has left if that is less.
    pub fn cap(&self, wanted: Duration, elapsed: Duration) -> Duration {
        wanted.min(self.time.saturating_sub(elapsed))
    }
}

fn reached(limit: &str, flag: &str, run_id: &str) -> Error {
    Error::new(Code::LimitReached, format!("the run has reached its limit of {limit}"))
        .hint(format!("pack crew resume {run_id} with a higher {flag}"))
}
