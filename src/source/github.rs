//! Asking GitHub's API for an account's signing keys.

use url::Url;

use super::{Fetcher, download};
use crate::bundle::PublicKey;
use crate::error::{Code, Context as _, Error, Result};
use crate::process;
use crate::sys::{Env, Secret, http};

const MAX_KEY_LIST_BYTES: u64 = 1 << 20;

/// The ed25519 keys that a GitHub account has published for signing.
pub fn signing_keys(fetcher: &Fetcher<'_>, account: &str) -> Result<Vec<PublicKey>> {
    if account.is_empty() || !account.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-') {
        return Err(Error::new(Code::Usage, format!("`{account}` is not a GitHub account's name")));
    }
    let base = fetcher.env.var("GITHUB_API_URL").unwrap_or("https://api.github.com").trim_end_matches('/');
    let url = Url::parse(&format!("{base}/users/{account}/ssh_signing_keys?per_page=100"))?;
    if !http::is_private_channel(&url) {
        return Err(Error::new(Code::Source, "keys are fetched only over https").hint("check GITHUB_API_URL"));
    }
    let token = token(fetcher.env, &url).map(|token| Secret::new(format!("Bearer {token}")));
    let authorize = |asked: &Url| token.clone().filter(|_| asked.origin() == url.origin());
    let advise = |error: Error| match (error.code, &token) {
        (Code::RateLimited, None) => {
            error.hint("GitHub allows more with a token: set GH_TOKEN, or run `gh auth login`")
        }
        (Code::AccessDenied, Some(_)) => error.hint("GitHub refused your token; check GH_TOKEN and `gh auth status`"),
        _ => error,
    };
    let file = download::fetch_authorized(fetcher, &url, MAX_KEY_LIST_BYTES, &authorize, &|_| Ok(()));
    let file = file.map_err(advise).context(|| format!("cannot get the signing keys of {account}"))?;
    let listed: Vec<serde_json::Value> = serde_json::from_slice(&fs_err::read(file)?)
        .context(|| format!("the answer about {account} is not a list of keys"))?;
    let keys: Vec<_> = listed.iter().filter_map(|listed| PublicKey::parse(listed["key"].as_str()?).ok()).collect();
    if keys.is_empty() {
        return Err(Error::new(Code::NotFound, format!("{account} has published no ed25519 signing key"))
            .hint("on GitHub it must be added as a signing key, not only for authentication")
            .hint(format!("to trust what its repositories sign in CI, give `github.com/{account}`")));
    }
    Ok(keys)
}

/// The user's token for the API at `url`: from the environment, or else from `gh`.
fn token(env: &Env, url: &Url) -> Option<String> {
    let given = ["GH_TOKEN", "GITHUB_TOKEN"].into_iter().find_map(|name| env.var(name));
    let from_gh = || {
        let host = url.host_str()?.trim_start_matches("api.");
        let asked =
            process::output(process::command(env.which("gh")?).args(["auth", "token", "--hostname", host])).ok()?;
        String::from_utf8(asked.stdout).ok().filter(|_| asked.status.success())
    };
    given.map(str::to_owned).or_else(from_gh).map(|token| token.trim().to_owned()).filter(|token| !token.is_empty())
}
