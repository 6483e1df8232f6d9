//! Getting the secrets that a pack's servers need, from the environment or from the user.

use std::collections::BTreeMap;
use std::time::Duration;

use crate::adapters::Pointer;
use crate::error::{Code, Error, Result};
use crate::install::consent::Consented;
use crate::install::consent::secrets::{GivenSecret, variable, wanted};
use crate::install::report::StoredSecret;
use crate::install::{Context, Target, apply};
use crate::manifest::Transport;
use crate::mcp::{self, Verdict};
use crate::ops::dialog::{Dialog, SecretQuestion};
use crate::pack::Pack;
use crate::state::consent::{self, Answer};
use crate::state::secrets::{self, Need, SecretRecord};
use crate::state::{Release, ScopeKey, State, Use};
use crate::sys::Secret;

/// How long a server may take to say whether it accepts a stored secret.
const RECHECK_LIMIT: Duration = Duration::from_secs(4);

/// Gets each secret that an approved server needs and that is not stored for its destination.
///
/// `secrets_of` is the release whose stored secrets count. `at_hand` gives a value that needs no question.
pub fn gather(
    context: &Context<'_>,
    dialog: &dyn Dialog,
    state: &State,
    used: &Use,
    pack: &Pack,
    secrets_of: &Release,
    at_hand: &dyn Fn(&str) -> Option<Secret>,
) -> Result<Vec<GivenSecret>> {
    let (release, mut given) = (used.intended(), Vec::new());
    for (name, destinations) in &wanted(used, pack)? {
        let stored: Vec<_> =
            state.secrets.iter().filter(|record| record.belongs_to(secrets_of) && record.need.name == *name).collect();
        let approved =
            destinations.iter().filter(|(_, will_run)| **will_run).map(|(destination, _)| destination.as_str());
        let (value, recipients) = if let Some(value) = at_hand(name) {
            // Only a first install stores the value for servers that are not approved yet too.
            let is_first = used.waiting.is_none() && stored.is_empty();
            (value, if is_first { destinations.keys().map(String::as_str).collect() } else { approved.collect() })
        } else {
            match without_value(context, &stored, approved)? {
                missing if missing.is_empty() => continue,
                missing if context.is_interactive => {
                    let question =
                        SecretQuestion { pack: &release.name, manifest: &pack.manifest, name, destinations: &missing };
                    (dialog.secret(&question)?, missing)
                }
                _ if secrets::is_optional(&pack.manifest, name) => continue,
                missing => return Err(missing_secret(&release.name, name, &missing, &stored)),
            }
        };
        given.extend(recipients.into_iter().map(|destination| GivenSecret {
            release: release.clone(),
            need: Need { name: name.clone(), destination: destination.to_owned() },
            value: value.clone(),
        }));
    }
    Ok(given)
}

/// A pack has one value of a secret for all its uses. So a token that came with a server, perhaps another account's, must not
/// take the place of one that another scope is using.
pub fn refuse_to_replace_shared(
    context: &Context<'_>,
    state: &State,
    scope: &ScopeKey,
    release: &Release,
    given: &BTreeMap<String, Secret>,
) -> Result<()> {
    let is_other = |(other, used): &(&ScopeKey, &Use)| {
        *other != scope && used.name() == &*release.name && used.release.is_same_pack(release)
    };
    let Some((other, used)) = state.uses().find(is_other).filter(|_| !given.is_empty() && !context.dry_run) else {
        return Ok(());
    };
    let pack = context.stored.selected(&used.release)?;
    let (needed, name) = (wanted(used, &pack)?, &release.name);
    for record in
        state.secrets.iter().filter(|record| record.belongs_to(release) && needed.contains_key(&record.need.name))
    {
        let (secret, Some(value)) = (&record.need.name, given.get(&record.need.name)) else { continue };
        if record.read(&context.env.dirs)?.is_some_and(|stored| stored != *value) {
            let place =
                other.folder().map_or("globally".to_owned(), |folder| format!("in {}", context.env.show(folder)));
            return Err(Error::new(Code::Conflict, format!("{name} is in use {place} with another `{secret}`")).hint(
                format!("give this server another name; or replace it for both with `pack secret set {name} {secret}`"),
            ));
        }
    }
    Ok(())
}

