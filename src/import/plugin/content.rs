//! A plugin's skills, commands, subagents and instructions.

use serde_json::{Map, Value};

use super::hooks::GEMINI_NAMES;
use super::{Plugin, items};
use crate::bundle::RelPath;
use crate::error::Result;
use crate::import::choices::ONLY_LISTED_SKILLS;
use crate::import::skill_folders;
use crate::manifest::front_matter::{self, Document};
use crate::manifest::{Level, Name, Problems};
use crate::pack::{Format, Prompt, SKILL_FILE, Skill, read_text};

/// A plugin's subagent may not set these, and a copy of it must not either.
const WITHHELD_FROM_SUBAGENTS: [&str; 3] = ["hooks", "mcpServers", "permissionMode"];
const MAX_IMPORTED_FILES: usize = 64;

impl Plugin<'_> {
    pub(super) fn read_content(&mut self) -> Result<()> {
        self.read_skills()?;
        if self.format != Format::AgentPlugin {
            self.pack.commands = self.prompts("commands", "command")?;
            self.pack.subagents = self.prompts("agents", "subagent")?;
        }
        match self.format {
            Format::Gemini => self.read_context()?,
            Format::Cursor => self.read_rules()?,
            _ => {}
        }
        // In a flat install, `plugin:skill` is just `skill`.
        let pack = &mut self.pack;
        let prompts = pack.commands.iter().chain(&pack.subagents).map(|prompt| &prompt.name);
        let names = pack.skills.iter().map(|skill| &skill.name).chain(prompts);
        pack.placeholders.extend(names.map(|name| (format!("{}:{name}", pack.name), name.to_string())));
        for skill in pack.skills.iter_mut().filter(|skill| skill.rewritten.is_none()) {
            let text = read_text(&pack.tree, &Skill::file_in(&skill.folder), &mut Problems::default())?;
            skill.rewritten = text.filter(|text| pack.placeholders.keys().any(|written| text.contains(written)));
        }
        Ok(())
    }

    /// The paths under a manifest key, or else the default. One that leads to nothing is reported.
    fn places(&mut self, key: &str, default: &str) -> Vec<String> {
        let listed: Vec<_> = items(&self.definition[key]).cloned().collect();
        if listed.is_empty() {
            return vec![default.to_owned()];
        }
        let mut places = Vec::new();
        for item in listed {
            let Some(written) = item.as_str() else {
                self.leave_out(key, "only paths can be read there");
                continue;
            };
            // A glob stands for its folder.
            let fixed = written.split('/').take_while(|part| !part.contains('*')).collect::<Vec<_>>().join("/");
            match self.path(key, &fixed) {
                Some(path) if self.pack.tree.get(&path).is_none() && self.pack.tree.below(&path).next().is_none() => {
                    self.leave_out(format!("{key} {written}"), "it is not in the plugin");
                }
                path => places.extend(path),
            }
        }
        places
    }

    /// Each file at or below `places` with one of `endings`, and its path from there without the ending.
    fn files(&self, places: &[String], endings: &[&str]) -> Vec<(String, String)> {
        let found = places.iter().flat_map(|place| {
            self.pack.tree.files.keys().filter_map(move |path| {
                let inner = if **path == **place { path.file_name() } else { path.below(place)? };
                let stem = endings.iter().find_map(|ending| inner.strip_suffix(ending))?;
                (!stem.eq_ignore_ascii_case("readme")).then(|| (path.to_string(), stem.to_owned()))
            })
        });
        found.collect::<std::collections::BTreeSet<_>>().into_iter().collect()
    }

    fn read_skills(&mut self) -> Result<()> {
        let mut places = self.places("skills", "skills");
        if self.format == Format::Claude && self.definition[ONLY_LISTED_SKILLS] != true {
            places.push("skills".into());
        }
        let is_wanted = |path: &&RelPath| places.iter().any(|place| ***path == **place || path.below(place).is_some());
        let tree = &self.pack.tree;
        let mut folders: Vec<_> = skill_folders::find(tree.files.keys().filter(is_wanted).map(|path| &**path))
            .into_iter()
            .map(str::to_owned)
            .collect();
        let is_lone = folders.is_empty() && tree.get(SKILL_FILE).is_some();
        folders.extend(is_lone.then(String::new));
        for folder in folders {
            let mut found = Problems::default();
            let skill = Skill::read(&self.pack.tree, &folder, is_lone.then(|| self.pack.name.clone()), &mut found)?;
            match skill.filter(|_| self.bear(&format!("skill {folder}"), found.clone())) {
                Some(skill) if self.pack.skills.iter().any(|earlier| earlier.name == skill.name) => {
                    self.leave_out(
                        format!("skill {folder}"),
                        format!("another of its skills is named `{}`", skill.name),
                    );
                }
                Some(skill) => self.pack.skills.push(skill),
                None => _ = self.bear(&format!("skill {folder}"), found),
            }
        }
        Ok(())
    }

    fn prompts(&mut self, key: &str, kind: &str) -> Result<Vec<Prompt>> {
        let is_subagent = kind == "subagent";
        let endings: &[&str] = if self.format == Format::Gemini && !is_subagent { &[".toml"] } else { &[".md"] };
        let places = self.places(key, key);
        let mut prompts: Vec<Prompt> = Vec::new();
        for (path, stem) in self.files(&places, endings) {
            let mut found = Problems::default();
            let mut text = read_text(&self.pack.tree, &path, &mut found)?.unwrap_or_default();
            if path.ends_with(".toml") {
                text =
                    command_from_toml(&text).map_err(|why| found.add(Level::Error, &path, 1, why)).unwrap_or_default();
                self.pack.derived.insert(path.clone(), text.clone());
                if text.split('$').skip(1).any(|rest| rest.starts_with(|first: char| first.is_ascii_digit())) {
                    self.leave_out(format!("`$` before a digit in {path}"), "other agents read it as an argument");
                }
                if text.contains("@{") {
                    self.leave_out(format!("`@{{…}}` in {path}"), "the file is named to the model, and not included");
                }
            }
            let mut document = Document::parse(&text.replace("\r\n", "\n"));
            let Some(name) =
                document.text("name").filter(|_| is_subagent).and_then(Name::slug).or_else(|| Name::slug(&stem))
            else {
                self.leave_out(format!("{kind} {path}"), "no name can be made of it");
                continue;
            };
            for key in WITHHELD_FROM_SUBAGENTS.iter().filter(|_| is_subagent) {
                if document.fields.shift_remove(*key).is_some() {
                    self.leave_out(format!("`{key}` of {kind} {name}"), "a plugin's subagent may not set it");
                }
            }
            if self.format == Format::Gemini && is_subagent {
                document.fields = gemini_subagent(&document.fields);
            }
            if is_subagent && document.fields.shift_remove("readonly") == Some(true.into()) {
                document.fields.insert("tools".into(), "Read, Grep, Glob".into());
            }
            let prompt = Prompt::of(document, &path, name.clone(), is_subagent, &mut found);
            if prompts.iter().any(|earlier| earlier.name == name) {
                self.leave_out(format!("{kind} {path}"), format!("another of its {kind}s is named `{name}`"));
            } else if self.bear(&format!("{kind} {name}"), found) {
                prompts.push(prompt);
            }
        }
        Ok(prompts)
    }

    fn set_instructions(&mut self, path: &str, text: &str) {
        if !text.trim().is_empty() {
            self.pack.derived.insert(path.to_owned(), text.to_owned());
            self.pack.instructions = Some(path.to_owned());
        }
    }

    fn read_context(&mut self) -> Result<()> {
        let (places, mut seen, mut text) = (self.places("contextFileName", "GEMINI.md"), Vec::new(), String::new());
        for path in &places {
            text += &self.with_imports(path, &mut seen)?.unwrap_or_default();
        }
        self.set_instructions(places.first().map_or("", String::as_str), &text);
        Ok(())
    }

    /// The file's text, with each line that is only `@./other.md` replaced by that file of the plugin.
    fn with_imports(&mut self, path: &str, seen: &mut Vec<String>) -> Result<Option<String>> {
        if seen.len() >= MAX_IMPORTED_FILES || seen.iter().any(|known| known == path) {
            return Ok(Some(String::new()));
        }
        seen.push(path.to_owned());
        let Some(text) = read_text(&self.pack.tree, path, self.problems)? else { return Ok(None) };
        let folder = path.rsplit_once('/').map_or(".", |(folder, _)| folder);
        let mut whole = String::new();
        for line in text.lines() {
            let Some(target) = line.trim().strip_prefix('@').filter(|target| target.ends_with(".md")) else {
                whole.extend([line, "\n"]);
                continue;
            };
            let inner = RelPath::tidy(&format!("{folder}/{target}")).ok().map(|inner| self.with_imports(&inner, seen));
            match inner.transpose()?.flatten() {
                Some(inner) => whole.push_str(&inner),
                None => self.leave_out(format!("the import {target}"), "it is not in the plugin"),
            }
        }
        Ok(Some(whole))
    }

    fn read_rules(&mut self) -> Result<()> {
        let (places, mut text) = (self.places("rules", "rules"), String::new());
        for (path, name) in self.files(&places, &[".mdc", ".md"]) {
            let rule = Document::parse(&read_text(&self.pack.tree, &path, self.problems)?.unwrap_or_default());
            match rule.fields.get("alwaysApply") == Some(&true.into()) {
                true => text.extend([rule.body.trim(), "\n\n"]),
                false => self.leave_out(format!("rule {name}"), "only a rule that always applies can be instructions"),
            }
        }
        self.set_instructions("rules", &text);
        Ok(())
    }
}

