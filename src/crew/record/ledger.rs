//! The record of a run, from which it is shown and resumed. Only the lead writes it, and every write is synced.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::adapters::worker::Usage;
use crate::crew::answers::plan::{Blueprint, Slice};
use crate::crew::answers::{Evidence, Finding};
use crate::crew::config::members::Posting;
use crate::crew::task::recon::{Formation, Order, Recon};
use crate::error::Result;
use crate::files;
use crate::files::stored::Stored;
use crate::state::roster::{Integration, Role};
use crate::verify::Outcome;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
#[derive(strum::Display, strum::IntoStaticStr, strum::VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum State {
    Running,
    /// Its lead was killed, or told to end by a signal.
    Interrupted,
    /// It has an approved plan, and was asked to go no further.
    Planned,
    /// A limit, a worker or git got in the way.
    Halted,
    Stopped,
    Finished,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
#[derive(strum::Display, strum::IntoStaticStr, strum::VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum Stage {
    Waiting,
    Building,
    Verifying,
    Gauntlet,
    Reviewing,
    Fixing,
    Landing,
    /// It can go on once what got in the way is gone.
    Halted,
    Merged,
    /// Its branch is pushed, perhaps with a pull request.
    Ready,
    /// It passed the gate, and a person must merge it.
    Escalated,
    Unchanged,
    Flagged,
    Skipped,
    /// It was only to be reviewed.
    Reviewed,
}

impl Stage {
    pub fn is_final(self) -> bool {
        self > Self::Halted
    }

    /// Whether other slices may be built on it.
    pub fn is_cleared(self) -> bool {
        matches!(self, Self::Merged | Self::Ready | Self::Escalated | Self::Unchanged)
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Ledger {
    pub id: String,
    pub created: jiff::Timestamp,
    /// How long its leads have worked, in all.
    pub millis: u64,
    pub state: State,
    /// Why it ended early.
    pub failure: Option<Failure>,
    pub order: Order,
    pub recon: Recon,
    pub formation: Option<Formation>,
    pub integration: Integration,
    /// The branch that it was started on, and that branch's commit then.
    pub base: String,
    pub start: String,
    /// Whether that is main, master, or the remote's default branch.
    pub is_on_trunk: bool,
    pub has_test_runner: bool,
    /// The latest plan, approved or not.
    pub plan: Option<Blueprint>,
    pub revisions: Vec<String>,
    /// What a run that builds nothing has found: a line, and the whole.
    pub notes: Option<(String, String)>,
    pub slices: Vec<Progress>,
    pub worktrees: BTreeMap<String, Tenancy>,
    pub calls: Vec<Call>,
    pub flags: Vec<String>,
    /// The result of each finished step. A resumed run takes these in place of doing the steps again.
    pub steps: BTreeMap<String, Value>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Failure {
    pub what: String,
    pub why: String,
    pub remedy: String,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Progress {
    pub slice: Slice,
    pub branch: String,
    pub stage: Stage,
    /// Why it is where it is.
    pub detail: String,
    pub remedy: Option<String>,
    /// The commit that it is built on, and its latest.
    pub start: Option<String>,
    pub head: Option<String>,
    pub files: Vec<String>,
    pub pull_request: Option<u64>,
    pub checks: Vec<Outcome>,
    pub evidence: Vec<Evidence>,
    /// Each reviewer's latest findings.
    pub reviews: BTreeMap<Role, Vec<Finding>>,
    /// What each fix round was given.
    pub fixes: Vec<Vec<Finding>>,
    /// What blocks it now.
    pub blockers: Vec<Finding>,
    pub has_passed_gate: bool,
    /// What its formation came to.
    pub formation: Option<String>,
}

/// One worktree of the run.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Tenancy {
    pub branch: Option<String>,
    pub is_set_up: bool,
    /// Whether it may hold a worker's changes that are not committed yet.
    pub is_written: bool,
    /// The commit that the lead last put it at.
    pub commit: Option<String>,
    /// The user's ignored files and folders of which it has copies.
    pub copied: Vec<String>,
    /// Its commit when it was last removed.
    pub parked: Option<String>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Call {
    pub step: String,
    /// The name of its files under `agents/`.
    pub name: String,
    pub slice: Option<String>,
    #[serde(flatten)]
    pub posting: Posting,
    pub began: jiff::Timestamp,
    pub millis: u64,
    pub usage: Usage,
    /// `None` while it runs.
    pub outcome: Option<String>,
}

impl Stored for Ledger {
    const FORMAT: u32 = 1;
    const REPAIR: &'static str = "delete that run's folder; its branches keep what was built";
}

impl Ledger {
    pub fn path(folder: &Path) -> PathBuf {
        folder.join("ledger.json")
    }

    pub fn save(&self, folder: &Path) -> Result<()> {
        files::replace_durably(&Self::path(folder), self.to_bytes()?)
    }

    pub fn usage(&self) -> Usage {
        self.calls.iter().map(|call| call.usage).sum()
    }

    pub fn progress(&self, id: &str) -> Option<&Progress> {
        self.slices.iter().find(|progress| progress.slice.id == id)
    }

    /// Its plan's name in the shared store.
    pub fn plan_name(&self) -> String {
        format!("crew-{}", self.id)
    }
}

impl Progress {
    pub fn new(slice: Slice, branch: String) -> Self {
        Self {
            slice,
            branch,
            stage: Stage::Waiting,
            detail: String::new(),
            remedy: None,
            start: None,
            head: None,
            files: Vec::new(),
            pull_request: None,
            checks: Vec::new(),
            evidence: Vec::new(),
            reviews: BTreeMap::new(),
            fixes: Vec::new(),
            blockers: Vec::new(),
            has_passed_gate: false,
            formation: None,
        }
    }
}
