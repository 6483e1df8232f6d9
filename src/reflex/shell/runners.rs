//! Programs that run other programs, or whose output can be told in advance.

use super::invocation::{clusters, is_flag};
use super::walk::{Outcome, Streams, Walker};
use super::words::{Value, unescape};
use super::{Invocation, UNKNOWN, files};
use crate::reflex::paths::absolute;

const SHELLS: [&str; 8] = ["sh", "bash", "zsh", "dash", "ksh", "ash", "fish", "csh"];
const INTERPRETERS: [&str; 8] = ["python", "node", "perl", "ruby", "php", "deno", "bun", "pwsh"];
const MAX_WRAPPERS: usize = 32;

/// A program, the subcommand that makes it a wrapper, its flags that take a value, and how many
/// operands come before the command that it runs.
const WRAPPERS: &[(&str, &str, &[&str], usize)] = &[
    ("sudo", "", &["-u", "-g", "-h", "-p", "-C", "-D", "-R", "-T", "-U", "--user", "--group"], 0),
    ("doas", "", &["-u", "-C"], 0),
    ("env", "", &["-u", "-C", "--unset", "--chdir"], 0),
    ("command", "", &[], 0),
    ("builtin", "", &[], 0),
    ("exec", "", &["-a"], 0),
    ("nohup", "", &[], 0),
    ("setsid", "", &[], 0),
    ("busybox", "", &[], 0),
    ("caffeinate", "", &["-t", "-w"], 0),
    ("time", "", &["-f", "-o"], 0),
    ("nice", "", &["-n"], 0),
    ("ionice", "", &["-c", "-n"], 0),
    ("stdbuf", "", &["-i", "-o", "-e"], 0),
    ("timeout", "", &["-s", "-k", "--signal", "--kill-after"], 1),
    ("flock", "", &["-w", "-E"], 1),
    ("xargs", "", &["-I", "-n", "-P", "-d", "-L", "-s", "-a", "-E"], 0),
    ("watch", "", &["-n"], 0),
    ("ssh", "", &["-i", "-p", "-l", "-o", "-F", "-J", "-L", "-R", "-D"], 1),
    ("npx", "", &["-p", "--package"], 0),
    ("bunx", "", &["-p", "--package"], 0),
    ("uvx", "", &["--from", "--with", "--python"], 0),
    ("pnpm", "dlx", &[], 0),
    ("pnpm", "exec", &[], 0),
    ("yarn", "dlx", &[], 0),
    ("npm", "exec", &[], 0),
    ("python", "-m", &[], 0),
    ("python3", "-m", &[], 0),
    ("uv", "run", &["--with", "--python", "--env-file", "--project", "--group", "--extra"], 0),
    ("poetry", "run", &[], 0),
    ("bundle", "exec", &[], 0),
];

fn joined(words: &[Value]) -> Value {
    Value {
        text: crate::text::join(words.iter().map(|word| &word.text), " "),
        origins: words.iter().flat_map(|word| word.origins.clone()).collect(),
    }
}

/// The command that a wrapper runs.
fn wrapped<'a>(invocation: &Invocation, arguments: &'a [Value]) -> Option<&'a [Value]> {
    let is_it = |(program, subcommand, ..): &&(&str, &str, &[&str], usize)| {
        *program == invocation.program
            && (subcommand.is_empty() || arguments.first().is_some_and(|first| first.text == *subcommand))
    };
    let (_, subcommand, valued, operands) = WRAPPERS.iter().find(is_it)?;
    if invocation.program == "command" && arguments.first().is_some_and(|first| ["-v", "-V"].contains(&&*first.text)) {
        return None;
    }
    let (mut at, mut operands) = (usize::from(!subcommand.is_empty()), *operands);
    loop {
        let word = &arguments.get(at)?.text;
        let is_assignment = word
            .split_once('=')
            .is_some_and(|(name, _)| name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_'));
        let takes_value = |flag: &&str| {
            word == flag
                || (flag.len() == 2
                    && flag
                        .chars()
                        .last()
                        .is_some_and(|letter| word.len() <= 4 && clusters(word, letter) && word.ends_with(letter)))
        };
        at += match () {
            () if valued.iter().any(takes_value) => 2,
            () if word.starts_with('-') || is_assignment => 1,
            () if operands > 0 => std::mem::take(&mut operands),
            () => return Some(&arguments[at..]),
        };
    }
}

