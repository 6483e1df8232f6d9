//! Calling workers: within the run's limits, on the model that routing gives, until there is a valid answer.
//!
//! A call goes `prompt` → `launch` → `supervisor`, which is a process of its own → `reply`.

mod launch;
mod narrator;
mod outages;
pub mod panes;
pub mod prompt;
mod refusal;
mod reply;
mod sandbox;
mod stand_by;
pub mod supervisor;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Instant;

use serde_json::Value;
use tracing::debug;

pub use self::launch::{RUN_VARIABLE, run_mark};
use self::panes::Panes;
use self::prompt::{Brief, Rejection};
use self::reply::{NoAnswer, Remedy};
use self::stand_by::StandBy;
use self::supervisor::{Job, RawOutput};
use super::answers::{Answer, schema};
use super::config::Settings;
use super::config::limits::{RunLimits, Spent};
use super::config::members::Member;
use super::record::ledger::{Call, Ledger};
use super::record::recorder::Recorder;
use crate::adapters::worker::WorkerRequest;
use crate::adapters::worker_output::{Usage, WorkerOutput};
use crate::error::{Code, Error, Result};
use crate::files::stored::Stored;
use crate::manifest::Grant;
use crate::sandbox::{Confined, Enforcement};
use crate::state::roster::{Role, Tier};
use crate::sys::words::Word;
use crate::sys::{Env, git};
use crate::{files, process};

/// Makes the calls of one run, and records each in its ledger.
pub struct Workers<'a> {
    settings: &'a Settings<'a>,
    recorder: &'a Recorder<'a>,
    pub limits: RunLimits,
    pub panes: Option<Panes>,
    stand_by: StandBy<'a>,
}

/// Takes the arguments of `reply::interpret`, and gives a valid answer as JSON.
type ReadAnswer<'r> = &'r dyn Fn(&RawOutput, &WorkerOutput, bool) -> Result<Value, NoAnswer>;

/// All that one call is made from.
struct Request<'r> {
    step: &'r str,
    brief: &'r Brief,
    member: &'r Member<'r>,
    prompt: String,
    schema: String,
    folder: &'r Path,
    writes: bool,
}

/// A call that is in the ledger, and whose worker is about to start.
struct StartedCall {
    /// Its place in the ledger's `calls`.
    index: usize,
    call: Call,
    usd_left: f64,
}

/// A call whose worker has ended, and whose outcome is not recorded yet.
struct EndedCall {
    index: usize,
    /// `None` if the worker was cut short.
    output: Option<RawOutput>,
}

/// Fails if this process was started by a worker, which must not start a crew of its own.
pub fn refuse_inside_worker(env: &Env) -> Result<()> {
    if env.var(RUN_VARIABLE).is_some() {
        return Err(Error::new(Code::Forbidden, "a worker of a crew cannot start another").hint("do the work yourself"));
    }
    Ok(())
}

impl<'a> Workers<'a> {
    pub fn new(settings: &'a Settings<'a>, recorder: &'a Recorder<'a>) -> Self {
        let (limits, transport) = recorder.read(|ledger| (settings.limits(&ledger.request), ledger.recon.transport));
        let panes = Panes::of_run(settings.host.env, &recorder.run_id, transport);
        Self { settings, recorder, limits, panes, stand_by: StandBy::new(&settings.members, recorder, limits) }
    }

    /// Fails if no more work can be taken on: a limit is reached, or the executors' agents are lost.
    pub fn check_can_work(&self) -> Result<()> {
        self.recorder.read(|ledger| self.check_limits(ledger, 1))?;
        self.stand_by.check_not_lost(Role::Executor)
    }

    /// The answer to `brief` from a worker in `folder`, or the one that `step` already has.
    pub fn ask<A: Answer>(&self, step: &str, brief: &Brief, folder: &Path) -> Result<A> {
        self.ask_checked(step, brief, folder, |_| None)
    }

    /// As `ask`, where `fault` finds what is wrong with an answer for this job. A bad answer gets one follow-up.
    pub fn ask_checked<A: Answer>(
        &self,
        step: &str,
        brief: &Brief,
        folder: &Path,
        fault: impl Fn(&A) -> Option<String>,
    ) -> Result<A> {
        let read = |output: &RawOutput, reading: &WorkerOutput, was_given_schema| {
            let answer: A = reply::interpret(output, reading, was_given_schema)?;
            match answer.fault().or_else(|| fault(&answer)) {
                Some(why) => Err(NoAnswer::invalid(&why, Remedy::Redo(reading.answer.clone()))),
                None => serde_json::to_value(answer).map_err(|why| NoAnswer::invalid(&why.to_string(), Remedy::None)),
            }
        };
        if let Some(answer) = self.recorder.recall(step)? {
            debug!(step, "already answered");
            return Ok(answer);
        }
        Ok(serde_json::from_value(self.call_until_answered(step, brief, folder, &schema::of::<A>(), &read)?)?)
    }

