//! The brief: all that an agent needs to work a plan, as one text.

use super::model::{Input, Plan, Reference, Source, Status, Task};
use super::{Document, Entry, Front, Handle, StoreKind, Workspace, git, glob};
use crate::error::{Code, Error, Result};
use crate::text::{one_line, shell_quote};

const MULTI_LINE_NOTE: &str = "\"$(cat <<'EOF'\nmulti-line evidence\nEOF\n)\"";

impl Workspace<'_> {
    /// The plan with each path as it is typed in the current folder, on this machine.
    ///
    /// With `must_be_cached`, a git source that is not in the cache is an error.
    pub fn localized(&self, store: StoreKind, mut plan: Plan, must_be_cached: bool) -> Result<Plan> {
        let show = |path: &std::path::Path| crate::files::relative(&self.places.cwd, path);
        let missing = format!("cache material missing; run {}", self.spell(&format!("sync --id {}", plan.id)));
        // `matched` is how many files a glob had when it was added.
        let snapshot = |source: &Source, matched: Option<usize>| {
            let Some(source) = source.git() else { return Ok(None) };
            let folder = git::snapshot(&self.places, source)?;
            let inside = source.path.clone().unwrap_or_default();
            let is_there = match matched {
                Some(count) => folder.is_dir() && glob::expand(&folder, &inside)?.len() >= count,
                None => folder.join(&inside).exists(),
            };
            match is_there || !must_be_cached {
                true => Ok(is_there.then_some((folder, inside))),
                false => Err(Error::new(Code::NotFound, &missing)),
            }
        };
        for reference in &mut plan.references {
            match (snapshot(&reference.source, reference.files.as_ref().map(Vec::len))?, &mut reference.files) {
                (Some((folder, pattern)), Some(files)) => {
                    *files = glob::expand(&folder, &pattern)?.iter().map(|file| show(file)).collect()
                }
                (Some((folder, inside)), None) => {
                    reference.paths().for_each(|path| *path = show(&folder.join(&inside)))
                }
                (None, _) => reference.paths().for_each(|path| *path = self.places.show_stored(store, path)),
            }
        }
        for skill in &mut plan.skills {
            skill.path = match snapshot(&skill.source, None)? {
                Some((folder, inside)) => show(&folder.join(inside)),
                None => self.places.show_stored(store, &skill.path),
            };
        }
        Ok(plan)
    }

    /// With `names_plan`, its commands name the plan, and so do not rest on AGENT_PACK_ID.
    pub fn brief(&self, handle: &Handle, names_plan: bool) -> Result<String> {
        let is_full = match self.env.var("AGENT_PACK_BRIEF_TASK_CONTENT") {
            None | Some("true") => true,
            Some("false") => false,
            Some(other) => {
                let message = format!("AGENT_PACK_BRIEF_TASK_CONTENT must be true or false, not `{other}`");
                return Err(Error::new(Code::Usage, message));
            }
        };
        let Document { plan, tasks } = self.document(handle)?;
        let plan = self.localized(handle.store, plan, true)?;
        let mut entries = Entry::all(handle.store, Document { plan: plan.clone(), tasks });
        entries.retain(|entry| !entry.task.is_locked());
        let (noun, command) = (self.front.noun(), &self.command);
        let label = if self.front == Front::Pack { plan.label() } else { &plan.id };
        let id = if names_plan { format!(" --id {}", shell_quote(&one_line(label))) } else { String::new() };

        let mut opening = format!("You are working from {noun} {}.", one_line(label));
        let names = [
            ("Name", plan.name.as_ref().filter(|name| *name != label || !plan.goes_by_name())),
            ("Title", plan.title.as_ref()),
        ];
        opening.extend(names.iter().filter_map(|(key, name)| Some(format!("\n{key}: {}", one_line((*name)?)))));
        opening.extend(
            plan.stage
                .filter(|stage| !stage.is_workable())
                .map(|stage| format!("\nThis {noun} is {stage}: start no task.")),
        );
        let text =
            |heading: &str, text: &str| (!text.trim().is_empty()).then(|| format!("{heading}:\n{}", text.trim_end()));
        let is_shared_work = self.front == Front::Pack
            && (handle.store == StoreKind::Shared
                || entries.iter().any(|entry| !entry.needs.is_empty() || entry.task.lease.is_some()));
        let omitted = format!(
            "Task content is omitted from this brief. Run `{command} task show <task-id>{id}` before working a task."
        );
        let sections = [
            Some(opening),
            inputs(&plan, noun),
            text("Prompt", plan.prompt.as_deref().unwrap_or_default()),
            text("Description", &plan.description),
            text("Spec", &plan.spec),
            text("Document", &plan.document),
            text("Instructions", plan.instructions.as_deref().unwrap_or_default()),
            contract(&plan, noun),
            (!entries.is_empty()).then(|| commands(command, &id, is_shared_work)),
            text("References", &plan.references.iter().map(reference).collect::<Vec<_>>().join("\n\n")),
            skills(&plan, noun),
            Some(task_list(&entries, is_full, noun)),
            (!is_full && !entries.is_empty()).then_some(omitted),
        ];
        Ok(sections.into_iter().flatten().collect::<Vec<_>>().join("\n\n"))
    }
}

