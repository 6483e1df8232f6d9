//! Questions that the person at the terminal answers from a list, with the arrow keys.

use console::{Key, Term};
use dialoguer::MultiSelect;

use super::prompt::no_answer;
use super::theme::Plain;
use super::{BOLD, Ui, filter, screen};
use crate::error::Result;
use crate::text::{self, escape};

/// The columns that a list puts before each row.
const MARGIN: usize = 8;
/// The most rows of a filtered list that show at once.
const MAX_ROWS: usize = 12;
const CTRL_U: char = '\x15';
const CTRL_W: char = '\x17';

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
        // A key that comes while the list is drawn would be echoed into it.
        #[cfg(unix)]
        let _no_echo = super::echo::NoEcho::for_keys();
        let mut picked = Vec::new();
        while picked.len() < rows.len() {
            let answer = pick_one(rows, &picked);
            screen::clear_band();
            match answer? {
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
fn offers(rows: &[(&str, &str)], picked: &[usize], typed: &str) -> Vec<(Pick, String)> {
    let found = filter::matches(rows, typed).into_iter().filter(|found| !picked.contains(&found.position));
    let mut offers: Vec<_> =
        found.map(|it| (Pick::Row(it.position), format!("{}  {}", rows[it.position].0, it.description))).collect();
    if typed.trim().is_empty() {
        offers.push((Pick::All, "(all of them)".to_owned()));
        if !picked.is_empty() {
            let names = text::join(picked.iter().map(|position| rows[*position].0), ", ");
            offers.insert(0, (Pick::GoOn, format!("(go on with {names})")));
        }
    }
    offers
}

/// Draws the filtered list, and reads keys until Enter takes one of its lines. Escape leaves it with no answer.
fn pick_one(rows: &[(&str, &str)], picked: &[usize]) -> Result<Pick> {
    let prompt = if picked.is_empty() { "Type to filter, then Enter:" } else { "Enter goes on, or pick another:" };
    let (terminal, mut typed, mut selected) = (Term::stderr(), String::new(), 0_usize);
    // The heading, the prompt, the count and the cursor each take a row.
    let height = usize::from(terminal.size().0).saturating_sub(4).clamp(1, MAX_ROWS);
    while terminal.is_term() {
        let offers = offers(rows, picked, &typed);
        let first = selected / height * height;
        let shown = offers.iter().enumerate().skip(first).take(height);
        let mut lines = vec![format!("{prompt} {typed}")];
        lines.extend(shown.map(|(at, (_, line))| format!("{} {line}", if at == selected { '>' } else { ' ' })));
        match offers.len().saturating_sub(first + height) {
            _ if offers.is_empty() => lines.push("  (nothing matches)".to_owned()),
            0 => {}
            more => lines.push(format!("  ({more} more below)")),
        }
        screen::draw_band(&lines);
        let last = offers.len().saturating_sub(1);
        selected = match terminal.read_key()? {
            Key::Escape => break,
            Key::Enter if !offers.is_empty() => return Ok(offers[selected].0),
            Key::ArrowDown | Key::Tab if selected == last => 0,
            Key::ArrowDown | Key::Tab => selected + 1,
            Key::ArrowUp | Key::BackTab => selected.checked_sub(1).unwrap_or(last),
            Key::Backspace => typed.pop().map_or(selected, |_| 0),
            Key::Char(CTRL_U) => {
                typed.clear();
                0
            }
            Key::Char(CTRL_W) => {
                typed.truncate(typed.trim_end().rfind(' ').map_or(0, |space| space + 1));
                0
            }
            Key::Char(character) if !character.is_control() => {
                typed.push(character);
                0
            }
            _ => selected,
        };
    }
    Err(no_answer())
}
