//! Probing every server in use, side by side, through the command that the agent would run.

use std::path::PathBuf;
use std::time::Duration;

use jiff::Timestamp;
use serde::Serialize;

use super::placements::PlacementsByUse;
use super::sandboxes;
use crate::adapters::Pointer;
use crate::error::Result;
use crate::install::Context;
use crate::install::wiring::{Placement, Status};
use crate::mcp::oauth::{Grant, LoginState};
use crate::mcp::tools::{self, Alteration, ToolChange, ToolRecord};
use crate::mcp::{self, Probe, Target, Verdict};
use crate::pack::{CapabilityId, Kind};
use crate::sandbox::{self, Enforcement};
use crate::state::consent::{self, Answer};
use crate::state::{Project, Slot, State, secrets};
use crate::sys::Secret;
use crate::threads;

const MAX_AT_ONCE: usize = 64;
const DEFAULT_SECONDS: u32 = 20;
const DOWNLOAD_SECONDS: u32 = 120;
/// The warning about a confined server that fails for no reason that we saw.
pub const NOTHING_REFUSED: &str = "its sandbox was seen to refuse it no file and no host; `--grant env:NAME` passes on a \
    variable that is withheld, and `pack gc` empties its own package cache";

#[derive(Debug, Serialize)]
pub struct ServerHealth {
    pub pack: String,
    pub server: String,
    #[serde(flatten)]
    pub probe: Probe,
    pub healthy: bool,
    pub fix: Option<String>,
    /// The login that `pack` holds for it.
    pub login: Option<LoginState>,
    pub pinned: bool,
    /// How its tools differ from those that the user has accepted.
    pub tool_changes: Vec<ToolChange>,
}

/// One server, with all that is known of it before it is started.
struct ServerCheck {
    pack: String,
    server: String,
    /// The command and the secrets that it will be given, or why it would not start.
    launch: Result<(Vec<String>, Vec<Secret>)>,
    is_remote: bool,
    is_declined: bool,
    /// Whether some agent connects by itself.
    is_direct: bool,
    /// Whether some agent goes through `pack mcp`.
    is_bridged: bool,
    secret_names: Vec<String>,
    /// Why no agent has it, if none does.
    unwired: Option<String>,
    login: Option<Slot>,
    tools: PathBuf,
    is_pinned: bool,
    limit: Duration,
    is_confined: bool,
    is_global: bool,
}

