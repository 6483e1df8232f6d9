//! Requests to the addresses that a server's metadata names.

use std::io::Read;
use std::time::Duration;

use reqwest::StatusCode;
use reqwest::blocking::{RequestBuilder, Response};
use reqwest::header::{ACCEPT, CONTENT_TYPE};
use serde_json::Value;
use url::Url;

use crate::error::{Code, Error, Result};
use crate::sys::{http, secret};
use crate::text;

const TIMEOUT: Duration = Duration::from_secs(30);
const MAX_BYTES: u64 = 1 << 20;
const MAX_REDIRECTS: usize = 3;

/// An answer, whose body is null unless it is a JSON object.
pub struct Answer {
    pub status: StatusCode,
    pub body: Value,
}

impl Answer {
    /// The error for an answer that is no success, with the server's own words.
    pub fn refusal(&self, what: &str) -> Error {
        let said = ["error", "error_description"].into_iter().filter_map(|key| self.body[key].as_str());
        let said = text::join([self.status.as_str()].into_iter().chain(said), ": ");
        Error::failed(format!("the authorization server refused {what}"))
            .cause(format!("HTTP {}", text::shorten(&secret::redact_all(&said), 300)))
    }
}

/// `written`, if the MCP server at `server` may send us there. `what` is its key in the metadata.
pub fn address(server: &Url, what: &str, written: &str) -> Result<Url> {
    let refused = |why: String| Error::new(Code::UnsafeContent, why).hint("tell whoever runs the server");
    let url = Url::parse(written).map_err(|_| refused(format!("the server's `{what}` is not an address")))?;
    match http::refusal_to_follow(server, &url) {
        Some(why) => Err(refused(format!("the server's `{what}` is `{}`, which {why}", http::shown(&url)))),
        None => Ok(url),
    }
}

/// The JSON object at `url`. `None` if there is none.
pub fn get(server: &Url, url: &Url) -> Result<Option<Value>> {
    let mut url = url.clone();
    for _ in 0..=MAX_REDIRECTS {
        let response = send(&url, http::client(&url, TIMEOUT)?.get(url.clone()))?;
        if let Some(next) = http::redirect_target(&url, response.status(), response.headers()) {
            url = address(server, "Location", next.as_str())?;
            continue;
        }
        let answer = read(&url, response)?;
        if answer.status.is_server_error() || answer.status == StatusCode::TOO_MANY_REQUESTS {
            return Err(
                Error::failed(format!("`{}` answered {}", http::shown(&url), answer.status)).hint("try again later")
            );
        }
        return Ok(Some(answer.body).filter(|body| answer.status.is_success() && body.is_object()));
    }
    Ok(None)
}

/// Posts `body`, and follows no redirect, since it may hold a secret.
pub fn post(url: &Url, kind: &str, body: String, basic: Option<(String, String)>) -> Result<Answer> {
    let mut request = http::client(url, TIMEOUT)?.post(url.clone()).header(CONTENT_TYPE, kind).body(body);
    if let Some((user, password)) = basic {
        request = request.basic_auth(user, Some(password));
    }
    read(url, send(url, request)?)
}

fn send(url: &Url, request: RequestBuilder) -> Result<Response> {
    // The limit is on the whole exchange, so that a server that trickles cannot hold a login's lock.
    let sent = request.header(ACCEPT, "application/json").timeout(TIMEOUT).send();
    sent.map_err(|why| http::cannot_reach(url, why))
}

fn read(url: &Url, response: Response) -> Result<Answer> {
    let (status, mut bytes) = (response.status(), Vec::new());
    tracing::debug!(origin = %url.origin().ascii_serialization(), status = status.as_u16(), "the server answered");
    response.take(MAX_BYTES + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > MAX_BYTES && status.is_success() {
        return Err(Error::new(
            Code::TooLarge,
            format!("the answer from `{}` is over the limit of 1 MiB", http::shown(url)),
        ));
    }
    let body = serde_json::from_str(&text::decode_lossy(&bytes)).ok().filter(Value::is_object);
    Ok(Answer { status, body: body.unwrap_or_default() })
}
