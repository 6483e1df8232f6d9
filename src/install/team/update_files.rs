//! Bringing the two files in line with what a command has done, in that command's own transaction.

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};

use crate::edit::{ConfigChange, Document, Edit, Scaffolding, Syntax, Transaction};
use crate::error::Result;
use crate::install::draft::{Draft, TeamChanges};
use crate::install::reconcile::malformed;
use crate::manifest::Name;
use crate::source::Source;
use crate::state::{Request, Settings, Use};
use crate::sys::Digest;
use crate::sys::Progress;
use crate::team::lock::{self, Locked};
use crate::team::{LIST_FILE, LOCK_FILE, Team, Wanted, spell};

const HEADER: &str = "# The packs of this project. `pack install` installs them.\n";
const REQUEST_KEYS: [&str; 4] = ["source", "version", "pick", "format"];
const SETTING_KEYS: [&str; 6] = ["agents", "only", "skip", "options", "sandbox", "grant"];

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

    /// The edits to `packs.toml`.
    fn edits(&self, changes: &TeamChanges, uses: &[Use], document: &Document) -> Vec<Edit> {
        let mut edits = Vec::new();
        for (used, listed) in uses.iter().filter_map(|used| Some((used, used.listed.as_ref()?))) {
            let (name, request, Settings { agents, options, selection, confinement }) =
                (used.name(), &used.intended().request, &listed.settings);
            let fields = REQUEST_KEYS.into_iter().zip(self.request_fields(request));
            let has_moved = |wanted: &Wanted| {
                wanted.request.range != request.range
                    || !Locked::of(used.intended(), &self.root).answers(&wanted.request, &self.root)
            };
            if changes.to_list.contains(name) {
                let settings = [
                    json!(agents),
                    json!(selection.only),
                    json!(selection.skip),
                    json!(options),
                    json!(confinement.sandbox),
                    json!(confinement.grants),
                ];
                edits.push(self.entry_edit(name, fields.chain(SETTING_KEYS.into_iter().zip(settings))));
            } else if changes.to_lock.contains(name) && self.wanted.get(name).is_some_and(has_moved) {
                edits.push(self.entry_edit(name, fields));
            }
        }
        let removal = |name: &String| {
            let keys = vec!["packs".to_owned(), name.clone()];
            Some(Edit::Remove { value: document.get(&keys)?.clone(), keys })
        };
        edits.extend(changes.to_unlist.iter().filter_map(removal));
        edits
    }

    /// The lock's entries as they should be. One that this command has not touched stays, since it may be a teammate's
    /// and newer than what is installed.
    fn relocked(&self, changes: &TeamChanges, uses: &[Use]) -> BTreeMap<Name, Locked> {
        let listed = self.wanted.keys().map(Name::to_string).chain(changes.to_list.iter().cloned());
        let mut ahead: Vec<_> = listed.filter(|name| !changes.to_unlist.contains(name)).collect();
        let mut locked = BTreeMap::new();
        while let Some(name) = ahead.pop() {
            let (used, old) = (uses.iter().find(|used| used.name() == name), self.locked.get(&*name));
            let is_listed = self.wanted.contains_key(&*name) || changes.to_list.contains(&name);
            let is_fresh = |used: &&Use| {
                (used.listed.is_some() || !is_listed) && (changes.to_lock.contains(&name) || old.is_none())
            };
            let lock = |used: &Use| {
                let (mut entry, needs) = (Locked::of(used.intended(), &self.root), &used.intended().needs);
                // A plugin is installed without a plugin that its marketplace does not offer.
                let is_had = |name: &str| uses.iter().any(|used| used.name() == name);
                entry.dependencies.retain(|name| !needs[name].is_in_marketplace() || is_had(name));
                entry
            };
            let entry = used.filter(is_fresh).map(lock).or(old.cloned());
            if let Some((name, entry)) = Name::parse(&name).filter(|name| !locked.contains_key(name)).zip(entry) {
                ahead.extend(entry.dependencies.iter().cloned());
                locked.insert(name, entry);
            }
        }
        locked
    }

    /// The write of `file`, unless it stays as it is.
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
            scaffolding: Scaffolding::default(),
            edits,
            lock_folder: None,
        })
    }

    /// The new `packs.toml`, with the edits that make it. It is deleted once only our header is left.
    fn edited_list(&self, changes: &TeamChanges, uses: &[Use]) -> Result<(Option<Vec<u8>>, Vec<Edit>)> {
        let is_concerned = |name: &Name| changes.to_lock.contains(&**name) || changes.to_unlist.contains(&**name);
        if changes.to_list.is_empty() && !self.wanted.keys().any(is_concerned) {
            return Ok((self.list_bytes.clone(), Vec::new()));
        }
        let start = self.list_bytes.as_deref().unwrap_or(HEADER.as_bytes());
        // A list in UTF-16 becomes UTF-8 with its first change, which TOML asks for anyway.
        let start = match std::str::from_utf8(start) {
            Ok(text) => text.into(),
            Err(_) => crate::text::decode(LIST_FILE, start)?,
        };
        let malformed = |fault| malformed(&self.root.join(LIST_FILE), &fault);
        let document = Document::parse(Some(start.as_bytes().to_vec()), Syntax::Toml).map_err(malformed)?;
        let edits = self.edits(changes, uses, &document);
        if edits.is_empty() {
            return Ok((self.list_bytes.clone(), edits));
        }
        let edited = document.apply(&edits, &json!({}), Scaffolding::default()).map_err(malformed)?;
        Ok((edited.bytes.filter(|bytes| bytes.trim_ascii() != HEADER.trim().as_bytes()), edits))
    }

    /// The new `packs.lock`.
    fn edited_lock(&self, changes: &TeamChanges, uses: &[Use], progress: &dyn Progress) -> Result<Option<Vec<u8>>> {
        let locked = self.relocked(changes, uses);
        for (name, Locked { source, .. }) in locked.iter().filter(|(name, entry)| self.locked.get(*name) != Some(entry))
        {
            let is_local = Source::remote(source).is_some_and(|source| source.is_ok_and(|source| source.is_local()));
            if source.starts_with("..") || is_local {
                progress.warn(&format!(
                    "{name} comes from `{source}`, outside this repository, so teammates may not have it"
                ));
            }
        }
        Ok(if locked == self.locked && !self.has_conflict {
            self.lock_bytes.clone()
        } else if locked.is_empty() {
            None
        } else {
            Some(lock::render(locked)?.into_bytes())
        })
    }
}

/// Adds the draft's changes to the two files to `transaction`. Returns the names of those that change.
pub fn update_files(draft: &Draft, transaction: &mut Transaction, progress: &dyn Progress) -> Result<Vec<String>> {
    let changes @ TeamChanges { to_list, to_unlist, to_lock, is_lock_stale, project } = &draft.team;
    let has_work = *is_lock_stale || [to_list, to_unlist, to_lock].iter().any(|names| !names.is_empty());
    let Some(project) = project.as_ref().or(draft.rewire.here.as_ref()).filter(|_| has_work) else {
        return Ok(Vec::new());
    };
    let (team, uses) = (Team::read(&project.root)?, draft.state.uses_in(&project.key));
    let (list, edits) = team.edited_list(changes, uses)?;
    let lock = team.edited_lock(changes, uses, progress)?;
    let mut changed = Vec::new();
    for (file, before, after, edits) in
        [(LIST_FILE, &team.list_bytes, list, edits), (LOCK_FILE, &team.lock_bytes, lock, Vec::new())]
    {
        if let Some(change) = team.change(file, before.as_ref(), after, edits) {
            transaction.configs.push(change);
            changed.push(file.to_owned());
        }
    }
    Ok(changed)
}
