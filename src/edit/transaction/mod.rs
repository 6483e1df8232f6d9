//! The one door for writes. Everything is first staged beside its target, where running out of
//! disk or permission harms nothing; only then is it committed and renamed into place.

mod agent_lock;
mod config_step;
mod deleter;
mod guard;
mod journal;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use serde_json::Value;

use self::config_step::ConfigStep;
pub use self::guard::{Guard, Stamp};
pub use self::journal::{Access, is_pending, recover};
use self::journal::{Journal, Move};
use super::config::{Edit, Scaffolding, Syntax};
use crate::bundle::File;
use crate::error::{Context, Result};
use crate::sys::Digest;
use crate::{files, threads};

/// Syncing mostly waits for the disk, so there are more threads than cores.
const SYNC_THREADS: usize = 8;

/// What is written at a path.
pub enum Content {
    File(File),
    /// A whole folder, by paths within it.
    Folder(Vec<(String, File)>),
    /// A symlink to a folder.
    Link(PathBuf),
}

/// One file or folder to write.
pub struct Put {
    pub path: PathBuf,
    pub content: Content,
    pub access: Access,
    pub guard: Guard,
    /// The wired folder that `path` is in, if any. Staging happens beside it, never inside.
    pub within: Option<PathBuf>,
}

impl Put {
    /// One of our own records, replacing whatever is there.
    pub fn record(path: PathBuf, bytes: Vec<u8>) -> Self {
        Self {
            path,
            content: Content::File(File::from_bytes(bytes)),
            access: Access::Record,
            guard: Guard::Anything,
            within: None,
        }
    }

    /// The path beside which this is staged.
    fn anchor(&self) -> &PathBuf {
        self.within.as_ref().unwrap_or(&self.path)
    }
}

/// Edits to a file of someone else's, with the result of making them.
pub struct ConfigChange {
    /// The file, with no symlink in its path, so that the rename does not detach a link into the user's dotfiles.
    pub path: PathBuf,
    /// The digest of the file as it was read; `None` for no file.
    pub before: Option<Digest>,
    /// The new content; `None` to delete the file.
    pub after: Option<Vec<u8>>,
    pub syntax: Syntax,
    pub seed: Value,
    /// The scaffolding as it was before the edits.
    pub scaffolding: Scaffolding,
    pub edits: Vec<Edit>,
    /// The agent's own lock on the file.
    pub lock_folder: Option<PathBuf>,
}

/// Changes to the disk that happen all together or not at all.
pub struct Transaction {
    /// The files and folders to write, in the order in which they appear.
    pub puts: Vec<Put>,
    pub configs: Vec<ConfigChange>,
    pub deletions: Vec<(PathBuf, Guard)>,
    /// Folders to remove if they end up empty.
    pub prunings: BTreeSet<PathBuf>,
    /// The time that every copy is given. It is known in advance, so receipts can be written in the
    /// same transaction, and is in the past, so that even an instant edit changes it.
    copy_time: Duration,
}

impl Default for Transaction {
    fn default() -> Self {
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs();
        // Some file systems keep only even seconds.
        let copy_time = Duration::from_secs(now.saturating_sub(2) & !1);
        Self { puts: Vec::new(), configs: Vec::new(), deletions: Vec::new(), prunings: BTreeSet::new(), copy_time }
    }
}

/// One file to write while staging.
enum Job<'a> {
    Copy { staged: PathBuf, target: &'a Path, file: &'a File, access: Access },
    Config(&'a ConfigStep, &'a [u8]),
}

impl Transaction {
    pub fn is_empty(&self) -> bool {
        self.puts.is_empty() && self.configs.is_empty() && self.deletions.is_empty() && self.prunings.is_empty()
    }

    /// Writes one of our own records, or deletes it for `None`, unless it is so already.
    pub fn keep_record(&mut self, path: PathBuf, bytes: Option<Vec<u8>>) -> Result<()> {
        match bytes {
            bytes if files::optional(fs_err::read(&path))? == bytes => {}
            Some(bytes) => self.puts.push(Put::record(path, bytes)),
            None => {
                self.prunings.extend(path.parent().map(Path::to_owned));
                self.deletions.push((path, Guard::Anything));
            }
        }
        Ok(())
    }

    /// Like `keep_record`, for a copy in the folder `cache`. It is not synced, and whatever is in its way is ignored.
    pub fn keep_spare(&mut self, path: PathBuf, bytes: Option<Vec<u8>>, cache: &Path) {
        match bytes {
            bytes if fs_err::read(&path).ok() == bytes => {}
            Some(bytes) => self.puts.push(Put { access: Access::Frozen, ..Put::record(path, bytes) }),
            None => {
                self.prunings.extend(
                    path.ancestors().skip(1).take_while(|folder| folder.starts_with(cache)).map(Path::to_owned),
                );
                self.deletions.push((path, Guard::Anything));
            }
        }
    }

    /// The stamp that a copy of `file` will have.
    pub fn stamp_of(&self, file: &File) -> Stamp {
        Stamp { size: file.size, modified: self.copy_time.as_secs() * 1_000_000_000 }
    }

    /// The folders that must be made for the files to go in, outermost first.
    fn new_folders(&self) -> BTreeSet<PathBuf> {
        let configs = self.configs.iter().map(|config| &config.path);
        let parents: BTreeSet<_> =
            self.puts.iter().map(Put::anchor).chain(configs).filter_map(|path| path.parent()).collect();
        parents.into_iter().flat_map(files::missing_folders).collect()
    }

