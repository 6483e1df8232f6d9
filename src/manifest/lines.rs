//! Where each value of `pack.json` is, so that a problem can name its line.

use std::collections::HashMap;

use jsonc_parser::ast::Value as Node;
use jsonc_parser::common::Ranged;

use super::{FILE_NAME, Level, Problems};

/// Values nested under a longer place get the line of the value around them. This bounds the table's size.
const MAX_PLACE_BYTES: usize = 512;

/// The line of each value, by its place: `/mcp/docs/url`.
#[derive(Debug, Default)]
pub struct Lines(HashMap<String, usize>);

impl Lines {
    /// The lines of `root`, which was parsed from `text`. A key that appears twice is added to `problems`.
    pub(super) fn find(text: &str, root: &Node<'_>, problems: &mut Problems) -> Self {
        let line_ends: Vec<_> = text.match_indices('\n').map(|(offset, _)| offset).collect();
        let mut lines = Self::default();
        lines.record(root, "", &line_ends, problems);
        lines
    }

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
        let mut record_child = |key: &str, start: usize, child: &Node<'_>| {
            let place = format!("{place}/{key}");
            let line = 1 + line_ends.partition_point(|end| *end < start);
            if self.0.insert(place.clone(), line).is_some() {
                problems.add(Level::Error, FILE_NAME, line, format!("the key `{key}` appears twice"));
            } else if place.len() < MAX_PLACE_BYTES {
                self.record(child, &place, line_ends, problems);
            }
        };
        if let Node::Object(object) = node {
            for member in &object.properties {
                record_child(member.name.as_str(), member.start(), &member.value);
            }
        } else if let Node::Array(array) = node {
            for (index, item) in array.elements.iter().enumerate() {
                record_child(&index.to_string(), item.start(), item);
            }
        }
    }
}
