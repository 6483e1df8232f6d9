//! `pack audit`: whether what is installed is still what was verified, and may still run. It starts no pack's program.

use serde::Serialize;

use super::{rehash, repair};
use crate::bundle::Seal;
use crate::error::{Code, Result};
use crate::import;
use crate::install::resolve::Resolver;
use crate::install::target::current_project;
use crate::install::{self, Context, apply};
use crate::manifest::{Level, Problems};
use crate::ops::revocations;
use crate::pack::Format;
use crate::source::Source;
use crate::state::{Identity, Release, ScopeKey, State, Store, Use};
use crate::team::Team;

#[derive(Default, Serialize)]
pub struct Audit {
    pub packs: usize,
    /// How many files were hashed, in the store and in the wiring.
    pub files: usize,
    pub findings: Vec<Finding>,
}

#[derive(Serialize)]
pub struct Finding {
    pub check: Check,
    pub pack: Option<String>,
    pub message: String,
}

#[derive(Clone, Copy, Debug, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Check {
    Store,
    Wiring,
    Signature,
    Revocation,
    Policy,
    Lock,
    Scan,
}

impl Audit {
    fn add(&mut self, check: Check, pack: Option<&str>, message: impl ToString) {
        self.findings.push(Finding { check, pack: pack.map(str::to_owned), message: message.to_string() });
    }
}

/// Audits the packs of this project and of the global scope.
pub fn audit(context: &Context<'_>) -> Result<Audit> {
    let (mut audit, resolver) = (Audit::default(), Resolver::new(context));
    for failure in revocations::refresh(&resolver) {
        audit.add(Check::Revocation, None, format!("revocations cannot be checked: {}", failure.error));
    }
    let state = context.state()?;
    let project = current_project(context.env, &state);
    let scopes: Vec<_> = project.iter().map(|project| project.key.clone()).chain([ScopeKey::Global]).collect();
    for (_, used) in state.uses().filter(|(key, _)| scopes.contains(key)) {
        audit.packs += 1;
        if let Err(refusal) = state.trust.refuse_revoked(&used.release) {
            let check = if refusal.code == Code::Forbidden { Check::Policy } else { Check::Revocation };
            audit.add(check, Some(used.name()), refusal);
        }
        check_origin(&resolver, &state, used, &mut audit);
        check_release(context, &state, &used.release, &mut audit)?;
    }
    check_wiring(context, &scopes, &mut audit)?;
    if let Some(project) = &project {
        let uses = state.uses_in(&project.key);
        let faults = Team::read(&project.root).map(|team| [team.lock_faults(), team.use_faults(uses)].concat());
        for fault in faults.unwrap_or_else(|error| vec![error.to_string()]) {
            audit.add(Check::Lock, None, fault);
        }
    }
    Ok(audit)
}

/// Finds the wired files and entries that are not as they were written.
fn check_wiring(context: &Context<'_>, scopes: &[ScopeKey], audit: &mut Audit) -> Result<()> {
    let (hashed, faults) = rehash::rehash_wiring(context.env, scopes)?;
    audit.files += hashed;
    for (pack, fault) in &faults {
        audit.add(Check::Wiring, pack.as_deref(), fault);
    }
    // Entries in configs have no digest, and are compared with what they should be.
    match apply::preview(context, |draft| repair::touch_here(context, draft)) {
        Ok(report) => {
            let entries = report
                .changes
                .iter()
                .filter(|change| change.entry.is_some() && change.drift != Some(install::reconcile::Drift::Tracked));
            for change in entries {
                audit.add(Check::Wiring, None, format!("{} is not as it was wired", change.describe(context.env)));
            }
            for fault in &report.unreadable {
                audit.add(Check::Wiring, None, fault);
            }
            if report.was_hook_index_stale {
                audit.add(Check::Wiring, None, "what the dispatcher reads is not what was approved");
            }
        }
        Err(error) => audit.add(Check::Wiring, None, error),
    }
    Ok(())
}

