//! A plan's typed inputs, and the conditions on them that unlock tasks.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// Above this, an `f64` cannot hold every whole number.
const MAX_EXACT_INTEGER: f64 = 9e15;

/// The declaration of a value that the user gives a plan.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Input {
    #[serde(rename = "type")]
    pub kind: InputKind,
    #[serde(default)]
    pub required: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub values: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub default: Option<Value>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[derive(strum::Display, strum::IntoStaticStr, strum::VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum InputKind {
    String,
    Enum,
    Boolean,
    Number,
}

/// What gave an input its value: `--input`, its default, or `input set`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[derive(strum::Display, strum::IntoStaticStr, strum::VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum SetBy {
    Cli,
    Default,
    Set,
}

/// Where an input's value came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Provenance {
    pub source: SetBy,
}

impl Input {
    pub fn is_name(name: &str) -> bool {
        name.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
            && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'-')
    }

    /// The value that `typed` stands for. The error completes "it must …".
    pub fn parse(&self, typed: &str) -> Result<Value, String> {
        let value = match (self.kind, typed.trim()) {
            (InputKind::String, "") if self.required => return Err("not be empty".into()),
            (InputKind::String, _) => Some(typed.into()),
            (InputKind::Enum, _) => self.values.iter().any(|value| value == typed).then(|| typed.into()),
            (InputKind::Boolean, "true" | "1") => Some(true.into()),
            (InputKind::Boolean, "false" | "0") => Some(false.into()),
            (InputKind::Boolean, _) => None,
            (InputKind::Number, number) => number.parse().ok().and_then(Self::number),
        };
        value.ok_or_else(|| match self.kind {
            InputKind::Enum => format!("be one of: {}", self.values.join(", ")),
            InputKind::Boolean => "be a boolean: true, false, 1 or 0".into(),
            _ => "be a number".into(),
        })
    }

    /// A finite number, with no fraction if it is whole.
    pub fn number(number: f64) -> Option<Value> {
        let is_whole = number.fract() == 0.0 && number.abs() < MAX_EXACT_INTEGER;
        number.is_finite().then(|| if is_whole { (number as i64).into() } else { number.into() })
    }

    /// The words that it can be set to, if they can be listed.
    pub fn choices(&self) -> Vec<String> {
        if self.kind == InputKind::Boolean { vec!["true".into(), "false".into()] } else { self.values.clone() }
    }
}

/// A task's `when`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged, expecting = "an input's name, or a map from names to values")]
pub enum Condition {
    IsSet(String),
    /// Null means "is set", `{in: […]}` one of those, and any other value itself.
    All(IndexMap<String, Value>),
}

impl Condition {
    /// Whether the condition is met by these values.
    pub fn holds(&self, inputs: &IndexMap<String, Value>) -> bool {
        let is_set = |name: &str| inputs.get(name).is_some_and(|value| value.as_str().map(str::trim) != Some(""));
        let equals = |name: &str, wanted: &Value| {
            inputs.get(name).is_some_and(|value| value == wanted || value.as_f64().is_some_and(|n| *wanted == n))
        };
        match self {
            Self::IsSet(name) => is_set(name),
            Self::All(tests) => tests.iter().all(|(name, test)| match test["in"].as_array() {
                _ if test.is_null() => is_set(name),
                Some(choices) => choices.iter().any(|choice| equals(name, choice)),
                None => equals(name, test),
            }),
        }
    }

    /// The inputs that it tests.
    pub fn names(&self) -> Vec<&String> {
        match self {
            Self::IsSet(name) => vec![name],
            Self::All(tests) => tests.keys().collect(),
        }
    }
}
