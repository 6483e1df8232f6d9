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
    let description = text::join(description.split_whitespace(), " ");
    console::truncate_str(escape(&format!("{name}  {description}")).trim_end(), room, "…").into_owned()
}

/// A list hides the cursor, and Ctrl-C would leave it so.
fn keep_cursor() {
    #[cfg(unix)]
    crate::process::on_fatal_signal(|| _ = Term::stderr().show_cursor());
}

impl Ui {
    /// Has the user tick some of `rows`, each a name and a description. Those at `ticked` start so.
    pub fn tick(&self, question: &str, rows: &[(&str, &str)], ticked: &[usize]) -> Result<Vec<usize>> {
        keep_cursor();
        let items = rows.iter().enumerate().map(|(at, (name, about))| (row(name, about), ticked.contains(&at)));
        let prompt = format!("{question} (Space ticks, a ticks all, Enter goes on)");
        let list = MultiSelect::with_theme(&Plain).with_prompt(prompt).items_checked(items);
        list.report(false).interact_opt()?.ok_or_else(no_answer)
    }

    /// Has the user pick from many `rows`, one at a time, in a list that narrows as they type.
    pub fn pick_with_filter(&self, heading: &str, rows: &[(&str, &str)]) -> Result<Vec<usize>> {
        self.aside(&[(BOLD, heading)]);
        keep_cursor();
        // A key that comes while the list is drawn would be echoed into it.
        #[cfg(unix)]
        let _no_echo = super::echo::NoEcho::for_keys();
        let mut picked = Vec::new();
        while picked.len() < rows.len() {
            match pick_one(rows, &picked)? {
                Pick::GoOn => break,
                Pick::All => picked = (0..rows.len()).collect(),
                Pick::Row(position) => picked.push(position),
            }
        }
        Ok(picked)
    }
}

/// What a line of the filtered list stands for.
#[derive(Clone, Copy)]
enum Pick {
    GoOn,
    Row(usize),
    All,
}

/// The lines of the filtered list. Once something is picked, going on is the first, so that one more Enter does it.
fn offers(rows: &[(&str, &str)], picked: &[usize]) -> Vec<(Pick, String)> {
    let names = text::join(picked.iter().map(|position| rows[*position].0), ", ");
    let go_on = (!picked.is_empty()).then(|| (Pick::GoOn, row(&format!("(go on with {names})"), "")));
    let left = rows.iter().enumerate().filter(|(position, _)| !picked.contains(position));
    let left = left.map(|(position, (name, description))| (Pick::Row(position), row(name, description)));
    go_on.into_iter().chain(left).chain([(Pick::All, "(all of them)".to_owned())]).collect()
}

/// Shows the filtered list until Enter takes one of its lines. Escape leaves it with no answer.
fn pick_one(rows: &[(&str, &str)], picked: &[usize]) -> Result<Pick> {
    // `FuzzySelect` would wait for ever.
    if !Term::stderr().is_term() {
        return Err(no_answer());
    }
    let prompt = if picked.is_empty() { "Type to filter, then Enter:" } else { "Enter goes on, or pick another:" };
    let (picks, lines): (Vec<_>, Vec<_>) = offers(rows, picked).into_iter().unzip();
    let list = FuzzySelect::with_theme(&Plain).with_prompt(prompt).items(lines).default(0).max_length(MAX_ROWS);
    list.report(false).interact_opt()?.map(|position| picks[position]).ok_or_else(no_answer)
}
