//! Text: decoding what people save, escaping what is shown, and wording messages.

pub mod conflict;
mod encoding;
mod escaping;
mod matching;
mod phrases;
mod shell;

pub use self::encoding::{BOM, decode, decode_lossy, line_at, newline, strip_bom};
pub use self::escaping::{escape, is_hidden, one_line, printable, show_blanks};
pub use self::matching::{has, is_like, nearest};
pub use self::phrases::{count, in_words, join, list, shorten, some_of};
pub use self::shell::{shell_line, shell_quote};
