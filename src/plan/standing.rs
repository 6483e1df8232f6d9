//! Where the work stands, in the few lines that an agent is told as its session starts.

use std::rc::Rc;

use super::brief::remarks;
use super::model::Time;
use super::store::Access;
use super::{Entry, Handle, Overview, Workspace};
use crate::error::Result;
use crate::text::{count, one_line, shorten};

const MAX_PLANS: usize = 3;
const MAX_TASKS: usize = 3;
const MAX_LINE: usize = 160;

pub struct Standing {
    pub plans: Vec<OpenPlan>,
    /// How many open plans are not among those.
    pub more: usize,
}

pub struct OpenPlan {
    pub overview: Overview,
    pub claimed: Vec<Entry>,
    pub ready: Vec<Entry>,
}

impl Workspace<'_> {
    /// Of the plan given, or of the open ones that were touched last.
    pub fn standing(&self, plan: Option<&Handle>) -> Result<Standing> {
        let mut open = match plan {
            Some(handle) => vec![self.overview(handle)?],
            None => self.overviews()?.into_iter().filter(Overview::is_open).collect(),
        };
        let more = open.split_off(open.len().min(MAX_PLANS)).len();
        let describe = |overview: Overview| {
            let handle = overview.handle();
            let claimed = self.open(&handle, Access::Read, |records, plan| {
                let (tasks, plan) = (records.in_progress(&plan.id, MAX_TASKS)?, Rc::new(plan));
                tasks.into_iter().map(|task| Entry::of(records, handle.store, Rc::clone(&plan), task)).collect()
            })?;
            Ok(OpenPlan { overview, claimed, ready: self.ready(Some(&handle), MAX_TASKS)? })
        };
        Ok(Standing { plans: open.into_iter().map(describe).collect::<Result<_>>()?, more })
    }
}

impl Standing {
    /// Empty if no plan is open. Titles are cut short, since every session pays for these lines.
    pub fn lines(&self) -> Vec<String> {
        let brief = |text: &str| shorten(&one_line(text), MAX_LINE).into_owned();
        let mut lines = Vec::new();
        for OpenPlan { overview: Overview { plan, counts, .. }, claimed, ready } in &self.plans {
            let title =
                Some(plan.heading()).filter(|title| *title != plan.label()).map(|title| format!(" ({})", brief(title)));
            let others = [
                (counts.in_progress, "in progress"),
                (counts.blocked, "blocked"),
                (counts.needs_guidance, "in need of guidance"),
            ];
            let others: String =
                others.iter().filter(|(count, _)| *count > 0).map(|(count, how)| format!(", {count} {how}")).collect();
            let opening = plan
                .stage
                .filter(|stage| !stage.is_workable())
                .map_or("Open plan".into(), |stage| format!("The {stage} plan"));
            let (label, title) = (brief(plan.label()), title.unwrap_or_default());
            lines.push(format!(
                "{opening} {label}{title}: {}/{} tasks completed{others}.",
                counts.completed, counts.total
            ));
            let line = |how: &str, entry: &Entry| {
                format!("  {how}: {} - {}{}", brief(&entry.name()), brief(&entry.task.title), brief(&remarks(entry)))
            };
            lines.extend(
                claimed.iter().filter(|entry| !entry.task.has_lapsed(Time::now())).map(|entry| line("Claimed", entry)),
            );
            lines.extend(ready.iter().map(|entry| line("Ready", entry)));
        }
        lines.extend((self.more > 0).then(|| format!("And {}.", count(self.more, "more open plan"))));
        lines
    }
}
