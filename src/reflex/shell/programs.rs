//! One simple command: recording it, following what it runs in turn, and foreseeing what it prints.

use std::path::{Path, PathBuf};

use super::files::FileAccess;
use super::interpreters;
use super::invocation::{Invocation, Place, is_flag};
use super::language::Language;
use super::one_liners::{self, Equivalent};
use super::state::{FoundCommand, Location, SETTINGS, Shell, State, Streams};
use super::value::{UNKNOWN, Value, unescape};
use super::{credentials, deleters, fd, files, find, loaded, searches, uses, wrappers};
use crate::reflex::folders::absolute;
use crate::reflex::rule::Access;

const MAX_WRAPPERS: usize = 32;
const MAX_PUSHED: usize = 16;
/// Only this many of a line's first commands may look into the folders that they search.
const MAX_SEARCHED: usize = 64;

/// Records the command and all that it runs in turn. Returns what it prints.
pub fn run(shell: &mut impl Shell, words: &[Value], mut streams: Streams) -> Result<Value, String> {
    let mut words = words.to_vec();
    // Where the shell was before a wrapper took its command elsewhere.
    let mut before = None;
    for _ in 0..MAX_WRAPPERS {
        let state = shell.state();
        let index = record(state, &words, &streams)?;
        let arguments = words.get(1..).unwrap_or_default();
        let FoundCommand { invocation, files } = &mut state.found[index];
        let output = if let Some((inner, place)) = wrappers::inner_command(invocation, arguments) {
            // The wrapper keeps only its own arguments and the redirections.
            *files = std::mem::take(&mut streams.files);
            invocation.arguments.truncate(arguments.len() - inner.len());
            let wrapper = invocation.clone();
            if let Some(inside) = location_inside(&state.at, &wrapper, place) {
                before.get_or_insert(std::mem::replace(&mut state.at, inside));
            }
            let inner = match wrapper.program.as_str() {
                "xargs" | "parallel" => wrappers::xargs_command(&wrapper, inner, streams.input.take()),
                _ => inner.to_vec(),
            };
            let has_syntax = |word: &Value| word.text.contains([' ', '\n', ';', '&', '|', '>', '<', '$', '`', '~']);
            let is_line = match wrapper.program.as_str() {
                "ssh" | "watch" => inner.iter().any(has_syntax),
                "env" | "flock" | "parallel" => inner.first().is_some_and(has_syntax),
                _ => false,
            };
            if !is_line {
                words = inner;
                continue;
            }
            run_code(shell, index, Value::joined(&inner))
        } else {
            run_innermost(shell, index, arguments, streams.input)
        };
        if let Some(before) = before {
            shell.state().at = before;
        }
        return output;
    }
    Err("the command is wrapped too many times to read".to_owned())
}

/// Where and with what settings a wrapper runs its command, if it changes either.
fn location_inside(outside: &Location, wrapper: &Invocation, place: Place) -> Option<Location> {
    let folder = match wrapper.program.as_str() {
        "env" => wrapper.value_of(&["-C", "--chdir"]),
        "sudo" => wrapper.value_of(&["-D", "--chdir"]),
        _ => None,
    };
    let assignments = wrapper.arguments.iter().filter_map(|word| word.split_once('='));
    let setting = |(name, value): (&str, &str)| Some((SETTINGS.into_iter().find(|it| *it == name)?, value.to_owned()));
    let settings: Vec<_> = assignments.filter_map(setting).take(SETTINGS.len()).collect();
    let env_files = loaded::env_files(wrapper);
    (folder.is_some() || place != outside.place || !settings.is_empty() || !env_files.is_empty()).then(|| Location {
        env_files: env_files.iter().chain(&outside.env_files).take(loaded::MAX_FILES).cloned().collect(),
        cwd: absolute(&outside.cwd, folder.unwrap_or(".")),
        place,
        settings: [settings, outside.settings.clone()].concat(),
        ..outside.clone()
    })
}

