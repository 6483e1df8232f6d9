//! One call to a worker: the limits, who makes it, and an answer that has been checked.

pub mod keeper;
mod launch;
pub mod panes;
pub mod prompt;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;

use self::keeper::{Ending, Job};
use crate::adapters::worker::{Usage, WorkerRequest};
use crate::crew::answers::Answer;
use crate::crew::record::ledger::{Call, Ledger};
use crate::crew::record::recorder::Run;
use crate::crew::task::risk::Phrases;
use crate::crew::worker::prompt::Brief;
use crate::error::{Code, Error, Result};
use crate::files::stored::Stored;
use crate::state::roster::Tier;
use crate::sys::words::Word;
use crate::sys::{duration, git};
use crate::{files, process, text};

/// Every worker and check has it, which is also how strays are found.
pub const RUN_VARIABLE: &str = "AGENT_PACK_CREW_RUN";
const OUT_OF_CONTEXT: &str = "prompt is too long, context window, context length, maximum context, input token count";

/// Why a call gave no answer.
struct Miss {
    why: String,
    is_worth_retrying: bool,
}

impl Run<'_> {
    /// The answer to `brief` from a worker in `folder`, or the one that this step already has.
    /// `fault` finds what is wrong with an answer for this job alone. A bad one gets one retry.
    pub fn ask<A: Answer>(
        &self,
        step: &str,
        brief: &Brief,
        folder: &Path,
        fault: impl Fn(&A) -> Option<String>,
    ) -> Result<A> {
        if let Some(answer) = self.recall(step)? {
            return Ok(answer);
        }
        let (role, mut rejection) = (brief.demand.role, None::<String>);
        loop {
            let (index, ending) = match self.left_by_last_lead(step)? {
                Some(finished) => finished,
                None => self.call(step, brief, &self.prompt::<A>(brief, rejection.as_deref()), folder)?,
            };
            let (usage, answer) = self.interpret::<A>(index, ending.as_ref());
            let answer = answer.and_then(|answer| fault(&answer).map_or(Ok(answer), |why| Err(Miss::answer(&why))));
            let value = answer.as_ref().ok().map(serde_json::to_value).transpose()?;
            // In one write, so that no lead sees a finished call without its answer.
            self.record(|ledger| {
                let call = &mut ledger.calls[index];
                (call.usage, call.millis) = (usage, ending.as_ref().map_or(0, |ending| ending.millis));
                call.outcome = Some(answer.as_ref().map_or_else(|miss| miss.why.clone(), |_| "answered".into()));
                ledger.steps.extend(value.map(|value| (step.to_owned(), value)));
            })?;
            let miss = match answer {
                Ok(answer) => return Ok(answer),
                Err(miss) => miss,
            };
            self.refuse_if_cancelled()?;
            if rejection.is_some() || !miss.is_worth_retrying {
                self.read(|ledger| self.refuse_beyond_limits(ledger, 0))?;
                return Err(Error::failed(format!("the {role} {}", miss.why)));
            }
            rejection = Some(miss.why);
        }
    }

    fn call_file(&self, name: &str, ending: &str) -> PathBuf {
        self.folder.join("agents").join(format!("{name}.{ending}"))
    }

    /// A call whose worker finished while its lead was dying.
    fn left_by_last_lead(&self, step: &str) -> Result<Option<(usize, Option<Ending>)>> {
        let is_open = |call: &Call| call.step == step && call.outcome.is_none();
        let open = self.read(|ledger| {
            ledger.calls.iter().rposition(is_open).map(|index| (index, ledger.calls[index].name.clone()))
        });
        let Some((index, name)) = open else { return Ok(None) };
        let ending = Ending::read(&self.call_file(&name, "json")).ok().flatten();
        if ending.is_none() {
            self.record(|ledger| ledger.calls[index].outcome = Some(Miss::CUT_SHORT.into()))?;
        }
        Ok(ending.map(|ending| (index, Some(ending))))
    }

    fn limit_reached(&self, limit: &str, flag: &str) -> Result<()> {
        Err(Error::new(Code::LimitReached, format!("the run has reached its limit of {limit}"))
            .hint(format!("pack crew resume {} with a higher {flag}", self.id)))
    }

    pub fn refuse_if_out_of_time(&self) -> Result<()> {
        if self.time_left().is_zero() {
            self.limit_reached(&duration::spell(self.limits.time), "--max-time")
        } else {
            Ok(())
        }
    }

    fn refuse_beyond_limits(&self, ledger: &Ledger, further_calls: usize) -> Result<()> {
        if ledger.usage().usd.unwrap_or(0.0) >= self.limits.usd {
            self.limit_reached(&format!("${:.2}", self.limits.usd), "--max-usd")
        } else if ledger.calls.len() + further_calls > self.limits.calls {
            self.limit_reached(&text::count(self.limits.calls, "worker call"), "--max-calls")
        } else {
            self.refuse_if_out_of_time()
        }
    }

    fn call(&self, step: &str, brief: &Brief, prompt: &str, folder: &Path) -> Result<(usize, Option<Ending>)> {
        self.refuse_if_cancelled()?;
        let role = brief.demand.role;
        let (index, call, spent) = self.record(|ledger| {
            self.refuse_beyond_limits(ledger, 1)?;
            let spent = ledger.usage().usd.unwrap_or(0.0);
            let climbs = ledger.calls.iter().filter(|call| call.posting.tier == Tier::Fable).count();
            let slice = brief.slice.as_ref().map(|slice| format!("-{slice}")).unwrap_or_default();
            let call = Call {
                step: step.to_owned(),
                name: format!("{:03}-{role}{slice}", ledger.calls.len() + 1),
                slice: brief.slice.clone(),
                posting: self.crew.cast.post(brief.demand, self.crew.budget(&self.order, spent, climbs)),
                began: jiff::Timestamp::now(),
                millis: 0,
                usage: Usage::default(),
                outcome: None,
            };
            ledger.calls.push(call.clone());
            Ok::<_, Error>((ledger.calls.len() - 1, call, spent))
        })??;
        files::replace(&self.call_file(&call.name, "prompt.md"), prompt)?;
        self.crew.watcher.dispatched(&call);

        let member = self.crew.cast.member(role);
        let (model, effort) = (call.posting.model.as_ref(), call.posting.effort);
        let wish = WorkerRequest { prompt, writes: role.writes(), model, effort, usd_left: self.limits.usd - spent };
        let invocation = member.worker.invocation(&wish);
        let own = [
            (RUN_VARIABLE, &*self.id),
            ("AGENT_PACK_CREW_ROLE", role.word()),
            ("AGENT_PACK_CREW_SLICE", brief.slice.as_deref().unwrap_or_default()),
            ("PWD", &folder.to_string_lossy()),
        ];
        let is_kept = |(name, _): &(OsString, OsString)| {
            let unset = member.worker.unset.iter().map(String::as_str).chain(git::REPOSITORY_VARIABLES);
            unset.chain(["AGENT_PACK_ID"]).all(|unwanted| name != unwanted)
        };
        let added = invocation.env.iter().map(|(name, value)| (&**name, &**value)).chain(own);
        let job = Job {
            program: member.program.clone(),
            args: invocation.args,
            env: process::agent_environment()
                .filter(is_kept)
                .chain(added.map(|(name, value)| (name.into(), value.into())))
                .collect(),
            folder: folder.to_owned(),
            input: invocation.input,
            limit: self.limits.worker_time.min(self.time_left()),
            record: self.call_file(&call.name, "json"),
        };
        self.launch(&job, brief.slice.as_deref().filter(|_| role.writes()))?;
        Ok((index, Ending::read(&job.record)?))
    }

    fn interpret<A: Answer>(&self, index: usize, ending: Option<&Ending>) -> (Usage, Result<A, Miss>) {
        let Some(ending) = ending else {
            return (Usage::default(), Err(Miss { why: Miss::CUT_SHORT.into(), is_worth_retrying: false }));
        };
        // The roster may have changed since an earlier lead made the call.
        let agent = self.read(|ledger| self.crew.session.agents.get(&ledger.calls[index].posting.agent));
        let reading = agent
            .ok()
            .and_then(|agent| agent.worker.as_ref())
            .map(|worker| worker.read(&ending.stdout))
            .unwrap_or_default();
        let answer = match (ending.code, &reading.failure) {
            (None, _) => {
                let why = format!("was stopped after {}", duration::spell(Duration::from_millis(ending.millis)));
                Err(Miss { why, is_worth_retrying: false })
            }
            (Some(0), None) => A::parse(&reading.answer).map_err(|why| Miss::answer(&why)),
            (Some(code), failure) => {
                let said = [failure.as_deref().unwrap_or_default(), &reading.answer, &ending.stderr];
                let last_line = said.iter().find_map(|text| text.lines().rev().find(|line| !line.trim().is_empty()));
                let why = format!(
                    "failed with exit code {code}: {}",
                    text::shorten(last_line.unwrap_or("it said nothing").trim(), 200)
                );
                let is_full = said.iter().any(|text| Phrases::of(text).has(OUT_OF_CONTEXT));
                A::out_of_context().filter(|_| is_full).ok_or(Miss { why, is_worth_retrying: true })
            }
        };
        (reading.usage, answer)
    }
}

impl Miss {
    const CUT_SHORT: &str = "was cut short";

    fn answer(fault: &str) -> Self {
        Self { why: format!("gave no valid answer: {fault}"), is_worth_retrying: true }
    }
}
