//! Splicing JSON with comments. Cutting an item undoes adding it, in any order.

use std::ops::Range;

use jsonc_parser::ast::Value as Node;
use jsonc_parser::common::Ranged;
use serde::Serialize;
use serde_json::Value;

use super::change::{Change, nest};
use super::model::{Scaffolding, member_keys};
use crate::sys::json::{self, Fault, LENIENT, Leniency};
use crate::text;

/// The object in `text`. A file with no value counts as an empty one.
pub fn value_of(text: &str, trailing_commas: bool) -> Result<Value, Fault> {
    match json::parse(text, Leniency { comments: true, trailing_commas })? {
        None => Ok(Value::Object(serde_json::Map::new())),
        Some(root @ Node::Object(_)) => Ok(root.into()),
        Some(other) => Err(Fault::at(text, other.start(), "expected an object")),
    }
}

/// The line of the first comment in well-formed `text`.
pub fn first_comment(text: &str) -> Option<usize> {
    json::parse(text, Leniency { comments: false, trailing_commas: true }).err().map(|fault| fault.line)
}

/// Gives a blank or comments-only file an object to hold entries. Returns whether it needed one.
pub fn add_missing_root(text: &mut String, seed: &Value, scaffolding: &mut Scaffolding) -> Result<bool, Fault> {
    if text.trim_start().starts_with('{') || json::parse(text, LENIENT)?.is_some() {
        return Ok(false);
    }
    let newline = text::newline(text);
    let gap = if text.is_empty() || text.ends_with('\n') { "" } else { newline };
    let root = format!("{gap}{}{newline}", render(seed, text, Some("")));
    text.push_str(&root);
    scaffolding.root = Some(root);
    Ok(true)
}

/// Takes back what `add_missing_root` added, once nothing else is in it.
pub fn drop_unused_root(text: &mut String, scaffolding: &mut Scaffolding) {
    let Some(root) = scaffolding.root.as_deref() else { return };
    let kept = match text.strip_suffix(root) {
        Some(before) => before.len(),
        // The agent may have laid our file out in its own way.
        None if scaffolding.created
            && first_comment(text).is_none()
            && value_of(text, true) == value_of(root, true) =>
        {
            0
        }
        None => return,
    };
    text.truncate(kept);
    scaffolding.root = None;
}

/// Makes `change` to the member or list at `keys`.
pub fn splice(text: &mut String, keys: &[String], change: &Change, scaffolding: &mut Scaffolding) -> Result<(), Fault> {
    match change {
        Change::AddMember(value) => add(text, keys, value.clone(), scaffolding),
        Change::SetMember(value) => set(text, keys, value, scaffolding),
        Change::RemoveMember => cut_member(text, keys, scaffolding),
        Change::AppendElement(value) => match locate(text, keys)? {
            (depth, _) if depth < keys.len() => {
                scaffolding.parents.push(keys.to_vec());
                add(text, keys, Value::Array(vec![value.clone()]), scaffolding)
            }
            (_, list) if text[list.span.clone()].starts_with('[') => {
                list.push(text, keys, None, value, scaffolding);
                Ok(())
            }
            (_, other) => Err(Fault::at(text, other.span.start, format!("`{}` must be a list", keys.join(".")))),
        },
        Change::RemoveElement(index) => cut_item(text, keys, |_| Some(*index), scaffolding),
        Change::ReplaceElement(index, value) => {
            let (_, list) = locate(text, keys)?;
            if let Some(span) = list.items.get(*index) {
                replace(text, span.clone(), value);
            }
            Ok(())
        }
        Change::RenameMember(_) => Err(Fault::at(text, 0, "keys in JSON are not renamed")),
    }
}

/// Adds the member at `keys`, and any objects that are missing above it.
fn add(text: &mut String, keys: &[String], value: Value, scaffolding: &mut Scaffolding) -> Result<(), Fault> {
    let (depth, object) = locate(text, keys)?;
    let Some((name, below)) = keys[depth..].split_first() else { return Ok(()) };
    scaffolding.parents.extend((depth + 1..keys.len()).map(|end| keys[..end].to_vec()));
    object.push(text, &keys[..depth], Some(name), &nest(below, value), scaffolding);
    Ok(())
}

