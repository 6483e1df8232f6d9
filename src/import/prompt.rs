//! Reading a subagent or slash command.

use super::markdown;
use crate::manifest::front_matter::Document;
use crate::manifest::{Level, Name, Problems};
use crate::pack::Prompt;

/// What a prompt is for.
#[derive(Clone, Copy, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Role {
    Subagent,
    Command,
}

/// Splits a prompt's text, which is wired with line feeds.
pub fn parse(text: &str) -> Document {
    Document::parse(&text.replace("\r\n", "\n"))
}

/// Checks `document`, which came from `path`, and makes a prompt of it.
pub fn read(mut document: Document, path: &str, name: Name, role: Role, problems: &mut Problems) -> Prompt {
    markdown::repair_argument_hint(&mut document);
    markdown::warn_of_loose_yaml(&document, path, problems);
    if document.body.trim().is_empty() {
        problems.add(Level::Error, path, 1, "there is no text after the front matter");
    }
    let description = match role {
        Role::Subagent => markdown::description(&document, &name, path, problems),
        // A person picks a command by its name, so a poor description is no problem.
        Role::Command => markdown::description(&document, &name, path, &mut Problems::default()),
    };
    let grants = markdown::grants(&document);
    document.fields.retain(|key, value| !value.is_null() && key != "name" && key != "description");
    let body = document.body.trim_start_matches('\n').to_owned();
    tracing::trace!(%name, path, "read a {role}");
    Prompt { name, description, path: path.to_owned(), fields: document.fields, body, grants }
}
