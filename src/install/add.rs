//! `pack add` and `pack install SOURCE`.

use super::inputs::check_options;
use super::land::Arrival;
use super::report::Failure;
use super::{Allowances, Candidate, Picking, Report, Session, Target, Wishes};
use crate::error::{Code, Error, Result};
use crate::manifest::Name;
use crate::state::{Request, State, Waiting};

/// What the command line says to install.
pub struct Order<'a> {
    pub sources: &'a [String],
    pub alias: Option<&'a Name>,
    pub picking: Picking,
    pub global: bool,
    pub allowances: Allowances,
}

impl Session<'_> {
    /// Installs each source and switches it on. Either all of them land or none does. With `save`, they are listed too.
    pub fn add(&self, order: &Order<'_>, wishes: &Wishes, save: bool) -> Result<Report> {
        wishes.agents.iter().try_for_each(|id| self.agents.get(id).map(drop))?;
        let state = self.state()?;
        let target = self.target(&state, order.global)?;
        let (mut candidates, failures) = self.receive(&state, order)?;
        wishes
            .selection
            .iter()
            .try_for_each(|selection| selection.check(candidates.iter().map(|candidate| &*candidate.pack)))?;
        for candidate in &mut candidates {
            let earlier = state.find_use(target.key(), &candidate.name).map(|used| &used.intended().selection);
            candidate.selection = wishes.selection.as_ref().or(earlier).cloned().unwrap_or_default();
        }
        let arrivals =
            candidates.into_iter().map(|candidate| Arrival::new(candidate, wishes, &order.allowances)).collect();
        let mut arrivals = self.with_dependencies(&state, target.key(), arrivals, wishes, &order.allowances)?;
        check_options(&wishes.options, arrivals.iter().map(|arrival| &*arrival.candidate.pack))?;
        self.admit_all(&state, target.key(), &mut arrivals)?;
        let report = self.land(&target, &arrivals, |draft| {
            let asked_for = arrivals.iter().filter(|arrival| save && !arrival.is_dependency);
            asked_for.into_iter().try_for_each(|arrival| draft.list(&target, &arrival.candidate.name))
        })?;
        Ok(Report { failures, ..report })
    }

    /// Verifies and stores each source. Where its pack is in use, `pack use` then switches to it.
    pub fn install(&self, order: &Order<'_>) -> Result<Report> {
        let state = self.state()?;
        let scope = self.target(&state, order.global).unwrap_or(Target::Global).key().clone();
        let (candidates, failures) = self.receive(&state, order)?;
        let arrive = |candidate| Arrival::new(candidate, &Wishes::default(), &order.allowances);
        let mut arrivals: Vec<_> = candidates.into_iter().map(arrive).collect();
        self.admit_all(&state, &scope, &mut arrivals)?;
        let report = self.change(|draft| {
            for arrival in &arrivals {
                let admission = self.store(draft, &scope, arrival)?;
                let mut release = admission.release;
                draft.stored.push(release.clone());
                if let Some(used) = draft.find_use(&scope, &release.name).filter(|used| !used.release.is_same(&release))
                {
                    let is_stranger = used.release.identity != release.identity && admission.inherits.is_none();
                    release.selection.clone_from(&used.release.selection);
                    used.waiting = Some(Waiting { release, is_stranger, options: used.options.clone() });
                }
            }
            Ok(())
        })?;
        Ok(Report { failures, ..report })
    }

    /// Under `--all`, a pack that cannot be had is reported, and does not hold up the others.
    fn receive(&self, state: &State, order: &Order<'_>) -> Result<(Vec<Candidate>, Vec<Failure>)> {
        let too_many = || Error::new(Code::Usage, "`--as` names one pack, but there are several");
        if order.alias.is_some() && order.sources.len() > 1 {
            return Err(too_many());
        }
        let typed: Vec<_> = order.sources.iter().map(|typed| Request::typed(typed, self.env)).collect::<Result<_>>()?;
        let requests =
            typed.into_iter().map(|request| self.expand(request, &order.picking)).collect::<Result<Vec<_>>>()?.concat();
        if order.alias.is_some() && requests.len() > 1 {
            return Err(too_many());
        }
        let (mut candidates, mut failures) = (Vec::<Candidate>::new(), Vec::new());
        for request in &requests {
            match (self.resolve(request, &[], order.alias), &request.pick) {
                (Ok(candidate), _) if candidates.iter().any(|earlier| earlier.name == candidate.name) => {
                    return Err(Error::new(Code::Usage, format!("two of the sources are named {}", candidate.name))
                        .hint("add one by itself, with `--as NAME`"));
                }
                (Ok(candidate), _) => candidates.push(candidate),
                (Err(error), Some(name)) if order.picking.all => failures.push(Failure { name: name.clone(), error }),
                (Err(error), _) => return Err(suggest_use(error, state, &request.source)),
            }
        }
        Ok((candidates, failures))
    }
}

fn suggest_use(mut error: Error, state: &State, typed: &str) -> Error {
    if error.code == Code::NotFound && state.releases.iter().any(|release| &*release.name == typed) {
        error.hints = vec![format!("a pack of that name is installed: switch it on with `pack use {typed}`")];
    }
    error
}
