//! Starting a run: the recon, the formation, the integration mode, and all that can be refused before any work.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::crew::answers::{Size, Sizing};
use crate::crew::config::members::{Posting, package_json};
use crate::crew::config::profile::repository_cap;
use crate::crew::config::routing::Demand;
use crate::crew::git::remote::tracking_ref;
use crate::crew::git::{Git, branch_ref};
use crate::crew::record::ledger::{Ledger, State};
use crate::crew::record::recorder::Run;
use crate::crew::record::status::{LEAD_LOCK, Standing};
use crate::crew::task::recon::{Category, Formation, Level, Order, Recon, Transport};
use crate::crew::task::risk::Risk;
use crate::crew::worker::panes::Panes;
use crate::crew::worker::prompt::{Brief, Work};
use crate::crew::{Bounds, Crew};
use crate::error::{Code, Error, Result};
use crate::files::lock::Lock;
use crate::process::signal::Interruption;
use crate::state::roster::{Integration, Role};
use crate::text;

const TEST_RUNNER_FILES: [&str; 10] = [
    "Cargo.toml",
    "go.mod",
    "pytest.ini",
    "conftest.py",
    "tox.ini",
    "pom.xml",
    "build.gradle",
    "build.gradle.kts",
    "mix.exs",
    ".rspec",
];

/// What a run would be.
#[derive(Serialize)]
pub struct Forecast {
    #[serde(flatten)]
    pub recon: Recon,
    pub formation: Option<Formation>,
    pub integration: Integration,
    pub base: String,
    pub crew: Vec<Posting>,
    pub squads: Vec<String>,
    pub checks: Vec<String>,
    pub limits: Bounds,
    pub notices: Vec<String>,
}

fn new_id() -> Result<String> {
    const LETTERS: &[u8; 32] = b"abcdefghijkmnpqrstuvwxyz23456789";
    let mut bytes = [0; 6];
    getrandom::fill(&mut bytes).map_err(|error| Error::failed(error.to_string()))?;
    Ok(bytes.iter().map(|byte| char::from(LETTERS[usize::from(byte % 32)])).collect())
}

impl<'a> Crew<'a> {
    fn git(&self) -> Git {
        Git::new(&self.project.root, "")
    }

    fn has_tmux(&self) -> bool {
        Panes::find(self.env(), "").is_some()
    }

    fn has_test_runner(&self) -> bool {
        let root = &self.project.root;
        let script =
            package_json(root)["scripts"]["test"].as_str().is_some_and(|script| !script.contains("no test specified"));
        let pytest = std::fs::read_to_string(root.join("pyproject.toml")).is_ok_and(|text| text.contains("pytest"));
        self.checks.has_main_command()
            || script
            || pytest
            || TEST_RUNNER_FILES.iter().any(|file| root.join(file).exists())
    }

    /// The one asked for if it fits, else the one that the risk gate calls for.
    fn formation(&self, order: &Order, recon: &Recon, notices: &mut Vec<String>) -> Option<Formation> {
        let misfit = |formation| match formation {
            _ if matches!(recon.category, Category::Review | Category::Research) => Some("this run builds nothing"),
            Formation::Gauntlet if !self.has_test_runner() => Some("this project has no test runner"),
            Formation::Gauntlet if recon.risk != Risk::None => None,
            _ if self.profile.is_quick() => Some("your profile's `thinkingDepth` is `quick`"),
            Formation::Duel if !self.checks.has_main_command() => {
                Some("it needs an approved verification to decide it")
            }
            Formation::Relay if !recon.has_planner => Some("it needs two slices that share an interface"),
            _ => None,
        };
        notices.extend(order.formation.and_then(|asked| Some(format!("the {asked} is dropped: {}", misfit(asked)?))));
        let by_risk = (recon.risk != Risk::None).then_some(Formation::Gauntlet);
        [order.formation, by_risk].into_iter().flatten().find(|formation| misfit(*formation).is_none())
    }

    fn is_trunk(&self, branch: &str) -> bool {
        let default = || self.git().run(&["symbolic-ref", "--quiet", &tracking_ref("HEAD")]);
        ["main", "master"].contains(&branch) || default().is_ok_and(|default| default == tracking_ref(branch))
    }

