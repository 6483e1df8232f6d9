//! Where the members of a large JSON file are. An object is opened, and a value built, only when it is asked for.

use std::cell::OnceCell;
use std::fmt;
use std::ops::Range;

use jsonc_parser::tokens::Token;
use jsonc_parser::{Scanner, ScannerOptions};
use serde::Deserializer as _;
use serde::de::{MapAccess, Visitor};
use serde_json::Value;
use serde_json::value::RawValue;

use super::model::{Edit, member_keys};
use crate::sys::json;

/// The positions in one text, which each method is given again.
pub struct Outline {
    root: Node,
    /// For a text with comments or trailing commas, a copy with spaces in their place.
    strict_copy: Option<String>,
    /// The offset of the first comment.
    pub first_comment: Option<usize>,
}

/// One value in the text.
struct Node {
    span: Range<usize>,
    /// Empty for anything but an object.
    members: OnceCell<Vec<Member>>,
    value: OnceCell<Value>,
}

struct Member {
    name: String,
    /// The offset of the name's opening quote.
    start: usize,
    node: Node,
}

impl Outline {
    /// Checks the syntax of all of `text`. `None` if it is not an object, or needs the full parser to say what it is.
    pub fn of(text: &str, allows_trailing_commas: bool) -> Option<Self> {
        let root_of = |text: &str| {
            let members = members_of(text, 0..text.len())?;
            Some(Node { members: members.into(), ..Node::at(0..text.len()) })
        };
        if let Some(root) = root_of(text) {
            return Some(Self { root, strict_copy: None, first_comment: None });
        }
        let (copy, first_comment) = blank_extensions(text, allows_trailing_commas)?;
        Some(Self { root: root_of(&copy)?, strict_copy: Some(copy), first_comment })
    }

    /// The value at `keys`. Of two members with one name, the later counts.
    pub fn get(&self, text: &str, keys: &[String]) -> Option<&Value> {
        let text = self.strict_copy.as_deref().unwrap_or(text);
        let mut node = &self.root;
        for key in keys {
            node = &node.members(text).iter().rfind(|member| member.name == *key)?.node;
        }
        let written = &text[node.span.clone()];
        // A value that cannot be decoded, such as half a surrogate pair, is still there, and is none of ours.
        Some(node.value.get_or_init(|| json::value(written).unwrap_or_else(|_| written.into())))
    }

    /// The runs of members that lie neither on the way to an edit nor inside what it edits, in order.
    pub fn spans_untouched_by(&self, text: &str, edits: &[Edit]) -> Vec<Range<usize>> {
        // A renamed member replaces any that has its new name.
        let new_path = |edit: &Edit| match edit {
            Edit::Rename { keys, to, .. } => Some(member_keys(keys.split_last()?.1, to)),
            _ => None,
        };
        let (new_paths, mut spans) = (Vec::from_iter(edits.iter().filter_map(new_path)), Vec::new());
        let paths = Vec::from_iter(edits.iter().map(Edit::keys).chain(new_paths.iter().map(Vec::as_slice)));
        self.root.collect_untouched(self.strict_copy.as_deref().unwrap_or(text), &paths, &mut spans);
        spans
    }
}

impl Node {
    fn at(span: Range<usize>) -> Self {
        Self { span, members: OnceCell::new(), value: OnceCell::new() }
    }

    fn members(&self, text: &str) -> &[Member] {
        self.members.get_or_init(|| members_of(text, self.span.clone()).unwrap_or_default())
    }

    /// `paths` are the edits' keys from this node down.
    fn collect_untouched(&self, text: &str, paths: &[&[String]], spans: &mut Vec<Range<usize>>) {
        if paths.iter().any(|path| path.is_empty()) {
            return;
        }
        let members = self.members(text);
        let mut run: Option<Range<usize>> = None;
        for (index, member) in members.iter().enumerate() {
            let name = std::slice::from_ref(&member.name);
            let below: Vec<_> = paths.iter().filter_map(|path| path.strip_prefix(name)).collect();
            // A new member copies the layout of the last one, which therefore stands alone.
            if !below.is_empty() || index + 1 == members.len() {
                spans.extend(run.take());
            }
            if below.is_empty() {
                run = Some(run.map_or(member.start, |run| run.start)..member.node.span.end);
            } else {
                member.node.collect_untouched(text, &below, spans);
            }
        }
        spans.extend(run);
    }
}

/// The members of the object at `span`; `None` if that is anything but an object in strict JSON.
fn members_of(text: &str, span: Range<usize>) -> Option<Vec<Member>> {
    let mut parser = serde_json::Deserializer::from_str(&text[span]);
    let members = parser.deserialize_map(MemberLister { text }).ok()?;
    parser.end().is_ok().then_some(members)
}

/// Lists an object's members, skipping over their values.
struct MemberLister<'a> {
    text: &'a str,
}

impl<'a> Visitor<'a> for MemberLister<'a> {
    type Value = Vec<Member>;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("an object")
    }

    fn visit_map<A: MapAccess<'a>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        // Raw values are slices of the text.
        let offset = |raw: &RawValue| raw.get().as_ptr().addr() - self.text.as_ptr().addr();
        let mut members = Vec::new();
        while let Some((name, value)) = map.next_entry::<&RawValue, &RawValue>()? {
            members.push(Member {
                name: serde_json::from_str(name.get()).unwrap_or_else(|_| name.get().to_owned()),
                start: offset(name),
                node: Node::at(offset(value)..offset(value) + value.get().len()),
            });
        }
        Ok(members)
    }
}

/// A copy of `text` with spaces for its comments and allowed trailing commas, and the offset of the first comment.
fn blank_extensions(text: &str, allows_trailing_commas: bool) -> Option<(String, Option<usize>)> {
    let mut scanner = Scanner::new(text, &ScannerOptions::default());
    let mut copy = text.as_bytes().to_vec();
    let (mut first_comment, mut comma_after_item, mut is_after_opening) = (None, None, false);
    while let Some(token) = scanner.scan().ok()? {
        let start = scanner.token_start();
        if matches!(token, Token::CommentLine(_) | Token::CommentBlock(_)) {
            first_comment.get_or_insert(start);
            copy[start..scanner.token_end()].fill(b' ');
            continue;
        }
        if let (Token::CloseBrace | Token::CloseBracket, Some(comma)) = (&token, comma_after_item)
            && allows_trailing_commas
        {
            copy[comma] = b' ';
        }
        comma_after_item = (matches!(token, Token::Comma) && !is_after_opening).then_some(start);
        is_after_opening = matches!(token, Token::OpenBrace | Token::OpenBracket);
    }
    Some((String::from_utf8(copy).ok()?, first_comment))
}
