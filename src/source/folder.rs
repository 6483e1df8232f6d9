//! A local folder as git would see it, so that one signature holds for the folder and its commit.

use std::cell::{LazyCell, OnceCell};
use std::collections::BTreeSet;
use std::io::{BufReader, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use crate::bundle::{self, FileKind, ListedFile, Listing, MAX_LISTED, Origin, RelPath, SUM_FILE, Sum};
use crate::error::Result;
use crate::manifest::{self, Problems};
use crate::sys::git::{Checkout, Tracked};
use crate::{files, text};

/// The path and size of each of a listing's files, by its handle.
struct Folder(Vec<(PathBuf, u64)>);

impl Origin for Folder {
    fn size(&self, handle: usize) -> Result<u64> {
        Ok(self.0[handle].1)
    }

    fn copy(&self, handle: usize, out: &mut dyn Write) -> Result<()> {
        let file = fs_err::File::open(&self.0[handle].0)?.into_parts().0;
        // A reader that wraps the file would have its buffer zeroed first.
        std::io::copy(&mut BufReader::with_capacity(64 << 10, file), out)?;
        Ok(())
    }
}

/// Lists a folder to install or verify. What its `pack.sum` names is in, even where git ignores it.
pub fn list(root: &Path, wired: &BTreeSet<PathBuf>) -> Result<Listing> {
    let signed = LazyCell::new(|| signed_paths(root));
    walk(root, &|path| signed.contains(path), wired)?.into_listing()
}

/// When any of a folder's files last changed, came or went, as `files::changed` counts. None of them is read.
pub fn last_change(root: &Path) -> Result<u64> {
    let signed = LazyCell::new(|| signed_paths(root));
    Ok(walk(root, &|path| signed.contains(path), &BTreeSet::new())?.last_change)
}

/// What `pack.sum` names, with the folders above. It is read only once an ignored file is met.
fn signed_paths(root: &Path) -> BTreeSet<PathBuf> {
    let signed =
        files::read_regular(&root.join(SUM_FILE), bundle::MAX_SUM_BYTES).ok().and_then(|bytes| Sum::parse(&bytes).ok());
    let paths = signed.iter().flat_map(|sum| sum.files.keys()).map(|path| root.join(&**path));
    paths.flat_map(|path| path.ancestors().map(Path::to_owned).collect::<Vec<_>>()).collect()
}

/// Lists a folder to sign, paying no heed to an earlier `pack.sum`. `wired` is what `pack` itself has put into it.
pub fn list_afresh(root: &Path, wired: &BTreeSet<PathBuf>) -> Result<Listing> {
    walk(root, &|_| false, wired)?.into_listing()
}

/// A manifest's `include` patterns.
struct Include {
    patterns: Gitignore,
    /// The folders that they reach into, up to the first wildcard of each.
    stems: Vec<PathBuf>,
}

impl Include {
    fn of(root: &Path) -> Self {
        // The importer reports a manifest that cannot be read.
        let manifest = files::read_text(&root.join(manifest::FILE_NAME), manifest::MAX_BYTES).ok();
        let manifest = manifest.and_then(|text| manifest::read(&text, &mut Problems::default()));
        let written = manifest.map(|(manifest, _)| manifest.include).unwrap_or_default();
        let patterns = || written.iter().map(|pattern| pattern.trim_start_matches("./").trim_start_matches('/'));
        let stem = |pattern: &str| {
            root.join(pattern.split('/').take_while(|part| !part.contains(['*', '?', '['])).collect::<PathBuf>())
        };
        Self {
            patterns: rules_from(root, patterns().map(|pattern| format!("/{pattern}"))),
            stems: patterns().map(stem).collect(),
        }
    }

    fn takes(&self, path: &Path, is_folder: bool) -> bool {
        self.patterns.matched_path_or_any_parents(path, is_folder).is_ignore()
            || is_folder && self.stems.iter().any(|stem| stem.starts_with(path) || path.starts_with(stem))
    }
}

/// A walk through one folder, and the entries so far.
struct Walk<'a> {
    root: &'a Path,
    /// Ignore files from the weakest to the strongest.
    rules: Vec<Gitignore>,
    /// It is read only once an ignored file is met.
    include: OnceCell<Include>,
    is_signed: &'a dyn Fn(&Path) -> bool,
    wired: &'a BTreeSet<PathBuf>,
    tracked: Tracked,
    entries: Vec<ListedFile>,
    files: Vec<(PathBuf, u64)>,
    last_change: u64,
}

fn walk<'a>(root: &'a Path, is_signed: &'a dyn Fn(&Path) -> bool, wired: &'a BTreeSet<PathBuf>) -> Result<Walk<'a>> {
    let checkout = Checkout::containing(root);
    let mut walk = Walk {
        root,
        rules: inherited_rules(root, checkout.as_ref()),
        include: OnceCell::new(),
        is_signed,
        wired,
        tracked: checkout.map(|checkout| checkout.tracked()).transpose()?.unwrap_or_default(),
        entries: Vec::new(),
        files: Vec::new(),
        last_change: files::changed(&fs_err::metadata(root)?),
    };
    walk.visit(root, "", false)?;
    Ok(walk)
}

fn rules_from(base: &Path, lines: impl IntoIterator<Item = impl AsRef<str>>) -> Gitignore {
    let mut builder = GitignoreBuilder::new(base);
    // Git skips a pattern that it cannot read, too.
    for line in lines {
        _ = builder.add_line(None, line.as_ref());
    }
    builder.build().unwrap_or_else(|_| Gitignore::empty())
}

