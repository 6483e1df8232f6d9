//! How capable a model, and how much effort, each call gets: a table by role, and a ladder that rises with failures.

use crate::crew::task::risk::Risk;
use crate::state::roster::{Effort, Role, Tier};

/// What is known about the work of one call.
#[derive(Clone, Copy, Debug)]
pub struct Workload {
    pub role: Role,
    pub is_large: bool,
    pub risk: Risk,
    /// How often this work has been sent back so far: REVISE verdicts on a plan, or fix rounds of a slice.
    pub failures: u32,
}

/// What holds for every call of the run just now.
#[derive(Clone, Copy, Debug, Default)]
pub struct RoutingPolicy {
    /// The profile prefers speed.
    pub is_quick: bool,
    /// `--fable` was given.
    pub is_fable_forced: bool,
    /// The profile lets the ladder give one more call to the dearest tier.
    pub may_reach_fable: bool,
    /// The run has spent more than the profile's ceiling.
    pub is_over_ceiling: bool,
}

/// A model's tier, and the effort asked of it.
#[derive(Clone, Copy)]
pub struct Grade {
    pub tier: Tier,
    pub effort: Effort,
}

/// One role's row of the routing table.
struct Row {
    usual: Grade,
    large: Option<Grade>,
    /// For work on authentication or money.
    risky: Option<Grade>,
    quick: Grade,
}

const fn grade(tier: Tier, effort: Effort) -> Grade {
    Grade { tier, effort }
}

const SMALL: Grade = grade(Tier::Small, Effort::Low);
const STANDARD: Grade = grade(Tier::Standard, Effort::Medium);
const CAREFUL: Grade = grade(Tier::Standard, Effort::High);
const STRONG: Grade = grade(Tier::Strong, Effort::High);
const FABLE: Grade = grade(Tier::Fable, Effort::High);

fn row(role: Role) -> Row {
    let row = |usual, large, risky, quick| Row { usual, large, risky, quick };
    match role {
        Role::Classifier | Role::Scout => row(SMALL, None, None, SMALL),
        Role::Planner => row(STRONG, Some(grade(Tier::Strong, Effort::ExtraHigh)), None, STANDARD),
        Role::PlanReviewer => row(STANDARD, Some(STRONG), None, STANDARD),
        Role::UiPrototyper => row(STRONG, None, None, STANDARD),
        Role::Executor => row(STANDARD, Some(CAREFUL), Some(CAREFUL), STANDARD),
        Role::CodeReviewer => row(STANDARD, Some(STRONG), Some(STRONG), STANDARD),
        Role::DesignReviewer => row(STRONG, None, None, CAREFUL),
        Role::SecurityReviewer | Role::PaymentsReviewer => {
            row(STRONG, None, Some(grade(Tier::Strong, Effort::Max)), CAREFUL)
        }
        Role::SeoReviewer => row(STANDARD, Some(CAREFUL), None, grade(Tier::Standard, Effort::Low)),
        Role::PerfReviewer => row(CAREFUL, Some(STRONG), None, STANDARD),
        Role::Adversary => row(CAREFUL, None, Some(STRONG), STANDARD),
    }
}

impl Workload {
    /// A first try at small work with no risk.
    pub fn of(role: Role) -> Self {
        Self { role, is_large: false, risk: Risk::None, failures: 0 }
    }

    /// The table's grade. Speed counts before risk, and risk before size.
    pub fn by_table(self, is_quick: bool) -> Grade {
        let Row { usual, large, risky, quick } = row(self.role);
        if is_quick {
            return quick;
        }
        let risky = risky.filter(|_| matches!(self.risk, Risk::Auth | Risk::Money));
        risky.or(large.filter(|_| self.is_large)).unwrap_or(usual)
    }

    fn is_last_plan_review(self) -> bool {
        self.role == Role::PlanReviewer && self.failures >= 2
    }

    /// The grade that earlier failures raise `from` to, if they do.
    fn by_ladder(self, from: Grade, may_reach_fable: bool) -> Option<Grade> {
        let at_least_strong = from.tier.max(Tier::Strong);
        let at_least_high = from.effort.max(Effort::High);
        match (self.role, self.failures) {
            (Role::Planner, 2..) if may_reach_fable => Some(FABLE),
            (Role::Planner, 1..) => Some(grade(at_least_strong, Effort::Max)),
            (Role::Executor, 2) => Some(grade(from.tier, at_least_high)),
            (Role::Executor, 3..) => Some(grade(from.tier, Effort::Max)),
            _ => self.is_last_plan_review().then_some(grade(at_least_strong, at_least_high)),
        }
    }

