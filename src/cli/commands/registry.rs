//! `pack registry`.

use serde_json::json;

use super::keys::load_key;
use crate::cli::args::Registry;
use crate::cli::ui::{BOLD, Ui, plain};
use crate::error::{Code, Error, Result};
use crate::install::Context;
use crate::install::registry::DEFAULT_REGISTRY;
use crate::ops;
use crate::state::registries;
use crate::{publish, text};

fn describe(registry: &registries::Registry) -> serde_json::Value {
    json!({ "name": registry.name, "source": registry.source, "signer": registry.key.map(|key| key.fingerprint()), "serial": registry.serial })
}

fn signer(registry: &registries::Registry) -> String {
    registry.key.map_or("unsigned".to_owned(), |key| format!("signed by {}", key.fingerprint()))
}

pub fn run(command: Registry, context: &Context<'_>, ui: &Ui) -> Result<u8> {
    match command {
        Registry::Add { name, source, key, trust } => {
            let (registry, packs) = ops::registry::add(context, &name, &source, key.as_deref(), trust.as_deref())?;
            ui.line(format!("Added the registry {name}, with {}, {}", text::count(packs, "pack"), signer(&registry)));
            if registry.key.is_some() && key.or(trust).is_none() {
                ui.hint(
                    "compare that fingerprint with the one that its keeper gives out; no other key will be accepted",
                );
            }
            ui.finish(true, &describe(&registry))
        }
        Registry::List => {
            let added = context.state()?.registries;
            let rows = added.iter().map(|registry| {
                vec![(BOLD, registry.name.to_string()), plain(&registry.source), plain(signer(registry))]
            });
            ui.table(
                &[],
                &rows.chain([vec![(BOLD, DEFAULT_REGISTRY.to_owned()), plain("built into pack")]]).collect::<Vec<_>>(),
            );
            let default = json!({ "name": DEFAULT_REGISTRY, "source": null, "signer": "built-in", "serial": 0 });
            ui.finish(true, &json!({ "registries": added.iter().map(describe).chain([default]).collect::<Vec<_>>() }))
        }
        Registry::Remove { name } => {
            ops::registry::remove(context, &name)?;
            ui.line(format!("Removed the registry {name}. The packs that came from it stay"));
            ui.finish(true, &json!({ "removed": name }))
        }
        Registry::Build { dir, key, expires } => {
            let keyless = || Error::new(Code::Usage, "an index must be signed").hint("add `--key FILE`");
            let key = load_key(key.as_deref(), context.env, ui)?.ok_or_else(keyless)?;
            let index = publish::registry::build(context, &context.env.resolve(&dir), &key, expires)?;
            let (versions, until) =
                (index.packs.iter().map(|entry| entry.versions.len()).sum(), index.expires.unwrap_or_default());
            ui.line(format!(
                "Listed {} of {}, signed by {}",
                text::count(versions, "version"),
                text::count(index.packs.len(), "pack"),
                key.public.fingerprint()
            ));
            ui.line(format!("Build it again before {until}, when users stop accepting it"));
            ui.finish(true, &json!({ "packs": index.packs.len(), "versions": versions, "serial": index.serial, "expires": until, "signer": key.public.fingerprint() }))
        }
    }
}
