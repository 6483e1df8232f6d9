//! Sources that are loose files, as in agentreflex's registry: a `pack.json` on a web server, or one reflex.

use std::collections::{BTreeMap, BTreeSet};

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
    // What has to be downloaded to tell which files there are.
    let mut at_hand = BTreeMap::new();
    let sum = match get(SUM_FILE) {
        Ok(bytes) => Some(Sum::parse(at_hand.entry(SUM_FILE).or_insert(bytes))?),
        Err(error) if error.code == Code::NotFound || fetcher.offline => None,
        Err(error) => return Err(error),
    };
    let mut paths: BTreeSet<String> = match &sum {
        Some(sum) => {
            let (keyless, by_key) = match (get(SIGSTORE_FILE), get(SIGNATURE_FILE)) {
                (Err(_), Err(error)) => return Err(error),
                (keyless, by_key) => (keyless.ok(), by_key.ok()),
            };
            at_hand.extend(keyless.map(|bytes| (SIGSTORE_FILE, bytes)));
            at_hand.extend(by_key.map(|bytes| (SIGNATURE_FILE, bytes)));
            sum.files.keys().map(|path| (**path).to_owned()).collect()
        }
        None => {
            let bytes = at_hand.entry(FILE_NAME).or_insert(get(FILE_NAME)?);
            // A manifest that cannot be read is fetched alone, and the importer says what is wrong with it.
            let text = text::decode(FILE_NAME, bytes).ok();
            let read = text.and_then(|text| manifest::read(&text, &mut Problems::default()));
            read.map(|(manifest, _)| files_named_by(&manifest)).unwrap_or_default()
        }
    };
    paths.extend(at_hand.keys().map(|path| (*path).to_owned()));
    if paths.len() > MAX_LOOSE_FILES {
        let error = Error::new(Code::TooLarge, format!("loose files are limited to {MAX_LOOSE_FILES}"));
        return Err(error.hint("publish a bundle"));
    }
    let (mut files, mut total) = (Vec::new(), 0);
    for path in paths {
        let bytes = at_hand.remove(path.as_str()).map_or_else(|| get(&path), Ok)?;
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
    let rules = manifest.rules.iter().map(|rule| &rule.source);
    let single = manifest.instructions.iter().chain(&manifest.roster);
    let others = prompts.chain(hooks).chain(reflexes).chain(rules).chain(single).cloned();
    skills.chain(others).filter_map(|path| RelPath::tidy(&path).ok()).collect()
}
