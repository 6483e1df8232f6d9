//! The bridge: an agent on stdio, a server on HTTP.
//!
//! Messages pass through unchanged, but for the tools that the `Gate` keeps back. Requests run side by side, and each gets
//! exactly one reply with its own id, even when the transport fails. None that may have run is sent again.

mod http;
mod login;
mod modern;
mod old_sse;
mod outgoing;
mod pending;
pub mod sse;
mod streamable;

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use serde_json::Value;
use tokio::sync::{Semaphore, mpsc};
use tokio::task::{AbortHandle, JoinSet, LocalSet, spawn_local};
use tokio::time::timeout;

use self::http::Http;
use self::login::Login;
use self::outgoing::Outgoing;
use self::pending::{Asker, Pending};
use super::Request;
use super::launch::Endpoint;
use super::message::{self, INTERNAL_ERROR, Id, PARSE_ERROR, UNKNOWN_METHOD};
use super::tools::Gate;
use super::verdict::Failure;
use crate::error::Result;
use crate::manifest::Transport;
use crate::sys::{Dirs, Secret};

/// How long replies may still take once the agent has closed our input.
const GRACE: Duration = Duration::from_millis(2500);

/// Relays between stdio and `endpoint` until the agent closes our input. `secrets` are kept out of messages.
pub fn run(dirs: &Dirs, request: &Request<'_>, endpoint: Endpoint, secrets: Vec<Secret>, gate: Gate) -> Result<()> {
    let (sender, lines) = mpsc::channel(64);
    let gate = Arc::new(gate);
    let pending = Pending::behind(Arc::clone(&gate));
    std::thread::spawn(move || {
        let mut admitted = message::from_agent(message::MAX_BYTES).filter(|line| gate.admit(line));
        admitted.try_for_each(|line| sender.blocking_send(line))
    });
    let login = endpoint.login.clone().map(|address| Login::new(dirs, request.pack, address));
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let bridge = Rc::new(Bridge {
        transport: Cell::new(endpoint.transport),
        name: format!("{}/{}", request.pack, request.server),
        http: Http::new(endpoint, secrets, login)?,
        connections: Semaphore::new(most_connections()),
        pending,
        session: RefCell::default(),
        reconnecting: tokio::sync::Mutex::default(),
        header_arguments: RefCell::default(),
    });
    LocalSet::new().block_on(&runtime, bridge.serve(lines));
    runtime.shutdown_background();
    Ok(())
}

/// How many requests may be under way at once. Half of the file handles stay free, for streams that are ending and for
/// the replies that those requests wait on.
fn most_connections() -> usize {
    #[cfg(unix)]
    let handles = rustix::process::getrlimit(rustix::process::Resource::Nofile).current.unwrap_or(u64::MAX);
    #[cfg(not(unix))]
    let handles = u64::MAX;
    (handles.saturating_sub(16) / 2).clamp(1, 4096) as usize
}

/// The state of one connection. The transports, `streamable` and `old_sse`, are functions over it.
struct Bridge {
    /// `PACK/SERVER`.
    name: String,
    http: Http,
    connections: Semaphore,
    /// It changes if a server that is declared as `http` speaks only SSE.
    transport: Cell<Transport>,
    pending: Pending,
    session: RefCell<Session>,
    /// Held while a lost session is replaced, so that only one request does that.
    reconnecting: tokio::sync::Mutex<()>,
    header_arguments: RefCell<modern::HeaderArguments>,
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
    /// The requests that the server has taken with 202, to answer them on the listener's stream.
    deferred: Vec<Id>,
}

