//! `pack registry build`: a folder's packs and listed sources, as one signed index.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use jiff::Timestamp;
use serde::Deserialize;

use super::check::real_folder;
use crate::bundle::{Publisher, SigningKey};
use crate::error::{Code, Context as _, Error, Result};
use crate::files;
use crate::install::Context;
use crate::install::fetch;
use crate::install::registry::index::{self, INDEX_FILE, Index, ListedPack, Offer, SIGNATURE_FILE};
use crate::install::resolve::{Candidate, Resolver};
use crate::manifest::Name;
use crate::pack::Format;
use crate::source::{GitSpec, Source};
use crate::state::Request;
use crate::sys::Digest;

const LIST_FILE: &str = "registry.toml";

/// `registry.toml`, which the owner of a registry writes.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct ListFile {
    /// `read_toml` checks it.
    #[serde(rename = "format")]
    _format: Option<u32>,
    /// Keys, their fingerprints, or CI identities.
    revoked_keys: Vec<String>,
    /// Each is `NAME@VERSION` or a digest.
    revoked_packs: Vec<String>,
    yanked: Vec<String>,
    pack: Vec<ListedSource>,
}

/// A pack that the registry offers.
#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
struct ListedSource {
    source: String,
    name: Option<Name>,
    pick: Option<String>,
    format: Option<Format>,
}

/// Writes the index and its signature into `folder`, which is then the whole registry.
pub fn build(context: &Context<'_>, folder: &Path, key: &SigningKey, lifetime: Duration) -> Result<Index> {
    let resolver = Resolver::new(context);
    let folder = &real_folder(folder)?;
    let read =
        |name: &str| files::optional(files::read_up_to(folder.join(name), crate::install::registry::MAX_INDEX_BYTES));
    let (list, _): (ListFile, _) = crate::state::read_toml(LIST_FILE, &read(LIST_FILE)?.unwrap_or_default())?;
    let earlier = read(INDEX_FILE)?.map(|bytes| Index::ours(INDEX_FILE, &bytes)).transpose()?.unwrap_or_default();

    let mut entries: BTreeMap<Name, ListedPack> = BTreeMap::new();
    let found = own_packs(folder)?.into_iter().map(|path| ListedSource {
        source: path.display().to_string(),
        name: None,
        pick: None,
        format: None,
    });
    for listed in found.chain(list.pack.iter().cloned()) {
        for (candidate, offer) in
            offers(&resolver, folder, &listed).context(|| format!("cannot list `{}`", listed.source))?
        {
            add_offer(&mut entries, &candidate, offer, &list.yanked)?;
        }
    }
    let packs: Vec<_> = entries.into_values().collect();
    // Users never forget a revocation, so neither does the index.
    let mut revoked = earlier.revoked;
    for key in &list.revoked_keys {
        revoked.keys.insert(fingerprint_of(key)?);
    }
    let known = || packs.iter().chain(&earlier.packs);
    for subject in &list.revoked_packs {
        revoked.digests.extend(digests_of(subject, known())?);
    }
    // A yanked version that the registry never had is a typo.
    for subject in &list.yanked {
        digests_of(subject, known())?;
    }
    let now = Timestamp::now();
    // From the clock, so that a build with no earlier index at hand is still the newer.
    let serial = earlier.serial.saturating_add(1).max(now.as_millisecond().unsigned_abs());
    let expires = Timestamp::from_second(now.as_second())?.checked_add(lifetime)?;
    let index = Index { format: index::FORMAT, serial, expires: Some(expires), packs, revoked };
    let bytes = serde_json::to_string_pretty(&index)? + "\n";
    files::replace(&folder.join(SIGNATURE_FILE), key.sign_in_namespace(bytes.as_bytes(), index::NAMESPACE)?)?;
    files::replace(&folder.join(INDEX_FILE), bytes)?;
    tracing::debug!(folder = %folder.display(), packs = index.packs.len(), serial, "wrote a signed index");
    Ok(index)
}

/// Adds one version to its pack's entry, which takes the description of its newest version.
fn add_offer(
    entries: &mut BTreeMap<Name, ListedPack>,
    candidate: &Candidate,
    offer: Offer,
    yanked: &[String],
) -> Result<()> {
    let entry = entries.entry(candidate.name.clone()).or_insert_with(|| ListedPack {
        name: candidate.name.clone(),
        description: String::new(),
        versions: Vec::new(),
    });
    let subject = format!("{}@{}", entry.name, candidate.pack.version);
    if entry.versions.iter().all(|known| known.version < offer.version) {
        entry.description = candidate.pack.manifest.description.clone().unwrap_or_default();
    }
    match entry.versions.iter().find(|known| known.version == offer.version) {
        Some(twin) if twin.digest != offer.digest => {
            return Err(Error::failed(format!("{subject} is listed twice, with different files")));
        }
        Some(_) => {}
        None => entry.versions.push(Offer { yanked: yanked.contains(&subject), ..offer }),
    }
    entry.versions.sort_by(|a, b| b.version.cmp(&a.version));
    Ok(())
}

