//! A fetched pack whose signatures hold. Whether to trust its signers is for the `trust` stage.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::bundle::{Build, Seal, Signer, SigstoreRoot};
use crate::error::{Error, Result};
use crate::import::Loaded;
use crate::install::context::StoredPacks;
use crate::manifest::{Name, Problems};
use crate::pack::{LeftOut, Pack, Recipe, Selection};
use crate::source::{Fetched, Source};
use crate::state::{Identity, Release, Request};
use crate::sys::Secret;
use crate::{import, reflex};

pub struct Candidate {
    /// The pack with all of its components.
    pub pack: Arc<Pack>,
    /// The proof of its signatures. `None` if it is unsigned, or comes from the store.
    pub seal: Option<Seal>,
    /// Who built the npm package that it came from.
    pub provenance: Option<Box<Build>>,
    pub problems: Problems,
    /// The source's files that could not be taken, and so are not in its digest.
    pub passed_over: Vec<LeftOut>,
    pub source: Source,
    pub commit: Option<String>,
    /// Its name here, which `--as` can change.
    pub name: Name,
    /// What the user asked for, which an update follows.
    pub request: Request,
    pub recipe: Recipe,
    pub selection: Selection,
    /// Set if it comes from the store, and so has been trusted before.
    pub stored: Option<Release>,
    /// Whether the user has just written it out, or runs these very files already. It then needs no signature.
    pub is_users_own: bool,
    /// The values that came with it for its secrets.
    pub secrets: BTreeMap<String, Secret>,
}

impl Candidate {
    /// Verifies and imports the files that `recipe` has chosen of what was fetched.
    pub fn read(
        fetched: &Fetched,
        loaded: Loaded,
        recipe: &Recipe,
        alias: Option<&Name>,
        root: &SigstoreRoot,
    ) -> Result<Self> {
        let Loaded { mut tree, passed_over, known } = loaded;
        let seal = Seal::verify(&mut tree, root)?;
        let mut problems = Problems::default();
        let default_name = alias.cloned().or_else(|| fetched.source.default_name());
        // What was passed over may be why there is nothing to install.
        let explain = |error| {
            passed_over.iter().fold(error, |error: Error, part| error.cause(format!("{}: {}", part.name, part.reason)))
        };
        let mut pack = import::read_known(tree, seal.as_ref(), default_name, known, &mut problems).map_err(explain)?;
        pack.left_out.extend(passed_over.iter().cloned());
        reflex::check(&pack, false, &mut problems);
        if seal.is_some() {
            pack.left_out.extend(import::choices::components_of(recipe).into_iter().map(|key| LeftOut {
                name: format!("the marketplace's `{key}`"),
                reason: "the pack's signature does not cover that".into(),
            }));
        }
        let of_archive = |signature| Seal::of_archive(signature, &pack.name, &pack.version, &pack.tree);
        Ok(Self {
            name: alias.unwrap_or(&pack.name).clone(),
            seal: seal.or_else(|| fetched.signature.as_ref().map(of_archive)),
            provenance: fetched.provenance.clone(),
            pack: Arc::new(pack),
            problems,
            passed_over,
            source: fetched.source.clone(),
            commit: fetched.commit.clone(),
            request: Request::of(fetched.source.clone())?,
            recipe: recipe.clone(),
            selection: Selection::default(),
            stored: None,
            is_users_own: false,
            secrets: BTreeMap::new(),
        })
    }

    /// A release that is in the store already.
    pub fn from_store(stored: &StoredPacks, release: &Release) -> Result<Self> {
        Ok(Self {
            pack: stored.whole(release)?,
            seal: None,
            provenance: release.provenance.clone(),
            problems: Problems::default(),
            passed_over: Vec::new(),
            source: Source::recorded(&release.source)?,
            commit: release.commit.clone(),
            name: release.name.clone(),
            // Going back to a stored release never makes a link.
            request: Request { link: false, ..release.request.clone() },
            recipe: release.recipe.clone(),
            selection: release.selection.clone(),
            stored: Some(release.clone()),
            is_users_own: false,
            secrets: BTreeMap::new(),
        })
    }

    /// Who it says that it is from.
    pub fn identity(&self) -> Identity {
        match (&self.stored, &self.source, &self.seal) {
            (Some(stored), ..) => stored.identity.clone(),
            (_, Source::Embedded(_), _) => Identity::BuiltIn,
            (.., Some(seal)) => Identity::of(seal.signer()),
            (_, source, None) => Identity::Unsigned(source.identity()),
        }
    }

    /// Everyone who has signed it.
    pub fn signers(&self) -> impl Iterator<Item = &Signer> {
        self.seal.iter().flat_map(Seal::signers)
    }

    /// Its record, under the identity that it claims.
    pub fn claimed_release(&self) -> Release {
        self.release(self.identity())
    }

    /// Its record, under the identity that the `trust` stage has found.
    pub fn release(&self, identity: Identity) -> Release {
        let (mut request, selection) = (self.request.clone(), self.selection.clone());
        // A download's query may be a credential.
        if matches!(self.source, Source::Download(_)) && request.source.contains("://") {
            request.source.truncate(request.source.find('?').unwrap_or(request.source.len()));
        }
        if let Some(stored) = &self.stored {
            return Release { request, selection, ..stored.clone() };
        }
        let (own, others): (Vec<_>, _) = self.signers().cloned().partition(|signer| Identity::of(signer) == identity);
        Release {
            name: self.name.clone(),
            declared_name: self.pack.name.clone(),
            version: self.pack.version.clone(),
            digest: self.pack.digest,
            counter_signers: others,
            build: own.first().and_then(Signer::build).cloned().map(Box::new),
            provenance: self.provenance.clone(),
            identity,
            vouched_by: None,
            source: self.source.to_string(),
            commit: self.commit.clone(),
            format: self.pack.format,
            importer: self.pack.importer,
            needs: self.pack.manifest.dependencies.clone(),
            recipe: self.recipe.clone(),
            request,
            selection,
        }
    }

    /// The pack with only the selected components.
    pub fn selected(&self) -> Arc<Pack> {
        self.selection.of(&self.pack)
    }
}
