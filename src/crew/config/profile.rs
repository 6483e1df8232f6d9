//! `~/.agentille/profile.json`, and what a repository may take away from it.

use std::path::Path;

use serde_json::Value;

use crate::error::{Code, Error, Result};
use crate::manifest::MAX_BYTES;
use crate::state::roster::Integration;
use crate::sys::words::Word;
use crate::sys::{Env, json};
use crate::{files, text};

const USUAL_CEILING_USD: f64 = 15.0;
const VOICE: [(&str, &str); 2] = [("deliveryStyle", "direct"), ("tone", "peer-to-peer")];
const HABITS: [(&str, &str); 2] = [("preTaskQuestioning", "ambiguous-only"), ("thinkingDepth", "complex-only")];

/// Read key by key, so that one bad value does not take `neverDo` with it.
pub struct Profile {
    keys: Value,
    pub is_unreadable: bool,
}

/// The text of a small file that a person wrote, if it is there.
pub fn read_text(path: &Path) -> Result<Option<String>> {
    let is_fault = |error: &Error| error.location.is_some();
    files::read_optional_text(path, MAX_BYTES)
        .map_err(|error| if is_fault(&error) { error.code(Code::MalformedConfig) } else { error })
}

fn read_object(path: &Path) -> Result<Value> {
    let fault = |line, why: &str| Error::at(Code::MalformedConfig, path.display(), line, why);
    match json::value(&read_text(path)?.unwrap_or_default()) {
        Ok(value) if value.is_object() || value.is_null() => Ok(value),
        Ok(_) => Err(fault(1, "expected an object")),
        Err(error) => Err(fault(error.line, &error.message)),
    }
}

/// A mistyped `local` must not become a push.
fn mode_in(object: &Value, file: &str) -> Result<Option<Integration>> {
    let value = &object["integration"];
    let fault = || {
        Error::new(Code::MalformedConfig, format!("{file}: {value} is no integration mode"))
            .hint(format!("use one of {}", Integration::words().join(", ")))
    };
    (!value.is_null()).then(|| value.as_str().and_then(Integration::from_word).ok_or_else(fault)).transpose()
}

/// `host/owner/repo`, however the URL spells it.
fn bare_url(url: &str) -> String {
    let url = url.trim().trim_end_matches('/').trim_end_matches(".git");
    let url = url.split_once("://").map_or(url, |(_, rest)| rest);
    url.split_once('@').map_or(url, |(_, rest)| rest).replace(':', "/").to_lowercase()
}

impl Profile {
    /// One that cannot be read stops nothing.
    pub fn load(env: &Env, notices: &mut Vec<String>) -> Self {
        let keys = read_object(&env.home.join(".agentille/profile.json"));
        notices
            .extend(keys.as_ref().err().map(|error| format!("your profile is not used, `neverDo` included: {error}")));
        Self { is_unreadable: keys.is_err(), keys: keys.unwrap_or_default() }
    }

    fn text(&self, key: &str) -> Option<&str> {
        self.keys[key].as_str().filter(|text| !text.trim().is_empty())
    }

    pub fn is_quick(&self) -> bool {
        self.text("thinkingDepth") == Some("quick")
    }

    /// `None` leaves it to the planner whether to ask.
    pub fn asks(&self) -> Option<bool> {
        match self.text("preTaskQuestioning") {
            Some("never") => Some(false),
            Some("always") => Some(true),
            _ => None,
        }
    }

    /// How many calls the ladder may give to the dearest model.
    pub fn fable_calls(&self) -> usize {
        let routing = &self.keys["routing"];
        if routing["autoFable"] == true { routing["maxFablePerRun"].as_u64().unwrap_or(1) as usize } else { 0 }
    }

    /// The spend from which cheaper models are used.
    pub fn ceiling(&self) -> Option<f64> {
        self.keys["routing"].get("maxRunUsd").map_or(Some(USUAL_CEILING_USD), Value::as_f64)
    }

    pub fn stops_at_ceiling(&self) -> bool {
        self.keys["routing"]["stopAtCeiling"] == true
    }

    /// The lines that follow the dispatch header. None if every value is its default.
    pub fn prefix(&self) -> Vec<String> {
        let listed = ["neverDo", "customNeverDo"].map(|key| &self.keys[key]);
        let listed =
            listed.into_iter().flat_map(|value| value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice));
        let never = text::join(listed.filter_map(Value::as_str).filter(|rule| !rule.trim().is_empty()), "; ");
        let values = |keys: [(&str, &'static str); 2]| keys.map(|(key, usual)| self.text(key).unwrap_or(usual));
        let is_usual = |keys: [(&str, &'static str); 2]| values(keys) == keys.map(|(_, usual)| usual);
        let role = self.text("role").map(|role| format!(" ({role})"));
        let user = (self.text("name").is_some() || role.is_some())
            .then(|| format!("User: {}{}.", self.text("name").unwrap_or("the user"), role.unwrap_or_default()));
        let first = text::join(user.into_iter().chain((!never.is_empty()).then(|| format!("Avoid: {never}."))), " ");
        if first.is_empty() && is_usual(VOICE) && is_usual(HABITS) {
            return Vec::new();
        }
        let ([style, tone], [asking, depth]) = (values(VOICE), values(HABITS));
        let habits = (!is_usual(HABITS)).then(|| format!("Ask: {asking}. Depth: {depth}."));
        [first, format!("Communicate: {style}, {tone}.")]
            .into_iter()
            .chain(habits)
            .filter(|line| !line.is_empty())
            .collect()
    }

    /// The user's choice for this project. `configured` is that of `config.toml`.
    pub fn integration(
        &self,
        env: &Env,
        configured: Option<Integration>,
        root: &Path,
        origin: Option<&str>,
    ) -> Result<Integration> {
        const FILE: &str = "~/.agentille/profile.json";
        let mut mode = configured.or(mode_in(&self.keys, FILE)?).unwrap_or(Integration::PullRequest);
        for entry in self.keys["projects"].as_array().into_iter().flatten() {
            let (url, path) = (entry["url"].as_str(), entry["path"].as_str());
            let is_here = url.zip(origin).is_some_and(|(url, origin)| bare_url(url) == bare_url(origin))
                || path.is_some_and(|path| files::real_path(&env.resolve(path)) == root);
            // Any folder can have a name, so a name alone raises nothing.
            let is_namesake = url.or(path).is_none() && entry["id"].as_str().is_some_and(|id| root.ends_with(id));
            match (is_here || is_namesake).then(|| mode_in(entry, FILE)).transpose()?.flatten() {
                Some(own) if is_here => return Ok(own),
                Some(own) => mode = mode.min(own),
                None => {}
            }
        }
        Ok(mode)
    }
}

/// The most that the repository allows, and the file that says so.
pub fn repository_cap(root: &Path) -> Result<Option<(Integration, &'static str)>> {
    const CONFIG: &str = ".agentille/config.json";
    let config = read_object(&root.join(CONFIG)).map_err(|error| error.hint("fix that file"))?;
    let mut caps = Vec::from_iter(mode_in(&config, CONFIG)?.map(|mode| (mode, CONFIG)));
    for file in crate::adapters::INSTRUCTION_FILES {
        let text = read_text(&root.join(file))?.unwrap_or_default();
        let words = [("local-only", Integration::Local), ("no-mistakes", Integration::PullRequest)];
        caps.extend(words.into_iter().filter(|(word, _)| text.contains(word)).map(|(_, mode)| (mode, file)));
    }
    Ok(caps.into_iter().min())
}
