//! A three-way merge of JSON values.

use indexmap::IndexSet;
use serde_json::{Map, Value};

use super::Versions;

/// Merges two objects. Where both have changed one value, ours is kept, and theirs goes into `clashes` with its key.
pub fn merge(versions: Versions<&Value>, clashes: &mut Vec<(String, Value)>) -> Value {
    let keys = [versions.ours, versions.theirs].into_iter().filter_map(Value::as_object).flat_map(Map::keys);
    let mut merged = Map::new();
    for key in keys.collect::<IndexSet<_>>() {
        let value = field(key, versions.map(|object| &object[key]), clashes);
        merged.extend((!value.is_null()).then(|| (key.clone(), value)));
    }
    merged.into()
}

/// One field, which is null in a version that lacks it.
fn field(key: &str, versions: Versions<&Value>, clashes: &mut Vec<(String, Value)>) -> Value {
    let Versions { base, ours, theirs } = versions;
    let base = base.unwrap_or(&Value::Null);
    if ours == theirs || theirs == base {
        ours.clone()
    } else if ours == base {
        theirs.clone()
    } else if ours.is_array() || theirs.is_array() {
        let items = |list: &'_ Value| list.as_array().cloned().unwrap_or_default();
        list(&items(base), items(ours), items(theirs)).into()
    } else if ours.is_null() || theirs.is_null() {
        // One side removed the field and the other changed it. The change is kept.
        if ours.is_null() { theirs.clone() } else { ours.clone() }
    } else if ours.is_object() && theirs.is_object() {
        merge(versions, clashes)
    } else if key.ends_with("At") {
        // Of two times, the later is kept. Their spelling sorts as they do.
        if ours.as_str() < theirs.as_str() { theirs.clone() } else { ours.clone() }
    } else {
        clashes.push((key.to_owned(), theirs.clone()));
        ours.clone()
    }
}

/// Our items, less those that they took out, and then those that they added.
fn list(base: &[Value], mut ours: Vec<Value>, mut theirs: Vec<Value>) -> Vec<Value> {
    ours.retain(|item| theirs.contains(item) || !base.contains(item));
    theirs.retain(|item| !ours.contains(item) && !base.contains(item));
    [ours, theirs].concat()
}
