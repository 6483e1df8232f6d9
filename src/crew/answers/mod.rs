//! What workers answer.
//!
//! Doc comments on these types become the JSON Schema in the prompts, so notes for the reader of the code use `//`.

pub mod find;
pub mod plan;
pub mod schema;

use std::fmt;

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use self::plan::BuildPlan;

/// A worker's last message, as JSON.
pub trait Answer: Serialize + DeserializeOwned + JsonSchema {
    /// What is wrong with it, beyond what its schema checks.
    fn fault(&self) -> Option<String> {
        None
    }

    /// What to take as its answer when the agent fails for want of context.
    fn out_of_context() -> Option<Self> {
        None
    }

    /// Whether it stands in the way of the work. A message that holds such an answer, and ends on one that
    /// lets the work pass, is refused.
    fn is_objection(&self) -> bool {
        false
    }
}

/// The fault to report if `text` is empty.
fn blank(field: &str, text: &str) -> Option<String> {
    text.trim().is_empty().then(|| format!("`{field}` is empty"))
}

// The classifier's answer.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Sizing {
    pub level: Size,
    /// One short clause.
    pub reason: String,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Size {
    Low,
    Medium,
    Heavy,
}

impl Answer for Sizing {}

// The answer of a worker that only finds things out.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Notes {
    /// One line.
    pub summary: String,
    /// Markdown.
    pub details: String,
}

impl Answer for Notes {
    fn fault(&self) -> Option<String> {
        blank("summary", &self.summary)
    }
}

/// Either `plan`, or where you are told that you may, `questions` and `scouts`.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Proposal {
    #[serde(default)]
    pub plan: Option<BuildPlan>,
    /// At most 3, for the user.
    #[serde(default)]
    pub questions: Vec<Question>,
    /// At most 3 questions about the code, each for a scout of its own.
    #[serde(default)]
    pub scouts: Vec<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Question {
    pub question: String,
    /// The answer that you recommend.
    pub default: String,
}

impl Answer for Proposal {
    fn fault(&self) -> Option<String> {
        let asks = !self.questions.is_empty() || !self.scouts.is_empty();
        match &self.plan {
            _ if self.questions.len() > 3 || self.scouts.len() > 3 => {
                Some("there may be 3 questions and 3 scouts at most".into())
            }
            Some(_) if asks => Some("give a plan, or questions and scouts, but not both".into()),
            Some(plan) => plan.in_order().err(),
            None if asks => {
                self.questions.iter().find_map(|it| blank("question", &it.question).or(blank("default", &it.default)))
            }
            None => Some("`plan` is missing".into()),
        }
    }
}

// The plan reviewer's answer.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct PlanReview {
    pub verdict: Approval,
    /// For `revise`, each thing that must change. The first is the most important, and is one clause.
    #[serde(default)]
    pub reasons: Vec<String>,
}

#[derive(PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Approval {
    #[serde(alias = "APPROVE")]
    Approve,
    #[serde(alias = "REVISE")]
    Revise,
}

impl Answer for PlanReview {
    fn is_objection(&self) -> bool {
        self.verdict == Approval::Revise
    }

    fn fault(&self) -> Option<String> {
        blank("reasons", &self.reasons.concat()).filter(|_| self.verdict == Approval::Revise)
    }
}

// An executor's answer.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct WorkReport {
    pub status: WorkStatus,
    /// One line: what changed, or why you stopped.
    pub summary: String,
    /// For each of your acceptance criteria.
    #[serde(default)]
    pub evidence: Vec<Evidence>,
    /// Up to 10 lines for an executor who must go on from here: what is done, what is left, what you learned.
    #[serde(default)]
    pub checkpoint: String,
    /// Only if a git hook has refused the commit's subject: one that it accepts.
    #[serde(default)]
    pub subject: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum WorkStatus {
    Done,
    /// Your context is nearly full. Another executor takes over from your checkpoint.
    Context,
    /// Three attempts have failed.
    Stuck,
    /// Only the user can decide or provide what you need. Put your question in `summary`.
    Blocked,
    /// You would have to change a frozen shared file.
    Contract,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Evidence {
    pub criterion: usize,
    pub met: bool,
    /// What you ran, and what it showed.
    pub evidence: String,
}

impl Answer for WorkReport {
    fn fault(&self) -> Option<String> {
        blank("summary", &self.summary)
    }

    fn out_of_context() -> Option<Self> {
        let summary = "It ran out of context before it could report. Its changes are in the files.".into();
        Some(Self {
            status: WorkStatus::Context,
            summary,
            evidence: Vec::new(),
            checkpoint: String::new(),
            subject: None,
        })
    }
}

// A reviewer's answer.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Review {
    /// Empty if you found nothing.
    pub findings: Vec<Finding>,
    /// Only if a person should see it before it merges: in one clause, why.
    #[serde(default)]
    pub escalate: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Finding {
    pub severity: Severity,
    /// `path:line`.
    #[serde(default)]
    pub place: String,
    pub problem: String,
    #[serde(default)]
    pub fix: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema, strum::Display)]
pub enum Severity {
    /// It must not ship.
    P0,
    /// It must be fixed before it ships.
    P1,
    /// A follow-up.
    P2,
    /// A nit. No remark on style is more than this.
    P3,
}

impl Answer for Review {
    fn is_objection(&self) -> bool {
        self.findings.iter().any(Finding::blocks)
    }

    fn fault(&self) -> Option<String> {
        self.findings.iter().find_map(|finding| blank("problem", &finding.problem))
    }
}

impl Finding {
    /// A P1 that the program has found by itself.
    pub fn blocking(problem: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { severity: Severity::P1, place: String::new(), problem: problem.into(), fix: fix.into() }
    }

    /// Whether it must be fixed before the slice can merge.
    pub fn blocks(&self) -> bool {
        self.severity <= Severity::P1
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let place = if self.place.is_empty() { String::new() } else { format!(" {}", self.place) };
        write!(out, "{}{place}: {}", self.severity, self.problem.trim())
    }
}

// The adversary's answer.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct AdversaryReport {
    /// The test files that you wrote, from the repository's top.
    pub tests: Vec<String>,
    /// Each case that the slice fails: the input, what was expected, and what happened.
    pub broken: Vec<String>,
}

impl Answer for AdversaryReport {
    fn is_objection(&self) -> bool {
        !self.broken.is_empty()
    }
}

// The answer of the reviewer who decides a duel.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Judgement {
    pub winner: Side,
    pub why: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema, strum::Display)]
pub enum Side {
    A,
    B,
}

impl Answer for Judgement {}

/// The most severe of `findings`, and how many more there are.
pub fn worst(findings: &[Finding]) -> String {
    let Some(first) = findings.iter().min_by_key(|finding| finding.severity) else { return String::new() };
    match findings.len() - 1 {
        0 => first.to_string(),
        more => format!("{first} (and {more} more)"),
    }
}
