//! A second name for each config that we made in a project, so that a checkout cannot destroy what the user adds to it.
//!
//! Git overwrites an excluded file when a branch tracks its path, and the user may have added a server since our last
//! command. It does so by making a new file, so a hard link still has the old one.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::edit::{Document, Guard, Syntax};
use crate::error::Result;
use crate::files;
use crate::install::disk_view::{Disk, DiskView};
use crate::install::receipts::Receipts;
use crate::install::reconcile::Output;
use crate::state::ScopeKey;
use crate::sys::{Digest, Dirs};

/// Saves what a checkout has overwritten, and deletes the links that are done with. Returns each config that should
/// have a link, with the link's path.
pub(super) fn update(
    dirs: &Dirs,
    scope: &ScopeKey,
    disk: &DiskView,
    old: &Receipts,
    next: &Receipts,
    output: &mut Output<'_>,
) -> Result<Vec<(PathBuf, PathBuf)>> {
    let folder = dirs.data.join("links").join(scope.id());
    let link_of = |path: &Path| folder.join(Digest::name_for(path));
    let mut kept = BTreeSet::new();
    for (path, syntax) in made_configs(old) {
        let link = link_of(path);
        if files::is_same_file(path, &link) {
            kept.insert(link);
        } else if let Ok(bytes) = fs_err::read(&link)
            // An editor that saves to a new file has lost nothing.
            && (!path.exists() || disk.is_tracked(path)?)
            && fs_err::read(path).ok().is_none_or(|now| now != bytes)
            && !Document::parse(Some(bytes.clone()), syntax).is_ok_and(|document| old.holds_only_ours(path, &document, std::iter::empty()))
        {
            output.rescue(path, &bytes);
        }
    }
    let mut wanted = Vec::new();
    for (path, _) in made_configs(next) {
        wanted.extend((!disk.is_tracked(path)?).then(|| (path.to_owned(), link_of(path))));
    }
    kept.retain(|link| wanted.iter().any(|(_, wanted)| wanted == link));
    for link in
        folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()).filter(|link| !kept.contains(link))
    {
        output.transaction.prunings.extend(folder.ancestors().take(2).map(Path::to_owned));
        output.transaction.deletions.push((link, Guard::Anything));
    }
    Ok(wanted)
}

fn made_configs(receipts: &Receipts) -> impl Iterator<Item = (&Path, Syntax)> {
    let made = receipts.configs.keys().filter_map(|path| Some((&**path, receipts.made_config(path)?.syntax)));
    made.filter(|(_, syntax)| *syntax != Syntax::Lines)
}

/// Makes each link lead to its config as that now is. Across file systems none can be made, which is no failure.
pub(super) fn make(links: &[(PathBuf, PathBuf)]) {
    for (config, link) in links.iter().filter(|(config, link)| !files::is_same_file(config, link)) {
        let folder = link.parent().unwrap_or(link);
        let _ = std::fs::remove_file(link);
        if let Err(error) = std::fs::create_dir_all(folder).and_then(|()| std::fs::hard_link(config, link)) {
            tracing::debug!(path = %config.display(), %error, "cannot keep a link to a config");
            folder.ancestors().take(2).for_each(|folder| _ = std::fs::remove_dir(folder));
        }
    }
}
