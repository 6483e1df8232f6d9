//! From a pack and the user's answers to its entry in the index.

use std::collections::BTreeMap;

use super::indexed_pack::{Checks, IndexedPack, PathRule, Programs};
use crate::error::Result;
use crate::hook::text_limit;
use crate::manifest::Permissions;
use crate::pack::{Capability, Kind, Pack};
use crate::reflex::script::Script;
use crate::state::consent::{self, Answer, Item};
use crate::state::{Names, Placeholders, References, ScopeKey, Store, Use};
use crate::sys::Dirs;
use crate::{reflex, text};

/// The entry for `pack`, as `scope` uses it.
pub fn index_pack(dirs: &Dirs, scope: &ScopeKey, used: &Use, pack: &Pack) -> Result<IndexedPack> {
    let mut indexed = IndexedPack {
        release: used.release.clone(),
        is_global: *scope == ScopeKey::Global,
        // An agent that has installed the plugin by itself gets nothing of ours.
        agents: used.agents.iter().filter(|id| !used.installed_by.contains_key(*id)).cloned().collect(),
        only_for: pack.manifest.agents.clone(),
        variables: used.variables.clone(),
        options: options_for_hooks(used, pack),
        servers: Vec::new(),
        instructions: None,
        hooks: Vec::new(),
        hooks_by_plugin: agents_with_plugin(used, pack, Kind::Hook),
        names_by_plugin: agents_with_plugin(used, pack, Kind::Skill),
        programs: None,
        rules: Vec::new(),
        scripts: Vec::new(),
        permissions: Default::default(),
        path_rules: Vec::new(),
        references: used.names.as_ref().filter(|_| pack.uses_prefix).map(|names| References::new(pack, Some(names))),
        checks: None,
        confinement: used.confinement.clone(),
        notices: Vec::new(),
        awaits_review: false,
        global_guards: None,
        choices: None,
    };
    for capability in pack.capabilities() {
        add(&mut indexed, dirs, used, pack, capability)?;
    }
    follow_renamed_servers(&mut indexed, used, pack);
    indexed.notices.extend(review_notice(used, pack, &indexed.how_to_review()));
    Ok(indexed)
}

/// Adds what the dispatcher needs of one capability, if the user's answer allows it.
fn add(indexed: &mut IndexedPack, dirs: &Dirs, used: &Use, pack: &Pack, capability: Capability<'_>) -> Result<()> {
    let item = consent::item(pack, &used.options, capability);
    let answer = item.as_ref().map_or(Answer::Approved, |item| used.answer(item));
    match capability {
        // `pack mcp` checks a server's approval when it starts.
        Capability::Mcp(name, _) => indexed.servers.push(used.name_of(Kind::Mcp, name).to_owned()),
        // Each project has an answer of its own, which the dispatcher looks up.
        Capability::Verification(commands) => {
            indexed.checks = item.map(|item| Checks { commands: commands.clone(), answers: answers(used, &item) });
        }
        _ if answer != Answer::Approved => {
            indexed.awaits_review |= answer == Answer::Unanswered && capability.kind().uses_dispatcher();
        }
        Capability::Instructions(path) => {
            indexed.instructions = Some((path.to_owned(), text_limit::length(&pack.text_of(path)?)));
        }
        Capability::Hook(hook) => indexed.hooks.push(hook.clone()),
        Capability::Reflex(reflex) if reflex.is_script() => indexed.scripts.push(Script {
            name: reflex.name.to_string(),
            path: Store::new(dirs).root(pack.digest).join(&reflex.path),
            with: reflex.with.clone(),
            sandbox: reflex.sandbox.clone(),
        }),
        Capability::Reflex(reflex) => indexed.rules.extend(reflex::rules_of(pack, reflex, &used.options)?),
        Capability::Permission(effect, list) => *indexed.permissions.list_mut(effect) = list.to_vec(),
        Capability::Rule(rule) => indexed.path_rules.push(PathRule {
            name: rule.name.to_string(),
            paths: rule.paths().into_iter().map(str::to_owned).collect(),
            text: Placeholders::new(dirs, used, pack)?.text(&rule.body),
        }),
        Capability::Bin(folder) => {
            let names = pack.programs().into_iter().map(str::to_owned).collect();
            let by_plugin = agents_with_plugin(used, pack, Kind::Bin);
            indexed.programs = Some(Programs { folder: folder.to_owned(), names, by_plugin });
        }
        // The agent reads these as files.
        Capability::Lsp(..) | Capability::Extra(_) => {}
        Capability::Skill(_) | Capability::Subagent(_) | Capability::Command(_) => {}
        // These have no part in a session.
        Capability::Roster(_) | Capability::Catalog(_) | Capability::Dependency(_) | Capability::Npm(_) => {}
    }
    Ok(())
}

fn agents_with_plugin(used: &Use, pack: &Pack, kind: Kind) -> Vec<String> {
    used.by_plugin.keys().filter(|id| used.is_by_plugin(id, kind, pack)).cloned().collect()
}

/// Has the pack's matchers and permissions mean its own servers, where another pack's have their names.
fn follow_renamed_servers(indexed: &mut IndexedPack, used: &Use, pack: &Pack) {
    if !used.names.as_ref().is_some_and(Names::has_given) {
        return;
    }
    let references = References::new(pack, used.names.as_ref());
    let Permissions { allow, ask, deny } = &mut indexed.permissions;
    let matchers = indexed.hooks.iter_mut().filter_map(|hook| hook.matcher.as_mut());
    for text in matchers.chain(allow).chain(ask).chain(deny) {
        *text = references.in_tools(text);
    }
}

/// Each project's answer to a verification item.
fn answers(used: &Use, item: &Item) -> BTreeMap<ScopeKey, bool> {
    let projects = used.checks.iter();
    projects.filter_map(|(project, answers)| Some((project.clone(), *answers.get(&item.fingerprint)?))).collect()
}

/// The values of the options, if the pack has hooks to give them to.
fn options_for_hooks(used: &Use, pack: &Pack) -> BTreeMap<String, String> {
    if pack.manifest.hooks.is_empty() { BTreeMap::new() } else { used.options.all(&pack.manifest) }
}

/// The start-up notice of a version or of parts that await review. Verification gets its own, for each project.
fn review_notice(used: &Use, pack: &Pack, how_to_review: &str) -> Option<String> {
    if let Some(waiting) = &used.waiting {
        return Some(format!(
            "{} has changes that await review, so what was approved still runs. {how_to_review}",
            waiting.release
        ));
    }
    let mut unanswered = consent::items(pack, &used.options);
    unanswered.retain(|item| item.capability.kind != Kind::Verification && used.answer(item) == Answer::Unanswered);
    let parts = text::join(unanswered.iter().map(|item| &item.capability), ", ");
    (!unanswered.is_empty())
        .then(|| format!("{} has parts that await review and are off: {parts}. {how_to_review}", used.name()))
}
