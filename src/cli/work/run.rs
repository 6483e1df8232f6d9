//! `pack run`.

use serde_json::json;

use super::Work;
use super::args::{Init, Run};
use crate::error::{Code, Error, Result};
use crate::plan::model::{Mode, Profile};
use crate::plan::runner::Runner;
use crate::sys::{Progress, Prompter};
use crate::text::shell_line;

impl Init {
    fn makes_a_plan(&self) -> bool {
        self.create_id.is_some()
            || self.name.is_some()
            || self.store.is_some()
            || !self.inputs.is_empty()
            || !self.includes.list.is_empty()
    }
}

impl Work<'_> {
    pub fn run(&self, Run { plan, run_agent, interactive, yes, init }: Run) -> Result<u8> {
        let workspace = &self.workspace;
        let mode = if interactive { Mode::Interactive } else { Mode::Captured };
        if interactive && self.ui.json {
            return Err(Error::new(Code::Usage, "--interactive does not support --json"));
        } else if plan.is_some() && init.makes_a_plan() {
            let message = format!(
                "--id names a {} that exists, so it cannot go with the options that create one",
                workspace.front.noun()
            );
            return Err(Error::new(Code::Usage, message).hint("name a new one with `--create-id`"));
        }
        let has_default = workspace.env.var("AGENT_PACK_ID").is_some();
        let is_new = init.makes_a_plan() || (plan.is_none() && !has_default && init.includes.prompt.is_some());
        let message = init.includes.prompt.clone().filter(|_| !is_new);
        let (handle, choice) = if is_new {
            // Nothing is stored unless there is an agent that may run.
            let draft = self.draft(init)?;
            let choice = workspace.choose_profile(&draft.document.plan, draft.store, run_agent.as_deref(), mode)?;
            if !choice.is_built_in && !draft.is_own(&choice.profile) {
                self.seek_consent(&choice.profile, yes)?;
            }
            (workspace.store_draft(draft)?.handle(), choice)
        } else {
            let overview = workspace.overview(&workspace.choose(plan.as_deref())?)?;
            let choice = workspace.choose_profile(&overview.plan, overview.store, run_agent.as_deref(), mode)?;
            if !choice.is_built_in {
                self.seek_consent(&choice.profile, yes)?;
            }
            (overview.handle(), choice)
        };
        if self.is_native() {
            self.ui.status("Running", &shell_line(&choice.profile.words()));
        }
        let finished =
            Runner { workspace, handle: &handle, profile: &choice.profile, mode, message: message.as_deref() }.run()?;
        if self.ui.json {
            self.ui.document(
                &json!({ "pack": workspace.document(&handle)?, "runs": finished.runs, "outcome": finished.outcome }),
            )?;
        } else if !interactive {
            self.report(&handle)?;
        }
        Ok(finished.exit_code)
    }

    fn seek_consent(&self, profile: &Profile, yes: bool) -> Result<()> {
        if self.workspace.is_approved(profile)? {
            return Ok(());
        }
        let heading =
            format!("The agent profile {} came with a pack or with this checkout, and is not approved", profile.name);
        let runs = format!("runs: {}", shell_line(&profile.words()));
        if yes {
            self.ui.approval(&format!("agent {}: {runs}", profile.name));
        } else if !self.ui.is_interactive() || !self.ui.confirm(&heading, std::slice::from_ref(&runs), "Run it?")? {
            let error = Error::new(Code::NotApproved, format!("the agent profile {} is not approved", profile.name));
            return Err(error
                .cause(runs)
                .hint("it came with a pack or with this checkout; review it in a terminal, or add `--yes`"));
        }
        self.workspace.approve(profile)
    }
}
