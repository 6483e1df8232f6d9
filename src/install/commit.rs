//! The one write path: take the lock, let a command change the draft, and make the disk agree.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::receipts::{Ledger, Site};
use super::reconcile::{Reconciler, malformed};
use super::report::StoredSecret;
use super::survey::Survey;
use super::wiring::{Placement, Planner, Unreadable, Wiring};
use super::{Draft, Report, Session};
use crate::adapters::Pointer;
use crate::edit::{self, Guard, Transaction};
use crate::error::{Error, Result};
use crate::files::lock::Lock;
use crate::files::stored::Stored;
use crate::pack::{Kind, Pack};
use crate::state::secrets::{self, Place, SecretFile, SecretRecord};
use crate::state::{Project, Release, ScopeKey, State, Store};
use crate::text;

impl Session<'_> {
    /// With `dry_run`, nothing is written and the report says what would be.
    pub fn change(&self, edit: impl FnOnce(&mut Draft) -> Result<()>) -> Result<Report> {
        if self.dry_run {
            return self.preview(edit);
        }
        let home = &self.env.dirs.data;
        let _lock =
            Lock::acquire(&home.join("lock"), || self.dialog.status("Waiting", "for another `pack` to finish"))?;
        if edit::recover(home)? {
            self.dialog.status("Recovered", "from a command that was cut short");
        }
        let before = self.state()?;
        let mut draft = Draft { state: before.clone(), ..Draft::default() };
        edit(&mut draft)?;
        let mut transaction = Transaction::default();
        let mut report = self.plan(&mut draft, &mut transaction)?;
        self.sync_store(&before, &draft, &mut transaction)?;

        let mut new_accounts = Vec::new();
        let committed =
            self.sync_secrets(&before, &mut draft, &mut transaction, &mut new_accounts).and_then(|stored| {
                report.secrets = stored;
                self.save(&draft.state, &mut transaction)?;
                transaction.commit(home)
            });
        if committed.is_err() && self.state().is_ok_and(|state| state == before) {
            new_accounts.iter().for_each(|account| _ = secrets::delete_from_keyring(account));
        }
        committed?.iter().for_each(|failure| self.dialog.warn(failure));
        self.delete_discarded_secrets(draft.state)?;
        Ok(report)
    }

    /// What `change` would do. It takes no lock.
    pub fn preview(&self, edit: impl FnOnce(&mut Draft) -> Result<()>) -> Result<Report> {
        let mut draft = Draft { state: self.state()?, ..Draft::default() };
        edit(&mut draft)?;
        self.plan(&mut draft, &mut Transaction::default())
    }

    fn save(&self, state: &State, transaction: &mut Transaction) -> Result<()> {
        transaction.keep_record(
            State::path(&self.env.dirs),
            (*state != State::default()).then(|| state.to_bytes()).transpose()?,
        )
    }

    pub(super) fn pack_of(&self, draft: &Draft, release: &Release) -> Result<Arc<Pack>> {
        let whole = draft.packs.get(&release.digest).cloned().map_or_else(|| self.stored_pack(release), Ok)?;
        let mut pack = release.selection.of(&whole);
        if draft.without_skills {
            Arc::make_mut(&mut pack).skills.clear();
        }
        Ok(pack)
    }

    fn plan(&self, draft: &mut Draft, transaction: &mut Transaction) -> Result<Report> {
        draft.settle_orphans();
        let team_files = self.keep_team_files(draft, transaction)?;
        if draft.scopes.contains(&ScopeKey::Global) {
            // A project that has borrowed a global entry needs its own once that one changes or goes.
            let ledger = Ledger::load(&self.env.dirs, &Site::User)?;
            let shared = ledger
                .items
                .into_values()
                .filter(|receipt| receipt.pack.is_some() && receipt.holders.contains(&ScopeKey::Global));
            draft.scopes.extend(shared.flat_map(|receipt| receipt.holders).filter(|key| !key.has_vanished()));
        }
        draft.follow_worktrees();
        let ledgers = self.load_ledgers(draft)?;
        draft.state.scopes.retain(|_, scope| !scope.uses.is_empty());
        let survey = Survey::default();
        let pointers = self.pointers(draft)?;
        let was_inactive = self.activate(draft, transaction)?;
        let wiring = self.wanted_wiring(draft, &pointers, &survey, &ledgers)?;
        let is_in_focus = |found: &&Unreadable| {
            draft
                .focus
                .iter()
                .any(|(scope, pack)| found.scope.as_ref().is_some_and(|own| (scope, pack) == (own, &found.pack)))
        };
        let is_needed = |found: &&Unreadable| {
            let in_dispatcher = |placed: &&Placement| {
                placed.agent == found.agent
                    && !matches!(placed.capability.kind, Kind::Skill | Kind::Mcp | Kind::Subagent | Kind::Command)
            };
            found.scope.is_none()
                && wiring
                    .placements
                    .iter()
                    .filter(in_dispatcher)
                    .any(|placed| draft.focus.contains(&(placed.scope.clone(), placed.pack.clone())))
        };
        if let Some(found) = wiring.unreadable.iter().find(|found| is_in_focus(found) || is_needed(found)) {
            return Err(self.leave_out(draft, found));
        }

        let mut changes = Vec::new();
        let backups =
            self.env.dirs.data.join("edits").join(jiff::Timestamp::now().strftime("%Y%m%dT%H%M%S%.3fZ").to_string());
        for (site, ledger) in &ledgers {
            let (scopes, state, frozen, discard_edits) =
                (&draft.scopes, &draft.state, &wiring.frozen, self.discard_edits);
            let mut reconciler = Reconciler {
                disk: &survey,
                scopes,
                frozen,
                state,
                follow_ups: &wiring.follow_ups,
                backups: &backups,
                discard_edits,
                transaction,
                changes: &mut changes,
            };
            let next = reconciler.reconcile(
                ledger,
                wiring.wanted.get(site).unwrap_or(&BTreeMap::new()),
                *site != Site::User,
            )?;
            transaction.keep_record(
                Ledger::path(&self.env.dirs, site),
                (next != Ledger::default()).then(|| next.to_bytes()).transpose()?,
            )?;
        }
        Ok(Report { was_inactive, team_files, ..self.report(draft, wiring, changes)? })
    }

    fn load_ledgers(&self, draft: &Draft) -> Result<BTreeMap<Site, Ledger>> {
        let dirs = &self.env.dirs;
        // A project that has vanished keeps its receipts, for when it turns up under another path.
        let is_away = |key: &&ScopeKey| {
            key.has_vanished() && draft.state.scopes.get(key).is_some_and(|scope| !scope.uses.is_empty())
        };
        let projects =
            draft.scopes.iter().filter(|key| **key != ScopeKey::Global && !is_away(key)).cloned().map(Site::Project);
        let sites = projects.chain((!draft.scopes.is_empty()).then_some(Site::User));
        let mut ledgers =
            sites.map(|site| Ok((site.clone(), Ledger::load(dirs, &site)?))).collect::<Result<BTreeMap<_, _>>>()?;
        for moved in &draft.moves {
            let ledger = std::mem::take(ledgers.entry(Site::Project(moved.from_scope.clone())).or_default());
            let rebased = |path: &Path, _| {
                Some(path.strip_prefix(&moved.from).map_or_else(|_| path.to_owned(), |rest| moved.to.join(rest)))
            };
            let mut ledger = ledger.relocate(rebased);
            ledger.items.values_mut().for_each(|receipt| receipt.holders = [moved.to_scope.clone()].into());
            ledgers.entry(Site::Project(moved.to_scope.clone())).or_default().absorb(ledger);
        }
        let follow = |(site, ledger): (Site, Ledger)| {
            let worktrees = |key| {
                draft.state.scopes.get(key).into_iter().flat_map(|scope| scope.worktrees.values().cloned()).collect()
            };
            let bounds: Option<Vec<PathBuf>> = if let Site::Project(key) = &site { Some(worktrees(key)) } else { None };
            (site.clone(), ledger.follow_links(bounds.as_deref()))
        };
        Ok(ledgers.into_iter().map(follow).collect())
    }

    /// Also brings each touched scope's record of the binary and its worktrees up to date.
    fn pointers(&self, draft: &mut Draft) -> Result<BTreeMap<ScopeKey, Pointer>> {
        let mut pointers = BTreeMap::new();
        for (key, scope) in
            draft.state.scopes.iter_mut().filter(|(key, _)| draft.scopes.contains(key) && !key.has_vanished())
        {
            let pointer = Pointer::new(self.env, Some(&scope.binary))?;
            scope.binary.clone_from(&pointer.binary);
            scope.worktrees.retain(|_, root| Project::at(key, root).is_some());
            pointers.insert(key.clone(), pointer);
        }
        Ok(pointers)
    }

    fn wanted_wiring(
        &self,
        draft: &Draft,
        pointers: &BTreeMap<ScopeKey, Pointer>,
        survey: &Survey,
        ledgers: &BTreeMap<Site, Ledger>,
    ) -> Result<Wiring> {
        let (state, scopes, here) =
            (&draft.state, &draft.scopes, self.project(&draft.state).map(|project| project.key));
        let mut planner = Planner {
            env: self.env,
            agents: &self.agents,
            state,
            survey,
            ledgers,
            scopes,
            here: here.as_ref(),
            dry_run: self.dry_run,
            wiring: Wiring::default(),
        };
        if !scopes.is_empty() {
            planner
                .plan_dispatchers(&Pointer::new(self.env, state.scopes.values().next().map(|scope| &*scope.binary))?)?;
        }
        for (key, scope) in state.scopes.iter() {
            let Some(pointer) = pointers.get(key) else { continue };
            let mut packs = Vec::new();
            for used in scope.uses.iter().filter(|used| used.on) {
                match self.pack_of(draft, &used.release) {
                    Ok(pack) => packs.push((used, pack)),
                    Err(_) => _ = planner.wiring.frozen.insert((key.clone(), used.name().to_owned())),
                }
            }
            let mut worktrees: Vec<_> = scope.worktrees.values().map(|root| Project::at(key, root)).collect();
            worktrees.sort_by_key(|project| {
                project.as_ref().map(|project| &project.root) != draft.here.as_ref().map(|here| &here.root)
            });
            if *key == ScopeKey::Global {
                worktrees = vec![None];
            }
            // The report covers one worktree: the one that we are in.
            let mut reported = None;
            for project in &worktrees {
                planner.plan(key, project.as_ref(), pointer, &packs)?;
                let count = *reported.get_or_insert(planner.wiring.placements.len());
                planner.wiring.placements.truncate(count);
            }
        }
        Ok(planner.wiring)
    }

    fn leave_out(&self, draft: &Draft, found: &Unreadable) -> Error {
        let agents: BTreeSet<_> = draft
            .focus
            .iter()
            .filter_map(|(scope, name)| draft.state.find_use(scope, name))
            .flat_map(|used| &used.agents)
            .collect();
        let others = text::join(agents.into_iter().filter(|id| **id != found.agent), ",");
        let name = self.agents.get(&found.agent).map_or(&*found.agent, |agent| &agent.name);
        let others = if others.is_empty() { "OTHER" } else { &others };
        malformed(&found.path, &found.fault).hint(format!("fix that line, or leave {name} out with `--agent {others}`"))
    }

    fn sync_store(&self, before: &State, draft: &Draft, transaction: &mut Transaction) -> Result<()> {
        let store = Store::new(&self.env.dirs);
        let kept: BTreeSet<_> = draft.state.releases.iter().map(|release| release.digest).collect();
        for pack in draft.packs.values().filter(|pack| kept.contains(&pack.digest)) {
            // First, so that no state ever names a pack that is not there.
            transaction.puts.splice(0..0, store.put(pack)?);
        }
        let entries = before
            .releases
            .iter()
            .filter(|release| !kept.contains(&release.digest))
            .map(|release| store.entry(release.digest));
        let names = before.releases.iter().map(|release| &release.name);
        let gone = names.filter(|name| draft.state.releases.iter().all(|release| release.name != **name));
        let data = gone.map(|name| Store::data_folder(&self.env.dirs, name)).filter(|folder| folder.exists());
        for path in entries.chain(data).chain(draft.garbage.iter().cloned()).collect::<BTreeSet<_>>() {
            transaction.prunings.extend(path.parent().map(Path::to_owned));
            transaction.deletions.push((path, Guard::Anything));
        }
        Ok(())
    }

    /// Stores the given secrets and drops those whose pack is gone.
    fn sync_secrets(
        &self,
        before: &State,
        draft: &mut Draft,
        transaction: &mut Transaction,
        new_accounts: &mut Vec<String>,
    ) -> Result<Vec<StoredSecret>> {
        let (dirs, state) = (&self.env.dirs, &mut draft.state);
        state.secrets.retain(|record| state.releases.iter().any(|release| record.belongs_to(release)));
        if draft.secrets.is_empty() && state.secrets == before.secrets {
            return Ok(Vec::new());
        }
        let mut file = SecretFile::load(dirs)?;
        let mut stored = Vec::new();
        for given in &draft.secrets {
            let mut record = SecretRecord::new(&given.release, given.need.clone(), Place::Keyring, dirs);
            let position =
                state.secrets.iter().position(|known| known.belongs_to(&given.release) && known.need == given.need);
            if secrets::write_to_keyring(self.env, &record.account, &given.value)? {
                new_accounts.extend(position.is_none().then(|| record.account.clone()));
                state.discarded_secrets.retain(|account| *account != record.account);
            } else {
                record.place = Place::File;
                file.0.insert(record.account.clone(), given.value.expose().to_owned());
            }
            stored.push(StoredSecret::new(&record, dirs));
            match position {
                Some(position) => state.secrets[position] = record,
                None => state.secrets.push(record),
            }
        }
        let is_kept = |place, account: &str| {
            state.secrets.iter().any(|record| record.place == place && record.account == account)
        };
        file.0.retain(|account, _| is_kept(Place::File, account));
        let discarded =
            before.secrets.iter().filter(|old| old.place == Place::Keyring && !is_kept(Place::Keyring, &old.account));
        let discarded: BTreeSet<_> = discarded.map(|old| old.account.clone()).collect();
        state.discarded_secrets.extend(discarded);
        transaction.keep_record(SecretFile::path(dirs), (!file.0.is_empty()).then(|| file.to_bytes()).transpose()?)?;
        Ok(stored)
    }

    fn delete_discarded_secrets(&self, mut state: State) -> Result<()> {
        if state.discarded_secrets.is_empty() {
            return Ok(());
        }
        while let Some(account) = state.discarded_secrets.last() {
            if let Err(error) = secrets::delete_from_keyring(account) {
                self.dialog.warn(&format!(
                    "a removed secret is still in the keyring, and the next command will try again: {error}"
                ));
                break;
            }
            state.discarded_secrets.pop();
        }
        let mut transaction = Transaction::default();
        self.save(&state, &mut transaction)?;
        transaction.commit(&self.env.dirs.data).map(drop)
    }
}
