//! How capable a model, and how much effort, each call gets: the routing table and the escalation ladder.

use crate::crew::task::risk::Risk;
use crate::state::roster::{Effort, Role, Tier};

/// What is known about one call.
#[derive(Clone, Copy)]
pub struct Demand {
    pub role: Role,
    pub is_large: bool,
    pub risk: Risk,
    /// A planner's REVISEs or failed fixes so far, a plan reviewer's earlier rounds, or an executor's fix attempt.
    pub setbacks: u32,
}

/// What holds for the whole run just now.
#[derive(Clone, Copy, Default)]
pub struct Budget {
    pub is_quick: bool,
    pub is_fable_forced: bool,
    pub may_climb_to_fable: bool,
    pub is_over_ceiling: bool,
}

pub struct Route {
    pub tier: Tier,
    pub effort: Effort,
    /// Why it differs from the table and the roster, if it does.
    pub cause: Option<&'static str>,
}

type Cell = (Tier, Effort);

impl Demand {
    pub fn of(role: Role) -> Self {
        Self { role, is_large: false, risk: Risk::None, setbacks: 0 }
    }

    /// The usual cell, then those for large, for auth or money, and for quick work.
    fn row(self) -> (Cell, Option<Cell>, Option<Cell>, Cell) {
        use Effort::{ExtraHigh, High, Low, Max, Medium};
        use Tier::{Small, Standard, Strong};
        let (usual, careful, strong) = ((Standard, Medium), (Standard, High), (Strong, High));
        match self.role {
            Role::Classifier | Role::Scout => ((Small, Low), None, None, (Small, Low)),
            Role::Planner => (strong, Some((Strong, ExtraHigh)), None, usual),
            Role::PlanReviewer => (usual, Some(strong), None, usual),
            Role::UiPrototyper => (strong, None, None, usual),
            Role::Executor => (usual, Some(careful), Some(careful), usual),
            Role::CodeReviewer => (usual, Some(strong), Some(strong), usual),
            Role::DesignReviewer => (strong, None, None, careful),
            Role::SecurityReviewer | Role::PaymentsReviewer => (strong, None, Some((Strong, Max)), careful),
            Role::SeoReviewer => (usual, Some(careful), None, (Standard, Low)),
            Role::PerfReviewer => (careful, Some(strong), None, usual),
            Role::Adversary => (careful, None, Some(strong), usual),
        }
    }

    pub fn by_table(self, is_quick: bool) -> Cell {
        let (usual, large, risky, quick) = self.row();
        let risky = risky.filter(|_| matches!(self.risk, Risk::Auth | Risk::Money));
        is_quick.then_some(quick).or(risky).or(large.filter(|_| self.is_large)).unwrap_or(usual)
    }

    /// Climbs from the cell that the table or a roster gave.
    pub fn climb(self, (tier, effort): Cell, budget: Budget) -> Route {
        let is_last_review = self.role == Role::PlanReviewer && self.setbacks >= 2;
        let (tier, effort, cause) = match (self.role, self.setbacks) {
            (Role::Planner, 2..) if budget.may_climb_to_fable => (Tier::Fable, Effort::High, Some("ladder")),
            (Role::Planner, 1..) => (tier.max(Tier::Strong), Effort::Max, Some("ladder")),
            _ if is_last_review => (tier.max(Tier::Strong), effort.max(Effort::High), Some("ladder")),
            (Role::Executor, 2) => (tier, effort.max(Effort::High), Some("ladder")),
            (Role::Executor, 3..) => (tier, Effort::Max, Some("ladder")),
            _ => (tier, effort, None),
        };
        let takes_fable = match self.role {
            Role::Planner | Role::UiPrototyper => true,
            Role::DesignReviewer | Role::SecurityReviewer | Role::PaymentsReviewer => true,
            Role::CodeReviewer | Role::PlanReviewer => tier >= Tier::Strong,
            _ => false,
        };
        if budget.is_fable_forced && takes_fable {
            Route { tier: Tier::Fable, effort: Effort::High, cause: Some("--fable") }
        } else if budget.is_over_ceiling && tier > Tier::Standard && !is_last_review {
            Route { tier: Tier::Standard, effort, cause: Some("ceiling") }
        } else {
            Route { tier, effort, cause }
        }
    }
}
