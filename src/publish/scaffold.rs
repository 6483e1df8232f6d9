//! `pack new`: the files that a new pack starts with.

use std::path::{Path, PathBuf};

use serde_json::json;

use crate::error::{Code, Error, Result};
use crate::files;
use crate::manifest::{self, Name};

/// Starts a pack in `folder`, named after it. Returns the name and the files made.
pub fn scaffold(folder: &Path) -> Result<(Name, Vec<PathBuf>)> {
    let real = files::real_path(folder);
    let name = real.file_name().and_then(|name| Name::slug(&name.to_string_lossy()));
    let name = name.ok_or_else(|| {
        Error::new(Code::Usage, format!("no pack name can be made from `{}`", folder.display())).hint(Name::RULE)
    })?;
    let source = format!("skills/{name}");
    let manifest = json!({
        "name": name,
        "version": "0.1.0",
        "description": "Say in one line what this pack gives an agent",
        "skills": [{ "name": name, "source": source }],
    });
    let skill = format!(
        "---\nname: {name}\ndescription: Say what this skill does and when an agent should use it. Agents choose a skill by this line.\n---\n\n\
         # {name}\n\nWrite the steps for the agent here. Files in this folder are installed with it.\n"
    );
    let contents =
        [(folder.join(manifest::FILE_NAME), format!("{manifest:#}\n")), (folder.join(source).join("SKILL.md"), skill)];
    if let Some((taken, _)) = contents.iter().find(|(path, _)| files::occupied(path)) {
        return Err(Error::failed(format!("`{}` already exists", taken.display())).hint("choose another folder"));
    }
    for (path, text) in &contents {
        files::replace(path, text)?;
    }
    Ok((name, contents.into_iter().map(|(path, _)| path).collect()))
}
