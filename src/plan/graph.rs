//! Dependencies as a graph. No walk here recurses, since a chain may be as long as its plan.

use std::collections::{HashMap, VecDeque};

use super::model::Task;
use crate::error::Result;

/// The ids in a list such as `t001, t002`.
pub fn split_list(list: &str) -> impl Iterator<Item = &str> {
    list.split(',').map(str::trim).filter(|id| !id.is_empty())
}

/// A path without its middle, if it is long.
pub fn abridge(path: &[String]) -> Vec<String> {
    match path.len() {
        ..=12 => path.to_vec(),
        length => [&path[..6], &["…".to_owned()], &path[length - 5..]].concat(),
    }
}

/// `t001 → t002 → t001`.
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

/// Loops among `tasks`, each with the position of the task that it starts from. Without the first link of each,
/// there is none left.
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
