//! Finding a server of the same name that is the user's or another pack's.

use serde_json::Value;

use super::inputs::{Inputs, Owner, PackInPlace};
use super::model::Wiring;
use crate::adapters::{Agent, ConfigPlace, Mcp, Paths};
use crate::edit::{Syntax, member_keys};
use crate::error::Result;
use crate::install::disk_view::Disk;
use crate::install::receipts::{ItemKey, Part};
use crate::pack::CapabilityId;
use crate::state::{Project, ScopeKey};

/// A server's entry that is about to be wired.
pub struct ServerEntry<'a> {
    pub at: &'a PackInPlace<'a>,
    pub agent: &'a Agent,
    pub mcp: &'a Mcp,
    pub id: &'a CapabilityId,
    pub key: &'a ItemKey,
    pub value: &'a Value,
    /// Whether what is at `key` is known to be a `pack`'s, though it may have no receipt.
    pub is_taken_over: bool,
}

impl ServerEntry<'_> {
    /// Looks in every file that the agent reads. Returns the reason to skip this entry, if there is one.
    pub fn find_clash(&self, wiring: &mut Wiring) -> Result<Option<String>> {
        let Self { at, mcp, .. } = *self;
        for place in mcp.project.iter().chain(&mcp.user).chain(&mcp.also_reads) {
            if let Some(clash) = self.clash_in(wiring, at.project, place)? {
                return Ok(Some(clash));
            }
        }
        if !mcp.merges || at.project.is_some() {
            return Ok(None);
        }
        // A global entry would be merged into each project's entry of that name, too.
        for project in known_projects(at.inputs) {
            for place in &mcp.project {
                match self.clash_in(wiring, Some(&project), place)? {
                    // One project's later entry is no reason to take the server from all the others.
                    Some(clash) if at.inputs.receipt(self.key).is_some() => {
                        at.tell_user(wiring, format!("rename it: {clash}"))
                    }
                    Some(clash) => return Ok(Some(clash)),
                    None => {}
                }
            }
        }
        Ok(None)
    }

    /// Looks in the one file at `place`, as seen from `project`.
    fn clash_in(&self, wiring: &mut Wiring, project: Option<&Project>, place: &ConfigPlace) -> Result<Option<String>> {
        let Self { at, agent, mcp, id, .. } = *self;
        let paths = Paths { project, ..at.paths(agent) };
        let Some(location) = paths.locate(&place.file) else { return Ok(None) };
        let keys = member_keys(&paths.fill_keys(&place.keys), at.name_of(id));
        let key = ItemKey { path: at.inputs.disk.real_path(&location.path), part: Part::Entry(keys.clone()) };
        // Only a file that we write has to be strict.
        let is_only_read = mcp.also_reads.iter().any(|read| read.file == place.file);
        let syntax = if place.syntax() == Syntax::Json && is_only_read { Syntax::Jsonc } else { place.syntax() };
        let config = at.inputs.disk.config(&key.path, syntax)?;
        let shown = at.inputs.env.show(&location.path);
        if let Err(fault) = &*config
            && key != *self.key
        {
            at.tell_user(
                wiring,
                format!("fix {shown}:{}, which {} also reads: {}", fault.line, agent.name, fault.message),
            );
        }
        let found = config.as_ref().as_ref().ok().and_then(|document| document.get(&keys));
        Ok(self.judge(wiring, &key, found, &shown))
    }

    /// Why this entry cannot stand beside what is `found` at `key`, in the file that is `shown`.
    fn judge(&self, wiring: &Wiring, key: &ItemKey, found: Option<&Value>, shown: &str) -> Option<String> {
        let Self { at, agent, mcp, id, value, .. } = *self;
        let (is_own_key, receipt) = (key == self.key, at.inputs.receipt(key));
        let is_placed = || matches!(at.owner(wiring, self.key, id), Owner::ThisPack);
        match (at.owner(wiring, key, id), found) {
            (Owner::OtherPack(other), _) if is_own_key || !is_placed() => {
                Some(format!("the pack {other} has a server of that name"))
            }
            (_, Some(found))
                if mcp.merges
                    && !is_own_key
                    && self.is_pointer(found) != self.is_pointer(value)
                    && receipt.is_none_or(|receipt| !receipt.holders.contains(at.scope)) =>
            {
                Some(format!("`{shown}` has a server of that name, which {} would merge with this one", agent.name))
            }
            (Owner::ThisPack, Some(found))
                if is_own_key
                    && at.project.is_some()
                    && self.is_pointer(value)
                    && !self.is_pointer(found)
                    && stays_global(at.inputs, wiring, key) =>
            {
                Some(format!("git tracks the project's config, and the global use has this name in `{shown}`"))
            }
            (Owner::Nobody, _) if is_own_key && self.is_taken_over => None,
            (Owner::Nobody, Some(found)) if receipt.is_none() && !self.can_adopt(found, is_own_key) => {
                Some(format!("you have a server of that name in `{shown}`"))
            }
            _ => None,
        }
    }

    /// Whether an entry with no receipt is ours all the same, as one that came with the user's dotfiles is.
    fn can_adopt(&self, found: &Value, is_own_key: bool) -> bool {
        let is_exact =
            self.value.as_object().into_iter().flatten().all(|(field, value)| found.get(field) == Some(value));
        if is_own_key {
            is_exact && self.is_pointer(found)
        } else {
            self.is_pointer(found) || (is_exact && self.at.project.is_none())
        }
    }

    /// Whether `entry` runs this server through `pack mcp`.
    fn is_pointer(&self, entry: &Value) -> bool {
        let (pack, server) = (self.at.used.name(), &self.id.name);
        let is_shared =
            || self.mcp.shared_script_in(entry).is_some_and(|script| script.starts(&format!("{pack}/{server}")));
        self.mcp.points_at(entry, pack, server) || is_shared()
    }
}

/// Every worktree on record, and the project that the command runs in.
fn known_projects(Inputs { state, env, .. }: &Inputs<'_>) -> Vec<Project> {
    let scopes = state.scopes.iter().filter(|(key, _)| **key != ScopeKey::Global);
    let recorded = scopes.flat_map(|(key, scope)| scope.worktrees.values().filter_map(|root| Project::at(key, root)));
    recorded.chain(Project::containing(&env.cwd, &env.home, |_| false)).collect()
}

/// Whether the global scope has `key`, and will after this command.
fn stays_global(inputs: &Inputs<'_>, wiring: &Wiring, key: &ItemKey) -> bool {
    let holders = if inputs.scopes.contains(&ScopeKey::Global) {
        wiring.wanted.values().find_map(|wanted| Some(&wanted.get(key)?.holders))
    } else {
        inputs.receipt(key).map(|receipt| &receipt.holders)
    };
    holders.is_some_and(|holders| holders.contains(&ScopeKey::Global))
}
