//! Whether the repository holds any of what a command puts at stake.

use std::path::{Path, PathBuf};

use super::earlier::Earlier;
use super::repository::{Change, Repository};
use super::stakes::{Edits, Stake};
use crate::reflex::folders::absolute;
use crate::reflex::generated;
use crate::reflex::shell::UNKNOWN;
use crate::{files, text};

/// What would be lost, as the end of the sentence "It would lose …". The error says why that cannot be told.
pub type Lost = Result<Option<String>, String>;

pub struct Look {
    pub repository: Repository,
    pub earlier: Earlier,
}

impl Look {
    pub fn lost(&self, stake: &Stake<'_>) -> Lost {
        match stake {
            Stake::Edits { paths, which } => self.edits(known(paths), *which),
            Stake::InTheWayOf(target) => self.in_the_way_of(target),
            Stake::Untracked { flags, paths } => self.untracked(flags, known(paths)),
            Stake::Stashes => self.stashes(),
            Stake::Commits { refs, moved_to } => self.commits(refs, *moved_to),
            Stake::Reflogs => self.count(&["--reflog", "--not", "--all"], "only the reflog holds"),
            Stake::Unreachable => self.unreachable(),
            Stake::Worktree(path) => self.worktree(path),
            Stake::Resolutions => self.resolutions(),
            Stake::Submodules => self.submodules(),
        }
    }

    /// The uncommitted work under `paths`, in the files that a delete `takes`.
    pub fn lost_in(&self, paths: &[&str], with_untracked: bool, takes: impl Fn(&Change) -> bool) -> Lost {
        let Self { repository, earlier } = self;
        let mut changes = repository.changes(paths, with_untracked && !earlier.untracked_are_saved)?;
        changes.retain(|change| (change.staged == '?' || !earlier.edits_are_saved) && takes(change));
        Ok(work_among(changes))
    }

    /// What goes with the repository's folder.
    pub fn lost_with_folder(&self, tracked_only: bool) -> Lost {
        let Self { repository, earlier } = self;
        let counts_untracked = !tracked_only && !earlier.untracked_are_saved;
        let lost = self.lost_in(&["."], counts_untracked, |_| true)?;
        let is_whole_clone = counts_untracked && repository.checkout.git_dir == repository.folder.join(".git");
        if lost.is_none() && is_whole_clone {
            return self.count(&["--branches", "--not", "--remotes"], "no remote has");
        }
        Ok(lost)
    }

    fn edits(&self, paths: &[&str], which: Edits) -> Lost {
        if self.earlier.has_edited {
            return Ok(Some("the edits that an earlier command on this line makes".to_owned()));
        }
        let mut edited = Vec::new();
        if !self.earlier.edits_are_saved {
            let changes = self.repository.changes(paths, false)?;
            edited.extend(changes.into_iter().filter(|change| is_edit(change, which)).map(|change| change.path));
        }
        edited.extend(self.written(paths, true)?);
        Ok(listing("uncommitted edits to", &edited))
    }

    /// The tracked, or else the untracked, files under `paths` that the line has written.
    fn written(&self, paths: &[&str], is_tracked: bool) -> Result<Vec<String>, String> {
        let Repository { checkout, folder, .. } = &self.repository;
        let covers = |path: &&str, file: &Path| path.contains(['*', ':']) || file.starts_with(absolute(folder, path));
        let mut files: Vec<_> = self.earlier.written.iter().collect();
        files.retain(|(file, _)| paths.is_empty() || paths.iter().any(|path| covers(path, file)));
        if files.is_empty() {
            return Ok(Vec::new());
        }
        let tracked = checkout.tracked().map_err(|error| error.to_string())?;
        let counts = |file: &Path| {
            if is_tracked {
                tracked.holds(file)
            } else {
                !tracked.holds(file) && !generated::is_below(&checkout.root, file)
            }
        };
        let files = files.into_iter().filter(|(file, was_moved)| *was_moved || counts(file));
        Ok(files.map(|(file, _)| files::relative(&checkout.root, file)).collect())
    }

