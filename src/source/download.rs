//! A file over HTTP, into the cache.

use std::cell::Cell;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use reqwest::blocking::Response;
use reqwest::header::{AUTHORIZATION, RETRY_AFTER};
use url::Url;

use super::Fetcher;
use super::retry::{self, FetchError};
use crate::error::{Code, Error, Flag, Result};
use crate::sys::{Digest, Dirs, Secret, http};

const MAX_REDIRECTS: usize = 10;
const ADVICE: &str = "check your connection and try again; `--offline` uses what was fetched before";

/// Where the cache keeps the file from `url`. The query, which may be a credential, is no part of the name.
pub fn cached(dirs: &Dirs, url: &Url) -> PathBuf {
    dirs.cache.join("bundles").join(format!("{}.pack", Digest::of(&url[..url::Position::AfterPath])))
}

/// Fails for a download that is not to be kept.
pub type Check<'a> = &'a dyn Fn(&Path) -> Result<()>;

/// Downloads `url` and returns the cached file, which is replaced only by a whole download that passes `check`.
pub fn fetch(fetcher: &Fetcher<'_>, url: &Url, limit: u64, check: Check<'_>) -> Result<PathBuf> {
    fetch_authorized(fetcher, url, limit, &|_| None, check)
}

/// Downloads `url`, and returns what `read` makes of the file. It is cached only if `read` succeeds.
///
/// The file is read before the cache takes it, since an address with another query may replace it there.
pub fn read<T>(fetcher: &Fetcher<'_>, url: &Url, limit: u64, read: impl Fn(&Path) -> Result<T>) -> Result<T> {
    let content = Cell::new(None);
    fetch(fetcher, url, limit, &|file| read(file).map(|read| content.set(Some(read))))?;
    content.into_inner().ok_or_else(|| Error::failed("the download was not read"))
}

/// The answer to a query, from one attempt. It is not cached, since the cache's names leave the query out.
pub fn ask(fetcher: &Fetcher<'_>, url: &Url, limit: u64) -> Result<Vec<u8>> {
    let mut body = Vec::new();
    let answered = follow(url, retry::idle_timeout(fetcher.env)?, &|_| None)
        .and_then(|mut response| save(fetcher, &mut response, &mut body, limit));
    answered.map(|()| body).map_err(|(FetchError::Permanent(error) | FetchError::Temporary(error, _))| error)
}

/// Gives the `Authorization` header for an address. It is asked again at each redirect.
pub type Authorize<'a> = &'a dyn Fn(&Url) -> Option<Secret>;

/// Like `fetch`, from a server that may want credentials.
#[tracing::instrument(name = "download", level = "debug", skip_all)]
pub fn fetch_authorized(
    fetcher: &Fetcher<'_>,
    url: &Url,
    limit: u64,
    authorize: Authorize<'_>,
    check: Check<'_>,
) -> Result<PathBuf> {
    let cached = cached(&fetcher.env.dirs, url);
    let address = format!("{}{}", url.origin().ascii_serialization(), url.path());
    if fetcher.offline {
        tracing::debug!(address, is_cached = cached.is_file(), "offline, so only the cache is read");
        return if cached.is_file() { check(&cached).map(|()| cached) } else { Err(super::not_cached()) };
    }
    let download = retry::with_retries(fetcher.progress, || {
        let mut response = follow(url, retry::idle_timeout(fetcher.env)?, authorize)?;
        let folder = cached.parent().unwrap_or(&cached);
        fs_err::create_dir_all(folder)?;
        let mut file = tempfile::Builder::new().prefix(".fetch-").tempfile_in(folder)?;
        let saved = save(fetcher, &mut response, &mut file, limit);
        fetcher.progress.fetch_ended();
        saved.map(|()| file)
    })?;
    check(download.path())?;
    let bytes = download.as_file().metadata()?.len();
    download.persist(&cached)?;
    tracing::debug!(address, bytes, cached = %cached.display(), "downloaded");
    Ok(cached)
}

