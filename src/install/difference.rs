//! What an update changes, for the user to read before it does.

use std::collections::BTreeSet;
use std::time::Duration;

use semver::Version;
use serde::Serialize;

use crate::bundle::{self, File};
use crate::manifest;
use crate::pack::Pack;
use crate::state::{Options, Use, consent, secrets};

const MAX_COMPARED_BYTES: u64 = 1 << 20;

#[derive(Debug, Serialize)]
pub struct Difference {
    pub name: String,
    pub from: Version,
    pub to: Version,
    /// What would run, where it would connect, and which secrets it would get.
    pub notable: Vec<Notable>,
    pub files: Vec<FileDifference>,
}

#[derive(Debug, Serialize)]
pub struct Notable {
    /// `new`, `changed` or `removed`.
    pub change: &'static str,
    pub what: String,
    pub before: Vec<String>,
    pub after: Vec<String>,
}

#[derive(Debug, Serialize)]
pub struct FileDifference {
    pub path: String,
    pub change: &'static str,
    /// `None` unless it is text.
    pub diff: Option<String>,
}

fn change<T>(before: Option<T>, after: Option<T>) -> &'static str {
    match (before, after) {
        (None, _) => "new",
        (_, None) => "removed",
        _ => "changed",
    }
}

impl Difference {
    /// The change of version, or that there is none.
    pub fn summary(&self) -> String {
        match (manifest::versioned(&self.name, &self.from), manifest::declared(&self.to)) {
            (old, Some(new)) if *new != self.from => format!("{old} → {new}"),
            (old, _) => format!("{old} has changed"),
        }
    }

    /// With no `old`, as when the store has lost it, everything is new.
    pub fn between(used: &Use, old: Option<&Pack>, new: &Pack) -> Self {
        let (before, after) =
            (old.map(|old| consent::items(old, &used.options)).unwrap_or_default(), consent::items(new, &used.options));
        let capabilities: BTreeSet<_> = before.iter().chain(&after).map(|item| &item.capability).collect();
        let mut notable = Vec::new();
        for capability in capabilities {
            let [was, is] = [&before, &after].map(|items| items.iter().find(|item| item.capability == *capability));
            let details = |item: Option<&consent::Item>| item.map(|item| item.details.clone()).unwrap_or_default();
            if was.map(|item| item.fingerprint) != is.map(|item| item.fingerprint) {
                notable.push(Notable {
                    change: change(was, is),
                    what: capability.to_string(),
                    before: details(was),
                    after: details(is),
                });
            }
        }
        let known = old.map(|old| reach(old, &used.options)).unwrap_or_default();
        let added = reach(new, &used.options).into_iter().filter(|what| !known.contains(what));
        notable.extend(added.map(|what| Notable { change: "new", what, before: Vec::new(), after: Vec::new() }));

        let paths: BTreeSet<_> = old.into_iter().chain([new]).flat_map(|pack| pack.tree.files.keys()).collect();
        let files = paths.into_iter().filter(|path| !bundle::is_seal_file(path)).filter_map(|path| {
            let (was, is) = (old.and_then(|old| old.tree.get(path)), new.tree.get(path));
            let mark = |file: Option<&File>| file.map(|file| (file.digest, file.executable));
            (mark(was) != mark(is)).then(|| FileDifference {
                path: path.to_string(),
                change: change(was, is),
                diff: diff(was, is),
            })
        });
        Self {
            name: used.name().to_owned(),
            from: used.release.version.clone(),
            to: new.version.clone(),
            notable,
            files: files.collect(),
        }
    }
}

/// Its hosts, its secrets with their destinations, and its dependencies.
fn reach(pack: &Pack, options: &Options) -> BTreeSet<String> {
    let manifest = &pack.manifest;
    let urls = manifest
        .mcp
        .values()
        .filter_map(|server| manifest::server_url(server, |name| options.value(manifest, name)).ok()?);
    let needs = manifest.mcp.values().flat_map(|server| secrets::needs(server, manifest, options).unwrap_or_default());
    let needs = needs.chain(manifest.hooks.iter().flat_map(secrets::hook_needs));
    let dependencies =
        manifest.dependencies.iter().map(|(name, needed)| format!("dependency {name}, from {}", needed.source));
    urls.map(|url| format!("host {}", url.origin().ascii_serialization()))
        .chain(needs.map(|need| format!("secret {}, given to {}", need.name, need.destination)))
        .chain(dependencies)
        .collect()
}

fn diff(before: Option<&File>, after: Option<&File>) -> Option<String> {
    let text = |file: Option<&File>| match file {
        None => Some(String::new()),
        Some(file) if file.size > MAX_COMPARED_BYTES => None,
        Some(file) => String::from_utf8(file.read().ok()?).ok().filter(|text| !text.contains('\0')),
    };
    let (before, after) = (text(before)?, text(after)?);
    let diff = similar::TextDiff::configure().timeout(Duration::from_secs(1)).diff_lines(&before, &after);
    Some(diff.unified_diff().context_radius(2).missing_newline_hint(false).to_string())
}
