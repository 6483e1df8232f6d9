//! `.agentille/backlog.md`: the queue of `pack crew next`, one `- [ ] TASK` a line.

use std::path::PathBuf;

use tracing::debug;

use crate::crew::config::project_files::read_text;
use crate::crew::host::Repository;
use crate::error::Result;
use crate::files::lock::Lock;
use crate::{files, text};

const OPEN: &str = "- [ ] ";
const CLAIMED: &str = "- [x] ";
const FAILED: &str = "- [!] ";

/// A project's backlog.
pub struct Backlog {
    path: PathBuf,
    lock: PathBuf,
}

fn open_task(line: &str) -> Option<&str> {
    Some(line.trim().strip_prefix(OPEN)?.trim())
}

/// Replaces the text of `line`, and keeps its indent and its line end.
fn rewrite(line: &mut String, text: &str) {
    *line = line.replacen(line.trim(), text, 1);
}

impl Backlog {
    pub fn of(repository: &Repository) -> Self {
        Self {
            path: repository.project.main_root().join(".agentille/backlog.md"),
            lock: repository.runs_folder.join("backlog.lock"),
        }
    }

    /// Gives `edit` the lines, each with its line end, and the file's kind of line end. Other lines keep their bytes.
    fn edit<T>(&self, edit: impl FnOnce(&mut Vec<String>, &str) -> T) -> Result<T> {
        let _lock = Lock::acquire(&self.lock, || {})?;
        let before = read_text(&self.path)?.unwrap_or_default();
        let mut lines: Vec<_> = before.split_inclusive('\n').map(str::to_owned).collect();
        let result = edit(&mut lines, text::newline(&before));
        let after = lines.concat();
        if after != before {
            // Decoding dropped the byte order mark, which is the user's to keep.
            let had_bom = std::fs::read(&self.path).is_ok_and(|bytes| bytes.starts_with(text::BOM.as_bytes()));
            files::replace_durably(&self.path, if had_bom { text::BOM } else { "" }.to_owned() + &after)?;
            debug!(path = %self.path.display(), "wrote the backlog");
        }
        Ok(result)
    }

    pub fn open_tasks(&self) -> Result<Vec<String>> {
        let text = read_text(&self.path)?.unwrap_or_default();
        Ok(text.lines().filter_map(open_task).map(str::to_owned).collect())
    }

    /// Appends a task, and returns how many are now open. A new backlog is hidden from git.
    pub fn add(&self, task: &str) -> Result<usize> {
        let ignore = self.path.with_file_name(".gitignore");
        if !files::occupied(&ignore) && !files::occupied(&self.path) {
            files::replace(&ignore, "/backlog.md\n/.gitignore\n")?;
        }
        self.edit(|lines, newline| {
            if let Some(last) = lines.last_mut().filter(|last| !last.ends_with('\n')) {
                *last += newline;
            }
            lines.push(format!("{OPEN}{}{newline}", text::join(task.split_whitespace(), " ")));
            lines.iter().filter_map(|line| open_task(line)).count()
        })
    }

    /// Marks `task` as taken by a run. Returns whether it was still open.
    pub(in crate::crew) fn claim(&self, task: &str, run_id: &str) -> Result<bool> {
        self.edit(|lines, _| {
            let Some(line) = lines.iter_mut().find(|line| open_task(line) == Some(task)) else { return false };
            rewrite(line, &format!("{CLAIMED}{task} → run {run_id}"));
            true
        })
    }

    /// Marks a run's line as done, or else with the `failure` that kept it from merging.
    pub(in crate::crew) fn finish(&self, run_id: &str, failure: Option<&str>) -> Result<()> {
        let mark = format!(" → run {run_id}");
        self.edit(|lines, _| {
            for line in lines {
                let Some(task) = line.trim().split_once(&mark).and_then(|(start, _)| start.get(CLAIMED.len()..)) else {
                    continue;
                };
                let finished = match failure {
                    Some(why) => format!("{FAILED}{task}{mark}: {}", text::one_line(why)),
                    None => format!("{CLAIMED}{task}{mark}"),
                };
                rewrite(line, &finished);
            }
        })
    }
}
