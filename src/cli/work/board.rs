//! `plan show`: a plan's progress and dependencies, as a tree or as a Mermaid graph.

use std::collections::HashMap;
use std::fmt::Write;

use crate::cli::ui::{BAD, BOLD, CAUTION, Cell, DIM, GOOD, PLAIN, plain};
use crate::plan::brief::remarks;
use crate::plan::model::{Status, Time};
use crate::plan::{Entry, Overview, view};
use crate::sys::words::Word;

const BAR_WIDTH: i64 = 24;
/// Past this depth the tree no longer steps to the right, so that a long chain stays on the screen.
const MAX_INDENT: usize = 12;

pub fn tree(overview @ Overview { store, plan, counts }: &Overview, entries: &[Entry]) -> Vec<Vec<Cell>> {
    let title = if plan.heading() == plan.label() { String::new() } else { format!("  {}", plan.heading()) };
    let filled = (BAR_WIDTH * counts.completed).checked_div(counts.total).unwrap_or(0);
    let bar = |block: &str, width: i64| block.repeat(width.try_into().unwrap_or(0));
    let others = [Status::InProgress, Status::Blocked, Status::NeedsGuidance, Status::Cancelled];
    let others = others.into_iter().filter(|status| counts.with(*status) > 0);
    let others: String =
        others.map(|status| format!(", {} {}", counts.with(status), status.word().replace('_', " "))).collect();
    let mut lines = vec![
        vec![
            (BOLD, plan.label().to_owned()),
            plain(title),
            (DIM, format!("  ({}, {store} store)", view::status_word(overview))),
        ],
        vec![
            (GOOD, bar("█", filled)),
            (DIM, bar("░", BAR_WIDTH - filled)),
            plain(format!(" {}%  {}/{} completed{others}", counts.percentage(), counts.completed, counts.total)),
        ],
    ];
    lines.extend((!entries.is_empty()).then(Vec::new));

    // A task hangs under the last of its dependencies, and names the others.
    let positions: HashMap<_, _> =
        entries.iter().enumerate().map(|(position, entry)| (&entry.task.id, position)).collect();
    let parent = |entry: &Entry| entry.task.depends_on.iter().filter_map(|id| positions.get(id).copied()).max();
    let mut children = vec![Vec::new(); entries.len()];
    entries
        .iter()
        .enumerate()
        .for_each(|(position, entry)| parent(entry).into_iter().for_each(|up| children[up].push(position)));
    let (roots, rest): (Vec<_>, Vec<_>) =
        (0..entries.len()).partition(|position| parent(&entries[*position]).is_none());
    let (mut is_drawn, now) = (vec![false; entries.len()], Time::now());
    // The rest are reached from a root, unless a hand edit has made a cycle.
    for root in roots.into_iter().chain(rest) {
        let mut ahead = vec![(root, String::new(), "")];
        while let Some((position, indent, branch)) = ahead.pop() {
            if std::mem::replace(&mut is_drawn[position], true) {
                continue;
            }
            let entry = &entries[position];
            let is_other = |id: &&String| positions.get(id).copied() != parent(entry) && !entry.waits_on.contains(id);
            let also: Vec<_> = entry.task.depends_on.iter().filter(is_other).cloned().collect();
            let also = if also.is_empty() {
                String::new()
            } else {
                format!(" (also after {})", crate::plan::graph::abridge(&also).join(", "))
            };
            lines.push(vec![
                (DIM, format!("{indent}{branch}")),
                plain(format!("{} ", entry.task.id)),
                badge(entry, now),
                plain(format!(" {}", entry.task.title)),
                (DIM, remarks(entry) + &also),
            ]);
            let step = match branch {
                _ if indent.chars().count() >= 3 * MAX_INDENT => "",
                "├─ " => "│  ",
                "└─ " => "   ",
                _ => "",
            };
            let below = children[position].iter().rev().enumerate();
            ahead.extend(
                below.map(|(nth, child)| (*child, format!("{indent}{step}"), if nth == 0 { "└─ " } else { "├─ " })),
            );
        }
    }
    lines
}

fn state(entry: &Entry, now: Time) -> &'static str {
    if entry.is_ready(now) { "ready" } else { entry.task.standing() }
}

fn badge(entry: &Entry, now: Time) -> Cell {
    let style = match entry.task.status {
        _ if entry.is_ready(now) => BOLD,
        Status::Completed => GOOD,
        Status::InProgress => CAUTION,
        Status::Blocked | Status::NeedsGuidance => BAD,
        Status::Cancelled => DIM,
        Status::Pending => PLAIN,
    };
    (style, format!("[{}]", state(entry, now)))
}

pub fn mermaid(entries: &[Entry]) -> String {
    // Mermaid reads much into punctuation, so all that is not plainly harmless becomes an entity.
    let quoted = |text: &str| {
        let is_harmless = |character: char| character.is_alphanumeric() || " .,:/()_-'?!".contains(character);
        let spell = |character| {
            if is_harmless(character) { String::from(character) } else { format!("#{};", u32::from(character)) }
        };
        text.chars().map(spell).collect::<String>()
    };
    let node =
        |id: &str| match id.strip_prefix('t').is_some_and(|digits| digits.bytes().all(|byte| byte.is_ascii_digit())) {
            true => id.to_owned(),
            false => format!("n{}", crate::sys::Digest::of(id).short()),
        };
    let (mut graph, now) = (String::from("flowchart TD"), Time::now());
    for entry @ Entry { task, .. } in entries {
        let state = state(entry, now);
        let _ = write!(
            graph,
            "\n  {}[\"{} ({state})\"]:::{state}",
            node(&task.id),
            quoted(&format!("{}: {}", task.id, task.title))
        );
    }
    for Entry { task, .. } in entries {
        task.depends_on.iter().for_each(|needed| _ = write!(graph, "\n  {} --> {}", node(needed), node(&task.id)));
    }
    let colours =
        [("completed", "2da44e"), ("in_progress", "bf8700"), ("blocked,needs_guidance", "cf222e"), ("ready", "0969da")];
    colours
        .iter()
        .for_each(|(states, colour)| _ = write!(graph, "\n  classDef {states} stroke:#{colour},stroke-width:3px"));
    graph
}
