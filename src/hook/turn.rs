//! A turn's start and end: verification, and how often an agent may be sent back.
//!
//! The agents' own limits are missing or reset by any tool call, so we count for ourselves.

use std::time::{Duration, Instant};

use super::Dispatch;
use super::active::ActivePack;
use super::session::Turn;
use crate::adapters::{Decision, Reply};
use crate::error::Result;
use crate::manifest::{HookEvent, Verification};
use crate::text;
use crate::verify::{self, Outcome, Purpose, Snapshot};

const MAX_FAILED_CHECKS: u32 = 3;
const MAX_HOOK_BLOCKS: u32 = 8;

impl Dispatch<'_> {
    /// The packs whose verification is approved here.
    fn checking_packs(&self) -> impl Iterator<Item = &ActivePack> {
        self.packs().filter(|pack| pack.may_check(self.project.as_ref()) == Some(true))
    }

    pub(super) fn approved_checks(&self) -> Vec<&Verification> {
        self.checking_packs().filter_map(|pack| Some(&pack.checks.as_ref()?.commands)).collect()
    }

    fn is_checking(&self) -> bool {
        !self.approved_checks().is_empty()
            || (self.project.is_some() && self.own_checks().is_ok_and(|own| !own.commands.commands().is_empty()))
    }

    fn minds_stops(&self) -> bool {
        self.is_checking() || self.packs().flat_map(|pack| &pack.hooks).any(|hook| hook.event == HookEvent::Stop)
    }

    pub(super) fn session_key(&self) -> String {
        format!("{} {} {}", self.agent.id, self.occasion.session, self.occasion.start.display())
    }

    fn set_baseline(&self, turn: &mut Turn) {
        if !turn.is_open && self.is_checking() {
            turn.baseline = Some((self.root().to_owned(), Snapshot::take(self.root())));
        }
    }

    /// Some agents report no prompt, or report the start after it.
    pub(super) fn begin_session(&self) -> Result<()> {
        if !self.is_checking() {
            return Ok(());
        }
        let mut turn = Turn::load(&self.env.dirs, &self.session_key());
        self.set_baseline(&mut turn);
        turn.save(&self.env.dirs, &self.session_key())
    }

    pub(super) fn prompt(&self) -> Result<Reply> {
        if self.minds_stops() {
            let mut turn = Turn::load(&self.env.dirs, &self.session_key());
            let prompt = self.occasion.fields.get("prompt").and_then(|prompt| prompt.as_str()).unwrap_or_default();
            if turn.sent_back_with.as_ref().is_some_and(|reason| prompt.contains(reason)) {
                return Ok(Reply::default());
            }
            self.set_baseline(&mut turn);
            Turn { baseline: turn.baseline, is_open: true, ..Turn::default() }
                .save(&self.env.dirs, &self.session_key())?;
        }
        Ok(self.run_hooks(&[]))
    }

    pub(super) fn stop(&self) -> Result<Reply> {
        if !self.minds_stops() {
            return Ok(Reply::default());
        }
        let mut turn = Turn::load(&self.env.dirs, &self.session_key());
        let mut reply = self.run_hooks(&[("stop_hook_active", turn.sent_back_with.is_some().into())]);
        if reply.decision == Decision::Deny {
            turn.hook_blocks += 1;
            if turn.hook_blocks > MAX_HOOK_BLOCKS {
                reply.notices.push(format!(
                    "A pack's Stop hook has sent the agent back {MAX_HOOK_BLOCKS} times in a row, and is overruled."
                ));
                (reply.decision, reply.reasons) = (Decision::Pass, Vec::new());
            }
        }
        reply.join(self.check(&mut turn)?);
        if reply.decision == Decision::Deny {
            turn.sent_back_with = reply
                .reasons
                .first()
                .and_then(|reason| reason.trim().lines().next())
                .map(|line| line.chars().take(200).collect());
            turn.is_open = true;
        } else {
            turn = Turn { baseline: turn.baseline, ..Turn::default() };
        }
        // If the count cannot be saved, the error lets the agent stop, where a block could loop for ever.
        turn.save(&self.env.dirs, &self.session_key())?;
        Ok(reply)
    }

    fn check(&self, turn: &mut Turn) -> Result<Reply> {
        let (checks, root) = (self.approved_checks(), self.root());
        if !self.is_checking() {
            return Ok(Reply::default());
        }
        let now = Snapshot::take(root);
        // With no baseline, the pack came in mid-session, or the agent has changed worktree.
        let baseline = turn.baseline.as_ref().filter(|(known, _)| known == root);
        let touched = baseline.map_or_else(|| now.uncommitted(), |(_, earlier)| now.changed_since(earlier, root));
        if touched.is_empty() {
            return Ok(Reply::default());
        }
        let mut reply = Reply::default();
        match self.first_failure(&checks, &touched)? {
            Some(failed) if turn.failed_checks < MAX_FAILED_CHECKS => {
                turn.failed_checks += 1;
                let mut reason =
                    format!("Verification failed: `{}` {}. Fix that before you finish.", failed.line(), failed.status);
                if !failed.output.is_empty() {
                    reason += &format!(" The end of its output:\n\n{}", failed.output);
                }
                return Ok(Reply::decided(Decision::Deny, reason));
            }
            Some(failed) => reply.notices.push(format!(
                "`{}` still fails after {MAX_FAILED_CHECKS} tries, so the agent was allowed to stop.",
                failed.line()
            )),
            None => turn.failed_checks = 0,
        }
        // Taken again, so that what the commands themselves wrote is no change.
        turn.baseline = Some((root.to_owned(), Snapshot::take(root)));
        Ok(reply)
    }

    fn first_failure(&self, checks: &[&Verification], touched: &[String]) -> Result<Option<Outcome>> {
        let own = self.own_checks()?;
        let deadline = Instant::now() + own.timeout;
        let names = text::join(self.checking_packs().map(ActivePack::name), ",");
        let mut outcomes =
            verify::commands(checks, own, self.root(), Purpose::Turn(touched)).into_iter().map(|words| {
                let limit = deadline.saturating_duration_since(Instant::now()).max(Duration::from_secs(1));
                let outcome = verify::run(&words, self.root(), limit, |_| {});
                self.log(
                    &names,
                    "verification",
                    if outcome.passed { "passed" } else { "failed" },
                    &format!("{} {}", words[own.wrapper.len()], outcome.status),
                );
                outcome
            });
        Ok(outcomes.find(|outcome| !outcome.passed))
    }
}
