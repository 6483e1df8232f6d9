//! The names in a folder, git tree or zip, before any of them is trusted or read.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::io::Write;
use std::sync::Arc;

use super::RelPath;
use crate::error::{Code, Error, Result};

pub const MAX_FILES: usize = 50_000;
/// A source may hold many packs, so it may list more files than one pack can have.
pub const MAX_LISTED: usize = 5 * MAX_FILES;
pub const MAX_TOTAL_BYTES: u64 = 512 << 20;
const MAX_LINK_HOPS: usize = 16;
pub const MAX_LINK_BYTES: u64 = 4096;
const LOOPS: &str = "is a symlink that loops";

/// Where the content of a listing's files comes from: a folder, a zip, git's objects.
pub trait Origin: Send + Sync {
    /// The stated size of the file that was listed with `handle`.
    fn size(&self, handle: usize) -> Result<u64>;
    /// Writes the content of that file.
    fn copy(&self, handle: usize, out: &mut dyn Write) -> Result<()>;
}

impl Origin for Vec<Vec<u8>> {
    fn size(&self, handle: usize) -> Result<u64> {
        Ok(self[handle].len() as u64)
    }

    fn copy(&self, handle: usize, out: &mut dyn Write) -> Result<()> {
        Ok(out.write_all(&self[handle])?)
    }
}

/// An origin, and one file in memory beside it.
struct WithFile {
    rest: Arc<dyn Origin>,
    bytes: Vec<u8>,
}

impl WithFile {
    const HANDLE: usize = usize::MAX;
}

impl Origin for WithFile {
    fn size(&self, handle: usize) -> Result<u64> {
        if handle == Self::HANDLE { Ok(self.bytes.len() as u64) } else { self.rest.size(handle) }
    }

    fn copy(&self, handle: usize, out: &mut dyn Write) -> Result<()> {
        if handle == Self::HANDLE { Ok(out.write_all(&self.bytes)?) } else { self.rest.copy(handle, out) }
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
        executable: bool,
    },
    /// A symlink, with its target.
    Link(String),
    /// A submodule whose files are not listed, with the handle that its source knows it by.
    Submodule(usize),
    /// What cannot be a file of a pack. The text completes the sentence "`path` …".
    Unusable(String),
}

