//! Text that a model will read, checked for what a reviewer would not see or would not want.

mod finding;
mod hidden;
mod phrases;

use std::collections::{BTreeMap, HashSet};

use self::finding::Finding;
use crate::bundle::RelPath;
use crate::error::Result;
use crate::manifest::{Level, Problems};
use crate::pack::{Capability, Pack, Skill};
use crate::{text, threads};

const MAX_SCANNED_BYTES: u64 = 16 << 20;
/// Larger files are read one at a time, so that memory does not grow with the number of cores.
const LARGE_BYTES: u64 = 1 << 20;
const PROSE_ENDINGS: [&str; 6] = [".md", ".mdx", ".mdc", ".markdown", ".txt", ".rst"];

/// Scans every file of `pack` that a model may read, and adds what it finds to `problems`.
#[tracing::instrument(level = "debug", skip_all)]
pub fn scan(pack: &Pack, problems: &mut Problems) -> Result<()> {
    let mut paths = BTreeMap::new();
    for (path, is_prose) in pack.capabilities().flat_map(|capability| files_read_by_models(pack, capability)) {
        *paths.entry(path).or_default() |= is_prose;
    }
    tracing::debug!(files = paths.len(), "scanning for hidden text and injection");
    let is_large = |(path, _): &(String, bool)| pack.tree.get(path).is_some_and(|file| file.size > LARGE_BYTES);
    let (large, small): (Vec<_>, Vec<_>) = paths.into_iter().partition(is_large);
    let scan_one = |(path, is_prose): &(String, bool)| scan_file(pack, path, *is_prose);
    for found in threads::map(&small, scan_one).into_iter().chain(large.iter().map(scan_one)) {
        problems.append(found?);
    }
    scan_descriptions(pack, problems);
    Ok(())
}

/// Scans descriptions as they were parsed, since an escape in YAML hides a character from the scan of the file.
fn scan_descriptions(pack: &Pack, problems: &mut Problems) {
    let errors = problems.0.iter().filter(|problem| problem.level == Level::Error);
    let mut refused: HashSet<_> = errors.map(|problem| problem.file.clone()).collect();
    for (path, description) in pack.capabilities().filter_map(description_of) {
        if let Some(Finding { level: Level::Error, message, .. }) = hidden::find(description, true)
            && refused.insert(path.clone())
        {
            problems.add(Level::Error, &path, 1, format!("in the description: {message}"));
        }
    }
}

/// The description that a model is shown for `capability`, with the file that it is from.
fn description_of(capability: Capability<'_>) -> Option<(String, &str)> {
    match capability {
        Capability::Skill(skill) => Some((Skill::file_in(&skill.folder), &skill.description)),
        Capability::Subagent(prompt) | Capability::Command(prompt) => Some((prompt.path.clone(), &prompt.description)),
        Capability::Mcp(..) | Capability::Instructions(_) | Capability::Hook(_) | Capability::Reflex(_) => None,
        Capability::Verification(_) | Capability::Roster(_) | Capability::Catalog(_) | Capability::Dependency(_) => {
            None
        }
    }
}

/// The files of `capability` that a model may read, each with whether it is prose.
fn files_read_by_models(pack: &Pack, capability: Capability<'_>) -> Vec<(String, bool)> {
    let below = |folder: &str, more_endings: &[&str]| {
        let is_prose = |path: &str| PROSE_ENDINGS.iter().chain(more_endings).any(|ending| path.ends_with(ending));
        pack.tree.below(folder).map(|(path, _)| (RelPath::join(folder, path), is_prose(path))).collect()
    };
    match capability {
        Capability::Skill(skill) => below(&skill.folder, &[]),
        Capability::Catalog(folder) => below(folder, &[".yaml"]),
        Capability::Subagent(prompt) | Capability::Command(prompt) => vec![(prompt.path.clone(), true)],
        Capability::Instructions(path) | Capability::Roster(path) => vec![(path.to_owned(), true)],
        // These are programs and rules, which consent covers.
        Capability::Mcp(..) | Capability::Hook(_) | Capability::Reflex(_) | Capability::Verification(_) => Vec::new(),
        Capability::Dependency(_) => Vec::new(),
    }
}

fn scan_file(pack: &Pack, path: &str, is_prose: bool) -> Result<Problems> {
    let mut found = Problems::default();
    let file = pack.tree.get(path).filter(|file| file.size <= MAX_SCANNED_BYTES);
    let bytes = match (pack.derived.get(path), file) {
        (Some(text), _) => text.as_bytes().into(),
        (None, Some(file)) => file.bytes()?,
        (None, None) => return Ok(found),
    };
    // One stray byte must not hide the rest of a page from the scan. Any other file is skipped if it is binary.
    let text = if is_prose { Some(text::decode_lossy(&bytes)) } else { text::decode(path, &bytes).ok() };
    let Some(text) = text.filter(|text| is_prose || !text.contains('\0')) else { return Ok(found) };
    let phrase = is_prose.then(|| phrases::find(&text)).flatten();
    for Finding { offset, level, message } in hidden::find(&text, is_prose).into_iter().chain(phrase) {
        let column = 1 + text[..offset].rsplit('\n').next().unwrap_or_default().chars().count();
        found.add(level, path, text::line_at(&*text, offset), format!("column {column}: {message}"));
    }
    Ok(found)
}
