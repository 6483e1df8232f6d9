//! One server's entry, from an agent's config, a README or the command line, as a pack that holds no credential.

mod dialects;
mod secrets;

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::{Value, json};

use self::dialects::DOLLAR;
use self::secrets::Secrets;
use super::plugin;
use crate::bundle::Tree;
use crate::error::{Code, Error, Result};
use crate::manifest::{Manifest, Name, Problems, Server};
use crate::pack::{Format, LeftOut};
use crate::source::{Inline, Source};
use crate::sys::{Secret, json};

/// The keys under which agents list their servers.
const LISTS: [&str; 5] = ["mcpServers", "servers", "mcp_servers", "context_servers", "mcp"];

pub struct ServerEntry<'a> {
    pub name: &'a str,
    pub value: &'a Value,
    /// Where its relative paths start.
    pub folder: &'a Path,
    /// The variables and headers that are secrets, whatever they look like.
    pub secret_names: &'a [String],
    /// Whether a value such as `<YOUR_TOKEN>` is a blank to ask the user for.
    pub has_blanks: bool,
    /// Whether it is from an agent to which a `$` is only text.
    pub has_plain_dollars: bool,
}

/// The pack of one server.
#[derive(Clone)]
pub struct Definition {
    pub manifest: Manifest,
    /// The credentials that were taken out of the entry, by the secret that each has become.
    pub secrets: BTreeMap<String, Secret>,
    pub left_out: Vec<LeftOut>,
}

impl Definition {
    pub fn source(&self) -> Result<Source> {
        Ok(Source::Inline(Inline::of(self.manifest.to_short_json()?).map_err(Error::failed)?))
    }
}

impl ServerEntry<'_> {
    pub fn read(&self) -> Result<Definition> {
        let refused = |why: String| {
            Error::new(Code::InvalidPack, format!("the server `{}` cannot be used", self.name)).cause(why)
        };
        let name = Name::made_of(self.name).ok_or_else(|| refused("no name can be made of its own".into()))?;
        let mut entry = dialects::to_common_form(self.value, self.folder, self.has_plain_dollars).map_err(refused)?;
        let secrets = Secrets::take_from(&mut entry, self.secret_names, self.has_blanks).map_err(refused)?;
        let names = secrets.names().map(|name| (name, true)).chain(secrets.options.iter().map(|name| (name, false)));
        let settings: Value =
            names.map(|(name, is_secret)| (name, json!({ "sensitive": is_secret, "required": true }))).collect();
        let as_plugin =
            json!({ "name": name, "userConfig": settings, "mcpServers": { "mcpServers": { self.name: entry } } });
        let pack = plugin::read(Tree::default(), Format::Claude, Some(as_plugin), None, &mut Problems::default())
            .map_err(|error| refused(error.root_cause().to_owned()))?;
        let mut manifest = Manifest { version: None, ..pack.manifest };
        manifest.mcp.values_mut().for_each(keep_as_text);
        manifest.secrets.values_mut().for_each(|secret| secret.required = None);
        Ok(Definition { manifest, secrets: secrets.into_values(), left_out: pack.left_out })
    }

    /// Whether it holds a credential, even if it cannot be made a pack.
    pub fn holds_credential(&self) -> bool {
        let entry = dialects::to_common_form(self.value, self.folder, self.has_plain_dollars);
        let is_client_secret =
            |key: &&str| self.value["oauth"][key].as_str().is_some_and(|it| !it.contains(['$', '{']));
        ["clientSecret", "client_secret"].iter().any(is_client_secret)
            || entry.is_ok_and(|mut entry| {
                Secrets::take_from(&mut entry, &[], true).map_or(true, |it| !it.into_values().is_empty())
            })
    }
}

/// Leaves to the server each `$` that is its own: a plain one, and in an argument one for a variable that the entry sets.
fn keep_as_text(server: &mut Server) {
    for name in server.env.iter().filter(|(_, value)| !value.starts_with("${env.")).map(|(name, _)| name) {
        server
            .args
            .iter_mut()
            .for_each(|word| *word = word.replace(&format!("${{env.{name}}}"), &format!("$${{{name}}}")));
    }
    let single = server.command.iter_mut().chain(&mut server.cwd).chain(&mut server.url);
    for text in single.chain(&mut server.args).chain(server.env.values_mut()).chain(server.headers.values_mut()) {
        *text = text.replace(&format!("{DOLLAR}{{"), "$${").replace(DOLLAR, "$");
    }
    if let Some(line) = &mut server.headers_helper {
        *line = line.replace(DOLLAR, "$");
    }
}

/// The entries in a snippet such as READMEs show, by name. It may lack its outer braces. `file` is for messages.
pub fn in_snippet(file: &str, text: &str) -> Result<Vec<(String, Value)>> {
    // A fence keeps its line, so that the line of a fault is right.
    let text = crate::text::join(text.lines().map(|line| if line.trim().starts_with("```") { "" } else { line }), "\n");
    let braced = if text.trim_start().starts_with('"') { format!("{{{text}\n}}") } else { text };
    let whole = json::value(&braced).or_else(|fault| {
        let as_toml = braced.trim_start().starts_with(['[', '#']).then(|| toml::from_str(&braced).ok()).flatten();
        as_toml
            .ok_or_else(|| Error::at(Code::InvalidPack, file, fault.line, &format!("invalid JSON: {}", fault.message)))
    })?;
    let mut listed = &whole;
    while let Some(inner) = LISTS.iter().find_map(|key| listed.get(key).filter(|inner| !dialects::is_entry(inner))) {
        listed = inner;
    }
    // In a list of servers, one that is mistyped must not pass unseen.
    let is_meant = |entry: &Value| dialects::is_entry(entry) || (!std::ptr::eq(listed, &whole) && entry.is_object());
    let entries = listed.as_object().into_iter().flatten().filter(|(_, entry)| is_meant(entry));
    let entries: Vec<_> = entries.map(|(name, entry)| (name.clone(), entry.clone())).collect();
    if entries.is_empty() {
        return Err(Error::new(Code::NothingToInstall, format!("{file} lists no server"))
            .hint(r#"expected {"mcpServers": {"NAME": {"command": …}}}, or the same with a "url""#));
    }
    Ok(entries)
}
