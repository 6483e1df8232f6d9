//! What a shell line would run, from a real parse: every command, with its words as the program
//! would get them and the files that it touches. Text that only mentions a command runs nothing.

pub mod braces;
mod credentials;
mod deleters;
mod fd;
mod files;
mod find;
mod interpreters;
mod invocation;
mod language;
mod loaded;
mod messages;
mod one_liners;
mod programs;
mod searches;
mod state;
mod uses;
mod value;
mod walk;
mod words;
mod wrappers;

use std::sync::mpsc;
use std::time::Duration;

pub use self::files::FileAccess;
pub use self::invocation::{Invocation, Place};
use self::state::FoundCommand;
pub use self::uses::is_listed;
pub use self::value::{ANY_FILE, UNKNOWN};
use self::walk::Walker;
use super::folders::Folders;

const MAX_BYTES: usize = 1 << 20;
const MAX_NESTING: usize = 400;
/// A line within both of these is read on the caller's thread.
const SMALL_BYTES: usize = 1000;
const SMALL_NESTING: usize = 4;
const LARGE_STACK_BYTES: usize = 1 << 30;
/// How long reading and judging one call may take.
pub const TIME_LIMIT: Duration = Duration::from_secs(5);

/// Every command that `line` would run. The error says why the line cannot be judged.
pub fn analyse(line: &str, folders: &Folders<'_>) -> Result<Vec<FoundCommand>, String> {
    let nesting = nesting(line);
    if line.len() > MAX_BYTES || nesting > MAX_NESTING {
        return Err("the command is too long or too deeply nested to read".to_owned());
    }
    let walker = Walker::new(folders);
    if nesting <= SMALL_NESTING && line.len() < SMALL_BYTES {
        return walker.commands_in(line);
    }
    // The parser recurses and backtracks, so a large line gets a large stack and a time limit.
    let (sender, receiver) = mpsc::channel();
    let line = line.to_owned();
    let thread =
        std::thread::Builder::new().stack_size(LARGE_STACK_BYTES).spawn(move || sender.send(walker.commands_in(&line)));
    thread
        .ok()
        .and_then(|_| receiver.recv_timeout(TIME_LIMIT).ok())
        .unwrap_or_else(|| Err("the command is too intricate to read".to_owned()))
}

/// How deep the brackets in `line` go, quoted or not.
fn nesting(line: &str) -> usize {
    let depths = line.bytes().scan(0_usize, |depth, byte| {
        *depth = match byte {
            b'(' | b'{' => *depth + 1,
            b')' | b'}' => depth.saturating_sub(1),
            _ => *depth,
        };
        Some(*depth)
    });
    depths.max().unwrap_or(0)
}
