//! A sandbox on Linux. Landlock holds the files, a seccomp filter the sockets, and for a list of hosts we make each
//! connection for the program. None of that needs root or a namespace.

mod calls;
mod filter;
mod ruleset;
mod supervisor;

use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::sync::Arc;

pub use self::calls::landlock_level;
use self::filter::{Filter, Sockets};
use self::supervisor::Supervisor;
use super::Network;
use super::levels::UNIX_SOCKETS;
use super::proxy::Proxy;
use super::refusals::Refusals;

/// Whether a filter can have a listener here, and we can take a child's socket. Containers and hardened kernels forbid that.
pub fn can_supervise() -> bool {
    use rustix::process::{PidfdFlags, PidfdGetfdFlags, getpid, pidfd_getfd, pidfd_open};
    use rustix::thread::{SecureComputingMode, secure_computing_mode};
    let scope = std::fs::read_to_string("/proc/sys/kernel/yama/ptrace_scope").unwrap_or_default();
    let can_take = pidfd_open(getpid(), PidfdFlags::empty())
        .and_then(|own| pidfd_getfd(&own, std::os::fd::AsRawFd::as_raw_fd(&own), PidfdGetfdFlags::empty()));
    // A kernel that can take a socket has listeners too, so only a filter that already holds us can forbid one.
    let is_unfiltered = || secure_computing_mode().is_ok_and(|mode| matches!(mode, SecureComputingMode::Disabled));
    // A filter holds only the thread that installs it.
    let can_listen =
        || std::thread::spawn(|| calls::install(&filter::allowing_all(), true).is_ok()).join().is_ok_and(|can| can);
    !["2", "3"].contains(&scope.trim()) && can_take.is_ok() && (is_unfiltered() || can_listen())
}

/// `listens` is whether we can supervise, if a list of hosts or `is_traced` calls for that.
pub fn hold(
    command: &mut Command,
    refusals: &Arc<Refusals>,
    network: Network,
    level: i32,
    listens: bool,
    is_traced: bool,
) -> io::Result<()> {
    let (sockets, proxy) = match network {
        Network::Open => (Sockets::Any, None),
        Network::Listed(proxy) if listens => (Sockets::Supervised, Some(proxy)),
        Network::Listed(proxy) if !proxy.hosts.listed().is_empty() => (Sockets::Tcp, Some(proxy)),
        Network::Listed(_) | Network::Closed => (Sockets::None, None),
    };
    // The supervisor starts the proxy when it is first needed. With none, we cannot tell when that is.
    let unsupervised = proxy.as_ref().filter(|_| sockets == Sockets::Tcp);
    unsupervised.map(Proxy::start).transpose()?;
    let port = unsupervised.map(|proxy| proxy.address.port());
    let filter = Filter { sockets, has_unix: level >= UNIX_SOCKETS, is_traced: is_traced && listens };
    // Before the ruleset, so that its thread is at rest by the fork, which a running one slows.
    let line = match filter.sockets == Sockets::Supervised || filter.is_traced {
        true => Some(Supervisor { proxy, refusals: Arc::clone(refusals), has_unix: filter.has_unix }.start()?),
        false => None,
    };
    let ruleset = ruleset::make(level, &refusals.places.rules, sockets != Sockets::Any, port)?;
    let program = filter.compile();
    #[expect(unsafe_code, reason = "only the child can restrict itself, between its fork and its exec")]
    // SAFETY: `enter` only makes system calls, and neither allocates nor takes a lock.
    unsafe {
        command.pre_exec(move || enter(&ruleset, &program, line.as_ref()));
    }
    Ok(())
}

/// Restricts this process for good. The filter's listener, if it needs one, is sent down `line`.
fn enter(ruleset: &OwnedFd, filter: &[libc::sock_filter], line: Option<&UnixStream>) -> io::Result<()> {
    use rustix::thread::{CapabilitySet, capabilities, set_capabilities};
    // Root would read other processes' environments with its full powers. It keeps those that a project of another owner takes.
    let mut held = capabilities(None)?;
    let kept = held.permitted & (CapabilitySet::CHOWN | CapabilitySet::DAC_OVERRIDE | CapabilitySet::FOWNER);
    (held.effective, held.permitted, held.inheritable) = (kept, kept, CapabilitySet::empty());
    set_capabilities(None, held)?;
    rustix::thread::set_no_new_privs(true)?;
    calls::restrict_self(ruleset.as_fd())?;
    match (calls::install(filter, line.is_some())?, line) {
        (Some(listener), Some(line)) => supervisor::hand_over(line, listener.as_fd()),
        _ => Ok(()),
    }
}
