//! Streamable HTTP, with sessions (2025) and without (2026).

use std::rc::Rc;
use std::time::Duration;

use reqwest::header::HeaderMap;
use reqwest::{Method, Response};
use serde_json::{Value, json};

use super::http::{MAX_QUOTED, Refusal, header_text, is_event_stream, message_in, set_header};
use super::outgoing::Outgoing;
use super::sse::Parser;
use super::{Bridge, notice, old_sse};
use crate::manifest::Transport;
use crate::mcp::message::{self, Envelope, HEADER_MISMATCH, INTERNAL_ERROR, SESSION_HEADER};
use crate::mcp::verdict::{FELL_BACK, Failure, PROBE_CLIENT, Verdict};
use crate::text;

const FIRST_PAUSE: Duration = Duration::from_millis(500);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);

/// How often in a row a cut stream may be resumed without bringing a new event.
const IDLE_RESUMPTIONS: u32 = 3;

/// Posts a message and delivers its replies. It is sent again only if the server refused it without running it.
pub(super) async fn post(bridge: &Rc<Bridge>, outgoing: &Outgoing) -> Result<(), Failure> {
    let is_greeting = outgoing.method == "initialize";
    // The handshake is what a retry is made of, so it is never retried itself.
    let mut may_retry = !outgoing.is_handshake();
    loop {
        let session = bridge.session.borrow().id.clone().filter(|_| outgoing.modern.is_none());
        let headers = match &outgoing.modern {
            Some(request) => bridge.header_arguments.borrow().headers(request),
            None if is_greeting => HeaderMap::new(),
            None => session_headers(bridge),
        };
        let response = bridge.http.send(Method::POST, &bridge.http.endpoint.url, headers, Some(&outgoing.text)).await?;
        if response.status().is_success() {
            if is_greeting {
                bridge.session.borrow_mut().id = header_text(&response, SESSION_HEADER);
            } else if outgoing.method == "notifications/initialized" {
                bridge.set_listener(listen(Rc::clone(bridge)));
            }
            return read_replies(bridge, outgoing, response).await;
        }
        let refusal = bridge.http.refusal(response).await;
        let said = Envelope::parse(&refusal.body).and_then(|mut envelopes| envelopes.pop());
        let code = said.as_ref().and_then(Envelope::error_code);
        match &outgoing.modern {
            // In both cases the server turned the request away without running it.
            None if may_retry && session.is_some() && lost_session(&refusal) => renew_session(bridge, session).await?,
            Some(request) if may_retry && code == Some(HEADER_MISMATCH) && outgoing.method == "tools/call" => {
                list_tools_again(bridge, request).await?
            }
            _ => return handle_refusal(bridge, outgoing, &refusal, said).await,
        }
        may_retry = false;
    }
}

/// Passes on the server's own error, falls back to the older transport, or fails. `said` is the body, if it is JSON-RPC.
async fn handle_refusal(
    bridge: &Rc<Bridge>,
    outgoing: &Outgoing,
    refusal: &Refusal,
    said: Option<Envelope>,
) -> Result<(), Failure> {
    let failure = bridge.http.judge(refusal).await;
    let is_about_access =
        matches!(failure.verdict, Verdict::Unauthorized | Verdict::NeedsLogin | Verdict::HostRejected);
    if let Some(said) = said.filter(|_| !is_about_access) {
        let is_modern = said.error_code().is_some_and(message::is_modern_error);
        if said.reply_id().is_some_and(|id| outgoing.ids.contains(&id))
            && (is_modern || outgoing.method != "server/discover")
        {
            bridge.pending.deliver(&refusal.body);
        } else if let Some(error) = said.error.filter(|_| is_modern) {
            bridge.pending.fail(&outgoing.ids, &error);
        }
        if !outgoing.ids.is_empty() && !bridge.pending.awaits_any(&outgoing.ids) {
            return Ok(());
        }
    }
    if outgoing.method == "initialize"
        && matches!(refusal.status.as_u16(), 400 | 404 | 405)
        && old_sse::open_stream(bridge).await.is_ok()
    {
        notice("the server speaks only the older SSE transport");
        if outgoing.body()["params"]["clientInfo"]["name"] == PROBE_CLIENT {
            let _ = message::emit(&json!({ "jsonrpc": "2.0", "method": FELL_BACK }).to_string());
        }
        bridge.transport.set(Transport::Sse);
        return old_sse::post(bridge, outgoing).await;
    }
    Err(failure)
}

