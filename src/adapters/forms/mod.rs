//! Each format's hooks, whichever agent runs them. A dialect is the agent's side of an event, and a form the hook's.
//!
//! A format's file implements `Form`: what its hooks match on, what they read, and what their answers mean.

mod claude;
mod codex;
mod copilot;
mod cursor;
mod environment;
mod fit;
mod form;
mod gemini;
#[cfg(test)]
mod tests;

pub use self::environment::{
    Places, address, env_file_variable, expand, folder, follows_model, session_variable, setting_variable, shell,
    variables,
};
pub use self::fit::{WAKE_WAIT, carriers, hears, helpers, notes, objection_hides_result, obstacle};
pub use self::form::{BLOCKING_CODE, Fault, Form, HookRun, Printed, Rounds, overlaid};
use crate::manifest::{Hook, HookForm};

/// The form that `hook` was written in.
pub fn of(hook: &Hook) -> &'static dyn Form {
    match hook.form() {
        HookForm::Claude => &claude::Claude,
        HookForm::Codex => &codex::Codex,
        HookForm::Gemini => &gemini::Gemini,
        HookForm::Cursor => &cursor::Cursor,
        HookForm::Copilot => &copilot::Copilot,
    }
}
