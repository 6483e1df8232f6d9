//! What is settled before a run starts: who fills each role, on which model, for whom, and how work is checked.

pub mod integration;
pub mod limits;
pub mod members;
pub mod profile;
pub mod project_files;
mod rosters;
pub mod routing;
pub mod squads;

use std::collections::BTreeSet;
use std::sync::OnceLock;

use self::limits::RunLimits;
use self::members::Members;
use self::profile::Profile;
use self::squads::Squads;
use super::cancellation::Cancellation;
use super::git::forge::Forge;
use super::git::remote::Remote;
use super::host::{Host, Repository};
use super::task::request::RunRequest;
use crate::error::Result;
use crate::sys::Progress;
use crate::text;
use crate::verify::Approved;

/// The user's, the packs' and the repository's settings, read once for a run.
pub struct Settings<'a> {
    pub host: &'a Host<'a>,
    pub repository: &'a Repository,
    pub profile: Profile,
    pub members: Members<'a>,
    pub squads: Squads,
    /// The project's approved verification.
    pub checks: Approved<'a>,
    /// Warnings about settings that could not be used.
    pub notices: Vec<String>,
    forge: OnceLock<Result<Forge, String>>,
}

impl<'a> Settings<'a> {
    #[tracing::instrument(name = "crew_settings", level = "debug", skip_all)]
    pub fn load(
        host: &'a Host<'a>,
        repository: &'a Repository,
        request: &RunRequest,
        progress: &'a dyn Progress,
    ) -> Result<Self> {
        let checks = Approved::load(host.env, progress)?;
        let mut notices: Vec<_> = checks.unreviewed().collect();
        let profile = Profile::load(host.env, &mut notices);
        let from_packs = host.pack_rosters(&repository.project, &mut notices)?;
        let layers = rosters::layers(request, host.config.roster(), from_packs)?;
        let members = Members::choose(host, &layers, &mut notices)?;
        let squads = Squads::detect(&repository.project.root, layers.into_iter().flat_map(|layer| layer.roster.squads));
        let mut seen = BTreeSet::new();
        notices.retain(|notice| seen.insert(notice.clone()));
        Ok(Self { host, repository, profile, members, squads, checks, notices, forge: OnceLock::new() })
    }

    /// Where pull requests go, or why they cannot be opened. `gh` is asked once.
    pub fn forge(&self) -> Result<&Forge, &String> {
        let find = || {
            self.host.env.which("gh").ok_or("`gh` is not on PATH")?;
            let origin = self.repository.git("").origin_url().unwrap_or_default();
            Forge::find(
                &Remote { root: &self.repository.project.root, cancellation: &Cancellation::default() },
                &origin,
            )
        };
        self.forge.get_or_init(find).as_ref()
    }

    /// How far the work of a run goes. `local` is the flag `--local`.
    pub fn integration(&self, local: bool, is_on_trunk: bool) -> Result<integration::ModeChoice> {
        integration::choose(self.host, self.repository, &self.profile, local, is_on_trunk, || self.forge())
    }

    /// The verification commands, each as a line for a person or a model to read.
    pub fn check_lines(&self) -> Vec<String> {
        let commands = self.checks.commands_in(&self.repository.project.root, &[]);
        commands.iter().map(|check| text::shell_line(&check.words)).collect()
    }

    pub fn limits(&self, request: &RunRequest) -> RunLimits {
        RunLimits::new(request.limits.or(self.host.config.limits), self.profile.spending_limit())
    }
}
