//! Starting a worker under its supervisor, and waiting for it.

use std::io::Write;
use std::process::Stdio;
use std::time::Duration;

use super::panes::Panes;
use super::supervisor::{self, Job};
use crate::crew::record::recorder::Recorder;
use crate::error::{Context, Error, Result};
use crate::process;

/// Holds the run's id in the environment of every worker and check. That is also how stray processes are found.
pub const RUN_VARIABLE: &str = "AGENT_PACK_CREW_RUN";
const POLL: Duration = Duration::from_millis(10);

/// `RUN_VARIABLE` with its value, as a process's environment lists it.
pub fn run_mark(run_id: &str) -> String {
    format!("{RUN_VARIABLE}={run_id}")
}

/// Runs `job` until the worker and all its descendants have ended. Given panes and a name, it tries a pane first.
pub fn run(recorder: &Recorder<'_>, job: &Job, pane: Option<(&Panes, &str)>) -> Result<()> {
    let line = serde_json::to_string(job)? + "\n";
    if let Some((panes, name)) = pane {
        match in_pane(recorder, panes, name, &line) {
            Ok(()) => return Ok(()),
            Err(error) => recorder.watcher.warn(&format!("{name} runs without a pane: {error}")),
        }
    }
    as_child(recorder, &line)
}

/// Sends the job's `line` to a supervisor through its standard input, which is closed to cancel it.
fn as_child(recorder: &Recorder<'_>, line: &str) -> Result<()> {
    let mut command = process::command(crate::sys::binary::running()?);
    // Ctrl-C is for the lead, which ends its workers in order.
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(&mut command, 0);
    command
        .arg(supervisor::COMMAND)
        .env(RUN_VARIABLE, &recorder.run_id)
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::null());
    let mut child = process::spawn(&mut command).context(|| "cannot start a worker")?;
    // A supervisor that has died leaves no output, which the caller reports.
    let mut stdin = child.stdin.take().and_then(|mut stdin| stdin.write_all(line.as_bytes()).is_ok().then_some(stdin));
    while child.try_wait()?.is_none() {
        drop(stdin.take_if(|_| recorder.cancellation.is_set()));
        std::thread::sleep(POLL);
    }
    Ok(())
}

/// Sends the job's `line` to a supervisor in a pane. It fails only before the worker has started.
///
/// The job goes through a socket, since a pane has tmux's environment and not the lead's.
#[cfg(unix)]
fn in_pane(recorder: &Recorder<'_>, panes: &Panes, name: &str, line: &str) -> Result<()> {
    use std::io::{ErrorKind, Read};
    use std::os::unix::fs::PermissionsExt;

    const CONNECT_TRIES: u32 = 500;

    let folder = tempfile::Builder::new().prefix("agt-").permissions(PermissionsExt::from_mode(0o700)).tempdir()?;
    let socket = folder.path().join("line").to_string_lossy().into_owned();
    let listener = std::os::unix::net::UnixListener::bind(&socket)?;
    listener.set_nonblocking(true)?;
    panes.open(name, &run_mark(&recorder.run_id), &socket)?;
    let connected = (0..CONNECT_TRIES).find_map(|_| listener.accept().inspect_err(|_| std::thread::sleep(POLL)).ok());
    drop((listener, folder));
    let talk = || {
        let (mut stream, _) = connected.ok_or_else(|| Error::failed("its pane did not start"))?;
        stream.set_nonblocking(false)?;
        stream.set_read_timeout(Some(POLL * 5))?;
        stream.write_all(line.as_bytes())?;
        let is_waiting = |error: std::io::Error| {
            matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::TimedOut | ErrorKind::Interrupted)
        };
        while stream.read(&mut [0]).is_err_and(is_waiting) {
            if recorder.cancellation.is_set() {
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
fn in_pane(_recorder: &Recorder<'_>, _panes: &Panes, _name: &str, _line: &str) -> Result<()> {
    Err(Error::failed("this platform has no panes"))
}
