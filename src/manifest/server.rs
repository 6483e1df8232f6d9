//! An MCP server in `pack.json`.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Sandbox;

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Server {
    /// Without it, a server with a `url` is http and any other is stdio.
    #[serde(rename = "type")]
    pub declared_transport: Option<Transport>,
    /// stdio: a program on PATH, a file of the pack, or `pack` itself.
    pub command: Option<String>,
    /// stdio: its arguments. No shell reads them.
    pub args: Vec<String>,
    /// stdio: variables added to its environment.
    pub env: BTreeMap<String, String>,
    /// stdio: where it starts. The default is where the agent starts it.
    pub cwd: Option<String>,
    /// http and sse: the endpoint.
    pub url: Option<String>,
    /// http and sse: headers sent with every request.
    pub headers: BTreeMap<String, String>,
    /// http and sse: a shell line that prints more headers as a JSON object. It runs in the pack's folder at each start.
    pub headers_helper: Option<String>,
    /// http and sse: the client to log in as, where the server registers none by itself.
    pub oauth: Oauth,
    /// Which of its tools the model is offered.
    pub tools: ToolFilter,
    /// How many seconds a tool may take.
    pub timeout: Option<u32>,
    /// How many seconds it may take to start.
    pub startup_timeout: Option<u32>,
    /// Whether its tools are shown from the first turn, where an agent would have the model search for them.
    pub always_load: bool,
    /// Whether it starts switched off, for the user to switch on in their agent.
    pub disabled: bool,
    /// Whether an argument, variable or header is left out when an option or secret in it is empty.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub omit_empty: bool,
    /// stdio: all that it may use.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sandbox: Option<Sandbox>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ToolFilter {
    /// The only tools to offer, by name. Leave it out for all.
    pub allow: Option<Vec<String>>,
    /// Tools never to offer.
    pub deny: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Oauth {
    pub client_id: Option<String>,
    pub scopes: Vec<String>,
    /// The port on localhost to which the client is registered to return.
    pub callback_port: Option<u32>,
}

impl ToolFilter {
    /// Whether it lets every tool through.
    pub fn is_open(&self) -> bool {
        *self == Self::default()
    }

    pub fn offers(&self, tool: &str) -> bool {
        let has = |list: &Vec<String>| list.iter().any(|name| name == tool);
        self.allow.as_ref().is_none_or(has) && !has(&self.deny)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Transport {
    Stdio,
    Http,
    Sse,
}

impl Server {
    pub fn transport(&self) -> Transport {
        self.declared_transport.unwrap_or(if self.url.is_some() { Transport::Http } else { Transport::Stdio })
    }

    /// Whether it is `pack`'s own server of task tools.
    pub fn is_task_server(&self) -> bool {
        self.command.as_deref() == Some("pack") && self.args == ["task", "serve"] && self.env.is_empty()
    }

    /// Whether its command fetches the real program from a package registry.
    pub fn is_downloaded(&self) -> bool {
        matches!(self.command.as_deref(), Some("npx" | "uvx" | "bunx" | "pnpx"))
    }

    /// Whether a program of the pack's is started for it.
    pub fn starts_program(&self) -> bool {
        (self.transport() == Transport::Stdio && !self.is_task_server()) || self.headers_helper.is_some()
    }

    /// The command's path in the pack, if it is one of the pack's files: `bin/x` or `${pack.root}/bin/x`.
    pub fn bundled_command(&self) -> Option<&str> {
        let command = self.command.as_deref()?;
        let is_relative = command.contains('/') && !command.starts_with('/') && !command.contains(':');
        command.strip_prefix("${pack.root}/").or(is_relative.then_some(command)).filter(|path| !path.contains("${"))
    }

    /// Every text that may hold `${…}`, with its place in the server's JSON.
    pub fn templates(&self) -> Vec<(String, &str)> {
        let single = [("command", &self.command), ("cwd", &self.cwd), ("url", &self.url)];
        let single = single.into_iter().filter_map(|(key, value)| Some((key.to_owned(), value.as_deref()?)));
        let args = self.args.iter().enumerate().map(|(index, arg)| (format!("args/{index}"), arg.as_str()));
        let env = self.env.iter().map(|(name, value)| (format!("env/{name}"), value.as_str()));
        let headers = self.headers.iter().map(|(name, value)| (format!("headers/{name}"), value.as_str()));
        single.chain(args).chain(env).chain(headers).collect()
    }
}
