//! The values that a pack asks for: options and secrets.

use std::collections::{BTreeMap, BTreeSet};

use super::Session;
use crate::error::{Code, Context, Error, Result};
use crate::manifest::template::Reference;
use crate::manifest::{Manifest, Name};
use crate::pack::Pack;
use crate::process::SECRET_PREFIX;
use crate::state::consent::{self, Answer};
use crate::state::secrets::{self, Need};
use crate::state::{Options, Release, State, Use};
use crate::sys::Secret;
use crate::text;

#[derive(Clone)]
pub(super) struct GivenSecret {
    pub release: Release,
    pub need: Need,
    pub value: Secret,
}

pub(super) fn options_in_use(manifest: &Manifest) -> BTreeSet<&str> {
    let references = manifest.mcp.values().flat_map(consent::references);
    references.filter_map(|reference| if let Reference::Option(name) = reference { Some(name) } else { None }).collect()
}

/// The options that a pack declares or uses.
pub(super) fn option_names(manifest: &Manifest) -> BTreeSet<&str> {
    manifest.options.keys().map(String::as_str).chain(options_in_use(manifest)).collect()
}

/// Fails on an `--option` that none of `packs` has.
pub(super) fn check_options<'a>(given: &[(String, String)], packs: impl Iterator<Item = &'a Pack>) -> Result<()> {
    let known: BTreeSet<_> = packs.flat_map(|pack| option_names(&pack.manifest)).collect();
    let Some((name, _)) = given.iter().find(|(name, _)| !known.contains(name.as_str())) else { return Ok(()) };
    let hint = if known.is_empty() {
        "the pack has no options".to_owned()
    } else {
        format!("the options are: {}", text::join(known, ", "))
    };
    Err(Error::new(Code::Usage, format!("there is no option `{name}`")).hint(hint))
}

/// `AGENT_PACK_SECRET_<PACK>__<NAME>`, or without the pack.
pub(super) fn secret_variable(pack: Option<&str>, name: &str) -> String {
    let pack = pack.map(|pack| format!("{pack}__")).unwrap_or_default();
    format!("{SECRET_PREFIX}{pack}{name}").to_uppercase().replace('-', "_")
}

