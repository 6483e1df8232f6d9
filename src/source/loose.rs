//! Sources that are loose files, as in agentreflex's registry: a `pack.json` on a web server, or one reflex.

use serde_json::json;
use url::Url;

use super::Fetcher;
use crate::bundle::{Listing, RelPath, SIGNATURE_FILE, SUM_FILE, Sum};
use crate::error::{Code, Context, Error, Result};
use crate::manifest::{self, FILE_NAME, Name, Problems};
use crate::text;

pub const MAX_FILE_BYTES: u64 = 16 << 20;
const MAX_LOOSE_FILES: usize = 1000;

pub fn is_reflex(file: &str) -> bool {
    file.ends_with(".mjs")
}

/// A pack of that one reflex, named after its file.
pub fn reflex(file: &str, bytes: Vec<u8>) -> Result<Listing> {
    let name =
        Name::slug(file.trim_end_matches(".mjs")).ok_or_else(|| Error::failed("no name can be made of that file's"))?;
    let manifest = json!({ "name": name, "version": "0.0.0", "reflexes": [{ "source": format!("{name}.mjs") }] });
    Listing::in_memory(vec![
        (FILE_NAME.into(), manifest.to_string().into_bytes(), false),
        (format!("{name}.mjs"), bytes, false),
    ])
}

/// A web server lists no folder, so this gets what `pack.sum` names, or with none what the manifest does.
pub fn pack(fetcher: &Fetcher<'_>, url: &Url) -> Result<Listing> {
    let get = |path: &str| {
        let mut file = url.clone();
        file.path_segments_mut()
            .map(|mut parts| _ = parts.pop().extend(path.split('/')))
            .map_err(|()| Error::failed("that is no address"))?;
        fetcher.download(&file, MAX_FILE_BYTES).context(|| format!("cannot get `{path}`"))
    };
    let mut files: Vec<(String, bool)> = Vec::new();
    match get(SUM_FILE) {
        Ok(bytes) => {
            let sum = Sum::parse(&bytes)?;
            files.extend(sum.files.keys().map(|path| (path.to_string(), sum.executables.contains(path))));
            files.extend([SUM_FILE, SIGNATURE_FILE].map(|path| (path.to_owned(), false)));
        }
        Err(error) if error.code == Code::NotFound || fetcher.offline => {
            let bytes = get(FILE_NAME)?;
            let read = manifest::read(&text::decode_lossy(&bytes), &mut Problems::default());
            let manifest = read.map(|(manifest, _)| manifest).unwrap_or_default();
            let skills = manifest.skills.iter().map(|skill| {
                if skill.source.ends_with(".md") { skill.source.clone() } else { format!("{}/SKILL.md", skill.source) }
            });
            let prompts = manifest.subagents.iter().chain(&manifest.commands).map(|prompt| prompt.source.clone());
            let scripts = manifest
                .hooks
                .iter()
                .map(|hook| hook.run.clone())
                .chain(manifest.reflexes.iter().map(|reflex| reflex.source.clone()));
            let named = skills.chain(prompts).chain(scripts).chain(manifest.instructions).chain([FILE_NAME.to_owned()]);
            let named: std::collections::BTreeSet<_> = named.filter_map(|path| RelPath::tidy(&path).ok()).collect();
            files.extend(named.into_iter().map(|path| (path, false)));
        }
        Err(error) => return Err(error),
    }
    if files.len() > MAX_LOOSE_FILES {
        return Err(Error::new(Code::TooLarge, format!("loose files are limited to {MAX_LOOSE_FILES}"))
            .hint("publish a bundle"));
    }
    let mut total = 0;
    let fetched = files.into_iter().map(|(path, executable)| {
        let bytes = get(&path)?;
        total += bytes.len() as u64;
        if total > 4 * MAX_FILE_BYTES {
            Err(Error::new(Code::TooLarge, "loose files are limited to 64 MiB"))
        } else {
            Ok((path, bytes, executable))
        }
    });
    Listing::in_memory(fetched.collect::<Result<_>>()?)
}
