//! The lead's end of the line to a keeper.

use std::io::Write;
use std::process::Stdio;
use std::time::Duration;

use super::keeper::{self, Job};
use super::{RUN_VARIABLE, panes::Panes};
use crate::crew::record::recorder::Run;
use crate::error::{Context, Result};
use crate::process;

const POLL: Duration = Duration::from_millis(10);

impl Run<'_> {
    /// Returns when the worker and all its descendants have ended. With a `pane`'s name, it runs in one if it can.
    pub(super) fn launch(&self, job: &Job, pane: Option<&str>) -> Result<()> {
        let line = serde_json::to_string(job)? + "\n";
        if let Some((panes, name)) = self.panes.as_ref().zip(pane) {
            match self.in_pane(panes, name, &line) {
                Ok(()) => return Ok(()),
                Err(error) => self.crew.watcher.warn(&format!("{name} runs without a pane: {error}")),
            }
        }
        let mut command = process::command(std::env::current_exe()?);
        // Ctrl-C is for the lead, which ends its workers in order.
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        command
            .arg(keeper::COMMAND)
            .env(RUN_VARIABLE, &self.id)
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        let mut keeper = process::spawn(&mut command).context(|| "cannot start a worker")?;
        // A keeper that has died leaves no record, which the caller reports.
        let mut stdin =
            keeper.stdin.take().and_then(|mut stdin| stdin.write_all(line.as_bytes()).is_ok().then_some(stdin));
        while keeper.try_wait()?.is_none() {
            drop(stdin.take_if(|_| self.is_cancelled()));
            std::thread::sleep(POLL);
        }
        Ok(())
    }

    /// It fails only before the worker has started. The job goes through a socket, as a pane has tmux's environment.
    #[cfg(unix)]
    fn in_pane(&self, panes: &Panes, name: &str, line: &str) -> Result<()> {
        use std::io::{ErrorKind, Read};
        use std::os::unix::fs::PermissionsExt;

        let folder = tempfile::Builder::new().prefix("agt-").permissions(PermissionsExt::from_mode(0o700)).tempdir()?;
        let socket = folder.path().join("line").to_string_lossy().into_owned();
        let listener = std::os::unix::net::UnixListener::bind(&socket)?;
        listener.set_nonblocking(true)?;
        panes.open(name, &self.mark(), &socket)?;
        let connected = (0..500).find_map(|_| listener.accept().inspect_err(|_| std::thread::sleep(POLL)).ok());
        drop((listener, folder));
        let talk = || {
            let (mut stream, _) = connected.ok_or_else(|| crate::error::Error::failed("its pane did not start"))?;
            stream.set_nonblocking(false)?;
            stream.set_read_timeout(Some(POLL * 5))?;
            stream.write_all(line.as_bytes())?;
            let is_waiting = |error: std::io::Error| {
                matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::TimedOut | ErrorKind::Interrupted)
            };
            while stream.read(&mut [0]).is_err_and(is_waiting) {
                if self.is_cancelled() {
                    let _ = stream.shutdown(std::net::Shutdown::Write);
                }
            }
            Ok(())
        };
        let result = talk();
        panes.close(&socket);
        result
    }

    #[cfg(not(unix))]
    fn in_pane(&self, _panes: &Panes, _name: &str, _line: &str) -> Result<()> {
        Err(crate::error::Error::failed("this platform has no panes"))
    }
}
