//! Bringing the two files in line with what a command has done, in that command's own transaction.

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};

use super::lock::{self, Locked};
use super::{LIST_FILE, LOCK_FILE, Team, spell};
use crate::edit::{ConfigChange, Document, Edit, Marks, Syntax, Transaction};
use crate::error::{Code, Error, Result};
use crate::install::reconcile::malformed;
use crate::install::{Draft, Session, Target};
use crate::manifest::Name;
use crate::source::Source;
use crate::state::{Listed, Request, Settings, Use};
use crate::sys::Digest;

const HEADER: &str = "# The packs of this project. `pack install` installs them.\n";
const REQUEST_KEYS: [&str; 4] = ["source", "version", "pick", "format"];
const SETTING_KEYS: [&str; 4] = ["agents", "only", "skip", "options"];

impl Draft {
    /// `--save`.
    pub(in crate::install) fn list(&mut self, target: &Target, name: &str) -> Result<()> {
        let project = target.project().ok_or_else(|| Error::new(Code::Usage, "only a project has a packs.toml"))?;
        if let Some(used) = self.find_use(target.key(), name) {
            let settings = Settings {
                agents: if used.agents_chosen { used.agents.clone() } else { Vec::new() },
                options: used.intended_options().0.clone(),
                selection: used.intended().selection.clone(),
            };
            used.listed = Some(Listed { settings, worktree: project.root.clone(), is_own: false });
        }
        self.saved.insert(name.to_owned());
        self.relock.extend(self.focus.iter().map(|(_, name)| name.clone()));
        Ok(())
    }
}

impl Team {
    fn request_fields(&self, request: &Request) -> [Value; 4] {
        [spell(&request.source, &self.root).into(), json!(request.range), json!(request.pick), json!(request.format)]
    }

