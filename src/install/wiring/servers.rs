//! Where an MCP server's entry goes.

use serde_json::Value;

use super::places::config_file;
use super::{Body, Job, Owner, Status, WiringBuilder, skipped};
use crate::adapters::{Agent, ConfigPlace, Mcp, Paths};
use crate::edit::Syntax;
use crate::error::Result;
use crate::files;
use crate::install::disk_view::Disk;
use crate::install::receipts::{Key, Part};
use crate::manifest::Server;
use crate::pack::CapabilityId;
use crate::state::{Project, ScopeKey};

/// The entry that is about to be placed.
struct Entry<'a> {
    agent: &'a Agent,
    mcp: &'a Mcp,
    capability: &'a CapabilityId,
    key: Key,
    value: Value,
}

impl WiringBuilder<'_> {
    /// Also gives, in `command`, what the agent's config runs for this server now.
    pub(super) fn place_server(
        &mut self,
        job: &Job<'_>,
        agent: &Agent,
        capability: &CapabilityId,
        server: &Server,
        command: &mut Option<Vec<String>>,
    ) -> Result<Status> {
        let name = &capability.name;
        let Some(mcp) = &agent.mcp else {
            return Ok(super::lacks(agent, "MCP servers"));
        };
        let paths = self.paths(job, agent);
        let own = mcp.project.iter().filter(|_| job.project.is_some()).map(|place| (place, true));
        let mut obstacle = format!("{} has no MCP servers in this scope", agent.name);
        for (place, is_own_scope) in own.chain(mcp.user.iter().map(|place| (place, job.project.is_none()))) {
            let Some(location) = paths.locate(&place.file) else { continue };
            let hider = place.hidden_by.as_ref().and_then(|other| paths.locate(other));
            if hider.map(|hider| self.disk.real_path(&hider.path)).is_some_and(|hider| hider.exists()) {
                continue;
            }
            let path = match self.usable(job, &location, None)? {
                Ok(path) => path,
                Err(why) => {
                    obstacle = why;
                    continue;
                }
            };
            let project = job.scope.folder().filter(|_| is_own_scope);
            let mut pointer = job.pointer.mcp(job.used.name(), name, project);
            pointer.extend(mcp.user_args.iter().filter(|_| project.is_none()).cloned());
            let plain = mcp.plain_entry(server, &job.pack.manifest, &job.used.options).filter(|_| is_own_scope);
            let keys = [paths.fill_keys(&place.keys), vec![name.clone()]].concat();
            let key = Key { path: path.clone(), part: Part::Entry(keys.clone()) };
            let entry =
                Entry { agent, mcp, capability, key, value: plain.unwrap_or_else(|| mcp.pointer_entry(&pointer)) };
            if let Some(clash) = self.clash(job, &entry)? {
                return Ok(skipped(clash));
            }
            let is_new_file = !files::occupied(&path)
                || self
                    .ledgers
                    .values()
                    .any(|ledger| ledger.configs.get(&path).is_some_and(|(_, marks)| marks.created));
            if location.in_project && is_new_file {
                self.exclude_file(job, &path)?;
            }
            let config = config_file(place, paths);
            self.want(Some(job.scope), location.in_project, entry.key, Some(job.used.name()), || {
                Body::Config(config, entry.value)
            });
            let fault = self.check_readable(job.asker(paths), &path, place.syntax())?;
            *command = self
                .disk
                .config(&path, place.syntax())?
                .document
                .as_ref()
                .ok()
                .and_then(|document| mcp.command_of(document.get(&keys)?));
            let landed = self.want_companions(job.asker(paths), place, path)?;
            place.step.iter().for_each(|step| self.step(job, step.clone()));
            return Ok(fault.map_or(landed, Err).map_or_else(skipped, Status::wired));
        }
        Ok(skipped(obstacle))
    }

    /// Looks in every file that the agent reads for a server of this name that is someone else's.
    fn clash(&mut self, job: &Job<'_>, entry: &Entry<'_>) -> Result<Option<String>> {
        let mcp = entry.mcp;
        for place in mcp.project.iter().chain(&mcp.user).chain(&mcp.also_reads) {
            if let Some(clash) = self.clash_in(job, job.project, place, entry)? {
                return Ok(Some(clash));
            }
        }
        // A global entry would be merged into each project's entry of that name, too.
        let scopes = self
            .state
            .scopes
            .iter()
            .filter(|(key, _)| mcp.merges && job.project.is_none() && **key != ScopeKey::Global);
        let known = scopes.flat_map(|(key, scope)| scope.worktrees.values().filter_map(|root| Project::at(key, root)));
        let here = Project::containing(&self.env.cwd, &self.env.home, |_| false)
            .filter(|_| mcp.merges && job.project.is_none());
        for project in known.chain(here).collect::<Vec<_>>() {
            for place in &mcp.project {
                match self.clash_in(job, Some(&project), place, entry)? {
                    // One project's later entry is no reason to take the server from all the others.
                    Some(clash) if self.receipt(&entry.key).is_some() => self.step(job, format!("rename it: {clash}")),
                    Some(clash) => return Ok(Some(clash)),
                    None => {}
                }
            }
        }
        Ok(None)
    }

    /// Whether the global scope has `key`, and will after this command.
    fn stays_global(&self, key: &Key) -> bool {
        let holders = match self.scopes.contains(&ScopeKey::Global) {
            true => self.wiring.wanted.values().find_map(|wanted| Some(&wanted.get(key)?.holders)),
            false => self.receipt(key).map(|receipt| &receipt.holders),
        };
        holders.is_some_and(|holders| holders.contains(&ScopeKey::Global))
    }

    fn clash_in(
        &mut self,
        job: &Job<'_>,
        project: Option<&Project>,
        place: &ConfigPlace,
        entry: &Entry<'_>,
    ) -> Result<Option<String>> {
        let Entry { agent, mcp, capability, .. } = *entry;
        let paths = Paths { project, ..self.paths(job, agent) };
        let Some(location) = paths.locate(&place.file) else { return Ok(None) };
        let keys = [paths.fill_keys(&place.keys), vec![capability.name.clone()]].concat();
        let key = Key { path: self.disk.real_path(&location.path), part: Part::Entry(keys.clone()) };
        let is_own_key = key == entry.key;
        // Only our own file has to be strict.
        let syntax = if place.syntax() == Syntax::Json && mcp.also_reads.iter().any(|read| read.file == place.file) {
            Syntax::Jsonc
        } else {
            place.syntax()
        };
        let config = self.disk.config(&key.path, syntax)?;
        let shown = self.env.show(&location.path);
        let found = match &config.document {
            Ok(document) => document.get(&keys),
            Err(fault) if !is_own_key => {
                self.step(
                    job,
                    format!("fix {shown}:{}, which {} also reads: {}", fault.line, agent.name, fault.message),
                );
                None
            }
            Err(_) => None,
        };
        let is_pointer = |value: &Value| mcp.points_at(value, job.used.name(), &capability.name);
        let is_placed = matches!(self.owner(job, &entry.key, capability), Owner::Itself);
        Ok(match (self.owner(job, &key, capability), found) {
            (Owner::Pack(other), _) if is_own_key || !is_placed => {
                Some(format!("the pack {other} has a server of that name"))
            }
            (_, Some(found))
                if mcp.merges
                    && !is_own_key
                    && is_pointer(found) != is_pointer(&entry.value)
                    && self.receipt(&key).is_none_or(|receipt| !receipt.holders.contains(job.scope)) =>
            {
                Some(format!("`{shown}` has a server of that name, which {} would merge with this one", agent.name))
            }
            (Owner::Itself, Some(found))
                if is_own_key
                    && job.project.is_some()
                    && is_pointer(&entry.value)
                    && !is_pointer(found)
                    && self.stays_global(&key) =>
            {
                Some(format!("git tracks the project's config, and the global use has this name in `{shown}`"))
            }
            (Owner::Nobody, Some(found)) if self.receipt(&key).is_none() => {
                // An exact pointer of ours with no receipt came with the user's dotfiles, and is adopted.
                let is_exact =
                    entry.value.as_object().into_iter().flatten().all(|(field, value)| found.get(field) == Some(value));
                let is_ours = if is_own_key {
                    is_exact && is_pointer(found)
                } else {
                    is_pointer(found) || (is_exact && job.project.is_none())
                };
                (!is_ours).then(|| format!("you have a server of that name in `{shown}`"))
            }
            _ => None,
        })
    }
}
