//! What a run would be, and all that can be refused before any work. `--dry-run` shows it, and `start` begins with it.

use serde::Serialize;

use super::proposals;
use super::roles::{self, Conditions};
use crate::crew::config::integration::opens_pull_requests;
use crate::crew::config::limits::RunLimits;
use crate::crew::config::members::Assignment;
use crate::crew::config::routing::Workload;
use crate::crew::config::{Settings, project_files};
use crate::crew::git::{Git, branch_ref, tracking_ref};
use crate::crew::host::{Host, Repository};
use crate::crew::task::recon::{Category, Recon};
use crate::crew::task::request::{Formation, Level, RunRequest};
use crate::crew::worker::panes::Panes;
use crate::crew::worker::refuse_inside_worker;
use crate::error::{Code, Error, Result};
use crate::state::roster::{Integration, Role};
use crate::sys::Progress;
use crate::text;

/// What a run would be.
#[derive(Serialize)]
pub struct Preview {
    #[serde(flatten)]
    pub recon: Recon,
    pub formation: Option<Formation>,
    pub integration: Integration,
    /// The branch that work starts from and lands on.
    pub base: String,
    /// Who each role's first call would go to.
    pub crew: Vec<Assignment>,
    pub squads: Vec<String>,
    pub checks: Vec<String>,
    pub limits: RunLimits,
    pub notices: Vec<String>,
    /// The commit of `base`.
    #[serde(skip)]
    pub(super) start: String,
    #[serde(skip)]
    pub(super) has_test_runner: bool,
    /// No rule has sized the task, so `recon` is only what the run falls back on.
    #[serde(skip)]
    pub(super) needs_classifier: bool,
}

/// Works out what a run of `request` would be. It calls no worker and changes nothing.
pub fn preview(
    host: &Host<'_>,
    repository: &Repository,
    request: &RunRequest,
    progress: &dyn Progress,
) -> Result<Preview> {
    refuse_inside_worker(host.env)?;
    by_rules(&Settings::load(host, repository, request, progress)?, request)
}

/// The preview of a task as the rules size it.
pub fn by_rules(settings: &Settings<'_>, request: &RunRequest) -> Result<Preview> {
    let has_tmux = Panes::are_available(settings.host.env);
    if let Some(recon) = Recon::by_rules(request, has_tmux) {
        return sized_as(settings, request, recon);
    }
    let fallback =
        Recon::at_level(Level::Low, "no rule decides, so a classifier may raise it".into(), request, has_tmux);
    let mut preview = sized_as(settings, request, fallback)?;
    preview.crew.insert(0, first_call(settings, request, Workload::of(Role::Classifier)));
    preview.needs_classifier = true;
    Ok(preview)
}

/// The preview of a task that has been sized as `recon`.
pub fn sized_as(settings: &Settings<'_>, request: &RunRequest, recon: Recon) -> Result<Preview> {
    let git = settings.repository.git("");
    let (base, start) = base_and_commit(&git, recon.category)?;
    let choice = settings.integration(request.local, git.is_trunk(&base))?;
    let mut notices = Vec::new();
    if recon.category.builds() {
        refuse_unpushed_base(&git, &base, choice.mode)?;
        notices.extend(choice.notice);
        notices.extend(checkout_notices(&git, &base, choice.mode));
        notices.extend(proposals::notices(settings));
    }
    notices.extend(settings.notices.iter().cloned());

    let has_verification = settings.checks.has_main_command();
    let has_test_runner = has_verification || project_files::test_command(&git.root).is_some();
    let conditions = Conditions { has_test_runner, has_verification, is_quick: settings.profile.is_quick() };
    if let Some(asked) = request.formation
        && let Some(why) = roles::misfit(asked, &recon, conditions)
    {
        notices.push(format!("the {asked} is dropped: {why}"));
    }
    let formation = roles::formation(request.formation, &recon, conditions);
    let roles = roles::expected(&recon, formation, conditions, settings.squads.specialists());
    tracing::debug!(level = %recon.level, category = %recon.category, risk = %recon.risk, ?formation, base, "sized the run");
    let assign = |role| first_call(settings, request, Workload { risk: recon.risk, ..Workload::of(role) });
    Ok(Preview {
        crew: roles.into_iter().map(assign).collect(),
        squads: settings.squads.names(),
        checks: settings.check_lines(),
        limits: settings.limits(request),
        integration: choice.mode,
        needs_classifier: false,
        recon,
        formation,
        base,
        notices,
        start,
        has_test_runner,
    })
}

/// Who would get `workload` while nothing is spent yet.
fn first_call(settings: &Settings<'_>, request: &RunRequest, workload: Workload) -> Assignment {
    settings.members.assign(workload, settings.profile.routing_policy(request.fable, 0.0, 0))
}

/// The branch that work starts from and lands on, and its commit.
fn base_and_commit(git: &Git, category: Category) -> Result<(String, String)> {
    let empty = || Error::new(Code::NotFound, "this repository has no commit yet").hint("commit something first");
    let commit = git.resolve("HEAD").ok_or_else(empty)?;
    git.run(&["var", "GIT_COMMITTER_IDENT"]).map_err(|_| {
        Error::failed("git does not know who you are, so nothing could be committed")
            .hint("set git's user.name and user.email")
    })?;
    match git.current_branch() {
        Some(branch) => Ok((branch, commit)),
        None if matches!(category, Category::Review | Category::Research) => Ok(("HEAD".into(), commit)),
        None => Err(Error::failed("no branch is checked out, so the work would have nowhere to land")
            .hint("run `git switch BRANCH` first")),
    }
}

/// Fails if the run would open pull requests into a branch that the remote does not have.
fn refuse_unpushed_base(git: &Git, base: &str, mode: Integration) -> Result<()> {
    if opens_pull_requests(mode, git.is_trunk(base)) && git.resolve(&tracking_ref(base)).is_none() {
        return Err(Error::new(Code::NotFound, format!("origin has no branch {base} for a pull request to go into"))
            .hint(format!("run `git push -u origin {}` first, or add `--local`", text::shell_quote(base))));
    }
    Ok(())
}

/// Warnings about uncommitted and unpushed work in the user's checkout.
fn checkout_notices(git: &Git, base: &str, mode: Integration) -> Vec<String> {
    let mut notices = Vec::new();
    if git.run(&["--no-optional-locks", "status", "--porcelain"]).is_ok_and(|changes| !changes.is_empty()) {
        notices
            .push(format!("the crew starts from the last commit of {base}, and does not see your uncommitted changes"));
    }
    if mode > Integration::Local && !git.is_ancestor(&branch_ref(base), &tracking_ref(base)) {
        notices.push(format!("{base} has commits that origin has not, and a push of the crew's work takes them along"));
    }
    notices
}
