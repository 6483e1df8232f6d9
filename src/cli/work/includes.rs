//! The flags that add content to a new plan. Their order matters, which clap's derive does not keep.

use std::path::Path;

use clap::error::ErrorKind;
use clap::{Arg, ArgAction, ArgMatches, Args, Command, FromArgMatches};

use crate::plan::catalog::Kind;
use crate::plan::compose::{Include, is_local};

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
        let mut prompts = Vec::new();
        for (at, word) in given("prompt") {
            // The shell has made several words of `--task ./tasks/*.yaml`.
            match list.iter().find(|(before, _)| before + 1 == at) {
                Some((_, Include::Ref(kind, first)))
                    if is_local(first) && is_local(&word) && Path::new(&word).exists() =>
                {
                    list.push((at, Include::Ref(*kind, word)));
                }
                _ => prompts.push(word),
            }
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
