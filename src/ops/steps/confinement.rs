//! Working out whether a use's programs are confined, and telling the user what holds them.

use indexmap::IndexMap;

use crate::error::Result;
use crate::install::Context;
use crate::install::consent::{Proposal, sandbox};
use crate::install::target::current_project;
use crate::state::consent::{self, Item};
use crate::state::{Confinement, Release, ScopeKey, State, Use};
use crate::text;

/// The use's confinement before anyone is asked. A project's new use starts from the global one's.
///
/// `is_stranger` says that the current use is of another publisher's pack, whose grants then do not pass on.
pub fn proposed(
    context: &Context<'_>,
    state: &State,
    scope: &ScopeKey,
    Proposal { release, pack, current, options, use_options, .. }: &Proposal<'_>,
    is_stranger: bool,
) -> Result<Confinement> {
    let global = || state.global_under(scope, &release.name).filter(|used| used.release.is_same_pack(release));
    let mut earlier = current.or_else(global).map(|used| used.confinement.clone()).unwrap_or_default();
    if is_stranger {
        earlier = Confinement { sandbox: earlier.sandbox.filter(|is_on| *is_on), ..Confinement::default() };
    }
    let project = current_project(context.env, state).filter(|_| *scope != ScopeKey::Global);
    let root = project.as_ref().map(|project| &*project.root);
    let given = sandbox::check(context.env, &context.policy, &use_options.confinement, root)?;
    let items = if given.grants.is_empty() { Vec::new() } else { consent::items(pack, options) };
    Ok(sandbox::after(use_options.listed_confinement.as_ref().unwrap_or(&earlier), &given, &items))
}

/// Says what now holds each program that was not `asked` about, if the flags have changed that.
pub fn note_change(
    context: &Context<'_>,
    state: &State,
    scope: &ScopeKey,
    Proposal { release, pack, current, options, use_options, .. }: &Proposal<'_>,
    confinement: &Confinement,
    asked: &[Item],
) {
    if use_options.confinement.is_unset() {
        return;
    }
    let is_listed_so =
        |used: &Use| used.listed.as_ref().is_some_and(|it| it.settings.confinement.sandbox == Some(true));
    if confinement.sandbox == Some(false) && current.is_some_and(is_listed_so) {
        context.progress.warn("packs.toml asks for a sandbox, and this lifts it for you alone");
    }
    let needed = release.needs.keys().filter_map(|name| state.find_use(scope, name));
    for used in needed.filter(|used| confinement.sandbox == Some(true) && used.confinement.sandbox != Some(true)) {
        let name = used.name();
        context.progress.status("Note", &format!("it needs {name}, which `pack use {name} --sandbox` confines"));
    }
    let items = consent::items(pack, options);
    let is_unasked = |item: &&Item| item.is_program() && asked.iter().all(|it| it.fingerprint != item.fingerprint);
    note_programs(context, release, confinement, &items.iter().filter(is_unasked).collect::<Vec<_>>());
}

/// Says what holds each of `programs`, once for all that are held alike.
pub fn note_programs(context: &Context<'_>, release: &Release, confinement: &Confinement, programs: &[&Item]) {
    let mut alike: IndexMap<String, Vec<_>> = IndexMap::new();
    for program in programs {
        let told = sandbox::told(program, confinement, release, &context.policy);
        let gaps = told.warnings.iter().skip(program.warnings.len());
        alike
            .entry(text::join(told.details.last().into_iter().chain(gaps), "; "))
            .or_default()
            .push(&program.capability);
    }
    for (said, names) in &alike {
        let subject = match names.len() {
            count if count > 1 && alike.len() == 1 => format!("{count} programs of {}", release.name),
            _ => text::join(names, ", "),
        };
        context.progress.status("Note", &format!("{subject}: {said}"));
    }
}
