//! Keeping a long value in a keyring whose entries are short, as those of Windows' Credential Manager are.
//!
//! The value's own entry then lists the entries of its pieces. It is written after them, so a kill leaves the old value
//! or the new one.

use keyring::{Error, Result};

use crate::sys::Digest;

/// Starts an entry that is such a list.
const HEADING: &str = "agent-pack pieces\n";
/// So that the list fits one entry. A longer value is refused as too long.
const MAX_PIECES: usize = 32;

/// A keyring's entries, by account.
pub(super) trait Entries {
    /// How many UTF-16 units an entry holds, if there is a limit.
    const LIMIT: Option<usize>;

    fn get(&self, account: &str) -> Result<String>;
    fn set(&self, account: &str, value: &str) -> Result<()>;
    fn delete(&self, account: &str) -> Result<()>;
}

/// The accounts of the pieces that `entry` lists.
fn pieces_of(account: &str, entry: &str) -> Vec<String> {
    entry.strip_prefix(HEADING).unwrap_or_default().lines().map(|id| format!("{account} {id}")).collect()
}

pub(super) fn read<E: Entries>(entries: &E, account: &str) -> Result<String> {
    let whole = || match entries.get(account)? {
        list if E::LIMIT.is_some() && list.starts_with(HEADING) => {
            pieces_of(account, &list).iter().map(|piece| entries.get(piece)).collect()
        }
        value => Ok(value),
    };
    match whole() {
        // A writer may have replaced the pieces meanwhile.
        Err(Error::NoEntry) if E::LIMIT.is_some() => whole(),
        result => result,
    }
}

pub(super) fn write<E: Entries>(entries: &E, account: &str, value: &str) -> Result<()> {
    let Some(limit) = E::LIMIT else { return entries.set(account, value) };
    let old = pieces_of(account, &entries.get(account).unwrap_or_default());
    let mut entry = value.to_owned();
    if value.encode_utf16().count() > limit || value.starts_with(HEADING) {
        let pieces = split(value, limit);
        if pieces.len() > MAX_PIECES {
            return Err(Error::TooLong("password".to_owned(), u32::try_from(limit * MAX_PIECES).unwrap_or(u32::MAX)));
        }
        let version = Digest::of(uuid::Uuid::now_v7().as_bytes()).short();
        entry = HEADING.to_owned() + &crate::text::join((0..pieces.len()).map(|at| format!("{version}-{at}")), "\n");
        pieces_of(account, &entry).iter().zip(pieces).try_for_each(|(name, piece)| entries.set(name, piece))?;
    }
    entries.set(account, &entry)?;
    for piece in old {
        let _ = entries.delete(&piece);
    }
    Ok(())
}

pub(super) fn delete<E: Entries>(entries: &E, account: &str) -> Result<()> {
    if E::LIMIT.is_some() {
        for piece in pieces_of(account, &entries.get(account)?) {
            match entries.delete(&piece) {
                Ok(()) | Err(Error::NoEntry) => {}
                Err(error) => return Err(error),
            }
        }
    }
    entries.delete(account)
}

/// No character has more UTF-16 units than UTF-8 bytes, so pieces of `limit` bytes fit.
fn split(mut value: &str, limit: usize) -> Vec<&str> {
    let mut pieces = Vec::new();
    while !value.is_empty() {
        let (piece, rest) = value.split_at(value.floor_char_boundary(limit));
        pieces.push(piece);
        value = rest;
    }
    pieces
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;
    use std::collections::BTreeMap;

    use super::*;

    #[derive(Default)]
    struct Short(RefCell<BTreeMap<String, String>>);

    impl Entries for Short {
        const LIMIT: Option<usize> = Some(1280);

        fn get(&self, account: &str) -> Result<String> {
            self.0.borrow().get(account).cloned().ok_or(Error::NoEntry)
        }

        fn set(&self, account: &str, value: &str) -> Result<()> {
            assert!(value.encode_utf16().count() <= 1280);
            self.0.borrow_mut().insert(account.into(), value.into());
            Ok(())
        }

        fn delete(&self, account: &str) -> Result<()> {
            self.0.borrow_mut().remove(account).map(drop).ok_or(Error::NoEntry)
        }
    }

    #[test]
    fn a_value_can_grow_and_shrink_and_leaves_nothing_behind() {
        let keyring = Short::default();
        for (value, entries) in [
            ("a".repeat(1280), 1),
            ("a".repeat(1281), 3),
            (format!("a{}", "🔑".repeat(700)), 4),
            ("short".to_owned(), 1),
            (format!("{HEADING}x"), 2),
            ("a".repeat(1280 * MAX_PIECES), MAX_PIECES + 1),
        ] {
            write(&keyring, "token", &value).unwrap();
            assert_eq!(read(&keyring, "token").unwrap(), value);
            assert_eq!(keyring.0.borrow().len(), entries);
        }
        assert!(matches!(write(&keyring, "token", &"b".repeat(50_000)), Err(Error::TooLong(..))));
        assert!(read(&keyring, "token").unwrap().starts_with('a'));
        delete(&keyring, "token").unwrap();
        assert!(keyring.0.borrow().is_empty());
    }
}
