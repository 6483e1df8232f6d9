//! HTTP clients. They follow no redirect by themselves: each caller has its own rule.

use std::time::Duration;

use reqwest::StatusCode;
use reqwest::header::{HeaderMap, LOCATION};
use url::{Host, Url};

use crate::error::{Context, Error, Result};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);

/// A client for `url`'s origin that limits only the time to connect, as event streams need.
pub fn streaming_client(url: &Url) -> Result<reqwest::Client> {
    builder(url).build().context(|| "cannot set up HTTP")
}

/// A client for `url`'s origin. `timeout` limits each wait for data.
pub fn client(url: &Url, timeout: Duration) -> Result<reqwest::blocking::Client> {
    reqwest::blocking::ClientBuilder::from(builder(url)).timeout(timeout).build().context(|| "cannot set up HTTP")
}

fn builder(url: &Url) -> reqwest::ClientBuilder {
    // Installing fails only if it has been done before.
    #[expect(deprecated, reason = "ring has no post-quantum key exchange, but builds much sooner than AWS-LC")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    tracing::debug!(origin = %url.origin().ascii_serialization(), "opening an HTTP client");
    let mut builder = reqwest::Client::builder()
        .user_agent(concat!("agent-pack/", env!("CARGO_PKG_VERSION")))
        .redirect(reqwest::redirect::Policy::none())
        .connect_timeout(CONNECT_TIMEOUT);
    if is_loopback(url) {
        builder = builder.no_proxy();
        if url.scheme() == "http" {
            // Loading the system's roots takes time, and fails where there are none.
            builder = builder.tls_certs_only([]);
        }
    }
    builder
}

/// Whether `url` names this machine.
pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}

/// Whether a secret sent to `url` is hidden from the network.
pub fn is_private_channel(url: &Url) -> bool {
    url.scheme() == "https" || is_loopback(url)
}

/// Where the answer to a request for `url` leads, if it is a redirect.
pub fn redirect_target(url: &Url, status: StatusCode, headers: &HeaderMap) -> Option<Url> {
    url.join(headers.get(LOCATION).filter(|_| status.is_redirection())?.to_str().ok()?).ok()
}

/// How long a `Retry-After` header asks us to wait. It gives seconds or a date.
pub fn retry_after(header: &str) -> Option<Duration> {
    let said = header.trim();
    let by_date = || {
        let then = jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(said).ok()?;
        Some(then.duration_since(jiff::Timestamp::now()).try_into().unwrap_or_default())
    };
    said.parse().map(Duration::from_secs).ok().or_else(by_date)
}

/// A request's failure without its URL, whose query may hold a secret.
pub fn failure(error: reqwest::Error) -> Error {
    Error::from(error.without_url())
}

/// Encodes `text` so that it can stand anywhere in a path or a query.
pub fn percent_encode(text: &str) -> String {
    url::form_urlencoded::byte_serialize(text.as_bytes()).collect::<String>().replace('+', "%20")
}

/// Hides the `user:password@` part of every URL in `text`.
pub fn hide_credentials(text: &str) -> String {
    let mut parts = text.split("://");
    let mut hidden = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let authority = part.split(['/', ' ', '\n']).next().unwrap_or_default();
        hidden.push_str("://");
        hidden.push_str(authority.rfind('@').map_or(part, |at| &part[at + 1..]));
    }
    hidden
}

/// Hides the query of every URL in `text`. A URL is taken to run to the next blank.
pub fn hide_queries(text: &str) -> String {
    let hide = |word: &str| {
        let (scheme, rest) = word.split_once("://")?;
        let (address, query) = rest.split_once('?')?;
        let blank = &word[word.trim_end().len()..];
        // Here the `?` may be inside a password, so what comes before it is not safe either.
        let may_be_password = !address.contains('/') && query.contains('@');
        Some(if may_be_password {
            format!("{scheme}://***{blank}")
        } else {
            format!("{scheme}://{address}?***{blank}")
        })
    };
    text.split_inclusive(char::is_whitespace).map(|word| hide(word).unwrap_or_else(|| word.to_owned())).collect()
}
