//! Programs that run the command in their arguments, such as `sudo` and `xargs`.

use super::invocation::{Invocation, Place, clusters, letter_of};
use super::value::{ANY_FILE, UNKNOWN, Value};
use super::{deleters, loaded};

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

const UVX: Wrapper = Wrapper::new("uvx", &["--from", "--with", "--python"]);

const WRAPPERS: &[Wrapper] = &[
    Wrapper::new("sudo", &["-u", "-g", "-h", "-p", "-C", "-D", "-R", "-T", "-U", "--user", "--group"]),
    Wrapper::new("doas", &["-u", "-C"]),
    Wrapper::new("env", &["-u", "-C", "-P", "--unset", "--chdir"]),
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
    Wrapper::new(
        "xargs",
        &[
            "-I",
            "-J",
            "-n",
            "-P",
            "-d",
            "-L",
            "-s",
            "-a",
            "-E",
            "-R",
            "-S",
            "--delimiter",
            "--max-args",
            "--max-procs",
            "--arg-file",
        ],
    ),
    Wrapper::new(
        "parallel",
        &["-I", "-j", "-n", "-N", "-P", "-a", "-S", "--jobs", "--delay", "--timeout", "--results", "--joblog"],
    ),
    Wrapper::new("pkexec", &["--user"]),
    Wrapper::new("sshpass", &["-p", "-f"]),
    Wrapper::new("strace", &["-e", "-o", "-p"]),
    Wrapper::new("unbuffer", &[]),
    Wrapper::new("cross-env", &[]),
    Wrapper::new("dotenv", &["-e", "-f", "-v"]).after("run"),
    Wrapper::new("dotenv", &["-e", "-f", "-v", "-c"]),
    Wrapper::new("dotenvx", &["-f", "--env-file"]).after("run"),
    Wrapper::new("env-cmd", &["-e", "-f"]),
    Wrapper::new("direnv", &[]).after("exec").with_operand(),
    Wrapper::new("doppler", &["-p", "-c", "--project", "--config"]).after("run"),
    Wrapper::new("op", &["--env-file"]).after("run"),
    Wrapper::new("watch", &["-n"]),
    Wrapper::new("ssh", &["-i", "-p", "-l", "-o", "-F", "-J", "-L", "-R", "-D"]).with_operand(),
    Wrapper::new("npx", &["-p", "--package"]),
    Wrapper::new("pnpx", &["-p", "--package"]),
    Wrapper::new("shx", &[]),
    Wrapper::new("bunx", &["-p", "--package"]),
    UVX,
    Wrapper::new("pipx", &["--spec", "--python"]).after("run"),
    Wrapper::new("pnpm", &[]).after("dlx"),
    Wrapper::new("pnpm", &[]).after("exec"),
    Wrapper::new("yarn", &[]).after("dlx"),
    Wrapper::new("yarn", &[]).after("exec"),
    Wrapper::new("npm", &[]).after("exec"),
    Wrapper::new("npm", &[]).after("x"),
    Wrapper::new("python", &[]).after("-m"),
    Wrapper::new("python3", &[]).after("-m"),
    Wrapper::new("uv", &["--with", "--python", "--env-file", "--project", "--group", "--extra"]).after("run"),
    Wrapper::new("poetry", &[]).after("run"),
    Wrapper::new("pipenv", &[]).after("run"),
    Wrapper::new("pdm", &[]).after("run"),
    Wrapper::new("conda", &["-n", "-p", "--name"]).after("run"),
    Wrapper::new("bun", &[]).after("x"),
    Wrapper::new("bundle", &[]).after("exec"),
];

