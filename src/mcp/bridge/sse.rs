//! Server-sent events, from bytes that arrive in any chunks.

use std::collections::VecDeque;
use std::time::Duration;

use crate::mcp::message::MAX_BYTES;
use crate::mcp::verdict::{Failure, Verdict};

/// One event of a stream.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Event {
    pub name: String,
    pub data: String,
}

/// The state of a stream between chunks.
#[derive(Default)]
pub struct Parser {
    line: Vec<u8>,
    after_carriage_return: bool,
    event: Event,
    event_id: Option<String>,
    /// The whole events that have not been taken yet.
    pub ready: VecDeque<Event>,
    /// The id of the last whole event, from which a cut stream is resumed.
    pub last_id: Option<String>,
    /// How long the server asks us to wait before reconnecting.
    pub retry: Option<Duration>,
}

impl Parser {
    /// Takes the next chunk of the stream.
    pub fn feed(&mut self, bytes: &[u8]) {
        for &byte in bytes {
            match byte {
                b'\n' if self.after_carriage_return => {}
                b'\n' | b'\r' => self.end_line(),
                _ => self.line.push(byte),
            }
            self.after_carriage_return = byte == b'\r';
        }
    }

    fn end_line(&mut self) {
        let line = std::mem::take(&mut self.line);
        let line = String::from_utf8_lossy(&line);
        let line = crate::text::strip_bom(&line);
        if line.is_empty() {
            let mut event = std::mem::take(&mut self.event);
            event.data.pop();
            self.last_id = self.event_id.take().or(self.last_id.take());
            self.ready.extend((!event.data.trim().is_empty()).then_some(event));
            return;
        }
        let (field, value) = line.split_once(':').unwrap_or((line, ""));
        match (field, value.strip_prefix(' ').unwrap_or(value)) {
            ("event", name) => name.clone_into(&mut self.event.name),
            ("data", data) => self.event.data.extend([data, "\n"]),
            ("id", id) => self.event_id = Some(id.to_owned()),
            ("retry", delay) => self.retry = delay.parse().ok().map(Duration::from_millis).or(self.retry),
            _ => {}
        }
    }

    /// The next event of `response`; `None` when the stream ends or breaks.
    pub async fn next(&mut self, response: &mut reqwest::Response) -> Result<Option<Event>, Failure> {
        while self.ready.is_empty() {
            if self.line.len() + self.event.data.len() > MAX_BYTES {
                return Err(Failure::new(Verdict::NotMcp, "an event is over the limit of 32 MiB"));
            }
            let Ok(Some(chunk)) = response.chunk().await else {
                *self = Self { last_id: self.last_id.take(), retry: self.retry, ..Self::default() };
                break;
            };
            self.feed(&chunk);
        }
        Ok(self.ready.pop_front())
    }
}

impl Event {
    /// Whether it carries a JSON-RPC message.
    pub fn is_message(&self) -> bool {
        matches!(self.name.as_str(), "" | "message")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_the_same_events_however_they_are_cut() {
        let stream = "\u{feff}id: 1\r\ndata:\r\n\r\n: keep-alive\n\nevent: endpoint\rdata: /é\r\rretry: 5\ndata: {\ndata:  }\n\nid: 2\ndata: cut".as_bytes();
        for size in 1..stream.len() {
            let mut parser = Parser::default();
            stream.chunks(size).for_each(|chunk| parser.feed(chunk));
            let events: Vec<_> = parser.ready.iter().map(|event| (event.name.as_str(), event.data.as_str())).collect();
            assert_eq!(events, [("endpoint", "/é"), ("", "{\n }")]);
            assert_eq!((parser.last_id.as_deref(), parser.retry), (Some("1"), Some(Duration::from_millis(5))));
        }
    }
}
