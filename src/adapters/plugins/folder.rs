//! The files of a plugin's folder. Whatever the agent would run from it is a pointer to `pack launch`.

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};

use super::{PluginPaths, Plugins};
use crate::adapters::{Agent, Shell};
use crate::bundle::{File, RelPath};
use crate::error::Result;
use crate::manifest::front_matter::Document;
use crate::manifest::{Hook, LanguageServer};
use crate::pack::{Capability, Extra, Kind, Pack, SKILL_FILE, Skill};
use crate::state::Placeholders;
use crate::sys::System;

const HOOKS_FILE: &str = "hooks/hooks.json";
/// The keys of a handler that say what it runs.
const COMMAND_KEYS: [&str; 8] = ["command", "exec", "args", "shell", "bash", "powershell", "cwd", "env"];
/// The keys by which a subagent would start programs of its own.
const SUBAGENT_PROGRAMS: [&str; 4] = ["hooks", "mcpServers", "mcp_servers", "mcp-servers"];
/// The keys of a manifest that list paths. An agent complains of one that leads nowhere.
const PATH_KEYS: [&str; 3] = ["skills", "commands", "agents"];

/// What a plugin's folder is made from.
pub struct Contents<'a> {
    pub agent: &'a Agent,
    pub plugins: &'a Plugins,
    pub paths: &'a PluginPaths<'a>,
    pub pack: &'a Pack,
    /// Fills what the agent cannot, such as the values of options.
    pub placeholders: &'a Placeholders,
    /// The words that start one program of the pack, given its kind and name.
    pub launch: &'a dyn Fn(Kind, &str) -> Vec<String>,
}

/// The plugin so far.
#[derive(Default)]
struct Folder {
    files: BTreeMap<String, File>,
    /// The JSON files that we write, by path.
    documents: BTreeMap<String, Value>,
}