/// What follows `docker exec` and its kin: flags, the container, and then the command.
const IN_CONTAINER: Wrapper = Wrapper::new(
    "",
    &[
        "-e",
        "-u",
        "-w",
        "-c",
        "-n",
        "-v",
        "--env",
        "--env-file",
        "--user",
        "--workdir",
        "--name",
        "-p",
        "-l",
        "-m",
        "--publish",
        "--volume",
        "--mount",
        "--network",
        "--platform",
        "--label",
        "--entrypoint",
        "--add-host",
    ],
)
.with_operand();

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

    /// The command among `arguments`, which start after any subcommand.
    fn command<'a>(&self, arguments: &'a [Value]) -> Option<&'a [Value]> {
        let (mut at, mut awaits_operand) = (0, self.has_operand);
        loop {
            let word = &arguments.get(at)?.text;
            if self.takes_value(word) {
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

    /// Whether the word after `word` is a flag's value.
    fn takes_value(&self, word: &str) -> bool {
        self.flags_with_value.iter().any(|flag| {
            let ends_cluster = |letter| word.len() <= MAX_CLUSTER && clusters(word, letter) && word.ends_with(letter);
            word == *flag || letter_of(flag).is_some_and(ends_cluster)
        })
    }
}

/// The command that `invocation` runs, if it is a wrapper, and where it runs it.
pub fn inner_command<'a>(invocation: &Invocation, arguments: &'a [Value]) -> Option<(&'a [Value], Place)> {
    let (program, first) = (invocation.program.as_str(), arguments.first()?.text.as_str());
    let after = |words: &[&str]| arguments.get(arguments.iter().position(|word| words.contains(&&*word.text))? + 1..);
    match program {
        // These only look a command up.
        "command" if ["-v", "-V"].contains(&first) => None,
        _ if loaded::lists_values(invocation) => None,
        // These run a package's program by its bare name.
        "pnpm" | "yarn" | "bun" if first == "shx" || deleters::is_one(first) => Some((arguments, invocation.place)),
        "uv" if invocation.has_subcommand("tool run") => Some((UVX.command(after(&["run"])?)?, invocation.place)),
        // A new container holds nothing of the user's but what it is handed.
        "docker" | "podman"
            if invocation.has_any_subcommand(&["run", "container run"]) && invocation.has_flag("--env-file") =>
        {
            Some((IN_CONTAINER.command(after(&["run"])?)?, Place::Container))
        }
        "kubectl" | "oc" if invocation.has_subcommand("exec") => Some((after(&["--"])?, Place::Container)),
        "docker" | "podman"
            if invocation.has_any_subcommand(&["exec", "container exec", "compose exec", "compose run"]) =>
        {
            Some((IN_CONTAINER.command(after(&["exec", "run"])?)?, Place::Container))
        }
        "docker-compose" if invocation.has_any_subcommand(&["exec", "run"]) => {
            Some((IN_CONTAINER.command(after(&["exec", "run"])?)?, Place::Container))
        }
        _ => {
            let is_it = |it: &&Wrapper| it.program == program && it.subcommand.is_none_or(|word| word == first);
            let wrapper = WRAPPERS.iter().find(is_it)?;
            let command = wrapper.command(&arguments[usize::from(wrapper.subcommand.is_some())..])?;
            Some((command, if program == "ssh" { Place::OtherHost } else { invocation.place }))
        }
    }
}

fn is_assignment(word: &str) -> bool {
    word.split_once('=').is_some_and(|(name, _)| name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_'))
}

/// The command that `xargs` or `parallel` runs for `input`.
pub fn xargs_command(xargs: &Invocation, command: &[Value], input: Option<Value>) -> Vec<Value> {
    let (command, input) = match command.iter().position(|word| word.text == ":::") {
        Some(at) => (&command[..at], Value::joined(&command[at + 1..])),
        None => (command, input.filter(|_| !xargs.has_flag("-a")).unwrap_or_else(|| Value::unknown(Vec::new()))),
    };
    // A list that no search has narrowed may name any file.
    let is_narrowed = input.origins.iter().any(|program| ["find", "fd", "grep", "ls", "git"].contains(&&**program));
    let deletes = command.first().is_some_and(|program| program.text == "rm");
    let input = if deletes && !is_narrowed && input.text == UNKNOWN.to_string() { Value::of(ANY_FILE) } else { input };
    // A bare `--replace` takes no value.
    let attached = || xargs.arguments.iter().find_map(|word| word.strip_prefix("--replace="));
    let mark = xargs.value_of(&["-I", "-J"]).or_else(attached).filter(|mark| !mark.is_empty());
    let has_default_mark = xargs.program == "parallel" || xargs.has_flag("-i") || xargs.has_flag("--replace");
    let mark = mark.or(has_default_mark.then_some("{}"));
    // A shell gets each line whole, as its code or as a parameter.
    let is_for_shell = command.iter().take(2).any(|word| word.text == "-c");
    let separates = |letter: char| letter == '\n' || (letter.is_whitespace() && !is_for_shell);
    let items = || input.text.split(separates).filter(|text| !text.is_empty()).map(|text| input.with_text(text));
    let Some(mark) = mark.filter(|mark| command.iter().any(|word| word.text.contains(mark))) else {
        return command.iter().cloned().chain(items()).collect();
    };
    let mut has_listed = false;
    let fill = |word: &Value| match word.text.contains(mark) {
        true if word.text == mark && !std::mem::replace(&mut has_listed, true) => items().collect(),
        true => vec![input.with_text(word.text.replace(mark, input.text.trim()))],
        false => vec![word.clone()],
    };
    command.iter().flat_map(fill).collect()
}
