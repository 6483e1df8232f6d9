//! Which formation and which roles a run gets.

use std::collections::BTreeSet;

use crate::crew::task::recon::{Category, Recon, Transport};
use crate::crew::task::request::{Formation, Level};
use crate::crew::task::risk::Risk;
use crate::state::roster::Role;

/// What the project and the profile make possible.
#[derive(Clone, Copy, Default)]
pub struct Conditions {
    pub has_test_runner: bool,
    /// There is an approved command that checks each change.
    pub has_verification: bool,
    /// The profile prefers speed.
    pub is_quick: bool,
}

/// Why `formation` cannot be used in this run, if it cannot.
pub fn misfit(formation: Formation, recon: &Recon, conditions: Conditions) -> Option<&'static str> {
    match formation {
        _ if matches!(recon.category, Category::Review | Category::Research) => Some("this run builds nothing"),
        Formation::Gauntlet if !conditions.has_test_runner => Some("this project has no test runner"),
        Formation::Gauntlet if recon.risk != Risk::None => None,
        _ if conditions.is_quick => Some("your profile's `thinkingDepth` is `quick`"),
        Formation::Duel if !conditions.has_verification => Some("it needs an approved verification to decide it"),
        Formation::Relay if !recon.has_planner => Some("it needs two slices that share an interface"),
        _ => None,
    }
}

/// The formation that was `asked` for if it fits, else the gauntlet for risky work.
pub fn formation(asked: Option<Formation>, recon: &Recon, conditions: Conditions) -> Option<Formation> {
    let by_risk = (recon.risk != Risk::None).then_some(Formation::Gauntlet);
    [asked, by_risk].into_iter().flatten().find(|formation| misfit(*formation, recon, conditions).is_none())
}

/// The roles that the run is expected to call, in the order of their turns. The diffs decide the reviewers in the end.
pub fn expected(
    recon: &Recon,
    formation: Option<Formation>,
    conditions: Conditions,
    mut specialists: BTreeSet<Role>,
) -> Vec<Role> {
    let (is_crew, category) = (recon.transport != Transport::Solo, recon.category);
    let reviews = is_crew && (category.builds() || category == Category::Review);
    let is_gated = category.builds() && recon.risk != Risk::None && conditions.has_test_runner;
    let roles = [
        (Role::Scout, recon.has_planner && recon.level > Level::Low),
        (Role::Planner, recon.has_planner || category == Category::Research),
        (Role::PlanReviewer, recon.has_planner),
        (Role::UiPrototyper, is_crew && category == Category::Design),
        (Role::Executor, category.builds()),
        (Role::Adversary, formation == Some(Formation::Gauntlet) || is_gated),
        (Role::CodeReviewer, reviews),
        (Role::DesignReviewer, reviews && category == Category::Design),
        (Role::SecurityReviewer, reviews && recon.risk != Risk::None),
    ];
    let mut roles: Vec<_> = roles.into_iter().filter_map(|(role, is_in)| is_in.then_some(role)).collect();
    if reviews {
        specialists.retain(|role| !roles.contains(role));
        roles.extend(specialists);
    }
    roles
}

#[cfg(test)]
mod tests {
    use Formation::{Duel, Gauntlet, Relay};

    use super::*;
    use crate::crew::task::request::RunRequest;
    use crate::text;

    const ABLE: Conditions = Conditions { has_test_runner: true, has_verification: true, is_quick: false };

    fn recon(level: Level, task: &str) -> Recon {
        Recon::at_level(level, String::new(), &RunRequest { task: task.into(), ..RunRequest::default() }, false)
    }

    #[test]
    fn a_formation_that_does_not_fit_gives_way_to_what_risk_calls_for() {
        let (quick, unverified) =
            (Conditions { is_quick: true, ..ABLE }, Conditions { has_verification: false, ..ABLE });
        for (task, asked, conditions, expected) in [
            ("Add a menu", None, ABLE, None),
            ("Add a menu", Some(Duel), ABLE, Some(Duel)),
            ("Add a menu", Some(Duel), unverified, None),
            ("Add a menu", Some(Gauntlet), quick, None),
            ("Add a menu", Some(Relay), ABLE, None),
            ("Add a menu and add a page", Some(Relay), ABLE, Some(Relay)),
            ("Rotate the tokens", None, ABLE, Some(Gauntlet)),
            ("Rotate the tokens", None, Conditions::default(), None),
            ("Rotate the tokens", Some(Duel), ABLE, Some(Duel)),
            ("Rotate the tokens", Some(Duel), quick, Some(Gauntlet)),
            ("review the tokens", Some(Gauntlet), ABLE, None),
        ] {
            assert_eq!(formation(asked, &recon(Level::Low, task), conditions), expected, "{task}, with {asked:?}");
        }
    }

    #[test]
    fn roles_follow_the_level_the_category_and_the_risk() {
        for (level, task, roles) in [
            (Level::Low, "Add a menu", "executor"),
            (Level::Low, "Compare two parsers", "planner"),
            (Level::Low, "review", "code-reviewer seo-reviewer"),
            (Level::Low, "Rotate the tokens", "executor adversary code-reviewer security-reviewer seo-reviewer"),
            (Level::Medium, "Add a menu", "scout planner plan-reviewer executor code-reviewer seo-reviewer"),
        ] {
            let expected = expected(&recon(level, task), None, ABLE, [Role::SeoReviewer].into());
            assert_eq!(text::join(expected, " "), roles, "{task}");
        }
    }
}
