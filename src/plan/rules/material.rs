//! Adding references and skills to a plan without repeating one.

use crate::plan::model::{Plan, Reference, Skill, next_id};

/// What became of something that was offered to a plan.
pub enum Addition<T> {
    /// It was added, and is here with its id.
    Added(T),
    /// It was left out, because the plan has this one.
    Duplicate(T),
}

/// What makes two references the same.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SameIf {
    Source,
    /// Their source, name and description. A manifest may list one source twice, for two purposes.
    SourceAndLabels,
}

pub fn add_reference(plan: &mut Plan, mut new: Reference, same_if: SameIf) -> Addition<Reference> {
    let has_same_labels = |old: &Reference| old.name == new.name && old.description == new.description;
    let is_same = |old: &&Reference| old.source == new.source && (same_if == SameIf::Source || has_same_labels(old));
    if let Some(old) = plan.references.iter().find(is_same) {
        return Addition::Duplicate(old.clone());
    }
    new.id = next_id('r', plan.references.iter().map(|reference| &reference.id));
    plan.references.push(new.clone());
    Addition::Added(new)
}

/// A skill whose name is taken gets a number after it.
pub fn add_skill(plan: &mut Plan, mut new: Skill) -> Addition<Skill> {
    if let Some(old) = plan.skills.iter().find(|old| old.source == new.source) {
        return Addition::Duplicate(old.clone());
    }
    new.id = next_id('s', plan.skills.iter().map(|skill| &skill.id));
    let mut names = [new.name.clone()].into_iter().chain((2..).map(|number| format!("{} ({number})", new.name)));
    new.name = names.find(|name| plan.skills.iter().all(|old| old.name != *name)).unwrap_or_default();
    plan.skills.push(new.clone());
    Addition::Added(new)
}
