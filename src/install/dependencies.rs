//! The packs that other packs need: one version of each name in a scope, within every dependant's range.
//!
//! The newest version that fits is taken. No older version of a dependant is tried to make room.

use std::collections::{BTreeMap, BTreeSet};

use semver::VersionReq;

use super::land::Arrival;
use super::resolve::fits;
use super::{Allowances, Candidate, Draft, Session, Wishes};
use crate::bundle::RelPath;
use crate::error::{Code, Context, Error, Result};
use crate::manifest::{Dependency, Name};
use crate::source::{GitSpec, Source};
use crate::state::{Release, Request, ScopeKey, State};
use crate::text;

const MAX_DEPENDENCIES: usize = 256;

/// One pack's need of another.
struct Demand {
    /// From a pack that the user asked for, to the dependant.
    chain: Vec<Release>,
    dependency: Dependency,
}

impl Demand {
    fn explain(&self, name: &str) -> String {
        let range = self.dependency.version.as_deref().unwrap_or("*");
        format!("{} needs {name} {range}, from {}", text::join(&self.chain, " → "), self.dependency.source)
    }

    /// A path counts from the dependant, in the very commit that it came from.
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
            _ => Request::written(written, "/".as_ref())?,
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

/// What the scope would hold.
struct Picture {
    releases: BTreeMap<String, Release>,
    /// Those that the user asked for, and that are on.
    roots: BTreeSet<String>,
}

impl Picture {
    fn of(state: &State, scope: &ScopeKey) -> Self {
        let uses = || state.uses_in(scope).iter().filter(|used| used.on);
        Self {
            releases: uses().map(|used| (used.name().to_owned(), used.intended().clone())).collect(),
            roots: uses().filter(|used| !used.is_dependency).map(|used| used.name().to_owned()).collect(),
        }
    }

    fn demands(&self) -> Result<BTreeMap<String, Vec<Demand>>> {
        let (mut demands, mut seen) = (BTreeMap::new(), BTreeSet::new());
        for root in self.roots.iter().map(|name| &self.releases[name]).filter(|root| !root.needs.is_empty()) {
            self.walk(&mut vec![root.clone()], &mut seen, &mut demands)?;
        }
        Ok(demands)
    }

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

/// Gives a pack of that name that fits the ranges, without going to its source; or `None`.
pub(super) type Pinned<'a> = &'a dyn Fn(&str, &[VersionReq]) -> Result<Option<Candidate>>;

impl Session<'_> {
    /// `arrivals`, and after them whatever they need that the scope lacks.
    pub(super) fn with_dependencies(
        &self,
        state: &State,
        scope: &ScopeKey,
        mut arrivals: Vec<Arrival>,
        wishes: &Wishes,
        allowances: &Allowances,
    ) -> Result<Vec<Arrival>> {
        let incoming: Vec<_> = arrivals
            .iter()
            .map(|arrival| (arrival.candidate.release(arrival.candidate.identity()), arrival.is_dependency))
            .collect();
        let needed = self.dependencies(state, scope, &incoming, &[], &|_, _| Ok(None))?;
        let wishes = Wishes { selection: None, ..wishes.clone() };
        arrivals.extend(
            needed
                .into_iter()
                .map(|candidate| Arrival { is_dependency: true, ..Arrival::new(candidate, &wishes, allowances) }),
        );
        Ok(arrivals)
    }

    /// Each of `incoming` says whether it is only a dependency. `leaving` are the names that the user no longer asks for.
    pub(super) fn dependencies(
        &self,
        state: &State,
        scope: &ScopeKey,
        incoming: &[(Release, bool)],
        leaving: &[String],
        pinned: Pinned<'_>,
    ) -> Result<Vec<Candidate>> {
        let mut picture = Picture::of(state, scope);
        picture.roots.retain(|name| !leaving.contains(name));
        for (release, is_dependency) in incoming {
            picture.roots.extend((!is_dependency).then(|| release.name.to_string()));
            picture.releases.insert(release.name.to_string(), release.clone());
        }
        let mut taken: BTreeMap<String, Candidate> = BTreeMap::new();
        for _ in 0..MAX_DEPENDENCIES {
            let all = picture.demands()?;
            for (name, demands) in all.iter().filter(|(name, _)| !picture.roots.contains(*name)) {
                refuse_two_sources(name, demands)?;
            }
            let is_met = |name: &str, demands: &[Demand]| {
                picture.releases.get(name).is_some_and(|found| fits(&found.version, &ranges(demands)))
            };
            let Some((name, demands)) = all.iter().find(|(name, demands)| !is_met(name, demands)) else {
                return Ok(taken
                    .into_iter()
                    .filter(|(name, _)| all.contains_key(name))
                    .map(|(_, candidate)| candidate)
                    .collect());
            };
            if picture.roots.contains(name) {
                let error = conflict(
                    name,
                    format!("{} is not the version that another pack needs", picture.releases[name]),
                    demands,
                );
                return Err(error.hint(format!(
                    "a scope has one version of {name}: add one that fits, together with the pack that needs it"
                )));
            }
            // It may be only switched off, or be wanted back by a rollback.
            let mut stored = state
                .find_use(scope, name)
                .into_iter()
                .flat_map(|used| [&used.release].into_iter().chain(&used.previous));
            let stored = stored.find(|found| fits(&found.version, &ranges(demands)));
            let candidate = match (pinned(name, &ranges(demands))?, stored) {
                (Some(candidate), _) => candidate,
                (None, Some(release)) => self.stored_candidate(release)?,
                (None, None) => self.fetch_dependency(name, demands)?,
            };
            picture.releases.insert(name.clone(), candidate.release(candidate.identity()));
            taken.insert(name.clone(), candidate);
        }
        Err(Error::new(
            Code::TooLarge,
            format!("the dependencies do not settle within the limit of {MAX_DEPENDENCIES}"),
        ))
    }

