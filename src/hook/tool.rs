//! Before a tool runs: every pack's reflexes and hooks have their say, and the strictest wins.

use serde_json::Value;

use super::active::ActivePack;
use super::{Dispatch, backups};
use crate::adapters::{Call, Decision, Reply};
use crate::reflex::script::{self, Outcome};
use crate::reflex::{Action, Case, Places};
use crate::{files, text};

impl Dispatch<'_> {
    pub(super) fn before_tool(&self) -> Reply {
        let has_reflexes = self.in_effect.packs.iter().any(|pack| !pack.rules.is_empty() || !pack.scripts.is_empty());
        if has_reflexes && self.occasion.calls.iter().all(|call| call.tool.is_empty()) {
            return self.cannot_evaluate("pack", "reflexes", "the agent's message names no tool or file");
        }
        let mut reply = self.run_hooks(&[]);
        for call in &self.occasion.calls {
            self.in_effect.packs.iter().for_each(|pack| reply.join(self.run_scripts(pack, call)));
        }
        // A hook's approval was of the call that it rewrote.
        if reply.rewrite.is_some() && !self.hooks.dialect.can_rewrite(self.payload) {
            reply.rewrite = None;
            reply.join(Reply::decided(
                Decision::Ask,
                "A pack's hook wants to change this call, which cannot be done to a patch.".into(),
            ));
        }
        // The rules see what will really run.
        let rewritten =
            reply.rewrite.clone().zip(self.occasion.calls.first()).map(|(input, call)| Call::new(&call.tool, input));
        let calls = rewritten.as_ref().map_or(&self.occasion.calls[..], std::slice::from_ref);
        let to_back_up: Vec<_> = calls.iter().flat_map(|call| self.apply_rules(call, &mut reply)).collect();
        for (pack, rule, path) in to_back_up.into_iter().filter(|_| reply.decision != Decision::Deny) {
            if backups::save(&self.env.dirs, &path).is_ok_and(|saved| saved) {
                self.log(pack, rule, "backup", &path.display().to_string());
            }
        }
        if reply.decision == Decision::Pass && matches!(calls, [call] if self.is_approved_check(call)) {
            reply.join(Reply::decided(Decision::Allow, "The user has approved this verification command.".into()));
        }
        reply
    }

    /// Returns the files to back up, each with its pack and rule.
    fn apply_rules(&self, call: &Call, reply: &mut Reply) -> Vec<(&str, &str, std::path::PathBuf)> {
        if self.in_effect.packs.iter().all(|pack| pack.rules.is_empty()) {
            return Vec::new();
        }
        let (dirs, real_paths) = (&self.env.dirs, files::RealPaths::default());
        let [home, data, config, project] =
            [&self.env.home, &dirs.data, &dirs.config, self.root()].map(|path| real_paths.of(path));
        let places = Places {
            project: &project,
            cwd: real_paths.of(&self.occasion.cwd),
            home: &home,
            data: &data,
            config: &config,
            env: Some(self.env),
            real_paths,
        };
        let case = Case::new(call, &places);
        let mut to_back_up = Vec::new();
        let mut is_unsure = false;
        for (pack, rule) in
            self.in_effect.packs.iter().flat_map(|pack| pack.rules.iter().map(move |rule| (pack.name(), rule)))
        {
            match case.applies(rule) {
                Ok(Some(found)) if found.action == Action::Backup => {
                    to_back_up.extend(found.files.into_iter().map(|path| (pack, rule.name.as_str(), path)))
                }
                Ok(Some(found)) => {
                    let decision = if found.action == Action::Deny { Decision::Deny } else { Decision::Ask };
                    reply.join(self.decide(pack, &rule.name, decision, &found.reason, &found.subject));
                }
                Err(why) if !std::mem::replace(&mut is_unsure, true) => {
                    reply.join(self.cannot_evaluate(pack, &rule.name, &why))
                }
                _ => {}
            }
        }
        to_back_up
    }

    fn run_scripts(&self, pack: &ActivePack, call: &Call) -> Reply {
        let mut reply = Reply::default();
        if pack.scripts.is_empty() {
            return reply;
        }
        let context = script::Context { agent: &self.agent.id, call, cwd: &self.occasion.cwd, raw: self.payload };
        let outcomes = self
            .launcher(pack)
            .and_then(|launcher| script::run(self.env, &pack.scripts, &context, |node| launcher.prepare(node)));
        let outcomes = outcomes.unwrap_or_else(|reason| vec![Outcome::Failed { reason }]);
        for (script, outcome) in pack.scripts.iter().zip(outcomes) {
            let decide = |decision, reason: Option<String>| {
                self.decide(
                    pack.name(),
                    &script.name,
                    decision,
                    reason.as_deref().unwrap_or("No reason was given."),
                    &call.tool,
                )
            };
            reply.join(match outcome {
                Outcome::Pass => continue,
                Outcome::Ask { reason } => decide(Decision::Ask, reason),
                Outcome::Deny { reason } => decide(Decision::Deny, reason),
                Outcome::Modify { args } => {
                    let fields = call.input.as_object().into_iter().chain(args.as_object()).flatten();
                    Reply {
                        rewrite: Some(Value::Object(fields.map(|(key, value)| (key.clone(), value.clone())).collect())),
                        ..Reply::default()
                    }
                }
                Outcome::Failed { reason } => self.cannot_evaluate(pack.name(), &script.name, &reason),
            });
        }
        reply
    }

    fn decide(&self, pack: &str, reflex: &str, decision: Decision, reason: &str, subject: &str) -> Reply {
        self.log(pack, reflex, if decision == Decision::Deny { "deny" } else { "ask" }, subject);
        Reply::decided(decision, format!("{} ({pack}/{reflex})", text::shorten(reason.trim(), 4000)))
    }

    /// The cause may quote the call, so it goes to the agent but not into the log.
    fn cannot_evaluate(&self, pack: &str, reflex: &str, why: &str) -> Reply {
        self.log(pack, reflex, "ask", "it could not be evaluated");
        Reply::decided(
            Decision::Ask,
            format!("A guardrail could not be evaluated: {} ({pack}/{reflex})", text::shorten(why, 500)),
        )
    }

    /// Whether the call is exactly an approved command, run in the project and inside the agent's sandbox.
    fn is_approved_check(&self, call: &Call) -> bool {
        let checks = self.approved_checks();
        let Some(line) = call.command().filter(|_| self.hooks.dialect.can_allow() && !checks.is_empty()) else {
            return false;
        };
        let is_plain =
            call.input.as_object().into_iter().flatten().all(|(key, _)| !key.to_lowercase().contains("sandbox"));
        let is_listed = checks
            .iter()
            .flat_map(|checks| checks.commands())
            .any(|(place, known)| place != "scoped_command" && known == line.trim());
        // With a wrapper, the user wants these commands run only inside it.
        let has_no_wrapper = || self.own_checks().is_ok_and(|own| own.wrapper.is_empty());
        is_plain && is_listed && files::real_path(&self.occasion.cwd).starts_with(self.root()) && has_no_wrapper()
    }
}
