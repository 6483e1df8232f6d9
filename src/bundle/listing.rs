//! The names in a folder, git tree or zip, before any of them is trusted or read.

use std::collections::BTreeMap;
use std::io::Write;
use std::sync::Arc;

use super::RelPath;
use crate::error::{Code, Error, Result};

pub const MAX_FILES: usize = 50_000;
pub const MAX_TOTAL_BYTES: u64 = 512 << 20;
const MAX_LINK_HOPS: usize = 16;

/// Where the content of a listing's files comes from: a folder, a zip, git's objects.
pub trait Origin: Send + Sync {
    /// Writes the content of the file that was listed with `handle`.
    fn copy(&self, handle: usize, out: &mut dyn Write) -> Result<()>;
}

impl Origin for Vec<Vec<u8>> {
    fn copy(&self, handle: usize, out: &mut dyn Write) -> Result<()> {
        Ok(out.write_all(&self[handle])?)
    }
}

/// One path in a source, not yet checked.
#[derive(Clone, Debug)]
pub struct ListedFile {
    pub path: String,
    pub kind: FileKind,
}

/// What is at a listed path.
#[derive(Clone, Debug)]
pub enum FileKind {
    File {
        /// What the `Origin` knows it by.
        handle: usize,
        size: u64,
        executable: bool,
    },
    /// A symlink, with its target.
    Link(String),
    /// A device, pipe or socket.
    Special,
}

/// A file for `Listing::in_memory`.
#[derive(Clone)]
pub struct MemoryFile {
    pub path: String,
    pub bytes: Vec<u8>,
    pub executable: bool,
}

/// The paths in a source, and the means to read them.
#[derive(Clone)]
pub struct Listing {
    pub entries: BTreeMap<String, FileKind>,
    pub origin: Arc<dyn Origin>,
}

/// The error for a path that no pack may have.
pub fn unsafe_path(path: &str, why: &str) -> Error {
    Error::new(Code::UnsafeContent, format!("`{path}` {why}")).hint("the pack's author must rename or remove it")
}

pub fn too_many_files() -> Error {
    Error::new(Code::TooLarge, format!("there are more than {MAX_FILES} files, which is the limit for a pack"))
        .hint("if the pack is in a subfolder, name that folder")
}

impl Listing {
    /// Lists the entries. Paths that escape or repeat are refused, even among files that will not be read.
    pub fn new(listed: Vec<ListedFile>, origin: Arc<dyn Origin>) -> Result<Self> {
        if listed.len() > MAX_FILES {
            return Err(too_many_files());
        }
        let mut entries = BTreeMap::new();
        for ListedFile { path, kind } in listed {
            if RelPath::escapes(&path) {
                return Err(unsafe_path(&path, "leads out of the pack"));
            }
            if entries.insert(path.clone(), kind).is_some() {
                return Err(unsafe_path(&path, "is listed twice"));
            }
        }
        let listing = Self { entries, origin };
        for (path, _) in listing.entries.iter().filter(|(_, kind)| matches!(kind, FileKind::Link(_))) {
            listing.resolve(path)?;
        }
        Ok(listing)
    }

