//! A transaction on SQL tables. No other writer runs beside it, so what it has read stays true, and is read once.

use std::collections::HashMap;

use indexmap::IndexSet;

use super::connection::{Connection, Row, Value, values};
use super::reads;
use super::writes::{ANY_PLAN, Statements, Table};
use crate::error::Result;
use crate::plan::model::{Counts, Event, Plan, Status, Task, Time, is_uuid, number_of};
use crate::plan::rules::readiness::Rank;
use crate::plan::rules::search;
use crate::plan::store::interface::{Access, Found, Ready, ReadyQuery, Select, Transaction, no_such_plan};

pub struct SqlTransaction<'a> {
    pub statements: Statements<'a>,
    access: Access,
    now: Time,
    /// The plans read so far, by id.
    plans: HashMap<String, PlanRow>,
    /// The tasks that a writer has read or written, each with its row's key, by the ids of its plan and itself.
    tasks: HashMap<(String, String), (i64, Task)>,
    last_task_key: Option<i64>,
    is_open: bool,
}

/// A plan with its running totals, which are written at the commit.
struct PlanRow {
    key: i64,
    plan: Plan,
    counts: Counts,
    /// The highest task number.
    last_number: u32,
    /// When the youngest task was created, in milliseconds.
    last_age: i64,
    is_changed: bool,
}

impl<'a> SqlTransaction<'a> {
    /// Takes over the transaction that has been begun on `connection`.
    pub fn new(connection: &'a dyn Connection, access: Access, now: Time) -> Self {
        let (plans, tasks) = (HashMap::new(), HashMap::new());
        Self { statements: Statements::new(connection), access, now, plans, tasks, last_task_key: None, is_open: true }
    }

    /// The plans that meet `condition`.
    fn read_plans(&mut self, condition: &str, parameters: Vec<Value>) -> Result<Vec<&PlanRow>> {
        let sql = format!(
            "SELECT id, key, data, updated_at, counts, last_number, last_age FROM plan JOIN tally ON tally.plan = plan.key
             {condition} ORDER BY key"
        );
        let rows = self.statements.query(&sql, parameters)?;
        for row in &rows {
            if !self.plans.contains_key(row.text(0)) {
                let read = PlanRow {
                    key: row.integer(1),
                    plan: Plan { updated_at: Time::from_millis(row.integer(3)), ..row.record(2)? },
                    counts: row.record(4)?,
                    last_number: row.integer(5).try_into().unwrap_or(u32::MAX),
                    last_age: row.integer(6),
                    is_changed: false,
                };
                self.plans.insert(row.text(0).to_owned(), read);
            }
        }
        Ok(rows.iter().filter_map(|row| self.plans.get(row.text(0))).collect())
    }

    fn find_plan(&mut self, id: &str) -> Result<Option<&mut PlanRow>> {
        if !self.plans.contains_key(id) {
            self.read_plans("WHERE id = ?1", values![id])?;
        }
        Ok(self.plans.get_mut(id))
    }

    fn plan_row(&mut self, id: &str) -> Result<&mut PlanRow> {
        self.find_plan(id)?.ok_or_else(|| no_such_plan(id))
    }

    /// The plan's row, marked to be written.
    fn editing(&mut self, id: &str) -> Result<&mut PlanRow> {
        let row = self.plan_row(id)?;
        row.is_changed = true;
        Ok(row)
    }

    /// The task in a row from `reads`.
    fn found(&mut self, row: &Row) -> Result<Found> {
        let (task, plan): (Task, _) = (row.record(1)?, row.text(2).to_owned());
        if self.access != Access::Read {
            self.tasks.insert((plan.clone(), task.id.clone()), (row.integer(0), task.clone()));
        }
        Ok(Found { plan, task })
    }

