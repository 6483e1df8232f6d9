//! `pack new`: the files that a new pack starts with. They are worked out first, and then written all or none.

mod components;
mod convert;
mod convert_hooks;
mod new_files;

use std::path::Path;

pub use self::components::{Component, from_components};
pub use self::convert::from_existing;
pub use self::new_files::Scaffold;
use crate::error::{Code, Error, Result};
use crate::files;
use crate::manifest::Name;

/// The name of a pack in `folder`.
pub fn name_for(folder: &Path) -> Result<Name> {
    let name = files::real_path(folder).file_name().and_then(|name| Name::slug(&name.to_string_lossy()));
    name.ok_or_else(|| {
        Error::new(Code::Usage, format!("no pack name can be made from `{}`", folder.display())).hint(Name::RULE)
    })
}
