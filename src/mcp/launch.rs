//! From an approved server to the command or endpoint that it stands for, secrets and all.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use reqwest::header::{AUTHORIZATION, HeaderMap, HeaderName, HeaderValue};
use url::Url;

use crate::error::{Code, Error, Result};
use crate::manifest::template::{self, Reference};
use crate::manifest::{Server, ToolFilter, Transport};
use crate::pack::Pack;
use crate::process::capture::{self, Keep};
use crate::sandbox::Subject;
use crate::state::consent::{self, Answer};
use crate::state::secrets::{self, Need};
use crate::state::{State, Store, Use, login_address, server_words};
use crate::sys::{Dirs, Env, Secret, http, interpreters};
use crate::{files, process, text};

const HELPER_LIMIT: Duration = Duration::from_secs(10);
const MAX_HELPER_BYTES: usize = 64 << 10;

/// A server that is ready to be started or connected to.
pub struct Launch {
    pub target: Target,
    /// The secret values that were filled in, to be kept out of any message.
    pub secrets: Vec<Secret>,
    pub tools: ToolFilter,
    /// Set if its program is to be confined.
    pub confined: Option<Subject>,
}

/// A stdio server's command, or a remote server's address.
pub enum Target {
    /// It is confined only as it is started, by `Launch::confined`.
    Program(Box<Command>),
    Remote(Box<Endpoint>),
}

/// Where a remote server is, and the headers that it gets.
pub struct Endpoint {
    pub url: Url,
    pub headers: HeaderMap,
    pub transport: Transport,
    /// What its login is filed under, if it may have one.
    pub login: Option<String>,
}

/// Checks that the server may run as it stands now, and fills in what it needs.
pub fn resolve(env: &Env, state: &State, used: &Use, name: &str, project_root: &Path) -> Result<Launch> {
    let release = &used.release;
    state.trust.refuse_revoked(release)?;
    let store = Store::new(&env.dirs);
    let pack = store.load(release)?;
    let server = pack.manifest.mcp.get(name).ok_or_else(|| {
        Error::new(Code::NotFound, format!("{release} has no server `{name}`"))
            .hint(format!("`pack inspect {}` lists its servers", release.name))
    })?;
    if used.answer(&consent::server_item(&pack, &used.options, name, server)) != Answer::Approved {
        let error = Error::new(Code::NotApproved, format!("the server `{name}` of {release} is not approved"));
        return Err(error.hint(format!("review it with `pack use {} --review`", release.name)));
    }
    if consent::names_pack_root(server)
        && let Some(changed) = store.changed_files(&pack).first()
    {
        let error =
            Error::new(Code::NotApproved, format!("the stored files of {release} are no longer the approved ones"));
        return Err(error
            .cause(format!("`{changed}` has changed"))
            .hint("run `pack doctor --fix` to fetch the pack again"));
    }
    let mut secrets = Vec::new();
    for need in secrets::needs(server, &pack.manifest, &used.options)? {
        secrets.push((need.name.clone(), read_secret(env, state, used, &pack, &need)?));
    }
    let placeholders = LaunchValues {
        env,
        used,
        pack: &pack,
        pack_root: &store.root(release.digest),
        project_root,
        secrets: &secrets,
    };
    let sandbox =
        used.confinement.of(server.sandbox.as_ref(), release, &state.trust.policy).filter(|_| server.starts_program());
    let mut confined = sandbox.map(|sandbox| Subject::of_pack(env, release, sandbox, project_root));
    let helped = placeholders.helper_headers(name, server, confined.take_if(|_| server.headers_helper.is_some()))?;
    let target = match server.transport() {
        Transport::Stdio => Target::Program(placeholders.program(server)?.into()),
        _ => Target::Remote(placeholders.endpoint(server, &helped)?.into()),
    };
    tracing::debug!(%release, server = %name, secrets = secrets.len(), "the server is approved");
    let named = consent::references(server).filter_map(|reference| {
        if let Reference::Env(name) = reference { env.var(name.split(":-").next().unwrap_or(name)) } else { None }
    });
    let named = named.chain(helped.values().map(String::as_str));
    Ok(Launch {
        target,
        confined,
        tools: server.tools.clone(),
        secrets: secrets.into_iter().map(|(_, secret)| secret).chain(named.map(Secret::new)).collect(),
    })
}

