//! The reviews of one slice, across its fix rounds.

use std::collections::{BTreeMap, BTreeSet};

use super::build::SliceBuild;
use super::context::SliceContext;
use crate::crew::answers::Finding;
use crate::crew::markdown::bullets;
use crate::crew::record::ledger::Stage;
use crate::crew::review::{self, Subject};
use crate::crew::worker::prompt::Brief;
use crate::error::Result;
use crate::state::roster::Role;
use crate::verify::Outcome;

/// What a slice's reviewers have said so far.
#[derive(Default)]
pub struct Reviews {
    /// Those that have found nothing blocking.
    satisfied: BTreeSet<Role>,
    /// Those that want a person to see the slice, and why.
    escalations: BTreeMap<Role, String>,
}

impl Reviews {
    /// Has the latest commit reviewed, and returns what blocks it.
    ///
    /// Solo work needs none while it is small and checked. The code and security reviewers see every version.
    /// A specialist that was satisfied once is not asked again.
    pub fn run(&mut self, build: &SliceBuild<'_>) -> Result<Vec<Finding>> {
        let diff = build.diff()?;
        let is_plain = build.has_checks() && !diff.is_large() && build.resolution.is_none() && build.retries.is_empty();
        if build.is_solo() && is_plain && build.recorded(|record| record.reviews.is_empty()) {
            return Ok(Vec::new());
        }
        build.enter(Stage::Reviewing)?;
        let SliceContext { settings, recorder, workers, .. } = build.context;
        let mut roles = review::reviewers(&diff, build.risk, build.recon.category, settings.squads.specialists());
        roles.retain(|role| {
            matches!(role, Role::CodeReviewer | Role::SecurityReviewer) || !self.satisfied.contains(role)
        });

        let evidence = build.reports.evidence.values().map(|given| format!("{}: {}", given.criterion, given.evidence));
        let evidence = bullets(evidence);
        let checks = build.recorded(|record| bullets(record.checks.iter().map(Outcome::line)));
        let earlier = build.recorded(|record| bullets(record.fixes.iter().flatten()));
        let describe = |brief: Brief| {
            let brief = build.describe(brief);
            build
                .resolution
                .iter()
                .fold(brief, |brief, diff| brief.with_diff("How a merge conflict was settled", diff))
                .with("The executor's evidence, which you should doubt", &evidence)
                .with("Checks that have passed", &checks)
                .with("Earlier findings: confirm that each is fixed", &earlier)
        };
        let subject = Subject {
            slice: &build.slice.id,
            steps: &build.steps,
            worktree: &build.worktree,
            head: &build.head,
            diff: &diff,
            risk: build.risk,
        };
        let mut blockers = Vec::new();
        for (role, review) in review::review(recorder, workers, subject, roles, describe)? {
            if !review.findings.iter().any(Finding::blocks) {
                self.satisfied.insert(role);
            }
            if let Some(why) = review.escalate.filter(|why| !why.trim().is_empty()) {
                self.escalations.insert(role, why);
            }
            blockers.extend(review.findings.into_iter().filter(Finding::blocks));
        }
        Ok(blockers)
    }

    /// Why a reviewer wants a person to see the slice before it merges, if one does.
    pub fn escalation(&self) -> Option<String> {
        self.escalations.first_key_value().map(|(role, why)| format!("the {role} says: {why}"))
    }
}
