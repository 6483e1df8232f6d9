//! Choosing which of a source's files make up the pack. Only names are looked at, so the rest need not be fetched.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use super::detect::{self, Known};
use super::skill_folders;
use crate::bundle::{self, File, FileKind, ListedFile, Listing, MAX_FILES, Origin, RelPath, Tree};
use crate::error::{Code, Error, Result};
use crate::manifest;
use crate::pack::{Format, LeftOut, Recipe, SKILL_FILE};

/// How many files that are passed over are named one by one.
const MAX_NAMED: usize = 20;

/// The files that make up a pack, not yet read.
pub struct ChosenFiles {
    pub files: Vec<ListedFile>,
    pub is_signed: bool,
    /// What the user should know of the source's other files.
    passed_over: Vec<LeftOut>,
    known: Known,
}

/// A pack's files, read and hashed.
pub struct Loaded {
    pub tree: Tree,
    pub passed_over: Vec<LeftOut>,
    /// The formats that they were chosen for.
    pub known: Known,
}

/// Whether the files of `folder` carry a signature.
pub fn is_signed(listing: &Listing, folder: &str) -> bool {
    let start = RelPath::join(folder, "").len();
    listing.within(folder).any(|(path, _)| bundle::is_signature_file(&path[start..]))
}

/// Chooses and reads the files of a source that has them all at hand.
pub fn load_tree(listing: &Listing, recipe: &Recipe) -> Result<Loaded> {
    ChosenFiles::of(listing, recipe, Known::All)?.load(&listing.origin, recipe)
}

impl ChosenFiles {
    /// A signature covers every file. Of an unsigned repository with no manifest, only the skills are the pack.
    pub fn of(listing: &Listing, recipe: &Recipe, known: Known) -> Result<Self> {
        let listing = &*listing.below(&recipe.folder)?;
        if is_signed(listing, "") {
            return Ok(Self { files: listing.flatten(|_| true)?, is_signed: true, passed_over: Vec::new(), known });
        }
        let extent = extent_of(listing, recipe, known);
        let folders = if extent == Extent::Everything { vec![""] } else { skill_folders::find(listing.paths()) };
        let is_in_skill =
            |path: &str| RelPath::folders_above(path).any(|folder| folders.binary_search(&folder).is_ok());
        let is_of_apm = |path: &str| detect::is_apm_package([path].into_iter()) || is_apm_file_at_top(path);
        let is_wanted =
            |path: &str| path != bundle::SUM_FILE && (is_in_skill(path) || (extent == Extent::Apm && is_of_apm(path)));
        let mut files = listing.flatten(is_wanted)?;
        if files.len() > MAX_FILES || (files.is_empty() && listing.entries.len() > MAX_FILES) {
            return Err(bundle::too_many_files());
        }
        // What cannot be looked into may have held a skill.
        let odd = listing.entries.iter().filter(|(path, _)| !is_wanted(path)).filter_map(|(path, kind)| {
            let kind = match kind {
                FileKind::File { .. } => return None,
                FileKind::Link(_) => FileKind::Unusable(listing.follow(path).err()?.into()),
                FileKind::Submodule(_) | FileKind::Unusable(_) => kind.clone(),
            };
            Some(ListedFile { path: path.clone(), kind })
        });
        files.extend(odd);
        let mut chosen = Self { files, is_signed: false, passed_over: Vec::new(), known };
        chosen.pass_over_odd_files();
        chosen.passed_over.extend(misspelt_skills(listing));
        if extent != Extent::Everything && recipe.format.is_none() {
            chosen.passed_over.extend(plugin_parts(listing.paths().filter(|path| !is_wanted(path))));
        }
        Ok(chosen)
    }

    /// Drops each file that no pack can have, and notes why.
    fn pass_over_odd_files(&mut self) {
        let mut odd = Vec::new();
        let mut paths = Vec::new();
        for ListedFile { path, kind } in &self.files {
            match (kind, RelPath::parse(path)) {
                (FileKind::Unusable(why), _) => odd.push((path.clone(), why.clone())),
                (FileKind::Submodule(_), _) => {
                    odd.push((path.clone(), "is a submodule whose files are not here".into()))
                }
                (_, Err(why)) => odd.push((path.clone(), why.to_owned())),
                (_, Ok(path)) => paths.push(path),
            }
        }
        odd.extend(RelPath::collisions(paths.iter()).into_iter().map(|(path, why)| (path.to_string(), why)));
        let dropped: HashSet<_> = odd.iter().map(|(path, _)| path).collect();
        self.files.retain(|file| !dropped.contains(&file.path));
        let named = odd
            .iter()
            .take(MAX_NAMED)
            .map(|(path, why)| LeftOut { name: format!("`{path}`"), reason: format!("it {why}") });
        self.passed_over.extend(named);
        if let Some((path, why)) = odd.get(MAX_NAMED) {
            let name = format!("{} more files", odd.len() - MAX_NAMED);
            self.passed_over.push(LeftOut { name, reason: format!("the next, `{path}`, {why}") });
        }
    }

