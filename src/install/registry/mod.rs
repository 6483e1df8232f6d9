//! Registries: signed lists that give sources a name, and that can revoke keys and versions.

pub mod index;
mod place;

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;

use jiff::Timestamp;

use self::index::{Index, ListedPack, NAMESPACE, Offer};
pub use self::place::{MAX_INDEX_BYTES, Place};
use super::context::Context;
use super::fetch::Sources;
use crate::bundle::{self, PublicKey, Signer};
use crate::error::{Code, Context as _, Error, Result};
use crate::manifest::Problems;
use crate::pack::Recipe;
use crate::source::{self, Source};
use crate::state::registries::{Registry, Revocations};
use crate::{import, text};

/// The name of the registry in the binary.
pub const DEFAULT_REGISTRY: &str = "default";

/// A registry whose index has been read and checked.
pub struct OpenRegistry {
    pub name: String,
    /// `None` for the default one.
    pub place: Option<Place>,
    pub index: Index,
}

/// An index that is newer than the one on record. The state should take in its serial and revocations.
pub struct RegistryUpdate {
    /// The registry, with the new serial.
    pub registry: Registry,
    pub revoked: Revocations,
}

/// The registries that one command has opened.
pub struct Registries<'a> {
    context: &'a Context<'a>,
    opened: RefCell<HashMap<String, Result<Rc<OpenRegistry>>>>,
    default: OnceCell<Result<Rc<OpenRegistry>>>,
    updates: RefCell<Vec<RegistryUpdate>>,
}

impl<'a> Registries<'a> {
    pub fn new(context: &'a Context<'a>) -> Self {
        Self { context, opened: RefCell::default(), default: OnceCell::new(), updates: RefCell::default() }
    }

    /// What has been learned since the last call.
    pub fn take_updates(&self) -> Vec<RegistryUpdate> {
        self.updates.take()
    }

    pub fn open(&self, sources: &Sources<'_>, registry: &Registry) -> Result<Rc<OpenRegistry>> {
        let open = || {
            let place = Place::parse(&registry.source, self.context.env)?;
            let (index, key) = read_index(self.context, sources, &place, registry.key, registry.serial)?;
            // One that was added unsigned has no key to hold to, so it revokes nothing.
            if key == registry.key && index.serial > registry.serial {
                let registry = Registry { serial: index.serial, ..registry.clone() };
                self.updates.borrow_mut().push(RegistryUpdate { registry, revoked: index.revoked.clone() });
            }
            Ok::<_, Error>(Rc::new(OpenRegistry { name: registry.name.to_string(), place: Some(place), index }))
        };
        let mut opened = self.opened.borrow_mut();
        let entry = opened.entry(registry.name.to_string());
        entry.or_insert_with(|| open().context(|| format!("cannot use the registry {}", registry.name))).clone()
    }

    /// Opens the registry named `only`, or all of them. Each comes with its name.
    pub fn open_all(
        &self,
        sources: &Sources<'_>,
        only: Option<&str>,
    ) -> Result<Vec<(String, Result<Rc<OpenRegistry>>)>> {
        let is_wanted = |name: &str| only.is_none_or(|only| only == name);
        let added = self.context.state()?.registries.into_iter().filter(|registry| is_wanted(&registry.name));
        let added = added.map(|registry| (registry.name.to_string(), self.open(sources, &registry)));
        let default = || (DEFAULT_REGISTRY.to_owned(), self.default.get_or_init(|| default_registry(sources)).clone());
        Ok(added.chain(is_wanted(DEFAULT_REGISTRY).then(default)).collect())
    }

