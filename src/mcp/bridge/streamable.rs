//! Streamable HTTP, with sessions (2025) and without (2026).

use std::rc::Rc;
use std::time::Duration;

use reqwest::header::HeaderMap;
use reqwest::{Method, Response};
use serde_json::{Value, json};

use super::sse::Parser;
use super::wire::{Refusal, header_text, is_event_stream, set_header};
use super::{Bridge, FELL_BACK, Outgoing, notice};
use crate::manifest::Transport;
use crate::mcp::message::{self, Envelope, HEADER_MISMATCH};
use crate::mcp::verdict::{Failure, Verdict};

const SESSION_HEADER: &str = "mcp-session-id";
const FIRST_PAUSE: Duration = Duration::from_millis(500);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);

/// How often in a row a cut stream may be resumed without bringing a new event.
const IDLE_RESUMPTIONS: u32 = 3;

impl Bridge {
    pub(super) async fn post(self: &Rc<Self>, outgoing: &Outgoing) -> Result<(), Failure> {
        let is_greeting = outgoing.method == "initialize";
        // The handshake is what a retry is made of, so it is never retried itself.
        let mut may_retry = !is_greeting && outgoing.method != "notifications/initialized";
        loop {
            let session = self.session.borrow().id.clone().filter(|_| outgoing.modern.is_none());
            let headers = match &outgoing.modern {
                Some(request) => self.marks.borrow().headers(request),
                None if is_greeting => HeaderMap::new(),
                None => self.session_headers(),
            };
            let response = self.wire.send(Method::POST, &self.wire.endpoint.url, headers, Some(&outgoing.text)).await?;
            if response.status().is_success() {
                if is_greeting {
                    self.session.borrow_mut().id = header_text(&response, SESSION_HEADER);
                } else if outgoing.method == "notifications/initialized" {
                    self.set_listener(Rc::clone(self).listen());
                }
                return self.read_replies(outgoing, response).await;
            }
            let refusal = self.wire.refusal(response).await;
            let said = Envelope::parse(&refusal.body).and_then(|mut envelopes| envelopes.pop());
            let code = said.as_ref().and_then(Envelope::error_code);
            match &outgoing.modern {
                // In both cases the server turned the request away without running it.
                None if may_retry && session.is_some() && lost_session(&refusal) => self.renew(session).await?,
                Some(request) if may_retry && code == Some(HEADER_MISMATCH) && outgoing.method == "tools/call" => {
                    self.relist(request).await?
                }
                _ => return self.refused(outgoing, &refusal, said).await,
            }
            may_retry = false;
        }
    }

    async fn refused(
        self: &Rc<Self>,
        outgoing: &Outgoing,
        refusal: &Refusal,
        said: Option<Envelope>,
    ) -> Result<(), Failure> {
        let failure = self.wire.judge(refusal).await;
        let is_about_access =
            matches!(failure.verdict, Verdict::Unauthorized | Verdict::NeedsLogin | Verdict::HostRejected);
        if let Some(said) = said.filter(|_| !is_about_access) {
            let is_modern = said.error_code().is_some_and(message::is_modern_error);
            if said.reply_id().is_some_and(|id| outgoing.ids.contains(&id))
                && (is_modern || outgoing.method != "server/discover")
            {
                self.deliver(&refusal.body);
            } else if let Some(error) = said.error.filter(|_| is_modern) {
                self.answer_all(outgoing, &error);
            }
            if !outgoing.ids.is_empty() && !self.awaits(outgoing) {
                return Ok(());
            }
        }
        if outgoing.method == "initialize"
            && matches!(refusal.status.as_u16(), 400 | 404 | 405)
            && self.open_stream().await.is_ok()
        {
            notice(FELL_BACK);
            self.transport.set(Transport::Sse);
            return self.post_to_stream(outgoing).await;
        }
        Err(failure)
    }

