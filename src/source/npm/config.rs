//! npm's settings: its variables, the user's `.npmrc` and the machine's.
//!
//! A project's `.npmrc` is not among them. It could send a token anywhere, or put another package under a name.

use std::collections::HashMap;
use std::path::Path;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use url::Url;

use crate::error::{Code, Error, Result};
use crate::source::spec::Package;
use crate::sys::{Env, Secret, http};
use crate::{files, process};

const MAX_BYTES: u64 = 1 << 20;

pub struct Config<'a> {
    env: &'a Env,
    /// What the files say. Of two, the one that was read first wins.
    settings: HashMap<String, String>,
}

impl<'a> Config<'a> {
    /// The settings, and the registry that `package` comes from. Its address ends in a slash.
    pub fn for_package(env: &'a Env, package: &Package) -> Result<(Self, Url)> {
        let mut config = Self { env, settings: HashMap::new() };
        config.read(&env.resolve(config.get("userconfig").unwrap_or("~/.npmrc")))?;
        let scope = package.name.split_once('/').map(|(scope, _)| format!("{scope}:registry"));
        let key = scope.as_deref().unwrap_or("registry");
        if package.registry.is_none() && config.get(key).is_none() && config.get("globalconfig").is_none() {
            config.ask_npm();
        }
        if let Some(file) = config.get("globalconfig") {
            config.read(&env.resolve(file))?;
        }
        if package.registry.is_none() && config.get(key).is_none() {
            scope.iter().try_for_each(|key| refuse_projects_registry(env, key, package))?;
            if config.get("registry").is_none() && config.get(NPMS_REGISTRY).is_none() {
                config.ask_npm();
            }
        }
        let configured = || [key, "registry", NPMS_REGISTRY].into_iter().find_map(|key| config.get(key));
        let registry = package.registry.as_ref().map(Url::as_str).or_else(configured).ok_or_else(|| {
            Error::new(Code::Source, "no npm registry is known").hint("install npm, or set npm_config_registry")
        })?;
        let registry = Url::parse(&format!("{}/", registry.trim_end_matches('/')))
            .map_err(|why| Error::new(Code::MalformedConfig, format!("npm's `{key}` is not an address")).cause(why))?;
        Ok((config, registry))
    }

    fn get(&self, key: &str) -> Option<&str> {
        let variable = format!("npm_config_{key}");
        let in_environment = self.env.var(&variable).or_else(|| self.env.var(&variable.to_uppercase()));
        in_environment.or_else(|| self.settings.get(key).map(String::as_str)).filter(|value| !value.is_empty())
    }

    fn read(&mut self, file: &Path) -> Result<()> {
        let text = files::read_optional_text(file, MAX_BYTES)?.unwrap_or_default();
        // Within one file, the last line wins.
        for (key, value) in parse(&text, self.env).into_iter().rev() {
            self.settings.entry(key).or_insert(value);
        }
        Ok(())
    }

    /// Only npm knows its own registry, and where the machine's file is. It runs outside any project.
    fn ask_npm(&mut self) {
        let (Some(npm), Ok(scratch)) = (self.env.which("npm"), tempfile::tempdir()) else { return };
        let mut npm = process::command(npm);
        npm.args(["config", "get", "registry", "globalconfig", "--no-update-notifier", "--cache"]).arg(scratch.path());
        let Ok(said) = process::output(npm.current_dir(std::path::MAIN_SEPARATOR_STR)) else { return };
        for (key, value) in parse(&String::from_utf8_lossy(&said.stdout), self.env) {
            self.settings.entry(if key == "registry" { NPMS_REGISTRY.to_owned() } else { key }).or_insert(value);
        }
    }

    /// The header that npm would send to `url`, on behalf of `registry`.
    pub fn authorization(&self, registry: &Url, url: &Url) -> Option<Secret> {
        // A setting names no scheme, so it would also match the same host without encryption.
        if !http::is_private_channel(url) && url.origin() != registry.origin() {
            return None;
        }
        let of_registry = || self.credentials_for(registry).filter(|_| url.origin() == registry.origin());
        self.credentials_for(url).or_else(of_registry).map(Secret::new)
    }

    /// The credentials under the longest start of `url` that has some.
    fn credentials_for(&self, url: &Url) -> Option<String> {
        let place = format!("//{}", &url[url::Position::BeforeHost..url::Position::AfterPath]);
        let slashes = place.rmatch_indices('/').map(|(at, _)| at).filter(|at| *at > 1);
        let mut ends = [place.len()].into_iter().chain(slashes.flat_map(|at| [at + 1, at]));
        ends.find_map(|end| {
            let get = |name: &str| self.get(&format!("{}:{name}", &place[..end]));
            let login = || {
                let password = STANDARD.decode(get("_password")?).ok()?;
                Some(STANDARD.encode([get("username")?.as_bytes(), b":", &password].concat()))
            };
            let basic = || get("_auth").map(str::to_owned).or_else(login).map(|encoded| format!("Basic {encoded}"));
            get("_authToken").map(|token| format!("Bearer {token}")).or_else(basic)
        })
    }
}

/// The key under which we keep the registry that npm falls back on.
const NPMS_REGISTRY: &str = "default registry";

/// Fails if only the project says where a scope's packages are, since the default registry may have a namesake.
fn refuse_projects_registry(env: &Env, key: &str, package: &Package) -> Result<()> {
    for file in env.cwd.ancestors().take_while(|folder| *folder != env.home).map(|folder| folder.join(".npmrc")) {
        let text = files::read_text(&file, MAX_BYTES).unwrap_or_default();
        if parse(&text, env).iter().any(|(known, _)| known == key) {
            let message = format!("only `{}` sets `{key}`, and a project's file is not followed", env.show(&file));
            let hint = format!("copy that line to `~/.npmrc`, or write `npm:{}?registry=URL`", package.name);
            return Err(Error::new(Code::Source, message).hint(hint));
        }
    }
    Ok(())
}

/// The settings of an `.npmrc`, in order, with `${NAME}` replaced by that variable.
fn parse(text: &str, env: &Env) -> Vec<(String, String)> {
    let clean = |written: &str| {
        let written = written.trim();
        let quoted = ['"', '\''].into_iter().find_map(|quote| written.strip_prefix(quote)?.strip_suffix(quote));
        expand(quoted.unwrap_or_else(|| written.split([';', '#']).next().unwrap_or_default().trim_end()), env)
    };
    let lines = text.lines().map(str::trim).take_while(|line| !line.starts_with('['));
    let settings = lines.filter(|line| !line.starts_with([';', '#'])).filter_map(|line| line.split_once('='));
    settings.map(|(key, value)| (clean(key), clean(value))).collect()
}

/// Replaces each `${NAME}`. One that is not set stays as it is written, and an unset `${NAME?}` becomes empty.
fn expand(text: &str, env: &Env) -> String {
    let mut parts = text.split("${");
    let first = parts.next().unwrap_or_default().to_owned();
    parts.fold(first, |expanded, part| {
        let replaced = part.split_once('}').and_then(|(name, rest)| {
            let value = env.var(name.trim_end_matches('?')).or(name.ends_with('?').then_some(""))?;
            Some(format!("{value}{rest}"))
        });
        expanded + &replaced.unwrap_or_else(|| format!("${{{part}"))
    })
}
