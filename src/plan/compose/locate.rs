//! From a ref as it is written to files: local paths, globs, git sources and catalog names.

use std::path::{Path, PathBuf};

use super::{Composer, yaml};
use crate::error::{Code, Error, Result};
use crate::files::{self, tidy};
use crate::plan::catalog::{self, Kind};
use crate::plan::model::{GitSource, Source};
use crate::plan::{git, glob};

pub enum Target {
    Url(String),
    Catalog(catalog::Entry),
    Path(Located),
}

/// A file, folder or glob on this machine.
#[derive(Clone)]
pub struct Located {
    /// As it was written, for messages.
    pub written: String,
    /// The folder that `path` starts from, whose own name is never a pattern.
    pub base: PathBuf,
    pub path: String,
    /// Set if `base` is a snapshot.
    pub git: Option<GitSource>,
}

/// A file that has been read.
pub struct Text {
    pub name: String,
    pub bytes: Vec<u8>,
    pub path: PathBuf,
    pub source: Source,
    /// The pack whose catalog it is in.
    pub pack: Option<String>,
}

impl Located {
    pub fn whole(&self) -> PathBuf {
        tidy(&self.base.join(&self.path))
    }

    pub fn is_glob(&self) -> bool {
        glob::is_pattern(&self.path) && !self.whole().exists()
    }

    pub fn matches(&self) -> Result<Vec<PathBuf>> {
        let found = glob::expand(&self.base, &self.path)?;
        if found.is_empty() {
            Err(Error::new(Code::NotFound, format!("no file matches {}", self.written)))
        } else {
            Ok(found)
        }
    }

    pub fn missing(&self, kind: Kind) -> Error {
        let error = Error::new(Code::NotFound, format!("{kind} not found: {}", self.written));
        match self.git {
            Some(_) => error.hint("check the path after `//`; `--git-refresh always` fetches the ref again"),
            None => error.hint("a relative path starts from the current folder, even in a manifest"),
        }
    }
}

pub fn is_local(written: &str) -> bool {
    let first = written.split(['/', '\\']).next().unwrap_or_default();
    matches!(first, "." | ".." | "~") || Path::new(written).has_root()
}

impl Composer<'_> {
    /// `pack` is the one whose catalog this ref is written in.
    pub(super) fn target(&self, kind: Kind, written: &str, pack: Option<&str>) -> Result<Target> {
        let env = self.workspace.env;
        let located = |base: &Path, path: &str, git| {
            Target::Path(Located { written: written.to_owned(), base: base.to_owned(), path: path.to_owned(), git })
        };
        if let Some(address) = written.strip_prefix("git+") {
            let source = self.git.resolve(address)?;
            let (base, path) =
                (git::snapshot(&self.workspace.places, &source)?, source.path.clone().unwrap_or_default());
            Ok(located(&base, &path, Some(source)))
        } else if written.starts_with("http://") || written.starts_with("https://") {
            web_address(kind, written).map(Target::Url)
        } else if let Some(rest) = written.strip_prefix("~/").or((written == "~").then_some("")) {
            Ok(located(&env.home, rest, None))
        } else if is_local(written) {
            Ok(located(&env.cwd, written, None))
        } else {
            self.catalog.find(kind, written, pack).map(Target::Catalog)
        }
    }

    /// The files that a ref names. Only skills are looked for in a folder.
    pub(super) fn texts(&self, kind: Kind, written: &str, pack: Option<&str>) -> Result<Vec<Text>> {
        let located = match self.target(kind, written, pack)? {
            Target::Catalog(entry) => return Ok(vec![self.catalog_text(&entry)?]),
            Target::Url(_) => return Ok(Vec::new()),
            Target::Path(located) => located,
        };
        let (whole, is_skill) = (located.whole(), |path: &PathBuf| path.ends_with(crate::pack::SKILL_FILE));
        let mut paths = match () {
            () if located.is_glob() => located.matches()?,
            () if whole.is_dir() && kind == Kind::Skill => glob::expand(&whole, "**")?,
            () if whole.is_dir() => {
                let error = Error::new(Code::InvalidPlan, format!("{written} is a folder, not a {kind} file"));
                let pin = located.git.as_ref().and_then(|git| git.requested_ref.as_ref());
                let pin = pin.map(|reference| format!("#{reference}")).unwrap_or_default();
                let folder = written.strip_suffix(&pin).unwrap_or(written).trim_end_matches('/');
                let slash = if located.git.is_some() && located.path.is_empty() { "//" } else { "/" };
                return Err(error.hint(format!("for the files in it, write '{folder}{slash}*.yaml{pin}'")));
            }
            () if whole.exists() => vec![whole],
            () => return Err(located.missing(kind)),
        };
        if kind == Kind::Skill {
            paths.retain(is_skill);
            if paths.is_empty() {
                let error = Error::new(Code::NotFound, format!("no skill found in {written}"));
                return Err(error.hint("only a file named exactly SKILL.md is a skill"));
            }
        }
        let text = |path: PathBuf| {
            let inside = crate::sys::git::relative(&located.base, &path);
            let (name, source) = match &located.git {
                Some(git) => {
                    let name = format!("git+{}//{}", git.url, inside.as_deref().unwrap_or_default());
                    (name, Source::Git(GitSource { path: inside, ..git.clone() }))
                }
                None => (self.workspace.env.show(&path), Source::File { path: self.stored(&path) }),
            };
            Ok(Text { name, bytes: read(&path)?, source, path, pack: pack.map(str::to_owned) })
        };
        paths.into_iter().map(text).collect()
    }

    pub(super) fn catalog_text(&self, entry: &catalog::Entry) -> Result<Text> {
        Ok(Text {
            name: self.workspace.env.show(&entry.path),
            bytes: entry.read()?,
            source: Source::File { path: self.stored(&entry.path) },
            path: entry.path.clone(),
            pack: entry.pack.clone(),
        })
    }

    pub(super) fn stored(&self, path: &Path) -> String {
        self.workspace.places.to_stored(self.store, path)
    }
}

fn web_address(kind: Kind, written: &str) -> Result<String> {
    let shown = crate::sys::http::hide_credentials(written);
    let refusal = |why: &str| Error::new(Code::InvalidPlan, format!("{shown} {why}"));
    let url = url::Url::parse(written).map_err(|why| refusal(&format!("is not a URL: {why}")))?;
    if kind != Kind::Reference {
        Err(refusal(&format!("cannot be a {kind}")).hint("a file in a repository is `git+URL//PATH`"))
    } else if !url.username().is_empty() || url.password().is_some() {
        Err(refusal("holds credentials, which would be stored and shown").hint("leave them out"))
    } else {
        Ok(written.to_owned())
    }
}

/// A pipe is read too, as in `--instructions <(…)`.
pub fn read(path: &Path) -> Result<Vec<u8>> {
    let missing = || Error::new(Code::NotFound, format!("file not found: {}", path.display()));
    files::optional(files::read_up_to(path, yaml::MAX_BYTES))?.ok_or_else(missing)
}

pub fn too_large(path: &Path) -> Error {
    files::too_large(path, yaml::MAX_BYTES).into()
}

/// A text file of the user's, with plain line ends.
pub fn read_text(path: &Path) -> Result<String> {
    decode(&path.display().to_string(), &read(path)?)
}

pub fn decode(name: &str, bytes: &[u8]) -> Result<String> {
    Ok(crate::text::decode(name, bytes).map_err(|error| error.code(Code::InvalidPlan))?.replace("\r\n", "\n"))
}
