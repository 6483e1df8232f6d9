//! Taking the credentials out of a server's entry, and leaving a reference in the place of each.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use base64::Engine;
use regex::Regex;
use serde_json::{Map, Value};

use super::dialects::DOLLAR;
use crate::manifest::template;
use crate::sys::credentials::{self, Found};
use crate::sys::{Secret, json};

const REFERENCE: &str = "${user_config.";
/// How READMEs mark what the reader is to fill in.
static BLANK: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(r"<([A-Za-z][A-Za-z0-9_ -]{1,50})>|\{\{ ?([A-Za-z0-9_-]{1,50}) ?\}\}|^/(path)/to/.*").ok()
});

/// The secrets of one entry, each with its value if the entry had that.
pub struct Secrets {
    values: BTreeMap<String, Option<Secret>>,
    /// The blanks that are no credentials.
    pub options: BTreeSet<String>,
    has_blanks: bool,
}

impl Secrets {
    /// `entry` is in the common form. `names` are secrets whatever they look like.
    pub fn take_from(entry: &mut Map<String, Value>, names: &[String], has_blanks: bool) -> Result<Self, String> {
        let mut secrets = Self { values: BTreeMap::new(), options: BTreeSet::new(), has_blanks };
        for key in ["command", "cwd", "headersHelper", "http_headers_helper"] {
            if entry.get(key).and_then(Value::as_str).is_some_and(|text| !credentials::find(None, text).is_empty()) {
                return Err(format!("its `{key}` holds a credential; move that to `env` or `args`"));
            }
        }
        move_password_to_header(entry);
        for name in names {
            secrets.take_named(entry, name)?;
        }
        for key in ["env", "headers"] {
            for (name, value) in entry.get_mut(key).and_then(Value::as_object_mut).into_iter().flatten() {
                secrets.take(Some(name), value, str::to_owned);
            }
        }
        let mut flag = None;
        for word in entry.get_mut("args").and_then(Value::as_array_mut).into_iter().flatten() {
            let next = word.as_str().filter(|word| word.starts_with('-') && !word.contains('=')).map(str::to_owned);
            secrets.take(flag.as_deref().filter(|_| next.is_none()), word, str::to_owned);
            flag = next;
        }
        if let Some(url) = entry.get_mut("url") {
            secrets.take(None, url, percent_decode);
        }
        let whole = Value::from(entry.clone()).to_string();
        for name in whole.split(REFERENCE).skip(1).filter_map(|rest| Some(rest.split_once('}')?.0)) {
            if !secrets.options.contains(name) {
                secrets.values.entry(name.to_owned()).or_default();
            }
        }
        Ok(secrets)
    }

    pub fn names(&self) -> impl Iterator<Item = &String> {
        self.values.keys()
    }

    pub fn into_values(self) -> BTreeMap<String, Secret> {
        self.values.into_iter().filter_map(|(name, value)| Some((name, value?))).collect()
    }

    /// Makes a secret of the variable or header `name`, or adds one where the entry has none.
    fn take_named(&mut self, entry: &mut Map<String, Value>, name: &str) -> Result<(), String> {
        if !template::is_identifier(name) {
            return Err("a secret's name is up to 64 letters, digits, `-` and `_`".into());
        }
        let (reference, is_remote) = (format!("{REFERENCE}{name}}}"), entry.contains_key("url"));
        let whole = Value::from(entry.clone()).to_string().replace(&format!("${{{name}}}"), &reference);
        *entry = serde_json::from_str(&whole).map_err(|why| why.to_string())?;
        if whole.contains(&reference) {
            return Ok(());
        }
        let settings = entry.entry(if is_remote { "headers" } else { "env" }).or_insert(Value::Null);
        if let Some(given) = settings.get(name).and_then(Value::as_str) {
            self.values.insert(name.to_owned(), Some(Secret::new(given)));
        } else if is_remote && !name.to_lowercase().starts_with("x-") && settings.get("Authorization").is_none() {
            settings["Authorization"] = format!("Bearer {reference}").into();
            return Ok(());
        }
        settings[name] = reference.into();
        Ok(())
    }

