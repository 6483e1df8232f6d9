//! All output but prompts and what agents read. Results go to stdout and progress to stderr, and every line is escaped
//! on its way out, so that text from a pack stays text.

use std::borrow::Cow;
use std::io::Write;
use std::sync::{Mutex, OnceLock};

use anstyle::{AnsiColor, Style};
use console::Term;
use indicatif::{ProgressBar, ProgressStyle};
use serde::Serialize;
use serde_json::{Value, json};

use super::layout;
use crate::error::{Error, Result};
use crate::sys::Progress;
use crate::text::{self, escape};
use crate::threads::locked;

pub const PLAIN: Style = Style::new();
pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const GOOD: Style = AnsiColor::Green.on_default();
pub const CAUTION: Style = AnsiColor::Yellow.on_default();
pub const BAD: Style = AnsiColor::Red.on_default();

const WIDEST_ROW: usize = 120;
/// Where the message of a status line starts.
const STATUS_COLUMN: usize = 13;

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

fn paint(cells: &[(Style, impl AsRef<str>)], clean: fn(&str) -> Cow<'_, str>) -> String {
    cells.iter().map(|(style, text)| format!("{style}{}{style:#}", clean(text.as_ref()))).collect()
}

/// The columns of a terminal that states them.
fn window(stream: &Term) -> Option<usize> {
    stream.size_checked().map(|(_, columns)| columns.into())
}

/// `column` is where the line goes on if `stream` is too narrow for it.
pub(super) fn fit(line: &str, stream: &Term, column: Option<usize>) -> String {
    window(stream).map_or_else(|| line.to_owned(), |window| layout::wrap(line, window, column)) + "\n"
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

    fn show(&self, painted: &str) {
        if !self.json {
            self.written(anstream::stdout().write_all(painted.as_bytes()));
        }
    }

    /// A line of the result.
    pub fn out(&self, cells: &[(Style, impl AsRef<str>)]) {
        self.show(&fit(&paint(cells, escape), &Term::stdout(), None));
    }

    /// The same, never wrapped: a line of a file, or one to copy.
    pub fn verbatim(&self, cells: &[(Style, impl AsRef<str>)]) {
        self.show(&(paint(cells, escape) + "\n"));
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
        let stdout = Term::stdout();
        self.show(&lines.iter().map(|cells| fit(&paint(cells, text::one_line), &stdout, None)).collect::<String>());
    }

    /// Puts on record what `--yes` has approved.
    pub fn approval(&self, item: &str) {
        let line = [(PLAIN, format!("approved: {}", text::show_blanks(item)))];
        if self.json { self.aside(&line) } else { self.out(&line) }
    }

    /// A line that is not part of the result.
    pub fn aside(&self, cells: &[(Style, impl AsRef<str>)]) {
        self.tell(&fit(&paint(cells, escape), &Term::stderr(), None));
    }

    /// The same, cut to the window.
    pub fn aside_cut(&self, cells: &[Cell]) {
        let room = window(&Term::stderr()).unwrap_or(WIDEST_ROW).min(WIDEST_ROW);
        self.tell(&format!("{}\n", console::truncate_str(&paint(cells, escape), room, "…")));
    }

    /// Whether these asides would take more rows than the window has.
    pub fn overflows<'a>(&self, lines: impl Iterator<Item = &'a str>) -> bool {
        let screen = Term::stderr();
        let Some((height, width)) = screen.size_checked() else { return false };
        let wrapped: String = lines.map(|line| fit(&escape(line), &screen, None)).collect();
        wrapped.lines().map(|row| console::measure_text_width(row).div_ceil(width.into())).sum::<usize>()
            > height.into()
    }

    fn tell(&self, painted: &str) {
        self.without_band(|| _ = anstream::stderr().write_all(painted.as_bytes()));
    }

    /// Clears the band, and keeps it off the screen while `write` has that.
    pub fn without_band<T>(&self, write: impl FnOnce() -> T) -> T {
        let mut drawn = locked(&self.band);
        if *drawn > 0 {
            let _ = Term::stderr().clear_last_lines(std::mem::take(&mut drawn));
        }
        write()
    }

    /// Each row is cut to the window, since one that wrapped could not be taken back.
    pub fn draw_band(&self, rows: &[String]) {
        // A question may hold the screen, and its asker must still hear of Ctrl-C from this thread.
        let Ok(mut drawn) = self.band.try_lock() else { return };
        let screen = Term::buffered_stderr();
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

    /// Lines up the rows in columns, under `titles` if there are any.
    pub fn table(&self, titles: &[&str], rows: &[Vec<Cell>]) {
        let stdout = Term::stdout();
        let lines = layout::table(titles, rows, window(&stdout));
        self.show(
            &lines.iter().map(|(cells, column)| fit(&paint(cells, escape), &stdout, *column)).collect::<String>(),
        );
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
        let line = paint(&[(AnsiColor::Cyan.on_default().bold(), "hint: "), (PLAIN, hint)], escape);
        // A hint that ends in a command to paste is left whole.
        self.tell(&if hint.contains("run: ") { line + "\n" } else { fit(&line, &Term::stderr(), None) });
    }
}

impl Progress for Ui {
    fn status(&self, verb: &str, message: &str) {
        let line =
            paint(&[(GOOD.bold(), &*format!("{:>STATUS_COLUMN$}", format!("{verb} "))), (PLAIN, message)], escape);
        self.tell(&fit(&line, &Term::stderr(), Some(STATUS_COLUMN)));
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