fn inputs(plan: &Plan, noun: &str) -> Option<String> {
    let cell = |text: &str| text.replace("\r\n", " ").replace('\n', " ").replace('|', "\\|");
    let row = |(name, input): (&String, &Input)| {
        let value = cell(&plan.inputs.get(name).map(Input::spell).unwrap_or_default());
        let (required, description) = (if input.required { "yes" } else { "no" }, input.description.as_deref());
        format!(
            "\n| {} | {value} | {required} | {} | {} |",
            cell(name),
            input.kind,
            cell(description.unwrap_or_default().trim())
        )
    };
    let rows: String = plan.input_schema.iter().map(row).collect();
    (!rows.is_empty()).then(|| {
        format!(
            "Inputs:\n\nTreat these inputs as caller-provided context for this {noun}.\n\n\
             | Name | Value | Required | Type | Description |\n|---|---|---:|---|---|{rows}"
        )
    })
}

pub fn bullets(heading: &str, items: &[String], indent: &str) -> String {
    let lines = items.iter().map(|item| format!("\n{indent}- {}", item.trim_end()));
    if items.is_empty() { String::new() } else { format!("\n{indent}{heading}:{}", lines.collect::<String>()) }
}

fn contract(plan: &Plan, noun: &str) -> Option<String> {
    let contract = plan.contract.as_ref()?;
    let (dos, donts) = (bullets("Do", &contract.dos, ""), bullets("Don't", &contract.donts, ""));
    Some(format!("Contract:\nFollow this contract while working this {noun}.{dos}{donts}"))
}

fn commands(command: &str, id: &str, is_shared_work: bool) -> String {
    let (claim, advice) = match is_shared_work {
        true => (
            format!("\n  {command} task claim{id} --assignee <your-name>"),
            "\nOthers may work this plan too: `task claim` takes the next task that is ready, and notes keep it yours.",
        ),
        false => (String::new(), ""),
    };
    format!(
        "Commands:\n  \
         {command} task list{id}{claim}\n  \
         {command} task show <task-id>{id}\n  \
         {command} task start <task-id>{id}\n  \
         {command} task note <task-id>{id} \"evidence\"\n  \
         {command} task done <task-id>{id} --note \"completion evidence\"\n  \
         {command} task block <task-id>{id} --note \"blocker\"\n\
         Use `task list` to see task status and `task show` before working a task.{advice}\n\
         For multi-line notes, pass one shell argument with command substitution or a heredoc:\n  \
         {command} task note <task-id>{id} {MULTI_LINE_NOTE}"
    )
}

/// An indented line, if there is a value for it.
pub fn detail(label: &str, value: Option<impl ToString>) -> String {
    value.map(|value| format!("\n  {label}: {}", value.to_string().trim_end())).unwrap_or_default()
}

/// The lines under a reference's name. `url_label` is what a URL is called.
pub fn reference_details(reference: &Reference, url_label: &str) -> String {
    let label = if matches!(reference.source, Source::Url { .. }) { url_label } else { "Path" };
    [
        detail("Description", reference.description.as_ref()),
        detail(label, reference.path.as_ref()),
        detail("Root path", reference.root_path.as_ref()),
        bullets("Files", reference.files.as_deref().unwrap_or_default(), "  "),
    ]
    .concat()
}

fn reference(reference: &Reference) -> String {
    format!("- {}{}", one_line(&reference.name), reference_details(reference, "URL"))
}

fn skills(plan: &Plan, noun: &str) -> Option<String> {
    let entries = plan.skills.iter().map(|skill| {
        format!(
            "\n\n- {}{}\n  Path: {}",
            one_line(&skill.name),
            detail("Description", skill.description.as_ref()),
            skill.path
        )
    });
    (!plan.skills.is_empty()).then(|| {
        format!(
            "Skills:\nUse these supplemental skills when their descriptions match the work in this {noun}. \
             Read the listed `SKILL.md` before applying a skill's workflow.{}",
            entries.collect::<String>()
        )
    })
}

/// `[pending] t001 - Title`.
pub fn task_line(task: &Task, name: &str) -> String {
    format!("[{}] {} - {}", task.standing(), one_line(name), one_line(&task.title))
}

/// Who has a task and what holds it up, in brackets; empty if there is nothing to say.
pub fn remarks(entry: &Entry) -> String {
    let Entry { task, waits_on, .. } = entry;
    let is_held = task.status == Status::InProgress && !task.assignee.is_empty();
    let lapsed = if task.has_lapsed(super::model::Time::now()) { ", whose lease has lapsed" } else { "" };
    let remarks = [
        is_held.then(|| format!("held by {}{lapsed}", task.assignee)),
        (!waits_on.is_empty() && !task.status.is_closed())
            .then(|| format!("waits on {}", super::graph::abridge(waits_on).join(", "))),
        (task.priority != 0 && !task.status.is_closed()).then(|| format!("priority {}", task.priority)),
    ];
    let remarks = remarks.into_iter().flatten().collect::<Vec<_>>().join("; ");
    if remarks.is_empty() { remarks } else { format!(" ({})", one_line(&remarks)) }
}

fn task_list(entries: &[Entry], is_full: bool, noun: &str) -> String {
    let content = |task: &Task| {
        let body = task.body.as_ref().map(|body| format!("\n  {}", body.trim())).unwrap_or_default();
        if is_full { body + &bullets("Done when", &task.done_when, "  ") } else { String::new() }
    };
    let gap = if entries.iter().any(|entry| !content(&entry.task).is_empty()) { "\n\n" } else { "\n" };
    let item = |entry: &Entry| {
        format!("- {}{}{}", task_line(&entry.task, &entry.task.id), remarks(entry), content(&entry.task))
    };
    match entries {
        [] => format!("Tasks:\n- No tasks in this {noun}."),
        _ => format!("Tasks:\n{}", entries.iter().map(item).collect::<Vec<_>>().join(gap)),
    }
}
