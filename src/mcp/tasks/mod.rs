//! `pack task serve`: the task commands as MCP tools.
//!
//! An agent starts its servers outside its sandbox, so these work where its shell cannot write to `.git`.
//! For the same reason they offer no `--force`, read no file by name, and start no agent.

use std::collections::{BTreeMap, HashMap};

use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::server::{self, Tools};
use crate::error::{Code, Error, Result};
use crate::plan::brief::{remarks, task_line};
use crate::plan::model::{Lease, Stage, Status, Task, Time};
use crate::plan::{Claim, Entry, Front, PlanChange, StoreKind, TaskChange, TaskName, Workspace, view};
use crate::sys::{Env, Progress, duration};
use crate::{process, text};

const DEFAULT_LIMIT: usize = 50;

#[derive(Deserialize)]
struct Table {
    parameters: BTreeMap<String, Value>,
    tools: Vec<Tool>,
}

#[derive(Deserialize)]
struct Tool {
    name: String,
    description: String,
    #[serde(default)]
    reads: bool,
    #[serde(default)]
    needs: Vec<String>,
    takes: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Arguments {
    plan: Option<String>,
    task: Option<String>,
    title: Option<String>,
    name: Option<String>,
    description: Option<String>,
    spec: Option<String>,
    document: Option<String>,
    plan_status: Option<Stage>,
    status: Option<Status>,
    done_when: Vec<String>,
    depends_on: Option<Vec<String>>,
    priority: Option<i64>,
    assignee: Option<String>,
    lease: Option<String>,
    note: Option<String>,
    verify: bool,
    limit: Option<usize>,
}

struct Server<'a> {
    env: &'a Env,
    progress: &'a dyn Progress,
    table: Table,
    /// The name under which this session claimed each task, by `PLAN/t001`.
    claims: HashMap<String, String>,
}

pub fn serve(env: &Env, progress: &dyn Progress) -> Result<u8> {
    let table = serde_json::from_str(include_str!("tools.json"))?;
    server::serve(&mut Server { env, progress, table, claims: HashMap::new() }).map(|()| 0)
}

impl Tools for Server<'_> {
    /// A compaction leaves the system prompt alone, and not every agent runs a hook after one.
    fn instructions(&self) -> Option<&str> {
        Some("After a compaction, call task_status to see which plan is open and which task you hold.")
    }

    fn list(&self) -> Vec<Value> {
        let describe = |tool: &Tool| {
            let names = tool.needs.iter().chain(&tool.takes);
            let properties: Map<_, _> =
                names.filter_map(|name| Some((name.clone(), self.table.parameters.get(name)?.clone()))).collect();
            json!({
                "name": tool.name,
                "description": tool.description,
                "inputSchema": { "type": "object", "properties": properties, "required": tool.needs },
                // A sandboxed agent may refuse a tool that does not say this.
                "annotations": { "readOnlyHint": tool.reads, "destructiveHint": false, "openWorldHint": false },
            })
        };
        self.table.tools.iter().map(describe).collect()
    }

    fn call(&mut self, name: &str, arguments: Value) -> Option<Result<String>> {
        let arguments = self.table.tools.iter().find(|tool| tool.name == name)?.read(arguments);
        Some(arguments.and_then(|arguments| self.run(name, arguments)))
    }
}

impl Tool {
    fn read(&self, arguments: Value) -> Result<Arguments> {
        let mut given = view::without_nulls(arguments).as_object().cloned().unwrap_or_default();
        // Models fill in optional names with nothing.
        given.retain(|name, value| *value != "" || !["plan", "task", "assignee", "lease"].contains(&name.as_str()));
        let known = || self.needs.iter().chain(&self.takes);
        let usage = |why: String| {
            Error::new(Code::Usage, why).hint(format!("{} takes: {}", self.name, text::join(known(), ", ")))
        };
        if let Some(unknown) = given.keys().find(|name| known().all(|known| known != *name)) {
            return Err(usage(format!("unknown argument `{unknown}`")));
        } else if let Some(missing) = self.needs.iter().find(|name| !given.contains_key(*name)) {
            return Err(usage(format!("`{missing}` is required")));
        }
        serde_json::from_value(given.into()).map_err(|why| usage(why.to_string()))
    }
}

