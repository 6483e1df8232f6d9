//! One plan in a write transaction. `tasks` and `claim` add the rules.

use serde_json::Value;

use super::model::{Plan, Time};
use super::store::{Event, Records, StoreKind};
use super::{Overview, view};
use crate::error::Result;

pub(super) struct Edit<'a> {
    pub records: &'a mut dyn Records,
    pub store: StoreKind,
    pub plan: Plan,
    pub now: Time,
}

impl<'a> Edit<'a> {
    pub fn new(records: &'a mut dyn Records, store: StoreKind, plan: Plan) -> Self {
        Self { records, store, plan, now: Time::now() }
    }

    /// Records a change in the plan's history, which also keeps the plan from going stale.
    pub fn log(&mut self, kind: &str, data: Value) -> Result<()> {
        self.plan.updated_at = self.now;
        self.records.touch(&self.plan.id, self.now)?;
        let data = if kind == "agent.run" { data } else { view::without_nulls(data) };
        self.records.log(&Event { kind: kind.to_owned(), plan: self.plan.id.clone(), at: self.now, data })
    }

    /// Stores `self.plan` as it is now.
    pub fn save(&mut self, kind: &str, data: Value) -> Result<()> {
        self.records.put_plan(&self.plan)?;
        self.log(kind, data)
    }

    pub fn overview(&mut self) -> Result<Overview> {
        Overview::of(self.records, self.store, self.plan.clone())
    }
}
