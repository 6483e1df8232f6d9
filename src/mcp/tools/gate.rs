//! What passes between an agent and a server, as far as it is about tools. A tool that is denied or withheld is not
//! listed, and a call of it is refused. Every other message passes as it is.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Mutex;

use indexmap::IndexMap;
use serde_json::Value;
use serde_json::value::{RawValue, to_raw_value};

use super::record::{INSTRUCTIONS, ToolRecord};
use crate::edit::Stamp;
use crate::manifest::ToolFilter;
use crate::mcp::message::{self, Envelope, INVALID_PARAMS};
use crate::state::{self, Denier, Release, ScopeKey, State, ToolRules};
use crate::sys::Dirs;
use crate::threads::locked;

/// An object whose values are not yet parsed, so that no number or depth in them can fail.
type Members<'a> = IndexMap<String, &'a RawValue>;

pub struct Gate {
    dirs: Dirs,
    release: Release,
    server: String,
    record_path: PathBuf,
    known: Mutex<Known>,
}

/// What was last read from the disk, and the list that is passing.
struct Known {
    rules: ToolRules,
    state_stamp: Option<Stamp>,
    /// `None` while it is unread, or cannot be read.
    record: Option<(ToolRecord, Option<Stamp>)>,
    listed: BTreeSet<String>,
    is_first_list: bool,
    /// The capabilities in the agent's `initialize`.
    client: Option<String>,
}

impl Gate {
    pub fn new(
        dirs: &Dirs,
        state: &State,
        scope: &ScopeKey,
        release: &Release,
        server: &str,
        own: &ToolFilter,
    ) -> Self {
        let rules = state.tool_rules(release, server, own);
        Self {
            dirs: dirs.clone(),
            release: release.clone(),
            server: server.to_owned(),
            record_path: ToolRecord::path(dirs, scope, &release.name, server),
            known: Mutex::new(Known {
                rules,
                state_stamp: None,
                record: None,
                listed: BTreeSet::new(),
                is_first_list: false,
                client: None,
            }),
        }
    }

    /// The size limit of a stdio server's messages. There is none while no tool is kept from the agent.
    pub fn limit(&self) -> usize {
        if locked(&self.known).rules.is_open() { usize::MAX } else { message::MAX_BYTES }
    }

    /// Takes in what the user has changed while the session is open.
    fn follow_state(&self, known: &mut Known) {
        let stamp = Stamp::at(&State::path(&self.dirs));
        if stamp != known.state_stamp
            && let Ok(state) = state::load_for_pack(&self.dirs, &self.release.name)
            && state.uses().next().is_some()
        {
            (known.rules, known.state_stamp) =
                (state.tool_rules(&self.release, &self.server, &known.rules.pack), stamp);
        }
    }

