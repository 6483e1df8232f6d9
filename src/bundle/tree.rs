//! A pack's files with their digests. Every read gives exactly the bytes that were hashed.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::io::Write;
use std::ops::Bound;
use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::RelPath;
use super::listing::{Entry, Kind, MAX_TOTAL_BYTES, Origin, unsafe_path};
use crate::error::{Code, Context, Error, Result};
use crate::sys::Digest;
use crate::sys::digest::Hashing;
use crate::{files, threads};

/// How much of a pack stays in memory after hashing. The rest is read, and hashed, again.
const MEMORY_BUDGET: u64 = 24 << 20;

#[derive(Clone, Serialize, Deserialize)]
pub struct File {
    pub digest: Digest,
    pub size: u64,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub executable: bool,
    #[serde(skip)]
    content: Content,
}

#[derive(Clone, Default)]
enum Content {
    #[default]
    Unknown,
    Memory(Arc<Vec<u8>>),
    Origin(Arc<dyn Origin>, usize),
    Disk(PathBuf),
}

impl File {
    pub fn from_bytes(bytes: impl Into<Vec<u8>>) -> Self {
        let bytes = bytes.into();
        let (digest, size) = (Digest::of(&bytes), bytes.len());
        Self { digest, size: size as u64, executable: false, content: Content::Memory(Arc::new(bytes)) }
    }

    pub fn copy_to(&self, out: &mut dyn Write) -> Result<()> {
        let mut hashing = Hashing::up_to(self.size, &mut *out);
        let changed = match &self.content {
            Content::Memory(bytes) => return Ok(out.write_all(bytes)?),
            Content::Unknown => return Err(Error::failed("the file's content was never located")),
            Content::Origin(origin, handle) => {
                origin.copy(*handle, &mut hashing)?;
                Error::failed("a file changed while the pack was being read").hint("try again")
            }
            Content::Disk(path) => {
                let changed = Error::failed(format!("the stored file `{}` has changed", path.display()))
                    .hint("run `pack doctor --fix` to fetch the pack again");
                let copied = fs_err::File::open(path).and_then(|mut file| std::io::copy(&mut file, &mut hashing));
                if let Err(error) = copied {
                    return Err(if Digest::of_file(path).is_ok_and(|found| found == self.digest) {
                        error.into()
                    } else {
                        changed
                    });
                }
                changed
            }
        };
        if hashing.finish() == self.digest { Ok(()) } else { Err(changed) }
    }

    pub fn read(&self) -> Result<Vec<u8>> {
        let mut bytes = Vec::with_capacity(self.size.min(MEMORY_BUDGET) as usize);
        self.copy_to(&mut bytes)?;
        Ok(bytes)
    }

    /// Like `read`, but with no copy of what is in memory.
    pub fn bytes(&self) -> Result<Cow<'_, [u8]>> {
        Ok(match &self.content {
            Content::Memory(bytes) => bytes.as_slice().into(),
            _ => self.read()?.into(),
        })
    }

    /// Fills the empty file `out`. A stored file shares its blocks with it, where the file system can do that.
    pub fn write_to(&self, out: &mut fs_err::File) -> Result<()> {
        match &self.content {
            Content::Disk(path) if files::reflink(path, out.file()) => self.copy_to(&mut std::io::sink()),
            _ => self.copy_to(out),
        }
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Tree {
    pub files: BTreeMap<RelPath, File>,
}

impl Tree {
    /// Checks every name and the stated sizes, and only then reads and hashes the files.
    pub fn load(entries: Vec<Entry>, origin: &Arc<dyn Origin>) -> Result<Self> {
        let mut total: u64 = 0;
        let mut kept = 0;
        let mut files = Vec::new();
        for entry in entries {
            let path = RelPath::parse(&entry.path).map_err(|why| unsafe_path(&entry.path, why))?;
            let Kind::File { handle, size, executable } = entry.kind else {
                return Err(unsafe_path(&path, "is not a regular file"));
            };
            total = total.saturating_add(size);
            let is_kept = size <= MEMORY_BUDGET - kept;
            kept += if is_kept { size } else { 0 };
            files.push((path, handle, size, executable, is_kept));
        }
        if total > MAX_TOTAL_BYTES {
            let message = format!(
                "the files add up to {} MiB, and the limit for a pack is {} MiB",
                total >> 20,
                MAX_TOTAL_BYTES >> 20
            );
            return Err(Error::new(Code::TooLarge, message).hint("if the pack is in a subfolder, name that folder"));
        }
        if let Some((first, second)) = RelPath::find_collision(files.iter().map(|file| &file.0)) {
            return Err(unsafe_path(
                second,
                &format!("collides with `{first}`: they are one name on macOS and Windows"),
            ));
        }
        let loaded = threads::map(&files, |(path, handle, size, executable, is_kept)| {
            let (mut bytes, mut sink) =
                (Vec::with_capacity(if *is_kept { *size as usize } else { 0 }), std::io::sink());
            let mut hashing = Hashing::up_to(*size, if *is_kept { &mut bytes as &mut dyn Write } else { &mut sink });
            origin.copy(*handle, &mut hashing).context(|| format!("cannot read `{path}`"))?;
            let (size, digest) = (hashing.written, hashing.finish());
            let content =
                if *is_kept { Content::Memory(Arc::new(bytes)) } else { Content::Origin(Arc::clone(origin), *handle) };
            Ok((path.clone(), File { digest, size, executable: *executable, content }))
        });
        Ok(Self { files: loaded.into_iter().collect::<Result<_>>()? })
    }

    /// Tells a tree that was read from an index where its files are.
    pub fn locate_in(&mut self, folder: &std::path::Path) {
        for (path, file) in &mut self.files {
            file.content = Content::Disk(folder.join(&**path));
        }
    }

    pub fn get(&self, path: &str) -> Option<&File> {
        self.files.get(path)
    }

    pub fn read_up_to(&self, path: &str, limit: u64) -> Result<Vec<u8>> {
        match self.get(path) {
            Some(file) if file.size > limit => Err(files::too_large(path.as_ref(), limit).into()),
            Some(file) => file.read(),
            None => Err(Error::new(Code::NotFound, format!("`{path}` is no file of the pack"))),
        }
    }

    /// The files below `folder`, by their paths from it.
    pub fn below<'a>(&'a self, folder: &'a str) -> impl Iterator<Item = (&'a str, &'a File)> {
        let from = self.files.range::<str, _>((Bound::Included(folder), Bound::Unbounded));
        from.take_while(move |(path, _)| path.starts_with(folder))
            .filter_map(move |(path, file)| Some((path.below(folder)?, file)))
    }

    pub fn total_bytes(&self) -> u64 {
        self.files.values().map(|file| file.size).sum()
    }
}
