//! Choosing the verification commands for a run, and running one.

use std::path::Path;
use std::process::Command;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::manifest::{Sandbox, TOUCHED_PATHS, Verification};
use crate::process;
use crate::process::capture::{self, Keep};
use crate::sandbox::{Confined, Subject};
use crate::state::policy::Policy;
use crate::state::{Checking, Confinement, Release};
use crate::sys::Env;
use crate::text;

/// How much of the end of a failed command's output is kept.
const OUTPUT_BYTES: usize = 6000;

/// With more changed files than this, a command line would be too long to be worth scoping.
const MAX_TOUCHED: usize = 500;

/// Which of the commands are wanted.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Part {
    /// Those that check each change.
    Main,
    /// Those for when the whole job is done.
    Final,
}

/// What a run is for.
#[derive(Clone, Copy)]
pub enum Purpose<'a> {
    /// The end of a turn in which these files changed.
    Turn(&'a [String]),
    /// The end of a turn in which any file may have changed. A check that must be given files is given `.`.
    WholeFolder,
    /// `pack verify`, or a task's end. The files are those that differ from the last commit.
    ByHand { touched: &'a [String], part: Part },
}

/// The result of one command.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Outcome {
    pub command: Vec<String>,
    pub passed: bool,
    /// How it ended, such as "exited with code 1".
    pub status: String,
    /// The end of what it printed.
    pub output: String,
}

/// One pack's approved verification.
#[derive(Clone)]
pub struct PackChecks {
    /// Its `sandbox` is the one that holds here.
    pub commands: Verification,
    pub release: Release,
    pub is_global: bool,
}

impl PackChecks {
    pub fn new(
        declared: &Verification,
        release: &Release,
        is_global: bool,
        confinement: &Confinement,
        policy: &Policy,
    ) -> Self {
        let sandbox = confinement.of(declared.sandbox.as_ref(), release, policy);
        Self { commands: Verification { sandbox, ..declared.clone() }, release: release.clone(), is_global }
    }
}

/// A command to run.
pub struct Check {
    pub words: Vec<String>,
    sandbox: Option<Sandbox>,
    /// The pack whose sandbox that is, and whether it is global. `None` for the user's own.
    pack: Option<(Release, bool)>,
}

/// The commands to run, each once. The user's own settings win field by field.
pub fn commands(packs: &[PackChecks], own: &Checking, root: &Path, purpose: Purpose<'_>) -> Vec<Check> {
    let touched = match purpose {
        Purpose::Turn(touched) | Purpose::ByHand { touched, .. } => touched,
        Purpose::WholeFolder => &[".".to_owned()],
    };
    let present: Vec<_> =
        touched.iter().filter(|path| root.join(path).exists()).map(|path| as_argument(path)).collect();
    let none = Verification::default();
    let merged: Vec<_> = packs
        .iter()
        .map(|pack| &pack.commands)
        .chain(packs.is_empty().then_some(&none))
        .map(|pack| own.commands.or(pack))
        .collect();
    let main = merged.iter().filter_map(|checks| {
        // A deleted file cannot be named, and may break files that were not touched.
        let covers_all =
            matches!(purpose, Purpose::Turn(_)) && present.len() == touched.len() && touched.len() <= MAX_TOUCHED;
        let scoped = checks.scoped_command.as_ref().filter(|_| !present.is_empty());
        scoped.filter(|_| covers_all).or(checks.command.as_ref()).or(scoped)
    });
    let lines: Vec<_> = match purpose {
        Purpose::ByHand { part: Part::Final, .. } => merged.iter().flat_map(|checks| &checks.final_checks).collect(),
        _ => main.collect(),
    };
    let mut commands = Vec::<Check>::new();
    for line in lines {
        let words = line
            .split_whitespace()
            .flat_map(|word| if word == TOUCHED_PATHS { present.clone() } else { vec![word.to_owned()] });
        let wrapper = own.wrapper.iter().map(|word| word.replace("{project}", &root.to_string_lossy()));
        let command: Vec<_> = wrapper.chain(words).collect();
        if commands.iter().all(|known| known.words != command) {
            commands.push(Check::new(command, line, packs, &own.commands));
        }
    }
    commands
}

/// `path` as an argument. A file named `--evil` or `@args` must reach the program as a path.
fn as_argument(path: &str) -> String {
    if path.starts_with(['-', '+', '@']) { format!("./{path}") } else { path.to_owned() }
}

/// Runs one command in `root`, with no shell. `prepare` sets up its environment.
#[tracing::instrument(name = "check", level = "debug", skip_all)]
pub fn run(env: &Env, check: &Check, root: &Path, limit: Duration, prepare: impl FnOnce(&mut Command)) -> Outcome {
    let words = &check.words;
    let program = words.first().map_or("", String::as_str);
    let mut command = process::pack_command(if program.contains('/') { root.join(program) } else { program.into() });
    prepare(command.args(words.iter().skip(1)).current_dir(root));
    let mut outcome = Outcome { command: words.to_vec(), passed: false, status: String::new(), output: String::new() };
    let subject = check.sandbox.clone().map(|sandbox| match &check.pack {
        Some((release, _)) => Subject::of_pack(env, release, sandbox, root),
        None => Subject::of_user(env, "verification", sandbox, root),
    });
    let start = || -> Result<_> {
        let confined = subject.map(|subject| subject.confine(env, &mut command)).transpose()?.flatten();
        Ok((capture::run(&mut command, Vec::new(), limit, Keep::Merged(OUTPUT_BYTES))?, confined))
    };
    match start() {
        Ok((ended, confined)) => {
            outcome.passed = ended.succeeded();
            outcome.status = ended.describe();
            outcome.output = console::strip_ansi_codes(&ended.stdout).trim_end().to_owned();
            let advice =
                confined.filter(|_| !outcome.passed).and_then(|confined| check.advice(&confined, &outcome.output));
            outcome.status += &advice.map(|advice| format!(" ({advice})")).unwrap_or_default();
        }
        Err(error) => outcome.status = format!("could not be started: {error}"),
    }
    tracing::debug!(program, status = outcome.status, "ran a check");
    outcome
}

impl Check {
    /// `words` are made from `line`. A pack's own line runs in that pack's sandbox, and any other in the user's.
    fn new(words: Vec<String>, line: &str, packs: &[PackChecks], own: &Verification) -> Self {
        let has_line = |checks: &Verification| checks.commands().iter().any(|(_, known)| *known == line);
        let pack =
            packs.iter().find(|pack| pack.commands.sandbox.is_some() && has_line(&pack.commands) && !has_line(own));
        let sandbox = pack.map_or(own, |pack| &pack.commands).sandbox.clone();
        Self { words, sandbox, pack: pack.map(|pack| (pack.release.clone(), pack.is_global)) }
    }

    /// How to give it what its sandbox has refused it.
    fn advice(&self, confined: &Confined, output: &str) -> Option<String> {
        if let Some((_, is_global)) = &self.pack {
            return confined.advice(output, *is_global);
        }
        let refused = Some(confined.refused(output)).filter(|grants| !grants.is_empty())?;
        Some(format!("its sandbox refused it {}, which `sandbox` in config.toml can list", text::join(refused, ", ")))
    }
}

impl Outcome {
    /// The command, for a message.
    pub fn line(&self) -> String {
        text::shorten(&text::shell_line(&self.command), 300).into_owned()
    }
}
