//! Dependencies as a graph. No walk here recurses, since a chain may be as long as its plan.

use std::collections::{HashMap, VecDeque};

use crate::error::Result;
use crate::plan::model::Task;

/// How many ids are shown from the start and from the end of a long path.
const SHOWN_FIRST: usize = 6;
const SHOWN_LAST: usize = 5;

/// The ids in a list such as `t001, t002`.
pub fn split_list(list: &str) -> impl Iterator<Item = &str> {
    list.split(',').map(str::trim).filter(|id| !id.is_empty())
}

/// A path without its middle, if it is long.
pub fn abridge(path: &[String]) -> Vec<String> {
    if path.len() <= SHOWN_FIRST + 1 + SHOWN_LAST {
        return path.to_vec();
    }
    [&path[..SHOWN_FIRST], &["…".to_owned()], &path[path.len() - SHOWN_LAST..]].concat()
}

/// A path as text: `t001 → t002 → t001`.
pub fn spell(path: &[String]) -> String {
    abridge(path).join(" → ")
}

/// The shortest loop that `task` would close, from itself to itself. `needs_of` gives another task's dependencies.
pub fn cycle_through(
    task: &Task,
    mut needs_of: impl FnMut(&str) -> Result<Vec<String>>,
) -> Result<Option<Vec<String>>> {
    let mut reached_from: HashMap<String, String> = HashMap::new();
    let mut queue = VecDeque::from([task.id.clone()]);
    while let Some(id) = queue.pop_front() {
        for needed in if id == task.id { task.depends_on.clone() } else { needs_of(&id)? } {
            if needed == task.id {
                let back = std::iter::successors(Some(&id), |id| reached_from.get(*id));
                let mut cycle: Vec<_> = [&task.id].into_iter().chain(back).cloned().collect();
                cycle.reverse();
                return Ok(Some(cycle));
            } else if !reached_from.contains_key(&needed) {
                reached_from.insert(needed.clone(), id.clone());
                queue.push_back(needed);
            }
        }
    }
    Ok(None)
}

/// Up to `limit` cycles among `tasks`, each with the index of the task that it starts from. Removing the first link of
/// every cycle leaves none.
pub fn cycles(tasks: &[Task], limit: usize) -> Vec<(usize, Vec<String>)> {
    #[derive(Clone, Copy, PartialEq)]
    enum Mark {
        New,
        OnPath(usize),
        Done,
    }
    let positions: HashMap<_, _> = tasks.iter().enumerate().map(|(position, task)| (&task.id, position)).collect();
    let mut marks = vec![Mark::New; tasks.len()];
    let mut found = Vec::new();
    for start in 0..tasks.len() {
        let mut path = Vec::new();
        let mut next = Some(start).filter(|start| marks[*start] == Mark::New);
        loop {
            if let Some(position) = next.take() {
                marks[position] = Mark::OnPath(path.len());
                path.push((position, tasks[position].depends_on.iter()));
            }
            let Some((position, needs)) = path.last_mut() else { break };
            let position = *position;
            match needs.find_map(|id| positions.get(id)).map(|needed| (*needed, marks[*needed])) {
                Some((needed, Mark::New)) => next = Some(needed),
                Some((_, Mark::OnPath(depth))) => {
                    let around = [position].into_iter().chain(path[depth..].iter().map(|(position, _)| *position));
                    found.push((position, around.map(|position| tasks[position].id.clone()).collect()));
                    if found.len() == limit {
                        return found;
                    }
                }
                Some((_, Mark::Done)) => {}
                None => {
                    marks[position] = Mark::Done;
                    path.pop();
                }
            }
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::plan::model::Status;
    use crate::plan::rules::samples::task;

    #[test]
    fn both_searches_find_the_same_cycle() {
        let cases: [([&[&str]; 3], Option<&str>); 4] = [
            ([&["b", "c"], &["c"], &[]], None),
            ([&["a"], &[], &[]], Some("a → a")),
            ([&["b"], &["a"], &[]], Some("a → b → a")),
            ([&["b"], &["c"], &["a"]], Some("a → b → c → a")),
        ];
        for (needs, expected) in cases {
            let tasks: Vec<_> =
                ["a", "b", "c"].iter().zip(needs).map(|(id, needs)| task(id, Status::Pending, needs)).collect();
            let needs_of = |id: &str| Ok(tasks.iter().find(|task| task.id == id).unwrap().depends_on.clone());
            let cycle = cycle_through(&tasks[0], needs_of).unwrap();
            assert_eq!(cycle.as_deref().map(spell).as_deref(), expected);
            assert_eq!(cycles(&tasks, 1).pop().map(|(_, found)| found.len()), cycle.map(|cycle| cycle.len()));
        }
    }
}
