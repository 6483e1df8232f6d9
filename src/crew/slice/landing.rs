//! Integration, one slice at a time. Git is asked first whether each step has already happened.

use super::{Bench, Setback, Step};
use crate::crew::answers::Finding;
use crate::crew::git::branch_ref;
use crate::crew::git::remote::{Checks, tracking_ref};
use crate::crew::record::ledger::{Progress, Stage};
use crate::crew::record::recorder::Run;
use crate::crew::worker::prompt::bullets;
use crate::error::{Code, Error, Result};
use crate::state::roster::Integration;
use crate::text;
use crate::threads::locked;

pub enum Landing {
    Ended(Stage, String),
    /// It fails its checks now that the base is merged in.
    Broken(Vec<Finding>),
}

impl Run<'_> {
    fn merges_remotely(&self) -> bool {
        self.read(|ledger| ledger.integration == Integration::Auto && ledger.is_on_trunk)
    }

    /// Where merges happen on the remote, the local branch may lag.
    pub(super) fn base_tip(&self) -> Result<String> {
        let base = self.read(|ledger| ledger.base.clone());
        let gone = || Error::new(Code::NotFound, format!("the branch {base} is gone"));
        let local = self.git.resolve(&branch_ref(&base)).ok_or_else(gone)?;
        let remote = self.merges_remotely().then(|| self.git.resolve(&tracking_ref(&base))).flatten();
        Ok(remote.filter(|remote| !self.git.is_ancestor(remote, &local)).unwrap_or(local))
    }

    /// Moves the base forward. Git refuses if that would touch uncommitted work, or if the base has moved.
    fn advance_base(&self, commit: &str) -> Result<()> {
        let (base, _alone) = (self.read(|ledger| ledger.base.clone()), locked(&self.structure));
        let Some(holder) = self.git.holder_of(&base)? else {
            let refspec = format!("{commit}:{}", branch_ref(&base));
            return self
                .git
                .run(&[
                    "fetch",
                    "--quiet",
                    "--no-tags",
                    "--no-write-fetch-head",
                    "--no-recurse-submodules",
                    ".",
                    &refspec,
                ])
                .map(drop);
        };
        let mut in_the_way = holder.changed_files("HEAD", commit)?;
        let dirty = holder.paths(&[
            "--no-optional-locks",
            "status",
            "--porcelain",
            "-z",
            "--untracked-files=all",
            "--no-renames",
        ])?;
        in_the_way.retain(|path| dirty.iter().any(|line| line.get(3..) == Some(path)));
        if !in_the_way.is_empty() {
            return Err(Error::failed(format!("your uncommitted changes to {} are in the way", in_the_way.join(", ")))
                .hint(format!("commit or stash them, then pack crew resume {}", self.id)));
        }
        let flags = [
            "--quiet",
            "--ff-only",
            "--no-autostash",
            "--no-overwrite-ignore",
            "--no-squash",
            "--no-verify-signatures",
        ];
        holder.run(&[&["merge"], &flags[..], &[commit]].concat()).map(drop)
    }
}

