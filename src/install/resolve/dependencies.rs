//! The packs that other packs need: one version of each name in a scope, within every dependant's range.
//!
//! The newest version that fits is taken. No older version of a dependant is tried to make room.

use std::collections::{BTreeMap, BTreeSet};

use semver::VersionReq;

use super::candidate::Candidate;
use super::versions::fits;
use super::{Resolver, marketplace};
use crate::bundle::RelPath;
use crate::error::{Code, Error, Result};
use crate::manifest::{Dependency, Name};
use crate::pack::Format;
use crate::source::{GitSpec, Source};
use crate::state::{Release, Request, ScopeKey, State};
use crate::text;

const MAX_DEPENDENCIES: usize = 256;

/// One pack's need of another.
struct Demand {
    /// The packs that lead to it: from one that the user asked for, to the dependant.
    chain: Vec<Release>,
    dependency: Dependency,
}

impl Demand {
    fn explain(&self, name: &str) -> String {
        let range = self.dependency.version.as_deref().unwrap_or("*");
        let source = if self.dependency.is_in_marketplace() { "its marketplace" } else { &self.dependency.source };
        format!("{} needs {name} {range}, from {source}", text::join(&self.chain, " → "))
    }

    /// Where the dependency comes from. A path counts from the dependant, in the very commit that it came from.
    fn request(&self) -> Result<Request> {
        let (written, Some(dependant)) = (&self.dependency.source, self.chain.last()) else {
            return Ok(Request::default());
        };
        let from = Source::recorded(&dependant.source)?;
        let request = match (&from, written.starts_with('.')) {
            (Source::Git(spec), true) => {
                let joined = [&spec.folder, &dependant.recipe.folder, written].map(String::as_str).join("/");
                let folder = RelPath::fold(&joined)
                    .ok_or_else(|| Error::new(Code::Source, format!("`{written}` leads out of the repository")))?;
                let reference = dependant.commit.clone().or(spec.reference.clone());
                Request::of(Source::Git(GitSpec { folder, reference, ..spec.clone() }))?
            }
            (Source::Folder(folder), _) => Request::written(written, &folder.join(&dependant.recipe.folder))?,
            (Source::Bundle(file), _) => Request::written(written, file.parent().unwrap_or(file))?,
            (Source::Download(url), true) => Request::of(Source::Download(url.join(written)?))?,
            (Source::Git(_) | Source::Download(_), false)
            | (Source::Embedded(_) | Source::Npm(_) | Source::Pypi(_) | Source::Mcp(_) | Source::Inline(_), _) => {
                Request::written(written, "/".as_ref())?
            }
        };
        if request.registry_name().is_none() && Source::recorded(&request.source)?.is_local() && !from.is_local() {
            return Err(Error::new(
                Code::Source,
                format!("`{written}` is on this machine, and the pack that names it is not"),
            ));
        }
        Ok(request)
    }
}

fn ranges(demands: &[Demand]) -> Vec<VersionReq> {
    demands.iter().filter_map(|demand| demand.dependency.range()).collect()
}

fn conflict(name: &str, message: String, demands: &[Demand]) -> Error {
    demands
        .iter()
        .fold(Error::new(Code::DependencyConflict, message), |error, demand| error.cause(demand.explain(name)))
}

/// The packs that the scope would hold, by name.
struct Graph {
    releases: BTreeMap<String, Release>,
    /// The names of those that the user asked for, and that are on.
    roots: BTreeSet<String>,
}

impl Graph {
    fn of(state: &State, scope: &ScopeKey) -> Self {
        let uses = || state.uses_in(scope).iter().filter(|used| used.on);
        Self {
            releases: uses().map(|used| (used.name().to_owned(), used.intended().clone())).collect(),
            roots: uses().filter(|used| !used.is_dependency).map(|used| used.name().to_owned()).collect(),
        }
    }

    /// For each needed name, all that is asked of it.
    fn demands(&self) -> Result<BTreeMap<String, Vec<Demand>>> {
        let (mut demands, mut seen) = (BTreeMap::new(), BTreeSet::new());
        for root in self.roots.iter().map(|name| &self.releases[name]).filter(|root| !root.needs.is_empty()) {
            self.walk(&mut vec![root.clone()], &mut seen, &mut demands)?;
        }
        Ok(demands)
    }

