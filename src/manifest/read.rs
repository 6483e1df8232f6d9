//! From the text of `pack.json` to a manifest, keeping the line of every value.

use std::collections::HashMap;

use jsonc_parser::ast::Value as Node;
use jsonc_parser::common::Ranged;

use super::shape::{Shape, schema};
use super::{Level, Manifest, Problems};
use crate::sys::json;

pub const FILE_NAME: &str = "pack.json";

/// The limit for a manifest, and for any other file of a pack that we parse.
pub const MAX_BYTES: u64 = 1 << 20;

/// The line of each value, by its place: `/mcp/docs/url`.
#[derive(Debug, Default)]
pub struct Lines(HashMap<String, usize>);

impl Lines {
    /// The line of `place`, or of the nearest value around it.
    pub fn of(&self, mut place: &str) -> usize {
        loop {
            match (self.0.get(place), place.rsplit_once('/')) {
                (Some(line), _) => return *line,
                (None, Some((parent, _))) => place = parent,
                (None, None) => return 1,
            }
        }
    }

    fn record(&mut self, node: &Node<'_>, place: &str, line_ends: &[usize], problems: &mut Problems) {
        let line = |offset: usize| 1 + line_ends.partition_point(|end| *end < offset);
        let children: Vec<(String, usize, &Node<'_>)> = match node {
            Node::Object(object) => {
                let members = object.properties.iter();
                members.map(|member| (member.name.as_str().to_owned(), member.start(), &member.value)).collect()
            }
            Node::Array(array) => {
                array.elements.iter().enumerate().map(|(index, item)| (index.to_string(), item.start(), item)).collect()
            }
            _ => return,
        };
        for (key, start, child) in children {
            let place = format!("{place}/{key}");
            if self.0.insert(place.clone(), line(start)).is_some() {
                problems.add(Level::Error, FILE_NAME, line(start), format!("the key `{key}` appears twice"));
            } else if place.len() < 512 {
                self.record(child, &place, line_ends, problems);
            }
        }
    }
}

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
    let line_ends: Vec<_> = text.match_indices('\n').map(|(offset, _)| offset).collect();
    let mut lines = Lines::default();
    lines.record(&root, "", &line_ends, problems);

    let mut value = root.into();
    let has_name = Shape { lines: &lines, problems }.conform(&mut value, &schema(), "");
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
