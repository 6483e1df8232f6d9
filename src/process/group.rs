//! Child processes that end with all their descendants.

use std::io;
use std::process::{Child, Command, ExitStatus};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use crate::threads::locked;

/// The groups now running, so that a signal to us can end them too.
static GROUPS: Mutex<Vec<u32>> = Mutex::new(Vec::new());

/// A child in a process group of its own. Dropping it kills whatever is left of the group.
///
/// Launchers such as `npx` put the real program in a grandchild, which outlives a plain kill.
#[derive(Debug)]
pub struct Group {
    pub child: Child,
    is_released: bool,
}

impl Group {
    /// The calling thread must outlive the child.
    pub fn spawn(command: &mut Command) -> io::Result<Self> {
        #[cfg(unix)]
        {
            std::os::unix::process::CommandExt::process_group(command, 0);
            end_groups_on_signal();
        }
        #[cfg(target_os = "linux")]
        #[expect(unsafe_code, reason = "only the child can ask to be ended with us, should we be killed outright")]
        // SAFETY: the closure makes one system call, and neither allocates nor takes a lock.
        unsafe {
            use rustix::process::{Signal, set_parent_process_death_signal};
            std::os::unix::process::CommandExt::pre_exec(command, || {
                Ok(set_parent_process_death_signal(Some(Signal::KILL))?)
            });
        }
        let mut groups = locked(&GROUPS);
        let child = super::spawn(command)?;
        groups.push(child.id());
        Ok(Self { child, is_released: false })
    }

    /// Calls `notify` from another thread when the child exits, where the platform can tell.
    pub fn on_exit(&self, notify: impl FnOnce() + Send + 'static) {
        #[cfg(unix)]
        {
            use rustix::process::{Pid, WaitId, WaitIdOptions, waitid};
            let child = WaitId::Pid(Pid::from_child(&self.child));
            std::thread::spawn(move || {
                // NOWAIT leaves the status for `wait_for` to collect.
                let _ =
                    rustix::io::retry_on_intr(|| waitid(child.clone(), WaitIdOptions::EXITED | WaitIdOptions::NOWAIT));
                notify();
            });
        }
        #[cfg(not(unix))]
        drop(notify);
    }

    /// The exit status, or `None` if the child is still running after `limit`.
    pub fn wait_for(&mut self, limit: Duration) -> Option<ExitStatus> {
        let deadline = Instant::now() + limit;
        let mut pause = Duration::from_micros(200);
        loop {
            match self.child.try_wait() {
                Ok(None) if Instant::now() < deadline => std::thread::sleep(pause),
                status => return status.ok().flatten(),
            }
            pause = (pause * 2).min(Duration::from_millis(10));
        }
    }

    /// Lets whatever the child has left running go on.
    pub fn release(mut self) {
        self.is_released = true;
    }

    /// Gives the child `grace` to exit by itself, then asks it to, then kills the group.
    pub fn stop(mut self, grace: Duration) -> Option<ExitStatus> {
        let status = self.wait_for(grace);
        if status.is_none() {
            signal_group(self.child.id(), false);
            self.wait_for(Duration::from_millis(500));
        }
        status
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        if !self.is_released {
            signal_group(self.child.id(), true);
        }
        let _ = self.child.kill();
        let _ = self.child.wait();
        locked(&GROUPS).retain(|group| *group != self.child.id());
    }
}

#[cfg(unix)]
fn signal_group(leader: u32, kill: bool) {
    use rustix::process::{Pid, Signal, kill_process_group};
    if let Some(group) = leader.try_into().ok().and_then(Pid::from_raw) {
        let _ = kill_process_group(group, if kill { Signal::KILL } else { Signal::TERM });
    }
}

#[cfg(not(unix))]
fn signal_group(leader: u32, _kill: bool) {
    let _ = super::output(super::command("taskkill").args(["/F", "/T", "/PID", &leader.to_string()]));
}

/// Where the platform cannot tell, it may be.
pub fn is_alive(pid: i32) -> bool {
    #[cfg(unix)]
    return rustix::process::Pid::from_raw(pid.max(0))
        .is_some_and(|pid| rustix::process::test_kill_process(pid) != Err(rustix::io::Errno::SRCH));
    #[cfg(not(unix))]
    return pid > 0;
}

#[cfg(unix)]
type Cleanup = Box<dyn Fn() + Send>;

/// Runs `cleanup` when a signal is about to end this process.
#[cfg(unix)]
pub fn on_fatal_signal(cleanup: impl Fn() + Send + 'static) {
    use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
    static CLEANUPS: Mutex<Vec<Cleanup>> = Mutex::new(Vec::new());
    let mut cleanups = locked(&CLEANUPS);
    if cleanups.is_empty()
        && let Ok(mut signals) = signal_hook::iterator::Signals::new([SIGINT, SIGTERM, SIGHUP])
    {
        std::thread::spawn(move || {
            if let Some(signal) = signals.forever().next() {
                locked(&CLEANUPS).iter().for_each(|cleanup| cleanup());
                let _ = signal_hook::low_level::emulate_default_handler(signal);
            }
        });
    }
    cleanups.push(Box::new(cleanup));
}

#[cfg(unix)]
fn end_groups_on_signal() {
    static REGISTERED: std::sync::Once = std::sync::Once::new();
    REGISTERED.call_once(|| on_fatal_signal(end_groups));
}

/// Asks every group that is running to end, and then kills it.
pub fn end_groups() {
    let groups = locked(&GROUPS);
    groups.iter().for_each(|group| signal_group(*group, false));
    if !groups.is_empty() {
        std::thread::sleep(Duration::from_millis(200));
    }
    groups.iter().for_each(|group| signal_group(*group, true));
}
