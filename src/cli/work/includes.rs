//! The flags that add content to a new plan. Their order matters, which clap's derive does not keep.

use std::collections::BTreeMap;
use std::path::Path;

use clap::error::ErrorKind;
use clap::{Arg, ArgAction, ArgMatches, Args, Command, FromArgMatches};

use crate::plan::catalog::Kind;
use crate::plan::compose::{Include, is_local};
use crate::sys::words::Word;

/// The flag, its plural and its help.
const REFS: [(Kind, &str, &str); 5] = [
    (Kind::Manifest, "manifests", "A manifest: a catalog name, a ./path, or git+URL//PATH#REF"),
    (Kind::Task, "tasks", "A task file, or a glob of them"),
    (Kind::Reference, "references", "Something to read: a file, folder, glob, URL or git source"),
    (Kind::Skill, "skills", "A SKILL.md, or a folder or glob to find them in"),
    (Kind::Agent, "agents", "A file of agent profiles"),
];

pub struct Includes {
    pub list: Vec<Include>,
    pub prompt: Option<String>,
}

impl Args for Includes {
    fn augment_args(command: Command) -> Command {
        let flag = |name: &'static str, value: &'static str| {
            Arg::new(name).long(name).value_name(value).action(ArgAction::Append)
        };
        let refs = REFS.map(|(kind, plural, help)| flag(kind.word(), "REF").visible_alias(plural).help(help));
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
        let refs =
            REFS.iter().flat_map(|(kind, ..)| given(kind.word()).map(|(at, value)| (at, Include::Ref(*kind, value))));
        let mut list: Vec<_> = refs
            .chain(given("add-task").map(|(at, title)| (at, Include::Task(title))))
            .chain(given("instructions").map(|(at, path)| (at, Include::Instructions(path))))
            .collect();
        // The shell makes several words of `--task ./tasks/*.yaml`, and clap takes all but the first for prompts.
        let mut words: BTreeMap<_, _> = given("prompt").collect();
        let mut runs = Vec::new();
        for (at, include) in &list {
            let Include::Ref(kind, first) = include else { continue };
            let mut run = vec![first.clone()];
            while is_path(first) && words.get(&(at + run.len())).is_some_and(|word| is_path(word)) {
                run.extend(words.remove(&(at + run.len())));
            }
            runs.extend((run.len() > 1).then_some((*at, *kind, run)));
        }
        let mut prompts: Vec<_> = words.into_values().collect();
        runs.sort_by_key(|(at, ..)| std::cmp::Reverse(*at));
        for (at, kind, mut run) in runs {
            if prompts.is_empty() && !ends_in_a_match(kind, &run) {
                prompts.extend(run.pop());
            }
            if kind == Kind::Skill && run.iter().any(|path| has_skill(path)) {
                run.retain(|path| has_skill(path));
            }
            list.retain(|(other, _)| *other != at);
            list.extend(run.into_iter().map(|path| (at, Include::Ref(kind, path))));
        }
        if prompts.len() > 1 {
            let message = format!("unexpected argument '{}'; the prompt is one argument, so quote it\n", prompts[1]);
            return Err(clap::Error::raw(ErrorKind::TooManyValues, message));
        }
        list.sort_by_key(|(at, _)| *at);
        Ok(Self { list: list.into_iter().map(|(_, include)| include).collect(), prompt: prompts.pop() })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|parsed| *self = parsed)
    }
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
    let folder = folder.and_then(|folder| folder.canonicalize().ok());
    let shares_folder = folder.zip(std::env::current_dir().ok()).is_some_and(|(folder, cwd)| !cwd.starts_with(folder));
    shares_folder || first.file_name() == last.file_name() || (is_beside && (is_same_type || is_long))
}
