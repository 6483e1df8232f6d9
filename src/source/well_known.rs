//! A web site that lists its skills in a `.well-known` index, as the `skills` installer reads it.
//!
//! An index's digests come from the same host as its files, so they catch damage and are no signature.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};

use serde_json::Value;
use url::Url;

use super::spec::SKILLS_INDEXES;
use super::{Fetched, Fetcher, Source, download, too_much_data, unpack};
use crate::bundle::{FileKind, Listing, MemoryFile, RelPath};
use crate::error::{Code, Context, Error, Result};
use crate::manifest::Name;
use crate::pack::SKILL_FILE;
use crate::sys::{Digest, http, json};
use crate::{text, threads};

const SCHEMA: &str = "https://schemas.agentskills.io/discovery/0.2.0/schema.json";
const MAX_INDEX_BYTES: u64 = 4 << 20;
const MAX_BYTES: u64 = 64 << 20;
const MAX_SKILLS: usize = 1000;
const MAX_FILES_OF_A_SKILL: usize = 1000;
const AT_ONCE: usize = 6;

/// The skills of the first index that `site` has: under its own path, then at its host's top. `None` if it has none.
pub fn find(fetcher: &Fetcher<'_>, site: &Url) -> Option<Result<Fetched>> {
    let mut folders = vec![site.path().trim_end_matches('/'), ""];
    folders.dedup();
    let paths = folders.into_iter().flat_map(|folder| SKILLS_INDEXES.map(|index| format!("{folder}{index}")));
    paths.into_iter().find_map(|path| {
        let mut address = site.clone();
        address.set_path(&path);
        // Many sites answer with a page, whatever they are asked for.
        let index = read_index(fetcher, &address).ok()?;
        Some(list(fetcher, &address, &index))
    })
}

/// The skills of the index at `address`.
pub fn fetch(fetcher: &Fetcher<'_>, address: &Url) -> Result<Fetched> {
    list(fetcher, address, &read_index(fetcher, address)?)
}

fn read_index(fetcher: &Fetcher<'_>, address: &Url) -> Result<Value> {
    let parse = |file: &Path| {
        let index =
            json::value(&text::decode_lossy(&fs_err::read(file)?)).ok().filter(|index| index["skills"].is_array());
        index.ok_or_else(|| Error::new(Code::Source, "the index is not JSON with a list of `skills`"))
    };
    download::read(fetcher, address, MAX_INDEX_BYTES, parse)
}

/// An index that is being read.
struct Site<'a> {
    fetcher: &'a Fetcher<'a>,
    address: &'a Url,
    /// The size of the files so far.
    bytes: AtomicU64,
}

fn list(fetcher: &Fetcher<'_>, address: &Url, index: &Value) -> Result<Fetched> {
    let source = Source::Download(address.clone());
    fetcher.progress.status("Downloading", &source.to_string());
    let has_digests = match &index["$schema"] {
        Value::Null => false,
        schema if schema == SCHEMA => true,
        schema => {
            let error = Error::new(Code::NewerFormat, format!("the index has the unknown `$schema` {schema}"));
            return Err(error.hint("a newer pack may read it"));
        }
    };
    let entries = index["skills"].as_array().map_or(&[][..], Vec::as_slice);
    if entries.len() > MAX_SKILLS {
        return Err(Error::new(Code::TooLarge, format!("an index may list {MAX_SKILLS} skills")));
    }
    let site = Site { fetcher, address, bytes: AtomicU64::new(0) };
    let skills = threads::map_on(AT_ONCE, entries, |entry| {
        let name = entry["name"].as_str().and_then(Name::parse).ok_or_else(|| malformed("it has no valid `name`"))?;
        if has_digests { site.skill_with_digest(entry) } else { site.loose_skill(&name, entry) }
    });
    let (mut files, mut unusable, mut names) = (Vec::new(), Vec::new(), Vec::new());
    for (position, (entry, skill)) in entries.iter().zip(skills).enumerate() {
        let name = entry["name"].as_str().and_then(Name::parse).filter(|name| !names.contains(name));
        let folder = format!("skills/{}", name.as_ref().map_or(format!("entry {}", position + 1), Name::to_string));
        let skill =
            skill.and_then(|skill| name.as_ref().map(|_| skill).ok_or_else(|| malformed("its name is listed twice")));
        names.extend(name);
        match skill {
            Ok((sound, odd)) => {
                files.extend(
                    sound.into_iter().map(|file| MemoryFile { path: format!("{folder}/{}", file.path), ..file }),
                );
                unusable.extend(odd.into_iter().map(|(path, kind)| (format!("{folder}/{path}"), kind)));
            }
            // A fault of the entry's own costs only that skill. A server that is down must not look like an update.
            Err(error) if [Code::Source, Code::TooLarge].contains(&error.code) => {
                return Err(error.within(format!("cannot get `{folder}`")));
            }
            Err(error) => unusable.push((folder, FileKind::Unusable(format!("cannot be had: {error}")))),
        }
    }
    let mut listing = Listing::in_memory(files)?;
    listing.entries.extend(unusable);
    Ok(Fetched::of(listing, source))
}

