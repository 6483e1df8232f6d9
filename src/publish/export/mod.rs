//! `pack export`: writing packs out for agents that do not run `pack`.

mod block;
mod project;

use std::path::{Path, PathBuf};

use serde::Serialize;

pub use self::project::into;
use crate::adapters::export;
use crate::bundle::File;
use crate::error::{Error, Result};
use crate::files;
use crate::pack::{Format, LeftOut, Pack};

/// What an export wrote, and what it could not.
#[derive(Serialize)]
pub struct Exported {
    pub paths: Vec<PathBuf>,
    pub left_out: Vec<LeftOut>,
}

/// Makes `folder`, which must not hold anything, whole or not at all.
fn write_folder(folder: &Path, content: impl IntoIterator<Item = (String, File)>) -> Result<()> {
    let above = folder.parent().unwrap_or(folder);
    fs_err::create_dir_all(above)?;
    let scratch = tempfile::Builder::new().prefix(".pack-").tempdir_in(above)?;
    let staged = scratch.path().join("new");
    for (path, file) in content {
        let path = staged.join(path);
        fs_err::create_dir_all(path.parent().unwrap_or(&staged))?;
        file.copy_to(&mut files::create_new(&path, if file.executable { 0o777 } else { 0o666 })?)?;
    }
    tracing::debug!(folder = %folder.display(), "exporting");
    Ok(fs_err::rename(staged, folder)?)
}

/// Writes `pack` into the new folder `out`, as a plugin of `format`.
pub fn plugin(pack: &Pack, format: Format, out: &Path) -> Result<Exported> {
    if files::occupied(out) && !out.read_dir().is_ok_and(|mut entries| entries.next().is_none()) {
        return Err(Error::failed(format!("`{}` exists, and is not an empty folder", out.display()))
            .hint("choose another `--out`"));
    }
    let exported = export::plugin(pack, format)?;
    write_folder(out, exported.files)?;
    Ok(Exported { paths: vec![out.to_owned()], left_out: exported.left_out })
}
