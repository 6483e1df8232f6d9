//! Walking the parsed line. Every branch is taken, and variables and `cd` are followed.

use brush_parser::ParserOptions;
use brush_parser::ast::{
    self, CommandPrefixOrSuffixItem as Item, CompoundCommand, IoFileRedirectKind, IoFileRedirectTarget, IoRedirect,
};

use super::files::FileAccess;
use super::invocation::Invocation;
use super::state::{FoundCommand, Shell, State, Streams};
use super::value::Value;
use super::{programs, words};
use crate::reflex::folders::{Folders, absolute};
use crate::reflex::rule::Access;

const MAX_DEPTH: usize = 32;
const MAX_COMMANDS: usize = 20_000;
/// The most turns of all the loops in a line together.
const MAX_TURNS: usize = 1000;

/// Goes through a line's syntax. Each method returns what its part of the line prints.
pub struct Walker {
    state: State,
    depth: usize,
    turns: usize,
}

impl Shell for Walker {
    fn state(&mut self) -> &mut State {
        &mut self.state
    }

    fn subshell(&mut self, line: &str) -> Result<Value, String> {
        self.in_subshell(|walker| walker.line(line))
    }
}

impl Walker {
    pub fn new(folders: &Folders<'_>) -> Self {
        Self { state: State::new(folders), depth: 0, turns: 0 }
    }

    /// Every command that `line` would run.
    pub fn commands_in(mut self, line: &str) -> Result<Vec<FoundCommand>, String> {
        self.line(line)?;
        Ok(self.state.found)
    }

    fn line(&mut self, line: &str) -> Result<Value, String> {
        self.deeper(|walker| {
            let program = parse(&walker.lift_messages(line)?)?;
            walker.program(&program)
        })
    }

