//! The catalog: the user's folder, then the catalogs of the packs in use, then the built-in examples.

use std::cell::OnceCell;
use std::path::{Path, PathBuf};

use serde::Serialize;
use strum::VariantArray;

use super::file;
use crate::bundle::File;
use crate::error::{Code, Error, Result};
use crate::pack::{Pack, SKILL_FILE};
use crate::plan::{CliFlavor, Context, Paths};
use crate::state::{Project, Store};
use crate::sys::words::Word;
use crate::sys::{Digest, git};
use crate::team;
use crate::{files, text};

/// The path and content of each file of the examples' catalog, written by `build.rs`.
static EXAMPLES: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/examples.rs"));

/// The kinds of thing that a catalog holds, and that a ref can name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
#[derive(strum::Display, strum::IntoStaticStr, strum::VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum Kind {
    Manifest,
    Task,
    Reference,
    Skill,
    Agent,
}

impl Kind {
    fn folder(self) -> String {
        format!("{self}s")
    }

    fn file(self, name: &str) -> String {
        if self == Self::Skill { format!("skills/{name}/{SKILL_FILE}") } else { format!("{self}s/{name}.yaml") }
    }

    /// The kind and name of the entry that a path in a catalog is, if it is one.
    pub fn of(path: &str) -> Option<(Self, &str)> {
        let (folder, rest) = path.split_once('/')?;
        let kind = Self::from_word(folder.strip_suffix('s')?)?;
        let name = rest.strip_suffix(if kind == Self::Skill { "/SKILL.md" } else { ".yaml" })?;
        is_name(name).then_some((kind, name))
    }
}

fn is_name(name: &str) -> bool {
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'-';
    name.split('/').all(|part| !part.is_empty() && part.bytes().all(is_allowed))
}

/// A manifest, task file, reference, skill or agent file that has a name.
#[derive(Clone, Serialize)]
pub struct CatalogEntry {
    #[serde(rename = "type")]
    pub kind: Kind,
    pub name: String,
    pub path: PathBuf,
    /// The pack that supplies it, if one does.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pack: Option<String>,
    /// Its content, unless it is the user's own file. A pack's is checked against its digest as it is read.
    #[serde(skip)]
    content: Option<File>,
}

impl CatalogEntry {
    pub fn read(&self) -> Result<Vec<u8>> {
        match &self.content {
            Some(file) if file.size > file::MAX_BYTES => Err(file::too_large(&self.path)),
            Some(file) => file.read(),
            None => file::read(&self.path),
        }
    }
}

pub struct Catalog<'a> {
    context: &'a Context<'a>,
    from_packs: OnceCell<Result<Vec<CatalogEntry>>>,
}

impl<'a> Catalog<'a> {
    pub fn new(context: &'a Context<'a>) -> Self {
        Self { context, from_packs: OnceCell::new() }
    }

    /// The entry with this name. If the name is written in a file of `pack`, that pack's own entry comes first.
    pub fn find(&self, kind: Kind, name: &str, pack: Option<&str>) -> Result<CatalogEntry> {
        let local = "a local path starts with ./, ../, ~/ or /";
        if !is_name(name) {
            let error = Error::new(Code::InvalidPlan, format!("invalid catalog {kind} name: {name}"));
            return Err(error.hint(format!("{local}; a catalog name has only letters, digits, `_`, `-` and `/`")));
        }
        let in_packs = |name: &str| {
            Ok::<_, Error>(self.packs_entries()?.iter().find(|entry| entry.kind == kind && entry.name == name).cloned())
        };
        let path = self.context.paths.catalog.join(kind.file(name));
        let own = || {
            path.is_file().then(|| CatalogEntry {
                kind,
                name: name.to_owned(),
                path: path.clone(),
                pack: None,
                content: None,
            })
        };
        if let Some(entry) = pack.map(|pack| in_packs(&qualified(pack, name))).transpose()?.flatten().or_else(own) {
            return Ok(entry);
        }
        let built_in = || self.examples().into_iter().find(|entry| entry.kind == kind && entry.name == name);
        in_packs(name)?.or_else(built_in).ok_or_else(|| {
            let known = self.list().unwrap_or_default();
            let hint =
                match text::nearest(name, known.iter().filter(|entry| entry.kind == kind).map(|entry| &*entry.name)) {
                    Some(near) if !self.context.env.cwd.join(name).exists() => format!("did you mean `{near}`?"),
                    _ => format!("`{}` shows the names; {local}", self.context.plan_command("catalog list")),
                };
            let error = Error::new(Code::NotFound, format!("catalog {kind} not found: {name}"));
            error.cause(format!("there is no {}", path.display())).hint(hint)
        })
    }