impl Walker {
    /// Records the command and all that it runs in turn. Returns what it prints.
    pub(super) fn run(&mut self, words: &[Value], streams: Streams) -> Outcome<Value> {
        let (mut words, mut streams) = (words.to_vec(), streams);
        for _ in 0..MAX_WRAPPERS {
            let index = self.record(&words, &streams);
            // Each path is as long as the folder that the line has gone into.
            self.spend(self.found[index].1.iter().map(|touch| touch.path.as_os_str().len()).sum())?;
            let (invocation, arguments) = (self.found[index].0.clone(), words.get(1..).unwrap_or_default());
            let Some(inner) = wrapped(&invocation, arguments) else { return self.finish(index, &words, streams.input) };
            // The inner command's files are its own.
            self.found[index].1 = std::mem::take(&mut streams.touches);
            self.found[index].0.arguments.truncate(arguments.len() - inner.len());
            words = match (invocation.program.as_str(), inner) {
                ("ssh" | "watch", _) => return self.run_code(index, joined(inner)),
                ("env" | "flock", [line]) if line.text.contains(' ') => return self.run_code(index, line.clone()),
                ("xargs", _) => with_input(
                    &self.found[index].0,
                    inner,
                    &streams.input.take().unwrap_or_else(|| Value::unknown(Vec::new())),
                ),
                _ => inner.to_vec(),
            };
        }
        Err("the command is wrapped too many times to read".to_owned())
    }

    fn record(&mut self, words: &[Value], streams: &Streams) -> usize {
        let (first, arguments) =
            words.split_first().map_or((Value::default(), &[][..]), |(first, rest)| (first.clone(), rest));
        let name = first.text.rsplit('/').next().unwrap_or_default();
        let written = first.text.contains('/').then(|| self.written.get(&absolute(&self.cwd, &first.text))).flatten();
        let invocation = Invocation {
            program: name.split('@').next().unwrap_or(name).trim_end_matches(".exe").to_owned(),
            arguments: arguments.iter().map(|word| word.text.clone()).collect(),
            cwd: self.cwd.clone(),
            input: streams.input.as_ref().filter(|input| input.is_known()).map(|input| input.text.clone()),
            runs_output_of: written.map_or(first.origins.clone(), |content| content.origins.clone()),
        };
        let touches = files::touched(&invocation).into_iter().chain(streams.touches.clone()).collect();
        self.found.push((invocation, touches));
        self.found.len() - 1
    }

    /// Notes where the code that the command at `index` runs came from, and walks what is known of it.
    fn run_code(&mut self, index: usize, code: Value) -> Outcome<Value> {
        self.found[index].0.runs_output_of.extend(code.origins.clone());
        if code.text.trim_matches([UNKNOWN, ' ', '\n']).is_empty() {
            Ok(Value::unknown(code.origins))
        } else {
            self.in_subshell(|walker| walker.line(&code.text))
        }
    }

    fn finish(&mut self, index: usize, words: &[Value], input: Option<Value>) -> Outcome<Value> {
        let (invocation, arguments) = (self.found[index].0.clone(), words.get(1..).unwrap_or_default());
        let program = invocation.program.as_str();
        let operands: Vec<_> = arguments.iter().filter(|word| !is_flag(&word.text)).cloned().collect();
        let content = |walker: &Self, file: &Value| walker.written.get(&absolute(&walker.cwd, &file.text)).cloned();
        let mut origins = vec![program.to_owned()];
        origins.extend(input.iter().chain(arguments).flat_map(|value| value.origins.clone()));
        origins.extend(operands.iter().filter_map(|file| content(self, file)).flat_map(|value| value.origins));

        let is_shell = SHELLS.contains(&program) || ["source", ".", "su"].contains(&program);
        if is_shell
            || INTERPRETERS.contains(&program.trim_end_matches(|last: char| last.is_ascii_digit() || last == '.'))
        {
            let Some(code) = self.code_of(&invocation, arguments, input, is_shell) else {
                return Ok(Value::unknown(origins));
            };
            // Only a shell's code is a line that we can read.
            return self.run_code(index, if is_shell { code } else { Value::unknown(code.origins) });
        }
        match (program, &operands[..]) {
            ("eval", _) => return self.run_code(index, joined(arguments)),
            ("trap", [code, _, ..]) => return self.run_code(index, code.clone()),
            ("cd" | "pushd", _) => {
                self.cwd = absolute(
                    &self.cwd,
                    &operands.first().cloned().or_else(|| self.variable("HOME")).unwrap_or_default().text,
                )
            }
            ("read", _) => {
                self.variables.extend(operands.iter().map(|name| (name.text.clone(), Value::unknown(origins.clone()))))
            }
            ("echo", _) => {
                return Ok(joined(
                    &arguments[arguments.iter().take_while(|word| ["-n", "-e"].contains(&&*word.text)).count()..],
                ));
            }
            ("printf", [format, rest @ ..]) => {
                return Ok(Value {
                    text: rest.iter().fold(unescape(&format.text), |text, word| text.replacen("%s", &word.text, 1)),
                    origins,
                });
            }
            ("pwd", _) => return Ok(self.variable("PWD").unwrap_or_default()),
            // These list all that is here.
            ("ls", []) => return Ok(Value::of("*")),
            ("git", [_]) if invocation.arguments == ["ls-files"] => return Ok(Value::of("*")),
            ("which", [name]) => return Ok(name.clone()),
            ("command", [name]) => return Ok(name.clone()),
            ("git", _) if invocation.has_flag("--show-toplevel") => return Ok(self.project()),
            ("cat", []) => return Ok(input.unwrap_or_else(|| Value::unknown(origins))),
            ("find", _) => return self.find(arguments),
            ("curl" | "wget" | "tee" | "cp" | "mv", _) => {
                let touches = self.found[index].1.clone();
                self.spend(touches.len() * input.as_ref().map_or(0, Value::weight))?;
                self.note_output(
                    &touches,
                    &input.filter(|_| program == "tee").unwrap_or_else(|| Value::unknown(origins.clone())),
                );
            }
            _ => {}
        }
        Ok(Value::unknown(origins))
    }

