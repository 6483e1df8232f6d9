//! The seccomp filter of a sandbox. It is assembled here, since `seccompiler` cannot pass a call to a listener.

use libc::{
    BPF_ABS, BPF_ALU, BPF_AND, BPF_JEQ, BPF_JGE, BPF_JMP, BPF_K, BPF_LD, BPF_RET, BPF_W, c_int, c_long, sock_filter,
};

/// This processor's `AUDIT_ARCH`, or 0 if it is none that we know.
pub const ARCHITECTURE: u32 = if cfg!(target_arch = "x86_64") {
    0xc000_003e
} else if cfg!(all(target_arch = "aarch64", target_endian = "little")) {
    0xc000_00b7
} else {
    0
};
/// From this number on, calls are x32's, which would be the same calls under other numbers.
const X32: u32 = 0x4000_0000;
// Offsets in `seccomp_data`.
const NUMBER: u32 = 0;
const ARCH: u32 = 4;
const ARGUMENTS: u32 = 16;

const ALLOW: u32 = libc::SECCOMP_RET_ALLOW;
const ASK_US: u32 = libc::SECCOMP_RET_USER_NOTIF;
const REFUSE: u32 = libc::SECCOMP_RET_ERRNO | libc::EACCES as u32;
const NO_SUCH_CALL: u32 = libc::SECCOMP_RET_ERRNO | libc::ENOSYS as u32;

/// The calls that tracing watches, each with the position of its path. One that is not at 0 follows a folder's handle.
pub const TRACED: &[(c_long, usize)] = &[
    (libc::SYS_openat, 1),
    (libc::SYS_mkdirat, 1),
    (libc::SYS_execve, 0),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_open, 0),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_mkdir, 0),
];

/// Which internet sockets a program can have.
#[derive(Clone, Copy, PartialEq)]
pub enum Sockets {
    Any,
    /// TCP ones, which we connect for it.
    Supervised,
    /// TCP ones, whose ports Landlock may hold.
    Tcp,
    None,
}

pub struct Filter {
    pub sockets: Sockets,
    /// Whether it can open Unix sockets, as it can where Landlock holds their paths.
    pub has_unix: bool,
    pub is_traced: bool,
}

/// An argument's position, a mask, and the value that the masked argument must have.
type Condition = (u32, c_int, c_int);

const fn is(position: u32, value: c_int) -> Condition {
    (position, -1, value)
}

const fn has_type(kind: c_int) -> Condition {
    (1, 0xf, kind)
}

fn step(code: u32, k: u32, if_true: u8, if_false: u8) -> sock_filter {
    sock_filter { code: code as u16, jt: if_true, jf: if_false, k }
}

fn load(offset: u32) -> sock_filter {
    step(BPF_LD | BPF_W | BPF_ABS, offset, 0, 0)
}

fn answer(action: u32) -> sock_filter {
    step(BPF_RET | BPF_K, action, 0, 0)
}

/// Skips `count` steps unless the loaded word is `value`.
fn skip_unless(value: u32, count: usize) -> sock_filter {
    step(BPF_JMP | BPF_JEQ | BPF_K, value, 0, count as u8)
}

/// What is answered to a call whose arguments meet all of the conditions.
struct Rule {
    call: c_long,
    conditions: Vec<Condition>,
    action: u32,
}

impl Rule {
    fn compile(&self) -> Vec<sock_filter> {
        // From the end, since a condition that fails skips all that follows it.
        self.conditions.iter().rfold(vec![answer(self.action)], |rest, &(position, mask, value)| {
            let masked = (mask != -1).then(|| step(BPF_ALU | BPF_AND | BPF_K, mask as u32, 0, 0));
            let test = skip_unless(value as u32, rest.len());
            [load(ARGUMENTS + 8 * position)].into_iter().chain(masked).chain([test]).chain(rest).collect()
        })
    }
}

pub fn allowing_all() -> [sock_filter; 1] {
    [answer(ALLOW)]
}

