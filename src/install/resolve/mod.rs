//! From a request to one candidate: which registry entry, which version, and which of a source's packs.
//!
//! This stage fetches, and writes only to the cache.

mod candidate;
mod choices;
mod dependencies;
mod files;
#[cfg(test)]
pub mod fixtures;
mod folders;
mod from_registry;
mod marketplace;
mod versions;

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;

use semver::VersionReq;

pub use self::candidate::Candidate;
pub use self::dependencies::{Incoming, constraints, dependencies};
use self::files::Reading;
use self::folders::not_a_folder;
pub use self::versions::fits;
use self::versions::no_version;
use super::context::Context;
use super::fetch::{self, Sources};
use super::registry::Registries;
use crate::error::{Code, Context as _, Error, Result};
use crate::import::choices::Choice;
use crate::manifest::{Level, Name, declared};
use crate::pack::{Pack, Recipe};
use crate::source::{Fetched, GitSpec, Source};
use crate::state::{Release, Request};
use crate::sys::Digest;

/// Resolves the requests of one command, reading each source and registry once.
pub struct Resolver<'a> {
    pub context: &'a Context<'a>,
    pub sources: Sources<'a>,
    pub registries: Registries<'a>,
    /// The packs that each source lists, by the source's spelling.
    offered: RefCell<HashMap<String, Rc<[Choice]>>>,
}

impl<'a> Resolver<'a> {
    pub fn new(context: &'a Context<'a>) -> Self {
        Self {
            context,
            sources: Sources::new(context),
            registries: Registries::new(context),
            offered: RefCell::default(),
        }
    }

    /// The best version within the request's range and `also`. It fails if the pack has errors.
    pub fn resolve(&self, request: &Request, also: &[VersionReq], alias: Option<&Name>) -> Result<Candidate> {
        let candidate = self.resolve_with_problems(request, also, alias)?;
        let subject = format!("the pack in `{}`", fetch::show(self.context.env, &candidate.source));
        candidate.problems.refuse(&[Level::Error], &subject)?;
        Ok(candidate)
    }

    /// Like `resolve`, but a pack's errors are left among its `problems`.
    #[tracing::instrument(name = "resolve", level = "debug", skip_all)]
    pub fn resolve_with_problems(
        &self,
        request: &Request,
        also: &[VersionReq],
        alias: Option<&Name>,
    ) -> Result<Candidate> {
        if request.link {
            self.check_link(&request.source)?;
        }
        let ranges: Vec<_> = request.range.iter().chain(also).cloned().collect();
        let (mut candidate, is_tagged) = match request.registry_name() {
            Some((registry, name)) => (from_registry::resolve(self, registry, name, &ranges, alias)?, false),
            None => {
                let typed = Source::parse(&request.source, self.context.env)?;
                let source = self.at_best_tag(typed.clone(), &ranges)?;
                let mut candidate = choices::resolve(self, &source, request, alias)?;
                // Only git's own spelling is kept, which has settled where a browser address's branch ends.
                if source != typed || !matches!(typed, Source::Git(_)) {
                    candidate.request.source.clone_from(&request.source);
                }
                (candidate, source != typed)
            }
        };
        // A tag speaks for a pack that has no version of its own.
        let version = &candidate.pack.version;
        let goes_by_tag = is_tagged && declared(version).is_none();
        if !fits(version, &ranges) && !goes_by_tag {
            return Err(no_version(&candidate.name, &ranges, [version.clone()].into_iter()));
        }
        tracing::debug!(pack = %candidate.name, %version, digest = %candidate.pack.digest.short(), "resolved");
        (candidate.request.range, candidate.request.format) = (request.range.clone(), request.format);
        candidate.request.link = request.link;
        Ok(candidate)
    }

    /// The packs of a source that has several. Empty for any other request.
    pub fn choices(&self, request: &Request) -> Result<Vec<Choice>> {
        if request.registry_name().is_some() {
            return Ok(Vec::new());
        }
        let source = Source::parse(&request.source, self.context.env)?;
        let choices = choices::of(self, &self.at_best_tag(source, request.range.as_slice())?, request.format)?;
        Ok(if choices.len() > 1 { choices.to_vec() } else { Vec::new() })
    }

    /// Before the packs `names` of one source are resolved, fetches their files in one go, and warns of skills that are
    /// in none of its packs. With no names, it is about the source's only pack.
    pub fn prepare(&self, request: &Request, names: &[String]) -> Result<()> {
        if request.registry_name().is_some() {
            return Ok(());
        }
        let source = Source::parse(&request.source, self.context.env)?;
        choices::prepare(self, &self.at_best_tag(source, request.range.as_slice())?, request.format, names)
    }

    /// The pack at exactly this source.
    pub fn read(&self, source: &Source, recipe: &Recipe, alias: Option<&Name>) -> Result<Candidate> {
        self.read_or_last_release(source, recipe, alias).context(|| fetch::cannot_get(self.context.env, source))
    }