    /// The first of `all` that no pack here meets. It fails if fetching another version could not mend that.
    fn first_unmet<'a>(&self, all: &'a BTreeMap<String, Vec<Demand>>) -> Result<Option<(&'a str, &'a [Demand])>> {
        for (name, demands) in all.iter().filter(|(name, _)| !self.roots.contains(*name)) {
            refuse_two_sources(name, demands)?;
        }
        let is_met = |name: &str, demands: &[Demand]| {
            self.releases.get(name).is_some_and(|found| fits(&found.version, &ranges(demands)))
        };
        let Some((name, demands)) = all.iter().find(|(name, demands)| !is_met(name, demands)) else { return Ok(None) };
        if self.roots.contains(name) {
            let message = format!("{} is not the version that another pack needs", self.releases[name]);
            let hint =
                format!("a scope has one version of {name}: add one that fits, together with the pack that needs it");
            return Err(conflict(name, message, demands).hint(hint));
        }
        Ok(Some((name, demands)))
    }

    /// Adds the demands of the last pack of `chain`, and of the packs that those lead to.
    fn walk(
        &self,
        chain: &mut Vec<Release>,
        seen: &mut BTreeSet<Name>,
        demands: &mut BTreeMap<String, Vec<Demand>>,
    ) -> Result<()> {
        let Some(dependant) = chain.last().cloned().filter(|last| seen.insert(last.name.clone())) else {
            return Ok(());
        };
        for (name, dependency) in &dependant.needs {
            if chain.iter().any(|earlier| *earlier.name == **name) {
                let message = format!("the dependencies form a cycle: {} → {name}", text::join(chain.iter(), " → "));
                return Err(
                    Error::new(Code::Cycle, message).hint("one of those packs' publishers must take a link out")
                );
            }
            demands
                .entry(name.clone())
                .or_default()
                .push(Demand { chain: chain.clone(), dependency: dependency.clone() });
            if let Some(needed) = self.releases.get(name) {
                chain.push(needed.clone());
                self.walk(chain, seen, demands)?;
                chain.pop();
            }
        }
        Ok(())
    }
}

/// A pack that is about to join the scope.
pub struct Incoming {
    pub release: Release,
    /// Whether it joins only because another pack needs it.
    pub is_dependency: bool,
}

/// Gives a pack of that name that fits the ranges, without going to its source; or `None`.
pub type Pinned<'a> = &'a dyn Fn(&str, &[VersionReq]) -> Result<Option<Candidate>>;

/// The packs that the scope lacks once `incoming` have joined it, and the names in `leaving` are no longer asked for.
pub fn dependencies(
    resolver: &Resolver<'_>,
    state: &State,
    scope: &ScopeKey,
    incoming: &[Incoming],
    leaving: &[String],
    pinned: Option<Pinned<'_>>,
) -> Result<Vec<Candidate>> {
    let mut graph = Graph::of(state, scope);
    graph.roots.retain(|name| !leaving.contains(name));
    for Incoming { release, is_dependency } in incoming {
        graph.roots.extend((!is_dependency).then(|| release.name.to_string()));
        graph.releases.insert(release.name.to_string(), release.clone());
    }
    let mut taken: BTreeMap<String, Candidate> = BTreeMap::new();
    // The plugins that no marketplace offers. The report names them, and their dependants are installed.
    let mut not_offered = BTreeSet::new();
    for _ in 0..MAX_DEPENDENCIES {
        let mut all = graph.demands()?;
        all.retain(|name, _| !not_offered.contains(name));
        let Some((name, demands)) = graph.first_unmet(&all)? else {
            taken.retain(|name, _| all.contains_key(name));
            return Ok(taken.into_values().collect());
        };
        let ranges = ranges(demands);
        // It may be only switched off, or be wanted back by a rollback.
        let mut kept =
            state.find_use(scope, name).into_iter().flat_map(|used| [&used.release].into_iter().chain(&used.previous));
        let stored = kept.find(|release| fits(&release.version, &ranges));
        let candidate = match (pinned.map_or(Ok(None), |pinned| pinned(name, &ranges))?, stored) {
            (Some(candidate), _) => candidate,
            (None, Some(release)) => Candidate::from_store(&resolver.context.stored, release)?,
            (None, None) => {
                let found = fetch(resolver, name, demands).map_err(|error| explain_failure(error, name, demands))?;
                let Some(candidate) = found else {
                    not_offered.insert(name.to_owned());
                    continue;
                };
                candidate
            }
        };
        graph.releases.insert(name.to_owned(), candidate.claimed_release());
        taken.insert(name.to_owned(), candidate);
    }
    Err(Error::new(Code::TooLarge, format!("the dependencies do not settle within the limit of {MAX_DEPENDENCIES}")))
}

