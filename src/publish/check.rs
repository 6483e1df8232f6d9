//! Reading a folder as its publisher means it, with everything that is wrong with it.

use std::path::{Path, PathBuf};

use super::leaks;
use crate::bundle::{Listing, SIGNATURE_FILE, SIGSTORE_FILE, SUM_FILE, Seal, SigstoreRoot, Tree};
use crate::error::{Code, Error, Result};
use crate::files;
use crate::manifest::{Level, Name, Problems};
use crate::pack::{LeftOut, Pack};
use crate::source::{Source, folder};
use crate::state::Config;
use crate::state::policy::Policy;
use crate::state::roster::Roster;
use crate::sys::Env;
use crate::{import, install, plan, reflex};

/// What `pack check` found in a folder.
pub struct Checked {
    /// `None` if the manifest is not JSON.
    pub pack: Option<Pack>,
    pub seal: Option<Seal>,
    pub problems: Problems,
}

impl Checked {
    /// The levels that fail `check` and `sign`.
    pub const FATAL: [Level; 2] = [Level::Error, Level::Strict];
}

/// Checks the pack in `root`. With `must_be_signed`, a missing or stale signature is an error, and not a warning.
pub fn check(env: &Env, root: &Path, must_be_signed: bool) -> Result<Checked> {
    with_signature(env, read(env, root, None)?, must_be_signed)
}

/// Adds what is to be said of the signature.
pub(super) fn with_signature(env: &Env, mut checked: Checked, must_be_signed: bool) -> Result<Checked> {
    let Some(pack) = &mut checked.pack else { return Ok(checked) };
    let level = if must_be_signed { Level::Error } else { Level::Warning };
    let sigstore = sigstore_root(env, pack.tree.get(SIGSTORE_FILE).is_some())?;
    match Seal::verify(&mut pack.tree, &sigstore) {
        Ok(None) if must_be_signed => {
            checked.problems.add(level, SIGNATURE_FILE, 1, "the pack is not signed; run `pack sign`")
        }
        Ok(seal) => checked.seal = seal,
        Err(error) => {
            let why = if error.causes.is_empty() { error.message } else { error.causes.join(", ") };
            checked.problems.add(level, SUM_FILE, 1, format!("the signature is stale: {why}; run `pack sign` again"));
        }
    }
    Ok(checked)
}

/// What keyless signatures are checked against. The user's settings are read only if there is such a signature.
pub(super) fn sigstore_root(env: &Env, is_keyless: bool) -> Result<SigstoreRoot> {
    if !is_keyless {
        return Ok(SigstoreRoot::default());
    }
    Ok(Policy::load(&env.dirs)?.sigstore_root(&Config::load(&env.dirs)?.sigstore_root))
}

/// The real path of a folder that the user has named.
pub(super) fn real_folder(path: &Path) -> Result<PathBuf> {
    let missing = || Error::new(Code::NotFound, format!("there is no folder `{}`", path.display()));
    files::canonical(path).ok().filter(|real| real.is_dir()).ok_or_else(missing)
}

/// The real path of the folder `root`, and its files.
pub(super) fn list(env: &Env, root: &Path) -> Result<(PathBuf, Listing)> {
    let root = real_folder(root).map_err(|error| error.hint("`pack new NAME` starts a pack"))?;
    let listing = folder::list_afresh(&root, &install::receipts::wired_paths(env, &root))?;
    Ok((root, listing))
}

/// All of `check` but the signature. `output` is a file that is about to be written, and so is no part of the pack.
pub(super) fn read(env: &Env, root: &Path, output: Option<&Path>) -> Result<Checked> {
    let (root, listing) = list(env, root)?;
    read_listed(&root, &listing, output)
}

/// As `read`, given what `list` has returned.
pub(super) fn read_listed(root: &Path, listing: &Listing, output: Option<&Path>) -> Result<Checked> {
    let choices = import::choices::find(listing).unwrap_or_default();
    if let Some(inner) = choices.iter().find(|choice| !choice.recipe.folder.is_empty()) {
        let error = Error::new(Code::InvalidPack, "this folder only holds packs, and is none itself");
        return Err(error.hint(format!("name each one's own folder, such as `{}`", inner.recipe.folder)));
    }
    let tree = Tree::load(listing.flatten(|path| output != Some(&root.join(path)))?, &listing.origin)?;
    let mut problems = Problems::default();
    if !choices.is_empty() {
        let file = import::choices::MARKETPLACES.into_iter().find(|file| tree.get(file).is_some()).unwrap_or_default();
        let message = "once signed, this folder is one pack and these entries are not read; to keep them, give each a folder and a manifest";
        problems.add(Level::Warning, file, 1, message);
    }
    examine(tree, Source::Folder(root.to_owned()).default_name(), problems)
}

/// Imports `tree`, and adds to `problems` all that is wrong with it.
pub(super) fn examine(tree: Tree, default_name: Option<Name>, mut problems: Problems) -> Result<Checked> {
    for path in tree.files.keys().filter(|path| !path.suits_windows()) {
        problems.add(
            Level::Warning,
            path,
            1,
            "Windows does not allow this name, so the file cannot be installed there",
        );
    }
    leaks::find(&tree, &mut problems)?;
    let found_so_far = problems.0.len();
    let pack = match import::read(tree, None, default_name, &mut problems) {
        Ok(pack) => Some(pack),
        // The problems say more than the error that sums them up.
        Err(_) if problems.0.len() > found_so_far => None,
        Err(error) => return Err(error),
    };
    if let Some(pack) = &pack {
        reflex::check(pack, true, &mut problems);
        for LeftOut { name, reason } in &pack.left_out {
            problems.add(Level::Warning, pack.format.manifest(), 1, format!("{name} is not carried: {reason}"));
        }
        plan::compose::check_catalog(pack, &mut problems);
        Roster::check(pack, &mut problems);
    }
    problems.sort();
    Ok(Checked { pack, seal: None, problems })
}
