//! Changing stored secrets. No pointer holds one, so none of this rewires anything.

use std::collections::BTreeSet;
use std::time::Duration;

use super::inputs::{GivenSecret, secret_variable};
use super::report::StoredSecret;
use super::settle::Settled;
use super::{Session, Target, not_installed};
use crate::adapters::Pointer;
use crate::error::{Code, Error, Result};
use crate::manifest::Transport;
use crate::mcp::{self, Verdict};
use crate::pack::Pack;
use crate::state::consent::{self, Answer};
use crate::state::secrets::{self, Need};
use crate::state::{Release, Store};
use crate::sys::Secret;
use crate::text;

const RECHECK_LIMIT: Duration = Duration::from_secs(4);

impl Session<'_> {
    /// Sets a secret for the destinations of the scope that uses the pack here, or else of all scopes.
    /// `piped` reads the value when neither the environment nor a terminal can give it.
    pub fn set_secret(
        &self,
        pack_name: &str,
        name: &str,
        global: bool,
        piped: impl FnOnce() -> Result<Secret>,
    ) -> Result<Vec<StoredSecret>> {
        let state = self.state()?;
        let scope = self.scope_of(&state, pack_name, global);
        let uses = state
            .uses()
            .filter(|(key, used)| used.name() == pack_name && scope.as_ref().is_none_or(|scope| scope.key() == *key));
        let mut wanted: Vec<(Release, Need)> = Vec::new();
        let mut known = BTreeSet::new();
        let mut manifest = None;
        for (_, used) in uses {
            // A version that waits for review may send it elsewhere, and gets it only by asking.
            let (release, options) = (&used.release, &used.options);
            let pack = Store::new(&self.env.dirs).load(release)?;
            for server in pack.manifest.mcp.values() {
                let needs = secrets::needs(server, &pack.manifest, options)?;
                known.extend(needs.iter().map(|need| need.name.clone()));
                wanted.extend(needs.into_iter().filter(|need| need.name == name).map(|need| (release.clone(), need)));
            }
            manifest = Some(pack.manifest);
        }
        let (Some(manifest), Some((release, _))) = (&manifest, wanted.first()) else {
            return Err(match manifest {
                None if state.releases.iter().all(|release| &*release.name != pack_name) => {
                    not_installed(&state, pack_name)
                }
                None => Error::new(Code::NotFound, format!("{pack_name} is not in use"))
                    .hint(format!("`pack use {pack_name}` asks for its secrets")),
                Some(_) if known.is_empty() => Error::new(Code::NotFound, format!("{pack_name} uses no secrets")),
                Some(_) => Error::new(Code::NotFound, format!("{pack_name} has no secret `{name}`"))
                    .hint(format!("it has: {}", text::join(known, ", "))),
            });
        };
        let destinations: BTreeSet<_> = wanted.iter().map(|(_, need)| need.destination.as_str()).collect();
        let value = match self.secret_from_env(pack_name, name, true) {
            Some(value) => value,
            None if self.dialog.is_interactive() => {
                self.prompt_for_secret(&release.name, manifest, name, &Vec::from_iter(destinations))?
            }
            None => Some(piped()?).filter(|value| !value.expose().is_empty()).ok_or_else(|| {
                Error::new(Code::MissingValue, "no value was given")
                    .hint(format!("pipe it in, or set {}", secret_variable(Some(pack_name), name)))
            })?,
        };
        self.store_secrets(
            wanted
                .iter()
                .map(|(release, need)| GivenSecret {
                    release: release.clone(),
                    need: need.clone(),
                    value: value.clone(),
                })
                .collect(),
        )
    }

    fn store_secrets(&self, given: Vec<GivenSecret>) -> Result<Vec<StoredSecret>> {
        let report = self.change(|draft| {
            draft.secrets = given;
            Ok(())
        })?;
        Ok(report.secrets)
    }

    /// Deletes one secret of a pack, or all of them. Returns their names.
    pub fn remove_secrets(&self, pack: &str, name: Option<&str>) -> Result<BTreeSet<String>> {
        let mut removed = BTreeSet::new();
        self.change(|draft| {
            let records = draft
                .state
                .secrets
                .extract_if(.., |record| &*record.pack == pack && name.is_none_or(|name| name == record.need.name));
            removed.extend(records.map(|record| record.need.name));
            if removed.is_empty() {
                return Err(Error::new(Code::NotFound, format!("no such secret of {pack} is stored"))
                    .hint("`pack secret list` shows what is"));
            }
            Ok(())
        })?;
        Ok(removed)
    }

    /// A reinstall reuses the stored secrets, unless a server now turns them down.
    pub(super) fn replace_rejected_secrets(
        &self,
        target: &Target,
        pack: &Pack,
        settled: &Settled,
    ) -> Result<Vec<StoredSecret>> {
        let used = &settled.used;
        let mut stored = Vec::new();
        if self.offline || self.dry_run || used.waiting.is_some() {
            return Ok(stored);
        }
        for (name, server) in pack.manifest.mcp.iter().filter(|(_, server)| server.transport() != Transport::Stdio) {
            let mut reused = secrets::needs(server, &pack.manifest, &used.options)?;
            reused.retain(|need| settled.secrets.iter().all(|given| given.need != *need));
            if reused.is_empty()
                || used.answer(&consent::server_item(pack, &used.options, name, server)) != Answer::Approved
            {
                continue;
            }
            let command = Pointer::new(self.env, None)?.mcp(used.name(), name, target.key().folder());
            let folder = target.project().map_or(&self.env.home, |project| &project.root);
            if mcp::probe(&command, folder, RECHECK_LIMIT, &[]).verdict != Verdict::Unauthorized {
                continue;
            }
            for need in reused {
                let rejected = format!("{} rejects the stored secret `{}`", need.destination, need.name);
                if !self.dialog.is_interactive() {
                    self.dialog.warn(&format!("{rejected}; run `pack secret set {} {}`", used.name(), need.name));
                    continue;
                }
                self.dialog.warn(&rejected);
                let value =
                    self.prompt_for_secret(&used.release.name, &pack.manifest, &need.name, &[&need.destination])?;
                stored.extend(self.store_secrets(vec![GivenSecret { release: used.release.clone(), need, value }])?);
            }
        }
        Ok(stored)
    }
}