    fn untracked(&self, flags: &[&str], paths: &[&str]) -> Lost {
        let Repository { checkout, folder, .. } = &self.repository;
        let takes_ignored = flags.iter().any(|flag| ["-x", "-X"].contains(flag));
        let trial = |flags: &[&str]| self.repository.ask(&[&["clean", "-n"], flags, &["--"], paths].concat());
        let listed = match (self.earlier.untracked_are_saved, takes_ignored) {
            (false, _) => trial(flags)?,
            (true, true) => trial(&flags.iter().map(|it| if *it == "-x" { "-X" } else { it }).collect::<Vec<_>>())?,
            (true, false) => String::new(),
        };
        let removed = listed.lines().filter_map(|line| line.strip_prefix("Would remove "));
        let is_work = |name: &&str| generated::holds_other_files(&checkout.root, &absolute(folder, name));
        let mut names: Vec<_> = removed.filter(is_work).map(str::to_owned).collect();
        names.extend(self.written(paths, false)?);
        Ok(listing("the untracked", &names))
    }

    fn in_the_way_of(&self, target: &str) -> Lost {
        let target = self.repository.commit(&self.earlier.as_of_now(target))?;
        let Some((head, target)) = self.repository.commit("HEAD")?.zip(target) else { return Ok(None) };
        let mut added = self.repository.differences(&head, &target, "A")?;
        added.retain(|path| !self.earlier.untracked_are_saved && self.repository.checkout.root.join(path).is_file());
        Ok(listing("the untracked", &added))
    }

    fn stashes(&self) -> Lost {
        let Earlier { has_stashed, has_applied_stash, .. } = self.earlier;
        if has_applied_stash {
            return Ok(None);
        }
        if has_stashed && let Some(lost) = work_among(self.repository.changes(&[], true)?) {
            return Ok(Some(lost));
        }
        Ok(self.repository.commit("refs/stash")?.map(|_| "stashed changes".to_owned()))
    }

    fn commits(&self, refs: &[String], moved_to: Option<&str>) -> Lost {
        let Self { repository, earlier } = self;
        if refs.iter().map(String::as_str).chain(moved_to).any(|name| name.contains(UNKNOWN)) {
            return Err("a name is known only once the line runs".to_owned());
        }
        if earlier.has_loose_commit() && (earlier.head.is_some() || refs == ["HEAD"]) {
            return Ok(Some("the commit that this line makes".to_owned()));
        }
        // Each ref by its full name, so that it does not count as holding its own commits.
        let (mut tips, mut others) = (Vec::new(), vec!["--not".to_owned(), "--exclude=refs/stash".to_owned()]);
        for name in refs.iter().map(|name| earlier.as_of_now(name)) {
            let full =
                repository.find(&["rev-parse", "-q", "--verify", "--symbolic-full-name", "--end-of-options", &name])?;
            let Some(full) = full.filter(|full| !full.is_empty()) else { continue };
            let tip = repository.commit(&full)?;
            tips.extend(tip);
            others.push(format!("--exclude={full}"));
        }
        if tips.is_empty() {
            return Ok(None);
        }
        others.extend(earlier.deleted.iter().map(|name| format!("--exclude={name}")));
        others.push("--glob=refs/*".to_owned());
        if let Some(target) = moved_to {
            let found = repository.commit(&earlier.as_of_now(target))?;
            others.push(found.ok_or_else(|| format!("`{target}` is not known here"))?);
        }
        for name in &earlier.kept {
            others.extend(repository.commit(name)?);
        }
        for tip in &tips {
            let arguments: Vec<_> = [tip].into_iter().chain(&others).map(String::as_str).collect();
            let lost = self.count(&arguments, "no other branch, tag or remote has")?;
            if lost.is_some() && !self.is_squashed_into(tip, moved_to)? {
                return Ok(lost);
            }
        }
        Ok(None)
    }

    /// Whether the commit that takes over has all the changes of `tip`, as after a squash or a rebase.
    fn is_squashed_into(&self, tip: &str, moved_to: Option<&str>) -> Result<bool, String> {
        let repository = &self.repository;
        let heir = repository.commit(&self.earlier.as_of_now(moved_to.unwrap_or("HEAD")))?;
        let Some(heir) = heir else { return Ok(false) };
        let Some(base) = repository.find(&["merge-base", tip, &heir])? else { return Ok(false) };
        let changed = repository.differences(&base, tip, "ADMT")?;
        let differing = std::collections::HashSet::<String>::from_iter(repository.differences(&heir, tip, "ADMT")?);
        Ok(!changed.is_empty() && !changed.iter().any(|path| differing.contains(path)))
    }

