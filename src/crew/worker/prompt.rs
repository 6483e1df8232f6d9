//! What a worker is told: the dispatch header, the user's profile, its role, its job, and the form of its answer.

use std::fmt::Display;

use crate::crew::answers::Answer;
use crate::crew::config::routing::Demand;
use crate::crew::record::recorder::Run;
use crate::crew::task::risk::Change;
use crate::manifest::front_matter::Document;
use crate::state::roster::Role;
use crate::sys::words::Word;
use crate::text;

/// An agent that takes its prompt as an argument can be given 128 KiB.
const MAX_PATCH_CHARACTERS: usize = 60_000;

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize, schemars::JsonSchema,
)]
#[serde(rename_all = "snake_case")]
#[derive(strum::Display, strum::IntoStaticStr, strum::VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum Work {
    Build,
    Fix,
    Diagnose,
    Review,
    Research,
}

/// One job for one worker.
pub struct Brief {
    pub demand: Demand,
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

fn role_text(role: Role) -> String {
    let file = role_files!(role;
        Classifier = "classifier", Scout = "scout", Planner = "planner", PlanReviewer = "plan-reviewer",
        UiPrototyper = "ui-prototyper", Executor = "executor", Adversary = "adversary",
        CodeReviewer = "code-reviewer", DesignReviewer = "design-reviewer", SecurityReviewer = "security-reviewer",
        PaymentsReviewer = "payments-reviewer", SeoReviewer = "seo-reviewer", PerfReviewer = "perf-reviewer"
    );
    Document::parse(file).body.trim().to_owned()
}

pub fn bullets(items: impl IntoIterator<Item = impl Display>) -> String {
    text::join(items.into_iter().map(|item| format!("- {}", item.to_string().trim().replace('\n', "\n  "))), "\n")
}

/// `text` in a fence that nothing in it can close.
pub fn fenced(language: &str, text: &str) -> String {
    let longest = text.split(|character| character != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}{language}\n{text}\n{fence}")
}

impl Brief {
    pub fn new(demand: Demand, work: Work, slice: Option<&str>) -> Self {
        Self { demand, work, slice: slice.map(str::to_owned), sections: String::new() }
    }

    /// Adds a section, unless it is empty.
    #[must_use]
    pub fn with(mut self, heading: &str, body: impl AsRef<str>) -> Self {
        if !body.as_ref().trim().is_empty() {
            self.sections += &format!("## {heading}\n\n{}\n\n", body.as_ref().trim());
        }
        self
    }

    #[must_use]
    pub fn with_change(self, heading: &str, change: &Change) -> Self {
        let patch = text::shorten(&change.patch, MAX_PATCH_CHARACTERS);
        let cut =
            if patch.len() < change.patch.len() { " The diff is cut short: read the rest in those files." } else { "" };
        let files = text::shorten(&change.files.join(", "), 8000).into_owned();
        let body = format!("It changes {files}.{cut}\n\n{}", fenced("diff", &patch));
        self.with(heading, if change.files.is_empty() { "" } else { &body })
    }
}

impl Run<'_> {
    fn header(&self, Brief { demand, work, slice, .. }: &Brief) -> String {
        let (formation, is_one_slice) = self.read(|ledger| (ledger.formation, ledger.slices.len() < 2));
        let slice = slice.as_ref().filter(|_| !is_one_slice).map(|slice| format!(" slice={slice}"));
        format!(
            "[agt run={} size={} risk={} work={work} fable={} formation={}{}]",
            self.id,
            if demand.is_large { "large" } else { "small" },
            demand.risk,
            if self.order.fable { "forced" } else { "auto" },
            formation.map_or("none", |formation| formation.word()),
            slice.unwrap_or_default(),
        )
    }

    /// `rejection` is why the last answer to the same job could not be used.
    pub fn prompt<A: Answer>(&self, brief: &Brief, rejection: Option<&str>) -> String {
        let role = brief.demand.role;
        let opening = text::join([self.header(brief)].into_iter().chain(self.crew.profile.prefix()), "\n");
        let mut schema = schemars::schema_for!(A);
        schema.remove("$schema");
        let again = rejection.map(|why| {
            format!("Your last attempt could not be used: {why}\n\nAny files that you changed are still there. Answer again.")
        });
        let ending = Brief::new(brief.demand, brief.work, None)
            .with("Checklist for this repository", bullets(self.crew.cast.checklist(role)))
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
            self.order.task,
            brief.sections,
            ending.sections
        )
    }
}
