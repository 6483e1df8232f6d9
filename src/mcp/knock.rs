//! A first request to a remote server, to learn whether it speaks MCP and whether it wants a login.

use std::io::Read;
use std::time::Duration;

use reqwest::blocking::{Client, Response};
use reqwest::header::{ACCEPT, CONTENT_TYPE, HeaderMap, WWW_AUTHENTICATE};
use reqwest::{Method, StatusCode};
use serde_json::{Value, json};

use super::challenge::Challenge;
use super::launch::Endpoint;
use super::message::{LEGACY_VERSIONS, SESSION_HEADER};
use crate::error::Result;
use crate::manifest::Transport;
use crate::sys::{Secret, http};

const TIMEOUT: Duration = Duration::from_secs(10);
const MAX_READ_BYTES: u64 = 64 << 10;

/// The server's challenge, if it refuses `token`, or with no token refuses an anonymous client.
///
/// Some servers let anyone shake hands, so the list of tools is asked for too.
pub fn challenge(endpoint: &Endpoint, token: Option<&Secret>) -> Result<Option<Challenge>> {
    let caller = Caller::new(endpoint, token)?;
    let mut answer = caller.greet()?;
    if answer.status().is_success() && endpoint.transport != Transport::Sse {
        let session = session_of(&answer);
        let post = |body: Value| caller.send(Method::POST, &session, Some(body));
        post(json!({ "jsonrpc": "2.0", "method": "notifications/initialized" }))?;
        answer = post(json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/list" }))?;
        caller.end_session(&session);
    }
    let challenge = Challenge::of(answer.headers());
    Ok(match answer.status() {
        StatusCode::UNAUTHORIZED => Some(challenge.unwrap_or_default()),
        StatusCode::FORBIDDEN => challenge.filter(Challenge::wants_more_scope),
        _ => None,
    })
}

/// Whether an MCP server answers at the endpoint.
///
/// A refusal counts if it names OAuth metadata. If the address `looks_like_one`, so does any but a git server's `Basic`.
pub fn is_server(endpoint: &Endpoint, looks_like_one: bool) -> Result<bool> {
    let caller = Caller::new(endpoint, None)?;
    let mut answer = caller.greet()?;
    caller.end_session(&session_of(&answer));
    let header =
        |name| answer.headers().get(name).and_then(|value| value.to_str().ok()).unwrap_or_default().to_lowercase();
    let (kind, wanted) = (header(CONTENT_TYPE), header(WWW_AUTHENTICATE));
    if matches!(answer.status(), StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN) {
        return Ok(wanted.contains("resource_metadata") || (looks_like_one && !wanted.contains("basic")));
    }
    let mut body = String::new();
    Ok(kind.starts_with("text/event-stream")
        || (kind.contains("json")
            && answer.by_ref().take(MAX_READ_BYTES).read_to_string(&mut body).is_ok()
            && body.contains("\"jsonrpc\"")))
}

/// The header that names the session which `answer` has opened, if it has.
fn session_of(answer: &Response) -> HeaderMap {
    let mut headers = HeaderMap::new();
    if let Some(id) = answer.headers().get(SESSION_HEADER) {
        headers.insert(SESSION_HEADER, id.clone());
    }
    headers
}

/// Sends requests to one endpoint, all with the same token.
struct Caller<'a> {
    client: Client,
    endpoint: &'a Endpoint,
    token: Option<&'a Secret>,
}

impl<'a> Caller<'a> {
    fn new(endpoint: &'a Endpoint, token: Option<&'a Secret>) -> Result<Self> {
        Ok(Self { client: http::client(&endpoint.url, TIMEOUT)?, endpoint, token })
    }

    fn greet(&self) -> Result<Response> {
        if self.endpoint.transport == Transport::Sse {
            return self.send(Method::GET, &HeaderMap::new(), None);
        }
        let client = json!({ "name": "pack", "version": env!("CARGO_PKG_VERSION") });
        let params = json!({ "protocolVersion": LEGACY_VERSIONS[0], "capabilities": {}, "clientInfo": client });
        let greeting = json!({ "jsonrpc": "2.0", "id": 0, "method": "initialize", "params": params });
        self.send(Method::POST, &HeaderMap::new(), Some(greeting))
    }

    fn end_session(&self, session: &HeaderMap) {
        if !session.is_empty() {
            let _ = self.send(Method::DELETE, session, None);
        }
    }

    /// Follows one redirect within the origin, such as that to a path with a slash at its end.
    fn send(&self, method: Method, more: &HeaderMap, body: Option<Value>) -> Result<Response> {
        let Self { client, endpoint, token } = self;
        let send_to = |url: &url::Url| {
            let mut request =
                client.request(method.clone(), url.clone()).headers(endpoint.headers.clone()).headers(more.clone());
            request = request.header(ACCEPT, "application/json, text/event-stream");
            if let Some(token) = token {
                request = request.bearer_auth(token.expose());
            }
            if let Some(body) = &body {
                request = request.header(CONTENT_TYPE, "application/json").body(body.to_string());
            }
            request.send().map_err(|why| http::cannot_reach(url, why))
        };
        let answer = send_to(&endpoint.url)?;
        match http::redirect_target(&endpoint.url, answer.status(), answer.headers()) {
            Some(next) if next.origin() == endpoint.url.origin() => send_to(&next),
            _ => Ok(answer),
        }
    }
}
