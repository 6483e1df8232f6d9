//! Globs over the disk. They match files, dotfiles included, and follow no symlink.

use std::path::{Path, PathBuf};

use globset::{GlobBuilder, GlobMatcher};

use crate::error::{Code, Error, Result};
use crate::files::tidy;
use crate::sys::git;

const MAX_MATCHES: usize = 10_000;

pub fn is_pattern(text: &str) -> bool {
    text.contains(['*', '?', '[', '{'])
}

/// Compiles a pattern in which `*` stops at a `/`.
pub fn matcher(pattern: &str) -> Result<GlobMatcher> {
    let glob = GlobBuilder::new(pattern).literal_separator(true).build();
    Ok(glob.map_err(|why| Error::new(Code::InvalidPlan, why.to_string()))?.compile_matcher())
}

/// The files that `pattern` matches from `base`, sorted by path.
pub fn expand(base: &Path, pattern: &str) -> Result<Vec<PathBuf>> {
    let (mut folder, mut rest) = (base.to_owned(), pattern);
    if let Some(below_root) = pattern.strip_prefix('/') {
        (folder, rest) = ("/".into(), below_root);
    }
    while let Some((part, below)) =
        rest.split_once('/').filter(|(part, _)| !is_pattern(part) || folder.join(part).is_dir())
    {
        (folder, rest) = (tidy(&folder.join(part)), below);
    }
    let (matcher, depth) = (matcher(rest)?, if rest.contains("**") { usize::MAX } else { rest.split('/').count() });
    let walk = walkdir::WalkDir::new(&folder).max_depth(depth).sort_by_file_name().into_iter();
    let files = walk.filter_entry(|entry| entry.depth() == 0 || entry.file_name() != ".git").flatten();
    let paths = files.filter(|entry| entry.file_type().is_file()).map(walkdir::DirEntry::into_path);
    let is_match = |path: &PathBuf| git::relative(&folder, path).is_some_and(|inside| matcher.is_match(inside));
    let found: Vec<_> = paths.filter(is_match).take(MAX_MATCHES + 1).collect();
    if found.len() > MAX_MATCHES {
        let error = Error::new(Code::TooLarge, format!("{pattern} matches over the limit of {MAX_MATCHES} files"));
        return Err(error.hint("narrow it, or name the folder"));
    }
    Ok(found)
}