    /// Every entry, by kind and then name. Of two with one name, it has the one that `find` gives.
    pub fn list(&self) -> Result<Vec<CatalogEntry>> {
        let root = &self.context.paths.catalog;
        let folders =
            Kind::VARIANTS.iter().map(|kind| walkdir::WalkDir::new(root.join(kind.folder())).follow_links(true));
        let own = folders.flatten().flatten().filter(|found| found.file_type().is_file()).filter_map(|found| {
            let inside = git::relative(root, found.path())?;
            let (kind, name) = Kind::of(&inside)?;
            Some(CatalogEntry { kind, name: name.to_owned(), path: found.into_path(), pack: None, content: None })
        });
        let mut entries: Vec<_> = own.chain(self.packs_entries()?.iter().cloned()).collect();
        if self.context.flavor == CliFlavor::Pack {
            entries.extend(self.examples());
        }
        entries.sort_by(|a, b| (a.kind, &a.name).cmp(&(b.kind, &b.name)));
        entries.dedup_by(|a, b| (a.kind, &a.name) == (b.kind, &b.name));
        Ok(entries)
    }

    /// Makes the folders of the user's catalog, to show where things go. A catalog that cannot be written is fine.
    pub fn make_folders(&self) {
        for kind in Kind::VARIANTS {
            let _ = std::fs::create_dir_all(self.context.paths.catalog.join(kind.folder()));
        }
    }

    fn examples(&self) -> Vec<CatalogEntry> {
        let root = unpack_examples(&self.context.paths);
        let entry = |(path, bytes): &(&str, &[u8])| {
            let (kind, name) = Kind::of(path)?;
            Some(CatalogEntry {
                kind,
                name: name.to_owned(),
                path: root.join(path),
                pack: None,
                content: Some(File::from_bytes(*bytes)),
            })
        };
        EXAMPLES.iter().filter_map(entry).collect()
    }

    /// The entries of the packs in use here, less the revoked ones.
    fn packs_entries(&self) -> Result<&Vec<CatalogEntry>> {
        let load = || {
            let env = self.context.env;
            let (state, store) = (team::load_state(env)?, Store::new(&env.dirs));
            let project = Project::containing(&env.cwd, &env.home, |key| state.scopes.contains_key(key));
            let mut entries = Vec::new();
            for (_, used) in state.in_effect(project.as_ref().map(|project| &project.key)) {
                if state.trust.refuse_revoked(&used.release).is_err() {
                    continue;
                }
                let pack = store.load(&used.release)?;
                entries.extend(files_of(&pack).map(|PackFile { kind, name, path, file }| CatalogEntry {
                    kind,
                    name: qualified(used.name(), name),
                    path: store.root(pack.digest).join(path),
                    pack: Some(used.name().to_owned()),
                    content: Some(file.clone()),
                }));
            }
            Ok(entries)
        };
        self.from_packs.get_or_init(load).as_ref().map_err(Clone::clone)
    }
}

/// An entry's name with its pack's in front, unless its folders have put that there already.
fn qualified(pack: &str, name: &str) -> String {
    let prefix = format!("{pack}/");
    format!("{prefix}{}", name.strip_prefix(&prefix).unwrap_or(name))
}

/// An entry of a pack's catalog, as a file of the pack.
pub struct PackFile<'a> {
    pub kind: Kind,
    pub name: &'a str,
    /// Its path in the pack.
    pub path: &'a str,
    pub file: &'a File,
}

/// The entries of a pack's catalog.
pub fn files_of(pack: &Pack) -> impl Iterator<Item = PackFile<'_>> {
    pack.tree.files.iter().filter_map(|(path, file)| {
        let (kind, name) = Kind::of(path.below(pack.manifest.catalog.as_deref()?)?)?;
        Some(PackFile { kind, name, path, file })
    })
}

/// The examples as a folder in the cache, written there if need and rights allow.
pub fn unpack_examples(paths: &Paths) -> PathBuf {
    let content: Vec<u8> = EXAMPLES.iter().flat_map(|(path, bytes)| [path.as_bytes(), bytes].concat()).collect();
    let root = paths.cache.join("examples").join(Digest::of(content).short());
    let missing =
        EXAMPLES.iter().map(|(path, bytes)| (root.join(Path::new(path)), bytes)).filter(|(path, _)| !path.exists());
    let _ = missing.into_iter().try_for_each(|(path, bytes)| files::replace(&path, bytes));
    root
}
