//! Matching rules' patterns against paths, which are absolute and hold no `..`.

use std::borrow::Cow;
use std::path::{Component, Path, PathBuf};

use gix_glob::wildmatch::Mode;

use crate::files;
use crate::sys::{Env, System};

/// How a pattern names the folders that it can start from, besides `~` and `/`.
pub const FOLDER_NAMES: [&str; 4] = ["{project}", "{cwd}", "{data}", "{config}"];

/// The folders that a pattern can start from, with symlinks followed.
pub struct Folders<'a> {
    pub(super) project: PathBuf,
    pub(super) cwd: PathBuf,
    pub(super) home: PathBuf,
    data: PathBuf,
    config: PathBuf,
    /// `None` when judging an example, which must not depend on this machine.
    pub(super) env: Option<&'a Env>,
    real_paths: files::RealPaths,
}

/// Whether `text` fits `pattern`, in which `*` stands for any characters.
pub fn fits(pattern: &str, text: &str) -> bool {
    // Most patterns are plain words, and most differ from the text at once.
    let starts_plainly = pattern.bytes().next().is_some_and(|first| !b"*?[\\".contains(&first));
    if starts_plainly && pattern.as_bytes().first() != text.as_bytes().first() {
        return false;
    }
    pattern == text || gix_glob::wildmatch(pattern.into(), text.into(), Mode::empty())
}

/// Whether `path` fits `pattern`, in which only `**` crosses folders. Case is ignored, as on macOS and Windows.
fn fits_path(pattern: &str, path: &str) -> bool {
    gix_glob::wildmatch(pattern.into(), path.into(), Mode::NO_MATCH_SLASH_LITERAL | Mode::IGNORE_CASE)
}

/// `path` from `base`, with `.` and `..` worked out.
pub fn absolute(base: &Path, path: &str) -> PathBuf {
    if System::THIS != System::Windows {
        return files::tidy(&base.join(path));
    }
    // Such a path gets no drive: Git Bash has its own `/dev` and `/tmp`.
    let path = with_drive(path);
    files::tidy(&if path.starts_with('/') { PathBuf::from(&*path) } else { base.join(&*path) })
}

/// `C:/work` for `/c/work`, as Git Bash reads it.
fn with_drive(path: &str) -> Cow<'_, str> {
    match path.as_bytes() {
        [b'/', drive] | [b'/', drive, b'/', ..] if drive.is_ascii_alphabetic() => {
            format!("{}:/{}", char::from(drive.to_ascii_uppercase()), path.get(3..).unwrap_or_default()).into()
        }
        _ => path.into(),
    }
}

/// What follows `folder` in `path`. `/` stands for the top of any drive.
fn below(folder: &Path, path: &Path) -> Option<PathBuf> {
    let mut parts = path.components();
    if folder.has_root() && !folder.is_absolute() && matches!(path.components().next(), Some(Component::Prefix(_))) {
        parts.next();
    }
    parts.as_path().strip_prefix(folder).ok().map(Path::to_owned)
}

impl<'a> Folders<'a> {
    /// This machine's folders, for a call that runs in `cwd`.
    pub fn new(env: &'a Env, project: &Path, cwd: &Path) -> Self {
        let real_paths = files::RealPaths::default();
        Self {
            project: real_paths.of(project),
            cwd: real_paths.of(cwd),
            home: real_paths.of(&env.home),
            data: real_paths.of(&env.dirs.data),
            config: real_paths.of(&env.dirs.config),
            env: Some(env),
            real_paths,
        }
    }

    /// A machine that does not exist, so that a verdict is the same everywhere.
    pub fn imaginary() -> Self {
        Self {
            project: "/home/user/project".into(),
            cwd: "/home/user/project".into(),
            home: "/home/user".into(),
            data: "/home/user/.local/share/agent-pack".into(),
            config: "/home/user/.config/agent-pack".into(),
            env: None,
            real_paths: files::RealPaths::default(),
        }
    }

