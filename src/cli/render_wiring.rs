//! What a pack was wired as, for each agent: folded into a few lines, or as the whole table.

use std::collections::BTreeMap;
use std::path::Path;

use indexmap::{IndexMap, IndexSet};

use super::ui::{CAUTION, Cell, DIM, GOOD, Ui, plain};
use crate::install::report::PackReport;
use crate::install::wiring::{Placement, Status};
use crate::pack::{CapabilityId, Kind};
use crate::sys::Env;
use crate::text;

/// The most capabilities that one line names. More are counted.
const MAX_NAMED: usize = 3;
/// A pack with more capabilities than this is large, and its report is folded further.
const MAX_SMALL: usize = 20;
/// The most agents that one line names, where they are all of the pack's.
const MAX_AGENTS_NAMED: usize = 2;

/// Shows the `wiring` of `pack`. `agent_names` are those by which reasons and notes call the agents.
pub fn show(ui: &Ui, env: &Env, pack: &PackReport, wiring: &[Placement], agent_names: &[String]) {
    if ui.verbose {
        return table(ui, env, wiring);
    }
    let agents: IndexSet<_> = wiring.iter().map(|placed| &*placed.agent).collect();
    let in_agents = |some: &[&str]| match some.len() {
        count if count == agents.len() && count > MAX_AGENTS_NAMED => {
            format!("in all {} agents", text::in_words(count))
        }
        _ => format!("in {}", text::list(some, "and")),
    };
    let is_large = wiring.len() > MAX_SMALL * agents.len();
    let mut wired = group(wiring.iter().filter(|placed| matches!(placed.status, Status::Wired { .. })));
    let skips = by_remark(wiring, agent_names, |status| match status {
        Status::Skipped { reason } => Some(reason),
        Status::Wired { .. } => None,
    });
    let mut skipped = Vec::new();
    for Remark { said, agents: some, capabilities } in &skips {
        // "Only" says that the other agents have them, and so saves those a row.
        let others: Vec<_> = agents.iter().copied().filter(|agent| !some.contains(agent)).collect();
        let is_only = is_large && wired.get(&others) == Some(capabilities);
        if is_only {
            wired.shift_remove(&others);
        }
        let joint = if is_only { " only" } else { "" };
        skipped.push(format!("{}, {}{joint}: {said}", summary(capabilities), in_agents(some)));
    }
    for (some, capabilities) in wired {
        ui.out(&[(GOOD, "  wired ".to_owned()), plain(format!("{}, {}", summary(&capabilities), in_agents(&some)))]);
    }
    for line in skipped {
        ui.out(&[(CAUTION, "  skipped ".to_owned()), plain(line)]);
    }
    let notes = by_remark(wiring, agent_names, |status| match status {
        Status::Wired { note, .. } => note.as_ref(),
        Status::Skipped { .. } => None,
    });
    if is_large && notes.len() > 1 {
        let noted: IndexSet<_> = notes.iter().flat_map(|note| note.capabilities.iter().copied()).collect();
        let global = if pack.scope == Some("global") { " --global" } else { "" };
        let line = format!("{}: see `pack use {}{global} -v`", counted(&Vec::from_iter(noted)), pack.name);
        return ui.out(&[(CAUTION, "  notes on ".to_owned()), plain(line)]);
    }
    for Remark { said, agents: some, capabilities } in notes {
        let line = format!("{}, {}: {said}", summary(&capabilities), in_agents(&some));
        ui.out(&[(CAUTION, "  note on ".to_owned()), plain(line)]);
    }
}

/// A reason or a note, with all that it holds for.
struct Remark<'a> {
    said: String,
    agents: Vec<&'a str>,
    capabilities: Vec<&'a CapabilityId>,
}

