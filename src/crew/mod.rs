//! `pack crew`. Models plan, write and review; this module decides what happens next.
//!
//! `start` → `lead` → `planning` → one `slice` for each part → `card` and `report`. Every call to a model goes through
//! `worker`, and every result into the `ledger`, from which `runs` resumes.

mod answers;
mod config;
mod git;
mod planning;
pub mod record;
mod review;
mod run;
mod slice;
mod task;
mod worker;
mod worktree;

use std::path::PathBuf;
use std::time::Duration;

use serde::Serialize;

use self::config::members::Cast;
use self::config::profile::Profile;
use self::config::routing::Budget;
pub use self::record::ledger::{Call, State};
pub use self::run::start::Forecast;
pub use self::task::recon::{Formation, Level, Order, first_word};
pub use self::worker::{RUN_VARIABLE, keeper};
use crate::error::{Code, Error, Result};
use crate::install::Context;
use crate::state::Project;
use crate::sys::git::Checkout;
use crate::sys::{Env, Prompter};
use crate::text;
use crate::verify::Approved;

const USUAL_TIME: Duration = Duration::from_secs(4 * 3600);
const USUAL_WORKER_TIME: Duration = Duration::from_secs(45 * 60);
const USUAL_USD: f64 = 50.0;
const USUAL_CALLS: usize = 100;

/// The person who watches a run.
pub trait Watcher: Prompter {
    fn recon(&self, line: &str);
    fn dispatched(&self, call: &Call);
    fn flag(&self, flag: &str);
    /// Replaces the live rows. None clears them.
    fn band(&self, rows: &[String]);
    /// `None` if no answer can be had.
    fn question(&self, question: &str, default: &str, is_cancelled: &dyn Fn() -> bool) -> Option<String>;
}

/// All that is settled about a project before any run: who works, for whom, and how work is checked.
pub struct Crew<'a> {
    session: &'a Context<'a>,
    watcher: &'a dyn Watcher,
    project: Project,
    checkout: Checkout,
    /// The folder of this project's runs.
    runs: PathBuf,
    profile: Profile,
    cast: Cast<'a>,
    checks: Approved<'a>,
    notices: Vec<String>,
}

/// A run's limits, with the defaults filled in.
#[derive(Clone, Copy, Serialize)]
pub struct Bounds {
    #[serde(rename = "seconds", serialize_with = "as_seconds")]
    pub time: Duration,
    #[serde(rename = "worker_seconds", serialize_with = "as_seconds")]
    pub worker_time: Duration,
    pub usd: f64,
    pub calls: usize,
}

fn as_seconds<S: serde::Serializer>(length: &Duration, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_u64(length.as_secs())
}

/// The git project that holds the current folder.
pub fn project_of(session: &Context<'_>) -> Result<(Project, Checkout)> {
    let project = crate::install::target::current_project(session.env, &session.state()?);
    project.and_then(|project| Some((project.clone(), project.checkout?))).ok_or_else(|| {
        Error::new(Code::NotFound, "a crew works in a git repository, and this folder is in none")
            .hint("go to one, or run `git init` and commit")
    })
}

impl<'a> Crew<'a> {
    /// Without an `order` nobody is cast, for a command that calls no worker.
    pub fn assemble(session: &'a Context<'a>, watcher: &'a dyn Watcher, order: Option<&Order>) -> Result<Self> {
        let env = session.env;
        if order.is_some() && env.var(RUN_VARIABLE).is_some() {
            return Err(
                Error::new(Code::Forbidden, "a worker of a crew cannot start another").hint("do the work yourself")
            );
        }
        let (project, checkout) = project_of(session)?;
        let checks = Approved::load(env, watcher)?;
        let mut notices: Vec<_> = checks.unreviewed().collect();
        let profile = Profile::load(env, &mut notices);
        let cast =
            order.map(|order| Cast::choose(session, &project, order, &mut notices)).transpose()?.unwrap_or_default();
        let mut seen = std::collections::BTreeSet::new();
        notices.retain(|notice| seen.insert(notice.clone()));
        Ok(Self {
            runs: record::status::folder_of(env, &project),
            session,
            watcher,
            project,
            checkout,
            profile,
            cast,
            checks,
            notices,
        })
    }

    fn env(&self) -> &'a Env {
        self.session.env
    }

    fn check_lines(&self) -> Vec<String> {
        self.checks.commands_in(&self.project.root, &[]).iter().map(|words| text::shell_line(words)).collect()
    }

    fn bounds(&self, order: &Order) -> Bounds {
        let limits = order.limits.or(self.session.config.crew.limits);
        let by_profile = self.profile.ceiling().filter(|_| self.profile.stops_at_ceiling());
        Bounds {
            time: limits.time.map_or(USUAL_TIME, |span| span.0),
            worker_time: limits.worker_time.map_or(USUAL_WORKER_TIME, |span| span.0),
            usd: limits.usd.map(|usd| usd.0).or(by_profile).unwrap_or(USUAL_USD),
            calls: limits.calls.map_or(USUAL_CALLS, |calls| calls.get() as usize),
        }
    }

    fn budget(&self, order: &Order, usd_spent: f64, fable_calls: usize) -> Budget {
        Budget {
            is_quick: self.profile.is_quick(),
            is_fable_forced: order.fable,
            may_climb_to_fable: fable_calls < self.profile.fable_calls(),
            is_over_ceiling: self.profile.ceiling().is_some_and(|ceiling| usd_spent >= ceiling),
        }
    }
}
