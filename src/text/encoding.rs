//! Text as people save it: encodings, byte-order marks and lines.

use std::borrow::Cow;
use std::fmt::Display;

use crate::error::{Code, Error, Result};

/// The byte-order mark, which some Windows editors put at the start of a file.
pub const BOM: &str = "\u{feff}";

pub fn strip_bom(text: &str) -> &str {
    text.strip_prefix(BOM).unwrap_or(text)
}

/// The text of a file that a person saved: UTF-8, or UTF-16 with a byte-order mark. The mark is dropped.
///
/// This is the one decoder. `name` is how the file is called in the error, which gives the line of the first bad byte.
pub fn decode(name: impl Display, bytes: &[u8]) -> Result<Cow<'_, str>> {
    let (encoding, mark) = encoding_rs::Encoding::for_bom(bytes).unwrap_or((encoding_rs::UTF_8, 0));
    // This form makes no copy of a file that is not text, which may be a large binary.
    encoding.decode_without_bom_handling_and_without_replacement(&bytes[mark..]).ok_or_else(|| {
        let line = line_at(bytes, encoding_rs::Encoding::utf8_valid_up_to(bytes));
        Error::at(Code::Failed, name, line, "this is not UTF-8 text").hint("save the file as UTF-8")
    })
}

/// Like `decode`, for text that must be read whatever it holds. A bad byte becomes U+FFFD.
pub fn decode_lossy(bytes: &[u8]) -> Cow<'_, str> {
    encoding_rs::UTF_8.decode(bytes).0
}

/// The line, counted from 1, that holds the byte at `offset`.
pub fn line_at(text: impl AsRef<[u8]>, offset: usize) -> usize {
    1 + text.as_ref().iter().take(offset).filter(|byte| **byte == b'\n').count()
}

/// The line ending that most of `text` uses.
pub fn newline(text: &str) -> &'static str {
    if text.matches("\r\n").count() * 2 > text.matches('\n').count() { "\r\n" } else { "\n" }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn decodes_what_windows_saves() {
        assert_eq!(decode("a", b"\xef\xbb\xbfhi").unwrap(), "hi");
        assert_eq!(decode("a", b"\xff\xfeh\0i\0").unwrap(), "hi");
        assert_eq!(decode("a", b"ok\ncaf\xe9").unwrap_err().message, "a:2: this is not UTF-8 text");
    }
}
