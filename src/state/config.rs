//! `config.toml`, which the user writes and `pack` only reads.

use std::path::PathBuf;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use toml::Spanned;

use crate::bundle::PublicKey;
use crate::sys::{Code, Dirs, Error, Result, files, stored, text};

const FORMAT: u32 = 1;

#[derive(Debug, Default)]
pub struct Config {
    pub trusted_publishers: Vec<PublicKey>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Written {
    /// `read_toml` checks it.
    #[serde(rename = "format")]
    _format: Option<u32>,
    pack: PackSection,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct PackSection {
    trusted_publishers: Vec<Spanned<String>>,
}

impl Config {
    pub fn path(dirs: &Dirs) -> PathBuf {
        dirs.config.join("config.toml")
    }

    pub fn load(dirs: &Dirs) -> Result<Self> {
        let path = Self::path(dirs);
        let Some(bytes) = files::optional(fs_err::read(&path))? else { return Ok(Self::default()) };
        let name = path.display().to_string();
        let (written, text): (Written, _) = Self::read_toml(&name, &bytes)?;
        let key = |written: &Spanned<String>| {
            PublicKey::parse(written.get_ref())
                .map_err(|why| malformed(&name, text::line_at(&text, written.span().start), &why))
        };
        Ok(Self { trusted_publishers: written.pack.trusted_publishers.iter().map(key).collect::<Result<_>>()? })
    }

    /// Reads a TOML file of the user's, in any encoding that an editor saves. Also returns its text.
    pub fn read_toml<T: DeserializeOwned>(name: &str, bytes: &[u8]) -> Result<(T, String)> {
        #[derive(Deserialize)]
        struct Header {
            format: u32,
        }
        let text = text::decode(bytes).map_err(|line| malformed(name, line, "this is not UTF-8 text"))?;
        let error = match toml::from_str(&text) {
            Ok(value) if !text.contains("format") => return Ok((value, text.into_owned())),
            result => result,
        };
        if let Some(Header { format }) = toml::from_str(&text).ok().filter(|header: &Header| header.format > FORMAT) {
            return Err(stored::newer_format(name.as_ref(), format, FORMAT));
        }
        match error {
            Ok(value) => Ok((value, text.into_owned())),
            Err(error) => {
                Err(malformed(name, text::line_at(&*text, error.span().map_or(0, |span| span.start)), error.message()))
            }
        }
    }
}

fn malformed(name: &str, line: usize, why: &str) -> Error {
    Error::new(Code::MalformedConfig, format!("{name}:{line}: {}", why.trim().replace('\n', "; ")))
        .hint("fix that line")
}
