//! `pack export`: writing a pack out for agents that do not run `pack`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::adapters::export::{self, COMMITTED_INSTRUCTIONS, COMMITTED_SKILLS};
use crate::bundle::File;
use crate::error::{Code, Error, Result};
use crate::files::stored::Stored;
use crate::hook::instructions;
use crate::install::apply;
use crate::install::{Context, Target};
use crate::manifest::Name;
use crate::manifest::template::Reference;
use crate::pack::{CapabilityId, Format, Kind, LeftOut, Pack};
use crate::state::consent::{self, Answer};
use crate::state::{Placeholders, Project, Store, Use};
use crate::{files, text};

/// Committed with the export, so that the next one, by anyone, replaces these skills and no others.
const RECORD_FILE: &str = ".agents/packs-export.json";
const BEGIN: &str = "<!-- Written by `pack export`, up to the next such line. -->";
const END: &str = "<!-- End of `pack export`. -->";

#[derive(Default, Serialize)]
pub struct Written {
    pub paths: Vec<PathBuf>,
    pub left_out: Vec<LeftOut>,
}

#[derive(Default, Serialize, Deserialize)]
struct Record {
    /// The pack and version that each skill is from.
    skills: BTreeMap<Name, String>,
}

impl Stored for Record {
    const FORMAT: u32 = 1;
    const REPAIR: &'static str = "restore it from git";
}

/// Makes `folder`, which must not hold anything, whole or not at all.
fn write_folder(folder: &Path, content: impl IntoIterator<Item = (String, File)>) -> Result<()> {
    let above = folder.parent().unwrap_or(folder);
    fs_err::create_dir_all(above)?;
    let scratch = tempfile::Builder::new().prefix(".pack-").tempdir_in(above)?;
    let staged = scratch.path().join("new");
    for (path, file) in content {
        let path = staged.join(path);
        fs_err::create_dir_all(path.parent().unwrap_or(&staged))?;
        file.copy_to(&mut files::create_new(&path, if file.executable { 0o777 } else { 0o666 })?)?;
    }
    Ok(fs_err::rename(staged, folder)?)
}

pub fn plugin(pack: &Pack, format: Format, out: &Path) -> Result<Written> {
    if files::occupied(out) && !out.read_dir().is_ok_and(|mut entries| entries.next().is_none()) {
        return Err(Error::failed(format!("`{}` exists, and is not an empty folder", out.display()))
            .hint("choose another `--out`"));
    }
    let exported = export::plugin(pack, format)?;
    write_folder(out, exported.files)?;
    Ok(Written { paths: vec![out.to_owned()], left_out: exported.left_out })
}

/// Writes the skills and instructions of this project's packs into `folder`, to be committed.
pub fn into(context: &Context<'_>, folder: &Path) -> Result<Written> {
    let state = context.state()?;
    let target = Target::choose(context.env, &state, false)?;
    let folder = &folder
        .canonicalize()
        .map_err(|_| Error::new(Code::NotFound, format!("there is no folder `{}`", folder.display())))?;
    let inside = |path: &str| {
        let escapes = || Error::new(Code::UnsafeContent, format!("`{path}` is a symlink that leads out of the folder"));
        Some(files::real_path(&folder.join(path))).filter(|real| real.starts_with(folder)).ok_or_else(escapes)
    };
    let (record_file, places) =
        (inside(RECORD_FILE)?, COMMITTED_SKILLS.map(inside).into_iter().collect::<Result<BTreeSet<_>>>()?);
    let (shared_file, own_file) = (inside(COMMITTED_INSTRUCTIONS.0)?, inside(COMMITTED_INSTRUCTIONS.1)?);
    let earlier = Record::read(&record_file)?.unwrap_or_default();
    let uses: Vec<_> = state.uses_in(target.key()).iter().filter(|used| used.on).collect();
    if uses.is_empty() && !record_file.exists() {
        return Err(
            Error::new(Code::NotFound, "this project has no packs to export").hint("add one with `pack add SOURCE`")
        );
    }
    // The wired copies are hidden from git, and make way for these.
    let is_wired_here = target.project().is_some_and(|Project { root, .. }| root == folder);
    let rewire = |without_skills| rewire(context, &target, without_skills).map(|()| is_wired_here);
    if is_wired_here {
        rewire(true)?;
    }
    let write = || {
        let (mut written, mut record, mut sections) = (Written::default(), Record::default(), Vec::new());
        let mut skills = Vec::new();
        for used in &uses {
            let pack = Store::new(&context.env.dirs).load(&used.release)?;
            sections.extend(
                pack.instructions
                    .as_ref()
                    .map(|path| pack.text_of(path))
                    .transpose()?
                    .map(|text| instructions::section(&used.release, &text)),
            );
            for (name, content) in committable_skills(context, used, &pack, &mut written.left_out) {
                let is_taken = !earlier.skills.contains_key(&name)
                    && places.iter().any(|place| files::occupied(&place.join(&*name)));
                if is_taken || record.skills.contains_key(&name) {
                    written.left_out.push(LeftOut {
                        name: format!("skill {name}"),
                        reason: "there is another skill of that name".into(),
                    });
                } else {
                    record.skills.insert(name.clone(), used.release.to_string());
                    skills.push((name, content));
                }
            }
        }
        // Both lists are on record while the folders change, so a kill leaves none that looks like the user's.
        files::replace(
            &record_file,
            Record { skills: earlier.skills.clone().into_iter().chain(record.skills.clone()).collect() }.to_bytes()?,
        )?;
        for place in &places {
            earlier
                .skills
                .keys()
                .try_for_each(|name| files::optional(fs_err::remove_dir_all(place.join(&**name))).map(drop))?;
            skills.iter().try_for_each(|(name, content)| write_folder(&place.join(&**name), content.clone()))?;
            written.paths.extend((!skills.is_empty()).then(|| place.clone()));
        }
        for file in [&shared_file, &own_file] {
            written.paths.extend(set_block(file, &sections.join("\n"))?.then(|| file.clone()));
        }
        match uses.is_empty() {
            true => fs_err::remove_file(&record_file)?,
            false => files::replace(&record_file, record.to_bytes()?)?,
        }
        written.paths.extend((!uses.is_empty()).then(|| record_file.clone()));
        Ok(written)
    };
    let written = write();
    if is_wired_here {
        rewire(false)?;
    }
    written
}