    /// Also says why it is lower than the user's choice, if it is.
    pub(in crate::crew) fn integration(&self, local: bool) -> Result<(Integration, Vec<String>)> {
        if local {
            return Ok((Integration::Local, Vec::new()));
        }
        let origin = self.git().run(&["config", "remote.origin.url"]).ok();
        let configured = self.session.config.crew.integration;
        let chosen = self.profile.integration(self.env(), configured, self.project.main_root(), origin.as_deref())?;
        let caps = [
            repository_cap(&self.project.root)?.map(|(cap, file)| (cap, format!("{file} allows no more"))),
            (self.profile.is_unreadable && configured.is_none())
                .then(|| (Integration::Local, "your profile cannot be read".into())),
            origin.is_none().then(|| (Integration::Local, "there is no remote `origin`".into())),
            (chosen == Integration::PullRequest && self.env().which("gh").is_none())
                .then(|| (Integration::Push, "`gh` is not on PATH".into())),
        ];
        Ok(match caps.into_iter().flatten().min().filter(|(cap, _)| *cap < chosen) {
            Some((cap, why)) => (cap, vec![format!("integration is `{cap}`, not `{chosen}`: {why}")]),
            None => (chosen, Vec::new()),
        })
    }

    /// The branch that work starts from and lands on, and its commit.
    fn base(&self, recon: &Recon) -> Result<(String, String)> {
        let git = self.git();
        let empty = || Error::new(Code::NotFound, "this repository has no commit yet").hint("commit something first");
        let commit = git.resolve("HEAD").ok_or_else(empty)?;
        git.run(&["var", "GIT_COMMITTER_IDENT"]).map_err(|_| {
            Error::failed("git does not know who you are, so nothing could be committed")
                .hint("set git's user.name and user.email")
        })?;
        match git
            .run(&["symbolic-ref", "--quiet", "HEAD"])
            .ok()
            .and_then(|name| Some(name.strip_prefix("refs/heads/")?.to_owned()))
        {
            Some(branch) => Ok((branch, commit)),
            None if matches!(recon.category, Category::Review | Category::Research) => Ok(("HEAD".into(), commit)),
            None => Err(Error::failed("no branch is checked out, so the work would have nowhere to land")
                .hint("run `git switch BRANCH` first")),
        }
    }

    fn roles(&self, recon: &Recon, formation: Option<Formation>) -> Vec<Role> {
        let (is_crew, category) = (recon.transport != Transport::Solo, recon.category);
        let reviews = is_crew && (category.builds() || category == Category::Review);
        let is_gated = category.builds() && recon.risk != Risk::None && self.has_test_runner();
        let roles = [
            (Role::Scout, recon.has_planner && recon.level > Level::Low),
            (Role::Planner, recon.has_planner || category == Category::Research),
            (Role::PlanReviewer, recon.has_planner),
            (Role::UiPrototyper, is_crew && category == Category::Design),
            (Role::Executor, category.builds()),
            (Role::Adversary, formation == Some(Formation::Gauntlet) || is_gated),
            (Role::CodeReviewer, reviews),
            (Role::DesignReviewer, reviews && category == Category::Design),
            (Role::SecurityReviewer, reviews && recon.risk != Risk::None),
        ];
        let mut roles: Vec<_> = roles.into_iter().filter_map(|(role, is_in)| is_in.then_some(role)).collect();
        roles.extend(self.cast.added().into_iter().filter(|role| reviews && !roles.contains(role)).collect::<Vec<_>>());
        roles
    }

    fn forecast_for(&self, order: &Order, recon: Recon) -> Result<Forecast> {
        let ((base, _), (integration, mut notices)) = (self.base(&recon)?, self.integration(order.local)?);
        let git = self.git();
        let opens_requests =
            integration == Integration::PullRequest || (integration == Integration::Auto && self.is_trunk(&base));
        if opens_requests && recon.category.builds() && git.resolve(&tracking_ref(&base)).is_none() {
            return Err(Error::new(
                Code::NotFound,
                format!("origin has no branch {base} for a pull request to go into"),
            )
            .hint(format!("run `git push -u origin {}` first, or add `--local`", text::shell_quote(&base))));
        }
        if !recon.category.builds() {
            notices.clear();
        } else if git.run(&["--no-optional-locks", "status", "--porcelain"]).is_ok_and(|changes| !changes.is_empty()) {
            notices.push(format!(
                "the crew starts from the last commit of {base}, and does not see your uncommitted changes"
            ));
        }
        if recon.category.builds()
            && integration > Integration::Local
            && !git.is_ancestor(&branch_ref(&base), &tracking_ref(&base))
        {
            notices.push(format!(
                "{base} has commits that origin has not, and a push of the crew's work takes them along"
            ));
        }
        notices.extend(self.notices.iter().cloned());
        let formation = self.formation(order, &recon, &mut notices);
        let post = |role| self.cast.post(Demand { risk: recon.risk, ..Demand::of(role) }, self.budget(order, 0.0, 0));
        Ok(Forecast {
            crew: self.roles(&recon, formation).into_iter().map(post).collect(),
            squads: self.cast.squads.iter().map(|squad| squad.name.to_string()).collect(),
            checks: self.check_lines(),
            limits: self.bounds(order),
            recon,
            formation,
            integration,
            base,
            notices,
        })
    }

