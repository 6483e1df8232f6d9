//! tmux panes for a heavy run's workers. A pane is ours only if we are the command that it was started with.

#![cfg_attr(not(unix), expect(dead_code, reason = "only Unix has tmux"))]

use std::path::PathBuf;
use std::sync::Mutex;

use super::supervisor;
use crate::crew::task::recon::Transport;
use crate::error::{Error, Result};
use crate::process;
use crate::sys::Env;
use crate::threads::locked;

const MAX_NAME: usize = 32;

/// The tmux panes of one run.
pub struct Panes {
    tmux: PathBuf,
    /// `agt-RUN`. Outside tmux, it also names a session of the run's own.
    prefix: String,
    /// The pane that the lead runs in, if it is inside tmux.
    lead: Option<String>,
    layout_lock: Mutex<()>,
}

impl Panes {
    fn find(env: &Env, run: &str) -> Option<Self> {
        let lead = env.var("TMUX").and(env.var("TMUX_PANE")).map(str::to_owned);
        let tmux = env.which("tmux").filter(|_| cfg!(unix))?;
        Some(Self { tmux, prefix: format!("agt-{run}"), lead, layout_lock: Mutex::default() })
    }

    /// The panes of the run `run_id`, if it uses any and tmux is there.
    pub fn of_run(env: &Env, run_id: &str, transport: Transport) -> Option<Self> {
        if transport == Transport::Panes { Self::find(env, run_id) } else { None }
    }

    pub fn are_available(env: &Env) -> bool {
        Self::find(env, "").is_some()
    }

    /// The session to attach to in order to watch the workers. `None` if they split the lead's own window.
    pub fn session(&self) -> Option<&str> {
        self.lead.is_none().then_some(&self.prefix)
    }

    fn tmux(&self, arguments: &[&str]) -> Result<String> {
        // This may start the server that the user's later sessions get their environment from.
        let output = process::output(process::command_with_agent_keys(&self.tmux).args(arguments))?;
        let text = |bytes| String::from_utf8_lossy(bytes).trim().to_owned();
        if output.status.success() { Ok(text(&output.stdout)) } else { Err(Error::failed(text(&output.stderr))) }
    }

    /// Opens a pane with a supervisor that connects to `socket`. `mark` is a `NAME=VALUE` for its environment.
    pub fn open(&self, worker: &str, mark: &str, socket: &str) -> Result<()> {
        let name: String = format!("{}-{worker}", self.prefix).chars().take(MAX_NAME).collect();
        let binary = crate::sys::binary::running()?;
        let command = ["env", mark, &binary.to_string_lossy(), supervisor::COMMAND, socket, &name];
        let start = |how: &[&str]| self.tmux(&[how, &["-d", "-P", "-F", "#{pane_id}", "--"], &command].concat());
        let _alone = locked(&self.layout_lock);
        let session = format!("={}:", self.prefix);
        let new = ["new-session", "-s", &self.prefix, "-x", "160", "-y", "48"];
        let pane = match &self.lead {
            // The workers share a column, so the lead keeps its height.
            Some(lead) => match self.own("").iter().max_by_key(|(_, height)| *height) {
                Some((tallest, _)) => start(&["split-window", "-t", tallest]),
                None => Err(Error::failed("there is no column yet")),
            }
            .or_else(|_| start(&["split-window", "-h", "-t", lead]))?,
            // A server that is just leaving with its last pane refuses once.
            None => start(&["split-window", "-t", &session]).or_else(|_| start(&new)).or_else(|_| start(&new))?,
        };
        tracing::debug!(pane, name, "opened a pane");
        let _ = self.tmux(&["select-pane", "-t", &pane, "-T", &name]);
        if self.lead.is_none() {
            let _ = self.tmux(&["select-layout", "-t", &session, "tiled"]);
        }
        Ok(())
    }

    /// The id and height of each of the run's panes whose command also holds `word`.
    fn own(&self, word: &str) -> Vec<(String, u32)> {
        let listed = self.tmux(&["list-panes", "-a", "-F", "#{pane_id} #{pane_height} #{pane_start_command}"]);
        let marks = [supervisor::COMMAND, &format!(" {}-", self.prefix), word];
        let read = |line: &str| {
            let [pane, height, command] = line.splitn(3, ' ').collect::<Vec<_>>()[..] else { return None };
            marks.iter().all(|mark| command.contains(mark)).then(|| (pane.to_owned(), height.parse().unwrap_or(0)))
        };
        listed.unwrap_or_default().lines().filter_map(read).collect()
    }

    /// Closes the run's panes whose command holds `word`. With tmux's `remain-on-exit` they would stay.
    pub fn close(&self, word: &str) {
        let _alone = locked(&self.layout_lock);
        for (pane, _) in self.own(word) {
            let _ = self.tmux(&["kill-pane", "-t", &pane]);
        }
    }

    pub fn close_all(&self) {
        self.close("");
    }
}