    fn record<'a>(&self, known: &'a mut Known) -> Option<&'a ToolRecord> {
        let stamp = Stamp::at(&self.record_path);
        if known.record.as_ref().is_none_or(|(_, read_at)| *read_at != stamp) {
            known.record = ToolRecord::load(&self.record_path).ok().map(|record| (record, stamp));
        }
        known.record.as_ref().map(|(record, _)| record)
    }

    /// Applies `change` to the record, and saves it if that makes a difference. Where it cannot be saved, it holds for
    /// this session.
    fn note(&self, known: &mut Known, change: impl Fn(&mut ToolRecord)) {
        let Some(before) = self.record(known) else { return };
        let mut record = before.clone();
        change(&mut record);
        if record != *before {
            let _ =
                ToolRecord::update(&self.record_path, change).inspect_err(|error| tracing::debug!(%error, "not saved"));
            known.record.iter_mut().for_each(|(own, _)| own.clone_from(&record));
        }
    }

    /// Answers the agent's message `text` if it calls a tool that is kept from it. Returns whether it may go on.
    pub fn admit(&self, text: &str) -> bool {
        let mut known = locked(&self.known);
        self.follow_state(&mut known);
        if known.client.is_none() && text.contains("\"initialize\"") {
            let greeting = serde_json::from_str::<Value>(text).unwrap_or_default();
            let capabilities = greeting["params"]["capabilities"].as_object().into_iter().flat_map(|all| all.keys());
            known.client = Some(crate::text::join(capabilities.collect::<BTreeSet<_>>(), " "));
        }
        if known.rules.is_open() {
            return true;
        }
        let calls = objects_in(text).into_iter().filter(|one| text_at(one, "method").as_deref() == Some("tools/call"));
        let mut tools = calls.map(|call| members_at(&call, "params").and_then(|params| text_at(&params, "name")));
        let Some(why) = tools.find_map(|tool| self.refusal(&mut known, &tool.unwrap_or_default())) else { return true };
        let error = message::error(INVALID_PARAMS, &why);
        let ids = Envelope::parse(text).into_iter().flatten().filter_map(|envelope| envelope.request_id());
        let replies = crate::text::join(ids.map(|id| message::reply(Some(&id), "error", &error)), ",");
        if !replies.is_empty() {
            let _ = message::emit(&if text.starts_with('[') { format!("[{replies}]") } else { replies });
        }
        false
    }

    fn refusal(&self, known: &mut Known, tool: &str) -> Option<String> {
        match known.rules.denier(tool) {
            Some(Denier::Pack) => Some(format!("the pack does not offer the tool `{tool}`")),
            Some(Denier::User) => Some(format!("the user has denied the tool `{tool}`")),
            Some(Denier::Policy) => Some(format!("the policy denies the tool `{tool}`")),
            None if !known.rules.is_pinned() || self.record(known).is_some_and(|record| record.is_accepted(tool)) => {
                None
            }
            None => Some(format!("the tool `{tool}` is withheld until the user has accepted it, in `pack mcp tools`")),
        }
    }

    /// The server's message `text`, less what is kept from the agent. It is empty if that is all of it.
    pub fn pass<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let messages = objects_in(text);
        // An agent may read what we cannot, such as a key that is no Unicode, and find a list in it.
        let is_unread = |one: &Members<'_>| {
            one.get("result").is_some_and(|it| it.get().starts_with('{')) && members_at(one, "result").is_none()
        };
        if !locked(&self.known).rules.is_open()
            && (messages.is_empty() || messages.iter().any(is_unread))
            && text.contains('"')
        {
            return "".into();
        }
        let results: Vec<_> = messages.iter().map(|one| self.filter_result(members_at(one, "result")?)).collect();
        if results.iter().all(Option::is_none) {
            return text.into();
        }
        let rebuilt = messages.into_iter().zip(&results).map(|(mut members, result): (Members<'_>, _)| {
            members.extend(result.as_deref().map(|result| ("result".to_owned(), result)));
            serde_json::to_string(&members).unwrap_or_default()
        });
        let joined = crate::text::join(rebuilt, ",");
        if text.trim_start().starts_with('[') { format!("[{joined}]") } else { joined }.into()
    }

    /// Records the tools or the instructions in a reply's `result`, and returns it less what is kept from the agent.
    /// `None` if it can pass as it is.
    fn filter_result(&self, result: Members<'_>) -> Option<Box<RawValue>> {
        let is_greeting = result.contains_key("capabilities") || result.contains_key("protocolVersion");
        let tools = result.get("tools").and_then(|tools| serde_json::from_str::<Vec<&RawValue>>(tools.get()).ok());
        let instructions = result.get("instructions").filter(|_| is_greeting);
        if tools.is_none() && instructions.is_none() {
            return None;
        }
        let known = &mut *locked(&self.known);
        self.follow_state(known);
        let is_last_page = text_at(&result, "nextCursor").is_none_or(|cursor| cursor.is_empty());
        let kept = tools.and_then(|tools| to_raw_value(&self.filter_tools(known, tools, is_last_page)).ok());
        let accepted = instructions.and_then(|text| self.filter_instructions(known, text));
        let mut filtered: Members<'_> = result;
        filtered.extend(kept.as_deref().map(|kept| ("tools".to_owned(), kept)));
        filtered.extend(accepted.as_deref().map(|accepted| ("instructions".to_owned(), accepted)));
        to_raw_value(&filtered).ok().filter(|_| !known.rules.is_open())
    }

    fn filter_tools<'a>(&self, known: &mut Known, tools: Vec<&'a RawValue>, is_last_page: bool) -> Vec<&'a RawValue> {
        let parse = |raw: &'a RawValue| {
            let name = text_at(&serde_json::from_str(raw.get()).ok()?, "name")?;
            Some((name, value_of(raw), raw))
        };
        let mut tools: Vec<_> = tools.into_iter().filter_map(parse).collect();
        known.listed.extend(tools.iter().map(|(name, ..)| name.clone()));
        known.is_first_list |= self.record(known).is_some_and(|record| !record.has_baseline);
        let (is_baseline, whole) = (known.is_first_list, is_last_page.then(|| std::mem::take(&mut known.listed)));
        let client = known.client.clone().unwrap_or_default();
        self.note(known, |record| {
            record.has_baseline = true;
            tools.iter().for_each(|(name, definition, _)| record.see(name, definition, is_baseline));
            whole.iter().for_each(|listed| record.see_end(&client, listed));
        });
        known.is_first_list &= !is_last_page;
        tools.retain(|(name, ..)| known.rules.denier(name).is_none());
        if known.rules.is_pinned() {
            let record = self.record(known);
            tools.retain(|(name, definition, _)| {
                record.is_some_and(|record| record.accepted.get(name) == Some(definition))
            });
        }
        tools.into_iter().map(|(.., raw)| raw).collect()
    }

    /// The accepted instructions, if the server is pinned to those.
    fn filter_instructions(&self, known: &mut Known, offered: &RawValue) -> Option<Box<RawValue>> {
        self.note(known, |record| record.see(INSTRUCTIONS, &value_of(offered), !record.has_baseline));
        let accepted = self.record(known).and_then(|record| record.accepted.get(INSTRUCTIONS)).cloned();
        to_raw_value(&accepted.unwrap_or_else(|| "".into())).ok().filter(|_| known.rules.is_pinned())
    }
}

/// The message in `text`, or those of a batch.
fn objects_in(text: &str) -> Vec<Members<'_>> {
    let parts =
        serde_json::from_str::<Vec<&RawValue>>(text).map(|batch| batch.into_iter().map(RawValue::get).collect());
    parts.unwrap_or_else(|_| vec![text]).into_iter().filter_map(|part| serde_json::from_str(part).ok()).collect()
}

fn members_at<'a>(object: &Members<'a>, key: &str) -> Option<Members<'a>> {
    serde_json::from_str(object.get(key)?.get()).ok()
}

fn text_at(object: &Members<'_>, key: &str) -> Option<String> {
    serde_json::from_str(object.get(key)?.get()).ok()
}

/// A definition that is too deep or too odd to parse is compared as text.
fn value_of(raw: &RawValue) -> Value {
    serde_json::from_str(raw.get()).unwrap_or_else(|_| raw.get().into())
}
