//! The bridge: an agent on stdio, a server on HTTP.
//!
//! Messages pass through unchanged. Requests run side by side, and each gets exactly one reply
//! with its own id, even when the transport fails. None that may have run is sent again.

mod modern;
mod old_sse;
pub mod sse;
mod streamable;
mod wire;

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::time::Duration;

use serde_json::Value;
use tokio::sync::{mpsc, oneshot};
use tokio::task::{AbortHandle, JoinSet, LocalSet, spawn_local};
use tokio::time::timeout;

use self::wire::Wire;
use super::launch::Endpoint;
use super::message::{self, Envelope, INTERNAL_ERROR, Id, PARSE_ERROR, UNKNOWN_METHOD, VERSION_KEY};
use super::verdict::Failure;
use crate::error::Result;
use crate::manifest::Transport;
use crate::sys::{Secret, secret};

/// How long replies may still take once the agent has closed our input.
const GRACE: Duration = Duration::from_millis(2500);

/// Said on stderr when a server declared as `http` turns out to speak only the older transport.
pub const FELL_BACK: &str = "the server speaks only the older SSE transport";

pub fn run(endpoint: Endpoint, secrets: Vec<Secret>) -> Result<()> {
    let (sender, lines) = mpsc::channel(64);
    std::thread::spawn(move || message::lines(std::io::stdin().lock()).try_for_each(|line| sender.blocking_send(line)));
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let bridge = Rc::new(Bridge {
        transport: Cell::new(endpoint.transport),
        wire: Wire::new(endpoint, secrets)?,
        pending: RefCell::default(),
        session: RefCell::default(),
        reconnecting: tokio::sync::Mutex::default(),
        marks: RefCell::default(),
    });
    LocalSet::new().block_on(&runtime, bridge.serve(lines));
    runtime.shutdown_background();
    Ok(())
}

struct Bridge {
    wire: Wire,
    transport: Cell<Transport>,
    pending: RefCell<Vec<Pending>>,
    session: RefCell<Session>,
    reconnecting: tokio::sync::Mutex<()>,
    marks: RefCell<modern::Marks>,
}

/// A request that awaits its reply.
struct Pending {
    id: Id,
    /// Whether the reply is for us alone, as that of a replayed handshake is.
    hidden: bool,
    reply: oneshot::Sender<String>,
}

/// What the revisions up to 2025-11-25 keep between requests.
#[derive(Default)]
struct Session {
    id: Option<String>,
    version: Option<String>,
    /// The agent's `initialize`, to open a new session with should the server lose this one.
    greeting: Option<Value>,
    /// Where the older transport takes messages, while its stream is open.
    post_url: Option<url::Url>,
    listener: Option<AbortHandle>,
}

/// One line from the agent.
struct Outgoing {
    text: String,
    /// The method of a single message; empty for a reply or a batch.
    method: String,
    ids: Vec<Id>,
    /// The parsed request, if it is of the revision that has no sessions.
    modern: Option<Value>,
}

impl Outgoing {
    fn parse(text: String) -> Option<Self> {
        let envelopes = Envelope::parse(&text)?;
        let method = if let [single] = &envelopes[..] { single.method.clone() } else { None };
        let body = text.contains("protocolVersion").then(|| serde_json::from_str::<Value>(&text).ok()).flatten();
        let modern = body.filter(|body| body["params"]["_meta"][VERSION_KEY].is_string());
        Some(Self {
            method: method.unwrap_or_default(),
            ids: envelopes.iter().filter_map(Envelope::request_id).collect(),
            modern,
            text,
        })
    }

    fn body(&self) -> Value {
        serde_json::from_str(&self.text).unwrap_or_default()
    }
}

impl Bridge {
    async fn serve(self: Rc<Self>, mut lines: mpsc::Receiver<String>) {
        let mut tasks = JoinSet::new();
        let mut cancellable: Vec<(Id, AbortHandle)> = Vec::new();
        let handshake = Rc::new(tokio::sync::Mutex::new(()));
        while let Some(line) = lines.recv().await {
            while tasks.try_join_next().is_some() {}
            cancellable.retain(|(_, task)| !task.is_finished());
            let Some(outgoing) = Outgoing::parse(line) else {
                emit(&message::reply(
                    None,
                    "error",
                    &message::error(PARSE_ERROR, "this is not a JSON-RPC message of up to 32 MiB"),
                ));
                continue;
            };
            if outgoing.method == "notifications/cancelled" {
                let cancelled = &outgoing.body()["params"]["requestId"];
                self.pending.borrow_mut().retain(|pending| !pending.id.matches(cancelled));
                // Without sessions, closing the request's stream is the cancellation.
                if let Some((_, task)) = cancellable.iter().find(|(id, _)| id.matches(cancelled)) {
                    task.abort();
                    continue;
                }
            }
            let id = outgoing.ids.first().filter(|_| outgoing.modern.is_some()).cloned();
            let task = tasks.spawn_local(Rc::clone(&self).relay(outgoing, Rc::clone(&handshake)));
            cancellable.extend(id.map(|id| (id, task)));
        }
        let _ = timeout(GRACE, async { while tasks.join_next().await.is_some() {} }).await;
        let _ = timeout(Duration::from_secs(1), self.end_session()).await;
    }