    /// Lists files that are already in memory.
    pub fn in_memory(files: Vec<MemoryFile>) -> Result<Self> {
        let (mut entries, mut contents) = (Vec::new(), Vec::new());
        for (handle, MemoryFile { path, bytes, executable }) in files.into_iter().enumerate() {
            entries.push(ListedFile { path, kind: FileKind::File { handle, size: bytes.len() as u64, executable } });
            contents.push(bytes);
        }
        Self::new(entries, Arc::new(contents))
    }

    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.entries.keys().map(String::as_str)
    }

    /// One folder as a listing of its own. A symlink to elsewhere in this one becomes what it names.
    pub fn below(&self, folder: &str) -> Result<Self> {
        let prefix = format!("{folder}/");
        let mut entries = self.flatten(|path| path.starts_with(&prefix))?;
        if entries.is_empty() {
            return Err(Error::new(Code::NotFound, format!("the source has no folder `{folder}`")));
        }
        for entry in &mut entries {
            entry.path.drain(..prefix.len());
        }
        Self::new(entries, Arc::clone(&self.origin))
    }

    /// Steps into the one folder that holds everything, as in most archives that other tools make.
    pub fn without_top_folder(self) -> Result<Self> {
        let top = self.entries.keys().next().and_then(|path| path.split_once('/')).map(|(top, _)| top);
        let holds_all = |top: &&str| {
            !top.starts_with('.')
                && *top != "skills"
                && self.entries.keys().all(|path| path.starts_with(&format!("{top}/")))
        };
        match top.filter(holds_all) {
            Some(top) => self.below(top),
            None => Ok(self),
        }
    }

    /// One file's content, which nothing has verified.
    pub fn read(&self, path: &str, limit: u64) -> Result<Option<Vec<u8>>> {
        let Some(kind) = self.entries.get(path) else { return Ok(None) };
        let mut found = Vec::new();
        self.expand(path.to_owned(), path, kind, 0, &mut found)?;
        let mut bytes = Vec::new();
        match found.pop().map(|entry| entry.kind) {
            None => Ok(None),
            Some(FileKind::File { handle, size, .. }) if size <= limit => {
                self.origin.copy(handle, &mut bytes).map(|()| Some(bytes))
            }
            Some(_) => {
                Err(Error::new(Code::TooLarge, format!("`{path}` is not a file of at most {} MiB", limit >> 20)))
            }
        }
    }

    /// The entries that `wanted` picks, with each symlink replaced by the files that it names.
    pub fn flatten(&self, wanted: impl Fn(&str) -> bool) -> Result<Vec<ListedFile>> {
        let mut flat = Vec::new();
        for (path, kind) in self.entries.iter().filter(|(path, _)| wanted(path)) {
            self.expand(path.clone(), path, kind, 0, &mut flat)?;
        }
        Ok(flat)
    }

    /// Adds the entry at `path` to `flat` under the name `shown`. For a symlink, it adds what that leads to.
    fn expand(
        &self,
        shown: String,
        path: &str,
        kind: &FileKind,
        depth: usize,
        flat: &mut Vec<ListedFile>,
    ) -> Result<()> {
        if flat.len() >= MAX_FILES {
            return Err(too_many_files());
        }
        if !matches!(kind, FileKind::Link(_)) {
            flat.push(ListedFile { path: shown, kind: kind.clone() });
            return Ok(());
        }
        let target = self.resolve(path)?;
        if let Some(kind) = self.entries.get(&target) {
            return self.expand(shown, &target, kind, depth, flat);
        }
        let folder = format!("{target}/");
        if target.is_empty() || path.starts_with(&folder) || depth > MAX_LINK_HOPS {
            return Err(unsafe_path(path, "is a symlink that loops"));
        }
        let mut below =
            self.entries.range(folder.clone()..).take_while(|(path, _)| path.starts_with(&folder)).peekable();
        if below.peek().is_none() {
            return Err(unsafe_path(path, "is a symlink to something that is not in the pack"));
        }
        below.try_for_each(|(path, kind)| {
            self.expand(format!("{shown}/{}", &path[folder.len()..]), path, kind, depth + 1, flat)
        })
    }

    /// Where the symlink `link` ends up, walking it as the system would.
    fn resolve(&self, link: &str) -> Result<String> {
        let escaping = || unsafe_path(link, "is a symlink that leads out of the pack");
        let mut ahead: Vec<&str> = link.rsplit('/').collect();
        let mut reached: Vec<&str> = Vec::new();
        let mut hops = 0;
        while let Some(part) = ahead.pop() {
            match part {
                "" | "." => continue,
                ".." => _ = reached.pop().ok_or_else(escaping)?,
                name => reached.push(name),
            }
            if let Some(FileKind::Link(target)) = self.entries.get(&reached.join("/")) {
                hops += 1;
                if hops > MAX_LINK_HOPS {
                    return Err(unsafe_path(link, "is a symlink that loops"));
                }
                if target.starts_with('/') || target.contains(['\\', ':']) {
                    return Err(escaping());
                }
                reached.pop();
                ahead.extend(target.rsplit('/'));
            }
        }
        Ok(reached.join("/"))
    }
}
