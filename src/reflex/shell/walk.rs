//! Walking the parsed line. Every branch is taken, and variables and `cd` are followed.

use std::ops::Range;

use brush_parser::ParserOptions;
use brush_parser::ast::{
    self, CommandPrefixOrSuffixItem as Item, CompoundCommand, IoFileRedirectKind, IoFileRedirectTarget, IoRedirect,
};

use super::files::FileAccess;
use super::invocation::Invocation;
use super::state::{FoundCommand, Shell, State, Streams};
use super::value::Value;
use super::{messages, programs, uses, words};
use crate::reflex::folders::{Folders, absolute};
use crate::reflex::rule::Access;

const MAX_DEPTH: usize = 32;
const MAX_COMMANDS: usize = 20_000;
/// What a command costs beyond its words.
const COMMAND_WEIGHT: usize = 1000;
/// The most turns of all the loops in a line together.
const MAX_TURNS: usize = 1000;

/// Goes through a line's syntax. Each method returns what its part of the line prints.
pub struct Walker {
    state: State,
    depth: usize,
    turns: usize,
    /// Whether the output of the command that was just walked goes to a file.
    has_diverted: bool,
}

impl Shell for Walker {
    fn state(&mut self) -> &mut State {
        &mut self.state
    }

    fn subshell(&mut self, line: &str) -> Result<Value, String> {
        self.in_subshell(|walker| walker.line(line))
    }

    fn run_apart(&mut self, words: &[Value]) -> Result<Value, String> {
        self.state.spend(words.iter().map(Value::weight).sum::<usize>() + COMMAND_WEIGHT)?;
        let start = self.state.found.len();
        let output =
            self.deeper(|walker| walker.in_subshell(|walker| programs::run(walker, words, Streams::default())));
        self.state.found[start..].iter_mut().for_each(|command| command.invocation.is_implied = true);
        output
    }

    fn can_read(&self, text: &str) -> bool {
        parse(text).is_ok()
    }
}

impl Walker {
    pub fn new(folders: &Folders<'_>) -> Self {
        Self { state: State::new(folders), depth: 0, turns: 0, has_diverted: false }
    }

    /// Every command that `line` would run.
    pub fn commands_in(mut self, line: &str) -> Result<Vec<FoundCommand>, String> {
        self.line(line)?;
        Ok(self.state.found)
    }

