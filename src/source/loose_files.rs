//! Sources that are loose files, as in agentreflex's registry: a `pack.json` on a web server, or one reflex.

use std::collections::BTreeSet;

use serde_json::json;
use url::Url;

use super::Fetcher;
use crate::bundle::{Listing, MemoryFile, RelPath, SIGNATURE_FILE, SIGSTORE_FILE, SUM_FILE, Sum};
use crate::error::{Code, Context, Error, Result};
use crate::manifest::{self, FILE_NAME, Manifest, Name, Problems};
use crate::text;

pub const MAX_FILE_BYTES: u64 = 16 << 20;
const MAX_LOOSE_BYTES: u64 = 64 << 20;
const MAX_LOOSE_FILES: usize = 1000;

/// Whether a file of this name is installed as one reflex.
pub fn is_reflex(file: &str) -> bool {
    file.ends_with(".mjs")
}

/// A pack of that one reflex, named after its file.
pub fn reflex(file: &str, bytes: Vec<u8>) -> Result<Listing> {
    let name =
        Name::slug(file.trim_end_matches(".mjs")).ok_or_else(|| Error::failed("no name can be made of that file's"))?;
    let manifest = json!({ "name": name, "version": "0.0.0", "reflexes": [{ "source": format!("{name}.mjs") }] });
    Listing::in_memory(vec![
        MemoryFile { path: FILE_NAME.into(), bytes: manifest.to_string().into_bytes(), executable: false },
        MemoryFile { path: format!("{name}.mjs"), bytes, executable: false },
    ])
}

/// Downloads the pack whose `pack.json` is at `url`.
///
/// A web server lists no folder, so the files are those that `pack.sum` names, or with none, the manifest.
pub fn pack(fetcher: &Fetcher<'_>, url: &Url) -> Result<Listing> {
    let get = |path: &str| {
        let mut file = url.clone();
        file.path_segments_mut().map_err(|()| Error::failed("that is no address"))?.pop().extend(path.split('/'));
        fetcher.download(&file, MAX_FILE_BYTES).context(|| format!("cannot get `{path}`"))
    };
    let sum = match get(SUM_FILE) {
        Ok(bytes) => Some(Sum::parse(&bytes)?),
        Err(error) if error.code == Code::NotFound || fetcher.offline => None,
        Err(error) => return Err(error),
    };
    let paths: Vec<String> = match &sum {
        Some(sum) => {
            let signatures: &[_] = match get(SIGSTORE_FILE) {
                Ok(_) if get(SIGNATURE_FILE).is_ok() => &[SIGSTORE_FILE, SIGNATURE_FILE],
                Ok(_) => &[SIGSTORE_FILE],
                Err(_) => &[SIGNATURE_FILE],
            };
            let listed = sum.files.keys().map(|path| &**path).chain([SUM_FILE]);
            listed.chain(signatures.iter().copied()).map(str::to_owned).collect()
        }
        None => {
            let bytes = get(FILE_NAME)?;
            // A manifest that cannot be read is fetched alone, and the importer says what is wrong with it.
            let text = text::decode(FILE_NAME, &bytes).ok();
            let read = text.and_then(|text| manifest::read(&text, &mut Problems::default()));
            let mut paths = read.map(|(manifest, _)| files_named_by(&manifest)).unwrap_or_default();
            paths.insert(FILE_NAME.to_owned());
            paths.into_iter().collect()
        }
    };
    if paths.len() > MAX_LOOSE_FILES {
        let error = Error::new(Code::TooLarge, format!("loose files are limited to {MAX_LOOSE_FILES}"));
        return Err(error.hint("publish a bundle"));
    }
    let (mut files, mut total) = (Vec::new(), 0);
    for path in paths {
        let bytes = get(&path)?;
        total += bytes.len() as u64;
        if total > MAX_LOOSE_BYTES {
            return Err(Error::new(
                Code::TooLarge,
                format!("loose files are limited to {} MiB", MAX_LOOSE_BYTES >> 20),
            ));
        }
        let executable = sum.as_ref().is_some_and(|sum| sum.executables.contains(path.as_str()));
        files.push(MemoryFile { path, bytes, executable });
    }
    Listing::in_memory(files)
}

/// The files that a manifest names one by one. Of a skill, that is only its `SKILL.md`.
fn files_named_by(manifest: &Manifest) -> BTreeSet<String> {
    let skills = manifest.skills.iter().map(|skill| {
        if skill.source.ends_with(".md") { skill.source.clone() } else { format!("{}/SKILL.md", skill.source) }
    });
    let prompts = manifest.subagents.iter().chain(&manifest.commands).map(|prompt| &prompt.source);
    let hooks = manifest.hooks.iter().map(|hook| &hook.run);
    let reflexes = manifest.reflexes.iter().map(|reflex| &reflex.source);
    let others = prompts.chain(hooks).chain(reflexes).chain(&manifest.instructions).cloned();
    skills.chain(others).filter_map(|path| RelPath::tidy(&path).ok()).collect()
}
