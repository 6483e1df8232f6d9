//! What was asked for, and the level table that decides how large a crew it gets.

use serde::{Deserialize, Serialize};

use crate::adapters::Agents;
use crate::crew::task::risk::{Phrases, Risk};
use crate::error::{Code, Error, Result};
use crate::manifest::Name;
use crate::state::roster::Limits;
use crate::sys::words::Word;
use crate::text;

const MAX_TASK_BYTES: usize = 20_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
#[derive(strum::Display, strum::IntoStaticStr, strum::VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum Level {
    Low,
    Medium,
    Heavy,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
#[derive(strum::Display, strum::IntoStaticStr, strum::VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum Transport {
    Solo,
    Subagent,
    Panes,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
#[derive(strum::Display, strum::IntoStaticStr, strum::VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum Formation {
    Gauntlet,
    Duel,
    Relay,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
#[derive(strum::Display, strum::IntoStaticStr, strum::VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum Category {
    Planning,
    Bugfix,
    Debug,
    Research,
    Design,
    Review,
    Refactor,
    Feature,
}

const ARCHITECTURAL: &str = "refactor, design, architect, migrate, redesign, restructure";
const VERBS: &str = "add, build, change, convert, create, delete, document, export, expose, extract, fix, \
    implement, import, let, make, migrate, move, port, refactor, remove, rename, replace, rewrite, show, split, support, \
    test, translate, update, upgrade, wire, write";
const NEEDS_A_SESSION: &str = "dev server, simulator, emulator, browser, hour";

/// The first that matches wins. One that builds nothing must be what the task opens with.
const CATEGORIES: [(Category, &str); 7] = [
    (Category::Planning, "plan, brainstorm, architect, approach for, how should we, how should i, should i build"),
    (Category::Bugfix, "fix, broken, doesnt work, regression, error when, throwing, crash, crashes"),
    (Category::Debug, "debug, why is, why does, whats wrong, investigate, diagnose, trace"),
    (Category::Research, "compare, options for, which library, look into"),
    (
        Category::Design,
        "ui, ux, design, looks, feels, polish, styling, responsive, animation, hover, spacing, typography, color, \
        colour, layout, tailwind, css",
    ),
    (Category::Review, "review, audit, check the, feedback on"),
    (Category::Refactor, "refactor, rename, move, extract, split, consolidate, deduplicate"),
];

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Order {
    pub task: String,
    pub level: Option<Level>,
    pub local: bool,
    pub fable: bool,
    /// Stop after the plan's review.
    pub plan_only: bool,
    pub formation: Option<Formation>,
    /// The agent that builds, and perhaps another that reviews.
    pub agents: Vec<Name>,
    /// The executor that the task itself asks for, as in "with Codex workers".
    pub builder: Option<Name>,
    pub limits: Limits,
    pub is_from_backlog: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Recon {
    pub level: Level,
    pub transport: Transport,
    pub reason: String,
    pub category: Category,
    pub risk: Risk,
    pub has_planner: bool,
}

/// The first word and the rest. Its case is kept: "Low battery" and "Next button" start with no keyword.
pub fn first_word(text: &str) -> (&str, &str) {
    let (first, rest) = text.trim().split_once(char::is_whitespace).unwrap_or((text.trim(), ""));
    (first.trim_end_matches(':'), rest.trim())
}

/// What was meant, if `task` is more likely a mistyped command. Taken as a task, it would spend money.
fn slip(task: &str) -> Option<&'static str> {
    let (first, words) = (first_word(task).0, task.split_whitespace().count());
    let near = ["status", "resume", "stop"].into_iter().find(|known| strsim::damerau_levenshtein(first, known) <= 1);
    let is_bare = words == 1 && task.is_ascii() && task != "review";
    near.filter(|_| words <= 2).or(is_bare.then_some("--help"))
}

impl Order {
    /// Takes the task from what was typed, whose first word may be a level.
    pub fn with_task(self, typed: &str, agents: &Agents) -> Result<Self> {
        let (first, rest) = first_word(typed);
        let (level, task) = Level::from_word(first).map_or((self.level, typed.trim()), |level| (Some(level), rest));
        if task.is_empty() || task.eq_ignore_ascii_case("debug") {
            return Err(Error::new(Code::Usage, "there is no task").hint("for example: pack crew \"Add a CSV export\""));
        } else if self.level.is_some_and(|by_mode| Some(by_mode) != level) {
            return Err(Error::new(Code::Usage, format!("`{first}` and `--mode` ask for different levels"))
                .hint("give one of them"));
        } else if let Some(meant) = slip(task) {
            return Err(Error::new(Code::Usage, format!("`{}` is too short for a task", text::shorten(task, 60)))
                .hint(format!("say what to do in a sentence, or run `pack crew {meant}`")));
        } else if task.len() > MAX_TASK_BYTES {
            return Err(Error::new(Code::TooLarge, format!("the task is longer than {MAX_TASK_BYTES} bytes"))
                .hint("commit the details as a file, and name that file in the task"));
        }
        let words = Phrases::of(&task.to_lowercase());
        let builder = agents
            .first_class()
            .map(|agent| agent.id.clone())
            .find(|id| words.has(&format!("with {id} worker, using {id} worker, use {id} worker")));
        Ok(Self { task: task.to_owned(), level, builder, ..self })
    }

