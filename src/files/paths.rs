//! Working out paths: real ones, tidy ones and relative ones.

use std::cell::RefCell;
use std::collections::HashMap;
use std::ffi::OsString;
use std::io::ErrorKind;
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
pub struct RealPaths(RefCell<HashMap<OsString, Resolved>>);

#[derive(Clone)]
struct Resolved {
    path: PathBuf,
    is_missing: bool,
}

impl RealPaths {
    pub fn of(&self, path: &Path) -> PathBuf {
        self.resolve(path, MAX_LINKS).path
    }

    /// The real path, if something is there.
    pub fn existing(&self, path: &Path) -> Option<PathBuf> {
        Some(self.resolve(path, MAX_LINKS)).filter(|real| !real.is_missing).map(|real| real.path)
    }

    /// Starts from the nearest ancestor whose real path is known, and follows links from there down.
    fn resolve(&self, path: &Path, hops_left: u8) -> Resolved {
        let found = |path| Resolved { path, is_missing: false };
        // Except on Linux, only the system knows a name's true case and prefix.
        let by_system = |above: &Path| {
            let real = found((cfg!(not(target_os = "linux")) || above.is_relative()).then(|| canonical(above).ok())??);
            self.0.borrow_mut().insert(above.into(), real.clone());
            Some(real)
        };
        let known = |above: &Path| self.0.borrow().get(above.as_os_str()).cloned();
        let mut unknown = Vec::new();
        let mut ancestors = path.ancestors().take(MAX_DEPTH).inspect(|above| unknown.push(*above));
        let start = ancestors.find_map(|above| known(above).or_else(|| by_system(above)));
        let mut real = start.unwrap_or_else(|| found(unknown.last().iter().flat_map(|top| top.components()).collect()));
        for above in unknown.into_iter().rev().skip(1) {
            match above.components().next_back() {
                Some(Component::ParentDir) => {
                    real.path.pop();
                    real.is_missing = false;
                }
                name => real.path.extend(name),
            }
            // Nothing is below a missing folder, so the disk need not be asked.
            if !real.is_missing {
                real = self.follow(real.path, hops_left);
            }
            self.0.borrow_mut().insert(above.into(), real.clone());
        }
        real
    }

    /// Resolves a `path` of which only the last part can be a link.
    fn follow(&self, path: PathBuf, hops_left: u8) -> Resolved {
        use ErrorKind::{NotADirectory, NotFound, PermissionDenied};
        match (path.read_link(), path.parent(), hops_left) {
            (Ok(target), Some(folder), 1..) => self.resolve(&folder.join(target), hops_left - 1),
            (Ok(_), ..) => Resolved { path, is_missing: true },
            (Err(error), ..) => {
                Resolved { path, is_missing: matches!(error.kind(), NotFound | NotADirectory | PermissionDenied) }
            }
        }
    }
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn links_are_followed_to_what_is_there_and_to_what_is_not() {
        let scratch = tempfile::tempdir().expect("a folder");
        let top = canonical(scratch.path()).expect("a real path");
        std::fs::create_dir(top.join("real")).expect("a folder");
        std::fs::write(top.join("real/file"), "").expect("a file");
        for (link, target) in [("link", "real"), ("dangling", "gone"), ("loop", "loop")] {
            std::os::unix::fs::symlink(target, top.join(link)).expect("a link");
        }
        let paths = RealPaths::default();
        for (written, real, exists) in [
            ("link/file", "real/file", true),
            ("link/new/deeper", "real/new/deeper", false),
            ("link/file/inner", "real/file/inner", false),
            ("dangling/inner", "gone/inner", false),
            ("gone/inner/../../link/file", "real/file", true),
            ("gone/inner/..", "gone", false),
            ("loop", "loop", false),
        ] {
            assert_eq!(paths.of(&top.join(written)), top.join(real), "{written}");
            assert_eq!(paths.existing(&top.join(written)).is_some(), exists, "{written}");
        }
    }

    /// The sandbox compares them by their bytes.
    #[test]
    fn a_real_path_has_one_spelling() {
        for (written, real) in [("//", "/"), ("/.", "/"), ("/../.", "/"), ("//no-such//folder/./", "/no-such/folder")] {
            assert_eq!(real_path(Path::new(written)).as_os_str(), real, "{written}");
        }
    }

    #[test]
    fn a_relative_path_always_starts_with_a_dot() {
        for (path, seen) in [("/a/b", "."), ("/a/b/c/d", "./c/d"), ("/a/b/.c", ".c"), ("/a/c", "../c"), ("/", "../..")]
        {
            assert_eq!(relative(Path::new("/a/b"), Path::new(path)), seen);
        }
    }
}
