//! aivyx packs. Only the part for its coding agent is carried.

use std::collections::BTreeMap;

use semver::Version;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::skill_folders;
use crate::bundle::{RelPath, Tree};
use crate::error::{Code, Error, Result};
use crate::manifest::{self, Level, Manifest, Name, Problems, Server, Verification};
use crate::pack::{Format, LeftOut, Pack, Skill, read_text};
use crate::text;

#[derive(Deserialize)]
struct Written {
    format: Option<u32>,
    name: String,
    version: Version,
    coder: Option<Coder>,
    pa: Option<toml::Table>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Coder {
    #[serde(rename = "min_version")]
    _min_version: String,
    agents_file: String,
    skills: Option<String>,
    roster: Option<String>,
    mcp: Option<String>,
    settings: Option<String>,
}

#[derive(Deserialize)]
struct Servers {
    #[serde(default)]
    servers: Vec<Program>,
}

#[derive(Deserialize)]
struct Program {
    name: String,
    command: String,
    #[serde(default)]
    args: Vec<String>,
    #[serde(default)]
    env: BTreeMap<String, String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Settings {
    verification: Option<Verification>,
}

fn invalid(path: &str, line: usize, why: &str) -> Error {
    Error::at(Code::InvalidPack, path, line, why)
}

fn read_toml<T: DeserializeOwned>(tree: &Tree, path: &str, problems: &mut Problems) -> Result<T> {
    let text = read_text(tree, path, problems)?.ok_or_else(|| invalid(path, 1, "it is missing, or is not text"))?;
    toml::from_str(&text).map_err(|error| {
        invalid(path, text::line_at(&text, error.span().map_or(0, |span| span.start)), error.message())
    })
}

pub fn read(tree: Tree, problems: &mut Problems) -> Result<Pack> {
    let file = Format::Aivyx.manifest();
    let written: Written = read_toml(&tree, file, problems)?;
    if written.format != Some(2) {
        return Err(invalid(
            file,
            1,
            "only `format = 2` holds configuration; earlier packs hold programs for another product",
        ));
    }
    let name = Name::slug(&written.name).ok_or_else(super::nameless)?;
    let manifest =
        Manifest { name: name.to_string(), version: Some(written.version.to_string()), ..Manifest::default() };
    let mut pack = Pack::new(Format::Aivyx, name, written.version, manifest, tree);
    pack.left_out.extend(
        written.pa.map(|_| LeftOut { name: "the product `pa`".into(), reason: "it is no coding agent".into() }),
    );
    let Some(coder) = written.coder else { return super::refuse_empty(pack) };
    let tree = &pack.tree;
    let path = |written: &String| {
        let path = RelPath::tidy(written).map_err(|why| invalid(file, 1, &format!("`{written}` {why}")))?;
        let is_there = tree.get(&path).is_some() || tree.below(&path).next().is_some();
        is_there.then_some(path).ok_or_else(|| invalid(file, 1, &format!("`{written}` is not in the pack")))
    };
    let [skills, roster, mcp, settings] =
        [&coder.skills, &coder.roster, &coder.mcp, &coder.settings].map(|given| given.as_ref().map(path).transpose());
    pack.instructions = Some(path(&coder.agents_file)?);
    read_text(tree, &coder.agents_file, problems)?;
    pack.manifest.roster = roster?;
    if let Some(folder) = skills? {
        for folder in
            skill_folders::find(tree.files.keys().filter(|path| path.below(&folder).is_some()).map(|path| &**path))
        {
            pack.skills.extend(Skill::read(tree, folder, None, problems)?);
        }
    }
    if let Some(path) = mcp? {
        let literal = |text: String| text.replace("${", "$${");
        for Program { name, command, args, env } in read_toml::<Servers>(tree, &path, problems)?.servers {
            let (args, env) = (
                args.into_iter().map(literal).collect(),
                env.into_iter().map(|(name, value)| (name, literal(value))).collect(),
            );
            let server = Server { command: Some(literal(command)), args, env, ..Server::default() };
            match manifest::check_server(&pack.manifest, &name, &server) {
                Ok(()) => _ = pack.manifest.mcp.insert(name, server),
                Err(reason) => pack.left_out.push(LeftOut { name: format!("mcp {name}"), reason }),
            }
        }
    }
    if let Some(path) = settings? {
        pack.manifest.verification = read_toml::<Settings>(tree, &path, problems)?.verification;
        for (_, fault) in pack.manifest.verification.iter().flat_map(Verification::faults) {
            problems.add(Level::Error, &path, 1, fault);
        }
    }
    Ok(pack)
}