/// Groups the placements by what `remark_of` finds in their status.
fn by_remark<'a>(
    wiring: &'a [Placement],
    agent_names: &[String],
    remark_of: fn(&Status) -> Option<&String>,
) -> Vec<Remark<'a>> {
    let remarks = wiring.iter().filter_map(|placed| Some((remark_of(&placed.status)?.clone(), placed)));
    let mut all = Vec::new();
    for (said, placements) in fold_agents(remarks, agent_names) {
        let groups = group(placements.into_iter()).into_iter();
        all.extend(groups.map(|(agents, capabilities)| Remark { said: said.clone(), agents, capabilities }));
    }
    all
}

/// The steps that are left to the user. One that several agents ask for is given once, without each one's reason.
/// One that lists all of many agents only counts them.
pub fn fold_steps(steps: &[String], agent_names: &[String]) -> Vec<String> {
    let actions = steps.iter().map(|step| (step.split("; ").next().unwrap_or(step).to_owned(), step));
    let unfold = |(action, steps): (String, Vec<&String>)| match steps.iter().any(|step| step.starts_with(&action)) {
        true => steps.into_iter().cloned().collect(),
        false => vec![action],
    };
    let count_agents = |step: String| match agent_names.len() {
        ..=MAX_AGENTS_NAMED => step,
        count => step.replace(&agent_names.join(", "), &format!("the {} agents", text::in_words(count))),
    };
    fold_agents(actions, agent_names).into_iter().flat_map(unfold).map(count_agents).collect()
}

/// Merges sentences that differ only in the one agent that each names. Each keeps the items that came with it.
fn fold_agents<T>(sentences: impl Iterator<Item = (String, T)>, agent_names: &[String]) -> Vec<(String, Vec<T>)> {
    let mut folded: IndexMap<_, (IndexSet<&str>, Vec<T>)> = IndexMap::new();
    for (sentence, item) in sentences {
        let name = agent_names.iter().filter(|name| sentence.matches(*name).count() == 1).max_by_key(|name| name.len());
        let (before, after) = name.and_then(|name| sentence.split_once(name)).unwrap_or((&sentence, ""));
        let (names, items) = folded.entry((before.to_owned(), after.to_owned())).or_default();
        names.extend(name.map(String::as_str));
        items.push(item);
    }
    let sentences = folded.into_iter();
    sentences
        .map(|((before, after), (names, items))| (format!("{before}{}{after}", text::list(names, "or")), items))
        .collect()
}

/// The capabilities of `placements`, by the agents that each is there for.
fn group<'a>(placements: impl Iterator<Item = &'a Placement>) -> IndexMap<Vec<&'a str>, Vec<&'a CapabilityId>> {
    let mut agents: IndexMap<_, Vec<_>> = IndexMap::new();
    for placed in placements {
        agents.entry(&placed.capability).or_default().push(&*placed.agent);
    }
    let mut groups: IndexMap<_, Vec<_>> = IndexMap::new();
    for (capability, agents) in agents {
        groups.entry(agents).or_default().push(capability);
    }
    groups
}

/// A few capabilities by name, and many by the count of each kind.
fn summary(capabilities: &[&CapabilityId]) -> String {
    if capabilities.len() <= MAX_NAMED {
        return text::join(capabilities, ", ");
    }
    counted(capabilities)
}

/// The count of each kind. The only one of its kind is named, unless it is a hook, whose name is long.
fn counted(capabilities: &[&CapabilityId]) -> String {
    let mut kinds: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for capability in capabilities {
        kinds.entry(capability.kind).or_default().push(capability);
    }
    let of_kind = |(kind, all): (Kind, Vec<_>)| match (&all[..], kind) {
        (_, Kind::Hook) => text::count(all.len(), "hook"),
        ([only], _) => format!("{only}"),
        (_, Kind::Mcp) => text::count(all.len(), "MCP server"),
        (_, Kind::Lsp) => text::count(all.len(), "language server"),
        (_, Kind::Reflex) => format!("{} reflexes", all.len()),
        (_, Kind::Dependency) => format!("{} dependencies", all.len()),
        (_, Kind::Instructions | Kind::Bin | Kind::Extra | Kind::Permission) => text::join(all, ", "),
        _ => text::count(all.len(), kind.into()),
    };
    text::join(kinds.into_iter().map(of_kind), ", ")
}

