//! Answering the calls that a confined program's filter passes to us.
//!
//! The program can change its memory once we have read an address there. So its `connect` never goes on: we make it
//! ourselves, on its socket, to the address that we have checked.

use std::fs::File;
use std::io::{self, IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::sync::Arc;

use libc::seccomp_notif;
use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::Errno;
use rustix::net::{
    self, AddressFamily, RecvAncillaryBuffer, RecvAncillaryMessage, SendAncillaryBuffer, SendAncillaryMessage,
};
use rustix::process::{Pid, PidfdFlags, PidfdGetfdFlags, pidfd_getfd, pidfd_open};

use super::{calls, filter};
use crate::manifest::Grant;
use crate::sandbox::Access;
use crate::sandbox::proxy::Proxy;
use crate::sandbox::refusals::Refusals;

const DNS_PORT: u16 = 53;

pub struct Supervisor {
    pub proxy: Option<Arc<Proxy>>,
    pub refusals: Arc<Refusals>,
    pub has_unix: bool,
}

enum Answer {
    Done,
    /// The kernel makes the call, and Landlock judges it.
    GoOn,
}

/// Sends `listener` from the child to the supervisor. It does not allocate.
pub fn hand_over(line: &UnixStream, listener: BorrowedFd<'_>) -> io::Result<()> {
    let (mut space, handles) = ([MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))], [listener]);
    let mut control = SendAncillaryBuffer::new(&mut space);
    control.push(SendAncillaryMessage::ScmRights(&handles));
    Ok(net::sendmsg(line, &[IoSlice::new(&[0])], &mut control, net::SendFlags::empty()).map(drop)?)
}

fn take_over(line: &UnixStream) -> Option<OwnedFd> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut control = RecvAncillaryBuffer::new(&mut space);
    rustix::io::retry_on_intr(|| {
        net::recvmsg(line, &mut [IoSliceMut::new(&mut [0])], &mut control, net::RecvFlags::CMSG_CLOEXEC)
    })
    .ok()?;
    control
        .drain()
        .find_map(|message| if let RecvAncillaryMessage::ScmRights(mut all) = message { all.next() } else { None })
}

impl Supervisor {
    /// Serves on a thread until the program and its children have ended. Returns the line for `hand_over`.
    pub fn start(self) -> io::Result<UnixStream> {
        let (ours, theirs) = UnixStream::pair()?;
        std::thread::Builder::new().spawn(move || take_over(&ours).map(|listener| self.serve(listener.as_fd())))?;
        Ok(theirs)
    }

    fn serve(&self, listener: BorrowedFd<'_>) {
        let has_call = || {
            let mut watched = [PollFd::new(&listener, PollFlags::IN)];
            rustix::io::retry_on_intr(|| poll(&mut watched, None)).is_ok()
                && watched[0].revents().contains(PollFlags::IN)
        };
        std::thread::scope(|scope| {
            while has_call() {
                let Ok(call) = calls::receive(listener) else { continue };
                // A connection can take long to make.
                let apart = || std::thread::Builder::new().spawn_scoped(scope, move || self.answer(listener, &call));
                if libc::c_long::from(call.data.nr) != libc::SYS_connect || apart().is_err() {
                    self.answer(listener, &call);
                }
            }
        });
    }

    fn answer(&self, listener: BorrowedFd<'_>, call: &seccomp_notif) {
        let caller = Caller { listener, call };
        let outcome = match (call.data.nr.into(), &self.proxy) {
            (libc::SYS_connect, Some(proxy)) => self.connect(&caller, proxy),
            (libc::SYS_listen, Some(proxy)) => self.listen(&caller, proxy),
            _ => {
                self.trace(&caller);
                Ok(Answer::GoOn)
            }
        };
        let (error, flags) = match outcome {
            Ok(Answer::Done) => (0, 0),
            Ok(Answer::GoOn) => (0, libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32),
            Err(error) => (-error.raw_os_error(), 0),
        };
        calls::respond(listener, &libc::seccomp_notif_resp { id: call.id, val: 0, error, flags });
    }

    fn connect(&self, caller: &Caller<'_>, proxy: &Arc<Proxy>) -> Result<Answer, Errno> {
        let socket = caller.socket().ok_or(Errno::ACCESS)?;
        // Should another socket be swapped in, Landlock refuses it every TCP port.
        if self.has_unix && net::sockopt::socket_domain(&socket)? == AddressFamily::UNIX {
            return Ok(Answer::GoOn);
        }
        let mut address = caller.memory(1, 28).and_then(|bytes| parse_address(&bytes)).ok_or(Errno::ACCESS)?;
        if address.port() == DNS_PORT {
            let own = if address.is_ipv4() {
                Ipv4Addr::LOCALHOST.into()
            } else {
                Ipv4Addr::LOCALHOST.to_ipv6_mapped().into()
            };
            address = SocketAddr::new(own, proxy.address.port());
        } else if SocketAddr::new(address.ip().to_canonical(), address.port()) != proxy.address
            && !proxy.hosts.allow(address)
        {
            return Err(Errno::ACCESS);
        }
        proxy.start().map_err(|_| Errno::AGAIN)?;
        net::connect(&socket, &address).map(|()| Answer::Done)
    }

