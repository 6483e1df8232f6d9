//! Reading a pack's rule files: to check them, to run their examples, and to put them to use.

use super::folders::{FOLDER_NAMES, Folders};
use super::judge::judge;
use super::parsed_call::ParsedCall;
use super::rule::{Condition, Example, Rule, RuleFile};
use crate::error::{Error, Result};
use crate::manifest::template::{self, Reference};
use crate::manifest::{self, Level, Problems};
use crate::pack::{Pack, Reflex};
use crate::state::Options;
use crate::text;

/// Each rule with its line.
fn parse(pack: &Pack, reflex: &Reflex) -> Result<Vec<(usize, Rule)>> {
    let bytes = pack.tree.read_up_to(&reflex.path, manifest::MAX_BYTES)?;
    let (file, text): (RuleFile, _) = crate::state::read_toml(&reflex.path, &bytes)?;
    Ok(file.rules.into_iter().map(|rule| (text::line_at(&text, rule.span().start), rule.into_inner())).collect())
}

/// The rules that `options` leave on, with their values filled in.
pub fn rules_of(pack: &Pack, reflex: &Reflex, options: &Options) -> Result<Vec<Rule>> {
    let is_on = |rule: &Rule| {
        let value = rule.option.as_ref().map(|name| options.value(&pack.manifest, name).unwrap_or_default());
        value.is_none_or(|value| Options::as_switch(&value).unwrap_or(!value.is_empty()))
    };
    parse(pack, reflex)?.into_iter().map(|(_, rule)| rule).filter(is_on).map(|rule| fill(rule, pack, options)).collect()
}

/// Fills in a rule's options. One in a list of patterns stands for each of its comma-separated values in turn.
fn fill(mut rule: Rule, pack: &Pack, options: &Options) -> Result<Rule> {
    let value = |reference: Reference<'_>| match reference {
        Reference::Option(name) if pack.manifest.options.contains_key(name) => {
            Ok(options.value(&pack.manifest, name).unwrap_or_default())
        }
        other => Err(Error::failed(format!("`{other}` is not a declared option"))),
    };
    rule.reason = template::fill(&rule.reason, value)?;
    for patterns in rule.when.iter_mut().flat_map(Condition::patterns) {
        for pattern in std::mem::take(patterns) {
            let values = template::references(&pattern).next().map(value).transpose()?.unwrap_or_default();
            for one in values.split(',') {
                patterns.push(template::fill(&pattern, |_| Ok(one.trim().trim_start_matches("./").to_owned()))?);
            }
        }
    }
    Ok(rule)
}

/// Reports the faults in a pack's rule files.
///
/// `run_examples` is for the publisher; a user is only kept from rules that cannot be read.
pub fn check(pack: &Pack, run_examples: bool, problems: &mut Problems) {
    for reflex in pack.reflexes.iter().filter(|reflex| !reflex.is_script()) {
        let rules = match parse(pack, reflex) {
            Ok(rules) => rules,
            Err(error) => {
                problems.adopt(Level::Error, &reflex.path, &Error { hints: Vec::new(), ..error });
                continue;
            }
        };
        for (line, rule) in rules {
            let mut report = |level, message: String| {
                problems.add(level, &reflex.path, line, format!("the rule `{}` {message}", rule.name));
            };
            if let Some(fault) = first_fault(pack, &rule) {
                report(Level::Error, fault);
            } else if run_examples {
                for failure in failed_examples(pack, &rule) {
                    report(Level::Strict, failure);
                }
            }
        }
    }
}

/// How many examples a rule file has, and the names of its rules that have none.
pub fn count_examples(pack: &Pack, reflex: &Reflex) -> Result<(usize, Vec<String>)> {
    let count = |rule: &Rule| rule.examples.matches.len() + rule.examples.passes.len();
    let rules: Vec<_> = parse(pack, reflex)?.into_iter().map(|(_, rule)| rule).collect();
    let bare = rules.iter().filter(|rule| count(rule) == 0).map(|rule| rule.name.to_string());
    Ok((rules.iter().map(count).sum(), bare.collect()))
}

/// The first thing that is wrong with a rule, as the end of the sentence "The rule …".
fn first_fault(pack: &Pack, rule: &Rule) -> Option<String> {
    let mut expressions =
        rule.when.iter().flat_map(|condition| condition.content.iter().chain(&condition.unless_content));
    let flags = rule.when.iter().flat_map(|condition| condition.flags.iter().chain(&condition.unless_flags));
    let mut programs = rule.when.iter().flat_map(|condition| condition.program.iter().chain(&condition.runs_output_of));
    let mut paths = rule
        .when
        .iter()
        .flat_map(|condition| [&condition.paths, &condition.paths_holding, &condition.unless_paths])
        .flatten();
    if rule.when.is_empty() || rule.when.contains(&Condition::default()) {
        Some("needs a `when` with at least one condition".into())
    } else if rule.reason.trim().is_empty() {
        Some("needs a `reason`, which is what the model is told".into())
    } else if let Some(option) = rule.option.as_ref().filter(|option| !pack.manifest.options.contains_key(*option)) {
        Some(format!("names the option `{option}`, which is not declared"))
    } else if let Some(flag) = flags.into_iter().find(|flag| !flag.starts_with('-')) {
        Some(format!("has the flag `{flag}`, which must start with `-`"))
    } else if let Some(program) = programs.find(|program| program.contains([' ', '/'])) {
        Some(format!("has the program `{program}`; give its bare name, and its first arguments as `subcommand`"))
    } else if let Some(path) =
        paths.find(|path| path.starts_with('{') && !FOLDER_NAMES.contains(&path.split('/').next().unwrap_or_default()))
    {
        Some(format!("has the path `{path}`, but the known places are {}", FOLDER_NAMES.join(", ")))
    } else if let Some(error) = expressions.find_map(|expression| regex::Regex::new(expression).err()) {
        Some(format!("has a bad regular expression: {}", error.to_string().lines().last().unwrap_or_default()))
    } else {
        fill(rule.clone(), pack, &Options::default()).err().map(|error| format!("cannot be filled in: {error}"))
    }
}

/// How each example that does not come out as it should fails.
fn failed_examples(pack: &Pack, rule: &Rule) -> Vec<String> {
    let Ok(filled) = fill(rule.clone(), pack, &Options(rule.examples.options.clone())) else { return Vec::new() };
    let folders = Folders::imaginary();
    let failure = |(example, should_match): (&Example, bool)| {
        let call = example.call();
        let shown = call.command().or(call.path()).unwrap_or(&call.tool).to_owned();
        match judge(&filled, &ParsedCall::new(&call, &folders)) {
            Ok(found) if found.is_some() == should_match => None,
            Ok(_) => Some(format!(
                "{} its example `{shown}`",
                if should_match { "does not match" } else { "wrongly matches" }
            )),
            Err(why) => Some(format!("cannot judge its example `{shown}`: {why}")),
        }
    };
    let examples = rule
        .examples
        .matches
        .iter()
        .map(|example| (example, true))
        .chain(rule.examples.passes.iter().map(|example| (example, false)));
    examples.filter_map(failure).collect()
}