    /// Where `path` really leads. A command that acts on a link itself does not follow the last one.
    pub fn real(&self, path: &Path, follows_last: bool) -> PathBuf {
        match (self.env, path.parent().zip(path.file_name())) {
            (Some(_), _) if path.starts_with("/dev") || path.starts_with("/proc") => path.to_owned(),
            (Some(_), _) if follows_last => self.real_paths.of(path),
            (Some(_), Some((folder, name))) => self.real_paths.of(folder).join(name),
            _ => path.to_owned(),
        }
    }

    /// The folder that `pattern` starts from, and the rest of it. No folder means any.
    fn anchor<'p>(&'p self, pattern: &'p str) -> (Option<&'p Path>, &'p str) {
        let (first, rest) = pattern.split_once('/').unwrap_or((pattern, ""));
        match first {
            "" if !pattern.is_empty() => (Some(Path::new("/")), rest),
            "~" => (Some(&self.home), rest),
            "{project}" => (Some(&self.project), rest),
            "{cwd}" => (Some(&self.cwd), rest),
            "{data}" => (Some(&self.data), rest),
            "{config}" => (Some(&self.config), rest),
            drive if cfg!(windows) && drive.ends_with(':') => (pattern.get(..=drive.len()).map(Path::new), rest),
            _ => (None, pattern),
        }
    }

    /// Whether `path` fits one of `patterns`. Most are ruled out by the plain text in their last part.
    pub fn matches_any(&self, patterns: &[String], path: &Path) -> bool {
        let name = path.file_name().unwrap_or_default().as_encoded_bytes();
        let is_glob = name.iter().any(|byte| b"*?[".contains(byte));
        let could_match = |pattern: &&String| {
            let last = pattern.as_bytes().rsplit(|byte| *byte == b'/').next().unwrap_or_default();
            let differs = |wanted: Option<&u8>, found: Option<&u8>| {
                let wanted = wanted.filter(|byte| byte.is_ascii_alphanumeric() || **byte == b'.');
                wanted.is_some_and(|wanted| !found.is_some_and(|found| found.eq_ignore_ascii_case(wanted)))
            };
            is_glob || !(differs(last.first(), name.first()) || differs(last.last(), name.last()))
        };
        patterns.iter().filter(could_match).any(|pattern| self.matches(pattern, path))
    }

    /// Whether `path` fits `pattern`. A pattern that starts from no folder is matched against the end of the path.
    pub fn matches(&self, pattern: &str, path: &Path) -> bool {
        let (rest, pattern) = match self.anchor(pattern) {
            (Some(folder), pattern) => (below(folder, path), pattern),
            (None, pattern) if pattern.contains("**") => return self.matches(&format!("/**/{pattern}"), path),
            (None, pattern) => {
                let above = path.iter().count().saturating_sub(pattern.split('/').count());
                (Some(path.iter().skip(above).collect()), pattern)
            }
        };
        let Some(rest) = rest.as_deref().and_then(|rest| crate::sys::git::relative(Path::new(""), rest)) else {
            return false;
        };
        if rest.is_empty() || pattern.is_empty() {
            return rest == pattern;
        }
        // A glob in the command, such as `.en*`, may stand for the very name that the rule has.
        let name = rest.rsplit('/').next().unwrap_or_default();
        let could_expand_to_it = || {
            name.contains(['*', '?', '['])
                && !name.starts_with(['*', '?'])
                && !pattern.contains('*')
                && fits_path(&rest, pattern)
        };
        fits_path(pattern, &rest) || could_expand_to_it()
    }

    /// Whether `path` is the place `pattern`, or a folder above it.
    pub fn holds(&self, pattern: &str, path: &Path) -> bool {
        let (folder, rest) = self.anchor(pattern);
        folder.unwrap_or(&self.project).join(rest).starts_with(path)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn git_bash_names_a_drive_by_its_letter() {
        for (written, meant) in
            [("/c/a/b", "C:/a/b"), ("/d", "D:/"), ("/dev/null", "/dev/null"), ("c/a", "c/a"), ("/", "/")]
        {
            assert_eq!(with_drive(written), meant);
        }
    }
}