    fn line(&mut self, line: &str) -> Result<Value, String> {
        self.deeper(|walker| {
            let program = parse(&messages::lift(walker, line)?)?;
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

    fn in_subshell<T>(&mut self, walk: impl FnOnce(&mut Self) -> Result<T, String>) -> Result<T, String> {
        let (at, chain_start) = (self.state.at.clone(), self.state.chain_start);
        let (named, variables) = (self.state.named.clone(), self.state.copy_of_variables()?);
        let result = walk(self);
        self.state.variables = variables;
        (self.state.at, self.state.chain_start, self.state.named) = (at, chain_start, named);
        result
    }

    fn list(&mut self, list: &ast::CompoundList, input: Option<&Value>) -> Result<Value, String> {
        let mut output = Value::default();
        for (number, item) in list.0.iter().enumerate() {
            if number > 0 {
                self.state.chain_start = self.state.found.len();
            }
            output.push(self.chain(&item.0, input)?);
        }
        Ok(output)
    }

    /// Walks pipelines that `&&` and `||` join.
    fn chain(&mut self, chain: &ast::AndOrList, input: Option<&Value>) -> Result<Value, String> {
        let (was_conditional, missing) = (self.state.is_conditional, self.state.missing.len());
        let mut output = self.pipeline(&chain.first, input)?;
        let mut last = &chain.first;
        for next in &chain.additional {
            let (ast::AndOr::And(pipeline) | ast::AndOr::Or(pipeline)) = next;
            let needs_failure = matches!(next, ast::AndOr::Or(_));
            self.state.missing.truncate(missing);
            self.note_missing(needs_failure != last.bang);
            self.state.is_conditional = true;
            if needs_failure {
                self.state.chain_start = self.state.found.len();
            }
            output.push(self.pipeline(pipeline, input)?);
            if needs_failure {
                self.state.chain_start = self.state.found.len();
            }
            last = pipeline;
        }
        self.state.is_conditional = was_conditional;
        self.state.missing.truncate(missing);
        Ok(output)
    }

    /// Notes the file that the last command, if it is a test, finds missing by failing or by succeeding.
    fn note_missing(&mut self, has_failed: bool) {
        let test = self.state.found.last().map(|command| &command.invocation);
        let Some(test) = test.filter(|test| ["test", "[", "[["].contains(&&*test.program)) else { return };
        let is_negated = test.arguments.first().is_some_and(|word| word == "!");
        let file = test.value_of(&["-f", "-e"]).filter(|_| is_negated != has_failed);
        self.state.missing.extend(file.map(|file| absolute(&test.cwd, file)));
    }

    fn pipeline(&mut self, pipeline: &ast::Pipeline, input: Option<&Value>) -> Result<Value, String> {
        let (mut flowing, mut unmarked) = (input.cloned(), self.state.found.len());
        let start = unmarked;
        for (number, command) in pipeline.seq.iter().enumerate() {
            let printed = self.command(command, flowing)?;
            if std::mem::take(&mut self.has_diverted) {
                self.state.mark_output_used(start..self.state.found.len());
            }
            self.state.spend(printed.weight())?;
            flowing = Some(printed);
            let is_piped_into = number > 0 && matches!(command, ast::Command::Simple(_));
            if is_piped_into && self.state.found.last().is_some_and(|last| uses::is_discreet(&last.invocation)) {
                self.state.mark_used(unmarked..self.state.found.len() - 1);
                unmarked = self.state.found.len();
            }
            if is_piped_into && self.state.found.last().is_some_and(|last| !uses::echoes(&last.invocation)) {
                self.state.mark_output_used(start..self.state.found.len() - 1);
            }
        }
        Ok(flowing.unwrap_or_default())
    }

    fn command(&mut self, command: &ast::Command, input: Option<Value>) -> Result<Value, String> {
        if self.state.found.len() > MAX_COMMANDS {
            return Err("the line holds too many commands to read".to_owned());
        }
        let mut streams = Streams { input, ..Streams::default() };
        let (compound, redirects) = match command {
            ast::Command::Simple(simple) => return self.simple(simple, streams),
            ast::Command::Compound(compound, redirects) => (Some(compound), redirects),
            ast::Command::Function(function) => (Some(&function.body.0), &function.body.1),
            ast::Command::ExtendedTest(test, redirects) => self.test(&test.expr).map(|()| (None, redirects))?,
        };
        for redirect in redirects.iter().flat_map(|redirects| &redirects.0) {
            self.redirect(redirect, &mut streams)?;
        }
        let start = self.state.found.len();
        let output =
            compound.map(|compound| self.compound(compound, streams.input.as_ref())).transpose()?.unwrap_or_default();
        self.has_diverted = streams.is_diverted;
        if !streams.files.is_empty() {
            let is_shown = self.state.found[start..].iter().any(|command| uses::shows(&command.invocation));
            for file in &mut streams.files {
                file.is_used |= file.access == Access::Read && !is_shown;
            }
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
            CompoundCommand::BraceGroup(group) => return self.list(&group.list, input),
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
        let was_conditional = std::mem::replace(&mut self.state.is_conditional, true);
        let (mut output, missing) = (Value::default(), self.state.missing.len());
        for (number, list) in lists.into_iter().enumerate() {
            if let (CompoundCommand::IfClause(clause), 1) = (compound, number) {
                self.note_missing(clause.condition.0.last().is_some_and(|item| item.0.first.bang));
            }
            output.push(self.list(list, input)?);
            self.state.missing.truncate(missing);
            self.state.chain_start = self.state.found.len();
        }
        self.state.is_conditional = was_conditional;
        Ok(output)
    }

    /// Walks `((…))` as a line if it is one, since the parser takes `( (command) )` for arithmetic too.
    /// Otherwise only its substitutions run.
    fn arithmetic(&mut self, text: &str) -> Result<Value, String> {
        let text = messages::lift(self, text)?;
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
            Parenthesized(inner) => self.test(inner),
            Not(inner) => {
                let start = self.state.found.len();
                self.test(inner)?;
                let test = self.state.found[start..].last_mut().filter(|last| last.invocation.program == "[[");
                test.into_iter().for_each(|test| test.invocation.arguments.insert(0, "!".to_owned()));
                Ok(())
            }
            UnaryTest(predicate, word) => {
                let arguments = vec![predicate.to_string(), words::expand_one(self, &word.value)?.text];
                let cwd = self.state.at.cwd.clone();
                let invocation = Invocation { program: "[[".to_owned(), arguments, cwd, ..Invocation::default() };
                self.state.found.push(FoundCommand { invocation, files: Vec::new() });
                Ok(())
            }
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
        let (mut words, start) = (Vec::<Value>::new(), self.state.found.len());
        // The values from before `NAME=value command`, which sets a variable for that command alone.
        let mut shadowed = Vec::new();
        self.state.named.clear();
        for item in items {
            match item {
                Item::IoRedirect(redirect) => self.redirect(redirect, &mut streams)?,
                Item::AssignmentWord(assignment, _)
                    if words
                        .first()
                        .is_none_or(|first| ["export", "local", "declare", "readonly"].contains(&&*first.text)) =>
                {
                    let name = assignment.name.to_string();
                    if words.is_empty() {
                        shadowed.push((name.clone(), self.state.variables.get(&name).cloned()));
                    }
                    self.assign(name, &assignment.value)?;
                }
                Item::AssignmentWord(assignment, _) if let ast::AssignmentValue::Scalar(value) = &assignment.value => {
                    let value = words::expand_one(self, &value.value)?;
                    words.push(Value { text: format!("{}={}", assignment.name, value.text), ..value });
                }
                Item::Word(word) | Item::AssignmentWord(_, word) => {
                    let expanded = words::expand(self, word)?;
                    // Were an unset variable dropped here, the next word would be taken for the folder.
                    let lacks_folder = expanded.is_empty() && words.last().is_some_and(|flag| flag.text == "-C");
                    words.extend(expanded.into_iter().chain(lacks_folder.then(|| Value::unknown(Vec::new()))));
                }
                Item::ProcessSubstitution(_, subshell) => {
                    let path = format!("/dev/fd/{}", self.state.written.len());
                    let output = self.in_subshell(|walker| walker.list(&subshell.list, streams.input.as_ref()))?;
                    self.state.written.insert(path.clone().into(), output);
                    words.push(Value::of(path));
                }
            }
        }
        let (redirected, is_diverted) = (streams.files.clone(), streams.is_diverted);
        self.state.spend(streams.input.as_ref().map_or(0, Value::weight))?;
        let own = self.state.found.len();
        let output = programs::run(self, &words, streams)?;
        self.has_diverted = is_diverted;
        self.note_substitutions(start..own);
        for (name, value) in shadowed.into_iter().rev().filter(|_| !words.is_empty()) {
            self.state.set(name, value);
        }
        self.state.spend(output.weight() * redirected.len())?;
        self.state.note_output(&redirected, &output);
        Ok(output)
    }

    /// Notes that what a command's substitutions read is only used, unless the command shows it or sends it.
    fn note_substitutions(&mut self, substitutions: Range<usize>) {
        let mut commands = self.state.found[substitutions.end..].iter().map(|command| &command.invocation);
        let sends = |it: &Invocation| it.program == "curl" && it.has_any_flag(&["-d", "-F", "--data*"]);
        if !substitutions.is_empty() && !commands.any(|it| uses::shows(it) || sends(it)) {
            let program = self.state.found.get(substitutions.end).map(|command| command.invocation.program.as_str());
            let loads = matches!(program, Some("export" | "eval" | "source" | "."));
            let files = self.state.mark_used(substitutions);
            self.state.loaded.add_to_environment(if loads { files } else { Vec::new() });
        } else if !self.state.found[substitutions.end..].iter().any(|command| uses::echoes(&command.invocation)) {
            self.state.mark_output_used(substitutions);
        }
    }

    fn assign(&mut self, name: String, value: &ast::AssignmentValue) -> Result<(), String> {
        let start = self.state.found.len();
        let value = match value {
            ast::AssignmentValue::Scalar(word) => words::expand_one(self, &word.value)?,
            ast::AssignmentValue::Array(items) => {
                for (_, word) in items {
                    words::expand_one(self, &word.value)?;
                }
                Value::unknown(Vec::new())
            }
        };
        let files = self.state.mark_used(start..self.state.found.len());
        self.state.loaded.add_to_variable(&name, files);
        // A copy of an unset variable is as good as unset.
        let is_unset = value.text.is_empty() && !self.state.unset().is_empty();
        self.state.set(name, (!is_unset).then_some(value));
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
        let path = absolute(&self.state.at.cwd, &text);
        if access == Access::Read {
            streams.input = self.state.written.get(&path).cloned();
        }
        let is_of_output = matches!(redirect, IoRedirect::File(None | Some(1), ..) | IoRedirect::OutputAndError(..));
        streams.is_diverted |=
            access == Access::Write && is_of_output && (text == "/dev/null" || !path.starts_with("/dev"));
        // An append neither shows nor replaces what is there.
        let is_used = matches!(
            redirect,
            IoRedirect::File(_, IoFileRedirectKind::Append, _) | IoRedirect::OutputAndError(_, true)
        );
        streams.files.push(FileAccess { is_redirection: true, is_used, ..FileAccess::new(path, access) });
        Ok(())
    }
}

fn parse(line: &str) -> Result<ast::Program, String> {
    let unreadable = |why: &dyn std::fmt::Display| format!("the command cannot be read as a shell line: {why}");
    let options = ParserOptions::default();
    let tokens =
        brush_parser::uncached_tokenize_str(line, &options.tokenizer_options()).map_err(|why| unreadable(&why))?;
    brush_parser::parse_tokens(&tokens, &options).map_err(|why| unreadable(&why))
}