    /// Replaces each credential in `value`, which belongs to `label`. `decode` gives a secret from its spelling there.
    fn take(&mut self, label: Option<&str>, value: &mut Value, decode: fn(&str) -> String) {
        let mut text = json::as_text(value);
        for Found { name, mut range } in credentials::find(label, &text).into_iter().rev() {
            // A blank may have spaces in it.
            if let Some(length) = text[range.start..].find('>').filter(|_| text[range.clone()].starts_with('<')) {
                range.end = range.end.max(range.start + length + 1);
            }
            let is_blank = credentials::is_blank(&text[range.clone()]);
            if range.is_empty() && !self.has_blanks {
                continue;
            }
            let secret =
                (!is_blank || !self.has_blanks).then(|| Secret::new(decode(&text[range.clone()]).replace(DOLLAR, "$")));
            text.replace_range(range, &format!("{REFERENCE}{}}}", self.add(name.as_deref(), secret)));
            *value = text.as_str().into();
        }
        if let Some(blank) = BLANK.as_ref().filter(|blank| self.has_blanks && blank.is_match(&text)) {
            let refer = |found: &regex::Captures<'_>| format!("{REFERENCE}{}}}", self.add_blank(label, found));
            *value = blank.replace_all(&text, refer).into();
        }
    }

    /// Returns the name of the secret or option that the user is asked for.
    fn add_blank(&mut self, label: Option<&str>, found: &regex::Captures<'_>) -> String {
        let called = found.iter().skip(1).flatten().next().map_or("", |name| name.as_str()).trim().replace(' ', "_");
        if credentials::is_named_so(&called) || label.is_some_and(credentials::is_named_so) {
            return self.add(Some(&called), None);
        }
        // Each `/path/to/…` is another path.
        let name =
            numbered(&called).find(|name| found.get(3).is_none() || !self.options.contains(name)).unwrap_or_default();
        self.options.insert(name.clone());
        name
    }

    /// Returns the secret's name: `called`, with a number if another value has that.
    fn add(&mut self, called: Option<&str>, secret: Option<Secret>) -> String {
        let name = called.map(|name| name.trim_start_matches('-').replace('.', "_"));
        let name =
            name.filter(|name| template::is_identifier(name) && name.len() < 60).unwrap_or_else(|| "token".into());
        let free =
            numbered(&name).find(|name| self.values.get(name).is_none_or(|known| *known == secret)).unwrap_or_default();
        self.values.insert(free.clone(), secret);
        free
    }
}

/// `name`, then `name2`, `name3` and so on.
fn numbered(name: &str) -> impl Iterator<Item = String> {
    (1..).map(move |number| if number == 1 { name.to_owned() } else { format!("{name}{number}") })
}

fn percent_decode(text: &str) -> String {
    percent_encoding::percent_decode_str(text).decode_utf8_lossy().into_owned()
}

/// Sends a URL's `user:password@` as the header that it stands for.
fn move_password_to_header(entry: &mut Map<String, Value>) {
    let Some((scheme, rest)) = entry.get("url").and_then(Value::as_str).and_then(|url| url.split_once("://")) else {
        return;
    };
    let Some(at) = rest.split(['/', '?']).next().and_then(|authority| authority.rfind('@')) else { return };
    let (user, password) = rest[..at].split_once(':').unwrap_or((&rest[..at], ""));
    let encoded = base64::engine::general_purpose::STANDARD.encode([user, password].map(percent_decode).join(":"));
    entry.insert("url".into(), format!("{scheme}://{}", &rest[at + 1..]).into());
    entry.entry("headers").or_insert(Value::Null)["Authorization"] = format!("Basic {encoded}").into();
}
