//! Signals: holding back one that would end us, and naming one that ended a child.

use std::process::ExitStatus;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

/// Holds back a fatal signal until the caller has put its affairs in order.
pub struct Interruption {
    signalled: Arc<AtomicBool>,
    settled: Arc<AtomicBool>,
}

impl Interruption {
    /// A child that shares the terminal gets Ctrl-C itself, and decides what it means.
    pub fn watch(child_has_terminal: bool) -> Self {
        let watch = Self { signalled: Arc::default(), settled: Arc::default() };
        #[cfg(unix)]
        if child_has_terminal {
            for signal in [signal_hook::consts::SIGINT, signal_hook::consts::SIGQUIT] {
                let _ = signal_hook::flag::register(signal, Arc::default());
            }
        } else {
            let (signalled, settled) = (Arc::clone(&watch.signalled), Arc::clone(&watch.settled));
            super::on_fatal_signal(move || {
                signalled.store(true, Ordering::SeqCst);
                let waits = (0..1500).take_while(|_| !settled.load(Ordering::SeqCst));
                waits.for_each(|_| std::thread::sleep(std::time::Duration::from_millis(10)));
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
            self.settled.store(true, Ordering::SeqCst);
            std::thread::park();
        }
    }
}

impl Drop for Interruption {
    fn drop(&mut self) {
        self.settled.store(true, Ordering::SeqCst);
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

/// Such as `SIGINT`, if a signal ended it.
pub fn signal_name(status: ExitStatus) -> Option<String> {
    let number = signal(status)?;
    #[cfg(unix)]
    if let Some(name) = signal_hook::low_level::signal_name(number) {
        return Some(name.to_owned());
    }
    Some(format!("SIG{number}"))
}

/// As a shell would give it.
pub fn exit_code(status: ExitStatus) -> u8 {
    status.code().or(signal(status).map(|number| 128 + number)).and_then(|code| code.try_into().ok()).unwrap_or(1)
}
