//! Code in other languages, as in `python -c`: the calls in it that run a command, delete or open a file.
//!
//! Only calls whose arguments are spelt out are found. Strings and comments that mention a call are not taken for one.

use super::uses::is_listed;
use super::value::UNKNOWN;

const RUNS: &str = "system popen Popen run call check_call check_output getoutput exec execSync execFile execFileSync \
    spawn spawnSync shell_exec passthru execute";
const DELETES_TREE: &str = "rmtree remove_tree rm_rf rm_r remove_dir remove_entry removeSync emptyDirSync rimraf";
/// These delete a tree only with the option `recursive`.
const DELETES: &str = "rm rmSync rmdir rmdirSync remove unlink unlinkSync";
const OPENS: &str = "open read readlines readFile readFileSync readTextFile file_get_contents dotenv_values";
const WRITES: &str = "writeFile writeFileSync writeTextFile file_put_contents";
/// The calls that give the home folder or the current one.
const FOLDERS: [(&str, &str); 4] = [("home", "~"), ("homedir", "~"), ("getcwd", "."), ("cwd", ".")];
/// How far after a function's name its arguments are looked for.
const MAX_ARGUMENT_TOKENS: usize = 64;

/// What does the same as one call, in a shell.
#[derive(Debug, PartialEq)]
pub enum Equivalent {
    /// A line for the shell.
    Line(String),
    /// The words of one command.
    Command(Vec<String>),
}

enum Token<'a> {
    Name(&'a str),
    /// A string, with its quote mark.
    Text(char, String),
    Mark(char),
}

/// What `code` would do when `program` runs it.
pub fn equivalents(program: &str, code: &str, home: &str) -> Vec<Equivalent> {
    let runs_backticks = ["perl", "ruby", "php"].iter().any(|name| program.starts_with(name));
    let has_slash_comments = ["node", "deno", "bun", "php"].iter().any(|name| program.starts_with(name));
    let tokens = tokens(code, if has_slash_comments { "//" } else { "#" });
    let equivalent = |(at, token): (usize, &Token<'_>)| match token {
        Token::Text('`', line) if runs_backticks => Some(Equivalent::Line(line.clone())),
        Token::Name(name) => call(name, &tokens[at + 1..], home),
        _ => None,
    };
    tokens.iter().enumerate().filter_map(equivalent).collect()
}

fn call(name: &str, after: &[Token<'_>], home: &str) -> Option<Equivalent> {
    if ![RUNS, DELETES_TREE, DELETES, OPENS, WRITES, "Path"].iter().any(|list| is_listed(list, name)) {
        return None;
    }
    let arguments = arguments(after);
    let texts: Vec<_> =
        arguments.iter().filter_map(|token| if let Token::Text(_, text) = token { Some(text) } else { None }).collect();
    let names =
        |tokens: &[Token<'_>], wanted| tokens.iter().any(|it| matches!(it, Token::Name(name) if *name == wanted));
    let on_path = |words: &[&str]| {
        let path = path_in(arguments, home)?;
        Some(Equivalent::Command(words.iter().map(|word| (*word).to_owned()).chain([path]).collect()))
    };
    match texts.as_slice() {
        _ if is_listed(DELETES_TREE, name) => on_path(&["rm", "-r", "--"]),
        _ if is_listed(DELETES, name) && names(arguments, "recursive") => on_path(&["rm", "-r", "--"]),
        _ if is_listed(DELETES, name) => on_path(&["rm", "--"]),
        _ if is_listed(WRITES, name) => on_path(&["tee", "--"]),
        [_, mode, ..] if name == "open" && ["w", "wb", "w+", "a", "ab"].contains(&mode.as_str()) => {
            on_path(&["tee", "--"])
        }
        _ if is_listed(OPENS, name) => on_path(&["cat", "--"]),
        _ if name == "Path" => {
            let method = after.get(arguments.len() + 2..).and_then(|rest| rest.get(..2))?;
            names(method, "read_text").then(|| on_path(&["cat", "--"]))?
        }
        [line, ..] if line.contains(' ') => {
            let goes_on = arguments.iter().any(|token| matches!(token, Token::Mark('+' | '%')));
            Some(Equivalent::Line(if goes_on { format!("{line}{UNKNOWN}") } else { (*line).clone() }))
        }
        [_, _, ..] => Some(Equivalent::Command(texts.into_iter().cloned().collect())),
        _ => None,
    }
}

/// The tokens between a call's parentheses. Perl and Ruby may leave those out before a string.
fn arguments<'t, 'c>(after: &'t [Token<'c>]) -> &'t [Token<'c>] {
    let after = &after[..after.len().min(MAX_ARGUMENT_TOKENS)];
    match after {
        [Token::Text(..), ..] => &after[..1],
        [Token::Mark('('), inside @ ..] => {
            let mut depth = 1;
            let closes = |token: &Token<'_>| {
                depth += i32::from(matches!(token, Token::Mark('('))) - i32::from(matches!(token, Token::Mark(')')));
                depth == 0
            };
            &inside[..inside.iter().position(closes).unwrap_or(inside.len())]
        }
        _ => &[],
    }
}

