//! Finding one use's placements. Looking through all of them for each use would cost the square of the number of packs.

use std::collections::HashMap;

use crate::install::wiring::Placement;
use crate::state::{ScopeKey, Use};

pub struct PlacementsByUse<'a>(HashMap<&'a str, Vec<&'a Placement>>);

impl<'a> PlacementsByUse<'a> {
    pub fn new(placements: &'a [Placement]) -> Self {
        let mut by_pack = HashMap::<_, Vec<_>>::new();
        for placed in placements {
            by_pack.entry(&*placed.pack).or_default().push(placed);
        }
        Self(by_pack)
    }

    pub fn of(&self, scope: &ScopeKey, used: &Use) -> impl Iterator<Item = &'a Placement> {
        self.0.get(used.name()).into_iter().flatten().copied().filter(move |placed| placed.scope == *scope)
    }
}
