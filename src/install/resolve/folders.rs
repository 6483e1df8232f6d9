//! What only a folder on this machine can do: be linked, and change without a new release.

use crate::bundle::{self, Tree};
use crate::error::{Code, Error};
use crate::sys::Digest;

pub fn not_a_folder(source: &str) -> Error {
    Error::new(Code::Usage, format!("only a folder on this machine can be linked, and `{source}` is not one"))
        .hint("clone or unpack it, and link that folder; or leave `--link` out")
}

/// Whether two trees differ in more than their signatures.
pub fn differ(one: &Tree, other: &Tree) -> bool {
    fn marks(tree: &Tree) -> impl Iterator<Item = (&str, Digest, bool)> {
        let files = tree.files.iter().filter(|(path, _)| !bundle::is_seal_file(path));
        files.map(|(path, file)| (&**path, file.digest, cfg!(unix) && file.executable))
    }
    marks(one).ne(marks(other))
}
