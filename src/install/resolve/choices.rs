//! Taking one pack from a source that may offer several, as a marketplace does.

use std::collections::HashSet;
use std::rc::Rc;

use super::candidate::Candidate;
use super::folders::not_a_folder;
use super::{Resolver, files};
use crate::bundle::RelPath;
use crate::error::{Code, Context as _, Error, Result};
use crate::import::choices::{self, Choice, Location};
use crate::install::fetch;
use crate::manifest::Name;
use crate::pack::{Format, Recipe};
use crate::source::Source;
use crate::state::Request;
use crate::sys::Digest;
use crate::text;

const MAX_NAMES_SHOWN: usize = 40;

/// The packs that `source` lists. Empty if it is itself one pack.
pub(super) fn of(resolver: &Resolver<'_>, source: &Source, format: Option<Format>) -> Result<Rc<[Choice]>> {
    if format == Some(Format::Skills) {
        return Ok(Rc::default());
    }
    if let Some(known) = resolver.offered.borrow().get(&source.to_string()) {
        return Ok(Rc::clone(known));
    }
    let context = resolver.context;
    let found = resolver.sources.fetch(source).and_then(|fetched| {
        let mut listing = files::listing_around(context, &fetched, "");
        if choices::needs_search(&listing) {
            listing = files::with_submodules(context, &fetched, listing, &|_| true);
        }
        fetch::fetcher(context).fetch_files(&fetched, &choices::files_to_read(&listing)?)?;
        choices::find(&listing)
    });
    let found: Rc<[Choice]> = found.context(|| fetch::cannot_get(context.env, source))?.into();
    resolver.offered.borrow_mut().insert(source.to_string(), Rc::clone(&found));
    Ok(found)
}

/// See `Resolver::prepare`.
pub(super) fn prepare(
    resolver: &Resolver<'_>,
    source: &Source,
    format: Option<Format>,
    names: &[String],
) -> Result<()> {
    let (choices, fetched) = (of(resolver, source, format)?, resolver.sources.fetch(source)?);
    if choices.len() == names.len().max(1)
        && let Some(warning) = choices::warn_of_other_skills(&fetched.listing, &choices)
    {
        resolver.context.progress.warn(&warning);
    }
    let picked = names.iter().filter_map(|name| find_choice(&choices, name).ok());
    let folders: HashSet<_> = picked
        .filter(|choice| matches!(choice.location, Location::Here))
        .map(|choice| &*choice.recipe.folder)
        .collect();
    if folders.len() > 1 {
        let files = fetched.listing.flatten(|path| RelPath::folders_above(path).any(|folder| folders.contains(folder)));
        // Each pack asks again for what it lacks, and so has its own error.
        _ = files.and_then(|files| fetch::fetcher(resolver.context).fetch_files(&fetched, &files));
    }
    Ok(())
}

/// The pack of `source` that `request` picks, or its only one.
pub(super) fn resolve(
    resolver: &Resolver<'_>,
    source: &Source,
    request: &Request,
    alias: Option<&Name>,
) -> Result<Candidate> {
    let choices = of(resolver, source, request.format)?;
    let chosen = match (&request.pick, &choices[..]) {
        (pick, []) => {
            let read = if request.link { Resolver::read_linked } else { Resolver::read };
            let candidate = read(resolver, source, &Recipe { format: request.format, ..Recipe::default() }, alias)?;
            let name = &candidate.pack.name;
            return match pick.as_ref().filter(|pick| Name::slug(pick).as_ref() != Some(name)) {
                Some(pick) => Err(Error::new(Code::NotFound, format!("the source has no pack `{pick}`, only {name}"))),
                None => Ok(candidate),
            };
        }
        (Some(pick), _) => find_choice(&choices, pick)?,
        (None, [only]) => only,
        (None, _) => return Err(ambiguous(&fetch::show(resolver.context.env, source), &choices)),
    };
    let recipe = Recipe { format: request.format, ..chosen.recipe.clone() };
    let offered_by = &resolver.sources.fetch(source)?.source;
    let candidate = match &chosen.location {
        Location::Here if request.link => resolver.read_linked(offered_by, &recipe, alias)?,
        Location::Elsewhere { source, .. } if request.link => return Err(not_a_folder(source)),
        _ => read(resolver, Some(offered_by), &Choice { recipe, ..chosen.clone() }, alias)?,
    };
    let request = Request { pick: Some(chosen.name.clone()), ..Request::of(offered_by.clone())? };
    Ok(Candidate { request, ..candidate })
}

