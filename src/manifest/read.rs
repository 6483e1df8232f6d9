//! From the text of `pack.json` to a manifest, keeping the line of every value.

use jsonc_parser::ast::Value as Node;

use super::schema::{SchemaCheck, schema};
use super::{FILE_NAME, Level, Lines, Manifest, Problems};
use crate::sys::json;

/// Reads as much of the manifest as is well formed, and reports the rest.
pub fn read(text: &str, problems: &mut Problems) -> Option<(Manifest, Lines)> {
    let mut fail = |line, message: String| {
        problems.add(Level::Error, FILE_NAME, line, message);
        None
    };
    let root = match json::parse(text, json::LENIENT) {
        Ok(Some(root @ Node::Object(_))) => root,
        Ok(_) => return fail(1, r#"expected an object, such as {"name": "my-pack", "version": "0.1.0"}"#.into()),
        Err(fault) => return fail(fault.line, format!("invalid JSON: {}", fault.message)),
    };
    let lines = Lines::find(text, &root, problems);
    let mut value = root.into();
    let has_name = SchemaCheck { lines: &lines, problems }.conform(&mut value, &schema(), "");
    if !has_name {
        // Already reported; a stand-in lets the other checks run.
        value["name"] = "unnamed".into();
    }
    match serde_json::from_value(value) {
        Ok(manifest) => Some((manifest, lines)),
        Err(error) => {
            problems.add(Level::Error, FILE_NAME, 1, error.to_string());
            None
        }
    }
}
