//! Ending all that descends from this process, for a command that runs one child at a time.
//!
//! A process group is not enough there: agents start their shells in sessions of their own.

use std::path::PathBuf;
use std::process::ExitStatus;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use super::process::Group;

/// Makes the orphans among our descendants our children, so that they are still found. Only Linux can.
pub fn adopt_orphans() {
    #[cfg(target_os = "linux")]
    let _ = rustix::process::set_child_subreaper(Some(rustix::process::getpid()));
}

/// Interrupts the group, and after `grace` kills it with every other descendant of ours.
#[cfg(unix)]
pub fn stop(mut group: Group, grace: Duration) -> Option<ExitStatus> {
    use rustix::process::{Pid, Signal, kill_process, kill_process_group};
    // Where orphans are not adopted, they can only be found while their parents live.
    let mut doomed = if cfg!(target_os = "linux") { Vec::new() } else { descendants() };
    let _ = kill_process_group(Pid::from_child(&group.child), Signal::INT);
    group.wait_for(grace);
    // One may start another while they are being killed.
    for _ in 0..100 {
        doomed.extend(descendants());
        if doomed.is_empty() {
            break;
        }
        doomed.drain(..).filter_map(Pid::from_raw).for_each(|pid| _ = kill_process(pid, Signal::KILL));
        std::thread::sleep(Duration::from_millis(5));
    }
    group.wait_for(grace)
}

#[cfg(not(unix))]
pub fn stop(group: Group, _grace: Duration) -> Option<ExitStatus> {
    group.stop(Duration::ZERO)
}

#[cfg(unix)]
fn descendants() -> Vec<i32> {
    let (living, mut found) = (processes(), vec![rustix::process::getpid().as_raw_nonzero().get()]);
    let mut next = 0;
    while let Some(&parent) = found.get(next) {
        found.extend(living.iter().filter(|(pid, of)| *of == parent && *pid != parent).map(|(pid, _)| *pid));
        next += 1;
    }
    found.split_off(1)
}

/// The id and the parent's id of each living process.
#[cfg(target_os = "linux")]
fn processes() -> Vec<(i32, i32)> {
    let read = |entry: std::fs::DirEntry| {
        let pid = entry.file_name().to_str()?.parse().ok()?;
        let status = std::fs::read(entry.path().join("stat")).ok()?;
        let status = String::from_utf8_lossy(&status);
        // The program's name comes before these, and may hold anything.
        let mut fields = status.rsplit_once(')')?.1.split_whitespace();
        (fields.next()? != "Z").then_some((pid, fields.next()?.parse().ok()?))
    };
    std::fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(read).collect()
}

#[cfg(all(unix, not(target_os = "linux")))]
fn processes() -> Vec<(i32, i32)> {
    let listed = std::process::Command::new("ps").args(["-A", "-o", "pid=,ppid=,stat=,comm="]).output();
    let read = |line: &str| {
        let [pid, parent, state, name, ..] = line.split_whitespace().collect::<Vec<_>>()[..] else { return None };
        (!state.starts_with('Z') && name != "ps").then_some((pid.parse().ok()?, parent.parse().ok()?))
    };
    String::from_utf8_lossy(&listed.map(|listed| listed.stdout).unwrap_or_default()).lines().filter_map(read).collect()
}

/// Kills the processes that have `setting` (`NAME=VALUE`) in their environment and are still there after `grace`.
///
/// It finds those whose parents are long dead. Only Linux can.
pub fn end_marked(setting: &str, grace: Duration) {
    #[cfg(target_os = "linux")]
    {
        use rustix::process::{Pid, Signal, kill_process};
        let is_marked = |pid: &i32| {
            let environment = std::fs::read(format!("/proc/{pid}/environ")).unwrap_or_default();
            environment.split(|byte| *byte == 0).any(|entry| entry == setting.as_bytes())
        };
        let began = std::time::Instant::now();
        while began.elapsed() < grace + Duration::from_secs(1) {
            let marked: Vec<_> = processes().into_iter().map(|(pid, _)| pid).filter(is_marked).collect();
            if marked.is_empty() {
                return;
            } else if began.elapsed() >= grace {
                marked.into_iter().filter_map(Pid::from_raw).for_each(|pid| _ = kill_process(pid, Signal::KILL));
            }
            std::thread::sleep(Duration::from_millis(10));
        }
    }
    #[cfg(not(target_os = "linux"))]
    let _ = (setting, grace);
}

/// Holds back a fatal signal until the caller has put its affairs in order.
pub struct Interruption {
    signalled: Arc<AtomicBool>,
    settled: Arc<AtomicBool>,
}

impl Interruption {
    /// A child that shares the terminal gets Ctrl-C itself, and decides what it means.
    pub fn watch(child_has_terminal: bool) -> Self {
        let watch = Self { signalled: Arc::default(), settled: Arc::default() };
        #[cfg(unix)]
        if child_has_terminal {
            for signal in [signal_hook::consts::SIGINT, signal_hook::consts::SIGQUIT] {
                let _ = signal_hook::flag::register(signal, Arc::default());
            }
        } else {
            let (signalled, settled) = (Arc::clone(&watch.signalled), Arc::clone(&watch.settled));
            super::process::on_fatal_signal(move || {
                signalled.store(true, Ordering::SeqCst);
                let waits = (0..1500).take_while(|_| !settled.load(Ordering::SeqCst));
                waits.for_each(|_| std::thread::sleep(Duration::from_millis(10)));
            });
        }
        #[cfg(not(unix))]
        let _ = child_has_terminal;
        watch
    }

    pub fn is_signalled(&self) -> bool {
        self.signalled.load(Ordering::SeqCst)
    }

    /// If a signal has come, lets it end the process.
    pub fn yield_if_signalled(&self) {
        while self.is_signalled() {
            self.settled.store(true, Ordering::SeqCst);
            std::thread::park();
        }
    }
}

impl Drop for Interruption {
    fn drop(&mut self) {
        self.settled.store(true, Ordering::SeqCst);
    }
}

#[cfg(unix)]
fn signal(status: ExitStatus) -> Option<i32> {
    std::os::unix::process::ExitStatusExt::signal(&status)
}

#[cfg(not(unix))]
fn signal(_status: ExitStatus) -> Option<i32> {
    None
}

/// Such as `SIGINT`, if a signal ended it.
pub fn signal_name(status: ExitStatus) -> Option<String> {
    let number = signal(status)?;
    #[cfg(unix)]
    if let Some(name) = signal_hook::low_level::signal_name(number) {
        return Some(name.to_owned());
    }
    Some(format!("SIG{number}"))
}

/// As a shell would give it.
pub fn exit_code(status: ExitStatus) -> u8 {
    status.code().or(signal(status).map(|number| 128 + number)).and_then(|code| code.try_into().ok()).unwrap_or(1)
}

/// The folder of the file or link that this process was started by, if it was started by a path.
pub fn own_folder() -> Option<PathBuf> {
    let started_by = PathBuf::from(std::env::args_os().next()?);
    started_by.parent().filter(|folder| !folder.as_os_str().is_empty())?.canonicalize().ok()
}
