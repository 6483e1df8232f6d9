//! What the dispatcher remembers between one event of a session and the next.
//!
//! The agents' own limits on being sent back are missing or reset by any tool call, so we count for ourselves.

use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::adapters::{Decision, Reply};
use crate::error::Result;
use crate::files;
use crate::files::stored::Stored;
use crate::sys::{Digest, Dirs};
use crate::verify::Snapshot;

const KEPT_FOR: Duration = Duration::from_secs(7 * 24 * 60 * 60);
const MAX_HOOK_BLOCKS: u32 = 8;
/// How much of a reason is kept, to know it again as a prompt.
const REASON_CHARACTERS: usize = 200;

/// The state of a session's current turn, from a prompt to the stop that is let through.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Turn {
    /// The worktree, and its files as the turn began or as they last passed.
    pub baseline: Option<(PathBuf, Snapshot)>,
    /// Whether it has begun and not ended. One that is broken off hands its changes to the next.
    pub is_open: bool,
    /// How often in a row verification has sent the agent back.
    pub failed_checks: u32,
    /// How often a pack's script has.
    hook_blocks: u32,
    /// The start of what we last sent the agent back with.
    sent_back_with: Option<String>,
}

impl Stored for Turn {
    const FORMAT: u32 = 1;
    const REPAIR: &'static str = "delete the file";
}

impl Turn {
    /// A file that is missing or cannot be read gives a fresh turn.
    pub fn load(dirs: &Dirs, key: &str) -> Self {
        Self::read(&file(dirs, key, "json")).ok().flatten().unwrap_or_default()
    }

    pub fn save(&self, dirs: &Dirs, key: &str) -> Result<()> {
        files::replace(&file(dirs, key, "json"), self.to_bytes()?)
    }

    /// Opens a new turn, with its counts at zero.
    pub fn begin(&mut self) {
        *self = Self { baseline: self.baseline.take(), is_open: true, ..Self::default() };
    }

    pub fn was_sent_back(&self) -> bool {
        self.sent_back_with.is_some()
    }

    /// Whether `prompt` is what we sent the agent back with, which some agents present as a new prompt.
    pub fn is_own_prompt(&self, prompt: &str) -> bool {
        self.sent_back_with.as_ref().is_some_and(|reason| prompt.contains(reason))
    }

    /// Counts the scripts' objection to a stop, and overrules it once there have been too many.
    pub fn limit_hook_blocks(&mut self, reply: &mut Reply) {
        if reply.decision != Decision::Deny {
            return;
        }
        self.hook_blocks += 1;
        if self.hook_blocks > MAX_HOOK_BLOCKS {
            reply.notices.push(format!(
                "A pack's Stop hook has sent the agent back {MAX_HOOK_BLOCKS} times in a row, and is overruled."
            ));
            reply.decision = Decision::Pass;
            reply.reasons.clear();
        }
    }

    /// Ends the turn, unless the reply to its stop sends the agent back.
    pub fn end_or_go_on(&mut self, reply: &Reply) {
        if reply.decision == Decision::Deny {
            let first_line = reply.reasons.first().and_then(|reason| reason.trim().lines().next());
            self.sent_back_with = first_line.map(|line| line.chars().take(REASON_CHARACTERS).collect());
            self.is_open = true;
        } else {
            *self = Self { baseline: self.baseline.take(), ..Self::default() };
        }
    }
}

/// The folder of all sessions' files.
pub fn folder(dirs: &Dirs) -> PathBuf {
    dirs.data.join("sessions")
}

/// The file in that folder for `key`, which may be any text.
pub fn file(dirs: &Dirs, key: &str, ending: &str) -> PathBuf {
    folder(dirs).join(format!("{}.{ending}", Digest::of(key).short()))
}

/// Deletes old sessions' files. They go by age, since not every agent says when a session ends.
pub fn prune(dirs: &Dirs) {
    let Ok(entries) = folder(dirs).read_dir() else { return };
    for entry in entries.flatten() {
        let modified = entry.metadata().and_then(|found| found.modified());
        if modified.is_ok_and(|time| time.elapsed().is_ok_and(|age| age > KEPT_FOR)) {
            let _ = std::fs::remove_file(entry.path());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn blocked_stop(turn: &mut Turn) -> Decision {
        let mut reply = Reply::decided(Decision::Deny, "Go on.\nThere is more.".into());
        turn.limit_hook_blocks(&mut reply);
        turn.end_or_go_on(&reply);
        reply.decision
    }

    #[test]
    fn the_ninth_block_in_a_row_is_overruled_and_ends_the_turn() {
        let mut turn = Turn::default();
        for _ in 0..8 {
            assert_eq!(blocked_stop(&mut turn), Decision::Deny);
        }
        assert_eq!((blocked_stop(&mut turn), turn.is_open), (Decision::Pass, false));
        assert_eq!((blocked_stop(&mut turn), turn.is_open), (Decision::Deny, true));
    }

    #[test]
    fn our_own_reason_is_no_new_prompt_until_the_next_turn() {
        let mut turn = Turn::default();
        blocked_stop(&mut turn);
        assert!(turn.is_own_prompt("Feedback: Go on.") && !turn.is_own_prompt("Hello."));
        turn.begin();
        assert!(!turn.is_own_prompt("Feedback: Go on."));
    }
}