    /// Sets the fields that have a value, and takes out the others. The rest of the entry stays as it was written.
    fn entry_edit(&self, name: &str, fields: impl Iterator<Item = (&'static str, Value)>) -> Edit {
        let is_empty = |value: &Value| [Value::Null, json!([]), json!({})].contains(value);
        let (dropped, set): (Vec<_>, Vec<_>) = fields.partition(|(_, value)| is_empty(value));
        let (keys, value) = (
            vec!["packs".to_owned(), name.to_owned()],
            set.into_iter().map(|(key, value)| (key.to_owned(), value)).collect::<Map<_, _>>().into(),
        );
        match self.wanted.contains_key(name) {
            true => Edit::Update { keys, value, dropped: dropped.into_iter().map(|(key, _)| key.to_owned()).collect() },
            false => Edit::Insert { keys, value },
        }
    }

    fn edits(&self, draft: &Draft, uses: &[Use], document: &Document) -> Vec<Edit> {
        let mut edits = Vec::new();
        for (used, listed) in uses.iter().filter_map(|used| Some((used, used.listed.as_ref()?))) {
            let (name, request, Settings { agents, options, selection }) =
                (used.name(), &used.intended().request, &listed.settings);
            let fields = REQUEST_KEYS.into_iter().zip(self.request_fields(request));
            let has_moved = |wanted: &super::Wanted| {
                wanted.request.range != request.range
                    || !Locked::of(used.intended(), &self.root).answers(&wanted.request, &self.root)
            };
            if draft.saved.contains(name) {
                let settings = [json!(agents), json!(selection.only), json!(selection.skip), json!(options)];
                edits.push(self.entry_edit(name, fields.chain(SETTING_KEYS.into_iter().zip(settings))));
            } else if draft.relock.contains(name) && self.wanted.get(name).is_some_and(has_moved) {
                edits.push(self.entry_edit(name, fields));
            }
        }
        let removal = |name: &String| {
            let keys = vec!["packs".to_owned(), name.clone()];
            Some(Edit::Remove { value: document.get(&keys)?.clone(), keys })
        };
        edits.extend(draft.unlisted.iter().filter_map(removal));
        edits
    }

    /// An entry that this command has not touched stays, since it may be a teammate's and newer than what is installed.
    fn relocked(&self, draft: &Draft, uses: &[Use]) -> BTreeMap<Name, Locked> {
        let listed = self.wanted.keys().map(Name::to_string).chain(draft.saved.iter().cloned());
        let mut ahead: Vec<_> = listed.filter(|name| !draft.unlisted.contains(name)).collect();
        let mut locked = BTreeMap::new();
        while let Some(name) = ahead.pop() {
            let (used, old) = (uses.iter().find(|used| used.name() == name), self.locked.get(&*name));
            let is_listed = self.wanted.contains_key(&*name) || draft.saved.contains(&name);
            let is_fresh =
                |used: &&Use| (used.listed.is_some() || !is_listed) && (draft.relock.contains(&name) || old.is_none());
            let entry = used.filter(is_fresh).map(|used| Locked::of(used.intended(), &self.root)).or(old.cloned());
            if let Some((name, entry)) = Name::parse(&name).filter(|name| !locked.contains_key(name)).zip(entry) {
                ahead.extend(entry.dependencies.iter().cloned());
                locked.insert(name, entry);
            }
        }
        locked
    }

    fn change(
        &self,
        file: &str,
        before: Option<&Vec<u8>>,
        after: Option<Vec<u8>>,
        edits: Vec<Edit>,
    ) -> Option<ConfigChange> {
        (before != after.as_ref()).then(|| ConfigChange {
            path: self.root.join(file),
            before: before.map(Digest::of),
            after,
            syntax: Syntax::Toml,
            seed: json!({}),
            marks: Marks::default(),
            edits,
            lock_folder: None,
        })
    }
}

impl Session<'_> {
    /// Returns the names of the files that change.
    pub(in crate::install) fn keep_team_files(
        &self,
        draft: &Draft,
        transaction: &mut Transaction,
    ) -> Result<Vec<String>> {
        let is_concerned = !(draft.saved.is_empty() && draft.relock.is_empty() && draft.unlisted.is_empty());
        let Some(project) = draft.listing_project.as_ref().or(draft.here.as_ref()).filter(|_| is_concerned) else {
            return Ok(Vec::new());
        };
        let team = Team::read(&project.root)?;
        let uses = draft.state.uses_in(&project.key);
        let path = project.root.join(LIST_FILE);
        let start = team.list_bytes.as_deref().unwrap_or(HEADER.as_bytes());
        let (mut edits, mut list) = (Vec::new(), team.list_bytes.clone());
        let locked = team.relocked(draft, uses);
        if !draft.saved.is_empty()
            || team.wanted.keys().any(|name| draft.relock.contains(&**name) || draft.unlisted.contains(&**name))
        {
            // A list in UTF-16 becomes UTF-8 with its first change, which TOML asks for anyway.
            let start = match std::str::from_utf8(start) {
                Ok(text) => text.into(),
                Err(_) => crate::text::decode(LIST_FILE, start)?,
            };
            let mut document = Document::parse(Some(start.as_bytes()), Syntax::Toml, Marks::default())
                .map_err(|fault| malformed(&path, &fault))?;
            edits = team.edits(draft, uses, &document);
            document.apply(&edits, &json!({})).map_err(|fault| malformed(&path, &fault))?;
            if !edits.is_empty() {
                list = document.to_bytes().filter(|bytes| bytes.trim_ascii() != HEADER.trim().as_bytes());
            }
        }
        for (name, entry) in locked.iter().filter(|(name, entry)| team.locked.get(*name) != Some(entry)) {
            if entry.source.starts_with("..")
                || Source::remote(&entry.source).is_some_and(|source| source.is_ok_and(|source| source.is_local()))
            {
                self.dialog.warn(&format!(
                    "{name} comes from `{}`, outside this repository, so teammates may not have it",
                    entry.source
                ));
            }
        }
        let lock = match locked {
            _ if locked == team.locked && !team.has_conflict => team.lock_bytes.clone(),
            _ if locked.is_empty() => None,
            locked => Some(lock::render(locked)?.into_bytes()),
        };
        let changes = [
            team.change(LIST_FILE, team.list_bytes.as_ref(), list, edits),
            team.change(LOCK_FILE, team.lock_bytes.as_ref(), lock, Vec::new()),
        ];
        let names = [LIST_FILE, LOCK_FILE]
            .into_iter()
            .zip(&changes)
            .filter(|(_, change)| change.is_some())
            .map(|(name, _)| name.to_owned())
            .collect();
        transaction.configs.extend(changes.into_iter().flatten());
        Ok(names)
    }
}