impl Contents<'_> {
    /// The files of the folder with these capabilities, and no others.
    pub fn files(&self, capabilities: &[Capability<'_>]) -> Result<Vec<(String, File)>> {
        let mut folder = Folder::default();
        let mut manifest = Map::new();
        if let Some(form) = self.pack.plugin.as_ref().filter(|_| self.plugins.is_own(self.pack)) {
            let inert = self.pack.tree.files.iter().filter(|(path, _)| !form.loaded.contains(&***path));
            folder.files.extend(inert.map(|(path, file)| (path.to_string(), file.clone())));
            manifest.clone_from(&form.manifest);
        }
        manifest.insert("name".into(), self.paths.fill(&self.plugins.name).into());
        manifest.entry("version").or_insert_with(|| self.pack.version.to_string().into());
        folder.documents.insert(self.plugins.format.manifest().to_owned(), manifest.into());
        for capability in capabilities {
            self.add(&mut folder, *capability)?;
        }
        folder.drop_dead_paths(self.plugins.format.manifest());

        let root = self.paths.fill(&self.plugins.root);
        let Folder { mut files, documents } = folder;
        files.extend(documents.into_iter().map(|(path, value)| (path, json_file(&value))));
        let inner = files.into_iter().map(|(path, file)| (RelPath::join(&root, &path), file));
        let outer =
            self.plugins.files.iter().map(|(path, value)| (path.clone(), json_file(&self.paths.fill_value(value))));
        Ok(inner.chain(outer).collect())
    }

    fn add(&self, folder: &mut Folder, capability: Capability<'_>) -> Result<()> {
        match capability {
            Capability::Skill(skill) => self.add_skill(folder, skill)?,
            Capability::Command(prompt) => self.add_text(folder, &prompt.path, &[])?,
            Capability::Subagent(prompt) => self.add_text(folder, &prompt.path, &SUBAGENT_PROGRAMS)?,
            Capability::Instructions(_) => self.copy(folder, self.pack.plugin.iter().flat_map(|form| &form.context)),
            Capability::Hook(hook) => self.add_hook(folder, hook),
            Capability::Lsp(name, server) => self.add_language_server(folder, name, server),
            Capability::Bin(path) => self.add_programs(folder, path),
            Capability::Extra(extra) => self.add_extra(folder, extra),
            // These reach every agent in the same way, and no descriptor puts them in a plugin.
            Capability::Mcp(..) | Capability::Reflex(_) | Capability::Verification(_) => {}
            Capability::Rule(_) | Capability::Permission(..) | Capability::Npm(_) => {}
            Capability::Roster(_) | Capability::Catalog(_) | Capability::Dependency(_) => {}
        }
        Ok(())
    }

    fn copy<'p>(&self, folder: &mut Folder, paths: impl IntoIterator<Item = &'p String>) {
        let files = paths.into_iter().filter_map(|path| Some((path.clone(), self.pack.tree.get(path)?.clone())));
        folder.files.extend(files);
    }

    fn add_skill(&self, folder: &mut Folder, skill: &Skill) -> Result<()> {
        // A skill may hold a sample of one. At the top, those are the plugin's other skills.
        let inner = self.pack.tree.below(&skill.folder).filter(|_| !skill.folder.is_empty()).map(|(path, _)| path);
        let inner = inner.filter(|path| !skill.inner_skills.iter().any(|own| own == path));
        let samples = inner.filter(|path| path.rsplit_once('/').is_some_and(|(_, name)| name == SKILL_FILE));
        let samples = samples.map(|path| RelPath::join(&skill.folder, path));
        let is_skill = |path: &String| self.pack.skills.iter().any(|other| Skill::file_in(&other.folder) == *path);
        self.copy(folder, &samples.filter(|path| !is_skill(path)).collect::<Vec<_>>());
        self.add_text(folder, &Skill::file_in(&skill.folder), &[])
    }

    /// Adds a Markdown file less the keys `withheld`. One that needs no change keeps its bytes.
    fn add_text(&self, folder: &mut Folder, path: &str, withheld: &[&str]) -> Result<()> {
        self.copy(folder, [&path.to_owned()]);
        if !path.ends_with(".md") {
            return Ok(());
        }
        let written = self.pack.text_of(path)?;
        let mut text = self.with_own_prefix(self.placeholders.document(&written));
        if withheld.iter().any(|key| text.contains(key)) {
            let mut document = Document::parse(&text);
            if withheld.iter().filter_map(|key| document.fields.shift_remove(*key)).count() > 0 {
                text = document.render();
            }
        }
        if text != written {
            folder.files.insert(path.to_owned(), File::from_bytes(text));
        }
        Ok(())
    }

    /// Makes the plugin's references to its own parts follow the name that `--as` has given it.
    fn with_own_prefix(&self, text: String) -> String {
        let (written, given) = (&self.pack.name, self.paths.fill("{name}"));
        if **written == *given || !self.plugins.prefixes_names {
            return text;
        }
        let parts =
            [Kind::Skill, Kind::Command, Kind::Subagent].into_iter().flat_map(|kind| self.pack.capabilities_of(kind));
        let names: Vec<_> = parts.map(Capability::name).collect();
        let prefix = format!("{written}:");
        let mut pieces = text.split(&prefix);
        let mut done = pieces.next().unwrap_or_default().to_owned();
        for rest in pieces {
            let is_ours = names.iter().any(|name| rest.starts_with(&**name))
                && !done.ends_with(|last: char| last.is_alphanumeric() || last == '-');
            done.extend([if is_ours { &*given } else { &**written }, ":", rest]);
        }
        done
    }

    fn add_hook(&self, folder: &mut Folder, hook: &Hook) {
        let Some(original) = hook.original() else { return };
        let mut handler = original.handler.clone();
        if hook.is_command() {
            let key = if handler.contains_key("bash") { "bash" } else { "command" };
            handler.retain(|key, _| !COMMAND_KEYS.contains(&key.as_str()));
            match &self.agent.hooks {
                Some(hooks) => {
                    handler.extend(hooks.plugin_fields(key, &(self.launch)(Kind::Hook, &hook.launch_name())))
                }
                None => _ = handler.insert(key.into(), self.shell_line(Kind::Hook, &hook.launch_name()).into()),
            }
        } else if let Some(Value::String(server)) = handler.get_mut("server") {
            // Its servers are wired beside the plugin, under their bare names.
            let bare = server.trim_start_matches(&format!("plugin:{}:", self.pack.name));
            *server = self.placeholders.references.wired(Kind::Mcp, bare).unwrap_or(bare).to_owned();
        }
        let mut element = Value::from(handler);
        if let Some(group) = &original.group {
            let handlers = json!([element]);
            element = group.clone().into();
            element["hooks"] = handlers;
        }
        for pattern in ["/matcher", "/if", "/hooks/0/if"] {
            if let Some(Value::String(text)) = element.pointer_mut(pattern) {
                *text = self.placeholders.text(text);
            }
        }
        let seed = || self.plugins.hooks_seed.clone().into();
        let list = &mut folder.documents.entry(HOOKS_FILE.to_owned()).or_insert_with(seed)["hooks"][&original.event];
        match list.as_array_mut() {
            Some(elements) => elements.push(element),
            None => *list = json!([element]),
        }
    }

    fn add_language_server(&self, folder: &mut Folder, name: &str, server: &LanguageServer) {
        let Some((support, place)) = self.agent.lsp.as_ref().and_then(|lsp| Some((lsp, lsp.in_plugin.as_ref()?)))
        else {
            return;
        };
        let mut entry = support.entry(server, &(self.launch)(Kind::Lsp, name));
        for (key, value) in server.more.iter().filter(|_| self.plugins.is_own(self.pack)) {
            entry[key] = value.clone();
        }
        let document = folder.documents.entry(place.file.clone()).or_default();
        place.keys.iter().fold(document, |value, key| &mut value[key])[name] = entry;
    }

    /// Each program becomes a script that starts the stored one. The other files beside them stay.
    fn add_programs(&self, folder: &mut Folder, path: &str) {
        if self.plugins.is_own(self.pack) {
            let files = self.pack.tree.below(path).map(|(inner, file)| (RelPath::join(path, inner), file.clone()));
            folder.files.extend(files);
        }
        for name in self.pack.programs() {
            let line = crate::text::shell_line(&(self.launch)(Kind::Bin, name));
            let mut script = File::from_bytes(format!("#!/bin/sh\nexec {line} -- \"$@\"\n"));
            script.executable = true;
            folder.files.insert(format!("bin/{name}"), script);
        }
    }

    fn add_extra(&self, folder: &mut Folder, extra: &Extra) {
        self.copy(folder, &extra.files);
        if extra.value.is_null() {
            return;
        }
        let mut numbers = 0..;
        let mut pointer =
            |_: &str| self.shell_line(Kind::Extra, &format!("{}:{}", extra.name, numbers.next().unwrap_or(0)));
        let path = extra.document.as_deref().unwrap_or(self.plugins.format.manifest());
        *extra.keys.iter().fold(folder.documents.entry(path.to_owned()).or_default(), |value, key| &mut value[key]) =
            extra.map_commands(&mut pointer);
    }

    fn shell_line(&self, kind: Kind, name: &str) -> String {
        let shell = self.agent.hooks.as_ref().map_or(Shell::Posix, |hooks| hooks.shell_on(System::THIS));
        shell.guarded_line(&(self.launch)(kind, name))
    }
}

impl Folder {
    /// Takes out of the manifest's lists the paths of what is left out.
    fn drop_dead_paths(&mut self, manifest: &str) {
        let Some(Value::Object(manifest)) = self.documents.get_mut(manifest) else { return };
        let is_there = |written: &Value| {
            let Some(path) = written.as_str().and_then(|written| RelPath::tidy(written).ok()) else { return false };
            let below = RelPath::join(&path, "");
            self.files.contains_key(&path)
                || self.files.range(below.clone()..).next().is_some_and(|(first, _)| first.starts_with(&below))
        };
        manifest.retain(|key, value| match value {
            _ if !PATH_KEYS.contains(&key.as_str()) => true,
            Value::Array(paths) => {
                paths.retain(is_there);
                !paths.is_empty()
            }
            path => is_there(path),
        });
    }
}

fn json_file(value: &Value) -> File {
    File::from_bytes(format!("{value:#}\n"))
}
