//! All output but what agents read. Results go to stdout and progress to stderr. Every line is escaped on its way
//! out, so that text from a pack cannot drive the terminal.

#[cfg(unix)]
mod echo;
mod layout;
mod lists;
mod prompt;
pub mod screen;
mod style;
mod theme;

use std::borrow::Cow;
use std::io::Write;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, OnceLock};

use anstyle::{AnsiColor, Style};
use console::Term;
use serde::Serialize;
use serde_json::{Value, json};

pub use self::style::{BAD, BOLD, CAUTION, Cell, DIM, GOOD, PLAIN, plain};
use crate::error::{Error, Result};
use crate::sys::Progress;
use crate::text::{self, escape};
use crate::threads::locked;

/// The width that reports are laid out for, whatever the window's.
pub const PAGE_WIDTH: usize = 80;
/// What stands before each item that `--yes` has approved.
pub const APPROVED: &str = "approved: ";
/// Where the message of a status line starts.
const STATUS_COLUMN: usize = 13;

/// The command line's output, and its questions.
pub struct Ui {
    /// Whether stdout gets one JSON document in place of text.
    pub json: bool,
    /// Whether reports are shown whole, with nothing folded.
    pub verbose: bool,
    /// Held while the band of live rows must stay off the screen.
    band_paused: Mutex<()>,
    /// Keeps the band off the screen while a crew waits for an answer, and lets other lines through.
    pub is_asking: AtomicBool,
    /// The first failure to write a result.
    lost_output: OnceLock<std::io::Error>,
}

/// Joins cells into one line with ANSI styles, after passing the text of each through `clean`.
fn paint(cells: &[(Style, impl AsRef<str>)], clean: fn(&str) -> Cow<'_, str>) -> String {
    cells.iter().map(|(style, text)| format!("{style}{}{style:#}", clean(text.as_ref()))).collect()
}

/// Escapes DEL, the C1 controls and the bidirectional marks. JSON leaves them bare, and a terminal may act on them.
fn escape_json(json: String) -> String {
    let is_bare = |character: char| character > '~' && text::is_hidden(character);
    let spell = |character: char| match is_bare(character) {
        true => character.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")).collect(),
        false => character.to_string(),
    };
    if json.contains(is_bare) { json.chars().map(spell).collect() } else { json }
}

/// The width of `stream`, if it is a terminal that states one.
fn window(stream: &Term) -> Option<usize> {
    stream.size_checked().map(|(_, columns)| columns.into())
}

/// Wraps a painted line to `stream`'s width, and ends it. Continuation lines start at `column`.
fn fit(line: &str, stream: &Term, column: Option<usize>) -> String {
    window(stream).map_or_else(|| line.to_owned(), |window| layout::wrap(line, window, column)) + "\n"
}

/// Wraps a line to `PAGE_WIDTH` even where `stream` is no terminal, and ends it. Later rows start at `column`.
fn fit_page(cells: &[Cell], stream: &Term, column: usize) -> String {
    let (width, indent) = (window(stream).unwrap_or(PAGE_WIDTH).min(PAGE_WIDTH), " ".repeat(column));
    let options = textwrap::Options::new(width)
        .subsequent_indent(&indent)
        .word_separator(textwrap::WordSeparator::AsciiSpace)
        .word_splitter(textwrap::WordSplitter::NoHyphenation);
    textwrap::fill(&paint(cells, escape), options) + "\n"
}

/// How many rows `line` takes in a window of `PAGE_WIDTH`.
pub fn rows_on_page(line: &str) -> usize {
    layout::rows(&escape(line), PAGE_WIDTH)
}

impl Ui {
    pub fn new(json: bool) -> Self {
        Self {
            json,
            verbose: false,
            band_paused: Mutex::default(),
            is_asking: AtomicBool::default(),
            lost_output: OnceLock::new(),
        }
    }

    /// Remembers a failure to write to stdout. A closed pipe is the reader's choice, not a failure.
    fn written(&self, result: std::io::Result<()>) {
        if let Err(error) = result
            && error.kind() != std::io::ErrorKind::BrokenPipe
        {
            let _ = self.lost_output.set(error);
        }
    }

    /// Writes painted lines to stdout, unless that is kept for JSON.
    fn show(&self, painted: &str) {
        if !self.json {
            self.written(anstream::stdout().write_all(painted.as_bytes()));
        }
    }

    /// Prints a line of the result.
    pub fn out(&self, cells: &[(Style, impl AsRef<str>)]) {
        self.show(&fit(&paint(cells, escape), &Term::stdout(), None));
    }

    /// Prints a line of the result that is never wrapped: a line of a file, or one to copy.
    pub fn verbatim(&self, cells: &[(Style, impl AsRef<str>)]) {
        self.show(&(paint(cells, escape) + "\n"));
    }

