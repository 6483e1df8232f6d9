//! A plugin's MCP servers.

use serde_json::Value;

use super::placeholders::to_template;
use super::reader::{Plugin, items};
use super::{server_settings, settings};
use crate::bundle::{RelPath, Tree};
use crate::error::Result;
use crate::manifest::{self, Server, Transport, template};
use crate::pack::Format;
use crate::sys::json;

/// Adds the plugin's servers to its pack.
pub fn read(plugin: &mut Plugin<'_>) -> Result<()> {
    let default = match plugin.format {
        Format::AgentPlugin | Format::Cursor => Some("mcp.json"),
        Format::Gemini => None,
        _ => Some(".mcp.json"),
    };
    let is_allowed = |character: char| character.is_ascii_alphanumeric() || character == '_' || character == '-';
    for document in plugin.documents("mcpServers", default)? {
        let listed = document.get("mcpServers").unwrap_or(&document).as_object().into_iter().flatten();
        for (written, entry) in listed.filter(|(key, _)| *key != "$schema") {
            let name = written.replace(|character| !is_allowed(character), "-");
            match read_server(plugin, &name, entry) {
                Ok(server) => _ = plugin.pack.manifest.mcp.insert(name, server),
                Err(why) => plugin.leave_out(format!("mcp {written}"), why),
            }
        }
    }
    Ok(())
}

/// One server, or why it is left out.
fn read_server(plugin: &mut Plugin<'_>, name: &str, entry: &Value) -> Result<Server, String> {
    let transport = transport_of(plugin.format, entry)?;
    let server = match transport {
        Transport::Stdio => stdio_server(plugin, entry)?,
        Transport::Http | Transport::Sse => remote_server(plugin, entry)?,
    };
    let server = server_settings::read(plugin, name, entry, Server { declared_transport: Some(transport), ..server });
    manifest::check_server(&plugin.pack.manifest, name, &server)?;
    check_files(&plugin.pack.tree, &server)?;
    Ok(server)
}

fn transport_of(format: Format, entry: &Value) -> Result<Transport, String> {
    match entry["type"].as_str() {
        None if format == Format::AgentPlugin => Err("it has no `type`".into()),
        None if url_of(entry).is_some() => Ok(Transport::Http),
        None | Some("stdio" | "local") => Ok(Transport::Stdio),
        Some("http" | "streamable-http" | "streamableHttp") => Ok(Transport::Http),
        Some("sse") => Ok(Transport::Sse),
        Some(other) => Err(format!("the transport `{other}` is not supported")),
    }
}

fn url_of(entry: &Value) -> Option<&str> {
    entry["httpUrl"].as_str().or(entry["url"].as_str())
}

/// The members of an object, with their values as text.
fn members(object: &Value) -> impl Iterator<Item = (String, String)> {
    object.as_object().into_iter().flatten().map(|(name, value)| (name.clone(), json::as_text(value)))
}

/// A command, URL or header as a template. An Agent Plugin has no placeholders in these.
fn convert(plugin: &mut Plugin<'_>, text: &str, is_url: bool) -> Result<String, String> {
    if plugin.format == Format::AgentPlugin { Ok(template::escape(text)) } else { to_template(plugin, text, is_url) }
}

fn remote_server(plugin: &mut Plugin<'_>, entry: &Value) -> Result<Server, String> {
    let url = url_of(entry).map(|url| convert(plugin, url, true)).transpose()?;
    let mut server = Server { url, ..Server::default() };
    for (name, value) in members(&entry["headers"]).chain(members(&entry["http_headers"])) {
        server.headers.insert(name, convert(plugin, &value, false)?);
    }
    for (name, variable) in members(&entry["env_http_headers"]) {
        server.headers.insert(name, format!("${{env.{variable}:-}}"));
    }
    if let Some(name) = entry["bearer_token_env_var"].as_str() {
        settings::declare(plugin, name, &Value::Null, true, true);
        if let Some(token) = settings::reference_to(plugin, name) {
            server.headers.insert("Authorization".to_owned(), format!("Bearer {token}"));
        }
    }
    Ok(server)
}

fn stdio_server(plugin: &mut Plugin<'_>, entry: &Value) -> Result<Server, String> {
    let command = entry["command"].as_str().map(|text| convert(plugin, text, false)).transpose()?;
    let mut server = Server { command, ..Server::default() };
    for word in items(&entry["args"]) {
        server.args.push(to_template(plugin, &json::as_text(word), false)?);
    }
    for (name, value) in members(&entry["env"]) {
        server.env.insert(name, to_template(plugin, &value, false)?);
    }
    if let Some(written) = entry["cwd"].as_str().or((plugin.format == Format::AgentPlugin).then_some(".")) {
        server.cwd = Some(working_folder(to_template(plugin, written, false)?)?);
    }
    pass_settings(plugin, entry, &mut server);
    pass_plugin_folders(plugin.format, &mut server);
    Ok(server)
}

/// A server's `cwd`, where a relative one is in the plugin.
fn working_folder(cwd: String) -> Result<String, String> {
    if cwd.starts_with(['$', '/']) {
        return Ok(cwd);
    }
    let path = RelPath::tidy(&cwd).map_err(|why| format!("`{cwd}` {why}"))?;
    Ok(format!("${{pack.root}}/{path}").trim_end_matches('/').to_owned())
}

/// Adds the variables that its own agent would pass without their being in `env`.
fn pass_settings(plugin: &mut Plugin<'_>, entry: &Value, server: &mut Server) {
    let inherited = || items(&entry["env_vars"]).filter_map(Value::as_str);
    for name in inherited() {
        settings::declare(plugin, name, &Value::Null, settings::sounds_secret(name), false);
    }
    let declared = items(&plugin.definition["settings"]).filter_map(|setting| setting["envVar"].as_str());
    for name in declared.chain(inherited()) {
        if let Some(reference) = settings::reference_to(plugin, name) {
            server.env.entry(name.to_owned()).or_insert(reference);
        }
    }
}

/// Tells a server that uses the plugin's files where they are. Its approval is then bound to all of those files.
fn pass_plugin_folders(format: Format, server: &mut Server) {
    let names_root = |(_, text): &(String, &str)| text.contains("${pack.") || text.contains("PLUGIN_ROOT");
    if server.bundled_command().is_some() || server.templates().iter().any(names_root) {
        let prefix = if format == Format::AgentPlugin { "" } else { "CLAUDE_" };
        for (name, value) in [("PLUGIN_ROOT", "${pack.root}"), ("PLUGIN_DATA", "${pack.data}")] {
            server.env.entry(format!("{prefix}{name}")).or_insert_with(|| value.to_owned());
        }
    }
}

/// Checks that the plugin has the files that the server's command line names.
fn check_files(tree: &Tree, server: &Server) -> Result<(), String> {
    let locate = |written: &str| {
        let path = RelPath::tidy(written).map_err(|why| format!("`{written}` {why}"))?;
        if tree.contains(&path) { Ok(path) } else { Err(format!("`{path}` is not in the plugin")) }
    };
    if let Some(written) = server.bundled_command() {
        let path = locate(written)?;
        if cfg!(unix) && tree.get(&path).is_some_and(|file| !file.executable) {
            return Err(format!("`{path}` is not executable"));
        }
    }
    let in_plugin = server.args.iter().filter_map(|word| word.strip_prefix("${pack.root}/"));
    for written in in_plugin.filter(|path| !path.contains("${")) {
        locate(written)?;
    }
    Ok(())
}
