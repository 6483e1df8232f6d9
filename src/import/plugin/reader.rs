//! A plugin while it is being read, and how its manifest points at its files.

use std::collections::{BTreeSet, HashSet};

use serde_json::Value;

use crate::bundle::{RelPath, Tree};
use crate::error::Result;
use crate::manifest::{Level, Problems};
use crate::pack::{Format, LeftOut, Pack};
use crate::sys::json;

/// What the readers of a plugin's parts share.
pub struct Plugin<'a> {
    pub format: Format,
    /// The manifest, with what a marketplace adds.
    pub definition: Value,
    /// The pack so far.
    pub pack: Pack,
    pub problems: &'a mut Problems,
    /// What `pack.left_out` holds, so that nothing is listed twice.
    left_out: HashSet<LeftOut>,
}

/// A file that one of the manifest's paths takes in.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct FoundFile {
    pub path: String,
    /// Its path from there, without the ending.
    pub stem: String,
}

/// A list's elements, or a lone value, or nothing.
pub fn items(value: &Value) -> impl Iterator<Item = &Value> {
    json::as_list(value).iter().filter(|item| !item.is_null())
}

/// The value of a JSON file. `None` if it is not there, or with the reason among `problems` if it cannot be read.
pub fn read_json(tree: &Tree, path: &str, problems: &mut Problems) -> Result<Option<Value>> {
    let Some(text) = tree.read_text(path, problems)? else { return Ok(None) };
    let report =
        |fault: json::Fault| problems.add(Level::Error, path, fault.line, format!("invalid JSON: {}", fault.message));
    Ok(json::value(&text).map_err(report).ok())
}

impl<'a> Plugin<'a> {
    pub fn new(definition: Value, pack: Pack, problems: &'a mut Problems) -> Self {
        Self { format: pack.format, definition, pack, problems, left_out: HashSet::new() }
    }

    /// Records that a part is not imported, and why.
    pub fn leave_out(&mut self, name: impl Into<String>, reason: impl Into<String>) {
        let part = LeftOut { name: name.into(), reason: reason.into() };
        if self.left_out.insert(part.clone()) {
            self.pack.left_out.push(part);
        }
    }

    /// Whether a part with the problems `found` can be imported. An error leaves out only that part.
    pub fn accept(&mut self, name: &str, found: Problems) -> bool {
        if let Some(error) = found.first_error() {
            self.leave_out(name, error.to_string());
            return false;
        }
        self.problems.append(found);
        true
    }

    /// Gives the pack `text` as its instructions, under the name `path`, unless it is blank.
    pub fn set_instructions(&mut self, path: &str, text: String) {
        if !text.trim().is_empty() {
            self.pack.derived.insert(path.to_owned(), text);
            self.pack.instructions = Some(path.to_owned());
        }
    }

    /// The path in the plugin that `written` names, unless it leads out.
    fn path(&mut self, key: &str, written: &str) -> Option<String> {
        RelPath::tidy(written).map_err(|why| self.leave_out(format!("{key} {written}"), format!("the path {why}"))).ok()
    }

    /// The JSON under a manifest key, whether inline or in files, and in the default file.
    pub fn documents(&mut self, key: &str, default: Option<&str>) -> Result<Vec<Value>> {
        let listed: Vec<_> = items(&self.definition[key]).cloned().collect();
        // Only Claude Code reads the default as well.
        let reads_default = listed.is_empty() || self.format == Format::Claude;
        let default = default.filter(|path| reads_default && self.pack.tree.get(path).is_some());
        let mut documents = Vec::new();
        let mut seen = HashSet::new();
        for item in default.map(Value::from).into_iter().chain(listed) {
            let Some(written) = item.as_str() else {
                documents.push(item);
                continue;
            };
            let Some(path) = self.path(key, written).filter(|path| seen.insert(path.clone())) else { continue };
            let mut found = Problems::default();
            let document = read_json(&self.pack.tree, &path, &mut found)?;
            if self.accept(&format!("{key} {path}"), found) {
                match document {
                    Some(document) => documents.push(document),
                    None => self.leave_out(format!("{key} {path}"), "there is no such file"),
                }
            }
        }
        Ok(documents)
    }

    /// The paths under a manifest key, or else the default. One that leads to nothing is reported.
    pub fn places(&mut self, key: &str, default: &str) -> Vec<String> {
        let listed: Vec<_> = items(&self.definition[key]).cloned().collect();
        if listed.is_empty() {
            return vec![default.to_owned()];
        }
        let mut places = Vec::new();
        for item in listed {
            let Some(written) = item.as_str() else {
                self.leave_out(key, "only paths can be read there");
                continue;
            };
            // A glob stands for its folder.
            let fixed = written.split('/').take_while(|part| !part.contains('*')).collect::<Vec<_>>().join("/");
            match self.path(key, &fixed) {
                Some(path) if !self.pack.tree.contains(&path) => {
                    self.leave_out(format!("{key} {written}"), "it is not in the plugin");
                }
                path => places.extend(path),
            }
        }
        places
    }

    /// Each file at or below `places` that has one of `endings` and is no README, sorted.
    pub fn files(&self, places: &[String], endings: &[&str]) -> BTreeSet<FoundFile> {
        let mut files = BTreeSet::new();
        let mut add = |path: String, inner: &str| {
            let stem = endings.iter().find_map(|ending| inner.strip_suffix(ending));
            if let Some(stem) = stem.filter(|stem| !stem.eq_ignore_ascii_case("readme")) {
                files.insert(FoundFile { path, stem: stem.to_owned() });
            }
        };
        for place in places {
            if let Some((path, _)) = self.pack.tree.files.get_key_value(place.as_str()) {
                add(place.clone(), path.file_name());
            }
            for (inner, _) in self.pack.tree.below(place) {
                add(RelPath::join(place, inner), inner);
            }
        }
        files
    }
}
