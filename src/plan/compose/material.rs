//! References and skills: what a ref adds to a plan, when it is made or later.

use serde_json::json;

use super::locate::{self, Located, Target, Text};
use super::manifest::{Pointer, Reader};
use super::{Composer, Fetching, yaml};
use crate::error::{Code, Error, Result};
use crate::manifest::front_matter;
use crate::plan::catalog::Kind;
use crate::plan::model::{Plan, Reference, Skill, Source, next_id};
use crate::plan::{Handle, Overview, Workspace};

const MAX_DESCRIPTION: usize = 300;
const MAX_ALIAS_HOPS: usize = 8;

pub struct Added<T> {
    pub added: Vec<T>,
    /// The ones already in the plan that stood in the way.
    pub skipped: Vec<T>,
    pub overview: Overview,
}

impl Composer<'_> {
    /// Its id is given when it joins a plan.
    pub(super) fn reference(&self, pointer: &Pointer, pack: Option<&str>, hops: usize) -> Result<Reference> {
        let named = |source| Reference {
            id: String::new(),
            name: pointer.name.clone().unwrap_or_else(|| default_name(&pointer.target)),
            description: pointer.description.clone(),
            source,
            path: None,
            root_path: None,
            files: None,
        };
        let resolve = || match self.target(Kind::Reference, &pointer.target, pack)? {
            Target::Url(url) => Ok(Reference { path: Some(url.clone()), ..named(Source::Url { url }) }),
            Target::Path(located) => self.located_reference(&located, named),
            Target::Catalog(_) if hops >= MAX_ALIAS_HOPS => {
                Err(Error::new(Code::Cycle, format!("the catalog reference {} leads back to itself", pointer.target)))
            }
            Target::Catalog(entry) => {
                let text = self.catalog_text(&entry)?;
                let alias = Reader::alias(&yaml::File::parse(&text.name, &text.bytes)?)?;
                let (name, description) =
                    (pointer.name.clone().or(alias.name), pointer.description.clone().or(alias.description));
                self.reference(&Pointer { name, description, ..alias }, text.pack.as_deref(), hops + 1)
            }
        };
        resolve().map_err(|error| if hops > 1 { error } else { pointer.blame(error) })
    }

    fn located_reference(&self, located: &Located, named: impl Fn(Source) -> Reference) -> Result<Reference> {
        let (whole, path) = (located.whole(), self.stored(&located.whole()));
        let with = |local: Source| named(located.git.clone().map_or(local, Source::Git));
        Ok(if located.is_glob() {
            let files = located.matches()?.iter().map(|file| self.stored(file)).collect();
            Reference { files: Some(files), ..with(Source::Glob { path }) }
        } else if whole.is_dir() {
            Reference { root_path: Some(path.clone()), ..with(Source::Directory { path }) }
        } else if whole.exists() {
            Reference { path: Some(path.clone()), ..with(Source::File { path }) }
        } else {
            return Err(located.missing(Kind::Reference));
        })
    }

    pub(super) fn skills(&self, pointer: &Pointer, pack: Option<&str>) -> Result<Vec<Skill>> {
        let texts = self.texts(Kind::Skill, &pointer.target, pack).map_err(|error| pointer.blame(error))?;
        let skill = |Text { name: file, bytes, path, source, .. }| {
            let (name, description) = describe(&locate::decode(&file, &bytes)?);
            let folder = path.parent().and_then(|folder| folder.file_name()).unwrap_or("skill".as_ref());
            Ok(Skill {
                id: String::new(),
                name: pointer.name.clone().or(name).unwrap_or_else(|| folder.to_string_lossy().into_owned()),
                description: pointer.description.clone().or(description),
                source,
                path: self.stored(&path),
            })
        };
        texts.into_iter().map(skill).collect()
    }
}

impl Pointer {
    pub fn to(target: &str) -> Self {
        Self { target: target.to_owned(), ..Self::default() }
    }

    pub fn blame(&self, error: Error) -> Error {
        self.place.iter().fold(error, |error, place| place.blame(error))
    }
}

