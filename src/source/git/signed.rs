//! Releases that CI has signed. It cannot add a signature to a tag that exists, so it commits one on top, and tags
//! that commit as the release's twin: `signed/v1.2.0` for `v1.2.0`.

use std::collections::BTreeMap;

use gix_hash::ObjectId;
use gix_object::tree::EntryKind;

use super::commit::{Commit, Object};
use super::refs::{Refs, VersionTag};
use crate::bundle::{self, RelPath, SIGNATURE_FILE, SIGSTORE_FILE};
use crate::error::Result;
use crate::source::{Fetcher, GitSpec};

/// How far down a twin's signatures are looked for.
const MAX_DEPTH: usize = 64;

/// The signed twin that stands for `spec`, which by itself names `plain`. With no ref, that of the newest release.
///
/// `releases` are the version tags among `refs`, newest first.
pub fn find(
    fetcher: &Fetcher<'_>,
    spec: &GitSpec,
    refs: &Refs,
    releases: &[VersionTag],
    plain: &Commit,
) -> Result<Option<Commit>> {
    let twin_of = |tag: &str| format!("refs/tags/signed/{}", tag.trim_start_matches("refs/tags/"));
    let has_twin = |tag: &&str| refs.0.contains_key(&twin_of(tag));
    let mut stable = releases.iter().filter(|tag| tag.version.pre.is_empty()).map(|tag| &*tag.name).peekable();
    let newest = stable.peek().copied().filter(|_| spec.reference.is_none());
    let tag = spec.reference.as_deref().map_or_else(|| stable.find(has_twin), |named| Some(named).filter(has_twin));
    let Some(tag) = tag else { return Ok(None) };
    let newer = newest.filter(|newest| *newest != tag);
    // A key's signature on the default branch shows that the publisher no longer signs in CI.
    if newer.is_some() && plain.descend(&RelPath::join(&spec.folder, SIGNATURE_FILE))?.is_some() {
        return Ok(None);
    }

    let at = |name: String| plain.at_other_ref(fetcher, refs, &name);
    let tagged = spec.reference.is_none().then(|| at(format!("refs/tags/{tag}"))).transpose()?;
    let (tagged, twin) = (tagged.as_ref().unwrap_or(plain), at(twin_of(tag))?);
    let mut changed = Vec::new();
    compare("", [tagged, &twin], [tagged.tree()?, twin.tree()?], &mut changed)?;
    let is_named = |path: &&String, is_it: fn(&str) -> bool| path.rsplit('/').next().is_some_and(is_it);
    if let Some(other) = changed.iter().find(|path| !is_named(path, bundle::is_seal_file)) {
        fetcher.progress.warn(&format!("signed/{tag} is not used, since its `{other}` differs from that of {tag}"));
        return Ok(None);
    }
    let mut bundles = changed.iter().filter(|path| is_named(path, |name| name == SIGSTORE_FILE));
    if !bundles.any(|path| RelPath::is_within(path, &spec.folder)) {
        return Ok(None);
    }
    if newest.is_some() {
        fetcher.progress.status("Using", &format!("{tag}, the newest signed release"));
    }
    if let Some(newer) = newer {
        fetcher.progress.warn(&format!("{newer} is newer, but CI has not signed it"));
    }
    Ok(Some(twin))
}

/// Adds to `changed` each path below `folder` at which the two `trees` differ.
fn compare(folder: &str, commits: [&Commit; 2], trees: [ObjectId; 2], changed: &mut Vec<String>) -> Result<()> {
    let mut children: BTreeMap<String, [Option<Object>; 2]> = BTreeMap::new();
    for side in 0..2 {
        for (name, object) in commits[side].children(trees[side])? {
            children.entry(name).or_default()[side] = Some(object);
        }
    }
    for (name, sides) in children {
        let path = RelPath::join(folder, &name);
        match sides.map(|side| side.map(|object| (object.kind, object.id))) {
            [old, new] if old == new => {}
            [Some((EntryKind::Tree, old)), Some((EntryKind::Tree, new))] if path.split('/').count() < MAX_DEPTH => {
                compare(&path, commits, [old, new], changed)?;
            }
            // A folder may have a signature's name.
            [_, Some((EntryKind::Tree, _))] | [Some((EntryKind::Tree, _)), _] => changed.push(path + "/"),
            _ => changed.push(path),
        }
    }
    Ok(())
}
