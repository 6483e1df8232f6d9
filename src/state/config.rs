//! `config.toml`, which the user writes. `pack` changes only exceptions and checks, and only when told to.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;
use toml::Spanned;

use super::roster::CrewSection;
use super::toml_file::{malformed, read_toml};
use super::{Exception, Project, SandboxSetting, ScopedException};
use crate::bundle::{Publisher, SigstoreRoot};
use crate::error::{Error, Result};
use crate::manifest::{MAX_BYTES, Sandbox, Verification};
use crate::sys::Dirs;
use crate::{files, text};

const DEFAULT_CHECK_SECONDS: u64 = 600;
const MAX_CHECK_SECONDS: u64 = 3000;

#[derive(Debug, Default)]
pub struct Config {
    pub trusted_publishers: Vec<Publisher>,
    /// The policy may overrule it, so use `Context::sigstore_root`.
    pub sigstore_root: SigstoreRoot,
    pub crew: CrewSection,
    verification: VerificationSection,
    projects: BTreeMap<PathBuf, VerificationSection>,
    /// By the keys of their list in the file.
    exceptions: Vec<(Vec<String>, ScopedException)>,
    /// How the file spells each project's path.
    spellings: BTreeMap<PathBuf, String>,
}

/// The user's own verification settings for one project.
pub struct Checking {
    pub commands: Verification,
    pub setup: Option<String>,
    /// A program and its arguments that every command is run inside.
    pub wrapper: Vec<String>,
    pub timeout: Duration,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(title = "config.toml")]
