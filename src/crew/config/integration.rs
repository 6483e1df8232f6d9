//! How far finished work goes: the user's choice of mode, lowered by the repository and by what is at hand.

use std::path::Path;

use serde_json::Value;

use super::profile::Profile;
use super::project_files::{CONFIG, read_object, read_text};
use crate::crew::git::forge::{Forge, bare_url};
use crate::crew::host::{Host, Repository};
use crate::error::{Code, Error, Result};
use crate::files;
use crate::state::roster::Integration;
use crate::sys::Env;
use crate::sys::words::Word;

/// The mode that a run gets.
pub struct ModeChoice {
    pub mode: Integration,
    /// Says why the mode is lower than the user chose, if it is.
    pub notice: Option<String>,
}

/// What can lower the user's choice.
#[derive(Default)]
struct Constraints {
    /// The most that the repository allows, and the file that says so.
    repository_cap: Option<(Integration, &'static str)>,
    /// The choice may be in a profile that cannot be read.
    is_choice_unknown: bool,
    lacks_origin: bool,
}

/// Works out a run's mode. `local` is the flag `--local`. The `forge` is asked only if the mode would use it.
pub fn choose<'f>(
    host: &Host<'_>,
    repository: &Repository,
    profile: &Profile,
    local: bool,
    is_on_trunk: bool,
    forge: impl FnOnce() -> Result<&'f Forge, &'f String>,
) -> Result<ModeChoice> {
    if local {
        return Ok(ModeChoice { mode: Integration::Local, notice: None });
    }
    let origin = repository.git("").origin_url();
    let configured = host.config.integration;
    let wanted = users_choice(host.env, profile, configured, repository.project.main_root(), origin.as_deref())?;
    let constraints = Constraints {
        repository_cap: repository_cap(&repository.project.root)?,
        is_choice_unknown: profile.is_unreadable && configured.is_none(),
        lacks_origin: origin.is_none(),
    };
    let mut choice = lower(wanted, &constraints);
    if opens_pull_requests(choice.mode, is_on_trunk)
        && let Some((mode, why)) = forge_cap(choice.mode, forge())
    {
        choice = lowered(wanted, mode, &why);
    }
    tracing::debug!(%wanted, mode = %choice.mode, "chose the integration mode");
    Ok(choice)
}

pub fn opens_pull_requests(mode: Integration, is_on_trunk: bool) -> bool {
    mode == Integration::PullRequest || (mode == Integration::Auto && is_on_trunk)
}

/// The most that the forge allows, and why, if that is less than `mode`.
fn forge_cap(mode: Integration, forge: Result<&Forge, &String>) -> Option<(Integration, String)> {
    match forge {
        Err(why) => Some((Integration::Push, why.clone())),
        Ok(_) if mode < Integration::Auto => None,
        Ok(Forge { fork_owner: Some(_), .. }) => Some((Integration::PullRequest, "origin is a fork".into())),
        Ok(forge) => {
            Some((Integration::Push, format!("`gh` {} cannot list checks; 2.50 can", forge.old_version.as_ref()?)))
        }
    }
}

fn lowered(wanted: Integration, mode: Integration, why: &str) -> ModeChoice {
    ModeChoice { mode, notice: Some(format!("integration is `{mode}`, not `{wanted}`: {why}")) }
}

fn lower(wanted: Integration, constraints: &Constraints) -> ModeChoice {
    let caps = [
        constraints.repository_cap.map(|(cap, file)| (cap, format!("{file} allows no more"))),
        constraints.is_choice_unknown.then(|| (Integration::Local, "your profile cannot be read".into())),
        constraints.lacks_origin.then(|| (Integration::Local, "there is no remote `origin`".into())),
    ];
    match caps.into_iter().flatten().min().filter(|(cap, _)| *cap < wanted) {
        Some((mode, why)) => lowered(wanted, mode, &why),
        None => ModeChoice { mode: wanted, notice: None },
    }
}

