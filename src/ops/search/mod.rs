//! `pack search`: the registries, and beside them two public lists.

mod asking;
mod cache;
mod public;

use semver::Version;
use serde::Serialize;
use strum::IntoEnumIterator;

use self::asking::Asking;
pub use self::asking::Unanswered;
use self::public::{Entry, MARKETPLACE, PublicList};
use super::revocations::with_resolver;
use super::steps::Shorthand;
use crate::error::{Code, Error, Result};
use crate::install::Context;
use crate::install::registry::index::ListedPack;
use crate::install::registry::{DEFAULT_REGISTRY, OpenRegistry};
use crate::install::report::Failure;
use crate::source::{self, Source};
use crate::state::registries::Registry;
use crate::text;

#[derive(Default, Serialize)]
pub struct Found {
    /// The best first.
    pub packs: Vec<SearchHit>,
    /// The registries that could not be read.
    pub failures: Vec<Failure>,
    pub unanswered: Vec<Unanswered>,
}

#[derive(Serialize)]
pub struct SearchHit {
    pub registry: String,
    pub name: String,
    pub version: Option<Version>,
    pub description: String,
    pub signer: Option<String>,
    /// The command line that installs it.
    pub install: String,
    /// `None` for an entry of a registry.
    #[serde(skip)]
    list: Option<PublicList>,
}

/// Finds the entries that have every word in their name or description. `only` names the one place to ask.
pub fn search(context: &Context<'_>, words: &[String], only: Option<&str>) -> Result<Found> {
    let words: Vec<_> = words.iter().flat_map(|word| word.split_whitespace()).map(str::to_lowercase).collect();
    let has_all = |name: &str, description: &str| {
        let text = format!("{name} {description}").to_lowercase();
        words.iter().all(|word| text.contains(word))
    };
    let added = context.state()?.registries;
    let lists = lists_to_ask(context, &added, only, !words.is_empty())?;
    let asked = lists.into_iter().map(|list| Asking::start(context, list, &words)).collect::<Result<Vec<_>>>()?;

    let mut found = Found::default();
    for (name, opened) in with_resolver(context, |resolver| resolver.registries.open_all(&resolver.sources, only))? {
        match opened {
            Ok(registry) => {
                let matches = registry.index.packs.iter().filter(|entry| has_all(&entry.name, &entry.description));
                found.packs.extend(matches.filter_map(|entry| registry_hit(context, &added, &registry, entry)));
            }
            Err(error) => found.failures.push(Failure { name, error }),
        }
    }
    let marketplace = shortest_spelling(context, MARKETPLACE)?;
    for asking in asked {
        let list = asking.list;
        let (mut entries, unanswered) = asking.finish();
        // The default registry names a few of the marketplace's plugins.
        let is_shown = |entry: &Entry| {
            entry.pick.is_some()
                && found.packs.iter().any(|hit| hit.registry == DEFAULT_REGISTRY && hit.name == entry.name)
        };
        entries.retain(|entry| {
            has_all(&searched_name(entry), &entry.description) && is_allowed(context, &entry.source) && !is_shown(entry)
        });
        found.packs.extend(entries.into_iter().map(|entry| public_hit(list, entry, marketplace)));
        match unanswered {
            Some(Unanswered { name, error, cache_age_seconds: None }) if only.is_some() => {
                found.failures.push(Failure { name, error });
            }
            other => found.unanswered.extend(other),
        }
    }
    found.packs.sort_by_cached_key(|hit| hit.rank(&words));
    Ok(found)
}

/// The public lists to search. They have thousands of entries, so with no words only one that is named is asked.
fn lists_to_ask(
    context: &Context<'_>,
    added: &[Registry],
    only: Option<&str>,
    has_words: bool,
) -> Result<Vec<PublicList>> {
    match only {
        Some(only) if only == DEFAULT_REGISTRY || added.iter().any(|registry| *registry.name == *only) => {
            Ok(Vec::new())
        }
        Some(only) => {
            PublicList::iter().find(|list| list.to_string() == only).map(|list| vec![list]).ok_or_else(|| {
                let registries =
                    added.iter().map(|registry| registry.name.to_string()).chain([DEFAULT_REGISTRY.to_owned()]);
                let known = text::join(registries.chain(PublicList::iter().map(|list| list.to_string())), ", ");
                Error::new(Code::NotFound, format!("there is no registry `{only}`")).hint(format!("there are: {known}"))
            })
        }
        None => {
            let is_of_use = |list: &PublicList| match list {
                PublicList::ClaudeMarketplace => {
                    is_allowed(context, MARKETPLACE) && added.iter().all(|registry| registry.source != MARKETPLACE)
                }
                PublicList::McpRegistry => true,
            };
            Ok(PublicList::iter().filter(|list| has_words && is_of_use(list)).collect())
        }
    }
}

