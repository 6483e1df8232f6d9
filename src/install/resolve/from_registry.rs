//! Resolving a name through the registries. An entry only points, so the pack is judged like any other.

use semver::VersionReq;

use super::candidate::Candidate;
use super::versions::{fits, no_version};
use super::{Resolver, choices};
use crate::error::{Code, Error, Result};
use crate::install::fetch;
use crate::install::registry::index::Offer;
use crate::install::registry::{OpenRegistry, Place};
use crate::manifest::Name;
use crate::source::Source;
use crate::state::Request;

pub(super) fn resolve(
    resolver: &Resolver<'_>,
    registry: Option<&str>,
    name: &str,
    ranges: &[VersionReq],
    alias: Option<&Name>,
) -> Result<Candidate> {
    let (registry, entry) = resolver.registries.find(&resolver.sources, registry, name)?;
    let listed = || entry.versions.iter().filter_map(|offer| offer.version.clone());
    let offer = registry.index.best_offer(&entry, |version| fits(version, ranges)).ok_or_else(|| {
        let any = [VersionReq::STAR];
        let error = no_version(name, if ranges.is_empty() { &any } else { ranges }, listed());
        if listed().any(|version| fits(&version, ranges)) {
            error.cause("those that would are yanked or revoked")
        } else {
            error
        }
    })?;
    let candidate = read_offer(resolver, &registry, offer, ranges, alias.unwrap_or(&entry.name))?;
    let is_another_pack =
        candidate.seal.is_some() && candidate.pack.name != entry.name && offer.in_marketplace.is_none();
    if is_another_pack || offer.digest.is_some_and(|digest| digest != candidate.pack.digest) {
        let source = fetch::show(resolver.context.env, &candidate.source);
        let message = format!("`{source}` does not hold the {name} that the registry {} lists", registry.name);
        return Err(Error::new(Code::DigestMismatch, message).hint("tell whoever keeps the registry"));
    }
    let request = Request { source: format!("{}/{name}", registry.name), ..Request::default() };
    Ok(Candidate { request, ..candidate })
}

fn read_offer(
    resolver: &Resolver<'_>,
    registry: &OpenRegistry,
    offer: &Offer,
    ranges: &[VersionReq],
    alias: &Name,
) -> Result<Candidate> {
    if let Some(choice) = &offer.in_marketplace {
        let tree = if let Some(Place::Tree(source)) = &registry.place { Some(source) } else { None };
        return choices::read(resolver, tree, choice, Some(alias));
    }
    let request = match &registry.place {
        Some(place) => place.locate(&offer.source)?,
        None => Request::written(&offer.source, "/".as_ref())?,
    };
    let source = Source::parse(&request.source, resolver.context.env)?;
    let at_commit = Request::of(source.clone().pinned(offer.commit.as_deref()))?;
    let pinned = Request { pick: offer.pick.clone(), format: offer.format, ..at_commit };
    let ranges = if offer.version.is_some() { &[] } else { ranges };
    let candidate = resolver.resolve_with_problems(&pinned, ranges, Some(alias))?;
    Ok(if offer.commit.is_some() && offer.pick.is_none() { Candidate { source, ..candidate } } else { candidate })
}