struct ConfigFile {
    /// The version of this file's format, which is 1.
    #[serde(rename = "format")]
    _format: Option<u32>,
    pack: PackSection,
    crew: CrewSection,
    /// Your own checks. Each field wins over that of a pack.
    #[schemars(with = "Option<VerificationSection>")]
    verification: Option<Spanned<VerificationSection>>,
    /// What guardrails let through in every project.
    #[schemars(with = "Vec<Exception>")]
    exceptions: Vec<Spanned<Exception>>,
    /// By the path of the project's main worktree.
    #[schemars(with = "BTreeMap<String, ProjectSection>")]
    projects: BTreeMap<Spanned<String>, ProjectSection>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct ProjectSection {
    #[schemars(with = "Option<VerificationSection>")]
    verification: Option<Spanned<VerificationSection>>,
    /// What guardrails let through in this project.
    #[schemars(with = "Vec<Exception>")]
    exceptions: Vec<Spanned<Exception>>,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct VerificationSection {
    command: Option<String>,
    scoped_command: Option<String>,
    final_checks: Vec<String>,
    /// Prepares each worktree of a crew, as `npm ci` or `uv sync` does.
    setup: Option<String>,
    wrapper: Option<Words>,
    /// Confines every check: with `true` to the project and the network, or to what a table lists.
    sandbox: Option<SandboxSetting>,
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
        let setup = Verification { command: self.setup.clone(), ..Verification::default() };
        [self.commands(), setup].iter().flat_map(Verification::faults).map(|(_, fault)| fault).next().or(timeout)
    }

    fn commands(&self) -> Verification {
        Verification {
            command: self.command.clone(),
            scoped_command: self.scoped_command.clone(),
            final_checks: self.final_checks.clone(),
            sandbox: self.sandbox.as_ref().and_then(|setting| setting.or(Sandbox::standard())),
        }
    }
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct PackSection {
    /// OpenSSH ed25519 keys, and CI identities such as `github.com/acme/*`, that are trusted for any pack.
    #[schemars(with = "Vec<String>")]
    trusted_publishers: Vec<Spanned<String>>,
    /// The `trusted_root.json` to check keyless signatures with, in place of the public Sigstore's.
    sigstore_root: Option<PathBuf>,
}

/// Makes the error for a fault at an offset in the file.
type FaultAt<'a> = &'a dyn Fn(usize, &str) -> Error;

/// The folder that a key of `[projects]` names.
fn project_folder(key: &Spanned<String>, home: &Path, fault_at: FaultAt<'_>) -> Result<PathBuf> {
    let written = key.get_ref();
    let path = written.strip_prefix("~/").map_or_else(|| written.into(), |rest| home.join(rest));
    if !path.is_absolute() {
        let fault = format!("the project `{written}` must be an absolute path, or start with `~/`");
        return Err(fault_at(key.span().start, &fault));
    }
    Ok(files::real_path(&path))
}

impl Config {
    pub fn schema() -> schemars::Schema {
        schemars::schema_for!(ConfigFile)
    }

    pub fn path(dirs: &Dirs) -> PathBuf {
        dirs.config.join("config.toml")
    }

    pub fn load(dirs: &Dirs) -> Result<Self> {
        let path = Self::path(dirs);
        let Some(bytes) = files::optional(files::read_up_to(&path, MAX_BYTES))? else { return Ok(Self::default()) };
        let name = path.display().to_string();
        let (written, text): (ConfigFile, _) = read_toml(&name, &bytes)?;
        Self::checked(written, dirs, &|offset, why| malformed(&name, text::line_at(&text, offset), why), &text)
    }

    /// Checks what the types cannot, and makes the paths absolute. `text` is that of the file.
    fn checked(written: ConfigFile, dirs: &Dirs, fault_at: FaultAt<'_>, text: &str) -> Result<Self> {
        if let Some(fault) = written.crew.sandbox().iter().flat_map(Sandbox::faults).next() {
            return Err(fault_at(text.find("sandbox").unwrap_or(0), &fault));
        }
        let home = std::env::home_dir().unwrap_or_default();
        let beside_config =
            |file: PathBuf| file.strip_prefix("~").map_or(dirs.config.join(&file), |rest| home.join(rest));
        let publisher = |typed: &Spanned<String>| {
            Publisher::parse(typed.get_ref()).map_err(|why| fault_at(typed.span().start, &why))
        };
        let verification = |section: Spanned<VerificationSection>| match section.get_ref().fault() {
            Some(fault) => Err(fault_at(section.span().start, &fault)),
            None => Ok(section.into_inner()),
        };
        let mut config = Self {
            sigstore_root: SigstoreRoot(written.pack.sigstore_root.map(beside_config)),
            trusted_publishers: written.pack.trusted_publishers.iter().map(publisher).collect::<Result<_>>()?,
            crew: written.crew,
            verification: written.verification.map(verification).transpose()?.unwrap_or_default(),
            ..Self::default()
        };
        config.add_exceptions(None, written.exceptions, fault_at)?;
        for (path, section) in written.projects {
            let project = project_folder(&path, &home, fault_at)?;
            if let Some(own) = section.verification {
                config.projects.insert(project.clone(), verification(own)?);
            }
            config.spellings.insert(project.clone(), path.get_ref().clone());
            config.add_exceptions(Some((path.into_inner(), project)), section.exceptions, fault_at)?;
        }
        Ok(config)
    }

    /// `project` is how the file spells the project that they are for, and its folder.
    fn add_exceptions(
        &mut self,
        project: Option<(String, PathBuf)>,
        exceptions: Vec<Spanned<Exception>>,
        fault_at: FaultAt<'_>,
    ) -> Result<()> {
        let (spelling, project) = project.unzip();
        for exception in exceptions {
            if let Some(fault) = exception.get_ref().fault() {
                return Err(fault_at(exception.span().start, &fault));
            }
            let scoped = ScopedException { exception: exception.into_inner(), project: project.clone() };
            self.exceptions.push((Self::exception_keys(spelling.clone()), scoped));
        }
        Ok(())
    }

    /// The keys of the list of exceptions for the project that is written as `project`, or for everywhere.
    pub fn exception_keys(project: Option<String>) -> Vec<String> {
        let section = project.into_iter().flat_map(|project| ["projects".to_owned(), project]);
        section.chain(["exceptions".to_owned()]).collect()
    }

    /// The keys of the verification settings of the project whose main worktree is `project`.
    pub fn verification_keys(&self, project: &Path) -> Vec<String> {
        let spelled = self.spellings.get(project).cloned().unwrap_or_else(|| project.display().to_string());
        vec!["projects".into(), spelled, "verification".into()]
    }

    /// The exceptions that hold in the project whose main worktree is `project`, each with the keys of its list.
    pub fn exceptions(&self, project: Option<&Path>) -> impl Iterator<Item = &(Vec<String>, ScopedException)> {
        self.exceptions
            .iter()
            .filter(move |(_, scoped)| scoped.project.is_none() || scoped.project.as_deref() == project)
    }

    /// Whether any project has a check of the user's own to run as a turn ends.
    pub fn has_checks(&self) -> bool {
        self.projects
            .values()
            .chain([&self.verification])
            .any(|section| section.command.is_some() || section.scoped_command.is_some())
    }

    /// The verification settings for `project`. Its section wins over the global one, field by field.
    pub fn checking(&self, project: Option<&Project>) -> Checking {
        let (own, global) = (project.and_then(|project| self.projects.get(project.main_root())), &self.verification);
        let wrapper = match own.and_then(|own| own.wrapper.as_ref()).or(global.wrapper.as_ref()) {
            Some(Words::Line(line)) => line.split_whitespace().map(str::to_owned).collect(),
            Some(Words::List(words)) => words.clone(),
            None => Vec::new(),
        };
        let seconds = own.and_then(|own| own.timeout).or(global.timeout).unwrap_or(DEFAULT_CHECK_SECONDS);
        let sandbox = own.filter(|own| own.sandbox.is_some()).unwrap_or(global).commands().sandbox;
        Checking {
            commands: Verification {
                sandbox,
                ..own.map(VerificationSection::commands).unwrap_or_default().or(&global.commands())
            },
            setup: own.and_then(|own| own.setup.clone()).or(global.setup.clone()),
            wrapper,
            timeout: Duration::from_secs(seconds),
        }
    }
}