    /// Reads and hashes the files. An unsigned pack gets its recipe as a file, so that its digest covers how it is read.
    pub fn load(mut self, origin: &Arc<dyn Origin>, recipe: &Recipe) -> Result<Loaded> {
        if self.is_signed {
            let tree = Tree::load(self.files, origin)?;
            if recipe.format.is_some_and(|format| format != detect::format_of(&tree, &Recipe::default(), Known::All)) {
                return Err(Error::new(Code::Usage, "a signed pack is read only in the format that it was signed in"));
            }
            return Ok(Loaded { tree, passed_over: Vec::new(), known: Known::All });
        }
        // Fetching the files may have shown more of them to be unusable.
        if self.files.iter().any(|file| !matches!(file.kind, FileKind::File { .. })) {
            self.pass_over_odd_files();
        }
        let mut tree = Tree::load(self.files, origin)?;
        // A marketplace's entry adds nothing to a pack that has its own `pack.json`.
        let entry = recipe.entry.clone().filter(|_| tree.get(manifest::FILE_NAME).is_none());
        let kept = Recipe { folder: String::new(), format: recipe.format, entry };
        if !kept.is_plain() {
            let path = RelPath::parse(Recipe::FILE).map_err(Error::failed)?;
            tree.files.insert(path, File::from_bytes(serde_json::to_vec(&kept)?));
        }
        Ok(Loaded { tree, passed_over: self.passed_over, known: self.known })
    }
}

/// How much of an unsigned source belongs to its pack.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Extent {
    Skills,
    /// Its skills, and what apm reads.
    Apm,
    Everything,
}

fn extent_of(listing: &Listing, recipe: &Recipe, known: Known) -> Extent {
    // A hook may run any file of its package.
    let is_hook =
        |path: &str| path.ends_with(".json") && path.trim_start_matches(detect::APM_FOLDER).starts_with("hooks/");
    let of_apm = || if listing.paths().any(is_hook) { Extent::Everything } else { Extent::Apm };
    let mut manifests = listing.paths().filter_map(detect::manifest_at);
    match recipe.format {
        Some(Format::Skills) => Extent::Skills,
        Some(Format::Apm) => of_apm(),
        Some(_) => Extent::Everything,
        None if recipe.entry.is_some() => Extent::Everything,
        None if manifests.any(|(format, folder)| folder.is_empty() && known.has(format)) => Extent::Everything,
        None if known.has(Format::Apm) && detect::is_apm_package(listing.paths()) => of_apm(),
        None if detect::is_bare_plugin(|| listing.paths()) => Extent::Everything,
        None => Extent::Skills,
    }
}

/// Whether `path` is a prompt, a subagent or instructions that apm finds outside its own folder.
fn is_apm_file_at_top(path: &str) -> bool {
    !path.contains('/') && [".prompt.md", ".agent.md", ".instructions.md"].iter().any(|ending| path.ends_with(ending))
}

/// The files that would be skills if their names were in capitals.
fn misspelt_skills(listing: &Listing) -> impl Iterator<Item = LeftOut> {
    let is_misspelt = |path: &&str| {
        let (folder, name) = path.rsplit_once('/').unwrap_or(("", path));
        name.eq_ignore_ascii_case(SKILL_FILE)
            && !skill_folders::is_aside(path)
            && !["commands", "agents"].iter().any(|place| folder.ends_with(place))
            && RelPath::folders_above(path)
                .all(|above| !listing.entries.contains_key(&RelPath::join(above, SKILL_FILE)))
    };
    listing.paths().filter(is_misspelt).take(MAX_NAMED).map(|path| LeftOut {
        name: format!("`{path}`"),
        reason: format!("a skill's file must be named `{SKILL_FILE}`"),
    })
}

/// What a repository of skills has in a plugin's other places.
fn plugin_parts<'a>(paths: impl Iterator<Item = &'a str>) -> impl Iterator<Item = LeftOut> {
    let places: BTreeSet<_> = paths.filter_map(detect::plugin_place_of).collect();
    places.into_iter().map(|place| LeftOut {
        name: format!("`{place}`"),
        reason: "the source has no plugin's manifest; `--format claude` reads it as a plugin all the same".into(),
    })
}