/// The rules of an ignore file. Git reads it as bytes, so one in another encoding still counts.
fn rules_in(base: &Path, file: &Path) -> Option<Gitignore> {
    let bytes = files::read_regular(file, manifest::MAX_BYTES).ok()?;
    Some(rules_from(base, text::decode_lossy(&bytes).lines()))
}

/// The rules from outside `root`. If they ignore `root` itself, it is no part of that repository.
fn inherited_rules(root: &Path, checkout: Option<&Checkout>) -> Vec<Gitignore> {
    let Some(checkout) = checkout else { return Vec::new() };
    let top = &checkout.root;
    let global = ignore::gitignore::gitconfig_excludes_path();
    let mut rules: Vec<_> =
        global.into_iter().chain([checkout.exclude_file()]).filter_map(|file| rules_in(top, &file)).collect();
    let mut folder = top.clone();
    for part in root.strip_prefix(top).unwrap_or(Path::new("")) {
        rules.extend(rules_in(&folder, &folder.join(".gitignore")));
        folder.push(part);
        if is_ignored(&rules, &folder, true) {
            return Vec::new();
        }
    }
    rules
}

/// The rules of the `.gitignore` files that hold in one folder, innermost first.
pub struct Gitignores(Vec<Gitignore>);

impl Gitignores {
    pub fn of(checkout: &Checkout, folder: &Path) -> Self {
        let folders = folder.ancestors().take_while(|folder| folder.starts_with(&checkout.root));
        Self(folders.filter_map(|folder| rules_in(folder, &folder.join(".gitignore"))).collect())
    }

    /// Whether a `!` rule brings back `path`, which is in that folder. Such a rule outranks `info/exclude`.
    pub fn is_unignored(&self, path: &Path, is_folder: bool) -> bool {
        let verdict = self.0.iter().map(|rules| rules.matched(path, is_folder)).find(|verdict| !verdict.is_none());
        verdict.is_some_and(|verdict| verdict.is_whitelist())
    }
}

fn is_ignored(rules: &[Gitignore], path: &Path, is_folder: bool) -> bool {
    let mut verdicts = rules.iter().rev().map(|rules| rules.matched(path, is_folder));
    verdicts.find(|verdict| !verdict.is_none()).is_some_and(|verdict| verdict.is_ignore())
}

impl Walk<'_> {
    fn into_listing(self) -> Result<Listing> {
        Listing::new(self.entries, Arc::new(Folder(self.files)))
    }

    /// `listed` is the path of `folder` from the root.
    fn visit(&mut self, folder: &Path, listed: &str, folder_is_ignored: bool) -> Result<()> {
        let depth = self.rules.len();
        let children = match fs_err::read_dir(folder) {
            Err(error) if error.kind() == ErrorKind::PermissionDenied && folder != self.root => {
                self.add_folder(listed, FileKind::Unusable("is a folder that you may not read".into()));
                return Ok(());
            }
            children => children?.map(|child| child.map(|it| (it.file_name(), it))).collect::<Result<Vec<_>, _>>()?,
        };
        // Git tracks no folders, so this is a submodule that is not checked out.
        if children.is_empty() && self.tracked.lists(folder) {
            self.add_folder(listed, FileKind::Submodule(0));
        }
        if children.iter().any(|(name, _)| name == ".gitignore") {
            self.rules.extend(rules_in(folder, &folder.join(".gitignore")));
        }
        for (name, child) in children.iter().filter(|(name, _)| name != ".git") {
            let path = child.path();
            let is_folder = child.file_type()?.is_dir();
            let relative = RelPath::join(listed, &name.to_string_lossy());
            // A bundle built earlier is no part of the next one.
            let is_bundle = !is_folder && relative.ends_with(".pack");
            let ignored = folder_is_ignored
                || is_bundle
                || self.wired.contains(&path)
                || is_ignored(&self.rules, &path, is_folder);
            if ignored && !bundle::is_seal_file(&relative) && !self.is_included_anyway(&path, is_folder) {
                tracing::trace!(path = relative, "ignored");
                continue;
            }
            let metadata = child.metadata()?;
            self.last_change = self.last_change.max(files::changed(&metadata));
            if is_folder {
                self.visit(&path, &relative, ignored)?;
            } else {
                self.add(path, relative, &metadata)?;
            }
        }
        self.rules.truncate(depth);
        Ok(())
    }

    /// Whether an ignored path belongs to the pack, because it is signed, tracked or under `include`.
    fn is_included_anyway(&self, path: &Path, is_folder: bool) -> bool {
        (self.is_signed)(path)
            || self.tracked.holds(path)
            || self.include.get_or_init(|| Include::of(self.root)).takes(path, is_folder)
    }

    fn add_folder(&mut self, listed: &str, kind: FileKind) {
        if !listed.is_empty() {
            self.entries.push(ListedFile { path: listed.to_owned(), kind });
        }
    }

    fn add(&mut self, path: PathBuf, relative: String, metadata: &std::fs::Metadata) -> Result<()> {
        if self.entries.len() >= MAX_LISTED {
            return Err(bundle::too_many_files());
        }
        let kind = if metadata.is_symlink() {
            FileKind::Link(fs_err::read_link(&path)?.to_string_lossy().into_owned())
        } else if metadata.is_file() {
            self.files.push((path, metadata.len()));
            FileKind::File { handle: self.files.len() - 1, executable: files::is_executable(metadata) }
        } else {
            FileKind::special()
        };
        self.entries.push(ListedFile { path: relative, kind });
        Ok(())
    }
}
