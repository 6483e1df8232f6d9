//! Whether the user has agreed to run an agent profile.
//!
//! A plan's file can say anything, so it cannot vouch for itself. What counts is a record in the user's data
//! folder, made when they load a profile themselves or approve it, for one command line in one project.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::error::Result;
use crate::files;
use crate::files::stored::Stored;
use crate::plan::Context;
use crate::plan::model::Profile;
use crate::sys::Digest;

#[derive(Serialize, Deserialize)]
struct Approval {
    project: String,
    command: Vec<String>,
}

impl Stored for Approval {
    const FORMAT: u32 = 1;
    const REPAIR: &'static str = "delete the file";
}

impl Approval {
    fn of(context: &Context<'_>, profile: &Profile) -> Self {
        Self { project: context.paths.project.display().to_string(), command: profile.words() }
    }

    /// Its file, which is named by the digest of its content.
    fn path(&self, context: &Context<'_>) -> PathBuf {
        context.env.dirs.data.join("profiles").join(format!("{}.json", Digest::of(json!(self).to_string())))
    }
}

pub fn is_approved(context: &Context<'_>, profile: &Profile) -> Result<bool> {
    Ok(Approval::read(&Approval::of(context, profile).path(context))?.is_some())
}

pub fn approve(context: &Context<'_>, profile: &Profile) -> Result<()> {
    let approval = Approval::of(context, profile);
    tracing::debug!(profile = profile.name, "recording an approval");
    files::replace(&approval.path(context), approval.to_bytes()?)
}