    /// Fails unless `source` is a folder that may be linked.
    pub fn check_link(&self, source: &str) -> Result<()> {
        self.context.policy.refuse_links()?;
        match Source::parse(source, self.context.env) {
            Ok(Source::Folder(_)) => Ok(()),
            Ok(other) => Err(not_a_folder(&fetch::show(self.context.env, &other))),
            Err(error) if error.code == Code::NotFound => {
                Err(Error::new(Code::NotFound, format!("there is no folder `{source}`"))
                    .hint("only a folder on this machine can be linked"))
            }
            Err(error) => Err(error),
        }
    }

    /// Like `read`, for a folder that is linked.
    fn read_linked(&self, source: &Source, recipe: &Recipe, alias: Option<&Name>) -> Result<Candidate> {
        let read = self.sources.fetch(source).and_then(|fetched| self.load(&fetched, recipe, alias, Reading::Unsigned));
        read.context(|| fetch::cannot_get(self.context.env, source))
    }

    /// Whether the files in `folder` are no longer those of `release`. They are hashed, and not imported.
    pub fn has_changed(&self, folder: &Source, release: &Release) -> Result<bool> {
        let now = files::load(self.context, &*self.sources.fetch(folder)?, &release.recipe, Reading::Whole)?.tree;
        Ok(folders::differ(&self.context.stored.whole(release)?.tree, &now))
    }

    /// Like `read`, for a pack whose `digest` is on record. If no reading of the source gives that, it is `read`.
    pub fn read_again(&self, source: &Source, recipe: &Recipe, name: &Name, digest: Digest) -> Result<Candidate> {
        let whole = self.read(source, recipe, Some(name));
        let is_it = |candidate: &Candidate| candidate.pack.digest == digest;
        // A signed pack has one reading, and a source that cannot be reached has none.
        let is_settled = whole.as_ref().is_ok_and(|candidate| is_it(candidate) || candidate.seal.is_some());
        let Some(fetched) = self.sources.known(source).filter(|_| !is_settled) else { return whole };
        let mut others =
            Reading::OTHERS.into_iter().filter_map(|reading| self.load(&fetched, recipe, Some(name), reading).ok());
        others.find(is_it).map_or(whole, Ok)
    }

    fn load(&self, fetched: &Fetched, recipe: &Recipe, alias: Option<&Name>, reading: Reading) -> Result<Candidate> {
        // An archive that is signed as a whole is read as it is.
        let (recipe, reading) =
            if fetched.signature.is_some() { (&Recipe::default(), Reading::AsCommitted) } else { (recipe, reading) };
        let loaded = files::load(self.context, fetched, recipe, reading)?;
        Candidate::read(fetched, loaded, recipe, alias, &self.context.sigstore_root())
    }

    /// Gets the very bytes of an installed release again.
    pub fn refetch(&self, release: &Release) -> Result<Arc<Pack>> {
        let source = Source::parse(&release.source, self.context.env)?.pinned(release.commit.as_deref());
        let pack = self.read_again(&source, &release.recipe, &release.declared_name, release.digest)?.pack;
        if pack.digest != release.digest {
            let error = Error::failed(format!("`{}` no longer holds {release} as it was installed", release.source));
            return Err(error.hint(format!("run `pack update {}` to take what it holds now", release.name)));
        }
        Ok(pack)
    }

    /// Between releases the default branch runs ahead of its signature. The newest version tag is read then.
    fn read_or_last_release(&self, source: &Source, recipe: &Recipe, alias: Option<&Name>) -> Result<Candidate> {
        let fetched = self.sources.fetch(source)?;
        let stale = match self.load(&fetched, recipe, alias, Reading::Whole) {
            Err(error) if error.code == Code::StaleSignature => error,
            result => return result,
        };
        let newest = fetched.version_tags.iter().find(|tag| tag.version.pre.is_empty());
        let (Source::Git(spec @ GitSpec { reference: None, .. }), Some(tag)) = (&fetched.source, newest) else {
            return Err(stale);
        };
        let tagged = self.sources.fetch(&Source::Git(GitSpec { reference: Some(tag.name.clone()), ..spec.clone() }));
        let candidate = tagged.and_then(|tagged| self.load(&tagged, recipe, alias, Reading::Whole)).ok();
        let candidate = candidate.filter(|candidate| candidate.seal.is_some()).ok_or(stale)?;
        let warning = format!("the default branch has changed since it was signed, so the tag {} is used", tag.name);
        self.context.progress.warn(&warning);
        Ok(Candidate { source: fetched.source.clone(), request: Request::of(fetched.source.clone())?, ..candidate })
    }

    /// Points a repository at its newest tag within `ranges`. One with no version tags stays at its default branch.
    fn at_best_tag(&self, source: Source, ranges: &[VersionReq]) -> Result<Source> {
        let (Source::Git(spec @ GitSpec { reference: None, .. }), [_, ..]) = (&source, ranges) else {
            return Ok(source);
        };
        let tags = self.sources.version_tags(spec)?;
        match tags.iter().find(|tag| fits(&tag.version, ranges)) {
            Some(tag) => Ok(Source::Git(GitSpec { reference: Some(tag.name.clone()), ..spec.clone() })),
            None if tags.is_empty() => Ok(source),
            None => {
                let versions = tags.into_iter().map(|tag| tag.version);
                Err(no_version(&fetch::show(self.context.env, &source), ranges, versions))
            }
        }
    }
}
