//! Reconciling our entries in one config file.

use std::path::Path;

use serde_json::Value;

use super::{Action, Case, Drift, Reconciler};
use crate::edit::{ConfigChange, Document, Edit, Syntax};
use crate::error::{Code, Error, Result};
use crate::install::receipts::{ConfigFile, Ledger, Part, Receipt, find_element};
use crate::install::wiring::Body;
use crate::sys::Digest;
use crate::sys::json::Fault;

pub fn malformed(path: &Path, fault: &Fault) -> Error {
    let error = Error::new(Code::MalformedConfig, format!("cannot edit `{}`, so nothing was changed", path.display()));
    error.cause(format!("{}:{}: {}", path.display(), fault.line, fault.message))
}

/// Whether `found` holds all of `ours`. Agents save their own choices inside our entries.
fn holds(found: &Value, ours: &Value) -> bool {
    match ours.as_object() {
        Some(fields) => fields.iter().all(|(name, value)| found.get(name) == Some(value)),
        None => found == ours,
    }
}

impl Case<'_> {
    fn wanted_value(&self) -> Option<&Value> {
        match &self.wanted?.body {
            Body::Config(_, value) => Some(value),
            Body::Files(_) => None,
        }
    }
}

/// What to do about one entry.
#[derive(Default)]
struct Decision {
    edit: Option<(Action, Edit)>,
    drift: Option<Drift>,
    /// The value for the new receipt, if the entry stays ours.
    ours: Option<Value>,
    displaced: Option<Value>,
}

impl Reconciler<'_> {
    pub(super) fn config(&mut self, path: &Path, cases: &[Case<'_>], next: &mut Ledger) -> Result<()> {
        let known = next.configs.get(path).cloned();
        let described = cases
            .iter()
            .find_map(|case| if let Body::Config(file, _) = &case.wanted?.body { Some(file.clone()) } else { None });
        let file =
            described.or_else(|| Some(known.as_ref()?.0.clone())).unwrap_or_else(|| ConfigFile::new(Syntax::Toml));
        let config = self.disk.config(path, file.syntax)?;
        let mut document = match &config.document {
            Ok(document) => document.clone(),
            // A broken file need not stop work on others, as long as nothing in it has to change.
            Err(_) if cases.iter().all(|case| case.receipt.map(|receipt| &receipt.value) == case.wanted_value()) => {
                next.items.extend(cases.iter().filter_map(|case| {
                    Some((case.key.clone(), Receipt { holders: case.holders.clone(), ..case.receipt?.clone() }))
                }));
                return Ok(());
            }
            Err(fault) => return Err(malformed(path, fault).hint("fix that line, then try again")),
        };
        if let Some((_, marks)) = known.filter(|_| config.bytes.is_some()) {
            document.marks = marks;
        }

        let is_tracked = cases.iter().any(|case| case.in_project) && self.disk.is_tracked(path)?;
        let mut edits = Vec::new();
        for case in cases {
            let Decision { edit, mut drift, mut ours, displaced } = decide(case, &document, file.syntax);
            if let Some((mut action, edit)) = edit {
                let entry = entry_name(&edit);
                let is_edited = drift == Some(Drift::Edited);
                // Settings that the agent saved inside our entry cannot stay without it.
                let takes_more = matches!(&edit, Edit::Remove { value, .. } | Edit::Withdraw { value, .. } if case.receipt.is_some_and(|receipt| receipt.value != *value));
                let mut backup = None;
                if is_tracked || (is_edited && !self.discard_edits) {
                    (action, drift) = (Action::Keep, if is_tracked { Some(Drift::Tracked) } else { drift });
                    ours = case
                        .receipt
                        .filter(|_| ours.is_some() || case.is_only_off)
                        .map(|receipt| receipt.value.clone());
                } else {
                    backup =
                        (is_edited || takes_more).then(|| self.back_up(path, config.bytes.clone().unwrap_or_default()));
                    edits.push(edit);
                }
                let change = self.note(case, action, path, drift);
                (change.entry, change.backup) = (Some(entry), backup);
            }
            next.items
                .extend(ours.map(|value| (case.key.clone(), Receipt { value, displaced, ..case.empty_receipt() })));
        }

        // What goes makes way for what comes, so that a replaced entry leaves no gap.
        edits.sort_by_key(|edit| !matches!(edit, Edit::Remove { .. } | Edit::Withdraw { .. }));
        edits.extend(self.follow_ups.iter().filter(|(file, _)| file == path).map(|(_, edit)| edit.clone()));
        let marks = document.marks.clone();
        if !edits.is_empty() {
            document.apply(&edits, &file.seed).map_err(|fault| {
                malformed(path, &fault).hint("fix that line, or leave that agent out with `--agent`")
            })?;
            let (before, after) = (config.bytes.as_ref().map(Digest::of), document.to_bytes());
            let (syntax, seed, lock_folder) = (file.syntax, file.seed.clone(), file.lock_folder.clone());
            self.transaction.configs.push(ConfigChange {
                path: path.to_owned(),
                before,
                after,
                syntax,
                seed,
                marks,
                edits,
                lock_folder,
            });
        }
        next.configs.insert(path.to_owned(), (file, document.marks));
        Ok(())
    }
}

