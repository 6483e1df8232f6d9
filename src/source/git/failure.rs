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
    // The trace can start in the middle of a line that another program has left open.
    let time = regex::Regex::new(r"(?-u)\d\d:\d\d:\d\d\.\d{6} ").ok();
    let (messages, trace): (Vec<_>, Vec<_>) = lines
        .map(|line| line.split_at(time.as_ref().and_then(|time| time.find(line)).map_or(line.len(), |at| at.start())))
        .unzip();
    let headers = trace.iter().rev().filter_map(|line| Some(line.split_once("<= Recv header: ")?.1));
    let asked_wait = headers.take_while(|header| !header.starts_with("HTTP/")).find_map(|header| {
        let (name, value) = header.split_once(':')?;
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

#[cfg(test)]
mod tests {
    #[test]
    fn the_trace_is_never_shown_and_only_the_last_answer_asks_for_a_wait() {
        let traced = |text: &str| format!("18:51:50.964634 http.c:913 {text}\n");
        let answer = traced("<= Recv header: HTTP/1.1 503");
        let said = format!(
            "Signing in... {}{answer}{}",
            traced("=> Send header: X: y"),
            traced("<= Recv header: retry-after: 9")
        );
        assert_eq!(super::read(&said).1.unwrap().as_secs(), 9);
        let (error, asked_wait) = super::read(&format!("{said}{answer}fatal: busy\n"));
        assert_eq!((error.causes, asked_wait), (vec!["Signing in...".to_owned(), "busy".to_owned()], None));
    }
}
