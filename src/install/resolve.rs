//! From a request to one pack: which registry entry, which version, and which of a source's packs.

use semver::{Version, VersionReq};

use super::{Candidate, Session};
use crate::error::{Code, Context, Error, Result};
use crate::import::choices::{self, Choice, Whereabouts};
use crate::manifest::{Level, Name};
use crate::pack::{Format, Recipe};
use crate::source::{GitSpec, Source};
use crate::state::Request;
use crate::sys::Digest;
use crate::text;

/// Which packs to take from a source that has several.
#[derive(Clone, Debug, Default)]
pub struct Picking {
    pub names: Vec<String>,
    pub all: bool,
    pub format: Option<Format>,
}

pub(super) fn fits(version: &Version, ranges: &[VersionReq]) -> bool {
    ranges.iter().all(|range| range.matches(version))
}

pub(super) fn no_version(name: &str, ranges: &[VersionReq], found: impl Iterator<Item = Version>) -> Error {
    let found = text::join(found.take(10), ", ");
    let error = Error::new(Code::NoVersion, format!("no version of {name} matches {}", text::join(ranges, " and ")));
    if found.is_empty() { error } else { error.cause(format!("it has: {found}")) }
}

impl Session<'_> {
    /// The best version within the request's range and `also`, if nothing is wrong with it.
    pub fn resolve(&self, request: &Request, also: &[VersionReq], alias: Option<&Name>) -> Result<Candidate> {
        let candidate = self.resolve_unchecked(request, also, alias)?;
        candidate.problems.refuse(&[Level::Error], &format!("the pack in `{}`", self.show(&candidate.source)))?;
        Ok(candidate)
    }

    pub fn resolve_unchecked(&self, request: &Request, also: &[VersionReq], alias: Option<&Name>) -> Result<Candidate> {
        let ranges: Vec<_> = request.range.iter().chain(also).cloned().collect();
        let (candidate, is_tagged) = match request.registry_name() {
            Some((registry, name)) => (self.take_listed(registry, name, &ranges, alias)?, false),
            None => {
                let typed = Source::parse(&request.source, self.env)?;
                let source = self.at_best_tag(typed.clone(), &ranges)?;
                let mut candidate = self.take_from(&source, request, alias)?;
                // Only git's own spelling is kept, which has settled where a browser address's branch ends.
                if source != typed || !matches!(typed, Source::Git(_)) {
                    candidate.request.source.clone_from(&request.source);
                }
                (candidate, source != typed)
            }
        };
        // A tag speaks for a pack that has no version of its own.
        let version = &candidate.pack.version;
        let goes_by_tag = is_tagged && *version == Version::new(0, 0, 0);
        if !fits(version, &ranges) && !goes_by_tag {
            return Err(no_version(&candidate.name, &ranges, [version.clone()].into_iter()));
        }
        Ok(Candidate {
            request: Request { range: request.range.clone(), format: request.format, ..candidate.request.clone() },
            ..candidate
        })
    }

    /// A repository with no tag in range is left at its default branch, whose pack may still fit.
    fn at_best_tag(&self, source: Source, ranges: &[VersionReq]) -> Result<Source> {
        let Source::Git(spec @ GitSpec { reference: None, .. }) = &source else { return Ok(source) };
        if ranges.is_empty() {
            return Ok(source);
        }
        self.policy.refuse_source(&source)?;
        let tags = self.fetcher().version_tags(spec).context(|| self.cannot_get(&source))?;
        match tags.iter().find(|tag| fits(&tag.version, ranges)) {
            Some(tag) => Ok(Source::Git(GitSpec { reference: Some(tag.name.clone()), ..spec.clone() })),
            None if tags.is_empty() => Ok(source),
            None => Err(no_version(&self.show(&source), ranges, tags.into_iter().map(|tag| tag.version))),
        }
    }

    fn choices(&self, source: &Source, format: Option<Format>) -> Result<Vec<Choice>> {
        let find = || {
            if format == Some(Format::Skills) { Ok(Vec::new()) } else { choices::find(&self.fetch(source)?.listing) }
        };
        find().context(|| self.cannot_get(source))
    }

    fn take_from(&self, source: &Source, request: &Request, alias: Option<&Name>) -> Result<Candidate> {
        let choices = self.choices(source, request.format)?;
        let chosen = match (&request.pick, &choices[..]) {
            (pick, []) => {
                let candidate = self.acquire(source, &Recipe { format: request.format, ..Recipe::default() }, alias)?;
                return match pick.as_ref().filter(|pick| Name::slug(pick).as_ref() != Some(&candidate.pack.name)) {
                    Some(pick) => Err(Error::new(
                        Code::NotFound,
                        format!("the source has no pack `{pick}`, only {}", candidate.pack.name),
                    )),
                    None => Ok(candidate),
                };
            }
            (Some(pick), _) => find_choice(&choices, pick)?,
            (None, [only]) => only,
            (None, _) => return Err(self.several(source, &choices)),
        };
        let recipe = Recipe { format: request.format, ..chosen.recipe.clone() };
        let offered_by = &self.fetch(source)?.source;
        let candidate = self.take_choice(Some(offered_by), &Choice { recipe, ..chosen.clone() }, alias)?;
        Ok(Candidate {
            request: Request { pick: Some(chosen.name.clone()), ..Request::of(offered_by.clone())? },
            ..candidate
        })
    }

    /// `offered_by` is the source that has the list, if the list is in one.
    pub(super) fn take_choice(
        &self,
        offered_by: Option<&Source>,
        choice: &Choice,
        alias: Option<&Name>,
    ) -> Result<Candidate> {
        let refused =
            |why: &str| Error::new(Code::NothingToInstall, format!("{} cannot be installed: {why}", choice.name));
        let (source, sha256) = match (&choice.whereabouts, offered_by) {
            (Whereabouts::Here, Some(source)) => (source.clone(), &None),
            (Whereabouts::Here, None) => {
                return Err(refused("it is in the marketplace's repository, so add that as the registry"));
            }
            (Whereabouts::Refused(why), _) => return Err(refused(why)),
            (Whereabouts::Elsewhere { source, sha256 }, _) => {
                (Source::remote(source).ok_or_else(|| refused("its source is no address"))??, sha256)
            }
        };
        if source.is_local() && !offered_by.is_some_and(Source::is_local) {
            return Err(refused("its source is on this machine, and the list that names it is not"));
        }
        if let Some(expected) = sha256 {
            let archive = self
                .fetch(&source)
                .context(|| self.cannot_get(&source))?
                .archive
                .as_deref()
                .map(Digest::of_file)
                .transpose()?;
            if archive.is_some_and(|found| found.to_string() != *expected) {
                return Err(Error::new(
                    Code::DigestMismatch,
                    format!("`{source}` does not have the SHA-256 that the marketplace gives"),
                ));
            }
        }
        self.acquire(&source, &choice.recipe, alias)
    }

    fn several(&self, source: &Source, choices: &[Choice]) -> Error {
        let names = text::join(choices.iter().take(40).map(|choice| &choice.name), ", ");
        let more = if choices.len() > 40 { ", and more that `pack inspect` lists" } else { "" };
        Error::new(Code::Ambiguous, format!("`{}` has {} packs", self.show(source), choices.len()))
            .cause(format!("{names}{more}"))
            .hint("choose with `--pick NAME,…` or `--all`; `--format skills` takes all of its skills as one pack")
    }

    /// The packs of a source that has several. Empty for any other request.
    pub fn choices_of(&self, request: &Request) -> Result<Vec<Choice>> {
        if request.registry_name().is_some() {
            return Ok(Vec::new());
        }
        let ranges = Vec::from_iter(request.range.clone());
        let choices =
            self.choices(&self.at_best_tag(Source::parse(&request.source, self.env)?, &ranges)?, request.format)?;
        Ok(if choices.len() > 1 { choices } else { Vec::new() })
    }

    /// One request for each pack that is picked, by flag or at the terminal.
    pub(super) fn expand(&self, request: Request, picking: &Picking) -> Result<Vec<Request>> {
        let request = Request { format: picking.format, ..request };
        let names = match self.choices_of(&request)? {
            _ if !picking.names.is_empty() => picking.names.clone(),
            choices if picking.all => choices.into_iter().map(|choice| choice.name).collect(),
            choices if !choices.is_empty() && self.dialog.is_interactive() => self.ask_which(&choices)?,
            _ => Vec::new(),
        };
        let picked: Vec<_> = names.into_iter().map(|name| Request { pick: Some(name), ..request.clone() }).collect();
        Ok(if picked.is_empty() { vec![request] } else { picked })
    }

    fn ask_which(&self, choices: &[Choice]) -> Result<Vec<String>> {
        let rows: Vec<_> = choices
            .iter()
            .map(|choice| (&*choice.name, choice.description.lines().next().unwrap_or_default()))
            .collect();
        self.dialog.offer(&format!("The source has {} packs", choices.len()), &rows);
        let by_numbers = |word: &str| {
            let (first, last) = word.split_once('-').unwrap_or((word, word));
            let range = first.parse::<usize>().ok()?.checked_sub(1)?..last.parse().ok()?;
            choices.get(range).filter(|picked| !picked.is_empty())
        };
        loop {
            let answer = self.dialog.ask("Which packs? (1 3-5, names, or all)")?;
            let words = answer.split([' ', ',']).filter(|word| !word.is_empty());
            let picked = words
                .map(|word| by_numbers(word).map_or_else(|| find_choice(choices, word).map(std::slice::from_ref), Ok));
            let names = |picked: Vec<&[Choice]>| {
                picked.into_iter().flatten().map(|choice| choice.name.clone()).collect::<Vec<_>>()
            };
            match picked.collect::<Result<_>>().map(names) {
                _ if answer == "all" => return Ok(choices.iter().map(|choice| choice.name.clone()).collect()),
                Ok(names) if names.is_empty() => {
                    return Err(Error::failed("nothing was picked, so nothing was installed"));
                }
                Ok(names) => return Ok(names),
                Err(error) => self.dialog.warn(&error.message),
            }
        }
    }
}

fn find_choice<'a>(choices: &'a [Choice], name: &str) -> Result<&'a Choice> {
    let by_former_name = || choices.iter().find(|choice| choice.former_names.iter().any(|former| former == name));
    choices.iter().find(|choice| choice.name == name).or_else(by_former_name).ok_or_else(|| {
        let hint = match text::nearest(name, choices.iter().map(|choice| &*choice.name)) {
            Some(near) => format!("did you mean `{near}`?"),
            None => "`pack inspect SOURCE` lists them".to_owned(),
        };
        Error::new(Code::NotFound, format!("the source has no pack `{name}`")).hint(hint)
    })
}
