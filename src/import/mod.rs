//! From a listing of files, in whatever format, to the one pack model.

mod grants;
mod native;
mod prompt;
mod scan;
mod skill;
mod skill_folders;

use semver::Version;
use serde::{Deserialize, Serialize};

pub use self::grants::{Grants, inline_commands};
pub use self::prompt::Prompt;
pub use self::skill::{SKILL_FILE, Skill};
use crate::bundle::{self, Listing, Seal, Sum, Tree};
use crate::manifest::{self, Level, Manifest, Name, Problems};
use crate::sys::{Code, Digest, Error, Result};

/// A pack's content. Nothing after the importer knows what format it came in.
#[derive(Clone, Serialize, Deserialize)]
pub struct Pack {
    pub name: Name,
    pub version: Version,
    /// The SHA-256 of its `pack.sum`.
    pub digest: Digest,
    pub manifest: Manifest,
    pub skills: Vec<Skill>,
    /// The path of its instructions.
    pub instructions: Option<String>,
    pub reflexes: Vec<Reflex>,
    pub subagents: Vec<Prompt>,
    pub commands: Vec<Prompt>,
    pub tree: Tree,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Reflex {
    pub name: Name,
    pub path: String,
    pub with: Option<serde_json::Value>,
}

impl Reflex {
    /// Whether it is JavaScript, and not a rule file.
    pub fn is_script(&self) -> bool {
        !self.path.ends_with(".toml")
    }
}

/// Reads and hashes the files that make up the pack.
///
/// Of an unsigned repository with no manifest, that is only its skills.
pub fn load_tree(listing: &Listing) -> Result<Tree> {
    let is_whole = listing.entries.keys().any(|path| path == manifest::FILE_NAME || bundle::is_signature_file(path));
    let folders = if is_whole { vec![""] } else { skill_folders::find(listing.entries.keys().map(String::as_str)) };
    let mut nested = listing
        .entries
        .keys()
        .filter_map(|path| path.strip_suffix(manifest::FILE_NAME)?.strip_suffix('/'))
        .filter(|_| !is_whole);
    // Taking only its skills would drop that pack's signature and servers without a word.
    if let Some(pack) = nested.find(|pack| folders.iter().all(|folder| folder.starts_with(pack))) {
        return Err(Error::new(Code::InvalidPack, format!("the pack is in its folder `{pack}`"))
            .hint(format!("add `/{pack}` to the source")));
    }
    let is_signed = listing.entries.keys().any(|path| bundle::is_signature_file(path));
    let is_inside = |path: &str| {
        let above = path.match_indices('/').map(|(end, _)| &path[..end]);
        above.chain([""]).any(|folder| folders.binary_search(&folder).is_ok())
    };
    Tree::load(listing.flatten(|path| is_inside(path) && (is_signed || path != bundle::SUM_FILE))?, &listing.origin)
}

/// Reads `tree` as a pack, adding all that is wrong with it to `problems`.
///
/// `default_name` serves a pack that has neither manifest nor signature.
pub fn read(tree: Tree, seal: Option<&Seal>, default_name: Option<Name>, problems: &mut Problems) -> Result<Pack> {
    let mut pack = if tree.get(manifest::FILE_NAME).is_some() {
        native::read(tree, problems)?
    } else {
        let (name, version) = match (seal, default_name) {
            (Some(seal), _) => (seal.sum.name.clone(), seal.sum.version.clone()),
            (None, Some(name)) => (name, Version::new(0, 0, 0)),
            (None, None) => {
                return Err(Error::new(Code::InvalidPack, "no name can be made for this pack")
                    .hint("give one with `--as NAME`"));
            }
        };
        skill_folders::read(tree, name, version, problems)?
    };
    pack.digest = match seal {
        Some(seal) => {
            if (&seal.sum.name, &seal.sum.version) != (&pack.name, &pack.version)
                && problems.refuse(&[Level::Error], "").is_ok()
            {
                let signed = format!("{} {}", seal.sum.name, seal.sum.version);
                let message =
                    format!("the signature is for {signed}, but the manifest says {} {}", pack.name, pack.version);
                return Err(Error::new(Code::BadSignature, message));
            }
            seal.digest
        }
        None => Digest::of(Sum::of(&pack.name, &pack.version, &pack.tree).render()),
    };
    scan::scan(&pack, problems)?;
    problems.sort();
    Ok(pack)
}

impl Pack {
    /// A pack with no capabilities yet, and whose digest `read` fills in.
    fn new(name: Name, version: Version, manifest: Manifest, tree: Tree) -> Self {
        Self {
            name,
            version,
            digest: Digest::of(""),
            manifest,
            skills: Vec::new(),
            instructions: None,
            reflexes: Vec::new(),
            subagents: Vec::new(),
            commands: Vec::new(),
            tree,
        }
    }

    /// Whether the manifest allows it for this agent.
    pub fn is_for(&self, agent: &str) -> bool {
        self.manifest.agents.as_ref().is_none_or(|ids| ids.iter().any(|id| id == agent))
    }

    /// A text file that the importer has checked.
    pub fn text_of(&self, path: &str) -> Result<String> {
        let text = read_text(&self.tree, path, &mut Problems::default())?;
        text.map(|text| text.replace("\r\n", "\n"))
            .ok_or_else(|| Error::failed(format!("`{path}` of {} cannot be read", self.name)))
    }
}

/// The text of a file that we parse, or `None` with the reason among `problems`.
fn read_text(tree: &Tree, path: &str, problems: &mut Problems) -> Result<Option<String>> {
    let Some(file) = tree.get(path) else { return Ok(None) };
    if file.size > manifest::MAX_BYTES {
        problems.add(Level::Error, path, 1, "the file is over the limit of 1 MiB");
        return Ok(None);
    }
    let bytes = file.read()?;
    let text = crate::sys::text::decode(&bytes)
        .map(|text| if text.contains('\n') { text.into() } else { text.replace('\r', "\n") });
    Ok(text
        .map_err(|line| problems.add(Level::Error, path, line, "this is not UTF-8 text; save the file as UTF-8"))
        .ok())
}
