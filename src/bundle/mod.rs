//! A pack's files, and the proof of who published them: `pack.sum`, signatures and the zip.

pub mod archive;
mod ci;
mod key;
mod listing;
mod path;
mod seal_files;
mod signature;
mod signer;
mod signing_key;
mod sigstore;
mod sum;
mod tree;

pub use ci::{Build, CiPattern, Repository};
pub use key::{MAX_KEY_FILE_BYTES, PublicKey};
pub use listing::{
    FileKind, ListedFile, Listing, MAX_FILES, MAX_LINK_BYTES, MAX_LISTED, MAX_TOTAL_BYTES, MemoryFile, Origin,
    too_many_files,
};
pub use path::RelPath;
pub use seal_files::{SIGNATURE_FILE, SIGSTORE_FILE, SUM_FILE, is_seal_file, is_signature_file};
pub use signature::{ArchiveSignature, MAX_SUM_BYTES, Seal, verify_in_namespace, verify_signature};
pub use signer::{Publisher, Signer};
pub use signing_key::SigningKey;
pub use sigstore::{MAX_SIGSTORE_BYTES, SigstoreRoot};
pub use sum::Sum;
pub use tree::{File, Tree};
