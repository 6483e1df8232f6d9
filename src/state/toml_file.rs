//! Reading the TOML files that people write. Each may state its `format`.

use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::error::{Code, Error, Result};
use crate::files::stored;
use crate::text;

const FORMAT: u32 = 1;

/// Parses the file `name`, and returns its text too. A newer format is refused, whatever else is wrong with it.
pub fn read_toml<T: DeserializeOwned>(name: &str, bytes: &[u8]) -> Result<(T, String)> {
    let text = text::decode(name, bytes).map_err(|error| error.code(Code::MalformedConfig))?.into_owned();
    let parsed = toml::from_str(&text);
    check(name, &text, parsed.as_ref().err())?;
    Ok((parsed?, text))
}

/// Fails if `text` states a newer format, or else with the `fault` that parsing it has met.
fn check(name: &str, text: &str, fault: Option<&toml::de::Error>) -> Result<()> {
    #[derive(Deserialize)]
    struct Header {
        format: u32,
    }
    // Most files state no format, and are spared a second parse.
    let may_be_newer = fault.is_some() || text.lines().any(|line| line.trim_start().starts_with("format"));
    if may_be_newer
        && let Ok(Header { format }) = toml::from_str(text)
        && format > FORMAT
    {
        return Err(stored::newer_format(name.as_ref(), format, FORMAT));
    }
    if let Some(fault) = fault {
        return Err(malformed(name, text::line_at(text, fault.span().map_or(0, |span| span.start)), fault.message()));
    }
    tracing::trace!(file = name, "read");
    Ok(())
}

pub(super) fn malformed(name: &str, line: usize, why: &str) -> Error {
    Error::at(Code::MalformedConfig, name, line, why).hint("fix that line")
}
