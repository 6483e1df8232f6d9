//! The merge driver, through which git merges committed plans. It is registered in git's own folder, since a
//! repository's files cannot name a program.

use std::io::Write;
use std::path::Path;

use super::disk::read_state_file;
use super::mend::merge_file;
use crate::error::Result;
use crate::plan::merge::Versions;
use crate::sys::git::{self, Checkout};
use crate::sys::{Env, binary};
use crate::{files, process, text};

/// The hidden command that git runs.
pub const COMMAND: &str = "__merge-plan";
const NAME: &str = "agent-pack";
const MAX_GIT_FILE_BYTES: u64 = 16 << 20;

/// Merges the three files that git has made of `path`, into `ours`. Returns what was decided.
pub fn run(base: &Path, ours: &Path, theirs: &Path, path: &Path) -> Result<Vec<String>> {
    let versions = Versions { base: Some(base), ours, theirs }.try_map(|file| Ok(fs_err::read(file)?))?;
    // Git writes the worktree only when it has merged every file, so the log there is still ours.
    let log = path.with_file_name("../events").join(path.file_name().unwrap_or_default()).with_extension("jsonl");
    let log = read_state_file(&log).ok().flatten().unwrap_or_default();
    let (merged, remarks) = merge_file(path, versions.as_ref().map(Vec::as_slice), &log)?;
    fs_err::write(ours, merged)?;
    Ok(remarks)
}

/// Has git use the driver for the state folder `state`, if that is in a checkout and this has not been done.
pub(super) fn register(env: &Env, state: &Path) -> Result<()> {
    let state = files::real_path(state);
    let Some(checkout) = Checkout::containing(&state) else { return Ok(()) };
    let read = |name: &str| files::read_text(&checkout.common.join(name), MAX_GIT_FILE_BYTES).unwrap_or_default();
    let binary = binary::to_name(env, Some(&binary::running()?))?;
    if binary == binary::copy::path(&env.dirs) {
        binary::copy::make_for(&env.dirs, &checkout.common.join("config"))?;
    }
    let binary = binary.to_string_lossy().replace('%', "%%");
    // If the binary is gone or fails, git's own merge leaves the usual markers.
    let driver = format!("{} {COMMAND} %O %A %B %P || git merge-file %A %O %B", text::shell_quote(&binary));
    if !text::has(&read("config"), &driver) {
        let key = format!("merge.{NAME}.driver");
        process::output(git::command().current_dir(&checkout.root).args(["config", "--local", &key, &driver]))?;
    }
    let folder = git::relative(&checkout.root, &state).filter(|folder| !folder.is_empty());
    let folder = folder.map(|folder| git::exclude_pattern(&folder).replace("\\ ", "[[:space:]]")).unwrap_or_default();
    let wanted =
        ["index.json", "packs/*.json", "events/*.jsonl"].map(|files| format!("{folder}/{files} merge={NAME}\n"));
    let (attributes, wanted) = (read("info/attributes"), wanted.concat());
    if !text::has(&attributes, &wanted) {
        fs_err::create_dir_all(checkout.common.join("info"))?;
        let mut file =
            fs_err::OpenOptions::new().append(true).create(true).open(checkout.common.join("info/attributes"))?;
        let start = if attributes.is_empty() || attributes.ends_with('\n') { "" } else { "\n" };
        file.write_all(format!("{start}{wanted}").as_bytes())?;
    }
    Ok(())
}