fn rewire(context: &Context<'_>, target: &Target, without_skills: bool) -> Result<()> {
    let report = apply::change(context, |draft| {
        draft.rewire.without_skills = without_skills;
        draft.touch(target);
        Ok(())
    });
    report.map(drop)
}

fn committable_skills(
    context: &Context<'_>,
    used: &Use,
    pack: &Pack,
    left_out: &mut Vec<LeftOut>,
) -> Vec<(Name, Vec<(String, File)>)> {
    let items = consent::items(pack, &used.options);
    let placeholders = Placeholders::with(pack, |reference| match reference {
        Reference::Option(name) => Ok(used.options.value(&pack.manifest, name).unwrap_or_default()),
        other => Ok(other.to_string()),
    });
    let mut skills = Vec::new();
    for capability in pack
        .capabilities()
        .map(|capability| capability.id())
        .collect::<Vec<_>>()
        .into_iter()
        .filter(|capability| capability.kind != Kind::Instructions)
    {
        let skill = pack.skills.iter().find(|skill| capability == CapabilityId::new(Kind::Skill, &skill.name));
        let is_approved =
            items.iter().filter(|item| item.capability == capability).all(|item| used.answer(item) == Answer::Approved);
        let reason = match skill {
            None => "only skills and instructions can be committed",
            Some(_) if !is_approved => "you have not approved it",
            Some(skill)
                if skill.rewritten.as_ref().is_some_and(|text| {
                    !pack.placeholders.is_empty() && placeholders.document(text).contains("${pack.")
                }) =>
            {
                "it needs its plugin's other files"
            }
            Some(skill) => {
                skills.push((
                    skill.name.clone(),
                    skill.files(pack, |text| placeholders.document(text), context.agents.left_out_of_skills()),
                ));
                continue;
            }
        };
        left_out.push(LeftOut { name: format!("{capability} of {}", used.name()), reason: reason.into() });
    }
    skills
}

/// Makes our block in `file` hold `text`, or with none takes it out. Returns whether the file has one.
fn set_block(file: &Path, text: &str) -> Result<bool> {
    let old = files::optional(fs_err::read_to_string(file))?.unwrap_or_default();
    let newline = text::newline(&old);
    let block = format!("{BEGIN}\n\n{}\n{END}\n", text.replace(END, "")).replace('\n', newline);
    let ours = old.split_once(BEGIN).and_then(|(before, rest)| Some((before, rest.split_once(END)?.1)));
    let new = match ours.map(|(before, after)| (before, after.strip_prefix(newline).unwrap_or(after))) {
        Some((before, after)) if text.is_empty() => {
            format!("{}{after}", before.strip_suffix(newline).unwrap_or(before))
        }
        Some((before, after)) => format!("{before}{block}{after}"),
        None if text.is_empty() => return Ok(false),
        None => format!("{old}{}{block}", if old.is_empty() { "" } else { newline }),
    };
    if new.is_empty() {
        fs_err::remove_file(file)?
    } else {
        files::replace(file, new)?
    }
    Ok(!text.is_empty())
}
