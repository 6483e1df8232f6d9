//! `pack registry add` and `remove`.

use super::{revocations, trust};
use crate::error::{Code, Context as _, Error, Result};
use crate::install::fetch::Sources;
use crate::install::registry::{self, DEFAULT_REGISTRY, Place};
use crate::install::{Context, apply};
use crate::manifest::Name;
use crate::state::registries::Registry;

/// Adds a registry, and returns it with the number of its packs.
///
/// With `key` or `fingerprint`, its index must be signed by that. Otherwise, only the key that signs it now
/// is accepted later.
pub fn add(
    context: &Context<'_>,
    name: &Name,
    typed: &str,
    key: Option<&str>,
    fingerprint: Option<&str>,
) -> Result<(Registry, usize)> {
    if **name == *DEFAULT_REGISTRY {
        return Err(Error::new(Code::Usage, "`default` is the built-in registry's name"));
    }
    let place = Place::parse(typed, context.env)?;
    let expected = key.map(|typed| trust::read_key(context.env, typed)).transpose()?;
    let (index, key) = registry::read_index(context, &Sources::new(context), &place, expected, 0)
        .context(|| format!("cannot use `{}` as a registry", place.spelling()))?;
    if fingerprint.is_some_and(|fingerprint| !key.is_some_and(|key| key.has_fingerprint(fingerprint))) {
        let found = key.map_or("nobody".to_owned(), |key| key.fingerprint());
        let message = format!("its index is signed by {found}, which is not the fingerprint given");
        return Err(Error::new(Code::UnknownPublisher, message));
    }
    let registry = Registry { name: name.clone(), source: place.spelling(), key, serial: index.serial };
    apply::change(context, |draft| {
        match draft.state.registries.iter_mut().find(|known| known.name == *name) {
            Some(known) if known.is_same(&registry) => known.serial = known.serial.max(index.serial),
            Some(_) => {
                return Err(
                    Error::new(Code::Usage, format!("there is a registry named {name}")).hint("remove it first")
                );
            }
            None => draft.state.registries.push(registry.clone()),
        }
        revocations::add_revocations(&mut draft.state, name, &index.revoked);
        Ok(())
    })?;
    revocations::switch_off_refused(context, &context.state()?)?;
    Ok((registry, index.packs.len()))
}

/// Removes a registry with its revocations. The packs that came from it stay.
pub fn remove(context: &Context<'_>, name: &str) -> Result<()> {
    let removed = apply::change(context, |draft| {
        draft.state.trust.withdrawn.remove(name);
        if draft.state.registries.extract_if(.., |registry| *registry.name == *name).count() == 0 {
            return Err(Error::new(Code::NotFound, format!("you have added no registry named `{name}`"))
                .hint("`pack registry list` shows them"));
        }
        Ok(())
    });
    removed.map(drop)
}
