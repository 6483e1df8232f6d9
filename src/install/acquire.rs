//! From a source to a pack whose signatures hold. Whether to trust it is for `admit`.

use std::sync::Arc;

use super::Session;
use crate::bundle::Seal;
use crate::import::{self, Pack};
use crate::manifest::{Name, Problems};
use crate::reflex;
use crate::source::{Fetched, Fetcher, GitSpec, Source};
use crate::state::{Identity, Release};
use crate::sys::{Code, Context, Error, Result};

pub struct Candidate {
    pub pack: Arc<Pack>,
    pub seal: Option<Seal>,
    pub problems: Problems,
    pub source: Source,
    pub commit: Option<String>,
    /// Its name here, which `--as` can change.
    pub name: Name,
}

impl Candidate {
    /// Who it says that it is from.
    pub fn identity(&self) -> Identity {
        match (&self.source, &self.seal) {
            (Source::Embedded(_), _) => Identity::BuiltIn,
            (_, Some(seal)) => Identity::Key(seal.signer),
            (source, None) => Identity::Unsigned(source.identity()),
        }
    }

    pub fn release(&self, identity: Identity) -> Release {
        Release {
            name: self.name.clone(),
            declared_name: self.pack.name.clone(),
            version: self.pack.version.clone(),
            digest: self.pack.digest,
            identity,
            vouched_by: None,
            source: self.source.to_string(),
            commit: self.commit.clone(),
        }
    }
}

impl Session<'_> {
    pub fn acquire(&self, source: &Source, alias: Option<&Name>) -> Result<Candidate> {
        let fetch_and_read = || {
            let fetched = self.fetch(source)?;
            match (read(&fetched, alias), &fetched.source, fetched.version_tags.first()) {
                // Between releases, the default branch runs ahead of its signature.
                (Err(stale), Source::Git(spec), Some(tag))
                    if stale.code == Code::StaleSignature && spec.reference.is_none() =>
                {
                    let tagged = self.fetch(&Source::Git(GitSpec { reference: Some(tag.clone()), ..spec.clone() }));
                    let candidate = tagged
                        .and_then(|tagged| read(&tagged, alias))
                        .ok()
                        .filter(|candidate| candidate.seal.is_some())
                        .ok_or(stale)?;
                    self.dialog
                        .warn(&format!("the default branch has changed since it was signed, so the tag {tag} is used"));
                    Ok(Candidate { source: fetched.source.clone(), ..candidate })
                }
                (result, ..) => result,
            }
        };
        fetch_and_read().context(|| format!("cannot get a pack from `{}`", self.show(source)))
    }

    /// Gets the very bytes of an installed release again.
    pub fn reacquire(&self, release: &Release) -> Result<Arc<Pack>> {
        let mut source = Source::parse(&release.source, self.env)?;
        if let Source::Git(spec) = &mut source {
            spec.reference.clone_from(&release.commit);
        }
        let pack = self.acquire(&source, Some(&release.declared_name))?.pack;
        if pack.digest != release.digest {
            let error = Error::failed(format!("`{}` no longer holds {release} as it was installed", release.source));
            return Err(error.hint(format!("run `pack add {}` to take what it holds now", release.source)));
        }
        Ok(pack)
    }

    fn fetch(&self, source: &Source) -> Result<Fetched> {
        let wired =
            if let Source::Folder(folder) = source { super::wired_paths(self.env, folder) } else { Default::default() };
        Fetcher {
            env: self.env,
            progress: self.dialog,
            offline: self.offline,
            may_prompt: self.dialog.is_interactive(),
            wired,
        }
        .fetch(source)
    }

    pub fn show(&self, source: &Source) -> String {
        match source {
            Source::Folder(path) | Source::Bundle(path) => self.env.show(path),
            other => other.to_string(),
        }
    }
}

fn read(fetched: &Fetched, alias: Option<&Name>) -> Result<Candidate> {
    let mut tree = import::load_tree(&fetched.listing)?;
    let seal = Seal::verify(&mut tree)?;
    let mut problems = Problems::default();
    let pack =
        import::read(tree, seal.as_ref(), alias.cloned().or_else(|| fetched.source.default_name()), &mut problems)?;
    reflex::check(&pack, false, &mut problems);
    let name = alias.unwrap_or(&pack.name).clone();
    Ok(Candidate {
        pack: Arc::new(pack),
        seal,
        problems,
        source: fetched.source.clone(),
        commit: fetched.commit.clone(),
        name,
    })
}
