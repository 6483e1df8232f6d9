//! All output. Results go to stdout and progress to stderr, and every line is escaped on its way
//! out, so that text from a pack stays text.

use std::io::Write;
use std::sync::{Mutex, OnceLock};

use anstyle::{AnsiColor, Style};
use indicatif::{ProgressBar, ProgressStyle};
use serde::Serialize;
use serde_json::{Value, json};

use crate::sys::process::locked;
use crate::sys::text::{self, escape};
use crate::sys::{Error, Progress, Result};

pub const PLAIN: Style = Style::new();
pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const GOOD: Style = AnsiColor::Green.on_default();
pub const CAUTION: Style = AnsiColor::Yellow.on_default();
pub const BAD: Style = AnsiColor::Red.on_default();

/// A piece of text and how to show it.
pub type Cell = (Style, String);

pub fn plain(text: impl ToString) -> Cell {
    (PLAIN, text.to_string())
}

pub struct Ui {
    pub json: bool,
    bar: Mutex<Option<ProgressBar>>,
    /// How many live rows are on the screen, below all else.
    band: Mutex<usize>,
    /// The first failure to write a result.
    lost_output: OnceLock<std::io::Error>,
}

fn paint(cells: &[(Style, impl AsRef<str>)]) -> String {
    cells.iter().map(|(style, text)| format!("{style}{}{style:#}", escape(text.as_ref()))).collect::<String>() + "\n"
}

impl Ui {
    pub fn new(json: bool) -> Self {
        Self { json, bar: Mutex::default(), band: Mutex::default(), lost_output: OnceLock::new() }
    }

    /// A closed pipe is the reader's choice, not a failure.
    fn written(&self, result: std::io::Result<()>) {
        result
            .err()
            .filter(|error| error.kind() != std::io::ErrorKind::BrokenPipe)
            .into_iter()
            .for_each(|error| _ = self.lost_output.set(error));
    }

    /// A line of the result.
    pub fn out(&self, cells: &[(Style, impl AsRef<str>)]) {
        if !self.json {
            self.written(anstream::stdout().write_all(paint(cells).as_bytes()));
        }
    }

    pub fn line(&self, text: impl AsRef<str>) {
        self.out(&[(PLAIN, text)]);
    }

    /// A result of many lines that people wrote, in one write.
    pub fn text(&self, lines: &str) {
        self.raw(format!("{}\n", text::printable(lines)).as_bytes());
    }

    /// The same, with styles.
    pub fn lines(&self, lines: &[Vec<Cell>]) {
        let paint = |(style, cell): &Cell| format!("{style}{}{style:#}", text::one_line(cell));
        let painted: String = lines.iter().map(|cells| cells.iter().map(paint).collect::<String>() + "\n").collect();
        self.written(anstream::stdout().write_all(painted.as_bytes()));
    }

    /// Puts on record what `--yes` has approved.
    pub fn approval(&self, item: &str) {
        let line = [(PLAIN, format!("approved: {item}"))];
        if self.json { self.aside(&line) } else { self.out(&line) }
    }

    /// A line that is not part of the result.
    pub fn aside(&self, cells: &[(Style, impl AsRef<str>)]) {
        self.without_band(|| _ = anstream::stderr().write_all(paint(cells).as_bytes()));
    }

    /// Clears the band, and keeps it off the screen while `write` has that.
    pub fn without_band<T>(&self, write: impl FnOnce() -> T) -> T {
        let mut drawn = locked(&self.band);
        if *drawn > 0 {
            let _ = console::Term::stderr().clear_last_lines(std::mem::take(&mut drawn));
        }
        write()
    }

    /// Each row is cut to the window, since one that wrapped could not be taken back.
    pub fn draw_band(&self, rows: &[String]) {
        // A question may hold the screen, and its asker must still hear of Ctrl-C from this thread.
        let Ok(mut drawn) = self.band.try_lock() else { return };
        let screen = console::Term::buffered_stderr();
        let (height, width) = screen.size();
        let rows = &rows[..rows.len().min(usize::from(height).saturating_sub(1))];
        let _ = screen.clear_last_lines(std::mem::replace(&mut drawn, rows.len()));
        for row in rows {
            let _ = screen.write_line(&console::truncate_str(&escape(row), usize::from(width).saturating_sub(1), "…"));
        }
        let _ = screen.flush();
    }

