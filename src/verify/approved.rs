//! The verification that may run in the current project, outside any session.

use std::path::{Path, PathBuf};
use std::time::Duration;

use super::command::{self, Check, Outcome, PackChecks, Part, Purpose};
use super::snapshot::Snapshot;
use crate::adapters::Agents;
use crate::error::{Code, Error, Result};
use crate::manifest::Verification;
use crate::state::consent::{self, Answer};
use crate::state::{Checking, Config, Project, ScopeKey, Store};
use crate::sys::{Env, Progress};
use crate::team;
use crate::text;

/// The verification that is approved here, and that which is not.
pub struct Approved<'a> {
    env: &'a Env,
    progress: &'a dyn Progress,
    root: PathBuf,
    packs: Vec<PackChecks>,
    /// The user's own settings.
    own: Checking,
    withheld: Vec<Withheld>,
}

/// A pack's verification that does not run.
struct Withheld {
    pack: String,
    /// The command that asks about it.
    review: String,
    /// False if nobody has answered yet.
    is_declined: bool,
    has_final_checks: bool,
}

impl<'a> Approved<'a> {
    pub fn load(env: &'a Env, progress: &'a dyn Progress) -> Result<Self> {
        let state = team::load_state(env)?;
        let project = Project::containing(&env.cwd, &env.home, |key| state.scopes.contains_key(key));
        let key = project.as_ref().map(|project| &project.key);
        let mut in_effect = state.in_effect(key);
        in_effect.retain(|(_, used)| state.trust.refuse_revoked(&used.release).is_ok());
        in_effect.sort_by_key(|(scope, _)| **scope != ScopeKey::Global);
        let (mut packs, mut withheld) = (Vec::new(), Vec::new());
        for (scope, used) in in_effect {
            let Some(checks) = Store::new(&env.dirs).load(&used.release)?.manifest.verification else { continue };
            match consent::verification_item(&checks).map(|item| used.answer_in(&item, key)) {
                Some(Answer::Approved) => packs.push(PackChecks::new(
                    &checks,
                    &used.release,
                    *scope == ScopeKey::Global,
                    &used.confinement,
                    &state.trust.policy,
                )),
                Some(answer) => {
                    let review = format!(
                        "pack use {}{}",
                        used.name(),
                        if *scope == ScopeKey::Global { " --global" } else { "" }
                    );
                    withheld.push(Withheld {
                        pack: used.name().to_owned(),
                        review,
                        is_declined: answer == Answer::Declined,
                        has_final_checks: !checks.final_checks.is_empty(),
                    });
                }
                None => {}
            }
        }
        tracing::debug!(approved = packs.len(), withheld = withheld.len(), "read the packs' verification");
        let own = Config::load(&env.dirs)?.checking(project.as_ref());
        Ok(Self { env, progress, root: project.map_or(env.cwd.clone(), |project| project.root), packs, own, withheld })
    }

    /// Fails if some verification is unreviewed, or there is none. A pass would then mislead whoever asked.
    pub fn require(&self) -> Result<()> {
        for Withheld { pack, review, is_declined, .. } in &self.withheld {
            if !is_declined {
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

    /// Only warns of what is unreviewed, for a command that runs final checks without being asked to.
    pub fn warn_of_unreviewed_final_checks(&self) {
        for Withheld { pack, review, is_declined, has_final_checks } in &self.withheld {
            if !is_declined && *has_final_checks {
                self.progress.warn(&format!("the final checks of {pack} do not run until `{review}` approves them"));
            }
        }
    }

    /// A line for each pack whose verification is unreviewed.
    pub fn unreviewed(&self) -> impl Iterator<Item = String> {
        let unanswered = self.withheld.iter().filter(|withheld| !withheld.is_declined);
        unanswered.map(|Withheld { pack, review, .. }| {
            format!("the checks of {pack} do not run until `{review}` approves them")
        })
    }

    /// The packs' approved commands, and the user's own.
    fn verifications(&self) -> impl Iterator<Item = &Verification> {
        self.packs.iter().map(|pack| &pack.commands).chain([&self.own.commands])
    }

    /// The commands to run in this worktree.
    pub fn commands(&self, part: Part) -> Vec<Check> {
        let mut all = self.verifications().flat_map(Verification::commands);
        let is_scoped = all.any(|(_, line)| line.contains(crate::manifest::TOUCHED_PATHS));
        let touched = if is_scoped { Snapshot::take(&self.root).uncommitted() } else { Vec::new() };
        command::commands(&self.packs, &self.own, &self.root, Purpose::ByHand { touched: &touched, part })
    }

    /// Every command, the final checks too, for another worktree in which `touched` have changed.
    pub fn commands_in(&self, root: &Path, touched: &[String]) -> Vec<Check> {
        let of = |part| command::commands(&self.packs, &self.own, root, Purpose::ByHand { touched, part });
        let (mut commands, mut last) = (of(Part::Main), of(Part::Final));
        last.retain(|command| commands.iter().all(|known| known.words != command.words));
        commands.extend(last);
        commands
    }

    /// The commands that check each change, for another worktree in which nothing has changed.
    pub fn main_commands_in(&self, root: &Path) -> Vec<Check> {
        command::commands(&self.packs, &self.own, root, Purpose::ByHand { touched: &[], part: Part::Main })
    }

    /// The user's command that prepares a new worktree.
    pub fn setup_line(&self) -> Option<&str> {
        self.own.setup.as_deref()
    }

    /// That command for the worktree `root`, inside the wrapper and the sandbox of the user's checks.
    pub fn setup_in(&self, root: &Path) -> Option<Check> {
        let sandbox = self.own.commands.sandbox.clone();
        let commands = Verification { command: self.own.setup.clone(), sandbox, ..Verification::default() };
        let own = Checking { commands, setup: None, wrapper: self.own.wrapper.clone(), timeout: self.own.timeout };
        command::commands(&[], &own, root, Purpose::WholeFolder).pop()
    }

    /// Whether there is a command that checks each change, such as the tests.
    pub fn has_main_command(&self) -> bool {
        self.verifications().any(|checks| checks.command.is_some() || checks.scoped_command.is_some())
    }

    pub fn timeout(&self) -> Duration {
        self.own.timeout
    }

    pub fn run(&self, check: &Check) -> Result<Outcome> {
        Agents::withhold_user_credentials(self.env)?;
        self.progress.status("Running", &text::shell_line(&check.words));
        Ok(command::run(self.env, check, &self.root, self.own.timeout, |_| {}))
    }
}
