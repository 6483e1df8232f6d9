//! A pack with a `pack.json`: the manifest, and the files that it names.

use super::skill_folders;
use crate::bundle::{RelPath, Tree};
use crate::error::{Error, Result};
use crate::manifest::{self, FILE_NAME, Level, Lines, Name, Problems};
use crate::pack::{Pack, Prompt, Reflex, SKILL_FILE, Skill, read_text};
use crate::text;

pub fn read(tree: Tree, problems: &mut Problems) -> Result<Pack> {
    let parsed = read_text(&tree, FILE_NAME, problems)?.and_then(|text| manifest::read(&text, problems));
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
    manifest.roster = manifest.roster.and_then(|written| reader.file("/roster", &written));
    let reflexes = reader.reflexes(&manifest);
    let (subagents, commands) =
        (reader.prompts("subagents", &manifest.subagents)?, reader.prompts("commands", &manifest.commands)?);
    Ok(Pack {
        skills,
        instructions,
        reflexes,
        subagents,
        commands,
        ..Pack::new(crate::pack::Format::Pack, name, version, manifest, tree)
    })
}

struct Reader<'a> {
    tree: &'a Tree,
    lines: &'a Lines,
    problems: &'a mut Problems,
}

impl Reader<'_> {
    fn report(&mut self, level: Level, place: &str, message: String) {
        self.problems.add(level, FILE_NAME, self.lines.of(place), message);
    }

    fn path(&mut self, place: &str, written: &str) -> Option<String> {
        RelPath::tidy(written).map_err(|why| self.report(Level::Error, place, format!("`{written}` {why}"))).ok()
    }

    fn missing(&mut self, place: &str, path: &str) {
        let advice = match text::nearest(path, self.tree.files.keys().map(|path| &**path)) {
            Some(near) if strsim::levenshtein(near, path) < 4 => format!("did you mean `{near}`?"),
            _ => "if git ignores it, list it under `include`".to_owned(),
        };
        self.report(Level::Error, place, format!("`{path}` is not in the pack; {advice}"));
    }

    /// A name that will become a file name. Other installers do not check these, so we tidy what is harmless.
    fn name(&mut self, place: &str, written: &str, taken: bool) -> Option<Name> {
        let name = Name::parse(written).or_else(|| {
            let slug = Name::slug(written).filter(|_| !written.contains(['/', '\\']) && !written.contains(".."));
            let level = if slug.is_some() { Level::Strict } else { Level::Error };
            self.report(level, place, format!("`{written}` is not a valid name: {}", Name::RULE));
            slug
        })?;
        if taken {
            self.report(Level::Error, place, format!("the name `{name}` is used twice"));
        }
        Some(name)
    }

    fn skills(&mut self, manifest: &manifest::Manifest) -> Result<Vec<Skill>> {
        let mut skills: Vec<Skill> = Vec::new();
        for (index, listed) in manifest.skills.iter().enumerate() {
            let taken = skills.iter().any(|skill| Some(&skill.name) == Name::slug(&listed.name).as_ref());
            let name = self.name(&format!("/skills/{index}/name"), &listed.name, taken);
            let place = format!("/skills/{index}/source");
            let Some(source) = self.path(&place, &listed.source) else { continue };
            // A Markdown file stands for its folder.
            let is_file = source.ends_with(".md") && self.tree.get(&source).is_some();
            let folder = if is_file { source.rsplit_once('/').map_or("", |(folder, _)| folder) } else { &source };
            let file = Skill::file_in(folder);
            if self.tree.get(&file).is_none() {
                self.missing(&place, &file);
            } else if name.is_some() {
                skills.extend(Skill::read(self.tree, folder, name, self.problems)?);
            }
        }
        for folder in skill_folders::find(self.tree.files.keys().map(|path| &**path)) {
            let is_listed = manifest
                .skills
                .iter()
                .any(|listed| RelPath::tidy(&listed.source).is_ok_and(|source| source.starts_with(folder)));
            if !is_listed && folder.starts_with("skills/") {
                let message = format!("`{folder}/{SKILL_FILE}` is not listed under `skills`, so it is not installed");
                self.report(Level::Warning, "/skills", message);
            }
        }
        Ok(skills)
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
        if read_text(self.tree, &path, self.problems)?.is_some_and(|text| text.trim().is_empty()) {
            self.problems.add(Level::Strict, &path, 1, "the instructions are blank");
        }
        Ok(Some(path))
    }

    fn reflexes(&mut self, manifest: &manifest::Manifest) -> Vec<Reflex> {
        let mut reflexes: Vec<Reflex> = Vec::new();
        for (index, listed) in manifest.reflexes.iter().enumerate() {
            let place = format!("/reflexes/{index}");
            let Some(path) = self.file(&format!("{place}/source"), &listed.source) else { continue };
            let (stem, ending) = path.rsplit('/').next().and_then(|file| file.rsplit_once('.')).unwrap_or_default();
            if !["toml", "js", "mjs", "cjs", "ts", "mts"].contains(&ending) {
                self.report(
                    Level::Error,
                    &place,
                    format!("`{path}` is neither a .toml rule file nor a JavaScript module"),
                );
            }
            let is_taken = |name: &str| reflexes.iter().any(|reflex| *reflex.name == *name);
            // One module may be listed twice, with different settings.
            let default = Name::slug(stem)
                .filter(|name| !is_taken(name))
                .map_or(format!("reflex-{}", index + 1), |name| name.to_string());
            let written = listed.name.clone().unwrap_or(default);
            let name = self.name(&format!("{place}/name"), &written, is_taken(&written));
            reflexes.extend(name.map(|name| Reflex { name, path, with: listed.with.clone() }));
        }
        reflexes
    }

    fn prompts(&mut self, key: &str, listed: &[manifest::NamedSource]) -> Result<Vec<Prompt>> {
        let mut prompts: Vec<Prompt> = Vec::new();
        for (index, listed) in listed.iter().enumerate() {
            let taken = prompts.iter().any(|prompt| Some(&prompt.name) == Name::slug(&listed.name).as_ref());
            let name = self.name(&format!("/{key}/{index}/name"), &listed.name, taken);
            if let Some((name, path)) = name.zip(self.file(&format!("/{key}/{index}/source"), &listed.source)) {
                prompts.extend(Prompt::read(self.tree, &path, name, key == "subagents", self.problems)?);
            }
        }
        Ok(prompts)
    }

    /// The files that stdio servers name must be there, and be named so that they are found.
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
                    None if !key.starts_with("env") && self.tree.below(&path).next().is_none() => {
                        self.missing(&place, &path)
                    }
                    _ => {}
                }
            }
        }
    }
}
