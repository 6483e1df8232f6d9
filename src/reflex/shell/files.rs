//! Which of a command's words are files, and whether it reads or writes them.
//!
//! A program that is not listed here is taken to read every operand.

use std::path::PathBuf;

use super::invocation::{Invocation, is_flag};
use crate::adapters::patch;
use crate::reflex::folders::absolute;
use crate::reflex::rule::Access;

/// A file that a command reads or writes.
#[derive(Clone, Debug)]
pub struct FileAccess {
    pub path: PathBuf,
    pub access: Access,
    /// False where the command acts on a symlink itself.
    pub follows_link: bool,
}

/// Programs that only name files, or whose words are no files at all.
const NAME_ONLY: &[&str] = &[
    "echo",
    "printf",
    "test",
    "[",
    "ls",
    "stat",
    "du",
    "tree",
    "find",
    "fd",
    "which",
    "type",
    "man",
    "cd",
    "pushd",
    "basename",
    "dirname",
    "realpath",
    "readlink",
    "export",
    "unset",
    "read",
    "eval",
    "trap",
    "true",
    "false",
    ":",
    "pack",
    "ssh",
    "ssh-add",
    "file",
    "wc",
    "venv",
    "virtualenv",
];
/// Programs that read every operand, whatever it looks like.
const READ_ALL: &[&str] = &["cat", "bat", "head", "tail", "less", "more", "base64", "xxd", "strings", "source", "."];
/// Programs that change every operand.
const WRITE_ALL: &[&str] = &["rm", "rmdir", "unlink", "shred", "mv", "touch", "mkdir", "truncate", "tee"];
/// Programs that write their last operand, and read the others.
const WRITE_LAST: &[&str] = &["cp", "ln", "install", "rsync", "scp"];
/// Programs whose first operand is a pattern, a script or a mode.
const PATTERN_FIRST: &[&str] =
    &["grep", "egrep", "fgrep", "rg", "ag", "ack", "sed", "awk", "gawk", "jq", "yq", "chmod", "chown", "chgrp"];
/// Flags whose value is text, or names what is left out.
const TEXT_FLAGS: &[&str] = &[
    "--message",
    "--grep",
    "--regexp",
    "--expression",
    "--exclude",
    "--exclude-dir",
    "--ignore",
    "--ignore-pattern",
    "--glob",
    "--include",
    "--title",
    "--body",
    "--notes",
    "--query",
    "--filter",
    "--jq",
];
/// Git's subcommands that read the files that they name.
const GIT_READERS: &[&str] = &["add", "show", "diff", "blame", "cat-file", "hash-object"];

/// The files that the command's words name.
pub fn accessed(invocation: &Invocation) -> Vec<FileAccess> {
    let program = invocation.program.as_str();
    let (mut operands, values) = split(invocation);
    if starts_with_pattern(invocation) && !operands.is_empty() {
        operands.remove(0);
    }
    let (mut read, written): (Vec<&str>, Vec<String>) = match program {
        _ if NAME_ONLY.contains(&program) => return Vec::new(),
        _ if WRITE_ALL.contains(&program) || edits_in_place(invocation) => (Vec::new(), owned(&operands)),
        "chmod" | "chown" | "chgrp" => return Vec::new(),
        _ if WRITE_LAST.contains(&program) => {
            let last = operands.pop();
            (operands, owned(last.as_slice()))
        }
        "dd" => (after(&operands, "if="), owned(&after(&operands, "of="))),
        "git" if GIT_READERS.iter().any(|name| invocation.has_subcommand(name)) => {
            (operands.iter().filter_map(|word| word.rsplit(':').next()).collect(), Vec::new())
        }
        "git" => return Vec::new(),
        "curl" | "wget" => (
            operands
                .iter()
                .chain(&values)
                .filter_map(|word| Some(word.split_once('@')?.1))
                .chain(invocation.value_of(&["-T", "--upload-file", "--post-file"]))
                .collect(),
            downloads(invocation),
        ),
        "apply_patch" => {
            let calls = patch::calls(invocation.input.as_deref().or(operands.first().copied()).unwrap_or_default());
            (Vec::new(), calls.iter().filter_map(|call| call.path().map(str::to_owned)).collect())
        }
        _ if READ_ALL.contains(&program) || PATTERN_FIRST.contains(&program) => (operands, Vec::new()),
        _ => {
            operands.retain(|word| !looks_like_a_property(word) || absolute(&invocation.cwd, word).exists());
            (operands, Vec::new())
        }
    };
    read.extend(values.iter().filter(|_| !["curl", "wget"].contains(&program)));
    // A sentence or a script is no path, and a URL is not one of ours.
    read.retain(|word| {
        !word.contains("://") && !word.contains('\n') && (!word.contains(' ') || word.starts_with(['/', '.']))
    });

    let all =
        read.iter().map(|word| (*word, Access::Read)).chain(written.iter().map(|word| (word.as_str(), Access::Write)));
    all.filter(|(word, _)| !word.is_empty()).flat_map(|(word, access)| files_named(invocation, word, access)).collect()
}

