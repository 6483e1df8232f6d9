//! An imported pack's texts, with its own format's placeholders filled in for one use.

use serde_json::Value;

use super::{Store, Use};
use crate::error::Result;
use crate::manifest::front_matter::Document;
use crate::manifest::template::{self, Reference};
use crate::pack::{Pack, Prompt};
use crate::sys::Dirs;

/// Each placeholder as the pack writes it, with its value.
pub struct Placeholders(Vec<(String, String)>);

impl Placeholders {
    pub fn new(dirs: &Dirs, used: &Use, pack: &Pack) -> Self {
        let value = |reference: Reference<'_>| {
            Ok(match reference {
                Reference::PackRoot => Store::new(dirs).root(pack.digest).display().to_string(),
                Reference::PackData => Store::data_folder(dirs, used.name()).display().to_string(),
                Reference::Option(name) => used.options.value(&pack.manifest, name).unwrap_or_default(),
                other => other.to_string(),
            })
        };
        Self::with(pack, value)
    }

    /// Takes each value from `value`. A placeholder for which `value` fails stays as it is.
    pub fn with(pack: &Pack, value: impl Fn(Reference<'_>) -> Result<String>) -> Self {
        let filled =
            |(written, meant): (&String, &String)| Some((written.clone(), template::fill(meant, &value).ok()?));
        Self(pack.placeholders.iter().filter_map(filled).collect())
    }

    /// Fills `text` in one pass, so that a value is never read as a placeholder.
    pub fn text(&self, mut text: &str) -> String {
        let present: Vec<_> = self.0.iter().filter(|(written, _)| text.contains(written)).collect();
        let mut filled = String::new();
        while let Some((at, (written, value))) =
            present.iter().filter_map(|pair| Some((text.find(&pair.0)?, pair))).min()
        {
            filled.extend([&text[..at], value]);
            text = &text[at + written.len()..];
        }
        filled + text
    }

    fn value(&self, value: &mut Value) {
        match value {
            Value::String(text) => *text = self.text(text),
            Value::Array(items) => items.iter_mut().for_each(|item| self.value(item)),
            Value::Object(fields) => fields.values_mut().for_each(|field| self.value(field)),
            _ => {}
        }
    }

    /// Fills Markdown with front matter. The YAML is written anew, since a path could break it.
    pub fn document(&self, text: &str) -> String {
        if self.0.iter().all(|(written, _)| !text.contains(written)) {
            return text.to_owned();
        }
        let mut document = Document::parse(text);
        for field in document.fields.values_mut() {
            self.value(field);
        }
        document.body = self.text(&document.body);
        document.render()
    }

    pub fn prompt(&self, prompt: &Prompt) -> Prompt {
        let mut filled =
            Prompt { body: self.text(&prompt.body), description: self.text(&prompt.description), ..prompt.clone() };
        for field in filled.fields.values_mut() {
            self.value(field);
        }
        filled
    }
}
