//! The planner's answer, and the rules that a plan must meet before anyone reviews it.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::bundle::RelPath;
use crate::manifest::Name;
use crate::text;

/// The id of the slice that builds the shared files.
const SHARED: &str = "b0";
const MAX_SLICES: usize = 12;
const MAX_CRITERIA: usize = 8;
const MAX_ID: usize = 24;
const LARGE_SLICES: usize = 6;
const MAX_FILES: usize = 200;

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct BuildPlan {
    /// What will be true at the end, in a few words.
    pub goal: String,
    /// 1 to 8 things that can be observed, each with the way to check it. They are numbered from 1.
    pub acceptance: Vec<String>,
    #[serde(default)]
    pub assumptions: Vec<Assumption>,
    /// Conventions and contracts that every executor needs.
    #[serde(default)]
    pub context: String,
    /// B0: the files that two or more slices need, such as types, a schema or a lockfile. It lands first, and is
    /// then frozen.
    #[serde(default)]
    pub shared: Option<Shared>,
    /// At most 12. Slices that do not depend on each other share no file.
    pub slices: Vec<Slice>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Assumption {
    pub text: String,
    /// Whether it is a guess at a product or business decision, which a person should confirm.
    #[serde(default)]
    pub is_guess: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Shared {
    pub instructions: String,
    pub files: Vec<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Slice {
    /// Up to 24 lower-case letters, digits and hyphens.
    pub id: String,
    /// The subject of its commit.
    pub title: String,
    pub instructions: String,
    /// Every file that it may add, change or delete, from the repository's top. A folder stands for all in it.
    pub files: Vec<String>,
    /// The ids of the slices that must be finished first.
    #[serde(default)]
    pub depends_on: Vec<String>,
    /// The numbers of the acceptance criteria that it meets.
    #[serde(default)]
    pub acceptance: Vec<usize>,
}

/// Normalises a path of the plan, and refuses one that is no file or folder of the project.
fn tidy(path: &str) -> Result<String, String> {
    let tidy = RelPath::tidy(path).map_err(|why| format!("the path `{path}` {why}"))?;
    let is_too_wide =
        tidy.is_empty() || tidy.contains('*') || tidy.split('/').any(|part| part.eq_ignore_ascii_case(".git"));
    if is_too_wide {
        Err(format!("`{path}` must name a file or folder of the project, with no wildcard"))
    } else {
        Ok(tidy)
    }
}

impl Slice {
    /// An id made of the start of `words`.
    pub fn id_from(words: &str) -> String {
        let slug: String = Name::slug(words).map_or("task".into(), |name| name.chars().take(MAX_ID).collect());
        slug.trim_end_matches('-').to_owned()
    }

    /// Whether it builds the files that a plan's slices share. In a claimed task, ids start with that task's.
    pub fn is_shared(&self) -> bool {
        self.id.rsplit('-').next() == Some(SHARED)
    }

    /// Whether it may change `path`. A slice that no planner made lists no files, and may change any.
    pub fn owns(&self, path: &str) -> bool {
        self.files.is_empty() || self.files.iter().any(|own| RelPath::is_within(path, own))
    }

    /// A path that both slices own. Case is ignored, since on some disks two such names are one file.
    fn shares_with(&self, other: &Self) -> Option<&String> {
        let overlap = |one: &str, other: &str| RelPath::is_within(one, other) || RelPath::is_within(other, one);
        self.files
            .iter()
            .find(|own| other.files.iter().any(|theirs| overlap(&own.to_lowercase(), &theirs.to_lowercase())))
    }

    /// What is wrong with it, in a plan that has that many `criteria`.
    fn fault(&self, criteria: usize) -> Option<String> {
        let id = &self.id;
        if Name::parse(id).is_none() || id.len() > MAX_ID {
            Some(format!("the id `{id}` must be 1 to {MAX_ID} lower-case letters, digits and hyphens"))
        } else if self.title.trim().is_empty() || self.instructions.trim().is_empty() {
            Some(format!("the slice {id} needs a title and instructions"))
        } else if !(1..=MAX_FILES).contains(&self.files.len()) {
            Some(format!("the slice {id} must list 1 to {MAX_FILES} files or folders"))
        } else {
            let unknown = self.acceptance.iter().find(|number| !(1..=criteria).contains(number));
            unknown.map(|number| format!("the slice {id} names criterion {number}, and there is none"))
        }
    }
}

impl BuildPlan {
    /// The slices in the order of their dependencies, with B0 first. The error goes back to the planner.
    pub fn in_order(&self) -> Result<Vec<Slice>, String> {
        if self.goal.trim().is_empty() || !(1..=MAX_CRITERIA).contains(&self.acceptance.len()) {
            return Err(format!("a plan needs a goal, and 1 to {MAX_CRITERIA} acceptance criteria"));
        } else if !(1..=MAX_SLICES).contains(&self.slices.len()) {
            return Err(format!("a plan needs 1 to {MAX_SLICES} slices"));
        }
        let mut waiting = self.slices.clone();
        if let Some(Shared { instructions, files }) = self.shared.clone() {
            for slice in &mut waiting {
                slice.depends_on.insert(0, SHARED.into());
            }
            let title = "Add what the slices share".into();
            waiting.insert(0, Slice { id: SHARED.into(), title, instructions, files, ..Slice::default() });
        }
        let mut ids = BTreeSet::new();
        for slice in &mut waiting {
            if let Some(fault) = slice.fault(self.acceptance.len()) {
                return Err(fault);
            }
            slice.files = slice.files.iter().map(|path| tidy(path)).collect::<Result<_, _>>()?;
            slice.depends_on = Vec::from_iter(BTreeSet::from_iter(slice.depends_on.drain(..)));
            if !ids.insert(slice.id.clone()) {
                return Err(format!("two slices have the id {}", slice.id));
            }
        }
        if let Some(unknown) = waiting.iter().flat_map(|slice| &slice.depends_on).find(|id| !ids.contains(*id)) {
            return Err(format!("a slice depends on `{unknown}`, which is no slice"));
        }
        let is_met = |number: &usize| waiting.iter().any(|slice| slice.acceptance.contains(number));
        if let Some(number) = (1..=self.acceptance.len()).find(|number| !is_met(number)) {
            return Err(format!("no slice lists criterion {number} under `acceptance`"));
        }
        self.sort(waiting)
    }

    /// Orders slices by their dependencies, and refuses a file that two parallel slices own.
    fn sort(&self, mut waiting: Vec<Slice>) -> Result<Vec<Slice>, String> {
        // Each slice, with the ids of all that it depends on, directly or not.
        let mut placed: Vec<(Slice, BTreeSet<String>)> = Vec::new();
        while let Some(first) = waiting.first() {
            let is_free =
                |slice: &Slice| slice.depends_on.iter().all(|id| placed.iter().any(|(done, _)| done.id == *id));
            let cycle = || format!("the dependencies of {} lead into a cycle", first.id);
            let slice = waiting.remove(waiting.iter().position(is_free).ok_or_else(cycle)?);
            let needed = placed.iter().filter(|(other, _)| slice.depends_on.contains(&other.id));
            let earlier: BTreeSet<_> =
                needed.flat_map(|(other, before)| before.iter().chain([&other.id])).cloned().collect();
            for (other, _) in &placed {
                let (Some(path), id) = (slice.shares_with(other), &slice.id) else { continue };
                if self.shared.is_some() && other.id == SHARED {
                    return Err(format!("{id} lists `{path}`, which is under `shared` and so is frozen"));
                } else if !earlier.contains(&other.id) {
                    return Err(format!(
                        "{} and {id} run in parallel and both have `{path}`; move it to `shared`, or make one depend on the other",
                        other.id
                    ));
                }
            }
            placed.push((slice, earlier));
        }
        Ok(placed.into_iter().map(|(slice, _)| slice).collect())
    }

    /// The text of the acceptance criterion `number`, counted from 1.
    pub fn criterion(&self, number: usize) -> Option<&String> {
        self.acceptance.get(number.checked_sub(1)?)
    }

    pub fn is_large(&self) -> bool {
        self.slices.len() >= LARGE_SLICES || self.shared.is_some()
    }

    /// The plan for a person or a worker to read.
    pub fn to_markdown(&self) -> String {
        let mut lines = vec![format!("Goal: {}", self.goal), String::new(), "Acceptance:".into()];
        lines.extend((1..).zip(&self.acceptance).map(|(number, criterion)| format!("{number}. {criterion}")));
        for Assumption { text, is_guess } in &self.assumptions {
            lines.push(format!("\n{}: {text}", if *is_guess { "Guessed" } else { "Assumed" }));
        }
        if !self.context.trim().is_empty() {
            lines.push(format!("\nContext: {}", self.context));
        }
        for slice in self.in_order().unwrap_or_default() {
            let after = (!slice.depends_on.is_empty()).then(|| format!(", after {}", slice.depends_on.join(", ")));
            lines.push(format!("\n- **{}**{}: {}", slice.id, after.unwrap_or_default(), slice.title));
            lines.push(format!("  {}", slice.instructions.trim().replace('\n', "\n  ")));
            lines.push(format!("  Files: {}", slice.files.join(", ")));
            if !slice.acceptance.is_empty() {
                lines.push(format!("  Meets: [{}]", text::join(&slice.acceptance, ", ")));
            }
        }
        lines.join("\n")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each slice is written `ID FILE DEPENDENCY…`.
    fn plan(shared: Option<&str>, slices: &[&str]) -> BuildPlan {
        let slice = |written: &&str| {
            let mut words = written.split(' ').map(str::to_owned);
            Slice {
                id: words.next().unwrap(),
                title: "Title".into(),
                instructions: "Do it.".into(),
                files: vec![words.next().unwrap()],
                depends_on: words.collect(),
                acceptance: vec![1],
            }
        };
        BuildPlan {
            goal: "Done".into(),
            acceptance: vec!["It works".into()],
            shared: shared.map(|file| Shared { instructions: "Share it.".into(), files: vec![file.into()] }),
            slices: slices.iter().map(slice).collect(),
            ..BuildPlan::default()
        }
    }

    #[test]
    fn slices_come_after_those_that_they_need() {
        for (plan, order) in [
            (plan(None, &["a x b", "b y"]), "b a"),
            (plan(Some("types"), &["a x", "b y"]), "b0 a b"),
            (plan(None, &["c x b", "b y a", "a x"]), "a b c"),
        ] {
            assert_eq!(text::join(plan.in_order().unwrap().iter().map(|slice| &slice.id), " "), order);
        }
    }

    #[test]
    fn a_plan_that_cannot_be_built_is_refused() {
        for (plan, fault) in [
            (plan(None, &[]), "a plan needs 1 to 12 slices"),
            (plan(None, &["a x", "a y"]), "two slices have the id a"),
            (plan(None, &["a x z"]), "a slice depends on `z`"),
            (plan(None, &["a x b", "b y a"]), "lead into a cycle"),
            (plan(None, &["a src", "b SRC/x"]), "a and b run in parallel"),
            (plan(Some("x"), &["a x"]), "is frozen"),
            (plan(None, &["a .git/config"]), "must name a file or folder of the project"),
        ] {
            let refusal = plan.in_order().unwrap_err();
            assert!(refusal.contains(fault), "{refusal}");
        }
    }
}