impl Server<'_> {
    fn run(&mut self, tool: &str, given: Arguments) -> Result<String> {
        // Each call looks afresh, since a store may have been made or moved meanwhile.
        let workspace = Workspace::new(self.env, self.progress, Front::Pack, "pack", None);
        let (plan, limit) = (given.plan.as_deref(), given.limit.unwrap_or(DEFAULT_LIMIT));
        let name = TaskName { task: given.task.as_deref().unwrap_or_default(), plan };
        let plan_change = PlanChange {
            name: given.name.clone(),
            title: given.title.clone(),
            description: given.description.clone(),
            spec: given.spec.clone(),
            document: given.document.clone(),
            stage: given.plan_status,
        };
        let about_plan =
            |overview| view::pick(&view::plan(&overview), &["id", "name", "title", "status", "progress"]).to_string();
        Ok(match tool {
            "task_status" => {
                let lines = workspace.standing(workspace.given(plan)?.as_ref())?.lines();
                if lines.is_empty() { "No plan is open.".to_owned() } else { lines.join("\n") }
            }
            "task_ready" => listing(&workspace.ready(workspace.given(plan)?.as_ref(), limit.saturating_add(1))?, limit),
            "task_list" => {
                let mut entries = match workspace.given(plan)? {
                    Some(handle) => workspace.entries(&handle)?,
                    None => workspace.all_entries(|plan| plan.stage != Some(Stage::Archived))?,
                };
                entries.retain(|entry| {
                    !entry.task.is_locked() && given.status.is_none_or(|status| entry.task.status == status)
                });
                listing(&entries, limit)
            }
            "task_show" => view::task(&workspace.entry(name)?).to_string(),
            "task_claim" => {
                let invalid = || Error::new(Code::Usage, "`lease` must be a number and a unit, such as 30m or 2h");
                let lease = given
                    .lease
                    .as_ref()
                    .map(|typed| duration::parse(typed).filter(|length| !length.is_zero()).ok_or_else(invalid));
                let claim = Claim {
                    assignee: given.assignee.clone().unwrap_or_else(|| session_name(&workspace)),
                    lease: lease.transpose()?.unwrap_or(Lease::DEFAULT),
                    session: Some(session_name(&workspace)),
                    worktree: None,
                    note: None,
                };
                let changed = match given.task {
                    Some(_) => workspace.claim_task(name, &claim)?,
                    None => workspace.claim_next(workspace.given(plan)?.as_ref(), &claim)?,
                };
                self.claims.insert(changed.entry.name(), claim.assignee);
                view::task(&changed.entry).to_string()
            }
            "task_add" => {
                let task = Task {
                    body: given.description.filter(|text| !text.trim().is_empty()),
                    done_when: given.done_when,
                    priority: given.priority.unwrap_or(0),
                    ..Task::new(given.title.unwrap_or_default())
                };
                let added = workspace.add_task(
                    &workspace.choose(plan)?,
                    task,
                    &given.depends_on.unwrap_or_default().join(","),
                )?;
                format!("Added {}", line(&added.entry))
            }
            "plan_brief" => workspace.brief(&workspace.choose(plan)?, true)?,
            "plan_create" => about_plan(workspace.create_plan(StoreKind::Shared, &plan_change, String::new())?),
            "plan_update" => about_plan(workspace.change_plan(&workspace.choose(plan)?, &plan_change)?),
            _ => self.change(&workspace, tool, name, &given)?,
        })
    }

    fn change(
        &mut self,
        workspace: &Workspace<'_>,
        tool: &str,
        name: TaskName<'_>,
        given: &Arguments,
    ) -> Result<String> {
        let status = if tool == "task_done" { Some(Status::Completed) } else { given.status };
        let entry = workspace.entry(name)?;
        let task = &entry.task;
        let is_live = task.status == Status::InProgress && !task.has_lapsed(Time::now());
        let is_claim = status == Some(Status::InProgress);
        // A session that has lost its claim is told so. One that never had it may be picking up after a restart.
        let named = given.assignee.clone().or(self.claims.get(&entry.name()).cloned());
        let is_protected = (is_live && task.lease.is_some()) || task.status.is_closed();
        let inherits = !task.assignee.is_empty() && (is_left_here(workspace, task) || !(is_protected || is_claim));
        let unnamed = || if inherits { task.assignee.clone() } else { session_name(workspace) };
        let asker = named.clone().unwrap_or_else(unnamed);
        let mut change = TaskChange {
            status,
            title: given.title.clone(),
            body: given.description.clone(),
            priority: given.priority,
            depends_on: given.depends_on.as_ref().map(|ids| ids.join(",")),
            assignee: named.filter(|_| status.is_some()),
            author: Some(asker.clone()),
            note: given.note.clone(),
            verify: given.verify,
            ..TaskChange::default()
        };
        if is_claim {
            change.assignee = Some(asker.clone());
            change.session = Some(session_name(workspace));
            change.worktree = workspace.places.worktree_for(entry.store);
            change.lease = (!is_live || task.lease.is_none()).then_some(Lease::DEFAULT);
        } else if status == Some(Status::Pending) {
            change = change.releasing();
        }
        let changed = workspace.change_task(name, &change).map_err(|mut error| {
            if error.code == Code::NotHolder {
                error.hints =
                    vec!["leave it to them; only if you claimed it under that name, pass it as `assignee`".into()];
            }
            error
        })?;
        if is_claim {
            self.claims.insert(entry.name(), asker);
        }
        let passed: String = changed.checks.iter().map(|outcome| format!("passed: {}\n", outcome.line())).collect();
        Ok(format!(
            "{passed}{}\n{}/{} tasks completed.",
            line(&changed.entry),
            changed.counts.completed,
            changed.counts.total
        ))
    }
}

fn session_name(workspace: &Workspace<'_>) -> String {
    format!("{}-{}", workspace.worktree_name(), std::process::id())
}

/// Whether the task was claimed in this worktree, by a session that has ended or by a shell that gave no name.
fn is_left_here(workspace: &Workspace<'_>, task: &Task) -> bool {
    let here = workspace.worktree_name();
    let server = task.session.rsplit_once('-').filter(|(name, _)| *name == here).and_then(|(_, id)| id.parse().ok());
    workspace.places.is_this_worktree(&task.worktree)
        && server.map_or(task.assignee == here, |id| !process::is_alive(id))
}

fn line(entry: &Entry) -> String {
    task_line(&entry.task, &entry.name()) + &remarks(entry)
}

fn listing(entries: &[Entry], limit: usize) -> String {
    let more = (entries.len() > limit).then(|| "There are more; raise `limit` to see them.".to_owned());
    if entries.is_empty() {
        "None.".to_owned()
    } else {
        text::join(entries.iter().take(limit).map(line).chain(more), "\n")
    }
}
