//! A whole record that holds secrets, such as a login. It is one entry of the keyring, or else a private file.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::secrets::{self, Place};
use crate::error::Result;
use crate::files::lock::Lock;
use crate::files::{self, stored::Stored};
use crate::sys::{Digest, Env, Secret};

/// Where one such record is. Each method's `data` is our data folder.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Slot {
    pub name: String,
    pub place: Place,
    /// Its name in the keyring.
    pub account: String,
}

impl Slot {
    /// Stores `record` in the best place that this machine has.
    pub fn create(env: &Env, name: &str, record: &impl Stored) -> Result<Self> {
        let slot = Self::try_keyring(env, name, record)?;
        if slot.place == Place::File {
            slot.write(&env.dirs.data, record)?;
        }
        Ok(slot)
    }

    /// Stores `record` if the keyring takes it. If not, the slot's file is the caller's to write.
    pub fn try_keyring(env: &Env, name: &str, record: &impl Stored) -> Result<Self> {
        let account = format!("{name} [{}]", Digest::name_for(&env.dirs.data));
        let is_taken = secrets::write_to_keyring(env, &account, &as_secret(record)?)?;
        Ok(Self { name: name.to_owned(), place: if is_taken { Place::Keyring } else { Place::File }, account })
    }

    /// Its file, whether or not it is kept there.
    pub fn path(&self, data: &Path) -> PathBuf {
        Self::folder(data, &self.name).with_extension("json")
    }

    /// The folder for files that go with the slot `name`.
    pub fn folder(data: &Path, name: &str) -> PathBuf {
        data.join("private").join(name)
    }

    pub fn lock_path(&self, data: &Path) -> PathBuf {
        self.path(data).with_extension("lock")
    }

    /// Whoever reads it in order to write it holds this.
    pub fn lock(&self, data: &Path) -> Result<Lock> {
        Lock::acquire(&self.lock_path(data), || {})
    }

    /// `None` if it has been deleted.
    pub fn read<T: Stored>(&self, data: &Path) -> Result<Option<T>> {
        match self.place {
            Place::File => T::read(&self.path(data)),
            Place::Keyring => secrets::read_from_keyring(&self.account)?
                .map(|found| T::from_bytes(Path::new(&self.account), found.expose().as_bytes()))
                .transpose(),
        }
    }

    pub fn write(&self, data: &Path, record: &impl Stored) -> Result<()> {
        match self.place {
            Place::File => files::replace_privately(&self.path(data), record.to_bytes()?),
            Place::Keyring => secrets::replace_in_keyring(&self.account, as_secret(record)?),
        }
    }

    /// Deletes one that no state has come to name, as far as that can be done.
    pub fn discard(&self, data: &Path) {
        match self.place {
            Place::File => _ = fs_err::remove_file(self.path(data)),
            Place::Keyring => _ = secrets::delete_from_keyring(&self.account),
        }
    }
}

fn as_secret(record: &impl Stored) -> Result<Secret> {
    Ok(Secret::new(String::from_utf8(record.to_bytes()?)?.trim_end()))
}