impl FileKind {
    /// A device, pipe or socket.
    pub fn special() -> Self {
        Self::Unusable("is not a regular file".into())
    }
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
    /// The files as earlier releases made them of this source, where those may differ. Locks pin their digest.
    pub earlier: Option<Arc<Listing>>,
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
        if listed.len() > MAX_LISTED {
            return Err(too_many_files());
        }
        let mut entries = BTreeMap::new();
        for ListedFile { path, kind } in listed {
            if path.starts_with('/') || path.split('/').any(|part| part == "..") {
                return Err(unsafe_path(&path, "leads out of the pack"));
            }
            // Two names that are not UTF-8 may look alike here. Neither can be a file of a pack.
            if entries.insert(path.clone(), kind).is_some() && !path.contains(char::REPLACEMENT_CHARACTER) {
                return Err(unsafe_path(&path, "is listed twice"));
            }
        }
        Ok(Self { entries, origin, earlier: None })
    }

    /// Lists files that are already in memory.
    pub fn in_memory(files: Vec<MemoryFile>) -> Result<Self> {
        let (mut entries, mut contents) = (Vec::new(), Vec::new());
        for (handle, MemoryFile { path, bytes, executable }) in files.into_iter().enumerate() {
            entries.push(ListedFile { path, kind: FileKind::File { handle, executable } });
            contents.push(bytes);
        }
        Self::new(entries, Arc::new(contents))
    }

    /// The listing with one more file, in place of any at `path`.
    pub fn with_file(mut self, path: &str, bytes: Vec<u8>) -> Self {
        self.entries.insert(path.to_owned(), FileKind::File { handle: WithFile::HANDLE, executable: false });
        Self { origin: Arc::new(WithFile { rest: self.origin, bytes }), ..self }
    }

    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.entries.keys().map(String::as_str)
    }

    /// The entries below `folder`, where the empty folder is the top.
    pub fn within(&self, folder: &str) -> impl Iterator<Item = (&str, &FileKind)> {
        let prefix = RelPath::join(folder, "");
        let from = self.entries.range(prefix.clone()..).map(|(path, kind)| (path.as_str(), kind));
        from.take_while(move |(path, _)| path.starts_with(&prefix))
    }

    /// One folder as a listing of its own. A symlink to elsewhere in this one becomes what it names.
    pub fn below(&self, folder: &str) -> Result<Cow<'_, Self>> {
        if folder.is_empty() {
            return Ok(Cow::Borrowed(self));
        }
        let folder = &self.resolve(folder).ok().filter(|real| !real.is_empty()).unwrap_or_else(|| folder.to_owned());
        let mut entries = Vec::new();
        for (path, kind) in self.within(folder) {
            self.expand(path[folder.len() + 1..].to_owned(), path, kind, 0, &mut entries)?;
        }
        if entries.is_empty() {
            let error = Error::new(Code::NotFound, format!("the source has no folder `{folder}`"));
            return Err(match self.entries.get(folder) {
                Some(FileKind::Unusable(why)) => error.cause(format!("`{folder}` {why}")),
                _ => error,
            });
        }
        Self::new(entries, Arc::clone(&self.origin)).map(Cow::Owned)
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
            Some(top) => self.below(top).map(Cow::into_owned),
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
            Some(FileKind::File { handle, .. }) if self.origin.size(handle)? <= limit => {
                self.origin.copy(handle, &mut bytes).map(|()| Some(bytes))
            }
            Some(FileKind::Unusable(why)) => Err(unsafe_path(path, &why)),
            Some(_) => {
                Err(Error::new(Code::TooLarge, format!("`{path}` is not a file of at most {} MiB", limit >> 20)))
            }
        }
    }

    /// Fails on anything that `pack build` would not have written.
    pub fn refuse_odd_files(&self) -> Result<()> {
        let mut paths = Vec::new();
        for (path, kind) in &self.entries {
            match kind {
                FileKind::Link(_) => return Err(unsafe_path(path, "is a symlink, which a bundle cannot hold")),
                FileKind::Unusable(why) => return Err(unsafe_path(path, why)),
                FileKind::File { .. } | FileKind::Submodule(_) => {}
            }
            paths.push(RelPath::parse(path).map_err(|why| unsafe_path(path, why))?);
        }
        RelPath::collisions(paths.iter()).first().map_or(Ok(()), |(path, why)| Err(unsafe_path(path, why)))
    }

    /// The entries that `wanted` picks, with each symlink replaced by the files that it names. One that names nothing
    /// in this listing becomes `Unusable`, and is never followed.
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
        if flat.len() >= MAX_LISTED {
            return Err(too_many_files());
        }
        if !matches!(kind, FileKind::Link(_)) {
            flat.push(ListedFile { path: shown, kind: kind.clone() });
            return Ok(());
        }
        let target = match self.follow(path) {
            Ok(target) if depth <= MAX_LINK_HOPS => target,
            result => {
                flat.push(ListedFile { path: shown, kind: FileKind::Unusable(result.err().unwrap_or(LOOPS).into()) });
                return Ok(());
            }
        };
        if let Some(kind) = self.entries.get(&target) {
            return self.expand(shown, &target, kind, depth, flat);
        }
        self.within(&target).try_for_each(|(path, kind)| {
            self.expand(format!("{shown}{}", &path[target.len()..]), path, kind, depth + 1, flat)
        })
    }

    /// The file or folder of this listing that the symlink `link` names. The error completes the sentence "`link` …".
    pub fn follow(&self, link: &str) -> Result<String, &'static str> {
        let target = self.resolve(link)?;
        if RelPath::is_within(link, &target) {
            Err(LOOPS)
        } else if self.entries.contains_key(&target) || self.within(&target).next().is_some() {
            Ok(target)
        } else {
            Err("is a symlink to something that is not in the pack")
        }
    }

    /// Where `path` ends up, walking its symlinks as the system would. There may be nothing there.
    pub fn resolve(&self, path: &str) -> Result<String, &'static str> {
        const ESCAPES: &str = "is a symlink that leads out of the pack";
        let mut ahead: Vec<&str> = path.rsplit('/').collect();
        let mut reached: Vec<&str> = Vec::new();
        let mut hops = 0;
        while let Some(part) = ahead.pop() {
            match part {
                "" | "." => continue,
                ".." => _ = reached.pop().ok_or(ESCAPES)?,
                name => reached.push(name),
            }
            if let Some(FileKind::Link(target)) = self.entries.get(&reached.join("/")) {
                hops += 1;
                if hops > MAX_LINK_HOPS {
                    return Err(LOOPS);
                }
                if target.starts_with('/') || target.contains('\\') || target.contains(":/") {
                    return Err(ESCAPES);
                }
                reached.pop();
                ahead.extend(target.rsplit('/'));
            }
        }
        Ok(reached.join("/"))
    }
}