/// Whether the first operand is a pattern, a script or a mode, which no flag has given instead.
fn starts_with_pattern(invocation: &Invocation) -> bool {
    let gives_pattern =
        |word: &String| matches!(word.split('=').next(), Some("-e" | "-f" | "--regexp" | "--expression"));
    PATTERN_FIRST.contains(&invocation.program.as_str()) && !invocation.arguments.iter().any(gives_pattern)
}

fn edits_in_place(invocation: &Invocation) -> bool {
    let says_so = |word: &String| word.starts_with("-i") || word.starts_with("--in-place") || word == "-pi";
    ["sed", "perl"].contains(&invocation.program.as_str()) && invocation.arguments.iter().any(says_so)
}

/// The paths that one word stands for.
fn files_named(invocation: &Invocation, word: &str, access: Access) -> Vec<FileAccess> {
    let before_glob =
        word.trim_end_matches('/').strip_suffix('*').map(|rest| rest.trim_end_matches('*').trim_end_matches('.'));
    // `folder/*` is everything in the folder, so it counts as the folder.
    let whole_folder = before_glob.filter(|folder| folder.is_empty() || folder.ends_with('/'));
    let acts_on_links = ["rm", "unlink", "mv", "ln"].contains(&invocation.program.as_str());
    let follows_link = !acts_on_links || whole_folder.is_some() || word.ends_with('/');
    let paths = match whole_folder {
        // `folder/.*` may also be a hidden file that a rule names.
        Some(folder) if word.ends_with(".*") => vec![folder, word],
        Some(folder) => vec![folder],
        None => vec![word],
    };
    paths.into_iter().map(|path| FileAccess { path: absolute(&invocation.cwd, path), access, follows_link }).collect()
}

/// `session.key` and `process.env` are more often code than files.
fn looks_like_a_property(word: &str) -> bool {
    !word.contains(['/', '*'])
        && word.rsplit_once('.').is_some_and(|(stem, last)| !stem.is_empty() && ["key", "env"].contains(&last))
}

fn owned(words: &[&str]) -> Vec<String> {
    words.iter().map(|word| (*word).to_owned()).collect()
}

fn after<'a>(words: &[&'a str], prefix: &str) -> Vec<&'a str> {
    words.iter().filter_map(|word| word.strip_prefix(prefix)).collect()
}

/// The operands, and the values of `--flag=value`, less what is only text.
fn split(invocation: &Invocation) -> (Vec<&str>, Vec<&str>) {
    let short_text_flags: &[&str] = match invocation.program.as_str() {
        "grep" | "egrep" | "fgrep" | "rg" | "ag" => &["-e", "-g", "-t", "-A", "-B", "-C", "-m"],
        "sed" | "perl" | "ruby" | "node" => &["-e", "-p"],
        "awk" | "gawk" => &["-F", "-v"],
        "gh" | "glab" => &["-t", "-b", "-m"],
        "zip" => &["-x"],
        "truncate" => &["-s"],
        "mkdir" | "install" => &["-m"],
        "sh" | "bash" | "zsh" | "python" | "python3" => &["-c", "-lc", "-ec", "-m"],
        _ => &[],
    };
    let (mut operands, mut values) = (Vec::new(), Vec::new());
    let mut words = invocation.arguments.iter().map(String::as_str);
    while let Some(word) = words.next() {
        match word.split_once('=') {
            _ if word == "--" => operands.extend(words.by_ref()),
            _ if TEXT_FLAGS.contains(&word) || short_text_flags.contains(&word) => _ = words.next(),
            Some((flag, value)) if is_flag(word) => values.extend((!TEXT_FLAGS.contains(&flag)).then_some(value)),
            _ if is_flag(word) => {}
            _ => operands.push(word),
        }
    }
    (operands, values)
}

/// The files that `curl` or `wget` saves to.
fn downloads(invocation: &Invocation) -> Vec<String> {
    let is_curl = invocation.program == "curl";
    let named = invocation.value_of(if is_curl { &["-o", "--output"] } else { &["-O", "--output-document"] });
    let to_output = invocation.arguments.iter().any(|word| word.starts_with('-') && word.ends_with("O-"));
    let uses_remote_name = if is_curl {
        invocation.has_flag("-O") || invocation.has_flag("--remote-name")
    } else {
        named.is_none() && !to_output
    };
    let remote_names = invocation
        .operands()
        .filter(|word| uses_remote_name && word.contains('/'))
        .filter_map(|url| url.split('?').next()?.rsplit('/').next());
    named.filter(|name| *name != "-").into_iter().chain(remote_names).map(str::to_owned).collect()
}
