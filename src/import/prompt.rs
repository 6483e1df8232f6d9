//! A subagent or slash command: Markdown in Claude Code's form, which adapters translate.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{Grants, read_text, skill};
use crate::bundle::Tree;
use crate::error::Result;
use crate::manifest::front_matter::Document;
use crate::manifest::{Level, Name, Problems};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Prompt {
    pub name: Name,
    pub description: String,
    pub path: String,
    /// The rest of the front matter.
    pub fields: Map<String, Value>,
    pub body: String,
    pub grants: Grants,
}

impl Prompt {
    pub(super) fn read(
        tree: &Tree,
        path: &str,
        name: Name,
        needs_description: bool,
        problems: &mut Problems,
    ) -> Result<Option<Self>> {
        let Some(text) = read_text(tree, path, problems)? else { return Ok(None) };
        Ok(Some(Self::of(Document::parse(&text.replace("\r\n", "\n")), path, name, needs_description, problems)))
    }

    pub(super) fn of(
        mut document: Document,
        path: &str,
        name: Name,
        needs_description: bool,
        problems: &mut Problems,
    ) -> Self {
        skill::make_hint_text(&mut document);
        skill::note_fault(&document, path, problems);
        if document.body.trim().is_empty() {
            problems.add(Level::Error, path, 1, "there is no text after the front matter");
        }
        let mut unheeded = Problems::default();
        let description =
            skill::description(&document, &name, path, if needs_description { problems } else { &mut unheeded });
        let grants = Grants::of(&document);
        document.fields.retain(|key, value| !value.is_null() && key != "name" && key != "description");
        Self {
            name,
            description,
            path: path.to_owned(),
            fields: document.fields,
            body: document.body.trim_start_matches('\n').to_owned(),
            grants,
        }
    }

    /// The tools that it is limited to, if it is.
    pub fn tools(&self) -> Option<Vec<&str>> {
        let names: Vec<_> = match self.fields.get("tools")? {
            Value::Array(names) => names.iter().filter_map(Value::as_str).collect(),
            other => other.as_str()?.split(',').collect(),
        };
        Some(names.into_iter().map(str::trim).filter(|name| !name.is_empty()).collect())
    }
}