/// The path that a call's first argument gives, if no variable has a part in it.
fn path_in(arguments: &[Token<'_>], home: &str) -> Option<String> {
    const PLUMBING: &str = "os path expanduser expand_path Path pathlib File Dir require process r environ env ENV";
    let mut parts = Vec::new();
    for token in arguments {
        match token {
            Token::Mark(',') => break,
            Token::Mark(_) => {}
            Token::Text(_, text) if ["os", "path"].contains(&text.as_str()) => {}
            Token::Text(_, text) => parts.push(if text == "HOME" { "~" } else { text }),
            Token::Name("HOME") => parts.push("~"),
            Token::Name(name) if is_listed(PLUMBING, name) => {}
            Token::Name(name) => parts.push(FOLDERS.iter().find(|(call, _)| call == name)?.1),
        }
    }
    let path = parts.join("/");
    (!path.is_empty()).then(|| path.strip_prefix('~').map_or(path.clone(), |rest| format!("{home}{rest}")))
}

fn tokens<'a>(code: &'a str, comment: &str) -> Vec<Token<'a>> {
    let is_in_name = |letter: char| letter.is_alphanumeric() || letter == '_';
    let (mut tokens, mut rest) = (Vec::new(), code);
    while let Some(first) = rest.chars().next() {
        let length = if rest.starts_with(comment) {
            rest.find('\n').unwrap_or(rest.len())
        } else if is_in_name(first) {
            let length = rest.find(|letter| !is_in_name(letter)).unwrap_or(rest.len());
            tokens.push(Token::Name(&rest[..length]));
            length
        } else if ['\'', '"', '`'].contains(&first) {
            let is_format = first == '`' || matches!(tokens.last(), Some(Token::Name("f")));
            let (text, length) = string(rest);
            // What follows the first blank of a template is known only once it runs.
            let known = text.split_once('{').filter(|_| is_format).map(|(known, _)| known.trim_end_matches(['$', '#']));
            tokens.push(Token::Text(first, known.map_or(text.clone(), |known| format!("{known}{UNKNOWN}"))));
            length
        } else {
            tokens.extend((!first.is_whitespace()).then_some(Token::Mark(first)));
            first.len_utf8()
        };
        rest = &rest[length..];
    }
    tokens
}

/// The string that `code` starts with, and how much of `code` it takes up.
fn string(code: &str) -> (String, usize) {
    let quote = ["\"\"\"", "'''"].into_iter().find(|triple| code.starts_with(triple)).unwrap_or(&code[..1]);
    let mut text = String::new();
    let mut letters = code.char_indices().skip(quote.len());
    while let Some((at, letter)) = letters.next() {
        match letter {
            _ if code[at..].starts_with(quote) => return (text, at + quote.len()),
            '\\' => text.extend(letters.next().map(|(_, escaped)| if escaped == 'n' { '\n' } else { escaped })),
            _ => text.push(letter),
        }
    }
    (text, code.len())
}
