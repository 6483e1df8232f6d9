//! Reading the TOML files that people write. Each may state its `format`.

use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::error::{Code, Error, Result};
use crate::files::stored;
use crate::text;

const FORMAT: u32 = 1;

/// Parses the file `name`, and returns its text too. A newer format is refused, whatever else is wrong with it.
pub fn read_toml<T: DeserializeOwned>(name: &str, bytes: &[u8]) -> Result<(T, String)> {
    #[derive(Deserialize)]
    struct Header {
        format: u32,
    }
    let text = text::decode(name, bytes).map_err(|error| error.code(Code::MalformedConfig))?;
    let parsed = toml::from_str(&text);
    // Most files state no format, and are spared a second parse.
    let may_be_newer = parsed.is_err() || text.lines().any(|line| line.trim_start().starts_with("format"));
    if may_be_newer
        && let Ok(Header { format }) = toml::from_str(&text)
        && format > FORMAT
    {
        return Err(stored::newer_format(name.as_ref(), format, FORMAT));
    }
    let line_of = |error: &toml::de::Error| text::line_at(&*text, error.span().map_or(0, |span| span.start));
    let value = parsed.map_err(|error| malformed(name, line_of(&error), error.message()))?;
    tracing::trace!(file = name, "read");
    Ok((value, text.into_owned()))
}

pub(super) fn malformed(name: &str, line: usize, why: &str) -> Error {
    Error::at(Code::MalformedConfig, name, line, why).hint("fix that line")
}
