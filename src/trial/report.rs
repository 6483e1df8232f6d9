//! What `pack test` found, as plain data. `--json` prints it as it is.

use semver::Version;
use serde::Serialize;

use crate::error::Error;
use crate::install::wiring::{Placement, Status};
use crate::manifest::Problem;
use crate::pack::{CapabilityId, LeftOut};

#[derive(Serialize)]
pub struct Report {
    pub packs: Vec<PackReport>,
    /// A marketplace's entries whose files are not in the folder.
    pub elsewhere: Vec<LeftOut>,
}

#[derive(Default, Serialize)]
pub struct PackReport {
    pub name: String,
    pub version: Option<Version>,
    /// Where it is, from the top of the folder that was named.
    pub folder: String,
    /// Why it could not be read or installed.
    pub error: Option<Error>,
    /// What `pack check` finds.
    pub errors: Vec<Problem>,
    pub warnings: Vec<Problem>,
    pub tests: Vec<Test>,
    /// The agents that it was installed for. `wiring` has the others too.
    pub agents: Vec<String>,
    pub wiring: Vec<Reach>,
}

impl PackReport {
    pub fn failures(&self) -> usize {
        self.errors.len() + usize::from(self.error.is_some()) + self.count(Verdict::Failed)
    }

    pub fn count(&self, verdict: Verdict) -> usize {
        self.tests.iter().filter(|test| test.verdict == verdict).count()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    Failed,
    NotTested,
    Passed,
}

/// The test of one capability.
#[derive(Serialize)]
pub struct Test {
    #[serde(flatten)]
    pub capability: CapabilityId,
    pub verdict: Verdict,
    pub details: Vec<String>,
    /// What the author should know, though it fails nothing.
    pub notes: Vec<String>,
}

impl Test {
    pub fn new(capability: CapabilityId, verdict: Verdict, detail: impl Into<String>) -> Self {
        Self { capability, verdict, details: vec![detail.into()], notes: Vec::new() }
    }
}

/// Whether one agent would get one capability.
#[derive(Serialize)]
pub struct Reach {
    #[serde(flatten)]
    pub capability: CapabilityId,
    pub agent: String,
    pub wired: bool,
    /// Why it would not, or what it could not do with it.
    pub note: Option<String>,
}

impl From<&Placement> for Reach {
    fn from(placed: &Placement) -> Self {
        let (wired, note) = match &placed.status {
            Status::Wired { note, .. } => (true, note.clone()),
            Status::Skipped { reason } => (false, Some(reason.clone())),
        };
        Self { capability: placed.capability.clone(), agent: placed.agent.clone(), wired, note }
    }
}
