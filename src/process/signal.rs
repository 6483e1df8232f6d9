//! Signals: cleaning up before one ends us, and naming one that ended a child.

use std::process::ExitStatus;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

/// Runs `cleanup` when a signal is about to end this process.
#[cfg(unix)]
pub fn on_fatal_signal(cleanup: impl Fn() + Send + 'static) {
    add_cleanup(Box::new(cleanup));
}

#[cfg(unix)]
fn add_cleanup(cleanup: Box<dyn Fn() + Send>) {
    use std::sync::Mutex;

    use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

    use crate::threads::locked;

    static CLEANUPS: Mutex<Vec<Box<dyn Fn() + Send>>> = Mutex::new(Vec::new());
    let mut cleanups = locked(&CLEANUPS);
    if cleanups.is_empty()
        && let Ok(mut signals) = signal_hook::iterator::Signals::new([SIGINT, SIGTERM, SIGHUP])
    {
        std::thread::spawn(move || {
            if let Some(signal) = signals.forever().next() {
                for cleanup in locked(&CLEANUPS).iter() {
                    cleanup();
                }
                let _ = signal_hook::low_level::emulate_default_handler(signal);
            }
        });
    }
    cleanups.push(cleanup);
}

/// Holds back a fatal signal until the caller has finished or saved its work, for at most 15 seconds.
pub struct Interruption {
    signalled: Arc<AtomicBool>,
    may_exit: Arc<AtomicBool>,
}

impl Interruption {
    /// Starts holding signals back. If a child shares the terminal, it gets Ctrl-C itself and decides what that means.
    pub fn watch(child_has_terminal: bool) -> Self {
        let watch = Self { signalled: Arc::default(), may_exit: Arc::default() };
        #[cfg(unix)]
        if child_has_terminal {
            for signal in [signal_hook::consts::SIGINT, signal_hook::consts::SIGQUIT] {
                let _ = signal_hook::flag::register(signal, Arc::default());
            }
        } else {
            let (signalled, may_exit) = (Arc::clone(&watch.signalled), Arc::clone(&watch.may_exit));
            on_fatal_signal(move || {
                signalled.store(true, Ordering::SeqCst);
                let deadline = std::time::Instant::now() + std::time::Duration::from_secs(15);
                while !may_exit.load(Ordering::SeqCst) && std::time::Instant::now() < deadline {
                    std::thread::sleep(std::time::Duration::from_millis(10));
                }
            });
        }
        #[cfg(not(unix))]
        let _ = child_has_terminal;
        watch
    }

    pub fn is_signalled(&self) -> bool {
        self.signalled.load(Ordering::SeqCst)
    }

    /// If a signal has come, lets it end the process.
    pub fn yield_if_signalled(&self) {
        while self.is_signalled() {
            self.may_exit.store(true, Ordering::SeqCst);
            std::thread::park();
        }
    }
}

impl Drop for Interruption {
    fn drop(&mut self) {
        self.may_exit.store(true, Ordering::SeqCst);
    }
}

#[cfg(unix)]
fn signal(status: ExitStatus) -> Option<i32> {
    std::os::unix::process::ExitStatusExt::signal(&status)
}

#[cfg(not(unix))]
fn signal(_status: ExitStatus) -> Option<i32> {
    None
}

/// The name of the signal that ended a child, such as `SIGINT`.
pub fn signal_name(status: ExitStatus) -> Option<String> {
    let number = signal(status)?;
    #[cfg(unix)]
    if let Some(name) = signal_hook::low_level::signal_name(number) {
        return Some(name.to_owned());
    }
    Some(format!("SIG{number}"))
}

/// A child's exit code as a shell gives it: 128 and the signal's number, if a signal ended it.
pub fn exit_code(status: ExitStatus) -> u8 {
    status.code().or(signal(status).map(|number| 128 + number)).and_then(|code| code.try_into().ok()).unwrap_or(1)
}
