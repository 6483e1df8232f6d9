//! Our wiring inside a project: pointers in its configs, and the files that our lines in git's `info/exclude` name.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::{Finder, Recognized, copies};
use crate::adapters::{Agent, FoundPointer, Paths};
use crate::edit::{Syntax, member_keys};
use crate::error::Result;
use crate::files;
use crate::install::draft::{Draft, Search};
use crate::install::receipts::{ConfigFile, EXCLUDE_HEADING, ItemKey, Part, Receipt, Receipts, Site};
use crate::state::origin::{Mark, Origin, is_shared_with};
use crate::state::{Project, ScopeKey};
use crate::sys::git;

/// A server's entry that some `pack` wrote.
struct Entry {
    path: PathBuf,
    file: ConfigFile,
    keys: Vec<String>,
    value: Value,
    /// Whether another `pack` may still use it.
    is_shared: bool,
}

pub(super) fn find(
    finder: &mut Finder<'_>,
    draft: &Draft,
    project: &Project,
    recognized: &mut Recognized,
) -> Result<()> {
    let (dirs, search) = (&finder.context.env.dirs, draft.rewire.search);
    let excludes = project.checkout.as_ref().map(|checkout| checkout.excludes()).unwrap_or_default();
    let (own_mark, marks) = (Mark::new(dirs, &project.key), project.checkout.iter().flat_map(Mark::all_in));
    let marks: Vec<_> = marks.collect();
    let has_wiring = !marks.is_empty() || excludes.contains(EXCLUDE_HEADING);
    let is_unrecorded = marks.iter().any(|mark| *mark != own_mark) || (has_wiring && finder.receipts.items.is_empty());
    if !is_unrecorded && search == Search::Quick {
        return Ok(());
    }

    let worktrees = project.worktrees();
    let entries = worktrees.iter().map(|worktree| pointers(finder, worktree)).collect::<Result<Vec<_>>>()?;
    let is_shared = search != Search::IncludingShared
        && (marks.iter().any(|mark| mark.is_shared(dirs, project))
            || entries.iter().flatten().any(|entry| entry.is_shared));
    for Entry { path, file, keys, value, .. } in entries.into_iter().flatten().filter(|_| !is_shared) {
        finder.claim_entry_and_file(&path, &file, Part::Entry(keys), &value);
    }

    for mark in marks.iter().filter(|mark| !is_shared && mark.home == dirs.data && mark.scope != project.key) {
        claim_copied_entries(finder, &mark.scope, project)?;
    }
    recognized.is_unrecorded = is_unrecorded;

    let Some(checkout) = &project.checkout else { return Ok(()) };
    let (exclude_file, lines) = (finder.disk.real_path(&checkout.exclude_file()), ConfigFile::new(Syntax::Lines));
    let mut ours = vec![EXCLUDE_HEADING.to_owned()];
    for line in excludes.lines().skip_while(|line| *line != EXCLUDE_HEADING) {
        let Some(relative) = git::excluded_path(line) else { continue };
        let mut standing = Standing::Foreign;
        for worktree in &worktrees {
            let at = Excluded { worktree, path: worktree.root.join(&relative), is_shared, is_unrecorded };
            standing = standing.max(at.claim(finder, recognized));
        }
        let key = ItemKey::line(exclude_file.clone(), line);
        if standing == Standing::Doubtful && !finder.receipts.items.contains_key(&key) {
            recognized.doubtful.insert(key);
        }
        ours.extend((standing != Standing::Foreign).then(|| line.to_owned()));
    }
    // A copy keeps its origin's mark, and so its rules and the notice, until it has all of the origin's packs.
    let origin = Origin::unsettled(dirs, &draft.state, project).filter(|_| search != Search::IncludingShared);
    let stays = |mark: &Mark| origin.as_ref().and_then(Origin::scope) == Some(&mark.scope) && mark.home == dirs.data;
    ours.extend(marks.iter().filter(|mark| !stays(mark)).map(Mark::line));
    for line in ours.iter().filter(|line| excludes.lines().any(|found| found == *line)) {
        if !is_shared || *line == own_mark.line() {
            finder.claim_entry(
                &exclude_file,
                &lines,
                ItemKey::line(exclude_file.clone(), line).part,
                &line.as_str().into(),
            );
        }
    }
    Ok(())
}

/// Claims the entries that are still as the receipts of the project `origin` have them. A plain URL has no other sign.
fn claim_copied_entries(finder: &mut Finder<'_>, origin: &ScopeKey, project: &Project) -> Result<()> {
    let receipts = Receipts::load(&finder.context.env.dirs, &Site::Project(origin.clone()))?;
    for (key, receipt) in &receipts.items {
        if let (Part::Entry(keys), Some((file, _))) = (&key.part, receipts.configs.get(&key.path))
            && let Some(relative) = origin.folder().and_then(|folder| key.path.strip_prefix(folder).ok())
            && let path = project.main_root().join(relative)
            && finder.disk.real_path(&path) == path
            && finder.read(&path, file, keys)?.as_ref() == Some(&receipt.value)
        {
            finder.claim_entry_and_file(&path, file, key.part.clone(), &receipt.value);
        }
    }
    Ok(())
}

