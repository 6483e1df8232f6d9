//! The shell, folder and variables that a hook's own agent would start it with.

use std::path::{Path, PathBuf};

use url::Url;

use crate::manifest::{Hook, HookEvent, HookForm};
use crate::sys::{Env, http, interpreters};

/// The folders that a hook is told of.
#[derive(Clone, Copy)]
pub struct Places<'a> {
    pub root: &'a Path,
    pub data: &'a Path,
    pub project: &'a Path,
}

/// The variables that the hook's format has beside Claude Code's, which every hook gets.
pub fn variables<'a>(hook: &Hook, Places { root, data, project }: Places<'a>) -> Vec<(&'static str, &'a Path)> {
    match hook.form() {
        HookForm::Claude => Vec::new(),
        HookForm::Codex => vec![("PLUGIN_ROOT", root), ("PLUGIN_DATA", data)],
        HookForm::Gemini => vec![("GEMINI_PROJECT_DIR", project), ("GEMINI_CWD", project), ("extensionPath", root)],
        HookForm::Cursor => vec![("CURSOR_PLUGIN_ROOT", root), ("CURSOR_PROJECT_DIR", project)],
        HookForm::Copilot => vec![
            ("PLUGIN_ROOT", root),
            ("PLUGIN_DATA", data),
            ("COPILOT_PLUGIN_ROOT", root),
            ("COPILOT_PLUGIN_DATA", data),
            ("COPILOT_PROJECT_DIR", project),
        ],
    }
}

/// The variable that holds the plugin's setting `name`.
pub fn setting_variable(hook: &Hook, name: &str) -> String {
    match hook.form() {
        HookForm::Gemini | HookForm::Cursor => name.to_owned(),
        HookForm::Claude | HookForm::Codex | HookForm::Copilot => {
            format!("CLAUDE_PLUGIN_OPTION_{}", name.to_uppercase().replace('-', "_"))
        }
    }
}

/// The variable that holds the session's id.
pub fn session_variable(hook: &Hook) -> Option<&'static str> {
    match hook.form() {
        HookForm::Claude => Some("CLAUDE_CODE_SESSION_ID"),
        HookForm::Gemini => Some("GEMINI_SESSION_ID"),
        HookForm::Codex | HookForm::Cursor | HookForm::Copilot => None,
    }
}

/// The variable that names a file in which the hook can leave variables for the model's shell.
pub fn env_file_variable(hook: &Hook) -> Option<&'static str> {
    (hook.form() == HookForm::Claude && hook.event == HookEvent::SessionStart).then_some("CLAUDE_ENV_FILE")
}

/// Whether the hook starts where the model's command would, and not where the session did.
pub fn follows_model(hook: &Hook) -> bool {
    hook.form() == HookForm::Claude
}

/// Where a hook of the type `http` posts to, or why it must not.
pub fn address(hook: &Hook) -> Result<Url, String> {
    let url = Url::parse(&hook.run).ok().filter(|url| ["http", "https"].contains(&url.scheme()));
    let url = url.ok_or("its `url` is not an HTTP address")?;
    if hook.setting("allowedEnvVars")[0].is_string() && !http::is_private_channel(&url) {
        return Err("it would send your variables without TLS".into());
    }
    Ok(url)
}

/// The folder that the hook starts in, if that is not the agent's.
pub fn folder(hook: &Hook, places: Places<'_>, value: impl Fn(&str) -> Option<String>) -> Option<PathBuf> {
    let named = hook.setting("cwd").as_str().map(|written| places.project.join(expand(written, value)));
    (hook.form() == HookForm::Copilot).then(|| named.unwrap_or_else(|| places.root.to_owned()))
}

/// The program that runs the hook's line, or why there is none.
pub fn shell(hook: &Hook, env: &Env) -> Result<PathBuf, String> {
    let Some(name) = hook.other_shell() else { return Ok(interpreters::posix_shell(env)) };
    let found = if name == "powershell" { interpreters::powershell(env) } else { env.which(name) };
    found.ok_or_else(|| format!("it needs the shell `{name}`, which is not on the PATH"))
}

/// `written` with each `$NAME` and `${NAME}` filled in. One with no value is empty.
pub fn expand(written: &str, value: impl Fn(&str) -> Option<String>) -> String {
    let mut pieces = written.split('$');
    let mut filled = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let end = piece.find(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_').unwrap_or(piece.len());
        let (name, rest) = piece.strip_prefix('{').and_then(|open| open.split_once('}')).unwrap_or(piece.split_at(end));
        filled += &if name.is_empty() { "$".to_owned() } else { value(name).unwrap_or_default() };
        filled += rest;
    }
    filled
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_is_never_read_as_a_variable() {
        let value = |name: &str| (name == "A").then(|| "$A".to_owned());
        assert_eq!(expand("$A-${A}b $B. 5$ ${A", value), "$A-$Ab . 5$ ${A");
    }
}
