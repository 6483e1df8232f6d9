//! Deleting many files without waiting for the disk.
//!
//! A file's blocks are freed when its last name and its last handle are gone, and ext4 can make whoever lets go last
//! wait for the disk. So we take a handle before we delete the name, and leave the handles to a shell that does nothing
//! but exit. Every name is gone before the command returns; the space follows a moment later.

#[cfg(target_os = "linux")]
pub use self::linux::Reclaimer;

#[cfg(not(target_os = "linux"))]
pub struct Reclaimer;

#[cfg(not(target_os = "linux"))]
impl Reclaimer {
    pub fn new() -> Self {
        Self
    }

    pub fn hold(&self, _path: &std::path::Path) {}
}

#[cfg(target_os = "linux")]
mod linux {
    use std::os::fd::{AsRawFd, OwnedFd};
    use std::path::Path;
    use std::process::{Command, Stdio};
    use std::sync::Mutex;

    use rustix::fs::{Mode, OFlags};
    use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

    use crate::sys::process::locked;

    /// Fewer are freed sooner than a shell starts.
    const FEWEST_TO_HAND_OVER: usize = 32;
    const MOST_HANDLES: u64 = 16_384;
    /// Left for the rest of the process.
    const SPARE_HANDLES: u64 = 256;
    /// Others free blocks in the background already, or like NFS keep a name for as long as there is a handle.
    const EXT4: rustix::fs::FsWord = 0xef53;

    /// Any program that is started while it lives inherits the handles.
    pub struct Reclaimer {
        held: Mutex<Vec<OwnedFd>>,
        /// Handles are numbered from the lowest free one, so those above this stay free.
        highest: i32,
        old_limit: Rlimit,
    }

    impl Reclaimer {
        pub fn new() -> Self {
            let old_limit = getrlimit(Resource::Nofile);
            let limit = old_limit.maximum.map_or(MOST_HANDLES, |maximum| maximum.min(MOST_HANDLES));
            let is_set = setrlimit(Resource::Nofile, Rlimit { current: Some(limit), ..old_limit }).is_ok();
            // Once there are threads, each growth of the table of handles stalls them for milliseconds.
            let _ = rustix::io::fcntl_dupfd_cloexec(std::io::stderr(), limit as i32 - 1);
            let highest = if is_set { limit.saturating_sub(SPARE_HANDLES) as i32 } else { 0 };
            Self { held: Mutex::default(), highest, old_limit }
        }

        /// Call it before deleting `path`. What cannot be held is freed as it is deleted.
        pub fn hold(&self, path: &Path) {
            let opened = rustix::fs::open(path, OFlags::PATH | OFlags::NOFOLLOW, Mode::empty());
            let is_on_ext4 = |handle: &OwnedFd| rustix::fs::fstatfs(handle).is_ok_and(|found| found.f_type == EXT4);
            let handle = opened.ok().filter(|handle| handle.as_raw_fd() < self.highest).filter(is_on_ext4);
            locked(&self.held).extend(handle);
        }
    }

    impl Drop for Reclaimer {
        fn drop(&mut self) {
            let held = std::mem::take(&mut *locked(&self.held));
            let heir = (held.len() >= FEWEST_TO_HAND_OVER).then(|| {
                let mut shell = Command::new("/bin/sh");
                shell.args(["-c", "read line"]).env_clear().current_dir("/");
                shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()
            });
            // Ours go first. Then its input ends, which it also does if we are killed.
            drop(held);
            drop(heir);
            let _ = setrlimit(Resource::Nofile, self.old_limit);
        }
    }
}
