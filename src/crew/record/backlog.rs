//! `.agentille/backlog.md`: the queue of `pack crew next`, one `- [ ] TASK` a line.

use std::path::PathBuf;

use crate::crew::Crew;
use crate::crew::config::profile::read_text;
use crate::error::Result;
use crate::files::lock::Lock;
use crate::{files, text};

const OPEN: &str = "- [ ] ";
const CLAIMED: &str = "- [x] ";

fn open_task(line: &str) -> Option<&str> {
    Some(line.trim().strip_prefix(OPEN)?.trim())
}

impl Crew<'_> {
    fn backlog_path(&self) -> PathBuf {
        self.project.main_root().join(".agentille/backlog.md")
    }

    /// Lines that `edit` leaves alone keep their bytes.
    fn edit_backlog<T>(&self, edit: impl FnOnce(&mut Vec<String>, &str) -> T) -> Result<T> {
        let (path, _lock) = (self.backlog_path(), Lock::acquire(&self.runs.join("backlog.lock"), || {})?);
        let before = read_text(&path)?.unwrap_or_default();
        let mut lines: Vec<_> = before.split_inclusive('\n').map(str::to_owned).collect();
        let result = edit(&mut lines, text::newline(&before));
        if lines.concat() != before {
            let had_mark = std::fs::read(&path).is_ok_and(|bytes| bytes.starts_with(text::BOM.as_bytes()));
            files::replace_durably(&path, if had_mark { text::BOM } else { "" }.to_owned() + &lines.concat())?;
        }
        Ok(result)
    }

    pub fn open_in_backlog(&self) -> Result<Vec<String>> {
        let text = read_text(&self.backlog_path())?.unwrap_or_default();
        Ok(text.lines().filter_map(open_task).map(str::to_owned).collect())
    }

    /// Returns how many are now open.
    pub fn queue(&self, task: &str) -> Result<usize> {
        let ignore = self.backlog_path().with_file_name(".gitignore");
        if !files::occupied(&ignore) && !files::occupied(&self.backlog_path()) {
            files::replace(&ignore, "/backlog.md\n/.gitignore\n")?;
        }
        self.edit_backlog(|lines, newline| {
            lines.last_mut().filter(|last| !last.ends_with('\n')).into_iter().for_each(|last| *last += newline);
            lines.push(format!("{OPEN}{}{newline}", text::join(task.split_whitespace(), " ")));
            lines.iter().filter_map(|line| open_task(line)).count()
        })
    }

    /// Whether the task was still open.
    pub(in crate::crew) fn claim_in_backlog(&self, task: &str, run: &str) -> Result<bool> {
        self.edit_backlog(|lines, _| {
            let line = lines.iter_mut().find(|line| open_task(line) == Some(task));
            line.map(|line| *line = line.replacen(line.trim(), &format!("{CLAIMED}{task} → run {run}"), 1)).is_some()
        })
    }

    /// Marks the run's line as done, or with why it is not.
    pub(in crate::crew) fn settle_in_backlog(&self, run: &str, trouble: Option<&str>) -> Result<()> {
        let mark = format!(" → run {run}");
        self.edit_backlog(|lines, _| {
            for line in lines {
                let Some(task) = line.trim().split_once(&mark).and_then(|(start, _)| start.get(CLAIMED.len()..)) else {
                    continue;
                };
                let settled = match trouble {
                    Some(why) => format!("- [!] {task}{mark}: {}", text::one_line(why)),
                    None => format!("{CLAIMED}{task}{mark}"),
                };
                *line = line.replacen(line.trim(), &settled, 1);
            }
        })
    }
}
