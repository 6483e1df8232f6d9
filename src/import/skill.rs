//! One skill: its `SKILL.md`, put into a form that every agent loads.

use serde_json::Value;

use crate::bundle::Tree;
use crate::error::Result;
use crate::manifest::front_matter::Document;
use crate::manifest::{Level, Name, Problems};
use crate::pack::{Grants, SKILL_FILE, Skill, read_text};
use crate::sys::Digest;
use crate::text;

const MAX_DESCRIPTION: usize = 1024;

impl Skill {
    /// `listed_name` is the manifest's, which outranks the file's own.
    pub(super) fn read(
        tree: &Tree,
        folder: &str,
        listed_name: Option<Name>,
        problems: &mut Problems,
    ) -> Result<Option<Self>> {
        let path = Self::file_in(folder);
        let Some(text) = read_text(tree, &path, problems)? else { return Ok(None) };
        let mut document = Document::parse(&text);
        let original = document.fields.clone();
        make_hint_text(&mut document);
        note_fault(&document, &path, problems);

        let own_name = document.text("name").and_then(Name::slug);
        let folder_name = Name::slug(folder.rsplit('/').next().unwrap_or_default());
        let Some(name) = listed_name.or(own_name).or(folder_name) else {
            problems.add(Level::Error, &path, 1, format!("the skill needs a `name`: {}", Name::RULE));
            return Ok(None);
        };
        if document.text("name") != Some(&name) {
            let found = document.text("name").map_or("has no `name`".to_owned(), |own| format!("is named `{own}`"));
            problems.add(
                Level::Warning,
                &path,
                document.line_of("name"),
                format!("the skill {found}; it is installed as `{name}`"),
            );
            document.fields.shift_insert(0, "name".into(), name.to_string().into());
        }
        let description = description(&document, &name, &path, problems);
        if document.text("description") != Some(&description) {
            document.fields.insert("description".into(), description.clone().into());
        }

        // Codex drops a skill that starts with a byte-order mark, so the decoded text is what is wired.
        let is_sound = document.fields == original && !document.is_ambiguous() && text.starts_with("---");
        let wired = if is_sound { text } else { document.render() };
        let rewritten = tree.get(&path).is_some_and(|file| file.digest != Digest::of(&wired)).then_some(wired);
        let mut grants = Grants::of(&document);
        // Some agents find skills at any depth.
        for (inner, _) in tree.below(folder).filter(|(inner, _)| inner.ends_with("/SKILL.md")) {
            let text = read_text(tree, &Self::file_in(folder).replace(SKILL_FILE, inner), problems)?;
            let more = Grants::of(&Document::parse(&text.unwrap_or_default()));
            grants.lines.extend(more.lines.iter().map(|line| format!("{inner} {line}")));
            grants.runs_pack_files |= more.runs_pack_files;
        }
        Ok(Some(Self { name, description, folder: folder.to_owned(), rewritten, grants }))
    }
}

/// Most agents drop a skill whose description is missing, and some one whose description is too long.
pub(super) fn description(document: &Document, name: &str, path: &str, problems: &mut Problems) -> String {
    let line = document.line_of("description");
    let written = match document.fields.get("description") {
        Some(Value::Array(parts)) => Some(format!("[{}]", text::join(parts.iter().filter_map(Value::as_str), ", "))),
        Some(other @ (Value::Number(_) | Value::Bool(_) | Value::Object(_))) => Some(other.to_string()),
        _ => document.text("description").map(str::to_owned),
    };
    let Some(written) = written else {
        problems.add(Level::Strict, path, line, "there is no `description`, which tells agents when to use it");
        let opening =
            document.body.lines().map(|line| line.trim_start_matches('#').trim()).find(|line| !line.is_empty());
        return text::shorten(opening.unwrap_or(name), 200).into_owned();
    };
    if written.chars().count() <= MAX_DESCRIPTION {
        return written;
    }
    problems.add(
        Level::Warning,
        path,
        line,
        format!("the description is over {MAX_DESCRIPTION} characters, and is installed cut short"),
    );
    text::shorten(&written, MAX_DESCRIPTION - 1).into_owned()
}

/// YAML reads the usual `argument-hint: [id]` as a list, and Copilot drops a skill whose hint is not text.
pub(super) fn make_hint_text(document: &mut Document) {
    if let Some(hint) = document.fields.get_mut("argument-hint").filter(|hint| !hint.is_string()) {
        *hint = if hint.is_null() { String::new() } else { hint.to_string().replace('"', "") }.into();
    }
}

pub(super) fn note_fault(document: &Document, path: &str, problems: &mut Problems) {
    if let Some(fault) = &document.fault {
        let message =
            format!("the front matter is not strict YAML ({}); it is installed with its values quoted", fault.message);
        problems.add(Level::Warning, path, fault.line, message);
    }
}
