//! Finding a server in the MCP registry. An entry has no signature, so its pack is unsigned.

use std::collections::BTreeSet;
use std::path::Path;

use serde_json::Value;
use url::Url;

use super::{registry_entry, short_name};
use crate::error::{Code, Error, Result};
use crate::manifest::Name;
use crate::source::{Fetched, Fetcher, Package, Source, download};
use crate::sys::{Env, http, json};
use crate::text;

const OFFICIAL: &str = "https://registry.modelcontextprotocol.io";
const VARIABLE: &str = "AGENT_PACK_MCP_REGISTRY";
const MAX_ENTRY_BYTES: u64 = 1 << 20;
const MAX_PAGE_BYTES: u64 = 16 << 20;
const MAX_PAGES: usize = 200;
const OFFICIAL_META: &str = "io.modelcontextprotocol.registry/official";

/// A server that a search has found, and that can be added.
pub struct ListedServer {
    /// `NAMESPACE/NAME`.
    pub full_name: String,
    /// The name that its pack would have.
    pub name: Name,
    pub version: String,
    pub description: String,
}

/// The address of the registry that this machine is set up with.
pub fn address(env: &Env) -> &str {
    env.var(VARIABLE).unwrap_or(OFFICIAL)
}

/// The list of servers of the registry at `base`.
fn list_at(base: &str) -> Result<Url> {
    let servers =
        Url::parse(&format!("{}/v0.1/servers", base.trim_end_matches('/'))).ok().filter(http::is_private_channel);
    servers.ok_or_else(|| Error::new(Code::Usage, "the MCP registry's address must be an https URL"))
}

/// The first page of the servers whose full name holds `part`. The registry looks at nothing but names.
pub fn find(fetcher: &Fetcher<'_>, part: &str) -> Result<Vec<ListedServer>> {
    let mut query = list_at(address(fetcher.env))?;
    query.query_pairs_mut().extend_pairs([("search", part), ("version", "latest"), ("limit", "100")]);
    let page = json::value(&text::decode_lossy(&download::ask(fetcher, &query, MAX_PAGE_BYTES)?)).unwrap_or_default();
    let servers = page["servers"].as_array();
    let servers = servers.ok_or_else(|| Error::new(Code::Source, "its answer is not JSON with `servers`"))?;
    let read = |one: &Value| {
        let (entry, status) = (&one["server"], &one["_meta"][OFFICIAL_META]["status"]);
        let full_name = entry["name"].as_str().filter(|name| name.contains('/'))?;
        // A name such as `a/b?registry=…` would mean more than a name after `mcp:`.
        let reads_back = matches!(Source::remote(&format!("mcp:{full_name}")), Some(Ok(Source::Mcp(read))) if read.name == full_name);
        let warning = if status == "deprecated" { "(deprecated) " } else { "" };
        (reads_back && status != "deleted" && registry_entry::can_run(entry)).then_some(ListedServer {
            full_name: full_name.to_owned(),
            name: short_name(full_name)?,
            version: entry["version"].as_str()?.to_owned(),
            description: format!("{warning}{}", entry["description"].as_str().unwrap_or_default()),
        })
    };
    Ok(servers.iter().filter_map(read).collect())
}