impl Session<'_> {
    /// Asks for the options that have neither a value nor a default, then checks what they make.
    pub(super) fn complete_options(&self, pack: &Pack, options: &mut Options) -> Result<()> {
        let manifest = &pack.manifest;
        for name in options_in_use(manifest) {
            if options.value(manifest, name).is_some() {
                continue;
            } else if !self.dialog.is_interactive() {
                let error =
                    Error::new(Code::MissingValue, format!("{} needs a value for `${{options.{name}}}`", pack.name));
                return Err(error.hint(format!("add `--option {name}=VALUE`")));
            }
            let title = manifest.options.get(name).and_then(|input| input.title.as_deref());
            let value = loop {
                match self.dialog.ask(title.unwrap_or(name))? {
                    value if value.is_empty() => self.dialog.warn(&format!("the option `{name}` has no default")),
                    value => break value,
                }
            };
            options.0.insert(name.to_owned(), value);
        }
        if let Some((name, _)) = options.0.iter().find(|(_, value)| value.contains(char::is_control)) {
            return Err(Error::new(Code::Usage, format!("the value of the option `{name}` holds a control character")));
        }
        let is_switch = |name: &String| {
            manifest
                .options
                .get(name)
                .is_some_and(|input| input.default.as_ref().is_some_and(serde_json::Value::is_boolean))
        };
        if let Some((name, value)) =
            options.0.iter().find(|(name, value)| is_switch(name) && Options::as_switch(value).is_none())
        {
            return Err(Error::new(Code::Usage, format!("the option `{name}` is true or false, not `{value}`")));
        }
        for (name, server) in &manifest.mcp {
            secrets::needs(server, manifest, options)
                .context(|| format!("the server `{name}` cannot work with these options"))?;
        }
        Ok(())
    }

    /// The secret that the environment gives. The short variable counts only when there is one pack.
    pub(super) fn secret_from_env(&self, pack: &str, name: &str, is_only_pack: bool) -> Option<Secret> {
        let short = || self.env.secret(&secret_variable(None, name)).filter(|_| is_only_pack);
        let given = self.env.secret(&secret_variable(Some(pack), name)).or_else(short)?;
        Some(Secret::new(given.expose().trim_end_matches(['\r', '\n'])))
    }

    pub(super) fn prompt_for_secret(
        &self,
        pack: &Name,
        manifest: &Manifest,
        name: &str,
        destinations: &[&str],
    ) -> Result<Secret> {
        let input = manifest.secrets.get(name);
        let title = input.and_then(|input| input.title.as_deref()).unwrap_or(name);
        input
            .and_then(|input| input.description.as_deref())
            .into_iter()
            .for_each(|description| self.dialog.status("Note", &format!("{title}: {description}")));
        loop {
            let value =
                self.dialog.ask_secret(&format!("{title} ({pack} gives it to {})", destinations.join(" and ")))?;
            if !value.expose().is_empty() || secrets::is_optional(manifest, name) {
                return Ok(value);
            }
            self.dialog.warn(&format!("the secret `{name}` cannot be empty; Ctrl-C stops, and changes nothing"));
        }
    }

    /// Gets each secret that an approved server needs and that is not stored for its destination.
    /// `holder` is the release whose stored secrets count.
    pub(super) fn gather_secrets(
        &self,
        state: &State,
        used: &Use,
        pack: &Pack,
        holder: &Release,
        is_only_pack: bool,
    ) -> Result<Vec<GivenSecret>> {
        let (release, options) = (used.intended(), used.intended_options());
        let mut wanted: BTreeMap<String, BTreeMap<String, bool>> = BTreeMap::new();
        for (name, server) in &pack.manifest.mcp {
            let will_run = used.waiting.is_none()
                && used.answer(&consent::server_item(pack, options, name, server)) == Answer::Approved;
            for need in secrets::needs(server, &pack.manifest, options)? {
                *wanted.entry(need.name).or_default().entry(need.destination).or_default() |= will_run;
            }
        }
        let mut given = Vec::new();
        for (name, destinations) in &wanted {
            let need = |destination: &str| Need { name: name.clone(), destination: destination.to_owned() };
            let give = |destination: &str, value: &Secret| GivenSecret {
                release: release.clone(),
                need: need(destination),
                value: value.clone(),
            };
            if let Some(value) = self.secret_from_env(&release.name, name, is_only_pack) {
                // It is kept for a server that is not approved yet only in a first install.
                let is_first = used.waiting.is_none()
                    && !state.secrets.iter().any(|record| record.belongs_to(holder) && record.need.name == *name);
                given.extend(
                    destinations
                        .iter()
                        .filter(|(_, will_run)| **will_run || is_first)
                        .map(|(destination, _)| give(destination, &value)),
                );
                continue;
            }
            let mut missing = Vec::new();
            for (destination, _) in destinations.iter().filter(|(_, will_run)| **will_run && !self.dry_run) {
                if state
                    .find_secret(holder, &need(destination))
                    .map(|record| record.read(&self.env.dirs))
                    .transpose()?
                    .flatten()
                    .is_none()
                {
                    missing.push(destination.as_str());
                }
            }
            if !missing.is_empty() && self.dialog.is_interactive() {
                let value = self.prompt_for_secret(&release.name, &pack.manifest, name, &missing)?;
                given.extend(missing.iter().map(|destination| give(destination, &value)));
            } else if !missing.is_empty() && !secrets::is_optional(&pack.manifest, name) {
                let mut error = Error::new(
                    Code::MissingValue,
                    format!("{} needs the secret `{name}`, to give to {}", release.name, missing.join(" and ")),
                );
                if let Some(other) = state.secrets.iter().find(|record| {
                    record.belongs_to(holder)
                        && record.need.name == *name
                        && !missing.contains(&&*record.need.destination)
                }) {
                    error = error.cause(format!("the stored one is only for {}", other.need.destination));
                }
                return Err(error
                    .hint(format!("run this in a terminal, or set {}", secret_variable(Some(&release.name), name))));
            }
        }
        Ok(given)
    }
}
