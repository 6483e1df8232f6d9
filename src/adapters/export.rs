//! A pack in the formats of others: a Claude Code plugin, an Agent Plugin, or files to commit for cloud agents.

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};

use super::{Format as Translation, Rendering};
use crate::bundle::{self, File};
use crate::error::{Error, Result};
use crate::manifest::template::{self, Reference};
use crate::manifest::{Hook, Server, Transport};
use crate::pack::{Format, LeftOut, Pack, Recipe};
use crate::state::Filling;
use crate::text;

/// Where cloud agents read a repository's skills.
pub const COMMITTED_SKILLS: [&str; 2] = [".agents/skills", ".claude/skills"];
/// Where they read its instructions: a file that the user writes in too, and one that is only ours.
pub const COMMITTED_INSTRUCTIONS: (&str, &str) = ("AGENTS.md", ".claude/rules/packs.md");
/// The pack's own files go in here, where the agent loads nothing by itself.
const FILES: &str = "files";

#[derive(Default)]
pub struct Exported {
    pub files: BTreeMap<String, File>,
    pub left_out: Vec<LeftOut>,
}

struct Exporter<'a> {
    pack: &'a Pack,
    is_claude: bool,
    out: Exported,
}

pub fn plugin(pack: &Pack, format: Format) -> Result<Exported> {
    let mut exporter = Exporter {
        pack,
        is_claude: format == Format::Claude,
        out: Exported { left_out: pack.left_out.clone(), ..Exported::default() },
    };
    exporter.manifest(format);
    exporter.servers();
    exporter.content()?;
    let root = exporter.root();
    if exporter
        .out
        .files
        .values()
        .any(|file| file.read().is_ok_and(|bytes| String::from_utf8_lossy(&bytes).contains(&root)))
        || exporter.has_bundled_command()
    {
        let own = pack.tree.files.iter().filter(|(path, _)| !bundle::is_seal_file(path) && ***path != *Recipe::FILE);
        exporter.out.files.extend(own.map(|(path, file)| (format!("{FILES}/{path}"), file.clone())));
    }
    Ok(exporter.out)
}

