//! A pack with a `pack.json`: the manifest, and the files that it names.

use std::collections::{BTreeSet, HashSet};

use super::prompt::{self, Role};
use super::{npm, rule, skill, skill_folders};
use crate::bundle::{RelPath, Tree};
use crate::error::{Error, Result};
use crate::manifest::{self, FILE_NAME, Level, Lines, Name, Problems};
use crate::pack::{Format, Pack, Prompt, Reflex, SKILL_FILE, Skill};
use crate::text;

/// The endings of a reflex's file: a rule file, or a JavaScript module.
const REFLEX_ENDINGS: [&str; 6] = ["toml", "js", "mjs", "cjs", "ts", "mts"];
/// How many characters a path may differ by, and still be offered as what was meant.
const MAX_TYPO_DISTANCE: usize = 3;

/// Reads `pack.json`, and checks that each file that it names is there and is sound.
pub fn read(tree: Tree, problems: &mut Problems) -> Result<Pack> {
    let parsed = tree.read_text(FILE_NAME, problems)?.and_then(|text| manifest::read(&text, problems));
    let Some((mut manifest, lines)) = parsed else {
        problems.refuse(&[Level::Error], "the pack")?;
        return Err(Error::failed(format!("`{FILE_NAME}` cannot be read")));
    };
    let (name, version) = manifest::check(&manifest, &lines, problems);
    // An invalid name is already among the problems, and a stand-in lets the other checks run.
    let name = name.or_else(|| Name::parse("unnamed")).ok_or_else(|| Error::failed("the pack has no name"))?;
    let mut reader = Reader { tree: &tree, lines: &lines, problems };
    let skills = reader.skills(&manifest)?;
    reader.server_files(&manifest);
    let instructions = reader.instructions(&manifest)?;
    for (index, hook) in manifest.hooks.iter_mut().enumerate() {
        hook.run = reader.file(&format!("/hooks/{index}/run"), &hook.run).unwrap_or_default();
    }
    manifest.catalog = manifest.catalog.and_then(|written| reader.folder("/catalog", &written));
    manifest.bin = manifest.bin.and_then(|written| reader.folder("/bin", &written));
    manifest.roster = manifest.roster.and_then(|written| reader.file("/roster", &written));
    let reflexes = reader.reflexes(&manifest);
    let subagents = reader.prompts(Role::Subagent, &manifest.subagents)?;
    let commands = reader.prompts(Role::Command, &manifest.commands)?;
    let rules = reader.rules(&manifest)?;
    let npm = if manifest.npm { npm::read(&tree) } else { Ok(None) };
    let npm = npm.map_err(|why| reader.report(Level::Error, "/npm", why)).ok().flatten();
    Ok(Pack {
        rules,
        npm,
        skills,
        instructions,
        reflexes,
        subagents,
        commands,
        ..Pack::new(Format::Pack, name, version, manifest, tree)
    })
}

/// The name that `written` is installed under. A valid one stays as it is, though its slug may differ.
fn tidied(written: &str) -> Option<Name> {
    Name::parse(written).or_else(|| Name::slug(written))
}

/// Finds the files that a manifest names. A `place` is a path in its JSON, such as `/skills/0/source`.
struct Reader<'a> {
    tree: &'a Tree,
    lines: &'a Lines,
    problems: &'a mut Problems,
}