/// The ranges that an update of `name` must stay within, and where its first dependant says that it comes from.
pub fn constraints(state: &State, scope: &ScopeKey, name: &str) -> Result<(Vec<VersionReq>, Option<Request>)> {
    let demands = Graph::of(state, scope).demands()?.remove(name).unwrap_or_default();
    Ok((ranges(&demands), with_source(&demands).next().map(Demand::request).transpose()?))
}

/// The demands that say where the pack comes from.
fn with_source(demands: &[Demand]) -> impl Iterator<Item = &Demand> {
    demands.iter().filter(|demand| !demand.dependency.is_in_marketplace())
}

/// `None` if only plugins need it, and none of their marketplaces has it.
fn fetch(resolver: &Resolver<'_>, name: &str, demands: &[Demand]) -> Result<Option<Candidate>> {
    let Some(request) = with_source(demands).next().map(Demand::request).transpose()? else {
        return fetch_from_marketplace(resolver, name, demands);
    };
    let request = Request { pick: (!resolver.choices(&request)?.is_empty()).then(|| name.to_owned()), ..request };
    let candidate = resolver.resolve(&request, &ranges(demands), Name::parse(name).as_ref())?;
    // apm lists a dependency by its address alone, and the importer has made a name of that.
    let is_named = demands.iter().filter_map(|demand| demand.chain.last()).any(|by| by.format != Format::Apm);
    if is_named && *candidate.pack.name != *name {
        return Err(Error::new(Code::InvalidPack, format!("that source holds {}, not {name}", candidate.pack.name)));
    } else if !fits(&candidate.pack.version, &ranges(demands)) {
        return Err(Error::new(Code::NoVersion, format!("{name} states no version, so no range can match it")));
    }
    Ok(Some(candidate))
}

fn fetch_from_marketplace(resolver: &Resolver<'_>, name: &str, demands: &[Demand]) -> Result<Option<Candidate>> {
    let dependants = demands.iter().filter_map(|demand| demand.chain.last());
    let mut requests = dependants.filter_map(|dependant| marketplace::find(resolver, dependant, name).transpose());
    let Some(request) = requests.next().transpose()? else { return Ok(None) };
    // The repository's tags are the marketplace's versions, not this plugin's.
    let candidate = resolver.resolve(&request, &[], Name::parse(name).as_ref())?;
    if !fits(&candidate.pack.version, &ranges(demands)) && !ranges(demands).is_empty() {
        let version =
            crate::manifest::declared(&candidate.pack.version).map_or("with no version".into(), ToString::to_string);
        return Err(Error::new(Code::NoVersion, format!("the marketplace offers {name} {version}")));
    }
    Ok(Some(candidate))
}

/// Adds to `error` which packs need `name`.
fn explain_failure(error: Error, name: &str, demands: &[Demand]) -> Error {
    match demands.first() {
        Some(first) if error.code != Code::NoVersion => error.within(first.explain(name)),
        _ => conflict(name, format!("no one version of {name} meets what is asked of it"), demands)
            .cause(error)
            .hint("update or remove one of the packs that need it"),
    }
}

/// Two spellings of a name in a registry may be one pack, so only addresses are compared.
fn refuse_two_sources(name: &str, demands: &[Demand]) -> Result<()> {
    let requests: Vec<_> =
        with_source(demands).filter(|_| demands.len() > 1).map(Demand::request).collect::<Result<_>>()?;
    let addresses = requests.iter().filter(|request| request.registry_name().is_none());
    let places =
        addresses.map(|request| Ok(Source::recorded(&request.source)?.identity())).collect::<Result<BTreeSet<_>>>()?;
    if places.len() > 1 {
        let error = conflict(name, format!("{name} is asked for from different sources"), demands);
        return Err(error.hint(format!("add the {name} that you want yourself, and it serves them all")));
    }
    Ok(())
}
