//! A pack's files, and the proof of who published them: `pack.sum`, signatures and the zip.

pub mod archive;
mod key;
mod listing;
mod path;
mod signature;
mod signing_key;
mod sum;
mod tree;

pub use key::{MAX_KEY_FILE_BYTES, PublicKey};
pub use listing::{Entry, Kind, Listing, MAX_FILES, MAX_TOTAL_BYTES, Origin, too_many_files};
pub use path::RelPath;
pub use signature::{
    ArchiveSignature, MAX_SUM_BYTES, SIGNATURE_FILE, Seal, is_seal_file, is_signature_file, verify_in_namespace,
    verify_signature,
};
pub use signing_key::SigningKey;
pub use sum::{SUM_FILE, Sum};
pub use tree::{File, Tree};
