//! Working out paths: real ones, tidy ones and relative ones.

use std::cell::RefCell;
use std::collections::HashMap;
use std::ffi::OsString;
use std::path::{Component, Path, PathBuf};

/// No system opens a path with more parts.
const MAX_DEPTH: usize = 2048;
/// How many symlinks in a row are followed, as on Linux.
const MAX_LINKS: u8 = 40;

/// Folds `.` and `..` away without asking the disk.
pub fn tidy(path: &Path) -> PathBuf {
    path.components().fold(PathBuf::new(), |mut tidy, part| {
        match part {
            Component::ParentDir => _ = tidy.pop(),
            Component::CurDir => {}
            part => tidy.push(part),
        }
        tidy
    })
}

/// The absolute `path` as seen from `base`, with forward slashes: `./docs/a.md`, `.github/x`, `../x` or `.`.
pub fn relative(base: &Path, path: &Path) -> String {
    // On Windows, no relative path leads to another drive.
    let has_same_root = base.components().next() == path.components().next();
    let Some(route) = pathdiff::diff_paths(path, base).filter(|_| has_same_root) else {
        return path.display().to_string();
    };
    match crate::text::join(route.iter().map(|part| part.display()), "/") {
        here if here.is_empty() => ".".to_owned(),
        dotted if dotted.starts_with('.') => dotted,
        plain => format!("./{plain}"),
    }
}

/// An existing path with every symlink resolved. On Windows it has no `\\?\` prefix, which agents and git do not take.
pub fn canonical(path: impl AsRef<Path>) -> std::io::Result<PathBuf> {
    dunce::canonicalize(path)
}

/// The file that a write to `path` would reach: every symlink resolved, though its end may not exist.
pub fn real_path(path: &Path) -> PathBuf {
    RealPaths::default().of(path)
}

/// `real_path` for many paths at one moment, asking the disk about each folder once.
#[derive(Default)]
pub struct RealPaths(RefCell<HashMap<OsString, PathBuf>>);

impl RealPaths {
    pub fn of(&self, path: &Path) -> PathBuf {
        let real = self.resolve(path, MAX_LINKS);
        self.0.borrow_mut().entry(path.into()).or_insert(real).clone()
    }

    /// Starts from the nearest ancestor whose real path is known, and follows links from there down.
    fn resolve(&self, path: &Path, hops_left: u8) -> PathBuf {
        // Except on Linux, only the system knows a name's true case and prefix.
        let by_system =
            |above: &Path| (cfg!(not(target_os = "linux")) || above.is_relative()).then(|| canonical(above).ok())?;
        let known = |above: &Path| self.0.borrow().get(above.as_os_str()).cloned().or_else(|| by_system(above));
        let mut unknown = Vec::new();
        let mut ancestors = path.ancestors().take(MAX_DEPTH).inspect(|above| unknown.push(*above));
        let start = ancestors.find_map(known);
        let mut real = start.or(unknown.last().map(PathBuf::from)).unwrap_or_default();
        for above in unknown.into_iter().rev().skip(1) {
            match above.components().next_back() {
                Some(Component::ParentDir) => _ = real.pop(),
                name => real.extend(name),
            }
            if let (Ok(target), Some(folder), 1..) = (real.read_link(), real.parent(), hops_left) {
                real = self.resolve(&folder.join(target), hops_left - 1);
            }
            self.0.borrow_mut().insert(above.into(), real.clone());
        }
        real
    }
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn a_relative_path_always_starts_with_a_dot() {
        for (path, seen) in [("/a/b", "."), ("/a/b/c/d", "./c/d"), ("/a/b/.c", ".c"), ("/a/c", "../c"), ("/", "../..")]
        {
            assert_eq!(relative(Path::new("/a/b"), Path::new(path)), seen);
        }
    }
}
