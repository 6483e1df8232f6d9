//! Running a child to its end, with a time limit and bounded output.

use std::io::{self, Read, Write};
use std::process::{Command, ExitStatus, Stdio};
use std::sync::{Arc, Mutex, mpsc};
use std::time::{Duration, Instant};

use super::Group;
use crate::threads::locked;

const MAX_TEED_BYTES: usize = 256 << 10;

/// Which bytes of a long output are kept.
#[derive(Clone, Copy)]
pub enum Keep {
    /// At most this many bytes from the start.
    Start(usize),
    /// At most this many bytes from the end.
    End(usize),
    /// The end of both streams together, as a terminal would show them.
    Merged(usize),
}

/// A reader that empties a child's pipe on a thread, so that the child never blocks.
pub struct Drain {
    bytes: Arc<Mutex<Vec<u8>>>,
    ended: mpsc::Receiver<()>,
}

impl Drain {
    /// Starts reading `pipe`.
    pub fn follow(pipe: impl Read + Send + 'static, keep: Keep) -> Self {
        Self::follow_boxed(Box::new(pipe), keep)
    }

    fn follow_boxed(mut pipe: Box<dyn Read + Send>, keep: Keep) -> Self {
        let bytes = Arc::new(Mutex::new(Vec::new()));
        let (end, ended) = mpsc::channel();
        let shared = Arc::clone(&bytes);
        std::thread::spawn(move || {
            let mut chunk = [0; 8192];
            while let Ok(count @ 1..) = pipe.read(&mut chunk) {
                let mut bytes = locked(&shared);
                bytes.extend(&chunk[..count]);
                match keep {
                    Keep::Start(limit) => bytes.truncate(limit),
                    Keep::End(limit) | Keep::Merged(limit) => {
                        let excess = bytes.len().saturating_sub(limit);
                        bytes.drain(..excess);
                    }
                }
            }
            let _ = end.send(());
        });
        Self { bytes, ended }
    }

    /// What was written. It waits only briefly for the end: a daemon may hold the pipe for ever.
    pub fn text(&self) -> String {
        let _ = self.ended.recv_timeout(Duration::from_millis(500));
        String::from_utf8_lossy(&locked(&self.bytes)).into_owned()
    }
}

/// Copies `from` to `to` on a thread, which then sends the first `MAX_TEED_BYTES` of it.
pub fn tee(mut from: impl Read + Send + 'static, mut to: impl Write + Send + 'static) -> mpsc::Receiver<Vec<u8>> {
    let (sender, copied) = mpsc::channel();
    std::thread::spawn(move || {
        let (mut chunk, mut kept) = (vec![0; 16 << 10], Vec::new());
        while let Ok(count @ 1..) = from.read(&mut chunk) {
            let _ = to.write_all(&chunk[..count]).and_then(|()| to.flush());
            kept.extend(&chunk[..count.min(MAX_TEED_BYTES - kept.len())]);
        }
        sender.send(kept)
    });
    copied
}

/// How a child ended, and what it printed.
pub struct Ended {
    /// `None` if it was killed at the time limit.
    status: Option<ExitStatus>,
    limit: Duration,
    pub stdout: String,
    pub stderr: String,
}

impl Ended {
    pub fn code(&self) -> Option<i32> {
        self.status?.code()
    }

    /// Whether it was killed at the time limit.
    pub fn was_stopped(&self) -> bool {
        self.status.is_none()
    }

    pub fn succeeded(&self) -> bool {
        self.code() == Some(0)
    }

    /// How it ended, in words that complete the sentence "It …".
    pub fn describe(&self) -> String {
        match (self.status, self.code()) {
            (None, _) => format!("was stopped after {:.0} s", self.limit.as_secs_f32()),
            (_, Some(code)) => format!("exited with code {code}"),
            (Some(status), None) => format!("was ended by {status}"),
        }
    }
}

/// Runs `command` with `input` on stdin, for at most `limit`.
///
/// A child that fails or overruns is killed with its descendants. What a successful one left running may go on.
pub fn run(command: &mut Command, input: Vec<u8>, limit: Duration, keep: Keep) -> io::Result<Ended> {
    let started = Instant::now();
    let (output, writer) = io::pipe()?;
    let errors = if matches!(keep, Keep::Merged(_)) { writer.try_clone()?.into() } else { Stdio::piped() };
    let spawned = Group::spawn(command.stdin(Stdio::piped()).stdout(writer).stderr(errors));
    // The command holds the pipe's other end until it is given another.
    command.stdout(Stdio::null()).stderr(Stdio::null());
    let mut group = spawned?;
    let (stdin, output) = (group.child.stdin.take(), Drain::follow(output, keep));
    let errors = group.child.stderr.take().map(|pipe| Drain::follow(pipe, Keep::End(64 << 10)));
    std::thread::spawn(move || stdin.map(|mut stdin| stdin.write_all(&input)));
    let status = group.wait_for(limit);
    tracing::debug!(program = ?command.get_program(), code = status.and_then(|status| status.code()), timed_out = status.is_none(), took = ?started.elapsed(), "ran");
    match status {
        Some(status) if status.success() => group.release(),
        _ => _ = group.stop(Duration::ZERO),
    }
    Ok(Ended { status, limit, stdout: output.text(), stderr: errors.map(|errors| errors.text()).unwrap_or_default() })
}
