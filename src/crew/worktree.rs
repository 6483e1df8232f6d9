//! A run's worktrees: beside the project, with its packs wired, and gone when the run is.

use std::path::{Path, PathBuf};

use super::git::{Git, branch_ref};
use super::ledger::Tenancy;
use super::run::Run;
use crate::install::Target;
use crate::state::Project;
use crate::sys::git::Checkout;
use crate::sys::process::locked;
use crate::sys::{Code, Context, Error, Result, files};

/// Where planners, scouts and the reviewers of existing work read. No slice's id has a dot.
pub const READING_ROOM: &str = "plan.0";

pub struct Worktree<'r> {
    run: &'r Run<'r>,
    pub name: String,
    branch: Option<String>,
    pub git: Git,
}

impl<'r> Run<'r> {
    /// Beside the project, so that a path such as `../lib` still leads somewhere. Else in the cache.
    fn worktree_path(&self, name: &str) -> PathBuf {
        let root = self.crew.project.main_root();
        let name = format!("{}-agt-{}-{name}", root.file_name().unwrap_or_default().to_string_lossy(), self.id);
        let beside = root.parent().filter(|parent| files::is_writable(parent));
        files::real_path(
            &beside.map_or_else(|| self.crew.env().dirs.cache.join("worktrees"), Path::to_owned).join(name),
        )
    }