/// Probes the servers in effect whose name `is_wanted`.
pub fn probe_all(
    context: &Context<'_>,
    state: &State,
    project: Option<&Project>,
    placements: &[Placement],
    limit: Option<Duration>,
    is_wanted: impl Fn(&str) -> bool,
) -> Result<Vec<ServerHealth>> {
    let env = context.env;
    let folder = project.map_or(&env.cwd, |project| &project.root);
    let (by_use, mut checks) = (PlacementsByUse::new(placements), Vec::new());
    for (scope, used) in state.in_effect(project.map(|project| &project.key)) {
        let Ok(pack) = context.stored.selected(&used.release) else { continue };
        for (name, server) in pack.manifest.mcp.iter().filter(|(name, server)| !server.disabled && is_wanted(name)) {
            let capability = CapabilityId::new(Kind::Mcp, name);
            let own = || by_use.of(scope, used).filter(|placed| placed.capability == capability);
            let wired: Vec<_> = own().filter(|placed| matches!(placed.status, Status::Wired { .. })).collect();
            // An entry that the user has turned into another command is reported as edited, not run.
            let is_pointer = |words: &&Vec<String>| matches!(&words[..], [_, verb, which, ..] if verb == "mcp" && *which == format!("{}/{name}", used.name()));
            let on_disk = wired.iter().filter_map(|placed| placed.command.as_ref()).find(is_pointer);
            let command = on_disk.cloned().unwrap_or(Pointer::running(env)?.mcp(used.name(), name, scope.folder()));
            let launch = mcp::resolve(env, state, used, name, folder);
            checks.push(ServerCheck {
                pack: used.name().to_owned(),
                server: name.clone(),
                is_remote: launch.as_ref().is_ok_and(|launch| matches!(launch.target, Target::Remote(_))),
                is_confined: launch.as_ref().is_ok_and(|launch| launch.confined.is_some())
                    && Enforcement::here().holds_files(),
                is_global: scope.folder().is_none(),
                launch: launch.map(|launch| (command, launch.secrets)),
                is_declined: used.answer(&consent::server_item(&pack, &used.options, name, server)) == Answer::Declined,
                is_direct: wired.iter().any(|placed| placed.command.is_none()),
                is_bridged: on_disk.is_some(),
                login: state.login_of(used, &pack.manifest, server).cloned(),
                tools: ToolRecord::path(&env.dirs, scope, used.name(), name),
                // A launcher that is killed during its first download may leave its cache broken.
                limit: limit.unwrap_or(Duration::from_secs(seconds_to_start(server).into())),
                is_pinned: state.tool_rules(&used.release, name, &server.tools).is_pinned(),
                unwired: own().filter(|_| wired.is_empty()).find_map(|placed| {
                    if let Status::Skipped { reason } = &placed.status { Some(reason.clone()) } else { None }
                }),
                secret_names: secrets::needs(server, &pack.manifest, &used.options)
                    .unwrap_or_default()
                    .into_iter()
                    .map(|need| need.name)
                    .collect(),
            });
        }
    }
    Ok(threads::map_on(MAX_AT_ONCE, &checks, |check| {
        let (mut probe, fix) = match &check.launch {
            Ok((command, secrets)) if check.is_confined => {
                let began = Timestamp::now();
                let probe = mcp::probe(command, folder, check.limit, secrets);
                // It is started once more to see what it is refused, and never without its sandbox.
                if probe.verdict != Verdict::Connected {
                    mcp::probe_with(command, folder, check.limit, secrets, Some(sandbox::TRACE_VARIABLE));
                }
                let refused = sandboxes::refused(&env.dirs, &check.pack, began..Timestamp::MAX, &probe.detail);
                check.judge_confined(probe, &refused)
            }
            Ok((command, secrets)) => check.judge(mcp::probe(command, folder, check.limit, secrets)),
            Err(error) => (Probe::new(Verdict::of(error), error.to_string()), error.hints.first().cloned()),
        };
        probe.warnings.extend(
            check
                .unwired
                .iter()
                .filter(|_| check.launch.is_ok())
                .map(|reason| format!("no agent has this server: {reason}")),
        );
        let healthy = check.is_declined
            || probe.verdict == Verdict::Connected
            || (probe.verdict == Verdict::NeedsLogin && !check.is_bridged);
        let (pack, server) = (check.pack.clone(), check.server.clone());
        let mut health = ServerHealth {
            pack,
            server,
            probe,
            healthy,
            fix,
            login: None,
            pinned: check.is_pinned,
            tool_changes: Vec::new(),
        };
        health.add_login(check.login.as_ref().and_then(|slot| Grant::load(slot, &env.dirs.data).ok()));
        health.add_tools(ToolRecord::load(&check.tools));
        health
    }))
}

fn seconds_to_start(server: &crate::manifest::Server) -> u32 {
    DEFAULT_SECONDS.max(server.startup_timeout.unwrap_or(if server.is_downloaded() { DOWNLOAD_SECONDS } else { 0 }))
}

impl ServerHealth {
    fn fail(&mut self, fix: String) {
        if self.healthy {
            (self.healthy, self.fix) = (false, Some(fix));
        }
    }

    fn add_login(&mut self, grant: Option<Grant>) {
        self.login = grant.map(|grant| grant.state());
        if let Some(wanted) = self.login.as_ref().map(|login| login.wanted_scopes.join(" ")).filter(|it| !it.is_empty())
        {
            self.probe.warnings.push(format!("a call was refused for want of the scope {wanted}"));
            self.fail(format!("run `pack login {}/{}`", self.pack, self.server));
        }
    }