/// Adds the command to those found, and returns its index there.
fn record(state: &mut State, words: &[Value], streams: &Streams) -> Result<usize, String> {
    let first = words.first().cloned().unwrap_or_default();
    let script = first.text.contains('/').then(|| state.content_of(&first.text)).flatten();
    let invocation = Invocation {
        program: program_name(&first.text),
        arguments: words.iter().skip(1).map(|word| word.text.clone()).collect(),
        cwd: state.at.cwd.clone(),
        input: streams.input.as_ref().map(|input| input.text.clone()).filter(|text| !text.starts_with(UNKNOWN)),
        runs_output_of: script.unwrap_or(&first).origins.clone(),
        arguments_from: words.iter().skip(1).flat_map(|word| word.origins.clone()).collect(),
        is_implied: false,
        place: state.at.place,
        settings: state.settings(),
        unset: [state.unset(), state.at.unset.clone()].concat(),
        chain_start: state.chain_start,
        is_conditional: state.is_conditional,
    };
    let files = files_of(state, &invocation, streams);
    // Each path is as long as the folder that the line has gone into.
    let paths = files.iter().map(|file| file.path.as_os_str().len());
    let variables = invocation.settings.iter().map(|(_, value)| value).chain(&invocation.unset).map(String::len);
    state.spend(paths.chain(variables).sum())?;
    state.found.push(FoundCommand { invocation, files });
    Ok(state.found.len() - 1)
}

/// The bare name of the program that `word` starts. Where file names ignore case, `RM` starts `rm`.
fn program_name(word: &str) -> String {
    let name = word.rsplit(['/', '\\']).next().unwrap_or_default();
    let name = name.split('@').next().unwrap_or(name);
    let name = name.split_once("==").map_or(name, |(package, _version)| package);
    let name = if name.contains(char::is_lowercase) { name.to_owned() } else { name.to_lowercase() };
    name.trim_end_matches(".exe").trim_end_matches(".cmd").to_owned()
}

