//! Registries: names for sources. An entry only points, so a listed pack is judged like any other.

pub mod index;
mod place;

use std::sync::Arc;

use jiff::Timestamp;
use semver::{Version, VersionReq};
use serde::Serialize;

use self::index::{Entry, Index, NAMESPACE, Offer};
pub use self::place::MAX_INDEX_BYTES;
use self::place::Place;
use super::report::Failure;
use super::resolve::{fits, no_version};
use super::{Candidate, Session};
use crate::bundle::{self, PublicKey};
use crate::error::{Code, Context, Error, Result};
use crate::manifest::Name;
use crate::pack::Recipe;
use crate::source::{self, Source};
use crate::state::Request;
use crate::state::registries::Registry;
use crate::text;
use crate::threads::locked;

/// The registry in the binary.
pub const DEFAULT: &str = "default";

pub(super) struct Opened {
    name: String,
    /// `None` for the default one.
    place: Option<Place>,
    index: Index,
}

#[derive(Serialize)]
pub struct Found {
    pub registry: String,
    pub name: Name,
    pub version: Option<Version>,
    pub description: String,
    pub signer: Option<String>,
}

impl Session<'_> {
    /// Reads and checks an index. Returns the key that signs it too.
    fn read_index(&self, place: &Place, key: Option<PublicKey>, serial: u64) -> Result<(Index, Option<PublicKey>)> {
        let (name, bytes, signature) = place.read(self)?;
        let Some(signature) = signature else {
            if key.is_some() {
                return Err(
                    Error::new(Code::SignatureVanished, "its index has no signature").hint("ask whoever keeps it")
                );
            }
            return Ok((Index::foreign(&name, &text::decode(&name, &bytes)?)?, None));
        };
        let bad = |why| {
            Error::new(Code::BadSignature, "the signature of its index is bad")
                .cause(why)
                .hint("if it is being published just now, try again")
        };
        let signer = bundle::verify_in_namespace(&signature, &bytes, NAMESPACE).map_err(bad)?;
        if let Some(key) = key.filter(|key| *key != signer) {
            let error = Error::new(
                Code::KeyChanged,
                format!("its index is signed by {}, not by {}", signer.fingerprint(), key.fingerprint()),
            );
            return Err(error.hint("if its keeper has changed keys, remove the registry and add it again"));
        } else if self.state()?.trust.is_revoked_here(&signer) {
            return Err(Error::new(Code::Revoked, "the key that signs its index is revoked"));
        }
        let index = Index::ours(&name, &bytes)?;
        let stale = |why: String| {
            Err(Error::new(Code::StaleIndex, why).hint("whoever keeps it must run `pack registry build` again"))
        };
        match index.expires {
            _ if index.serial < serial => {
                stale(format!("its index is older than one seen before: serial {}, after {serial}", index.serial))
            }
            Some(expires) if expires <= Timestamp::now() => stale(format!("its index expired at {expires}")),
            None => stale("its index has no expiry".into()),
            Some(_) => Ok((index, Some(signer))),
        }
    }

    /// Records how far the registry has come, and acts on what it has revoked.
    fn remember(&self, registry: &Registry, index: &Index, is_new: bool) -> Result<()> {
        if !is_new && index.serial <= registry.serial {
            return Ok(());
        }
        self.change(|draft| {
            let state = &mut draft.state;
            match state.registries.iter_mut().find(|known| known.name == registry.name) {
                Some(known) if (&known.source, known.key) == (&registry.source, registry.key) => {
                    known.serial = known.serial.max(index.serial)
                }
                Some(_) => {
                    return Err(Error::new(Code::Usage, format!("there is a registry named {}", registry.name))
                        .hint("remove it first"));
                }
                None if is_new => state.registries.push(Registry { serial: index.serial, ..registry.clone() }),
                None => return Ok(()),
            }
            let withdrawn = state.trust.withdrawn.entry(registry.name.to_string()).or_default();
            withdrawn.keys.extend(index.revoked.keys.iter().cloned());
            withdrawn.digests.extend(&index.revoked.digests);
            Ok(())
        })?;
        self.unwire_refused().map(drop)
    }

    fn open_registry(&self, registry: &Registry) -> Result<Arc<Opened>> {
        if let Some(known) = locked(&self.memory.registries).get(&*registry.name) {
            return known.clone();
        }
        let open = || {
            let place = Place::parse(&registry.source, self.env)?;
            let (index, key) = self.read_index(&place, registry.key, registry.serial)?;
            // One that was added unsigned has no key to hold to, so it revokes nothing.
            if key == registry.key {
                self.remember(registry, &index, false)?;
            }
            Ok::<_, Error>(Arc::new(Opened { name: registry.name.to_string(), place: Some(place), index }))
        };
        let opened = open().context(|| format!("cannot use the registry {}", registry.name));
        locked(&self.memory.registries).insert(registry.name.to_string(), opened.clone());
        opened
    }

    fn default_registry(&self) -> Result<Arc<Opened>> {
        let mut index = Index::ours(DEFAULT, include_bytes!("default.json"))?;
        for name in source::built_in_names() {
            let pack = self.acquire(&Source::Embedded(name.to_owned()), &Recipe::default(), None)?.pack;
            let offer = Offer {
                version: Some(pack.version.clone()),
                source: name.to_owned(),
                signer: Some("built-in".into()),
                ..Offer::default()
            };
            index.packs.push(Entry {
                name: pack.name.clone(),
                description: pack.manifest.description.clone().unwrap_or_default(),
                versions: vec![offer],
            });
        }
        Ok(Arc::new(Opened { name: DEFAULT.to_owned(), place: None, index }))
    }

    /// The one named, or all, each with its name.
    fn open_registries(&self, only: Option<&str>) -> Result<Vec<(String, Result<Arc<Opened>>)>> {
        let is_wanted = |name: &str| only.is_none_or(|only| only == name);
        let added = self.state()?.registries.into_iter().filter(|registry| is_wanted(&registry.name));
        let added = added.map(|registry| (registry.name.to_string(), self.open_registry(&registry)));
        Ok(added.chain(is_wanted(DEFAULT).then(|| (DEFAULT.to_owned(), self.default_registry()))).collect())
    }

    /// Learns of revocations. Returns the registries that could not be asked.
    pub fn refresh_registries(&self) -> Vec<Failure> {
        let signed = self
            .state()
            .map(|state| state.registries)
            .unwrap_or_default()
            .into_iter()
            .filter(|registry| registry.key.is_some());
        signed
            .filter_map(|registry| {
                Some(Failure { error: self.open_registry(&registry).err()?, name: registry.name.to_string() })
            })
            .collect()
    }

    /// With `fingerprint` or `key`, the index must be signed by that. Otherwise the key that signs it now is held to.
    pub fn add_registry(
        &self,
        name: &Name,
        typed: &str,
        key: Option<&str>,
        fingerprint: Option<&str>,
    ) -> Result<(Registry, usize)> {
        if **name == *DEFAULT {
            return Err(Error::new(Code::Usage, "`default` is the built-in registry's name"));
        }
        let place = Place::parse(typed, self.env)?;
        let expected = key.map(|typed| self.read_key(typed)).transpose()?;
        let (index, key) = self
            .read_index(&place, expected, 0)
            .context(|| format!("cannot use `{}` as a registry", place.spelling()))?;
        if fingerprint.is_some_and(|fingerprint| !key.is_some_and(|key| key.has_fingerprint(fingerprint))) {
            let found = key.map_or("nobody".to_owned(), |key| key.fingerprint());
            return Err(Error::new(
                Code::UnknownPublisher,
                format!("its index is signed by {found}, which is not the fingerprint given"),
            ));
        }
        let registry = Registry { name: name.clone(), source: place.spelling(), key, serial: index.serial };
        self.remember(&registry, &index, true)?;
        Ok((registry, index.packs.len()))
    }

    /// Its revocations go with it. What came from it stays installed.
    pub fn remove_registry(&self, name: &str) -> Result<()> {
        let report = self.change(|draft| {
            draft.state.trust.withdrawn.remove(name);
            let missing = || {
                Error::new(Code::NotFound, format!("you have added no registry named `{name}`"))
                    .hint("`pack registry list` shows them")
            };
            draft
                .state
                .registries
                .extract_if(.., |registry| *registry.name == *name)
                .next()
                .map(drop)
                .ok_or_else(missing)
        });
        report.map(drop)
    }

    /// The entries that have every word in their name or description; those with it in the name first.
    pub fn search(&self, words: &[String], only: Option<&str>) -> Result<(Vec<Found>, Vec<Failure>)> {
        let words: Vec<_> = words.iter().map(|word| word.to_lowercase()).collect();
        let (mut found, mut failures) = (Vec::new(), Vec::new());
        for (registry, opened) in self.open_registries(only)? {
            let Ok(opened) = opened.map_err(|error| failures.push(Failure { name: registry.clone(), error })) else {
                continue;
            };
            for Entry { name, description, versions } in &opened.index.packs {
                let text = format!("{name} {}", description.to_lowercase());
                let newest =
                    best(&opened.index, versions, &[]).filter(|_| words.iter().all(|word| text.contains(word)));
                found.extend(newest.map(|offer| Found {
                    registry: registry.clone(),
                    name: name.clone(),
                    version: offer.version.clone(),
                    description: description.clone(),
                    signer: offer.signer.clone(),
                }));
            }
        }
        found.sort_by_cached_key(|found| (!words.iter().all(|word| found.name.contains(word)), found.name.clone()));
        Ok((found, failures))
    }

    /// A registry that cannot be read stops the look-up: it might have the name too.
    pub(super) fn take_listed(
        &self,
        registry: Option<&str>,
        name: &str,
        ranges: &[VersionReq],
        alias: Option<&Name>,
    ) -> Result<Candidate> {
        let qualify = |error: Error| {
            if registry.is_none() {
                error.hint(format!("to ask only another registry, write REGISTRY/{name}"))
            } else {
                error
            }
        };
        let opened: Vec<_> = self
            .open_registries(registry)?
            .into_iter()
            .map(|(_, opened)| opened.map_err(qualify))
            .collect::<Result<_>>()?;
        let has_it = |opened: &'_ Arc<Opened>| {
            opened
                .index
                .packs
                .iter()
                .find(|entry| *entry.name == *name)
                .map(|entry| (Arc::clone(opened), entry.clone()))
        };
        let (opened, entry) = match &opened.iter().filter_map(has_it).collect::<Vec<_>>()[..] {
            [only] => only.clone(),
            [] => return Err(not_listed(registry, name, &opened)),
            several => {
                let names = text::join(several.iter().map(|(opened, _)| format!("{}/{name}", opened.name)), " or ");
                return Err(Error::new(Code::Ambiguous, format!("several registries have a pack named {name}"))
                    .hint(format!("write {names}")));
            }
        };
        let listed = || entry.versions.iter().filter_map(|offer| offer.version.clone());
        let offer = best(&opened.index, &entry.versions, ranges).ok_or_else(|| {
            let any = [VersionReq::STAR];
            let error = no_version(name, if ranges.is_empty() { &any } else { ranges }, listed());
            if listed().any(|version| fits(&version, ranges)) {
                error.cause("those that would are yanked or revoked")
            } else {
                error
            }
        })?;
        let candidate = self.take_offer(&opened, offer, ranges, alias.unwrap_or(&entry.name))?;
        let is_other = candidate.seal.is_some() && candidate.pack.name != entry.name && offer.in_marketplace.is_none();
        if is_other || offer.digest.is_some_and(|digest| digest != candidate.pack.digest) {
            let message = format!(
                "`{}` does not hold the {name} that the registry {} lists",
                self.show(&candidate.source),
                opened.name
            );
            return Err(Error::new(Code::DigestMismatch, message).hint("tell whoever keeps the registry"));
        }
        Ok(Candidate {
            request: Request { source: format!("{}/{name}", opened.name), ..Request::default() },
            ..candidate
        })
    }

    fn take_offer(&self, opened: &Opened, offer: &Offer, ranges: &[VersionReq], alias: &Name) -> Result<Candidate> {
        if let Some(choice) = &offer.in_marketplace {
            let tree = if let Some(Place::Tree(source)) = &opened.place { Some(source) } else { None };
            return self.take_choice(tree, choice, Some(alias));
        }
        let request = opened
            .place
            .as_ref()
            .map_or_else(|| Request::written(&offer.source, "/".as_ref()), |place| place.locate(&offer.source))?;
        let source = Source::parse(&request.source, self.env)?;
        let pinned = Request {
            pick: offer.pick.clone(),
            format: offer.format,
            ..Request::of(source.clone().pinned(offer.commit.as_deref()))?
        };
        let candidate =
            self.resolve_unchecked(&pinned, if offer.version.is_some() { &[] } else { ranges }, Some(alias))?;
        Ok(if offer.commit.is_some() && offer.pick.is_none() { Candidate { source, ..candidate } } else { candidate })
    }
}

