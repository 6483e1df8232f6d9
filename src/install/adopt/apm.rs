//! The packages that apm has installed, by its lock.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::found::{Content, Found, Installed, Kind, Upstream, ref_suffix};
use super::search::Search;
use crate::bundle::RelPath;
use crate::error::Result;
use crate::files;
use crate::install::originals::Original;
use crate::manifest::{Name, front_matter};
use crate::pack::Selection;
use crate::source::Source;
use crate::sys::Digest;

const LOCK: &str = "apm.lock.yaml";
const MAX_LOCK_BYTES: u64 = 16 << 20;
/// The folders in which apm puts what a pack wires as files.
const COMPONENT_FOLDERS: [&str; 6] = ["skills", "rules", "commands", "agents", "prompts", "instructions"];

/// Returns the files that apm has put into agents' folders.
pub fn find(search: &mut Search<'_>) -> Result<Vec<PathBuf>> {
    let home = &search.context.env.home;
    let project = search.project.iter().map(|project| (project.root.clone(), project.root.clone(), true));
    let mut deployed = Vec::new();
    for (folder, root, in_project) in project.chain([(home.join(".apm"), home.clone(), false)]).collect::<Vec<_>>() {
        let lock = folder.join(LOCK);
        let text = files::read_optional_text(&lock, MAX_LOCK_BYTES).map_err(|error| error.to_string());
        let parse = |text: String| {
            front_matter::parse_yaml::<Value>(&text).map_err(|it| format!("line {}: {}", it.line, it.message))
        };
        match text.and_then(|text| text.map(parse).transpose()) {
            Ok(read) => {
                for entry in read.unwrap_or_default()["dependencies"].as_array().into_iter().flatten() {
                    deployed.extend(add(search, entry, &folder, &root, in_project)?);
                }
            }
            Err(why) => search.leave(Kind::Package, LOCK, &lock, why),
        }
    }
    Ok(deployed)
}

/// Adds the package of one `entry` of the lock in `folder`, and returns its deployed files. Their paths count from `root`.
fn add(search: &mut Search<'_>, entry: &Value, folder: &Path, root: &Path, in_project: bool) -> Result<Vec<PathBuf>> {
    let field = |key: &str| entry[key].as_str().unwrap_or_default();
    let Ok(inner) = RelPath::tidy(&RelPath::join(field("repo_url"), field("virtual_path"))) else {
        return Ok(Vec::new());
    };
    let Some(name) = inner.rsplit('/').next().and_then(Name::made_of) else { return Ok(Vec::new()) };
    let (module, target) = (folder.join("apm_modules").join(&inner), search.target(in_project));
    if !module.is_dir() {
        search.leave(Kind::Package, &name, &module, "its folder is not there; `apm install` brings it");
        return Ok(Vec::new());
    }
    let listed =
        entry["deployed_files"].as_array().into_iter().flatten().filter_map(|path| RelPath::tidy(path.as_str()?).ok());
    let is_component = |path: &String| path.rsplit('/').skip(1).any(|above| COMPONENT_FOLDERS.contains(&above));
    let listed: Vec<_> = listed.filter(is_component).map(|path| files::real_path(root).join(path)).collect();
    let is_outermost =
        |path: &&PathBuf| path.exists() && !listed.iter().any(|other| other != *path && path.starts_with(other));
    let places: Vec<_> = listed.iter().filter(is_outermost).cloned().collect();
    if search.is_in_use(&target, &name) {
        return Ok(places);
    }
    let mut can_take = true;
    for path in &places {
        can_take &=
            files::real_path(path) == *path && search.can_take(path, in_project)? && is_as_deployed(entry, root, path);
    }
    let originals = places.iter().filter(|_| can_take).cloned().map(Original::Path).collect();
    let notes = vec![format!(
        "`apm.yml` still lists {name}, and its hooks stay with apm; `apm install` would bring its files back"
    )];
    // apm has written its hooks and servers into the agents' own configs, so they are skipped.
    let selection = Selection::new(Vec::new(), vec!["hooks".to_owned(), "mcp".to_owned()]);
    let installed = Installed {
        folder: module.clone(),
        upstream: source_of(entry, folder).and_then(Upstream::of),
        selection,
        ..Installed::default()
    };
    let reads = |agent: &&&crate::adapters::Agent| {
        let folders = agent.skills.iter().flat_map(|skills| skills.project.iter().chain(&skills.user));
        folders
            .filter_map(|it| search.paths(agent).locate(it))
            .any(|it| places.iter().any(|path| path.starts_with(&it.path)))
    };
    let agents = search.agents.iter().filter(reads).map(|agent| agent.id.to_string()).collect();
    let content = Content::Folder(installed.into());
    search.found.push(Found {
        name,
        kind: Kind::Package,
        target,
        agents,
        places: vec![module],
        content,
        originals,
        notes,
    });
    Ok(places)
}

/// Whether each file at `path` has the digest that the lock gives it. apm takes CRLF for LF.
fn is_as_deployed(entry: &Value, root: &Path, path: &Path) -> bool {
    let mut found = walkdir::WalkDir::new(path).into_iter().flatten().filter(|found| !found.file_type().is_dir());
    found.all(|file| {
        let locked = &entry["deployed_file_hashes"]
            [crate::sys::git::relative(&files::real_path(root), file.path()).unwrap_or_default()];
        let bytes = fs_err::read(file.path()).unwrap_or_default();
        let digests = [Digest::of(String::from_utf8_lossy(&bytes).replace("\r\n", "\n")), Digest::of(bytes)];
        digests.iter().any(|digest| *locked == format!("sha256:{digest}"))
    })
}

fn source_of(entry: &Value, folder: &Path) -> Option<Source> {
    let field = |key: &str| entry[key].as_str().filter(|text| !text.is_empty());
    match field("source") {
        Some("local") => Some(Source::Folder(files::canonical(folder.join(field("local_path")?)).ok()?)),
        Some("registry") => None,
        _ => {
            let (host, inner) = (field("host").unwrap_or("github.com"), field("virtual_path").unwrap_or_default());
            let reference = ref_suffix(field("resolved_ref"));
            Source::remote(&format!("git+https://{host}/{}//{inner}{reference}", field("repo_url")?))?.ok()
        }
    }
}
