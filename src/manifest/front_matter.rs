//! Markdown with YAML front matter, read as leniently as the agents read it.

use serde_json::{Map, Value};

use crate::sys::json::Fault;

/// A Markdown file, split into its front matter and its body.
#[derive(Clone, Debug, Default)]
pub struct Document {
    pub fields: Map<String, Value>,
    pub body: String,
    /// Why the front matter is not strict YAML, if it had to be read line by line.
    pub fault: Option<Fault>,
    /// The line of each top-level key.
    lines: Vec<(String, usize)>,
}

impl Document {
    /// Reads decoded text. Text without front matter is all body.
    pub fn parse(text: &str) -> Self {
        let Some(Sections { first_line, yaml, body }) = split(text) else {
            return Self { body: text.to_owned(), ..Self::default() };
        };
        let blocks = blocks(yaml);
        let lines = blocks.iter().map(|block| (block.key.to_owned(), first_line + block.line)).collect();
        let (fields, fault) = match parse_yaml::<Option<_>>(yaml) {
            Ok(fields) => (fields.unwrap_or_default(), None),
            Err(fault) => {
                let fields = blocks.iter().map(|block| (block.key.to_owned(), block.value())).collect();
                (fields, Some(Fault { line: first_line + fault.line - 1, ..fault }))
            }
        };
        Self { fields, body: body.to_owned(), fault, lines }
    }

    /// A field that is text and not blank.
    pub fn text(&self, key: &str) -> Option<&str> {
        self.fields.get(key)?.as_str().map(str::trim).filter(|text| !text.is_empty())
    }

    /// The line of a top-level key, or 1.
    pub fn line_of(&self, key: &str) -> usize {
        self.lines.iter().find(|(known, _)| known == key).map_or(1, |(_, line)| *line)
    }

    /// Whether a line-by-line reader, which some agents fall back to, could see other keys than we do.
    pub fn is_ambiguous(&self) -> bool {
        self.fault.is_some() || self.lines.iter().any(|(key, _)| !self.fields.contains_key(key))
    }

    /// The document in strict YAML that every agent reads the same way.
    pub fn render(&self) -> String {
        render(&self.fields, &self.body)
    }
}

/// Markdown with `fields` as its front matter, in strict YAML.
pub fn render(fields: &Map<String, Value>, body: &str) -> String {
    let keywords = ["true", "false", "null", "yes", "no", "on", "off", "y", "n"];
    let needs_no_quotes = |text: &str| is_word(text) && !keywords.contains(&&*text.to_lowercase());
    // JSON is YAML, once the characters that only YAML treats specially are escaped.
    let scalar = |value: &Value| match value {
        Value::String(word) if needs_no_quotes(word) => word.clone(),
        other => other.to_string().chars().fold(String::new(), |mut text, character| {
            match u32::from(character) {
                code @ (0x7f..=0x9f | 0x2028 | 0x2029 | 0xfeff) => text.push_str(&format!("\\u{code:04x}")),
                _ => text.push(character),
            }
            text
        }),
    };
    let lines = fields.iter().map(|(key, value)| format!("{}: {}\n", scalar(&key.as_str().into()), scalar(value)));
    format!("---\n{}---\n{body}", lines.collect::<String>())
}

/// Whether `text` is a letter, followed by letters, digits, `-` and `_`.
fn is_word(text: &str) -> bool {
    text.starts_with(|first: char| first.is_ascii_alphabetic())
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-' || byte == b'_')
}

/// The two parts of a file that has front matter.
struct Sections<'a> {
    /// The number of the YAML's first line.
    first_line: usize,
    yaml: &'a str,
    body: &'a str,
}

