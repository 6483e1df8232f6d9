//! `packs.toml`: the packs that a team asks for, with their settings.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use schemars::JsonSchema;
use serde::Deserialize;

use super::LIST_FILE;
use crate::error::{Code, Error, Result};
use crate::manifest::{Grant, Name};
use crate::pack::{Format, Selection};
use crate::state::{Confinement, Request, Settings, parse_range};

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(title = "packs.toml")]
struct ListFile {
    /// The version of this file's format, which is 1.
    #[serde(rename = "format")]
    _format: Option<u32>,
    #[schemars(with = "BTreeMap<Name, ListEntry>")]
    packs: BTreeMap<Name, toml::Spanned<ListEntry>>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Entry")]
struct ListEntry {
    /// Any source, a registry's name, or a path from the project's top.
    source: String,
    /// A range, such as `^1.2`.
    version: Option<String>,
    /// Which pack, of a source that has several.
    pick: Option<String>,
    #[schemars(with = "Option<String>")]
    format: Option<Format>,
    /// Without it, whichever agents each teammate has.
    #[serde(default)]
    agents: Vec<String>,
    #[serde(default)]
    only: Vec<String>,
    #[serde(default)]
    skip: Vec<String>,
    #[serde(default)]
    #[schemars(with = "BTreeMap<String, serde_json::Value>")]
    options: BTreeMap<String, toml::Value>,
    /// True is `--sandbox`, and false `--no-sandbox`.
    sandbox: Option<bool>,
    /// Each as `--grant` takes it.
    #[serde(default)]
    #[schemars(with = "Vec<String>")]
    grant: BTreeSet<Grant>,
}

/// What `packs.toml` asks for, of one pack.
pub struct Wanted {
    pub request: Request,
    pub settings: Settings,
}

impl ListEntry {
    fn read(self, root: &Path) -> Result<Wanted> {
        let mut request = Request { pick: self.pick, format: self.format, ..Request::written(&self.source, root)? };
        request.range = self.version.as_deref().map(parse_range).transpose()?.or(request.range);
        let option = |(name, value): (String, toml::Value)| match value {
            toml::Value::String(text) => Ok((name, text)),
            toml::Value::Array(_) | toml::Value::Table(_) => {
                Err(Error::failed(format!("the option `{name}` must be a string, number or boolean")))
            }
            other => Ok((name, other.to_string())),
        };
        let options = self.options.into_iter().map(option).collect::<Result<_>>()?;
        Ok(Wanted {
            request,
            settings: Settings {
                agents: self.agents,
                options,
                selection: Selection::new(self.only, self.skip),
                confinement: Confinement { sandbox: self.sandbox, grants: self.grant },
            },
        })
    }
}

pub fn schema() -> schemars::Schema {
    schemars::schema_for!(ListFile)
}

/// Reads a list. Its paths start from `root`.
pub fn parse(bytes: &[u8], root: &Path) -> Result<BTreeMap<Name, Wanted>> {
    let (written, text): (ListFile, _) = crate::state::read_toml(LIST_FILE, bytes)?;
    let read = |(name, entry): (Name, toml::Spanned<ListEntry>)| {
        let start = entry.span().start;
        let locate = |error: Error| {
            error
                .within(format!("{LIST_FILE}:{}: packs.{name}", crate::text::line_at(&text, start)))
                .code(Code::MalformedConfig)
        };
        let wanted = entry.into_inner().read(root).map_err(locate)?;
        Ok((name, wanted))
    };
    written.packs.into_iter().map(read).collect()
}
