//! A folder of a cached commit, as a listing.

use std::io::Write;
use std::path::Path;
use std::sync::{Arc, Mutex};

use gix::ObjectId;
use gix::object::tree::EntryKind;

use crate::bundle::{self, Entry, Kind, Listing, MAX_FILES, Origin};
use crate::sys::process::locked;
use crate::sys::{Code, Context, Error, Result};

const MAX_LINK_BYTES: u64 = 4096;

struct Blobs {
    repository: Mutex<gix::Repository>,
    ids: Vec<ObjectId>,
}

impl Origin for Blobs {
    fn copy(&self, handle: usize, out: &mut dyn Write) -> Result<()> {
        let data = locked(&self.repository).find_object(self.ids[handle])?.detach().data;
        Ok(out.write_all(&data)?)
    }
}

pub fn open(path: &Path) -> Result<gix::Repository> {
    gix::open::Options::isolated()
        .open_path_as_is(true)
        .open(path)
        .context(|| format!("cannot open `{}`", path.display()))
}

pub fn list(path: &Path, commit: &str, folder: &str) -> Result<Listing> {
    let repository = open(path)?;
    let mut top = repository.rev_parse_single(format!("{commit}^{{tree}}").as_str())?.detach();
    if !folder.is_empty() {
        let entry = repository.find_tree(top)?.lookup_entry(folder.split('/'))?.filter(|entry| entry.mode().is_tree());
        top = entry.map(|entry| entry.object_id()).ok_or_else(|| {
            Error::new(Code::NotFound, format!("the repository has no folder `{folder}` at commit {}", &commit[..12]))
                .hint("check the path, and name the branch after `#` if it is not the default one")
        })?;
    }
    let (mut entries, mut ids) = (Vec::new(), Vec::new());
    let mut folders = vec![(String::new(), top)];
    let mut seen = 0;
    while let Some((prefix, id)) = folders.pop() {
        for entry in repository.find_tree(id)?.iter() {
            let entry = entry?;
            // Folders count too: a few nested trees can name billions of them.
            seen += 1;
            if seen > 2 * MAX_FILES || prefix.len() > 4096 {
                return Err(bundle::too_many_files());
            }
            let (path, id) = (format!("{prefix}{}", entry.filename()), entry.object_id());
            let kind = match entry.mode().kind() {
                EntryKind::Tree => {
                    folders.push((path + "/", id));
                    continue;
                }
                EntryKind::Commit => continue,
                EntryKind::Link if repository.find_header(id)?.size() > MAX_LINK_BYTES => Kind::Special,
                EntryKind::Link => Kind::Link(String::from_utf8_lossy(&repository.find_object(id)?.data).into_owned()),
                blob => {
                    ids.push(id);
                    let executable = blob == EntryKind::BlobExecutable;
                    Kind::File { handle: ids.len() - 1, size: repository.find_header(id)?.size(), executable }
                }
            };
            entries.push(Entry { path, kind });
        }
    }
    Listing::new(entries, Arc::new(Blobs { repository: Mutex::new(repository), ids }))
}
