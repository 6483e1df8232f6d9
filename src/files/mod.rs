//! File operations that differ by platform or need care.

mod copy;
pub mod lock;
mod metadata;
mod paths;
mod read;
pub mod stored;
mod write;

pub use self::copy::{copy_all, reflink};
pub use self::metadata::{
    changed, has_usual_mode, identity, is_executable, is_program, is_same_file, is_writable, missing_folders, modified,
    occupied,
};
pub use self::paths::{RealPaths, canonical, real_path, relative, tidy};
pub use self::read::{
    optional, read_end, read_optional_text, read_regular, read_text, read_up_to, refuse_over, too_large,
};
pub use self::write::{
    create_new, create_private_folder, inherit_access, link_to_folder, replace, replace_durably, replace_privately,
    replace_with, sync_folder,
};