fn decide(case: &Case<'_>, document: &Document, syntax: Syntax) -> Decision {
    let (had, wanted) = (case.receipt.map(|receipt| &receipt.value), case.wanted_value());
    let decision = Decision { drift: had.map(|_| Drift::Missing), ours: wanted.cloned(), ..Decision::default() };
    let (keys, found) = match &case.key.part {
        Part::Entry(keys) | Part::Position(keys) => (keys.clone(), document.get(keys)),
        Part::Element(keys, marker) => {
            let list = document.get(keys).and_then(Value::as_array);
            (keys.clone(), list.and_then(|list| list.get(find_element(list, marker)?)))
        }
        Part::Folder | Part::File => return Decision::default(),
    };
    let Some(found) = found else {
        let add = |value| {
            if matches!(case.key.part, Part::Element(..)) {
                Edit::Append { keys, value }
            } else {
                Edit::Insert { keys, value }
            }
        };
        return Decision { edit: wanted.map(|value| (Action::Create, add(value.clone()))), ..decision };
    };
    let is_intact = had.is_some_and(|had| holds(found, had));
    let drift = (!is_intact).then_some(Drift::Edited);
    let displaced = case.receipt.and_then(|receipt| receipt.displaced.clone());
    let update =
        |keys, value: &Value, dropped| Some((Action::Update, Edit::Update { keys, value: value.clone(), dropped }));
    match (&case.key.part, wanted) {
        // A line that the user wrote too stays theirs.
        (Part::Element(..), Some(_)) if had.is_none() && syntax == Syntax::Lines => Decision::default(),
        (Part::Element(..), Some(value)) => Decision {
            edit: (found != value)
                .then(|| (Action::Update, Edit::Swap { keys, old: found.clone(), value: value.clone() })),
            drift,
            ..decision
        },
        // An edited dispatcher is still ours, and would call a `pack` that has nothing for it.
        (Part::Element(..), None) => Decision {
            edit: Some((Action::Delete, Edit::Withdraw { keys, value: found.clone() })),
            ..Decision::default()
        },
        (Part::Position(_), Some(value)) if holds(found, value) => Decision { displaced, ..decision },
        (Part::Position(_), Some(value)) => Decision {
            edit: update(keys, value, Vec::new()),
            displaced: if is_intact { displaced } else { Some(found.clone()) },
            ..decision
        },
        // The agent has since given the position to another hook.
        (Part::Position(_), None) if !is_intact => Decision::default(),
        (_, None) => match displaced {
            Some(value) => Decision { edit: update(keys, &value, Vec::new()), ..Decision::default() },
            None => Decision {
                edit: Some((Action::Delete, Edit::Remove { keys, value: found.clone() })),
                drift,
                ..decision
            },
        },
        (_, Some(value)) => {
            let had_fields = had.and_then(Value::as_object).into_iter().flat_map(|fields| fields.keys());
            let dropped: Vec<_> =
                had_fields.filter(|name| value.get(name).is_none() && found.get(name).is_some()).cloned().collect();
            let is_current = holds(found, value) && dropped.is_empty();
            Decision { edit: update(keys, value, dropped).filter(|_| !is_current), drift, ..decision }
        }
    }
}

fn entry_name(edit: &Edit) -> String {
    match edit {
        Edit::Append { value: Value::String(line), .. } | Edit::Withdraw { value: Value::String(line), .. } => {
            line.clone()
        }
        _ => edit.keys().last().cloned().unwrap_or_default(),
    }
}