/// An offer with no version is whatever its source holds now.
fn best<'a>(index: &Index, offers: &'a [Offer], ranges: &[VersionReq]) -> Option<&'a Offer> {
    let is_revoked = |offer: &Offer| {
        offer.digest.is_some_and(|digest| index.revoked.digests.contains(&digest))
            || offer.signer.as_ref().is_some_and(|key| index.revoked.keys.contains(key))
    };
    let usable = offers.iter().filter(|offer| {
        !offer.yanked && !is_revoked(offer) && offer.version.as_ref().is_none_or(|version| fits(version, ranges))
    });
    usable.max_by_key(|offer| offer.version.as_ref().map(|version| (version.pre.is_empty(), version)))
}

fn not_listed(registry: Option<&str>, name: &str, opened: &[Arc<Opened>]) -> Error {
    let typed = registry.map_or(name.to_owned(), |registry| format!("{registry}/{name}"));
    let error = Error::new(Code::NotFound, format!("there is no folder or bundle `{typed}`, and no registry has it"));
    match text::nearest(name, opened.iter().flat_map(|opened| &opened.index.packs).map(|entry| &*entry.name)) {
        Some(near) => error.hint(format!("did you mean `{near}`?")),
        None if opened.is_empty() => error
            .hint(format!("for a repository on GitHub, write `github:{typed}`"))
            .hint(format!("for a registry, run `pack registry add {} ADDRESS`", registry.unwrap_or_default())),
        None => error.hint("a source is a folder, a bundle, a URL, `github:OWNER/REPO`, or a name from `pack search`"),
    }
}