    /// Text of our own that is meant for a file or another program.
    pub fn raw(&self, bytes: &[u8]) {
        self.written(std::io::stdout().write_all(bytes));
    }

    /// Lines up the rows in columns.
    pub fn table(&self, rows: &[Vec<Cell>]) {
        let width = |(_, text): &Cell| console::measure_text_width(&escape(text));
        let columns = rows.iter().map(Vec::len).max().unwrap_or(0);
        // A row's last cell runs on, so it widens no column.
        let widths: Vec<_> = (0..columns)
            .map(|column| {
                rows.iter().filter(|row| column + 1 < row.len()).map(|row| width(&row[column])).max().unwrap_or(0)
            })
            .collect();
        for row in rows {
            let last = row.iter().rposition(|(_, text)| !text.is_empty()).unwrap_or(0);
            let gap = |column: usize, cell| {
                plain(" ".repeat(if column < last { widths[column] + 2 - width(cell) } else { 0 }))
            };
            self.out(
                &row.iter()
                    .enumerate()
                    .flat_map(|(column, cell)| [cell.clone(), gap(column, cell)])
                    .collect::<Vec<_>>(),
            );
        }
    }

    /// With `--json`, prints `result`'s fields after `ok`. Returns the exit code.
    pub fn finish(&self, ok: bool, result: &impl Serialize) -> Result<u8> {
        if self.json {
            let mut document = json!({ "ok": ok });
            if let (Value::Object(document), Value::Object(fields)) = (&mut document, serde_json::to_value(result)?) {
                document.extend(fields);
            }
            self.document(&document)?;
        }
        Ok(u8::from(!ok))
    }

    /// Prints one JSON document.
    pub fn document(&self, document: &impl Serialize) -> Result<()> {
        // JSON leaves DEL, the C1 controls and the bidirectional marks bare, and a terminal may act on them.
        let is_bare = |character: char| character > '~' && text::is_hidden(character);
        let spell = |character: char| match is_bare(character) {
            true => character.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")).collect(),
            false => character.to_string(),
        };
        let text = serde_json::to_string_pretty(document)? + "\n";
        self.raw(if text.contains(is_bare) { text.chars().map(spell).collect() } else { text }.as_bytes());
        Ok(())
    }

    /// A result that could not be written is a failure too.
    pub fn settle(&self, outcome: Result<u8>) -> Result<u8> {
        let code = outcome?;
        self.lost_output.get().map_or(Ok(code), |why| Err(Error::failed("cannot write the result").cause(why)))
    }

    pub fn error(&self, error: &Error) {
        self.aside(&[(BAD.bold(), "error: "), (PLAIN, &*error.message)]);
        error.causes.iter().for_each(|cause| self.aside(&[(PLAIN, "  "), (PLAIN, &**cause)]));
        error.hints.iter().for_each(|hint| self.hint(hint));
        let _ = self.finish(false, &json!({ "error": error }));
    }

    pub fn hint(&self, hint: &str) {
        self.aside(&[(AnsiColor::Cyan.on_default().bold(), "hint: "), (PLAIN, hint)]);
    }
}

impl Progress for Ui {
    fn status(&self, verb: &str, message: &str) {
        self.aside(&[(GOOD.bold(), &*format!("{verb:>12} ")), (PLAIN, message)]);
    }

    fn warn(&self, message: &str) {
        self.aside(&[(CAUTION.bold(), "warning: "), (PLAIN, message)]);
    }

    /// The bar draws itself only on a terminal.
    fn received(&self, bytes: u64, total: Option<u64>) {
        let new_bar = || {
            let template = if total.is_some() {
                "   Receiving [{bar:30}] {bytes}/{total_bytes}, {bytes_per_sec}"
            } else {
                "   Receiving {spinner} {bytes}, {elapsed}"
            };
            let style = ProgressStyle::with_template(template)
                .unwrap_or_else(|_| ProgressStyle::default_bar())
                .progress_chars("=> ");
            total.map_or_else(ProgressBar::no_length, ProgressBar::new).with_style(style)
        };
        let mut bar = locked(&self.bar);
        let bar = bar.get_or_insert_with(new_bar);
        bar.set_position(bytes);
        bar.tick();
    }

    fn fetch_ended(&self) {
        locked(&self.bar).take().iter().for_each(ProgressBar::finish_and_clear);
    }
}
