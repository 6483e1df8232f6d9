//! A hook or a JavaScript reflex in each agent, summed up as one test.

use indexmap::IndexMap;

use super::report::{Test, Verdict};
use super::values::Values;
use crate::error::Result;
use crate::hook::trial::{Outcome, Run, Trial};
use crate::install::Context;
use crate::pack::CapabilityId;
use crate::sys::{Secret, secret};
use crate::text;

/// How many of a failed hook's last lines are shown, and how much of each.
const LAST_LINES: usize = 6;
const MAX_LINE: usize = 300;

/// Sentences, each with the agents that it is true of.
#[derive(Default)]
struct Findings<'a>(IndexMap<String, Vec<&'a str>>);

impl<'a> Findings<'a> {
    fn add(&mut self, agent: &'a str, sentence: String) {
        let agents = self.0.entry(sentence).or_default();
        agents.extend((!agents.contains(&agent)).then_some(agent));
    }

    fn lines(self) -> Vec<String> {
        self.0.into_iter().map(|(sentence, agents)| format!("{}: {sentence}", agents.join(", "))).collect()
    }
}

/// Has `run` try the script in each of `agents`.
pub fn test(
    context: &Context<'_>,
    capability: CapabilityId,
    agents: &[&str],
    values: &Values,
    run: impl Fn(&Trial<'_>) -> Result<Vec<Run>>,
) -> Result<Test> {
    let (mut failures, mut notes, mut last_words) = (Findings::default(), Findings::default(), Vec::new());
    let (mut count, mut tried, mut is_stuck) = (0, Vec::new(), false);
    let secrets: Vec<Secret> = values.secrets.values().cloned().collect();
    let shown = |said: &str| text::shorten(&secret::redact(said, &secrets), MAX_LINE).into_owned();
    for id in agents {
        let agent = context.agents.get(id)?;
        let Some(hooks) = &agent.hooks else { continue };
        if is_stuck {
            notes.add(id, "not tried, since it would be waited for again".into());
            continue;
        }
        let runs = run(&Trial { env: context.env, agent, hooks, unset_options: &values.unset_options })?;
        if runs.is_empty() {
            notes.add(id, "not tried, since no sample fits its event, matcher and condition".into());
            continue;
        }
        count += runs.len();
        tried.push(*id);
        for Run { sample, outcome } in runs {
            let on = if sample.is_empty() { sample } else { format!("on {sample}, ") };
            match outcome {
                Outcome::Failed { how, stderr, was_stopped } => {
                    failures.add(id, format!("{on}it {}", shown(&how)));
                    is_stuck = was_stopped;
                    if last_words.is_empty() {
                        let stderr = secret::redact(&stderr, &secrets);
                        last_words = telling_lines(&stderr).iter().map(|line| format!("> {}", shown(line))).collect();
                    }
                }
                Outcome::Answered { objection, lost } => {
                    if let Some(reason) = objection {
                        notes.add(id, format!("{on}it objects: {}", text::one_line(&shown(&reason))));
                    }
                    if !lost.is_empty() {
                        notes.add(id, format!("the agent cannot act on `{}` in its answer", lost.join("`, `")));
                    }
                }
            }
        }
    }
    let (verdict, details) = match failures.lines() {
        failures if !failures.is_empty() => (Verdict::Failed, [failures, last_words].concat()),
        _ if tried.is_empty() => (Verdict::NotTested, vec!["it ran in no agent".to_owned()]),
        _ => (Verdict::Passed, vec![format!("{} in {}", text::count(count, "sample"), tried.join(", "))]),
    };
    Ok(Test { capability, verdict, details, notes: notes.lines() })
}

/// The end of a program's error output, without the frames of a stack that would push its message out.
fn telling_lines(stderr: &str) -> Vec<&str> {
    let is_telling = |line: &&str| !line.trim().is_empty() && !line.starts_with("    at ");
    let lines: Vec<_> = stderr.lines().filter(is_telling).collect();
    lines[lines.len().saturating_sub(LAST_LINES)..].to_vec()
}
