//! Putting a tool call before the packs' reflexes: their rules, and their JavaScript.

use std::path::PathBuf;

use serde_json::Value;

use super::context::Context;
use super::index::IndexedPack;
use super::log::Outcome;
use super::rules::{Finding, Rules};
use super::scripts;
use crate::adapters::forms::overlaid;
use crate::adapters::{Call, Decision, Judged, Reply};
use crate::reflex::{Action, script};
use crate::text;

const MAX_REASON: usize = 4000;
const MAX_CAUSE: usize = 500;
const HOW_TO_EXCEPT: &str = "Only the user can make an exception, in their own terminal in this folder:";

/// What the rules say about one call.
#[derive(Default)]
pub struct Verdict<'a> {
    pub reply: Reply,
    pub backups: Vec<Backup<'a>>,
}

/// A file that a rule wants copied before the call changes it.
pub struct Backup<'a> {
    pub pack: &'a str,
    pub rule: &'a str,
    pub path: PathBuf,
}

/// Tries every rule of every pack on `call`, and records what they object to.
#[tracing::instrument(level = "debug", skip_all)]
pub fn apply_rules<'a>(context: &'a Context<'_>, call: &Call) -> Verdict<'a> {
    let rules = Rules {
        env: context.env,
        packs: &context.in_effect.packs,
        dialect: context.hooks.dialect,
        project: context.project.as_ref(),
        root: context.root(),
        cwd: &context.input.cwd,
    };
    let mut verdict = Verdict::default();
    for finding in rules.findings(call) {
        match finding {
            Finding::Applies { pack, rule, found, remedy } => {
                let decide = |decision| {
                    let mut reply = object(context, pack, rule, decision, &found.reason, &found.subject);
                    reply.reasons.extend(remedy.as_ref().map(|remedy| format!("{HOW_TO_EXCEPT} {remedy}")));
                    reply
                };
                match found.action {
                    Action::Deny => verdict.reply.join(decide(Decision::Deny)),
                    Action::Ask => verdict.reply.join(decide(Decision::Ask)),
                    Action::Backup => {
                        verdict.backups.extend(found.files.into_iter().map(|path| Backup { pack, rule, path }));
                    }
                }
            }
            Finding::Excepted { pack, rule, .. } => tracing::debug!(pack, rule, "an exception applies"),
            Finding::Failed { pack, rule, why } => verdict.reply.join(cannot_evaluate(context, pack, rule, &why)),
            Finding::Unreadable { why } => verdict.reply.join(cannot_read(context, &why)),
        }
    }
    verdict
}

/// Runs one pack's JavaScript reflexes on `call`, and on any command that it runs.
pub fn run_javascript(context: &Context<'_>, pack: &IndexedPack, call: &Call) -> Reply {
    let mut reply = Reply::default();
    if pack.scripts.is_empty() {
        return reply;
    }
    for Judged { call: judged, fault } in call.as_judged() {
        reply.join(match fault {
            Some(why) => cannot_read(context, &why),
            None => ask_scripts(context, pack, call, &judged),
        });
    }
    reply
}

/// Each script's answer on `judged`.
pub fn script_answers(context: &Context<'_>, pack: &IndexedPack, judged: &Call) -> Vec<script::Answer> {
    let input = script::Input { agent: &context.agent.id, call: judged, cwd: &context.input.cwd, raw: context.payload };
    let launcher = scripts::launcher(context, pack);
    // Scripts share a process only if they share a sandbox.
    let run = |group: &[script::Script]| {
        let answers = launcher.as_ref().map_err(script::Failure::new).and_then(|launcher| {
            script::run(context.env, group, &input, |node| {
                launcher.prepare(node);
                launcher.confine(node, group[0].sandbox.as_ref(), &Value::Null).map(drop)
            })
        });
        answers.unwrap_or_else(|failure| {
            let rest = group.iter().skip(1).map(|_| script::Answer::Pass);
            [script::Answer::Failed(failure)].into_iter().chain(rest).collect()
        })
    };
    pack.scripts.chunk_by(|one, next| one.sandbox == next.sandbox).flat_map(run).collect()
}

/// What the scripts say about `judged`, which is `call` or the command in it.
fn ask_scripts(context: &Context<'_>, pack: &IndexedPack, call: &Call, judged: &Call) -> Reply {
    let answers = script_answers(context, pack, judged);
    let mut reply = Reply::default();
    for (script, answer) in pack.scripts.iter().zip(answers) {
        let decide = |decision, reason: Option<String>| {
            let reason = reason.as_deref().unwrap_or("No reason was given.");
            object(context, pack.name(), &script.name, decision, reason, &call.tool)
        };
        reply.join(match answer {
            script::Answer::Pass => continue,
            script::Answer::Ask { reason } => decide(Decision::Ask, reason),
            script::Answer::Deny { reason } => decide(Decision::Deny, reason),
            script::Answer::Modify { args } if judged.input["command"] == call.input["command"] => {
                Reply { rewrite: Some(overlaid(&call.input, &args)), ..Reply::default() }
            }
            script::Answer::Modify { .. } => {
                decide(Decision::Ask, Some("A reflex wants to change this command, which this tool rules out.".into()))
            }
            script::Answer::Failed(failure) => cannot_evaluate(context, pack.name(), &script.name, &failure.reason),
        });
    }
    reply
}

/// Records that a reflex asks about the call or denies it, and gives that reply.
fn object(context: &Context<'_>, pack: &str, reflex: &str, decision: Decision, reason: &str, subject: &str) -> Reply {
    tracing::debug!(pack, reflex, ?decision, "a reflex objects");
    context.record(pack, reflex, if decision == Decision::Deny { Outcome::Deny } else { Outcome::Ask }, subject);
    Reply::decided(decision, format!("{} ({pack}/{reflex})", text::shorten(reason.trim(), MAX_REASON)))
}

/// Asks about a call that no reflex can judge, and so names none.
fn cannot_read(context: &Context<'_>, why: &str) -> Reply {
    cannot_evaluate(context, "pack", "reflexes", why)
}

/// Asks about a call that a reflex could not judge. The cause may quote the call, so it goes into no log.
pub fn cannot_evaluate(context: &Context<'_>, pack: &str, reflex: &str, why: &str) -> Reply {
    tracing::debug!(pack, reflex, "a reflex could not be evaluated");
    context.record(pack, reflex, Outcome::Ask, "it could not be evaluated");
    let why = text::shorten(why, MAX_CAUSE);
    Reply::decided(Decision::Ask, format!("A guardrail could not be evaluated: {why} ({pack}/{reflex})"))
}