/// The last part of the path; of a URL with none, the host.
fn default_name(target: &str) -> String {
    let is_remote = !locate::is_local(target);
    let path = if is_remote { target.split(['#', '?']).next().unwrap_or(target) } else { target };
    path.rsplit(['/', '\\']).find(|part| !part.is_empty()).unwrap_or(target).to_owned()
}

/// A skill's name and description: from its front matter, or else its first heading and paragraph.
fn describe(text: &str) -> (Option<String>, Option<String>) {
    let document = front_matter::Document::parse(text);
    let lines = || document.body.lines().map(str::trim);
    let heading = lines().find_map(|line| line.strip_prefix("# ")).map(str::trim);
    let is_prose = |line: &&str| !line.is_empty() && !line.starts_with('#');
    let paragraph = lines().skip_while(|line| !is_prose(line)).take_while(is_prose).collect::<Vec<_>>().join(" ");
    let opening: String = paragraph.chars().take(MAX_DESCRIPTION).collect();
    let description = document.text("description").or(Some(opening.trim_end()).filter(|text| !text.is_empty()));
    (document.text("name").or(heading).map(str::to_owned), description.map(str::to_owned))
}

impl Plan {
    /// The error is the reference that it already has from that source.
    pub(super) fn add_reference(
        &mut self,
        mut new: Reference,
        is_twin: fn(&Reference, &Reference) -> bool,
    ) -> Result<Reference, Box<Reference>> {
        if let Some(twin) = self.references.iter().find(|old| old.source == new.source && is_twin(old, &new)) {
            return Err(twin.clone().into());
        }
        new.id = next_id('r', self.references.iter().map(|reference| &reference.id));
        self.references.push(new.clone());
        Ok(new)
    }

    pub(super) fn add_skill(&mut self, mut new: Skill) -> Result<Skill, Box<Skill>> {
        if let Some(twin) = self.skills.iter().find(|old| old.source == new.source) {
            return Err(twin.clone().into());
        }
        new.id = next_id('s', self.skills.iter().map(|skill| &skill.id));
        let mut names = [new.name.clone()].into_iter().chain((2..).map(|number| format!("{} ({number})", new.name)));
        new.name = names.find(|name| self.skills.iter().all(|old| old.name != *name)).unwrap_or_default();
        self.skills.push(new.clone());
        Ok(new)
    }
}

impl Workspace<'_> {
    pub fn add_reference(&self, handle: &Handle, target: &str, fetching: Fetching) -> Result<Added<Reference>> {
        let new = Composer::new(self, handle.store, fetching).reference(&Pointer::to(target), None, 0)?;
        self.add(handle, Kind::Reference, target, |plan| vec![plan.add_reference(new, |_, _| true)], |added| &added.id)
    }

    pub fn add_skills(&self, handle: &Handle, target: &str, fetching: Fetching) -> Result<Added<Skill>> {
        let new = Composer::new(self, handle.store, fetching).skills(&Pointer::to(target), None)?;
        let add = |plan: &mut Plan| new.into_iter().map(|skill| plan.add_skill(skill)).collect();
        self.add(handle, Kind::Skill, target, add, |added| &added.id)
    }

    fn add<T>(
        &self,
        handle: &Handle,
        kind: Kind,
        target: &str,
        add: impl FnOnce(&mut Plan) -> Vec<Result<T, Box<T>>>,
        id: fn(&T) -> &String,
    ) -> Result<Added<T>> {
        self.edit(handle, |edit| {
            let (mut added, mut skipped) = (Vec::new(), Vec::new());
            for outcome in add(&mut edit.plan) {
                match outcome {
                    Ok(new) => added.push(new),
                    Err(old) => skipped.push(*old),
                }
            }
            let data = json!({
                "ref": crate::sys::http::hide_credentials(target), "addedCount": added.len(), "skippedCount": skipped.len(),
                "added": added.iter().map(id).collect::<Vec<_>>(), "skipped": skipped.iter().map(id).collect::<Vec<_>>(),
            });
            edit.save(&format!("{kind}.added"), data)?;
            Ok(Added { added, skipped, overview: edit.overview()? })
        })
    }
}
