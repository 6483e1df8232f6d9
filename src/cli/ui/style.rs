//! The styles of output, and text that carries one.

use anstyle::{AnsiColor, Style};

pub const PLAIN: Style = Style::new();
pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const GOOD: Style = AnsiColor::Green.on_default();
pub const CAUTION: Style = AnsiColor::Yellow.on_default();
pub const BAD: Style = AnsiColor::Red.on_default();

/// A piece of text and how to show it.
pub type Cell = (Style, String);

/// A cell with no style.
pub fn plain(text: impl ToString) -> Cell {
    (PLAIN, text.to_string())
}
