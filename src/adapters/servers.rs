//! An MCP server as an entry in an agent's config.

use serde_json::Value;

use super::ServerSetting;
use super::descriptor::Mcp;
use super::templates::{fill_command, map_strings};
use crate::manifest::template::Reference;
use crate::manifest::{Manifest, Server, Transport};
use crate::state::{Options, consent, server_words};

impl Mcp {
    /// The entry that makes the agent run `command`.
    pub fn pointer_entry(&self, command: &[String]) -> Value {
        map_strings(&self.stdio, &|text| fill_command(text, command))
    }

    /// The text by which our element for the server `name` is known in a list.
    pub fn mark(name: &str) -> String {
        format!("<pack server {name}>")
    }

    /// Like `pointer_entry`, for an agent that keeps its servers in a list.
    pub fn pointer_element(&self, name: &str, command: &[String]) -> Value {
        map_strings(&self.pointer_entry(command), &|text| match text {
            "{name}" => name.into(),
            "{mark}" => Self::mark(name).into(),
            other => other.into(),
        })
    }

    /// The command that the agent runs for `entry`, read the way `pointer_entry` writes it.
    pub fn command_of(&self, entry: &Value) -> Option<Vec<String>> {
        let field =
            |placeholder: &str| entry.get(self.stdio.as_object()?.iter().find(|(_, value)| *value == placeholder)?.0);
        let words = match field("{argv}") {
            Some(argv) => argv.as_array()?.clone(),
            None => std::iter::once(field("{command}")?).chain(field("{args}")?.as_array()?).cloned().collect(),
        };
        words.iter().map(|word| word.as_str().map(str::to_owned)).collect()
    }

    /// Whether `entry` is a pointer to `server` of `pack`, from whichever binary and home.
    pub fn points_at(&self, entry: &Value, pack: &str, server: &str) -> bool {
        let words = self.command_of(entry).unwrap_or_default();
        matches!(&words[..], [_binary, command, target, ..] if command == "mcp" && *target == format!("{pack}/{server}"))
    }

    /// The entry that lets the agent connect by itself, so that its own OAuth works.
    /// `None` if the server needs anything from `pack`.
    pub fn plain_entry(&self, server: &Server, manifest: &Manifest, options: &Options) -> Option<Value> {
        let template = match server.transport() {
            Transport::Stdio => None,
            Transport::Http => self.http.as_ref(),
            Transport::Sse => self.sse.as_ref(),
        }?;
        let is_ours_to_enforce = |(setting, _): (ServerSetting, _)| setting.is_filter() && !self.has(setting);
        if server.headers_helper.is_some() || ServerSetting::of(server).any(is_ours_to_enforce) {
            return None;
        }
        // Agents expand `$NAME`, `${NAME}` and `{env:NAME}` in their config. That also rules out
        // secrets, which `with_options` leaves as `${…}`.
        let inert = |written: &String| {
            Some(consent::with_options(written, manifest, options)).filter(|text| !text.contains(['$', '{']))
        };
        let url = inert(server.url.as_ref()?)?;
        let known = consent::known_values(manifest, options);
        let headers = server.headers.iter().filter(|(_, value)| !server_words::is_omitted(server, value, &known));
        let headers = headers.map(|(name, value)| Some((inert(name)?, Value::from(inert(value)?))));
        let headers = headers.collect::<Option<serde_json::Map<_, _>>>()?;
        Some(map_strings(template, &|text| match text {
            "{url}" => url.as_str().into(),
            "{headers}" => (!headers.is_empty()).then(|| headers.clone()).into(),
            other => other.into(),
        }))
    }

    pub fn has(&self, setting: ServerSetting) -> bool {
        self.settings.contains_key(&setting)
    }

    /// Adds the server's settings to its `entry`, in the agent's own words. Returns those that have no place there.
    pub fn add_settings(&self, entry: &mut Value, server: &Server, is_plain: bool) -> Vec<ServerSetting> {
        let longest = server.timeout.or(self.default_timeout).max(server.startup_timeout);
        let mut lost = Vec::new();
        for (setting, value) in ServerSetting::of(server).filter(|(setting, _)| is_plain || !setting.is_filter()) {
            let fill = |text: &str| match text {
                "{value}" => value.clone(),
                "{milliseconds}" => value.as_u64().map(|seconds| seconds * 1000).into(),
                "{longest_milliseconds}" => longest.map(|seconds| u64::from(seconds) * 1000).into(),
                "{words}" => {
                    crate::text::join(value.as_array().into_iter().flatten().filter_map(Value::as_str), " ").into()
                }
                other => other.into(),
            };
            match self.settings.get(&setting).filter(|_| is_plain || !setting.is_login()) {
                Some(template) => merge(entry, map_strings(template, &fill)),
                None => lost.push(setting),
            }
        }
        for reference in consent::references(server) {
            if let (Reference::Env(written), Some(template)) = (reference, &self.pass_variable) {
                // A variable's name has no character that JSON escapes.
                let filled = template.to_string().replace("{name}", written.split(":-").next().unwrap_or(written));
                if let Ok(more) = serde_json::from_str(&filled) {
                    merge(entry, more);
                }
            }
        }
        lost
    }
}

/// Adds the members and elements of `more` to `value`, at any depth.
fn merge(value: &mut Value, more: Value) {
    match (value, more) {
        (Value::Object(members), Value::Object(more)) => {
            for (key, member) in more {
                merge(members.entry(key).or_insert(Value::Null), member);
            }
        }
        (Value::Array(elements), Value::Array(more)) => {
            for element in more {
                if !elements.contains(&element) {
                    elements.push(element);
                }
            }
        }
        (value, more) => *value = more,
    }
}
