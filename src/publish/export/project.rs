//! Exporting a project's skills and instructions as files to commit.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{Exported, block, write_folder};
use crate::adapters::export::{COMMITTED_INSTRUCTIONS, COMMITTED_SKILLS};
use crate::bundle::File;
use crate::error::{Code, Error, Result};
use crate::files;
use crate::files::stored::Stored;
use crate::hook::instructions;
use crate::install::apply;
use crate::install::{Context, Target};
use crate::manifest::Name;
use crate::manifest::template::Reference;
use crate::pack::{Capability, LeftOut, Pack};
use crate::publish::check::real_folder;
use crate::state::consent::{self, Answer};
use crate::state::{Placeholders, Project, Store, Use};

/// The list of exported skills. It is committed with them, so that anyone's next export replaces these and no others.
const RECORD_FILE: &str = ".agents/packs-export.json";

/// The content of `RECORD_FILE`.
#[derive(Default, Serialize, Deserialize)]
struct Record {
    /// The pack and version that each skill is from.
    skills: BTreeMap<Name, String>,
}

impl Stored for Record {
    const FORMAT: u32 = 1;
    const REPAIR: &'static str = "restore it from git";
}

/// The real paths that an export writes to.
struct Destinations {
    record: PathBuf,
    /// One for each set of agents, unless links make them the same.
    skill_folders: BTreeSet<PathBuf>,
    instruction_files: [PathBuf; 2],
}

impl Destinations {
    /// Fails if a symlink would lead any of them out of `folder`.
    fn inside(folder: &Path) -> Result<Self> {
        let inside = |path: &str| {
            let real = files::real_path(&folder.join(path));
            let escapes =
                || Error::new(Code::UnsafeContent, format!("`{path}` is a symlink that leads out of the folder"));
            if real.starts_with(folder) { Ok(real) } else { Err(escapes()) }
        };
        let (shared, own) = COMMITTED_INSTRUCTIONS;
        Ok(Self {
            record: inside(RECORD_FILE)?,
            skill_folders: COMMITTED_SKILLS.into_iter().map(inside).collect::<Result<_>>()?,
            instruction_files: [inside(shared)?, inside(own)?],
        })
    }
}

/// What the packs in use have to export.
#[derive(Default)]
struct Content {
    skills: Vec<ExportedSkill>,
    record: Record,
    /// One section for each pack that has instructions.
    instructions: Vec<String>,
    left_out: Vec<LeftOut>,
}

struct ExportedSkill {
    name: Name,
    files: Vec<(String, File)>,
}

/// Writes the skills and instructions of this project's packs into `folder`, to be committed.
pub fn into(context: &Context<'_>, folder: &Path) -> Result<Exported> {
    let state = context.state()?;
    let target = Target::choose(context.env, &state, false)?;
    let folder = &real_folder(folder)?;
    let destinations = Destinations::inside(folder)?;
    let earlier = Record::read(&destinations.record)?.unwrap_or_default();
    let uses: Vec<_> = state.uses_in(target.key()).iter().filter(|used| used.on).collect();
    if uses.is_empty() && !destinations.record.exists() {
        return Err(
            Error::new(Code::NotFound, "this project has no packs to export").hint("add one with `pack add SOURCE`")
        );
    }
    // The wired copies are hidden from git, and make way for these.
    let is_wired_here = target.project().is_some_and(|Project { root, .. }| root == folder);
    if is_wired_here {
        rewire(context, &target, true)?;
    }
    let exported = collect(context, &uses, &destinations, &earlier).and_then(|content| {
        let paths = write(&content, &destinations, &earlier, uses.is_empty())?;
        Ok(Exported { paths, left_out: content.left_out })
    });
    if is_wired_here {
        rewire(context, &target, false)?;
    }
    exported
}

