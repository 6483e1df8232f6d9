//! Merging the files of a state folder: for git, and where git alone has left conflict markers in them.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::disk::{lines, pretty, read_state_file, replace};
use super::parse;
use crate::error::Result;
use crate::plan::merge::{self, Versions};
use crate::sys::git;
use crate::text::conflict::{self, Sides, has_conflict};
use crate::{files, text};

/// Merges three versions of the state file `path`. Returns its content, and a sentence on each thing that was decided.
/// `log` is our version of the plan's history, if this is a plan.
pub fn merge_file(path: &Path, versions: Versions<&[u8]>, log: &[u8]) -> Result<(Vec<u8>, Vec<String>)> {
    // Where both branches made the file, git gives an empty base.
    let versions = Versions { base: versions.base.filter(|base| !base.is_empty()), ..versions };
    if path.extension().is_some_and(|extension| extension == "jsonl") {
        Ok((lines(&merge::history(versions.map(parse::events)))?, Vec::new()))
    } else if path.parent().is_some_and(|folder| folder.ends_with("packs")) {
        let id = path.file_stem().unwrap_or_default().to_string_lossy();
        let documents = versions.try_map(|bytes| parse::document(path, &id, bytes))?;
        let (merged, remarks) = merge::document(documents.as_ref(), &parse::events(log))?;
        Ok((pretty(&merged)?, remarks.iter().map(|remark| format!("{}: {remark}", merged.plan.label())).collect()))
    } else {
        let read = |bytes| Ok(serde_json::from_str::<Value>(&text::decode(path.display(), bytes)?)?);
        Ok((pretty(&merge::index(versions.try_map(read)?.as_ref()))?, Vec::new()))
    }
}

/// Mends each file of `state` that has conflict markers, and returns what to tell the user. The caller holds the lock.
/// A file that cannot be mended stays as it is, and reading it says where the markers are.
pub fn mend_folder(state: &Path) -> Result<Vec<String>> {
    let mut paths: Vec<PathBuf> = Vec::new();
    for (folder, extension) in [("events", "jsonl"), ("packs", "json")] {
        let entries = files::optional(fs_err::read_dir(state.join(folder)))?.into_iter().flatten().flatten();
        paths.extend(
            entries.map(|entry| entry.path()).filter(|path| path.extension().is_some_and(|it| it == extension)),
        );
    }
    // The index is what shows that there is a conflict, so it is mended last.
    paths.push(state.join("index.json"));
    let (mut said, mut mended, mut is_whole) = (Vec::new(), 0, true);
    for path in paths {
        let Some(bytes) = read_state_file(&path).ok().flatten().filter(|bytes| has_conflict(bytes)) else { continue };
        // Between the markers, git has mixed in what it took to merge cleanly, so its own copies are better.
        let (versions, log) = versions_in_git(&path).unwrap_or_else(|| (sides(&bytes), Vec::new()));
        let Ok((merged, remarks)) = merge_file(&path, versions.as_ref().map(Vec::as_slice), &log) else {
            is_whole = false;
            continue;
        };
        replace(&path, &merged, true)?;
        said.extend(remarks);
        mended += 1;
    }
    let next = format!("; to finish the merge, run: git add {}", text::shell_quote(&state.to_string_lossy()));
    let (files, next) = (text::count(mended, "file"), if is_whole { &*next } else { "" });
    said.extend((mended > 0).then(|| format!("mended a merge conflict in {files}, keeping both sides{next}")));
    Ok(said)
}

/// The file as each side has it. No line of JSON can start as a marker does.
fn sides(marked: &[u8]) -> Versions<Vec<u8>> {
    let Sides { base, ours, theirs } = conflict::sides(&text::decode_lossy(marked));
    Versions { base, ours, theirs }.map(String::into_bytes)
}

/// The versions of `path` that git could not merge, and our version of its log. They are in the index, in the two
/// commits that are being merged, or in the parents of the merge that committed the markers.
fn versions_in_git(path: &Path) -> Option<(Versions<Vec<u8>>, Vec<u8>)> {
    let (folder, name) = (path.parent()?, path.file_name()?.to_str()?);
    let word = |words: &[&str]| git::ask(folder, words);
    let show =
        |commit: &str, name: &str| git::ask_for_bytes(folder, &["cat-file", "blob", &format!("{commit}:./{name}")]);
    let read = |base: Option<&str>, ours: &str, theirs: &str, head: &str| {
        let versions =
            Versions { ours: show(ours, name)?, theirs: show(theirs, name)?, base: base.and_then(|it| show(it, name)) };
        let log = show(head, &format!("../events/{name}l")).unwrap_or_default();
        Some((versions, log)).filter(|(versions, _)| !has_conflict(&versions.ours) && !has_conflict(&versions.theirs))
    };
    let between = |ours: &str, theirs: &str| read(Some(&word(&["merge-base", ours, theirs])?), ours, theirs, ours);
    let committed = || {
        let merge = word(&["log", "-1", "--format=%H", "--", name])?;
        // The markers must be that commit's, and not those of a later conflict.
        show(&merge, name)
            .filter(|bytes| has_conflict(bytes))
            .and(between(&format!("{merge}^1"), &format!("{merge}^2")))
    };
    read(Some(":1"), ":2", ":3", "HEAD").or_else(|| between("HEAD", "MERGE_HEAD")).or_else(committed)
}