/// Sets an object field by field, so that comments and layout inside it survive.
fn set(text: &mut String, keys: &[String], value: &Value, scaffolding: &mut Scaffolding) -> Result<(), Fault> {
    let (depth, found) = locate(text, keys)?;
    if depth < keys.len() {
        return add(text, keys, value.clone(), scaffolding);
    }
    let current = json::parse(&text[found.span.clone()], LENIENT)?.map(Value::from).unwrap_or_default();
    let (Value::Object(current), Value::Object(fields)) = (&current, value) else {
        if current != *value {
            replace(text, found.span, value);
        }
        return Ok(());
    };
    for (name, value) in fields {
        set(text, &member_keys(keys, name), value, scaffolding)?;
    }
    current
        .keys()
        .filter(|name| !fields.contains_key(*name))
        .try_for_each(|name| cut_member(text, &member_keys(keys, name), scaffolding))
}

/// Writes `value` over `span`, on several lines if the old value took several.
fn replace(text: &mut String, span: Range<usize>, value: &Value) {
    let indent = text[span.clone()].contains('\n').then(|| indent_at(text, span.start).to_owned());
    text.replace_range(span, &render(value, text, indent.as_deref()));
}

fn cut_member(text: &mut String, keys: &[String], scaffolding: &mut Scaffolding) -> Result<(), Fault> {
    let Some((name, parents)) = keys.split_last() else { return Ok(()) };
    cut_item(text, parents, |object| object.names.iter().position(|known| known == name), scaffolding)
}

/// Cuts the item that `pick` chooses from the container at `keys`. With the last one goes our scaffolding there.
fn cut_item(
    text: &mut String,
    keys: &[String],
    pick: impl Fn(&Located) -> Option<usize>,
    scaffolding: &mut Scaffolding,
) -> Result<(), Fault> {
    let (_, container) = locate(text, keys)?;
    let Some(index) = pick(&container) else { return Ok(()) };
    let length = text.len();
    container.cut(text, index);
    if container.items.len() > 1 {
        return Ok(());
    }
    let inside = container.span.start + 1..container.span.end - 1 - (length - text.len());
    let is_ours = scaffolding.parents.extract_if(.., |parent| parent == keys).count() > 0;
    let tail = scaffolding.tails.extract_if(.., |(path, _)| path == keys).last();
    if is_ours && text[inside.clone()].trim().is_empty() {
        return cut_member(text, keys, scaffolding);
    }
    if let Some((_, tail)) = tail.filter(|_| !Gap::scan(text, inside.clone()).ends_in_line_comment) {
        text.replace_range(text[..inside.end].trim_end().len()..inside.end, &tail);
    }
    Ok(())
}

/// A value's place in the text, and its items' places if it has any.
struct Located {
    span: Range<usize>,
    items: Vec<Range<usize>>,
    /// The names of the items, if it is an object.
    names: Vec<String>,
}

/// Follows `keys` as far as they exist. Returns how many did, and the value reached.
fn locate(text: &str, keys: &[String]) -> Result<(usize, Located), Fault> {
    let root = json::parse(text, LENIENT)?.ok_or_else(|| Fault::at(text, 0, "expected an object"))?;
    let (mut node, mut depth) = (&root, 0);
    for key in keys {
        let Node::Object(object) = node else {
            return Err(Fault::at(text, node.start(), format!("`{}` must be an object", keys[..depth].join("."))));
        };
        let mut members = object.properties.iter().filter(|member| member.name.as_str() == key);
        match (members.next(), members.next()) {
            (_, Some(again)) => return Err(Fault::at(text, again.start(), format!("the key `{key}` appears twice"))),
            (Some(member), _) => (node, depth) = (&member.value, depth + 1),
            (None, _) => break,
        }
    }
    let (items, names) = match node {
        Node::Object(object) => object
            .properties
            .iter()
            .map(|member| (member.start()..member.end(), member.name.as_str().to_owned()))
            .unzip(),
        Node::Array(list) => (list.elements.iter().map(|item| item.start()..item.end()).collect(), Vec::new()),
        _ => Default::default(),
    };
    Ok((depth, Located { span: node.start()..node.end(), items, names }))
}