/// Finds the front matter between its two `---` lines.
fn split(text: &str) -> Option<Sections<'_>> {
    let is_fence = |line: &str| line.trim_end() == "---";
    let mut offset = 0;
    let mut opening = None;
    for (index, line) in text.split_inclusive('\n').enumerate() {
        let end = offset + line.len();
        match opening {
            None if is_fence(line) => opening = Some((index + 2, end)),
            None if !line.trim().is_empty() => return None,
            Some((first_line, start)) if is_fence(line) => {
                return Some(Sections { first_line, yaml: &text[start..offset], body: &text[end..] });
            }
            _ => {}
        }
        offset = end;
    }
    None
}

/// Reads a small YAML document, within a budget that stops alias bombs.
pub fn parse_yaml<T: serde::de::DeserializeOwned>(yaml: &str) -> Result<T, Fault> {
    let options = serde_saphyr::options! {
        strict_booleans: true,
        with_snippet: false,
        budget: serde_saphyr::budget! { max_nodes: 5_000, max_depth: 32, max_aliases: 100 },
    };
    match serde_saphyr::from_str_with_options(yaml, options) {
        Ok(value) => Ok(value),
        Err(error) => {
            let line = error.location().and_then(|location| location.line().try_into().ok());
            // The library's own position counts from the start of the YAML, and not of the file.
            let message = error.to_string();
            let message = message.split(" at line").next().unwrap_or_default();
            Err(Fault { line: line.unwrap_or(1).max(1), message: message.to_owned() })
        }
    }
}

/// A top-level key with the lines that belong to it.
struct Block<'a> {
    key: &'a str,
    line: usize,
    rest: String,
}

impl Block<'_> {
    /// The value as YAML if this block alone is YAML, else as plain text.
    fn value(&self) -> Value {
        match parse_yaml::<Map<String, Value>>(&format!("key:{}", self.rest)) {
            Ok(mut fields) if fields.len() == 1 => fields.shift_remove("key").unwrap_or_default(),
            _ => self.rest.lines().map(str::trim).collect::<Vec<_>>().join("\n").trim().into(),
        }
    }
}

/// Splits YAML at its top-level keys, without parsing it.
fn blocks(yaml: &str) -> Vec<Block<'_>> {
    let mut blocks: Vec<Block<'_>> = Vec::new();
    for (line, text) in yaml.lines().enumerate() {
        let opening = text.split_once(':').map(|(key, rest)| (key.trim_end().trim_matches(['"', '\'']), rest));
        match (opening.filter(|(key, rest)| is_word(key) && !rest.starts_with("//")), blocks.last_mut()) {
            (Some((key, rest)), _) => blocks.push(Block { key, line, rest: format!(" {rest}") }),
            (None, Some(block)) if !text.starts_with('#') => block.rest.extend(["\n", text]),
            (None, _) => {}
        }
    }
    blocks
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn reads_what_agents_accept_and_renders_it_strictly() {
        let text = "---\r\nname: fix\r\ndescription: Use when: tests fail\r\nargument-hint: [a] [b]\r\ntools:\r\n  - Read\r\n---\r\nBody\r\n";
        let document = Document::parse(text);
        let expected = json!({
            "name": "fix", "description": "Use when: tests fail", "argument-hint": "[a] [b]", "tools": ["Read"],
        });
        assert_eq!(Value::from(document.fields.clone()), expected);
        assert_eq!(document.fault.as_ref().map(|fault| fault.line), Some(3));
        assert_eq!(document.line_of("tools"), 5);

        let strict = Document::parse(&document.render());
        assert_eq!((strict.fault, strict.fields, strict.body), (None, document.fields, document.body));
    }

    #[test]
    fn an_alias_bomb_is_read_as_plain_text() {
        let mut text = "---\na0: &a0 [x, x, x, x, x, x, x, x, x]\n".to_owned();
        for level in 1..12 {
            text += &format!("a{level}: &a{level} [{}]\n", vec![format!("*a{}", level - 1); 9].join(", "));
        }
        let document = Document::parse(&(text + "---\n"));
        assert!(document.fault.is_some());
        assert!(document.fields["a11"].is_string());
    }
}
