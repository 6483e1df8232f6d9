//! Snapshots: a git source's commit, unpacked in the cache as `snapshots/HASH/COMMIT`, for an agent to read.

use std::path::{Path, PathBuf};

use super::glob;
use crate::bundle::{self, FileKind, Listing, RelPath};
use crate::error::{Code, Error, Result};
use crate::files;
use crate::plan::Paths;
use crate::plan::model::GitSource;
use crate::sys::http;

/// The length of the shortest hash that a source may hold, in hex digits.
const MIN_HASH_LENGTH: usize = 16;

pub fn invalid_source(address: &str, why: &str) -> Error {
    Error::new(Code::Source, format!("invalid git source git+{}: {why}", http::hide_credentials(address)))
        .hint("write git+URL, git+URL//PATH or git+URL//PATH#REF")
}

/// Where a source's commit is unpacked. The source may be from a clone's state, so its parts are checked.
pub fn folder(paths: &Paths, source: &GitSource) -> Result<PathBuf> {
    let is_hex = |text: &str| text.len() >= MIN_HASH_LENGTH && text.bytes().all(|byte| byte.is_ascii_hexdigit());
    if !is_hex(&source.repo_hash)
        || !is_hex(&source.resolved_commit)
        || source.path.as_deref().is_some_and(RelPath::escapes)
    {
        return Err(invalid_source(&source.url, "its stored hash, commit or path is malformed").code(Code::InvalidPlan));
    }
    Ok(paths.cache.join("snapshots").join(&source.repo_hash).join(&source.resolved_commit))
}

/// Refuses a source that takes in a symlink. None is ever unpacked, so it would be missing without a word.
pub fn refuse_links(listing: &Listing, wanted: Option<&str>) -> Result<()> {
    let pattern = wanted.filter(|path| glob::is_pattern(path)).map(glob::matcher).transpose()?;
    let is_wanted = |link: &str| {
        let is_related = |path: &str| Path::new(link).starts_with(path) || Path::new(path).starts_with(link);
        wanted.is_none_or(is_related) || pattern.as_ref().is_some_and(|pattern| pattern.is_match(link))
    };
    let mut links =
        listing.entries.iter().filter(|(_, kind)| matches!(kind, FileKind::Link(_) | FileKind::Unusable(_)));
    links.find(|(path, _)| is_wanted(path)).map_or(Ok(()), |(path, _)| {
        Err(Error::new(
            Code::UnsafeContent,
            format!("`{path}` in the repository is a symlink, which a snapshot cannot hold"),
        )
        .hint("name a path after `//` that does not take it in"))
    })
}

/// Makes the snapshot, or puts back the files that it has lost.
pub fn unpack(listing: &Listing, folder: &Path) -> Result<()> {
    let is_repair = folder.is_dir();
    tracing::debug!(folder = %folder.display(), is_repair, "unpacking a snapshot");
    // The caller holds the repository's lock, so the staging folder needs no unique name.
    let staged = folder.with_file_name(".staged");
    files::optional(fs_err::remove_dir_all(&staged))?;
    fs_err::create_dir_all(&staged)?;
    let mut total = 0;
    for (path, kind) in &listing.entries {
        let FileKind::File { handle, executable } = kind else { continue };
        if RelPath::escapes(path) {
            return Err(Error::new(Code::UnsafeContent, format!("`{path}` leads out of the repository")));
        } else if is_repair && files::occupied(&folder.join(path)) {
            continue;
        }
        total += listing.origin.size(*handle)?;
        if total > bundle::MAX_TOTAL_BYTES {
            fs_err::remove_dir_all(&staged)?;
            return Err(Error::new(Code::TooLarge, "the repository's files are over the limit of 512 MiB"));
        } else if !path.split(['/', '\\']).any(|part| part.eq_ignore_ascii_case(".git")) {
            let file = staged.join(path);
            fs_err::create_dir_all(file.parent().unwrap_or(&staged))?;
            listing.origin.copy(*handle, &mut files::create_new(&file, if *executable { 0o777 } else { 0o666 })?)?;
            if is_repair {
                let lost = folder.join(path);
                fs_err::create_dir_all(lost.parent().unwrap_or(folder))?;
                fs_err::rename(file, lost)?;
            }
        }
    }
    Ok(if is_repair { fs_err::remove_dir_all(&staged) } else { fs_err::rename(&staged, folder) }?)
}
