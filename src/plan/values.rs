//! Small edits to JSON objects.

use serde_json::{Map, Value};

/// `object` without its null fields, which agent-pack leaves out.
pub fn without_nulls(mut object: Value) -> Value {
    if let Value::Object(fields) = &mut object {
        fields.retain(|_, value| !value.is_null());
    }
    object
}

/// `object` with the fields of `more` after its own.
pub fn merged(mut object: Value, more: Value) -> Value {
    if let (Value::Object(fields), Value::Object(more)) = (&mut object, more) {
        fields.extend(more);
    }
    object
}

/// Those of `keys` that `object` has, in that order.
pub fn pick(object: &Value, keys: &[&str]) -> Value {
    keys.iter().filter_map(|key| Some(((*key).to_owned(), object.get(key)?.clone()))).collect::<Map<_, _>>().into()
}
