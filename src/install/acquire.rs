//! From a source to a pack whose signatures hold. Whether to trust it is for `admit`.

use std::sync::Arc;

use super::Session;
use crate::bundle::Seal;
use crate::error::{Code, Context, Error, Result};
use crate::manifest::{Name, Problems};
use crate::pack::{LeftOut, Pack, Recipe, Selection};
use crate::source::{Fetched, Fetcher, GitSpec, Source};
use crate::state::{Identity, Release, Request, Store};
use crate::threads::locked;
use crate::{import, reflex};

pub struct Candidate {
    /// With all of its components.
    pub pack: Arc<Pack>,
    pub seal: Option<Seal>,
    pub problems: Problems,
    pub source: Source,
    pub commit: Option<String>,
    /// Its name here, which `--as` can change.
    pub name: Name,
    pub request: Request,
    pub recipe: Recipe,
    pub selection: Selection,
    /// Set if it is from the store, where it has been admitted before.
    pub stored: Option<Release>,
}

impl Candidate {
    /// Who it says that it is from.
    pub fn identity(&self) -> Identity {
        match (&self.stored, &self.source, &self.seal) {
            (Some(stored), ..) => stored.identity.clone(),
            (_, Source::Embedded(_), _) => Identity::BuiltIn,
            (.., Some(seal)) => Identity::Key(seal.signer()),
            (_, source, None) => Identity::Unsigned(source.identity()),
        }
    }

    pub fn release(&self, identity: Identity) -> Release {
        // A download's query may be a credential.
        let is_download = matches!(self.source, Source::Download(_)) && self.request.source.contains("://");
        let source =
            if is_download { self.request.source.split('?').next().unwrap_or_default() } else { &self.request.source };
        let (request, selection) =
            (Request { source: source.to_owned(), ..self.request.clone() }, self.selection.clone());
        if let Some(stored) = &self.stored {
            return Release { request, selection, ..stored.clone() };
        }
        Release {
            name: self.name.clone(),
            declared_name: self.pack.name.clone(),
            version: self.pack.version.clone(),
            digest: self.pack.digest,
            counter_signers: self
                .seal
                .iter()
                .flat_map(Seal::signers)
                .filter(|key| identity != Identity::Key(*key))
                .collect(),
            identity,
            vouched_by: None,
            source: self.source.to_string(),
            commit: self.commit.clone(),
            format: self.pack.format,
            needs: self.pack.manifest.dependencies.clone(),
            recipe: self.recipe.clone(),
            request,
            selection,
        }
    }

    /// With only the components that were chosen.
    pub fn chosen(&self) -> Arc<Pack> {
        self.selection.of(&self.pack)
    }
}

