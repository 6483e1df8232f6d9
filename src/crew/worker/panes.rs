//! tmux panes for a heavy run's workers. A pane is ours only if we are the command that it was started with.

use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::Mutex;

use super::keeper;
use crate::sys::process::locked;
use crate::sys::{Env, Error, Result};

const MAX_NAME: usize = 32;

pub struct Panes {
    tmux: PathBuf,
    /// `agt-RUN`. Outside tmux, it also names a session of the run's own.
    pub prefix: String,
    /// The pane that the lead runs in.
    pub lead: Option<String>,
    opening: Mutex<()>,
}

impl Panes {
    pub fn find(env: &Env, run: &str) -> Option<Self> {
        let lead = env.var("TMUX").and(env.var("TMUX_PANE")).map(str::to_owned);
        let tmux = env.which("tmux").filter(|_| cfg!(unix))?;
        Some(Self { tmux, prefix: format!("agt-{run}"), lead, opening: Mutex::default() })
    }

    fn tmux(&self, arguments: &[&str]) -> Result<String> {
        let output = Command::new(&self.tmux).args(arguments).stdin(Stdio::null()).output()?;
        let text = |bytes| String::from_utf8_lossy(bytes).trim().to_owned();
        if output.status.success() { Ok(text(&output.stdout)) } else { Err(Error::failed(text(&output.stderr))) }
    }

    /// Starts a keeper that connects to `socket`. `mark` is a setting for its environment.
    pub fn open(&self, worker: &str, mark: &str, socket: &str) -> Result<()> {
        let name: String = format!("{}-{worker}", self.prefix).chars().take(MAX_NAME).collect();
        let binary = std::env::current_exe()?;
        let command = ["env", mark, &binary.to_string_lossy(), keeper::COMMAND, socket, &name];
        let start = |how: &[&str]| self.tmux(&[how, &["-d", "-P", "-F", "#{pane_id}", "--"], &command].concat());
        let _alone = locked(&self.opening);
        let (session, new) =
            (format!("={}:", self.prefix), ["new-session", "-s", &self.prefix, "-x", "160", "-y", "48"]);
        let pane = match &self.lead {
            Some(lead) => start(&["split-window", "-t", lead])?,
            // A server that is just leaving with its last pane refuses once.
            None => start(&["split-window", "-t", &session]).or_else(|_| start(&new)).or_else(|_| start(&new))?,
        };
        let _ = self.tmux(&["select-pane", "-t", &pane, "-T", &name]);
        if self.lead.is_none() {
            let _ = self.tmux(&["select-layout", "-t", &session, "tiled"]);
        }
        Ok(())
    }

    /// Closes the run's panes whose command also holds `word`. With `remain-on-exit` they would stay.
    pub fn close(&self, word: &str) {
        let _alone = locked(&self.opening);
        let listed = self.tmux(&["list-panes", "-a", "-F", "#{pane_id} #{pane_start_command}"]).unwrap_or_default();
        let marks = [keeper::COMMAND, &format!(" {}-", self.prefix), word];
        for (pane, command) in listed.lines().filter_map(|line| line.split_once(' ')) {
            if marks.iter().all(|mark| command.contains(mark)) {
                let _ = self.tmux(&["kill-pane", "-t", pane]);
            }
        }
    }
}
