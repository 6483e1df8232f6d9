//! Running one hook or JavaScript reflex on an agent's sample payloads, by the dispatcher's own steps.

use std::path::Component;

use serde_json::Value;

use super::context::Context;
use super::index::{InEffect, IndexedPack, Source, View};
use super::samples::{self, Case};
use super::scripts::{self, Job, NotRun, Ran};
use super::{reflexes, session};
use crate::adapters::forms::{self, BLOCKING_CODE, Fault};
use crate::adapters::transcript::{self, Entry, Said};
use crate::adapters::{Agent, Call, Decision, Hooks, SAMPLE_SESSION, Sample, SampleEvent};
use crate::error::Result;
use crate::files;
use crate::manifest::{Hook, HookEvent, Timing};
use crate::reflex::script::Answer;
use crate::sys::Env;

/// How shells and interpreters complain before they exit with 2, which is also a hook's way to object.
const CRASH_MARKS: [&str; 6] =
    ["can't open file", "cannot open", "Can't open", "yntax error", "unexpected EOF", "Illegal option"];

/// What one run on one sample came to.
pub struct Run {
    /// What the sample was about.
    pub sample: String,
    pub outcome: Outcome,
}

pub enum Outcome {
    Answered {
        /// Its reason, if it asked, denied or sent the agent back.
        objection: Option<String>,
        /// The keys of its answer that the agent cannot act on.
        lost: Vec<String>,
    },
    Failed {
        /// Completes the sentence "It …".
        how: String,
        stderr: String,
        /// Whether it was killed, as at its time limit.
        was_stopped: bool,
    },
}

impl Outcome {
    fn failed(how: String) -> Self {
        Self::Failed { how, stderr: String::new(), was_stopped: false }
    }
}

/// One agent, in a scratch project that is the current folder of `env`.
pub struct Trial<'a> {
    pub env: &'a Env,
    pub agent: &'a Agent,
    pub hooks: &'a Hooks,
    /// The options that have only a stand-in for a value, which no program is given.
    pub unset_options: &'a [String],
}

impl Trial<'_> {
    /// Runs `hook` on each sample that it is due for, up to its first failure.
    pub fn hook(&self, hook: &Hook) -> Result<Vec<Run>> {
        let (label, carriers, mut runs) = (hook.label(), forms::carriers(hook, self.hooks), Vec::new());
        let carrier = carriers.get(&hook.event).into_iter().chain(carriers.iter().filter(|at| **at != hook.event));
        for at in carrier {
            for case in samples::cases(hook, &self.env.cwd) {
                if case.is_spare && !runs.is_empty() {
                    break;
                }
                let payload = self.stage(hook.event, *at, &case)?;
                let context = self.context(*at, &payload, |pack| pack.hooks.retain(|it| it.label() == label))?;
                let Some(job) = scripts::jobs(&context, 0).into_iter().next() else { continue };
                self.make_file(&case)?;
                let outcome = run(&context, &job);
                let has_failed = matches!(outcome, Outcome::Failed { .. });
                runs.push(Run { sample: case.label(), outcome });
                if has_failed {
                    return Ok(runs);
                }
            }
            if !runs.is_empty() {
                break;
            }
        }
        Ok(runs)
    }

    /// Runs the JavaScript reflex `name` on a call of each kind of tool, up to its first failure.
    pub fn reflex(&self, name: &str) -> Result<Vec<Run>> {
        let (event, mut runs) = (HookEvent::PreToolUse, Vec::new());
        for case in samples::everyday_calls(&self.env.cwd) {
            let payload = self.stage(event, event, &case)?;
            let context = self.context(event, &payload, |pack| pack.scripts.retain(|script| script.name == name))?;
            let Some((pack, call)) = context.in_effect.packs.first().zip(context.input.calls.first()) else { continue };
            self.make_file(&case)?;
            let objection = match reflexes::script_answers(&context, pack, call).pop() {
                None => continue,
                Some(Answer::Pass | Answer::Modify { .. }) => None,
                Some(Answer::Ask { reason } | Answer::Deny { reason }) => Some(reason.unwrap_or_default()),
                Some(Answer::Failed(failure)) => {
                    let (how, was_stopped) =
                        (format!("could not be evaluated: {}", failure.reason), failure.was_stopped);
                    let outcome = Outcome::Failed { how, stderr: String::new(), was_stopped };
                    runs.push(Run { sample: case.label(), outcome });
                    break;
                }
            };
            runs.push(Run { sample: case.label(), outcome: Outcome::Answered { objection, lost: Vec::new() } });
        }
        Ok(runs)
    }

    /// Writes the agent's transcript for `case`, and returns the payload with which it would fire its event `at`.
    fn stage(&self, event: HookEvent, at: HookEvent, case: &Case) -> Result<Value> {
        let path = session::file(&self.env.dirs, SAMPLE_SESSION, "jsonl");
        let Sample { payload, prompt, answer, time, records } = self.hooks.dialect.sample(SampleEvent {
            event,
            carrier: (at, self.hooks.events.get(&at).map_or("", |native| &native.name)),
            subject: &case.subject,
            call: case.call.as_ref(),
            project: &self.env.cwd,
            transcript: &path,
        });
        let said =
            [Said::Prompt(prompt.into()), Said::Text(answer.into())].map(|said| Entry { time: time.into(), said });
        let render = |form| transcript::render(form, &said, SAMPLE_SESSION, &self.env.cwd);
        files::replace(&path, self.hooks.dialect.form().map(render).unwrap_or_default() + &records)?;
        Ok(payload)
    }

    /// Makes the file that `case` is about, if that is in the project.
    fn make_file(&self, case: &Case) -> Result<()> {
        let Some(path) = case.call.as_ref().and_then(Call::path).map(|path| self.env.cwd.join(path)) else {
            return Ok(());
        };
        let is_inside = path.starts_with(&self.env.cwd) && path.components().all(|part| part != Component::ParentDir);
        if is_inside && !files::occupied(&path) { files::replace(&path, "hello\n") } else { Ok(()) }
    }

    /// What the dispatcher would know, with only as much of the pack as `narrow` leaves.
    fn context<'a>(
        &'a self,
        event: HookEvent,
        payload: &'a Value,
        narrow: impl Fn(&mut IndexedPack),
    ) -> Result<Context<'a>> {
        let (env, source) = (self.env, Source::find(&self.env.dirs));
        let project = source.project_at(env, &self.hooks.dialect.start_folder(payload, env));
        let mut in_effect = InEffect::load(&env.dirs, &source, project.as_ref(), &self.agent.id, View::Whole)?;
        for pack in &mut in_effect.packs {
            pack.options.retain(|name, _| !self.unset_options.contains(name));
            narrow(pack);
        }
        Ok(Context::new(env, self.agent, self.hooks, event, payload, project, in_effect))
    }
}