/// The command of a program that is defined as a stdio server is, and is given no secrets.
pub fn program(env: &Env, used: &Use, pack: &Pack, server: &Server, project_root: &Path) -> Result<Command> {
    let pack_root = &Store::new(&env.dirs).root(pack.digest);
    LaunchValues { env, used, pack, pack_root, project_root, secrets: &[] }.program(server)
}

fn read_secret(env: &Env, state: &State, used: &Use, pack: &Pack, need: &Need) -> Result<Secret> {
    match state.find_secret(&used.release, need).map(|record| record.read(&env.dirs)).transpose()?.flatten() {
        Some(secret) => Ok(secret),
        None if secrets::is_optional(&pack.manifest, &need.name) => Ok(Secret::new("")),
        None => {
            let error =
                Error::new(Code::MissingValue, format!("the secret `{}` of {} is not set", need.name, used.name()));
            Err(error.hint(format!("run `pack secret set {} {}`", used.name(), need.name)))
        }
    }
}

/// What the `${…}` placeholders in a server's definition stand for.
struct LaunchValues<'a> {
    env: &'a Env,
    used: &'a Use,
    pack: &'a Pack,
    pack_root: &'a Path,
    project_root: &'a Path,
    secrets: &'a [(String, Secret)],
}

impl LaunchValues<'_> {
    fn value(&self, reference: Reference<'_>) -> Result<String> {
        let value = match reference {
            Reference::Secret(name) => {
                self.secrets.iter().find(|(known, _)| known == name).map(|(_, secret)| secret.expose().to_owned())
            }
            Reference::Option(name) => self.option(name),
            Reference::Env(name) => {
                let (name, default) =
                    name.split_once(":-").map_or((name, None), |(name, default)| (name, Some(default)));
                self.env.var(name).or(default).map(str::to_owned)
            }
            Reference::PackData => {
                let folder = Store::data_folder(&self.env.dirs, self.used.name());
                fs_err::create_dir_all(&folder)?;
                folder.to_str().map(str::to_owned)
            }
            Reference::PackRoot => self.pack_root.to_str().map(str::to_owned),
            Reference::ProjectRoot => self.project_root.to_str().map(str::to_owned),
        };
        value.ok_or_else(|| {
            Error::new(Code::MissingValue, format!("`{reference}` has no value")).hint("set it where the agent starts")
        })
    }

    fn option(&self, name: &str) -> Option<String> {
        let value = self.used.options.value(&self.pack.manifest, name)?;
        let Some(input) = self.pack.manifest.options.get(name).filter(|input| input.path) else { return Some(value) };
        let expand = |path: &str| match Path::new(path).starts_with("~") {
            true => self.env.resolve(path).display().to_string(),
            false => path.to_owned(),
        };
        Some(text::join(value.split(|mark| input.multiple && mark == ',').map(expand), ","))
    }

    /// The variables or headers that are not left out.
    fn kept<'s>(&self, server: &Server, all: &'s BTreeMap<String, String>) -> Vec<(&'s String, &'s String)> {
        let values = |reference: Reference<'_>| self.value(reference);
        all.iter().filter(|(_, written)| !server_words::is_omitted(server, written, &values)).collect()
    }

    fn fill(&self, written: &str) -> Result<String> {
        template::fill(written, |reference| self.value(reference))
    }

    /// A stdio server's command.
    fn program(&self, server: &Server) -> Result<Command> {
        let written = self.fill(server.command.as_deref().unwrap_or_default())?;
        let program = match server.bundled_command() {
            Some(path) => Some(self.pack_root.join(self.fill(path)?)),
            // It may not be on the agent's PATH, and another program has that name too.
            None if written == "pack" => Some(crate::sys::binary::running()?),
            None if Path::new(&written).is_absolute() => Some(written.clone().into()),
            None if written.contains(['/', '\\']) => None,
            None => interpreters::find(self.env, &written),
        };
        let program =
            program.map(process::with_ending).filter(|program| files::is_program(program)).ok_or_else(|| {
                Error::new(Code::ProgramMissing, format!("the program `{written}` was not found"))
                    .hint("install it, or put it on the PATH that the agent has")
            })?;
        let mut command = process::pack_command(program);
        command.args(server_words::arguments(server, &self.pack.manifest, &|reference| self.value(reference))?);
        if written == "pack" && server.args == ["task", "serve"] {
            let Dirs { data, config, .. } = &self.env.dirs;
            command.arg("--home").arg(data).arg("--config").arg(config);
            command.current_dir(if self.env.cwd.starts_with(self.project_root) {
                &self.env.cwd
            } else {
                self.project_root
            });
        }
        for (name, value) in self.kept(server, &server.env) {
            // An option or secret that was left empty does not hide the user's own variable.
            let filled = self.fill(value)?;
            if !filled.is_empty() || value.is_empty() || self.env.var(name).is_none() {
                command.env(name, filled);
            }
        }
        if let Some(cwd) = &server.cwd {
            command.current_dir(self.fill(cwd)?);
        }
        Ok(command)
    }

    /// The headers that the server's helper prints. What it says is a secret, and goes into no error.
    fn helper_headers(
        &self,
        name: &str,
        server: &Server,
        confined: Option<Subject>,
    ) -> Result<BTreeMap<String, String>> {
        let Some(line) = &server.headers_helper else { return Ok(BTreeMap::new()) };
        let mut command = process::pack_command(interpreters::posix_shell(self.env));
        command.arg("-c").arg(line).current_dir(self.pack_root).env("CLAUDE_CODE_MCP_SERVER_NAME", name);
        let url = server.url.as_deref().unwrap_or_default();
        command.env("CLAUDE_CODE_MCP_SERVER_URL", consent::with_options(url, &self.pack.manifest, &self.used.options));
        for prefix in ["CLAUDE_PLUGIN", "PLUGIN"] {
            command.env(format!("{prefix}_ROOT"), self.pack_root);
            command.env(format!("{prefix}_DATA"), self.value(Reference::PackData)?);
        }
        confined.map(|subject| subject.confine(self.env, &mut command)).transpose()?;
        let ended = capture::run(&mut command, Vec::new(), HELPER_LIMIT, Keep::Start(MAX_HELPER_BYTES))?;
        serde_json::from_str(&ended.stdout).ok().filter(|_| ended.succeeded()).ok_or_else(|| {
            let fault = if ended.succeeded() { "printed no JSON object of headers".into() } else { ended.describe() };
            Error::new(Code::MissingValue, format!("the headers helper of `{name}` {fault}"))
                .hint(format!("run it in `{}` to see why: {line}", self.pack_root.display()))
        })
    }

    /// A remote server's endpoint. `secrets::needs` has made sure that nothing filled in here can move the origin.
    fn endpoint(&self, server: &Server, helped: &BTreeMap<String, String>) -> Result<Endpoint> {
        let url = template::fill(server.url.as_deref().unwrap_or_default(), |reference| match reference {
            Reference::Option(_) => self.value(reference),
            _ => self.value(reference).map(|value| http::percent_encode(&value)),
        })?;
        let mut headers = HeaderMap::new();
        let mut filled = Vec::new();
        for (name, written) in self.kept(server, &server.headers) {
            let value = self.fill(written)?;
            // A header that is only a variable with no default is sent only if that is set.
            filled.extend((!value.is_empty() || !written.ends_with(":-}")).then_some((name, value)));
        }
        for (name, value) in filled.into_iter().chain(helped.iter().map(|(name, value)| (name, value.clone()))) {
            let mut value = HeaderValue::from_str(value.trim()).map_err(|_| {
                Error::new(Code::MissingValue, format!("the value for the header `{name}` holds a control character"))
                    .hint("set the secret or option again")
            })?;
            value.set_sensitive(true);
            headers.insert(HeaderName::from_bytes(name.as_bytes())?, value);
        }
        let login =
            login_address(self.used, &self.pack.manifest, server).filter(|_| !headers.contains_key(AUTHORIZATION));
        Ok(Endpoint { url: Url::parse(&url)?, headers, transport: server.transport(), login })
    }
}
