//! A plugin's MCP servers.

use serde_json::Value;

use super::values::{literal, sounds_secret};
use super::{Plugin, items};
use crate::bundle::RelPath;
use crate::error::Result;
use crate::manifest::{self, Server, Transport};
use crate::pack::Format;

/// Keys without which a server would not work as its author meant.
const UNCARRIED_KEYS: [&str; 5] = ["headersHelper", "includeTools", "excludeTools", "enabled_tools", "disabled_tools"];

impl Plugin<'_> {
    pub(super) fn read_servers(&mut self) -> Result<()> {
        let default = match self.format {
            Format::AgentPlugin | Format::Cursor => "mcp.json",
            Format::Gemini => "",
            _ => ".mcp.json",
        };
        for (_, document) in self.documents("mcpServers", default)? {
            let listed = document.get("mcpServers").unwrap_or(&document).as_object().into_iter().flatten();
            for (written, entry) in listed.filter(|(key, _)| *key != "$schema") {
                let is_allowed =
                    |character: char| character.is_ascii_alphanumeric() || character == '_' || character == '-';
                let name = written.replace(|character| !is_allowed(character), "-");
                if entry["oauth"].is_object() {
                    self.leave_out(format!("`oauth` of mcp {written}"), "each agent logs in as its own client");
                }
                match self.server(entry).and_then(|server| self.checked(&name, server)) {
                    Ok(server) => _ = self.pack.manifest.mcp.insert(name, server),
                    Err(why) => self.leave_out(format!("mcp {written}"), why),
                }
            }
        }
        Ok(())
    }

    fn server(&mut self, entry: &Value) -> Result<Server, String> {
        if let Some(key) = UNCARRIED_KEYS.iter().find(|key| entry.get(key).is_some()) {
            return Err(format!("`{key}` cannot be carried"));
        } else if entry["enabled"] == false || entry["disabled"] == true {
            return Err("the plugin has it switched off".into());
        }
        let url = entry["httpUrl"].as_str().or(entry["url"].as_str());
        let transport = match entry["type"].as_str() {
            None if self.format == Format::AgentPlugin => return Err("it has no `type`".into()),
            None if self.format == Format::Gemini && entry["url"].is_string() && entry["httpUrl"].is_null() => {
                Transport::Sse
            }
            None if url.is_some() => Transport::Http,
            None | Some("stdio") => Transport::Stdio,
            Some("http" | "streamable-http" | "streamableHttp") => Transport::Http,
            Some("sse") => Transport::Sse,
            Some(other) => return Err(format!("the transport `{other}` is not supported")),
        };
        let is_standard = self.format == Format::AgentPlugin;
        let spelled = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        let pairs = |key: &str| {
            entry[key].as_object().into_iter().flatten().map(|(name, value)| (name.clone(), spelled(value)))
        };
        let mut server = Server { declared_transport: Some(transport), ..Server::default() };
        if transport != Transport::Stdio {
            let mut convert =
                |text: &str, is_url| if is_standard { Ok(literal(text)) } else { self.template(text, is_url) };
            server.url = url.map(|url| convert(url, true)).transpose()?;
            let headers = pairs("headers").chain(pairs("http_headers"));
            server.headers =
                headers.map(|(name, value)| Ok((name, convert(&value, false)?))).collect::<Result<_, String>>()?;
            if let Some(name) = entry["bearer_token_env_var"].as_str() {
                self.declare(name, &Value::Null, true, true);
                server
                    .headers
                    .extend(self.declared(name).map(|token| ("Authorization".to_owned(), format!("Bearer {token}"))));
            }
            return Ok(server);
        }
        let command = entry["command"]
            .as_str()
            .map(|text| if is_standard { Ok(literal(text)) } else { self.template(text, false) });
        server.command = command.transpose()?;
        server.args =
            items(&entry["args"]).map(|word| self.template(&spelled(word), false)).collect::<Result<_, _>>()?;
        server.env = pairs("env")
            .map(|(name, value)| Ok((name, self.template(&value, false)?)))
            .collect::<Result<_, String>>()?;
        let cwd =
            entry["cwd"].as_str().or(is_standard.then_some(".")).map(|text| self.template(text, false)).transpose()?;
        let in_pack = |cwd: &str| {
            RelPath::tidy(cwd).map(|path| format!("${{pack.root}}/{path}").trim_end_matches('/').to_owned())
        };
        server.cwd = cwd
            .map(|cwd| {
                if cwd.starts_with(['$', '/']) {
                    Ok(cwd)
                } else {
                    in_pack(&cwd).map_err(|why| format!("`{cwd}` {why}"))
                }
            })
            .transpose()?;

        // These reach the server without being in its `env`.
        for name in items(&entry["env_vars"]).filter_map(Value::as_str) {
            self.declare(name, &Value::Null, sounds_secret(name), false);
        }
        let settings = items(&self.definition["settings"]).filter_map(|setting| setting["envVar"].as_str());
        for name in settings.chain(items(&entry["env_vars"]).filter_map(Value::as_str)) {
            server.env.extend(
                self.declared(name).filter(|_| !server.env.contains_key(name)).map(|value| (name.to_owned(), value)),
            );
        }
        // A server that is told where the plugin is gets approved with all of the plugin's files.
        let names_root = |(_, text): &(String, &str)| text.contains("${pack.") || text.contains("PLUGIN_ROOT");
        if server.bundled_command().is_some() || server.templates().iter().any(names_root) {
            let prefix = if is_standard { "" } else { "CLAUDE_" };
            for (name, value) in [("PLUGIN_ROOT", "${pack.root}"), ("PLUGIN_DATA", "${pack.data}")] {
                server.env.entry(format!("{prefix}{name}")).or_insert_with(|| value.to_owned());
            }
        }
        Ok(server)
    }

    fn checked(&self, name: &str, server: Server) -> Result<Server, String> {
        manifest::check_server(&self.pack.manifest, name, &server)?;
        let in_args = server
            .args
            .iter()
            .filter_map(|word| word.strip_prefix("${pack.root}/"))
            .filter(|path| !path.contains("${"));
        for (written, is_program) in
            server.bundled_command().map(|path| (path, true)).into_iter().chain(in_args.map(|path| (path, false)))
        {
            let path = RelPath::tidy(written).map_err(|why| format!("`{written}` {why}"))?;
            match self.pack.tree.get(&path) {
                Some(file) if is_program && !file.executable && cfg!(unix) => {
                    return Err(format!("`{path}` is not executable"));
                }
                None if self.pack.tree.below(&path).next().is_none() => {
                    return Err(format!("`{path}` is not in the plugin"));
                }
                _ => {}
            }
        }
        Ok(server)
    }
}