/// A Gemini CLI command as Markdown in Claude Code's form.
fn command_from_toml(text: &str) -> Result<String, String> {
    let table: toml::Table =
        text.parse().map_err(|error: toml::de::Error| format!("invalid TOML: {}", error.message()))?;
    let mut rest = table.get("prompt").and_then(toml::Value::as_str).ok_or("it has no `prompt`")?;
    let mut body = String::new();
    while let Some((before, open)) = rest.split_once("!{") {
        let mut depth = 1;
        let closes = |character| {
            depth += i32::from(character == '{') - i32::from(character == '}');
            depth == 0
        };
        let Some((command, after)) = open.split_once(closes) else { break };
        let is_simple = !command.contains(['`', '\n']);
        let command = if is_simple { format!("!`{command}`") } else { format!("```!\n{command}\n```") };
        body.extend([before.replace("!`", "! `"), command]);
        rest = after;
    }
    let description =
        table.get("description").and_then(toml::Value::as_str).map(|text| ("description".to_owned(), text.into()));
    Ok(front_matter::render(
        &description.into_iter().collect(),
        &(body + &rest.replace("!`", "! `")).replace("{{args}}", "$ARGUMENTS"),
    ))
}

/// Its models and limits mean nothing elsewhere, and its tools have other names.
fn gemini_subagent(fields: &Map<String, Value>) -> Map<String, Value> {
    let ours = |tool: &Value| {
        GEMINI_NAMES.iter().find(|(_, theirs)| tool == theirs).map_or(tool.clone(), |(ours, _)| (*ours).into())
    };
    let carried = fields.iter().filter_map(|(key, value)| match key.as_str() {
        "description" => Some((key.clone(), value.clone())),
        "tools" => Some((key.clone(), items(value).map(ours).collect())),
        _ => None,
    });
    carried.collect()
}
