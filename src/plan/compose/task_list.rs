//! A list of tasks as people jot it down: one on each line, or a Markdown list in which nested items are subtasks.

use crate::plan::model::{Status, Task, Time};
use crate::plan::ops::add::NewTask;

/// In a file that has list items, indented text is the body of the item above, and other text is passed over.
pub fn parse(text: &str) -> Vec<NewTask> {
    let has_items = text.lines().any(|line| item(line.trim()).is_some());
    let mut tasks: Vec<NewTask> = Vec::new();
    // The indent and the key of each task that a later line could be nested in.
    let mut above: Vec<(usize, String)> = Vec::new();
    let mut is_fenced = false;
    for (number, line) in (1..).zip(text.lines()).filter(|(_, line)| !line.trim().is_empty()) {
        let (content, indent) = (line.trim(), line.replace('\t', "    ").chars().take_while(|it| *it == ' ').count());
        let is_fence = content.starts_with("```");
        is_fenced ^= is_fence;
        let title = if has_items { item(content) } else { Some(content).filter(|it| !it.starts_with('#')) };
        let Some(title) = title.filter(|_| !is_fenced && !is_fence) else {
            if let Some(last) = tasks.last_mut().filter(|_| indent > 0 && has_items) {
                last.task.body =
                    Some(last.task.body.take().map_or(content.to_owned(), |body| format!("{body}\n{content}")));
            }
            continue;
        };
        let ticked = ["[x]", "[X]"].iter().find_map(|tick| title.strip_prefix(tick));
        let title = ticked.or(title.strip_prefix("[ ]")).unwrap_or(title).trim();
        if title.is_empty() {
            continue;
        }
        above.retain(|(outer, _)| *outer < indent);
        let mut task = Task { parent: above.last().map(|(_, key)| key.clone()), ..Task::new(title) };
        if ticked.is_some() {
            task.set_status(Status::Completed, Time::now());
        }
        above.push((indent, format!("line {number}")));
        tasks.push(NewTask { task, priority: None, key: Some(format!("line {number}")) });
    }
    tasks
}

/// The text after a bullet or a number.
fn item(line: &str) -> Option<&str> {
    let (mark, rest) = line.split_once([' ', '\t'])?;
    let is_number = mark.strip_suffix(['.', ')']).is_some_and(|digits| digits.parse::<u32>().is_ok());
    (is_number || ["-", "*", "+"].contains(&mark)).then(|| rest.trim())
}

#[cfg(test)]
mod tests {
    #[test]
    fn no_line_of_a_code_block_is_a_task() {
        let titles: Vec<_> = super::parse("one\n```\ncode\n```\ntwo\n").into_iter().map(|new| new.task.title).collect();
        assert_eq!(titles, ["one", "two"]);
    }
}
