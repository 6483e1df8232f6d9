//! Ending all that descends from this process, for a command that runs one child at a time.
//!
//! A process group is not enough there: agents start their shells in sessions of their own.

use std::process::ExitStatus;
use std::time::Duration;

use super::Group;

/// Whether a process with this id exists. Where the platform cannot tell, the answer is yes.
pub fn is_alive(pid: i32) -> bool {
    #[cfg(unix)]
    return rustix::process::Pid::from_raw(pid.max(0))
        .is_some_and(|pid| rustix::process::test_kill_process(pid) != Err(rustix::io::Errno::SRCH));
    #[cfg(not(unix))]
    return pid > 0;
}

/// Makes the orphans among our descendants our children, so that they are still found. Only Linux can.
pub fn adopt_orphans() {
    #[cfg(target_os = "linux")]
    let _ = rustix::process::set_child_subreaper(Some(rustix::process::getpid()));
}

/// Interrupts the group, and after `grace` kills it with every other descendant of ours.
#[cfg(unix)]
pub fn stop(mut group: Group, grace: Duration) -> Option<ExitStatus> {
    use rustix::process::{Pid, Signal, kill_process_group};
    // Where orphans are not adopted, they can only be found while their parents live.
    let mut to_kill = if cfg!(target_os = "linux") { Vec::new() } else { descendants() };
    let _ = kill_process_group(Pid::from_child(&group.child), Signal::INT);
    group.wait_for(grace);
    // One may start another while they are being killed.
    for _ in 0..100 {
        to_kill.extend(descendants());
        if to_kill.is_empty() {
            break;
        }
        kill_all(std::mem::take(&mut to_kill));
        std::thread::sleep(Duration::from_millis(5));
    }
    group.wait_for(grace)
}

#[cfg(not(unix))]
pub fn stop(group: Group, _grace: Duration) -> Option<ExitStatus> {
    group.stop(Duration::ZERO)
}

/// Kills every program that this process has started. Elsewhere than on Unix they are left to end by themselves.
pub fn end_descendants() {
    #[cfg(unix)]
    kill_all(descendants());
}

#[cfg(unix)]
fn kill_all(pids: Vec<i32>) {
    use rustix::process::{Pid, Signal, kill_process};
    for pid in pids.into_iter().filter_map(Pid::from_raw) {
        let _ = kill_process(pid, Signal::KILL);
    }
}

/// The ids of our children, their children, and so on.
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
    let listed = super::output(super::command("ps").args(["-A", "-o", "pid=,ppid=,stat=,comm="]));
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
                kill_all(marked);
            }
            std::thread::sleep(Duration::from_millis(10));
        }
    }
    #[cfg(not(target_os = "linux"))]
    let _ = (setting, grace);
}
