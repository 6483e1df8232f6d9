//! Reading a rule: instructions for the paths that match some globs, in Claude Code's, Cursor's or Copilot's form.

use serde_json::{Map, Value};

use super::markdown;
use crate::manifest::front_matter::Document;
use crate::manifest::{Level, Name, Problems};
use crate::pack::{Grants, Prompt};
use crate::sys::json;

/// Where Claude Code, Cursor and Copilot each keep a rule's globs.
const GLOB_KEYS: [&str; 3] = ["paths", "globs", "applyTo"];
/// How many globs one with braces may stand for.
const MAX_CHOICES: usize = 256;

/// The globs in a rule's front matter, each from the project's top. Empty if it has none.
pub fn globs_of(document: &Document) -> Vec<String> {
    let Some((key, value)) = GLOB_KEYS.iter().find_map(|key| Some((*key, document.fields.get(*key)?))) else {
        return Vec::new();
    };
    let lists = json::as_list(value).iter().filter_map(Value::as_str);
    let globs = lists.flat_map(split_list).map(|glob| glob.trim().trim_matches(['"', '\'']));
    // Copilot counts every glob from the top. In the others, one with no folder holds at any depth.
    let from_top = |glob: &str| match glob.trim_start_matches("./") {
        name if key != "applyTo" && !glob.contains('/') && name != "**" => format!("**/{name}"),
        path => path.to_owned(),
    };
    globs.filter(|glob| !glob.is_empty()).map(from_top).collect()
}

/// Makes a rule of `document`, which came from `path`.
pub fn read(document: &Document, path: &str, name: Name, globs: &[String], problems: &mut Problems) -> Prompt {
    let mut fault = |message: String| problems.add(Level::Error, path, 1, message);
    if document.body.trim().is_empty() {
        fault("there is no text after the front matter".into());
    } else if globs.is_empty() {
        fault("the rule names no `paths`; text for every session belongs in `instructions`".into());
    }
    let mut paths = Vec::new();
    for glob in globs {
        let whole = if glob.ends_with('/') { format!("{glob}**") } else { glob.clone() };
        let is_sound = globset::Glob::new(glob).is_ok() && !glob.contains(char::is_control) && !glob.starts_with('!');
        match without_braces(whole.trim_start_matches("./").trim_start_matches('/')).filter(|_| is_sound) {
            Some(choices) => paths.extend(choices),
            None => fault(format!("`{glob}` is not a glob, such as src/**/*.ts")),
        }
    }
    let description = markdown::description(document, &name, path, &mut Problems::default());
    let fields = Map::from_iter([("paths".to_owned(), paths.into())]);
    let body = document.body.trim_start_matches('\n').to_owned();
    Prompt { name, description, path: path.to_owned(), fields, body, grants: Grants::default() }
}

/// Splits at the commas that are not within braces.
fn split_list(list: &str) -> Vec<&str> {
    let mut depth = 0;
    let is_separator = |character| {
        depth += i32::from(character == '{') - i32::from(character == '}');
        character == ',' && depth == 0
    };
    list.split(is_separator).collect()
}

/// The globs that `*.{a,b}` stands for, since some agents split a list at every comma. `None` if there are too many.
fn without_braces(glob: &str) -> Option<Vec<String>> {
    let (mut done, mut open) = (Vec::new(), vec![glob.to_owned()]);
    while let Some(glob) = open.pop() {
        match glob.split_once('}').and_then(|(start, after)| Some((start.rsplit_once('{')?, after))) {
            Some(((before, choices), after)) => {
                open.extend(choices.rsplit(',').map(|choice| format!("{before}{choice}{after}")));
            }
            None => done.push(glob),
        }
        if done.len() + open.len() > MAX_CHOICES {
            return None;
        }
    }
    Some(done)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_each_agents_globs() {
        let cases = [
            ("paths:\n  - src/**/*.{ts,tsx}\n  - ./docs/", "src/**/*.ts src/**/*.tsx docs/**"),
            ("globs: *.py, api/*.py", "**/*.py api/*.py"),
            ("globs: [\"*.{a,b}\"]", "**/*.a **/*.b"),
            ("applyTo: \"*.md,**/*.{c,h}\"", "*.md **/*.c **/*.h"),
        ];
        for (front, expected) in cases {
            let (document, mut problems) = (Document::parse(&format!("---\n{front}\n---\nText")), Problems::default());
            let rule = read(&document, "r.md", Name::parse("r").unwrap(), &globs_of(&document), &mut problems);
            assert_eq!((rule.paths().join(" ").as_str(), problems.0.len()), (expected, 0), "{front}");
        }
    }
}
