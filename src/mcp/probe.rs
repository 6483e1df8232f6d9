//! The real handshake with a server, over the stdio of the command that an agent would run.
//! It never calls a tool.

use std::io::{BufReader, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use serde::Serialize;
use serde_json::{Value, json};

use super::last_words::last_words;
use super::message::{self, LEGACY_VERSIONS, MODERN_VERSION, UNKNOWN_METHOD, VERSION_KEY};
use super::verdict::{FELL_BACK, Failure, PROBE_CLIENT, Verdict};
use crate::process;
use crate::process::Group;
use crate::process::capture::{Drain, Keep};
use crate::sys::{Secret, secret};
use crate::text;

// The ids of our requests.
const DISCOVER: u64 = 1;
const INITIALIZE: u64 = 2;
const FIRST_PAGE: u64 = 3;

/// Some servers never answer a request that they do not know.
const DISCOVER_TIMEOUT: Duration = Duration::from_secs(2);

/// What probing a server found.
#[derive(Clone, Debug, Serialize)]
pub struct Probe {
    pub verdict: Verdict,
    pub detail: String,
    pub tools: Option<usize>,
    pub protocol: Option<String>,
    pub warnings: Vec<String>,
    /// Whether the server answered only on the older SSE transport, though declared as `http`.
    #[serde(skip)]
    pub fell_back: bool,
    #[serde(skip)]
    pub timed_out: bool,
}

impl Probe {
    pub fn new(verdict: Verdict, detail: impl Into<String>) -> Self {
        Self {
            verdict,
            detail: detail.into(),
            tools: None,
            protocol: None,
            warnings: Vec::new(),
            fell_back: false,
            timed_out: false,
        }
    }
}

/// Probes the server that the command `words` starts in `folder`, within `limit`. `secrets` are kept out of the result.
pub fn probe(words: &[String], folder: &Path, limit: Duration, secrets: &[Secret]) -> Probe {
    probe_with(words, folder, limit, secrets, None)
}

/// Tells `pack mcp` that it is only being tried, so that it installs no edit of a linked pack.
pub(super) const VARIABLE: &str = "AGENT_PACK_PROBE";

/// Like `probe`, with a `variable` set.
#[tracing::instrument(name = "probe", level = "debug", skip_all)]
pub fn probe_with(
    words: &[String],
    folder: &Path,
    limit: Duration,
    secrets: &[Secret],
    variable: Option<&str>,
) -> Probe {
    let deadline = Instant::now() + limit;
    let program = words.first().map_or("", String::as_str);
    let attempt = |discover| {
        let started = Connection::start(
            process::command_with_agent_keys(program)
                .args(words.iter().skip(1))
                .current_dir(folder)
                .env(VARIABLE, "1")
                .envs(variable.map(|name| (name, "1"))),
            deadline,
            secrets,
        );
        let mut connection = started
            .map_err(|error| Probe::new(Verdict::ProgramMissing, format!("`{program}` cannot be started: {error}")))?;
        let outcome = connection.handshake(discover);
        let exited_early = matches!(outcome, Err(Unanswered::Exited));
        let probe = connection.finish(outcome, limit);
        if exited_early { Err(probe) } else { Ok(probe) }
    };
    // Some servers exit on a first request that is not `initialize`.
    let (Ok(mut probe) | Err(mut probe)) = attempt(true).or_else(|_| attempt(false));
    // Some keep to the revision that a connection was opened with, so the older handshake gets one of its own.
    if probe.protocol.as_deref() == Some(MODERN_VERSION) {
        match attempt(false) {
            Ok(again) if again.verdict == Verdict::Connected => probe = again,
            Ok(again) if again.timed_out => {}
            _ => probe
                .warnings
                .push(format!("it speaks only {MODERN_VERSION}, so agents that open with `initialize` cannot use it")),
        }
    }
    tracing::debug!(verdict = %probe.verdict, tools = probe.tools, "probed");
    probe
}

/// Why a request got no usable answer.
enum Unanswered {
    Silent,
    Exited,
    Failed(Failure),
}

/// A running server, with us as its client.
struct Connection<'a> {
    process: Group,
    lines: Receiver<String>,
    errors: Option<Drain>,
    deadline: Instant,
    secrets: &'a [Secret],
    /// The first line of output that was not a message.
    stray: Option<String>,
    fell_back: bool,
}