    /// Calls workers until `read` accepts an answer. It is not generic, so that it is compiled once for all answers.
    #[tracing::instrument(name = "ask", level = "debug", skip_all, fields(step = step))]
    fn call_until_answered(
        &self,
        step: &str,
        brief: &Brief,
        folder: &Path,
        schema: &Value,
        read: ReadAnswer<'_>,
    ) -> Result<Value> {
        let role = brief.workload.role;
        let mut rejection = None::<Rejection>;
        loop {
            let (ended, began) = match self.left_by_last_lead(step)? {
                Some(ended) => (ended, Instant::now()),
                None => {
                    let member = self.stand_by.await_member(role)?;
                    let render =
                        |ledger: &Ledger| prompt::render(self.settings, ledger, brief, schema, rejection.as_ref());
                    let (prompt, schema) = (self.recorder.read(render), schema::strict(schema).to_string());
                    let writes = role.writes() && !rejection.as_ref().is_some_and(|it| it.is_of_form);
                    let began = Instant::now();
                    (self.call(&Request { step, brief, member, prompt, schema, folder, writes })?, began)
                }
            };
            let agent = self.recorder.read(|ledger| ledger.calls[ended.index].assignment.agent.clone());
            let NoAnswer { why, remedy } = match self.record_outcome(step, &ended, &agent, read)? {
                Ok(answer) => {
                    self.stand_by.answered(&agent);
                    return Ok(answer);
                }
                Err(missed) => missed,
            };
            self.recorder.cancellation.check()?;
            match remedy {
                Remedy::Await(refusal, said) => self.stand_by.refused(&agent, refusal, &said, began)?,
                Remedy::Restate(answer) if rejection.is_none() => {
                    rejection = Some(Rejection { why, answer, is_of_form: true })
                }
                Remedy::Redo(answer) if rejection.is_none() => {
                    rejection = Some(Rejection { why, answer, is_of_form: false })
                }
                _ => {
                    // If a limit is what ended the worker, that is the better thing to report.
                    self.recorder.read(|ledger| self.check_limits(ledger, 0))?;
                    return Err(Error::failed(format!("the {role} {why}")));
                }
            }
        }
    }

    fn call_file(&self, call: &Call, extension: &str) -> PathBuf {
        call.file(&self.recorder.folder, extension)
    }

    fn check_limits(&self, ledger: &Ledger, further_calls: usize) -> Result<()> {
        let usd = ledger.usage().usd.unwrap_or(0.0);
        let calls = ledger.calls.iter().filter(|call| !call.was_refused).count() + further_calls;
        let spent = Spent { time: self.recorder.elapsed(), usd, calls };
        self.limits.check(&spent, &ledger.id)
    }

    /// The call for `step` whose worker finished while its lead was dying. One that did not finish is closed.
    fn left_by_last_lead(&self, step: &str) -> Result<Option<EndedCall>> {
        let open = self.recorder.read(|ledger| {
            let index = ledger.calls.iter().rposition(|call| call.step == step && call.outcome.is_none())?;
            Some((index, self.call_file(&ledger.calls[index], "json")))
        });
        let Some((index, file)) = open else { return Ok(None) };
        if let Ok(output @ Some(_)) = RawOutput::read(&file) {
            debug!("using the output that the last lead's worker left");
            return Ok(Some(EndedCall { index, output }));
        }
        self.recorder.update(|ledger| ledger.calls[index].outcome = Some(NoAnswer::cut_short().why))?;
        Ok(None)
    }

    /// Runs one worker to its end.
    fn call(&self, request @ Request { prompt, folder, .. }: &Request<'_>) -> Result<EndedCall> {
        self.recorder.cancellation.check()?;
        let started = self.recorder.update(|ledger| self.add_call(ledger, request))??;
        let StartedCall { index, call, .. } = &started;
        files::replace(&self.call_file(call, "prompt.md"), prompt)?;
        debug!(call = call.name, to = %call.assignment, by = call.assignment.reason, "calling a worker");
        self.recorder.watcher.call_started(call);
        let (confined, private_folder) = self.sandbox(request)?.unzip();
        let schema_file = match &private_folder {
            Some(private) => private.path().join("home/answer.schema.json"),
            None => self.call_file(call, "schema.json"),
        };
        if request.member.worker.takes_schema() {
            files::replace(&schema_file, &request.schema)?;
        }
        let job = self.job(&started, request, &schema_file, confined);
        let pane_name = call.slice.as_deref().filter(|_| request.writes);
        let run = || launch::run(self.recorder, &job, self.panes.as_ref().zip(pane_name));
        if job.confined.is_some() { sandbox::keeping_repository(folder, run) } else { run() }?;
        Ok(EndedCall { index: *index, output: RawOutput::read(&job.output_file)? })
    }

