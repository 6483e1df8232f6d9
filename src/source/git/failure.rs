//! What a failed `git` means: whether to try again, and what to tell the user.
//!
//! Git has one exit code for every failure. So the kind is read from the server's HTTP status where there is one,
//! and else from git's own words, less the addresses and names that it quotes.

use std::process::Command;
use std::time::Duration;

use crate::error::{Code, Error, Flag};
use crate::source::retry::FetchError;
use crate::sys::http;

/// How much of the end of git's standard error is kept.
pub const MAX_SAID_BYTES: usize = 256 << 10;
const MAX_SHOWN_LINES: usize = 3;

/// What git and ssh say when access is refused.
const DENIALS: [&str; 5] = [
    "authentication failed",
    "authentication failures",
    "could not read username",
    "could not read password",
    "permission denied",
];
/// What they say when a connection breaks.
const BROKEN_CONNECTIONS: [&str; 11] = [
    "early eof",
    "unexpected eof",
    "end of file",
    "unexpected disconnect",
    "rpc failed",
    "timed out",
    "too slow",
    "connection reset",
    "transfer closed",
    "end of response with",
    "invalid index-pack output",
];

/// Why git failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// The server wants credentials, or other ones.
    Denied,
    /// The server is busy, or the connection broke. Another try may work.
    Temporary,
    /// A plain web server, which cannot cut history short.
    NoShallowFetch,
    Other,
}

/// One failed run of git.
#[derive(Debug)]
pub struct Failure {
    pub kind: Kind,
    /// Git's first lines, without credentials.
    lines: Vec<String>,
    /// The server's `Retry-After`.
    asked_wait: Option<Duration>,
}

/// Git shows a server's status and `Retry-After` only in its trace, which this sends to its standard error.
pub fn trace_headers(git: &mut Command) {
    git.envs(["GIT_TRACE_CURL", "GIT_TRACE_CURL_NO_DATA", "GIT_TRACE_REDACT"].map(|name| (name, "1")));
    git.env_remove("GIT_TRACE_BARE");
}

impl Failure {
    /// Reads the end of git's standard error.
    pub fn read(said: &str) -> Self {
        // No part of the trace is shown, as a header may hold a secret. That goes for a line that has lost its start too.
        let lines = said.lines().skip(usize::from(said.len() >= MAX_SAID_BYTES));
        // The trace can start in the middle of a line that another program has left open.
        let time = regex::Regex::new(r"(?-u)\d\d:\d\d:\d\d\.\d{6} ").ok();
        let trace_start = |line: &str| time.as_ref().and_then(|time| time.find(line)).map(|found| found.start());
        let (messages, trace): (Vec<_>, Vec<_>) =
            lines.map(|line| line.split_at(trace_start(line).unwrap_or(line.len()))).unzip();

        let headers = || trace.iter().rev().filter_map(|line| Some(line.split_once("<= Recv header: ")?.1));
        let status = headers().find(|header| header.starts_with("HTTP/"));
        let status = status.and_then(|line| line.split(' ').nth(1)?.parse().ok());
        let asked_wait = headers().take_while(|header| !header.starts_with("HTTP/")).find_map(|header| {
            let (name, value) = header.split_once(':')?;
            http::retry_after(value).filter(|_| name.eq_ignore_ascii_case("retry-after"))
        });
        let messages: Vec<_> = messages
            .iter()
            .map(|line| line.trim_start_matches("fatal: ").trim())
            .filter(|line| !line.is_empty() && !line.starts_with("warning: filtering not recognized"))
            .collect();
        let lines = messages.iter().take(MAX_SHOWN_LINES).map(|line| http::hide_credentials(line)).collect();
        Self { kind: classify(status, &messages), lines, asked_wait }
    }
}