    /// A task with its row's key.
    fn stored_task(&mut self, plan: &str, id: &str) -> Result<Option<(i64, Task)>> {
        if let Some(known) = self.tasks.get(&(plan.to_owned(), id.to_owned())) {
            return Ok(Some(known.clone()));
        }
        let &mut PlanRow { key, last_number, .. } = self.plan_row(plan)?;
        if number_of(id) > last_number {
            return Ok(None);
        }
        let rows = self
            .statements
            .query("SELECT key, data, ?3 FROM task WHERE plan = ?1 AND id = ?2", values![key, id, plan])?;
        rows.first().map(|row| Ok((row.integer(0), self.found(row)?.task))).transpose()
    }

    fn next_task_key(&mut self) -> Result<i64> {
        let last = match self.last_task_key {
            Some(last) => last,
            None => {
                self.statements.query("SELECT max(key) FROM task", values![])?.first().map_or(0, |row| row.integer(0))
            }
        };
        Ok(*self.last_task_key.insert(last + 1))
    }

    /// Brings the dependencies, the counts and the obstacles in line with a task that was `old` and is now `new`.
    fn relink(&mut self, plan: &Plan, key: i64, old: Option<&Task>, new: Option<&Task>) -> Result<()> {
        let row = self.editing(&plan.id)?;
        if let Some(old) = old {
            row.counts.add(old, -1);
        }
        if let Some(new) = new {
            row.counts.add(new, 1);
        }
        let (plan_key, Some(task)) = (row.key, new.or(old)) else { return Ok(()) };
        let [linked, wanted] = [old, new].map(|task| task.map(|task| &task.depends_on[..]).unwrap_or_default());
        if linked != wanted {
            if !linked.is_empty() {
                self.statements.write("DELETE FROM dependency WHERE task = ?1", values![key])?;
            }
            for needed in wanted.iter().collect::<IndexSet<_>>() {
                let scope = if is_uuid(needed) { ANY_PLAN } else { plan_key };
                self.statements.insert(Table::Dependency, values![scope, &**needed, key])?;
            }
            self.statements.mark_changed(plan_key, &task.id);
        }
        let [was_done, is_done] = [old, new].map(|task| task.is_some_and(|task| task.status == Status::Completed));
        if was_done != is_done {
            self.statements.mark_changed(plan_key, &task.id);
            self.statements.mark_changed(ANY_PLAN, &task.uuid_in(plan));
        }
        let held_up = [old, new].map(|task| task.filter(|task| task.is_open()).and_then(|task| task.parent.as_ref()));
        for parent in held_up.into_iter().flatten().filter(|_| held_up[0] != held_up[1]) {
            self.statements.mark_changed(plan_key, parent);
        }
        Ok(())
    }
}

