//! Walking the parsed line. Every branch is taken, and variables and `cd` are followed.

use std::collections::HashMap;
use std::path::PathBuf;

use brush_parser::ParserOptions;
use brush_parser::ast::{
    self, CommandPrefixOrSuffixItem as Item, CompoundCommand, IoFileRedirectKind, IoFileRedirectTarget, IoRedirect,
};

use super::words::Value;
use super::{Invocation, Touch};
use crate::reflex::Places;
use crate::reflex::paths::absolute;
use crate::reflex::rule::Access;

pub type Outcome<T> = Result<T, String>;

const MAX_DEPTH: usize = 32;
const MAX_COMMANDS: usize = 20_000;
/// Of all the loops in a line.
const MAX_TURNS: usize = 1000;
const MAX_WEIGHT: usize = 16 << 20;

pub struct Walker {
    pub found: Vec<(Invocation, Vec<Touch>)>,
    pub(super) cwd: PathBuf,
    pub(super) variables: HashMap<String, Value>,
    /// The files that the line has written so far, with what went into each.
    pub(super) written: HashMap<PathBuf, Value>,
    project: PathBuf,
    reads_environment: bool,
    depth: usize,
    turns: usize,
    spent: usize,
}

/// Where a command's input comes from and its output goes.
#[derive(Clone, Default)]
pub struct Streams {
    pub input: Option<Value>,
    pub touches: Vec<Touch>,
}

impl Walker {
    pub fn new(places: &Places<'_>) -> Self {
        let variables = HashMap::from([("HOME".to_owned(), Value::of(places.home.to_string_lossy()))]);
        let (cwd, project) = (places.cwd.clone(), places.project.to_owned());
        Self {
            found: Vec::new(),
            cwd,
            variables,
            written: HashMap::new(),
            project,
            reads_environment: places.env.is_some(),
            depth: 0,
            turns: 0,
            spent: 0,
        }
    }

    pub(super) fn project(&self) -> Value {
        Value::of(self.project.to_string_lossy())
    }

    pub(super) fn variable(&self, name: &str) -> Option<Value> {
        // The agent's shell has much the same environment as its hooks.
        let inherited = || std::env::var(name).ok().filter(|_| self.reads_environment).map(Value::of);
        if name == "PWD" {
            Some(Value::of(self.cwd.to_string_lossy()))
        } else {
            self.variables.get(name).cloned().or_else(inherited)
        }
    }

    /// Loops and variables let a short line stand for any amount of work, so all of it is counted.
    pub(super) fn spend(&mut self, weight: usize) -> Outcome<()> {
        self.spent = self.spent.saturating_add(weight);
        if self.spent > MAX_WEIGHT { Err("the command grows too large to read".to_owned()) } else { Ok(()) }
    }

    /// Returns what the line prints.
    pub fn line(&mut self, line: &str) -> Outcome<Value> {
        self.deeper(|walker| {
            let program = parse(&walker.lift_messages(line)?)?;
            walker.program(&program)
        })
    }