    /// Any host could connect to a port that is not on loopback.
    fn listen(&self, caller: &Caller<'_>, proxy: &Proxy) -> Result<Answer, Errno> {
        let socket = caller.socket().ok_or(Errno::ACCESS)?;
        if net::sockopt::socket_domain(&socket)? != AddressFamily::UNIX {
            let own = SocketAddr::try_from(net::getsockname(&socket)?)?;
            let ip = own.ip().to_canonical();
            if !ip.is_loopback() || own.port() == 0 || !proxy.hosts.names(&ip.to_string(), Some(own.port())) {
                self.refusals.add(Grant::Host(if ip.is_loopback() { "localhost" } else { "*" }.into()));
                return Err(Errno::ACCESS);
            }
        }
        net::listen(&socket, caller.call.data.args[1] as i32).map(|()| Answer::Done)
    }

    fn trace(&self, caller: &Caller<'_>) -> Option<()> {
        let (number, arguments) = (libc::c_long::from(caller.call.data.nr), caller.call.data.args);
        let (_, position) = *filter::TRACED.iter().find(|(traced, _)| *traced == number)?;
        let bytes = caller.memory(position, libc::PATH_MAX as usize)?;
        let written = Path::new(std::ffi::OsStr::from_bytes(bytes.split(|byte| *byte == 0).next()?));
        let from = Some(arguments[0] as i32).filter(|handle| position > 0 && *handle != libc::AT_FDCWD);
        let from = from.map_or("cwd".to_owned(), |handle| format!("fd/{handle}"));
        let path = std::fs::read_link(format!("/proc/{}/{from}", caller.call.pid)).ok()?.join(written);
        let flags = arguments[position + 1] as i32;
        let access = match number {
            libc::SYS_execve => Access::Read,
            _ if filter::makes_folder(number) => {
                self.refusals.note_new_folder(&path);
                return Some(());
            }
            _ if flags & libc::O_PATH != 0 => return None,
            _ if flags & libc::O_ACCMODE == libc::O_RDONLY => Access::Read,
            _ => Access::Write,
        };
        self.refusals.note(&path, access);
        Some(())
    }
}

/// The thread that waits in a call.
struct Caller<'a> {
    listener: BorrowedFd<'a>,
    call: &'a seccomp_notif,
}

impl Caller<'_> {
    /// Our own handle to the socket that is the call's first argument.
    fn socket(&self) -> Option<OwnedFd> {
        let status = std::fs::read(format!("/proc/{}/status", self.call.pid)).ok()?;
        let status = String::from_utf8_lossy(&status);
        let process = status.lines().find_map(|line| line.strip_prefix("Tgid:"))?.trim().parse().ok()?;
        let process = pidfd_open(Pid::from_raw(process)?, PidfdFlags::empty()).ok()?;
        calls::still_waits(self.listener, self.call.id).then_some(())?;
        pidfd_getfd(process, self.call.data.args[0] as i32, PidfdGetfdFlags::empty()).ok()
    }

    /// Up to `most` bytes from where the argument at `position` points.
    fn memory(&self, position: usize, most: usize) -> Option<Vec<u8>> {
        let (memory, mut bytes) = (File::open(format!("/proc/{}/mem", self.call.pid)).ok()?, vec![0; most]);
        calls::still_waits(self.listener, self.call.id).then_some(())?;
        let count = memory.read_at(&mut bytes, self.call.data.args[position]).ok()?;
        bytes.truncate(count);
        Some(bytes)
    }
}

/// A `sockaddr_in` or a `sockaddr_in6`.
fn parse_address(bytes: &[u8]) -> Option<SocketAddr> {
    let ip = match u16::from_ne_bytes(*bytes.first_chunk()?).into() {
        libc::AF_INET => IpAddr::from(*bytes.get(4..)?.first_chunk::<4>()?),
        libc::AF_INET6 => IpAddr::from(*bytes.get(8..)?.first_chunk::<16>()?),
        _ => return None,
    };
    Some(SocketAddr::new(ip, u16::from_be_bytes(*bytes.get(2..)?.first_chunk()?)))
}
