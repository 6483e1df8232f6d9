//! `pack trust`.

use serde_json::json;

use crate::cli::args::Trust;
use crate::cli::ui::{BAD, BOLD, Ui, plain};
use crate::error::Result;
use crate::install::Context;
use crate::manifest::versioned;
use crate::ops::trust;
use crate::state::trust::TrustedKey;

pub fn run(command: Trust, context: &Context<'_>, ui: &Ui) -> Result<u8> {
    match command {
        Trust::Add { name, key, packs } => {
            let trusted = trust::add(context, &name, &key.join(" "), &packs)?;
            for trusted in trusted.iter() {
                ui.line(format!("Trusting {name} ({}) for {}", trusted.key.fingerprint(), reach(trusted)));
            }
            let mut document = trusted.first().map(describe).unwrap_or_default();
            document["keys"] = trusted.iter().map(describe).collect();
            ui.finish(true, &document)
        }
        Trust::List => list(context, ui),
        Trust::Remove { which } => {
            let fingerprints = trust::remove(context, &which)?;
            for fingerprint in fingerprints.iter() {
                ui.line(format!("No longer trusting {fingerprint}"));
            }
            ui.finish(true, &json!({ "removed": fingerprints }))
        }
        Trust::Revoke { which } => {
            let (fingerprints, packs) = trust::revoke(context, &which)?;
            for fingerprint in fingerprints.iter() {
                ui.line(format!("Revoked {fingerprint}"));
            }
            for pack in &packs {
                let place =
                    pack.project.as_ref().map_or("globally".to_owned(), |project| format!("in {}", project.display()));
                ui.line(format!("Switched off {} {place}", versioned(&pack.name, &pack.version)));
            }
            ui.finish(true, &json!({ "revoked": fingerprints, "packs": packs }))
        }
    }
}

fn reach(trusted: &TrustedKey) -> String {
    if trusted.packs.is_empty() { "any pack".to_owned() } else { trusted.packs.join(", ") }
}

fn describe(trusted: &TrustedKey) -> serde_json::Value {
    json!({ "name": trusted.name, "fingerprint": trusted.key.fingerprint(), "key": trusted.key, "packs": trusted.packs })
}

fn list(context: &Context<'_>, ui: &Ui) -> Result<u8> {
    let trust = context.state()?.trust;
    let configured = context.config.trusted_publishers.iter().filter(|key| trust::revocation(&trust, key).is_none());
    let configured =
        configured.map(|key| TrustedKey { name: "config.toml".to_owned(), key: key.clone(), packs: Vec::new() });
    let by_policy = trust.policy.trusted_signers().map(|key| TrustedKey {
        name: "the policy".to_owned(),
        key: key.clone(),
        packs: Vec::new(),
    });
    let keys: Vec<_> = trust.keys.iter().cloned().chain(configured).chain(by_policy).collect();
    let trusted = keys.iter().map(|known| {
        vec![(BOLD, known.name.clone()), plain(known.key.fingerprint()), plain(format!("for {}", reach(known)))]
    });
    let rows: Vec<_> = trusted
        .chain(trust.revoked.iter().map(|fingerprint| vec![(BAD, "revoked".to_owned()), plain(fingerprint)]))
        .collect();
    if rows.is_empty() {
        ui.line("No publisher is trusted.");
    }
    ui.table(&[], &rows);
    ui.finish(true, &json!({ "trusted": keys.iter().map(describe).collect::<Vec<_>>(), "revoked": trust.revoked }))
}
