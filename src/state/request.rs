//! What the user asked for, before it is resolved. An update starts from this.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use semver::{Version, VersionReq};
use serde::{Deserialize, Serialize};

use super::confinement::Confinement;
use crate::error::{Code, Error, Result};
use crate::manifest::Name;
use crate::pack::{Format, Selection};
use crate::source::{self, GitSpec, Source};
use crate::sys::Env;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Request {
    /// A source, with any path absolute; or a name in a registry, as `NAME` or `REGISTRY/NAME`.
    pub source: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub range: Option<VersionReq>,
    /// Which of the source's packs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pick: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub format: Option<Format>,
    /// Whether the use follows edits to this folder. Only `--link` sets it, and never for a release that is only stored.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub link: bool,
}

/// What `packs.toml` says of a pack, beside where it is from.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Settings {
    pub agents: Vec<String>,
    pub options: BTreeMap<String, String>,
    pub selection: Selection,
    #[serde(skip_serializing_if = "Confinement::is_unset")]
    pub confinement: Confinement,
}

/// Marks a use that follows `packs.toml`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Listed {
    /// The list's settings, as the user last accepted them.
    pub settings: Settings,
    /// The worktree whose `packs.toml` listed it.
    pub worktree: PathBuf,
    /// Whether the user had added it before any list asked for it, and so keeps it when none does.
    #[serde(default)]
    pub is_own: bool,
}

/// Reads a version range. A whole version such as `1.2.3` means exactly that one; the rest is as in Cargo.
pub fn parse_range(typed: &str) -> Result<VersionReq> {
    let bare = typed.trim().trim_start_matches('v');
    let spelled = if Version::parse(bare).is_ok() { format!("={bare}") } else { bare.replace("latest", "*") };
    VersionReq::parse(&spelled).map_err(|why| {
        Error::new(Code::Usage, format!("`{typed}` is not a version range"))
            .cause(why)
            .hint("write one such as ^1.2, ~1.2.3 or 1.2.3")
    })
}

fn split_name(typed: &str) -> Option<(Option<&str>, &str)> {
    let (registry, name) = typed.split_once('/').map_or((None, typed), |(registry, name)| (Some(registry), name));
    registry.into_iter().chain([name]).all(|part| Name::parse(part).is_some()).then_some((registry, name))
}

impl Request {
    /// Reads a source from the command line, where a folder that exists outranks a registry's name.
    pub fn typed(typed: &str, env: &Env) -> Result<Self> {
        match Source::parse(typed, env) {
            Ok(source) => Self::of(source),
            Err(error) if error.code == Code::NotFound => Self::named(typed.trim()).unwrap_or(Err(error)),
            Err(error) => Err(error),
        }
    }

    /// Reads a source from a file in `folder`. There a path must start with `.` or `/`.
    pub fn written(written: &str, folder: &Path) -> Result<Self> {
        if let Some(remote) = Source::remote(written) {
            return Self::of(remote?);
        } else if written.starts_with('.') || Path::new(written).has_root() {
            return Ok(Self {
                source: crate::files::real_path(&folder.join(written)).display().to_string(),
                ..Self::default()
            });
        }
        Self::named(written).unwrap_or_else(|| {
            Err(Error::new(Code::Source, format!("`{written}` is not a source")).hint("a path starts with ./ or ../"))
        })
    }

    fn named(typed: &str) -> Option<Result<Self>> {
        let (name, range) = typed.split_once('@').map_or((typed, None), |(name, range)| (name, Some(range)));
        split_name(name)?;
        Some(range.map(parse_range).transpose().map(|range| Self { source: name.to_owned(), range, ..Self::default() }))
    }

    /// The request for `source`. A git ref such as `#^1` becomes its range.
    pub fn of(mut source: Source) -> Result<Self> {
        let range = match &mut source {
            Source::Git(spec) => {
                spec.reference.take_if(|reference| reference.starts_with(['^', '~', '>', '<', '=', '*']))
            }
            _ => None,
        };
        Ok(Self {
            source: source.with_query(),
            range: range.as_deref().map(parse_range).transpose()?,
            ..Self::default()
        })
    }

    /// The registry, if one is named, and the pack's name there.
    pub fn registry_name(&self) -> Option<(Option<&str>, &str)> {
        split_name(&self.source).filter(|_| source::built_in_names().all(|name| name != self.source))
    }

    /// The same request for the newest version there is; `None` if no range or tag holds it back.
    pub fn unpinned(&self) -> Option<Self> {
        let is_version =
            |tag: &str| tag.rsplit(['-', '/', '@']).any(|end| Version::parse(end.trim_start_matches('v')).is_ok());
        let source = match Source::remote(&self.source) {
            Some(Ok(Source::Git(spec))) if spec.reference.as_deref().is_some_and(is_version) => {
                Source::Git(GitSpec { reference: None, ..spec }).to_string()
            }
            _ => self.range.as_ref().map(|_| self.source.clone())?,
        };
        Some(Self { source, range: Some(VersionReq::STAR), ..self.clone() })
    }
}
