//! The options and secrets that a pack is tried with.

use std::collections::BTreeMap;

use crate::install::consent::{options, secrets as given};
use crate::manifest::Server;
use crate::manifest::template::Reference;
use crate::pack::Pack;
use crate::state::{Options, consent, secrets};
use crate::sys::{Env, Secret};

/// A value that is missing has a stand-in, so that the rest can be installed. Nothing that would be given one is run.
pub struct Values {
    pub options: Options,
    pub secrets: BTreeMap<String, Secret>,
    pub unset_options: Vec<String>,
    /// The secrets that have a stand-in, each with the variable that would give it.
    unset_secrets: BTreeMap<String, String>,
}

impl Values {
    /// From `--option`, which may also name a secret, and from the environment.
    pub fn gather(env: &Env, pack: &Pack, typed: &[(String, String)], is_only_pack: bool) -> Self {
        let manifest = &pack.manifest;
        let is_option = |name: &str| manifest.options.contains_key(name) || options::required(manifest).contains(name);
        let mut options = Options(typed.iter().filter(|(name, _)| is_option(name)).cloned().collect());
        let unset_options: Vec<_> = options::missing(manifest, &options).into_iter().map(str::to_owned).collect();
        for name in &unset_options {
            let start = format!("${{options.{name}}}");
            let is_address = manifest.mcp.values().flat_map(|server| &server.url).any(|url| url.starts_with(&start));
            // A number can stand for a host, a port or a word.
            options.0.insert(name.clone(), if is_address { "https://unset.invalid" } else { "1" }.to_owned());
        }
        let (mut found, mut unset_secrets) = (BTreeMap::new(), BTreeMap::new());
        for name in manifest.secrets.keys() {
            let typed = typed.iter().rfind(|(key, _)| key == name && !is_option(name));
            let typed = typed.map(|(_, value)| Secret::new(value));
            if let Some(value) = typed.or_else(|| given::from_env(env, &pack.name, name, is_only_pack)) {
                found.insert(name.clone(), value);
            } else if !secrets::is_optional(manifest, name) {
                found.insert(name.clone(), Secret::new("stand-in-for-a-secret"));
                unset_secrets.insert(name.clone(), given::variable((!is_only_pack).then_some(&*pack.name), name));
            }
        }
        Self { options, secrets: found, unset_options, unset_secrets }
    }

    /// Why what needs the secret `name` cannot be tested.
    pub fn lacks_secret(&self, name: &str) -> Option<String> {
        self.unset_secrets.get(name).map(|variable| format!("it needs the secret `{name}`; set {variable}"))
    }

    /// Why `server` cannot be tested with these values.
    pub fn lacking_for(&self, server: &Server) -> Option<String> {
        consent::references(server).find_map(|reference| match reference {
            Reference::Secret(name) => self.lacks_secret(name),
            Reference::Option(name) if self.unset_options.iter().any(|unset| unset == name) => {
                Some(format!("it needs the option `{name}`; add `--option {name}=VALUE`"))
            }
            _ => None,
        })
    }

    /// Whether `server` is given any secret.
    pub fn has_secret_for(&self, server: &Server) -> bool {
        consent::references(server).any(|it| matches!(it, Reference::Secret(name) if self.secrets.contains_key(name)))
    }
}
