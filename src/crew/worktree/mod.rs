//! A run's worktrees: beside the project, with its packs wired, and gone when the run is.

use std::path::{Path, PathBuf};

use crate::crew::answers::plan::is_within;
use crate::crew::git::{Git, branch_ref};
use crate::crew::record::ledger::Tenancy;
use crate::crew::record::recorder::Run;
use crate::error::{Code, Context, Error, Result};
use crate::files;
use crate::install::Target;
use crate::process;
use crate::state::Project;
use crate::sys::git::Checkout;
use crate::threads::locked;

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
        let known = worktree.tenancy();
        if known.is_set_up && worktree.checkout().is_ok() {
            return worktree.unlock().map(|()| worktree);
        }
        let tip = branch.and_then(|branch| self.git.resolve(&branch_ref(branch)));
        if let Some(branch) = branch.filter(|_| tip.is_some() && known.parked.is_some() && tip != known.parked) {
            return Err(Error::new(Code::Conflict, format!("someone else has changed {branch}, so it is left alone")));
        }
        worktree.note(|tenancy| (tenancy.branch, tenancy.is_set_up) = (worktree.branch.clone(), false))?;
        let commit = tip.or(known.parked).unwrap_or(start.to_owned());
        worktree.set_up(&commit)?;
        worktree.note(|tenancy| (tenancy.is_set_up, tenancy.parked, tenancy.commit) = (true, None, Some(commit)))?;
        Ok(worktree)
    }

    pub fn rescue_from_worktrees(&'r self) -> Result<()> {
        let all = self.read(|ledger| ledger.worktrees.clone());
        all.into_iter().try_for_each(|(name, tenancy)| self.worktree(&name, tenancy.branch).rescue())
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
        let touch = |draft: &mut crate::install::draft::Draft| {
            if project.root == self.crew.project.root {
                draft.touch_scope(&project.key);
            } else {
                draft.touch(&Target::Project(project.clone()));
            }
            Ok(())
        };
        let _alone = locked(&self.structure);
        crate::install::apply::change(session, touch)
            .map(drop)
            .context(|| "cannot wire the project's packs into its worktrees")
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
            self.copy_needs()?;
        }
        Project::at(&self.run.crew.project.key, self.path()).map_or(Ok(()), |project| self.run.wire(&project))
    }

    /// What a project needs to run and a checkout does not have. A link would let a worker change the user's own.
    fn copy_needs(&self) -> Result<()> {
        let user = &self.run.git;
        let is_needed = |path: &String| {
            let name = path.trim_end_matches('/').rsplit('/').next().unwrap_or_default();
            name == "node_modules" || (name.starts_with(".env") && !path.ends_with('/'))
        };
        let ignored = user.paths(&["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"])?;
        let mut copied: Vec<_> =
            ignored.into_iter().filter(is_needed).map(|path| path.trim_end_matches('/').to_owned()).collect();
        copied.retain(|path| {
            let target = self.path().join(path);
            !files::occupied(&target)
                && target.parent().is_some_and(|folder| folder.is_dir() && files::real_path(folder) == folder)
        });
        self.note(|tenancy| tenancy.copied.clone_from(&copied))?;
        let staged = if self.path().join(".gitmodules").exists() {
            self.git.paths(&["ls-files", "-z", "--stage"])?
        } else {
            Vec::new()
        };
        let submodules =
            staged.iter().filter(|line| line.starts_with("160000")).filter_map(|line| Some(line.split_once('\t')?.1));
        let mut paths = copied.iter().map(String::as_str).chain(submodules);
        paths.try_for_each(|path| files::copy_all(&user.root.join(path), &self.path().join(path)))
    }

    fn tenancy(&self) -> Tenancy {
        self.run.read(|ledger| ledger.worktrees.get(&self.name).cloned()).unwrap_or_default()
    }

    /// Saves what differs from its last commit though no executor was at work: it may be the user's.
    fn rescue(&self) -> Result<()> {
        let known = self.tenancy();
        let (Some(expected), Ok(checkout)) =
            (known.commit.filter(|_| known.is_set_up && !known.is_written), self.checkout())
        else {
            return Ok(());
        };
        let now = self.git.snapshot(&checkout.index_file(), &self.run.folder)?;
        let patch =
            process::output(&mut self.git.command(&["diff-tree", "-r", "-p", "--binary", &expected, &now]))?.stdout;
        if !patch.is_empty() {
            let file = self.run.folder.join(format!("found-in-{}-{}.patch", self.name, &now[..8]));
            files::replace_durably(&file, patch)?;
            let (name, file) = (&self.name, self.run.crew.env().show(&file));
            self.run
                .crew
                .watcher
                .warn(&format!("changes that no executor made are taken out of {name}, and kept in `{file}`"));
        }
        Ok(())
    }

    fn point_at(&self, commit: &str) -> Result<()> {
        if self.tenancy().commit.as_deref() != Some(commit) {
            self.note(|tenancy| tenancy.commit = Some(commit.to_owned()))?;
        }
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
        let kept = self.tenancy().copied.into_iter().map(|path| format!("--exclude=/{path}"));
        Git::output(self.git.command(&["clean", "--quiet", "-ffd"]).args(kept), "clean").map(drop)
    }

    pub fn will_be_written(&self) -> Result<()> {
        self.note(|tenancy| tenancy.is_written = true)
    }

    /// Makes one commit on `parent` of the changes that are `wanted`, whatever a worker has done with git.
    pub fn commit(&self, parent: &str, message: &str, wanted: impl Fn(&str) -> bool) -> Result<String> {
        self.unlock()?;
        self.git.run(&["reset", "--quiet", parent, "--", "."])?;
        // A scaffolding tool's own repository would be committed as a link to nothing.
        let untracked = || self.git.paths(&["ls-files", "-z", "--others", "--exclude-standard"]);
        while let Some(nested) = untracked()?.into_iter().find(|path| path.ends_with('/')) {
            let marker = self.path().join(nested).join(".git");
            fs_err::remove_file(&marker).or_else(|_| fs_err::remove_dir_all(&marker))?;
        }
        self.git.run(&["add", "--all"])?;
        // The user's secrets stay out, whatever has become of `.gitignore`.
        let copied = self.tenancy().copied;
        let wanted = |path: &str| !copied.iter().any(|copy| is_within(path, copy)) && wanted(path);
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
            let commit = merged.and_then(|_| self.git.run(&["rev-parse", "HEAD"]))?;
            return self.point_at(&commit).map(|()| Ok(commit));
        }
        self.restore(onto).map(|()| Err(conflicts))
    }

    /// Commits what a worker left unfinished, and removes the worktree. If that commit fails, it stays.
    pub fn close(&self) {
        let close = || {
            let known = self.tenancy();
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
