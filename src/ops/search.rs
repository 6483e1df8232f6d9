//! `pack search`.

use semver::Version;
use serde::Serialize;

use super::revocations::with_resolver;
use crate::error::Result;
use crate::install::Context;
use crate::install::registry::OpenRegistry;
use crate::install::registry::index::ListedPack;
use crate::install::report::Failure;
use crate::manifest::Name;

#[derive(Serialize)]
pub struct SearchHit {
    pub registry: String,
    pub name: Name,
    pub version: Option<Version>,
    pub description: String,
    pub signer: Option<String>,
}

/// The entries that have every word in their name or description, and the registries that could not be read.
///
/// Those with the words in their name come first. `only` names the one registry to ask.
pub fn search(context: &Context<'_>, words: &[String], only: Option<&str>) -> Result<(Vec<SearchHit>, Vec<Failure>)> {
    let words: Vec<_> = words.iter().map(|word| word.to_lowercase()).collect();
    let has_all = |text: &str| words.iter().all(|word| text.contains(word));
    let (mut hits, mut failures) = (Vec::new(), Vec::new());
    for (name, opened) in with_resolver(context, |resolver| resolver.registries.open_all(&resolver.sources, only))? {
        match opened {
            Ok(registry) => {
                let matches =
                    |entry: &&ListedPack| has_all(&format!("{} {}", entry.name, entry.description.to_lowercase()));
                hits.extend(registry.index.packs.iter().filter(matches).filter_map(|entry| hit(&registry, entry)));
            }
            Err(error) => failures.push(Failure { name, error }),
        }
    }
    hits.sort_by_cached_key(|hit| (!has_all(&hit.name), hit.name.clone()));
    Ok((hits, failures))
}

/// `None` if every version of the entry is yanked or revoked.
fn hit(registry: &OpenRegistry, entry: &ListedPack) -> Option<SearchHit> {
    let newest = registry.index.best_offer(entry, |_| true)?;
    Some(SearchHit {
        registry: registry.name.clone(),
        name: entry.name.clone(),
        version: newest.version.clone(),
        description: entry.description.clone(),
        signer: newest.signer.clone(),
    })
}
