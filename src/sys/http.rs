//! HTTP clients. They follow no redirect by themselves: each caller has its own rule.

use std::net::IpAddr;
use std::time::Duration;

use reqwest::header::{HeaderMap, LOCATION};
use reqwest::{Certificate, StatusCode};
use url::{Host, Url};

use crate::error::{Context, Error, Result};
use crate::{files, text};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);
/// The variable that names a PEM file of further roots. The agents follow it, so their users have set it.
const EXTRA_ROOTS: &str = "NODE_EXTRA_CA_CERTS";
const MAX_ROOTS_BYTES: u64 = 16 << 20;

/// A client for `url`'s origin that limits only the time to connect, as event streams need.
pub fn streaming_client(url: &Url) -> Result<reqwest::Client> {
    builder(url).build().context(|| "cannot set up HTTP")
}

/// A client for `url`'s origin. `timeout` limits each wait for data.
pub fn client(url: &Url, timeout: Duration) -> Result<reqwest::blocking::Client> {
    reqwest::blocking::ClientBuilder::from(builder(url)).timeout(timeout).build().context(|| "cannot set up HTTP")
}

/// The cryptography for all of our TLS.
pub fn crypto() -> rustls::crypto::CryptoProvider {
    #[expect(deprecated, reason = "ring has no post-quantum key exchange, but builds much sooner than AWS-LC")]
    rustls::crypto::ring::default_provider()
}

fn builder(url: &Url) -> reqwest::ClientBuilder {
    // Installing fails only if it has been done before.
    let _ = crypto().install_default();
    tracing::debug!(origin = %url.origin().ascii_serialization(), "opening an HTTP client");
    let mut builder = reqwest::Client::builder()
        .user_agent(concat!("agent-pack/", env!("CARGO_PKG_VERSION")))
        .redirect(reqwest::redirect::Policy::none())
        .connect_timeout(CONNECT_TIMEOUT);
    if is_loopback(url) {
        builder = builder.no_proxy();
    }
    if is_loopback(url) && url.scheme() == "http" {
        // Loading the system's roots takes time, and fails where there are none.
        return builder.tls_certs_only([]);
    }
    // As in Node.js, a file that cannot be read is passed over. A certificate error then says so.
    match extra_roots() {
        Ok(roots) if !roots.is_empty() => builder.tls_certs_merge(roots),
        _ => builder,
    }
}

fn extra_roots() -> Result<Vec<Certificate>> {
    let Some(path) = std::env::var_os(EXTRA_ROOTS).filter(|path| !path.is_empty()) else { return Ok(Vec::new()) };
    Ok(Certificate::from_pem_bundle(&files::read_regular(path.as_ref(), MAX_ROOTS_BYTES)?)?)
}

/// The first error of this type among the reasons for `error`.
pub fn cause_of<'a, E: std::error::Error + 'static>(error: &'a (dyn std::error::Error + 'static)) -> Option<&'a E> {
    // An I/O error's `source` passes over the error that it wraps.
    let wrapped = error.downcast_ref::<std::io::Error>().and_then(|io| io.get_ref()).map(|inner| inner as _);
    error.downcast_ref().or_else(|| cause_of(wrapped.or(error.source())?))
}

/// Whether `address` is this machine's, or one that the internet cannot reach.
pub fn is_internal_address(address: IpAddr) -> bool {
    match address.to_canonical() {
        IpAddr::V4(address) => {
            let [first, second, ..] = address.octets();
            let is_shared = first == 100 && (64..128).contains(&second);
            address.is_loopback() || address.is_private() || address.is_link_local() || first == 0 || is_shared
        }
        IpAddr::V6(address) => {
            address.is_loopback()
                || address.is_unspecified()
                || address.is_unique_local()
                || address.is_unicast_link_local()
        }
    }
}

/// The same for the host of `url`.
fn is_internal(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(address)) => is_internal_address(address.into()),
        Some(Host::Ipv6(address)) => is_internal_address(address.into()),
        Some(Host::Domain(name)) => {
            let last = name.trim_end_matches('.').rsplit('.').next().unwrap_or_default();
            !name.contains('.') || ["localhost", "local", "internal"].contains(&last)
        }
        None => true,
    }
}

/// Why `url` is not followed when the server at `named_by` names it. It completes "`url`, which …".
pub fn refusal_to_follow(named_by: &Url, url: &Url) -> Option<&'static str> {
    let is_local_http = url.scheme() == "http" && is_loopback(url) && is_loopback(named_by);
    let is_link_local = matches!(url.host(), Some(Host::Ipv4(address)) if address.is_link_local());
    if url.scheme() != "https" && !is_local_http {
        Some("is not an https address")
    } else if !url.username().is_empty() || url.password().is_some() {
        Some("holds credentials")
    } else if url.host() != named_by.host() && (is_link_local || (is_internal(url) && !is_internal(named_by))) {
        Some("is a private address")
    } else {
        None
    }
}

/// `url` for a message: with no credentials and no query.
pub fn shown(url: &Url) -> String {
    text::shorten(&hide_credentials(&url[..url::Position::AfterPath]), 200).into_owned()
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
    let is_untrusted = matches!(cause_of(&error), Some(rustls::Error::InvalidCertificate(_)));
    let error = Error::from(error.without_url());
    match is_untrusted.then(extra_roots) {
        None => error,
        Some(Ok(_)) => error
            .hint(format!("if a private authority issued its certificate, name that one's PEM file in {EXTRA_ROOTS}")),
        Some(Err(why)) => error.hint(format!("the file in {EXTRA_ROOTS} is not used: {why}")),
    }
}

/// The `failure` of a request to `url` that got no answer.
pub fn cannot_reach(url: &url::Url, error: reqwest::Error) -> Error {
    failure(error).within(format!("cannot reach {}", url.origin().ascii_serialization()))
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

#[cfg(test)]
mod tests {
    #[test]
    fn a_server_cannot_send_us_into_a_private_network() {
        let cases = [
            ("https://mcp.test", "https://login.test", true),
            ("https://mcp.test", "http://login.test", false),
            ("https://mcp.test", "file:///etc/passwd", false),
            ("https://mcp.test", "https://ann:x@login.test", false),
            ("https://mcp.test", "http://127.0.0.1", false),
            ("https://mcp.test", "https://2130706433", false),
            ("https://mcp.test", "https://[::ffff:10.0.0.1]", false),
            ("https://mcp.test", "https://localhost.", false),
            ("https://mcp.test", "https://db.internal", false),
            ("https://10.0.0.1", "https://10.0.0.2", true),
            ("https://10.0.0.1", "https://169.254.0.1", false),
            ("http://localhost:1", "http://127.0.0.1:2", true),
            ("http://localhost:1", "http://10.0.0.2", false),
        ];
        for (named_by, url, is_followed) in cases {
            let refusal = super::refusal_to_follow(&named_by.parse().unwrap(), &url.parse().unwrap());
            assert_eq!(refusal.is_none(), is_followed, "{url}");
        }
    }
}