impl Transaction for SqlTransaction<'_> {
    fn now(&self) -> Time {
        self.now
    }

    /// Every change logs an event, but for the removal of a plan.
    fn revision(&mut self) -> Result<String> {
        let sql = "SELECT (SELECT max(key) FROM event), (SELECT count(*) FROM plan)";
        Ok(self.statements.query(sql, values![])?.iter().map(|row| format!("{:?}", row.0)).collect())
    }

    fn plans(&mut self) -> Result<Vec<(Plan, Counts)>> {
        Ok(self.read_plans("", values![])?.into_iter().map(|row| (row.plan.clone(), row.counts)).collect())
    }

    fn plans_named(&mut self, name: &str) -> Result<Vec<Plan>> {
        Ok(self.read_plans("WHERE name = ?1", values![name])?.into_iter().map(|row| row.plan.clone()).collect())
    }

    fn plan(&mut self, plan: &str) -> Result<Option<Plan>> {
        Ok(self.find_plan(plan)?.map(|row| row.plan.clone()))
    }

    fn put_plan(&mut self, plan: &Plan) -> Result<()> {
        let is_workable = i64::from(plan.is_workable());
        let fields = values![&*plan.id, plan.name.as_deref(), is_workable, serde_json::to_string(plan)?];
        match self.find_plan(&plan.id)?.map(|old| (old.key, i64::from(old.plan.is_workable()) - is_workable)) {
            Some((key, change)) => {
                self.statements
                    .write("UPDATE plan SET name = ?2, is_workable = ?3, data = ?4 WHERE id = ?1", fields)?;
                if change != 0 {
                    self.statements
                        .write("UPDATE task SET obstacles = obstacles + ?1 WHERE plan = ?2", values![change, key])?;
                }
            }
            None => {
                self.statements
                    .write("INSERT INTO plan (id, name, is_workable, data) VALUES (?1, ?2, ?3, ?4)", fields)?;
                let sql = "INSERT INTO tally SELECT key, 0, '{}', 0, 0 FROM plan WHERE id = ?1";
                self.statements.write(sql, values![&*plan.id])?;
            }
        }
        self.editing(&plan.id)?.plan.clone_from(plan);
        Ok(())
    }

    fn touch(&mut self, plan: &str, now: Time) -> Result<()> {
        self.editing(plan)?.plan.updated_at = now;
        Ok(())
    }

    fn remove_plan(&mut self, plan: &str) -> Result<()> {
        let key = self.plan_row(plan)?.key;
        self.statements
            .write("DELETE FROM dependency WHERE task IN (SELECT key FROM task WHERE plan = ?1)", values![key])?;
        for table in ["task", "event", "tally"] {
            self.statements.write(&format!("DELETE FROM {table} WHERE plan = ?1"), values![key])?;
        }
        self.statements.write("DELETE FROM plan WHERE key = ?1", values![key])?;
        for row in self.statements.query("SELECT needed FROM dependency WHERE plan = ?1", values![ANY_PLAN])? {
            self.statements.mark_changed(ANY_PLAN, row.text(0));
        }
        self.plans.remove(plan);
        self.tasks.clear();
        Ok(())
    }

    fn counts(&mut self, plan: &str) -> Result<Counts> {
        Ok(self.plan_row(plan)?.counts)
    }

    fn tasks(&mut self, plan: &str) -> Result<Vec<Task>> {
        let key = self.plan_row(plan)?.key;
        let sql = "SELECT data FROM task WHERE key IN (SELECT key FROM task WHERE plan = ?1) ORDER BY key";
        self.statements.query(sql, values![key])?.iter().map(|row| row.record(0)).collect()
    }

    fn task(&mut self, plan: &str, id: &str) -> Result<Option<Task>> {
        Ok(self.stored_task(plan, id)?.map(|(_, task)| task))
    }

    fn select(&mut self, select: Select<'_>) -> Result<Vec<Found>> {
        reads::select(&mut self.statements, select)?.iter().map(|row| self.found(row)).collect()
    }

    fn last_task_number(&mut self, plan: &str) -> Result<u32> {
        Ok(self.plan_row(plan)?.last_number)
    }

    fn put_task(&mut self, plan: &Plan, task: &Task) -> Result<()> {
        let mut fields = values![
            task.state_word(),
            task.priority,
            task.lease.map(|lease| lease.expires_at.millis()),
            &*task.assignee,
            task.parent.as_deref(),
            search::words(task),
            serde_json::to_string(task)?,
        ];
        let old = self.stored_task(&plan.id, &task.id)?;
        let key = if let Some((key, _)) = old {
            fields.push(key.into());
            let sql = "UPDATE task SET standing = ?1, priority = ?2, lease_end = ?3, assignee = ?4, parent = ?5,
                       words = ?6, data = ?7 WHERE key = ?8";
            self.statements.write(sql, fields).map(|_| key)?
        } else {
            let key = self.next_task_key()?;
            let row = self.editing(&plan.id)?;
            // A task that keeps no time of its own is no older than the one before it.
            row.last_age = row.last_age.max(task.created_in(plan).millis());
            row.last_number = row.last_number.max(number_of(&task.id));
            let obstacles = i64::from(!plan.is_workable());
            fields.splice(..0, values![key, row.key, &*task.id, &*task.uuid_in(plan), row.last_age, obstacles]);
            self.statements.insert(Table::Task, fields).map(|()| key)?
        };
        self.tasks.insert((plan.id.clone(), task.id.clone()), (key, task.clone()));
        self.relink(plan, key, old.as_ref().map(|(_, old)| old), Some(task))
    }

    fn remove_task(&mut self, plan: &Plan, id: &str) -> Result<()> {
        let Some((key, old)) = self.stored_task(&plan.id, id)? else { return Ok(()) };
        self.tasks.remove(&(plan.id.clone(), old.id.clone()));
        self.statements.write("DELETE FROM task WHERE key = ?1", values![key])?;
        self.relink(plan, key, Some(&old), None)
    }

    fn ready(&mut self, query: ReadyQuery<'_>) -> Result<Vec<Ready>> {
        let plan = query.plan.map(|plan| self.plan_row(plan).map(|row| row.key)).transpose()?;
        // Crews' plans seldom have a ready task, so each is left out only once it has turned up.
        let (mut ready, mut of_crews) = (Vec::new(), Vec::new());
        'query: loop {
            let rows = reads::ready(&mut self.statements, query, plan, &of_crews, self.now)?;
            // Several plans are read in one query.
            if rows.windows(2).any(|pair| pair[0].text(2) != pair[1].text(2)) {
                self.read_plans("", values![])?;
            }
            for row in rows {
                let found = self.found(&row)?;
                let holder = self.plan_row(&found.plan)?;
                if plan.is_none() && holder.plan.is_of_a_crew() {
                    of_crews.push(holder.key);
                    ready.clear();
                    continue 'query;
                }
                let rank = Rank { priority: found.task.priority, age: Time::from_millis(row.integer(3)) };
                ready.push((row.integer(0), Ready { rank, found }));
            }
            ready.sort_by_key(|(key, ready)| (ready.rank, *key));
            return Ok(ready.into_iter().take(query.limit).map(|(_, ready)| ready).collect());
        }
    }

    fn in_progress(&mut self, plan: &str, limit: usize) -> Result<Vec<Task>> {
        let (key, index) = (self.plan_row(plan)?.key, self.statements.connection.indexed_by("task_in_progress"));
        let sql =
            format!("SELECT data FROM task {index} WHERE standing = 'in_progress' AND plan = ?1 ORDER BY key LIMIT ?2");
        self.statements.query(&sql, values![key, reads::limit(limit)])?.iter().map(|row| row.record(0)).collect()
    }

    fn log(&mut self, event: &Event) -> Result<()> {
        let row = self.editing(&event.plan)?;
        row.last_number = row.last_number.max(event.deleted_number().unwrap_or(0));
        let fields = values![row.key, event.task(), serde_json::to_string(event)?];
        self.statements.insert(Table::Event, fields)
    }

    fn events(&mut self, plan: &str, task: Option<&str>) -> Result<Vec<Event>> {
        let mut parameters = values![self.plan_row(plan)?.key];
        parameters.extend(task.map(Value::from));
        let sql =
            format!("SELECT data FROM event WHERE plan = ?1 {} ORDER BY key", task.map_or("", |_| "AND task = ?2"));
        self.statements.query(&sql, parameters)?.iter().map(|row| row.record(0)).collect()
    }

    fn commit(&mut self) -> Result<()> {
        for row in self.plans.values().filter(|row| row.is_changed) {
            let (updated_at, counts) = (row.plan.updated_at.millis(), serde_json::to_string(&row.counts)?);
            self.statements.write(
                "UPDATE tally SET updated_at = ?1, counts = ?2, last_number = ?3, last_age = ?4 WHERE plan = ?5",
                values![updated_at, counts, i64::from(row.last_number), row.last_age, row.key],
            )?;
        }
        self.statements.settle()?;
        if self.statements.has_written {
            self.statements.connection.commit()?
        } else {
            self.statements.connection.roll_back()
        }
        self.is_open = false;
        Ok(())
    }
}

impl Drop for SqlTransaction<'_> {
    fn drop(&mut self) {
        if self.is_open {
            self.statements.connection.roll_back();
        }
    }
}
