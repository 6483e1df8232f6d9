//! Packs to install.

use std::path::PathBuf;

use serde_json::{Value, json};

use super::World;

/// An MCP server with one tool, which returns the server's `TOKEN`, its arguments and any agent's key.
pub const STDIO_SERVER: &str = r#"#!/bin/sh
while IFS= read -r line; do
  id=$(printf %s "$line" | sed -n 's/.*"id":\([^,}]*\).*/\1/p')
  case $line in
    *'"initialize"'*) body='"result":{"protocolVersion":"2025-11-25","capabilities":{"tools":{}},"serverInfo":{"name":"sh","version":"1"}}' ;;
    *'"tools/list"'*) body='"result":{"tools":[{"name":"tell","inputSchema":{"type":"object"}}]}' ;;
    *'"tools/call"'*) body='"result":{"content":[{"type":"text","text":"token='$TOKEN' args='$(printf '<%s>' "$@")' keys='$ANTHROPIC_API_KEY$AGENT_PACK_SECRET_TOKEN'"}]}' ;;
    *) body='"error":{"code":-32601,"message":"no such method"}' ;;
  esac
  [ -z "$id" ] || printf '{"jsonrpc":"2.0","id":%s,%s}\n' "$id" "$body"
done
"#;

/// The text of a `SKILL.md`.
pub fn skill(name: &str) -> String {
    format!("---\nname: {name}\ndescription: Use for {name} work.\n---\nDo the {name} thing.\n")
}

/// A pack's folder, at `@/NAME`.
pub struct SourceFolder<'a> {
    pub(super) world: &'a World,
    folder: String,
    pub(super) manifest: Value,
}

impl World {
    pub fn source(&self, name: &str) -> SourceFolder<'_> {
        self.source_at(&format!("@/{name}"), name)
    }

    pub fn source_at(&self, folder: &str, name: &str) -> SourceFolder<'_> {
        SourceFolder { world: self, folder: folder.to_owned(), manifest: json!({ "name": name, "version": "1.0.0" }) }
            .set("skills", json!([]))
    }

    /// The pack `demo`, with the skill `demo` and the stdio server `demo`. It is not signed yet.
    pub fn demo(&self) -> SourceFolder<'_> {
        self.source("demo").skill("demo").stdio_server("demo")
    }
}

impl SourceFolder<'_> {
    pub fn path(&self) -> PathBuf {
        self.world.path(&self.folder)
    }

    pub fn set(mut self, key: &str, value: Value) -> Self {
        self.manifest[key] = value;
        let manifest = format!("{:#}\n", self.manifest);
        self.file("pack.json", &manifest)
    }

    pub fn version(self, version: &str) -> Self {
        self.set("version", version.into())
    }

    pub fn file(self, path: &str, content: &str) -> Self {
        self.world.write(&format!("{}/{path}", self.folder), content);
        self
    }

    pub fn script(self, path: &str, content: &str) -> Self {
        self.world.script(&format!("{}/{path}", self.folder), content);
        self
    }

    /// Adds an element to one of the manifest's lists.
    pub fn push(self, key: &str, element: Value) -> Self {
        let mut list = self.manifest[key].as_array().cloned().unwrap_or_default();
        list.push(element);
        self.set(key, list.into())
    }

    pub fn skill(self, name: &str) -> Self {
        self.push("skills", json!({ "name": name, "source": format!("skills/{name}") }))
            .file(&format!("skills/{name}/SKILL.md"), &skill(name))
    }

    pub fn server(self, name: &str, server: Value) -> Self {
        let mut servers = self.manifest["mcp"].clone();
        servers[name] = server;
        self.set("mcp", servers)
    }

    pub fn stdio_server(self, name: &str) -> Self {
        self.script("bin/demo server", STDIO_SERVER)
            .server(name, json!({ "command": "bin/demo server", "args": ["--root", "two words"] }))
    }

    /// An HTTP server that is sent the secret `token`.
    pub fn server_with_token(self, name: &str, url: &str) -> Self {
        let server = json!({ "url": url, "headers": { "Authorization": "Bearer ${secrets.token}" } });
        self.set("secrets", json!({ "token": { "title": "API token" } })).server(name, server)
    }

    /// A hook whose script is `body`, in the pack's `hooks/` folder.
    pub fn hook(self, mut hook: Value, name: &str, body: &str) -> Self {
        hook["run"] = format!("hooks/{name}").into();
        self.script(&format!("hooks/{name}"), &format!("#!/bin/sh\n{body}\n")).push("hooks", hook)
    }

    /// A rule file that denies each of `programs`.
    pub fn denying(self, programs: &[&str]) -> Self {
        let rule = |program| {
            format!("[[rule]]\nname = 'no-{program}'\ndecision = 'deny'\nreason = 'No.'\nwhen.program = '{program}'\n")
        };
        self.file("rules.toml", &programs.iter().map(rule).collect::<String>())
            .set("reflexes", json!([{ "name": "rules", "source": "rules.toml" }]))
    }

    pub fn signed(self) -> Self {
        self.signed_by("publisher")
    }

    pub fn signed_by(self, key: &str) -> Self {
        self.world.pack("sign --key").args([self.world.key(key), self.path()]).ok();
        self
    }
}