impl Located {
    /// Adds a last item in the manner of its neighbours.
    fn push(
        &self,
        text: &mut String,
        keys: &[String],
        name: Option<&String>,
        value: &Value,
        scaffolding: &mut Scaffolding,
    ) {
        let close = self.span.end - 1;
        let tail = text[..close].trim_end().len()..close;
        let newline = text::newline(text);
        let item = |indent: Option<&str>| {
            let colon = if indent.is_some() { ": " } else { ":" };
            let label = name.map(|name| format!("{}{colon}", Value::from(name.as_str()))).unwrap_or_default();
            let start = indent.map(|indent| format!("{newline}{indent}")).unwrap_or_default();
            format!("{start}{label}{}", render(value, text, indent))
        };
        let own_indent = indent_at(text, self.span.start);
        let inner_indent = format!("{own_indent}{}", indent_unit(text));
        let (place, addition) = match self.items.last() {
            Some(last) if !starts_its_line(text, last.start) => (last.end..last.end, format!(",{}", item(None))),
            Some(last) => {
                let item = item(Some(indent_at(text, last.start)));
                match Gap::scan(text, last.end..close).comma {
                    Some(_) => (tail.start..tail.start, item + ","),
                    None => (last.end..tail.start, format!(",{}{item}", &text[last.end..tail.start])),
                }
            }
            None if text[tail.clone()].contains('\n') => (tail.start..tail.start, item(Some(&inner_indent))),
            None if !keys.is_empty() && !text.trim().contains('\n') => (tail.start..tail.start, item(None)),
            None => {
                scaffolding.tails.push((keys.to_vec(), text[tail.clone()].to_owned()));
                (tail, format!("{}{newline}{own_indent}", item(Some(&inner_indent))))
            }
        };
        text.replace_range(place, &addition);
    }

    /// Cuts an item, the white space before it, and one comma.
    fn cut(&self, text: &mut String, index: usize) {
        let item = self.items[index].clone();
        let previous_end = index.checked_sub(1).map_or(self.span.start + 1, |previous| self.items[previous].end);
        let next_start = self.items.get(index + 1).map_or(self.span.end - 1, |next| next.start);
        let (before, after) = (Gap::scan(text, previous_end..item.start), Gap::scan(text, item.end..next_start));
        let mut start = text[..item.start].trim_end().len();
        let rest_of_line = text[item.end..].lines().next().unwrap_or_default();
        if before.ends_in_line_comment && !rest_of_line.trim_matches([' ', '\t', ',']).is_empty() {
            start = item.start;
        }
        let comma = if before.comma == start.checked_sub(1) { before.comma } else { after.comma.or(before.comma) };
        let mut cuts: Vec<_> = comma.map(|at| at..at + 1).into_iter().chain(std::iter::once(start..item.end)).collect();
        cuts.sort_by_key(|cut| cut.start);
        for cut in cuts.into_iter().rev() {
            text.replace_range(cut, "");
        }
    }
}

/// What lies between two items: white space, comments and at most one comma.
struct Gap {
    /// The offset of the comma.
    comma: Option<usize>,
    ends_in_line_comment: bool,
}

impl Gap {
    fn scan(text: &str, span: Range<usize>) -> Self {
        let mut gap = Self { comma: None, ends_in_line_comment: false };
        let mut rest = text[span.clone()].trim_start();
        while !rest.is_empty() {
            gap.ends_in_line_comment = rest.starts_with("//");
            let after = if gap.ends_in_line_comment {
                rest.split_once('\n').map(|(_, after)| after)
            } else if let Some(comment) = rest.strip_prefix("/*") {
                comment.split_once("*/").map(|(_, after)| after)
            } else {
                gap.comma = Some(span.end - rest.len());
                rest.get(1..)
            };
            rest = after.unwrap_or_default().trim_start();
        }
        gap
    }
}

/// The part of its line that comes before the offset `at`.
fn line_before(text: &str, at: usize) -> &str {
    text[..at].rsplit('\n').next().unwrap_or_default()
}

fn starts_its_line(text: &str, at: usize) -> bool {
    line_before(text, at).trim().is_empty()
}

fn indent_at(text: &str, at: usize) -> &str {
    let line = line_before(text, at);
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}

/// The indentation of the first indented key.
fn indent_unit(text: &str) -> &str {
    let mut indents = text.lines().filter_map(|line| Some(line.split_once('"')?.0));
    indents.find(|indent| !indent.is_empty() && indent.trim_matches([' ', '\t']).is_empty()).unwrap_or("  ")
}

/// `value` in the style of `text`: over several lines starting at `indent`, or else on one.
fn render(value: &Value, text: &str, indent: Option<&str>) -> String {
    let Some(indent) = indent else { return value.to_string() };
    let mut bytes = Vec::new();
    let formatter = serde_json::ser::PrettyFormatter::with_indent(indent_unit(text).as_bytes());
    match value.serialize(&mut serde_json::Serializer::with_formatter(&mut bytes, formatter)) {
        Ok(()) => String::from_utf8_lossy(&bytes).replace('\n', &format!("{}{indent}", text::newline(text))),
        Err(_) => value.to_string(),
    }
}
