//! Agent profiles: choosing one, and whether the user has agreed to run it.
//!
//! A plan's file can say anything, so it cannot vouch for itself. What counts is a record in the user's data
//! folder, made when they load a profile themselves or approve it, for one command line in one project.

use std::num::NonZeroU32;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::model::{Mode, Plan, Profile};
use super::{StoreKind, Workspace};
use crate::adapters::Agents;
use crate::error::{Code, Error, Result};
use crate::files::stored::Stored;
use crate::sys::Digest;
use crate::{files, text};

pub const PROMPT: &str = "{prompt}";
/// An agent often ends its turn with tasks left, and is then started again.
const BUILT_IN_ATTEMPTS: NonZeroU32 = NonZeroU32::new(3).unwrap();

#[derive(Serialize, Deserialize)]
struct Approval {
    project: String,
    command: Vec<String>,
}

impl Stored for Approval {
    const FORMAT: u32 = 1;
    const REPAIR: &'static str = "delete the file";
}

pub struct Choice {
    pub profile: Profile,
    pub is_built_in: bool,
}

impl Profile {
    pub fn words(&self) -> Vec<String> {
        [self.command.clone()].into_iter().chain(self.args.iter().cloned()).collect()
    }

    pub fn attempts(&self) -> u32 {
        self.max_attempts.map_or(1, NonZeroU32::get)
    }

    pub fn takes_prompt(&self) -> bool {
        self.args.iter().any(|argument| argument.contains(PROMPT))
    }

    fn refusal(&self, why: &str) -> Error {
        Error::new(Code::InvalidPlan, format!("agent {} {why}", self.name))
    }

    /// Why it can never run, and the field at fault.
    pub(super) fn flaw(&self) -> Option<(&'static str, Error)> {
        if let Some(variable) = self.args.iter().find_map(|argument| unknown_variable(argument)) {
            let error = self.refusal(&format!("uses the unsupported template variable {{{variable}}}"));
            return Some(("args", error.hint("only {prompt} is expanded")));
        }
        (self.attempts() > 1 && !self.takes_prompt())
            .then(|| ("maxAttempts", self.refusal("has maxAttempts above 1, so its args must include {prompt}")))
    }

    fn check(&self, mode: Mode) -> Result<()> {
        match self.flaw() {
            Some((_, error)) => Err(error),
            None if self.attempts() > 1 && mode == Mode::Interactive => {
                Err(self.refusal("has maxAttempts above 1, which an interactive run does not support"))
            }
            None => Ok(()),
        }
    }
}

/// A `{word}` that is not `{prompt}`, nor a shell's `${word}`.
fn unknown_variable(argument: &str) -> Option<&str> {
    let is_word = |text: &str| {
        text.starts_with(|first: char| first.is_ascii_alphabetic())
            && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'-')
    };
    let openings = argument.match_indices('{').map(|(at, _)| at).filter(|at| !argument[..*at].ends_with('$'));
    openings
        .filter_map(|at| Some(argument[at + 1..].split_once('}')?.0))
        .find(|word| is_word(word) && *word != "prompt")
}

impl Workspace<'_> {
    /// The plan's own profile of that name, or else the built-in one.
    pub fn choose_profile(&self, plan: &Plan, store: StoreKind, name: Option<&str>, mode: Mode) -> Result<Choice> {
        let own = match (name, &plan.agents[..]) {
            (Some(name), agents) => agents.iter().find(|agent| agent.name == name),
            (None, [only]) => Some(only),
            (None, _) => None,
        };
        if let Some(profile) = own {
            return profile.check(mode).map(|()| Choice { profile: profile.clone(), is_built_in: false });
        }
        let mut built_in = self.built_in_profiles(store, mode)?;
        if let Some(position) = built_in.iter().position(|profile| Some(&*profile.name) == name) {
            return Ok(Choice { profile: built_in.swap_remove(position), is_built_in: true });
        }
        // The id of a plan that is not stored yet would name nothing.
        let (noun, is_stored) = (self.front.noun(), !self.with_id(&plan.id)?.is_empty());
        let subject = if is_stored { format!("{noun} {}", plan.id) } else { format!("the new {noun}") };
        let error = match name {
            Some(name) => Error::new(Code::NotFound, format!("agent not found: {name}")),
            None if plan.agents.is_empty() => Error::new(Code::Usage, format!("{subject} has no agents")),
            None => Error::new(Code::Usage, format!("{subject} has multiple agents")),
        };
        let names = plan.agents.iter().chain(&built_in).map(|profile| &profile.name);
        Err(error.hint(format!("choose one with `--run-agent`: {}", text::join(names, ", "))))
    }

    pub fn built_in_profiles(&self, store: StoreKind, mode: Mode) -> Result<Vec<Profile>> {
        let folder = match store {
            StoreKind::Files => &self.places.state,
            StoreKind::Shared => self.places.database.parent().unwrap_or(&self.places.root),
        };
        let agents = Agents::load(self.env)?;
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

    fn approval(&self, profile: &Profile) -> (PathBuf, Approval) {
        let approval = Approval { project: self.places.project.display().to_string(), command: profile.words() };
        let name = format!("{}.json", Digest::of(json!(approval).to_string()));
        (self.env.dirs.data.join("profiles").join(name), approval)
    }

    pub fn is_approved(&self, profile: &Profile) -> Result<bool> {
        Ok(Approval::read(&self.approval(profile).0)?.is_some())
    }

    pub fn approve(&self, profile: &Profile) -> Result<()> {
        let (path, approval) = self.approval(profile);
        files::replace(&path, approval.to_bytes()?)
    }
}
