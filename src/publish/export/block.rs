//! The marked block that an export keeps in a file of the user's, such as `AGENTS.md`.

use std::path::Path;

use crate::error::Result;
use crate::{files, text};

const BEGIN: &str = "<!-- Written by `pack export`, up to the next such line. -->";
const END: &str = "<!-- End of `pack export`. -->";

/// Makes our block in `file` hold `text`, or with none takes it out. Returns whether the file has one.
pub fn set(file: &Path, text: &str) -> Result<bool> {
    // Not decoded, since all but the block must be written back byte for byte.
    let old = files::optional(fs_err::read_to_string(file))?.unwrap_or_default();
    let newline = text::newline(&old);
    let block = format!("{BEGIN}\n\n{}\n{END}\n", text.replace(END, "")).replace('\n', newline);
    let ours = old.split_once(BEGIN).and_then(|(before, rest)| Some((before, rest.split_once(END)?.1)));
    let new = match ours.map(|(before, after)| (before, after.strip_prefix(newline).unwrap_or(after))) {
        Some((before, after)) if text.is_empty() => {
            format!("{}{after}", before.strip_suffix(newline).unwrap_or(before))
        }
        Some((before, after)) => format!("{before}{block}{after}"),
        None if text.is_empty() => return Ok(false),
        None => format!("{old}{}{block}", if old.is_empty() { "" } else { newline }),
    };
    if new.is_empty() {
        fs_err::remove_file(file)?
    } else {
        files::replace(file, new)?
    }
    Ok(!text.is_empty())
}
