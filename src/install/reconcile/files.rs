//! Reconciling a folder or file of ours.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::{Action, Case, Drift, Reconciler};
use crate::bundle::File;
use crate::edit::{Access, Content, Guard, Put};
use crate::error::Result;
use crate::install::disk_view::Found;
use crate::install::receipts::{FileReceipt, Part, Receipt};
use crate::install::wiring::Body;

impl Reconciler<'_> {
    /// Returns the new receipt; `None` if nothing of it stays ours.
    pub(super) fn files(&mut self, case: &Case<'_>) -> Result<Option<Receipt>> {
        let root = &case.key.path;
        let wanted: &[(String, File)] = match case.wanted.map(|wanted| &wanted.body) {
            Some(Body::Files(files)) => files,
            _ => &[],
        };
        let is_folder = case.key.part == Part::Folder;
        let mut receipt = case.empty_receipt();
        match self.disk.find(root)? {
            Found::Nothing if wanted.is_empty() => return Ok(None),
            Found::Nothing if is_folder => {
                receipt.files = wanted.iter().map(|(path, file)| (path.clone(), self.receipt_for(file))).collect();
                let content = Content::Folder(wanted.to_vec());
                self.transaction.puts.push(Put {
                    path: root.clone(),
                    content,
                    access: Access::Copy,
                    guard: Guard::Nothing,
                    within: None,
                });
                self.note(case, Action::Create, root, case.receipt.map(|_| Drift::Missing));
                return Ok(Some(receipt));
            }
            Found::File { .. } | Found::Other if is_folder => {
                self.note(case, Action::Keep, root, Some(Drift::Edited));
                return Ok(case.receipt.filter(|_| !wanted.is_empty() || case.is_only_off).cloned());
            }
            _ => {}
        }

        let empty = BTreeMap::new();
        let had = case.receipt.map_or(&empty, |receipt| &receipt.files);
        let wanted: BTreeMap<_, _> = wanted.iter().map(|(path, file)| (path, file)).collect();
        let mut visit = Visit {
            case,
            had,
            is_tracked: case.in_project && self.disk.is_tracked(root)?,
            real_folders: BTreeMap::new(),
        };
        let mut is_changed = false;
        for name in had.keys().chain(wanted.keys().copied()).collect::<BTreeSet<_>>() {
            let (kept, changed) = self.file(&mut visit, name, wanted.get(name).copied())?;
            receipt.files.extend(kept.map(|kept| (name.clone(), kept)));
            is_changed |= changed;
        }
        if is_changed {
            let action = if wanted.is_empty() {
                Action::Delete
            } else if had.is_empty() {
                Action::Create
            } else {
                Action::Update
            };
            self.note(case, action, root, None);
        }
        Ok((!wanted.is_empty() || !receipt.files.is_empty()).then_some(receipt))
    }

    fn receipt_for(&self, file: &File) -> FileReceipt {
        FileReceipt { digest: file.digest, stamp: self.transaction.stamp_of(file), executable: file.executable }
    }

    /// Returns the file's new receipt, and whether it changes for another reason than drift.
    fn file(
        &mut self,
        visit: &mut Visit<'_>,
        name: &str,
        wanted: Option<&File>,
    ) -> Result<(Option<FileReceipt>, bool)> {
        let (case, had) = (visit.case, visit.had.get(name).copied());
        let root = &case.key.path;
        let path = if name.is_empty() { root.clone() } else { root.join(name) };
        let found = if self.is_reachable(visit, &path)? { self.disk.find(&path)? } else { Found::Other };
        let (guard, drift) = match found {
            Found::Nothing => (Guard::Nothing, had.map(|_| Drift::Missing)),
            // The old version had a folder here, which its deletion clears away.
            Found::Folder if visit.had.keys().any(|old| Path::new(old).starts_with(name) && old != name) => {
                (Guard::Nothing, None)
            }
            Found::Folder | Found::Other => {
                self.note(case, Action::Keep, &path, Some(Drift::Edited));
                return Ok((had.filter(|_| wanted.is_some() || case.is_only_off), false));
            }
            Found::File { stamp, executable } => {
                let digest = match had.filter(|had| had.stamp == stamp) {
                    Some(had) => had.digest,
                    None => self.disk.digest(&path)?,
                };
                if let Some(file) =
                    wanted.filter(|file| file.digest == digest && (file.executable == executable || cfg!(not(unix))))
                {
                    let current = FileReceipt { digest, stamp, executable: file.executable };
                    return Ok((
                        had.filter(|had| (had.digest, had.executable) == (digest, file.executable)).or(Some(current)),
                        false,
                    ));
                }
                (Guard::Unchanged(stamp), had.is_none_or(|had| had.digest != digest).then_some(Drift::Edited))
            }
        };
        let stays = had.filter(|_| wanted.is_some() || case.is_only_off);
        if visit.is_tracked && self.disk.is_tracked(&path)? {
            self.note(case, Action::Keep, &path, Some(Drift::Tracked));
            return Ok((stays, false));
        }
        let action = match (wanted, guard) {
            (Some(_), Guard::Nothing) => Action::Create,
            (Some(_), _) => Action::Update,
            (None, _) => Action::Delete,
        };
        if drift == Some(Drift::Edited) && !self.discard_edits {
            self.note(case, Action::Keep, &path, drift);
            return Ok((stays, false));
        } else if drift == Some(Drift::Edited) {
            let backup = self.back_up(&path, self.disk.read(&path)?);
            self.note(case, action, &path, drift).backup = Some(backup);
        } else if drift.is_some() && wanted.is_some() {
            self.note(case, action, &path, drift);
        }
        match wanted {
            Some(file) => {
                let within = (path != *root).then(|| root.clone());
                self.transaction.puts.push(Put {
                    path,
                    content: Content::File(file.clone()),
                    access: Access::Copy,
                    guard,
                    within,
                });
            }
            None => self.delete(root, path, guard),
        }
        Ok((wanted.map(|file| self.receipt_for(file)), drift.is_none()))
    }

    fn delete(&mut self, root: &Path, path: PathBuf, guard: Guard) {
        self.transaction.prunings.extend(folders_between(root, &path).map(Path::to_owned));
        for cache in self.disk.caches_of(&path) {
            self.transaction.prunings.extend(cache.parent().map(Path::to_owned));
            self.transaction.deletions.push((cache, Guard::Anything));
        }
        if guard != Guard::Nothing {
            self.transaction.deletions.push((path, guard));
        }
    }

    /// Whether the way from our folder to `path` is clear of symlinks and of the user's files.
    fn is_reachable(&self, visit: &mut Visit<'_>, path: &Path) -> Result<bool> {
        let root = &visit.case.key.path;
        for folder in folders_between(root, path).filter(|folder| folder.as_os_str() != root) {
            if !visit.real_folders.contains_key(folder.as_os_str()) {
                // A file's name sorts before the names below it, so its fate is known by now.
                let is_deleted = || self.transaction.deletions.iter().any(|(deleted, _)| deleted == folder);
                let is_clear = match self.disk.find(folder)? {
                    Found::Nothing | Found::Folder => true,
                    Found::File { .. } => is_deleted(),
                    Found::Other => false,
                };
                visit.real_folders.insert(folder.into(), is_clear);
            }
            if visit.real_folders.get(folder.as_os_str()) == Some(&false) {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

/// The folders that hold `path`, innermost first, as far out as `root`. `path` was made by joining onto `root`.
fn folders_between<'a>(root: &Path, path: &'a Path) -> impl Iterator<Item = &'a Path> {
    let length = root.as_os_str().len();
    path.ancestors().skip(1).take_while(move |folder| folder.as_os_str().len() >= length)
}

struct Visit<'a> {
    case: &'a Case<'a>,
    had: &'a BTreeMap<String, FileReceipt>,
    /// Whether git tracks anything in the folder.
    is_tracked: bool,
    real_folders: BTreeMap<OsString, bool>,
}
