//! aivyx packs. Only the part for its coding agent is carried.

use std::collections::BTreeMap;

use semver::Version;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::{skill, skill_folders};
use crate::bundle::{RelPath, Tree};
use crate::error::{Code, Error, Result};
use crate::manifest::{self, Level, Manifest, Name, Problems, Server, Verification, template};
use crate::pack::{Format, LeftOut, Pack};
use crate::text;

/// `manifest.toml`, which has a table for each product.
#[derive(Deserialize)]
struct AivyxManifest {
    format: Option<u32>,
    name: String,
    version: Version,
    coder: Option<Coder>,
    /// The table for the personal assistant.
    pa: Option<toml::Table>,
}

/// The table for the coding agent. Its values are paths in the pack.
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

/// The file that `coder.mcp` names.
#[derive(Deserialize)]
struct ServersFile {
    #[serde(default)]
    servers: Vec<ListedServer>,
}

#[derive(Deserialize)]
struct ListedServer {
    name: String,
    command: String,
    #[serde(default)]
    args: Vec<String>,
    #[serde(default)]
    env: BTreeMap<String, String>,
}

/// The file that `coder.settings` names.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct SettingsFile {
    verification: Option<Verification>,
}

fn invalid(path: &str, line: usize, why: &str) -> Error {
    Error::at(Code::InvalidPack, path, line, why)
}

fn read_toml<T: DeserializeOwned>(tree: &Tree, path: &str, problems: &mut Problems) -> Result<T> {
    let text = tree.read_text(path, problems)?.ok_or_else(|| invalid(path, 1, "it is missing, or is not text"))?;
    toml::from_str(&text).map_err(|error| {
        invalid(path, text::line_at(&text, error.span().map_or(0, |span| span.start)), error.message())
    })
}

/// Reads an aivyx pack of format 2.
pub fn read(tree: Tree, problems: &mut Problems) -> Result<Pack> {
    let file = Format::Aivyx.manifest();
    let written: AivyxManifest = read_toml(&tree, file, problems)?;
    if written.format != Some(2) {
        return Err(invalid(
            file,
            1,
            "only `format = 2` holds configuration; earlier packs hold programs for another product",
        ));
    }
    let name = Name::slug(&written.name).ok_or_else(super::no_name)?;
    let manifest =
        Manifest { name: name.to_string(), version: Some(written.version.to_string()), ..Manifest::default() };
    let mut pack = Pack::new(Format::Aivyx, name, written.version, manifest, tree);
    if written.pa.is_some() {
        pack.left_out.push(LeftOut { name: "the product `pa`".into(), reason: "it is no coding agent".into() });
    }
    if let Some(coder) = &written.coder {
        read_coder(&mut pack, coder, problems)?;
    }
    super::refuse_empty(pack)
}

fn read_coder(pack: &mut Pack, coder: &Coder, problems: &mut Problems) -> Result<()> {
    let instructions = locate(&pack.tree, &coder.agents_file)?;
    // Reading it reports a file that is too large or is not text.
    pack.tree.read_text(&instructions, problems)?;
    pack.instructions = Some(instructions);
    if let Some(written) = &coder.roster {
        pack.manifest.roster = Some(locate(&pack.tree, written)?);
    }
    if let Some(written) = &coder.skills {
        let prefix = RelPath::join(&locate(&pack.tree, written)?, "");
        for folder in skill_folders::find(pack.tree.starting_with(prefix).map(|(path, _)| path)) {
            pack.skills.extend(skill::read(&pack.tree, folder, None, problems)?);
        }
    }
    if let Some(written) = &coder.mcp {
        let file: ServersFile = read_toml(&pack.tree, &locate(&pack.tree, written)?, problems)?;
        for listed in file.servers {
            add_server(pack, listed);
        }
    }
    if let Some(written) = &coder.settings {
        let path = locate(&pack.tree, written)?;
        pack.manifest.verification = read_toml::<SettingsFile>(&pack.tree, &path, problems)?.verification;
        for (_, fault) in pack.manifest.verification.iter().flat_map(Verification::faults) {
            problems.add(Level::Error, &path, 1, fault);
        }
    }
    Ok(())
}

/// The tidy path of a file or folder that the manifest names.
fn locate(tree: &Tree, written: &str) -> Result<String> {
    let fault = |why: &str| invalid(Format::Aivyx.manifest(), 1, &format!("`{written}` {why}"));
    let path = RelPath::tidy(written).map_err(fault)?;
    if tree.contains(&path) { Ok(path) } else { Err(fault("is not in the pack")) }
}

fn add_server(pack: &mut Pack, ListedServer { name, command, args, env }: ListedServer) {
    let server = Server {
        command: Some(template::escape(&command)),
        args: args.iter().map(|word| template::escape(word)).collect(),
        env: env.into_iter().map(|(name, value)| (name, template::escape(&value))).collect(),
        ..Server::default()
    };
    match manifest::check_server(&pack.manifest, &name, &server) {
        Ok(()) => _ = pack.manifest.mcp.insert(name, server),
        Err(reason) => pack.left_out.push(LeftOut { name: format!("mcp {name}"), reason }),
    }
}
