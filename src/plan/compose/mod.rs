//! Making a plan from manifests and flags, merged from left to right. Nothing is stored until all of it is sound.

mod locate;
mod manifest;
mod material;
mod yaml;

use std::collections::HashMap;

use self::locate::Text;
pub use self::locate::{decode, is_local, read, read_text, too_large};
use self::manifest::{Listed, Pointer, Reader, Written};
pub use self::material::Added;
pub use self::yaml::MAX_BYTES;
use self::yaml::{File, Place};
use super::catalog::{Catalog, Kind};
pub use super::git::Fetching;
use super::git::{Refresh, Repositories};
use super::model::{Activation, Condition, Input, Plan, Profile, Setter, Source, Task, Time, id_after};
use super::tasks::not_blank;
use super::{Document, Front, Overview, StoreKind, Workspace, graph};
use crate::error::{Code, Error, Result};

#[derive(Clone, Debug)]
pub enum Include {
    Ref(Kind, String),
    /// A file of instructions.
    Instructions(String),
    /// A task's title.
    Task(String),
}

#[derive(Default)]
pub struct Recipe {
    pub id: Option<String>,
    pub name: Option<String>,
    pub prompt: Option<String>,
    /// Each is `KEY=VALUE`.
    pub inputs: Vec<String>,
    pub includes: Vec<Include>,
}

/// A plan that is not stored yet.
pub struct Draft {
    pub document: Document,
    pub store: StoreKind,
    /// The profiles that the user named, and no pack supplied.
    own_profiles: Vec<Profile>,
}

struct Composer<'a> {
    workspace: &'a Workspace<'a>,
    store: StoreKind,
    catalog: Catalog<'a>,
    git: Repositories<'a>,
    reader: Reader,
    plan: Plan,
    tasks: Vec<Written>,
    own_profiles: Vec<Profile>,
}

impl Workspace<'_> {
    pub fn compose(&self, recipe: Recipe, store: StoreKind, fetching: Fetching) -> Result<Draft> {
        let id = recipe.id.or_else(|| self.env.var("AGENT_PACK_CREATE_ID").map(str::to_owned));
        if let Some(id) = &id {
            Plan::check_id(id)?;
            if !self.with_id(id)?.is_empty() {
                return Err(self.id_taken(id));
            }
        }
        let mut composer = Composer::new(self, store, fetching);
        composer.plan.name = recipe.name.map(|name| not_blank("--name", &name)).transpose()?;
        composer.plan.prompt = recipe.prompt.filter(|prompt| !prompt.trim().is_empty());
        recipe.includes.iter().try_for_each(|include| composer.include(include))?;
        composer.set_inputs(&recipe.inputs)?;
        let tasks = composer.number_tasks()?;
        let id = id.map_or_else(|| generated_id(composer.plan.name.as_deref()), Ok)?;
        let document = Document { plan: Plan { id, ..composer.plan }, tasks };
        Ok(Draft { document, store, own_profiles: composer.own_profiles })
    }

    /// The inputs of these manifests, as far as they can be read without fetching.
    pub fn declared_inputs<'r>(&self, manifests: impl Iterator<Item = &'r str>) -> Result<Vec<(String, Input)>> {
        let composer = Composer::new(self, StoreKind::Files, Fetching { refresh: Refresh::Never, may_prompt: false });
        let mut inputs = Vec::new();
        for written in manifests {
            for text in composer.texts(Kind::Manifest, written, None)? {
                let manifest = composer.reader.manifest(&File::parse(&text.name, &text.bytes)?)?;
                inputs.extend(manifest.inputs.into_iter().map(|(_, name, input)| (name, input)));
            }
        }
        Ok(inputs)
    }

    pub fn store_draft(&self, draft: Draft) -> Result<Overview> {
        let stored = self.store_new(draft.store, draft.document)?;
        // Where that cannot be recorded, as in a sandbox, `run` will ask.
        draft.own_profiles.iter().for_each(|profile| _ = self.approve(profile));
        Ok(stored)
    }
}

impl Draft {
    pub fn is_own(&self, profile: &Profile) -> bool {
        self.own_profiles.contains(profile)
    }
}