    /// The commits that `git rev-list` finds with `arguments`.
    fn count(&self, arguments: &[&str], holder: &str) -> Lost {
        let printed = self.repository.ask(&[&["rev-list", "--count"], arguments, &["--"]].concat())?;
        let count = printed.trim().parse().map_err(|_| "git gave no count".to_owned())?;
        Ok((count > 0).then(|| format!("{} that {holder}", text::count(count, "commit"))))
    }

    fn unreachable(&self) -> Lost {
        let listed = self.repository.ask(&["fsck", "--connectivity-only", "--unreachable", "--no-progress"])?;
        let count = listed.lines().filter(|line| line.starts_with("unreachable commit")).count();
        Ok((count > 0).then(|| format!("{} that can still be recovered", text::count(count, "commit"))))
    }

    fn worktree(&self, path: &str) -> Lost {
        if path.contains(UNKNOWN) {
            return Err("the worktree is known only once the line runs".to_owned());
        }
        // Git also takes the last parts of a worktree's path for its name.
        let listed = self.repository.ask(&["worktree", "list", "--porcelain"])?;
        let by_ending = listed.lines().filter_map(|line| line.strip_prefix("worktree ")).map(PathBuf::from);
        let named = files::real_path(&absolute(&self.repository.folder, path));
        let mut roots = by_ending.filter(|root| root.ends_with(path)).chain([named]);
        let Some(worktree) = roots.find_map(|root| self.repository.other(root)) else { return Ok(None) };
        Ok(work_among(worktree.changes(&[], true)?))
    }

    fn resolutions(&self) -> Lost {
        let marks = ["MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "rebase-merge", "rebase-apply"];
        if !marks.iter().any(|mark| self.repository.checkout.git_dir.join(mark).exists()) {
            return Ok(None);
        }
        let listed = self.repository.ask(&["ls-files", "--resolve-undo", "--full-name", "-z", "--", ":/"])?;
        let paths = listed.split_terminator('\0').filter_map(|line| Some(line.split_once('\t')?.1.to_owned()));
        let mut paths: Vec<_> = paths.collect();
        paths.dedup();
        Ok(listing("the resolved conflicts in", &paths))
    }

    fn submodules(&self) -> Lost {
        let root = &self.repository.checkout.root;
        let file = root.join(".gitmodules");
        let query = ["config", "--file", &file.to_string_lossy(), "--get-regexp", r"\.path$"];
        let listed = self.repository.find(&query)?.unwrap_or_default();
        for path in listed.lines().filter_map(|line| Some(line.split_once(".path ")?.1)) {
            let Some(submodule) = self.repository.other(absolute(root, path)) else { continue };
            if let Some(lost) = work_among(submodule.changes(&[], true)?) {
                return Ok(Some(format!("{lost}, in {path}")));
            }
        }
        Ok(None)
    }
}

/// `paths`, or else none, for the whole repository, if one is known only once the line runs.
fn known<'p, 'a>(paths: &'p [&'a str]) -> &'p [&'a str] {
    if paths.iter().any(|path| path.contains(UNKNOWN)) { &[] } else { paths }
}

/// Whether the change holds text that would go. A deleted file holds none.
fn is_edit(change: &Change, which: Edits) -> bool {
    let is_conflict = change.staged == 'U' || change.unstaged == 'U' || (change.staged, change.unstaged) == ('A', 'A');
    let has_text = |state| !matches!(state, ' ' | 'D');
    match which {
        Edits::All => has_text(change.staged) || has_text(change.unstaged),
        Edits::Unstaged => has_text(change.unstaged),
        Edits::OutsideConflicts => has_text(change.unstaged) && !is_conflict,
    }
}

/// The edits and the untracked files among `changes`, less what a build makes again.
fn work_among(changes: Vec<Change>) -> Option<String> {
    let is_work = |change: &Change| match change.staged {
        '?' => !generated::is_below(Path::new(""), Path::new(&change.path)),
        _ => is_edit(change, Edits::All),
    };
    listing("uncommitted work in", &changes.into_iter().filter(is_work).map(|change| change.path).collect::<Vec<_>>())
}

fn listing(what: &str, paths: &[String]) -> Option<String> {
    (!paths.is_empty()).then(|| format!("{what} {}", crate::text::some_of(paths, 1)))
}