/// Requests `url`, following redirects, but none from https to http.
fn follow(url: &Url, timeout: Duration, authorize: Authorize<'_>) -> Result<Response, FetchError> {
    let refusal = |message: String| {
        FetchError::Permanent(Error::new(Code::Source, message).hint("check the address in a browser"))
    };
    let mut url = url.clone();
    for _ in 0..=MAX_REDIRECTS {
        let mut request = http::client(&url, timeout)?.get(url.clone());
        if let Some(credentials) = authorize(&url) {
            request = request.header(AUTHORIZATION, credentials.expose());
        }
        let response = request.send().map_err(|why| {
            // With no network or no such host, a second try only delays the answer.
            let is_permanent = why.is_connect() && !why.is_timeout();
            let error = http::failure(why).code(Code::Source).flag_hint(Flag::Offline, ADVICE);
            if is_permanent { FetchError::Permanent(error) } else { FetchError::Temporary(error, None) }
        })?;
        let status = response.status();
        // Even the path of a redirect may be a signed token.
        tracing::debug!(host = url.host_str(), status = status.as_u16(), "the server answered");
        let answered = |code| Error::new(code, format!("the server answered {status}"));
        let header = |name: &str| response.headers().get(name).and_then(|said| said.to_str().ok());
        let code = match (http::redirect_target(&url, status, response.headers()), status.as_u16()) {
            (Some(next), _) if url.scheme() == "https" && next.scheme() != "https" => {
                return Err(refusal("the server redirects from https to an unencrypted address".into()));
            }
            (Some(next), _) => {
                url = next;
                continue;
            }
            (None, 200..=299) => return Ok(response),
            (None, 403 | 429) if header("x-ratelimit-remaining") == Some("0") => {
                return Err(rate_limited(header("x-ratelimit-reset")).into());
            }
            (None, 408 | 429 | 500 | 502..=504) => {
                let error = answered(Code::Source).flag_hint(Flag::Offline, "`--offline` uses what was fetched before");
                return Err(FetchError::Temporary(error, header(RETRY_AFTER.as_str()).and_then(http::retry_after)));
            }
            (None, 401 | 403) => Code::AccessDenied,
            (None, 404 | 410) => Code::NotFound,
            (None, _) => Code::Source,
        };
        return Err(answered(code).hint("check the address in a browser").into());
    }
    Err(refusal(format!("the server redirected more than {MAX_REDIRECTS} times")))
}

/// The error for a used-up allowance of requests, which starts again at `reset`, in seconds since 1970.
fn rate_limited(reset: Option<&str>) -> Error {
    let reset = reset.and_then(|seconds| jiff::Timestamp::from_second(seconds.parse().ok()?).ok());
    let when = reset.map_or("later".to_owned(), |reset| format!("after {}", reset.strftime("%H:%M UTC")));
    Error::new(Code::RateLimited, "the server's rate limit is used up").hint(format!("try again {when}"))
}

/// Writes the body to `file`, up to `limit` bytes, while reporting progress.
fn save(fetcher: &Fetcher<'_>, response: &mut Response, file: &mut impl Write, limit: u64) -> Result<(), FetchError> {
    let total = response.content_length();
    let mut received = 0;
    let mut chunk = vec![0; 64 << 10];
    loop {
        if total.unwrap_or(0).max(received) > limit {
            return Err(super::too_much_data(limit).into());
        }
        let count = response.read(&mut chunk).map_err(|why| {
            let has_stalled =
                why.get_ref().and_then(|inner| inner.downcast_ref()).is_some_and(reqwest::Error::is_timeout);
            let how = if has_stalled { "stalled" } else { "broke off" };
            FetchError::Temporary(
                Error::new(Code::Source, format!("the download {how} after {received} bytes"))
                    .flag_hint(Flag::Offline, ADVICE),
                None,
            )
        })?;
        if count == 0 {
            return Ok(());
        }
        file.write_all(&chunk[..count])?;
        received += count as u64;
        fetcher.progress.received(received, total);
    }
}