impl<'a> Connection<'a> {
    fn start(command: &mut Command, deadline: Instant, secrets: &'a [Secret]) -> std::io::Result<Self> {
        let mut process = Group::spawn(command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()))?;
        let (sender, lines) = mpsc::sync_channel(16);
        if let Some(output) = process.child.stdout.take() {
            std::thread::spawn(move || message::lines(BufReader::new(output)).try_for_each(|line| sender.send(line)));
        }
        let errors = process.child.stderr.take().map(|pipe| Drain::follow(pipe, Keep::End(64 << 10)));
        Ok(Self { process, lines, errors, deadline, secrets, stray: None, fell_back: false })
    }

    /// Writes a message. A failure needs no handling: a server that has exited shows as the end of its output.
    fn send(&mut self, message: &Value) {
        if let Some(input) = &mut self.process.child.stdin {
            let _ = writeln!(input, "{message}");
        }
    }

    fn request(&mut self, id: u64, method: &str, params: &Value) {
        tracing::trace!(method, "asking the server");
        self.send(&json!({ "jsonrpc": "2.0", "id": id, "method": method, "params": params }));
    }

    /// Waits for any reply, and answers pings meanwhile.
    fn next_reply(&mut self, deadline: Instant) -> Result<Value, Unanswered> {
        loop {
            let left = deadline.checked_duration_since(Instant::now()).ok_or(Unanswered::Silent)?;
            let line = self.lines.recv_timeout(left).map_err(|why| {
                if why == RecvTimeoutError::Timeout { Unanswered::Silent } else { Unanswered::Exited }
            })?;
            match serde_json::from_str::<Value>(&line).ok().filter(|message| message.get("jsonrpc").is_some()) {
                Some(reply) if reply.get("method").is_none() => return Ok(reply),
                Some(request) if request["method"] == "ping" => {
                    self.send(&json!({ "jsonrpc": "2.0", "id": request["id"], "result": {} }))
                }
                Some(other) => self.fell_back |= other["method"] == FELL_BACK,
                None => _ = self.stray.get_or_insert(line),
            }
        }
    }

    /// Waits for the reply to request `id`, and returns its result or its error.
    fn result(&mut self, id: u64, deadline: Instant) -> Result<Result<Value, Value>, Unanswered> {
        loop {
            let mut reply = self.next_reply(deadline)?;
            if reply["id"] == id {
                return Ok(if reply["error"].is_null() {
                    Ok(reply["result"].take())
                } else {
                    Err(reply["error"].take())
                });
            }
        }
    }

    /// Greets the server, first with `server/discover` if `discover` is set, and counts its tools.
    fn handshake(&mut self, discover: bool) -> Result<Probe, Unanswered> {
        let client = json!({ "name": PROBE_CLIENT, "version": env!("CARGO_PKG_VERSION") });
        let modern = json!({ "_meta": {
            VERSION_KEY: MODERN_VERSION,
            "io.modelcontextprotocol/clientCapabilities": {},
            "io.modelcontextprotocol/clientInfo": client,
        } });
        let mut discovered = None;
        if discover {
            self.request(DISCOVER, "server/discover", &modern);
            match self.result(DISCOVER, self.deadline.min(Instant::now() + DISCOVER_TIMEOUT)) {
                Ok(Ok(result)) => discovered = Some(result).filter(|result| result["supportedVersions"].is_array()),
                Ok(Err(_)) | Err(Unanswered::Silent) => {}
                Err(stop) => return Err(stop),
            }
        }
        // A modern server is greeted the old way too, since that is all that most agents do.
        self.request(
            INITIALIZE,
            "initialize",
            &json!({ "protocolVersion": LEGACY_VERSIONS[0], "capabilities": {}, "clientInfo": client }),
        );
        let greeted = self.await_greeting(&mut discovered);
        match (greeted, discovered) {
            (Ok(result), _) => {
                let version = self.version_in(&result).map_err(Unanswered::Failed)?;
                self.send(&json!({ "jsonrpc": "2.0", "method": "notifications/initialized" }));
                self.connected(version, &result, json!({}))
            }
            (Err(_), Some(result)) => self.connected(MODERN_VERSION, &result, modern),
            (Err(stop), None) => Err(stop),
        }
    }

    /// Waits for the result of `initialize`. A late result of `server/discover` goes into `discovered`.
    fn await_greeting(&mut self, discovered: &mut Option<Value>) -> Result<Value, Unanswered> {
        let deadline =
            if discovered.is_some() { self.deadline.min(Instant::now() + DISCOVER_TIMEOUT) } else { self.deadline };
        loop {
            let mut reply = self.next_reply(deadline)?;
            if reply["id"] == INITIALIZE {
                return if reply["error"].is_null() {
                    Ok(reply["result"].take())
                } else {
                    Err(self.failure(&reply["error"]))
                };
            } else if reply["id"] == DISCOVER && reply["result"]["supportedVersions"].is_array() {
                *discovered = Some(reply["result"].take());
            }
        }
    }

    /// The protocol version in the result of `initialize`, if it is one that we know.
    fn version_in<'v>(&self, greeting: &'v Value) -> Result<&'v str, Failure> {
        match greeting["protocolVersion"].as_str() {
            Some(version) if LEGACY_VERSIONS.contains(&version) => Ok(version),
            Some(other) => Err(Failure::new(
                Verdict::Incompatible,
                format!("it speaks only the protocol version {}", self.quote(other)),
            )),
            None => Err(Failure::new(Verdict::NotMcp, "its reply to `initialize` names no protocol version")),
        }
    }

    /// Counts the tools. Some servers ask for credentials only now.
    fn connected(&mut self, version: &str, greeting: &Value, mut params: Value) -> Result<Probe, Unanswered> {
        let mut tools = 0;
        let pages = if greeting["capabilities"].get("tools").is_some() { super::message::MAX_LIST_PAGES } else { 0 };
        for id in FIRST_PAGE..FIRST_PAGE + pages {
            self.request(id, "tools/list", &params);
            let page = match self.result(id, self.deadline)? {
                Ok(page) => page,
                Err(error) if error["code"] == UNKNOWN_METHOD => break,
                Err(error) => return Err(self.failure(&error)),
            };
            tools += page["tools"].as_array().map_or(0, Vec::len);
            match &page["nextCursor"] {
                Value::Null => break,
                cursor => params["cursor"] = cursor.clone(),
            }
        }
        Ok(Probe {
            tools: Some(tools),
            protocol: Some(version.to_owned()),
            ..Probe::new(Verdict::Connected, text::count(tools, "tool"))
        })
    }

    /// What a JSON-RPC error from the server or the bridge means.
    fn failure(&self, error: &Value) -> Unanswered {
        let failure = Failure::from_error(error).filter(|failure| failure.verdict != Verdict::Connected);
        let failure =
            failure.map(|failure| Failure::new(failure.verdict, secret::redact(&failure.detail, self.secrets)));
        Unanswered::Failed(failure.unwrap_or_else(|| {
            let supported = error["data"]["supported"]
                .as_array()
                .map(|versions| format!("; it speaks {}", text::join(versions, ", ")));
            let said =
                format!("{}{}", error["message"].as_str().unwrap_or("no reason given"), supported.unwrap_or_default());
            Failure::new(Verdict::Incompatible, format!("it refused the handshake: {}", self.quote(&said)))
        }))
    }

    /// The server's own words, made fit to show.
    fn quote(&self, said: &str) -> String {
        text::shorten(&secret::redact(said, self.secrets), 200).into_owned()
    }

    /// Stops the server, and words the outcome with the help of what it printed.
    fn finish(mut self, outcome: Result<Probe, Unanswered>, limit: Duration) -> Probe {
        drop(self.process.child.stdin.take());
        let grace = if matches!(outcome, Err(Unanswered::Silent)) { Duration::ZERO } else { Duration::from_secs(3) };
        let stray = self.stray.as_deref().map(|line| self.quote(line));
        let status = self.process.stop(grace);
        let errors = self.errors.map(|tail| secret::redact(&tail.text(), self.secrets)).unwrap_or_default();
        let last_words =
            last_words(&errors).map(|line| format!("; it said: {}", text::shorten(line, 300))).unwrap_or_default();
        match (outcome, stray) {
            (Ok(mut probe), stray) => {
                probe.warnings.extend(stray.map(|line| format!("it prints other text among its messages: {line}")));
                Probe { fell_back: self.fell_back, ..probe }
            }
            (Err(Unanswered::Failed(failure)), _) => Probe::new(failure.verdict, failure.detail),
            (Err(_), Some(line)) => Probe::new(Verdict::NotMcp, format!("it prints text that is not MCP: {line}")),
            (Err(Unanswered::Silent), None) => {
                let detail = format!("no answer in {} s{last_words}", limit.as_secs());
                Probe { timed_out: true, ..Probe::new(Verdict::Unreachable, detail) }
            }
            (Err(Unanswered::Exited), None) => {
                let code = status
                    .and_then(|status| status.code())
                    .map(|code| format!(" with code {code}"))
                    .unwrap_or_default();
                Probe::new(Verdict::Unreachable, format!("it exited{code} before answering{last_words}"))
            }
        }
    }
}
