//! `pack links`: the names under which this binary stands in for agent-pack and agentbook.

use std::path::Path;

use serde_json::json;

use crate::cli::ui::Ui;
use crate::error::{Code, Context, Error, Result};
use crate::files;
use crate::plan::CliFlavor;
use crate::state::State;
use crate::sys::binary::{self, copy};
use crate::sys::{Env, Progress};

pub fn run(folder: Option<&Path>, remove: bool, env: &Env, ui: &Ui) -> Result<u8> {
    let (binary, running, copy) = (binary::to_name(env, None)?, binary::running()?, copy::path(&env.dirs));
    // Neither our data folder nor the inside of an npm package is on PATH.
    let beside = binary.parent().filter(|folder| binary != copy && folder.iter().all(|part| part != "node_modules"));
    let folder = env.resolve(folder.or(beside).unwrap_or(Path::new("~/.local/bin")));
    let links =
        CliFlavor::LINKS.map(|(_, name)| (name, folder.join(format!("{name}{}", std::env::consts::EXE_SUFFIX))));
    let is_ours = |link: &Path| {
        let is_dangling =
            link.read_link().is_ok_and(|target| target.file_name() == binary.file_name()) && !link.exists();
        is_dangling || [&binary, &running, &copy].iter().any(|own| is_link_to(link, own))
    };
    if let Some((_, other)) = links.iter().find(|(_, link)| !remove && files::occupied(link) && !is_ours(link)) {
        return Err(Error::new(Code::Conflict, format!("`{}` is another program", other.display()))
            .hint("uninstall it first, or name another folder: pack links DIR"));
    }
    let mut changed = Vec::new();
    for (name, link) in &links {
        if is_ours(link) {
            fs_err::remove_file(link)?;
        } else if remove {
            continue;
        }
        if !remove {
            if binary == copy {
                copy::make_for(&env.dirs, link)?;
            }
            make(&binary, link)
                .context(|| "cannot make the link")
                .map_err(|error| error.hint("name a folder of yours: pack links ~/.local/bin"))?;
            if !env.which(name).is_some_and(|found| is_link_to(&found, &binary)) {
                ui.warn(&format!(
                    "`{name}` will not run this link until `{}` comes first on your PATH",
                    env.show(&folder)
                ));
            }
        }
        ui.line(format!("{} {}", if remove { "Removed" } else { "Linked" }, env.show(link)));
        changed.push(link);
    }
    if remove && copy::is_unheld(&env.dirs) && State::load(&env.dirs)?.scopes.is_empty() {
        copy::discard(&env.dirs)?;
    }
    ui.finish(true, &json!({ "links": changed }))
}

#[cfg(unix)]
fn make(binary: &Path, link: &Path) -> std::io::Result<()> {
    fs_err::create_dir_all(link.parent().unwrap_or(link))?;
    fs_err::os::unix::fs::symlink(binary, link)
}

/// Windows lets only some users make a symlink.
#[cfg(not(unix))]
fn make(binary: &Path, link: &Path) -> std::io::Result<()> {
    fs_err::create_dir_all(link.parent().unwrap_or(link))?;
    fs_err::hard_link(binary, link)
}

/// Whether `link` is what `make` would make for `binary`. On Windows, a file with the same content counts.
fn is_link_to(link: &Path, binary: &Path) -> bool {
    match cfg!(unix) {
        true => link.is_symlink() && files::real_path(link) == files::real_path(binary),
        false => crate::sys::Digest::of_file(link)
            .is_ok_and(|digest| crate::sys::Digest::of_file(binary).ok() == Some(digest)),
    }
}
