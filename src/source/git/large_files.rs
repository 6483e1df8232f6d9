//! Files that Git LFS keeps. Git holds only a pointer to each, and the user's git-lfs fetches the content.

use std::path::PathBuf;

use super::commit::Commit;
use super::tree::{Files, Handle};
use crate::bundle::{FileKind, ListedFile, MAX_TOTAL_BYTES, Origin};
use crate::error::{Code, Error, Result};
use crate::source::{Fetcher, GitSpec, Permit, Source, too_much_data};
use crate::sys::Digest;
use crate::threads;

const POINTER_BYTES: std::ops::RangeInclusive<u64> = 120..=160;
const FIRST_LINE: &str = "version https://git-lfs.github.com/spec/v1";
const AT_ONCE: usize = 6;

/// What git holds in place of a large file.
pub struct Pointer {
    /// Where it is in the list of files.
    pub position: usize,
    handle: usize,
    /// The SHA-256 of the content.
    pub digest: Digest,
    size: u64,
}

/// The pointers among `files`.
pub fn find(files: &[ListedFile], origin: &dyn Origin) -> Vec<Pointer> {
    let read = |(position, file): (usize, &ListedFile)| {
        let FileKind::File { handle, .. } = file.kind else { return None };
        origin.size(handle).ok().filter(|size| POINTER_BYTES.contains(size))?;
        let mut bytes = Vec::new();
        origin.copy(handle, &mut bytes).ok()?;
        let [FIRST_LINE, digest, size] = str::from_utf8(&bytes).ok()?.lines().collect::<Vec<_>>()[..] else {
            return None;
        };
        let digest = Digest::parse(digest.strip_prefix("oid sha256:")?)?;
        Some(Pointer { position, handle, digest, size: size.strip_prefix("size ")?.parse().ok()? })
    };
    files.iter().enumerate().filter_map(read).collect()
}

/// Gets the content that each pointer stands for, and returns its handle.
pub fn fetch(fetcher: &Fetcher<'_>, files: &Files, pointers: &[Pointer], permit: Permit<'_>) -> Vec<Result<usize>> {
    // Half of a pack's limit is left for its other files.
    let mut room = MAX_TOTAL_BYTES / 2;
    let mut servers: Vec<(String, Result<Option<String>>)> = Vec::new();
    let mut prepare = |pointer: &Pointer| {
        let Handle::Blob(commit, _) = files.get(pointer.handle) else {
            return Err(Error::failed("it is in no commit"));
        };
        room = room.checked_sub(pointer.size).ok_or_else(|| too_much_data(MAX_TOTAL_BYTES / 2))?;
        if let Some((_, server)) = servers.iter().find(|(id, _)| *id == commit.id()) {
            return Ok((commit, server.clone()?));
        }
        let server = server_of(fetcher, &commit, permit);
        servers.push((commit.id(), server.clone()));
        Ok((commit, server?))
    };
    let prepared: Vec<_> = pointers.iter().map(|pointer| (pointer, prepare(pointer))).collect();
    // Only one program at a time can ask for a password.
    let fetched = threads::map_on(if fetcher.may_prompt { 1 } else { AT_ONCE }, &prepared, |(pointer, place)| {
        let (commit, server) = place.as_ref().map_err(Error::clone)?;
        fetch_one(fetcher, commit, server.as_deref(), pointer)
    });
    fetched.into_iter().map(|path| Ok(files.add(Handle::Large(path?)))).collect()
}

/// The server that the repository's `.lfsconfig` names, if it names one.
fn server_of(fetcher: &Fetcher<'_>, commit: &Commit, permit: Permit<'_>) -> Result<Option<String>> {
    let settings = commit.settings_in(fetcher, ".lfsconfig")?;
    let Some((_, address)) = settings.into_iter().rfind(|(key, _)| key == "lfs.url") else { return Ok(None) };
    permit(&Source::Git(GitSpec::named_by(&commit.url, &address)?))?;
    Ok(Some(address))
}

fn fetch_one(fetcher: &Fetcher<'_>, commit: &Commit, server: Option<&str>, pointer: &Pointer) -> Result<PathBuf> {
    let Pointer { digest, size, .. } = pointer;
    let cached = commit.entry().join("large").join(digest.to_string());
    if Digest::of_file(&cached).is_ok_and(|found| found == *digest) {
        return Ok(cached);
    } else if !fetcher.offline && fetcher.env.which("git-lfs").is_none() {
        return Err(Error::new(Code::ProgramMissing, "git-lfs is not installed"));
    }
    commit.online(fetcher, |remote, scratch| {
        let (text, content) =
            (format!("{FIRST_LINE}\noid sha256:{digest}\nsize {size}\n"), scratch.path().join("content"));
        let out = fs_err::File::create(&content)?.into_parts().0;
        scratch.watch(fetcher.progress, |stop| remote.fetch_large_file(scratch, server, text.as_bytes(), out, stop))?;
        if Digest::of_file(&content)? != *digest {
            return Err(Error::new(Code::DigestMismatch, "what came is not what the pointer names").into());
        }
        fs_err::create_dir_all(commit.entry().join("large"))?;
        Ok(fs_err::rename(content, &cached)?)
    })?;
    Ok(cached)
}
