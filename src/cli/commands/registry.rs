//! `pack registry` and `pack search`.

use serde_json::json;

use super::publish::load_key;
use crate::cli::args::{Registry, Search};
use crate::cli::render;
use crate::cli::ui::{BOLD, DIM, Ui, plain};
use crate::error::{Code, Error, Result};
use crate::install::{DEFAULT_REGISTRY, Session};
use crate::state::registries;
use crate::{publish, text};

fn describe(registry: &registries::Registry) -> serde_json::Value {
    json!({ "name": registry.name, "source": registry.source, "signer": registry.key.map(|key| key.fingerprint()), "serial": registry.serial })
}

fn signer(registry: &registries::Registry) -> String {
    registry.key.map_or("unsigned".to_owned(), |key| format!("signed by {}", key.fingerprint()))
}

pub fn run(command: Registry, session: &Session<'_>, ui: &Ui) -> Result<u8> {
    match command {
        Registry::Add { name, source, key, trust } => {
            let (registry, packs) = session.add_registry(&name, &source, key.as_deref(), trust.as_deref())?;
            ui.line(format!("Added the registry {name}, with {}, {}", text::count(packs, "pack"), signer(&registry)));
            if registry.key.is_some() && key.or(trust).is_none() {
                ui.hint(
                    "compare that fingerprint with the one that its keeper gives out; no other key will be accepted",
                );
            }
            ui.finish(true, &describe(&registry))
        }
        Registry::List => {
            let added = session.state()?.registries;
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
            session.remove_registry(&name)?;
            ui.line(format!("Removed the registry {name}. The packs that came from it stay"));
            ui.finish(true, &json!({ "removed": name }))
        }
        Registry::Build { dir, key, expires } => {
            let keyless = || Error::new(Code::Usage, "an index must be signed").hint("add `--key FILE`");
            let key = load_key(key.as_deref(), session.env, ui)?.ok_or_else(keyless)?;
            let index = publish::registry::build(session, &session.env.resolve(&dir), &key, expires)?;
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

pub fn search(args: &Search, session: &Session<'_>, ui: &Ui) -> Result<u8> {
    let (found, failures) = session.search(&args.words, args.registry.as_deref())?;
    let row = |found: &crate::install::Found| {
        let description = text::shorten(found.description.lines().next().unwrap_or_default(), 90);
        vec![
            (BOLD, found.name.to_string()),
            plain(text::join(&found.version, "")),
            (DIM, found.registry.clone()),
            plain(description),
        ]
    };
    ui.table(&[], &found.iter().map(row).collect::<Vec<_>>());
    if found.is_empty() {
        ui.line("No pack matches.");
    }
    render::failures(ui, &failures);
    ui.finish(failures.is_empty(), &json!({ "packs": found, "failures": failures }))
}
