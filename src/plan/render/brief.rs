//! The brief: all that an agent needs to work a plan, as one text.

use super::lines::{bullets, detail, hanging, reference_details, remarks, task_line};
use crate::error::{Code, Error, Result};
use crate::plan::model::{Input, Plan, PlanHandle, Reference, Task, TaskEntry};
use crate::plan::ops::query;
use crate::plan::sources::localize::{IfUncached, localize};
use crate::plan::{CliFlavor, Context};
use crate::sys::{Env, json};
use crate::text::{one_line, shell_quote};

const MULTI_LINE_NOTE: &str = "\"$(cat <<'EOF'\nmulti-line evidence\nEOF\n)\"";

/// The brief of a plan. With `names_plan`, its commands name the plan, and so do not rest on AGENT_PACK_ID.
pub fn brief(context: &Context<'_>, handle: &PlanHandle, names_plan: bool) -> Result<String> {
    let is_full = includes_task_content(context.env)?;
    let plan = localize(context, handle.store, query::overview(context, handle)?.plan, IfUncached::Fail)?;
    let mut entries = query::tasks(context, handle)?;
    entries.retain(|entry| !entry.task.is_locked());
    let (noun, command) = (context.flavor.noun(), &context.command);
    let label = if context.flavor == CliFlavor::Pack { plan.label() } else { &plan.id };
    let id = if names_plan { format!(" --id {}", shell_quote(&one_line(label))) } else { String::new() };

    let text =
        |heading: &str, text: &str| (!text.trim().is_empty()).then(|| format!("{heading}:\n{}", text.trim_end()));
    let is_shared_work = context.flavor == CliFlavor::Pack
        && (!handle.store.is_committed()
            || entries.iter().any(|entry| !entry.links.needs.is_empty() || entry.task.lease.is_some()));
    let omitted = format!(
        "Task content is omitted from this brief. Run `{command} task show <task-id>{id}` before working a task."
    );
    let sections = [
        Some(opening(&plan, label, noun)),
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
        Some(task_list(&entries, is_full, context.flavor)),
        (!is_full && !entries.is_empty()).then_some(omitted),
    ];
    Ok(sections.into_iter().flatten().collect::<Vec<_>>().join("\n\n"))
}

fn includes_task_content(env: &Env) -> Result<bool> {
    match env.var("AGENT_PACK_BRIEF_TASK_CONTENT") {
        None | Some("true") => Ok(true),
        Some("false") => Ok(false),
        Some(other) => {
            Err(Error::new(Code::Usage, format!("AGENT_PACK_BRIEF_TASK_CONTENT must be true or false, not `{other}`")))
        }
    }
}

fn opening(plan: &Plan, label: &str, noun: &str) -> String {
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
    opening
}

fn inputs(plan: &Plan, noun: &str) -> Option<String> {
    let cell = |text: &str| text.replace("\r\n", " ").replace('\n', " ").replace('|', "\\|");
    let row = |(name, input): (&String, &Input)| {
        let value = cell(&plan.inputs.get(name).map(json::as_text).unwrap_or_default());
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

fn contract(plan: &Plan, noun: &str) -> Option<String> {
    let contract = plan.contract.as_ref()?;
    let (dos, donts) = (bullets("Do", &contract.dos, ""), bullets("Don't", &contract.donts, ""));
    Some(format!("Contract:\nFollow this contract while working this {noun}.{dos}{donts}"))
}

/// The commands that the agent is to use. `id` is the flag that names the plan, or empty.
fn commands(command: &str, id: &str, is_shared_work: bool) -> String {
    let name = if is_shared_work { " --assignee <your-name>" } else { "" };
    let (claim, advice) = match is_shared_work {
        true => (
            format!("\n  {command} task claim{id}{name}"),
            "\nOthers may work this plan too: `task claim` takes the next task that is ready, and notes keep it yours.\n\
             Always give the same `--assignee`, so that you are refused if a task is another's.",
        ),
        false => (String::new(), ""),
    };
    format!(
        "Commands:\n  \
         {command} task list{id}{claim}\n  \
         {command} task show <task-id>{id}\n  \
         {command} task start <task-id>{id}{name}\n  \
         {command} task note <task-id>{id}{name} \"evidence\"\n  \
         {command} task done <task-id>{id}{name} --note \"completion evidence\"\n  \
         {command} task block <task-id>{id}{name} --note \"blocker\"\n\
         Use `task list` to see task status and `task show` before working a task.{advice}\n\
         For multi-line notes, pass one shell argument with command substitution or a heredoc:\n  \
         {command} task note <task-id>{id}{name} {MULTI_LINE_NOTE}"
    )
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

fn task_list(entries: &[TaskEntry], is_full: bool, flavor: CliFlavor) -> String {
    // Under its own name, the brief is agent-pack's to the letter.
    let (noun, step) = (flavor.noun(), if flavor == CliFlavor::AgentPack { "" } else { "  " });
    let content = |task: &Task| {
        let body = task.body.as_ref().map(|body| format!("\n  {}", hanging(body.trim(), step))).unwrap_or_default();
        let done_when: Vec<_> = task.done_when.iter().map(|condition| hanging(condition, &step.repeat(2))).collect();
        if is_full { body + &bullets("Done when", &done_when, "  ") } else { String::new() }
    };
    let gap = if entries.iter().any(|entry| !content(&entry.task).is_empty()) { "\n\n" } else { "\n" };
    let item = |entry: &TaskEntry| {
        format!("- {}{}{}", task_line(&entry.task, &entry.task.id), remarks(entry), content(&entry.task))
    };
    match entries {
        [] => format!("Tasks:\n- No tasks in this {noun}."),
        _ => format!("Tasks:\n{}", entries.iter().map(item).collect::<Vec<_>>().join(gap)),
    }
}
