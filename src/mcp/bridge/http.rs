//! HTTP requests to one origin, and what a refusal means.

use std::cell::RefCell;
use std::time::{Duration, Instant};

use reqwest::header::{self, HeaderMap};
use reqwest::{Client, Method, RequestBuilder, Response, StatusCode};
use serde_json::Value;
use url::Url;

use super::login::Login;
use crate::error::Result;
use crate::mcp::challenge::Challenge;
use crate::mcp::launch::Endpoint;
use crate::mcp::message::MAX_BYTES;
use crate::mcp::verdict::{Failure, Verdict};
use crate::sys::{Secret, http, secret};
use crate::text;

const MAX_REDIRECTS: usize = 5;
/// How much of a server's own words goes into an error.
pub const MAX_QUOTED: usize = 1000;
/// A shorter secret would match anywhere in a body.
const SHORTEST_REDACTED: usize = 6;
/// The time limit for what only helps to explain a refusal.
const DIAGNOSIS_TIMEOUT: Duration = Duration::from_secs(3);
/// How long a request waits for a file handle to come free, before it tries again.
const HANDLE_PAUSE: Duration = Duration::from_millis(20);
const HANDLE_PATIENCE: Duration = Duration::from_secs(60);

/// An HTTP client that is bound to one server's endpoint.
pub struct Http {
    client: Client,
    pub endpoint: Endpoint,
    secrets: Vec<Secret>,
    login: Option<Login>,
    /// The token that was last sent.
    token: RefCell<Option<Secret>>,
}

/// An answer that is not a success.
pub struct Refusal {
    pub status: StatusCode,
    has_challenge: bool,
    challenge: Challenge,
    pub body: String,
}

impl Http {
    pub fn new(endpoint: Endpoint, mut secrets: Vec<Secret>, login: Option<Login>) -> Result<Self> {
        secrets.retain(|secret| !secret.expose().is_empty());
        Ok(Self { client: http::streaming_client(&endpoint.url)?, endpoint, secrets, login, token: RefCell::default() })
    }

    /// `text` without the secrets that the server is sent. Some servers repeat the credential that they turn down.
    pub fn redact(&self, text: &str, shortest: usize) -> String {
        let token = self.token.borrow();
        let secrets = self.secrets.iter().chain(&*token).filter(|secret| secret.expose().len() >= shortest);
        secret::redact(text, &secrets.cloned().collect::<Vec<_>>())
    }

    /// Sends a request with the endpoint's headers and the login's token, which therefore never leave its origin.
    /// One that is refused for its token has not run, and is sent once more if there is a better token.
    pub async fn send(
        &self,
        method: Method,
        url: &Url,
        headers: HeaderMap,
        body: Option<&str>,
    ) -> Result<Response, Failure> {
        let Some(login) = &self.login else { return self.send_with(None, &method, url, &headers, body).await };
        let token = login.token().await.map_err(|error| Failure::from(&error))?;
        let response = self.send_with(token.as_ref(), &method, url, &headers, body).await?;
        let more = Challenge::of(response.headers()).filter(Challenge::wants_more_scope);
        let is_refused = response.status() == 401 || (response.status() == 403 && more.is_some());
        let Some(refused) = token.filter(|_| is_refused) else { return Ok(response) };
        match login.better_than(&refused, more).await.map_err(|error| Failure::from(&error))? {
            Some(better) => self.send_with(Some(&better), &method, url, &headers, body).await,
            None => Ok(response),
        }
    }