/// Each pointer in the worktree's own configs.
fn pointers(finder: &Finder<'_>, worktree: &Project) -> Result<Vec<Entry>> {
    let (env, mut entries) = (finder.context.env, Vec::new());
    let is_shared = |pointer: FoundPointer| {
        Some(is_shared_with(&env.dirs, &pointer.home, pointer.project.as_deref()?, worktree.key.folder()?))
    };
    for agent in finder.context.agents.all() {
        let (Some(mcp), paths) = (&agent.mcp, paths(finder, agent, worktree)) else { continue };
        for place in &mcp.project {
            let Some(path) = paths.locate(&place.file).filter(|found| found.in_project).map(|found| found.path) else {
                continue;
            };
            if !path.is_file() || finder.disk.real_path(&path) != path {
                continue;
            }
            let (file, parent) = (ConfigFile::at(place, paths), paths.fill_keys(&place.keys));
            let servers = finder.read(&path, &file, &parent)?.unwrap_or_default();
            for (name, value) in servers.as_object().into_iter().flatten() {
                let is_shared = mcp.shared_script_in(value).map(|_| true).or_else(|| is_shared(mcp.pointer_in(value)?));
                let keys = member_keys(&parent, name);
                let entry =
                    |is_shared| Entry { path: path.clone(), file: file.clone(), keys, value: value.clone(), is_shared };
                entries.extend(is_shared.map(entry));
            }
        }
    }
    Ok(entries)
}

fn paths<'a>(finder: &Finder<'a>, agent: &'a Agent, worktree: &'a Project) -> Paths<'a> {
    Paths { agent, env: finder.context.env, project: Some(worktree), variables: None }
}

/// How sure we are that a line is ours. The user may have added lines of their own below ours.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Standing {
    Foreign,
    Doubtful,
    Ours,
}

/// What a line below our heading names in one worktree.
struct Excluded<'a> {
    worktree: &'a Project,
    path: PathBuf,
    is_shared: bool,
    /// Whether the project as a whole came without receipts.
    is_unrecorded: bool,
}

impl Excluded<'_> {
    fn claim(&self, finder: &mut Finder<'_>, recognized: &mut Recognized) -> Standing {
        let path = &self.path;
        let doubtful = if self.is_unrecorded { Standing::Doubtful } else { Standing::Foreign };
        let Some(part) = self.part(finder).filter(|_| finder.disk.real_path(path) == *path) else {
            return Standing::Foreign;
        };
        if matches!(part, Part::Entry(_)) {
            if self.is_unrecorded {
                recognized.configs.insert(path.clone(), self.is_shared);
            }
            return if finder.receipts.made_config(path).is_some() { Standing::Ours } else { doubtful };
        }
        let key = ItemKey { path: path.clone(), part };
        if finder.receipts.items.contains_key(&key) {
            return Standing::Ours;
        } else if !files::occupied(path) {
            return if self.is_unrecorded { Standing::Ours } else { Standing::Foreign };
        }
        let files = copies::untouched(path);
        let standing = if files.is_empty() { doubtful } else { Standing::Ours };
        if standing == Standing::Doubtful {
            recognized.doubtful.insert(key.clone());
        }
        if standing != Standing::Foreign {
            finder.claim(key, Receipt { files, is_borrowed: self.is_shared, ..Receipt::default() });
        }
        standing
    }

    /// What we would have put at the path: a folder, a file, or entries. `None` if no agent looks there.
    fn part(&self, finder: &Finder<'_>) -> Option<Part> {
        let name = self.path.file_name()?.to_str()?;
        let is_at = |paths: Paths<'_>, template: &str, path: &Path| {
            let stem = template.rsplit_once("{name}").and_then(|(_, ending)| name.strip_suffix(ending));
            paths.locate(&template.replace("{name}", stem.unwrap_or_default())).is_some_and(|found| found.path == path)
        };
        finder.context.agents.all().find_map(|agent| {
            let paths = paths(finder, agent, self.worktree);
            let mut skill_folders = agent.skills.iter().flat_map(|skills| &skills.project);
            let prompts = agent.subagents.iter().chain(&agent.commands).chain(&agent.rules);
            let mut prompts = prompts.flat_map(|places| &places.project);
            let servers = agent.mcp.iter().flat_map(|mcp| &mcp.project).map(|place| &place.file);
            let plugins = agent.plugins.iter().flat_map(|plugins| &plugins.project).map(|setting| &setting.file);
            let mut configs = servers.chain(plugins);
            if skill_folders.any(|folder| self.path.parent().is_some_and(|parent| is_at(paths, folder, parent))) {
                Some(Part::Folder)
            } else if let Some(place) = prompts.find(|place| is_at(paths, &place.file, &self.path)) {
                Some(if place.file.ends_with("{name}") { Part::Folder } else { Part::File })
            } else {
                configs.any(|file| is_at(paths, file, &self.path)).then(|| Part::Entry(Vec::new()))
            }
        })
    }
}
