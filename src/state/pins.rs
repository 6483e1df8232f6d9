//! Which release of a listed pack each worktree runs: the one that its own `packs.lock` names, where that can be.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::sys::Digest;

/// Git's name for the main worktree, as we spell it.
pub const MAIN_WORKTREE: &str = "";

/// What each worktree was last wired with, by git's name for it. It is empty while they all run the one release.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Pins(pub BTreeMap<String, Pin>);

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pin {
    /// `None` if the worktree's list does not have the pack.
    pub runs: Option<Digest>,
    /// What its lock said then.
    pub locked: Option<Digest>,
    /// Whether `runs` was chosen against the lock. The choice holds until the lock's entry changes.
    pub is_chosen: bool,
}

impl Pins {
    /// The release that `worktree` runs, given what is `locked` there. `available` has the newest first.
    pub fn choose(&self, worktree: &str, locked: Option<Digest>, available: &[Digest]) -> Option<Digest> {
        let is_available = |digest: &Digest| available.contains(digest);
        let own = self.0.get(worktree);
        let holds = |pin: &&Pin| pin.is_chosen && pin.locked == locked && pin.runs.iter().all(is_available);
        if let Some(pin) = own.filter(holds) {
            return pin.runs;
        }
        // Bytes that are locked and not yet admitted change nothing. With no lock, a worktree follows the main one.
        let last_run = own.filter(|_| locked.is_some()).and_then(|pin| pin.runs);
        let main = self.0.get(MAIN_WORKTREE).and_then(|pin| pin.runs);
        [locked, last_run, main].into_iter().flatten().find(is_available).or(available.first().copied())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_worktree_runs_its_lock_where_it_can_and_else_what_it_ran() {
        let digest = |name: &str| (name != "-").then(|| Digest::of(name));
        let pin = |words: &str| {
            let words: Vec<_> = words.split(' ').collect();
            Pin { runs: digest(words[0]), locked: digest(words[1]), is_chosen: words.len() > 2 }
        };
        // The worktree's pin as `RUNS LOCKED [chosen]`, what its lock says now, and what it runs. The main one runs 2.
        let cases = [
            (None, "1", "1"),
            (None, "-", "2"),
            (None, "unknown", "2"),
            (Some("1 1"), "3", "3"),
            (Some("1 1"), "unknown", "1"),
            (Some("1 1"), "-", "2"),
            (Some("3 1 chosen"), "1", "3"),
            (Some("3 1 chosen"), "2", "2"),
            (Some("revoked 1 chosen"), "1", "1"),
            (Some("- - chosen"), "-", "-"),
            (Some("- - chosen"), "1", "1"),
        ];
        for (own, locked, expected) in cases {
            let mut pins = Pins([(MAIN_WORKTREE.to_owned(), pin("2 2"))].into());
            pins.0.extend(own.map(|own| ("side".to_owned(), pin(own))));
            let chosen = pins.choose("side", digest(locked), &["3", "2", "1"].map(Digest::of));
            assert_eq!(chosen, digest(expected), "{own:?} with {locked} locked");
        }
    }
}
