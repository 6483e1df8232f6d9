//! From a task to an approved plan: questions, scouts, the planner, and up to three reviews.

use crate::crew::answers::plan::Blueprint;
use crate::crew::answers::{Approval, Notes, PlanReview, Proposal, Question};
use crate::crew::config::routing::Demand;
use crate::crew::record::recorder::Run;
use crate::crew::task::recon::{Formation, Level};
use crate::crew::worker::prompt::{Brief, Work, bullets};
use crate::crew::worktree::{READING_ROOM, Worktree};
use crate::error::{Error, Result};
use crate::state::roster::Role;
use crate::{text, threads};

pub const MAX_REVIEWS: u32 = 3;
const MAX_QUICK_SLICES: usize = 5;
const SCOUT_LINES: usize = 15;

impl<'r> Run<'r> {
    fn reading_room(&'r self) -> Result<Worktree<'r>> {
        self.open_worktree(READING_ROOM, None, &self.read(|ledger| ledger.start.clone()))
    }

    fn demand(&self, role: Role) -> Demand {
        Demand { risk: self.read(|ledger| ledger.recon.risk), ..Demand::of(role) }
    }

    pub fn research(&'r self) -> Result<Notes> {
        let job = "Make no plan. Compare the options on the evidence of this repository, and recommend one.";
        let brief = Brief::new(self.demand(Role::Planner), Work::Research, None).with("Your job", job);
        self.ask("research", &brief, self.reading_room()?.path(), |_| None)
    }

    /// `None` if the last review did not approve it.
    pub fn plan(&'r self) -> Result<Option<Blueprint>> {
        let room = self.reading_room()?;
        let (mut plan, learned) = self.first_plan(&room)?;
        let mut revisions = Vec::new();
        for round in 1..=MAX_REVIEWS {
            self.record(|ledger| ledger.plan = Some(plan.clone()))?;
            let is_large = plan.is_large() || round == MAX_REVIEWS;
            let demand = Demand { is_large, setbacks: round - 1, ..self.demand(Role::PlanReviewer) };
            let brief = Brief::new(demand, Work::Review, None)
                .with("What was found out", &learned)
                .with("What earlier reviews asked for", bullets(&revisions))
                .with("The plan", plan.to_markdown());
            let review: PlanReview = self.ask(&format!("plan/review/{round}"), &brief, room.path(), |_| None)?;
            if review.verdict == Approval::Approve {
                room.close();
                return Ok(Some(plan));
            }
            let reason = review.reasons.iter().find(|reason| !reason.trim().is_empty()).cloned().unwrap_or_default();
            self.flag(format!("plan-reviewer REVISE {round}: {reason}"))?;
            revisions.push(reason);
            self.record(|ledger| ledger.revisions.clone_from(&revisions))?;
            if round < MAX_REVIEWS {
                let demand = Demand { is_large: plan.is_large(), setbacks: round, ..self.demand(Role::Planner) };
                let brief = self
                    .planner_brief(demand, &learned)
                    .with("Your last plan", serde_json::to_string(&plan)?)
                    .with("Why it was not approved", bullets(&review.reasons));
                plan = self.ask_for_plan(&format!("plan/draft/{}", round + 1), &brief, &room)?;
            }
        }
        Ok(None)
    }

    fn planner_brief(&self, demand: Demand, learned: &str) -> Brief {
        let mut rules = Vec::new();
        if self.crew.profile.is_quick() {
            rules.push(format!("The user wants speed: use at most {MAX_QUICK_SLICES} slices."));
        }
        if self.read(|ledger| ledger.formation) == Some(Formation::Relay) {
            rules.push("This is a relay. Put the interface between the slices under `shared`: types, stubs and contract tests.".into());
        }
        let checks = self.crew.check_lines();
        rules.extend((!checks.is_empty()).then(|| format!("Every slice must pass on its own: {}.", checks.join("; "))));
        Brief::new(demand, Work::Build, None)
            .with("Rules for this plan", bullets(rules))
            .with("What was found out", learned)
    }

    fn plan_fault(&self, plan: &Blueprint) -> Option<String> {
        let is_relay = self.read(|ledger| ledger.formation) == Some(Formation::Relay);
        if self.crew.profile.is_quick() && plan.slices.len() > MAX_QUICK_SLICES {
            return Some(format!("the plan has more than {MAX_QUICK_SLICES} slices"));
        }
        (is_relay && plan.slices.len() > 1 && plan.shared.is_none())
            .then(|| "a relay needs its interface under `shared`".into())
    }

    fn ask_for_plan(&self, step: &str, brief: &Brief, room: &Worktree<'_>) -> Result<Blueprint> {
        let fault = |proposal: &Proposal| {
            proposal
                .plan
                .as_ref()
                .map_or(Some("this time the answer must be a `plan`".into()), |plan| self.plan_fault(plan))
        };
        self.ask(step, brief, room.path(), fault)?.plan.ok_or_else(|| Error::failed("the ledger has no plan"))
    }

    /// The planner may first ask the user and send scouts. Also returns what those said.
    fn first_plan(&self, room: &Worktree<'_>) -> Result<(Blueprint, String)> {
        let wish = self.crew.profile.asks();
        let may_ask = self.crew.watcher.is_interactive() && wish != Some(false);
        let may_scout = self.read(|ledger| ledger.recon.level) > Level::Low;
        let questions = match (may_ask, wish) {
            (false, _) => {
                "Nobody can answer questions. Choose what is most likely meant, and list it under `assumptions`."
            }
            (_, Some(true)) => "The user wants to be asked first: answer with `questions`, and no plan.",
            _ => "If the task is ambiguous and the code does not settle it, answer with `questions`, and no plan.",
        };
        let scouts = "If the task names no files and spans three or more areas that are new to you, answer with `scouts`, and no plan.";
        let choices = bullets([questions].into_iter().chain(may_scout.then_some(scouts)));
        let brief = self.planner_brief(self.demand(Role::Planner), "").with("Before you plan", choices);
        let fault = |proposal: &Proposal| match &proposal.plan {
            Some(plan) => self.plan_fault(plan),
            None => (!may_scout && !proposal.scouts.is_empty()).then(|| "a run at this level has no scouts".into()),
        };
        let proposal = self.ask("plan/opening", &brief, room.path(), fault)?;
        if let Some(plan) = proposal.plan {
            return Ok((plan, String::new()));
        }
        let mut learned = Vec::new();
        for (number, question) in (1..).zip(&proposal.questions) {
            learned.push(self.once(&format!("plan/question/{number}"), || Ok(self.answer_to(question, may_ask)))?);
        }
        let scouts: Vec<_> = (1..).zip(&proposal.scouts).collect();
        for found in threads::map_on(scouts.len(), &scouts, |(number, question)| self.scout(*number, question, room)) {
            learned.push(found?);
        }
        let learned = bullets(learned);
        let brief = self.planner_brief(self.demand(Role::Planner), &learned);
        Ok((self.ask_for_plan("plan/draft/1", &brief, room)?, learned))
    }

    fn answer_to(&self, Question { question, default }: &Question, may_ask: bool) -> String {
        match may_ask.then(|| self.crew.watcher.question(question, default, &|| self.is_cancelled())).flatten() {
            Some(answer) => format!("{question}\nThe user answers: {answer}"),
            None => format!("{question}\nNobody was asked, so assume: {default}"),
        }
    }

    /// Scouts are optional, so one that fails costs only its answer.
    fn scout(&self, number: u32, question: &str, room: &Worktree<'_>) -> Result<String> {
        let brief = Brief::new(self.demand(Role::Scout), Work::Research, None).with("Your question", question);
        let found = match self.ask::<Notes>(&format!("plan/scout/{number}"), &brief, room.path(), |_| None) {
            Ok(notes) => text::join(notes.summary.lines().chain(notes.details.lines()).take(SCOUT_LINES), "\n"),
            Err(error) => self.refuse_if_cancelled().map(|()| format!("No answer: {error}"))?,
        };
        Ok(format!("SCOUTS: {question}\n{found}"))
    }
}