impl Bridge {
    /// Starts a task for each line from the agent, and ends the session after the last.
    async fn serve(self: Rc<Self>, mut lines: mpsc::Receiver<String>) {
        let mut tasks = JoinSet::new();
        let mut cancellable: Vec<(Id, AbortHandle)> = Vec::new();
        let handshake = Rc::new(tokio::sync::Mutex::new(()));
        while let Some(line) = lines.recv().await {
            while tasks.try_join_next().is_some() {}
            cancellable.retain(|(_, task)| !task.is_finished());
            let Some(outgoing) = Outgoing::parse(line) else {
                let error = message::error(PARSE_ERROR, "this is not a JSON-RPC message");
                let _ = message::emit(&message::reply(None, "error", &error));
                continue;
            };
            if outgoing.method == "notifications/cancelled" {
                let cancelled = &outgoing.body()["params"]["requestId"];
                self.pending.forget(|id| id.matches(cancelled));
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
        let _ = timeout(Duration::from_secs(1), streamable::end_session(&self)).await;
    }

    /// Sends one of the agent's messages, and answers it with an error if it cannot be delivered.
    async fn relay(self: Rc<Self>, outgoing: Outgoing, handshake: Rc<tokio::sync::Mutex<()>>) {
        // The lock is fair, so nothing overtakes the handshake. A reply does not queue: the server
        // may be waiting for it in the middle of one.
        let is_reply = outgoing.method.is_empty() && outgoing.ids.is_empty();
        let turn = if is_reply { None } else { Some(handshake.lock().await) };
        let _turn = turn.filter(|_| outgoing.is_handshake());
        let Err(failure) = self.exchange(&outgoing, Asker::Agent).await else { return };
        let failure = Failure { detail: self.http.redact(&failure.detail, 0), ..failure };
        tracing::debug!(method = %outgoing.method, verdict = %failure.verdict, "not delivered");
        // An agent takes "no such method" as its cue to try the older handshake.
        let code = if outgoing.method == "server/discover" { UNKNOWN_METHOD } else { INTERNAL_ERROR };
        self.pending.fail(&outgoing.ids, &failure.to_error(code, &self.name));
        if outgoing.ids.is_empty() {
            notice(&format!("a message was not delivered: {}", failure.detail));
        }
    }

    /// Sends a message and waits until its requests are answered. Returns the first reply.
    async fn exchange(self: &Rc<Self>, outgoing: &Outgoing, asker: Asker) -> Result<Value, Failure> {
        let replies: Vec<_> = outgoing.ids.iter().map(|id| self.pending.expect(id, asker)).collect();
        tracing::debug!(method = %outgoing.method, bytes = outgoing.text.len(), "to the server");
        let is_greeting = outgoing.method == "initialize";
        // Our own requests are made by one of the agent's, which has its turn.
        let queues = asker == Asker::Agent && !outgoing.ids.is_empty();
        let connection = if queues { self.connections.acquire().await.ok() } else { None };
        match self.transport.get() {
            // It was cancelled while it waited.
            _ if queues && !self.pending.awaits_any(&outgoing.ids) => {}
            Transport::Sse => Box::pin(old_sse::post(self, outgoing)).await?,
            _ => Box::pin(streamable::post(self, outgoing)).await?,
        }
        drop(connection);
        let mut first = None;
        for reply in replies {
            first = first.or(reply.await.ok());
        }
        let is_modern_list = outgoing.modern.is_some() && outgoing.method == "tools/list";
        let wanted = first.filter(|_| asker == Asker::Bridge || is_greeting || is_modern_list);
        let reply: Value = wanted.and_then(|text| serde_json::from_str(&text).ok()).unwrap_or_default();
        if is_modern_list {
            self.header_arguments.borrow_mut().learn(&reply);
        } else if let Some(version) = reply["result"]["protocolVersion"].as_str().filter(|_| is_greeting) {
            let mut session = self.session.borrow_mut();
            (session.version, session.greeting) = (Some(version.to_owned()), Some(outgoing.body()));
        }
        Ok(reply)
    }

    /// Makes a request of our own, whose reply the agent does not see.
    async fn ask(self: &Rc<Self>, mut request: Value) -> Result<Value, Failure> {
        static COUNT: AtomicU64 = AtomicU64::new(0);
        if request.get("id").is_some() {
            request["id"] = format!("agent-pack-{}", COUNT.fetch_add(1, Ordering::Relaxed)).into();
        }
        let Some(outgoing) = Outgoing::parse(request.to_string()) else { return Ok(Value::Null) };
        let reply = self.exchange(&outgoing, Asker::Bridge).await;
        self.pending.forget(|id| outgoing.ids.contains(id));
        reply
    }

    /// Opens a new session the way the agent opened the lost one.
    async fn replay_handshake(self: &Rc<Self>) -> Result<(), Failure> {
        let Some(greeting) = self.session.borrow().greeting.clone() else { return Ok(()) };
        self.ask(greeting).await?;
        self.ask(serde_json::json!({ "jsonrpc": "2.0", "method": "notifications/initialized" })).await.map(drop)
    }

    /// Runs `listen` in the background in place of any earlier listener.
    fn set_listener(&self, listen: impl Future<Output = ()> + 'static) {
        let earlier = self.session.borrow_mut().listener.replace(spawn_local(listen).abort_handle());
        if let Some(earlier) = earlier {
            earlier.abort();
        }
    }
}

/// Tells the person, through stderr, which agents keep in their own logs.
fn notice(text: &str) {
    use std::io::Write;
    let _ = writeln!(std::io::stderr(), "pack: {}", crate::text::escape(text));
}
