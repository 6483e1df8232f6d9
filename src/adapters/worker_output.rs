//! Reading the JSON events that an agent prints as a worker: its answer, its failure, its usage, and what it is doing.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::sys::json;

/// A descriptor's `[worker.output]`: where things are in those events. Of texts the last counts, and numbers are summed.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Layout {
    answer: Field,
    /// Each thing that the model says, where that differs from `answer`.
    messages: Option<Field>,
    /// The arguments of each tool call.
    actions: Option<Field>,
    failure: Option<Field>,
    /// The HTTP status with which the model's service has refused a request, and the seconds that it asks to wait.
    status: Option<Field>,
    retry_after: Option<Field>,
    input: Option<Field>,
    output: Option<Field>,
    usd: Option<Field>,
}

/// Where one value is in those events.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Field {
    /// The `type` of the events that have it.
    #[serde(rename = "type")]
    kind: Option<String>,
    /// Other keys that those events have, with their values.
    #[serde(default)]
    when: BTreeMap<String, Value>,
    /// Keys joined by `/`, in which `*` stands for every key or item.
    at: Vec<String>,
}

/// The tokens and money that an agent says it used. `None` where it says nothing.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Usage {
    pub input_tokens: Option<u64>,
    pub output_tokens: Option<u64>,
    pub usd: Option<f64>,
}

/// What a worker's output says.
#[derive(Default)]
pub struct WorkerOutput {
    pub answer: String,
    /// What the model said before its last message.
    pub earlier: String,
    pub failure: Option<String>,
    /// The status of a refusal that the model has said nothing after.
    pub status: Option<u64>,
    pub retry_after: Option<f64>,
    pub usage: Usage,
}

impl WorkerOutput {
    /// Without a `layout`, all that was `printed` is the answer.
    pub fn read(layout: Option<&Layout>, printed: &str) -> Self {
        let Some(layout) = layout else { return Self { answer: printed.to_owned(), ..Self::default() } };
        let events = events(printed);
        let all = |field: Option<&Field>| -> Vec<&Value> {
            field.into_iter().flat_map(|field| events.iter().flat_map(|event| field.find(event))).collect()
        };
        let last_text = |field| all(field).last().map(|value| json::as_text(value));
        let sum = |field: &Option<Field>| {
            let numbers = all(field.as_ref()).into_iter().filter_map(Value::as_f64);
            numbers.filter(|number| *number >= 0.0).reduce(|sum, number| sum + number)
        };
        let mut since_last_message = events.iter().rev().take_while(|event| !layout.messages().is_for(event));
        Self {
            answer: last_text(Some(&layout.answer)).unwrap_or_default(),
            earlier: all(Some(layout.messages()))
                .iter()
                .nth_back(1)
                .map(|value| json::as_text(value))
                .unwrap_or_default(),
            failure: last_text(layout.failure.as_ref()),
            status: since_last_message.find_map(|event| layout.status(event)),
            retry_after: last_text(layout.retry_after.as_ref()).and_then(|seconds| seconds.parse().ok()),
            usage: Usage {
                input_tokens: sum(&layout.input).map(|tokens| tokens as u64),
                output_tokens: sum(&layout.output).map(|tokens| tokens as u64),
                usd: sum(&layout.usd),
            },
        }
    }
}

impl Layout {
    fn messages(&self) -> &Field {
        self.messages.as_ref().unwrap_or(&self.answer)
    }

    /// The status of the refusal that `event` reports, if it reports one.
    pub fn status(&self, event: &Value) -> Option<u64> {
        self.status.as_ref()?.find(event).into_iter().find_map(Value::as_u64)
    }

    /// What `event` means to a person who watches: what is said, run and touched.
    pub fn describe(&self, event: &Value) -> Vec<String> {
        let said = self.messages().find(event).into_iter().chain(self.failure.iter().flat_map(|it| it.find(event)));
        let done = self.actions.iter().flat_map(|field| field.find(event)).flat_map(describe_action);
        let refusal = self.status(event).map(|status| format!("! the model's service answers {status}"));
        said.map(json::as_text).chain(done).chain(refusal).collect()
    }
}

