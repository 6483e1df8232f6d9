//! The debug log: this crate's `tracing` events, on stderr for `-v` or in a file for `AGENT_PACK_LOG`.
//!
//! Code must not log a secret. In case some does, every line is redacted here before it is written. With neither
//! switch no subscriber is installed, and an event costs one comparison.

mod file;

use std::io;

use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt::format::FmtSpan;
use tracing_subscriber::fmt::time::uptime;
use tracing_subscriber::layer::SubscriberExt;

use self::file::LogFile;
use super::ui::screen;
use crate::sys::{Env, http, secret};
use crate::text;

/// Lines are cut to this many characters, so that one event cannot fill the file.
const LONGEST_LINE: usize = 2000;

/// Logs to stderr if `-v` was given; `verbosity` is how many times.
pub fn to_stderr(verbosity: u8) {
    let level = match verbosity {
        0 => return,
        1 => Level::DEBUG,
        _ => Level::TRACE,
    };
    install(level, |line| screen::print(&format!("{line}\n")));
}

/// Logs to a file in the data folder if `AGENT_PACK_LOG` asks for it, unless `to_stderr` has taken the events.
pub fn to_file(env: &Env) {
    if let Some(level) = env.var("AGENT_PACK_LOG").and_then(level_named) {
        let file = LogFile::in_folder(crate::hook::log::folder(&env.dirs));
        let pid = std::process::id();
        // A log that cannot be written must not change what the agent is told.
        install(level, move |line| _ = file.append(&format!("{:.3} [{pid}] {line}\n", jiff::Timestamp::now())));
    }
}

/// The level that a value of `AGENT_PACK_LOG` asks for. Whoever sets it to an unknown word still wants a log.
fn level_named(value: &str) -> Option<Level> {
    match value.to_ascii_lowercase().as_str() {
        "0" | "off" | "false" => None,
        "trace" => Some(Level::TRACE),
        _ => Some(Level::DEBUG),
    }
}

/// Sends each event up to `level`, and the duration of each span, to `output` as one safe line.
fn install(level: Level, output: impl Fn(&str) + Clone + Send + Sync + 'static) {
    let subscriber = tracing_subscriber::fmt()
        .with_max_level(level)
        .with_timer(uptime())
        .with_target(false)
        .with_span_events(FmtSpan::CLOSE)
        // `safe_line` escapes more, and must see a secret before its characters are escaped.
        .with_ansi_sanitization(false)
        .log_internal_errors(false)
        .with_writer(move || EventWriter { bytes: Vec::new(), output: output.clone() })
        .finish()
        // Other crates' events may hold headers and bodies.
        .with(Targets::new().with_target(env!("CARGO_CRATE_NAME"), level));
    if tracing::subscriber::set_global_default(subscriber).is_ok() {
        tracing::debug!(version = env!("CARGO_PKG_VERSION"), "pack started");
    }
}

/// Collects the text of one event, and passes it on when dropped.
struct EventWriter<F: Fn(&str)> {
    bytes: Vec<u8>,
    output: F,
}

impl<F: Fn(&str)> io::Write for EventWriter<F> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.bytes.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl<F: Fn(&str)> Drop for EventWriter<F> {
    fn drop(&mut self) {
        (self.output)(&safe_line(&String::from_utf8_lossy(&self.bytes)));
    }
}

/// An event as one line, with no secret, no URL's credentials or query, and nothing that drives a terminal.
fn safe_line(event: &str) -> String {
    let redacted = http::hide_credentials(&http::hide_queries(&secret::redact_all(event)));
    text::shorten(&text::escape(redacted.trim_end()), LONGEST_LINE).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sys::Secret;

    #[test]
    fn a_secret_is_redacted_in_every_spelling_even_after_it_is_dropped() {
        let value = "k3y \"of\"\u{1b}\nlog-test";
        drop((Secret::new("k3y "), Secret::new(value)));
        let event = format!("a={value} b={value:?} c={} d={}\n", http::percent_encode(value), serde_json::json!(value));
        assert_eq!(safe_line(&event), r#"a=*** b="***" c=*** d="***""#);
    }

    #[test]
    fn a_url_loses_its_credentials_and_query() {
        for (event, line) in [
            ("url=https://me:pw@host/a?t=1#b next", "url=https://host/a?*** next"),
            ("https://host?mail=a@token", "https://***"),
            ("https://me:p?w@host/a", "https://***"),
            ("why? https://host/@scope/name", "why? https://host/@scope/name"),
        ] {
            assert_eq!(safe_line(event), line);
        }
    }

    #[test]
    fn an_event_is_one_short_line_of_plain_text() {
        assert_eq!(safe_line("a\u{1b}[2J\nb\u{202e}\n"), r"a\u{1b}[2J\nb\u{202e}");
        assert_eq!(safe_line(&"é".repeat(9000)).chars().count(), LONGEST_LINE + 1);
    }
}