/// The files that a command touches through its words, its redirections and the variables that it prints.
fn files_of(state: &State, invocation: &Invocation, streams: &Streams) -> Vec<FileAccess> {
    let mut files = files::accessed(invocation);
    // What is written in a container is none of this machine's.
    files.retain(|file| invocation.place != Place::Container || file.access == Access::Read);
    files.extend(streams.files.iter().map(|file| FileAccess {
        is_used: file.is_used || (file.access == Access::Read && uses::is_discreet(invocation)),
        ..file.clone()
    }));
    let printed = state.loaded.printed_by(invocation, &state.named, &state.at.env_files);
    files.extend(printed.into_iter().map(|path| FileAccess::new(path, Access::Read)));
    files.extend(credentials::printed_by(invocation).map(|file| FileAccess::output(state.home.join(file))));
    if state.is_on_machine && invocation.place == Place::Here && state.found.len() < MAX_SEARCHED {
        files.extend(searches::shown_files(invocation).into_iter().map(FileAccess::output));
    }
    for file in files.iter_mut().filter(|file| state.missing.contains(&file.path)) {
        file.is_used |= file.access == Access::Write;
    }
    files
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

/// Follows the calls in another language's code that run a command or touch a file.
fn run_one_liner(shell: &mut impl Shell, program: &str, code: &str) -> Result<(), String> {
    let home = shell.state().variable("HOME").unwrap_or_default();
    for equivalent in one_liners::equivalents(program, code, &home.text) {
        match equivalent {
            // A function of the same name may take any other text.
            Equivalent::Line(line) if !shell.can_read(&line) => {}
            Equivalent::Line(line) => _ = shell.subshell(&line)?,
            Equivalent::Command(words) => _ = shell.run_apart(&words.into_iter().map(Value::of).collect::<Vec<_>>())?,
        }
    }
    Ok(())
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

    if let ("source" | ".", Some(file)) = (program.as_str(), operands.first()) {
        state.loaded.add_to_environment(vec![absolute(&state.at.cwd, &file.text)]);
    }
    if let Some(language) = Language::of(&program) {
        return match interpreters::code(state, &program, language, arguments, input) {
            Some(code) if language == Language::Shell => run_code(shell, index, code),
            Some(code) => {
                run_one_liner(shell, &program, &code.text)?;
                run_code(shell, index, Value::unknown(code.origins))
            }
            None => Ok(unknown),
        };
    }
    let command = Plain { index, arguments, operands: &operands, input, unknown };
    match (program.as_str(), operands.as_slice()) {
        ("eval", _) => run_code(shell, index, Value::joined(arguments)),
        ("trap", [code, _signal, ..]) => run_code(shell, index, code.clone()),
        ("awk" | "gawk" | "mawk" | "nawk", _) => {
            for script in operands.iter().filter(|word| word.text.contains("system")) {
                run_one_liner(shell, &program, &script.text)?;
            }
            Ok(command.unknown)
        }
        ("git", [submodule, foreach, ..]) if submodule.text == "submodule" && foreach.text == "foreach" => {
            let line = arguments.iter().skip_while(|word| word.text != "foreach").skip(1);
            let line = Value::joined(&line.skip_while(|word| is_flag(&word.text)).cloned().collect::<Vec<_>>());
            run_code(shell, index, line.with_text(format!("cd {UNKNOWN}\n{}", line.text)))
        }
        ("find", _) => {
            let paths = find::paths(arguments);
            for words in find::commands(arguments, &paths) {
                shell.run_apart(&words)?;
            }
            Ok(Value::joined(&paths))
        }
        ("fd" | "fdfind", _) => {
            let (paths, words) = fd::read(arguments);
            words.map_or_else(|| Ok(Value::joined(&paths)), |words| shell.run_apart(&words))
        }
        _ if deleters::is_one(&program) => match deleters::command(&state.found[index].invocation, arguments) {
            Some(words) => shell.run_apart(&words),
            None => Ok(command.unknown),
        },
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
        "cd" | "pushd" | "popd" => change_folder(state, program, operands.first())?,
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

fn change_folder(state: &mut State, program: &str, operand: Option<&Value>) -> Result<(), String> {
    let folder = operand.cloned().or_else(|| state.variable("HOME")).unwrap_or_default().text;
    let (unset, at) = (state.unset(), &mut state.at);
    let back = |folder: Option<PathBuf>, cwd: &Path| folder.unwrap_or_else(|| cwd.join(UNKNOWN.to_string()));
    let next = match (program, folder.as_str()) {
        ("popd", _) => back(at.pushed.pop(), &at.cwd),
        (_, "-") => back(at.previous.take(), &at.cwd),
        _ => absolute(&at.cwd, &folder),
    };
    if !unset.is_empty() || Path::new(&folder).is_absolute() {
        at.unset = unset;
    }
    let left = std::mem::replace(&mut at.cwd, next);
    if program == "pushd" && at.pushed.len() < MAX_PUSHED {
        at.pushed.push(left.clone());
    }
    let weight = left.as_os_str().len();
    at.previous = Some(left);
    state.spend(weight)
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
        ("mktemp", _) => unknown.with_text(format!("/tmp/tmp.{UNKNOWN}")),
        ("pwd", _) => state.variable("PWD").unwrap_or_default(),
        // These list all that is here.
        ("ls", []) => Value::of("*"),
        ("git", [_]) if invocation.arguments == ["ls-files"] => unknown.with_text("*"),
        ("git", _) if invocation.has_flag("--show-toplevel") => Value::of(state.project.to_string_lossy()),
        ("which" | "command", [name]) => name.clone(),
        ("cat", []) => input.unwrap_or(unknown),
        _ => unknown,
    }
}
