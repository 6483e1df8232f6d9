//! `pack new`.

use std::path::{Path, PathBuf};

use serde_json::json;
use strum::IntoEnumIterator;

use crate::cli::args::authoring;
use crate::cli::render;
use crate::cli::ui::{CAUTION, Ui, plain};
use crate::error::{Code, Result};
use crate::manifest::{Problems, declared};
use crate::publish::scaffold::{self, Component, Scaffold};
use crate::publish::{self, Checked, Members};
use crate::sys::{Env, Progress, Prompter};
use crate::{files, text};

/// How many new files are named one by one.
const MAX_NAMED: usize = 12;

pub fn run(args: &authoring::New, env: &Env, ui: &Ui) -> Result<u8> {
    let folder = env.resolve(&args.dir);
    if args.ci && args.with.is_empty() && args.from.is_none() {
        match publish::check_each(env, &folder, false) {
            Err(error) if matches!(error.code, Code::NotFound | Code::NothingToInstall) => {}
            members => return add_workflow(&folder, &members?, env, ui),
        }
    }
    let scaffold = prepare(args, &folder, env, ui)?;
    let mut files = scaffold.write(&folder)?;
    let (workflow, tags) = args.ci.then(|| publish::write_workflow(&folder)).transpose()?.unzip();
    files.extend(workflow);
    show_files(&files, env, ui);
    for part in &scaffold.lost {
        ui.out(&[(CAUTION, "lost: ".to_owned()), plain(format!("{}: {}", part.name, part.reason))]);
    }
    if !scaffold.lost.is_empty() {
        ui.line("`pack add`, `test` and `sign` also take a plugin as it is, with no pack.json.");
    }
    // A pack.json is held to stricter rules than a plugin is.
    let problems =
        if args.from.is_some() { publish::check(env, &folder, false)?.problems } else { Problems::default() };
    render::problems(ui, &problems, &Checked::FATAL);
    let errors: Vec<_> = problems.0.iter().filter(|problem| Checked::FATAL.contains(&problem.level)).collect();
    show_next_steps(&args.dir, ui);
    if let Some(tags) = tags {
        show_how_to_release(&tags, &publish::check_each(env, &folder, false)?, ui);
    }
    ui.finish(
        errors.is_empty(),
        &json!({ "name": scaffold.name, "files": files, "lost": scaffold.lost, "errors": errors }),
    )
}

/// `--ci` in a folder that holds packs already.
fn add_workflow(folder: &Path, members: &Members, env: &Env, ui: &Ui) -> Result<u8> {
    let signed = publish::signable_folders(env, folder, ui)?;
    if !members.is_one && signed == [files::canonical(folder)?] {
        ui.warn(
            "these packs share one folder, so a signed release is one pack; to keep them apart, give each a folder",
        );
    }
    let (workflow, tags) = publish::write_workflow(folder)?;
    let files = [workflow];
    show_files(&files, env, ui);
    let passes = |checked: &Checked| checked.problems.refuse(&Checked::FATAL, "").is_ok();
    if !members.here.iter().all(|member| member.checked.as_ref().is_ok_and(passes)) {
        ui.warn("`pack check` finds problems here, and the workflow releases nothing until they are fixed");
    }
    show_how_to_release(&tags, members, ui);
    ui.finish(true, &json!({ "files": files }))
}

/// The files to make.
fn prepare(args: &authoring::New, folder: &Path, env: &Env, ui: &Ui) -> Result<Scaffold> {
    let name = scaffold::name_for(folder)?;
    if let Some(source) = &args.from {
        return scaffold::from_existing(env, &env.resolve(source), folder, &name);
    }
    let components = match &args.with[..] {
        [] if ui.is_interactive() && !ui.json => ask_components(ui)?,
        [] => vec![Component::Skill],
        given => given.to_vec(),
    };
    Ok(scaffold::from_components(&name, &components))
}

fn ask_components(ui: &Ui) -> Result<Vec<Component>> {
    let all: Vec<_> = Component::iter().collect();
    let rows: Vec<_> = all.iter().map(|component| (<&str>::from(component), component.description())).collect();
    let picked = ui.tick("Start with which?", &rows, &[0])?;
    Ok(if picked.is_empty() { vec![Component::Skill] } else { picked.into_iter().map(|at| all[at]).collect() })
}

fn show_files(files: &[PathBuf], env: &Env, ui: &Ui) {
    for file in files.iter().take(MAX_NAMED) {
        ui.line(format!("Created {}", env.show(file)));
    }
    if files.len() > MAX_NAMED {
        ui.line(format!("Created {}", text::count(files.len() - MAX_NAMED, "more file")));
    }
}

fn show_next_steps(dir: &Path, ui: &Ui) {
    let path = if dir.is_relative() && !dir.starts_with(".") { Path::new(".").join(dir) } else { dir.to_owned() };
    ui.line(format!("Try it with: pack add {} --allow-unsigned", text::shell_quote(&path.to_string_lossy())));
}

/// `tags` is what the workflow's tags begin with.
fn show_how_to_release(tags: &str, members: &Members, ui: &Ui) {
    let only =
        members.here.first().filter(|_| members.is_one).and_then(|only| only.checked.as_ref().ok()?.pack.as_ref());
    let version = only.and_then(|pack| declared(&pack.version)).map_or("1.0.0".to_owned(), ToString::to_string);
    ui.line(format!("To release, commit the workflow and push the tag {tags}{version}."));
}
