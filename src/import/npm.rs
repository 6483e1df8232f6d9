//! Reading what a pack's npm lockfile would install.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::bun_lock;
use crate::bundle::{RelPath, Tree};
use crate::pack::Npm;
use crate::sys::json;
use crate::text;

/// The first that is there counts.
const LOCKFILES: [&str; 3] = ["npm-shrinkwrap.json", NPM_LOCK, BUN_LOCK];
const NPM_LOCK: &str = "package-lock.json";
const BUN_LOCK: &str = "bun.lock";
const MAX_BYTES: u64 = 32 << 20;

/// Whether the pack has a lockfile, even Bun's binary one, which `read` cannot use.
pub fn is_locked(tree: &Tree) -> bool {
    LOCKFILES.into_iter().chain(["bun.lockb"]).any(|path| tree.get(path).is_some())
}

/// The packages that the pack's programs need. `None` if there are none. The error says why they cannot be installed.
pub fn read(tree: &Tree) -> Result<Option<Npm>, String> {
    if tree.get(Npm::MANIFEST).is_none() {
        return Ok(None);
    }
    let manifest = read_json(tree, Npm::MANIFEST)?;
    let lists_some = |key: &&str| manifest[key].as_object().is_some_and(|listed| !listed.is_empty());
    if !["dependencies", "optionalDependencies"].iter().any(lists_some) {
        return Ok(None);
    }
    let lockfile = LOCKFILES.into_iter().find(|path| tree.get(path).is_some());
    let lockfile = lockfile.ok_or("there is no `package-lock.json` or `bun.lock` to install them from")?;
    let (mut lock, mut converted) = (read_json(tree, lockfile)?, BTreeMap::new());
    if lockfile == BUN_LOCK {
        let manifest;
        (manifest, lock) = bun_lock::convert(&lock)?;
        converted = [(Npm::MANIFEST.to_owned(), manifest.to_string()), (NPM_LOCK.to_owned(), lock.to_string())].into();
    }
    let listed = lock["packages"].as_object().ok_or_else(|| format!("`{lockfile}` is from before npm 7"))?;
    let is_fetched = |(path, entry): &(&String, &Value)| {
        !path.is_empty() && entry["dev"] != true && entry["inBundle"] != true && entry["extraneous"] != true
    };
    let (mut packages, mut hosts) = (0, BTreeSet::new());
    for (path, entry) in listed.iter().filter(is_fetched) {
        let url = entry["resolved"].as_str().map(url::Url::parse);
        // To install from git or a folder, npm may run the package's scripts whatever it is told.
        let is_download = url.iter().all(|url| url.as_ref().is_ok_and(|url| matches!(url.scheme(), "http" | "https")));
        if !is_download
            || !entry["integrity"].is_string()
            || !path.starts_with("node_modules/")
            || RelPath::escapes(path)
        {
            return Err(format!("`{path}` in `{lockfile}` is not a download with a checksum"));
        }
        packages += 1;
        hosts.extend(url.and_then(|url| Some(url.ok()?.host_str()?.to_owned())));
    }
    Ok(Some(Npm { lockfile: lockfile.to_owned(), packages, hosts, converted }))
}

fn read_json(tree: &Tree, path: &str) -> Result<Value, String> {
    let bytes = tree.read_up_to(path, MAX_BYTES).map_err(|error| error.to_string())?;
    let text = text::decode(path, &bytes).map_err(|error| error.to_string())?;
    json::value(&text).map_err(|fault| format!("{path}:{}: invalid JSON: {}", fault.line, fault.message))
}
