//! One simple command: recording it, following what it runs in turn, and foreseeing what it prints.

use super::interpreters::{self, Language};
use super::invocation::{Invocation, is_flag};
use super::state::{FoundCommand, Shell, State, Streams};
use super::value::{UNKNOWN, Value, unescape};
use super::{files, find, wrappers};
use crate::reflex::folders::absolute;

const MAX_WRAPPERS: usize = 32;

/// Records the command and all that it runs in turn. Returns what it prints.
pub fn run(shell: &mut impl Shell, words: &[Value], mut streams: Streams) -> Result<Value, String> {
    let mut words = words.to_vec();
    for _ in 0..MAX_WRAPPERS {
        let index = record(shell.state(), &words, &streams)?;
        let arguments = words.get(1..).unwrap_or_default();
        let FoundCommand { invocation, files } = &mut shell.state().found[index];
        let Some(inner) = wrappers::inner_command(&invocation.program, arguments) else {
            return run_innermost(shell, index, arguments, streams.input);
        };
        // The wrapper keeps only its own arguments and the redirections.
        *files = std::mem::take(&mut streams.files);
        invocation.arguments.truncate(arguments.len() - inner.len());
        words = match (invocation.program.as_str(), inner) {
            ("ssh" | "watch", _) => return run_code(shell, index, Value::joined(inner)),
            ("env" | "flock", [line]) if line.text.contains(' ') => return run_code(shell, index, line.clone()),
            ("xargs", _) => {
                let input = streams.input.take().unwrap_or_else(|| Value::unknown(Vec::new()));
                wrappers::xargs_command(invocation, inner, &input)
            }
            _ => inner.to_vec(),
        };
    }
    Err("the command is wrapped too many times to read".to_owned())
}

/// Adds the command to those found, and returns its index there.
fn record(state: &mut State, words: &[Value], streams: &Streams) -> Result<usize, String> {
    let first = words.first().cloned().unwrap_or_default();
    let name = first.text.rsplit('/').next().unwrap_or_default();
    let script = first.text.contains('/').then(|| state.content_of(&first.text)).flatten();
    let invocation = Invocation {
        program: name.split('@').next().unwrap_or(name).trim_end_matches(".exe").to_owned(),
        arguments: words.iter().skip(1).map(|word| word.text.clone()).collect(),
        cwd: state.cwd.clone(),
        input: streams.input.as_ref().filter(|input| input.is_known()).map(|input| input.text.clone()),
        runs_output_of: script.unwrap_or(&first).origins.clone(),
    };
    let files: Vec<_> = files::accessed(&invocation).into_iter().chain(streams.files.clone()).collect();
    // Each path is as long as the folder that the line has gone into.
    state.spend(files.iter().map(|file| file.path.as_os_str().len()).sum())?;
    state.found.push(FoundCommand { invocation, files });
    Ok(state.found.len() - 1)
}

/// Notes where the code that the command at `index` runs came from, and walks what is known of it.
fn run_code(shell: &mut impl Shell, index: usize, code: Value) -> Result<Value, String> {
    shell.state().found[index].invocation.runs_output_of.extend(code.origins.clone());
    if code.text.trim_matches([UNKNOWN, ' ', '\n']).is_empty() {
        Ok(Value::unknown(code.origins))
    } else {
        shell.subshell(&code.text)
    }
}

/// Follows the command at `index`, which is no wrapper.
fn run_innermost(
    shell: &mut impl Shell,
    index: usize,
    arguments: &[Value],
    input: Option<Value>,
) -> Result<Value, String> {
    let state = shell.state();
    let program = state.found[index].invocation.program.clone();
    let operands: Vec<_> = arguments.iter().filter(|word| !is_flag(&word.text)).cloned().collect();
    let read_files = operands.iter().filter_map(|file| state.content_of(&file.text));
    let mut origins = vec![program.clone()];
    origins.extend(input.iter().chain(arguments).chain(read_files).flat_map(|value| value.origins.clone()));
    let unknown = Value::unknown(origins);

    if let Some(language) = Language::of(&program) {
        return match interpreters::code(state, &program, language, arguments, input) {
            Some(code) if language == Language::Shell => run_code(shell, index, code),
            Some(code) => run_code(shell, index, Value::unknown(code.origins)),
            None => Ok(unknown),
        };
    }
    let command = Plain { index, arguments, operands: &operands, input, unknown };
    match (program.as_str(), operands.as_slice()) {
        ("eval", _) => run_code(shell, index, Value::joined(arguments)),
        ("trap", [code, _signal, ..]) => run_code(shell, index, code.clone()),
        ("find", _) => {
            let paths = find::paths(arguments);
            for words in find::commands(arguments, &paths) {
                run(shell, &words, Streams::default())?;
            }
            Ok(Value::joined(&paths))
        }
        _ => {
            apply_effects(state, &program, &command)?;
            Ok(output(state, command))
        }
    }
}

/// A command that runs no other.
struct Plain<'a> {
    /// Its index among the commands found.
    index: usize,
    arguments: &'a [Value],
    operands: &'a [Value],
    input: Option<Value>,
    /// Its output where that cannot be foreseen, which comes from it and from all that it reads.
    unknown: Value,
}

/// Notes how the command changes the folder, the variables, or files that a later command may run.
fn apply_effects(state: &mut State, program: &str, command: &Plain<'_>) -> Result<(), String> {
    let Plain { index, operands, input, unknown, .. } = command;
    match program {
        "cd" | "pushd" => {
            let folder = operands.first().cloned().or_else(|| state.variable("HOME")).unwrap_or_default();
            state.cwd = absolute(&state.cwd, &folder.text);
        }
        "read" => state.variables.extend(operands.iter().map(|name| (name.text.clone(), unknown.clone()))),
        "curl" | "wget" | "tee" | "cp" | "mv" => {
            let files = state.found[*index].files.clone();
            state.spend(files.len() * input.as_ref().map_or(0, Value::weight))?;
            state.note_output(&files, input.as_ref().filter(|_| program == "tee").unwrap_or(unknown));
        }
        _ => {}
    }
    Ok(())
}

/// What the command prints, as far as that can be told in advance.
fn output(state: &State, command: Plain<'_>) -> Value {
    let Plain { index, arguments, operands, input, unknown } = command;
    let invocation = &state.found[index].invocation;
    match (invocation.program.as_str(), operands) {
        ("echo", _) => {
            let flags = arguments.iter().take_while(|word| ["-n", "-e"].contains(&&*word.text)).count();
            Value::joined(&arguments[flags..])
        }
        ("printf", [format, rest @ ..]) => {
            unknown.with_text(rest.iter().fold(unescape(&format.text), |text, word| text.replacen("%s", &word.text, 1)))
        }
        ("pwd", _) => state.variable("PWD").unwrap_or_default(),
        // These list all that is here.
        ("ls", []) => Value::of("*"),
        ("git", [_]) if invocation.arguments == ["ls-files"] => Value::of("*"),
        ("git", _) if invocation.has_flag("--show-toplevel") => Value::of(state.project.to_string_lossy()),
        ("which" | "command", [name]) => name.clone(),
        ("cat", []) => input.unwrap_or(unknown),
        _ => unknown,
    }
}