/// Those of `destinations` for which `stored` has no value. A dry run opens no keyring, and so misses none.
fn without_value<'a>(
    context: &Context<'_>,
    stored: &[&SecretRecord],
    destinations: impl Iterator<Item = &'a str>,
) -> Result<Vec<&'a str>> {
    let mut missing = Vec::new();
    for destination in destinations.filter(|_| !context.dry_run) {
        let record = stored.iter().find(|record| record.need.destination == destination);
        if record.map(|record| record.read(&context.env.dirs)).transpose()?.flatten().is_none() {
            missing.push(destination);
        }
    }
    Ok(missing)
}

fn missing_secret(pack: &str, name: &str, missing: &[&str], stored: &[&SecretRecord]) -> Error {
    let message = format!("{pack} needs the secret `{name}`, to give to {}", missing.join(" and "));
    let mut error = Error::new(Code::MissingValue, message);
    if let Some(other) = stored.iter().find(|record| !missing.contains(&&*record.need.destination)) {
        error = error.cause(format!("the stored one is only for {}", other.need.destination));
    }
    error.hint(format!("run this in a terminal, or set {}", variable(Some(pack), name)))
}

/// Stores secrets in a transaction of their own.
pub fn store_secrets(context: &Context<'_>, given: Vec<GivenSecret>) -> Result<Vec<StoredSecret>> {
    let report = apply::change(context, |draft| {
        draft.secrets = given;
        Ok(())
    })?;
    Ok(report.secrets)
}

/// A reinstall reuses the stored secrets. This asks for a new value wherever a remote server now turns one down.
pub fn replace_rejected(
    context: &Context<'_>,
    dialog: &dyn Dialog,
    target: &Target,
    pack: &Pack,
    Consented { used, secrets: given, .. }: &Consented,
) -> Result<Vec<StoredSecret>> {
    let (manifest, mut stored) = (&pack.manifest, Vec::new());
    if context.offline || context.dry_run || used.waiting.is_some() {
        return Ok(stored);
    }
    for (name, server) in manifest.mcp.iter().filter(|(_, server)| server.transport() != Transport::Stdio) {
        let mut reused = secrets::needs(server, manifest, &used.options)?;
        reused.retain(|need| given.iter().all(|given| given.need != *need));
        let is_approved = used.answer(&consent::server_item(pack, &used.options, name, server)) == Answer::Approved;
        if reused.is_empty() || !is_approved || !is_unauthorized(context, target, used.name(), name)? {
            continue;
        }
        for need in reused {
            let rejected = format!("{} rejects the stored secret `{}`", need.destination, need.name);
            if !context.is_interactive {
                context.progress.warn(&format!("{rejected}; run `pack secret set {} {}`", used.name(), need.name));
                continue;
            }
            context.progress.warn(&rejected);
            let destinations = &[need.destination.as_str()];
            let value =
                dialog.secret(&SecretQuestion { pack: used.name(), manifest, name: &need.name, destinations })?;
            stored.extend(store_secrets(context, vec![GivenSecret { release: used.release.clone(), need, value }])?);
        }
    }
    Ok(stored)
}

fn is_unauthorized(context: &Context<'_>, target: &Target, pack: &str, server: &str) -> Result<bool> {
    let command = Pointer::running(context.env)?.mcp(pack, server, target.key().folder());
    let folder = target.project().map_or(&context.env.home, |project| &project.root);
    Ok(mcp::probe(&command, folder, RECHECK_LIMIT, &[]).verdict == Verdict::Unauthorized)
}