    pub fn title(&self) -> String {
        text::shorten(self.task.lines().next().unwrap_or_default().trim(), 60).into_owned()
    }
}

impl Category {
    fn of(task: &str) -> Self {
        match first_word(task).0 {
            "review" => return Self::Review,
            "debug" => return Self::Debug,
            _ => {}
        }
        let words = Phrases::of(task);
        let asks_to_build = clauses(task).iter().any(|clause| Phrases::of(clause).starts_with(VERBS));
        let lower = task.to_lowercase();
        let opening =
            ["can you ", "could you ", "please "].iter().fold(&*lower, |rest, polite| rest.trim_start_matches(polite));
        let fits = |(category, list): &(Self, &str)| match category.builds() {
            true => words.has(list),
            false => Phrases::of(opening).starts_with(list) && !asks_to_build,
        };
        CATEGORIES.into_iter().find(fits).map_or(Self::Feature, |(category, _)| category)
    }

    pub fn builds(self) -> bool {
        !matches!(self, Self::Planning | Self::Research | Self::Review)
    }

    pub fn mends(self) -> bool {
        matches!(self, Self::Bugfix | Self::Debug)
    }
}

fn clauses(task: &str) -> Vec<String> {
    let joints = [" and ", " also ", " plus ", " then ", ". "];
    let joined = joints.iter().fold(task.to_lowercase(), |text, joint| text.replace(joint, ";"));
    joined.split([';', ',', '\n']).filter(|clause| !clause.trim().is_empty()).map(str::to_owned).collect()
}

/// How many things the task asks for: the items of a list, or clauses that each start with a verb.
fn deliverables(task: &str) -> usize {
    let is_item = |line: &&str| {
        let rest = line.trim_start().trim_start_matches(|digit: char| digit.is_ascii_digit());
        ["- ", "* ", ". ", ") "].iter().any(|mark| rest.starts_with(mark))
    };
    let clauses = clauses(task);
    let with_verb = clauses.iter().filter(|clause| Phrases::of(clause).starts_with(VERBS)).count();
    let is_series =
        task.contains(", ") && (task.contains(" and ") || task.matches(", ").count() > 1) && clauses.len() > 2;
    task.lines().filter(is_item).count().max(if is_series { clauses.len() } else { with_verb }).max(1)
}

fn is_one_sentence(task: &str) -> bool {
    !task.contains('\n') && [". ", "? ", "! ", "; "].iter().all(|end| !task.contains(end))
}

impl Recon {
    /// `None` if no row of the table decides.
    pub fn by_table(order: &Order, has_tmux: bool) -> Option<Self> {
        let (words, parts) = (Phrases::of(&order.task), deliverables(&order.task));
        let first = first_word(&order.task).0;
        let (level, reason) = match (order.level, &order.builder) {
            (Some(level), _) => (level, "as asked".to_owned()),
            _ if first == "review" => (Level::Low, "a review".into()),
            _ if first == "debug" => (Level::Low, "the debug loop".into()),
            (_, Some(id)) => (Level::Heavy, format!("it asks for {id} workers")),
            _ if !Category::of(&order.task).builds() => (Level::Low, "it builds nothing".into()),
            _ if is_small(order) => (Level::Low, "one small change".into()),
            _ if parts > 3 || (parts > 1 && words.has(NEEDS_A_SESSION)) => (Level::Heavy, format!("{parts} parts")),
            _ if parts > 1 => (Level::Medium, format!("{parts} small parts")),
            _ => return None,
        };
        Some(Self::at(level, reason, order, has_tmux))
    }

    pub fn at(level: Level, mut reason: String, order: &Order, has_tmux: bool) -> Self {
        let (category, risk) = (Category::of(&order.task), Risk::of_task(&order.task));
        let is_verb = ["review", "debug"].contains(&first_word(&order.task).0);
        let wants_crew = is_verb || !category.builds() || order.plan_only || order.formation.is_some();
        let transport = match level {
            Level::Low if is_small(order) && risk == Risk::None && !wants_crew => Transport::Solo,
            Level::Heavy if has_tmux => Transport::Panes,
            _ => Transport::Subagent,
        };
        if risk != Risk::None {
            reason += &format!(", and {risk} work");
        }
        let has_planner = match category {
            Category::Review | Category::Research => false,
            Category::Planning => true,
            _ => level > Level::Low || order.plan_only || deliverables(&order.task) > 1,
        };
        Self { level, transport, reason, category, risk, has_planner }
    }

    pub fn line(&self) -> String {
        format!("recon: {} · {} · {}", self.level, self.transport, self.reason)
    }
}

fn is_small(order: &Order) -> bool {
    let task = &order.task;
    is_one_sentence(task)
        && deliverables(task) == 1
        && !Phrases::of(task).has(ARCHITECTURAL)
        && Risk::of_task(task) == Risk::None
}
