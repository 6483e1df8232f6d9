//! Squads: specialist reviewers and checklists that join when a repository shows their signals.

use std::collections::BTreeSet;
use std::path::Path;

use super::project_files::package_json;
use crate::state::roster::{Role, Squad};

/// The squads that apply to a repository.
pub struct Squads(Vec<Squad>);

impl Squads {
    /// Keeps the `candidates` whose signals the repository at `root` shows. Of two with one name, the first counts.
    pub fn detect(root: &Path, candidates: impl Iterator<Item = Squad>) -> Self {
        let package = package_json(root);
        let is_dependency =
            |name: &&String| ["dependencies", "devDependencies"].iter().any(|list| package[list].get(name).is_some());
        let score = |squad: &Squad| {
            squad.deps.iter().filter(is_dependency).count()
                + squad.paths.iter().filter(|path| root.join(path).exists()).count()
        };
        let mut names = BTreeSet::new();
        let squads = Self(
            candidates.filter(|squad| names.insert(squad.name.clone()) && score(squad) >= squad.min_score).collect(),
        );
        tracing::debug!(squads = ?squads.names(), "detected squads");
        squads
    }

    pub fn names(&self) -> Vec<String> {
        self.0.iter().map(|squad| squad.name.to_string()).collect()
    }

    /// The reviewers that the squads add.
    pub fn specialists(&self) -> BTreeSet<Role> {
        let added = self.0.iter().flat_map(|squad| &squad.adds).copied();
        added.filter(|role| role.is_reviewer() && *role != Role::PlanReviewer).collect()
    }

    pub fn checklist(&self, role: Role) -> impl Iterator<Item = &String> {
        self.0.iter().filter_map(move |squad| squad.checklists.get(&role)).flatten()
    }
}
