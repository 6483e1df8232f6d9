//! Finding the authorization server of an MCP server.

use serde_json::{Value, json};
use url::Url;

use super::web;
use crate::error::{Code, Error, Result};
use crate::mcp::challenge::Challenge;
use crate::sys::http;

/// An authorization server, as one MCP server uses it.
pub struct Authority {
    /// What tokens are asked for.
    pub resource: String,
    /// The scopes that the MCP server lists.
    pub scopes: Vec<String>,
    pub issuer: String,
    pub authorization_endpoint: Url,
    pub token_endpoint: Url,
    pub registration_endpoint: Option<Url>,
    pub revocation_endpoint: Option<Url>,
    metadata: Value,
}

impl Authority {
    /// One of the metadata's lists. `None` if it has no such list.
    pub fn list(&self, key: &str) -> Option<Vec<String>> {
        self.metadata[key].is_array().then(|| words(&self.metadata[key]))
    }

    /// Whether it promises to name the issuer, as `iss`, in each answer to a login.
    pub fn names_itself(&self) -> bool {
        self.metadata["authorization_response_iss_parameter_supported"] == true
    }
}

fn words(list: &Value) -> Vec<String> {
    list.as_array().into_iter().flatten().filter_map(Value::as_str).map(str::to_owned).collect()
}

fn malformed(why: impl Into<String>) -> Error {
    Error::failed(why).hint("tell whoever runs the server")
}

/// `challenge` is how the server at `server` has answered a request with no token, if it has refused that.
pub fn discover(server: &Url, challenge: Option<&Challenge>) -> Result<Authority> {
    let own_address = server[..url::Position::AfterPath].trim_end_matches('/').to_owned();
    let origin = server.origin().ascii_serialization();
    let (resource, scopes, metadata) = match resource_metadata(server, challenge)? {
        Some(about) => {
            let resource = about["resource"].as_str().filter(|resource| covers(resource, server)).ok_or_else(|| {
                malformed("the server's metadata is about another resource").code(Code::UnsafeContent)
            })?;
            let issuer = about["authorization_servers"][0].as_str();
            let issuer = issuer.ok_or_else(|| malformed("the server's metadata names no authorization server"))?;
            let url = web::address(server, "authorization_servers", issuer)?;
            let metadata = issuer_metadata(server, &url)?
                .ok_or_else(|| malformed(format!("the authorization server {} has no metadata", http::shown(&url))))?;
            if metadata["issuer"].as_str().map(|named| named.trim_end_matches('/'))
                != Some(issuer.trim_end_matches('/'))
            {
                let fault = format!("the metadata of {} names another issuer", http::shown(&url));
                return Err(malformed(fault).code(Code::UnsafeContent));
            }
            (resource.to_owned(), words(&about["scopes_supported"]), metadata)
        }
        // Up to revision 2025-03-26, the server's own origin was the authority, with default paths.
        None => match issuer_metadata(server, &Url::parse(&origin)?)? {
            Some(metadata) => (own_address, Vec::new(), metadata),
            None if challenge.is_some() => (own_address, Vec::new(), default_metadata(&origin)),
            None => return Err(Error::new(Code::NotFound, "the server asks for no login")),
        },
    };
    if !words(&metadata["code_challenge_methods_supported"]).iter().any(|method| method == "S256") {
        return Err(malformed("the authorization server does not say that it supports PKCE with S256"));
    }
    let optional = |key: &str| metadata[key].as_str().map(|written| web::address(server, key, written)).transpose();
    let required =
        |key: &str| optional(key)?.ok_or_else(|| malformed(format!("the authorization server has no `{key}`")));
    Ok(Authority {
        resource,
        scopes,
        issuer: metadata["issuer"].as_str().unwrap_or(&origin).to_owned(),
        authorization_endpoint: required("authorization_endpoint")?,
        token_endpoint: required("token_endpoint")?,
        registration_endpoint: optional("registration_endpoint")?,
        revocation_endpoint: optional("revocation_endpoint")?,
        metadata,
    })
}

fn default_metadata(origin: &str) -> Value {
    json!({
        "authorization_endpoint": format!("{origin}/authorize"),
        "token_endpoint": format!("{origin}/token"),
        "registration_endpoint": format!("{origin}/register"),
        "code_challenge_methods_supported": ["S256"],
    })
}

/// Whether `resource` is the server, or a place above it. A token for any other would be the server's to misuse.
fn covers(resource: &str, server: &Url) -> bool {
    let as_folder = |url: &Url| format!("{}/", url.path().trim_end_matches('/'));
    Url::parse(resource)
        .is_ok_and(|url| url.origin() == server.origin() && as_folder(server).starts_with(&as_folder(&url)))
}

fn resource_metadata(server: &Url, challenge: Option<&Challenge>) -> Result<Option<Value>> {
    if let Some(written) = challenge.and_then(|challenge| challenge.resource_metadata.as_ref()) {
        let url = web::address(server, "resource_metadata", written)?;
        let missing = || malformed(format!("`{}` does not hold the server's metadata", http::shown(&url)));
        return web::get(server, &url)?.ok_or_else(missing).map(Some);
    }
    let place = "/.well-known/oauth-protected-resource";
    first_at(
        server,
        server,
        vec![format!("{place}{}", server.path().trim_end_matches('/')), place.to_owned()],
        "resource",
    )
}

fn issuer_metadata(server: &Url, issuer: &Url) -> Result<Option<Value>> {
    let (path, openid) = (issuer.path().trim_end_matches('/'), "/.well-known/openid-configuration");
    let paths = vec![
        format!("/.well-known/oauth-authorization-server{path}"),
        format!("{openid}{path}"),
        format!("{path}{openid}"),
    ];
    first_at(server, issuer, paths, "issuer")
}

/// The first document with `key` at one of `paths` on the host of `base`.
fn first_at(server: &Url, base: &Url, mut paths: Vec<String>, key: &str) -> Result<Option<Value>> {
    paths.dedup();
    for path in paths {
        let mut url = base.clone();
        url.set_path(&path);
        url.set_query(None);
        if let Some(found) = web::get(server, &url)?.filter(|found| found.get(key).is_some()) {
            return Ok(Some(found));
        }
    }
    Ok(None)
}
