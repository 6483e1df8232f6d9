//! Choosing the agent profile for a run.

use std::num::NonZeroU32;

use crate::adapters::Agents;
use crate::error::{Code, Error, Result};
use crate::plan::model::{Mode, Plan, Profile, StoreKind};
use crate::plan::ops::query;
use crate::plan::{Context, rules};
use crate::text;

/// How many times a built-in profile is started. An agent often ends its turn with tasks left.
const BUILT_IN_ATTEMPTS: NonZeroU32 = NonZeroU32::new(3).unwrap();

pub struct Choice {
    pub profile: Profile,
    /// Whether it is one of ours, which needs no approval.
    pub is_built_in: bool,
}

/// The plan's own profile of that name, or else the built-in one. With no name, the plan's only one.
pub fn choose(context: &Context<'_>, plan: &Plan, store: StoreKind, name: Option<&str>, mode: Mode) -> Result<Choice> {
    let own = match (name, plan.agents.as_slice()) {
        (Some(name), agents) => agents.iter().find(|agent| agent.name == name),
        (None, [only]) => Some(only),
        (None, _) => None,
    };
    if let Some(profile) = own {
        return rules::profile::check(profile, mode).map(|()| Choice { profile: profile.clone(), is_built_in: false });
    }
    let mut built_in = built_in(context, store, mode)?;
    if let Some(position) = built_in.iter().position(|profile| Some(&*profile.name) == name) {
        return Ok(Choice { profile: built_in.swap_remove(position), is_built_in: true });
    }
    // The id of a plan that is not stored yet would name nothing.
    let (noun, is_stored) = (context.flavor.noun(), query::is_stored(context, &plan.id)?);
    let subject = if is_stored { format!("{noun} {}", plan.id) } else { format!("the new {noun}") };
    let error = match name {
        Some(name) => Error::new(Code::NotFound, format!("agent not found: {name}")),
        None if plan.agents.is_empty() => Error::new(Code::Usage, format!("{subject} has no agents")),
        None => Error::new(Code::Usage, format!("{subject} has multiple agents")),
    };
    let names = plan.agents.iter().chain(&built_in).map(|profile| &profile.name);
    Err(error.hint(format!("choose one with `--run-agent`: {}", text::join(names, ", "))))
}

/// A profile for each agent that can be launched, with permission to write to `store`.
pub fn built_in(context: &Context<'_>, store: StoreKind, mode: Mode) -> Result<Vec<Profile>> {
    let folder = match store {
        StoreKind::Files => &context.paths.state,
        StoreKind::Shared | StoreKind::Postgres => context.paths.database.parent().unwrap_or(&context.paths.root),
    };
    let agents = Agents::load(context.env)?;
    let profiles = agents.first_class().filter_map(|agent| {
        let launch = agent.launch.as_ref()?;
        let args = if mode == Mode::Interactive { &launch.interactive } else { &launch.headless };
        Some(Profile {
            name: agent.id.to_string(),
            command: launch.program.clone(),
            args: args.iter().map(|argument| argument.replace("{store}", &folder.to_string_lossy())).collect(),
            timeout_sec: None,
            max_attempts: (mode == Mode::Captured).then_some(BUILT_IN_ATTEMPTS),
            source: None,
        })
    });
    Ok(profiles.collect())
}
