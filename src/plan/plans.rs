//! Making, changing and archiving plans.

use std::time::Duration;

use serde_json::{Map, json};

use super::edit::Edit;
use super::model::{Plan, Stage, Time, new_uuid};
use super::store::{Access, Document, Records, StoreKind};
use super::tasks::not_blank;
use super::{Handle, Overview, Workspace};
use crate::error::{Code, Error, Result};

/// `None` leaves a field as it is.
#[derive(Default)]
pub struct PlanChange {
    pub name: Option<String>,
    pub title: Option<String>,
    pub description: Option<String>,
    pub spec: Option<String>,
    pub document: Option<String>,
    pub stage: Option<Stage>,
}

impl PlanChange {
    /// Returns the values that it replaced, so that the history keeps them.
    fn apply(&self, plan: &mut Plan) -> Result<Map<String, serde_json::Value>> {
        let old = plan.clone();
        plan.title = self.title.as_ref().map(|title| not_blank("--title", title)).transpose()?.or(plan.title.take());
        if let Some(name) = &self.name {
            plan.name = not_blank("--name", name).ok().or(plan.title.clone());
        }
        plan.stage = self.stage.or(plan.stage);
        let texts = [
            (&mut plan.description, &self.description),
            (&mut plan.spec, &self.spec),
            (&mut plan.document, &self.document),
        ];
        texts.into_iter().for_each(|(field, new)| *field = new.clone().unwrap_or(std::mem::take(field)));
        let fields = |plan: &Plan| {
            let Plan { name, title, description, spec, document, stage, .. } = plan;
            [
                ("name", json!(name)),
                ("title", json!(title)),
                ("description", json!(description)),
                ("spec", json!(spec)),
                ("document", json!(document)),
                ("status", json!(stage)),
            ]
        };
        let replaced = fields(&old).into_iter().zip(fields(plan)).filter(|(old, new)| old != new);
        Ok(replaced.map(|((key, value), _)| (key.to_owned(), value)).collect())
    }
}

impl Workspace<'_> {
    /// A draft with no tasks, which goes by its name.
    pub fn create_plan(&self, store: StoreKind, fields: &PlanChange, created_by: String) -> Result<Overview> {
        let mut plan = Plan { stage: Some(Stage::Draft), created_by, ..Plan::new(new_uuid(), Time::now()) };
        fields.apply(&mut plan)?;
        plan.name = plan.name.take().or(plan.title.clone());
        self.store_new(store, Document { plan, tasks: Vec::new() })
    }

    pub(super) fn store_new(&self, store: StoreKind, Document { plan, tasks }: Document) -> Result<Overview> {
        self.refuse_clash_elsewhere(store, &plan)?;
        let created = self.with(store, Access::Create, |records| {
            if records.plan(&plan.id)?.is_some() {
                return Err(self.id_taken(&plan.id));
            }
            refuse_name_clash(records, &plan)?;
            let mut edit = Edit { now: plan.created_at, records, store, plan };
            edit.save("pack.created", json!({}))?;
            tasks.into_iter().try_for_each(|mut task| edit.insert(&mut task))?;
            edit.overview()
        })?;
        created.ok_or_else(|| Error::failed("the store could not be made"))
    }

    pub(super) fn id_taken(&self, id: &str) -> Error {
        Error::new(Code::Conflict, format!("{} already exists: {id}", self.front.noun()))
            .hint("choose another id, or leave `--create-id` out")
    }

    fn refuse_clash_elsewhere(&self, home: StoreKind, plan: &Plan) -> Result<()> {
        for &store in self.front.stores().iter().filter(|store| **store != home) {
            self.with(store, Access::Read, |records| match records.plan(&plan.id)? {
                Some(_) => Err(self.id_taken(&plan.id)),
                None => refuse_name_clash(records, plan),
            })?;
        }
        Ok(())
    }

    pub fn change_plan(&self, handle: &Handle, change: &PlanChange) -> Result<Overview> {
        if change.name.is_some() {
            let mut renamed = self.overview(handle)?.plan;
            change.apply(&mut renamed)?;
            self.refuse_clash_elsewhere(handle.store, &renamed)?;
        }
        let changed = self.edit(handle, |edit| {
            let previous = change.apply(&mut edit.plan)?;
            if previous.contains_key("name") {
                refuse_name_clash(edit.records, &edit.plan)?;
            }
            edit.save("pack.updated", json!({ "status": change.stage, "previous": previous }))?;
            edit.overview()
        })?;
        if change.stage == Some(Stage::Completed) && changed.counts.open() > 0 {
            self.progress.warn(&format!("the plan is completed, but {} of its tasks are not", changed.counts.open()));
        }
        Ok(changed)
    }

    /// Archives the draft and active plans in which nothing has happened for `age`, the longest idle first.
    pub fn archive_stale(&self, age: Duration) -> Result<Vec<Overview>> {
        let is_stale = |Overview { plan, counts, .. }: &Overview| {
            matches!(plan.stage_given(counts), Stage::Draft | Stage::Active) && Time::now().since(plan.updated_at) > age
        };
        let archive = PlanChange { stage: Some(Stage::Archived), ..PlanChange::default() };
        let mut archived = Vec::new();
        for stale in self.overviews()?.into_iter().rev().filter(is_stale) {
            archived.extend(self.edit(&stale.handle(), |edit| {
                if !is_stale(&edit.overview()?) {
                    return Ok(None);
                }
                let previous = archive.apply(&mut edit.plan)?;
                edit.save("pack.updated", json!({ "status": archive.stage, "previous": previous }))?;
                edit.overview().map(Some)
            })?);
        }
        Ok(archived)
    }
}

pub(super) fn refuse_name_clash(records: &mut dyn Records, plan: &Plan) -> Result<()> {
    if !plan.goes_by_name() {
        return Ok(());
    }
    let name = plan.label();
    let is_twin = |other: &Plan| other.id != plan.id && other.label() == name;
    let Some(twin) = records.named(name)?.into_iter().chain(records.plan(name)?).find(is_twin) else { return Ok(()) };
    let stage = twin.stage.map(|stage| format!(", and is {stage}")).unwrap_or_default();
    Err(Error::new(Code::Conflict, format!("a plan named {name} already exists{stage}"))
        .hint(format!("give another `--name`, or rename that plan with `plan update {} --name NAME`", twin.id)))
}