pub fn fetch(fetcher: &Fetcher<'_>, package: &Package) -> Result<Fetched> {
    let servers = list_at(package.registry.as_ref().map_or(address(fetcher.env), Url::as_str))?;
    let name =
        if package.name.contains('/') { package.name.clone() } else { search(fetcher, &servers, &package.name)? };
    let wanted = package.version.as_deref().unwrap_or("latest");
    let address =
        Url::parse(&format!("{servers}/{}/versions/{}", http::percent_encode(&name), http::percent_encode(wanted)))?;
    let answer = get(fetcher, &address, MAX_ENTRY_BYTES, "server").map_err(|error| match error.code {
        Code::NotFound => Error::new(Code::NotFound, format!("the MCP registry has no version `{wanted}` of {name}")),
        _ => error,
    })?;
    let (entry, version) = (&answer["server"], answer["server"]["version"].as_str().unwrap_or_default());
    if entry["name"] != *name
        || version.is_empty()
        || version.contains(['@', '?'])
        || !["latest", version].contains(&wanted)
    {
        return Err(Error::new(Code::Source, format!("the MCP registry's answer is not the entry for {name}")));
    }
    match answer["_meta"][OFFICIAL_META]["status"].as_str() {
        Some("deleted") => {
            let error = Error::new(Code::Revoked, format!("the MCP registry has withdrawn {name} {version}"));
            return Err(error.hint("that may mean malware; do not run it"));
        }
        Some("deprecated") => fetcher.progress.warn(&format!("the MCP registry marks {name} {version} as deprecated")),
        _ => {}
    }
    let files = registry_entry::pack(fetcher, &servers, entry, package.way.as_deref())?;
    Ok(Fetched::of(files, Source::Mcp(Package { name, version: Some(version.to_owned()), ..package.clone() })))
}

/// The JSON at `address`, which must have `key`.
fn get(fetcher: &Fetcher<'_>, address: &Url, limit: u64, key: &str) -> Result<Value> {
    let parse = |file: &Path| {
        let answer = json::value(&text::decode_lossy(&fs_err::read(file)?)).ok().filter(|it| it.get(key).is_some());
        answer.ok_or_else(|| Error::new(Code::Source, format!("the MCP registry's answer is not JSON with `{key}`")))
    };
    download::read(fetcher, address, limit, parse)
}

/// The full name of the one server that is called `short` in some namespace.
fn search(fetcher: &Fetcher<'_>, servers: &Url, short: &str) -> Result<String> {
    if fetcher.offline {
        return Err(Error::new(Code::Source, "offline, a server needs its full name").hint("write mcp:NAMESPACE/NAME"));
    }
    let (mut names, mut cursors, mut cursor) = (BTreeSet::new(), BTreeSet::new(), None::<String>);
    loop {
        let mut address = servers.clone();
        let query = [("search", short), ("version", "latest"), ("limit", "100")];
        address.query_pairs_mut().extend_pairs(query).extend_pairs(cursor.iter().map(|cursor| ("cursor", cursor)));
        let page = get(fetcher, &address, MAX_PAGE_BYTES, "servers")?;
        let listed = page["servers"].as_array().into_iter().flatten();
        let listed = listed.filter(|one| one["_meta"][OFFICIAL_META]["status"] != "deleted");
        names.extend(listed.filter_map(|one| one["server"]["name"].as_str().map(str::to_owned)));
        cursor = page["metadata"]["nextCursor"].as_str().filter(|next| !next.is_empty()).map(str::to_owned);
        match &cursor {
            None => break,
            Some(next) if cursors.insert(next.clone()) && cursors.len() < MAX_PAGES => {}
            Some(_) => {
                return Err(
                    Error::new(Code::TooLarge, "the MCP registry's list does not end").hint("write mcp:NAMESPACE/NAME")
                );
            }
        }
    }
    let (exact, similar): (Vec<_>, Vec<_>) = names.iter().partition(|name| name.ends_with(&format!("/{short}")));
    let listed = |names: &[&String]| text::join(names.iter().take(10).map(|name| format!("mcp:{name}")), ", ");
    match exact[..] {
        [only] => Ok(only.clone()),
        [] => {
            let error = Error::new(Code::NotFound, format!("the MCP registry has no server `{short}`"));
            Err(if similar.is_empty() { error } else { error.hint(format!("it has {}", listed(&similar))) })
        }
        _ => Err(Error::new(Code::Ambiguous, format!("{} publishers have a server `{short}`", exact.len()))
            .hint(format!("name one: {}", listed(&exact)))),
    }
}