    fn deeper(&mut self, walk: impl FnOnce(&mut Self) -> Result<Value, String>) -> Result<Value, String> {
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            return Err("the command is too deeply nested to read".to_owned());
        }
        walk(self).inspect(|_| self.depth -= 1)
    }

    fn program(&mut self, program: &ast::Program) -> Result<Value, String> {
        let mut output = Value::default();
        for list in &program.complete_commands {
            output.push(self.list(list, None)?);
        }
        Ok(output)
    }

    /// Replaces each `$(cat <<EOF … EOF)` by a variable. It is how agents pass commit messages, and
    /// the parser loses its way at a stray quote or parenthesis inside one.
    fn lift_messages(&mut self, line: &str) -> Result<String, String> {
        const OPENING: &str = "$(cat <<";
        let (mut lifted, mut rest) = (String::new(), line);
        while let Some((before, after)) = rest.split_once(OPENING) {
            lifted.push_str(before);
            let Some(HereDocument { body, expands, after }) = HereDocument::read(after) else {
                lifted.push_str(OPENING);
                rest = after;
                continue;
            };
            let name = format!("pack_message_{}", self.state.variables.len());
            let message = words::here_document(self, body.trim_end_matches('\n'), expands)?;
            self.state.variables.insert(name.clone(), message);
            lifted.push_str(&format!("${{{name}}}"));
            rest = after;
        }
        Ok(lifted + rest)
    }

    fn in_subshell<T>(&mut self, walk: impl FnOnce(&mut Self) -> Result<T, String>) -> Result<T, String> {
        let cwd = self.state.cwd.clone();
        let result = walk(self);
        self.state.cwd = cwd;
        result
    }

    fn list(&mut self, list: &ast::CompoundList, input: Option<&Value>) -> Result<Value, String> {
        let mut output = Value::default();
        for (_, pipeline) in list.0.iter().flat_map(|item| item.0.iter()) {
            let mut flowing = input.cloned();
            for command in &pipeline.seq {
                let printed = self.command(command, flowing)?;
                self.state.spend(printed.weight())?;
                flowing = Some(printed);
            }
            output.push(flowing.unwrap_or_default());
        }
        Ok(output)
    }

    fn command(&mut self, command: &ast::Command, input: Option<Value>) -> Result<Value, String> {
        if self.state.found.len() > MAX_COMMANDS {
            return Err("the line holds too many commands to read".to_owned());
        }
        let mut streams = Streams { input, files: Vec::new() };
        let (compound, redirects) = match command {
            ast::Command::Simple(simple) => return self.simple(simple, streams),
            ast::Command::Compound(compound, redirects) => (Some(compound), redirects),
            ast::Command::Function(function) => (Some(&function.body.0), &function.body.1),
            ast::Command::ExtendedTest(test, redirects) => self.test(&test.expr).map(|()| (None, redirects))?,
        };
        for redirect in redirects.iter().flat_map(|redirects| &redirects.0) {
            self.redirect(redirect, &mut streams)?;
        }
        let output =
            compound.map(|compound| self.compound(compound, streams.input.as_ref())).transpose()?.unwrap_or_default();
        if !streams.files.is_empty() {
            self.state.note_output(&streams.files, &output);
            self.state.found.push(FoundCommand { invocation: Invocation::default(), files: streams.files });
        }
        Ok(output)
    }

    fn compound(&mut self, compound: &CompoundCommand, input: Option<&Value>) -> Result<Value, String> {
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
                words::expand_one(self, &clause.value.value)?;
                clause.cases.iter().filter_map(|case| case.cmd.as_ref()).collect()
            }
            CompoundCommand::IfClause(clause) => {
                let others =
                    clause.elses.iter().flatten().flat_map(|other| other.condition.iter().chain([&other.body]));
                [&clause.condition, &clause.then].into_iter().chain(others).collect()
            }
        };
        let mut output = Value::default();
        for list in lists {
            output.push(self.list(list, input)?);
        }
        Ok(output)
    }

    /// Walks `((…))` as a line if it is one, since the parser takes `( (command) )` for arithmetic too.
    /// Otherwise only its substitutions run.
    fn arithmetic(&mut self, text: &str) -> Result<Value, String> {
        let text = self.lift_messages(text)?;
        match parse(&text) {
            Ok(program) => self.deeper(|walker| walker.in_subshell(|walker| walker.program(&program))),
            Err(_) => words::here_document(self, &text, true).map(|_| Value::default()),
        }
    }

    fn for_loop(&mut self, clause: &ast::ForClauseCommand, input: Option<&Value>) -> Result<Value, String> {
        let mut values = Vec::new();
        for word in clause.values.iter().flatten() {
            values.extend(words::expand(self, word)?);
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
            self.state.variables.insert(clause.variable_name.clone(), value);
            output.push(self.list(&clause.body.list, input)?);
            output.text.push('\n');
        }
        Ok(output)
    }

    fn test(&mut self, test: &ast::ExtendedTestExpr) -> Result<(), String> {
        use ast::ExtendedTestExpr::{And, BinaryTest, Not, Or, Parenthesized, UnaryTest};
        match test {
            And(left, right) | Or(left, right) => self.test(left).and_then(|()| self.test(right)),
            Not(inner) | Parenthesized(inner) => self.test(inner),
            UnaryTest(_, word) => words::expand_one(self, &word.value).map(drop),
            BinaryTest(_, left, right) => {
                words::expand_one(self, &left.value).and_then(|_| words::expand_one(self, &right.value)).map(drop)
            }
        }
    }

    fn simple(&mut self, command: &ast::SimpleCommand, mut streams: Streams) -> Result<Value, String> {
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
                    let value = words::expand_one(self, &value.value)?;
                    words.push(Value { text: format!("{}={}", assignment.name, value.text), ..value });
                }
                Item::Word(word) | Item::AssignmentWord(_, word) => words.extend(words::expand(self, word)?),
                Item::ProcessSubstitution(_, subshell) => {
                    let path = format!("/dev/fd/{}", self.state.written.len());
                    let output = self.in_subshell(|walker| walker.list(&subshell.list, streams.input.as_ref()))?;
                    self.state.written.insert(path.clone().into(), output);
                    words.push(Value::of(path));
                }
            }
        }
        let redirected = streams.files.clone();
        self.state.spend(streams.input.as_ref().map_or(0, Value::weight))?;
        let output = programs::run(self, &words, streams)?;
        self.state.spend(output.weight() * redirected.len())?;
        self.state.note_output(&redirected, &output);
        Ok(output)
    }

    fn assign(&mut self, assignment: &ast::Assignment) -> Result<(), String> {
        let value = match &assignment.value {
            ast::AssignmentValue::Scalar(word) => words::expand_one(self, &word.value)?,
            ast::AssignmentValue::Array(items) => {
                for (_, word) in items {
                    words::expand_one(self, &word.value)?;
                }
                Value::unknown(Vec::new())
            }
        };
        self.state.variables.insert(assignment.name.to_string(), value);
        Ok(())
    }

    fn redirect(&mut self, redirect: &IoRedirect, streams: &mut Streams) -> Result<(), String> {
        let (word, access) = match redirect {
            IoRedirect::HereDocument(_, document) => {
                streams.input = Some(words::here_document(self, &document.doc.value, document.requires_expansion)?);
                return Ok(());
            }
            IoRedirect::HereString(_, word) => {
                streams.input = Some(words::expand_one(self, &word.value)?);
                return Ok(());
            }
            IoRedirect::File(_, kind, IoFileRedirectTarget::ProcessSubstitution(_, subshell)) => {
                let output = self.in_subshell(|walker| walker.list(&subshell.list, None))?;
                if matches!(kind, IoFileRedirectKind::Read) {
                    streams.input = Some(output);
                }
                return Ok(());
            }
            IoRedirect::File(_, IoFileRedirectKind::Read, IoFileRedirectTarget::Filename(word)) => (word, Access::Read),
            IoRedirect::File(_, _, IoFileRedirectTarget::Filename(word)) | IoRedirect::OutputAndError(word, _) => {
                (word, Access::Write)
            }
            IoRedirect::File(..) => return Ok(()),
        };
        let text = words::expand_one(self, &word.value)?.text;
        let path = absolute(&self.state.cwd, &text);
        if access == Access::Read {
            streams.input = self.state.written.get(&path).cloned();
        }
        streams.files.push(FileAccess { path, access, follows_link: true });
        Ok(())
    }
}

