//! The card that ends a run: at most 8 lines, which call nothing done that is not.

use std::collections::BTreeSet;
use std::time::Duration;

use crate::crew::record::ledger::{Ledger, Progress, Stage, State};
use crate::crew::review::verdict;
use crate::crew::task::recon::{Category, Formation};
use crate::sys::duration;
use crate::text;

const MAX_LINE: usize = 240;

impl Ledger {
    fn at(&self, stage: Stage) -> impl Iterator<Item = &Progress> + Clone {
        self.slices.iter().filter(move |progress| progress.stage == stage)
    }

    /// What failed and where, if anything did.
    pub fn trouble(&self) -> Option<String> {
        let named = |stage| {
            Some(text::join(self.at(stage).map(|progress| &progress.slice.id), ", ")).filter(|ids| !ids.is_empty())
        };
        let slices = [Stage::Flagged, Stage::Halted, Stage::Skipped]
            .into_iter()
            .find_map(|stage| Some(format!("{} {stage}", named(stage)?)));
        let found = self.at(Stage::Reviewed).any(|progress| !progress.blockers.is_empty());
        match self.state {
            State::Running | State::Interrupted | State::Stopped => {
                Some(format!("{}: {}", self.state, self.order.title()))
            }
            _ => self.failure.as_ref().map(|failure| failure.what.clone()).or_else(|| {
                let what = slices.or(found.then(|| "the review found what must be fixed".into()))?;
                Some(format!("{what}: {}", self.title()))
            }),
        }
    }

    pub fn is_all_merged(&self) -> bool {
        self.trouble().is_none() && !self.slices.is_empty() && self.at(Stage::Merged).count() == self.slices.len()
    }

    fn title(&self) -> String {
        self.plan.as_ref().map_or_else(|| self.order.title(), |plan| text::shorten(&plan.goal, 60).into_owned())
    }

    /// Where the work is now.
    fn whereabouts(&self) -> Option<String> {
        let built: Vec<_> = self.slices.iter().filter(|progress| !progress.files.is_empty()).collect();
        let requests = self.at(Stage::Merged).filter_map(|progress| Some(format!("#{}", progress.pull_request?)));
        match (&built[..], self.at(Stage::Merged).count(), text::join(requests, ", ")) {
            _ if self.state == State::Planned => {
                Some(format!("plan approved, {}", text::count(self.slices.len(), "slice")))
            }
            ([], ..) => None,
            ([only], 0, _) => Some(only.branch.clone()),
            (_, 0, _) => Some(format!("{} branches", built.len())),
            (_, merged, _) if merged < self.slices.len() => {
                Some(format!("{merged} of {} slices merged", self.slices.len()))
            }
            (.., requests) if requests.is_empty() => Some(format!("merged into {}", self.base)),
            (.., requests) => Some(format!("merged PR {requests}")),
        }
    }

    fn verify_line(&self) -> Option<String> {
        let checks = self.slices.iter().flat_map(|progress| &progress.checks);
        let was_built = self.slices.iter().any(|progress| progress.head.is_some());
        let passed = text::join(BTreeSet::from_iter(checks.clone().map(|outcome| outcome.line())), ", ");
        Some(match checks.clone().find(|outcome| !outcome.passed) {
            Some(failed) => format!("verify: {} → {}", failed.line(), failed.status),
            None if passed.is_empty() => {
                was_built.then(|| "verify: nothing ran; this project has no approved verification".into())?
            }
            None => format!("verify: {passed} → passed"),
        })
    }

    fn review_line(&self) -> Option<String> {
        let roles = BTreeSet::from_iter(self.slices.iter().flat_map(|progress| progress.reviews.keys()));
        let relay = (self.formation == Some(Formation::Relay)).then(|| "relay".to_owned());
        let clauses =
            BTreeSet::from_iter(self.slices.iter().filter_map(|progress| progress.formation.clone()).chain(relay));
        let found = verdict(self.slices.iter().flat_map(|progress| &progress.blockers));
        let is_unfinished =
            self.slices.iter().any(|progress| !progress.has_passed_gate && progress.stage != Stage::Reviewed);
        let found = if found == "PASS" && is_unfinished { "not finished" } else { &found };
        let roles = (!roles.is_empty()).then(|| format!("review: {found} — {}", text::join(roles, ", ")))?;
        Some(text::join([roles].into_iter().chain(clauses), " · "))
    }

