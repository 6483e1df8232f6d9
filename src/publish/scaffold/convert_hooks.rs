//! A plugin's hooks as those of a `pack.json`, which names scripts and not shell lines.

use super::new_files::Scaffold;
use crate::adapters::forms;
use crate::manifest::{Hook, HookEvent, HookForm, Name, Timing};
use crate::pack::{Capability, Pack};
use crate::text;

/// The fields of a handler or its group that a `pack.json` can say, or that only describe it.
const CARRIED_KEYS: [&str; 13] = [
    "type",
    "command",
    "args",
    "shell",
    "matcher",
    "timeout",
    "if",
    "async",
    "asyncRewake",
    "name",
    "description",
    "comment",
    "_comment",
];

/// Adds a script for each hook that can be carried, and names the rest as lost.
pub fn convert(pack: &Pack, scaffold: &mut Scaffold, is_taken: &dyn Fn(&str) -> bool) -> Vec<Hook> {
    let mut hooks = Vec::new();
    for hook in &pack.manifest.hooks {
        let id = Capability::Hook(hook).id();
        if let Some(why) = obstacle(hook) {
            scaffold.lose(id, why);
            continue;
        }
        let keys = hook.original().into_iter().flat_map(|it| it.handler.iter().chain(it.group.iter().flatten()));
        let dropped = keys.filter(|(key, value)| !CARRIED_KEYS.contains(&&***key) && **value != false);
        let dropped = text::join(dropped.map(|(key, _)| format!("`{key}`")), ", ");
        if !dropped.is_empty() {
            scaffold.lose(format!("{dropped} of {id}"), "a pack.json has no such setting");
        }
        if !hook.secrets().is_empty() {
            scaffold.lose(format!("{} for {id}", hook.secrets().join(", ")), "a pack.json gives hooks no secrets");
        }
        let stem = format!("hooks/{}", Name::slug(hook.event.name()).as_deref().unwrap_or("hook"));
        hooks.push(Hook {
            run: scaffold.add_beside((&stem, "sh"), script(hook), is_taken),
            matcher: hook.pattern().and(hook.matcher.clone()),
            timeout: Some(hook.seconds()),
            only_if: hook.condition().map(str::to_owned),
            is_async: hook.timing() == Timing::Background,
            async_rewake: hook.timing() == Timing::Waking,
            imported: None,
            ..hook.clone()
        });
    }
    hooks
}

/// Why a `pack.json` cannot have `hook`.
fn obstacle(hook: &Hook) -> Option<String> {
    Some(if hook.form() != HookForm::Claude {
        "it reads and answers in its own agent's JSON, and a pack.json's hooks use Claude Code's".to_owned()
    } else if HookEvent::for_scripts().all(|event| event != hook.event) {
        format!("a pack.json has no event `{}`", hook.event_name())
    } else if !hook.is_command() {
        format!("a pack.json has no hooks of the type `{}`", hook.kind())
    } else if let Some(shell) = hook.other_shell() {
        format!("its line is for {shell}; put it in a script, and list that under `hooks`")
    } else if hook.imported.as_ref().is_some_and(|imported| imported.unless.is_some()) {
        "its matcher has a look-ahead, which a pack.json cannot say".to_owned()
    } else {
        return forms::obstacle(hook);
    })
}

/// A script that runs the hook's line. Its own agent fills in the root even between single quotes.
fn script(hook: &Hook) -> String {
    let line = hook.run.replace("'${CLAUDE_PLUGIN_ROOT}", "\"${CLAUDE_PLUGIN_ROOT}\"'");
    format!("#!/usr/bin/env bash\nmkdir -p \"$CLAUDE_PLUGIN_DATA\"\n{line}\n")
}
