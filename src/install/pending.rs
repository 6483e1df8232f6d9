//! A pack on its way through the stages.

use super::consent::UseOptions;
use super::resolve::{Candidate, Incoming};
use super::trust::{Doubt, Overrides};
use crate::state::Listed;

/// A resolved pack, with what the user has said about it so far.
pub struct PendingInstall {
    pub candidate: Candidate,
    pub options: UseOptions,
    /// Its own copy, since a yes for one pack is no yes for another.
    pub overrides: Overrides,
    /// A doubt that `overrides` lifts only for now. The user is asked about it together with the pack's items.
    pub open_doubt: Option<Doubt>,
    /// Whether it is here only because another pack needs it.
    pub is_dependency: bool,
    /// Set when it comes from `packs.toml`.
    pub listed: Option<Listed>,
}

impl PendingInstall {
    pub fn new(candidate: Candidate, options: &UseOptions, overrides: &Overrides) -> Self {
        Self {
            candidate,
            options: options.clone(),
            overrides: overrides.clone(),
            open_doubt: None,
            is_dependency: false,
            listed: None,
        }
    }

    /// A pack that another one needs. `--only` and `--skip` are not meant for it.
    pub fn dependency(candidate: Candidate, options: &UseOptions, overrides: &Overrides) -> Self {
        let options = UseOptions { selection: None, ..options.clone() };
        // It is confined with the pack that needs it, but what widens that pack's sandbox is not for it.
        let sandbox = options.confinement.sandbox.filter(|is_on| *is_on);
        let options = UseOptions {
            confinement: crate::state::Confinement { sandbox, grants: Default::default() },
            listed_confinement: None,
            ..options
        };
        Self { is_dependency: true, ..Self::new(candidate, &options, overrides) }
    }

    /// What dependency resolution needs to know of it.
    pub fn incoming(&self) -> Incoming {
        Incoming { release: self.candidate.claimed_release(), is_dependency: self.is_dependency }
    }
}
