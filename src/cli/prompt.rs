//! Questions to the person at the terminal.

use std::io::{IsTerminal, Write};

use super::ui::{BOLD, PLAIN, Ui};
use crate::install::{Dialog, Difference};
use crate::state::consent::Item;
use crate::sys::text::escape;
use crate::sys::{Error, Result, Secret};

impl Dialog for Ui {
    fn is_interactive(&self) -> bool {
        std::io::stdin().is_terminal() && std::io::stderr().is_terminal()
    }

    fn confirm(&self, heading: &str, details: &[String], question: &str) -> Result<bool> {
        self.aside(&[(PLAIN, "")]);
        self.aside(&[(BOLD, heading)]);
        details.iter().for_each(|detail| self.aside(&[(PLAIN, "  "), (PLAIN, &**detail)]));
        loop {
            match read_line(&format!("{question} [y/N] "))?.trim().to_lowercase().as_str() {
                "y" | "yes" => return Ok(true),
                "" | "n" | "no" => return Ok(false),
                _ => {}
            }
        }
    }

    fn ask(&self, label: &str) -> Result<String> {
        Ok(read_line(&format!("{label}: "))?.trim().to_owned())
    }

    fn ask_secret(&self, label: &str) -> Result<Secret> {
        read_hidden(&format!("{label}: ")).map(|line| Secret::new(line.trim_end_matches(['\r', '\n'])))
    }

    fn approved_setting(&self, pack: &str, change: &str) {
        self.approval(&format!("{pack}: {change}"));
    }

    fn show_difference(&self, difference: &Difference) {
        super::render::difference(self, difference);
    }

    fn approved(&self, item: &Item) {
        self.approval(&format!("{}: {}", item.capability, item.details.join("; ")));
        item.warnings
            .iter()
            .for_each(|warning| crate::sys::Progress::warn(self, &format!("{}: {warning}", item.capability)));
    }
}

fn read_line(prompt: &str) -> Result<String> {
    write!(std::io::stderr(), "{}", escape(prompt))?;
    let mut line = String::new();
    if std::io::stdin().read_line(&mut line)? == 0 {
        writeln!(std::io::stderr())?;
        return Err(Error::failed("no answer was given, so nothing was changed"));
    }
    Ok(line)
}

/// Echo goes off before the prompt shows, and comes back even on Ctrl-C.
#[cfg(unix)]
fn read_hidden(prompt: &str) -> Result<String> {
    use rustix::termios::{LocalModes, OptionalActions, tcgetattr, tcsetattr};
    let shown = tcgetattr(std::io::stdin())?;
    let mut hidden = shown.clone();
    hidden.local_modes.remove(LocalModes::ECHO);
    hidden.local_modes.insert(LocalModes::ECHONL);
    let restore = move || _ = tcsetattr(std::io::stdin(), OptionalActions::Now, &shown);
    crate::sys::process::on_fatal_signal(restore.clone());
    tcsetattr(std::io::stdin(), OptionalActions::Now, &hidden)?;
    let line = read_line(prompt);
    restore();
    line
}

#[cfg(not(unix))]
fn read_hidden(prompt: &str) -> Result<String> {
    write!(std::io::stderr(), "{}", escape(prompt))?;
    Ok(console::Term::stderr().read_secure_line()?)
}
