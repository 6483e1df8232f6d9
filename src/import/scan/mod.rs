//! Text that a model will read, checked for what a reviewer would not see or would not want.

mod hidden;
mod phrases;

use std::collections::BTreeMap;

use super::Pack;
use crate::bundle::RelPath;
use crate::error::Result;
use crate::manifest::{Level, Problems};
use crate::{text, threads};

const MAX_SCANNED_BYTES: u64 = 16 << 20;
/// Larger files are read one at a time, so that memory does not grow with the number of cores.
const LARGE_BYTES: u64 = 1 << 20;
const PROSE_ENDINGS: [&str; 6] = [".md", ".mdx", ".mdc", ".markdown", ".txt", ".rst"];

/// The first thing of its kind in a text: its offset, how bad it is, and what to say.
type Finding = (usize, Level, String);

pub fn scan(pack: &Pack, problems: &mut Problems) -> Result<()> {
    let prompts = || pack.subagents.iter().chain(&pack.commands);
    let folders = || pack.skills.iter().map(|skill| &skill.folder).chain(&pack.manifest.catalog);
    let in_folders = pack.tree.files.keys().filter(|path| folders().any(|folder| path.below(folder).is_some()));
    let is_prose = |path: &RelPath| {
        let is_in_catalog = pack.manifest.catalog.as_ref().is_some_and(|folder| path.below(folder).is_some());
        PROSE_ENDINGS.iter().any(|ending| path.ends_with(ending)) || (is_in_catalog && path.ends_with(".yaml"))
    };
    let mut paths: BTreeMap<&str, bool> = in_folders.map(|path| (&**path, is_prose(path))).collect();
    let whole_files = pack.instructions.iter().chain(&pack.manifest.roster).chain(prompts().map(|prompt| &prompt.path));
    paths.extend(whole_files.map(|path| (path.as_str(), true)));

    let is_large = |(path, _): &(&str, bool)| pack.tree.get(path).is_some_and(|file| file.size > LARGE_BYTES);
    let (large, small): (Vec<_>, Vec<_>) = paths.into_iter().partition(is_large);
    let scan_one = |&(path, is_prose): &(&str, bool)| scan_file(pack, path, is_prose);
    for found in threads::map(&small, scan_one).into_iter().chain(large.iter().map(scan_one)) {
        problems.0.extend(found?.0);
    }

    // An escape in YAML hides a character from the scan of the file.
    let skills = pack.skills.iter().map(|skill| (super::Skill::file_in(&skill.folder), &skill.description));
    for (path, description) in skills.chain(prompts().map(|prompt| (prompt.path.clone(), &prompt.description))) {
        let is_reported = problems.0.iter().any(|problem| problem.file == path && problem.level == Level::Error);
        if let Some((_, Level::Error, message)) = hidden::find(description, true).filter(|_| !is_reported) {
            problems.add(Level::Error, &path, 1, format!("in the description: {message}"));
        }
    }
    Ok(())
}

fn scan_file(pack: &Pack, path: &str, is_prose: bool) -> Result<Problems> {
    let mut found = Problems::default();
    let file = pack.tree.get(path).filter(|file| file.size <= MAX_SCANNED_BYTES);
    let bytes = match (pack.derived.get(path), file) {
        (Some(text), _) => text.as_bytes().into(),
        (None, Some(file)) => file.bytes()?,
        (None, None) => return Ok(found),
    };
    let text = match text::decode(path, &bytes) {
        Ok(text) if is_prose || !text.contains('\0') => text,
        // One stray byte must not hide the rest of a page from the scan.
        Err(_) if is_prose => String::from_utf8_lossy(&bytes),
        _ => return Ok(found),
    };
    let phrase = is_prose.then(|| phrases::find(&text)).flatten();
    for (offset, level, message) in hidden::find(&text, is_prose).into_iter().chain(phrase) {
        let column = 1 + text[..offset].rsplit('\n').next().unwrap_or_default().chars().count();
        found.add(level, path, text::line_at(&*text, offset), format!("column {column}: {message}"));
    }
    Ok(found)
}