fn classify(status: Option<u16>, messages: &[&str]) -> Kind {
    // Git puts addresses and names between single quotes.
    let unquoted = messages.iter().flat_map(|line| line.split('\'').step_by(2));
    let words = unquoted.collect::<Vec<_>>().join(" ").to_lowercase();
    let says = |phrases: &[&str]| phrases.iter().any(|phrase| words.contains(phrase));
    match status {
        Some(401 | 403) => Kind::Denied,
        Some(408 | 429 | 500 | 502..=504) => Kind::Temporary,
        _ if says(&["does not support shallow"]) => Kind::NoShallowFetch,
        Some(400..) => Kind::Other,
        _ if says(&DENIALS) => Kind::Denied,
        _ if says(&BROKEN_CONNECTIONS) => Kind::Temporary,
        _ => Kind::Other,
    }
}

/// Whether git failed because a web server has no repository at the address.
pub fn is_no_repository(error: &Error) -> bool {
    let says_so = |line: &String| line.ends_with("' not found") || line.ends_with("is this a git repository?");
    error.code == Code::Source && error.causes.iter().any(says_so)
}

impl From<std::io::Error> for Failure {
    fn from(error: std::io::Error) -> Self {
        Self { kind: Kind::Other, lines: vec![error.to_string()], asked_wait: None }
    }
}

impl From<Failure> for FetchError {
    fn from(failure: Failure) -> Self {
        let error = failure.lines.iter().fold(Error::new(Code::Source, "git failed"), Error::cause);
        let check = "check the address and your connection; `--offline` uses what was fetched before";
        match failure.kind {
            Kind::Denied => Self::Permanent(error.within("access was denied").code(Code::AccessDenied).hint(
                "check the address; for a private repository, set up git's credentials so that `git clone` works",
            )),
            Kind::Temporary => Self::Temporary(error.flag_hint(Flag::Offline, check), failure.asked_wait),
            Kind::NoShallowFetch | Kind::Other => Self::Permanent(error.flag_hint(Flag::Offline, check)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::{Failure, Kind};

    fn traced(text: &str) -> String {
        format!("18:51:50.964634 http.c:913 {text}\n")
    }

    #[test]
    fn the_trace_is_never_shown_and_only_the_last_answer_asks_for_a_wait() {
        let answer = traced("<= Recv header: HTTP/1.1 503");
        let said = format!(
            "Signing in... {}{answer}{}",
            traced("=> Send header: X: y"),
            traced("<= Recv header: retry-after: 9")
        );
        assert_eq!(Failure::read(&said).asked_wait.unwrap().as_secs(), 9);
        let Failure { lines, asked_wait, .. } = Failure::read(&format!("{said}{answer}fatal: busy\n"));
        assert_eq!((lines, asked_wait), (vec!["Signing in...".to_owned(), "busy".to_owned()], None));
    }

    #[test]
    fn the_kind_does_not_depend_on_the_repositorys_name() {
        let cases = [
            (Some(404), "fatal: repository 'https://host/geoff/kit/' not found", Kind::Other),
            (Some(404), "remote: early eof\nfatal: repository 'https://host/a/b/' not found", Kind::Other),
            (Some(503), "fatal: unable to access 'https://host/acme/authentication/': error: 503", Kind::Temporary),
            (Some(401), "fatal: could not read Username for 'https://host': terminal prompts disabled", Kind::Denied),
            (Some(403), "fatal: unable to access 'https://host/a/b/': error: 403", Kind::Denied),
            (Some(200), "error: RPC failed; curl 18 transfer closed\nfatal: early EOF", Kind::Temporary),
            (Some(200), "fatal: dumb http transport does not support shallow capabilities", Kind::NoShallowFetch),
            (None, "git@host: Permission denied (publickey).", Kind::Denied),
            (None, "Received disconnect from host port 22:2: Too many authentication failures", Kind::Denied),
            (None, "fatal: unable to access 'https://host/': SSL_read: unexpected eof while reading", Kind::Temporary),
            (None, "ssh: connect to host host port 22: Connection timed out", Kind::Temporary),
            (None, "fatal: '/srv/timed out' does not appear to be a git repository", Kind::Other),
            (None, "fatal: '/srv/permission denied' does not appear to be a git repository", Kind::Other),
        ];
        for (status, said, expected) in cases {
            let trace = status.map(|status| traced(&format!("<= Recv header: HTTP/1.1 {status} X")));
            assert_eq!(Failure::read(&(trace.unwrap_or_default() + said)).kind, expected, "{said}");
        }
    }
}
