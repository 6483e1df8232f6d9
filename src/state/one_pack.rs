//! Reading only what the state says about one pack. An agent starts `pack mcp` once for each server, so reading all of
//! it each time would cost the square of the number of packs.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::model::{Scope, State};
use super::pack_use::Use;
use super::policy::Policy;
use super::scope_key::ScopeKey;
use super::secrets::SecretRecord;
use super::slot::Slot;
use super::tool_rules::ToolChoices;
use super::trust::Trust;
use crate::error::Result;
use crate::files::stored::Stored;
use crate::sys::Dirs;

/// The fields of `State` that running a pack needs, with the uses not yet decoded.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct RawState {
    scopes: BTreeMap<ScopeKey, RawScope>,
    trust: Trust,
    secrets: Vec<SecretRecord>,
    logins: BTreeMap<String, Slot>,
    tools: BTreeMap<String, ToolChoices>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct RawScope {
    uses: Vec<Box<RawValue>>,
}

impl Stored for RawState {
    const FORMAT: u32 = State::FORMAT;
    const REPAIR: &'static str = State::REPAIR;
}

/// The trust, the secrets, the logins, the choices of tools and each scope's use of the pack `name`.
///
/// The rest may be left out, so the result must not be saved.
pub fn load_for_pack(dirs: &Dirs, name: &str) -> Result<State> {
    let RawState { scopes: raw_scopes, mut trust, secrets, logins, tools } =
        State::read_as::<RawState>(dirs)?.unwrap_or_default();
    let (mut scopes, quoted_name) = (BTreeMap::new(), serde_json::to_string(name)?);
    for (key, scope) in raw_scopes {
        let candidates = scope.uses.iter().map(|used| used.get()).filter(|used| used.contains(&quoted_name));
        // Reading the whole file says where the damage is.
        let Ok(uses) = candidates.map(serde_json::from_str::<Use>).collect() else { return State::load(dirs) };
        scopes.insert(key, Scope { uses, ..Scope::default() });
    }
    trust.policy = Policy::load(dirs)?;
    Ok(State { scopes, trust, secrets, logins, tools, ..State::default() })
}
