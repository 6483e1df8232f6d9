//! Reviewers: which ones a change needs, all at once, on a worktree that is put back afterwards.

use std::collections::{BTreeMap, BTreeSet};

use crate::crew::answers::plan::Slice;
use crate::crew::answers::{Finding, Review, Severity};
use crate::crew::config::routing::Demand;
use crate::crew::git::branch_ref;
use crate::crew::git::remote::tracking_ref;
use crate::crew::record::ledger::{Progress, Stage};
use crate::crew::record::recorder::Run;
use crate::crew::task::recon::{Category, first_word};
use crate::crew::task::risk::{Change, Risk};
use crate::crew::worker::prompt::{Brief, Work};
use crate::crew::worktree::{READING_ROOM, Worktree};
use crate::error::Result;
use crate::state::roster::Role;
use crate::threads;

const WHOLE: &str = "review";

pub struct Subject<'s> {
    pub slice: &'s str,
    pub worktree: &'s Worktree<'s>,
    pub head: &'s str,
    pub change: &'s Change,
    pub risk: Risk,
}

/// `PASS`, `CONCERNS: 2 P1` or `FAIL: 1 P0`.
pub fn verdict<'f>(findings: impl Iterator<Item = &'f Finding> + Clone) -> String {
    let count = |severity| findings.clone().filter(|finding| finding.severity == severity).count();
    match (count(Severity::P0), count(Severity::P1)) {
        (0, 0) => "PASS".into(),
        (0, serious) => format!("CONCERNS: {serious} P1"),
        (fatal, _) => format!("FAIL: {fatal} P0"),
    }
}

impl<'r> Run<'r> {
    pub fn reviewers_for(&self, change: &Change, risk: Risk) -> BTreeSet<Role> {
        let category = self.read(|ledger| ledger.recon.category);
        let is_worth_a_look =
            matches!(category, Category::Design | Category::Review) || change.is_large() || risk != Risk::None;
        let specialists = self.crew.cast.added().into_iter().chain(is_worth_a_look.then_some(Role::DesignReviewer));
        let always = [Role::CodeReviewer].into_iter().chain((risk != Risk::None).then_some(Role::SecurityReviewer));
        always.chain(specialists.filter(|role| change.concerns(*role))).collect()
    }

    /// `tell` adds what the reviewers need to know besides the change.
    pub fn review(
        &self,
        subject: &Subject<'_>,
        roles: BTreeSet<Role>,
        tell: impl Fn(Brief) -> Brief + Sync,
    ) -> Result<BTreeMap<Role, Review>> {
        let Subject { slice, worktree, head, change, risk } = *subject;
        let reviews: BTreeMap<Role, Review> = self.once(&format!("{slice}/reviews/{head}"), || {
            worktree.restore(head)?;
            let roles = Vec::from_iter(roles);
            let answers = threads::map_on(roles.len(), &roles, |&role| {
                let demand = Demand { is_large: change.is_large(), risk, ..Demand::of(role) };
                let brief = tell(Brief::new(demand, Work::Review, Some(slice))).with_change("The change", change);
                Ok((role, self.ask(&format!("{slice}/{role}/{head}"), &brief, worktree.path(), |_| None)?))
            });
            worktree.restore(head)?;
            answers.into_iter().collect()
        })?;
        for (role, Review { findings, .. }) in &reviews {
            if let Some(worst) =
                findings.iter().filter(|finding| finding.blocks()).min_by_key(|finding| finding.severity)
            {
                let word = if worst.severity == Severity::P0 { "FAIL" } else { "CONCERNS" };
                self.flag(format!("{role} {word} on {slice}: {worst}"))?;
            }
        }
        let latest = reviews.iter().map(|(role, review)| (*role, review.findings.clone()));
        self.record_slice(slice, |progress| progress.reviews.extend(latest))?;
        Ok(reviews)
    }

    /// `pack crew review`: what a named branch has that the trunk has not, or else the checkout with its uncommitted work.
    pub fn review_checkout(&'r self) -> Result<()> {
        let topic = first_word(&self.order.task).1;
        let (start, head) = self.once("review/snapshot", || {
            let trunks = [tracking_ref("HEAD"), branch_ref("main"), branch_ref("master")];
            let named = [branch_ref(topic), tracking_ref(topic)].iter().find_map(|branch| self.git.resolve(branch));
            let head = named.map_or_else(|| self.git.snapshot(&self.crew.checkout.index_file(), &self.folder), Ok)?;
            let fork = trunks.iter().find_map(|trunk| self.git.run(&["merge-base", &head, trunk]).ok());
            Ok((fork.unwrap_or_else(|| self.read(|ledger| ledger.start.clone())), head))
        })?;
        let change = self.git.change(&start, &head)?;
        if change.files.is_empty() && topic.is_empty() {
            let nothing = "Nothing differs from the main branch, so nothing was reviewed.";
            return self.record(|ledger| ledger.notes = Some((nothing.into(), String::new())));
        }
        let worktree = self.open_worktree(READING_ROOM, None, &head)?;
        let risk = self.record(|ledger| {
            let slice = Slice { id: WHOLE.into(), title: ledger.order.title(), ..Slice::default() };
            let progress = Progress::new(slice, ledger.base.clone());
            ledger.slices = vec![Progress { stage: Stage::Reviewing, files: change.files.clone(), ..progress }];
            ledger.recon.risk.or(change.risk())
        })?;
        let job = match change.files.is_empty() {
            true => "Nothing differs from the main branch. Review the code that the task names, as it stands.",
            false => "Review this work in progress, and whatever else the task names.",
        };
        let subject = Subject { slice: WHOLE, worktree: &worktree, head: &head, change: &change, risk };
        let reviews = self.review(&subject, self.reviewers_for(&change, risk), |brief| brief.with("Your job", job))?;
        let blockers = reviews.into_values().flat_map(|review| review.findings).filter(Finding::blocks).collect();
        self.record_slice(WHOLE, |progress| (progress.stage, progress.blockers) = (Stage::Reviewed, blockers))
    }
}
