//! Keeping a Unix terminal from showing what is typed.

use std::io::{self, stdin};

use rustix::termios::{LocalModes, OptionalActions, Termios, tcgetattr, tcsetattr};

/// Echo is off until this is dropped, or a signal ends us.
pub struct NoEcho {
    shown: Termios,
    hidden: Termios,
}

impl NoEcho {
    /// For reading a line. Only its end is shown.
    pub fn for_line() -> io::Result<Self> {
        Self::start(LocalModes::ECHO, LocalModes::ECHONL)
    }

    /// For reading keys, which the terminal must not take for the editing of a line either.
    pub fn for_keys() -> io::Result<Self> {
        Self::start(LocalModes::ECHO | LocalModes::ICANON, LocalModes::empty())
    }

    fn start(off: LocalModes, on: LocalModes) -> io::Result<Self> {
        let shown = tcgetattr(stdin())?;
        let (mut hidden, on_signal) = (shown.clone(), shown.clone());
        hidden.local_modes = (hidden.local_modes - off) | on;
        crate::process::on_fatal_signal(move || _ = apply(&on_signal));
        let no_echo = Self { shown, hidden };
        no_echo.renew().map(|()| no_echo)
    }

    /// A shell turns echo on again when it has had the terminal, as after Ctrl-Z.
    pub fn renew(&self) -> io::Result<()> {
        apply(&self.hidden)
    }
}

impl Drop for NoEcho {
    fn drop(&mut self) {
        let _ = apply(&self.shown);
    }
}

fn apply(settings: &Termios) -> io::Result<()> {
    Ok(tcsetattr(stdin(), OptionalActions::Now, settings)?)
}