/// The here-document in `$(cat <<EOF … EOF)`.
struct HereDocument<'a> {
    body: &'a str,
    /// False if its mark is quoted.
    expands: bool,
    /// The text after the closing parenthesis.
    after: &'a str,
}

impl<'a> HereDocument<'a> {
    /// `text` starts just after the `<<`.
    fn read(text: &'a str) -> Option<Self> {
        let (mark, text) = text.split_once('\n')?;
        let mark = mark.trim_start_matches('-').trim();
        let name = mark.trim_matches(['\'', '"', '\\']);
        let mut line_starts = std::iter::once(0).chain(text.match_indices('\n').map(|(at, _)| at + 1));
        let end = line_starts.find(|start| text[*start..].lines().next().is_some_and(|line| line.trim() == name))?;
        let (body, rest) = text.split_at(end);
        let after = rest.trim_start().strip_prefix(name)?.trim_start().strip_prefix(')')?;
        Some(Self { body, expands: mark == name, after })
    }
}

fn parse(line: &str) -> Result<ast::Program, String> {
    let unreadable = |why: &dyn std::fmt::Display| format!("the command cannot be read as a shell line: {why}");
    let options = ParserOptions::default();
    let tokens =
        brush_parser::uncached_tokenize_str(line, &options.tokenizer_options()).map_err(|why| unreadable(&why))?;
    brush_parser::parse_tokens(&tokens, &options).map_err(|why| unreadable(&why))
}