impl Filter {
    /// The kernel compiles the program at each start, and tries it on every call's number, so it is kept short.
    pub fn compile(&self) -> Vec<sock_filter> {
        let mut program = vec![load(ARCH), step(BPF_JMP | BPF_JEQ | BPF_K, ARCHITECTURE, 1, 0), answer(NO_SUCH_CALL)];
        program.extend([load(NUMBER), step(BPF_JMP | BPF_JGE | BPF_K, X32, 0, 1), answer(NO_SUCH_CALL)]);
        for rules in self.rules().chunk_by(|one, next| one.call == next.call) {
            let mut block: Vec<_> = rules.iter().flat_map(Rule::compile).collect();
            if rules.iter().all(|rule| !rule.conditions.is_empty()) {
                block.push(answer(ALLOW));
            }
            program.push(skip_unless(rules[0].call as u32, block.len()));
            program.extend(block);
        }
        program.push(answer(ALLOW));
        program
    }

    /// A call's rules stand together, and the first that applies decides. With none, it is allowed.
    fn rules(&self) -> Vec<Rule> {
        let mut rules = Vec::new();
        let mut rule = |call: c_long, conditions: &[Condition], action: u32| {
            rules.push(Rule { call, conditions: conditions.to_vec(), action });
        };
        // io_uring can open sockets by itself, and the others reach the kernel's keyring.
        for call in [libc::SYS_io_uring_setup, libc::SYS_keyctl, libc::SYS_add_key, libc::SYS_request_key] {
            rule(call, &[], NO_SUCH_CALL);
        }
        // These type into the user's terminal.
        for request in [libc::TIOCSTI, libc::TIOCLINUX] {
            rule(libc::SYS_ioctl, &[is(1, request as c_int)], REFUSE);
        }
        self.add_socket_rules(&mut rule);
        TRACED.iter().filter(|_| self.is_traced).for_each(|(call, _)| rule(*call, &[], ASK_US));
        rules.sort_by_key(|rule| rule.call);
        rules
    }

    fn add_socket_rules(&self, rule: &mut impl FnMut(c_long, &[Condition], u32)) {
        if self.has_unix {
            rule(libc::SYS_socket, &[is(0, libc::AF_UNIX)], ALLOW);
        } else {
            // One of a datagram pair could send to any path.
            rule(libc::SYS_socketpair, &[has_type(libc::SOCK_STREAM)], ALLOW);
            rule(libc::SYS_socketpair, &[has_type(libc::SOCK_SEQPACKET)], ALLOW);
            rule(libc::SYS_socketpair, &[], REFUSE);
        }
        for family in [libc::AF_INET, libc::AF_INET6] {
            match self.sockets {
                Sockets::Any => rule(libc::SYS_socket, &[is(0, family)], ALLOW),
                Sockets::Supervised | Sockets::Tcp => [0, libc::IPPROTO_TCP].into_iter().for_each(|protocol| {
                    rule(libc::SYS_socket, &[is(0, family), has_type(libc::SOCK_STREAM), is(2, protocol)], ALLOW);
                }),
                Sockets::None => {}
            }
        }
        // Runtimes list this machine's addresses with it.
        rule(libc::SYS_socket, &[is(0, libc::AF_NETLINK), is(2, libc::NETLINK_ROUTE)], ALLOW);
        rule(libc::SYS_socket, &[], REFUSE);
        if matches!(self.sockets, Sockets::Supervised | Sockets::Tcp) {
            // With this flag, sending connects too.
            for (call, position) in [(libc::SYS_sendto, 3), (libc::SYS_sendmsg, 2), (libc::SYS_sendmmsg, 3)] {
                rule(call, &[(position, libc::MSG_FASTOPEN, libc::MSG_FASTOPEN)], REFUSE);
            }
            rule(libc::SYS_listen, &[], if self.sockets == Sockets::Supervised { ASK_US } else { REFUSE });
        }
        if self.sockets == Sockets::Supervised {
            rule(libc::SYS_connect, &[], ASK_US);
        }
    }
}

pub fn makes_folder(call: c_long) -> bool {
    #[cfg(target_arch = "x86_64")]
    if call == libc::SYS_mkdir {
        return true;
    }
    call == libc::SYS_mkdirat
}
