//! A run's worktrees: beside the project, with its packs wired, and gone when the run is.

mod extras;

use std::path::{Path, PathBuf};

use tracing::{debug, trace};

use super::checks;
use super::config::Settings;
use super::git::{Git, branch_ref, lock_worktrees};
use super::host::{Host, Repository};
use super::record::ledger::WorktreeRecord;
use super::record::recorder::Recorder;
use crate::bundle::RelPath;
use crate::error::{Error, Result};
use crate::state::Project;
use crate::sys::git::Checkout;
use crate::{files, process};

/// How the name of a worktree for workers that only read ends. A slice's id has no dot.
const READ_ONLY: &str = ".0";

/// Opens and closes the worktrees of one run.
#[derive(Clone, Copy)]
pub struct Worktrees<'a> {
    pub host: &'a Host<'a>,
    pub repository: &'a Repository,
    pub recorder: &'a Recorder<'a>,
    /// The source of the command that prepares a new worktree. `None` where worktrees are only cleared up.
    pub settings: Option<&'a Settings<'a>>,
}

/// One worktree of a run.
pub struct Worktree<'a> {
    owner: Worktrees<'a>,
    pub name: String,
    branch: Option<String>,
    pub git: Git,
}

/// The result of opening a worktree on a branch.
pub enum Opened<'a> {
    Ready(Worktree<'a>),
    /// Someone else has moved the branch since the run last had it, so it is no longer the run's to change.
    BranchMoved,
}

impl<'a> Worktrees<'a> {
    pub fn new(settings: &'a Settings<'a>, recorder: &'a Recorder<'a>) -> Self {
        Self { host: settings.host, repository: settings.repository, recorder, settings: Some(settings) }
    }

    /// Git in the user's own checkout.
    fn user_git(self) -> Git {
        self.repository.git(&self.recorder.run_id)
    }

    /// Where a worktree goes: beside the project, so that a path such as `../lib` still works, or else in the cache.
    fn path_of(self, name: &str) -> PathBuf {
        let root = self.repository.project.main_root();
        let project = root.file_name().unwrap_or_default().to_string_lossy();
        let parent = match root.parent().filter(|parent| files::is_writable(parent)) {
            Some(parent) => parent.to_owned(),
            None => self.host.env.dirs.cache.join("worktrees"),
        };
        files::real_path(&parent.join(format!("{project}-agt-{}-{name}", self.recorder.run_id)))
    }

    fn named(self, name: &str, branch: Option<String>) -> Worktree<'a> {
        let git = Git::new(&self.path_of(name), &self.recorder.run_id);
        Worktree { owner: self, name: name.to_owned(), branch, git }
    }

    /// Every worktree in the ledger, whichever lead opened it.
    fn recorded(self) -> impl Iterator<Item = Worktree<'a>> {
        let all = self.recorder.read(|ledger| ledger.worktrees.clone());
        all.into_iter().map(move |(name, record)| self.named(&name, record.branch))
    }

    /// Opens the worktree in which planners, scouts and the reviewers of existing work read.
    pub fn open_read_only(self, start: &str) -> Result<Worktree<'a>> {
        self.open_read_only_for("plan", start)
    }

    /// Opens one in which a single claimed task is planned.
    pub fn open_read_only_for(self, id: &str, start: &str) -> Result<Worktree<'a>> {
        self.open_detached(&format!("{id}{READ_ONLY}"), start)
    }

    /// Opens a worktree with no branch: as the last lead left it, or else at `start`.
    pub fn open_detached(self, name: &str, start: &str) -> Result<Worktree<'a>> {
        let worktree = self.named(name, None);
        if !worktree.reuse()? {
            worktree.create(worktree.recorded().removed_at.as_deref().unwrap_or(start))?;
        }
        Ok(worktree)
    }

    /// Opens a worktree on `branch`: as the last lead left it, or else at `start`.
    pub fn open_on_branch(self, name: &str, branch: &str, start: &str) -> Result<Opened<'a>> {
        let worktree = self.named(name, Some(branch.to_owned()));
        if !worktree.reuse()? {
            match (self.user_git().resolve(&branch_ref(branch)), worktree.recorded().removed_at) {
                (Some(tip), Some(left_at)) if tip != left_at => return Ok(Opened::BranchMoved),
                (tip, left_at) => worktree.create(tip.or(left_at).as_deref().unwrap_or(start))?,
            }
        }
        Ok(Opened::Ready(worktree))
    }

    /// Saves, as patches, the changes in a dead lead's worktrees that no worker made: they may be the user's.
    pub fn save_foreign_changes(self) -> Result<()> {
        for worktree in self.recorded() {
            worktree.save_foreign_changes()?;
        }
        Ok(())
    }

    pub fn close_all(self) {
        for worktree in self.recorded() {
            worktree.close();
        }
        // A lead may have died between removing a worktree and unwiring it.
        if let Err(error) = self.host.rewire_worktrees(&self.repository.project, None) {
            self.recorder.watcher.warn(&error.to_string());
        }
    }
}

