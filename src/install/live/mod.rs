//! Live editing: taking a linked folder's edits with nobody to ask.
//!
//! A link is an ordinary use of a stored release, which is replaced whenever the folder has changed. So agents never read
//! the folder itself, and all that they get has been through the importer and consent.

mod approved_part;

use std::collections::BTreeMap;
use std::sync::Arc;

use super::apply;
use super::consent::agents::AgentChoice;
use super::consent::{Answers, Consented, Proposal, UseOptions, options};
use super::context::Context;
use super::report::Report;
use super::resolve::Resolver;
use super::target::{Target, current_project};
use crate::error::{Code, Error, Result};
use crate::pack::Pack;
use crate::state::{Release, ScopeKey, State, Use};
use crate::sys::Digest;

/// What a linked use becomes, now that its folder has changed.
pub struct Edit {
    consented: Consented,
    /// The packs of its releases.
    packs: BTreeMap<Digest, Arc<Pack>>,
}

/// Reads the folder of `used`. `None` if it has nothing new. An error says why its edits cannot be taken.
pub fn find_edit(context: &Context<'_>, state: &State, used: &Use) -> Result<Option<Edit>> {
    let running = &used.release;
    let mut candidate = Resolver::new(context).resolve(&running.request, &[], Some(&running.name))?;
    candidate.selection = running.selection.clone();
    let release = candidate.release(running.identity.clone());
    let is_undone = used.intended().request.link && used.intended().digest != release.digest;
    if release.digest == running.digest && !is_undone {
        return Ok(None);
    } else if release.needs != running.needs {
        return Err(Error::new(Code::NotApproved, "its dependencies have changed"));
    }
    state.trust.refuse_revoked(&release)?;
    let stored = used.releases().filter_map(|release| Some((release.digest, context.stored.whole(release).ok()?)));
    let project = current_project(context.env, state).map(|project| project.key);
    let mut known = Known { packs: stored.collect(), project };

    let mut next = known.take(used, &release, &candidate.pack)?;
    if next.waiting.is_some()
        && let Some(partly) = known.take_approved_part(&next, &release, &candidate.pack)
    {
        next = known.take(&partly, &release, &candidate.pack)?;
    }
    let is_new = next != *used;
    let consented =
        Consented { used: next, based_on: Some(used.clone()), secrets: Vec::new(), hook_trust: BTreeMap::new() };
    Ok(is_new.then_some(Edit { consented, packs: known.packs }))
}

impl Edit {
    /// Stores and wires it. It fails with `Code::Raced` if another `pack` has changed the use meanwhile.
    pub fn apply(&self, context: &Context<'_>, target: &Target) -> Result<Report> {
        let Consented { used, based_on, .. } = &self.consented;
        let is_stored = |release: &Release| based_on.iter().flat_map(Use::releases).any(|old| old.is_same(release));
        apply::change(context, |draft| {
            for release in used.releases().filter(|release| !is_stored(release)) {
                if let Some(pack) = self.packs.get(&release.digest) {
                    draft.store(release.clone(), pack);
                }
            }
            draft.switch_on(target, &self.consented)
        })
    }
}

/// What the proposals for one edit share.
struct Known {
    packs: BTreeMap<Digest, Arc<Pack>>,
    project: Option<ScopeKey>,
}

impl Known {
    /// `used` with `release` running, or waiting if something in it needs a yes.
    fn take(&mut self, used: &Use, release: &Release, whole: &Arc<Pack>) -> Result<Use> {
        let (pack, use_options) = (&release.selection.of(whole), &UseOptions::default());
        let values = options::merge(release, &pack.manifest, Some(used), use_options);
        options::check_values(pack, &values)?;
        // An agent's environment says nothing of which agents the user wants, or where their folders are.
        let agents = AgentChoice {
            ids: used.agents.clone(),
            is_explicit: used.agents_chosen,
            variables: used.variables.clone(),
        };
        let proposal = Proposal {
            release,
            pack,
            current: Some(used),
            earlier: Some(used),
            earlier_packs: self.packs.clone(),
            agents,
            options: values,
            project: self.project.clone(),
            use_options,
            policy_approves: false,
            keeps_earlier: false,
        };
        let mut next = Use { confinement: used.confinement.clone(), ..proposal.into_use(&Answers::new()) };
        if next.over_global.replaces_guards == Some(used.release.digest) {
            next.over_global.replaces_guards = Some(next.release.digest);
        }
        self.packs.insert(release.digest, Arc::clone(whole));
        Ok(next)
    }

    /// `used` running as much of the `edited` pack as needs no yes. `None` if it does already.
    fn take_approved_part(&mut self, used: &Use, release: &Release, edited: &Pack) -> Option<Use> {
        let running = Arc::clone(self.packs.get(&used.release.digest)?);
        for pack in approved_part::candidates(used, &running, edited) {
            if pack.digest == running.digest {
                return None;
            }
            let release = Release { digest: pack.digest, version: pack.version.clone(), ..release.clone() };
            if let Ok(next @ Use { waiting: None, .. }) = self.take(used, &release, &Arc::new(pack)) {
                return Some(next);
            }
        }
        None
    }
}