    /// Routes a call and adds it to the ledger, unless a limit is reached.
    fn add_call(&self, ledger: &mut Ledger, &Request { step, brief, member, .. }: &Request<'_>) -> Result<StartedCall> {
        self.check_limits(ledger, 1)?;
        let usd_spent = ledger.usage().usd.unwrap_or(0.0);
        let fable_calls = ledger.calls.iter().filter(|call| call.assignment.tier == Tier::Fable).count();
        let policy = self.settings.profile.routing_policy(ledger.request.fable, usd_spent, fable_calls);
        let index = ledger.calls.len();
        let slice = brief.slice.as_ref().map(|slice| format!("-{slice}")).unwrap_or_default();
        let call = Call {
            step: step.to_owned(),
            name: format!("{:03}-{}{slice}", index + 1, brief.workload.role),
            slice: brief.slice.clone(),
            assignment: member.assign(brief.workload, policy),
            began: jiff::Timestamp::now(),
            millis: 0,
            usage: Usage::default(),
            outcome: None,
            was_refused: false,
        };
        ledger.calls.push(call.clone());
        Ok(StartedCall { index, call, usd_left: self.limits.usd - usd_spent })
    }

    /// The sandbox of a worker that writes, if the user wants one.
    fn sandbox(
        &self,
        &Request { brief, member, folder, writes, .. }: &Request<'_>,
    ) -> Result<Option<(Confined, tempfile::TempDir)>> {
        let (host, role) = (self.settings.host, brief.workload.role);
        let Some(more) = host.config.sandbox().filter(|_| writes) else { return Ok(None) };
        let prepared = sandbox::prepare(host.env, host.agents.get(member.agent)?, &member.program, folder, &more)?;
        let gaps = Enforcement::here().gaps(&more.with(&[Grant::Host("localhost".into())]));
        gaps.iter().for_each(|gap| self.recorder.watcher.warn(&format!("the {role} is to be confined, but {gap}")));
        Ok(prepared)
    }

    /// The program, arguments and environment of a call.
    fn job(
        &self,
        StartedCall { call, usd_left, .. }: &StartedCall,
        Request { member, prompt, schema, folder, writes, .. }: &Request<'_>,
        schema_file: &Path,
        confined: Option<Confined>,
    ) -> Job {
        let role = call.assignment.role;
        let invocation = member.worker.invocation(&WorkerRequest {
            prompt,
            schema,
            schema_file: &schema_file.to_string_lossy(),
            writes: *writes,
            is_confined: confined.is_some(),
            model: call.assignment.model.as_ref(),
            effort: call.assignment.effort,
            usd_left: *usd_left,
        });
        let own = [
            (RUN_VARIABLE, &*self.recorder.run_id),
            ("AGENT_PACK_CREW_ROLE", role.word()),
            ("AGENT_PACK_CREW_SLICE", call.slice.as_deref().unwrap_or_default()),
            ("PWD", &folder.to_string_lossy()),
        ];
        let is_kept = |(name, _): &(OsString, OsString)| {
            let unset = member.worker.unset.iter().map(String::as_str).chain(git::REPOSITORY_VARIABLES);
            unset.chain(["AGENT_PACK_ID"]).all(|unwanted| name != unwanted)
                && !confined.as_ref().is_some_and(|it| it.withholds(name))
        };
        let added = invocation.env.iter().map(|(name, value)| (&**name, &**value)).chain(own);
        Job {
            program: member.program.clone(),
            args: invocation.args,
            env: process::agent_environment()
                .filter(is_kept)
                .chain(added.map(|(name, value)| (name.into(), value.into())))
                .collect(),
            folder: folder.to_path_buf(),
            input: invocation.input,
            limit: self.limits.cap(self.limits.worker_time, self.recorder.elapsed()),
            output_file: self.call_file(call, "json"),
            confined,
            layout: member.worker.output.clone(),
            log_file: self.call_file(call, "log"),
        }
    }

    /// Closes a call in the ledger. If it gave a valid answer, that becomes the result of `step`.
    fn record_outcome(
        &self,
        step: &str,
        EndedCall { index, output }: &EndedCall,
        agent: &str,
        read: ReadAnswer<'_>,
    ) -> Result<Result<Value, NoAnswer>> {
        // The roster may have changed since an earlier lead's call.
        let worker = self.settings.host.agents.get(agent).ok().and_then(|agent| agent.worker.as_ref());
        let layout = worker.and_then(|worker| worker.output.as_ref());
        let reading = output.as_ref().map(|output| WorkerOutput::read(layout, &output.stdout)).unwrap_or_default();
        let was_given_schema = worker.is_some_and(|worker| worker.takes_schema());
        let answer =
            output.as_ref().ok_or_else(NoAnswer::cut_short).and_then(|output| read(output, &reading, was_given_schema));
        let millis = output.as_ref().map_or(0, |output| output.millis);
        debug!(is_answered = answer.is_ok(), millis, usd = reading.usage.usd, "the worker ended");
        // In one write, so that no lead sees a finished call without its answer.
        self.recorder.update(|ledger| {
            let call = &mut ledger.calls[*index];
            call.usage = reading.usage;
            call.millis = millis;
            call.was_refused = matches!(answer, Err(NoAnswer { remedy: Remedy::Await(..), .. }));
            call.outcome = Some(answer.as_ref().map_or_else(|missed| missed.why.clone(), |_| "answered".into()));
            ledger.steps.extend(answer.as_ref().ok().map(|value| (step.to_owned(), value.clone())));
        })?;
        Ok(answer)
    }
}
