//! `pack new --ci`: the GitHub Actions workflow that signs and releases a pack.

use std::path::{Path, PathBuf};

use serde_json::json;

use crate::error::{Error, Result};
use crate::files;
use crate::import::choices::MARKETPLACES;
use crate::manifest::MAX_BYTES;
use crate::sys::git::Checkout;

const TEMPLATE: &str = include_str!("workflow.yml");

/// Writes the workflow for the packs in `folder`, at the top of its repository. It never writes over a file.
///
/// Returns its path, and what the tags that start it begin with.
pub fn write_workflow(folder: &Path) -> Result<(PathBuf, String)> {
    let folder = files::canonical(folder)?;
    let top = Checkout::containing(&folder).map_or(folder.clone(), |checkout| checkout.root);
    let own_name = folder.file_name().filter(|_| folder != top).map(|name| name.to_string_lossy());
    let from_top = if own_name.is_some() { files::relative(&top, &folder) } else { ".".to_owned() };
    // GitHub would read these as an expression or a pattern.
    if from_top.contains(['$', '*', '?', '+', '[', '!', '#']) {
        return Err(
            Error::failed(format!("a workflow cannot name the folder `{from_top}`")).hint("give it a plainer name")
        );
    }
    if own_name.is_some() && MARKETPLACES.iter().any(|list| top.join(list).exists()) {
        return Err(Error::failed("this repository is a marketplace, whose packs are released together")
            .hint("run `pack new --ci` at its top"));
    }
    let workflows = top.join(".github/workflows");
    let has = |path: &Path, text: &str| files::read_text(path, MAX_BYTES).is_ok_and(|there| there.contains(text));
    // Two workflows cannot both sign one tag, so a later pack gets tags of its own.
    let is_later = workflows.read_dir().into_iter().flatten().flatten().any(|file| has(&file.path(), "pack sign "));
    let tags = own_name.as_ref().filter(|_| is_later).map_or("v".to_owned(), |name| format!("{name}-v"));
    let setting = format!("PACKS: {}", json!(from_top));
    let text = TEMPLATE
        .replace("@VERSION@", env!("CARGO_PKG_VERSION"))
        .replace("@TAGS@", &json!(format!("{tags}*")).to_string())
        .replace("PACKS: @FOLDER@", &setting);

    let names = ["release.yml".to_owned(), format!("release-{}.yml", own_name.as_deref().unwrap_or("pack"))];
    let places = names.map(|name| workflows.join(name));
    let is_ours = |path: &&PathBuf| has(path, &setting);
    match (places.iter().find(is_ours), places.iter().find(|path| !files::occupied(path))) {
        (None, Some(free)) => {
            fs_err::create_dir_all(&workflows)?;
            files::replace(free, text)?;
            Ok((free.clone(), tags))
        }
        (taken, _) => Err(Error::failed(format!("`{}` already exists", taken.unwrap_or(&places[1]).display()))
            .hint("a file is never overwritten; move it away to get a new one")),
    }
}