    async fn read_replies(&self, outgoing: &Outgoing, mut response: Response) -> Result<(), Failure> {
        if outgoing.ids.is_empty() {
            return Ok(());
        }
        if !is_event_stream(&response) {
            let kind = header_text(&response, "content-type").unwrap_or_else(|| "nothing".to_owned());
            self.deliver(&self.wire.body(&mut response).await?);
            let foreign =
                || Failure::new(Verdict::NotMcp, format!("the server answered with {kind}, which is not an MCP reply"));
            return if self.awaits(outgoing) { Err(foreign()) } else { Ok(()) };
        }
        let broke_off = || Failure::new(Verdict::Unreachable, "the stream ended before the reply came");
        let mut parser = Parser::default();
        let mut idle = 0;
        loop {
            let resumed_from = parser.last_id.clone();
            while self.awaits(outgoing) {
                match parser.next(&mut response).await? {
                    Some(event) if event.is_message() => _ = self.deliver(&event.data),
                    Some(_) => {}
                    None => break,
                }
            }
            if !self.awaits(outgoing) {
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
            response = Some(self.get_stream(&parser).await?).filter(is_event_stream).ok_or_else(broke_off)?;
        }
    }

    async fn get_stream(&self, parser: &Parser) -> Result<Response, Failure> {
        let mut headers = self.session_headers();
        parser.last_id.iter().for_each(|id| set_header(&mut headers, "last-event-id", id));
        self.wire.send(Method::GET, &self.wire.endpoint.url, headers, None).await
    }

    /// Keeps the stream for unprompted server messages open, if the server has one.
    async fn listen(self: Rc<Self>) {
        let mut parser = Parser::default();
        let mut pause = FIRST_PAUSE;
        loop {
            match self.get_stream(&parser).await {
                Ok(mut response) if response.status().is_success() && is_event_stream(&response) => {
                    while let Ok(Some(event)) = parser.next(&mut response).await {
                        pause = FIRST_PAUSE;
                        if event.is_message() {
                            self.deliver(&event.data);
                        }
                    }
                }
                Ok(response) if !matches!(response.status().as_u16(), 409 | 429 | 500..) => return,
                _ => {}
            }
            tokio::time::sleep(parser.retry.unwrap_or_default().max(pause).min(LONGEST_PAUSE)).await;
            pause = (pause * 2).min(LONGEST_PAUSE);
        }
    }

    fn session_headers(&self) -> HeaderMap {
        let session = self.session.borrow();
        let mut headers = HeaderMap::new();
        session.id.iter().for_each(|id| set_header(&mut headers, SESSION_HEADER, id));
        session.version.iter().for_each(|version| set_header(&mut headers, "mcp-protocol-version", version));
        headers
    }

    async fn renew(self: &Rc<Self>, lost: Option<String>) -> Result<(), Failure> {
        let _alone = self.reconnecting.lock().await;
        // Another request may have renewed it while this one waited.
        let is_current = self.session.borrow().id == lost;
        if is_current { self.replay_handshake().await } else { Ok(()) }
    }

    /// Lists the tools again, to learn which arguments go into headers now.
    async fn relist(self: &Rc<Self>, call: &Value) -> Result<(), Failure> {
        let mut params = json!({ "_meta": call["params"]["_meta"] });
        for _ in 0..message::MAX_LIST_PAGES {
            let reply =
                self.ask(json!({ "jsonrpc": "2.0", "id": 0, "method": "tools/list", "params": params })).await?;
            match &reply["result"]["nextCursor"] {
                Value::Null => break,
                cursor => params["cursor"] = cursor.clone(),
            }
        }
        Ok(())
    }

    pub(super) async fn end_session(&self) {
        if self.session.borrow().id.is_some() {
            let _ = self.wire.send(Method::DELETE, &self.wire.endpoint.url, self.session_headers(), None).await;
        }
    }
}

/// The specification says 404; the TypeScript SDK's examples say 400.
fn lost_session(refusal: &Refusal) -> bool {
    refusal.status == 404 || (refusal.status == 400 && refusal.body.to_lowercase().contains("session"))
}
