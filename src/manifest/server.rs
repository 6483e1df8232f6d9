//! An MCP server in `pack.json`.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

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
