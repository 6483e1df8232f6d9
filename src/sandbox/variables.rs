//! The environment of a confined program: its private folders, its proxy, and none of the user's credentials.

use std::ffi::{OsStr, OsString};
use std::process::Command;

use serde::{Deserialize, Serialize};

use super::places::Places;
use super::proxy::{Proxy, Upstream};
use super::runtimes;
use crate::manifest::Sandbox;
use crate::sys::{Env, credentials};

/// These name folders and sockets that it cannot use. Without them, tools turn to the home folder, which is its own.
const OUT_OF_REACH: &str = "XDG_CONFIG_HOME XDG_DATA_HOME XDG_STATE_HOME XDG_CACHE_HOME XDG_RUNTIME_DIR SSH_AUTH_SOCK \
    DBUS_SESSION_BUS_ADDRESS NPM_CONFIG_CACHE NPM_CONFIG_USERCONFIG UV_CACHE_DIR UV_TOOL_DIR PIP_CACHE_DIR CARGO_HOME \
    GOPATH GOCACHE GOMODCACHE BUN_INSTALL_CACHE_DIR DENO_DIR";
const PROXIES: [&str; 6] = ["HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy", "ALL_PROXY", "all_proxy"];

#[derive(Serialize, Deserialize)]
pub struct Variables {
    withheld: Vec<OsString>,
    pub set: Vec<(OsString, OsString)>,
    /// The user's own proxy, which ours goes through.
    pub upstream: Option<Upstream>,
}

impl Variables {
    pub fn of(env: &Env, sandbox: &Sandbox, places: &Places) -> Self {
        let is_withheld = |name: &&str| {
            let with_login = env.var(name).filter(|value| value.contains('@'));
            let has_password =
                with_login.is_some_and(|value| url::Url::parse(value).is_ok_and(|url| url.password().is_some()));
            // What a hook writes to such a file runs in the model's shell.
            let is_way_out =
                name.ends_with("_ENV_FILE") || OUT_OF_REACH.split(' ').any(|it| it.eq_ignore_ascii_case(name));
            let is_credential = credentials::is_named_so(name) || (has_password && !PROXIES.contains(name));
            // Git fails if one of its numbered settings is missing.
            (is_way_out || is_credential)
                && !name.starts_with("GIT_CONFIG_")
                && !sandbox.env.iter().any(|kept| kept == name)
        };
        let folders = [
            ("HOME", &places.private_home),
            ("TMPDIR", &places.private_tmp),
            ("TMP", &places.private_tmp),
            ("TEMP", &places.private_tmp),
        ];
        let mut set = Vec::from(folders.map(|(name, folder)| (name.into(), folder.into())));
        if sandbox.read.iter().any(|path| path == Sandbox::SETTINGS) {
            let is_unset = |(name, _): &(String, _)| env.names().all(|known| !known.eq_ignore_ascii_case(name));
            set.extend(
                runtimes::npm_registries(env)
                    .into_iter()
                    .filter(is_unset)
                    .map(|(name, value)| (name.into(), value.into())),
            );
        }
        let exempt = env.var("NO_PROXY").or(env.var("no_proxy")).unwrap_or_default();
        let upstream = PROXIES.iter().find_map(|name| Upstream::parse(env.var(name)?, exempt));
        Self { withheld: env.names().filter(is_withheld).map(OsString::from).collect(), set, upstream }
    }

    pub fn withholds(&self, name: &OsStr) -> bool {
        self.withheld.iter().any(|withheld| withheld == name)
    }

    /// A credential that `command` is given by name has been approved with it, and stays.
    pub fn apply(&self, command: &mut Command) {
        let given: Vec<_> = command.get_envs().map(|(name, _)| name.to_owned()).collect();
        for name in self.withheld.iter().filter(|name| !given.contains(name)) {
            command.env_remove(name);
        }
        command.envs(self.set.iter().cloned());
    }
}

/// Points `command` at `proxy`.
pub fn use_proxy(command: &mut Command, proxy: &Proxy) {
    let url = proxy.url();
    command.envs(PROXIES.map(|name| (name, &url))).env_remove("NO_PROXY").env_remove("no_proxy");
    // For a program that ignores those, the C library then asks for names over TCP, and as they are, which we answer.
    command.envs([("NODE_USE_ENV_PROXY", "1"), ("RES_OPTIONS", "use-vc"), ("LOCALDOMAIN", "")]);
}