    /// Prints a line of the result that fits a page, in a log too. Its later rows start at `column`.
    pub fn paged(&self, cells: &[Cell], column: usize) {
        self.show(&fit_page(cells, &Term::stdout(), column));
    }

    /// Like `paged`, on stderr.
    pub fn aside_paged(&self, cells: &[Cell], column: usize) {
        self.tell(&fit_page(cells, &Term::stderr(), column));
    }

    /// Prints a line of the result with no style.
    pub fn line(&self, text: impl AsRef<str>) {
        self.out(&[(PLAIN, text)]);
    }

    /// Prints many lines that people wrote, in one write.
    pub fn text(&self, lines: &str) {
        self.raw(format!("{}\n", text::printable(lines)).as_bytes());
    }

    /// Prints many styled lines that people wrote, in one write.
    pub fn lines(&self, lines: &[Vec<Cell>]) {
        let stdout = Term::stdout();
        self.show(&lines.iter().map(|cells| fit(&paint(cells, text::one_line), &stdout, None)).collect::<String>());
    }

    /// Prints an item that `--yes` has approved.
    pub fn approval(&self, item: &str) {
        let line = [(PLAIN, format!("{APPROVED}{}", text::show_blanks(item)))];
        if self.json { self.aside(&line) } else { self.out(&line) }
    }

    /// Prints a line that is not part of the result, on stderr.
    pub fn aside(&self, cells: &[(Style, impl AsRef<str>)]) {
        self.tell(&fit(&paint(cells, escape), &Term::stderr(), None));
    }

    /// Like `aside`, for a line to copy, which is never wrapped.
    pub fn aside_whole(&self, line: &str) {
        self.tell(&format!("{}\n", escape(line)));
    }

    /// Whether these lines would take more rows of stderr than the window has.
    pub fn overflows<'a>(&self, lines: impl Iterator<Item = &'a str>) -> bool {
        Term::stderr().size_checked().is_some_and(|(height, width)| {
            lines.map(|line| layout::rows(&escape(line), width.into())).sum::<usize>() > height.into()
        })
    }

    /// Writes painted lines to stderr.
    fn tell(&self, painted: &str) {
        self.without_band(|| screen::print(painted));
    }

    /// Clears the band of live rows, and keeps it off the screen while `write` runs.
    pub fn without_band<T>(&self, write: impl FnOnce() -> T) -> T {
        let _paused = locked(&self.band_paused);
        screen::clear_band();
        write()
    }

    /// Redraws the band of live rows, such as a crew's progress, unless it is paused.
    pub fn draw_band(&self, rows: &[String]) {
        // Waiting here would keep the calling thread from noticing Ctrl-C while a question is open.
        if let Ok(_drawing) = self.band_paused.try_lock()
            && !self.is_asking.load(Ordering::SeqCst)
        {
            screen::draw_band(rows);
        }
    }

    /// Writes to stdout unescaped. It is for text of our own that is meant for a file or another program.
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
            self.finish_json(ok, serde_json::to_value(result)?)?;
        }
        Ok(u8::from(!ok))
    }

    fn finish_json(&self, ok: bool, result: Value) -> Result<()> {
        let mut document = serde_json::Map::from_iter([("ok".to_owned(), ok.into())]);
        if let Value::Object(fields) = result {
            document.extend(fields);
        }
        self.document(&document)
    }

    /// Prints one JSON document.
    pub fn document(&self, document: &impl Serialize) -> Result<()> {
        self.raw(escape_json(serde_json::to_string_pretty(document)? + "\n").as_bytes());
        Ok(())
    }

    /// Turns a command's success into a failure if its result could not be written.
    pub fn flush_outcome(&self, outcome: Result<u8>) -> Result<u8> {
        let code = outcome?;
        self.lost_output.get().map_or(Ok(code), |why| Err(Error::failed("cannot write the result").cause(why)))
    }

    /// Prints an error with its causes and hints, and with `--json` as the document too.
    pub fn error(&self, error: &Error) {
        self.aside(&[(BAD.bold(), "error: "), (PLAIN, &*error.message)]);
        for cause in &error.causes {
            self.aside(&[(PLAIN, "  "), (PLAIN, &**cause)]);
        }
        for hint in &error.hints {
            self.hint(hint);
        }
        let _ = self.finish(false, &json!({ "error": error }));
    }

    /// Prints advice on what to do next.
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

    fn received(&self, bytes: u64, total: Option<u64>) {
        screen::draw_bar(bytes, total);
    }

    fn fetch_ended(&self) {
        screen::clear_bar();
    }
}
