//! Reconciling our entries in one config file.

use std::path::Path;

use serde_json::Value;

use super::{Action, Case, Drift, Reconciler};
use crate::edit::{ConfigChange, Document, Edit, Syntax};
use crate::install::receipts::{Ledger, Part, Receipt};
use crate::install::wiring::Body;
use crate::sys::json::Fault;
use crate::sys::{Code, Digest, Error, Result};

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
}

impl Reconciler<'_> {
    pub(super) fn config(&mut self, path: &Path, cases: &[Case<'_>], next: &mut Ledger) -> Result<()> {
        let known = next.configs.get(path).cloned();
        let described = cases
            .iter()
            .find_map(|case| if let Body::Config(file, _) = &case.wanted?.body { Some(file.clone()) } else { None });
        let Some(file) = described.or_else(|| Some(known.as_ref()?.0.clone())) else { return Ok(()) };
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
            let Decision { edit, mut drift, mut ours } = decide(case, &document, file.syntax);
            if let Some((mut action, edit)) = edit {
                let entry = entry_name(&edit);
                let is_edited = drift == Some(Drift::Edited);
                // Settings that the agent saved inside our entry cannot stay without it.
                let takes_more = matches!(edit, Edit::Remove { .. })
                    && document.get(edit.keys()) != case.receipt.map(|receipt| &receipt.value);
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
            next.items.extend(ours.map(|value| (case.key.clone(), Receipt { value, ..case.empty_receipt() })));
        }

        // What goes makes way for what comes, so that a replaced entry leaves no gap.
        edits.sort_by_key(|edit| !matches!(edit, Edit::Remove { .. } | Edit::Withdraw { .. }));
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
    let missing = had.map(|_| Drift::Missing);
    let ours = wanted.cloned();
    match &case.key.part {
        Part::Entry(keys) => {
            let keys = keys.clone();
            let Some(found) = document.get(&keys) else {
                return Decision {
                    edit: wanted.map(|value| (Action::Create, Edit::Insert { keys, value: value.clone() })),
                    drift: missing,
                    ours,
                };
            };
            let drift = (!had.is_some_and(|had| holds(found, had))).then_some(Drift::Edited);
            let Some(value) = wanted.cloned() else {
                return Decision { edit: Some((Action::Delete, Edit::Remove { keys })), drift, ours };
            };
            let had_fields = had.and_then(Value::as_object).into_iter().flat_map(|fields| fields.keys());
            let dropped: Vec<_> =
                had_fields.filter(|name| value.get(name).is_none() && found.get(name).is_some()).cloned().collect();
            let is_current = holds(found, &value) && dropped.is_empty();
            Decision {
                edit: (!is_current).then_some((Action::Update, Edit::Update { keys, value, dropped })),
                drift,
                ours,
            }
        }
        Part::Element(keys, _) => {
            let Some(value) = wanted.or(had).cloned() else { return Decision::default() };
            let keys = keys.clone();
            match (document.get(&keys).and_then(Value::as_array).is_some_and(|list| list.contains(&value)), wanted) {
                (false, Some(_)) => {
                    Decision { edit: Some((Action::Create, Edit::Append { keys, value })), drift: missing, ours }
                }
                (true, None) => {
                    Decision { edit: Some((Action::Delete, Edit::Withdraw { keys, value })), ..Decision::default() }
                }
                // A line that the user wrote too stays theirs.
                (true, Some(_)) if had.is_some() || syntax != Syntax::Lines => Decision { ours, ..Decision::default() },
                _ => Decision::default(),
            }
        }
        Part::Folder | Part::File => Decision::default(),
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
