//! JSON-RPC messages, read only as far as routing needs. Their bytes are never rewritten.

use std::io::{BufRead, BufReader, Read, Write};

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

/// The size limit of one message.
pub const MAX_BYTES: usize = 32 << 20;
/// How many pages of a list are read, at most.
pub const MAX_LIST_PAGES: u64 = 100;

/// The revision of MCP that has no handshake and no sessions.
pub const MODERN_VERSION: &str = "2026-07-28";
/// The revisions that open with `initialize`, the newest first.
pub const LEGACY_VERSIONS: [&str; 4] = ["2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"];
/// The key in `_meta` by which a modern request names its revision.
pub const VERSION_KEY: &str = "io.modelcontextprotocol/protocolVersion";
/// The HTTP header that carries the id of a session.
pub const SESSION_HEADER: &str = "mcp-session-id";

pub const PARSE_ERROR: i64 = -32700;
pub const INVALID_REQUEST: i64 = -32600;
pub const UNKNOWN_METHOD: i64 = -32601;
pub const INVALID_PARAMS: i64 = -32602;
pub const INTERNAL_ERROR: i64 = -32603;
pub const HEADER_MISMATCH: i64 = -32020;
pub const UNSUPPORTED_VERSION: i64 = -32022;

/// Whether `code` is one that only the modern revision defines.
pub fn is_modern_error(code: i64) -> bool {
    (UNSUPPORTED_VERSION..=HEADER_MISMATCH).contains(&code)
}

/// The parts of a message that say where it goes.
#[derive(Debug, Deserialize)]
pub struct Envelope {
    #[serde(rename = "jsonrpc")]
    _version: serde::de::IgnoredAny,
    pub id: Option<Box<RawValue>>,
    pub method: Option<String>,
    pub error: Option<Value>,
}

/// A request's id as the agent wrote it. Two are equal when their values are.
#[derive(Clone, Debug)]
pub struct Id {
    raw: String,
    value: Value,
}

impl Id {
    pub fn matches(&self, value: &Value) -> bool {
        self.value == *value
    }
}

impl PartialEq for Id {
    fn eq(&self, other: &Self) -> bool {
        self.matches(&other.value)
    }
}

impl Envelope {
    /// The messages in `text`: one, or a batch. `None` if it is not JSON-RPC.
    pub fn parse(text: &str) -> Option<Vec<Self>> {
        if text.trim_start().starts_with('[') {
            serde_json::from_str(text).ok().filter(|batch: &Vec<Self>| !batch.is_empty())
        } else {
            serde_json::from_str(text).ok().map(|single| vec![single])
        }
    }

    fn parsed_id(&self) -> Option<Id> {
        let raw = self.id.as_ref()?.get();
        Some(Id { raw: raw.to_owned(), value: serde_json::from_str(raw).ok()? })
    }

    /// The id, if this is a request.
    pub fn request_id(&self) -> Option<Id> {
        self.method.as_ref().and_then(|_| self.parsed_id())
    }

    /// The id, if this is a reply. A server numbers its own requests, so an id alone does not say.
    pub fn reply_id(&self) -> Option<Id> {
        self.parsed_id().filter(|_| self.method.is_none())
    }

    pub fn error_code(&self) -> Option<i64> {
        self.error.as_ref()?["code"].as_i64()
    }
}

/// A reply whose `member` is `result` or `error`. No id gives a null one.
pub fn reply(id: Option<&Id>, member: &str, content: &Value) -> String {
    format!(r#"{{"jsonrpc":"2.0","id":{},"{member}":{content}}}"#, id.map_or("null", |id| &id.raw))
}

pub fn error(code: i64, message: &str) -> Value {
    json!({ "code": code, "message": message })
}

/// Writes a message to the agent as one line. Outside strings, JSON's line ends are only spacing.
pub fn emit(text: &str) -> std::io::Result<()> {
    let mut line = text.trim().replace(['\n', '\r'], "");
    if line.is_empty() {
        return Ok(());
    }
    line.push('\n');
    let mut out = std::io::stdout().lock();
    out.write_all(line.as_bytes()).and_then(|()| out.flush())
}

/// The lines of `input` that are not blank. One over `limit` bytes goes to `on_large`, as a stream.
fn lines_up_to(mut input: impl BufRead, limit: usize, on_large: fn(&mut dyn Read)) -> impl Iterator<Item = String> {
    let next = move || {
        let mut line = Vec::new();
        let count = input.by_ref().take(limit as u64).read_until(b'\n', &mut line).ok().filter(|count| *count > 0)?;
        if count == limit && !line.ends_with(b"\n") {
            let mut whole = line.chain(RestOfLine(Some(&mut input)));
            on_large(&mut whole);
            return std::io::copy(&mut whole, &mut std::io::sink()).ok().map(|_| String::new());
        }
        Some(String::from_utf8_lossy(line.trim_ascii()).into_owned())
    };
    std::iter::from_fn(next).filter(|line| !line.is_empty())
}

/// A server's messages. One over `limit` bytes becomes an error for the request that it answers.
pub fn from_server(input: impl BufRead, limit: usize) -> impl Iterator<Item = String> {
    lines_up_to(input, limit, |line| refuse_large(line, Envelope::reply_id))
}

/// The agent's messages. A request over `limit` bytes is refused, under its own id.
pub fn from_agent(limit: usize) -> impl Iterator<Item = String> {
    lines_up_to(std::io::stdin().lock(), limit, |line| refuse_large(line, Envelope::request_id))
}

/// A server's messages, for a client of our own. One that is too large is dropped.
pub fn lines(input: impl BufRead) -> impl Iterator<Item = String> {
    lines_up_to(input, MAX_BYTES, |_| {})
}

/// The id may come last, so the whole line is read, though none of it is kept.
fn refuse_large(line: &mut dyn Read, id_of: fn(&Envelope) -> Option<Id>) {
    let id = match serde_json::from_reader(BufReader::new(line)) {
        Ok(envelope) => id_of(&envelope).map(Some),
        Err(_) => Some(None),
    };
    if let Some(id) = id {
        let _ = emit(&reply(id.as_ref(), "error", &error(INVALID_REQUEST, "the message is over the limit of 32 MiB")));
    }
}

/// Reads up to the next line feed, and no further.
struct RestOfLine<R>(Option<R>);

impl<R: BufRead> Read for RestOfLine<R> {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        let Some(input) = &mut self.0 else { return Ok(0) };
        let mut piece = Vec::new();
        let count = input.take(buffer.len() as u64).read_until(b'\n', &mut piece)?;
        buffer[..count].copy_from_slice(&piece);
        self.0.take_if(|_| piece.ends_with(b"\n"));
        Ok(count)
    }
}
