//! What was asked for, and the level table that decides how large a crew it gets.

use serde::{Deserialize, Serialize};

use super::risk::{Phrases, Risk};
use crate::adapters::Agents;
use crate::manifest::Name;
use crate::state::roster::Limits;
use crate::sys::words::{Word, words};
use crate::sys::{Code, Error, Result, text};

const MAX_TASK_BYTES: usize = 20_000;

words!(Level { Low = "low", Medium = "medium", Heavy = "heavy" });
words!(Transport { Solo = "solo", Subagent = "subagent", Panes = "panes" });
words!(Formation { Gauntlet = "gauntlet", Duel = "duel", Relay = "relay" });
words!(Category {
    Planning = "planning",
    Bugfix = "bugfix",
    Debug = "debug",
    Research = "research",
    Design = "design",
    Review = "review",
    Refactor = "refactor",
    Feature = "feature",
});

const ARCHITECTURAL: &str = "refactor, design, architect, migrate, redesign, restructure";
const BUILDING: &str = "implement, build me, add, fix, create, write, update, change, remove, delete, make, rename";
const VERBS: &str = "add, build, change, convert, create, delete, document, export, expose, extract, fix, \
    implement, import, make, migrate, move, port, refactor, remove, rename, replace, rewrite, show, split, support, \
    test, translate, update, upgrade, wire, write";
const NEEDS_A_SESSION: &str = "dev server, simulator, emulator, browser, hour";

/// The first that matches wins. Those that build nothing give way to a verb that does.
const CATEGORIES: [(Category, &str); 7] = [
    (Category::Planning, "plan, brainstorm, architect, design the, approach for, how should we, should i build"),
    (Category::Bugfix, "fix, broken, doesnt work, regression, error when, throwing, crash, crashes"),
    (Category::Debug, "why is, why does, whats wrong, investigate, diagnose, trace"),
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

/// The first word, in lower case, and the rest.
pub fn first_word(text: &str) -> (String, &str) {
    let (first, rest) = text.trim().split_once(char::is_whitespace).unwrap_or((text.trim(), ""));
    (first.trim_end_matches(':').to_lowercase(), rest.trim())
}

impl Order {
    /// Takes the task from what was typed, whose first word may be a level.
    pub fn with_task(self, typed: &str, agents: &Agents) -> Result<Self> {
        let (first, rest) = first_word(typed);
        let (level, task) = Level::from_word(&first).map_or((self.level, typed.trim()), |level| (Some(level), rest));
        if task.is_empty() || task.eq_ignore_ascii_case("debug") {
            return Err(Error::new(Code::Usage, "there is no task").hint("for example: pack crew \"Add a CSV export\""));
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
        match &*first_word(task).0 {
            "review" => return Self::Review,
            "debug" => return Self::Debug,
            _ => {}
        }
        let words = Phrases::of(task);
        let fits = |(category, list): &(Self, &str)| words.has(list) && (category.builds() || !words.has(BUILDING));
        CATEGORIES.into_iter().find(fits).map_or(Self::Feature, |(category, _)| category)
    }

    pub fn builds(self) -> bool {
        !matches!(self, Self::Planning | Self::Research | Self::Review)
    }

    pub fn mends(self) -> bool {
        matches!(self, Self::Bugfix | Self::Debug)
    }
}

/// How many things the task asks for: the items of a list, or clauses that each start with a verb.
fn deliverables(task: &str) -> usize {
    let is_item = |line: &&str| {
        let rest = line.trim_start().trim_start_matches(|digit: char| digit.is_ascii_digit());
        ["- ", "* ", ". ", ") "].iter().any(|mark| rest.starts_with(mark))
    };
    let joined = [" and ", " also ", " plus ", " then ", ". "]
        .iter()
        .fold(task.to_lowercase(), |text, word| text.replace(word, ";"));
    let clauses: Vec<_> = joined.split([';', ',', '\n']).filter(|clause| !clause.trim().is_empty()).collect();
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
            _ if is_small(order) => (Level::Low, "one small change".into()),
            _ if parts > 3 || (parts > 1 && words.has(NEEDS_A_SESSION)) => (Level::Heavy, format!("{parts} parts")),
            _ if parts > 1 => (Level::Medium, format!("{parts} small parts")),
            _ => return None,
        };
        Some(Self::at(level, reason, order, has_tmux))
    }

    pub fn at(level: Level, mut reason: String, order: &Order, has_tmux: bool) -> Self {
        let (category, risk) = (Category::of(&order.task), Risk::of_task(&order.task));
        let is_verb = ["review", "debug"].contains(&&*first_word(&order.task).0);
        let wants_crew = is_verb || order.plan_only || order.formation.is_some();
        let transport = match level {
            Level::Low if is_small(order) && risk == Risk::None && !wants_crew => Transport::Solo,
            Level::Heavy if has_tmux => Transport::Panes,
            _ => Transport::Subagent,
        };
        if risk != Risk::None {
            reason += &format!(", and {risk} work");
        }
        // Solo work is one executor's, whatever words it has.
        let category = if transport == Transport::Solo && !category.builds() { Category::Feature } else { category };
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