impl Exporter<'_> {
    fn prefix(&self) -> &'static str {
        if self.is_claude { "CLAUDE_" } else { "" }
    }

    fn root(&self) -> String {
        format!("${{{}PLUGIN_ROOT}}/{FILES}", self.prefix())
    }

    fn has_bundled_command(&self) -> bool {
        self.pack.manifest.mcp.values().any(|server| server.bundled_command().is_some())
    }

    fn write_json(&mut self, path: &str, value: &Value) {
        self.out.files.insert(path.to_owned(), File::from_bytes(format!("{value:#}\n")));
    }

    fn leave_out(&mut self, name: impl ToString, reason: impl ToString) {
        self.out.left_out.push(LeftOut { name: name.to_string(), reason: reason.to_string() });
    }

    fn manifest(&mut self, format: Format) {
        let (pack, manifest) = (self.pack, &self.pack.manifest);
        let setting = |name: &String, title: &Option<String>, description: &Option<String>, more: Value| {
            let title = title.as_ref().unwrap_or(name);
            let mut field =
                json!({ "type": "string", "title": title, "description": description.as_ref().unwrap_or(title) });
            more.as_object()
                .into_iter()
                .flatten()
                .filter(|(_, value)| !value.is_null())
                .for_each(|(key, value)| field[key] = value.clone());
            (name.replace('-', "_"), field)
        };
        let secrets = manifest.secrets.iter().map(|(name, input)| {
            setting(
                name,
                &input.title,
                &input.description,
                json!({ "sensitive": true, "required": input.required != Some(false) }),
            )
        });
        let options = manifest.options.iter().map(|(name, input)| {
            setting(
                name,
                &input.title,
                &input.description,
                json!({ "default": input.default_text(), "required": input.default.is_none() }),
            )
        });
        let settings: Map<_, _> = secrets.chain(options).collect();
        let mut fields = json!({
            "$schema": (!self.is_claude).then_some("https://agent-plugins.org/schemas/1.0.0/plugin.schema.json"),
            "name": pack.name, "version": pack.version, "description": manifest.description, "homepage": manifest.homepage,
            "license": manifest.license, "userConfig": (self.is_claude && !settings.is_empty()).then_some(settings),
        });
        fields.as_object_mut().into_iter().for_each(|fields| fields.retain(|_, value| !value.is_null()));
        self.write_json(format.manifest(), &fields);
    }

    fn spell(&self, reference: Reference<'_>) -> Result<String> {
        let default = |name: &str| self.pack.manifest.options.get(name).and_then(|input| input.default_text());
        match reference {
            Reference::PackRoot => Ok(self.root()),
            Reference::PackData => Ok(format!("${{{}PLUGIN_DATA}}", self.prefix())),
            Reference::Secret(name) | Reference::Option(name) if self.is_claude => {
                Ok(format!("${{user_config.{}}}", name.replace('-', "_")))
            }
            Reference::Env(name) if self.is_claude => Ok(format!("${{{name}}}")),
            Reference::ProjectRoot if self.is_claude => Ok("${CLAUDE_PROJECT_DIR}".to_owned()),
            Reference::Option(name) => {
                default(name).ok_or_else(|| Error::failed(format!("the option {name} has no default")))
            }
            other => Err(Error::failed(format!("the format has no way to say `{other}`"))),
        }
    }

    fn server(&self, server: &Server) -> Result<Value> {
        let fill = |written: &String| template::fill(written, |reference| self.spell(reference));
        let pairs = |pairs: &BTreeMap<String, String>| {
            pairs.iter().map(|(name, value)| Ok((name.clone(), fill(value)?.into()))).collect::<Result<Map<_, _>>>()
        };
        let command = match server.bundled_command() {
            Some(path) if self.is_claude => Some(format!("{}/{}", self.root(), path.trim_start_matches("./"))),
            Some(path) => Some(format!("./{FILES}/{}", path.trim_start_matches("./"))),
            None => server.command.as_ref().map(fill).transpose()?,
        };
        if self.is_claude && server.cwd.is_some() {
            return Err(Error::failed("the format cannot say where a server starts"));
        }
        let kind = match server.transport() {
            Transport::Http if !self.is_claude => json!("streamable-http"),
            other => json!(other),
        };
        let mut entry = json!({
            "type": kind, "command": command, "args": server.args.iter().map(fill).collect::<Result<Vec<_>>>()?,
            "env": pairs(&server.env)?, "cwd": server.cwd.as_ref().map(fill).transpose()?,
            "url": server.url.as_ref().map(fill).transpose()?, "headers": pairs(&server.headers)?,
        });
        entry
            .as_object_mut()
            .into_iter()
            .for_each(|fields| fields.retain(|_, value| ![Value::Null, json!([]), json!({})].contains(value)));
        Ok(entry)
    }

    fn servers(&mut self) {
        let mut servers = Map::new();
        for (name, server) in &self.pack.manifest.mcp {
            match self.server(server) {
                Ok(entry) => _ = servers.insert(name.clone(), entry),
                Err(why) => self.leave_out(format!("mcp {name}"), why),
            }
        }
        match self.is_claude {
            _ if servers.is_empty() => {}
            true => self.write_json(".mcp.json", &json!({ "mcpServers": servers })),
            false => self.write_json(
                "mcp.json",
                &json!({ "$schema": "https://agent-plugins.org/schemas/1.0.0/mcp.schema.json", "mcpServers": servers }),
            ),
        }
    }

    /// Claude Code puts a plugin's name into the names of its servers' tools.
    fn with_scoped_tools(&self, text: &str) -> String {
        let servers = self.pack.manifest.mcp.keys().filter(|_| self.is_claude);
        servers.fold(text.to_owned(), |text, server| {
            text.replace(&format!("mcp__{server}__"), &format!("mcp__plugin_{}_{server}__", self.pack.name))
        })
    }

    fn hook_line(&self, hook: &Hook) -> String {
        let root = self.root();
        if hook.imported.is_some() {
            return format!(
                "export CLAUDE_PLUGIN_ROOT=\"{root}\"; {}",
                hook.run.replace("${CLAUDE_PLUGIN_ROOT}", "$CLAUDE_PLUGIN_ROOT")
            );
        }
        let script = self
            .pack
            .tree
            .get(&hook.run)
            .and_then(|file| Some((file.executable, file.read().ok()?)))
            .unwrap_or_default();
        let first_line = String::from_utf8_lossy(&script.1).lines().next().unwrap_or_default().to_owned();
        let words =
            hook.interpreter(&first_line, script.0).split_whitespace().map(|word| text::shell_quote(word).into_owned());
        let script = format!("\"{root}\"/{}", text::shell_quote(&hook.run));
        format!("AGENT_PACK_ROOT=\"{root}\" {}", text::join(words.chain([script]), " "))
    }

    fn content(&mut self) -> Result<()> {
        let pack = self.pack;
        let filling = Filling::with(pack, |reference| self.spell(reference));
        for skill in &pack.skills {
            let files = skill.files(pack, |text| self.with_scoped_tools(&filling.document(text)), |_| false);
            self.out
                .files
                .extend(files.into_iter().map(|(path, file)| (format!("skills/{}/{path}", skill.name), file)));
        }
        let carried = [
            crate::pack::Kind::Instructions,
            crate::pack::Kind::Hook,
            crate::pack::Kind::Command,
            crate::pack::Kind::Subagent,
        ];
        for capability in pack.capabilities().map(|capability| capability.id()).collect::<Vec<_>>() {
            let is_carried = [crate::pack::Kind::Skill, crate::pack::Kind::Mcp].contains(&capability.kind)
                || (self.is_claude && carried.contains(&capability.kind));
            if !is_carried {
                self.leave_out(capability, "the format has no such thing");
            }
        }
        if !self.is_claude {
            return Ok(());
        }
        for (folder, translation, prompts) in [
            ("commands", Translation::ClaudeCommand, &pack.commands),
            ("agents", Translation::ClaudeSubagent, &pack.subagents),
        ] {
            for prompt in prompts {
                if let Rendering::File(text) = translation.translate(&filling.prompt(prompt)).rendering {
                    self.out.files.insert(
                        format!("{folder}/{}.md", prompt.name),
                        File::from_bytes(self.with_scoped_tools(&text)),
                    );
                }
            }
        }
        let mut events: BTreeMap<String, Vec<Value>> = BTreeMap::new();
        // A plugin has no instructions of its own, so a hook prints them.
        if let Some(path) = &pack.instructions {
            self.out.files.insert("instructions.md".into(), File::from_bytes(pack.text_of(path)?));
            let handler = json!({ "type": "command", "command": "cat \"${CLAUDE_PLUGIN_ROOT}/instructions.md\"" });
            events.entry("SessionStart".into()).or_default().push(json!({ "hooks": [handler] }));
        }
        for hook in &pack.manifest.hooks {
            let mut group =
                json!({ "hooks": [{ "type": "command", "command": self.hook_line(hook), "timeout": hook.seconds() }] });
            hook.pattern().into_iter().for_each(|pattern| group["matcher"] = self.with_scoped_tools(&pattern).into());
            match &hook.imported {
                Some(imported) if !imported.names.is_empty() => {
                    self.leave_out(format!("hook {}", hook.label()), "its script expects another agent's names")
                }
                imported => {
                    imported
                        .iter()
                        .flat_map(|imported| &imported.condition)
                        .for_each(|rule| group["hooks"][0]["if"] = json!(rule));
                    events.entry(hook.event.to_string()).or_default().push(group);
                }
            }
        }
        if !events.is_empty() {
            self.write_json("hooks/hooks.json", &json!({ "hooks": events }));
        }
        Ok(())
    }
}
