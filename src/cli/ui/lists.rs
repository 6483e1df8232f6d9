//! Questions that the person at the terminal answers from a list, with the arrow keys.

use console::Term;
use dialoguer::{FuzzySelect, MultiSelect};

use super::prompt::no_answer;
use super::theme::Plain;
use super::{BOLD, Ui};
use crate::error::Result;
use crate::text::{self, escape};

/// The columns that a list puts before each row.
const MARGIN: usize = 8;
/// The most rows of a filtered list that show at once.
const MAX_ROWS: usize = 12;

/// A name and its description, cut to one row, since a list that wraps cannot be redrawn.
fn row(name: &str, description: &str) -> String {
    let room = usize::from(Term::stderr().size().1).saturating_sub(MARGIN);
    console::truncate_str(escape(&format!("{name}  {description}")).trim_end(), room, "…").into_owned()
}

/// A list hides the cursor, and Ctrl-C would leave it so.
fn keep_cursor() {
    #[cfg(unix)]
    crate::process::on_fatal_signal(|| _ = Term::stderr().show_cursor());
}

/// Escape leaves a list with no answer.
fn answered<T>(answer: dialoguer::Result<Option<T>>) -> Result<T> {
    answer?.ok_or_else(no_answer)
}

impl Ui {
    /// Has the user tick some of `rows`, each a name and a description. Those at `ticked` start so.
    pub fn tick(&self, question: &str, rows: &[(&str, &str)], ticked: &[usize]) -> Result<Vec<usize>> {
        keep_cursor();
        let items = rows.iter().enumerate().map(|(at, (name, about))| (row(name, about), ticked.contains(&at)));
        let prompt = format!("{question} (Space ticks, a ticks all, Enter goes on)");
        answered(MultiSelect::with_theme(&Plain).with_prompt(prompt).items_checked(items).report(false).interact_opt())
    }

    /// Has the user pick from many `rows`, one at a time, in a list that narrows as they type.
    pub fn pick_with_filter(&self, heading: &str, rows: &[(&str, &str)]) -> Result<Vec<usize>> {
        keep_cursor();
        self.aside(&[(BOLD, heading)]);
        let mut picked: Vec<usize> = Vec::new();
        loop {
            let left: Vec<_> = (0..rows.len()).filter(|at| !picked.contains(at)).collect();
            if left.is_empty() {
                return Ok(picked);
            }
            let mut items: Vec<_> = left.iter().map(|at| row(rows[*at].0, rows[*at].1)).collect();
            items.push("(all of them)".to_owned());
            // Once something is picked, going on is the first row, so that one more Enter does it.
            let go_on = usize::from(!picked.is_empty());
            let names = text::join(picked.iter().map(|at| rows[*at].0), ", ");
            items.splice(..0, (go_on > 0).then(|| row(&format!("(go on with {names})"), "")));
            let prompt = if go_on > 0 { "Enter goes on, or pick another:" } else { "Type to filter, then Enter:" };
            let list = FuzzySelect::with_theme(&Plain).with_prompt(prompt).items(&items).default(0);
            match answered(list.max_length(MAX_ROWS).report(false).interact_opt())?.checked_sub(go_on) {
                None => return Ok(picked),
                Some(at) if at == left.len() => picked.extend(left),
                Some(at) => picked.push(left[at]),
            }
        }
    }
}
