//! A language server as an entry in an agent's config.

use serde_json::Value;

use crate::adapters::descriptor::LanguageServers;
use crate::adapters::templates::{fill_command, map_strings};
use crate::manifest::LanguageServer;

impl LanguageServers {
    /// The entry that makes the agent run `command` for `server`.
    pub fn entry(&self, server: &LanguageServer, command: &[String]) -> Value {
        map_strings(&self.entry, &|text| match text {
            "{languages}" => server.languages.iter().map(|(ending, name)| (ending.clone(), name.clone())).collect(),
            "{endings}" => server.languages.keys().cloned().collect(),
            "{initialization}" => server.initialization.clone().unwrap_or_default(),
            other => fill_command(other, command),
        })
    }
}
