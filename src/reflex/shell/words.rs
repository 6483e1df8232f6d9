//! From a word as written to the words that a program gets.

use brush_parser::word::{self, Parameter, ParameterExpr, TildeExpr, WordPiece, WordPieceWithSource};
use brush_parser::{ParserOptions, ast};

use super::walk::{Outcome, Walker};
use super::{UNKNOWN, braces};

/// Each word may be a path to look up and match.
const WORD_WEIGHT: usize = 300;
const MAX_VALUE_BYTES: usize = 4 << 20;

/// A word, or a command's output.
#[derive(Clone, Debug, Default)]
pub struct Value {
    pub text: String,
    /// The programs whose output is in it.
    pub origins: Vec<String>,
}

impl Value {
    pub fn of(text: impl Into<String>) -> Self {
        Self { text: text.into(), origins: Vec::new() }
    }

    pub fn unknown(origins: Vec<String>) -> Self {
        Self { text: UNKNOWN.to_string(), origins }
    }

    pub fn is_known(&self) -> bool {
        !self.text.contains(UNKNOWN)
    }

    /// About what it costs to keep and to judge, in bytes.
    pub fn weight(&self) -> usize {
        self.text.len() + 32 * self.origins.len()
    }

    pub fn push(&mut self, other: Self) {
        self.text.push_str(&other.text);
        self.origins
            .extend(other.origins.into_iter().filter(|origin| !self.origins.contains(origin)).collect::<Vec<_>>());
    }
}

impl Walker {
    /// None, one or several words: braces multiply, and what is not quoted splits at spaces.
    pub(super) fn words(&mut self, word: &ast::Word) -> Outcome<Vec<Value>> {
        let written = word.value.as_str();
        if !written.contains(['\'', '"', '\\', '$', '`', '~', '{']) {
            return self.spend(WORD_WEIGHT + written.len()).map(|()| vec![Value::of(written)]);
        }
        let mut words = Vec::new();
        for written in braces::expand(written)? {
            let pieces = parse(&written)?;
            let value = self.join(&pieces, &written, false)?;
            let is_quoted = |piece: &WordPieceWithSource| {
                !matches!(
                    piece.piece,
                    WordPiece::Text(_)
                        | WordPiece::ParameterExpansion(_)
                        | WordPiece::CommandSubstitution(_)
                        | WordPiece::BackquotedCommandSubstitution(_)
                )
            };
            if pieces.iter().any(is_quoted) {
                self.spend(WORD_WEIGHT)?;
                words.push(value);
            } else {
                self.spend(value.text.split_whitespace().count() * (WORD_WEIGHT + 32 * value.origins.len()))?;
                words.extend(
                    value
                        .text
                        .split_whitespace()
                        .map(|text| Value { text: text.to_owned(), origins: value.origins.clone() }),
                );
            }
        }
        Ok(words)
    }

    /// One word, as in an assignment.
    pub(super) fn word(&mut self, written: &str) -> Outcome<Value> {
        self.join(&parse(written)?, written, false)
    }

    pub(super) fn here_document(&mut self, body: &str, expands: bool) -> Outcome<Value> {
        if !expands || !body.contains(['$', '`']) {
            return Ok(Value::of(body));
        }
        let pieces = word::parse_heredoc(body, &ParserOptions::default())
            .map_err(|_| "a here-document cannot be read".to_owned())?;
        self.join(&pieces, body, true)
    }

    fn join(&mut self, pieces: &[WordPieceWithSource], source: &str, in_quotes: bool) -> Outcome<Value> {
        let mut value = Value::default();
        for WordPieceWithSource { piece, start_index, end_index } in pieces {
            value.push(match piece {
                WordPiece::Text(text) | WordPiece::SingleQuotedText(text) => Value::of(text),
                WordPiece::AnsiCQuotedText(text) => Value::of(unescape(text)),
                WordPiece::DoubleQuotedSequence(inner) | WordPiece::GettextDoubleQuotedSequence(inner) => {
                    self.join(inner, source, true)?
                }
                WordPiece::EscapeSequence(escape) => Value::of(
                    escape
                        .strip_prefix('\\')
                        .filter(|rest| !in_quotes || rest.contains(['$', '`', '"', '\\']))
                        .unwrap_or(escape),
                ),
                WordPiece::TildeExpansion(TildeExpr::Home) => self.variable("HOME").unwrap_or_default(),
                WordPiece::TildeExpansion(TildeExpr::UserHome(user)) => {
                    Value::of(if user == "root" { "/root".to_owned() } else { format!("/home/{user}") })
                }
                WordPiece::TildeExpansion(_) => self.variable("PWD").unwrap_or_default(),
                WordPiece::CommandSubstitution(line) | WordPiece::BackquotedCommandSubstitution(line) => {
                    let output = self.in_subshell(|walker| walker.line(line))?;
                    Value { text: output.text.trim_end_matches('\n').to_owned(), ..output }
                }
                WordPiece::ParameterExpansion(expression) => {
                    self.parameter(expression, source.get(*start_index..*end_index).unwrap_or_default())?
                }
                WordPiece::ArithmeticExpression(expression) => {
                    self.here_document(&expression.value, true).map(|_| Value::of("0"))?
                }
            });
            if value.text.len() > MAX_VALUE_BYTES {
                return Err("a word of the command grows too long to read".to_owned());
            }
        }
        self.spend(value.weight()).map(|()| value)
    }

    /// A variable that nothing sets is empty, as it would be in the shell. That is how `rm -r $DIR/*` goes wrong.
    fn parameter(&mut self, expression: &ParameterExpr, written: &str) -> Outcome<Value> {
        let lookup = |walker: &Self, parameter: &Parameter| match parameter {
            Parameter::Named(name)
            | Parameter::NamedWithIndex { name, .. }
            | Parameter::NamedWithAllIndices { name, .. } => walker.variable(name),
            Parameter::Positional(number) => {
                walker.variable(&number.to_string()).or_else(|| Some(Value::unknown(Vec::new())))
            }
            Parameter::Special(_) => Some(Value::unknown(Vec::new())),
        };
        Ok(match expression {
            ParameterExpr::Parameter { parameter, indirect: false } => lookup(self, parameter).unwrap_or_default(),
            ParameterExpr::UseDefaultValues { parameter, default_value, .. }
            | ParameterExpr::AssignDefaultValues { parameter, default_value, .. } => {
                let default = self.word(default_value.as_deref().unwrap_or_default())?;
                lookup(self, parameter).filter(|value| !value.text.is_empty()).unwrap_or(default)
            }
            ParameterExpr::IndicateErrorIfNullOrUnset { parameter, .. } => {
                lookup(self, parameter).unwrap_or_else(|| Value::unknown(Vec::new()))
            }
            // Any other form may still hold a command.
            _ => Value::unknown(self.here_document(written.get(2..).unwrap_or_default(), true)?.origins),
        })
    }
}

fn parse(written: &str) -> Outcome<Vec<WordPieceWithSource>> {
    word::parse(written, &ParserOptions::default()).map_err(|_| "a word of the command cannot be read".to_owned())
}

pub fn unescape(text: &str) -> String {
    text.replace("\\n", "\n").replace("\\t", "\t").replace("\\'", "'")
}