fn describe_action(arguments: &Value) -> Vec<String> {
    let line = |(key, value): (&String, &Value)| match (key.as_str(), value) {
        ("command", Value::String(command)) => vec![format!("$ {command}")],
        ("path" | "file_path" | "filePath" | "pattern", Value::String(target)) => vec![format!("· {target}")],
        (_, Value::Array(items)) => items.iter().flat_map(describe_action).collect(),
        _ => Vec::new(),
    };
    arguments.as_object().into_iter().flatten().flat_map(line).collect()
}

/// Whether `event` is one piece of a message that comes in several.
pub fn is_piece(event: &Value) -> bool {
    event["delta"] == true && event["content"].is_string()
}

/// Adds the piece `next` to the `message` that it continues.
pub fn append_piece(message: &mut Value, next: &Value) {
    if let (Some(Value::String(text)), Some(more)) = (message.get_mut("content"), next["content"].as_str()) {
        text.push_str(more);
    }
}

/// The objects that start a line, whether they end on it or not. Launchers print other lines among them.
fn events(mut printed: &str) -> Vec<Value> {
    let mut events = Vec::new();
    while !printed.is_empty() {
        let mut values = serde_json::Deserializer::from_str(printed).into_iter::<Value>();
        if let Some(Ok(event)) = printed.starts_with('{').then(|| values.next()).flatten() {
            match events.last_mut().filter(|last| is_piece(last) && is_piece(&event)) {
                Some(message) => append_piece(message, &event),
                None => events.push(event),
            }
            printed = &printed[values.byte_offset()..];
        }
        printed = printed.split_once('\n').map_or("", |(_, rest)| rest);
    }
    events
}

impl Field {
    fn is_for(&self, event: &Value) -> bool {
        self.kind.as_ref().is_none_or(|kind| event["type"] == **kind)
            && self.when.iter().all(|(key, value)| event[key] == *value)
    }

    fn find<'v>(&self, event: &'v Value) -> Vec<&'v Value> {
        let children = |value: &'v Value, key: &str| match (value, key) {
            (Value::Array(items), "*") => items.iter().collect(),
            (Value::Object(fields), "*") => fields.values().collect(),
            _ => Vec::from_iter(value.get(key)),
        };
        let below = |found: Vec<&'v Value>, key: &str| found.into_iter().flat_map(|it| children(it, key)).collect();
        let paths = self.at.iter().filter(|_| self.is_for(event));
        paths.flat_map(|path| path.split('/').fold(vec![event], below)).filter(|value| !value.is_null()).collect()
    }
}

impl std::iter::Sum for Usage {
    fn sum<I: Iterator<Item = Self>>(all: I) -> Self {
        all.fold(Self::default(), |total, next| Self {
            input_tokens: total.input_tokens.into_iter().chain(next.input_tokens).reduce(u64::saturating_add),
            output_tokens: total.output_tokens.into_iter().chain(next.output_tokens).reduce(u64::saturating_add),
            usd: total.usd.into_iter().chain(next.usd).reduce(|sum, usd| sum + usd),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pieces_are_joined_and_a_refusal_counts_only_until_the_model_speaks() {
        let layout = "answer = { when.role = 'model', at = ['content'] }\nstatus.at = ['code']";
        let layout: Layout = toml::from_str(layout).unwrap();
        let piece = |text: &str| format!(r#"{{"role":"model","delta":true,"content":"{text}"}}"#);
        let (asked, refused) = (r#"{"role":"user","content":"Hi"}"#.to_owned(), r#"{"code":429}"#.to_owned());
        for (events, expected) in [
            (vec![asked.clone(), piece("a"), piece("b")], ("ab", "", None)),
            (vec![piece("a"), refused.clone(), piece("b")], ("b", "a", None)),
            (vec![piece("a"), refused, asked], ("a", "", Some(429))),
        ] {
            let read = WorkerOutput::read(Some(&layout), &events.join("\n"));
            assert_eq!((&*read.answer, &*read.earlier, read.status), expected);
        }
    }
}
