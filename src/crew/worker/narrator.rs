//! Turning what a worker prints into lines for a person, as it prints them: in its call's log, and in its pane.

use std::io::{Read, Write};
use std::path::Path;
use std::sync::{Arc, Mutex};

use serde_json::Value;

use crate::adapters::worker_output::{self, Layout};
use crate::error::Result;
use crate::text;
use crate::threads::locked;

const MAX_LINE_BYTES: usize = 16 << 20;
const MAX_LOG_BYTES: usize = 4 << 20;
const MAX_SHOWN_CHARACTERS: usize = 400;
const UNAUTHORIZED: u64 = 401;

/// What both of a worker's pipes report to.
pub struct Narrator {
    layout: Option<Layout>,
    log: fs_err::File,
    logged_bytes: usize,
    show: Option<fn(&str)>,
    /// The message whose pieces are arriving.
    unfinished: Option<Value>,
    /// How many of the latest events say that the login is refused.
    refused_logins: u32,
}

impl Narrator {
    pub fn new(layout: Option<Layout>, log: &Path, show: Option<fn(&str)>) -> Result<Self> {
        Ok(Self { layout, log: fs_err::File::create(log)?, logged_bytes: 0, show, unfinished: None, refused_logins: 0 })
    }

    /// Whether the agent is only retrying a bad login, which some do for minutes. One retry may have renewed it.
    pub fn has_bad_login(&self) -> bool {
        self.refused_logins >= 2
    }

    fn hear(&mut self, line: &str) {
        let event = serde_json::from_str::<Value>(line).ok().filter(|event| event.is_object() && self.layout.is_some());
        let Some(event) = event else { return self.say(line) };
        match &mut self.unfinished {
            Some(message) if worker_output::is_piece(&event) => worker_output::append_piece(message, &event),
            None if worker_output::is_piece(&event) => self.unfinished = Some(event),
            _ => self.unfinished.take().into_iter().chain([event]).for_each(|event| self.tell(&event)),
        }
    }

    fn tell(&mut self, event: &Value) {
        let Some(layout) = &self.layout else { return };
        self.refused_logins = if layout.status(event) == Some(UNAUTHORIZED) { self.refused_logins + 1 } else { 0 };
        layout.describe(event).iter().for_each(|said| self.say(said));
    }

    fn say(&mut self, said: &str) {
        for line in said.lines().map(str::trim_end).filter(|line| !line.is_empty()) {
            let line = text::shorten(line, MAX_SHOWN_CHARACTERS);
            if let Some(show) = self.show {
                show(&line);
            }
            self.logged_bytes += line.len();
            if self.logged_bytes <= MAX_LOG_BYTES {
                // A log that cannot be written must not stop the worker.
                let _ = self.log.write_all(format!("{}\n", text::printable(&line)).as_bytes());
            }
        }
    }
}

/// A pipe whose lines also go to a narrator.
pub struct Narrated<R> {
    pipe: R,
    narrator: Arc<Mutex<Narrator>>,
    line: Vec<u8>,
}

impl<R> Narrated<R> {
    pub fn new(pipe: R, narrator: &Arc<Mutex<Narrator>>) -> Self {
        Self { pipe, narrator: Arc::clone(narrator), line: Vec::new() }
    }
}

impl<R: Read> Read for Narrated<R> {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        let count = self.pipe.read(buffer)?;
        let read = if count == 0 { b"\n" } else { &buffer[..count] };
        for piece in read.split_inclusive(|byte| *byte == b'\n') {
            self.line.extend(piece.iter().take(MAX_LINE_BYTES.saturating_sub(self.line.len())));
            if piece.ends_with(b"\n") {
                locked(&self.narrator).hear(&String::from_utf8_lossy(&std::mem::take(&mut self.line)));
            }
        }
        Ok(count)
    }
}