    /// The one entry for `name`. A registry that cannot be read stops the look-up, since it might have the name too.
    pub fn find(
        &self,
        sources: &Sources<'_>,
        only: Option<&str>,
        name: &str,
    ) -> Result<(Rc<OpenRegistry>, ListedPack)> {
        let with_hint = |error: Error| match only {
            None => error.hint(format!("to ask only another registry, write REGISTRY/{name}")),
            Some(_) => error,
        };
        let opened = self.open_all(sources, only)?.into_iter().map(|(_, opened)| opened.map_err(with_hint));
        let opened = opened.collect::<Result<Vec<_>>>()?;
        let entry_in = |registry: &Rc<OpenRegistry>| {
            let entry = registry.index.packs.iter().find(|entry| *entry.name == *name)?;
            Some((Rc::clone(registry), entry.clone()))
        };
        match &opened.iter().filter_map(entry_in).collect::<Vec<_>>()[..] {
            [found] => Ok(found.clone()),
            [] => Err(not_listed(only, name, &opened)),
            several => {
                let names = text::join(several.iter().map(|(registry, _)| format!("{}/{name}", registry.name)), " or ");
                Err(Error::new(Code::Ambiguous, format!("several registries have a pack named {name}"))
                    .hint(format!("write {names}")))
            }
        }
    }
}

/// Reads an index, which must be signed by `key` if there is one, and be no older than `serial`.
///
/// Returns the key that signs it too. An unsigned index is another tool's list, such as a marketplace.
pub fn read_index(
    context: &Context<'_>,
    sources: &Sources<'_>,
    place: &Place,
    key: Option<PublicKey>,
    serial: u64,
) -> Result<(Index, Option<PublicKey>)> {
    let (name, bytes, signature) = place.read(context, sources)?;
    let Some(signature) = signature else {
        if key.is_some() {
            return Err(Error::new(Code::SignatureVanished, "its index has no signature").hint("ask whoever keeps it"));
        }
        return Ok((Index::foreign(&name, &text::decode(&name, &bytes)?)?, None));
    };
    let signer = bundle::verify_in_namespace(&signature, &bytes, NAMESPACE).map_err(|why| {
        Error::new(Code::BadSignature, "the signature of its index is bad")
            .cause(why)
            .hint("if it is being published just now, try again")
    })?;
    if let Some(key) = key.filter(|key| *key != signer) {
        let message = format!("its index is signed by {}, not by {}", signer.fingerprint(), key.fingerprint());
        return Err(Error::new(Code::KeyChanged, message)
            .hint("if its keeper has changed keys, remove the registry and add it again"));
    } else if context.state()?.trust.is_revoked_here(&Signer::Key(signer)) {
        return Err(Error::new(Code::Revoked, "the key that signs its index is revoked"));
    }
    let index = Index::ours(&name, &bytes)?;
    let why_stale = match index.expires {
        _ if index.serial < serial => {
            format!("its index is older than one seen before: serial {}, after {serial}", index.serial)
        }
        Some(expires) if expires <= Timestamp::now() => format!("its index expired at {expires}"),
        None => "its index has no expiry".into(),
        Some(_) => return Ok((index, Some(signer))),
    };
    Err(Error::new(Code::StaleIndex, why_stale).hint("whoever keeps it must run `pack registry build` again"))
}

/// The list in the binary, and the built-in packs.
fn default_registry(sources: &Sources<'_>) -> Result<Rc<OpenRegistry>> {
    let mut index = Index::ours(DEFAULT_REGISTRY, include_bytes!("default.json"))?;
    for name in source::built_in_names() {
        let listing = &sources.fetch(&Source::Embedded(name.to_owned()))?.listing;
        let tree = import::load_tree(listing, &Recipe::default())?.tree;
        let pack = import::read(tree, None, None, &mut Problems::default())?;
        let offer = Offer {
            version: Some(pack.version),
            source: name.to_owned(),
            signer: Some("built-in".into()),
            ..Offer::default()
        };
        let description = pack.manifest.description.unwrap_or_default();
        index.packs.push(ListedPack { name: pack.name, description, versions: vec![offer] });
    }
    Ok(Rc::new(OpenRegistry { name: DEFAULT_REGISTRY.to_owned(), place: None, index }))
}

fn not_listed(registry: Option<&str>, name: &str, opened: &[Rc<OpenRegistry>]) -> Error {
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
