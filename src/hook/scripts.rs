//! A pack's lifecycle scripts. In every agent they get Claude Code's hook JSON and answer in that form.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use serde_json::{Value, json};

use super::Dispatch;
use super::active::ActivePack;
use crate::adapters::{Call, Decision, Reply};
use crate::error::Error;
use crate::manifest::{Hook, HookEvent};
use crate::process;
use crate::process::capture::{self, Ended, Keep};
use crate::state::{State, Store};
use crate::{files, text, threads};

const MAX_OUTPUT_BYTES: usize = 256 << 10;
const MAX_AT_ONCE: usize = 16;
const BLOCKING_CODE: i32 = 2;

/// Starts the programs of one pack whose files are known to be the approved ones.
pub(super) struct Launcher {
    root: PathBuf,
    data: PathBuf,
    shell: PathBuf,
    cwd: PathBuf,
    variables: Vec<(String, std::ffi::OsString)>,
}

impl Launcher {
    pub fn prepare(&self, command: &mut Command) {
        command.current_dir(&self.cwd).envs(self.variables.iter().cloned());
    }

    fn shell(&self, line: &str) -> Command {
        let _ = std::fs::create_dir_all(&self.data);
        // Its own agent puts the path in as text, which also works between single quotes.
        let root = self.root.to_string_lossy();
        let is_plain = text::shell_quote(&root) == root;
        let mut command = process::pack_command(&self.shell);
        self.prepare(command.arg("-c").arg(if is_plain {
            line.replace("${CLAUDE_PLUGIN_ROOT}", &root)
        } else {
            line.to_owned()
        }));
        command
    }

    /// A script runs by its first line or its ending, so that it needs no execute bit.
    fn command(&self, hook: &Hook) -> Command {
        let run = &hook.run;
        if hook.imported.is_some() {
            return self.shell(run);
        }
        let script = self.root.join(run);
        let mut start = [0; 256];
        let count =
            std::fs::File::open(&script).and_then(|mut file| std::io::Read::read(&mut file, &mut start)).unwrap_or(0);
        let first_line = String::from_utf8_lossy(&start[..count]).lines().next().unwrap_or_default().to_owned();
        let interpreter = hook.interpreter(&first_line, files::is_program(&script));
        let mut words = interpreter.split_whitespace().map(Path::new).chain([script.as_path()]);
        let mut command = process::pack_command(words.next().unwrap_or(&script));
        self.prepare(command.args(words));
        command
    }
}

/// A tool event's matcher must match the whole name. Other events match on how the session began or ended.
fn matches(hook: &Hook, subject: Option<&str>) -> bool {
    let (Some(pattern), Some(subject)) = (hook.pattern(), subject) else { return true };
    regex::Regex::new(&pattern).is_ok_and(|pattern| pattern.is_match(subject))
}

/// `Tool` or `Tool(pattern)`, where the pattern is of a command in the line, or of the file's path.
fn meets_condition(hook: &Hook, call: Option<&Call>) -> bool {
    let Some(rule) = hook.imported.as_ref().and_then(|imported| imported.condition.as_deref()) else { return true };
    let (tool, pattern) = rule.strip_suffix(')').and_then(|rule| rule.split_once('(')).unwrap_or((rule, "*"));
    let Some(call) = call.filter(|call| call.tool == tool) else { return false };
    let wildcards = |text: &str| regex::escape(text).replace(r"\*\*/", r"\*").replace(r"\*", ".*");
    let pattern = match (call.input["command"].is_string(), pattern.strip_suffix(":*").or(pattern.strip_suffix(" *"))) {
        (true, Some(start)) => format!(r"(^|[;&|(\n])\s*(\w+=\S*\s+)*{}(\s|$|[;&|)])", wildcards(start)),
        (true, None) => format!(r"(^|[;&|(\n])\s*{}\s*($|[;&|)])", wildcards(pattern)),
        (false, _) => format!("(^|/){}$", wildcards(pattern.trim_start_matches("./"))),
    };
    let subject = call.input["command"].as_str().or(call.input["file_path"].as_str()).unwrap_or_default();
    regex::Regex::new(&pattern).is_ok_and(|pattern| pattern.is_match(subject))
}

