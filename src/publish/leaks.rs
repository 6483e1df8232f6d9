//! Files that must never be published: private keys and `.env`.

use crate::bundle::Tree;
use crate::error::Result;
use crate::manifest::{Level, Problems};

const MAX_SCANNED_BYTES: u64 = 16 << 20;
const HARMLESS_ENDINGS: [&str; 4] = [".example", ".sample", ".template", ".dist"];
const ADVICE: &str = "move it out of the pack, or have git ignore it";

/// Adds a problem for each such file in `tree`.
pub fn find(tree: &Tree, problems: &mut Problems) -> Result<()> {
    // The body that must follow the header tells a key from a page that only mentions one.
    let key = regex::bytes::Regex::new(
        r"(?-u)-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(\s|\\[rn])+([A-Za-z0-9+/]{40}|Proc-Type:)|PuTTY-User-Key-File-\d: ",
    )?;
    for (path, file) in &tree.files {
        let name = path.file_name().to_ascii_lowercase();
        if name == ".env"
            || (name.starts_with(".env.") && !HARMLESS_ENDINGS.iter().any(|ending| name.ends_with(ending)))
        {
            problems.add(Level::Strict, path, 1, format!("a `.env` file holds secrets; {ADVICE}"));
        } else if file.size <= MAX_SCANNED_BYTES {
            let bytes = file.bytes()?;
            if let Some(found) = key.find(&bytes) {
                problems.add(
                    Level::Strict,
                    path,
                    crate::text::line_at(&bytes, found.start()),
                    format!("this is a private key; {ADVICE}"),
                );
            }
        }
    }
    Ok(())
}
