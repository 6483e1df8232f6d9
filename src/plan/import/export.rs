//! Another tracker's tasks, in our model.

use serde_json::Value;

use crate::plan::model::{Task, Time};
use crate::sys::json;

pub struct Export {
    /// The other tool's name.
    pub tracker: &'static str,
    pub title: String,
    /// Each `id`, `parent` and `depends_on` holds the other tool's ids.
    pub tasks: Vec<Task>,
    /// What could not be read.
    pub warnings: Vec<String>,
}

impl Export {
    /// The priority of a task that has none: the middle of beads' scale and of Backlog.md's.
    pub const DEFAULT_PRIORITY: i64 = 2;

    /// What to call its plan: its title, as one word.
    pub fn name(&self) -> String {
        let words: Vec<_> =
            self.title.split(|mark: char| !mark.is_alphanumeric()).filter(|it| !it.is_empty()).collect();
        if words.is_empty() { "imported".into() } else { words.join("-").to_lowercase() }
    }
}

/// A field that is a word or a number, unless it is blank.
pub fn scalar(value: &Value) -> Option<String> {
    let text = if value.is_number() { value.to_string() } else { value.as_str()?.trim().to_owned() };
    Some(text).filter(|text| !text.is_empty())
}

/// A field that is a list of words, or one word.
pub fn scalars(value: &Value) -> Vec<String> {
    json::as_list(value).iter().filter_map(scalar).collect()
}

/// A time, or a day. One with no zone is in UTC.
pub fn time(text: &str) -> Option<Time> {
    let zoneless = || jiff::tz::Offset::UTC.to_timestamp(text.parse().ok()?).ok();
    text.parse::<jiff::Timestamp>().ok().or_else(zoneless).map(Time::from)
}

/// Adds a comment as a note. `at` stands in if its own time cannot be read.
pub fn add_comment(task: &mut Task, author: Option<&str>, written: Option<&str>, text: &str, at: Time) {
    let author = author.map(|author| format!("{}: ", author.trim())).unwrap_or_default();
    task.add_note(&format!("{author}{}", text.trim()), written.and_then(|text| time(text.trim())).unwrap_or(at));
}