/// Checks that its registry is known here, and that a listed folder still holds the locked files.
fn check_origin(resolver: &Resolver<'_>, state: &State, used: &Use, audit: &mut Audit) {
    let registry = used.release.request.registry_name().and_then(|(registry, _)| registry);
    let is_known = |name: &&str| {
        *name == install::registry::DEFAULT_REGISTRY || state.registries.iter().any(|known| *known.name == **name)
    };
    if let Some(unknown) = registry.filter(|name| !is_known(name)) {
        let message = format!(
            "its registry {unknown} is not added here, so revocations cannot be checked; run `pack registry add {unknown} ADDRESS`"
        );
        audit.add(Check::Revocation, Some(used.name()), message);
    }
    // The store still has the locked files, but a teammate would get the folder's.
    let is_folder = matches!(Source::recorded(&used.release.source), Ok(Source::Folder(_)));
    if let Some(Err(error)) = (is_folder && used.listed.is_some()).then(|| resolver.refetch(&used.release)) {
        audit.add(Check::Lock, Some(used.name()), error);
    }
}

/// Hashes the stored files, and reads and scans the pack again.
fn check_release(context: &Context<'_>, state: &State, release: &Release, audit: &mut Audit) -> Result<()> {
    let (store, name) = (Store::new(&context.env.dirs), Some(&*release.name));
    let Ok(stored) = store.load_whole(release).map_err(|error| audit.add(Check::Store, name, error)) else {
        return Ok(());
    };
    audit.files += stored.tree.files.len();
    let faults = repair::store_faults(&store, &stored);
    for fault in &faults {
        audit.add(Check::Store, name, format!("in {release}, {fault}"));
    }
    if !faults.is_empty() {
        return Ok(());
    }
    // The index could have been changed with the files, so the pack is read again from them alone.
    let mut tree = stored.tree.clone();
    let Ok(seal) =
        Seal::verify(&mut tree, &context.sigstore_root()).map_err(|error| audit.add(Check::Signature, name, error))
    else {
        return Ok(());
    };
    let mut problems = Problems::default();
    match import::read(tree, seal.as_ref(), Some(release.declared_name.clone()), &mut problems) {
        Ok(pack) if pack.digest != release.digest => {
            audit.add(Check::Store, name, format!("the stored files are not those of {release}"))
        }
        Ok(pack) => {
            if serde_json::to_value(&pack.manifest)? != serde_json::to_value(&stored.manifest)? {
                audit.add(Check::Store, name, format!("the index of {release} does not match its files"));
            }
            let mut found = Problems::default();
            import::scan(&stored, &mut found)?;
            for problem in found.0.iter().filter(|problem| problem.level != Level::Warning) {
                audit.add(Check::Scan, name, problem);
            }
        }
        Err(error) => audit.add(Check::Store, name, error),
    }
    if release.identity.is_signer() {
        check_signer(context, state, release, seal.as_ref(), audit);
    }
    Ok(())
}

/// Checks that the stored files, whose signatures are `seal`, still have their publisher's, and that it is trusted.
fn check_signer(context: &Context<'_>, state: &State, release: &Release, seal: Option<&Seal>, audit: &mut Audit) {
    let name = Some(&*release.name);
    // An aivyx pack's signature was over its archive. Two publishers' copies of the same files share one entry.
    let is_shared =
        state.releases.iter().any(|other| other.digest == release.digest && other.identity != release.identity);
    if !seal.into_iter().flat_map(Seal::signers).any(|signer| Identity::of(signer) == release.identity)
        && release.format != Format::Aivyx
        && !is_shared
    {
        audit.add(Check::Signature, name, format!("{release} no longer has its signature by {}", release.identity));
    }
    let is_trusted =
        release.signers().any(|signer| state.trust.allows(&context.config, &signer, &release.declared_name));
    if !is_trusted && state.trust.refuse_revoked(release).is_ok() {
        audit.add(Check::Signature, name, format!("no key or repository that signed {release} is still trusted"));
    }
}
