//! From a ref as it is written to files: local paths, globs, git sources and catalog names.

use std::path::{Path, PathBuf};

use crate::error::{Code, Error, Result};
use crate::files::tidy;
use crate::plan::Context;
use crate::plan::model::{GitSource, Source, StoreKind};
use crate::plan::sources::catalog::{Catalog, CatalogEntry, Kind};
use crate::plan::sources::file::{is_local, read};
use crate::plan::sources::git::{FetchOptions, Repositories};
use crate::plan::sources::{glob, snapshot};

/// What a ref leads to.
pub enum Target {
    Url(String),
    Catalog(CatalogEntry),
    Path(LocalPath),
}

/// A file, folder or glob on this machine.
#[derive(Clone)]
pub struct LocalPath {
    /// As it was written, for messages.
    pub written: String,
    /// The folder that `path` starts from, whose own name is never a pattern.
    pub base: PathBuf,
    pub path: String,
    /// Set if `base` is a snapshot.
    pub git: Option<GitSource>,
}

/// A file that has been read.
pub struct SourceFile {
    pub name: String,
    pub bytes: Vec<u8>,
    pub path: PathBuf,
    pub source: Source,
    /// The pack whose catalog it is in.
    pub pack: Option<String>,
}

impl LocalPath {
    /// Its absolute path.
    pub fn whole(&self) -> PathBuf {
        tidy(&self.base.join(&self.path))
    }

    pub fn is_glob(&self) -> bool {
        glob::is_pattern(&self.path) && !self.whole().exists()
    }

    /// The files that it matches as a glob, of which there must be one.
    pub fn matches(&self) -> Result<Vec<PathBuf>> {
        let found = glob::expand(&self.base, &self.path)?;
        if found.is_empty() {
            Err(Error::new(Code::NotFound, format!("no file matches {}", self.written)))
        } else {
            Ok(found)
        }
    }

    /// The files of `kind` that it names. Only skills are looked for in a folder.
    fn files(&self, kind: Kind) -> Result<Vec<PathBuf>> {
        let whole = self.whole();
        let mut paths = if self.is_glob() {
            self.matches()?
        } else if whole.is_dir() && kind == Kind::Skill {
            glob::expand(&whole, "**")?
        } else if whole.is_dir() {
            return Err(self.is_a_folder(kind));
        } else if whole.exists() {
            vec![whole]
        } else {
            return Err(self.missing(kind));
        };
        if kind == Kind::Skill {
            paths.retain(|path| path.ends_with(crate::pack::SKILL_FILE));
            if paths.is_empty() {
                let error = Error::new(Code::NotFound, format!("no skill found in {}", self.written));
                return Err(error.hint("only a file named exactly SKILL.md is a skill"));
            }
        }
        Ok(paths)
    }

    /// The error for a folder where a file is needed. Its hint has the glob for the folder's files.
    fn is_a_folder(&self, kind: Kind) -> Error {
        let written = &self.written;
        let pin = self.git.as_ref().and_then(|git| git.requested_ref.as_ref());
        let pin = pin.map(|reference| format!("#{reference}")).unwrap_or_default();
        let folder = written.strip_suffix(&pin).unwrap_or(written).trim_end_matches('/');
        let slash = if self.git.is_some() && self.path.is_empty() { "//" } else { "/" };
        Error::new(Code::InvalidPlan, format!("{written} is a folder, not a {kind} file"))
            .hint(format!("for the files in it, write '{folder}{slash}*.yaml{pin}'"))
    }

    pub fn missing(&self, kind: Kind) -> Error {
        let error = Error::new(Code::NotFound, format!("{kind} not found: {}", self.written));
        match self.git {
            Some(_) => error.hint("check the path after `//`; `--git-refresh always` fetches the ref again"),
            None => error.hint("a relative path starts from the current folder, even in a manifest"),
        }
    }
}

/// Follows refs, for a plan in one store.
pub struct Resolver<'a> {
    context: &'a Context<'a>,
    store: StoreKind,
    catalog: Catalog<'a>,
    git: Repositories<'a>,
}

impl<'a> Resolver<'a> {
    pub fn new(context: &'a Context<'a>, store: StoreKind, fetching: FetchOptions) -> Self {
        Self { context, store, catalog: Catalog::new(context), git: Repositories::new(context, fetching) }
    }

    /// What the ref `written` leads to. `pack` is the pack whose catalog it is written in, if any.
    pub fn target(&self, kind: Kind, written: &str, pack: Option<&str>) -> Result<Target> {
        let env = self.context.env;
        let local = |base: &Path, path: &str, git| {
            Target::Path(LocalPath { written: written.to_owned(), base: base.to_owned(), path: path.to_owned(), git })
        };
        if let Some(address) = written.strip_prefix("git+") {
            let source = self.git.resolve(address)?;
            let (base, path) =
                (snapshot::folder(&self.context.paths, &source)?, source.path.clone().unwrap_or_default());
            Ok(local(&base, &path, Some(source)))
        } else if written.starts_with("http://") || written.starts_with("https://") {
            web_address(kind, written).map(Target::Url)
        } else if let Some(rest) = written.strip_prefix("~/").or((written == "~").then_some("")) {
            Ok(local(&env.home, rest, None))
        } else if is_local(written) {
            Ok(local(&env.cwd, written, None))
        } else {
            self.catalog.find(kind, written, pack).map(Target::Catalog)
        }
    }

    /// Reads the files that a ref names.
    pub fn files(&self, kind: Kind, written: &str, pack: Option<&str>) -> Result<Vec<SourceFile>> {
        let local = match self.target(kind, written, pack)? {
            Target::Catalog(entry) => return Ok(vec![self.catalog_file(&entry)?]),
            Target::Url(_) => return Ok(Vec::new()),
            Target::Path(local) => local,
        };
        let paths = local.files(kind)?;
        let read_file = |path: PathBuf| {
            tracing::trace!(path = %path.display(), %kind, "reading a file for the plan");
            let inside = crate::sys::git::relative(&local.base, &path);
            let (name, source) = match &local.git {
                Some(git) => {
                    let name = format!("git+{}//{}", git.url, inside.as_deref().unwrap_or_default());
                    (name, Source::Git(GitSource { path: inside, ..git.clone() }))
                }
                None => (self.context.env.show(&path), Source::File { path: self.stored(&path) }),
            };
            Ok(SourceFile { name, bytes: read(&path)?, source, path, pack: pack.map(str::to_owned) })
        };
        paths.into_iter().map(read_file).collect()
    }

    pub fn catalog_file(&self, entry: &CatalogEntry) -> Result<SourceFile> {
        Ok(SourceFile {
            name: self.context.env.show(&entry.path),
            bytes: entry.read()?,
            source: Source::File { path: self.stored(&entry.path) },
            path: entry.path.clone(),
            pack: entry.pack.clone(),
        })
    }

    /// An absolute path as the plan's store keeps it.
    pub fn stored(&self, path: &Path) -> String {
        self.context.paths.to_stored(self.store, path)
    }
}

/// Checks a URL. Only a reference can be one.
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
