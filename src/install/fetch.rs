//! Fetching sources, within the policy. One command sees each source at one moment.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use super::context::Context;
use super::receipts::wired_paths;
use crate::error::{Context as _, Result};
use crate::source::{Fetched, Fetcher, GitSpec, Source, VersionTag};
use crate::sys::Env;

/// The sources that one command has fetched.
pub struct Sources<'a> {
    context: &'a Context<'a>,
    fetched: RefCell<HashMap<String, Rc<Fetched>>>,
    tags: RefCell<HashMap<String, Vec<VersionTag>>>,
}

impl<'a> Sources<'a> {
    pub fn new(context: &'a Context<'a>) -> Self {
        Self { context, fetched: RefCell::default(), tags: RefCell::default() }
    }

    /// Fetches a pack's source, unless the policy forbids it.
    pub fn fetch(&self, source: &Source) -> Result<Rc<Fetched>> {
        self.context.policy.refuse_source(source)?;
        self.fetch_without_policy(source)
    }

    /// What this command has fetched for `source`.
    pub fn known(&self, source: &Source) -> Option<Rc<Fetched>> {
        self.fetched.borrow().get(&source.to_string()).cloned()
    }

    /// For a registry's index, since the policy limits only where packs come from.
    pub fn fetch_without_policy(&self, source: &Source) -> Result<Rc<Fetched>> {
        if let Some(fetched) = self.known(source) {
            return Ok(fetched);
        }
        let mut fetcher = fetcher(self.context);
        if let Source::Folder(folder) = source {
            fetcher.wired = wired_paths(self.context.env, folder);
        }
        let fetched = Rc::new(fetcher.fetch(source)?);
        let spellings = [source, &fetched.source].map(|source| (source.to_string(), Rc::clone(&fetched)));
        self.fetched.borrow_mut().extend(spellings);
        Ok(fetched)
    }

    /// The version tags of a repository, newest first.
    pub fn version_tags(&self, spec: &GitSpec) -> Result<Vec<VersionTag>> {
        let source = Source::Git(spec.clone());
        self.context.policy.refuse_source(&source)?;
        if let Some(tags) = self.tags.borrow().get(&source.to_string()) {
            return Ok(tags.clone());
        }
        let tags = fetcher(self.context).version_tags(spec).context(|| cannot_get(self.context.env, &source))?;
        self.tags.borrow_mut().insert(source.to_string(), tags.clone());
        Ok(tags)
    }
}

pub fn fetcher<'a>(context: &Context<'a>) -> Fetcher<'a> {
    let Context { env, progress, offline, is_interactive, .. } = *context;
    Fetcher {
        env,
        progress,
        offline,
        may_prompt: is_interactive,
        wired: Default::default(),
        sigstore_root: context.sigstore_root(),
    }
}

/// A source as the user would type it here.
pub fn show(env: &Env, source: &Source) -> String {
    match source {
        Source::Folder(path) | Source::Bundle(path) => env.show(path),
        other => other.to_string(),
    }
}

/// The first line of an error about `source`.
pub fn cannot_get(env: &Env, source: &Source) -> String {
    format!("cannot get a pack from `{}`", show(env, source))
}
