//! agentreflex's `abide.yaml`: a project's own rules. They can only deny or ask, so a repository may hold them.

use std::path::Path;

use serde::Deserialize;

use super::judge::{Act, Case, Match};
use super::paths::fits;
use super::rule::{Access, Action, one_or_many};
use crate::manifest;

#[derive(Default, Deserialize)]
struct File {
    #[serde(default)]
    rules: Vec<Rule>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Rule {
    description: Option<String>,
    action: Action,
    #[serde(default, deserialize_with = "one_or_many")]
    tool: Vec<String>,
    #[serde(default, deserialize_with = "one_or_many")]
    command: Vec<String>,
    #[serde(default)]
    path_outside_project: bool,
}

/// The first rule that applies. A file that cannot be read is an error, never a pass.
pub(super) fn judge(path: &Path, case: &Case<'_>) -> Result<Option<Match>, String> {
    let broken = |why: &dyn std::fmt::Display| format!("`{}` cannot be read: {why}", path.display());
    let yaml = crate::files::read_text(path, manifest::MAX_BYTES).map_err(|why| broken(&why))?;
    let file: Option<File> = manifest::front_matter::parse_yaml(&yaml)
        .map_err(|fault| broken(&format!("line {}: {}", fault.line, fault.message)))?;
    for rule in
        file.unwrap_or_default().rules.iter().filter(|rule| rule.tool.is_empty() || rule.tool.contains(&case.call.tool))
    {
        let is_commanded = |act: &Act| {
            let lines = case
                .call
                .command()
                .map(str::to_owned)
                .into_iter()
                .chain(act.invocation.iter().map(|invocation| invocation.line()));
            rule.command.is_empty()
                || lines.into_iter().any(|line| rule.command.iter().any(|pattern| fits(pattern, &line)))
        };
        let leaves_project = |act: &Act| {
            let mut files = act.files.iter().filter(|(touch, real)| {
                (act.invocation.is_none() || touch.access == Access::Write) && !real.starts_with("/dev")
            });
            files.any(|(_, real)| !real.starts_with(case.places.project))
        };
        if let Some(act) =
            case.acts()?.iter().find(|act| is_commanded(act) && (!rule.path_outside_project || leaves_project(act)))
        {
            let reason =
                rule.description.clone().unwrap_or_else(|| "The project's rules do not allow this.".to_owned());
            return Ok(Some(Match { action: rule.action, reason, subject: case.subject(act, &[]), files: Vec::new() }));
        }
    }
    Ok(None)
}
