//! Values that must not be shown, and how they are kept out of text.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::fmt;
use std::sync::Mutex;

use super::http;
use crate::threads::locked;

/// The value of every `Secret` that this process has made, for `redact_all`.
static EVER_HELD: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());

/// A token, key or passphrase. It prints as stars and cannot be serialised, so only a call to `expose` can leak it.
#[derive(Clone, PartialEq, Eq)]
pub struct Secret(String);

impl Secret {
    pub fn new(value: impl Into<String>) -> Self {
        let value = value.into();
        locked(&EVER_HELD).insert(value.clone());
        Self(value)
    }

    pub fn expose(&self) -> &str {
        &self.0
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("***")
    }
}

/// Hides `secrets` in text that came from someone who was given them, such as a server's error.
pub fn redact(text: &str, secrets: &[Secret]) -> String {
    hide(text, secrets.iter().map(Secret::expose))
}

/// Hides every secret that this process has held.
pub fn redact_all(text: &str) -> String {
    hide(text, locked(&EVER_HELD).iter().map(String::as_str))
}

fn hide<'a>(text: &str, values: impl Iterator<Item = &'a str>) -> String {
    let mut unwanted: Vec<_> = values.filter(|value| !value.is_empty()).flat_map(spellings).collect();
    // The longest go first, or a secret that is part of another would leave the rest of that one showing.
    unwanted.sort_by_key(|spelling| Reverse(spelling.len()));
    unwanted.iter().fold(text.to_owned(), |text, spelling| text.replace(spelling, "***"))
}

/// A value as it is, and as it looks inside a URL, a JSON string and a logged string.
fn spellings(value: &str) -> [String; 4] {
    let unquoted =
        |quoted: String| quoted.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(&quoted).to_owned();
    let in_json = unquoted(serde_json::Value::from(value).to_string());
    [value.to_owned(), http::percent_encode(value), in_json, unquoted(format!("{value:?}"))]
}
