//! A value that must not be shown.

use std::fmt;

/// Prints as stars and cannot be serialised, so only a call to `expose` can leak it.
#[derive(Clone, PartialEq, Eq)]
pub struct Secret(String);

impl Secret {
    pub fn new(value: impl Into<String>) -> Self {
        Self(value.into())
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
    let mut text = text.to_owned();
    for secret in secrets.iter().map(Secret::expose).filter(|secret| !secret.is_empty()) {
        let in_json = serde_json::Value::from(secret).to_string();
        for spelling in [secret, &super::http::percent_encode(secret), &in_json[1..in_json.len() - 1]] {
            text = text.replace(spelling, "***");
        }
    }
    text
}
