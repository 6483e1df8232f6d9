//! Checking a pack's catalog, for `pack check`.

use super::manifest::Reader;
use super::yaml::File;
use crate::error::Result;
use crate::manifest::{Level, Problems};
use crate::pack::Pack;
use crate::plan::CliFlavor;
use crate::plan::sources::catalog::{Kind, PackFile, files_of};
use crate::plan::sources::file::{MAX_BYTES, decode};

/// Adds what is wrong with a pack's catalog to `problems`.
pub fn check_catalog(pack: &Pack, problems: &mut Problems) {
    for PackFile { kind, path, .. } in files_of(pack) {
        let bytes = pack.tree.read_up_to(path, MAX_BYTES);
        if let Err(error) = bytes.and_then(|bytes| check_file(kind, path, &bytes)) {
            problems.adopt(Level::Strict, path, &error);
        }
    }
    if pack.manifest.catalog.is_some() && files_of(pack).next().is_none() {
        let layout =
            "manifests/NAME.yaml, tasks/NAME.yaml, references/NAME.yaml, agents/NAME.yaml or skills/NAME/SKILL.md";
        problems.add(Level::Strict, crate::manifest::FILE_NAME, 1, format!("the catalog has no {layout}"));
    }
}

/// Finds what is wrong with one catalog file, without following its refs.
fn check_file(kind: Kind, name: &str, bytes: &[u8]) -> Result<()> {
    let (reader, file) = (Reader::of(CliFlavor::Pack), || File::parse(name, bytes));
    match kind {
        Kind::Manifest => reader.manifest(&file()?).map(drop),
        Kind::Task => reader.tasks(&file()?).map(drop),
        Kind::Agent => Reader::profiles(&file()?).map(drop),
        Kind::Reference => Reader::alias(&file()?).map(drop),
        Kind::Skill => decode(name, bytes).map(drop),
    }
}
