//! The verification that may run in the current project, outside any session.

use std::path::{Path, PathBuf};
use std::time::Duration;

use super::{Outcome, Purpose, Snapshot};
use crate::adapters::Agents;
use crate::error::{Code, Error, Result};
use crate::manifest::Verification;
use crate::state::consent::{self, Answer};
use crate::state::{Checking, Config, Project, ScopeKey, State, Store};
use crate::sys::{Env, Progress};
use crate::text;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Part {
    Main,
    Final,
}

pub struct Approved<'a> {
    env: &'a Env,
    progress: &'a dyn Progress,
    root: PathBuf,
    packs: Vec<Verification>,
    own: Checking,
    /// What does not run: the pack's name, the command that reviews it, its answer and its commands.
    withheld: Vec<(String, String, Answer, Verification)>,
}

impl<'a> Approved<'a> {
    pub fn load(env: &'a Env, progress: &'a dyn Progress) -> Result<Self> {
        let state = State::load(&env.dirs)?;
        let project = Project::containing(&env.cwd, &env.home, |key| state.scopes.contains_key(key));
        let key = project.as_ref().map(|project| &project.key);
        let mut in_effect = state.in_effect(key);
        in_effect.retain(|(_, used)| state.trust.refuse_revoked(&used.release).is_ok());
        in_effect.sort_by_key(|(scope, _)| **scope != ScopeKey::Global);
        let (mut packs, mut withheld) = (Vec::new(), Vec::new());
        for (scope, used) in in_effect {
            let Some(checks) = Store::new(&env.dirs).load(&used.release)?.manifest.verification else { continue };
            match consent::verification_item(&checks).map(|item| used.answer_in(&item, key)) {
                Some(Answer::Approved) => packs.push(checks),
                Some(answer) => {
                    let review = format!(
                        "pack use {}{}",
                        used.name(),
                        if *scope == ScopeKey::Global { " --global" } else { "" }
                    );
                    withheld.push((used.name().to_owned(), review, answer, checks));
                }
                None => {}
            }
        }
        let own = Config::load(&env.dirs)?.checking(project.as_ref());
        Ok(Self { env, progress, root: project.map_or(env.cwd.clone(), |project| project.root), packs, own, withheld })
    }

    /// For one who has asked for verification. To pass with some of it unreviewed, or with none, would be false.
    pub fn require(&self) -> Result<()> {
        for (pack, review, answer, _) in &self.withheld {
            if *answer == Answer::Unanswered {
                let message = format!("the verification commands of {pack} are not approved in this project");
                return Err(Error::new(Code::NotApproved, message).hint(format!("review them with `{review}`")));
            }
            self.progress.warn(&format!("the commands of {pack} do not run, since you declined them"));
        }
        if self.packs.is_empty() && self.own.commands.commands().is_empty() {
            return Err(Error::new(Code::NotFound, "there is no verification here")
                .hint("add a pack that has some, or set `[verification]` in config.toml"));
        }
        Ok(())
    }

    /// For one who has not asked, and so is not held up by what nobody has reviewed.
    pub fn warn_of_unreviewed_final_checks(&self) {
        for (pack, review, answer, checks) in &self.withheld {
            if *answer == Answer::Unanswered && !checks.final_checks.is_empty() {
                self.progress.warn(&format!("the final checks of {pack} do not run until `{review}` approves them"));
            }
        }
    }

    /// What to tell one who would have had more checked, had they reviewed it.
    pub fn unreviewed(&self) -> impl Iterator<Item = String> {
        let unanswered = self.withheld.iter().filter(|(_, _, answer, _)| *answer == Answer::Unanswered);
        unanswered.map(|(pack, review, ..)| format!("the checks of {pack} do not run until `{review}` approves them"))
    }

    pub fn commands(&self, part: Part) -> Vec<Vec<String>> {
        let packs: Vec<_> = self.packs.iter().collect();
        let mut all = packs.iter().copied().chain([&self.own.commands]).flat_map(|checks| checks.commands());
        let is_scoped = all.any(|(_, line)| line.contains(crate::manifest::TOUCHED_PATHS));
        let touched = if is_scoped { Snapshot::take(&self.root).uncommitted() } else { Vec::new() };
        super::commands(&packs, &self.own, &self.root, Purpose::ByHand { touched: &touched, part })
    }

    /// Every command, the final checks too, for another worktree in which `touched` have changed.
    pub fn commands_in(&self, root: &Path, touched: &[String]) -> Vec<Vec<String>> {
        let packs: Vec<_> = self.packs.iter().collect();
        let of = |part| super::commands(&packs, &self.own, root, Purpose::ByHand { touched, part });
        let (mut commands, mut last) = (of(Part::Main), of(Part::Final));
        last.retain(|command| !commands.contains(command));
        commands.extend(last);
        commands
    }

    /// Whether there is a command that checks each change, such as the tests.
    pub fn has_main_command(&self) -> bool {
        let mut all = self.packs.iter().chain([&self.own.commands]);
        all.any(|checks| checks.command.is_some() || checks.scoped_command.is_some())
    }

    pub fn timeout(&self) -> Duration {
        self.own.timeout
    }

    pub fn run(&self, words: &[String]) -> Result<Outcome> {
        Agents::withhold_user_credentials(self.env)?;
        self.progress.status("Running", &text::shell_line(words));
        Ok(super::run(words, &self.root, self.own.timeout, |_| {}))
    }
}
