//! `pack remove`.

use std::collections::BTreeSet;

use super::switch::not_in_scope;
use super::team::LIST_FILE;
use super::{Report, Session, Target, Team};
use crate::error::{Code, Error, Result};
use crate::state::{Project, ScopeKey, State};

pub struct Removal<'a> {
    /// None means all of them.
    pub names: &'a [String],
    pub global: bool,
    pub everywhere: bool,
}

impl Session<'_> {
    pub fn remove(&self, removal: &Removal<'_>) -> Result<Report> {
        let state = self.state()?;
        let reaches_global = removal.names.is_empty()
            && !removal.global
            && !removal.everywhere
            && self.project(&state).is_some_and(|project| !state.scopes.contains_key(&project.key));
        let names = Vec::from_iter(self.names_to_remove(&state, removal));
        if reaches_global
            && !names.is_empty()
            && self.dialog.is_interactive()
            && !self.dialog.confirm("This project has no packs. The global ones are:", &names, "Remove those?")?
        {
            return Err(Error::failed("nothing was removed"));
        }
        self.change(|draft| {
            let names = self.names_to_remove(&draft.state, removal);
            let here = self.project(&draft.state).filter(|_| !removal.global);
            // Taking everything off this machine says nothing of what the team wants.
            let is_uninstall = removal.names.is_empty() && removal.everywhere;
            let here = here.filter(|here| !(is_uninstall && is_committed_list(here)));
            // A list that cannot be read holds up only the removal of a pack that is known to be on it.
            let listed = here
                .iter()
                .filter_map(|project| Team::read(&project.root).ok())
                .flat_map(|team| team.wanted.into_keys());
            let marked = draft
                .state
                .uses()
                .filter(|(key, used)| used.listed.is_some() && here.as_ref().is_some_and(|here| here.key == **key));
            let listed = listed.map(|name| name.to_string()).chain(marked.map(|(_, used)| used.name().to_owned()));
            draft.unlisted = listed.filter(|name| names.contains(name)).collect();
            draft.listing_project.clone_from(&here);
            for name in names.clone() {
                let used_in: Vec<_> =
                    draft.state.uses().filter(|(_, used)| used.name() == name).map(|(key, _)| key.clone()).collect();
                let is_stored = draft.state.releases.iter().any(|release| *release.name == name);
                match self.scope_of(&draft.state, &name, removal.global) {
                    _ if draft.unlisted.contains(&name)
                        && !removal.everywhere
                        && here.as_ref().is_some_and(|here| !used_in.contains(&here.key)) =>
                    {
                        continue;
                    }
                    _ if is_stored && (removal.everywhere || used_in.is_empty()) => {
                        used_in.iter().for_each(|scope| draft.drop_use(scope, &name))
                    }
                    Some(target) => draft.drop_use(target.key(), &name),
                    None if is_stored => {
                        return Err(not_in_scope(&draft.state, &name)
                            .hint("add `--everywhere` to remove it from every project"));
                    }
                    None => return Err(not_in_scope(&draft.state, &name)),
                }
                draft.drop_if_unused(&name);
            }
            draft.settle_orphans();
            for (scope, release) in draft.removed.iter().filter_map(|(scope, release)| Some((scope.as_ref()?, release)))
            {
                let dependants = draft.dependants(scope, &release.name, false);
                if !dependants.is_empty() {
                    let error = Error::new(
                        Code::DependencyConflict,
                        format!("{} is needed by {}", release.name, dependants.join(" and ")),
                    );
                    return Err(error.hint(format!(
                        "remove them together: pack remove {} {}",
                        dependants.join(" "),
                        release.name
                    )));
                }
            }
            Ok(())
        })
    }

    fn names_to_remove(&self, state: &State, removal: &Removal<'_>) -> BTreeSet<String> {
        if !removal.names.is_empty() {
            return removal.names.iter().cloned().collect();
        } else if removal.everywhere {
            return state.releases.iter().map(|release| release.name.to_string()).collect();
        }
        let project = self.project(state).filter(|project| !removal.global && state.scopes.contains_key(&project.key));
        let scope = project.map_or(Target::Global, Target::Project);
        let here = |key: &ScopeKey| key == scope.key();
        state.uses().filter(|(key, _)| here(key)).map(|(_, used)| used.name().to_owned()).collect()
    }
}

fn is_committed_list(project: &Project) -> bool {
    let tracked = project.checkout.as_ref().and_then(|checkout| checkout.tracked().ok());
    tracked.is_some_and(|tracked| tracked.holds(&project.root.join(LIST_FILE)))
}
