//! What planners and plan reviewers are told, and what a plan must meet in this run.

use crate::crew::answers::Proposal;
use crate::crew::answers::plan::BuildPlan;
use crate::crew::config::profile::Questioning;
use crate::crew::config::routing::Workload;
use crate::crew::markdown::bullets;
use crate::crew::task::risk::Risk;
use crate::crew::worker::prompt::{Brief, Work};
use crate::state::roster::Role;

pub const MAX_REVIEWS: u32 = 3;
const MAX_QUICK_SLICES: usize = 5;

/// What shapes the planning of one run.
pub struct PlanRules {
    pub risk: Risk,
    /// The profile prefers speed.
    pub is_quick: bool,
    pub is_relay: bool,
    /// `Never` also where there is nobody to ask.
    pub questioning: Questioning,
    pub may_scout: bool,
    /// The verification that every slice must pass.
    pub checks: Vec<String>,
}

impl PlanRules {
    pub fn workload(&self, role: Role) -> Workload {
        Workload { risk: self.risk, ..Workload::of(role) }
    }

    /// Asks for a plan. `learned` is what the user and the scouts have said.
    pub fn planner_brief(&self, workload: Workload, learned: &str) -> Brief {
        let mut rules = Vec::new();
        if self.is_quick {
            rules.push(format!("The user wants speed: use at most {MAX_QUICK_SLICES} slices."));
        }
        if self.is_relay {
            rules.push("This is a relay. Put the interface between the slices under `shared`: types, stubs and contract tests.".into());
        }
        if !self.checks.is_empty() {
            rules.push(format!("Every slice must pass on its own: {}.", self.checks.join("; ")));
        }
        Brief::new(workload, Work::Build, None)
            .with("Rules for this plan", bullets(rules))
            .with("What was found out", learned)
    }

    /// The planner's first brief, which it may answer with questions or scouts in place of a plan.
    pub fn opening_brief(&self) -> Brief {
        let questions = match self.questioning {
            Questioning::Never => {
                "Nobody can answer questions. Choose what is most likely meant, and list it under `assumptions`."
            }
            Questioning::Always => "The user wants to be asked first: answer with `questions`, and no plan.",
            Questioning::IfAmbiguous => {
                "If the task is ambiguous and the code does not settle it, answer with `questions`, and no plan."
            }
        };
        let scouts = "If the task names no files and spans three or more areas that are new to you, answer with `scouts`, and no plan.";
        let choices = bullets([questions].into_iter().chain(self.may_scout.then_some(scouts)));
        self.planner_brief(self.workload(Role::Planner), "").with("Before you plan", choices)
    }

    /// Asks for review number `round`, counted from 1. `revisions` are the reasons that earlier ones gave.
    pub fn review_brief(&self, plan: &BuildPlan, round: u32, learned: &str, revisions: &[String]) -> Brief {
        let is_large = plan.is_large() || round == MAX_REVIEWS;
        Brief::new(Workload { is_large, failures: round - 1, ..self.workload(Role::PlanReviewer) }, Work::Review, None)
            .with("What was found out", learned)
            .with("What earlier reviews asked for", bullets(revisions))
            .with("The plan", plan.to_markdown())
    }

    /// What is wrong with the answer to the opening brief.
    pub fn opening_fault(&self, proposal: &Proposal) -> Option<String> {
        match &proposal.plan {
            Some(plan) => self.plan_fault(plan),
            None => {
                (!self.may_scout && !proposal.scouts.is_empty()).then(|| "a run at this level has no scouts".into())
            }
        }
    }

    /// What is wrong with any later answer of the planner.
    pub fn draft_fault(&self, proposal: &Proposal) -> Option<String> {
        match &proposal.plan {
            Some(plan) => self.plan_fault(plan),
            None => Some("this time the answer must be a `plan`".into()),
        }
    }

    fn plan_fault(&self, plan: &BuildPlan) -> Option<String> {
        if self.is_quick && plan.slices.len() > MAX_QUICK_SLICES {
            return Some(format!("the plan has more than {MAX_QUICK_SLICES} slices"));
        }
        (self.is_relay && plan.slices.len() > 1 && plan.shared.is_none())
            .then(|| "a relay needs its interface under `shared`".into())
    }
}
