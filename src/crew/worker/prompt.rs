//! What a worker is told: a header, the user's profile, its role, its job, and the form of its answer.

use serde_json::Value;

use crate::crew::config::Settings;
use crate::crew::config::routing::Workload;
use crate::crew::git::diff::Diff;
use crate::crew::markdown::{bullets, fenced};
use crate::crew::record::ledger::{Ledger, Retry};
use crate::manifest::front_matter::Document;
use crate::state::roster::Role;
use crate::sys::words::Word;
use crate::text;

/// An agent that takes its prompt as an argument can be given 128 KiB.
const MAX_PATCH_CHARACTERS: usize = 60_000;
const MAX_SHOWN_ANSWER_CHARACTERS: usize = 30_000;

/// The kind of job, as the prompt's header names it.
#[derive(Clone, Copy, PartialEq, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub enum Work {
    Build,
    Fix,
    Diagnose,
    Review,
    Research,
}

/// One job for one worker: the part of its prompt that differs from call to call.
pub struct Brief {
    pub workload: Workload,
    pub work: Work,
    pub slice: Option<String>,
    sections: String,
}

macro_rules! role_files {
    ($role:expr; $($variant:ident = $name:literal),*) => {
        match $role {
            $(Role::$variant => include_str!(concat!("../../../bundles/crew/roles/", $name, ".md"))),*
        }
    };
}

/// The instructions of a role, which the `crew` pack also ships as subagents.
fn role_text(role: Role) -> String {
    let file = role_files!(role;
        Classifier = "classifier", Scout = "scout", Planner = "planner", PlanReviewer = "plan-reviewer",
        UiPrototyper = "ui-prototyper", Executor = "executor", Adversary = "adversary",
        CodeReviewer = "code-reviewer", DesignReviewer = "design-reviewer", SecurityReviewer = "security-reviewer",
        PaymentsReviewer = "payments-reviewer", SeoReviewer = "seo-reviewer", PerfReviewer = "perf-reviewer"
    );
    Document::parse(file).body.trim().to_owned()
}

impl Brief {
    pub fn new(workload: Workload, work: Work, slice: Option<&str>) -> Self {
        Self { workload, work, slice: slice.map(str::to_owned), sections: String::new() }
    }

    /// Adds a section, unless it is empty.
    #[must_use]
    pub fn with(mut self, heading: &str, body: impl AsRef<str>) -> Self {
        if !body.as_ref().trim().is_empty() {
            self.sections += &format!("## {heading}\n\n{}\n\n", body.as_ref().trim());
        }
        self
    }

    /// Adds why earlier attempts ended, and what the user has said to that.
    #[must_use]
    pub fn with_retries(self, retries: &[Retry]) -> Self {
        let told = retries.iter().map(|Retry { after, message, .. }| match &**message {
            "" => format!("It ended so: {after}"),
            _ => format!("It ended so: {after}\nThe user says, and that is binding: {message}"),
        });
        self.with("Earlier attempts", bullets(told))
    }

    /// Adds a section that shows `diff`, unless that is empty.
    #[must_use]
    pub fn with_diff(self, heading: &str, diff: &Diff) -> Self {
        let patch = text::shorten(&diff.patch, MAX_PATCH_CHARACTERS);
        let cut =
            if patch.len() < diff.patch.len() { " The diff is cut short: read the rest in those files." } else { "" };
        let files = text::shorten(&diff.files.join(", "), 8000).into_owned();
        let body = format!("It changes {files}.{cut}\n\n{}", fenced("diff", &patch));
        self.with(heading, if diff.files.is_empty() { "" } else { &body })
    }
}

fn header(ledger: &Ledger, Brief { workload, work, slice, .. }: &Brief) -> String {
    let slice = slice.as_ref().filter(|_| ledger.slices.len() > 1).map(|slice| format!(" slice={slice}"));
    format!(
        "[agt run={} size={} risk={} work={work} fable={} formation={}{}]",
        ledger.id,
        if workload.is_large { "large" } else { "small" },
        workload.risk,
        if ledger.request.fable { "forced" } else { "auto" },
        ledger.formation.map_or("none", |formation| formation.word()),
        slice.unwrap_or_default(),
    )
}

/// An answer to the same job that could not be used.
pub struct Rejection {
    pub why: String,
    pub answer: String,
    /// Only its form is wrong, so the job is not given again.
    pub is_of_form: bool,
}

fn form_of_answer(schema: &Value) -> String {
    format!(
        "A program reads your answer. Give it as structured output if you have that, and else make your last message one JSON object. It must fit this schema:\n\n{schema}"
    )
}

/// The whole prompt for `brief`, whose answer must fit `schema`.
pub fn render(
    settings: &Settings<'_>,
    ledger: &Ledger,
    brief: &Brief,
    schema: &Value,
    rejection: Option<&Rejection>,
) -> String {
    let role = brief.workload.role;
    let opening = text::join([header(ledger, brief)].into_iter().chain(settings.profile.prompt_lines()), "\n");
    let ending = Brief::new(brief.workload, brief.work, None);
    let shown = |answer: &str| {
        if answer.is_empty() {
            String::new()
        } else {
            fenced("text", &text::shorten(answer, MAX_SHOWN_ANSWER_CHARACTERS))
        }
    };
    if let Some(Rejection { why, answer, is_of_form: true }) = rejection {
        let job = format!(
            "As a crew's {role}, you have finished a job and ended on the message below. A program could not read it: you {why}\n\n\
            Do not do the job again, and use no tools. Say the same in the form that follows, and add nothing. If the \
            message does not hold the result, say that in plain words."
        );
        let ending = ending.with("Your job", job).with("Your message", shown(answer));
        return format!("{opening}\n\n{}", ending.with("Your answer", form_of_answer(schema)).sections);
    }
    let again = rejection.map(|Rejection { why, answer, .. }| {
        format!("Your last attempt could not be used: {why}\n\nAny files that you changed are still there. Answer again.\n\n{}", shown(answer))
    });
    let ending = ending
        .with("Checklist for this repository", bullets(settings.squads.checklist(role)))
        .with("Second attempt", again.unwrap_or_default())
        .with("Your answer", form_of_answer(schema));
    let claimed = brief.slice.as_ref().and_then(|slice| ledger.task_of(slice));
    let task = claimed.map_or(&ledger.request.task, |task| &task.text);
    format!("{opening}\n\n{}\n\n## The user's task\n\n{task}\n\n{}{}", role_text(role), brief.sections, ending.sections)
}
