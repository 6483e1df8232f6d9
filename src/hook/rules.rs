//! What the packs' rules find in a tool call, less what the user has excepted. Nothing here writes anything.

use std::cell::OnceCell;
use std::path::Path;

use serde_json::json;

use super::index::IndexedPack;
use crate::adapters::{Call, Dialect, Judged};
use crate::reflex::{self, Action, Folders, Match, ParsedCall, Rule, exception};
use crate::state::{Config, Project, SELF_PROTECTION, ScopedException};
use crate::sys::Env;
use crate::text;

const OPEN_SHELL: &str = "this agent does not show what is typed into an open shell, so run each command by itself";

/// The rules that are in effect for one agent in one place.
pub struct Rules<'a> {
    pub env: &'a Env,
    pub packs: &'a [IndexedPack],
    pub dialect: Dialect,
    pub project: Option<&'a Project>,
    /// The top of the worktree, or outside any project where the session started.
    pub root: &'a Path,
    /// Where the call would run.
    pub cwd: &'a Path,
}

/// One thing that is found in a call.
pub enum Finding<'a> {
    Applies {
        pack: &'a str,
        rule: &'a str,
        found: Match,
        /// The command by which the user can except it, or can read how to. `None` if it cannot be excepted.
        remedy: Option<String>,
    },
    /// The rule would apply to more but for this exception.
    Excepted { pack: &'a str, rule: &'a str, exception: ScopedException },
    /// The rule cannot be evaluated.
    Failed { pack: &'a str, rule: &'a str, why: String },
    /// No rule can be, through no fault of any.
    Unreadable { why: String },
}

impl<'a> Rules<'a> {
    pub fn findings(&self, call: &Call) -> Vec<Finding<'a>> {
        if self.all().next().is_none() {
            return Vec::new();
        }
        let folders = Folders::new(self.env, self.root, self.cwd);
        let mut judged = call.as_judged();
        if self.dialect.hides_typed_input() && call.opens_shell() {
            judged.push(Judged::shell(Err(OPEN_SHELL.to_owned())));
        }
        judged.iter().flat_map(|judged| self.findings_in(judged, &folders)).collect()
    }

    fn all(&self) -> impl Iterator<Item = (&'a str, &'a Rule)> {
        self.packs.iter().flat_map(|pack| pack.rules.iter().map(move |rule| (pack.name(), rule)))
    }

    fn findings_in(&self, judged: &Judged<'_>, folders: &Folders<'_>) -> Vec<Finding<'a>> {
        let parsed = ParsedCall::new(&judged.call, folders);
        let (mut findings, mut unreadable) = (Vec::new(), None);
        // It is read only once a rule objects.
        let config = OnceCell::new();
        for (pack, rule) in self.all() {
            match reflex::judge(rule, &parsed) {
                Ok(Some(found)) if found.action == Action::Backup || rule.name == SELF_PROTECTION => {
                    findings.push(Finding::Applies { pack, rule: &rule.name, found, remedy: None });
                }
                Ok(Some(found)) => {
                    let config = config.get_or_init(|| self.config());
                    findings.extend(self.after_exceptions(config, pack, rule, found, &parsed));
                }
                Ok(None) => tracing::trace!(pack, rule = rule.name, "a rule does not apply"),
                Err(why) if !parsed.is_readable() => unreadable = judged.fault.clone().or(Some(why)),
                Err(why) => findings.push(Finding::Failed { pack, rule: &rule.name, why }),
            }
        }
        if self.all().all(|(_, rule)| rule.name != SELF_PROTECTION) {
            let found = makes_exception(&judged.call, &parsed);
            findings.extend(found.map(|found| Finding::Applies {
                pack: "pack",
                rule: "exceptions",
                found,
                remedy: None,
            }));
        }
        findings.extend(unreadable.map(|why| Finding::Unreadable { why }));
        findings
    }

    /// A config that cannot be read excepts nothing. A pipe is not opened, since an agent that tires runs the call.
    fn config(&self) -> Config {
        let dirs = &self.env.dirs;
        Config::path(dirs).is_file().then(|| Config::load(dirs).ok()).flatten().unwrap_or_default()
    }

    fn after_exceptions(
        &self,
        config: &Config,
        pack: &'a str,
        rule: &'a Rule,
        found: Match,
        parsed: &ParsedCall<'_>,
    ) -> Vec<Finding<'a>> {
        let here = config.exceptions(self.project.map(Project::main_root)).map(|(_, scoped)| scoped);
        let own = here.filter(|scoped| scoped.exception.is_for(pack, &rule.name));
        let (left, applied) = exception::apply(rule, found, parsed, own);
        let (name, is_shell) = (&rule.name, parsed.call.command().is_some());
        let excepted = applied.into_iter().map(|it| Finding::Excepted { pack, rule: name, exception: it.clone() });
        let left = left.map(|found| {
            let can_be_excepted = found.hits.first().is_some_and(|hit| is_shell || !hit.files.is_empty());
            let remedy = can_be_excepted.then(|| self.remedy(&format!("{pack}/{name}"), &found, parsed));
            Finding::Applies { pack, rule: name, found, remedy }
        });
        excepted.chain(left).collect()
    }

    fn remedy(&self, rule: &str, found: &Match, parsed: &ParsedCall<'_>) -> String {
        let exceptions = exception::suggest(rule, found, parsed);
        if exceptions.is_empty() || rule.contains(text::is_hidden) {
            return "pack except --help".to_owned();
        }
        let scope = if self.project.is_some() { "" } else { " --global" };
        format!("pack except {} {}{scope}", text::shell_quote(rule), text::join(exceptions, " "))
    }
}

/// Whether the call makes an exception. Any pack's rules need this, also where no `protect-pack` denies it.
fn makes_exception(call: &Call, parsed: &ParsedCall<'_>) -> Option<Match> {
    if !call.content().contains("except") {
        return None;
    }
    let rule = json!({
        "name": "exceptions",
        "decision": "deny",
        "reason": "Only the user may make an exception to a guardrail. Ask them to do it in their own terminal.",
        "when": [
            { "program": ["pack", "agent-pack"], "subcommand": "except", "flags": ["--path", "--command"], "unless_flags": "--dry-run" },
            { "access": "write", "paths": "{config}/config.toml" },
        ],
    });
    reflex::judge(&serde_json::from_value(rule).ok()?, parsed).ok()?
}
