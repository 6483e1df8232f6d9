//! Whether a rule applies to a tool call.

use std::cell::OnceCell;
use std::path::{Path, PathBuf};
use std::time::Instant;

use super::abide;
use super::paths::{self, Places, fits};
use super::rule::{Access, Action, Condition, Rule};
use super::shell::{self, Invocation, Touch};
use crate::adapters::{Call, ToolKind};
use crate::text;

const MAX_CONTENT_FILE_BYTES: u64 = 64 << 10;

/// One call, parsed at most once however many rules look at it.
pub struct Case<'a> {
    pub(super) call: &'a Call,
    pub(super) places: &'a Places<'a>,
    acts: OnceCell<Result<Vec<Act>, String>>,
    began: Instant,
}

/// One command of a line, or the whole of any other call.
pub(super) struct Act {
    pub invocation: Option<Invocation>,
    /// Each file that it touches, with where the path really leads.
    pub files: Vec<(Touch, PathBuf)>,
}

pub struct Match {
    pub action: Action,
    pub reason: String,
    /// The program or the file. It never holds an argument, which could be a secret.
    pub subject: String,
    /// The files that met the rule's conditions on paths.
    pub files: Vec<PathBuf>,
}

impl<'a> Case<'a> {
    pub fn new(call: &'a Call, places: &'a Places<'a>) -> Self {
        Self { call, places, acts: OnceCell::new(), began: Instant::now() }
    }

    /// An agent that tires of waiting for us runs the call.
    fn check_time(&self) -> Result<(), String> {
        if self.began.elapsed() < shell::PATIENCE {
            Ok(())
        } else {
            Err("the command takes too long to judge".to_owned())
        }
    }

    pub(super) fn acts(&self) -> Result<&[Act], String> {
        let act = |invocation, touches: Vec<Touch>| {
            let resolved = |touch: Touch| {
                let real = self.places.real(&touch.path, touch.follows_link);
                self.check_time().map(|()| (touch, real))
            };
            Ok(Act { invocation, files: touches.into_iter().map(resolved).collect::<Result<_, _>>()? })
        };
        let acts = self.acts.get_or_init(|| match (self.call.kind(), self.call.command(), self.call.path()) {
            (_, Some(line), _) => shell::analyse(line, self.places)?
                .into_iter()
                .map(|(invocation, touches)| act(Some(invocation), touches))
                .collect(),
            (ToolKind::Shell, None, _) => Err("the call holds no command".to_owned()),
            (ToolKind::Write, _, None) => Err("the call names no file".to_owned()),
            (kind, _, path) => {
                let access = if kind == ToolKind::Write { Access::Write } else { Access::Read };
                let located = |path: &str| {
                    path.strip_prefix("~/").map_or_else(
                        || paths::absolute(&self.places.cwd, path),
                        |rest| paths::absolute(self.places.home, rest),
                    )
                };
                // A search reads the files that its filter names.
                let filter = self.call.input["glob"].as_str().filter(|_| kind == ToolKind::Read);
                let filtered = filter.map(|glob| paths::absolute(&located(path.unwrap_or(".")), glob));
                let touch = |path| Touch { path, access, follows_link: true };
                Ok(vec![act(None, path.map(located).into_iter().chain(filtered).map(touch).collect())?])
            }
        });
        acts.as_deref().map_err(Clone::clone)
    }

    /// The error says why the rule cannot be evaluated.
    pub fn applies(&self, rule: &Rule) -> Result<Option<Match>, String> {
        if let Some(file) = rule
            .defers_to
            .as_ref()
            .map(|file| self.places.project.join(file))
            .filter(|file| self.places.env.is_some() && file.exists())
        {
            return abide::judge(&file, self);
        }
        let mut found: Option<Match> = None;
        for condition in rule.when.iter().filter(|condition| self.is_concerned(condition)) {
            for act in self.acts()? {
                self.check_time()?;
                if let Some(files) = self.holds(condition, act)? {
                    let new = || Match {
                        action: rule.decision,
                        reason: rule.reason.clone(),
                        subject: self.subject(act, &files),
                        files: Vec::new(),
                    };
                    found.get_or_insert_with(new).files.extend(files);
                }
            }
        }
        Ok(found)
    }

    pub(super) fn subject(&self, act: &Act, files: &[PathBuf]) -> String {
        match &act.invocation {
            Some(invocation) => invocation.program.clone(),
            None => text::join(
                std::iter::once(self.call.tool.clone()).chain(files.first().map(|file| file.display().to_string())),
                " ",
            ),
        }
    }

    /// What can be told without parsing anything.
    fn is_concerned(&self, condition: &Condition) -> bool {
        let kind = self.call.kind();
        // Agents spell the joints of an MCP tool's name in different ways.
        let flat = |name: &str| name.replace("__", "_").replace(['/', '-'], "_");
        let is_named = |pattern: &String| {
            // Cursor does not say which server a tool is of, so there any will do.
            let of_any_server = self.call.tool.strip_prefix("mcp____").zip(pattern.split_once('/'));
            of_any_server.is_some_and(|(name, (_, tool))| tool != "*" && fits(&flat(tool), &flat(name)))
                || self.call.tool.strip_prefix("mcp__").is_some_and(|name| fits(&flat(pattern), &flat(name)))
        };
        (condition.tool.is_empty() || condition.tool.contains(&kind))
            && (kind == ToolKind::Shell || !condition.is_about_commands())
            && (matches!(kind, ToolKind::Shell | ToolKind::Write | ToolKind::Read) || !condition.is_about_paths())
            && (condition.mcp.is_empty() || condition.mcp.iter().any(is_named))
    }

