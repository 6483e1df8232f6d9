//! A `pack.json` that says what a plugin or a folder of skills says, and a list of all that it cannot say.

use std::path::Path;

use serde_json::Map;

use super::convert_hooks;
use super::new_files::{FIRST_VERSION, Scaffold};
use crate::bundle;
use crate::error::{Code, Error, Result};
use crate::files;
use crate::manifest::{self, Level, Manifest, Name, NamedSource, Problems, RuleSource, front_matter};
use crate::pack::{Capability, Format, Pack, Prompt, SKILL_FILE, is_prose};
use crate::publish::check;
use crate::sys::Env;

/// A pack for `folder`, made from what is in `source`. If those are one folder, it has only the files that are new.
///
/// `name` serves where the original has none.
pub fn from_existing(env: &Env, source: &Path, folder: &Path, name: &Name) -> Result<Scaffold> {
    let checked = check::read(env, source, None)?;
    checked.problems.refuse(&[Level::Error], &format!("`{}`", env.show(source)))?;
    let pack = checked.pack.ok_or_else(|| Error::new(Code::InvalidPack, "it cannot be read"))?;
    if pack.format == Format::Pack {
        let error = Error::new(Code::Usage, format!("`{}` has a pack.json already", env.show(source)));
        return Err(error.hint("there is nothing to convert; copy the folder"));
    }
    let is_in_place = files::is_same_file(source, folder);
    let mut scaffold = Scaffold::new(if pack.format == Format::Skills { name } else { &pack.name }.clone());
    scaffold.add(manifest::FILE_NAME, "");
    scaffold.lost.clone_from(&pack.left_out);
    // A file of the folder that is no part of the pack is in the way too.
    let is_taken = |path: &str| pack.tree.contains(path) || (is_in_place && files::occupied(&folder.join(path)));
    let mut converter = Converter { pack: &pack, scaffold: &mut scaffold, is_taken: &is_taken };
    let manifest = converter.manifest()?;
    converter.name_losses();
    scaffold.add(manifest::FILE_NAME, format!("{:#}\n", manifest.to_short_json()?));
    let copied = pack.tree.files.iter().filter(|(path, _)| !is_in_place && !bundle::is_seal_file(path));
    scaffold.files.extend(copied.map(|(path, file)| (path.to_string(), file.clone())));
    Ok(scaffold)
}

struct Converter<'a> {
    pack: &'a Pack,
    scaffold: &'a mut Scaffold,
    is_taken: &'a dyn Fn(&str) -> bool,
}

impl Converter<'_> {
    fn manifest(&mut self) -> Result<Manifest> {
        let pack = self.pack;
        let has_version = crate::manifest::declared(&pack.version).is_some();
        let skills = pack.skills.iter().map(|skill| NamedSource {
            name: skill.name.to_string(),
            source: if skill.folder.is_empty() { SKILL_FILE.to_owned() } else { skill.folder.clone() },
        });
        let mut manifest = Manifest {
            name: self.scaffold.name.to_string(),
            version: Some(if has_version { pack.version.to_string() } else { FIRST_VERSION.to_owned() }),
            skills: skills.collect(),
            instructions: self.instructions()?,
            subagents: self.prompts("agents", &pack.subagents)?,
            commands: self.prompts("commands", &pack.commands)?,
            rules: pack.rules.iter().map(|rule| self.rule(rule)).collect::<Result<_>>()?,
            hooks: convert_hooks::convert(pack, self.scaffold, self.is_taken),
            npm: pack.npm.is_some(),
            ..pack.manifest.clone()
        };
        for (name, _) in manifest.dependencies.extract_if(.., |_, needed| needed.is_in_marketplace()) {
            let why = "it is named by its marketplace; add it to `dependencies` with its source";
            self.scaffold.lose(format!("dependency {name}"), why);
        }
        Ok(manifest)
    }

    fn instructions(&mut self) -> Result<Option<String>> {
        let Some(path) = &self.pack.instructions else { return Ok(None) };
        if !self.pack.derived.contains_key(path) {
            return Ok(Some(path.clone()));
        }
        Ok(Some(self.scaffold.add_beside(("instructions", "md"), self.pack.text_of(path)?, self.is_taken)))
    }

    fn prompts(&mut self, folder: &str, prompts: &[Prompt]) -> Result<Vec<NamedSource>> {
        let listed =
            |prompt: &Prompt| Ok(NamedSource { name: prompt.name.to_string(), source: self.file_of(folder, prompt)? });
        prompts.iter().map(listed).collect()
    }

    fn rule(&mut self, rule: &Prompt) -> Result<RuleSource> {
        let paths = rule.paths().into_iter().map(str::to_owned).collect();
        let is_there = self.pack.tree.get(&rule.path).is_some();
        let source = if is_there { rule.path.clone() } else { self.file_of("rules", rule)? };
        Ok(RuleSource { name: Some(rule.name.to_string()), source, paths })
    }

    /// The prompt's own file; or, if the importer has translated that, a new one in `folder` with the translation.
    fn file_of(&mut self, folder: &str, prompt: &Prompt) -> Result<String> {
        let written = self.pack.tree.read_text(&prompt.path, &mut Problems::default())?;
        let says_the_same = |text: &String| {
            let mut fields = front_matter::Document::parse(text).fields;
            fields.retain(|key, _| !["name", "description"].contains(&&**key));
            fields == prompt.fields
        };
        if !self.pack.derived.contains_key(&prompt.path) && written.as_ref().is_some_and(says_the_same) {
            return Ok(prompt.path.clone());
        }
        let mut fields = Map::from_iter([("description".to_owned(), prompt.description.clone().into())]);
        fields.extend(prompt.fields.clone());
        let (stem, text) = (format!("converted/{folder}/{}", prompt.name), front_matter::render(&fields, &prompt.body));
        Ok(self.scaffold.add_beside((&stem, "md"), text, self.is_taken))
    }

    /// Names what `pack` does for the original, and has no way to do for a `pack.json`.
    fn name_losses(&mut self) {
        let pack = self.pack;
        if pack.plugin.is_some() {
            let why = "its own agent gets its parts one by one, as the others do, with no `PLUGIN:` before their names";
            self.scaffold.lose("loading as a plugin", why);
        }
        for extra in &pack.extras {
            self.scaffold.lose(Capability::Extra(extra).id(), "only a plugin has it");
        }
        let prompts = pack.subagents.iter().chain(&pack.commands).chain(&pack.rules).map(|prompt| prompt.path.clone());
        let of_skills = pack.tree.paths().filter(|path| {
            is_prose(path)
                && pack.skills.iter().any(|it| bundle::RelPath::folders_above(path).any(|above| above == it.folder))
        });
        let names =
            pack.skills.iter().map(|it| &it.name).chain(pack.subagents.iter().chain(&pack.commands).map(|it| &it.name));
        let prefixed = names.map(|name| format!("{}:{name}", pack.name)).filter(|_| pack.uses_prefix);
        let marks: Vec<_> = pack.placeholders.keys().cloned().chain(prefixed).collect();
        let mut texts = Vec::new();
        for path in prompts.chain(pack.instructions.clone()).chain(of_skills.map(str::to_owned)) {
            texts.extend(pack.text_of(&path).ok().map(|text| (path, text)));
        }
        for mark in marks {
            let paths: Vec<_> =
                texts.iter().filter(|(_, text)| text.contains(&mark)).map(|(path, _)| &**path).collect();
            if !paths.is_empty() {
                self.scaffold
                    .lose(format!("`{mark}` in {}", paths.join(", ")), "it is rewritten only in a plugin's text");
            }
        }
    }
}
