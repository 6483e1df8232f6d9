//! `pack remove`.

use std::collections::BTreeSet;

use super::switch::not_in_scope;
use super::{Report, Session, Target};
use crate::state::{ScopeKey, State};
use crate::sys::{Error, Result};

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
            for name in self.names_to_remove(&draft.state, removal) {
                let used_in: Vec<_> =
                    draft.state.uses().filter(|(_, used)| used.name() == name).map(|(key, _)| key.clone()).collect();
                let is_stored = draft.state.releases.iter().any(|release| *release.name == name);
                match self.scope_of(&draft.state, &name, removal.global) {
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