/// Finds what is wrong with one catalog file, without following its refs.
pub fn check(kind: Kind, name: &str, bytes: &[u8]) -> Result<()> {
    let (reader, file) = (Reader { has_own_fields: true }, || File::parse(name, bytes));
    match kind {
        Kind::Manifest => reader.manifest(&file()?).map(drop),
        Kind::Task => reader.tasks(&file()?).map(drop),
        Kind::Agent => Reader::profiles(&file()?).map(drop),
        Kind::Reference => Reader::alias(&file()?).map(drop),
        Kind::Skill => decode(name, bytes).map(drop),
    }
}

fn generated_id(name: Option<&str>) -> Result<String> {
    let lower = name.unwrap_or_default().to_lowercase();
    let words: Vec<_> =
        lower.split(|character: char| !character.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let stem = if words.is_empty() { "pack".to_owned() } else { words.join("-") };
    Ok(format!("{stem:.57}-{:06x}", getrandom::u32().map_err(|why| Error::failed(why.to_string()))? >> 8))
}

impl<'a> Composer<'a> {
    fn new(workspace: &'a Workspace<'a>, store: StoreKind, fetching: Fetching) -> Self {
        Self {
            workspace,
            store,
            catalog: Catalog::new(workspace),
            git: Repositories::new(workspace, fetching),
            reader: Reader { has_own_fields: workspace.front == Front::Pack },
            plan: Plan::new(String::new(), Time::now()),
            tasks: Vec::new(),
            own_profiles: Vec::new(),
        }
    }

    fn include(&mut self, include: &Include) -> Result<()> {
        match include {
            Include::Ref(kind, written) => self.include_ref(*kind, &Pointer::to(written), None),
            Include::Instructions(path) => {
                self.add_instructions(&read_text(&self.workspace.env.resolve(path))?);
                Ok(())
            }
            Include::Task(title) => {
                let task = Task::new(not_blank("--add-task", title)?);
                self.tasks.push(Written { task, when_at: None, tests_at: Vec::new(), depends_at: None });
                Ok(())
            }
        }
    }

    /// `pack` is the one whose catalog the ref is written in.
    fn include_ref(&mut self, kind: Kind, pointer: &Pointer, pack: Option<&str>) -> Result<()> {
        let texts = match kind {
            Kind::Reference => {
                let new = self.reference(pointer, pack, 0)?;
                let _ = self
                    .plan
                    .add_reference(new, |old, new| (&old.name, &old.description) == (&new.name, &new.description));
                return Ok(());
            }
            Kind::Skill => {
                self.skills(pointer, pack)?.into_iter().for_each(|skill| _ = self.plan.add_skill(skill));
                return Ok(());
            }
            _ => self.texts(kind, &pointer.target, pack).map_err(|error| pointer.blame(error))?,
        };
        for text in texts {
            // What a pack's manifest draws in is the pack's choice, wherever it is kept.
            let text = Text { pack: text.pack.or(pack.map(str::to_owned)), ..text };
            let file = File::parse(&text.name, &text.bytes)?;
            match kind {
                Kind::Task => self.reader.tasks(&file)?.into_iter().for_each(|task| self.add_task(task, &text.source)),
                Kind::Agent => {
                    Reader::profiles(&file)?.into_iter().try_for_each(|agent| self.add_profile(agent, &text))?
                }
                _ => self.include_manifest(&file, &text)?,
            }
        }
        Ok(())
    }

    fn include_manifest(&mut self, file: &File<'_>, text: &Text) -> Result<()> {
        let (manifest, pack) = (self.reader.manifest(file)?, text.pack.as_deref());
        let at = |place, target| Pointer { place: Some(place), target, ..Pointer::default() };
        self.plan.name = self.plan.name.take().or(manifest.name);
        manifest.instructions.iter().for_each(|instructions| self.add_instructions(instructions));
        for (place, name, input) in manifest.inputs {
            if self.plan.input_schema.insert(name, input.clone()).is_some_and(|earlier| earlier != input) {
                return Err(place.fault("an earlier manifest declares this input differently"));
            }
        }
        for listed in manifest.tasks {
            match listed {
                Listed::Ref(place, target) => self.include_ref(Kind::Task, &at(place, target), pack)?,
                Listed::Inline(task) => self.add_task(*task, &text.source),
            }
        }
        manifest.references.iter().try_for_each(|pointer| self.include_ref(Kind::Reference, pointer, pack))?;
        manifest.skills.iter().try_for_each(|pointer| self.include_ref(Kind::Skill, pointer, pack))?;
        for listed in manifest.agents {
            match listed {
                Listed::Ref(place, target) => self.include_ref(Kind::Agent, &at(place, target), pack)?,
                Listed::Inline(agent) => self.add_profile(*agent, text)?,
            }
        }
        if let Some(more) = manifest.contract {
            let contract = self.plan.contract.get_or_insert_default();
            contract.dos.extend(more.dos);
            contract.donts.extend(more.donts);
        }
        Ok(())
    }

    fn add_instructions(&mut self, more: &str) {
        let pieces = self.plan.instructions.iter().map(String::as_str).chain([more.trim()]);
        let joined = pieces.filter(|piece| !piece.is_empty()).collect::<Vec<_>>().join("\n\n");
        self.plan.instructions = Some(joined).filter(|text| !text.is_empty());
    }

    fn add_task(&mut self, mut written: Written, source: &Source) {
        written.task.source = Some(source.clone());
        self.tasks.push(written);
    }

    fn add_profile(&mut self, (place, mut profile): (Place, Profile), text: &Text) -> Result<()> {
        if self.plan.agents.iter().any(|earlier| earlier.name == profile.name) {
            return Err(place.fault(&format!("duplicate agent name: {}", profile.name)).hint("rename one of the two"));
        }
        profile.source = Some(text.source.clone());
        self.own_profiles.extend(text.pack.is_none().then(|| profile.clone()));
        self.plan.agents.push(profile);
        Ok(())
    }

    fn set_inputs(&mut self, typed: &[String]) -> Result<()> {
        let mut given = HashMap::new();
        for pair in typed {
            let malformed =
                || Error::new(Code::Usage, format!("invalid input: {pair}")).hint("write `--input KEY=VALUE`");
            let (name, value) = pair.split_once('=').ok_or_else(malformed)?;
            self.plan.input(name)?;
            given.insert(name, value);
        }
        let names: Vec<_> = self.plan.input_schema.keys().cloned().collect();
        names.iter().try_for_each(|name| self.plan.set_input(name, given.get(&**name).copied(), Setter::Cli))
    }

    /// Gives the tasks their ids, and settles their conditions and dependencies.
    fn number_tasks(&mut self) -> Result<Vec<Task>> {
        let mut ids: HashMap<String, Vec<String>> = HashMap::new();
        for (number, Written { task, .. }) in (0..).zip(&mut self.tasks) {
            task.id = id_after('t', number);
            task.source_id.iter().for_each(|own| ids.entry(own.clone()).or_default().push(task.id.clone()));
        }
        let mut tasks = Vec::new();
        let mut places = Vec::new();
        for Written { mut task, when_at, tests_at, depends_at } in std::mem::take(&mut self.tasks) {
            if let Some((when, place)) = task.when.as_mut().zip(when_at) {
                when.names()
                    .iter()
                    .try_for_each(|name| self.plan.input(name).map(drop))
                    .map_err(|error| place.blame(error))?;
                if let Condition::All(tests) = when {
                    for ((name, test), place) in tests.iter_mut().zip(&tests_at) {
                        manifest::settle_test(self.plan.input(name)?, test, place)?;
                    }
                }
                task.activation = Activation::Locked;
                self.plan.unlock(&mut task, self.plan.created_at);
            }
            for (own, place) in std::mem::take(&mut task.depends_on).iter().zip(depends_at.iter().cycle()) {
                match ids.get(own).map(Vec::as_slice) {
                    Some([id]) if task.depends_on.contains(id) => {}
                    Some([id]) => task.depends_on.push(id.clone()),
                    Some(_) => return Err(place.fault(&format!("several tasks have the id `{own}`"))),
                    None => return Err(place.fault(&format!("no task has the id `{own}`"))),
                }
            }
            tasks.push(task);
            places.push(depends_at);
        }
        let Some((position, cycle)) = graph::cycles(&tasks, 1).pop() else { return Ok(tasks) };
        let own_id = |id: &String| tasks.iter().find(|task| task.id == *id).and_then(|task| task.source_id.clone());
        let cycle: Vec<_> = graph::abridge(&cycle).iter().map(|id| own_id(id).unwrap_or_else(|| id.clone())).collect();
        let error = Error::new(Code::Cycle, format!("this is a dependency cycle: {}", graph::spell(&cycle)));
        Err(places[position].iter().fold(error, |error, place| place.blame(error)))
    }
}