    /// It starts nothing, so where the table does not decide it shows the classifier's fallback.
    pub fn forecast(&self, order: &Order) -> Result<Forecast> {
        if let Some(recon) = Recon::by_table(order, self.has_tmux()) {
            return self.forecast_for(order, recon);
        }
        let recon =
            Recon::at(Level::Low, "no rule decides, so a classifier may raise it".into(), order, self.has_tmux());
        let mut forecast = self.forecast_for(order, recon)?;
        forecast.crew.insert(0, self.cast.post(Demand::of(Role::Classifier), self.budget(order, 0.0, 0)));
        Ok(forecast)
    }

    /// `backlog_line` is the task as the backlog has it. `None` if another run has claimed that line meanwhile.
    pub fn start(
        &'a self,
        order: &Order,
        backlog_line: Option<&str>,
        interruption: &Interruption,
    ) -> Result<Option<Standing>> {
        let mut forecast = self.forecast(order)?;
        let (id, (base, start)) = (new_id()?, self.base(&forecast.recon)?);
        let folder = self.runs.join(&id);
        let _lock = Lock::acquire(&folder.join(LEAD_LOCK), || {})?;
        if let Some(line) = backlog_line
            && !self.claim_in_backlog(line, &id)?
        {
            return Ok(None);
        }
        let plan_only = order.plan_only || forecast.recon.category == Category::Planning;
        let ledger = Ledger {
            id,
            created: jiff::Timestamp::now(),
            millis: 0,
            state: State::Running,
            failure: None,
            order: Order { is_from_backlog: backlog_line.is_some(), plan_only, ..order.clone() },
            recon: forecast.recon.clone(),
            formation: forecast.formation,
            integration: forecast.integration,
            is_on_trunk: self.is_trunk(&base),
            has_test_runner: self.has_test_runner(),
            base,
            start,
            plan: None,
            revisions: Vec::new(),
            notes: None,
            slices: Vec::new(),
            worktrees: BTreeMap::new(),
            calls: Vec::new(),
            flags: Vec::new(),
            steps: BTreeMap::new(),
        };
        ledger.save(&folder)?;
        let mut run = Run::new(self, folder, ledger);
        if Recon::by_table(order, self.has_tmux()).is_none() {
            forecast = self.forecast_for(order, run.watched(interruption, || run.classify(self.has_tmux())))?;
            run.record(|ledger| (ledger.recon, ledger.formation) = (forecast.recon.clone(), forecast.formation))?;
            run.find_panes();
        }
        self.watcher.recon(&forecast.recon.line());
        forecast.notices.iter().for_each(|notice| self.watcher.warn(notice));
        run.lead(interruption).map(Some)
    }
}

impl Run<'_> {
    /// It sees only the task, in an empty folder.
    fn classify(&self, has_tmux: bool) -> Recon {
        let brief = Brief::new(Demand::of(Role::Classifier), Work::Research, None);
        let ask = || self.ask::<Sizing>("classify", &brief, tempfile::tempdir()?.path(), |_| None);
        let (level, reason) = match ask() {
            Ok(Sizing { level, reason }) => {
                let level = match level {
                    Size::Low => Level::Low,
                    Size::Medium => Level::Medium,
                    Size::Heavy => Level::Heavy,
                };
                (level, text::shorten(&text::one_line(reason.trim()), 100).into_owned())
            }
            Err(_) => (Level::Low, "the classifier gave no answer".into()),
        };
        Recon::at(level, reason, &self.order, has_tmux)
    }
}
