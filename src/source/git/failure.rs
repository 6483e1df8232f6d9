//! What a failed fetch means: whether it may pass, and what to tell the user.

use std::process::Command;
use std::time::Duration;

use crate::source::retry::Trouble;
use crate::sys::{Code, Error, http};

pub const MAX_SAID_BYTES: usize = 256 << 10;

/// Git shows a server's `Retry-After` only in its trace, which this sends to its standard error.
pub fn trace_headers(git: &mut Command) {
    git.envs(["GIT_TRACE_CURL", "GIT_TRACE_CURL_NO_DATA", "GIT_TRACE_REDACT"].map(|name| (name, "1")));
    git.env_remove("GIT_TRACE_BARE");
}

/// The error in the end of what git said, and how long the server asked it to wait.
pub fn read(said: &str) -> (Error, Option<Duration>) {
    // No part of the trace is shown, as a header may hold a secret. That goes for a line that has lost its start too.
    let lines = said.lines().skip(usize::from(said.len() >= MAX_SAID_BYTES));
    let has_time = |line: &&str| matches!(line.as_bytes(), [b'0'..=b'2', _, b':', _, _, b':', _, _, b'.', ..]);
    let (trace, messages): (Vec<_>, Vec<_>) = lines.partition(has_time);
    let asked_wait = trace.iter().rev().find_map(|line| {
        let (name, value) = line.split_once("<= Recv header: ")?.1.split_once(':')?;
        http::retry_after(value).filter(|_| name.eq_ignore_ascii_case("retry-after"))
    });
    let messages =
        messages.iter().map(|line| line.trim_start_matches("fatal: ").trim()).filter(|line| !line.is_empty());
    (messages.take(3).fold(Error::failed("git failed"), Error::cause), asked_wait)
}

/// Neither git nor gix has more than words for it.
pub fn trouble(error: Error, asked_wait: Option<Duration>) -> Trouble {
    const PASSING: [&str; 9] = [
        "eof",
        "end of file",
        "disconnect",
        "rpc failed",
        "timed out",
        "too slow",
        "connection reset",
        "index-pack",
        "fill whole buffer",
    ];
    let text = error.to_string().to_lowercase();
    let is_busy =
        |status: &u16| ["error: ", "http ", "status "].iter().any(|before| text.contains(&format!("{before}{status}")));
    let passes = PASSING.iter().any(|words| text.contains(words)) || [408, 429, 500, 502, 503, 504].iter().any(is_busy);
    if passes && error.code == Code::Source { Trouble::Passing(error, asked_wait) } else { Trouble::Lasting(error) }
}

pub fn explain(mut error: Error) -> Error {
    for line in std::iter::once(&mut error.message).chain(&mut error.causes) {
        *line = http::hide_credentials(line);
    }
    let text = error.to_string().to_lowercase();
    let denials = [
        "authentication",
        "could not read username",
        "could not read password",
        "credentials",
        "permission denied",
        "error: 401",
        "error: 403",
    ];
    if denials.iter().any(|denial| text.contains(denial)) {
        let hint = "check the address; for a private repository, set up git's credentials so that `git clone` works";
        return error.within("access was denied").code(Code::AccessDenied).hint(hint);
    }
    error.code(Code::Source).hint("check the address and your connection; `--offline` uses what was fetched before")
}