impl Session<'_> {
    pub fn acquire(&self, source: &Source, recipe: &Recipe, alias: Option<&Name>) -> Result<Candidate> {
        let fetch_and_read = || {
            let fetched = self.fetch(source)?;
            let newest = fetched.version_tags.iter().find(|tag| tag.version.pre.is_empty());
            match (read(&fetched, recipe, alias), &fetched.source, newest) {
                // Between releases, the default branch runs ahead of its signature.
                (Err(stale), Source::Git(spec), Some(tag))
                    if stale.code == Code::StaleSignature && spec.reference.is_none() =>
                {
                    let tagged =
                        self.fetch(&Source::Git(GitSpec { reference: Some(tag.name.clone()), ..spec.clone() }));
                    let candidate = tagged
                        .and_then(|tagged| read(&tagged, recipe, alias))
                        .ok()
                        .filter(|candidate| candidate.seal.is_some())
                        .ok_or(stale)?;
                    self.dialog.warn(&format!(
                        "the default branch has changed since it was signed, so the tag {} is used",
                        tag.name
                    ));
                    Ok(Candidate {
                        source: fetched.source.clone(),
                        request: Request::of(fetched.source.clone())?,
                        ..candidate
                    })
                }
                (result, ..) => result,
            }
        };
        fetch_and_read().context(|| self.cannot_get(source))
    }

    pub(super) fn cannot_get(&self, source: &Source) -> String {
        format!("cannot get a pack from `{}`", self.show(source))
    }

    /// Gets the very bytes of an installed release again.
    pub fn reacquire(&self, release: &Release) -> Result<Arc<Pack>> {
        let source = Source::parse(&release.source, self.env)?.pinned(release.commit.as_deref());
        let pack = self.acquire(&source, &release.recipe, Some(&release.declared_name))?.pack;
        if pack.digest != release.digest {
            let error = Error::failed(format!("`{}` no longer holds {release} as it was installed", release.source));
            return Err(error.hint(format!("run `pack update {}` to take what it holds now", release.name)));
        }
        Ok(pack)
    }

    pub fn stored_candidate(&self, release: &Release) -> Result<Candidate> {
        Ok(Candidate {
            pack: self.stored_pack(release)?,
            seal: None,
            problems: Problems::default(),
            source: Source::recorded(&release.source)?,
            commit: release.commit.clone(),
            name: release.name.clone(),
            request: release.request.clone(),
            recipe: release.recipe.clone(),
            selection: release.selection.clone(),
            stored: Some(release.clone()),
        })
    }

    /// With all of its components. One command reads each pack's index once.
    pub(super) fn stored_pack(&self, release: &Release) -> Result<Arc<Pack>> {
        let mut packs = locked(&self.memory.packs);
        if let Some(pack) = packs.get(&release.digest) {
            return Ok(Arc::clone(pack));
        }
        let pack = Arc::new(Store::new(&self.env.dirs).load_whole(release)?);
        packs.insert(release.digest, Arc::clone(&pack));
        Ok(pack)
    }

    /// One command sees each source at one moment.
    pub(super) fn fetch(&self, source: &Source) -> Result<Arc<Fetched>> {
        self.policy.refuse_source(source)?;
        self.fetch_unchecked(source)
    }

    pub(super) fn fetch_unchecked(&self, source: &Source) -> Result<Arc<Fetched>> {
        if let Some(fetched) = locked(&self.memory.fetched).get(&source.to_string()) {
            return Ok(Arc::clone(fetched));
        }
        let wired =
            if let Source::Folder(folder) = source { super::wired_paths(self.env, folder) } else { Default::default() };
        let fetched = Arc::new(Fetcher { wired, ..self.fetcher() }.fetch(source)?);
        locked(&self.memory.fetched)
            .extend([source, &fetched.source].map(|source| (source.to_string(), Arc::clone(&fetched))));
        Ok(fetched)
    }

    pub fn fetcher(&self) -> Fetcher<'_> {
        let may_prompt = self.dialog.is_interactive();
        Fetcher { env: self.env, progress: self.dialog, offline: self.offline, may_prompt, wired: Default::default() }
    }

    pub fn show(&self, source: &Source) -> String {
        match source {
            Source::Folder(path) | Source::Bundle(path) => self.env.show(path),
            other => other.to_string(),
        }
    }
}

fn read(fetched: &Fetched, recipe: &Recipe, alias: Option<&Name>) -> Result<Candidate> {
    // What is signed as a whole is read as it is.
    let recipe = if fetched.signature.is_some() { &Recipe::default() } else { recipe };
    let mut tree = import::load_tree(&fetched.listing, recipe)?;
    let seal = Seal::verify(&mut tree)?;
    let mut problems = Problems::default();
    let mut pack =
        import::read(tree, seal.as_ref(), alias.cloned().or_else(|| fetched.source.default_name()), &mut problems)?;
    reflex::check(&pack, false, &mut problems);
    let unsigned = import::choices::components_of(recipe).into_iter().filter(|_| seal.is_some());
    let reason = "the pack's signature does not cover that";
    pack.left_out
        .extend(unsigned.map(|key| LeftOut { name: format!("the marketplace's `{key}`"), reason: reason.into() }));
    let whole =
        fetched.signature.as_ref().map(|signature| Seal::of_archive(signature, &pack.name, &pack.version, &pack.tree));
    Ok(Candidate {
        name: alias.unwrap_or(&pack.name).clone(),
        seal: seal.or(whole),
        pack: Arc::new(pack),
        problems,
        source: fetched.source.clone(),
        commit: fetched.commit.clone(),
        request: Request::of(fetched.source.clone())?,
        recipe: recipe.clone(),
        selection: Selection::default(),
        stored: None,
    })
}
