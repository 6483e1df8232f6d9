//! `pack new --ci`: the GitHub Actions workflow that signs and releases a pack.

use std::path::{Path, PathBuf};

use serde_json::json;

use crate::error::{Error, Result};
use crate::files;
use crate::manifest::MAX_BYTES;
use crate::sys::git::Checkout;

const TEMPLATE: &str = include_str!("workflow.yml");

/// Writes the workflow for the packs in `folder`, at the top of its repository. It never writes over a file.
pub fn write_workflow(folder: &Path) -> Result<PathBuf> {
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
    let setting = format!("PACKS: {}", json!(from_top));
    let tags = own_name.iter().map(|name| format!("{name}-v*")).chain(["v*".to_owned()]);
    let text = TEMPLATE
        .replace("@VERSION@", env!("CARGO_PKG_VERSION"))
        .replace("@TAGS@", &crate::text::join(tags.map(|tag| json!(tag)), ", "))
        .replace("PACKS: @FOLDER@", &setting);

    let workflows = top.join(".github/workflows");
    let names = ["release.yml".to_owned(), format!("release-{}.yml", own_name.as_deref().unwrap_or("pack"))];
    let places = names.map(|name| workflows.join(name));
    let is_ours = |path: &&PathBuf| files::read_text(path, MAX_BYTES).is_ok_and(|there| there.contains(&setting));
    match (places.iter().find(is_ours), places.iter().find(|path| !files::occupied(path))) {
        (None, Some(free)) => {
            fs_err::create_dir_all(&workflows)?;
            files::replace(free, text)?;
            Ok(free.clone())
        }
        (taken, _) => Err(Error::failed(format!("`{}` already exists", taken.unwrap_or(&places[1]).display()))
            .hint("a file is never overwritten; move it away to get a new one")),
    }
}