/// Delivers the replies in a JSON body or an event stream. A stream that is cut is resumed where the server allows.
async fn read_replies(bridge: &Bridge, outgoing: &Outgoing, mut response: Response) -> Result<(), Failure> {
    if outgoing.ids.is_empty() {
        return Ok(());
    }
    if !is_event_stream(&response) {
        let kind = header_text(&response, "content-type").unwrap_or_else(|| "nothing".to_owned());
        let body = bridge.http.body(&mut response).await?;
        bridge.pending.deliver(&body);
        return if !bridge.pending.awaits_any(&outgoing.ids) {
            Ok(())
        } else if response.status() == 202 {
            defer(bridge, outgoing)
        } else {
            let said =
                message_in(&body).map(|said| format!(": {}", text::shorten(&bridge.http.redact(&said, 0), MAX_QUOTED)));
            let detail =
                format!("the server answered with {kind}, which is not an MCP reply{}", said.unwrap_or_default());
            Err(Failure::new(Verdict::NotMcp, detail))
        };
    }
    let broke_off = || Failure::new(Verdict::Unreachable, "the stream ended before the reply came");
    let mut parser = Parser::default();
    let mut idle = 0;
    loop {
        let resumed_from = parser.last_id.clone();
        while bridge.pending.awaits_any(&outgoing.ids) {
            match parser.next(&mut response).await? {
                Some(event) if event.is_message() => bridge.pending.deliver(&event.data),
                Some(_) => {}
                None => break,
            }
        }
        if !bridge.pending.awaits_any(&outgoing.ids) {
            // Reading to the end lets the next request use this connection.
            tokio::task::spawn_local(tokio::time::timeout(Duration::from_secs(1), async move {
                while let Ok(Some(_)) = response.chunk().await {}
            }));
            return Ok(());
        }
        idle = if parser.last_id == resumed_from { idle + 1 } else { 0 };
        if parser.last_id.is_none() || outgoing.modern.is_some() || idle > IDLE_RESUMPTIONS {
            return Err(broke_off());
        }
        tokio::time::sleep(parser.retry.unwrap_or(FIRST_PAUSE).min(LONGEST_PAUSE)).await;
        response = Some(get_stream(bridge, &parser).await?).filter(is_event_stream).ok_or_else(broke_off)?;
    }
}

/// Leaves a request that the server has only accepted to wait for its reply on the listener's stream.
fn defer(bridge: &Bridge, outgoing: &Outgoing) -> Result<(), Failure> {
    let mut session = bridge.session.borrow_mut();
    if outgoing.modern.is_some() || session.listener.as_ref().is_none_or(|listener| listener.is_finished()) {
        return Err(no_stream());
    }
    session.deferred.retain(|id| bridge.pending.awaits_any(std::slice::from_ref(id)));
    session.deferred.extend(outgoing.ids.iter().cloned());
    Ok(())
}

fn no_stream() -> Failure {
    Failure::new(Verdict::NotMcp, "the server accepted the request, but has no stream to answer it on")
}

/// Opens an event stream, from after `parser`'s last event.
async fn get_stream(bridge: &Bridge, parser: &Parser) -> Result<Response, Failure> {
    let mut headers = session_headers(bridge);
    if let Some(id) = &parser.last_id {
        set_header(&mut headers, "last-event-id", id);
    }
    bridge.http.send(Method::GET, &bridge.http.endpoint.url, headers, None).await
}

/// Keeps the stream for unprompted server messages open, if the server has one.
async fn listen(bridge: Rc<Bridge>) {
    let mut parser = Parser::default();
    let mut pause = FIRST_PAUSE;
    loop {
        match get_stream(&bridge, &parser).await {
            Ok(mut response) if response.status().is_success() && is_event_stream(&response) => {
                while let Ok(Some(event)) = parser.next(&mut response).await {
                    pause = FIRST_PAUSE;
                    if event.is_message() {
                        bridge.pending.deliver(&event.data);
                    }
                }
            }
            Ok(response) if !matches!(response.status().as_u16(), 409 | 429 | 500..) => {
                let deferred = std::mem::take(&mut bridge.session.borrow_mut().deferred);
                return bridge.pending.fail(&deferred, &no_stream().to_error(INTERNAL_ERROR, &bridge.name));
            }
            _ => {}
        }
        tokio::time::sleep(parser.retry.unwrap_or_default().max(pause).min(LONGEST_PAUSE)).await;
        pause = (pause * 2).min(LONGEST_PAUSE);
    }
}

fn session_headers(bridge: &Bridge) -> HeaderMap {
    let session = bridge.session.borrow();
    let mut headers = HeaderMap::new();
    if let Some(id) = &session.id {
        set_header(&mut headers, SESSION_HEADER, id);
    }
    if let Some(version) = &session.version {
        set_header(&mut headers, "mcp-protocol-version", version);
    }
    headers
}

/// Opens a new session in place of `lost`.
async fn renew_session(bridge: &Rc<Bridge>, lost: Option<String>) -> Result<(), Failure> {
    tracing::debug!("the server has lost the session");
    let _alone = bridge.reconnecting.lock().await;
    // Another request may have renewed it while this one waited.
    let is_current = bridge.session.borrow().id == lost;
    if is_current { bridge.replay_handshake().await } else { Ok(()) }
}

/// Lists the tools again, to learn which arguments go into headers now.
async fn list_tools_again(bridge: &Rc<Bridge>, call: &Value) -> Result<(), Failure> {
    let mut params = json!({ "_meta": call["params"]["_meta"] });
    for _ in 0..message::MAX_LIST_PAGES {
        let reply = bridge.ask(json!({ "jsonrpc": "2.0", "id": 0, "method": "tools/list", "params": params })).await?;
        match &reply["result"]["nextCursor"] {
            Value::Null => break,
            cursor => params["cursor"] = cursor.clone(),
        }
    }
    Ok(())
}

/// Tells the server that the session is over, if there is one.
pub(super) async fn end_session(bridge: &Bridge) {
    if bridge.session.borrow().id.is_some() {
        let _ = bridge.http.send(Method::DELETE, &bridge.http.endpoint.url, session_headers(bridge), None).await;
    }
}

/// Whether the server no longer knows our session. The specification says 404; the TypeScript SDK's examples say 400.
fn lost_session(refusal: &Refusal) -> bool {
    refusal.status == 404 || (refusal.status == 400 && refusal.body.to_lowercase().contains("session"))
}