    fn fetch_dependency(&self, name: &str, demands: &[Demand]) -> Result<Candidate> {
        let get = || {
            let request = demands.first().map(Demand::request).transpose()?.unwrap_or_default();
            let request =
                Request { pick: (!self.choices_of(&request)?.is_empty()).then(|| name.to_owned()), ..request };
            let candidate = self.resolve(&request, &ranges(demands), Name::parse(name).as_ref())?;
            if *candidate.pack.name != *name {
                return Err(Error::new(
                    Code::InvalidPack,
                    format!("that source holds {}, not {name}", candidate.pack.name),
                ));
            } else if !fits(&candidate.pack.version, &ranges(demands)) {
                return Err(Error::new(Code::NoVersion, format!("{name} states no version, so no range can match it")));
            }
            Ok(candidate)
        };
        match get() {
            Err(error) if error.code == Code::NoVersion => {
                let error =
                    conflict(name, format!("no one version of {name} meets what is asked of it"), demands).cause(error);
                Err(error.hint("update or remove one of the packs that need it"))
            }
            result => result.context(|| text::join(demands.iter().take(1).map(|demand| demand.explain(name)), "")),
        }
    }

    /// What an update of `name` must stay within, and where a dependency now comes from.
    pub(super) fn constraints(
        &self,
        state: &State,
        scope: &ScopeKey,
        name: &str,
    ) -> Result<(Vec<VersionReq>, Option<Request>)> {
        let demands = Picture::of(state, scope).demands()?.remove(name).unwrap_or_default();
        Ok((ranges(&demands), demands.first().map(Demand::request).transpose()?))
    }
}

/// Two spellings of a name in a registry may be one pack, so only addresses are compared.
fn refuse_two_sources(name: &str, demands: &[Demand]) -> Result<()> {
    let requests: Vec<_> = demands.iter().filter(|_| demands.len() > 1).map(Demand::request).collect::<Result<_>>()?;
    let addresses = requests.iter().filter(|request| request.registry_name().is_none());
    let places =
        addresses.map(|request| Ok(Source::recorded(&request.source)?.identity())).collect::<Result<BTreeSet<_>>>()?;
    if places.len() > 1 {
        let error = conflict(name, format!("{name} is asked for from different sources"), demands);
        return Err(error.hint(format!("add the {name} that you want yourself, and it serves them all")));
    }
    Ok(())
}

impl Draft {
    /// The packs of `scope` that need `name`.
    pub(super) fn dependants(&self, scope: &ScopeKey, name: &str, only_on: bool) -> Vec<String> {
        let uses = self.state.uses_in(scope).iter().filter(|used| used.on || !only_on);
        let needing =
            uses.filter(|used| [&used.release, used.intended()].iter().any(|release| release.needs.contains_key(name)));
        needing.map(|used| used.name().to_owned()).collect()
    }

    /// A dependency goes off with its last dependant, and is removed with it.
    pub(super) fn settle_orphans(&mut self) {
        loop {
            let uses = self.state.uses().filter(|(scope, used)| used.is_dependency && self.scopes.contains(scope));
            let mut orphans = uses.filter(|(scope, used)| self.dependants(scope, used.name(), used.on).is_empty());
            let Some((scope, name, is_on)) =
                orphans.next().map(|(scope, used)| (scope.clone(), used.name().to_owned(), used.on))
            else {
                return;
            };
            drop(orphans);
            if is_on && !self.dependants(&scope, &name, false).is_empty() {
                self.switch_off(&scope, &name);
            } else {
                self.drop_use(&scope, &name);
                self.drop_if_unused(&name);
            }
        }
    }
}
