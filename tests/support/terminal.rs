//! A person at a terminal.

use std::fs::File;
use std::io::{Read, Write};
use std::process::Child;
use std::sync::{Arc, Mutex};

use rustix::pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt};
use rustix::termios;

use super::{Run, eventually};

pub struct Terminal {
    child: Child,
    keyboard: File,
    screen: Arc<Mutex<String>>,
    reader: std::thread::JoinHandle<()>,
    seen: usize,
}

impl Run {
    /// The terminal states no size.
    pub fn in_terminal(self) -> Terminal {
        self.env("NO_COLOR", "1").in_window(0)
    }

    /// A terminal with colour.
    pub fn in_window(mut self, columns: u16) -> Terminal {
        let keyboard = File::from(openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY).unwrap());
        grantpt(&keyboard).and_then(|()| unlockpt(&keyboard)).unwrap();
        let size = termios::Winsize { ws_row: columns.min(24), ws_col: columns, ws_xpixel: 0, ws_ypixel: 0 };
        termios::tcsetwinsize(&keyboard, size).unwrap();
        let flags = rustix::fs::OFlags::RDWR | rustix::fs::OFlags::NOCTTY | rustix::fs::OFlags::CLOEXEC;
        let device = File::from(
            rustix::fs::open(ptsname(&keyboard, Vec::new()).unwrap(), flags, rustix::fs::Mode::empty()).unwrap(),
        );
        let handle = || device.try_clone().unwrap();
        let child =
            self.command.env("TERM", "xterm").stdin(handle()).stdout(handle()).stderr(handle()).spawn().unwrap();
        let screen = Arc::new(Mutex::new(String::new()));
        let (shared, mut output) = (Arc::clone(&screen), keyboard.try_clone().unwrap());
        let reader = std::thread::spawn(move || {
            let mut chunk = [0; 4096];
            while let Ok(count @ 1..) = output.read(&mut chunk) {
                shared.lock().unwrap().push_str(&String::from_utf8_lossy(&chunk[..count]));
            }
        });
        Terminal { child, keyboard, screen, reader, seen: 0 }
    }
}

impl Terminal {
    /// Does to the program what a shell does on Ctrl-Z and `fg`: echo comes back on, and then it is continued.
    pub fn suspended_and_resumed(self) -> Self {
        let mut modes = termios::tcgetattr(&self.keyboard).unwrap();
        modes.local_modes.insert(termios::LocalModes::ECHO);
        termios::tcsetattr(&self.keyboard, termios::OptionalActions::Now, &modes).unwrap();
        rustix::process::kill_process(rustix::process::Pid::from_child(&self.child), rustix::process::Signal::CONT)
            .unwrap();
        self
    }

    /// Waits for `prompt`, then types a line.
    #[track_caller]
    pub fn answer(self, prompt: &str, line: &str) -> Self {
        let mut terminal = self.wait_for(prompt);
        writeln!(terminal.keyboard, "{line}").unwrap();
        terminal
    }

    #[track_caller]
    pub fn wait_for(mut self, prompt: &str) -> Self {
        eventually(&format!("the screen shows {prompt:?}"), || {
            let screen = self.screen.lock().unwrap();
            let found = screen[self.seen..].find(prompt);
            assert!(found.is_some() || !self.reader.is_finished(), "it ended without asking {prompt:?}:\n{screen}");
            found.inspect(|at| self.seen += at + prompt.len()).is_some()
        });
        self
    }

    /// Says yes to whatever is asked. A question that takes no yes gets its default in the end.
    pub fn agreeing(mut self) -> Self {
        self.keyboard.write_all(("y\n".repeat(50) + "\n").repeat(3).as_bytes()).unwrap();
        self
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    /// Waits for the exit, which must have this code. Returns all that was shown.
    #[track_caller]
    pub fn exits(self, code: i32) -> String {
        self.ends(Some(code))
    }

    /// With `None`, a signal must end it.
    #[track_caller]
    pub fn ends(mut self, code: Option<i32>) -> String {
        eventually("it exits without another question", || self.child.try_wait().unwrap().is_some());
        self.reader.join().unwrap();
        let screen = self.screen.lock().unwrap().clone();
        assert_eq!(self.child.wait().unwrap().code(), code, "{screen}");
        screen
    }
}