/// Shows a table of capabilities by agents, then where things went, and then the notes and the reasons for skipping.
fn table(ui: &Ui, env: &Env, wiring: &[Placement]) {
    let Some(first) = wiring.first() else { return };
    let agents = wiring.iter().take_while(|placed| placed.capability == first.capability).map(|placed| &*placed.agent);
    let agents: Vec<_> = agents.collect();
    let mut footnotes = IndexSet::new();
    let mut mark = |footnote| format!(" ({})", footnotes.insert_full(footnote).0 + 1);
    let mut rows: Vec<Vec<Cell>> = Vec::new();
    for placements in wiring.chunks(agents.len()) {
        let cells = placements.iter().map(|placed| match &placed.status {
            Status::Wired { note, .. } => (GOOD, format!("wired{}", note.as_ref().map(&mut mark).unwrap_or_default())),
            Status::Skipped { reason } => (CAUTION, format!("skipped{}", mark(reason))),
        });
        rows.push([plain(""), plain(&placements[0].capability)].into_iter().chain(cells).collect());
    }
    ui.line("");
    ui.table(&[&["", ""], &agents[..]].concat(), &rows);
    ui.line("");
    ui.table(&[], &places(env, wiring));
    for (number, footnote) in (1..).zip(footnotes) {
        ui.out(&[(CAUTION, format!("  ({number}) ")), plain(footnote)]);
    }
    ui.line("");
}

/// One row for each place that a kind of capability went to, with the agents that read it there.
fn places(env: &Env, wiring: &[Placement]) -> Vec<Vec<Cell>> {
    let mut readers: BTreeMap<(Kind, &Path), IndexSet<&str>> = BTreeMap::new();
    for placed in wiring {
        let Status::Wired { path, .. } = &placed.status else { continue };
        let (CapabilityId { kind, .. }, name) = (&placed.capability, placed.wired_name());
        let place = match kind {
            // Those that have a file of their own are shown by its folder.
            Kind::Skill | Kind::Subagent | Kind::Command => {
                let is_own_file = path.file_prefix().is_some_and(|prefix| prefix == name.as_str());
                (*kind, path.parent().filter(|_| is_own_file).unwrap_or(path))
            }
            Kind::Instructions | Kind::Hook | Kind::Reflex | Kind::Verification => (Kind::Hook, &**path),
            Kind::Permission => (Kind::Hook, &**path),
            Kind::Rule | Kind::Npm => (*kind, &**path),
            Kind::Lsp | Kind::Bin | Kind::Extra => (*kind, &**path),
            Kind::Mcp | Kind::Roster | Kind::Catalog | Kind::Dependency => (*kind, &**path),
        };
        readers.entry(place).or_default().insert(&placed.agent);
    }
    let mut places: Vec<_> = readers.into_iter().map(|((kind, path), agents)| (kind, agents, env.show(path))).collect();
    places.sort_by_cached_key(|(kind, agents, path)| (*kind, agents.first().copied(), path.clone()));
    let row = |(kind, agents, path): (Kind, IndexSet<&str>, String)| {
        vec![plain(""), (DIM, kind.to_string()), (DIM, text::join(agents, ", ")), plain(path)]
    };
    places.into_iter().map(row).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn steps_fold_only_where_they_differ_in_the_agent_alone() {
        let names = ["Codex", "Gemini CLI"].map(String::from);
        let steps = [
            "trust this folder when Codex asks; until then it ignores servers",
            "in Codex, write a command as $NAME",
            "trust this folder when Gemini CLI asks; until then it starts none",
            "start Gemini CLI at the top; it finds skills only there",
            "start Gemini CLI at the top; it finds commands only there",
        ]
        .map(String::from);
        let folded = ["trust this folder when Codex or Gemini CLI asks", &steps[1], &steps[3], &steps[4]];
        assert_eq!(fold_steps(&steps, &names), folded);
    }
}