impl Bench<'_> {
    pub(super) fn land(&mut self) -> Step<Landing> {
        self.enter(Stage::Landing)?;
        let run = self.run;
        let _alone = locked(&run.landing);
        run.refuse_if_cancelled()?;
        let (mode, base) = run.read(|ledger| (ledger.integration, ledger.base.clone()));
        let mut unmerged: Vec<Progress> =
            run.read(|ledger| self.slice.depends_on.iter().filter_map(|id| ledger.progress(id).cloned()).collect());
        unmerged.retain(|other| other.stage != Stage::Merged);
        let is_on_base = |tip: &str| run.git.is_ancestor(&self.start, tip);
        if unmerged.is_empty() && !is_on_base(&branch_ref(&base)) && !is_on_base(&run.base_tip()?) {
            return Err(Setback::Flag(format!(
                "{base} was rewritten meanwhile, and this would bring the old commits back"
            )));
        }
        let would_merge = matches!(mode, Integration::Local | Integration::Auto);
        let waits = unmerged
            .iter()
            .find(|other| would_merge || other.stage == Stage::Escalated)
            .map(|other| format!("it builds on {}, which is not merged", other.slice.id));
        let hold = self.escalation()?.or(waits);
        match (mode, hold) {
            (Integration::Local, None) => self.merge_locally(&base),
            (Integration::Local, Some(why)) => Ok(Landing::Ended(Stage::Escalated, why)),
            (Integration::Auto, None) if run.merges_remotely() => self.merge_on_green(&base),
            (Integration::Auto, hold) if !run.merges_remotely() => match hold.or(self.unchecked()) {
                Some(why) => Ok(Landing::Ended(Stage::Escalated, why)),
                None => self.merge_locally(&base).and_then(|landing| match landing {
                    Landing::Ended(..) => Ok(run.push(&branch_ref(&base), &base).map(|()| landing)?),
                    broken => Ok(broken),
                }),
            },
            (_, hold) => {
                // A pull request shows only its own slice if it goes into the branch that it builds on.
                let below = unmerged.iter().find(|other| other.head.as_ref() == Some(&self.start));
                let mut said = self.publish(below.map_or(&base, |other| &other.branch), mode > Integration::Push)?.1;
                if below.is_none() && !unmerged.is_empty() {
                    said +=
                        &format!(", with {} in it", text::join(unmerged.iter().map(|other| &other.slice.id), " and "));
                }
                Ok(hold.map_or(Landing::Ended(Stage::Ready, said), |why| Landing::Ended(Stage::Escalated, why)))
            }
        }
    }

    /// With nothing run, nothing is green.
    fn unchecked(&self) -> Option<String> {
        let has_checks =
            self.run.read(|ledger| ledger.progress(&self.slice.id).is_some_and(|own| !own.checks.is_empty()));
        (!has_checks).then(|| "no check has run on it".into())
    }

    /// Merges the base in and checks again, until it holds the base's tip. `start` is then that tip.
    fn catch_up(&mut self, base: &str) -> Step<Vec<Finding>> {
        loop {
            let (step, tip) = (self.step("catch-up", &self.head), self.run.base_tip()?);
            if !self.run.has_done(&step) && self.run.git.is_ancestor(&tip, &self.head) {
                return Ok(Vec::new());
            }
            self.start = self.take_in(&step, &tip, base)?;
            let failures = self.verify()?;
            if !failures.is_empty() {
                return Ok(failures);
            }
        }
    }

    fn is_merged(&self) -> Result<bool> {
        Ok(self.run.git.is_ancestor(&self.head, &self.run.base_tip()?))
    }

    fn merge_locally(&mut self, base: &str) -> Step<Landing> {
        while !self.is_merged()? {
            let failures = self.catch_up(base)?;
            let tip = self.run.base_tip()?;
            if !failures.is_empty() {
                return Ok(Landing::Broken(failures));
            } else if self.run.git.is_ancestor(&tip, &self.head) {
                // The slice holds the base, so the merge has exactly the files that were checked.
                let message = format!("Merge branch '{}'\n\n{}", self.branch, self.slice.title);
                let merge =
                    self.run.git.commit_tree(&format!("{}^{{tree}}", self.head), &[&tip, &self.head], &message)?;
                let advanced = self.run.advance_base(&merge);
                if self.run.base_tip()? == tip {
                    advanced?;
                }
            }
        }
        Ok(Landing::Ended(Stage::Merged, format!("merged into {base}")))
    }

    /// Pushes the branch, and opens its pull request if that is wanted and there is a `gh`.
    fn publish(&self, into: &str, wants_request: bool) -> Result<(Option<u64>, String)> {
        self.run.push(&self.head, &self.branch)?;
        if !wants_request || self.run.crew.env().which("gh").is_none() {
            return Ok((None, format!("{} pushed", self.branch)));
        }
        let progress = self.run.read(|ledger| ledger.progress(&self.slice.id).cloned());
        let (checks, reviews) = progress.map(|progress| (progress.checks, progress.reviews)).unwrap_or_default();
        let facts = checks.iter().map(|outcome| format!("`{}` passed", outcome.line()));
        let facts = facts.chain(reviews.keys().map(|role| format!("The {role}, a model, found nothing that blocks")));
        let body = format!(
            "{}\n\n{}\n",
            text::join(self.checkpoint.iter().filter_map(|note| note.lines().next()), "\n"),
            bullets(facts)
        );
        let number = self.run.once(&self.step("pull-request", 1), || {
            self.run.open_pull_request(&self.branch, into, &self.slice.title, &body)
        })?;
        self.note(|progress| progress.pull_request = Some(number))?;
        Ok((Some(number), format!("PR #{number} ready")))
    }

    fn merge_on_green(&mut self, base: &str) -> Step<Landing> {
        let run = self.run;
        run.fetch(base)?;
        let is_merged = |bench: &Self| run.git.is_ancestor(&bench.head, &tracking_ref(base));
        if !is_merged(self) {
            let failures = self.catch_up(base)?;
            if !failures.is_empty() {
                return Ok(Landing::Broken(failures));
            }
            let (number, said) = self.publish(base, true)?;
            let Some(number) = number else { return Ok(Landing::Ended(Stage::Ready, said)) };
            let hold = match run.git.is_ancestor(&self.start, &tracking_ref(base)) {
                false => Some(format!("{base} has commits that origin has not, and merging would take them too")),
                true => match run.wait_for_checks(number)? {
                    Checks::Green => None,
                    Checks::Absent => self.unchecked(),
                    Checks::NotGreen(why) => Some(why),
                },
            };
            if let Some(why) =
                hold.or_else(|| run.merge_pull_request(number, &self.head).err().map(|error| error.to_string()))
            {
                run.refuse_if_cancelled()?;
                return Ok(Landing::Ended(Stage::Escalated, why));
            }
            run.fetch(base)?;
            if !is_merged(self) {
                return Ok(Landing::Ended(Stage::Ready, format!("PR #{number} is queued to merge")));
            }
        }
        run.delete_remote_branch(&self.branch);
        if let Err(error) = run.base_tip().and_then(|tip| run.advance_base(&tip)) {
            run.crew.watcher.warn(&format!("your {base} stays behind origin: {error}"));
        }
        let number = run.recall::<u64>(&self.step("pull-request", 1))?;
        Ok(Landing::Ended(
            Stage::Merged,
            number.map_or(format!("merged into {base}"), |number| format!("merged PR #{number}")),
        ))
    }
}