    /// The code that a shell or an interpreter runs, where the line shows it or where it comes from.
    fn code_of(
        &mut self,
        invocation: &Invocation,
        arguments: &[Value],
        input: Option<Value>,
        is_shell: bool,
    ) -> Option<Value> {
        let letters: &[char] = if is_shell { &['c'] } else { &['c', 'e', 'p', 'r', 'm', 'E'] };
        let is_option = |at: usize| {
            arguments[at].text.starts_with(['-', '+'])
                || (at > 0
                    && is_shell
                    && arguments[at - 1].text.starts_with('-')
                    && arguments[at - 1].text.ends_with('o'))
        };
        let first_operand = (0..arguments.len()).find(|at| !is_option(*at) && invocation.program != "su");
        let options = &arguments[..first_operand.unwrap_or(arguments.len())];
        if let Some(flag) = options
            .iter()
            .position(|word| letters.iter().any(|letter| clusters(&word.text, *letter)) || word.text == "--eval")
        {
            let (code, parameters) = arguments.get(first_operand.unwrap_or(flag + 1)..)?.split_first()?;
            self.variables
                .extend(parameters.iter().enumerate().map(|(number, value)| (number.to_string(), value.clone())));
            return Some(code.clone());
        }
        let reads_input = options.iter().any(|word| word.text == "-" || (is_shell && clusters(&word.text, 's')));
        match first_operand.map(|at| &arguments[at].text).filter(|script| !reads_input && *script != "/dev/stdin") {
            Some(script) => self.written.get(&absolute(&self.cwd, script)).cloned(),
            None => input,
        }
        .filter(|_| !is_shell || !options.iter().any(|word| word.text == "-n"))
    }

    /// What `find` finds is its folders themselves, unless a test picks among their files.
    fn find(&mut self, arguments: &[Value]) -> Outcome<Value> {
        let picks = |word: &Value| {
            word.text.starts_with('-')
                && ["name", "path", "regex", "time", "min", "newer", "empty", "size"]
                    .iter()
                    .any(|test| word.text.ends_with(test))
        };
        let roots: Vec<_> = arguments
            .iter()
            .take_while(|word| !word.text.starts_with(['-', '(', '!']))
            .map(|word| word.text.as_str())
            .collect();
        let named = arguments
            .windows(2)
            .find(|pair| pair[0].text == "-name")
            .map(|pair| pair[1].text.clone())
            .filter(|name| name != "*");
        let is_picking = arguments.iter().any(picks);
        let ending = if is_picking { format!("/{}", named.unwrap_or(UNKNOWN.into())) } else { String::new() };
        let found: Vec<_> = (if roots.is_empty() { vec!["."] } else { roots })
            .iter()
            .map(|root| Value::of(format!("{root}{ending}")))
            .collect();

        if arguments.iter().any(|word| word.text == "-delete") {
            let remove = [Value::of("rm"), Value::of(if is_picking { "-f" } else { "-r" })];
            self.run(&[&remove[..], &found].concat(), Streams::default())?;
        }
        for start in (0..arguments.len()).filter(|at| ["-exec", "-execdir", "-ok"].contains(&&*arguments[*at].text)) {
            let command = arguments[start + 1..].iter().take_while(|word| word.text != ";" && word.text != "+");
            let mut words: Vec<_> =
                command.flat_map(|word| if word.text == "{}" { found.clone() } else { vec![word.clone()] }).collect();
            // Removing every file, one by one, is a recursive delete.
            if !is_picking && words.first().is_some_and(|program| program.text == "rm") {
                words.insert(1, Value::of("-r"));
            }
            self.run(&words, Streams::default())?;
        }
        Ok(joined(&found))
    }
}

/// The command that `xargs` runs for `input`.
fn with_input(xargs: &Invocation, command: &[Value], input: &Value) -> Vec<Value> {
    let like_input = |text: String| Value { text, origins: input.origins.clone() };
    match xargs.value_of(&["-I"]) {
        Some(mark) => command
            .iter()
            .map(|word| {
                if word.text.contains(mark) {
                    like_input(word.text.replace(mark, input.text.trim()))
                } else {
                    word.clone()
                }
            })
            .collect(),
        None => command
            .iter()
            .cloned()
            .chain(input.text.split_whitespace().map(|text| like_input(text.to_owned())))
            .collect(),
    }
}
