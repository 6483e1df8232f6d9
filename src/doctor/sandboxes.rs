//! Which programs are confined, and what their sandboxes have refused them.

use std::ops::Range;

use jiff::{SignedDuration, Timestamp};
use serde::Serialize;

use crate::install::Context;
use crate::manifest::{Grant, Sandbox};
use crate::sandbox::{self, Enforcement};
use crate::state::consent::{self, Answer, Confinable};
use crate::state::{Project, ScopeKey, State, log};
use crate::sys::Dirs;

/// For how long a refusal is mentioned.
const RECENT: SignedDuration = SignedDuration::from_hours(24);

#[derive(Debug, Default, Serialize)]
pub struct Sandboxes {
    /// What this machine enforces, in words.
    pub enforces: String,
    pub programs: Vec<Program>,
    pub refusals: Vec<Refusal>,
}

/// An approved program.
#[derive(Debug, Serialize)]
pub struct Program {
    pub pack: String,
    pub program: String,
    /// `None` if it is not confined.
    pub sandbox: Option<Sandbox>,
    pub enforced: bool,
    /// What it can do here in spite of its sandbox.
    pub gaps: Vec<&'static str>,
}

/// What a pack's programs were lately refused, and are still not granted.
#[derive(Debug, Serialize)]
pub struct Refusal {
    pub pack: String,
    pub grants: Vec<Grant>,
    pub command: String,
}

/// Lists the approved programs with their sandboxes, and what those have lately refused.
///
/// Refusals count only up to when `doctor` `began`, since it reports those of its own probes with each server.
pub fn examine(context: &Context<'_>, state: &State, project: Option<&Project>, began: Timestamp) -> Sandboxes {
    let (enforcement, key) = (Enforcement::here(), project.map(|project| &project.key));
    let mut found = Sandboxes { enforces: enforcement.describe(), ..Sandboxes::default() };
    for (scope, used) in state.in_effect(key) {
        let Ok(pack) = context.stored.selected(&used.release) else { continue };
        let mut is_confined = false;
        for item in
            consent::items(&pack, &used.options).iter().filter(|item| used.answer_in(item, key) == Answer::Approved)
        {
            let declared = match &item.confinable {
                Confinable::No => continue,
                Confinable::Undeclared => None,
                Confinable::Declared(sandbox) => Some(sandbox),
            };
            let sandbox = used.confinement.of(declared, &used.release, &context.policy);
            is_confined |= sandbox.is_some();
            found.programs.push(Program {
                pack: used.name().to_owned(),
                program: item.capability.to_string(),
                enforced: sandbox.is_some() && enforcement.holds_files(),
                gaps: sandbox.as_ref().map(|sandbox| enforcement.gaps(sandbox)).unwrap_or_default(),
                sandbox,
            });
        }
        if !is_confined {
            continue;
        }
        let mut grants = logged(&context.env.dirs, used.name(), began - RECENT..began);
        grants.retain(|grant| !used.confinement.grants.iter().any(|known| known.covers(grant)));
        grants.truncate(sandbox::MAX_SUGGESTED);
        let command = sandbox::grant_command(used.name(), *scope == ScopeKey::Global, &grants);
        found.refusals.extend((!grants.is_empty()).then(|| Refusal { pack: used.name().to_owned(), grants, command }));
    }
    found
}

/// What the log says that `pack` was refused at that `time`, the latest first.
fn logged(dirs: &Dirs, pack: &str, time: Range<Timestamp>) -> Vec<Grant> {
    let entries = log::read(dirs).into_iter().rev();
    let entries = entries.filter(|it| it.pack == pack && it.source == sandbox::LOG_SOURCE && time.contains(&it.time));
    let mut grants = Vec::new();
    for grant in entries.filter_map(|entry| Grant::try_from(entry.detail).ok()) {
        grants.extend((!grants.contains(&grant)).then_some(grant));
    }
    grants
}

/// The refusals that most likely made a program of `pack` fail: those that its `last_words` name, or else the latest.
pub fn refused(dirs: &Dirs, pack: &str, time: Range<Timestamp>, last_words: &str) -> Vec<Grant> {
    let mut grants = logged(dirs, pack, time);
    let is_named = |grant: &Grant| {
        let (Grant::Read(what) | Grant::Write(what) | Grant::Host(what) | Grant::Env(what)) = grant;
        last_words.contains(what.trim_start_matches(Sandbox::PROJECT).trim_start_matches('~'))
    };
    if !last_words.is_empty() && grants.iter().any(is_named) {
        grants.retain(is_named);
    }
    grants.truncate(sandbox::MAX_SUGGESTED);
    grants
}
