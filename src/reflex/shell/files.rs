//! Which of a command's words are files, and whether it reads or writes them.
//!
//! A program that is not listed here is taken to read every operand.

use std::path::PathBuf;

use super::invocation::{Invocation, is_flag};
use super::uses::is_listed;
use super::{braces, deleters, uses};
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
    /// Whether what is in it is neither shown nor replaced, as with `source FILE`.
    pub is_used: bool,
    pub is_redirection: bool,
    /// Whether the word stands for several files. The path of `folder/*` is the folder.
    pub is_glob: bool,
    /// Whether the command prints from it without naming it, so that what becomes of the output decides.
    pub is_output: bool,
}

impl FileAccess {
    pub fn new(path: PathBuf, access: Access) -> Self {
        Self {
            path,
            access,
            follows_link: true,
            is_used: false,
            is_redirection: false,
            is_glob: false,
            is_output: false,
        }
    }

    pub fn output(path: PathBuf) -> Self {
        Self { is_output: true, ..Self::new(path, Access::Read) }
    }
}

/// Programs that only name files, or whose words are no files at all.
const NAME_ONLY: &str = "echo printf test [ ls stat du tree find fd which type man cd pushd basename dirname realpath \
    readlink export unset read eval trap true false : pack ssh ssh-add file wc venv virtualenv fdfind";
/// Programs that read every operand, whatever it looks like.
const READ_ALL: &str = "cat bat head tail less more base64 xxd strings source .";
/// Programs that change every operand.
const WRITE_ALL: &str = "rm rmdir unlink shred mv touch mkdir truncate tee chmod chown chgrp";
/// Programs that write their last operand, and read the others.
const WRITE_LAST: &str = "cp ln install rsync scp";
/// Programs whose first operand is a pattern, a script or a mode.
const PATTERN_FIRST: &str = "grep egrep fgrep rg ag ack sed awk gawk jq yq chmod chown chgrp";
const SEARCHES: &str = "grep egrep fgrep rg";
/// Flags whose value is text, or names what is left out.
const TEXT_FLAGS: &str = "--message --grep --regexp --expression --exclude --exclude-dir --ignore --ignore-pattern \
    --glob --iglob --include --title --body --notes --query --filter --jq";
/// Git's subcommands that read the files that they name.
const GIT_READERS: [&str; 6] = ["add", "show", "diff", "blame", "cat-file", "hash-object"];

/// The words of a command that may be files.
#[derive(Default)]
struct Words<'a> {
    operands: Vec<&'a str>,
    /// The values of `--flag=value`.
    values: Vec<&'a str>,
    /// The operands and values that hand the program its settings.
    settings: Vec<&'a str>,
    /// The globs to which a search is limited.
    filters: Vec<&'a str>,
}

/// The files that the command's words name.
pub fn accessed(invocation: &Invocation) -> Vec<FileAccess> {
    let program = invocation.program.as_str();
    if is_listed(NAME_ONLY, program) || deleters::is_one(program) {
        return Vec::new();
    }
    let mut words = split(invocation);
    if program == "yq" && matches!(words.operands.first(), Some(&("e" | "eval" | "ea" | "eval-all"))) {
        words.operands.remove(0);
    }
    if words.operands.first().is_some_and(|first| is_pattern(invocation, first)) {
        words.operands.remove(0);
    }
    let (mut read, written) = read_and_written(invocation, &words);
    // A sentence or a script is no path, and a URL is not one of ours.
    read.retain(|word| {
        !word.contains("://") && !word.contains('\n') && (!word.contains(' ') || word.starts_with(['/', '.']))
    });
    let filters = words.filters.iter().flat_map(|glob| braces::expand(glob).unwrap_or_default());
    let filters: Vec<_> = filters.filter(|glob| !glob.starts_with('!')).collect();
    let read = read.into_iter().chain(filters.iter().map(String::as_str)).map(|word| (word, Access::Read));
    let all = read.chain(written.iter().map(|word| (word.as_str(), Access::Write)));
    let is_discreet = uses::is_discreet(invocation);
    let files = all.filter(|(word, _)| !word.is_empty()).flat_map(|(word, access)| {
        let is_used = is_used(invocation, &words, word, access, is_discreet);
        files_named(invocation, word, access).into_iter().map(move |file| FileAccess { is_used, ..file })
    });
    files.collect()
}