impl Dispatch<'_> {
    /// The error says why the pack's programs must not run.
    pub(super) fn launcher(&self, pack: &ActivePack) -> Result<Launcher, String> {
        let store = Store::new(&self.env.dirs);
        let checked = || {
            State::load(&self.env.dirs)?.trust.refuse_revoked(&pack.release)?;
            match store.changed_files(&store.load(&pack.release)?).first() {
                Some(changed) => {
                    Err(Error::failed(format!("its stored file `{changed}` has changed; run `pack doctor --fix`")))
                }
                None => Ok(()),
            }
        };
        checked().map_err(|error| error.to_string())?;
        let root = store.root(pack.release.digest);
        let options = pack.options.iter().flat_map(|(name, value)| {
            ["AGENT_PACK", "CLAUDE_PLUGIN"]
                .map(|prefix| (format!("{prefix}_OPTION_{name}").to_uppercase().replace('-', "_"), value.into()))
        });
        let data = Store::data_folder(&self.env.dirs, pack.name());
        let binary = std::env::current_exe().unwrap_or_else(|_| "pack".into());
        let fixed = [
            ("AGENT_PACK_BIN", binary.as_os_str()),
            ("CLAUDE_PLUGIN_ROOT", root.as_os_str()),
            ("CLAUDE_PLUGIN_DATA", data.as_os_str()),
            ("AGENT_PACK_ROOT", root.as_os_str()),
            ("CLAUDE_PROJECT_DIR", self.root().as_os_str()),
            ("AGENT_PACK_AGENT", (*self.agent.id).as_ref()),
        ];
        let variables =
            fixed.into_iter().map(|(name, value)| (name.to_owned(), value.to_owned())).chain(options).collect();
        let cwd = if self.occasion.cwd.is_dir() { self.occasion.cwd.clone() } else { self.root().to_owned() };
        Ok(Launcher { root, data, shell: self.env.which("bash").unwrap_or_else(|| "sh".into()), cwd, variables })
    }

    /// Runs the hooks of this moment side by side, and joins their answers in the packs' order.
    pub(super) fn run_hooks(&self, more_fields: &[(&str, Value)]) -> Reply {
        let calls: Vec<_> =
            if self.occasion.calls.is_empty() { vec![None] } else { self.occasion.calls.iter().map(Some).collect() };
        let cause = ["source", "reason"].iter().find_map(|key| self.occasion.fields.get(*key)?.as_str());
        let mut launchers = Vec::new();
        let mut jobs = Vec::new();
        for pack in self.packs() {
            let hooks = pack.hooks.iter().filter(|hook| hook.event == self.moment);
            let pairs = hooks.flat_map(|hook| calls.iter().map(move |call| (hook, *call)));
            let due: Vec<_> = pairs
                .filter(|(hook, call)| {
                    matches(hook, call.map_or(cause, |call| Some(hook.own_name(&call.tool))))
                        && meets_condition(hook, *call)
                })
                .collect();
            if !due.is_empty() {
                jobs.extend(due.into_iter().map(|(hook, call)| (pack, launchers.len(), hook, call)));
                launchers.push(self.launcher(pack));
            }
        }
        let replies = threads::map_on(MAX_AT_ONCE, &jobs, |&(pack, launcher, hook, call)| {
            let input = self.hook_input(hook, call, more_fields).to_string().into_bytes();
            let launcher = launchers[launcher].as_ref().map_err(|why| (format!("did not run: {why}"), String::new()));
            let ended = launcher.and_then(|launcher| {
                let ran = capture::run(
                    &mut launcher.command(hook),
                    input,
                    Duration::from_secs(hook.seconds().into()),
                    Keep::Start(MAX_OUTPUT_BYTES),
                );
                ran.map_err(|error| (format!("could not be started: {error}"), String::new()))
            });
            match ended.and_then(|ended| self.read_answer(&ended)) {
                Ok(reply) => self.attribute(pack, hook, call, reply),
                // What a script prints may hold a secret, so only the user sees it, and not the log.
                Err((how, said)) => {
                    self.log(pack.name(), &hook.run, "failed", &how);
                    Reply {
                        notices: vec![format!("The hook {} of {} {how}{said}", hook.run, pack.name())],
                        ..Reply::default()
                    }
                }
            }
        });
        replies.into_iter().fold(Reply::default(), |mut all, reply| {
            all.join(reply);
            all
        })
    }

    fn attribute(&self, pack: &ActivePack, hook: &Hook, call: Option<&Call>, mut reply: Reply) -> Reply {
        if reply.decision >= Decision::Ask {
            self.log(
                pack.name(),
                &hook.run,
                if reply.decision == Decision::Ask { "ask" } else { "deny" },
                call.map_or("", |call| &call.tool),
            );
            // Some agents treat a refusal with no reason as a failed hook, and go ahead.
            if reply.reasons.is_empty() {
                reply.reasons.push(format!("The hook {} of {} objects.", hook.run, pack.name()));
            }
        }
        reply
    }

    fn hook_input(&self, hook: &Hook, call: Option<&Call>, more_fields: &[(&str, Value)]) -> Value {
        let mut input = self.occasion.fields.clone();
        let tool = call
            .into_iter()
            .flat_map(|call| [("tool_name", json!(hook.own_name(&call.tool))), ("tool_input", call.input.clone())]);
        let common = [
            ("session_id", json!(self.occasion.session)),
            ("cwd", json!(self.occasion.cwd)),
            ("hook_event_name", json!(hook.own_name(self.moment.name()))),
        ];
        input.extend(
            common
                .into_iter()
                .chain(tool)
                .chain(more_fields.iter().cloned())
                .map(|(name, value)| (name.to_owned(), value)),
        );
        input.into()
    }

    /// The error is how the script failed, and its last words.
    fn read_answer(&self, ended: &Ended) -> Result<Reply, (String, String)> {
        let may_block = !matches!(self.moment, HookEvent::SessionStart | HookEvent::SessionEnd);
        let texts = |values: &[&Value]| {
            values
                .iter()
                .filter_map(|value| value.as_str())
                .map(str::trim)
                .filter(|text| !text.is_empty())
                .map(str::to_owned)
                .collect::<Vec<_>>()
        };
        if may_block && ended.code() == Some(BLOCKING_CODE) {
            return Ok(Reply {
                decision: Decision::Deny,
                reasons: texts(&[&text::shorten(&ended.stderr, 8000).into()]),
                ..Reply::default()
            });
        } else if !ended.succeeded() {
            let said = ended
                .stderr
                .lines()
                .map(str::trim)
                .rfind(|line| !line.is_empty())
                .map(|line| format!(": {}", text::escape(&text::shorten(line, 300))));
            return Err((ended.describe(), said.unwrap_or_default()));
        }
        let output = text::strip_bom(&ended.stdout).trim();
        let Some(answer) = serde_json::from_str::<Value>(output).ok().filter(Value::is_object) else {
            let is_context = matches!(self.moment, HookEvent::SessionStart | HookEvent::UserPromptSubmit);
            if output.starts_with('{') && !is_context {
                return Err(("printed JSON that is malformed, or over 256 KiB".into(), String::new()));
            }
            return Ok(Reply {
                context: if is_context { texts(&[&output.into()]) } else { Vec::new() },
                ..Reply::default()
            });
        };
        let specific = &answer["hookSpecificOutput"];
        let is_tool = self.moment == HookEvent::PreToolUse;
        let decision = match (specific["permissionDecision"].as_str().filter(|_| is_tool), answer["decision"].as_str())
        {
            _ if !may_block => Decision::Pass,
            _ if answer["continue"] == false => {
                if self.moment == HookEvent::Stop {
                    Decision::Pass
                } else {
                    Decision::Deny
                }
            }
            (Some("deny"), _) | (_, Some("block" | "deny")) => Decision::Deny,
            (Some("ask"), _) => Decision::Ask,
            (Some("allow"), _) | (_, Some("approve")) if is_tool && self.occasion.calls.len() == 1 => Decision::Allow,
            _ => Decision::Pass,
        };
        Ok(Reply {
            decision,
            reasons: texts(&[&specific["permissionDecisionReason"], &answer["reason"], &answer["stopReason"]]),
            context: texts(&[specific
                .get("additionalContext")
                .or(answer.get("additionalContext"))
                .unwrap_or(&answer["additional_context"])]),
            notices: texts(&[&answer["systemMessage"]]),
            rewrite: Some(specific["updatedInput"].clone()).filter(|input| is_tool && input.is_object()),
        })
    }
}
