//! What to tell the user when the database cannot be used.

use std::io::ErrorKind;
use std::path::Path;

use rusqlite::ErrorCode;

use crate::error::{Code, Error};
use crate::plan::store::interface::unwritable;

/// The error for a database that some other program made.
pub fn not_ours(path: &Path) -> Error {
    Error::new(Code::InvalidPlan, format!("`{}` is another program's database", path.display()))
        .hint("point AGENT_PACK_DB at a new file; to import from agentbook, name its database in AGENTBOOK_DB")
}

/// Adopts an error of SQLite's about the database at `path`.
pub fn from_sqlite(error: rusqlite::Error, path: &Path) -> Error {
    match error.sqlite_error_code() {
        Some(ErrorCode::ReadOnly | ErrorCode::PermissionDenied | ErrorCode::CannotOpen) => {
            unwritable(error.into(), path)
        }
        Some(ErrorCode::NotADatabase | ErrorCode::DatabaseCorrupt) => Error::from(error)
            .within(format!("`{}` is damaged", path.display()))
            .code(Code::InvalidPlan)
            .hint("restore it from a backup, or move it aside to start afresh"),
        _ => unusable(error.into(), path),
    }
}

/// Adopts an error from making the folder of the database at `path`.
pub fn from_io(error: std::io::Error, path: &Path) -> Error {
    match error.kind() {
        ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem => unwritable(error.into(), path),
        _ => unusable(error.into(), path),
    }
}

fn unusable(error: Error, path: &Path) -> Error {
    error.within(format!("cannot use `{}`", path.display()))
}

#[cfg(test)]
mod tests {
    use rusqlite::ffi;

    use super::*;

    #[test]
    fn sqlites_code_decides_and_its_words_do_not() {
        for (code, words, expected) in [
            (ffi::SQLITE_READONLY, "", Code::AccessDenied),
            (ffi::SQLITE_CANTOPEN, "/srv/malformed/plans.db", Code::AccessDenied),
            (ffi::SQLITE_NOTADB, "/srv/readonly/plans.db", Code::InvalidPlan),
            (ffi::SQLITE_CORRUPT, "", Code::InvalidPlan),
            (ffi::SQLITE_FULL, "/srv/read-only/malformed.db", Code::Failed),
        ] {
            let error = rusqlite::Error::SqliteFailure(ffi::Error::new(code), Some(words.into()));
            assert_eq!(from_sqlite(error, Path::new("plans.db")).code, expected, "{code}");
        }
    }
}
