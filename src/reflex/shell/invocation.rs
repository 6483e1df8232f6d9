//! One command, and the questions that rules ask of its arguments.

use std::path::PathBuf;

use crate::reflex::folders::fits;

/// A program and its arguments, as it would get them.
#[derive(Clone, Debug, Default)]
pub struct Invocation {
    /// The program's name, without its folder. Empty for a line that only redirects.
    pub program: String,
    pub arguments: Vec<String>,
    pub cwd: PathBuf,
    /// Its standard input, where the line spells that out.
    pub input: Option<String>,
    /// The programs whose output it runs as code.
    pub runs_output_of: Vec<String>,
    /// The programs whose output is in its arguments.
    pub arguments_from: Vec<String>,
    /// Whether it only stands for what another command does, as `rm -r` does for `find -delete`.
    pub is_implied: bool,
    pub place: Place,
    /// Those of the line's own variables that choose what a program acts on, such as `KUBECONFIG`.
    pub settings: Vec<(&'static str, String)>,
    /// The variables in its words, or in the `cd` before it, that nothing sets. They were taken for empty.
    pub unset: Vec<String>,
    /// The first of the line's commands from which on all must succeed for this one to run.
    pub chain_start: usize,
    /// Whether it runs only on some outcome of another command, as after `&&`, `||` or `if`.
    pub is_conditional: bool,
}

/// Where a command runs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Place {
    #[default]
    Here,
    Container,
    OtherHost,
}

pub fn is_flag(word: &str) -> bool {
    word.len() > 1 && word.starts_with('-')
}

/// Whether `word` is a cluster of one-letter flags that has `letter`, as `-rf` has `f`.
pub fn clusters(word: &str, letter: char) -> bool {
    word.strip_prefix('-')
        .is_some_and(|letters| letters.contains(letter) && letters.bytes().all(|byte| byte.is_ascii_alphanumeric()))
}

/// The letter of a one-letter flag.
pub fn letter_of(flag: &str) -> Option<char> {
    flag.strip_prefix('-')?.parse().ok()
}

impl Invocation {
    pub fn line(&self) -> String {
        crate::text::join(std::iter::once(&self.program).chain(&self.arguments), " ")
    }

    /// The value that the line has given one of the variables in `settings`.
    pub fn setting(&self, name: &str) -> Option<&str> {
        self.settings.iter().find(|(set, _)| *set == name).map(|(_, value)| value.as_str())
    }

    fn flags(&self) -> impl Iterator<Item = &str> {
        self.arguments.iter().map(String::as_str).take_while(|word| *word != "--").filter(|word| is_flag(word))
    }

    /// The arguments that are not flags.
    pub fn operands(&self) -> impl Iterator<Item = &str> {
        let end_of_flags = self.arguments.iter().position(|word| word == "--").unwrap_or(usize::MAX);
        let words = self.arguments.iter().enumerate();
        words
            .filter(move |(at, word)| *at > end_of_flags || (*at < end_of_flags && !is_flag(word)))
            .map(|(_, word)| word.as_str())
    }

    /// Whether `flag` is given. It may be a pattern, with a value: `--env=prod*` also finds `--env production`.
    pub fn has_flag(&self, flag: &str) -> bool {
        if let Some((name, value)) = flag.split_once('=') {
            return self.value_of(&[name]).is_some_and(|found| fits(value, found));
        }
        self.flags().any(|word| {
            fits(flag, word.split('=').next().unwrap_or(word))
                || letter_of(flag).is_some_and(|letter| clusters(word, letter))
        })
    }

    /// Whether a long flag is given cut short, as most programs allow: `--recur`.
    pub fn abbreviates(&self, flag: &str) -> bool {
        let is_cut_in_a_word =
            |word: &str| flag.strip_prefix(word).is_some_and(|rest| rest.starts_with(char::is_alphabetic));
        self.flags().any(|word| word.len() > 2 && word.starts_with("--") && is_cut_in_a_word(word))
    }

    /// The value of the first of `flags` that is given: `-m x`, `-am x`, `-mx`, `--message=x`.
    pub fn value_of(&self, flags: &[impl AsRef<str>]) -> Option<&str> {
        let value = |at: usize, word: &'_ str, flag: &str| {
            let takes_next = word == flag
                || letter_of(flag)
                    .is_some_and(|letter| clusters(word, letter) && word.ends_with(letter) && !word.starts_with(flag));
            let attached =
                word.strip_prefix(flag).and_then(|rest| rest.strip_prefix('=').or(letter_of(flag).map(|_| rest)));
            if takes_next { Some((at + 1, 0)) } else { attached.map(|rest| (at, word.len() - rest.len())) }
        };
        let mut words = self.arguments.iter().take_while(|word| *word != "--").enumerate();
        let (at, start) = words.find_map(|(at, word)| flags.iter().find_map(|flag| value(at, word, flag.as_ref())))?;
        self.arguments.get(at)?.get(start..)
    }

    /// The value of each of `flags` that is given as `--flag x` or `--flag=x`.
    pub fn values_of(&self, flags: &[&str]) -> Vec<&str> {
        let values = self.arguments.iter().enumerate().filter_map(|(at, word)| match word.split_once('=') {
            Some((flag, value)) => flags.contains(&flag).then_some(value),
            None => self.arguments.get(at + 1).filter(|_| flags.contains(&word.as_str())).map(String::as_str),
        });
        values.collect()
    }

    pub fn has_any_flag(&self, flags: &[&str]) -> bool {
        flags.iter().any(|flag| self.has_flag(flag))
    }

    pub fn has_any_subcommand(&self, subcommands: &[&str]) -> bool {
        subcommands.iter().any(|words| self.has_subcommand(words))
    }

    /// Whether the first operands are `words`.
    ///
    /// A word right after a flag may be that flag's value, as in `git -C x push`.
    pub fn has_subcommand(&self, words: &str) -> bool {
        let wanted: Vec<_> = words.split(' ').collect();
        // How many of them are found so far, by each way to read the arguments. A flag's value may fit one too.
        let mut counts = vec![0];
        let mut follows_flag = false;
        for argument in &self.arguments {
            let may_be_value = std::mem::replace(&mut follows_flag, is_flag(argument) && !argument.contains('='));
            let fitting = counts.iter().filter(|count| !is_flag(argument) && fits(wanted[**count], argument));
            let mut next: Vec<_> = fitting.map(|count| count + 1).collect();
            if next.contains(&wanted.len()) {
                return true;
            } else if is_flag(argument) || may_be_value || argument.starts_with('+') {
                next.append(&mut counts);
                next.sort_unstable();
                next.dedup();
            }
            if next.is_empty() {
                return false;
            }
            counts = next;
        }
        false
    }
}
