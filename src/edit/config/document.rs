//! A config file as it was read: its values by key, and the bytes that edits would leave.

use std::cell::OnceCell;
use std::collections::HashSet;

use serde_json::Value;

use super::change::lookup;
use super::editor::{self, Draft};
use super::excerpt::Excerpt;
use super::json;
use super::model::{Edit, Scaffolding, Syntax};
use super::outline::Outline;
use crate::sys::json::Fault;
use crate::text::{self, BOM};

/// JSON of this size is parsed only along the keys that are asked for. Some agents keep their history in their config.
const LARGE_JSON_BYTES: usize = 64 << 10;

/// A config file that has been read and found well formed.
pub struct Document {
    syntax: Syntax,
    /// With its byte-order mark, if it has one. `None` for a file that does not exist.
    text: Option<String>,
    values: Values,
    first_comment: OnceCell<Option<usize>>,
}

/// How a document's values are looked up.
enum Values {
    Parsed(Value),
    Outlined(Outline),
    Lines(HashSet<Value>),
}

/// A config file after edits.
pub struct Edited {
    /// `None` once a file that we created holds nothing.
    pub bytes: Option<Vec<u8>>,
    pub scaffolding: Scaffolding,
}

impl Document {
    /// `bytes` is `None` for a file that does not exist. Only UTF-8 is taken, since the same bytes are written back.
    pub fn parse(bytes: Option<Vec<u8>>, syntax: Syntax) -> Result<Self, Fault> {
        Self::parse_outlining_from(LARGE_JSON_BYTES, bytes, syntax)
    }

    /// Like `parse`, with the size from which JSON counts as large.
    pub(super) fn parse_outlining_from(size: usize, bytes: Option<Vec<u8>>, syntax: Syntax) -> Result<Self, Fault> {
        let text = bytes.map(String::from_utf8).transpose().map_err(|error| Fault {
            line: text::line_at(error.as_bytes(), error.utf8_error().valid_up_to()),
            message: "this is not UTF-8 text".into(),
        })?;
        let body = text::strip_bom(text.as_deref().unwrap_or_default());
        let values = if syntax == Syntax::Lines {
            Values::Lines(body.lines().map(Value::from).collect())
        } else if syntax != Syntax::Toml
            && body.len() >= size
            && let Some(outline) = Outline::of(body, syntax == Syntax::Jsonc)
        {
            Values::Outlined(outline)
        } else {
            Values::Parsed(editor::value_of(body, syntax)?)
        };
        Ok(Self { syntax, text, values, first_comment: OnceCell::new() })
    }

    /// The file as it was read; `None` if it does not exist.
    pub fn bytes(&self) -> Option<&[u8]> {
        self.text.as_deref().map(str::as_bytes)
    }

    /// The text after any byte-order mark.
    fn body(&self) -> &str {
        text::strip_bom(self.text.as_deref().unwrap_or_default())
    }

    /// The value at `keys`, in JSON or TOML.
    pub fn get(&self, keys: &[String]) -> Option<&Value> {
        match &self.values {
            Values::Parsed(root) => lookup(root, keys),
            Values::Outlined(outline) => outline.get(self.body(), keys),
            Values::Lines(_) => None,
        }
    }

    /// The line that equals `line`, in a list of lines.
    pub fn get_line(&self, line: &str) -> Option<&Value> {
        match &self.values {
            Values::Lines(lines) => lines.get(&Value::from(line)),
            Values::Parsed(_) | Values::Outlined(_) => None,
        }
    }

    /// The line of the first comment in a file that should be strict JSON.
    pub fn first_comment(&self) -> Option<usize> {
        if self.syntax != Syntax::Json {
            return None;
        }
        *self.first_comment.get_or_init(|| match &self.values {
            Values::Outlined(outline) => outline.first_comment.map(|offset| text::line_at(self.body(), offset)),
            Values::Parsed(_) | Values::Lines(_) => json::first_comment(self.body()),
        })
    }

    /// The scaffolding that edits start from: what was `recorded`, unless the file has gone since.
    pub fn scaffolding(&self, recorded: Scaffolding) -> Scaffolding {
        if self.text.is_some() { recorded } else { Scaffolding { created: true, ..Scaffolding::default() } }
    }

    /// What the file becomes with `edits`. `seed` is the JSON object that a file with no value starts from.
    pub fn apply(&self, edits: &[Edit], seed: &Value, recorded: Scaffolding) -> Result<Edited, Fault> {
        let (body, scaffolding) = (self.body(), self.scaffolding(recorded));
        let edit = |text| editor::apply(Draft { text, scaffolding: scaffolding.clone() }, self.syntax, edits, seed);
        if let Values::Outlined(outline) = &self.values {
            let excerpt = Excerpt::new(body, outline.spans_untouched_by(body, edits));
            // An excerpt has other line numbers, so a fault is left for the whole text to report.
            if let Ok(draft) = edit(excerpt.text())
                && let Some(text) = excerpt.restore(&draft.text)
            {
                return Ok(self.finish(Draft { text, ..draft }));
            }
        }
        Ok(self.finish(edit(body.to_owned())?))
    }

    fn finish(&self, Draft { mut text, scaffolding }: Draft) -> Edited {
        let is_kept = !scaffolding.created || !text.trim().is_empty();
        if self.text.as_ref().is_some_and(|text| text.starts_with(BOM)) {
            text.insert_str(0, BOM);
        }
        Edited { bytes: is_kept.then(|| text.into_bytes()), scaffolding }
    }
}
