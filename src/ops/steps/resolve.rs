//! From what the user typed to candidates, and on to the packs that those need.

use super::typed::{self, Typed, TypedServer};
use crate::error::{Code, Error, Result};
use crate::install::PendingInstall;
use crate::install::report::Failure;
use crate::install::resolve::{self, Candidate, Resolver};
use crate::install::trust::Overrides;
use crate::manifest::Name;
use crate::ops::dialog::Dialog;
use crate::pack::Format;
use crate::source::Source;
use crate::state::{Request, ScopeKey, State};

/// What the command line says to install.
pub struct AddRequest<'a> {
    pub sources: &'a [String],
    /// The name to give the one pack.
    pub alias: Option<&'a Name>,
    pub picking: Picking,
    pub global: bool,
    pub overrides: Overrides,
    /// With no source, the server to make a pack of. With a package, how to start it.
    pub server: Option<TypedServer>,
    /// Whether the packs follow edits to their folders.
    pub link: bool,
}

/// Which packs to take from a source that has several.
#[derive(Clone, Debug, Default)]
pub struct Picking {
    pub names: Vec<String>,
    pub all: bool,
    pub format: Option<Format>,
}

/// Under `--all`, a pack that cannot be had is returned as a failure, and does not hold up the others.
pub fn resolve_sources(
    resolver: &Resolver<'_>,
    dialog: &dyn Dialog,
    state: &State,
    request: &AddRequest<'_>,
) -> Result<(Vec<Candidate>, Vec<Failure>)> {
    let refuse_several = |count: usize| match request.alias {
        Some(_) if count > 1 => Err(Error::new(Code::Usage, "`--as` names one pack, but there are several")),
        _ => Ok(()),
    };
    refuse_several(request.sources.len())?;
    let (context, server) = (resolver.context, request.server.as_ref());
    let mut all = Vec::from_iter(
        server.filter(|_| request.sources.is_empty()).map(|it| Typed::of(context, it, false)).transpose()?,
    );
    for typed in request.sources {
        if request.link {
            resolver.check_link(typed)?;
        }
        all.extend(typed::read_source(context, typed, server, &request.picking.names, request.alias)?);
    }
    let mut requests = Vec::new();
    for typed in &all {
        let picked = match typed.is_written_out {
            true => vec![typed.request.clone()],
            false => pick(resolver, dialog, typed.request.clone(), &request.picking)
                .map_err(|it| suggest_server(typed.explain(it), typed))?,
        };
        requests.extend(picked.into_iter().map(|one| (Request { link: request.link, ..one }, typed)));
    }
    refuse_several(requests.len())?;

    let (mut candidates, mut failures) = (Vec::<Candidate>::new(), Vec::new());
    for (one, Typed { secrets, is_written_out, .. }) in &requests {
        let resolved = resolver.resolve(one, &[], request.alias);
        match (
            resolved.map(|it| Candidate { secrets: secrets.clone(), is_users_own: *is_written_out, ..it }),
            &one.pick,
        ) {
            (Ok(candidate), _) if candidates.iter().any(|earlier| earlier.name == candidate.name) => {
                return Err(Error::new(Code::Usage, format!("two of the sources are named {}", candidate.name))
                    .hint("add one by itself, with `--as NAME`"));
            }
            (Ok(candidate), _) => candidates.push(candidate),
            (Err(error), Some(name)) if request.picking.all => failures.push(Failure { name: name.clone(), error }),
            (Err(error), _) => return Err(suggest_use(error, state, &one.source)),
        }
    }
    Ok((candidates, failures))
}

/// `pending`, and after them whatever they need that the scope lacks, with the flags of the first.
pub fn add_dependencies(
    resolver: &Resolver<'_>,
    state: &State,
    scope: &ScopeKey,
    mut pending: Vec<PendingInstall>,
) -> Result<Vec<PendingInstall>> {
    let Some(first) = pending.first() else { return Ok(pending) };
    let (options, overrides) = (first.options.clone(), first.overrides.clone());
    let incoming: Vec<_> = pending.iter().map(PendingInstall::incoming).collect();
    let needed = resolve::dependencies(resolver, state, scope, &incoming, &[], None)?;
    pending.extend(needed.into_iter().map(|candidate| PendingInstall::dependency(candidate, &options, &overrides)));
    Ok(pending)
}

/// One request for each pack of the source that is picked, by flag or at the terminal.
fn pick(resolver: &Resolver<'_>, dialog: &dyn Dialog, request: Request, picking: &Picking) -> Result<Vec<Request>> {
    let request = Request { format: picking.format, ..request };
    let names = match resolver.choices(&request)? {
        _ if !picking.names.is_empty() => picking.names.clone(),
        choices if picking.all => choices.into_iter().map(|choice| choice.name).collect(),
        choices if !choices.is_empty() && resolver.context.is_interactive => dialog.pick(&choices)?,
        _ => Vec::new(),
    };
    resolver.prepare(&request, &names)?;
    let picked: Vec<_> = names.into_iter().map(|name| Request { pick: Some(name), ..request.clone() }).collect();
    Ok(if picked.is_empty() { vec![request] } else { picked })
}

/// Someone who types an installed pack's name as a source most likely wants `pack use`.
fn suggest_use(mut error: Error, state: &State, typed: &str) -> Error {
    if error.code == Code::NotFound && state.releases.iter().any(|release| &*release.name == typed) {
        error.hints = vec![format!("a pack of that name is installed: switch it on with `pack use {typed}`")];
    }
    error
}

/// A server that is down cannot be told from a repository that is not there.
fn suggest_server(error: Error, typed: &Typed) -> Error {
    let site = Source::remote(&typed.request.source).and_then(|source| source.ok()?.as_site());
    match site.filter(typed::looks_like_endpoint) {
        Some(_) => error.hint("no MCP server answered there either; to add one all the same: pack mcp add NAME URL"),
        None => error,
    }
}