    /// The files that met the condition, if it holds.
    fn holds(&self, condition: &Condition, act: &Act) -> Result<Option<Vec<PathBuf>>, String> {
        if act.invocation.as_ref().is_some_and(|invocation| !fits_command(condition, invocation)) {
            return Ok(None);
        }
        let files: Vec<_> = act
            .files
            .iter()
            .filter(|(touch, real)| condition.is_about_paths() && self.fits_file(condition, touch, real))
            .map(|(_, real)| real.clone())
            .collect();
        let is_installed = |program: &String| self.places.env.is_none_or(|env| env.which(program).is_some());
        let holds = (!files.is_empty() || !condition.is_about_paths())
            && (condition.if_installed.is_empty() || condition.if_installed.iter().any(is_installed))
            && self.fits_content(condition, act)?;
        Ok(holds.then_some(files))
    }

    fn fits_file(&self, condition: &Condition, touch: &Touch, real: &Path) -> bool {
        let places = self.places;
        let spellings = || std::iter::once(&*touch.path).chain((real != touch.path).then_some(real));
        let is_named = || {
            spellings().any(|path| {
                condition.paths.iter().any(|pattern| places.matches(pattern, path))
                    || condition.paths_holding.iter().any(|place| places.holds(place, path))
            })
        };
        // An exception is for where the path leads, so a link cannot borrow one; nor can a glob.
        let is_exception = |pattern: &String| {
            let is_its_folder = || pattern.strip_suffix("/**").is_some_and(|folder| places.matches(folder, real));
            (places.matches(pattern, real) || is_its_folder())
                && (pattern.contains('*') || !real.to_string_lossy().contains(['*', '?']))
        };
        (condition.access.is_empty() || condition.access.contains(&touch.access))
            && ((condition.paths.is_empty() && condition.paths_holding.is_empty()) || is_named())
            && !condition.unless_paths.iter().any(is_exception)
    }

    fn fits_content(&self, condition: &Condition, act: &Act) -> Result<bool, String> {
        if condition.content.is_empty() && condition.unless_content.is_empty() {
            return Ok(true);
        }
        let content = match &act.invocation {
            None => Some(self.call.content()),
            Some(invocation) if condition.content_in_flag.is_empty() && condition.content_in_file_flag.is_empty() => {
                Some(text::join([invocation.line()].into_iter().chain(invocation.input.clone()), "\n"))
            }
            Some(invocation) => invocation
                .value_of(&condition.content_in_flag)
                .map(str::to_owned)
                .or_else(|| self.named_file(condition, invocation)),
        };
        // What is known only once the line runs cannot be held against it.
        let Some(content) = content.filter(|content| !content.starts_with(shell::UNKNOWN)) else { return Ok(false) };
        let any = |expressions: &[String]| {
            regex::RegexSet::new(expressions).map(|set| set.is_match(&content)).map_err(|error| error.to_string())
        };
        Ok((condition.content.is_empty() || any(&condition.content)?)
            && (condition.unless_content.is_empty() || !any(&condition.unless_content)?))
    }

    fn named_file(&self, condition: &Condition, invocation: &Invocation) -> Option<String> {
        match invocation.value_of(&condition.content_in_file_flag)? {
            "-" | "/dev/stdin" => invocation.input.clone(),
            name => {
                let path = paths::absolute(&invocation.cwd, name);
                let is_small = self.places.env.is_some()
                    && path.metadata().is_ok_and(|found| found.is_file() && found.len() <= MAX_CONTENT_FILE_BYTES);
                is_small.then(|| std::fs::read_to_string(path).ok()).flatten()
            }
        }
    }
}

fn fits_command(condition: &Condition, invocation: &Invocation) -> bool {
    let any = |patterns: &[String], test: &dyn Fn(&str) -> bool| patterns.iter().any(|pattern| test(pattern));
    let if_given = |patterns: &[String], test: &dyn Fn(&str) -> bool| patterns.is_empty() || any(patterns, test);
    let has_argument = |pattern: &str| invocation.operands().any(|argument| fits(pattern, argument));
    if_given(&condition.program, &|pattern| fits(pattern, &invocation.program))
        && if_given(&condition.subcommand, &|words| invocation.has_subcommand(words))
        && if_given(&condition.flags, &|flag| invocation.has_flag(flag) || invocation.abbreviates(flag))
        && if_given(&condition.args, &has_argument)
        && if_given(&condition.runs_output_of, &|pattern| {
            invocation.runs_output_of.iter().any(|program| fits(pattern, program))
        })
        && !any(&condition.unless_flags, &|flag| invocation.has_flag(flag))
        && !any(&condition.unless_args, &has_argument)
}
