//! A folder of a cached commit, as a listing.

use std::io::Write;
use std::path::Path;
use std::sync::{Arc, Mutex};

use gix_hash::ObjectId;
use gix_object::FindExt;
use gix_object::tree::EntryKind;
use gix_odb::HeaderExt;

use crate::bundle::{self, FileKind, ListedFile, Listing, MAX_FILES, Origin};
use crate::error::{Code, Context, Error, Result};
use crate::threads::locked;

const MAX_LINK_BYTES: u64 = 4096;
const MAX_PATH_BYTES: usize = 4096;

/// The files of a listing, by their handles.
struct Blobs {
    objects: Mutex<gix_odb::HandleArc>,
    ids: Vec<ObjectId>,
}

impl Origin for Blobs {
    fn copy(&self, handle: usize, out: &mut dyn Write) -> Result<()> {
        let mut buffer = Vec::new();
        let blob = locked(&self.objects).find(&self.ids[handle], &mut buffer)?;
        Ok(out.write_all(blob.data)?)
    }
}

/// Lists `folder` at `commit`, a full id, in the bare repository at `path`.
pub fn list(path: &Path, commit: &str, folder: &str) -> Result<Listing> {
    let objects = gix_odb::at(path.join("objects"), gix_hash::Kind::Sha1)
        .and_then(gix_odb::Handle::into_arc)
        .context(|| format!("cannot open `{}`", path.display()))?;
    let mut buffer = Vec::new();
    let mut top = objects.find_commit(&ObjectId::from_hex(commit.as_bytes())?, &mut buffer)?.tree();
    for name in folder.split('/').filter(|name| !name.is_empty()) {
        let tree = objects.find_tree(&top, &mut buffer)?;
        let entry = tree.entries.iter().find(|entry| entry.filename == name && entry.mode.is_tree());
        top = entry.map(|entry| entry.oid.to_owned()).ok_or_else(|| {
            Error::new(Code::NotFound, format!("the repository has no folder `{folder}` at commit {commit:.12}"))
                .hint("check the path, and name the branch after `#` if it is not the default one")
        })?;
    }
    let (mut entries, mut ids) = (Vec::new(), Vec::new());
    let mut folders = vec![(String::new(), top)];
    let mut seen = 0;
    while let Some((prefix, id)) = folders.pop() {
        for entry in objects.find_tree(&id, &mut buffer)?.entries {
            // Folders count too: a few nested trees can name billions of them.
            seen += 1;
            if seen > 2 * MAX_FILES || prefix.len() > MAX_PATH_BYTES {
                return Err(bundle::too_many_files());
            }
            let (path, id) = (format!("{prefix}{}", entry.filename), entry.oid.to_owned());
            let kind = match entry.mode.kind() {
                EntryKind::Tree => {
                    folders.push((path + "/", id));
                    continue;
                }
                EntryKind::Commit => continue,
                EntryKind::Link if objects.header(id)?.size() > MAX_LINK_BYTES => FileKind::Special,
                EntryKind::Link => {
                    FileKind::Link(String::from_utf8_lossy(objects.find(&id, &mut Vec::new())?.data).into_owned())
                }
                blob => {
                    ids.push(id);
                    let executable = blob == EntryKind::BlobExecutable;
                    FileKind::File { handle: ids.len() - 1, size: objects.header(id)?.size(), executable }
                }
            };
            entries.push(ListedFile { path, kind });
        }
    }
    Listing::new(entries, Arc::new(Blobs { objects: Mutex::new(objects), ids }))
}