/// Reads one entry of a list. `offered_by` is the source that has the list, if the list is in one.
pub(super) fn read(
    resolver: &Resolver<'_>,
    offered_by: Option<&Source>,
    choice: &Choice,
    alias: Option<&Name>,
) -> Result<Candidate> {
    let refused = |why: &str| Error::new(Code::NothingToInstall, format!("{} cannot be installed: {why}", choice.name));
    let (source, sha256) = match (&choice.location, offered_by) {
        (Location::Here, Some(source)) => (source.clone(), &None),
        (Location::Here, None) => {
            return Err(refused("it is in the marketplace's repository, so add that as the registry"));
        }
        (Location::Refused(why), _) => return Err(refused(why)),
        (Location::Elsewhere { source, sha256 }, _) => {
            (Source::remote(source).ok_or_else(|| refused("its source is no address"))??, sha256)
        }
    };
    if source.is_local() && !offered_by.is_some_and(Source::is_local) {
        return Err(refused("its source is on this machine, and the list that names it is not"));
    }
    if let Some(expected) = sha256 {
        let fetched = resolver.sources.fetch(&source).context(|| fetch::cannot_get(resolver.context.env, &source))?;
        let found = fetched.archive.as_deref().map(Digest::of_file).transpose()?;
        if found.is_some_and(|found| found.to_string() != *expected) {
            let message = format!("`{source}` does not have the SHA-256 that the marketplace gives");
            return Err(Error::new(Code::DigestMismatch, message));
        }
    }
    resolver.read(&source, &choice.recipe, alias)
}

/// The choice that has, or once had, this name.
pub fn find_choice<'a>(choices: &'a [Choice], name: &str) -> Result<&'a Choice> {
    let by_former_name = || choices.iter().find(|choice| choice.former_names.iter().any(|former| former == name));
    choices.iter().find(|choice| choice.name == name).or_else(by_former_name).ok_or_else(|| {
        let hint = match text::nearest(name, choices.iter().map(|choice| &*choice.name)) {
            Some(near) => format!("did you mean `{near}`?"),
            None => "`pack inspect SOURCE` lists them".to_owned(),
        };
        Error::new(Code::NotFound, format!("the source has no pack `{name}`")).hint(hint)
    })
}

fn ambiguous(source: &str, choices: &[Choice]) -> Error {
    let names = text::join(choices.iter().take(MAX_NAMES_SHOWN).map(|choice| &choice.name), ", ");
    let more = if choices.len() > MAX_NAMES_SHOWN { ", and more that `pack inspect` lists" } else { "" };
    Error::new(Code::Ambiguous, format!("`{source}` has {} packs", choices.len()))
        .cause(format!("{names}{more}"))
        .hint("choose with `--pick NAME,…` or `--all`; `--format skills` takes all of its skills as one pack")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::install::Context;
    use crate::sys::{Env, Warnings};

    #[test]
    fn a_marketplace_is_read_once_for_all_of_its_packs() {
        let scratch = tempfile::tempdir().unwrap();
        let home = crate::files::canonical(scratch.path()).unwrap();
        let list = r#"{"plugins": [{"name": "a", "source": "./a"}, {"name": "b", "source": "./b"}]}"#;
        let (folder, env, progress) = (home.join("market"), Env::bare(&home), Warnings::default());
        let path = folder.join(choices::MARKETPLACES[0]);
        fs_err::create_dir_all(path.parent().unwrap()).unwrap();
        fs_err::write(path, list).unwrap();
        let context = Context::load(&env, &progress, false).unwrap();
        let (resolver, source) = (Resolver::new(&context), Source::Folder(folder));
        let [first, second] = [(); 2].map(|()| of(&resolver, &source, None).unwrap());
        assert_eq!(first.len(), 2);
        assert!(Rc::ptr_eq(&first, &second));
    }
}
