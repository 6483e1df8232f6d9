//! Reading a subagent or slash command.

use super::skill;
use crate::bundle::Tree;
use crate::error::Result;
use crate::manifest::front_matter::Document;
use crate::manifest::{Level, Name, Problems};
use crate::pack::{Grants, Prompt, read_text};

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
}
