//! The authorization code flow with PKCE, repeated while the server asks for further scopes.

use std::time::{Duration, Instant};

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use indexmap::IndexSet;
use sha2::{Digest, Sha256};
use url::Url;

use super::callback::{self, Callback, Query};
use super::discovery::{self, Authority};
use super::grant::Grant;
use super::registration::Client;
use crate::error::{Code, Error, Result};
use crate::mcp::challenge::Challenge;
use crate::mcp::knock;
use crate::mcp::launch::Endpoint;
use crate::sys::{Secret, http};
use crate::text;

const MAX_ROUNDS: usize = 3;
const OFFLINE: &str = "offline_access";
const POLL: Duration = Duration::from_millis(25);

/// What the pack and the command line say about a login.
#[derive(Clone)]
pub struct LoginSettings {
    pub client_id: Option<String>,
    pub client_secret: Option<Secret>,
    pub callback_port: Option<u16>,
    pub scopes: Vec<String>,
    /// How long the user may take.
    pub patience: Duration,
}

/// The person who logs in.
pub trait Visitor {
    /// Sends them to the authorization server's page.
    fn visit(&self, page: &Url);
    /// The address that their browser ended at, if they have pasted one since the last call.
    fn pasted(&self) -> Option<String>;
    fn warn(&self, message: &str);
}

/// Logs in to the server at `endpoint`. An `earlier` login at the same issuer gives its scopes, and a client that was given.
pub fn log_in(
    endpoint: &Endpoint,
    settings: &LoginSettings,
    earlier: Option<Grant>,
    visitor: &dyn Visitor,
) -> Result<Grant> {
    if !http::is_private_channel(&endpoint.url) {
        return Err(Error::new(Code::UnsafeContent, "the token would travel unencrypted")
            .hint("use the server's https address"));
    }
    let challenge = knock::challenge(endpoint, None)?;
    let authority = discovery::discover(&endpoint.url, challenge.as_ref())?;
    let earlier = earlier.filter(|earlier| earlier.issuer == authority.issuer);
    let challenged = challenge.as_ref().map(|challenge| &challenge.scopes);
    let first =
        [Some(&settings.scopes), challenged, Some(&authority.scopes)].into_iter().flatten().find(|it| !it.is_empty());
    let had = earlier.iter().flat_map(|earlier| earlier.scopes.iter().chain(&earlier.wanted_scopes));
    let mut scopes: IndexSet<_> = first.into_iter().flatten().chain(had).cloned().collect();
    // `offline_access` is never asked for alone, since that would take the place of the server's default scopes.
    if !scopes.is_empty() && authority.list("scopes_supported").is_some_and(|all| all.iter().any(|one| one == OFFLINE))
    {
        scopes.insert(OFFLINE.to_owned());
    }
    let (client, callback) = choose_client(&authority, settings, earlier)?;
    let mut round = 0;
    loop {
        round += 1;
        let grant = authorize(&authority, &client, &scopes, &callback, settings.patience, visitor)?;
        // The login is good even if the server cannot be asked just now.
        match knock::challenge(endpoint, Some(&grant.token()?)).ok().flatten() {
            Some(more) if round < MAX_ROUNDS && more.scopes.iter().any(|scope| !scopes.contains(scope)) => {
                scopes.extend(more.scopes)
            }
            Some(Challenge { error, description, .. }) => {
                let said = text::join(error.into_iter().chain(description).map(|said| format!(": {said}")), "");
                visitor.warn(&format!(
                    "the server does not take the new token{}",
                    text::shorten(&crate::sys::secret::redact_all(&said), 300)
                ));
                return Ok(grant);
            }
            None => return Ok(grant),
        }
    }
}

fn choose_client(
    authority: &Authority,
    settings: &LoginSettings,
    earlier: Option<Grant>,
) -> Result<(Client, Callback)> {
    let is_still_meant = |client: &Client| {
        client.is_given
            && settings.client_secret.is_none()
            && settings.client_id.as_ref().is_none_or(|id| *id == client.id)
    };
    let kept = earlier.map(|earlier| earlier.client).filter(is_still_meant);
    let registered = kept.as_ref().and_then(|client| Url::parse(&client.redirect_uri).ok());
    let registered_port = registered.filter(|uri| uri.host_str() == Some("localhost")).and_then(|uri| uri.port());
    let callback = Callback::open(settings.callback_port.or(registered_port))?;
    let redirect_uri = callback.redirect_uri.clone();
    let client = match (kept, &settings.client_id) {
        (Some(mut client), _) => {
            client.redirect_uri = redirect_uri;
            client
        }
        (None, Some(id)) => Client::given(authority, id, settings.client_secret.as_ref(), redirect_uri),
        (None, None) => Client::register(authority, redirect_uri)?,
    };
    Ok((client, callback))
}

fn random() -> Result<String> {
    let mut bytes = [0; 32];
    getrandom::fill(&mut bytes)?;
    Ok(URL_SAFE_NO_PAD.encode(bytes))
}

fn authorize(
    authority: &Authority,
    client: &Client,
    scopes: &IndexSet<String>,
    callback: &Callback,
    patience: Duration,
    visitor: &dyn Visitor,
) -> Result<Grant> {
    let (state, verifier) = (random()?, Secret::new(random()?));
    let mut page = authority.authorization_endpoint.clone();
    let parameters = [
        ("response_type", "code"),
        ("client_id", &client.id),
        ("redirect_uri", &client.redirect_uri),
        ("state", &state),
        ("code_challenge", &URL_SAFE_NO_PAD.encode(Sha256::digest(verifier.expose()))),
        ("code_challenge_method", "S256"),
        ("resource", &authority.resource),
        ("scope", &text::join(scopes, " ")),
        // OpenID Connect gives a refresh token only then.
        ("prompt", if scopes.contains(OFFLINE) { "consent" } else { "" }),
    ];
    page.query_pairs_mut().extend_pairs(parameters.into_iter().filter(|(_, value)| !value.is_empty()));
    visitor.visit(&page);
    let code = code_in(wait(callback, &state, patience, visitor)?, authority)?;
    Grant::redeem(authority, client.clone(), scopes.iter().cloned().collect(), &code, &verifier)
}

fn wait(callback: &Callback, state: &str, patience: Duration, visitor: &dyn Visitor) -> Result<Query> {
    let deadline = Instant::now() + patience;
    while Instant::now() < deadline {
        let pasted =
            visitor.pasted().filter(|line| !line.trim().is_empty()).map(|line| callback::query_of(&line, state));
        match (callback.poll(state), pasted) {
            (Some(query), _) | (_, Some(Some(query))) => return Ok(query),
            (_, Some(None)) => visitor.warn("that is not the address that this login ended at; paste the whole of it"),
            (None, None) => std::thread::sleep(POLL),
        }
    }
    Err(Error::failed(format!("nobody logged in within {} s", patience.as_secs())).hint("`--timeout` gives longer"))
}

/// The authorization code in `answer`. The issuer is checked first, so that another server's error is not shown.
fn code_in(mut answer: Query, authority: &Authority) -> Result<Secret> {
    if answer.get("iss").map_or(authority.names_itself(), |issuer| *issuer != authority.issuer) {
        return Err(Error::new(
            Code::UnsafeContent,
            "the answer does not come from the authorization server that was asked",
        ));
    }
    let said = text::join(["error", "error_description"].iter().filter_map(|key| answer.get(*key)), ": ");
    let code = answer.remove("code").filter(|_| said.is_empty());
    code.map(Secret::new)
        .ok_or_else(|| Error::new(Code::AccessDenied, "the login was refused").cause(text::shorten(&said, 300)))
}