    async fn send_with(
        &self,
        token: Option<&Secret>,
        method: &Method,
        url: &Url,
        headers: &HeaderMap,
        body: Option<&str>,
    ) -> Result<Response, Failure> {
        self.token.replace(token.cloned());
        let mut url = url.clone();
        for _ in 0..=MAX_REDIRECTS {
            if url.origin() != self.endpoint.url.origin() {
                let elsewhere = url.origin().ascii_serialization();
                return Err(Failure::new(
                    Verdict::NotMcp,
                    format!("the server sends us on to another origin, {elsewhere}, where we do not follow"),
                ));
            }
            let accept =
                if method == Method::GET { "text/event-stream" } else { "application/json, text/event-stream" };
            let mut request = self.client.request(method.clone(), url.clone());
            request = request.headers(self.endpoint.headers.clone()).headers(headers.clone());
            let mut own = HeaderMap::from_iter([(header::ACCEPT, header::HeaderValue::from_static(accept))]);
            if let Some(body) = body {
                own.insert(header::CONTENT_TYPE, header::HeaderValue::from_static("application/json"));
                request = request.body(body.to_owned());
            }
            if let Some(token) = token {
                request = request.bearer_auth(token.expose());
            }
            let started = Instant::now();
            let response = send_patiently(request.headers(own)).await.map_err(|error| self.unreachable(error))?;
            tracing::debug!(%method, status = response.status().as_u16(), took = ?started.elapsed(), "HTTP request");
            // The other redirects would turn a POST into a GET.
            let keeps_method = method == Method::GET || matches!(response.status().as_u16(), 307 | 308);
            match http::redirect_target(&url, response.status(), response.headers()) {
                Some(next) if keeps_method || next.origin() != url.origin() => url = next,
                _ => return Ok(response),
            }
        }
        Err(Failure::new(Verdict::NotMcp, "the server redirects in a loop"))
    }

    fn unreachable(&self, error: reqwest::Error) -> Failure {
        let error = http::cannot_reach(&self.endpoint.url, error);
        let cause = text::join([error.root_cause()].into_iter().chain(error.hints.iter().map(String::as_str)), "; ");
        Failure::new(Verdict::Unreachable, format!("{}: {cause}", error.message))
    }

    /// Reads a whole body, up to the size limit of a message.
    pub async fn body(&self, response: &mut Response) -> Result<String, Failure> {
        let mut bytes = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(|error| self.unreachable(error))? {
            bytes.extend_from_slice(&chunk);
            if bytes.len() > MAX_BYTES {
                return Err(Failure::new(Verdict::NotMcp, "the answer is over the limit of 32 MiB"));
            }
        }
        Ok(text::strip_bom(&String::from_utf8_lossy(&bytes)).to_owned())
    }

    /// Reads an answer that is not a success, with our secrets hidden.
    pub async fn refusal(&self, mut response: Response) -> Refusal {
        let has_challenge = response.headers().contains_key(header::WWW_AUTHENTICATE);
        let challenge = Challenge::of(response.headers()).unwrap_or_default();
        let body = tokio::time::timeout(DIAGNOSIS_TIMEOUT, self.body(&mut response))
            .await
            .ok()
            .and_then(Result::ok)
            .unwrap_or_default();
        Refusal { status: response.status(), has_challenge, challenge, body: self.redact(&body, SHORTEST_REDACTED) }
    }

