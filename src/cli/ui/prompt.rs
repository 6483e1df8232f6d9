//! Questions that the person at the terminal answers by typing.
//!
//! An answer is a whole line, so that "no way" is never taken for a yes, as `dialoguer::Confirm` would take it.

use std::io::{IsTerminal, Write};

use console::Term;
use dialoguer::Input;

use super::theme::Plain;
use super::{BOLD, PLAIN, Ui, fit};
use crate::error::{Error, Result};
use crate::sys::{Progress, Prompter, Secret};
use crate::text::{self, escape, show_blanks};

impl Ui {
    /// Shows `details`, each at its depth, and returns one of the `answers`, of which the first letter will do.
    ///
    /// "yes" stands for the first answer. "no" stands for the second, which is the default.
    pub fn choose<'a>(
        &self,
        heading: &str,
        details: &[(usize, String)],
        question: &str,
        answers: &[&'a str],
    ) -> Result<&'a str> {
        self.aside(&[(PLAIN, "")]);
        self.aside(&[(BOLD, heading)]);
        let mut details: Vec<_> =
            details.iter().map(|(depth, line)| "  ".repeat(*depth) + &show_blanks(line)).collect();
        let overflows =
            |details: &[String]| self.overflows(details.iter().map(String::as_str).chain([heading, question]));
        if overflows(&details) {
            details.retain(|line| !line.is_empty());
        }
        for detail in &details {
            self.aside(&[(PLAIN, detail)]);
        }
        if overflows(&details) {
            self.warn("that is longer than the window; scroll up, and read it from its start");
        }
        let offered = match answers {
            ["yes", "no"] => "[y/N]".to_owned(),
            _ => {
                text::join(answers.iter().map(|word| format!("[{}]{}", &word[..1], &word[1..])), ", ")
                    + " (Enter: none)"
            }
        };
        loop {
            let typed = read_line(&format!("{question} {offered}"))?.trim().to_lowercase();
            let position = match &*typed {
                "y" | "yes" => Some(0),
                "" | "no" => Some(1),
                _ => answers.iter().position(|word| typed == *word || typed == word[..1]),
            };
            if let Some(position) = position {
                return Ok(answers[position]);
            }
        }
    }
}

impl Prompter for Ui {
    fn is_interactive(&self) -> bool {
        std::io::stdin().is_terminal() && std::io::stderr().is_terminal()
    }

    fn confirm(&self, heading: &str, details: &[String], question: &str) -> Result<bool> {
        let details: Vec<_> = details.iter().map(|line| (1, line.clone())).collect();
        Ok(self.choose(heading, &details, question, &["yes", "no"])? == "yes")
    }

    fn ask(&self, label: &str) -> Result<String> {
        Ok(ask_until_text(self, label, read_line)?.trim().to_owned())
    }

    fn ask_secret(&self, label: &str) -> Result<Secret> {
        ask_until_text(self, label, read_hidden).map(Secret::new)
    }
}

/// Asks until the line holds only text. An arrow key types an escape sequence, which must not become part of an answer.
fn ask_until_text(ui: &Ui, label: &str, read: fn(&str) -> Result<String>) -> Result<String> {
    loop {
        let line = read(&format!("{label}:"))?;
        let line = line.trim_end_matches(['\r', '\n']);
        if !line.trim().contains(char::is_control) {
            return Ok(line.to_owned());
        }
        ui.warn("that has a key in it that is not text, such as an arrow; type it again");
    }
}

fn fitted(prompt: &str) -> String {
    fit(&escape(prompt), &Term::stderr(), None).trim_end().to_owned()
}

pub(super) fn no_answer() -> Error {
    Error::failed("no answer was given, so nothing was changed")
}

/// Shows `prompt` and reads a line. A terminal that has gone reads like an empty line, and is an error.
fn read_line(prompt: &str) -> Result<String> {
    let line = Input::with_theme(&Plain).with_prompt(fitted(prompt)).allow_empty(true).interact()?;
    if std::io::stdin().is_terminal() { Ok(line) } else { Err(no_answer()) }
}

fn show_prompt(prompt: &str) -> std::io::Result<()> {
    write!(std::io::stderr(), "{} ", fitted(prompt))
}

/// Reads a line with echo off, from before the prompt shows and again after Ctrl-Z and `fg`. Echo comes back even on
/// Ctrl-C. `dialoguer::Password` does none of that.
#[cfg(unix)]
fn read_hidden(prompt: &str) -> Result<String> {
    let mut resumptions = signal_hook::iterator::Signals::new([signal_hook::consts::SIGCONT])?;
    let watch = resumptions.handle();
    let no_echo = super::echo::NoEcho::for_line()?;
    let line = std::thread::scope(|threads| {
        threads.spawn(|| {
            for _ in resumptions.forever() {
                if no_echo.renew().is_ok() {
                    let _ = show_prompt(prompt);
                }
            }
        });
        let mut line = String::new();
        let read = show_prompt(prompt).and_then(|()| std::io::stdin().read_line(&mut line));
        watch.close();
        read.map(|_| line)
    });
    Some(line?).filter(|line| !line.is_empty()).ok_or_else(no_answer)
}

#[cfg(not(unix))]
fn read_hidden(prompt: &str) -> Result<String> {
    show_prompt(prompt)?;
    Ok(Term::stderr().read_secure_line()?)
}
