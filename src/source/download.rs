//! A file over HTTP, into the cache.

use std::io::{Read, Write};
use std::path::PathBuf;
use std::time::Duration;

use reqwest::blocking::Response;
use url::Url;

use super::Fetcher;
use crate::sys::{Code, Digest, Dirs, Error, Result, files, http};

const MAX_REDIRECTS: usize = 10;
const PATIENCE: Duration = Duration::from_secs(30);

pub fn cached(dirs: &Dirs, url: &Url) -> PathBuf {
    dirs.cache.join("bundles").join(format!("{}.pack", Digest::of(&url[..url::Position::AfterPath])))
}

/// Returns the cached file, which is replaced only by a whole download.
pub fn fetch(fetcher: &Fetcher<'_>, url: &Url, limit: u64) -> Result<PathBuf> {
    let cached = cached(&fetcher.env.dirs, url);
    if fetcher.offline {
        return if cached.is_file() { Ok(cached) } else { Err(super::not_cached()) };
    }
    let mut response =
        follow(url).map_err(|error| if error.code == Code::Failed { error.code(Code::Source) } else { error })?;
    let saved = files::replace_with(&cached, |file| save(fetcher, &mut response, file, limit));
    fetcher.progress.fetch_ended();
    saved.map(|()| cached)
}

fn follow(url: &Url) -> Result<Response> {
    let mut url = url.clone();
    for _ in 0..MAX_REDIRECTS {
        let response = http::client(&url, PATIENCE)?.get(url.clone()).send().map_err(http::failure)?;
        match (http::redirect_target(&url, response.status(), response.headers()), response.status()) {
            (Some(next), _) if url.scheme() == "https" && next.scheme() != "https" => {
                return Err(Error::failed("the server redirects from https to an unencrypted address"));
            }
            (Some(next), _) => url = next,
            (None, status) if status.is_success() => return Ok(response),
            (None, status) => {
                let code = match status.as_u16() {
                    401 | 403 => Code::AccessDenied,
                    404 | 410 => Code::NotFound,
                    _ => Code::Source,
                };
                return Err(
                    Error::new(code, format!("the server answered {status}")).hint("check the address in a browser")
                );
            }
        }
    }
    Err(Error::failed(format!("the server redirected more than {MAX_REDIRECTS} times")))
}

fn save(fetcher: &Fetcher<'_>, response: &mut Response, file: &mut impl Write, limit: u64) -> Result<()> {
    let total = response.content_length();
    let mut received = 0;
    let mut chunk = vec![0; 64 << 10];
    loop {
        if total.unwrap_or(0).max(received) > limit {
            return Err(super::too_much_data(limit));
        }
        let count = response.read(&mut chunk).map_err(|why| {
            Error::new(Code::Source, format!("the download broke off after {received} bytes"))
                .cause(why.kind())
                .hint("try again")
        })?;
        if count == 0 {
            return Ok(());
        }
        file.write_all(&chunk[..count])?;
        received += count as u64;
        fetcher.progress.received(received, total);
    }
}
