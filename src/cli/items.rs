//! How the items that need consent are worded: in full for a question, and briefly for the record of `--yes`.

use super::ui::{APPROVED, rows_on_page};
use crate::pack::Kind;
use crate::state::consent::Item;
use crate::text;

/// An item's name. That of a plugin's hook loses its command, which the item's details give in full.
fn title(item: &Item) -> String {
    let name = &item.capability.name;
    let is_repeated = |command: &str| {
        command.split(' ').all(|word| item.details.first().is_some_and(|details| details.contains(word)))
    };
    match name.split_once(' ').filter(|(_, command)| item.capability.kind == Kind::Hook && is_repeated(command)) {
        Some((event, _)) => format!("hook {event}"),
        None => item.capability.to_string(),
    }
}

/// An item's name for a narrow list. What a plugin's hook matches goes last, so that its command shows.
pub fn short_name(item: &Item) -> String {
    let words = item.capability.name.split_once(' ').filter(|_| item.capability.kind == Kind::Hook);
    let moved = words.and_then(|(first, command)| {
        let (event, matcher) = first.strip_suffix(')')?.split_once('(')?;
        Some(format!("hook {event} {command} (for {matcher})"))
    });
    moved.unwrap_or_else(|| item.capability.to_string())
}

/// The line for an item that `--yes` has approved. Unless it `is_whole`, it is the fullest form that takes fewest rows.
pub fn approved(item: &Item, is_whole: bool) -> String {
    let title = title(item);
    let whole = format!("{title}: {}", item.details.join("; "));
    let Some(brief) = item.brief.as_ref().filter(|_| !is_whole) else { return whole };
    let said = text::join([&brief.text].into_iter().chain(item.details.iter().skip(brief.replaces)), "; ");
    let without_matcher = title.split_once('(').filter(|_| title.ends_with(')')).map_or(&*title, |(event, _)| event);
    let forms = [whole, format!("{title}: {said}"), format!("{without_matcher}: {said}")];
    forms.into_iter().min_by_key(|form| rows_on_page(&format!("{APPROVED}{form}"))).unwrap_or_default()
}

/// Every detail and warning of `items`, each line with its depth. What several have in common is said once.
pub fn in_full(items: &[Item]) -> Vec<(usize, String)> {
    // A program's last detail says what holds it.
    let held: Vec<_> = items.iter().filter(|item| item.is_program()).filter_map(|item| item.details.last()).collect();
    let shared = held.first().filter(|first| held.len() > 1 && held.iter().all(|said| said == *first));
    let own_lines = |item: &Item| {
        let own = item.details.len() - usize::from(shared.is_some() && item.is_program());
        let warnings = item.warnings.iter().map(|warning| format!("warning: {warning}"));
        item.details[..own].iter().cloned().chain(warnings).collect::<Vec<_>>()
    };
    let mut lines = Vec::new();
    // Hooks of one event share their title.
    for alike in items.chunk_by(|one, next| title(one) == title(next)) {
        let details: Vec<_> = alike.iter().flat_map(own_lines).collect();
        lines.extend(under_title(title(&alike[0]), details));
    }
    lines.extend(shared.map(|said| (1, format!("each of the {} programs: {said}", held.len()))));
    lines
}

/// Lays `details` out under `title`. If all begin with one label, such as `runs:`, that is said once.
fn under_title(title: String, details: Vec<String>) -> Vec<(usize, String)> {
    let fits = |line: &str| rows_on_page(&format!("  {line}")) == 1;
    if let [only] = &details[..]
        && fits(&format!("{title}: {only}"))
    {
        return vec![(1, format!("{title}: {only}"))];
    }
    let label = details.first().and_then(|first| first.split_inclusive(": ").next()).filter(|it| it.ends_with(": "));
    let values =
        label.and_then(|label| details.iter().map(|line| line.strip_prefix(label)).collect::<Option<Vec<_>>>());
    let Some((label, values)) = label.map(str::trim_end).zip(values) else {
        return [(1, title)].into_iter().chain(details.into_iter().map(|line| (2, line))).collect();
    };
    let joined = format!("{title}: {label}");
    let heading = if fits(&joined) { vec![(1, joined)] } else { vec![(1, title), (2, label.to_owned())] };
    let depth = heading.len() + 1;
    heading.into_iter().chain(values.into_iter().map(|value| (depth, value.to_owned()))).collect()
}
