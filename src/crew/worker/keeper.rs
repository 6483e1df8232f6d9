//! `pack __worker`: the process that holds one worker, in a pane or out of sight.
//!
//! It reads its job from a line to the lead, and ends the worker with all its descendants when that line closes.
//! So no worker outlives its lead, however the lead dies.

use std::ffi::OsString;
use std::io::{BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::error::{Context, Result};
use crate::files::stored::Stored;
use crate::process;
use crate::process::capture::{Drain, Keep};
use crate::process::signal::{self, Interruption};
use crate::process::{Group, process_tree};
use crate::{files, text};

pub const COMMAND: &str = "__worker";
const OUTPUT_BYTES: usize = 16 << 20;
const GRACE: Duration = Duration::from_secs(1);

/// It is never stored, since the environment holds the agents' keys.
#[derive(Serialize, Deserialize)]
pub struct Job {
    pub program: PathBuf,
    pub args: Vec<String>,
    pub env: Vec<(OsString, OsString)>,
    pub folder: PathBuf,
    pub input: String,
    pub limit: Duration,
    /// Where its `Ending` goes.
    pub record: PathBuf,
}

/// Written only for a worker that came to its own end or overran, so a later lead can use it.
#[derive(Serialize, Deserialize)]
pub struct Ending {
    /// `None` if it overran.
    pub code: Option<u8>,
    pub millis: u64,
    pub stdout: String,
    pub stderr: String,
}

impl Stored for Ending {
    const FORMAT: u32 = 1;
    const REPAIR: &'static str = "delete the file";
}

/// With a `socket`, it runs in a pane, and passes what the worker does to `show`.
pub fn keep(socket: Option<&Path>, show: fn(&str)) -> Result<()> {
    let line: Box<dyn Read + Send> = match socket {
        #[cfg(unix)]
        Some(path) => Box::new(std::os::unix::net::UnixStream::connect(path)?),
        _ => Box::new(std::io::stdin()),
    };
    let (mut line, mut first) = (BufReader::new(line), String::new());
    line.read_line(&mut first)?;
    let job: Job = serde_json::from_str(&first).context(|| "only `pack crew` can start a worker")?;
    let lead = std::thread::spawn(move || std::io::copy(&mut line, &mut std::io::sink()).map(|_| line));

    let (interruption, began) = (Interruption::watch(false), Instant::now());
    process_tree::adopt_orphans();
    let mut command = process::command_with_agent_keys(&job.program);
    command.args(&job.args).env_clear().envs(job.env).current_dir(&job.folder);
    let mut group = match Group::spawn(command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped())) {
        Ok(group) => group,
        Err(error) => {
            let ending = Ending { code: Some(127), millis: 0, stdout: String::new(), stderr: error.to_string() };
            return files::replace(&job.record, ending.to_bytes()?);
        }
    };
    let show = socket.map(|_| show);
    let stdout = group.child.stdout.take().map(|pipe| Drain::follow(Shown::new(pipe, show), Keep::End(OUTPUT_BYTES)));
    let stderr = group.child.stderr.take().map(|pipe| Drain::follow(Shown::new(pipe, show), Keep::End(64 << 10)));
    let stdin = group.child.stdin.take();
    std::thread::spawn(move || stdin.map(|mut stdin| stdin.write_all(job.input.as_bytes())));

    let is_called_off = || lead.is_finished() || interruption.is_signalled();
    let mut status = None;
    while status.is_none() && !is_called_off() && began.elapsed() < job.limit {
        status = group.wait_for(Duration::from_millis(20));
    }
    let has_overrun = status.is_none() && !is_called_off();
    // One that is about to end well is worth a moment, as its work would otherwise be done again.
    let status = status.or_else(|| group.wait_for(Duration::from_millis(200)));
    process_tree::stop(group, GRACE);
    if has_overrun || status.is_some_and(|status| status.success() || !is_called_off()) {
        let [stdout, stderr] = [stdout, stderr].map(|drain| drain.map(|drain| drain.text()).unwrap_or_default());
        let ending =
            Ending { code: status.map(signal::exit_code), millis: began.elapsed().as_millis() as u64, stdout, stderr };
        files::replace(&job.record, ending.to_bytes()?)?;
    }
    Ok(())
}

/// A pipe whose lines are also shown, for a person who watches the pane.
struct Shown<R> {
    pipe: R,
    show: Option<fn(&str)>,
    line: Vec<u8>,
}

impl<R> Shown<R> {
    fn new(pipe: R, show: Option<fn(&str)>) -> Self {
        Self { pipe, show, line: Vec::new() }
    }
}

impl<R: Read> Read for Shown<R> {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        let count = self.pipe.read(buffer)?;
        let Some(show) = self.show else { return Ok(count) };
        for piece in buffer[..count].split_inclusive(|byte| *byte == b'\n') {
            self.line.extend(piece.iter().take(OUTPUT_BYTES.saturating_sub(self.line.len())));
            if piece.ends_with(b"\n") {
                let line = String::from_utf8_lossy(&std::mem::take(&mut self.line)).into_owned();
                let event = serde_json::from_str::<Value>(&line).ok().filter(Value::is_object);
                let said = event.as_ref().map_or(vec![line.as_str()], gist);
                said.into_iter()
                    .filter(|text| !text.trim().is_empty())
                    .for_each(|text| show(&text::shorten(text.trim(), 400)));
            }
        }
        Ok(count)
    }
}

/// What an event says, runs or edits.
fn gist(value: &Value) -> Vec<&str> {
    match value {
        Value::Array(items) => items.iter().flat_map(gist).collect(),
        Value::Object(fields) => fields
            .iter()
            .flat_map(|(key, value)| match value.as_str() {
                Some(text) if ["text", "command", "path", "file_path", "filePath", "summary"].contains(&&**key) => {
                    vec![text]
                }
                _ => gist(value),
            })
            .collect(),
        _ => Vec::new(),
    }
}