    async fn relay(self: Rc<Self>, outgoing: Outgoing, handshake: Rc<tokio::sync::Mutex<()>>) {
        // The lock is fair, so nothing overtakes the handshake. A reply does not queue: the server
        // may be waiting for it in the middle of one.
        let is_reply = outgoing.method.is_empty() && outgoing.ids.is_empty();
        let turn = if is_reply { None } else { Some(handshake.lock().await) };
        let _turn = turn.filter(|_| matches!(&*outgoing.method, "initialize" | "notifications/initialized"));
        let Err(failure) = self.exchange(&outgoing, false).await else { return };
        let failure = Failure { detail: secret::redact(&failure.detail, &self.wire.secrets), ..failure };
        tracing::debug!(method = %outgoing.method, verdict = %failure.verdict, "not delivered");
        // An agent takes "no such method" as its cue to try the older handshake.
        let code = if outgoing.method == "server/discover" { UNKNOWN_METHOD } else { INTERNAL_ERROR };
        self.answer_all(&outgoing, &failure.to_error(code));
        if outgoing.ids.is_empty() {
            notice(&format!("a message was not delivered: {}", failure.detail));
        }
    }

    /// Sends a message and waits until its requests are answered. Returns the first reply.
    async fn exchange(self: &Rc<Self>, outgoing: &Outgoing, hidden: bool) -> Result<Value, Failure> {
        let mut replies = Vec::new();
        for id in &outgoing.ids {
            let (reply, receiver) = oneshot::channel();
            self.pending.borrow_mut().push(Pending { id: id.clone(), hidden, reply });
            replies.push(receiver);
        }
        tracing::debug!(method = %outgoing.method, bytes = outgoing.text.len(), "to the server");
        let is_greeting = outgoing.method == "initialize";
        match self.transport.get() {
            Transport::Sse => Box::pin(self.post_to_stream(outgoing)).await?,
            _ => Box::pin(self.post(outgoing)).await?,
        }
        let mut first = None;
        for reply in replies {
            first = first.or(reply.await.ok());
        }
        let is_modern_list = outgoing.modern.is_some() && outgoing.method == "tools/list";
        let wanted = first.filter(|_| hidden || is_greeting || is_modern_list);
        let reply: Value = wanted.and_then(|text| serde_json::from_str(&text).ok()).unwrap_or_default();
        if is_modern_list {
            self.marks.borrow_mut().learn(&reply);
        } else if let Some(version) = reply["result"]["protocolVersion"].as_str().filter(|_| is_greeting) {
            let mut session = self.session.borrow_mut();
            (session.version, session.greeting) = (Some(version.to_owned()), Some(outgoing.body()));
        }
        Ok(reply)
    }

    /// Makes a request of our own, whose reply the agent does not see.
    async fn ask(self: &Rc<Self>, mut request: Value) -> Result<Value, Failure> {
        thread_local!(static COUNT: Cell<u64> = const { Cell::new(0) });
        if request.get("id").is_some() {
            request["id"] = format!("agent-pack-{}", COUNT.replace(COUNT.get() + 1)).into();
        }
        let Some(outgoing) = Outgoing::parse(request.to_string()) else { return Ok(Value::Null) };
        let reply = self.exchange(&outgoing, true).await;
        self.pending.borrow_mut().retain(|pending| !outgoing.ids.contains(&pending.id));
        reply
    }

    /// Opens a new session the way the agent opened the lost one.
    async fn replay_handshake(self: &Rc<Self>) -> Result<(), Failure> {
        let Some(greeting) = self.session.borrow().greeting.clone() else { return Ok(()) };
        self.ask(greeting).await?;
        self.ask(serde_json::json!({ "jsonrpc": "2.0", "method": "notifications/initialized" })).await.map(drop)
    }

    /// Hands a message from the server to the agent. Returns false if it is not JSON-RPC.
    fn deliver(&self, text: &str) -> bool {
        let Some(envelopes) = Envelope::parse(text) else { return false };
        // A reply that nobody awaits is late, repeated or cancelled.
        let mut is_for_agent = envelopes.iter().any(|envelope| envelope.method.is_some());
        for id in envelopes.iter().filter_map(Envelope::reply_id) {
            let mut pending = self.pending.borrow_mut();
            if let Some(index) = pending.iter().position(|pending| pending.id == id) {
                let answered = pending.remove(index);
                is_for_agent |= !answered.hidden;
                let _ = answered.reply.send(text.to_owned());
            }
        }
        tracing::trace!(bytes = text.len(), is_for_agent, "from the server");
        if is_for_agent {
            emit(text);
        }
        true
    }

    fn awaits(&self, outgoing: &Outgoing) -> bool {
        self.pending.borrow().iter().any(|pending| outgoing.ids.contains(&pending.id))
    }

    /// Answers with `error` each request of `outgoing` that has no reply yet.
    fn answer_all(&self, outgoing: &Outgoing, error: &Value) {
        outgoing.ids.iter().for_each(|id| _ = self.deliver(&message::reply(Some(id), "error", error)));
    }

    /// Runs `listen` in the background in place of any earlier listener.
    fn set_listener(&self, listen: impl Future<Output = ()> + 'static) {
        let earlier = self.session.borrow_mut().listener.replace(spawn_local(listen).abort_handle());
        earlier.iter().for_each(AbortHandle::abort);
    }
}

/// An agent that stops reading also closes our input, which is what ends the bridge.
fn emit(text: &str) {
    let _ = message::emit(text);
}

fn notice(text: &str) {
    use std::io::Write;
    let _ = writeln!(std::io::stderr(), "pack: {}", crate::text::escape(text));
}
