//! `config.toml`, which the user writes and `pack` only reads.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use toml::Spanned;

use super::Project;
use super::roster::CrewSection;
use crate::bundle::PublicKey;
use crate::error::{Code, Error, Result};
use crate::files::{self, stored};
use crate::manifest::{MAX_BYTES, Verification};
use crate::sys::Dirs;
use crate::text;

const FORMAT: u32 = 1;

const DEFAULT_CHECK_SECONDS: u64 = 600;
const MAX_CHECK_SECONDS: u64 = 3000;

#[derive(Debug, Default)]
pub struct Config {
    pub trusted_publishers: Vec<PublicKey>,
    pub crew: CrewSection,
    verification: VerificationSection,
    projects: BTreeMap<PathBuf, VerificationSection>,
}

/// The user's own verification settings for one project.
pub struct Checking {
    pub commands: Verification,
    /// A program and its arguments that every command is run inside.
    pub wrapper: Vec<String>,
    pub timeout: Duration,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(title = "config.toml")]
struct Written {
    /// The version of this file's format, which is 1.
    #[serde(rename = "format")]
    _format: Option<u32>,
    pack: PackSection,
    crew: CrewSection,
    /// Your own checks. Each field wins over that of a pack.
    #[schemars(with = "Option<VerificationSection>")]
    verification: Option<Spanned<VerificationSection>>,
    /// By the path of the project's main worktree.
    projects: BTreeMap<String, ProjectSection>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ProjectSection {
    #[schemars(with = "VerificationSection")]
    verification: Spanned<VerificationSection>,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct VerificationSection {
    command: Option<String>,
    scoped_command: Option<String>,
    final_checks: Vec<String>,
    wrapper: Option<Words>,
    timeout: Option<u64>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "a command, as a string or a list of words")]
enum Words {
    Line(String),
    List(Vec<String>),
}

impl VerificationSection {
    fn fault(&self) -> Option<String> {
        let is_off_limits = self.timeout.is_some_and(|seconds| !(1..=MAX_CHECK_SECONDS).contains(&seconds));
        let timeout = is_off_limits.then(|| format!("`timeout` must be from 1 to {MAX_CHECK_SECONDS} seconds"));
        self.commands().faults().into_iter().map(|(_, fault)| fault).next().or(timeout)
    }

    fn commands(&self) -> Verification {
        Verification {
            command: self.command.clone(),
            scoped_command: self.scoped_command.clone(),
            final_checks: self.final_checks.clone(),
        }
    }
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct PackSection {
    /// OpenSSH ed25519 keys that are trusted for any pack.
    #[schemars(with = "Vec<String>")]
    trusted_publishers: Vec<Spanned<String>>,
}

impl Config {
    pub fn schema() -> schemars::Schema {
        schemars::schema_for!(Written)
    }

    pub fn path(dirs: &Dirs) -> PathBuf {
        dirs.config.join("config.toml")
    }

    pub fn load(dirs: &Dirs) -> Result<Self> {
        let path = Self::path(dirs);
        let Some(bytes) = files::optional(files::read_up_to(&path, MAX_BYTES))? else { return Ok(Self::default()) };
        let name = path.display().to_string();
        let (written, text): (Written, _) = Self::read_toml(&name, &bytes)?;
        let key = |written: &Spanned<String>| {
            PublicKey::parse(written.get_ref())
                .map_err(|why| malformed(&name, text::line_at(&text, written.span().start), &why))
        };
        let checked = |section: Spanned<VerificationSection>| match section.get_ref().fault() {
            Some(fault) => Err(malformed(&name, text::line_at(&text, section.span().start), &fault)),
            None => Ok(section.into_inner()),
        };
        let home = std::env::home_dir().unwrap_or_default();
        let folder = |written: &str, offset: usize| {
            let path = written.strip_prefix("~/").map_or_else(|| written.into(), |rest| home.join(rest));
            let fault = format!("the project `{written}` must be an absolute path, or start with `~/`");
            path.is_absolute()
                .then(|| files::real_path(&path))
                .ok_or_else(|| malformed(&name, text::line_at(&text, offset), &fault))
        };
        Ok(Self {
            trusted_publishers: written.pack.trusted_publishers.iter().map(key).collect::<Result<_>>()?,
            crew: written.crew,
            verification: written.verification.map(checked).transpose()?.unwrap_or_default(),
            projects: written
                .projects
                .into_iter()
                .map(|(path, section)| {
                    Ok((folder(&path, section.verification.span().start)?, checked(section.verification)?))
                })
                .collect::<Result<_>>()?,
        })
    }

    /// Whether any project has a check of the user's own to run as a turn ends.
    pub fn has_checks(&self) -> bool {
        self.projects
            .values()
            .chain([&self.verification])
            .any(|section| section.command.is_some() || section.scoped_command.is_some())
    }

    /// A project's section wins over the global one, field by field.
    pub fn checking(&self, project: Option<&Project>) -> Checking {
        let (own, global) = (project.and_then(|project| self.projects.get(project.main_root())), &self.verification);
        let wrapper = match own.and_then(|own| own.wrapper.as_ref()).or(global.wrapper.as_ref()) {
            Some(Words::Line(line)) => line.split_whitespace().map(str::to_owned).collect(),
            Some(Words::List(words)) => words.clone(),
            None => Vec::new(),
        };
        let seconds = own.and_then(|own| own.timeout).or(global.timeout).unwrap_or(DEFAULT_CHECK_SECONDS);
        Checking {
            commands: own.map(VerificationSection::commands).unwrap_or_default().or(&global.commands()),
            wrapper,
            timeout: Duration::from_secs(seconds),
        }
    }

    /// Reads a TOML file of the user's, in any encoding that an editor saves. Also returns its text.
    pub fn read_toml<T: DeserializeOwned>(name: &str, bytes: &[u8]) -> Result<(T, String)> {
        #[derive(Deserialize)]
        struct Header {
            format: u32,
        }
        let text = text::decode(name, bytes).map_err(|error| error.code(Code::MalformedConfig))?;
        let error = match toml::from_str(&text) {
            Ok(value) if !text.lines().any(|line| line.trim_start().starts_with("format")) => {
                return Ok((value, text.into_owned()));
            }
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
    Error::at(Code::MalformedConfig, name, line, why).hint("fix that line")
}
