//! Storing the secrets that were given, and deleting those whose pack is gone.

use std::collections::BTreeSet;
use std::path::Path;

use crate::edit::{Guard, Transaction};
use crate::error::Result;
use crate::files::stored::Stored;
use crate::install::draft::{Draft, NewAdoption};
use crate::install::report::StoredSecret;
use crate::state::secrets::{self, Place, SecretFile, SecretRecord};
use crate::state::{Adoption, Slot, State};
use crate::sys::{Env, Progress, Secret};

/// What takes back one write to the keyring, which cannot take part in a transaction.
pub(super) enum Undo {
    Delete { account: String },
    Restore { account: String, value: Secret },
}

/// Writes to the keyring at once, adding to `undos` for each entry. Files go in `transaction`.
pub(super) fn sync(
    env: &Env,
    before: &State,
    draft: &mut Draft,
    transaction: &mut Transaction,
    undos: &mut Vec<Undo>,
) -> Result<Vec<StoredSecret>> {
    let (dirs, state) = (&env.dirs, &mut draft.state);
    if let Some(NewAdoption { name, packs, originals }) = draft.adoption.take() {
        let slot = Slot::try_keyring(env, &name, &originals)?;
        match slot.place {
            Place::Keyring => undos.push(Undo::Delete { account: slot.account.clone() }),
            Place::File => transaction.keep_record(slot.path(&dirs.data), Some(originals.to_bytes()?))?,
        }
        state.discarded_secrets.retain(|account| *account != slot.account);
        state.adoptions.push(Adoption { packs, slot });
    }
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
        let undo = undo_for(env, before, &record.account);
        if secrets::write_to_keyring(env, &record.account, &given.value)? {
            undos.extend(undo);
            state.discarded_secrets.retain(|account| *account != record.account);
        } else {
            record.place = Place::File;
            file.0.insert(record.account.clone(), given.value.expose().to_owned());
        }
        tracing::debug!(pack = %record.pack, name = record.need.name, place = ?record.place, "storing a secret");
        stored.push(StoredSecret::new(&record, dirs));
        match position {
            Some(position) => state.secrets[position] = record,
            None => state.secrets.push(record),
        }
    }
    let is_kept =
        |place, account: &str| state.secrets.iter().any(|record| record.place == place && record.account == account);
    file.0.retain(|account, _| is_kept(Place::File, account));
    let discarded =
        before.secrets.iter().filter(|old| old.place == Place::Keyring && !is_kept(Place::Keyring, &old.account));
    let discarded: BTreeSet<_> = discarded.map(|old| old.account.clone()).collect();
    state.discarded_secrets.extend(discarded);
    transaction.keep_record(SecretFile::path(dirs), (!file.0.is_empty()).then(|| file.to_bytes()).transpose()?)?;
    Ok(stored)
}

/// What would take back a write to `account`. `None` if its value cannot be read, and then a write is unlikely to work.
fn undo_for(env: &Env, before: &State, account: &str) -> Option<Undo> {
    let is_stored = before.secrets.iter().any(|known| known.place == Place::Keyring && known.account == account);
    let value =
        if is_stored && !secrets::keyring_is_off(env) { secrets::read_from_keyring(account).ok()? } else { None };
    let account = account.to_owned();
    Some(match value {
        Some(value) => Undo::Restore { account, value },
        None => Undo::Delete { account },
    })
}

/// Deletes what is in each slot that `state` no longer names.
pub(super) fn empty_slots(data: &Path, before: &State, state: &mut State, transaction: &mut Transaction) {
    let kept: Vec<_> = state.slots().cloned().collect();
    for slot in before.slots().filter(|slot| !kept.contains(slot)) {
        if slot.place == Place::Keyring {
            state.discarded_secrets.push(slot.account.clone());
        }
        for path in [slot.path(data), slot.lock_path(data), Slot::folder(data, &slot.name)] {
            transaction.prunings.extend(path.parent().map(Path::to_owned));
            transaction.deletions.push((path, Guard::Anything));
        }
    }
    state
        .discarded_secrets
        .retain(|account| kept.iter().all(|slot| slot.place == Place::File || slot.account != *account));
}

/// Puts the keyring back as it was, as far as it allows.
pub(super) fn undo(undos: Vec<Undo>, progress: &dyn Progress) {
    for undo in undos.into_iter().rev() {
        match undo {
            Undo::Delete { account } => _ = secrets::delete_from_keyring(&account),
            Undo::Restore { account, value } => {
                if let Err(error) = secrets::replace_in_keyring(&account, value) {
                    progress.warn(&format!("the keyring keeps the new value of {account}: {error}"));
                }
            }
        }
    }
}

/// Deletes the keyring entries that `state` has discarded. Those that a locked keyring keeps stay on its list.
pub(super) fn delete_discarded(state: &mut State, progress: &dyn Progress) {
    while let Some(account) = state.discarded_secrets.last() {
        if let Err(error) = secrets::delete_from_keyring(account) {
            let warning = "a removed secret is still in the keyring, and the next command will try again";
            return progress.warn(&format!("{warning}: {error}"));
        }
        state.discarded_secrets.pop();
    }
}