    /// Works out what a refusal means.
    pub async fn judge(&self, refusal: &Refusal) -> Failure {
        let body = refusal.body.to_lowercase();
        let names_the_host = body
            .split(|character: char| !character.is_ascii_alphabetic())
            .any(|word| matches!(word, "host" | "origin"));
        let host = self.endpoint.url.authority();
        let (has_token, challenge) = (self.token.borrow().is_some(), &refusal.challenge);
        let (verdict, meaning) = match refusal.status.as_u16() {
            401 | 403 if challenge.wants_more_scope() => {
                let verdict = if has_token { Verdict::NeedsLogin } else { Verdict::Unauthorized };
                (verdict, "the server wants more rights".to_owned())
            }
            401 if has_token => (Verdict::NeedsLogin, "the server refused the login".to_owned()),
            401 if !self.secrets.is_empty() => (Verdict::Unauthorized, "the server refused the credential".to_owned()),
            401 if self.offers_oauth(refusal).await => {
                (Verdict::NeedsLogin, "the server wants an OAuth login".to_owned())
            }
            // A server of revision 2025-03-26 may have a login and no metadata.
            401 => (Verdict::Unauthorized, "the server wants a token that the pack lacks, or `pack login`".to_owned()),
            421 => (Verdict::HostRejected, format!("the server does not accept the host name {host}")),
            403 if !refusal.has_challenge && names_the_host => {
                (Verdict::HostRejected, format!("the server does not accept the host name {host}"))
            }
            403 => (Verdict::Unauthorized, "the server denies access".to_owned()),
            408 | 429 | 500.. => (Verdict::Unreachable, "the server is not serving".to_owned()),
            _ => (Verdict::NotMcp, "the server does not take MCP requests at this path".to_owned()),
        };
        let scope = (!challenge.scopes.is_empty()).then(|| format!("scope {}", challenge.scopes.join(" ")));
        let said = message_in(&refusal.body).or(challenge.description.clone()).into_iter().chain(scope);
        let said = text::join(said.map(|said| format!(": {}", text::shorten(&self.redact(&said, 0), MAX_QUOTED))), "");
        Failure::new(verdict, format!("{meaning} (HTTP {}{said})", refusal.status.as_u16()))
    }

    /// Whether the server publishes OAuth metadata.
    async fn offers_oauth(&self, refusal: &Refusal) -> bool {
        if refusal.challenge.resource_metadata.is_some() {
            return true;
        }
        let resource = "/.well-known/oauth-protected-resource";
        let paths =
            [&format!("{resource}{}", self.endpoint.url.path()), resource, "/.well-known/oauth-authorization-server"];
        for url in paths.into_iter().filter_map(|path| self.endpoint.url.join(path).ok()) {
            if let Ok(mut response) = self.client.get(url).timeout(DIAGNOSIS_TIMEOUT).send().await
                && self
                    .body(&mut response)
                    .await
                    .is_ok_and(|body| body.contains("authorization_") || body.contains("\"resource\""))
            {
                return true;
            }
        }
        false
    }
}

/// Sends `request`, and waits while no connection can be opened for want of a file handle.
async fn send_patiently(request: RequestBuilder) -> reqwest::Result<Response> {
    let started = Instant::now();
    loop {
        let Some(copy) = request.try_clone() else { return request.send().await };
        match copy.send().await {
            Err(error) if error.is_connect() && lacks_handles(&error) && started.elapsed() < HANDLE_PATIENCE => {
                tokio::time::sleep(HANDLE_PAUSE).await;
            }
            outcome => return outcome,
        }
    }
}

/// Whether the process, or the system, has too many files open. Unix has the same two numbers for that everywhere.
fn lacks_handles(error: &reqwest::Error) -> bool {
    cfg!(unix)
        && matches!(http::cause_of::<std::io::Error>(error).and_then(std::io::Error::raw_os_error), Some(23 | 24))
}

/// What the body of a failure says, as JSON-RPC, OAuth and web frameworks put it, or as plain text.
pub fn message_in(body: &str) -> Option<String> {
    let Ok(parsed) = serde_json::from_str::<Value>(body) else {
        return Some(body.trim().to_owned()).filter(|text| !text.is_empty() && !text.starts_with('<'));
    };
    let places = ["/error/message", "/error_description", "/message", "/detail", "/error"];
    places.into_iter().find_map(|place| parsed.pointer(place)?.as_str().map(str::to_owned))
}

pub fn header_text(response: &Response, name: &str) -> Option<String> {
    Some(response.headers().get(name)?.to_str().ok()?.to_owned())
}

pub fn is_event_stream(response: &Response) -> bool {
    header_text(response, "content-type").is_some_and(|kind| kind.to_lowercase().starts_with("text/event-stream"))
}

/// Sets a header, unless HTTP cannot carry it.
pub fn set_header(headers: &mut HeaderMap, name: &str, value: &str) {
    if let (Ok(name), Ok(value)) = (header::HeaderName::try_from(name), value.parse()) {
        headers.insert(name, value);
    }
}
