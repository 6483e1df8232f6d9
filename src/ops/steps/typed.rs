//! What the user has typed as a source, where that is an MCP server and no pack: a snippet, an endpoint, or a package
//! with arguments. Each becomes a source that holds no credential.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use url::{Host, Url};

use super::shorthand::Shorthand;
use crate::error::{Code, Error, Result};
use crate::files;
use crate::import::server_entry::{self, Definition, ServerEntry};
use crate::install::Context;
use crate::manifest::{MAX_BYTES, Name, Transport};
use crate::mcp::{Endpoint, knock};
use crate::source::{Package, Source};
use crate::state::Request;
use crate::sys::Secret;
use crate::text;

const SNIPPET_ENDINGS: [&str; 4] = ["json", "jsonc", "toml", "txt"];

/// A server's entry, as the command line gives it.
#[derive(Clone, Debug, Default)]
pub struct TypedServer {
    pub name: String,
    pub entry: Value,
    pub secret_names: Vec<String>,
    /// The values of those secrets, as far as they were given.
    pub secrets: BTreeMap<String, Secret>,
}

/// One request, and what came with it.
pub struct Typed {
    pub request: Request,
    pub secrets: BTreeMap<String, Secret>,
    /// Whether the request itself spells the pack out.
    pub is_written_out: bool,
    /// Set if it was typed as `OWNER/REPO`.
    shorthand: Option<Shorthand>,
}

impl Typed {
    fn plain(request: Request) -> Self {
        Self { request, secrets: BTreeMap::new(), is_written_out: false, shorthand: None }
    }

    /// Adds to a failure to fetch it what else may have been meant.
    pub fn explain(&self, error: Error) -> Error {
        match &self.shorthand {
            Some(shorthand) => shorthand.explain(error),
            None => error,
        }
    }

    pub fn of(context: &Context<'_>, server: &TypedServer, has_blanks: bool) -> Result<Self> {
        let definition = server.read(context, has_blanks)?;
        let request = Request::of(definition.source()?)?;
        Ok(Self { secrets: definition.secrets, is_written_out: true, ..Self::plain(request) })
    }
}

impl TypedServer {
    fn read(&self, context: &Context<'_>, has_blanks: bool) -> Result<Definition> {
        let Self { name, entry, secret_names, secrets } = self;
        let mut definition = ServerEntry {
            name,
            value: entry,
            folder: &context.env.cwd,
            secret_names,
            has_blanks,
            has_plain_dollars: false,
        }
        .read()?;
        definition.secrets.extend(secrets.clone());
        for part in &definition.left_out {
            context.progress.warn(&format!("left out: {}: {}", part.name, part.reason));
        }
        Ok(definition)
    }
}

