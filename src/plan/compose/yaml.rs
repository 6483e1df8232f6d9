//! Strict reading of YAML, in which every fault names its file, line and field.

use std::fmt;

use serde::de::{Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::Value;
use serde_saphyr::{MessageFormatter, Spanned, UserMessageFormatter};

use crate::error::{Code, Error, Location, Result};
use crate::plan::model::Input;
use crate::text;

/// A YAML value, with the line of each list item and map key.
#[derive(Debug, Default)]
enum Node {
    #[default]
    Null,
    Scalar(Value),
    List(Vec<Spanned<Node>>),
    Map(Vec<(Spanned<String>, Node)>),
}

impl<'de> Deserialize<'de> for Node {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self::Null)
    }
}

impl<'de> Visitor<'de> for Node {
    type Value = Self;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("plain YAML")
    }

    fn visit_unit<E>(self) -> Result<Self, E> {
        Ok(Self::Null)
    }

    fn visit_none<E>(self) -> Result<Self, E> {
        Ok(Self::Null)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Self, E> {
        Ok(Self::Scalar(value.into()))
    }

    fn visit_i64<E>(self, value: i64) -> Result<Self, E> {
        Ok(Self::Scalar(value.into()))
    }

    fn visit_u64<E>(self, value: u64) -> Result<Self, E> {
        Ok(Self::Scalar(value.into()))
    }

    fn visit_f64<E: serde::de::Error>(self, value: f64) -> Result<Self, E> {
        Input::number(value).map(Self::Scalar).ok_or_else(|| E::custom("a number must be finite"))
    }

    fn visit_str<E>(self, value: &str) -> Result<Self, E> {
        Ok(Self::Scalar(value.into()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Self, A::Error> {
        std::iter::from_fn(|| items.next_element().transpose()).collect::<Result<_, _>>().map(Self::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Self, A::Error> {
        std::iter::from_fn(|| entries.next_entry().transpose()).collect::<Result<_, _>>().map(Self::Map)
    }
}

/// A parsed YAML file.
pub struct File<'a> {
    name: &'a str,
    top: Node,
}

impl<'a> File<'a> {
    pub fn parse(name: &'a str, bytes: &[u8]) -> Result<Self> {
        let yaml = text::decode(name, bytes).map_err(|error| error.code(Code::InvalidPlan))?;
        // Aliases may make a file somewhat bigger than it is written, and no more.
        let options = serde_saphyr::options! {
            strict_booleans: true,
            with_snippet: false,
            budget: serde_saphyr::budget! {
                max_nodes: 5_000 + yaml.len() / 2,
                max_events: 10_000 + yaml.len(),
                max_total_scalar_bytes: (4 << 20) + 4 * yaml.len(),
                max_depth: 16,
                enforce_alias_anchor_ratio: false,
            },
        };
        let top: Option<Node> =
            serde_saphyr::from_str_with_options(&yaml, options).map_err(|error| explain(name, &error))?;
        Ok(Self { name, top: top.unwrap_or_default() })
    }

    pub fn top(&self) -> Field<'_> {
        Field { position: Position { file: self.name.to_owned(), line: 1, field: String::new() }, node: &self.top }
    }
}

/// Adopts the parser's error about the file `name`.
fn explain(name: &str, error: &serde_saphyr::Error) -> Error {
    use serde_saphyr::Error as Yaml;
    let line = error.location().and_then(|location| location.line().try_into().ok()).unwrap_or(1);
    let position = Position { file: name.to_owned(), line: line.max(1), field: String::new() };
    let mut cause = error;
    while let Yaml::AliasError { error, .. } = cause {
        cause = error;
    }
    // The library's usual messages advise the programmer.
    let invalid = || position.fault(&format!("invalid YAML: {}", UserMessageFormatter.format_message(cause)));
    match cause {
        Yaml::DuplicateMappingKey { .. } => invalid().hint("keep one of the two"),
        Yaml::MultipleDocuments { .. } => position
            .fault("invalid YAML: the file has more than one document")
            .hint("take out the `---` between them, or give each a file"),
        Yaml::Budget { .. }
        | Yaml::AliasReplayCounterOverflow { .. }
        | Yaml::AliasReplayLimitExceeded { .. }
        | Yaml::AliasExpansionLimitExceeded { .. }
        | Yaml::AliasReplayStackDepthExceeded { .. } => {
            position.fault("its aliases or nesting expand past the limit").code(Code::TooLarge)
        }
        _ => invalid(),
    }
}

/// Where something is written: its file, line and field.
#[derive(Clone, Debug)]
pub struct Position {
    file: String,
    line: usize,
    /// The path to the field, such as `tasks[2].title`.
    field: String,
}

impl Position {
    /// An error about what is written here.
    pub fn fault(&self, message: &str) -> Error {
        self.locate(Error::new(Code::InvalidPlan, message))
    }

    /// Puts this position in front of `error`.
    pub fn locate(&self, error: Error) -> Error {
        let Self { file, line, field } = self;
        let field = if field.is_empty() { String::new() } else { format!(" {field}:") };
        let location = Location { line: *line, fault: format!("{field} {}", error.message).trim_start().to_owned() };
        Error { message: format!("{file}:{line}:{field} {}", error.message), location: Some(location.into()), ..error }
    }
}

/// A value with its position. Each way of reading it fails with an error that names the position.
#[derive(Clone)]
pub struct Field<'a> {
    pub position: Position,
    node: &'a Node,
}

/// A map whose keys are all known ones.
pub struct Object<'a> {
    position: Position,
    fields: Vec<(&'a str, Field<'a>)>,
}

impl<'a> Field<'a> {
    fn child<T>(&self, field: String, at: &Spanned<T>, node: &'a Node) -> Self {
        let line = at.referenced.line().try_into().ok().filter(|line| *line > 0).unwrap_or(self.position.line);
        Self { position: Position { file: self.position.file.clone(), line, field }, node }
    }

    pub fn is_null(&self) -> bool {
        matches!(self.node, Node::Null)
    }

    pub fn is_list(&self) -> bool {
        matches!(self.node, Node::List(_))
    }

    pub fn is_map(&self) -> bool {
        matches!(self.node, Node::Map(_))
    }

    pub fn scalar(&self) -> Result<&'a Value> {
        match self.node {
            Node::Scalar(value) => Ok(value),
            _ => Err(self.position.fault("must be a string, a number or a boolean")),
        }
    }

    /// A string, which may be empty.
    pub fn any_text(&self) -> Result<String> {
        match self.node {
            Node::Scalar(Value::String(text)) => Ok(text.clone()),
            Node::Scalar(_) | Node::Map(_) => Err(self.position.fault("must be a string").hint("put it in quotes")),
            _ => Err(self.position.fault("must be a string")),
        }
    }

    /// A string that is not blank.
    pub fn text(&self) -> Result<String> {
        Some(self.any_text()?)
            .filter(|text| !text.trim().is_empty())
            .ok_or_else(|| self.position.fault("must not be empty"))
    }

    pub fn items(&self) -> Result<Vec<Self>> {
        let Node::List(items) = self.node else { return Err(self.position.fault("must be a list")) };
        let item = |(index, item): (usize, &'a Spanned<Node>)| {
            self.child(format!("{}[{index}]", self.position.field), item, &item.value)
        };
        Ok(items.iter().enumerate().map(item).collect())
    }

    pub fn entries(&self) -> Result<Vec<(&'a str, Self)>> {
        let entries = match self.node {
            Node::Map(entries) => &entries[..],
            Node::Null => &[],
            _ => return Err(self.position.fault("must be a map")),
        };
        let dot = if self.position.field.is_empty() { "" } else { "." };
        let entry = |(key, node): &'a (Spanned<String>, Node)| {
            (key.value.as_str(), self.child(format!("{}{dot}{}", self.position.field, key.value), key, node))
        };
        Ok(entries.iter().map(entry).collect())
    }

    /// A map, whose keys must all be among `known`.
    pub fn object(&self, known: &[&str]) -> Result<Object<'a>> {
        let fields = self.entries()?;
        if let Some((key, field)) = fields.iter().find(|(key, _)| !known.contains(key)) {
            let hint = match text::nearest(key, known.iter().copied()) {
                Some(near) => format!("did you mean `{near}`?"),
                None => format!("the fields here are: {}", known.join(", ")),
            };
            return Err(field.position.fault("unknown field").hint(hint));
        }
        Ok(Object { position: self.position.clone(), fields })
    }
}

impl<'a> Object<'a> {
    /// The field `key`. A key with nothing after it counts as absent.
    pub fn get(&self, key: &str) -> Option<&Field<'a>> {
        self.fields.iter().find(|(known, field)| *known == key && !field.is_null()).map(|(_, field)| field)
    }

    pub fn optional<T>(&self, key: &str, read: impl FnOnce(&Field<'a>) -> Result<T>) -> Result<Option<T>> {
        self.get(key).map(read).transpose()
    }

    pub fn required(&self, key: &str) -> Result<String> {
        self.optional(key, Field::text)?.ok_or_else(|| self.position.fault(&format!("`{key}` is required")))
    }

    /// Reads each item of the list under `key`, which may be absent.
    pub fn each<T>(&self, key: &str, read: impl FnMut(&Field<'a>) -> Result<T>) -> Result<Vec<T>> {
        self.optional(key, Field::items)?.unwrap_or_default().iter().map(read).collect()
    }
}