    fn worktree(&'r self, name: &str, branch: Option<String>) -> Worktree<'r> {
        Worktree { run: self, name: name.to_owned(), branch, git: Git::new(&self.worktree_path(name), &self.id) }
    }

    /// The worktree as the last lead left it, or a new one at `start`.
    pub fn open_worktree(&'r self, name: &str, branch: Option<&str>, start: &str) -> Result<Worktree<'r>> {
        let worktree = self.worktree(name, branch.map(str::to_owned));
        let known = self.read(|ledger| ledger.worktrees.get(name).cloned()).unwrap_or_default();
        if known.is_set_up && worktree.checkout().is_ok() {
            return worktree.unlock().map(|()| worktree);
        }
        let tip = branch.and_then(|branch| self.git.resolve(&branch_ref(branch)));
        if let Some(branch) = branch.filter(|_| tip.is_some() && known.parked.is_some() && tip != known.parked) {
            return Err(Error::new(Code::Conflict, format!("someone else has changed {branch}, so it is left alone")));
        }
        worktree.note(|tenancy| (tenancy.branch, tenancy.is_set_up) = (worktree.branch.clone(), false))?;
        worktree.set_up(tip.as_deref().or(known.parked.as_deref()).unwrap_or(start))?;
        worktree.note(|tenancy| (tenancy.is_set_up, tenancy.parked) = (true, None))?;
        Ok(worktree)
    }

    /// Closes those that are still there, whoever opened them.
    pub fn close_worktrees(&'r self) {
        for (name, tenancy) in self.read(|ledger| ledger.worktrees.clone()) {
            self.worktree(&name, tenancy.branch).close();
        }
        // A lead may have died between removing a worktree and unwiring it.
        self.wire(&self.crew.project).err().iter().for_each(|error| self.crew.watcher.warn(&error.to_string()));
    }

    /// Brings the wiring of the project's worktrees in line, with this one among them.
    fn wire(&self, project: &Project) -> Result<()> {
        let session = self.crew.session;
        if session.state()?.uses_in(&project.key).is_empty() {
            return Ok(());
        }
        let touch = |draft: &mut crate::install::Draft| {
            if project.root == self.crew.project.root {
                draft.touch_elsewhere(&project.key);
            } else {
                draft.touch(&Target::Project(project.clone()));
            }
            Ok(())
        };
        let _alone = locked(&self.structure);
        session.change(touch).map(drop).context(|| "cannot wire the project's packs into its worktrees")
    }
}

impl Worktree<'_> {
    pub fn path(&self) -> &Path {
        &self.git.root
    }

    fn note(&self, change: impl FnOnce(&mut Tenancy)) -> Result<()> {
        self.run.record(|ledger| change(ledger.worktrees.entry(self.name.clone()).or_default()))
    }

    /// A worker could point `.git` elsewhere, and so have git run with settings of its choosing.
    fn checkout(&self) -> Result<Checkout> {
        let is_ours = |found: &Checkout| found.common == self.run.crew.checkout.common && found.git_dir != found.common;
        let gone = || Error::failed(format!("`{}` is no longer a worktree of this project", self.path().display()));
        Checkout::at(self.path()).filter(is_ours).ok_or_else(gone)
    }

    /// A power cut leaves git's locks behind. Nobody else works here, so they are stale.
    fn unlock(&self) -> Result<()> {
        let checkout = self.checkout()?;
        let branch = self.branch.iter().map(|branch| checkout.common.join(branch_ref(branch) + ".lock"));
        for lock in ["index.lock", "HEAD.lock"].map(|name| checkout.git_dir.join(name)).into_iter().chain(branch) {
            files::optional(fs_err::remove_file(lock))?;
        }
        Ok(())
    }

    fn set_up(&self, commit: &str) -> Result<()> {
        self.remove()?;
        let path = self.path().to_string_lossy();
        let checkout = self.branch.as_deref().map_or(vec!["--detach"], |branch| vec!["--no-track", "-B", branch]);
        {
            let _alone = locked(&self.run.structure);
            self.run.git.run(&[&["worktree", "add", "--quiet"], &checkout[..], &[&path, commit]].concat())?;
        }
        if self.name != READING_ROOM {
            self.copy_ignored_needs()?;
        }
        Project::at(&self.run.crew.project.key, self.path()).map_or(Ok(()), |project| self.run.wire(&project))
    }

    /// What a project needs to run and git does not have. A link would let a worker change the user's own.
    fn copy_ignored_needs(&self) -> Result<()> {
        let from = &self.run.git.root;
        for entry in fs_err::read_dir(from)? {
            let name = entry?.file_name().to_string_lossy().into_owned();
            let is_folder = from.join(&name).is_dir();
            let is_needed = if is_folder { name == "node_modules" } else { name.starts_with(".env") };
            let mut ignored =
                self.git.command(&["check-ignore", "--quiet", &format!("{name}{}", if is_folder { "/" } else { "" })]);
            if is_needed && Git::output(ignored.env_remove("GIT_LITERAL_PATHSPECS"), "check-ignore").is_ok() {
                files::copy_all(&from.join(&name), &self.path().join(&name))?;
            }
        }
        Ok(())
    }

    fn point_at(&self, commit: &str) -> Result<()> {
        match self.branch.as_deref().map(branch_ref) {
            Some(branch) => {
                self.git.run(&["update-ref", &branch, commit])?;
                self.git.run(&["symbolic-ref", "HEAD", &branch]).map(drop)
            }
            None => self.git.run(&["update-ref", "--no-deref", "HEAD", commit]).map(drop),
        }
    }

    /// Undoes whatever a reviewer or a check has done to it. Ignored files, such as build output, stay.
    pub fn restore(&self, commit: &str) -> Result<()> {
        self.checkout()?;
        self.point_at(commit)?;
        self.git.run(&["reset", "--quiet", "--hard"])?;
        self.git.run(&["clean", "--quiet", "-ffd"]).map(drop)
    }

    pub fn will_be_written(&self) -> Result<()> {
        self.note(|tenancy| tenancy.is_written = true)
    }

    /// Makes one commit on `parent` of the changes that are `wanted`, whatever a worker has done with git.
    pub fn commit(&self, parent: &str, message: &str, wanted: impl Fn(&str) -> bool) -> Result<String> {
        self.unlock()?;
        self.git.run(&["add", "--all"])?;
        let changed = self.git.paths(&["diff-index", "--cached", "-z", "--name-only", "--no-renames", parent])?;
        let (kept, unwanted): (Vec<_>, Vec<_>) = changed.iter().map(String::as_str).partition(|path| wanted(path));
        for paths in unwanted.chunks(200) {
            self.git.run(&[&["reset", "--quiet", parent, "--"], paths].concat())?;
        }
        let commit = match kept.is_empty() {
            true => parent.to_owned(),
            false => self.git.commit_tree(&self.git.run(&["write-tree"])?, &[parent], message)?,
        };
        self.restore(&commit)?;
        self.note(|tenancy| tenancy.is_written = false)?;
        Ok(commit)
    }

    /// The new commit, or the files that conflict.
    pub fn merge(&self, onto: &str, other: &str, message: &str) -> Result<Result<String, Vec<String>>> {
        self.restore(onto)?;
        let merged =
            self.git.run(&["merge", "--quiet", "--ff", "--commit", "--no-squash", "--no-edit", "-m", message, other]);
        let conflicts = self.git.paths(&["diff", "-z", "--name-only", "--diff-filter=U"])?;
        if conflicts.is_empty() {
            return merged.and_then(|_| self.git.run(&["rev-parse", "HEAD"])).map(Ok);
        }
        self.restore(onto).map(|()| Err(conflicts))
    }

    /// Commits what a worker left unfinished, and removes the worktree. If that commit fails, it stays.
    pub fn close(&self) {
        let close = || {
            let known = self.run.read(|ledger| ledger.worktrees.get(&self.name).cloned()).unwrap_or_default();
            if known.is_set_up {
                let own = self.branch.as_deref().map_or("HEAD".into(), branch_ref);
                let is_there = self.checkout().is_ok();
                let mut tip = if is_there { &self.git } else { &self.run.git }
                    .resolve(&own)
                    .filter(|_| is_there || self.branch.is_some());
                if let Some(parent) = tip.as_ref().filter(|_| known.is_written && is_there) {
                    tip = Some(self.commit(parent, "Keep unfinished work", |_| true)?);
                }
                self.note(|tenancy| (tenancy.is_set_up, tenancy.parked) = (false, tip))?;
            }
            if self.remove()? { self.run.wire(&self.run.crew.project) } else { Ok(()) }
        };
        if let Err(error) = close() {
            self.run.crew.watcher.warn(&format!("`{}` was not cleaned up: {error}", self.path().display()));
        }
    }

    /// Git will not remove one that is half made, and its `prune` would take the user's own stale ones too.
    fn remove(&self) -> Result<bool> {
        let _alone = locked(&self.run.structure);
        let was_there = files::optional(fs_err::remove_dir_all(self.path()))?.is_some();
        let (all, ending) =
            (self.run.crew.checkout.common.join("worktrees"), format!("-agt-{}-{}", self.run.id, self.name));
        for entry in all.read_dir().into_iter().flatten().flatten() {
            if entry.file_name().to_string_lossy().ends_with(&ending) {
                fs_err::remove_dir_all(entry.path())?;
                let _ = std::fs::remove_dir(&all);
            }
        }
        Ok(was_there)
    }
}