fn malformed(why: &str) -> Error {
    Error::new(Code::InvalidPack, why)
}

/// A skill's files, and what else its archive holds.
type SkillFiles = (Vec<MemoryFile>, Vec<(String, FileKind)>);

impl Site<'_> {
    fn count(&self, bytes: u64) -> Result<()> {
        let total = self.bytes.fetch_add(bytes.min(MAX_BYTES + 1), Ordering::Relaxed).saturating_add(bytes);
        if total > MAX_BYTES { Err(too_much_data(MAX_BYTES)) } else { Ok(()) }
    }

    /// Downloads `url`, if the index may name it, and gives the file to `read`.
    fn get<T>(&self, url: &Url, read: impl Fn(&Path) -> Result<T>) -> Result<T> {
        if !matches!(url.scheme(), "http" | "https") || (http::is_loopback(url) && !http::is_loopback(self.address)) {
            return Err(malformed("its `url` is not on the web"));
        }
        self.count(0)?;
        download::read(self.fetcher, url, MAX_BYTES, read)
    }

    fn file(&self, path: &str, downloaded: &Path) -> Result<MemoryFile> {
        self.count(fs_err::metadata(downloaded)?.len())?;
        Ok(MemoryFile { path: path.to_owned(), bytes: fs_err::read(downloaded)?, executable: false })
    }

    /// An entry of version 0.2: one file or one archive.
    fn skill_with_digest(&self, entry: &Value) -> Result<SkillFiles> {
        let digest = entry["digest"].as_str().and_then(|digest| Digest::parse(digest.strip_prefix("sha256:")?));
        let digest = digest.ok_or_else(|| malformed("it has no valid `digest`"))?;
        let url = entry["url"].as_str().and_then(|url| self.address.join(url).ok());
        let is_archive = match entry["type"].as_str() {
            Some("skill-md") => false,
            Some("archive") => true,
            _ => return Err(malformed("its `type` is neither `skill-md` nor `archive`")),
        };
        self.get(&url.ok_or_else(|| malformed("it has no valid `url`"))?, |file| {
            if Digest::of_file(file)? != digest {
                return Err(Error::new(Code::DigestMismatch, "it does not have the digest that the index gives"));
            }
            if is_archive { self.unpack(file) } else { Ok((vec![self.file(SKILL_FILE, file)?], Vec::new())) }
        })
    }

    fn unpack(&self, archive: &Path) -> Result<SkillFiles> {
        let listing = unpack::open(archive, "", &Source::Download(self.address.clone()))?.listing;
        if !listing.entries.contains_key(SKILL_FILE) {
            return Err(malformed("its archive has no `SKILL.md` at the top"));
        }
        let (mut sound, mut odd) = (Vec::new(), Vec::new());
        for file in listing.flatten(|_| true)? {
            let FileKind::File { handle, executable } = file.kind else {
                odd.push((file.path, file.kind));
                continue;
            };
            let size = listing.origin.size(handle)?;
            self.count(size)?;
            let mut bytes = vec![0; size as usize];
            listing.origin.copy(handle, &mut &mut bytes[..])?;
            sound.push(MemoryFile { path: file.path, bytes, executable });
        }
        Ok((sound, odd))
    }

    /// An entry of version 0.1: files in a folder beside the index.
    fn loose_skill(&self, name: &str, entry: &Value) -> Result<SkillFiles> {
        let written = entry["files"].as_array().into_iter().flatten();
        let paths = written.map(|path| RelPath::tidy(path.as_str()?).ok().filter(|path| !path.is_empty()));
        let paths: BTreeSet<_> =
            paths.collect::<Option<_>>().ok_or_else(|| malformed("one of its `files` is no path inside it"))?;
        if !paths.contains(SKILL_FILE) || paths.len() > MAX_FILES_OF_A_SKILL {
            return Err(malformed(&format!("its `files` must have `SKILL.md`, and at most {MAX_FILES_OF_A_SKILL}")));
        }
        let get = |path: &String| {
            let mut url = self.address.clone();
            url.path_segments_mut()
                .map_err(|()| malformed("that is no address"))?
                .pop()
                .push(name)
                .extend(path.split('/'));
            self.get(&url, |file| self.file(path, file)).context(|| format!("cannot get `{path}`"))
        };
        Ok((paths.iter().map(get).collect::<Result<_>>()?, Vec::new()))
    }
}