/// The user's mode for the project at `root`: its entry in the profile, else `configured`, else the profile's own.
fn users_choice(
    env: &Env,
    profile: &Profile,
    configured: Option<Integration>,
    root: &Path,
    origin: Option<&str>,
) -> Result<Integration> {
    const FILE: &str = "~/.agentille/profile.json";
    let mut mode = configured.or(mode_in(&profile.keys, FILE)?).unwrap_or(Integration::PullRequest);
    for entry in profile.keys["projects"].as_array().into_iter().flatten() {
        let (url, path) = (entry["url"].as_str(), entry["path"].as_str());
        let is_this_project = url.zip(origin).is_some_and(|(url, origin)| bare_url(url) == bare_url(origin))
            || path.is_some_and(|path| files::real_path(&env.resolve(path)) == root);
        let has_same_name = url.or(path).is_none() && entry["id"].as_str().is_some_and(|id| root.ends_with(id));
        if is_this_project && let Some(own) = mode_in(entry, FILE)? {
            return Ok(own);
        }
        // Any folder can have that name, so a name alone can only lower the mode.
        if has_same_name && let Some(own) = mode_in(entry, FILE)? {
            mode = mode.min(own);
        }
    }
    Ok(mode)
}

/// The most that the repository allows, and the file that says so.
fn repository_cap(root: &Path) -> Result<Option<(Integration, &'static str)>> {
    let config = read_object(&root.join(CONFIG)).map_err(|error| error.hint("fix that file"))?;
    let mut caps = Vec::from_iter(mode_in(&config, CONFIG)?.map(|mode| (mode, CONFIG)));
    for file in crate::adapters::INSTRUCTION_FILES {
        let text = read_text(&root.join(file))?.unwrap_or_default();
        let words = [("local-only", Integration::Local), ("no-mistakes", Integration::PullRequest)];
        caps.extend(words.into_iter().filter(|(word, _)| text.contains(word)).map(|(_, mode)| (mode, file)));
    }
    Ok(caps.into_iter().min())
}

/// The object's `integration`. An unknown word is an error, since a mistyped `local` must not become a push.
fn mode_in(object: &Value, file: &str) -> Result<Option<Integration>> {
    let value = &object["integration"];
    let fault = || {
        Error::new(Code::MalformedConfig, format!("{file}: {value} is no integration mode"))
            .hint(format!("use one of {}", Integration::words().join(", ")))
    };
    (!value.is_null()).then(|| value.as_str().and_then(Integration::from_word).ok_or_else(fault)).transpose()
}

#[cfg(test)]
mod tests {
    use Integration::{Auto, Local, PullRequest, Push};
    use serde_json::json;

    use super::*;

    #[test]
    fn a_constraint_lowers_the_mode_and_never_raises_it() {
        let none = Constraints::default;
        let capped = |cap| Constraints { repository_cap: Some((cap, "AGENTS.md")), ..none() };
        for (wanted, constraints, mode, why) in [
            (Auto, none(), Auto, None),
            (Auto, capped(PullRequest), PullRequest, Some("AGENTS.md allows no more")),
            (Push, capped(Auto), Push, None),
            (Auto, Constraints { lacks_origin: true, ..capped(Push) }, Local, Some("there is no remote `origin`")),
            (Push, Constraints { is_choice_unknown: true, ..none() }, Local, Some("your profile cannot be read")),
        ] {
            let choice = lower(wanted, &constraints);
            let notice = why.map(|why| format!("integration is `{mode}`, not `{wanted}`: {why}"));
            assert_eq!((choice.mode, choice.notice), (mode, notice));
        }
    }

    #[test]
    fn a_projects_entry_wins_by_url_but_only_lowers_by_name() {
        let entry = |key: &str, value: &str, mode: &str| json!({ "projects": [{ key: value, "integration": mode }] });
        for (keys, configured, mode) in [
            (Value::Null, None, PullRequest),
            (json!({ "integration": "auto" }), None, Auto),
            (json!({ "integration": "auto" }), Some(Push), Push),
            (entry("url", "https://example.com/Acme/app/", "auto"), Some(Push), Auto),
            (entry("url", "https://example.com/acme/other", "auto"), Some(Push), Push),
            (entry("id", "app", "auto"), Some(Push), Push),
            (entry("id", "app", "local"), Some(Push), Local),
        ] {
            let profile = Profile { keys, is_unreadable: false };
            let (env, origin) = (Env::bare(Path::new("/nowhere")), Some("git@example.com:acme/app.git"));
            let chosen = users_choice(&env, &profile, configured, Path::new("/nowhere/app"), origin).unwrap();
            assert_eq!(chosen, mode, "{}", profile.keys);
        }
    }
}