/// The fingerprint of a key that is given whole or by its fingerprint, or a CI identity as an index spells it.
fn fingerprint_of(key: &str) -> Result<String> {
    if key.starts_with("SHA256:") {
        return Ok(key.to_owned());
    }
    let parsed = Publisher::parse(key)
        .map_err(|why| Error::new(Code::MalformedConfig, format!("{LIST_FILE}: `{key}`: {why}")))?;
    Ok(parsed.fingerprint())
}

/// The digests that `subject`, a `NAME@VERSION` or a digest, stands for. Fails if there is none.
fn digests_of<'a>(subject: &str, entries: impl Iterator<Item = &'a ListedPack>) -> Result<Vec<Digest>> {
    let mut digests = Vec::from_iter(Digest::parse(subject));
    for entry in entries {
        let is_named = |offer: &&Offer| {
            offer.version.as_ref().is_some_and(|version| format!("{}@{version}", entry.name) == subject)
        };
        digests.extend(entry.versions.iter().filter(is_named).filter_map(|offer| offer.digest));
    }
    if digests.is_empty() {
        let message = format!("{LIST_FILE}: `{subject}` is no version that the registry has");
        let error = Error::new(Code::MalformedConfig, message);
        return Err(error.hint("write NAME@VERSION; for one that is no longer listed, give its digest"));
    }
    Ok(digests)
}

/// The packs in the registry's own folder: bundles, and folders with a `pack.json`.
///
/// A folder that cannot be read is an error, since the signed index would lack its packs.
fn own_packs(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut walk = walkdir::WalkDir::new(folder).min_depth(1).sort_by_file_name().into_iter();
    let mut found = Vec::new();
    while let Some(entry) = walk.next().transpose()? {
        let (is_folder, name) = (entry.file_type().is_dir(), entry.file_name().to_string_lossy().into_owned());
        let is_pack = if is_folder {
            entry.path().join(crate::manifest::FILE_NAME).is_file()
        } else {
            name.ends_with(".pack") || name.ends_with(".aivyxpack")
        };
        if is_folder && (is_pack || name.starts_with('.')) {
            walk.skip_current_dir();
        }
        found.extend((is_pack && !name.starts_with('.')).then(|| entry.into_path()));
    }
    Ok(found)
}

/// The versions that a source offers. A repository with no ref has one for each version tag.
fn offers(resolver: &Resolver<'_>, folder: &Path, listed: &ListedSource) -> Result<Vec<(Candidate, Offer)>> {
    let context = resolver.context;
    let request = Request::written(&listed.source, folder)?;
    let mut sources = vec![Source::parse(&request.source, context.env)?];
    if let [Source::Git(spec @ GitSpec { reference: None, .. })] = &sources[..] {
        let tags = fetch::fetcher(context)
            .version_tags(spec)?
            .into_iter()
            .filter(|tag| request.range.as_ref().is_none_or(|range| range.matches(&tag.version)));
        let tagged: Vec<_> =
            tags.map(|tag| Source::Git(GitSpec { reference: Some(tag.name), ..spec.clone() })).collect();
        sources = if tagged.is_empty() { sources } else { tagged };
    }
    let offer = |source: &Source| {
        let request = Request { pick: listed.pick.clone(), format: listed.format, ..Request::of(source.clone())? };
        let candidate = resolver.resolve(&request, &[], listed.name.as_ref())?;
        let spelled = match source {
            Source::Folder(path) | Source::Bundle(path) if !path.starts_with(folder) => {
                return Err(Error::new(Code::Source, "it is outside the registry's folder, so users could not get it"));
            }
            Source::Folder(path) | Source::Bundle(path) => files::relative(folder, path),
            Source::Embedded(_) | Source::Download(_) | Source::Git(_) | Source::Inline(_) => source.to_string(),
            Source::Npm(_) | Source::Pypi(_) | Source::Mcp(_) => source.to_string(),
        };
        let offer = Offer {
            version: Some(candidate.pack.version.clone()),
            source: spelled,
            commit: candidate.commit.clone().filter(|_| candidate.source.identity() == source.identity()),
            digest: Some(candidate.pack.digest),
            signer: candidate.seal.as_ref().map(|seal| seal.signer().fingerprint()),
            pick: candidate.request.pick.clone(),
            format: listed.format,
            ..Offer::default()
        };
        Ok((candidate, offer))
    };
    sources.iter().map(offer).collect()
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn a_folder_that_cannot_be_read_does_not_cut_the_list_short() {
        let scratch = tempfile::tempdir().unwrap();
        let (deep, outer) = (scratch.path().join("a"), scratch.path().join("outer"));
        fs_err::create_dir(&deep).unwrap();
        fs_err::write(scratch.path().join("b.pack"), "").unwrap();
        assert_eq!(own_packs(scratch.path()).unwrap(), [scratch.path().join("b.pack")]);
        // Not even root can open a path that is too long.
        for _ in 0..25 {
            fs_err::create_dir(&outer).unwrap();
            fs_err::rename(&deep, outer.join("x".repeat(200))).unwrap();
            fs_err::rename(&outer, &deep).unwrap();
        }
        assert!(own_packs(scratch.path()).is_err());
    }
}