fn is_allowed(context: &Context<'_>, source: &str) -> bool {
    Source::recorded(source).and_then(|source| context.policy.refuse_source(&source)).is_ok()
}

/// `source` without `github:`, if it means the same here.
fn shortest_spelling<'a>(context: &Context<'_>, source: &'a str) -> Result<&'a str> {
    let short = source.trim_start_matches("github:");
    Ok(if Shorthand::read(context, short)?.is_some() { short } else { source })
}

/// A server is found by its publisher too, but not by the prefix that all of GitHub's accounts share.
fn searched_name(entry: &Entry) -> String {
    let full_name = entry.source.strip_prefix("mcp:").unwrap_or_default();
    format!("{} {}", entry.name, full_name.trim_start_matches("io.github."))
}

/// `None` if every version of the entry is yanked or revoked.
fn registry_hit(
    context: &Context<'_>,
    added: &[Registry],
    registry: &OpenRegistry,
    entry: &ListedPack,
) -> Option<SearchHit> {
    let newest = registry.index.best_offer(entry, |_| true)?;
    let name = entry.name.to_string();
    // A built-in pack's name always wins. Any other may be a folder's too, or another registry's.
    let is_clear = registry.name == DEFAULT_REGISTRY
        && (source::built_in_names().any(|built_in| built_in == name)
            || (added.is_empty() && !context.env.cwd.join(&name).exists()));
    let source = if is_clear { name.clone() } else { format!("{}/{name}", registry.name) };
    Some(SearchHit {
        registry: registry.name.clone(),
        name,
        version: newest.version.clone(),
        description: entry.description.clone(),
        signer: newest.signer.clone(),
        install: format!("pack add {}", text::shell_quote(&source)),
        list: None,
    })
}

fn public_hit(list: PublicList, entry: Entry, marketplace: &str) -> SearchHit {
    let source = if entry.source == MARKETPLACE { marketplace } else { &entry.source };
    let pick = entry.pick.map(|pick| format!(" --pick {}", text::shell_quote(&pick))).unwrap_or_default();
    SearchHit {
        registry: list.to_string(),
        install: format!("pack add {}{pick}", text::shell_quote(source)),
        name: entry.name,
        version: entry.version.and_then(|version| Version::parse(&version).ok()),
        description: entry.description,
        signer: None,
        list: Some(list),
    }
}

impl SearchHit {
    /// Whether it is from one of the public lists.
    pub fn is_public(&self) -> bool {
        self.list.is_some()
    }

    /// Sorts the best first. Anyone can take any name in the MCP registry, so an exact one does not lead from there.
    fn rank(&self, words: &[String]) -> impl Ord + use<> {
        let name = self.name.to_lowercase();
        let is_exact = name == words.join("-");
        let leads = is_exact && self.list != Some(PublicList::McpRegistry);
        let missing = words.iter().filter(|word| !name.contains(*word)).count();
        let not_whole = words.iter().filter(|word| name.split(['-', '_', '.']).all(|part| part != *word)).count();
        // A description says early what its pack is about, and `preview` is no good match for `review`.
        let description = self.description.to_lowercase();
        let place_of = |word: &String| {
            description.split(|mark: char| !mark.is_alphanumeric()).position(|part| part.starts_with(word))
        };
        let described = words.iter().filter(|word| !name.contains(*word));
        let latest = described.map(|word| place_of(word).unwrap_or(usize::MAX)).max();
        (!leads, self.is_public(), missing, self.list, !is_exact, not_whole, latest, name, self.install.clone())
    }
}
