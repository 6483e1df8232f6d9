//! `plan show --format mermaid`: a plan's dependencies as a Mermaid graph.

use std::fmt::Write;

use super::tree::state;
use crate::plan::model::{TaskEntry, Time};

pub fn graph(entries: &[TaskEntry]) -> String {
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
    for entry @ TaskEntry { task, .. } in entries {
        let state = state(entry, now);
        let _ = write!(
            graph,
            "\n  {}[\"{} ({state})\"]:::{state}",
            node(&task.id),
            quoted(&format!("{}: {}", task.id, task.title))
        );
    }
    for TaskEntry { task, .. } in entries {
        for needed in &task.depends_on {
            let _ = write!(graph, "\n  {} --> {}", node(needed), node(&task.id));
        }
    }
    let colours =
        [("completed", "2da44e"), ("in_progress", "bf8700"), ("blocked,needs_guidance", "cf222e"), ("ready", "0969da")];
    for (states, colour) in colours {
        let _ = write!(graph, "\n  classDef {states} stroke:#{colour},stroke-width:3px");
    }
    graph
}
