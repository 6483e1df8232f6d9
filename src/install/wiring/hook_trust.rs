//! The entries by which an agent trusts a hook. Each is named by the hook's position in its event's list.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde_json::Value;

use super::configs::Requester;
use super::inputs::Inputs;
use super::model::{Obstacle, WantedContent, Wiring};
use crate::adapters::{NativeEvent, trust};
use crate::edit::{Document, Edit, Syntax, member_keys};
use crate::error::Result;
use crate::install::disk_view::Disk;
use crate::install::receipts::{ConfigFile, ItemKey, Part, Site, TrustFile, find_element};

/// Wants the entry that trusts our own `element`, and no other, if the user has agreed. Returns why it would not run.
/// `position` is `None` while the file of hooks cannot be read, and is then taken to be what it was.
pub fn want(
    requester: Requester<'_>,
    wiring: &mut Wiring,
    file: &TrustFile,
    event: &NativeEvent,
    position: Option<usize>,
    element: &Value,
) -> Result<Option<Obstacle>> {
    let inputs = requester.inputs;
    let prefix = trust::key_prefix(&file.hooks_file, &event.name);
    let name =
        position.map(|position| format!("{prefix}{position}:0")).or_else(|| recorded_name(inputs, file, &prefix));
    let Some(name) = name else { return Ok(None) };
    let keys = member_keys(&trust::TABLE.map(str::to_owned), &name);
    let entry = trust::entry(&event.name, &element["hooks"][0]);
    let found = inputs.disk.value_at(&file.path, Syntax::Toml, &keys)?;
    let is_trusted = found.as_ref().is_some_and(|found| found["trusted_hash"] == entry["trusted_hash"]);
    if !is_trusted && inputs.state.hook_trust.get(&*requester.paths.agent.id) != Some(&true) {
        return Ok(Some(Obstacle::Untrusted));
    }
    let is_disabled = found.is_some_and(|found| found["enabled"] == false);
    let key = ItemKey { path: file.path.clone(), part: Part::Position(keys) };
    wiring.want(None, false, key, None, || WantedContent::Entry(ConfigFile::new(Syntax::Toml), entry));
    let disabled =
        is_disabled.then(|| format!("our {} hook is switched off in `{}`", event.name, inputs.env.show(&file.path)));
    Ok(requester.check_readable(wiring, &file.path, Syntax::Toml)?.or(disabled).map(Obstacle::Other))
}

/// The name of the entry in `file` that starts with `prefix` and that we have a receipt for.
fn recorded_name(inputs: &Inputs<'_>, file: &TrustFile, prefix: &str) -> Option<String> {
    inputs.receipts.get(&Site::User)?.items.keys().find_map(|key| match &key.part {
        Part::Position(keys) if key.path == file.path => keys.last().filter(|name| name.starts_with(prefix)).cloned(),
        _ => None,
    })
}

/// The renames that keep the user's hooks trusted when ours, earlier in the same list, are no longer wanted.
pub fn renames(inputs: &Inputs<'_>, wiring: &Wiring) -> Result<Vec<(PathBuf, Edit)>> {
    let mut renames = Vec::new();
    let Some(receipts) = inputs.receipts.get(&Site::User) else { return Ok(renames) };
    for key in receipts.items.keys() {
        if let Part::Element(keys, marker) = &key.part
            && !wiring.is_wanted(&Site::User, key)
            && let Some((ConfigFile { trust: Some(file), syntax, .. }, _)) = receipts.configs.get(&key.path)
            && let Ok(hooks) = &*inputs.disk.config(&key.path, *syntax)?
            && let Ok(trusted) = &*inputs.disk.config(&file.path, Syntax::Toml)?
            && let Some(ours) = hooks.get(keys).and_then(|list| find_element(list.as_array()?, marker))
        {
            let prefix = trust::key_prefix(&file.hooks_file, keys.last().map_or("", String::as_str));
            renames.extend(move_up_after(ours, trusted, &prefix).into_iter().map(|edit| (file.path.clone(), edit)));
        }
    }
    Ok(renames)
}

/// The edits that move up by one, in order, each entry `{prefix}{position}:{handler}` that comes after `removed`.
fn move_up_after(removed: usize, trusted: &Document, prefix: &str) -> Vec<Edit> {
    let table = trust::TABLE.map(str::to_owned);
    let mut edits = BTreeMap::new();
    for (name, value) in trusted.get(&table).and_then(Value::as_object).into_iter().flatten() {
        if let Some((position, handler)) = name.strip_prefix(prefix).and_then(|rest| rest.split_once(':'))
            && let Ok(position) = position.parse::<usize>()
            && position > removed
        {
            let keys = member_keys(&table, name);
            let to = format!("{prefix}{}:{handler}", position - 1);
            edits.insert((position, handler), Edit::Rename { keys, value: value.clone(), to });
        }
    }
    edits.into_values().collect()
}