impl Worktree<'_> {
    pub fn path(&self) -> &Path {
        &self.git.root
    }

    fn recorded(&self) -> WorktreeRecord {
        self.owner.recorder.read(|ledger| ledger.worktrees.get(&self.name).cloned()).unwrap_or_default()
    }

    fn update(&self, change: impl FnOnce(&mut WorktreeRecord)) -> Result<()> {
        self.owner.recorder.update(|ledger| change(ledger.worktrees.entry(self.name.clone()).or_default()))
    }

    /// Its git folders, if it still belongs to the project.
    ///
    /// A worker could point `.git` elsewhere, and so have git run with settings of its choosing.
    fn checkout(&self) -> Result<Checkout> {
        let common = &self.owner.repository.checkout.common;
        let is_ours = |found: &Checkout| found.common == *common && found.git_dir != found.common;
        let gone = || Error::failed(format!("`{}` is no longer a worktree of this project", self.path().display()));
        Checkout::at(self.path()).filter(is_ours).ok_or_else(gone)
    }

    /// Removes the locks that a power cut leaves behind. Nobody else works here, so they are stale.
    fn remove_stale_locks(&self) -> Result<()> {
        let checkout = self.checkout()?;
        let branch = self.branch.iter().map(|branch| checkout.common.join(branch_ref(branch) + ".lock"));
        for lock in ["index.lock", "HEAD.lock"].map(|name| checkout.git_dir.join(name)).into_iter().chain(branch) {
            files::optional(fs_err::remove_file(lock))?;
        }
        Ok(())
    }

    /// Takes over the worktree that an earlier lead left. Returns whether there is a sound one.
    fn reuse(&self) -> Result<bool> {
        let is_sound = self.recorded().is_set_up && self.checkout().is_ok();
        if is_sound {
            debug!(path = %self.path().display(), "reusing a worktree");
            self.remove_stale_locks()?;
        }
        Ok(is_sound)
    }

    /// Makes the worktree at `commit`. It is recorded first, so that a lead that dies leaves none unknown.
    #[tracing::instrument(name = "create_worktree", level = "debug", skip_all, fields(name = self.name, commit = commit))]
    fn create(&self, commit: &str) -> Result<()> {
        let Worktrees { host, repository: Repository { project, .. }, .. } = self.owner;
        self.update(|record| {
            record.branch.clone_from(&self.branch);
            record.is_set_up = false;
        })?;
        self.remove()?;
        let path = self.path().to_string_lossy();
        let how = self.branch.as_deref().map_or(vec!["--detach"], |branch| vec!["--no-track", "-B", branch]);
        {
            let _alone = lock_worktrees();
            self.owner.user_git().run(&[&["worktree", "add", "--quiet"], &how[..], &[&path, commit]].concat())?;
        }
        if !self.name.ends_with(READ_ONLY) {
            self.copy_extras()?;
            self.run_setup(commit)?;
        }
        if let Some(added) = Project::at(&project.key, self.path()) {
            host.rewire_worktrees(project, Some(added))?;
        }
        self.update(|record| {
            record.is_set_up = true;
            record.removed_at = None;
            record.commit = Some(commit.to_owned());
        })
    }

    fn copy_extras(&self) -> Result<()> {
        let user = self.owner.user_git();
        let ignored = extras::ignored_paths(&user, &self.git)?;
        self.update(|record| record.copied.clone_from(&ignored))?;
        for path in ignored.into_iter().chain(extras::submodules(&self.git)?) {
            trace!(path, "copying into the worktree");
            files::copy_all(&user.root.join(&path), &self.path().join(&path))?;
        }
        Ok(())
    }

    /// Runs the approved set-up command. Of what that makes, only what git ignores is kept.
    fn run_setup(&self, commit: &str) -> Result<()> {
        let setup = self.owner.settings.and_then(|settings| Some((settings, settings.checks.setup_in(self.path())?)));
        let Some((settings, setup)) = setup else { return Ok(()) };
        let outcomes = checks::run(settings, self.owner.recorder, self.path(), vec![setup])?;
        if let Some(failed) = outcomes.iter().find(|outcome| !outcome.passed) {
            return Err(checks::failure("a worktree cannot be set up", failed));
        }
        self.restore(commit)
    }

    fn save_foreign_changes(&self) -> Result<()> {
        let Worktrees { host, recorder, .. } = self.owner;
        let known = self.recorded();
        let expected = known.commit.filter(|_| known.is_set_up && !known.may_be_dirty);
        let (Some(expected), Ok(checkout)) = (expected, self.checkout()) else { return Ok(()) };
        let now = self.git.snapshot(&checkout.index_file(), &recorder.folder)?;
        let patch =
            process::output(&mut self.git.command(&["diff-tree", "-r", "-p", "--binary", &expected, &now]))?.stdout;
        if !patch.is_empty() {
            let name = &self.name;
            let file = recorder.folder.join(format!("found-in-{name}-{now:.8}.patch"));
            files::replace_durably(&file, patch)?;
            let file = host.env.show(&file);
            recorder
                .watcher
                .warn(&format!("changes that no executor made are taken out of {name}, and kept in `{file}`"));
        }
        Ok(())
    }

    /// Moves its branch and HEAD to `commit`, and leaves the files alone.
    fn point_at(&self, commit: &str) -> Result<()> {
        if self.recorded().commit.as_deref() != Some(commit) {
            self.update(|record| record.commit = Some(commit.to_owned()))?;
        }
        match self.branch.as_deref().map(branch_ref) {
            Some(branch) => {
                self.git.run(&["update-ref", &branch, commit])?;
                self.git.run(&["symbolic-ref", "HEAD", &branch]).map(drop)
            }
            None => self.git.run(&["update-ref", "--no-deref", "HEAD", commit]).map(drop),
        }
    }

    /// Resets it to `commit`, undoing what a reviewer or a check has done. Ignored files, such as build output, stay.
    pub fn restore(&self, commit: &str) -> Result<()> {
        self.checkout()?;
        self.point_at(commit)?;
        self.git.run(&["reset", "--quiet", "--hard"])?;
        let kept = self.recorded().copied.into_iter().map(|path| format!("--exclude=/{path}"));
        Git::output(self.git.command(&["clean", "--quiet", "-ffd"]).args(kept), "clean").map(drop)
    }

    /// Records that a worker is about to write, so that what it leaves is kept if the lead dies.
    pub fn mark_dirty(&self) -> Result<()> {
        self.update(|record| record.may_be_dirty = true)
    }

    /// Makes one commit on `parent` of the changes that are `wanted`, whatever a worker has done with git.
    pub fn commit(&self, parent: &str, message: &str, wanted: impl Fn(&str) -> bool) -> Result<String> {
        self.remove_stale_locks()?;
        self.git.run(&["reset", "--quiet", parent, "--", "."])?;
        // A scaffolding tool's own repository would be committed as a link to nothing.
        let untracked = || self.git.paths(&["ls-files", "-z", "--others", "--exclude-standard"]);
        while let Some(nested) = untracked()?.into_iter().find(|path| path.ends_with('/')) {
            let marker = self.path().join(nested).join(".git");
            fs_err::remove_file(&marker).or_else(|_| fs_err::remove_dir_all(&marker))?;
        }
        self.git.run(&["add", "--all"])?;
        // The user's secrets stay out, whatever has become of `.gitignore`.
        let copied = self.recorded().copied;
        let wanted = |path: &str| !copied.iter().any(|copy| RelPath::is_within(path, copy)) && wanted(path);
        let changed = self.git.paths(&["diff-index", "--cached", "-z", "--name-only", "--no-renames", parent])?;
        let (kept, unwanted): (Vec<_>, Vec<_>) = changed.iter().map(String::as_str).partition(|path| wanted(path));
        for paths in unwanted.chunks(200) {
            self.git.run(&[&["reset", "--quiet", parent, "--"], paths].concat())?;
        }
        let commit = if kept.is_empty() {
            parent.to_owned()
        } else {
            self.git.commit_tree(&self.git.run(&["write-tree"])?, &[parent], message)?
        };
        debug!(worktree = self.name, commit, files = kept.len(), left_out = unwanted.len(), "committed");
        self.restore(&commit)?;
        self.update(|record| record.may_be_dirty = false)?;
        Ok(commit)
    }

    /// Merges `other` into `onto`. Gives the new commit, or else the files that conflict.
    pub fn merge(&self, onto: &str, other: &str, message: &str) -> Result<Result<String, Vec<String>>> {
        let merged = self.start_merge(onto, other, message)?;
        let conflicts = self.git.paths(&["diff", "-z", "--name-only", "--diff-filter=U"])?;
        if conflicts.is_empty() {
            let commit = merged.and_then(|_| self.git.run(&["rev-parse", "HEAD"]))?;
            return self.point_at(&commit).map(|()| Ok(commit));
        }
        self.restore(onto).map(|()| Err(conflicts))
    }

    /// Commits a merge that conflicts as it is, markers and all, for an executor to go on from.
    pub fn merge_with_markers(&self, onto: &str, other: &str) -> Result<String> {
        let message = "Merge, with conflicts still to settle";
        let _conflicts = self.start_merge(onto, other, message)?;
        self.git.run(&["add", "--update"])?;
        let commit = self.git.commit_tree(&self.git.run(&["write-tree"])?, &[onto], message)?;
        self.restore(&commit).map(|()| commit)
    }

    /// The inner result is that of `git merge`.
    fn start_merge(&self, onto: &str, other: &str, message: &str) -> Result<Result<String>> {
        self.restore(onto)?;
        Ok(self.git.run(&["merge", "--quiet", "--ff", "--commit", "--no-squash", "--no-edit", "-m", message, other]))
    }

    /// Commits what a worker left unfinished, and removes the worktree. If that fails, it stays, with a warning.
    pub fn close(&self) {
        if let Err(error) = self.try_close() {
            self.owner.recorder.watcher.warn(&format!("`{}` was not cleaned up: {error}", self.path().display()));
        }
    }

    fn try_close(&self) -> Result<()> {
        if self.recorded().is_set_up {
            let tip = self.final_commit()?;
            self.update(|record| {
                record.is_set_up = false;
                record.removed_at = tip;
            })?;
        }
        if self.remove()? {
            debug!(path = %self.path().display(), "removed a worktree");
            self.owner.host.rewire_worktrees(&self.owner.repository.project, None)?;
        }
        Ok(())
    }

    /// The commit that holds all of its work, which is made now if a worker was cut short.
    fn final_commit(&self) -> Result<Option<String>> {
        let branch = self.branch.as_deref().map(branch_ref);
        if self.checkout().is_err() {
            return Ok(branch.and_then(|branch| self.owner.user_git().resolve(&branch)));
        }
        match self.git.resolve(branch.as_deref().unwrap_or("HEAD")) {
            Some(tip) if self.recorded().may_be_dirty => self.commit(&tip, "Keep unfinished work", |_| true).map(Some),
            tip => Ok(tip),
        }
    }

    /// Deletes its folder and git's record of it. Returns whether the folder was there.
    ///
    /// Git will not remove a worktree that is half made, and its `prune` would take the user's own stale ones too.
    fn remove(&self) -> Result<bool> {
        let _alone = lock_worktrees();
        let was_there = files::optional(fs_err::remove_dir_all(self.path()))?.is_some();
        let all = self.owner.repository.checkout.common.join("worktrees");
        let ending = format!("-agt-{}-{}", self.owner.recorder.run_id, self.name);
        for entry in all.read_dir().into_iter().flatten().flatten() {
            if entry.file_name().to_string_lossy().ends_with(&ending) {
                fs_err::remove_dir_all(entry.path())?;
                let _ = std::fs::remove_dir(&all);
            }
        }
        Ok(was_there)
    }
}