    /// Applies the ladder, `--fable` and the ceiling to the grade that the table or a roster gave.
    ///
    /// Also names the one that decided, for the report.
    pub fn adjust(self, initial: Grade, policy: RoutingPolicy) -> (Grade, Option<&'static str>) {
        let raised = self.by_ladder(initial, policy.may_reach_fable);
        let current = raised.unwrap_or(initial);
        let takes_fable = match self.role {
            Role::Planner | Role::UiPrototyper => true,
            Role::DesignReviewer | Role::SecurityReviewer | Role::PaymentsReviewer => true,
            Role::CodeReviewer | Role::PlanReviewer => current.tier >= Tier::Strong,
            _ => false,
        };
        if policy.is_fable_forced && takes_fable {
            (FABLE, Some("--fable"))
        } else if policy.is_over_ceiling && current.tier > Tier::Standard && !self.is_last_plan_review() {
            (grade(Tier::Standard, current.effort), Some("ceiling"))
        } else {
            (current, raised.map(|_| "ladder"))
        }
    }
}

#[cfg(test)]
mod tests {
    use Role::{Adversary, CodeReviewer, Executor, PlanReviewer, Planner, Scout, SecurityReviewer};

    use super::*;

    fn routed(workload: Workload, policy: RoutingPolicy) -> String {
        let (Grade { tier, effort }, cause) = workload.adjust(workload.by_table(policy.is_quick), policy);
        format!("{tier} {effort}, by {}", cause.unwrap_or("table"))
    }

    #[test]
    fn the_table_goes_by_role_size_and_risk() {
        for (role, is_large, risk, expected) in [
            (Scout, true, Risk::Auth, "small low"),
            (Planner, false, Risk::None, "strong high"),
            (Planner, true, Risk::Auth, "strong xhigh"),
            (Executor, false, Risk::None, "standard medium"),
            (Executor, true, Risk::None, "standard high"),
            (Executor, false, Risk::Money, "standard high"),
            (Executor, false, Risk::Data, "standard medium"),
            (CodeReviewer, false, Risk::Auth, "strong high"),
            (SecurityReviewer, true, Risk::Data, "strong high"),
            (SecurityReviewer, false, Risk::Auth, "strong max"),
            (Adversary, true, Risk::None, "standard high"),
            (Adversary, false, Risk::Money, "strong high"),
        ] {
            let workload = Workload { role, is_large, risk, failures: 0 };
            assert_eq!(routed(workload, RoutingPolicy::default()), format!("{expected}, by table"), "{workload:?}");
        }
    }

    #[test]
    fn failures_and_the_policy_move_a_call_off_the_table() {
        let usual = RoutingPolicy::default();
        let quick = RoutingPolicy { is_quick: true, ..usual };
        let may_reach = RoutingPolicy { may_reach_fable: true, ..usual };
        let forced = RoutingPolicy { is_fable_forced: true, ..usual };
        let frugal = RoutingPolicy { is_over_ceiling: true, ..usual };
        for (role, failures, policy, expected) in [
            (Executor, 1, usual, "standard medium, by table"),
            (Executor, 2, usual, "standard high, by ladder"),
            (Executor, 3, may_reach, "standard max, by ladder"),
            (Planner, 0, quick, "standard medium, by table"),
            (Planner, 1, quick, "strong max, by ladder"),
            (Planner, 1, may_reach, "strong max, by ladder"),
            (Planner, 2, usual, "strong max, by ladder"),
            (Planner, 2, may_reach, "fable high, by ladder"),
            (Planner, 1, frugal, "standard max, by ceiling"),
            (Planner, 0, RoutingPolicy { is_over_ceiling: true, ..forced }, "fable high, by --fable"),
            (PlanReviewer, 1, forced, "standard medium, by table"),
            (PlanReviewer, 2, forced, "fable high, by --fable"),
            (PlanReviewer, 2, frugal, "strong high, by ladder"),
            (Executor, 0, forced, "standard medium, by table"),
            (Scout, 0, frugal, "small low, by table"),
        ] {
            let workload = Workload { failures, ..Workload::of(role) };
            assert_eq!(routed(workload, policy), expected, "{workload:?}, {policy:?}");
        }
    }
}
