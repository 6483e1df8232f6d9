//! What the dispatcher remembers between one event of a session and the next.
//!
//! The agents' own limits on being sent back are missing or reset by any tool call, so we count for ourselves.

use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::adapters::forms::Rounds;
use crate::adapters::{Decision, Reply};
use crate::error::Result;
use crate::files;
use crate::files::stored::Stored;
use crate::sys::{Digest, Dirs};
use crate::verify::Snapshot;

const KEPT_FOR: Duration = Duration::from_secs(7 * 24 * 60 * 60);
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
    /// How often packs' scripts have sent it back in this turn.
    hook_blocks: u32,
    /// How often they have done so with no tool call in between, and the id of the last call before that.
    blocks_since_call: (u32, Option<String>),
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

    /// How often scripts have sent the agent back. It is at least 1 if verification has.
    pub fn times_sent_back(&self) -> u32 {
        self.hook_blocks.max(self.sent_back_with.is_some().into())
    }

    /// Whether `prompt` is what we sent the agent back with, which some agents present as a new prompt.
    pub fn is_own_prompt(&self, prompt: &str) -> bool {
        self.sent_back_with.as_ref().is_some_and(|reason| prompt.contains(reason))
    }

    /// Counts the scripts' objection to a stop, and returns how many came before it.
    pub fn count_block(&mut self, last_call: Option<String>) -> Rounds {
        let since_last_tool = if self.blocks_since_call.1 == last_call { self.blocks_since_call.0 } else { 0 };
        let rounds = Rounds { in_turn: self.hook_blocks, since_last_tool };
        (self.hook_blocks, self.blocks_since_call) = (rounds.in_turn + 1, (since_last_tool + 1, last_call));
        rounds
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
            let _ = std::fs::remove_file(entry.path()).or_else(|_| std::fs::remove_dir_all(entry.path()));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn blocked_stop(turn: &mut Turn, last_call: &str) -> (u32, u32) {
        let rounds = turn.count_block(Some(last_call.into()));
        turn.end_or_go_on(&Reply::decided(Decision::Deny, "Go on.\nThere is more.".into()));
        (rounds.in_turn, rounds.since_last_tool)
    }

    #[test]
    fn a_tool_call_starts_one_count_anew_and_the_end_of_the_turn_both() {
        let mut turn = Turn::default();
        assert_eq!(["a", "a", "b", "b"].map(|call| blocked_stop(&mut turn, call)), [(0, 0), (1, 1), (2, 0), (3, 1)]);
        turn.end_or_go_on(&Reply::default());
        assert_eq!((turn.is_open, blocked_stop(&mut turn, "b")), (false, (0, 0)));
    }

    #[test]
    fn our_own_reason_is_no_new_prompt_until_the_next_turn() {
        let mut turn = Turn::default();
        blocked_stop(&mut turn, "a");
        assert!(turn.is_own_prompt("Feedback: Go on.") && !turn.is_own_prompt("Hello."));
        turn.begin();
        assert!(!turn.is_own_prompt("Feedback: Go on."));
    }
}
