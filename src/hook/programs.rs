//! Packs' `bin` folders, in an agent that does not put those on the PATH itself.

use serde_json::Value;

use super::context::Context;
use super::scripts;
use crate::adapters::{Call, Reply};
use crate::state::Store;
use crate::{reflex, text};

/// Has a shell call run with the folders of the packs' programs that it names at the end of its PATH.
///
/// Any other call stays as it is, since a changed one may no longer meet the user's permission rules.
pub fn put_on_path(context: &Context<'_>, call: &Call, reply: &mut Reply) {
    let Some(line) = call.command() else { return };
    let (env, mut folders) = (context.env, Vec::new());
    for pack in context.packs() {
        let Some(programs) = pack.programs.as_ref().filter(|it| !it.is_in_plugin_of(&context.agent.id)) else {
            continue;
        };
        let named: Vec<_> =
            programs.names.iter().filter(|name| line.contains(&**name) && env.which(name).is_none()).collect();
        if named.is_empty() || !reflex::runs_any(line, &context.folders(), &named) {
            continue;
        }
        // Making a launcher checks that the pack is not revoked, and that its files are unchanged.
        match scripts::launcher(context, pack) {
            Ok(_) => folders.push(Store::new(&env.dirs).root(pack.release.digest).join(&programs.folder)),
            Err(error) => reply.notices.push(format!("The programs of {} are not on the PATH: {error}", pack.name())),
        }
    }
    if !folders.is_empty() {
        let folders =
            text::join(folders.iter().map(|path| text::shell_quote(&path.to_string_lossy()).into_owned()), ":");
        let mut input = call.input.clone();
        input["command"] = Value::from(format!("export PATH=\"$PATH\":{folders}; {line}"));
        reply.rewrite = Some(input);
    }
}
