//! What a worker is told: a header, the user's profile, its role, its job, and the form of its answer.

use crate::crew::answers::Answer;
use crate::crew::config::Settings;
use crate::crew::config::routing::Workload;
use crate::crew::git::diff::Diff;
use crate::crew::markdown::{bullets, fenced};
use crate::crew::record::ledger::Ledger;
use crate::manifest::front_matter::Document;
use crate::state::roster::Role;
use crate::sys::words::Word;
use crate::text;

/// An agent that takes its prompt as an argument can be given 128 KiB.
const MAX_PATCH_CHARACTERS: usize = 60_000;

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

/// The whole prompt for `brief`. `rejection` is why the last answer to the same job could not be used.
pub fn render<A: Answer>(settings: &Settings<'_>, ledger: &Ledger, brief: &Brief, rejection: Option<&str>) -> String {
    let role = brief.workload.role;
    let opening = text::join([header(ledger, brief)].into_iter().chain(settings.profile.prompt_lines()), "\n");
    let mut schema = schemars::schema_for!(A);
    schema.remove("$schema");
    let again = rejection.map(|why| {
        format!(
            "Your last attempt could not be used: {why}\n\nAny files that you changed are still there. Answer again."
        )
    });
    let ending = Brief::new(brief.workload, brief.work, None)
            .with("Checklist for this repository", bullets(settings.squads.checklist(role)))
            .with("Second attempt", again.unwrap_or_default())
            .with(
                "Your answer",
                format!(
                    "A program reads your last message. Make it one JSON object and nothing else, fitting this schema:\n\n{}",
                    schema.as_value()
                ),
            );
    format!(
        "{opening}\n\n{}\n\n## The user's task\n\n{}\n\n{}{}",
        role_text(role),
        ledger.request.task,
        brief.sections,
        ending.sections
    )
}
