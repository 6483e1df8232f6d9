//! The skills in agents' folders. Those that the `skills` installer has put there are taken over. The user's own stay
//! where they are, to be edited there, and are the source of their packs.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::found::{Content, Found, Installed, Kind, Upstream, ref_suffix};
use super::search::Search;
use crate::edit::Syntax;
use crate::error::Result;
use crate::files;
use crate::install::originals::{ConfigEntry, Original};
use crate::install::receipts::{ItemKey, Part};
use crate::manifest::Name;
use crate::pack::{Format, Recipe, SKILL_FILE, Selection};
use crate::source::Source;
use crate::sys::Digest;

/// Each place of one skill's name in one scope, with the agents that read it.
type Copies = BTreeMap<PathBuf, BTreeSet<String>>;

/// `deployed` are the files of packages that are found already.
pub fn find(search: &mut Search<'_>, deployed: &[PathBuf]) -> Result<()> {
    let mut all: BTreeMap<(bool, String), Copies> = BTreeMap::new();
    for agent in &search.agents {
        let templates = agent.skills.iter().flat_map(|it| it.user.iter().chain(&it.project).chain(&it.also_reads));
        for location in templates.filter_map(|template| search.paths(agent).locate(template)) {
            for entry in search.real(&location).iter().filter_map(|folder| folder.read_dir().ok()).flatten().flatten() {
                let (path, name) = (entry.path(), entry.file_name().to_string_lossy().into_owned());
                let is_ours = search.ours.contains(&ItemKey { path: files::real_path(&path), part: Part::Folder });
                let is_deployed = deployed.iter().any(|file| file.starts_with(&path));
                if path.join(SKILL_FILE).is_file() && !name.starts_with('.') && !is_ours && !is_deployed {
                    all.entry((location.in_project, name))
                        .or_default()
                        .entry(path)
                        .or_default()
                        .insert(agent.id.to_string());
                }
            }
        }
    }
    all.into_iter().try_for_each(|((in_project, name), copies)| add(search, in_project, &name, copies))
}

fn add(search: &mut Search<'_>, in_project: bool, written: &str, mut copies: Copies) -> Result<()> {
    let first = copies.keys().find(|path| !path.is_symlink()).or(copies.keys().next());
    let (Some(folder), Some(name)) = (first.map(|path| files::real_path(path)), Name::made_of(written)) else {
        return Ok(());
    };
    let target = search.target(in_project);
    if search.is_source(&folder) || search.is_in_use(&target, &name) {
        return Ok(());
    }
    let content = content_of(&folder);
    for (path, _) in copies.extract_if(.., |path, _| content_of(path) != content).collect::<Vec<_>>() {
        let reason = format!("it differs from `{}`", search.context.env.show(&folder));
        search.leave(Kind::Skill, written, &path, reason);
    }
    let lock = files::real_path(&lock_path(search, in_project));
    let entry = search.json(&lock, &["skills", written])?;
    let mut installed = Installed { folder, ..Installed::default() };
    follow_lock(&mut installed, &entry, lock.parent().unwrap_or(&lock), written);
    let mut originals = Vec::new();
    let can_take = |all, path| Ok::<_, crate::error::Error>(all && search.can_take(path, in_project)?);
    if installed.upstream.is_some()
        && copies.contains_key(&installed.folder)
        && search.obstacle(&lock, in_project)?.is_none()
        && copies.keys().map(PathBuf::as_path).try_fold(true, can_take)?
    {
        let keys = vec!["skills".to_owned(), written.to_owned()];
        originals.extend(copies.keys().cloned().map(Original::Path));
        originals.push(Original::Entry(ConfigEntry {
            path: lock,
            syntax: Syntax::Jsonc,
            lock_folder: None,
            keys,
            value: entry,
            replacement: None,
        }));
    }
    let (agents, places) = (copies.values().flatten().cloned().collect(), copies.into_keys().collect());
    let content = Content::Folder(installed.into());
    search.found.push(Found { name, kind: Kind::Skill, target, agents, places, content, originals, notes: Vec::new() });
    Ok(())
}

fn content_of(folder: &Path) -> Vec<(PathBuf, Option<Digest>)> {
    let found =
        walkdir::WalkDir::new(folder).sort_by_file_name().into_iter().flatten().filter(|it| it.file_type().is_file());
    found
        .filter_map(|file| Some((file.path().strip_prefix(folder).ok()?.to_owned(), Digest::of_file(file.path()).ok())))
        .collect()
}

fn lock_path(search: &Search<'_>, in_project: bool) -> PathBuf {
    let env = search.context.env;
    match (search.project.as_ref().filter(|_| in_project), env.var("XDG_STATE_HOME")) {
        (Some(project), _) => project.root.join("skills-lock.json"),
        (None, Some(state)) => Path::new(state).join("skills/.skill-lock.json"),
        (None, None) => env.home.join(".agents/.skill-lock.json"),
    }
}

/// Sets where the skill `name` came from, by its `entry` in the lock in the folder `base`.
fn follow_lock(installed: &mut Installed, entry: &Value, base: &Path, name: &str) {
    let field = |key: &str| entry[key].as_str().filter(|text| !text.is_empty());
    let inner = field("skillPath").map(|path| path.trim_end_matches(SKILL_FILE).trim_end_matches('/'));
    let in_git = |start: &str, address: &str| {
        let (folder, reference) = (inner.unwrap_or_default(), ref_suffix(field("ref")));
        Source::remote(&format!("{start}{address}//{folder}{reference}"))?.ok()
    };
    let source = || match field("sourceType")? {
        "github" => in_git("github:", field("source")?),
        "local" => {
            Some(Source::Folder(files::canonical(base.join(field("source")?).join(inner.unwrap_or_default())).ok()?))
        }
        "well-known" => {
            let (site, rest) = field("sourceUrl")?.split_once("/.well-known/")?;
            Source::remote(&format!("{site}/.well-known/{}/index.json", rest.split('/').next()?))?.ok()
        }
        _ => in_git("git+", field("sourceUrl").or(field("source"))?),
    };
    installed.upstream = source().and_then(Upstream::of);
    // The source may have other skills too.
    if let Some(upstream) = &mut installed.upstream
        && (inner.is_none_or(str::is_empty) || entry["sourceType"] == "well-known")
    {
        upstream.request.format = Some(Format::Skills);
        installed.recipe = Recipe { format: Some(Format::Skills), ..Recipe::default() };
        installed.selection = Selection::new(vec![format!("skill:{name}")], Vec::new());
    }
}
