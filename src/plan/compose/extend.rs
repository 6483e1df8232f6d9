//! Adding references and skills to a plan that is stored already.

use serde_json::json;

use super::manifest::ManifestRef;
use super::material;
use super::resolve::Resolver;
use crate::error::Result;
use crate::plan::Context;
use crate::plan::model::{Plan, PlanHandle, PlanOverview, Reference, Skill};
use crate::plan::ops::edit::edit_plan;
use crate::plan::rules;
use crate::plan::rules::material::{Addition, SameIf};
use crate::plan::sources::catalog::Kind;
use crate::plan::sources::git::FetchOptions;
use crate::sys::http;

/// What a ref added to a plan.
pub struct Added<T> {
    pub added: Vec<T>,
    /// Those that the plan had already.
    pub skipped: Vec<T>,
    pub overview: PlanOverview,
}

pub fn add_reference(
    context: &Context<'_>,
    handle: &PlanHandle,
    target: &str,
    fetching: FetchOptions,
) -> Result<Added<Reference>> {
    let new = material::reference(&Resolver::new(context, handle.store, fetching), &ManifestRef::to(target), None)?;
    let add = |plan: &mut Plan| vec![rules::material::add_reference(plan, new.clone(), SameIf::Source)];
    save(context, handle, Kind::Reference, target, add, |added| &added.id)
}

pub fn add_skills(
    context: &Context<'_>,
    handle: &PlanHandle,
    target: &str,
    fetching: FetchOptions,
) -> Result<Added<Skill>> {
    let new = material::skills(&Resolver::new(context, handle.store, fetching), &ManifestRef::to(target), None)?;
    let add = |plan: &mut Plan| new.iter().cloned().map(|skill| rules::material::add_skill(plan, skill)).collect();
    save(context, handle, Kind::Skill, target, add, |added| &added.id)
}

/// Lets `add` change the plan, and logs what it added and skipped.
fn save<T>(
    context: &Context<'_>,
    handle: &PlanHandle,
    kind: Kind,
    target: &str,
    add: impl Fn(&mut Plan) -> Vec<Addition<T>>,
    id: fn(&T) -> &String,
) -> Result<Added<T>> {
    edit_plan(context, handle, |edit| {
        let (mut added, mut skipped) = (Vec::new(), Vec::new());
        for outcome in add(&mut edit.plan) {
            match outcome {
                Addition::Added(new) => added.push(new),
                Addition::Duplicate(old) => skipped.push(old),
            }
        }
        let data = json!({
            "ref": http::hide_credentials(target), "addedCount": added.len(), "skippedCount": skipped.len(),
            "added": added.iter().map(id).collect::<Vec<_>>(), "skipped": skipped.iter().map(id).collect::<Vec<_>>(),
        });
        edit.save(&format!("{kind}.added"), data)?;
        Ok(Added { added, skipped, overview: edit.overview()? })
    })
}