/// Gathers the skills and instructions. A skill is left out if another pack, or the user, has one of its name.
fn collect(context: &Context<'_>, uses: &[&Use], destinations: &Destinations, earlier: &Record) -> Result<Content> {
    let is_the_users = |name: &Name| {
        !earlier.skills.contains_key(name)
            && destinations.skill_folders.iter().any(|folder| files::occupied(&folder.join(&**name)))
    };
    let mut content = Content::default();
    for used in uses {
        let pack = Store::new(&context.env.dirs).load(&used.release)?;
        if let Some(path) = &pack.instructions {
            let text = pack.text_of(path)?;
            content.instructions.push(instructions::section(&used.release, &text));
        }
        for skill in committable_skills(context, used, &pack, &mut content.left_out)? {
            if is_the_users(&skill.name) || content.record.skills.contains_key(&skill.name) {
                let reason = "there is another skill of that name".into();
                content.left_out.push(LeftOut { name: format!("skill {}", skill.name), reason });
            } else {
                content.record.skills.insert(skill.name.clone(), used.release.to_string());
                content.skills.push(skill);
            }
        }
    }
    Ok(content)
}

/// Replaces the `earlier` export with `content`, and returns the paths that now hold something of ours.
fn write(content: &Content, destinations: &Destinations, earlier: &Record, has_no_packs: bool) -> Result<Vec<PathBuf>> {
    // Both lists are on record while the folders change, so a kill leaves none that looks like the user's.
    let both = Record { skills: earlier.skills.clone().into_iter().chain(content.record.skills.clone()).collect() };
    files::replace(&destinations.record, both.to_bytes()?)?;
    let mut paths = Vec::new();
    for folder in &destinations.skill_folders {
        for name in earlier.skills.keys() {
            files::optional(fs_err::remove_dir_all(folder.join(&**name)))?;
        }
        for skill in &content.skills {
            write_folder(&folder.join(&*skill.name), skill.files.clone())?;
        }
        if !content.skills.is_empty() {
            paths.push(folder.clone());
        }
    }
    for file in &destinations.instruction_files {
        if block::set(file, &content.instructions.join("\n"))? {
            paths.push(file.clone());
        }
    }
    if has_no_packs {
        fs_err::remove_file(&destinations.record)?;
    } else {
        files::replace(&destinations.record, content.record.to_bytes()?)?;
        paths.push(destinations.record.clone());
    }
    Ok(paths)
}

/// Wires the project again, with or without its skills.
fn rewire(context: &Context<'_>, target: &Target, without_skills: bool) -> Result<()> {
    let report = apply::change(context, |draft| {
        draft.rewire.without_skills = without_skills;
        draft.touch(target);
        Ok(())
    });
    report.map(drop)
}

/// The skills of `pack` that work without `pack`. The rest of it, but for its instructions, is added to `left_out`.
fn committable_skills(
    context: &Context<'_>,
    used: &Use,
    pack: &Pack,
    left_out: &mut Vec<LeftOut>,
) -> Result<Vec<ExportedSkill>> {
    let items = consent::items(pack, &used.options);
    let placeholders = Placeholders::with(pack, |reference| match reference {
        Reference::Option(name) => Ok(used.options.value(&pack.manifest, name).unwrap_or_default()),
        other => Ok(other.to_string()),
    })?;
    let unapproved: BTreeSet<_> =
        items.iter().filter(|item| used.answer(item) != Answer::Approved).map(|item| &item.capability).collect();
    let needs_plugin = |text: &String| !pack.placeholders.is_empty() && placeholders.document(text).contains("${pack.");
    let mut skills = Vec::new();
    for capability in pack.capabilities() {
        let id = capability.id();
        let reason = match capability {
            Capability::Skill(_) if unapproved.contains(&id) => "you have not approved it",
            Capability::Skill(skill) if skill.rewritten.as_ref().is_some_and(needs_plugin) => {
                "it needs its plugin's other files"
            }
            Capability::Skill(skill) => {
                let files = skill.files(pack, |text| placeholders.document(text), context.agents.left_out_of_skills());
                skills.push(ExportedSkill { name: skill.name.clone(), files });
                continue;
            }
            Capability::Instructions(_) => continue,
            Capability::Mcp(..)
            | Capability::Hook(_)
            | Capability::Reflex(_)
            | Capability::Subagent(_)
            | Capability::Command(_)
            | Capability::Lsp(..)
            | Capability::Bin(_)
            | Capability::Extra(_)
            | Capability::Verification(_)
            | Capability::Roster(_)
            | Capability::Catalog(_)
            | Capability::Rule(_)
            | Capability::Permission(..)
            | Capability::Npm(_)
            | Capability::Dependency(_) => "only skills and instructions can be committed",
        };
        left_out.push(LeftOut { name: format!("{id} of {}", used.name()), reason: reason.into() });
    }
    Ok(skills)
}
