//! The flags that add content to a new plan. Their order matters, which clap's derive does not keep.

use std::collections::BTreeMap;
use std::path::Path;

use clap::error::ErrorKind;
use clap::{Arg, ArgAction, ArgMatches, Args, Command, FromArgMatches};

use crate::files;
use crate::plan::compose::Include;
use crate::plan::sources::catalog::Kind;
use crate::plan::sources::file::is_local;
use crate::sys::words::Word;

/// A flag that takes a ref. It is named for its kind.
struct RefFlag {
    kind: Kind,
    plural: &'static str,
    help: &'static str,
}

const REFS: [RefFlag; 5] = [
    RefFlag {
        kind: Kind::Manifest,
        plural: "manifests",
        help: "A manifest: a catalog name, a ./path, or git+URL//PATH#REF",
    },
    RefFlag { kind: Kind::Task, plural: "tasks", help: "A task file, or a glob of them" },
    RefFlag {
        kind: Kind::Reference,
        plural: "references",
        help: "Something to read: a file, folder, glob, URL or git source",
    },
    RefFlag { kind: Kind::Skill, plural: "skills", help: "A SKILL.md, or a folder or glob to find them in" },
    RefFlag { kind: Kind::Agent, plural: "agents", help: "A file of agent profiles" },
];

/// What the flags add, in the order given, and the prompt.
pub struct Includes {
    pub list: Vec<Include>,
    pub prompt: Option<String>,
}

impl Args for Includes {
    fn augment_args(command: Command) -> Command {
        let flag = |name: &'static str, value: &'static str| {
            Arg::new(name).long(name).value_name(value).action(ArgAction::Append)
        };
        let refs = REFS.map(|RefFlag { kind, plural, help }| flag(kind.word(), "REF").visible_alias(plural).help(help));
        command
            .args(refs)
            .arg(flag("add-task", "TEXT").allow_hyphen_values(true).help("A task with this title"))
            .arg(flag("instructions", "FILE").help("A text file of instructions"))
            .arg(Arg::new("prompt").value_name("PROMPT").action(ArgAction::Append).help("What is asked this time"))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for Includes {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let given = |name: &str| {
            let values = matches.get_many::<String>(name).into_iter().flatten().cloned();
            matches.indices_of(name).into_iter().flatten().zip(values)
        };
        let refs = REFS
            .iter()
            .flat_map(|RefFlag { kind, .. }| given(kind.word()).map(|(at, value)| (at, Include::Ref(*kind, value))));
        let mut list: Vec<_> = refs
            .chain(given("add-task").map(|(at, title)| (at, Include::Task(title))))
            .chain(given("instructions").map(|(at, path)| (at, Include::Instructions(path))))
            .collect();
        let mut prompts = regroup_globs(&mut list, given("prompt").collect());
        if let Some(second) = prompts.get(1) {
            let message = format!("unexpected argument '{second}'; the prompt is one argument, so quote it\n");
            return Err(clap::Error::raw(ErrorKind::TooManyValues, message));
        }
        list.sort_by_key(|(at, _)| *at);
        Ok(Self { list: list.into_iter().map(|(_, include)| include).collect(), prompt: prompts.pop() })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|parsed| *self = parsed)
    }
}

/// Gives back to their flags the paths that a shell's glob expanded to, and returns the `words` that are left.
///
/// The shell makes several words of `--task ./tasks/*.yaml`, and clap takes all but the first for prompts. Both
/// `list` and `words` are keyed by position on the command line.
fn regroup_globs(list: &mut Vec<(usize, Include)>, mut words: BTreeMap<usize, String>) -> Vec<String> {
    let mut runs = BTreeMap::new();
    for (at, include) in list.iter() {
        let Include::Ref(kind, first) = include else { continue };
        let mut run = vec![first.clone()];
        while is_path(first) && words.get(&(at + run.len())).is_some_and(|word| is_path(word)) {
            run.extend(words.remove(&(at + run.len())));
        }
        if run.len() > 1 {
            runs.insert(*at, (*kind, run));
        }
    }
    let mut prompts: Vec<_> = words.into_values().collect();
    for (at, (kind, mut run)) in runs.into_iter().rev() {
        if prompts.is_empty() && !ends_in_a_match(kind, &run) {
            prompts.extend(run.pop());
        }
        if kind == Kind::Skill && run.iter().any(|path| has_skill(path)) {
            run.retain(|path| has_skill(path));
        }
        list.retain(|(other, _)| *other != at);
        list.extend(run.into_iter().map(|path| (at, Include::Ref(kind, path))));
    }
    prompts
}

fn is_path(word: &str) -> bool {
    is_local(word) && Path::new(word).exists()
}

fn has_skill(path: &str) -> bool {
    walkdir::WalkDir::new(path).into_iter().flatten().any(|entry| entry.file_name() == crate::pack::SKILL_FILE)
}

/// Whether the last of these paths looks like a match of the same glob as the others, and so is not the prompt.
fn ends_in_a_match(kind: Kind, run: &[String]) -> bool {
    let [first, .., last] = run else { return true };
    let (first, last) = (Path::new(first), Path::new(last));
    let is_same_type = first.extension() == last.extension();
    if !matches!(kind, Kind::Reference | Kind::Skill) {
        return is_same_type || last.extension().is_some_and(|ending| ending == "yaml" || ending == "yml");
    }
    let (is_long, is_beside) = (run.len() > 2, first.parent() == last.parent());
    // `./docs/**` gives `./docs/` first. Any two paths share the current folder, so that one says nothing.
    let folder = first.ancestors().skip(usize::from(!is_long)).find(|folder| last.starts_with(folder));
    let folder = folder.and_then(|folder| files::canonical(folder).ok());
    let shares_folder = folder.zip(std::env::current_dir().ok()).is_some_and(|(folder, cwd)| !cwd.starts_with(folder));
    shares_folder || first.file_name() == last.file_name() || (is_beside && (is_same_type || is_long))
}