fn read_and_written<'a>(invocation: &'a Invocation, words: &Words<'a>) -> (Vec<&'a str>, Vec<String>) {
    let program = invocation.program.as_str();
    let mut operands = words.operands.clone();
    let (mut read, written) = match program {
        _ if is_listed(WRITE_ALL, program) || edits_in_place(invocation) => (Vec::new(), owned(&operands)),
        _ if is_listed(WRITE_LAST, program) => {
            let last = operands.pop();
            (operands, owned(last.as_slice()))
        }
        // These save a project's variables in the file.
        "vercel" | "vc" | "eas" | "eas-cli" if invocation.has_any_subcommand(&["env pull", "env:pull"]) => {
            (Vec::new(), owned(&operands))
        }
        "dd" => (after(&operands, "if="), owned(&after(&operands, "of="))),
        "git" if invocation.has_any_subcommand(&GIT_READERS) => {
            (operands.iter().filter_map(|word| word.rsplit(':').next()).collect(), Vec::new())
        }
        "git" => return Default::default(),
        "curl" | "wget" => {
            let sent = operands.iter().chain(&words.values).filter_map(|word| Some(word.split_once('@')?.1));
            let sent = sent.chain(invocation.value_of(&["-T", "--upload-file", "--post-file"]));
            return (sent.collect(), downloads(invocation));
        }
        "openssl" => {
            let made: Vec<_> = ["-out", "-keyout"].iter().filter_map(|flag| invocation.value_of(&[flag])).collect();
            operands.retain(|word| !made.contains(word));
            (operands, owned(&made))
        }
        "ssh-keygen" if makes_a_key(invocation) => (Vec::new(), owned(invocation.value_of(&["-f"]).as_slice())),
        "apply_patch" => {
            let calls = patch::calls(invocation.input.as_deref().or(operands.first().copied()).unwrap_or_default());
            (Vec::new(), calls.iter().filter_map(|call| call.path().map(str::to_owned)).collect())
        }
        _ if is_listed(READ_ALL, program) || is_listed(PATTERN_FIRST, program) => (operands, Vec::new()),
        _ => {
            operands.retain(|word| !looks_like_a_property(word) || absolute(&invocation.cwd, word).exists());
            (operands, Vec::new())
        }
    };
    read.extend(&words.values);
    (read, written)
}

/// Whether the command neither shows nor replaces what is in the file `word`.
fn is_used(invocation: &Invocation, words: &Words<'_>, word: &str, access: Access, is_discreet: bool) -> bool {
    let target = words.operands.last().copied().unwrap_or_default();
    match (invocation.program.as_str(), access) {
        ("cp" | "mv", _) if word != target => uses::keeps_its_name(word, target),
        // A folder that takes files in is not replaced.
        ("cp" | "mv", _) if word.ends_with('/') || absolute(&invocation.cwd, word).is_dir() => true,
        ("cp" | "mv", _) => invocation.has_any_flag(&["-n", "--no-clobber", "--update=none"]),
        ("ln", Access::Write) => !invocation.has_flag("-f"),
        ("openssl" | "ssh-keygen", Access::Write) => false,
        ("tee", Access::Write) => invocation.has_any_flag(&["-a", "--append"]),
        // No flag makes a setting of a file that is changed: the `-f` of `rm -f` takes no value.
        (_, Access::Write) => is_discreet,
        // A longer list is not looked through, since it would be for each word in turn.
        _ => is_discreet || words.settings.iter().take(64).any(|setting| *setting == word),
    }
}

