//! Taking over a server's entry that a `pack` wrote somewhere else: before a copy, or on the host of a container.

use serde_json::Value;

use super::inputs::PackInPlace;
use super::model::Takeover;
use crate::adapters::{Mcp, SharedScript};
use crate::files;
use crate::install::receipts::ItemKey;
use crate::state::origin::is_other_folder;

/// What an entry in a project's own file should become in place of `found`, if that is a pointer to the same server.
///
/// `pointer` is our own command for it. The error is the reason why the entry cannot serve both.
pub fn settle(
    at: &PackInPlace<'_>,
    mcp: &Mcp,
    pointer: &[String],
    found: &Value,
) -> Result<Option<(Value, Takeover)>, String> {
    let (env, own) = (at.inputs.env, mcp.pointer_entry(pointer));
    let (Some(target), Some(folder)) = (pointer.get(2), at.scope.folder()) else { return Ok(None) };
    let take = |value, is_borrowed| Ok(Some((value, Takeover { found: found.clone(), is_borrowed })));
    let share = |mut script: SharedScript| {
        let is_new = !script.has_line_for(&env.dirs.data);
        script.set_line(pointer, &env.dirs.data, &env.home);
        take(mcp.shared_entry(&script), is_new)
    };
    if let Some(script) = mcp.shared_script_in(found) {
        return if script.starts(target) { share(script) } else { Ok(None) };
    }
    let Some(theirs) = mcp.pointer_in(found).filter(|theirs| theirs.target == *target) else { return Ok(None) };
    let Some(their_folder) = &theirs.project else { return Ok(None) };
    match theirs.home == env.dirs.data {
        true if their_folder == folder => Ok(None),
        // The project is mounted twice, and one entry serves both paths.
        true if files::is_same_file(their_folder, folder) => take(found.clone(), true),
        true => take(own, false),
        false if is_other_folder(their_folder, folder) => take(own, false),
        false if cfg!(windows) || !theirs.home.has_root() || pointer.iter().any(|word| word.contains('\n')) => {
            Err(format!("the pack in `{}` has this entry, and on Windows it cannot be shared", theirs.home.display()))
        }
        false => share(SharedScript::around(&theirs)),
    }
}

/// Like `settle`, for an entry `own` that is a plain URL. That says nothing of its writer, but the file that it is in does.
pub fn settle_plain(at: &PackInPlace<'_>, key: &ItemKey, own: &Value, found: &Value) -> Option<(Value, Takeover)> {
    let is_borrowed = *at.inputs.recognized.configs.get(&key.path)?;
    (found == own && at.inputs.receipt(key).is_none())
        .then(|| (own.clone(), Takeover { found: found.clone(), is_borrowed }))
}