    /// What needs the person, the most pressing first.
    pub fn open_flags(&self) -> Vec<String> {
        let mut flags = Vec::from_iter(self.failure.as_ref().map(|failure| failure.why.clone()));
        let is_called_off = matches!(self.state, State::Interrupted | State::Stopped);
        for stage in [Stage::Flagged, Stage::Halted, Stage::Escalated, Stage::Skipped, Stage::Unchanged] {
            let name = |progress: &Progress| {
                if self.slices.len() > 1 { format!("{} ", progress.slice.id) } else { String::new() }
            };
            let shown = self.at(stage).filter(|_| !(stage == Stage::Halted && is_called_off));
            flags.extend(shown.map(|progress| {
                format!("{}{stage}: {}", name(progress), progress.detail.lines().next().unwrap_or_default())
            }));
        }
        flags.extend(self.at(Stage::Reviewed).flat_map(|progress| &progress.blockers).map(ToString::to_string));
        flags.extend(
            self.at(Stage::Escalated).filter_map(|progress| Some(format!("PR #{} ready", progress.pull_request?))),
        );
        flags.extend(self.at(Stage::Ready).map(|progress| progress.detail.clone()));
        flags
    }

    fn next_step(&self) -> Option<String> {
        let resume = format!("pack crew resume {}", self.id);
        let remedy = self.failure.as_ref().map(|failure| failure.remedy.clone());
        if self.state != State::Finished {
            return remedy.or(self.slices.iter().find_map(|progress| progress.remedy.clone())).or(Some(resume));
        }
        let by_hand = self.at(Stage::Flagged).next().map(|progress| match progress.files.is_empty() {
            true => "read the report, and run it again with what it lacked".into(),
            false => format!("read the report, and finish {} by hand", progress.branch),
        });
        let unmerged = self.slices.iter().find(|progress| matches!(progress.stage, Stage::Escalated | Stage::Ready));
        let merge = unmerged.map(|progress| match (progress.pull_request, progress.stage) {
            (Some(number), Stage::Ready) => format!("merge PR #{number}"),
            (Some(number), _) => format!("review and merge PR #{number}"),
            (None, _) => format!("review {0}, then git merge --no-ff {0}", progress.branch),
        });
        let to_fix = (self.recon.category == Category::Review && self.trouble().is_some())
            .then(|| "fix what the report lists".into());
        remedy.or(by_hand).or(merge).or(to_fix)
    }

    /// `report` is the report's path as it is to be shown.
    pub fn card(&self, report: &str) -> Vec<String> {
        let files = BTreeSet::from_iter(self.slices.iter().flat_map(|progress| &progress.files)).len();
        let fields = [
            Some(self.trouble().map_or_else(|| format!("✓ {}", self.title()), |trouble| format!("✗ {trouble}"))),
            Some(self.recon.level.to_string()),
            (files > 0).then(|| text::count(files, "file")),
            self.whereabouts(),
            Some(duration::spell(Duration::from_millis(self.millis))),
        ];
        // A run that failed as a whole has nothing to count.
        let shown = if self.failure.is_some() && self.slices.is_empty() { 1 } else { fields.len() };
        let mut flags = self.open_flags();
        let rest = flags.split_off(flags.len().min(1));
        flags.extend((!rest.is_empty()).then(|| rest.join(" · ")));
        let lines = [text::join(fields.into_iter().take(shown).flatten(), "  ·  ")].into_iter();
        let lines = lines
            .chain(self.notes.as_ref().map(|(summary, _)| summary.clone()))
            .chain(self.verify_line())
            .chain(self.review_line());
        let lines = lines.chain(flags.into_iter().map(|flag| format!("⚑ {flag}")));
        let lines = lines.map(|line| text::shorten(&text::one_line(&line), MAX_LINE).into_owned());
        lines.chain([format!("Open: {report}")]).chain(self.next_step().map(|next| format!("Next: {next}"))).collect()
    }
}
