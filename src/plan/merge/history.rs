//! Merging a plan's history, whose events follow the tasks that get new ids.

use std::collections::{HashMap, HashSet};

use indexmap::IndexMap;

use super::Versions;
use crate::plan::model::{Event, Time, id_after, number_of};

/// What tells one task from all others: when it was added, as what, and after how many that share both.
type Origin = (Time, String, usize);
/// Tasks' ids, in the order in which the tasks were added.
type Ids = IndexMap<Origin, String>;

/// All events of both, in the order of their times.
pub fn history(versions: Versions<Vec<Event>>) -> Vec<Event> {
    let added = versions.as_ref().map(|events| ids_by_origin(events));
    let deleted =
        versions.as_ref().map(|events| events.iter().filter_map(Event::deleted_number).collect::<HashSet<_>>());
    let ids = merged_ids(added.as_ref(), &deleted);
    let (mut merged, mut seen) = (Vec::new(), HashSet::new());
    for (events, own) in [(versions.ours, added.ours), (versions.theirs, added.theirs)] {
        let renames: HashMap<_, _> = own.iter().map(|(origin, id)| (id.as_str(), &ids[origin])).collect();
        // One side may rightly hold two equal events, so only those of the other side count as seen.
        let earlier = std::mem::take(&mut seen);
        for mut event in events {
            if let Some(id) = event.task().and_then(|id| renames.get(id)) {
                event.data["taskId"] = id.as_str().into();
            }
            let key = (event.at, event.kind.clone(), event.data.to_string());
            merged.extend((!earlier.contains(&key)).then_some(event));
            seen.insert(key);
        }
    }
    merged.sort_by_key(|event| event.at);
    merged
}

/// The id that each task has after the merge. `deleted` has the numbers of the tasks that each side deleted.
fn merged_ids(Versions { base, ours, theirs }: Versions<&Ids>, deleted: &Versions<HashSet<u32>>) -> Ids {
    let is_in_theirs = |id: &&String| !deleted.theirs.contains(&number_of(id));
    let mut ids = ours.clone();
    // Where only they have renumbered a task, in an earlier merge, their id stands.
    let is_as_in_base =
        |origin: &Origin| base.and_then(|base| base.get(origin)).is_some_and(|id| Some(id) == ours.get(origin));
    for (origin, id) in theirs.iter().filter(|(origin, _)| is_as_in_base(origin)) {
        ids.insert(origin.clone(), id.clone());
    }
    let taken: HashMap<_, _> = ids.iter().map(|((_, gist, _), id)| (id.clone(), gist.clone())).collect();
    let numbers = ids.values().chain(theirs.values().filter(is_in_theirs)).map(|id| number_of(id));
    let mut last = numbers.chain(deleted.ours.iter().copied()).max().unwrap_or(0);
    // The plan's file does not show a task that they deleted, so those come last.
    let (kept, gone): (Vec<_>, Vec<_>) =
        theirs.iter().filter(|(it, _)| !ours.contains_key(*it)).partition(|(_, id)| is_in_theirs(id));
    for (origin, id) in kept.into_iter().chain(gone) {
        let is_taken = taken.get(id).is_some_and(|gist| *gist != origin.1) || deleted.ours.contains(&number_of(id));
        let is_moved = is_taken || !is_in_theirs(&id) && number_of(id) <= last;
        ids.insert(origin.clone(), if is_moved { id_after('t', last) } else { id.clone() });
        last = last.max(number_of(&ids[origin]));
    }
    ids
}

/// The tasks that `events` added.
fn ids_by_origin(events: &[Event]) -> Ids {
    let (mut ids, mut twins) = (IndexMap::new(), HashMap::<_, usize>::new());
    for (event, id) in events.iter().filter(|it| it.kind == Event::ADDED).filter_map(|it| Some((it, it.task()?))) {
        let gist = format!("{} {} {}", event.data["title"], event.data["parent"], event.data["bodyDigest"]);
        let twin = twins.entry((event.at, gist.clone())).and_modify(|count| *count += 1).or_default();
        ids.insert((event.at, gist, *twin), id.to_owned());
    }
    ids
}
