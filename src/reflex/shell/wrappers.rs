//! Programs that run the command in their arguments, such as `sudo` and `xargs`.

use super::invocation::{Invocation, clusters, letter_of};
use super::value::Value;

/// The longest word, such as `-abc`, that is taken for one-letter flags of which the last has a value.
const MAX_CLUSTER: usize = 4;

/// How to find the command among one wrapper's arguments.
struct Wrapper {
    program: &'static str,
    /// The first argument that makes the program a wrapper.
    subcommand: Option<&'static str>,
    flags_with_value: &'static [&'static str],
    /// Whether an operand of its own comes before the command, such as a host.
    has_operand: bool,
}

const WRAPPERS: &[Wrapper] = &[
    Wrapper::new("sudo", &["-u", "-g", "-h", "-p", "-C", "-D", "-R", "-T", "-U", "--user", "--group"]),
    Wrapper::new("doas", &["-u", "-C"]),
    Wrapper::new("env", &["-u", "-C", "--unset", "--chdir"]),
    Wrapper::new("command", &[]),
    Wrapper::new("builtin", &[]),
    Wrapper::new("exec", &["-a"]),
    Wrapper::new("nohup", &[]),
    Wrapper::new("setsid", &[]),
    Wrapper::new("busybox", &[]),
    Wrapper::new("caffeinate", &["-t", "-w"]),
    Wrapper::new("time", &["-f", "-o"]),
    Wrapper::new("nice", &["-n"]),
    Wrapper::new("ionice", &["-c", "-n"]),
    Wrapper::new("stdbuf", &["-i", "-o", "-e"]),
    Wrapper::new("timeout", &["-s", "-k", "--signal", "--kill-after"]).with_operand(),
    Wrapper::new("flock", &["-w", "-E"]).with_operand(),
    Wrapper::new("xargs", &["-I", "-n", "-P", "-d", "-L", "-s", "-a", "-E"]),
    Wrapper::new("watch", &["-n"]),
    Wrapper::new("ssh", &["-i", "-p", "-l", "-o", "-F", "-J", "-L", "-R", "-D"]).with_operand(),
    Wrapper::new("npx", &["-p", "--package"]),
    Wrapper::new("bunx", &["-p", "--package"]),
    Wrapper::new("uvx", &["--from", "--with", "--python"]),
    Wrapper::new("pnpm", &[]).after("dlx"),
    Wrapper::new("pnpm", &[]).after("exec"),
    Wrapper::new("yarn", &[]).after("dlx"),
    Wrapper::new("npm", &[]).after("exec"),
    Wrapper::new("python", &[]).after("-m"),
    Wrapper::new("python3", &[]).after("-m"),
    Wrapper::new("uv", &["--with", "--python", "--env-file", "--project", "--group", "--extra"]).after("run"),
    Wrapper::new("poetry", &[]).after("run"),
    Wrapper::new("bundle", &[]).after("exec"),
];

impl Wrapper {
    const fn new(program: &'static str, flags_with_value: &'static [&'static str]) -> Self {
        Self { program, subcommand: None, flags_with_value, has_operand: false }
    }

    const fn after(self, subcommand: &'static str) -> Self {
        Self { subcommand: Some(subcommand), ..self }
    }

    const fn with_operand(self) -> Self {
        Self { has_operand: true, ..self }
    }

    /// Whether the word after `word` is a flag's value.
    fn takes_value(&self, word: &str) -> bool {
        self.flags_with_value.iter().any(|flag| {
            let ends_cluster = |letter| word.len() <= MAX_CLUSTER && clusters(word, letter) && word.ends_with(letter);
            word == *flag || letter_of(flag).is_some_and(ends_cluster)
        })
    }
}

/// The command that `program` runs, if it is a wrapper.
pub fn inner_command<'a>(program: &str, arguments: &'a [Value]) -> Option<&'a [Value]> {
    let first = arguments.first()?.text.as_str();
    let is_it = |wrapper: &&Wrapper| wrapper.program == program && wrapper.subcommand.is_none_or(|word| word == first);
    let wrapper = WRAPPERS.iter().find(is_it)?;
    // These only look a command up.
    if program == "command" && ["-v", "-V"].contains(&first) {
        return None;
    }
    let mut at = usize::from(wrapper.subcommand.is_some());
    let mut awaits_operand = wrapper.has_operand;
    loop {
        let word = &arguments.get(at)?.text;
        if wrapper.takes_value(word) {
            at += 2;
        } else if word.starts_with('-') || is_assignment(word) {
            at += 1;
        } else if awaits_operand {
            awaits_operand = false;
            at += 1;
        } else {
            return Some(&arguments[at..]);
        }
    }
}

fn is_assignment(word: &str) -> bool {
    word.split_once('=').is_some_and(|(name, _)| name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_'))
}

/// The command that `xargs` runs for `input`.
pub fn xargs_command(xargs: &Invocation, command: &[Value], input: &Value) -> Vec<Value> {
    let Some(mark) = xargs.value_of(&["-I"]) else {
        let appended = input.text.split_whitespace().map(|text| input.with_text(text));
        return command.iter().cloned().chain(appended).collect();
    };
    let fill = |word: &Value| {
        if word.text.contains(mark) {
            input.with_text(word.text.replace(mark, input.text.trim()))
        } else {
            word.clone()
        }
    };
    command.iter().map(fill).collect()
}