/// Whether the first operand is a pattern, a script or a mode, which no flag has given instead.
fn is_pattern(invocation: &Invocation, first: &str) -> bool {
    let gives_pattern =
        |word: &String| matches!(word.split('=').next(), Some("-e" | "-f" | "--regexp" | "--expression"));
    match invocation.program.as_str() {
        // Its expression may be left out.
        "yq" => !first.starts_with('/') && !absolute(&invocation.cwd, first).is_file(),
        "jq" => !invocation.has_flag("-f"),
        program => is_listed(PATTERN_FIRST, program) && !invocation.arguments.iter().any(gives_pattern),
    }
}

/// Whether `ssh-keygen` is given none of the flags that make it work on an existing file.
fn makes_a_key(invocation: &Invocation) -> bool {
    !"ABcDeFHiKkLlMpQRrsYy".chars().any(|letter| {
        // The letters after one that takes a value, as in `-ted25519`, are no flags.
        let flags = invocation.arguments.iter().filter_map(|word| word.strip_prefix('-'));
        flags.filter_map(|word| word.split(['t', 'b', 'f', 'C', 'N']).next()).any(|word| word.contains(letter))
    })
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
    let is_glob = word.contains(['*', '?']);
    let paths = match whole_folder {
        // `folder/.*` may also be a hidden file that a rule names.
        Some(folder) if word.ends_with(".*") => vec![folder, word],
        Some(folder) => vec![folder],
        None => vec![word],
    };
    paths
        .into_iter()
        .map(|path| absolute(&invocation.cwd, path))
        .map(|path| FileAccess { follows_link, is_glob, ..FileAccess::new(path, access) })
        .collect()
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

/// The command's operands, less the values of the flags that are known to take text.
pub fn operands(invocation: &Invocation) -> Vec<&str> {
    split(invocation).operands
}

/// Sorts the command's words, and leaves out what is only text.
fn split(invocation: &Invocation) -> Words<'_> {
    let short_text_flags: &[&str] = match invocation.program.as_str() {
        "grep" | "egrep" | "fgrep" | "rg" | "ag" => &["-e", "-g", "-t", "-A", "-B", "-C", "-m"],
        "sed" | "perl" | "ruby" | "node" => &["-e", "-p"],
        "awk" | "gawk" => &["-F", "-v"],
        "gh" | "glab" => &["-t", "-b", "-m"],
        "zip" => &["-x"],
        "cut" => &["-d", "-f"],
        "head" | "tail" | "shred" => &["-n"],
        "truncate" => &["-s"],
        "mkdir" | "install" => &["-m"],
        "sh" | "bash" | "zsh" | "python" | "python3" => &["-c", "-lc", "-ec", "-m"],
        _ => &[],
    };
    let is_filter = |flag: &str| {
        ["--include", "--glob", "--iglob", "-g"].contains(&flag) && is_listed(SEARCHES, &invocation.program)
    };
    let is_text = |flag: &str| is_listed(TEXT_FLAGS, flag) || short_text_flags.contains(&flag);
    let mut sorted = Words::default();
    let mut words = invocation.arguments.iter().map(String::as_str).peekable();
    while let Some(word) = words.next() {
        match word.split_once('=') {
            _ if word == "--" => sorted.operands.extend(words.by_ref()),
            assignment if !is_flag(word) => {
                sorted.operands.push(word);
                sorted.settings.extend(assignment.filter(|(name, _)| !["if", "of"].contains(name)).map(|_| word));
            }
            Some((flag, value)) if is_filter(flag) => sorted.filters.push(value),
            Some((flag, _)) if is_text(flag) => {}
            Some((flag, value)) => {
                sorted.values.push(value);
                sorted.settings.extend(uses::is_setting(invocation, flag).then_some(value));
            }
            None if is_filter(word) => sorted.filters.extend(words.next()),
            None if is_text(word) => _ = words.next(),
            None => sorted.settings.extend(words.peek().filter(|_| uses::is_setting(invocation, word))),
        }
    }
    sorted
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
