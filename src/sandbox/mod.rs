//! Confining a program to the files and hosts of its `Sandbox`.
//!
//! `places` works out the paths and `variables` the environment, which makes a `Confined`. `linux` or `seatbelt` has the
//! system hold a command to that, and `proxy` is its way to the hosts. `refusals` tells the user what was missing.

#![cfg_attr(windows, expect(dead_code, reason = "nothing is enforced there"))]

mod enforcement;
mod hosts;
mod levels;
#[cfg(target_os = "linux")]
mod linux;
mod names;
mod places;
#[cfg(unix)]
mod private_home;
mod proxy;
mod refusals;
mod runtimes;
#[cfg(any(target_os = "macos", test))]
mod seatbelt;
mod variables;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub use self::enforcement::Enforcement;
use self::places::Places;
pub use self::places::{caches_in, is_protected, spell};
use self::refusals::Refusals;
pub use self::refusals::{LOG_SOURCE, grant_command};
use self::variables::Variables;
use crate::error::{Context, Result};
use crate::manifest::{Grant, Sandbox};
use crate::state::policy::Policy;
use crate::state::{Release, Store};
use crate::sys::Env;

/// With this set, each path that a confined program is refused goes to the log. That slows every `open`.
pub const TRACE_VARIABLE: &str = "AGENT_PACK_TRACE_SANDBOX";
/// A program tries many things that it can do without, and what it fails at comes last.
pub const MAX_SUGGESTED: usize = 3;
const SANDBOX_EXEC: &str = "/usr/bin/sandbox-exec";

/// A program that is to be confined.
pub struct Subject {
    pub sandbox: Sandbox,
    /// The pack, or what else the log files its refusals under.
    pub owner: String,
    /// What `{project}` stands for.
    pub project: PathBuf,
    /// Holds its private home and temporary folder.
    pub folder: PathBuf,
    /// What it gets of our own folders, which no `Sandbox` can grant.
    pub own: Vec<(PathBuf, Access)>,
    /// Whether those are to be found from its private home too.
    pub links_own: bool,
    pub transcript: Option<PathBuf>,
}

/// What may be done at a path and below it. Each includes those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Access {
    List,
    Read,
    Write,
    /// Also to reach Unix sockets there.
    Connect,
}

/// A sandbox as it comes out on this machine. It can be sent to the process that starts the program.
#[derive(Serialize, Deserialize)]
pub struct Confined {
    sandbox: Sandbox,
    variables: Variables,
    /// That of Landlock.
    level: i32,
    is_traced: bool,
    refusals: Arc<Refusals>,
}

impl Subject {
    /// A program of the pack `release`.
    pub fn of_pack(env: &Env, release: &Release, sandbox: Sandbox, project: &Path) -> Self {
        let (dirs, name) = (&env.dirs, &*release.name);
        let own = vec![
            (Store::new(dirs).entry(release.digest), Access::Read),
            (Store::data_folder(dirs, name), Access::Connect),
        ];
        let folder = Store::sandbox_folder(dirs, name);
        Self {
            sandbox,
            owner: name.to_owned(),
            project: project.to_owned(),
            folder,
            own,
            links_own: false,
            transcript: None,
        }
    }

    /// A program of the user's own, such as their checks. Its private folders are only a cache.
    pub fn of_user(env: &Env, owner: &str, sandbox: Sandbox, project: &Path) -> Self {
        let folder = env.dirs.cache.join("sandbox").join(owner);
        Self {
            sandbox,
            owner: owner.to_owned(),
            project: project.to_owned(),
            folder,
            own: Vec::new(),
            links_own: false,
            transcript: None,
        }
    }

    /// Works out the sandbox for `program`. `None` if this machine can enforce none, and the policy lets it run so.
    pub fn prepare(self, env: &Env, program: &Path) -> Result<Option<Confined>> {
        let enforcement = Enforcement::here();
        let gaps = enforcement.gaps(&self.sandbox);
        if !gaps.is_empty() {
            Policy::load(&env.dirs)?.refuse_unenforced(&gaps.join("; "), enforcement.holds_files())?;
        }
        if !enforcement.holds_files() {
            return Ok(None);
        }
        let places = Places::of(env, &self, program).context(|| "cannot make the sandbox's folders")?;
        let variables = Variables::of(env, &self.sandbox, &places);
        let (is_traced, refusals) = (env.var(TRACE_VARIABLE).is_some(), Refusals::new(env, self.owner, places).into());
        let level = if let Enforcement::Landlock(level) = enforcement { level } else { 0 };
        Ok(Some(Confined { sandbox: self.sandbox, variables, level, is_traced, refusals }))
    }

    /// Holds `command`, which has its arguments and variables, to the sandbox.
    pub fn confine(self, env: &Env, command: &mut Command) -> Result<Option<Confined>> {
        let confined = self.prepare(env, command.get_program().as_ref())?;
        confined.iter().try_for_each(|confined| confined.hold(command))?;
        Ok(confined)
    }
}

impl Confined {
    /// Changes `command` so that it starts inside the sandbox. It can then be started once, and we must outlive it for it
    /// to reach its hosts.
    pub fn hold(&self, command: &mut Command) -> Result<()> {
        self.variables.apply(command);
        let hosts = self.sandbox.listed_hosts().map(|listed| hosts::Hosts::new(listed, Arc::clone(&self.refusals)));
        let proxy = hosts.map(|hosts| proxy::Proxy::bind(hosts, self.variables.upstream.clone()));
        if let Some(Ok(proxy)) = &proxy {
            variables::use_proxy(command, proxy);
        }
        tracing::debug!(paths = self.refusals.places.rules.len(), lists_hosts = proxy.is_some(), "confining");
        let network = match proxy {
            None => Network::Open,
            Some(Ok(proxy)) => Network::Listed(proxy),
            // As inside another sandbox, which lets nothing listen.
            Some(Err(_)) => Network::Closed,
        };
        #[cfg(target_os = "linux")]
        {
            let listens = (self.is_traced || matches!(network, Network::Listed(_))) && enforcement::can_supervise();
            linux::hold(command, &self.refusals, network, self.level, listens, self.is_traced)
                .context(|| "cannot set up the sandbox")?;
        }
        #[cfg(target_os = "macos")]
        seatbelt::hold(command, &self.refusals.places, &network).context(|| "cannot set up the sandbox")?;
        #[cfg(not(unix))]
        let _ = network;
        Ok(())
    }

    pub fn set_variable(&mut self, name: &str, value: PathBuf) {
        self.variables.set.push((name.into(), value.into()));
    }

    /// Whether the program does not inherit the variable `name`.
    pub fn withholds(&self, name: &std::ffi::OsStr) -> bool {
        self.variables.withholds(name)
    }

    /// What a program that has failed was refused, as far as the proxy and its `output` tell. That is logged too.
    pub fn refused(&self, output: &str) -> Vec<Grant> {
        self.refusals.read_output(output);
        self.refusals.so_far()
    }

    /// The same for a pack's program, with the command that would mend it. `None` if it was refused nothing.
    pub fn advice(&self, output: &str, is_global: bool) -> Option<String> {
        let grants = Some(self.refused(output)).filter(|grants| !grants.is_empty())?;
        let command =
            grant_command(&self.refusals.owner, is_global, &grants[grants.len().saturating_sub(MAX_SUGGESTED)..]);
        Some(format!("its sandbox refused it something, which the user can allow with `{command}`"))
    }
}

/// What a confined program can reach.
enum Network {
    Open,
    Listed(Arc<proxy::Proxy>),
    Closed,
}