    /// A change is a problem only if something is withheld for it, or if the scan objects to its text.
    fn add_tools(&mut self, record: Result<ToolRecord>) {
        let accept = format!("`pack mcp tools {}/{} --accept`", self.pack, self.server);
        let record = match record {
            Ok(record) => record,
            Err(error) => {
                self.probe.warnings.push(error.to_string());
                return self.fail(format!("run {accept}"));
            }
        };
        for (name, tool) in
            record.accepted.iter().filter(|(name, _)| record.is_accepted(name) && !record.absent.contains(*name))
        {
            self.probe
                .warnings
                .extend(tools::findings_in(tool).iter().map(|finding| format!("in its tool {name}: {finding}")));
        }
        self.tool_changes = record.changes();
        let matters =
            |change: &ToolChange| !change.findings.is_empty() || (self.pinned && change.change != Alteration::Removed);
        if self.tool_changes.iter().any(matters) {
            self.fail(format!("read the changes, then run {accept}; `--deny` keeps a tool out"));
        }
    }
}

impl ServerCheck {
    fn judge_confined(&self, probe: Probe, refused: &[crate::manifest::Grant]) -> (Probe, Option<String>) {
        let (mut probe, fix) = self.judge(probe);
        if fix.is_none() {
            return (probe, None);
        } else if refused.is_empty() {
            probe.warnings.push(NOTHING_REFUSED.to_owned());
            return (probe, fix);
        }
        probe.warnings.push(format!("its sandbox refused it {}", crate::text::join(refused, ", ")));
        let command = sandbox::grant_command(&self.pack, self.is_global, refused);
        (probe, Some(format!("if you trust it with that, run `{command}`")))
    }

    /// The final outcome of `probe`, and what to do about it.
    fn judge(&self, probe: Probe) -> (Probe, Option<String>) {
        if probe.fell_back && self.is_direct {
            let probe = Probe::new(
                Verdict::Incompatible,
                "it speaks only the older SSE transport, but agents are told to use `http`",
            );
            return (probe, Some(r#"the pack's author must declare it with "type": "sse""#.into()));
        }
        let pack = &self.pack;
        let fix = match (probe.verdict, self.secret_names.first()) {
            (Verdict::Connected, _) => return (probe, None),
            (Verdict::Unauthorized, Some(secret)) => {
                format!("get a new one, then run `pack secret set {pack} {secret}`")
            }
            (Verdict::Unauthorized, None) => format!(
                "try `pack login {pack}/{}`; if the server takes a token instead, the pack must declare that secret",
                self.server
            ),
            (Verdict::NeedsLogin, _) if self.is_bridged => format!("run `pack login {pack}/{}`", self.server),
            (Verdict::NeedsLogin, _) => {
                format!(
                    "run `pack login {pack}/{}` once for all agents, unless you have logged in from each",
                    self.server
                )
            }
            (Verdict::HostRejected, _) => "add this host name to the server's allowed hosts; no token will help".into(),
            (Verdict::Unreachable, _) if self.is_remote => {
                "check that the server is up and that its URL is right".into()
            }
            (Verdict::Unreachable, _) => {
                let longer = if probe.timed_out { "; `--timeout` gives it longer" } else { "" };
                format!("run `pack mcp {pack}/{}` to see all that it prints{longer}", self.server)
            }
            (Verdict::NotMcp, _) if self.is_remote => "check the URL's path, which is often `/mcp` or `/sse`".into(),
            (Verdict::NotMcp, _) => "the pack's author must name a program that serves MCP on stdio".into(),
            (Verdict::ProgramMissing, _) => "run `pack doctor --fix`".into(),
            _ => "update the server or the pack".into(),
        };
        (probe, Some(fix))
    }
}
