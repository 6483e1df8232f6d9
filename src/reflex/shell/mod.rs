//! What a shell line would run, from a real parse: every command, with its words as the program
//! would get them and the files that it touches. Text that only mentions a command runs nothing.

mod braces;
mod files;
mod invocation;
mod runners;
mod walk;
mod words;

use std::sync::mpsc;
use std::time::Duration;

pub use self::files::Touch;
pub use self::invocation::Invocation;
use self::walk::Walker;
use super::Places;

/// Stands in a word for a value that is known only once the line runs.
pub const UNKNOWN: char = '\u{fffc}';

const MAX_BYTES: usize = 1 << 20;
const MAX_NESTING: usize = 400;
pub const PATIENCE: Duration = Duration::from_secs(5);

/// The error says why the line cannot be judged.
pub fn analyse(line: &str, places: &Places<'_>) -> Result<Vec<(Invocation, Vec<Touch>)>, String> {
    let nesting = nesting(line);
    if line.len() > MAX_BYTES || nesting > MAX_NESTING {
        return Err("the command is too long or too deeply nested to read".to_owned());
    }
    let mut walker = Walker::new(places);
    if nesting <= 4 && line.len() < 1000 {
        return walker.line(line).map(|_| walker.found);
    }
    // The parser recurses and backtracks, so a large line gets a large stack and a time limit.
    let (sender, receiver) = mpsc::channel();
    let line = line.to_owned();
    let thread = std::thread::Builder::new()
        .stack_size(1 << 30)
        .spawn(move || sender.send(walker.line(&line).map(|_| walker.found)));
    thread
        .ok()
        .and_then(|_| receiver.recv_timeout(PATIENCE).ok())
        .unwrap_or_else(|| Err("the command is too intricate to read".to_owned()))
}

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