    fn deeper(&mut self, walk: impl FnOnce(&mut Self) -> Outcome<Value>) -> Outcome<Value> {
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            return Err("the command is too deeply nested to read".to_owned());
        }
        walk(self).inspect(|_| self.depth -= 1)
    }

    fn program(&mut self, program: &ast::Program) -> Outcome<Value> {
        let mut output = Value::default();
        for list in &program.complete_commands {
            output.push(self.list(list, None)?);
        }
        Ok(output)
    }

    /// Replaces each `$(cat <<EOF … EOF)` by a variable. It is how agents pass commit messages, and
    /// the parser loses its way at a stray quote or parenthesis inside one.
    fn lift_messages(&mut self, line: &str) -> Outcome<String> {
        const OPENING: &str = "$(cat <<";
        let (mut lifted, mut rest) = (String::new(), line);
        while let Some((before, after)) = rest.split_once(OPENING) {
            let document = after.split_once('\n').and_then(|(mark, text)| {
                let mark = mark.trim_start_matches('-').trim();
                let name = mark.trim_matches(['\'', '"', '\\']);
                let mut starts = std::iter::once(0).chain(text.match_indices('\n').map(|(at, _)| at + 1));
                let end = starts.find(|start| text[*start..].lines().next().is_some_and(|line| line.trim() == name))?;
                Some((
                    &text[..end],
                    mark == name,
                    text[end..].trim_start().strip_prefix(name)?.trim_start().strip_prefix(')')?,
                ))
            });
            lifted.push_str(before);
            let Some((body, expands, after)) = document else {
                lifted.push_str(OPENING);
                rest = after;
                continue;
            };
            let name = format!("pack_message_{}", self.variables.len());
            let message = self.here_document(body.trim_end_matches('\n'), expands)?;
            self.variables.insert(name.clone(), message);
            lifted.push_str(&format!("${{{name}}}"));
            rest = after;
        }
        Ok(lifted + rest)
    }

    pub(super) fn in_subshell<T>(&mut self, walk: impl FnOnce(&mut Self) -> Outcome<T>) -> Outcome<T> {
        let cwd = self.cwd.clone();
        let result = walk(self);
        self.cwd = cwd;
        result
    }

    fn list(&mut self, list: &ast::CompoundList, input: Option<&Value>) -> Outcome<Value> {
        let mut output = Value::default();
        for (_, pipeline) in list.0.iter().flat_map(|item| item.0.iter()) {
            let mut flowing = input.cloned();
            for command in &pipeline.seq {
                let printed = self.command(command, flowing)?;
                self.spend(printed.weight())?;
                flowing = Some(printed);
            }
            output.push(flowing.unwrap_or_default());
        }
        Ok(output)
    }

    fn command(&mut self, command: &ast::Command, input: Option<Value>) -> Outcome<Value> {
        if self.found.len() > MAX_COMMANDS {
            return Err("the line holds too many commands to read".to_owned());
        }
        let mut streams = Streams { input, touches: Vec::new() };
        let (compound, redirects) = match command {
            ast::Command::Simple(simple) => return self.simple(simple, streams),
            ast::Command::Compound(compound, redirects) => (Some(compound), redirects),
            ast::Command::Function(function) => (Some(&function.body.0), &function.body.1),
            ast::Command::ExtendedTest(test, redirects) => self.test(&test.expr).map(|()| (None, redirects))?,
        };
        redirects
            .iter()
            .flat_map(|redirects| &redirects.0)
            .try_for_each(|redirect| self.redirect(redirect, &mut streams))?;
        let output =
            compound.map(|compound| self.compound(compound, streams.input.as_ref())).transpose()?.unwrap_or_default();
        if !streams.touches.is_empty() {
            self.note_output(&streams.touches, &output);
            self.found.push((Invocation::default(), streams.touches));
        }
        Ok(output)
    }

    fn compound(&mut self, compound: &CompoundCommand, input: Option<&Value>) -> Outcome<Value> {
        let lists: Vec<&ast::CompoundList> = match compound {
            CompoundCommand::Subshell(subshell) => {
                return self.in_subshell(|walker| walker.list(&subshell.list, input));
            }
            CompoundCommand::Coprocess(coprocess) => return self.command(&coprocess.body, None),
            CompoundCommand::Arithmetic(arithmetic) => return self.arithmetic(&arithmetic.expr.value),
            CompoundCommand::ForClause(clause) => return self.for_loop(clause, input),
            CompoundCommand::ArithmeticForClause(clause) => vec![&clause.body.list],
            CompoundCommand::BraceGroup(group) => vec![&group.list],
            CompoundCommand::WhileClause(clause) | CompoundCommand::UntilClause(clause) => {
                vec![&clause.0, &clause.1.list]
            }
            CompoundCommand::CaseClause(clause) => {
                self.word(&clause.value.value)?;
                clause.cases.iter().filter_map(|case| case.cmd.as_ref()).collect()
            }
            CompoundCommand::IfClause(clause) => {
                let others =
                    clause.elses.iter().flatten().flat_map(|other| other.condition.iter().chain([&other.body]));
                [&clause.condition, &clause.then].into_iter().chain(others).collect()
            }
        };
        lists.into_iter().try_fold(Value::default(), |mut output, list| {
            output.push(self.list(list, input)?);
            Ok(output)
        })
    }

    /// The parser takes `( (command) )` for arithmetic too. What is no line can still hold a substitution.
    fn arithmetic(&mut self, text: &str) -> Outcome<Value> {
        let text = self.lift_messages(text)?;
        match parse(&text) {
            Ok(program) => self.deeper(|walker| walker.in_subshell(|walker| walker.program(&program))),
            Err(_) => self.here_document(&text, true).map(|_| Value::default()),
        }
    }

    fn for_loop(&mut self, clause: &ast::ForClauseCommand, input: Option<&Value>) -> Outcome<Value> {
        let mut values = Vec::new();
        for word in clause.values.iter().flatten() {
            values.extend(self.words(word)?);
        }
        if values.is_empty() {
            values = vec![Value::unknown(Vec::new())];
        }
        self.turns += values.len();
        if self.turns > MAX_TURNS {
            return Err("the line's loops have too many turns to read".to_owned());
        }
        let mut output = Value::default();
        for value in values {
            self.variables.insert(clause.variable_name.clone(), value);
            output.push(self.list(&clause.body.list, input)?);
            output.text.push('\n');
        }
        Ok(output)
    }

    fn test(&mut self, test: &ast::ExtendedTestExpr) -> Outcome<()> {
        use ast::ExtendedTestExpr::{And, BinaryTest, Not, Or, Parenthesized, UnaryTest};
        match test {
            And(left, right) | Or(left, right) => self.test(left).and_then(|()| self.test(right)),
            Not(inner) | Parenthesized(inner) => self.test(inner),
            UnaryTest(_, word) => self.word(&word.value).map(drop),
            BinaryTest(_, left, right) => self.word(&left.value).and_then(|_| self.word(&right.value)).map(drop),
        }
    }

    fn simple(&mut self, command: &ast::SimpleCommand, mut streams: Streams) -> Outcome<Value> {
        let name = command.word_or_name.clone().map(Item::Word);
        let items = command
            .prefix
            .iter()
            .flat_map(|prefix| &prefix.0)
            .chain(&name)
            .chain(command.suffix.iter().flat_map(|suffix| &suffix.0));
        let mut words: Vec<Value> = Vec::new();
        for item in items {
            match item {
                Item::IoRedirect(redirect) => self.redirect(redirect, &mut streams)?,
                Item::AssignmentWord(assignment, _)
                    if words
                        .first()
                        .is_none_or(|first| ["export", "local", "declare", "readonly"].contains(&&*first.text)) =>
                {
                    self.assign(assignment)?
                }
                Item::AssignmentWord(assignment, _) if let ast::AssignmentValue::Scalar(value) = &assignment.value => {
                    let value = self.word(&value.value)?;
                    words.push(Value { text: format!("{}={}", assignment.name, value.text), ..value });
                }
                Item::Word(word) | Item::AssignmentWord(_, word) => words.extend(self.words(word)?),
                Item::ProcessSubstitution(_, subshell) => {
                    let path = format!("/dev/fd/{}", self.written.len());
                    let output = self.in_subshell(|walker| walker.list(&subshell.list, streams.input.as_ref()))?;
                    self.written.insert(path.clone().into(), output);
                    words.push(Value::of(path));
                }
            }
        }
        let redirected = streams.touches.clone();
        self.spend(streams.input.as_ref().map_or(0, Value::weight))?;
        let output = self.run(&words, streams)?;
        self.spend(output.weight() * redirected.len())?;
        self.note_output(&redirected, &output);
        Ok(output)
    }

    pub(super) fn note_output(&mut self, touches: &[Touch], output: &Value) {
        let files = touches.iter().filter(|touch| touch.access == Access::Write && !touch.path.starts_with("/dev"));
        self.written.extend(files.map(|touch| (touch.path.clone(), output.clone())));
    }

    fn assign(&mut self, assignment: &ast::Assignment) -> Outcome<()> {
        let value = match &assignment.value {
            ast::AssignmentValue::Scalar(word) => self.word(&word.value)?,
            ast::AssignmentValue::Array(items) => {
                items.iter().try_for_each(|(_, word)| self.word(&word.value).map(drop))?;
                Value::unknown(Vec::new())
            }
        };
        self.variables.insert(assignment.name.to_string(), value);
        Ok(())
    }

    fn redirect(&mut self, redirect: &IoRedirect, streams: &mut Streams) -> Outcome<()> {
        let (word, access) = match redirect {
            IoRedirect::HereDocument(_, document) => {
                return self
                    .here_document(&document.doc.value, document.requires_expansion)
                    .map(|text| streams.input = Some(text));
            }
            IoRedirect::HereString(_, word) => return self.word(&word.value).map(|text| streams.input = Some(text)),
            IoRedirect::File(_, kind, IoFileRedirectTarget::ProcessSubstitution(_, subshell)) => {
                let output = self.in_subshell(|walker| walker.list(&subshell.list, None))?;
                streams.input = matches!(kind, IoFileRedirectKind::Read).then_some(output).or(streams.input.take());
                return Ok(());
            }
            IoRedirect::File(_, IoFileRedirectKind::Read, IoFileRedirectTarget::Filename(word)) => (word, Access::Read),
            IoRedirect::File(_, _, IoFileRedirectTarget::Filename(word)) | IoRedirect::OutputAndError(word, _) => {
                (word, Access::Write)
            }
            IoRedirect::File(..) => return Ok(()),
        };
        let text = self.word(&word.value)?.text;
        let path = absolute(&self.cwd, &text);
        if access == Access::Read {
            streams.input = self.written.get(&path).cloned();
        }
        streams.touches.push(Touch { path, access, follows_link: true });
        Ok(())
    }
}

fn parse(line: &str) -> Outcome<ast::Program> {
    let unreadable = |why: &dyn std::fmt::Display| format!("the command cannot be read as a shell line: {why}");
    let options = ParserOptions::default();
    let tokens =
        brush_parser::uncached_tokenize_str(line, &options.tokenizer_options()).map_err(|why| unreadable(&why))?;
    brush_parser::parse_tokens(&tokens, &options).map_err(|why| unreadable(&why))
}