impl Reader<'_> {
    fn report(&mut self, level: Level, place: &str, message: String) {
        self.problems.add(level, FILE_NAME, self.lines.of(place), message);
    }

    /// The tidy form of a path, unless it leads out of the pack.
    fn path(&mut self, place: &str, written: &str) -> Option<String> {
        RelPath::tidy(written).map_err(|why| self.report(Level::Error, place, format!("`{written}` {why}"))).ok()
    }

    /// Reports a path that is not in the pack.
    fn missing(&mut self, place: &str, path: &str) {
        let advice = match text::nearest(path, self.tree.paths()) {
            Some(near) if strsim::levenshtein(near, path) <= MAX_TYPO_DISTANCE => format!("did you mean `{near}`?"),
            _ => "if git ignores it, list it under `include`".to_owned(),
        };
        self.report(Level::Error, place, format!("`{path}` is not in the pack; {advice}"));
    }

    /// Checks a name that will become a file name. Other installers allow any, so a harmless one is tidied.
    fn name(&mut self, place: &str, written: &str, is_taken: bool) -> Option<Name> {
        let name = Name::parse(written).or_else(|| {
            let slug = Name::slug(written).filter(|_| !written.contains(['/', '\\']) && !written.contains(".."));
            let level = if slug.is_some() { Level::Strict } else { Level::Error };
            self.report(level, place, format!("`{written}` is not a valid name: {}", Name::RULE));
            slug
        })?;
        if is_taken {
            // The first keeps the name. Packs with such a twin are installed and locked, so only a publisher is stopped.
            self.report(Level::Strict, place, format!("the name `{name}` is used twice"));
        }
        (!is_taken).then_some(name)
    }

    fn skills(&mut self, manifest: &manifest::Manifest) -> Result<Vec<Skill>> {
        let mut skills = Vec::new();
        let mut names = HashSet::new();
        for (index, listed) in manifest.skills.iter().enumerate() {
            let is_taken = tidied(&listed.name).is_some_and(|name| names.contains(&name));
            let name = self.name(&format!("/skills/{index}/name"), &listed.name, is_taken);
            let place = format!("/skills/{index}/source");
            let Some(source) = self.path(&place, &listed.source) else { continue };
            // A Markdown file stands for its folder.
            let is_file = source.ends_with(".md") && self.tree.get(&source).is_some();
            let folder = if is_file { source.rsplit_once('/').map_or("", |(folder, _)| folder) } else { &source };
            let file = Skill::file_in(folder);
            if self.tree.get(&file).is_none() {
                self.missing(&place, &file);
            } else if name.is_some()
                && let Some(skill) = skill::read(self.tree, folder, name, self.problems)?
            {
                names.insert(skill.name.clone());
                skills.push(skill);
            }
        }
        self.warn_of_unlisted_skills(manifest);
        Ok(skills)
    }

    fn warn_of_unlisted_skills(&mut self, manifest: &manifest::Manifest) {
        let sources: BTreeSet<_> =
            manifest.skills.iter().filter_map(|listed| RelPath::tidy(&listed.source).ok()).collect();
        for folder in skill_folders::find(self.tree.paths()) {
            let is_listed = sources.range(folder.to_owned()..).next().is_some_and(|source| source.starts_with(folder));
            if !is_listed && folder.starts_with("skills/") {
                let message = format!("`{folder}/{SKILL_FILE}` is not listed under `skills`, so it is not installed");
                self.report(Level::Warning, "/skills", message);
            }
        }
    }

    /// The tidy path of a file that must be there.
    fn file(&mut self, place: &str, written: &str) -> Option<String> {
        let path = self.path(place, written.strip_prefix("${pack.root}/").unwrap_or(written))?;
        if self.tree.get(&path).is_none() {
            self.missing(place, &path);
            return None;
        }
        Some(path)
    }

    /// The tidy path of a folder that must be there.
    fn folder(&mut self, place: &str, written: &str) -> Option<String> {
        let path = self.path(place, written)?;
        if self.tree.below(&path).next().is_none() {
            self.missing(place, &path);
        }
        Some(path)
    }

    fn instructions(&mut self, manifest: &manifest::Manifest) -> Result<Option<String>> {
        let Some(path) = manifest.instructions.as_ref().and_then(|written| self.file("/instructions", written)) else {
            return Ok(None);
        };
        if self.tree.read_text(&path, self.problems)?.is_some_and(|text| text.trim().is_empty()) {
            self.problems.add(Level::Strict, &path, 1, "the instructions are blank");
        }
        Ok(Some(path))
    }

    fn rules(&mut self, manifest: &manifest::Manifest) -> Result<Vec<Prompt>> {
        let mut rules: Vec<Prompt> = Vec::new();
        for (index, listed) in manifest.rules.iter().enumerate() {
            let Some(path) = self.file(&format!("/rules/{index}/source"), &listed.source) else { continue };
            let stem = path.rsplit('/').next().and_then(|file| Name::slug(file.split('.').next()?));
            let written = listed.name.as_deref().or(stem.as_deref()).unwrap_or_default();
            let is_taken = tidied(written).is_some_and(|name| rules.iter().any(|rule| rule.name == name));
            if let Some(name) = self.name(&format!("/rules/{index}/name"), written, is_taken)
                && let Some(text) = self.tree.read_text(&path, self.problems)?
            {
                let document = prompt::parse(&text);
                let globs = if listed.paths.is_empty() { rule::globs_of(&document) } else { listed.paths.clone() };
                rules.push(rule::read(&document, &path, name, &globs, self.problems));
            }
        }
        Ok(rules)
    }

    fn reflexes(&mut self, manifest: &manifest::Manifest) -> Vec<Reflex> {
        let mut reflexes = Vec::new();
        let mut names: HashSet<Name> = HashSet::new();
        for (index, listed) in manifest.reflexes.iter().enumerate() {
            let place = format!("/reflexes/{index}");
            let Some(path) = self.file(&format!("{place}/source"), &listed.source) else { continue };
            let (stem, ending) = path.rsplit('/').next().and_then(|file| file.rsplit_once('.')).unwrap_or_default();
            if !REFLEX_ENDINGS.contains(&ending) {
                self.report(
                    Level::Error,
                    &place,
                    format!("`{path}` is neither a .toml rule file nor a JavaScript module"),
                );
            }
            // One module may be listed twice, with different settings.
            let default = Name::slug(stem)
                .filter(|name| !names.contains(name))
                .map_or(format!("reflex-{}", index + 1), |name| name.to_string());
            let written = listed.name.clone().unwrap_or(default);
            let place = format!("{place}/name");
            if names.contains(written.as_str()) {
                // A guard is never passed over.
                self.report(Level::Error, &place, format!("the name `{written}` is used twice"));
            } else if let Some(name) = self.name(&place, &written, false) {
                names.insert(name.clone());
                reflexes.push(Reflex { name, path, with: listed.with.clone(), sandbox: listed.sandbox.clone() });
            }
        }
        reflexes
    }

    fn prompts(&mut self, role: Role, listed: &[manifest::NamedSource]) -> Result<Vec<Prompt>> {
        let mut prompts = Vec::new();
        let mut names = HashSet::new();
        for (index, listed) in listed.iter().enumerate() {
            let is_taken = tidied(&listed.name).is_some_and(|name| names.contains(&name));
            let name = self.name(&format!("/{role}s/{index}/name"), &listed.name, is_taken);
            let path = self.file(&format!("/{role}s/{index}/source"), &listed.source);
            if let (Some(name), Some(path)) = (name, path)
                && let Some(text) = self.tree.read_text(&path, self.problems)?
            {
                names.insert(name.clone());
                prompts.push(prompt::read(prompt::parse(&text), &path, name, role, self.problems));
            }
        }
        Ok(prompts)
    }

    /// Checks that the files which stdio servers name are there, and are spelt so that they are found.
    fn server_files(&mut self, manifest: &manifest::Manifest) {
        for (name, server) in &manifest.mcp {
            let starts_in_pack = server.cwd.as_deref().is_some_and(|cwd| cwd.starts_with("${pack.root}"));
            for (key, written) in server.templates() {
                let place = format!("/mcp/{name}/{key}");
                let own_file = match key.as_str() {
                    "command" => server.bundled_command(),
                    _ => written.strip_prefix("${pack.root}/").filter(|path| !path.contains("${")),
                };
                let Some(path) = own_file.and_then(|path| self.path(&place, path)) else {
                    let bare = written.trim_start_matches("./");
                    if key.starts_with("args") && !starts_in_pack && self.tree.get(bare).is_some() {
                        let message = format!(
                            "`{written}` is looked for in the user's project; write `${{pack.root}}/{bare}` for the pack's file"
                        );
                        self.report(Level::Warning, &place, message);
                    }
                    continue;
                };
                match self.tree.get(&path) {
                    Some(file) if key == "command" && !file.executable && cfg!(unix) => {
                        self.report(Level::Error, &place, format!("`{path}` is not executable; run `chmod +x` on it"));
                    }
                    None if !key.starts_with("env") && !self.tree.contains(&path) => self.missing(&place, &path),
                    _ => {}
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::bundle::File;

    #[test]
    fn of_two_rules_that_are_tidied_to_one_name_the_first_is_kept() {
        let rules = ["my-rule", "My Rule"].map(|name| json!({ "name": name, "source": "a.md", "paths": ["*.rs"] }));
        let manifest = json!({ "name": "kit", "version": "1.0.0", "rules": rules }).to_string();
        let (mut tree, mut problems) = (Tree::default(), Problems::default());
        for (path, text) in [(FILE_NAME, &*manifest), ("a.md", "Be brief.")] {
            tree.files.insert(RelPath::parse(path).unwrap(), File::from_bytes(text));
        }
        assert_eq!(read(tree, &mut problems).unwrap().rules.len(), 1);
        assert!(problems.first_error().is_none());
        assert!(problems.0.iter().any(|problem| problem.message == "the name `my-rule` is used twice"));
    }
}
