//! A group on Windows: a job object, which holds a process's descendants even after that process has exited.

use std::io;
use std::process::{ChildStderr, ChildStdin, ChildStdout, Command, ExitStatus};
use std::sync::{Arc, Mutex};

use process_wrap::std::{ChildWrapper, CommandWrap, JobObject};

use crate::process::start;
use crate::threads::locked;

/// What ends a whole group, from any thread.
#[derive(Clone, Debug)]
pub struct Handle(Arc<Mutex<Box<dyn ChildWrapper>>>);

impl Handle {
    /// Windows has no gentler way to end a console program that does not share our console's Ctrl-C.
    pub fn ask_to_end(&self) {
        self.kill();
    }

    pub fn kill(&self) {
        let _ = locked(&self.0).start_kill();
    }
}

impl PartialEq for Handle {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

/// The job's first process, with the parts of `std::process::Child` that a group's users need.
///
/// Its methods go to the process inside the job. The job's own would wait for, or kill, every descendant.
#[derive(Debug)]
pub struct Child {
    pub stdin: Option<ChildStdin>,
    pub stdout: Option<ChildStdout>,
    pub stderr: Option<ChildStderr>,
    job: Handle,
}

impl Child {
    pub fn try_wait(&mut self) -> io::Result<Option<ExitStatus>> {
        locked(&self.job.0).inner_mut().try_wait()
    }

    pub fn wait(&mut self) -> io::Result<ExitStatus> {
        locked(&self.job.0).inner_mut().wait()
    }

    pub fn kill(&mut self) -> io::Result<()> {
        locked(&self.job.0).inner_mut().start_kill()
    }
}

pub fn spawn(command: &mut Command) -> io::Result<(Child, Handle)> {
    // `CommandWrap` must own the command, so a stand-in takes its place meanwhile.
    let stand_in = start::command(command.get_program());
    let mut wrapped = CommandWrap::from(std::mem::replace(command, stand_in));
    let spawned = wrapped.wrap(JobObject).spawn_with(start::spawn);
    *command = wrapped.into_command();
    let mut job = spawned?;
    let (stdin, stdout, stderr) = (job.stdin().take(), job.stdout().take(), job.stderr().take());
    let handle = Handle(Arc::new(Mutex::new(job)));
    Ok((Child { stdin, stdout, stderr, job: handle.clone() }, handle))
}

/// Never notifies: on Windows, callers poll `Group::wait_for`.
pub fn on_exit(_child: &Child, _notify: impl FnOnce() + Send + 'static) {}