/// The requests that `typed` stands for. `launch` is how to start a package that is a server. Of a snippet's servers,
/// only the `picked` are taken, if any are.
pub fn read_source(
    context: &Context<'_>,
    typed: &str,
    launch: Option<&TypedServer>,
    picked: &[String],
    alias: Option<&Name>,
) -> Result<Vec<Typed>> {
    let source = Source::parse(typed, context.env).ok();
    let snippet = match &source {
        _ if typed == "-" => Some(("the input".to_owned(), read_input()?)),
        Some(Source::Bundle(path))
            if path.extension().is_some_and(|it| SNIPPET_ENDINGS.iter().any(|ending| it == *ending)) =>
        {
            Some((context.env.show(path), files::read_text(path, MAX_BYTES)?))
        }
        _ => None,
    };
    if let Some((file, text)) = snippet {
        let mut entries = server_entry::in_snippet(&file, &text)?;
        if let Some(missing) = picked.iter().find(|name| entries.iter().all(|(known, _)| known != *name)) {
            return Err(Error::new(Code::NotFound, format!("{file} has no server `{missing}`")));
        }
        entries.retain(|(name, _)| picked.is_empty() || picked.contains(name));
        let read = |(name, entry): (String, Value)| {
            let name = alias.map_or(name, Name::to_string);
            Typed::of(context, &TypedServer { name, entry, ..TypedServer::default() }, true)
        };
        let (mut read, mut faults) = (entries.into_iter().map(read).collect::<Vec<_>>(), Vec::new());
        if read.iter().any(Result::is_ok) {
            faults.extend(read.extract_if(.., |one| one.is_err()).filter_map(Result::err));
        }
        faults.iter().for_each(|fault| context.progress.warn(&format!("left out: {fault}")));
        return read.into_iter().collect();
    }
    let one = match (source, launch) {
        (Some(Source::Npm(package)), Some(launch)) => with_launch(context, Source::Npm, package, launch)?,
        (Some(Source::Pypi(package)), Some(launch)) => with_launch(context, Source::Pypi, package, launch)?,
        (_, Some(_)) => {
            return Err(Error::new(Code::Usage, "arguments, `--env` and `--secret` are for a package of npm or PyPI")
                .hint("other packs take `--option`; `pack mcp add` takes any command or URL"));
        }
        (source, None) => match source.and_then(|source| endpoint_at(context, typed, &source)).transpose()? {
            Some(url) => {
                let name = alias.map_or_else(|| name_of(&url), Name::to_string);
                Typed::of(
                    context,
                    &TypedServer { name, entry: json!({ "url": typed }), ..TypedServer::default() },
                    false,
                )?
            }
            None => match Shorthand::read(context, typed)? {
                Some(shorthand) => {
                    shorthand.refuse_misspelling(context)?;
                    let request = shorthand.request.clone();
                    Typed { shorthand: Some(shorthand), ..Typed::plain(request) }
                }
                None => Typed::plain(Request::typed(typed, context.env)?),
            },
        },
    };
    Ok(vec![one])
}

fn read_input() -> Result<String> {
    let mut bytes = Vec::new();
    std::io::Read::read_to_end(&mut std::io::Read::take(std::io::stdin(), MAX_BYTES + 1), &mut bytes)?;
    if bytes.len() as u64 > MAX_BYTES {
        return Err(files::too_large("the input".as_ref(), MAX_BYTES).into());
    }
    Ok(text::decode("the input", &bytes)?.into_owned())
}

fn with_launch(
    context: &Context<'_>,
    kind: fn(Package) -> Source,
    package: Package,
    launch: &TypedServer,
) -> Result<Typed> {
    let Definition { mut manifest, secrets, .. } = launch.read(context, false)?;
    manifest.name.clear();
    manifest.mcp.values_mut().for_each(|server| (server.command, server.declared_transport) = (None, None));
    let source = kind(Package { launch: Some(manifest.to_short_json()?.to_string()), ..package });
    Ok(Typed { secrets, ..Typed::plain(Request::of(source)?) })
}

/// Whether the path or the host is one that MCP servers usually have.
pub fn looks_like_endpoint(url: &Url) -> bool {
    let last = url.path().trim_end_matches('/').rsplit('/').next();
    matches!(last, Some("mcp" | "sse")) || url.host_str().is_some_and(|host| host.starts_with("mcp."))
}

/// The address `typed`, if an MCP server answers there. It is asked before git is, which would prompt for a password.
fn endpoint_at(context: &Context<'_>, typed: &str, source: &Source) -> Option<Result<Url>> {
    source.as_site().filter(|_| !context.offline && context.policy.refuse_source(source).is_ok())?;
    let url = Url::parse(typed).ok().filter(|url| url.scheme().starts_with("http"))?;
    let transport = if url.path().trim_end_matches('/').ends_with("/sse") { Transport::Sse } else { Transport::Http };
    let endpoint = Endpoint { url: url.clone(), headers: Default::default(), transport, login: None };
    match knock::is_server(&endpoint, looks_like_endpoint(&url)) {
        // Git may have a proxy or a certificate of its own for it.
        Err(error) => (looks_like_endpoint(&url) && url.path().matches('/').count() < 2).then_some(Err(error)),
        Ok(is_server) => is_server.then_some(Ok(url)),
    }
}

/// `acme` for a server at `mcp.acme.dev`.
fn name_of(url: &Url) -> String {
    let Some(Host::Domain(host)) = url.host() else { return "server".to_owned() };
    host.split('.').find(|label| !["mcp", "api", "www"].contains(label)).unwrap_or(host).to_owned()
}