/// Runs `job` to its end, even if it is for the background.
fn run(context: &Context<'_>, job: &Job<'_>) -> Outcome {
    let ran = match job.execute(context, &job.input(context)) {
        Ok(ran) => ran,
        Err(NotRun::Withheld(how) | NotRun::Failed(how)) => return Outcome::failed(how),
    };
    let failed =
        |how: &str| Outcome::Failed { how: how.into(), stderr: ran.stderr.clone(), was_stopped: ran.code.is_none() };
    match job.read(context, &ran) {
        _ if has_crashed(&ran) => failed(&ran.how),
        Err(Fault::Ended) if job.hook.timing() == Timing::Waking && ran.code == Some(BLOCKING_CODE) => {
            Outcome::Answered { objection: Some(ran.stderr.trim().to_owned()), lost: Vec::new() }
        }
        Err(Fault::Ended) => failed(&ran.how),
        Err(Fault::Printed(how)) => failed(&how),
        Ok(_) if is_broken_json(&ran.stdout) => failed("printed JSON that is malformed"),
        Ok(mut reply) => {
            let objection = (reply.decision >= Decision::Ask).then(|| reply.reasons.join(" "));
            let is_awaited = job.hook.timing() == Timing::Awaited;
            let lost = if is_awaited { scripts::fit_to_agent(context, job, &mut reply) } else { Vec::new() };
            Outcome::Answered { objection, lost }
        }
    }
}

/// Whether it ended by accident. Agents take some crashes for an objection, and the dispatcher follows them.
fn has_crashed(ran: &Ran) -> bool {
    let has_answer = serde_json::from_str::<Value>(&ran.stdout).is_ok_and(|answer| answer.is_object());
    match ran.code {
        Some(0) => false,
        Some(BLOCKING_CODE) => !has_answer && CRASH_MARKS.iter().any(|mark| ran.stderr.contains(mark)),
        _ => !has_answer,
    }
}

/// Whether `output` sets out to be a JSON object, and is none. At some events that would reach the model as text.
fn is_broken_json(output: &str) -> bool {
    let opens = output.trim_start().strip_prefix('{').is_some_and(|rest| rest.trim_start().starts_with('"'));
    opens && serde_json::Deserializer::from_str(output).into_iter::<Value>().next().is_some_and(|first| first.is_err())
}
