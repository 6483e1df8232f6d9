//! HTTP requests to one origin, and what a refusal means.

use std::time::{Duration, Instant};

use reqwest::header::{self, HeaderMap};
use reqwest::{Client, Method, Response, StatusCode};
use serde_json::Value;
use url::Url;

use crate::error::Result;
use crate::mcp::launch::Endpoint;
use crate::mcp::message::MAX_BYTES;
use crate::mcp::verdict::{Failure, Verdict};
use crate::sys::{Secret, http, secret};
use crate::text;

const MAX_REDIRECTS: usize = 5;
/// A shorter secret would match anywhere in a body.
const SHORTEST_REDACTED: usize = 6;
/// The time limit for what only helps to explain a refusal.
const DIAGNOSIS_TIMEOUT: Duration = Duration::from_secs(3);

/// An HTTP client that is bound to one server's endpoint.
pub struct Http {
    client: Client,
    pub endpoint: Endpoint,
    pub secrets: Vec<Secret>,
}

/// An answer that is not a success.
pub struct Refusal {
    pub status: StatusCode,
    /// The `WWW-Authenticate` header.
    challenge: String,
    pub body: String,
}

impl Http {
    pub fn new(endpoint: Endpoint, secrets: Vec<Secret>) -> Result<Self> {
        Ok(Self { client: http::streaming_client(&endpoint.url)?, endpoint, secrets })
    }

    /// Sends a request with the endpoint's headers, which therefore never leave its origin.
    pub async fn send(
        &self,
        method: Method,
        url: &Url,
        headers: HeaderMap,
        body: Option<&str>,
    ) -> Result<Response, Failure> {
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
            let started = Instant::now();
            let response = request.headers(own).send().await.map_err(|error| self.unreachable(error))?;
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
        let error = http::failure(error);
        let cause = error.causes.last().unwrap_or(&error.message);
        Failure::new(
            Verdict::Unreachable,
            format!("cannot reach {}: {cause}", self.endpoint.url.origin().ascii_serialization()),
        )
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
        let challenge = header_text(&response, header::WWW_AUTHENTICATE.as_str()).unwrap_or_default();
        let body = tokio::time::timeout(DIAGNOSIS_TIMEOUT, self.body(&mut response))
            .await
            .ok()
            .and_then(Result::ok)
            .unwrap_or_default();
        // Some servers repeat the credential that they turn down.
        let secrets: Vec<_> =
            self.secrets.iter().filter(|secret| secret.expose().len() >= SHORTEST_REDACTED).cloned().collect();
        Refusal { status: response.status(), challenge, body: secret::redact(&body, &secrets) }
    }

    /// Works out what a refusal means.
    pub async fn judge(&self, refusal: &Refusal) -> Failure {
        let body = refusal.body.to_lowercase();
        let names_the_host = body
            .split(|character: char| !character.is_ascii_alphabetic())
            .any(|word| matches!(word, "host" | "origin"));
        let host = self.endpoint.url.authority();
        let (verdict, meaning) = match refusal.status.as_u16() {
            401 if !self.secrets.is_empty() => (Verdict::Unauthorized, "the server refused the credential".to_owned()),
            401 if self.offers_oauth(refusal).await => {
                (Verdict::NeedsLogin, "the server wants an OAuth login".to_owned())
            }
            401 => (Verdict::Unauthorized, "the server wants a credential, and the pack sends none".to_owned()),
            421 => (Verdict::HostRejected, format!("the server does not accept the host name {host}")),
            403 if refusal.challenge.is_empty() && names_the_host => {
                (Verdict::HostRejected, format!("the server does not accept the host name {host}"))
            }
            403 => (Verdict::Unauthorized, "the server denies access".to_owned()),
            408 | 429 | 500.. => (Verdict::Unreachable, "the server is not serving".to_owned()),
            _ => (Verdict::NotMcp, "the server does not take MCP requests at this path".to_owned()),
        };
        let said = serde_json::from_str::<Value>(&refusal.body)
            .ok()
            .and_then(|body| body["error"]["message"].as_str().map(|said| secret::redact(said, &self.secrets)));
        let said = said.map(|said| format!(": {}", text::shorten(&said, 200))).unwrap_or_default();
        Failure::new(verdict, format!("{meaning} (HTTP {}{said})", refusal.status.as_u16()))
    }

    /// Whether the server publishes OAuth metadata.
    async fn offers_oauth(&self, refusal: &Refusal) -> bool {
        if refusal.challenge.contains("resource_metadata") {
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