    /// Makes the changes. `home` holds the journal, and the caller holds its lock. Returns the copies
    /// that could not be placed or deleted, which must not hold up every later command.
    pub fn commit(self, home: &Path) -> Result<Vec<String>> {
        if self.is_empty() {
            tracing::debug!("nothing to write");
            return Ok(Vec::new());
        }
        tracing::debug!(
            writes = self.puts.len(),
            configs = self.configs.len(),
            deletions = self.deletions.len(),
            "committing"
        );
        let journal = self.journal();
        if let Err(error) = journal.begin(home).and_then(|()| self.stage(&journal)).and_then(|()| journal.commit(home))
        {
            journal.abandon(home);
            return Err(error
                .hint("nothing was changed; check the permissions and the free space there, as `pack doctor` does"));
        }
        journal.carry_out(home)
    }

    fn journal(&self) -> Journal {
        let staging_name = format!(".pack-staging-{}", std::process::id());
        let mut staging_folders = BTreeSet::new();
        let mut count = 0;
        let mut staged = |target: &Path| {
            let folder = target.with_file_name(&staging_name);
            count += 1;
            let staged = folder.join(count.to_string());
            staging_folders.insert(folder);
            staged
        };
        let step = |put: &Put| Move {
            staged: staged(put.anchor()),
            target: put.path.clone(),
            guard: put.guard,
            access: put.access,
        };
        let moves = self.puts.iter().map(step).collect();
        let configs = self.configs.iter().map(|config| ConfigStep {
            staged: staged(&config.path),
            target: config.path.clone(),
            before: config.before,
            after: config.after.as_ref().map(Digest::of),
            syntax: config.syntax,
            seed: config.seed.clone(),
            scaffolding: config.scaffolding.clone(),
            edits: config.edits.clone(),
            lock_folder: config.lock_folder.clone(),
        });
        Journal {
            moves,
            configs: configs.collect(),
            new_folders: self.new_folders().into_iter().collect(),
            staging_folders: staging_folders.into_iter().collect(),
            deletions: self.deletions.clone(),
            prunings: self.prunings.iter().rev().cloned().collect(),
        }
    }

    /// Writes every new file under the name that the journal gives it.
    #[tracing::instrument(level = "debug", skip_all)]
    fn stage(&self, journal: &Journal) -> Result<()> {
        for folder in journal.new_folders.iter().chain(&journal.staging_folders) {
            let parent = folder.parent().unwrap_or(folder);
            fs_err::create_dir_all(folder).context(|| format!("cannot write in `{}`", parent.display()))?;
        }
        let configs = journal.configs.iter().zip(&self.configs);
        let mut synced_jobs: Vec<_> =
            configs.filter_map(|(step, config)| Some(Job::Config(step, config.after.as_deref()?))).collect();
        // Each folder is written by one thread, since creating a file locks its folder.
        let mut batches = Vec::new();
        for (put, step) in self.puts.iter().zip(&journal.moves) {
            let job = |staged, file| Job::Copy { staged, target: &put.path, file, access: put.access };
            match &put.content {
                Content::File(file) if put.access == Access::Record => synced_jobs.push(job(step.staged.clone(), file)),
                Content::File(file) => batches.push((None, vec![job(step.staged.clone(), file)])),
                Content::Link(target) => files::link_to_folder(target, &step.staged)?,
                Content::Folder(files) => {
                    batches.push((
                        Some(&step.staged),
                        files.iter().map(|(path, file)| job(step.staged.join(path), file)).collect(),
                    ));
                }
            }
        }
        let write_batch = |(folder, jobs): &(Option<&PathBuf>, Vec<Job<'_>>)| {
            if let Some(folder) = folder {
                fs_err::create_dir(folder)?;
            }
            jobs.iter().try_for_each(|job| self.write(job))
        };
        // The syncs wait while the copies are written.
        let (synced, copied) = threads::both(
            || threads::map_on(SYNC_THREADS, &synced_jobs, |job| self.write(job)),
            || threads::map(&batches, write_batch),
        );
        copied.into_iter().chain(synced).collect()
    }

    fn write(&self, job: &Job<'_>) -> Result<()> {
        match job {
            Job::Config(step, bytes) => {
                step.stage(bytes).context(|| format!("cannot write `{}`", step.target.display()))
            }
            Job::Copy { staged, target, file, access } => {
                self.copy(file, staged, *access).context(|| format!("cannot write `{}`", target.display()))
            }
        }
    }

    fn copy(&self, file: &File, staged: &Path, access: Access) -> Result<()> {
        let mode = match access {
            Access::Copy => 0o666,
            Access::Frozen => 0o444,
            Access::Record => 0o600,
        };
        let create = || files::create_new(staged, if file.executable { mode | 0o111 } else { mode });
        let mut out = match files::optional(create())? {
            Some(out) => out,
            None => fs_err::create_dir_all(staged.parent().unwrap_or(staged)).and_then(|()| create())?,
        };
        file.write_to(&mut out)?;
        match access {
            Access::Copy => Ok(out.file().set_modified(UNIX_EPOCH + self.copy_time)?),
            Access::Frozen => Ok(()),
            Access::Record => Ok(out.sync_all()?),
        }
    }
}
