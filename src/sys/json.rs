//! Reading JSON that people wrote, with the position of every value.

use jsonc_parser::ast::Value;
use jsonc_parser::{CollectOptions, ParseOptions, parse_to_ast};
use serde::{Deserialize, Serialize};

use crate::text;

/// A syntax error in a text file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    pub line: usize,
    pub message: String,
}

impl Fault {
    /// The error at the byte `offset` of `text`.
    pub fn at(text: &str, offset: usize, message: impl Into<String>) -> Self {
        Self { line: text::line_at(text, offset), message: message.into() }
    }
}

/// What a reader accepts beyond strict JSON.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Leniency {
    pub comments: bool,
    pub trailing_commas: bool,
}

/// Accepts comments and trailing commas.
pub const LENIENT: Leniency = Leniency { comments: true, trailing_commas: true };

/// Parses `text`, which has no BOM. `None` means that it holds no value.
pub fn parse(text: &str, leniency: Leniency) -> Result<Option<Value<'_>>, Fault> {
    let options = ParseOptions {
        allow_comments: leniency.comments,
        allow_trailing_commas: leniency.trailing_commas,
        allow_loose_object_property_names: false,
        allow_missing_commas: false,
        allow_single_quoted_strings: false,
        allow_hexadecimal_numbers: false,
        allow_unary_plus_numbers: false,
        allow_bare_decimal_point_numbers: false,
        allow_non_finite_numbers: false,
        allow_extended_string_escapes: false,
    };
    match parse_to_ast(text, &CollectOptions::default(), &options) {
        Ok(parsed) => Ok(parsed.value),
        Err(error) => Err(Fault::at(text, error.range().start, error.kind().to_string().to_lowercase())),
    }
}

/// The value of a file that may have comments. One with no value gives null.
pub fn value(text: &str) -> Result<serde_json::Value, Fault> {
    Ok(parse(text::strip_bom(text), LENIENT)?.map(Into::into).unwrap_or_default())
}

/// A string as it is, and any other value as JSON.
pub fn as_text(value: &serde_json::Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

/// The items of a list. Any other value, null too, is a list of one.
pub fn as_list(value: &serde_json::Value) -> &[serde_json::Value] {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
}

/// `value` without the members that are null, at any depth.
pub fn without_nulls(value: serde_json::Value) -> serde_json::Value {
    match value {
        serde_json::Value::Object(members) => {
            let kept = members.into_iter().filter(|(_, member)| !member.is_null());
            kept.map(|(key, member)| (key, without_nulls(member))).collect()
        }
        serde_json::Value::Array(items) => items.into_iter().map(without_nulls).collect(),
        other => other,
    }
}
