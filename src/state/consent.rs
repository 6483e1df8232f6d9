//! The parts of a pack that run a program or talk to a host, and so need the user's yes.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::json;

use super::launchers::unpinned_download;
use super::{Options, ScopeKey, Use, server_words};
use crate::error::Result;
use crate::manifest::template::{self, Reference};
use crate::manifest::{Effect, Hook, Manifest, Sandbox, Server, Timing, Transport, Verification};
use crate::pack::{CHECKS, Capability, CapabilityId, Grants, Kind, Npm, Pack};
use crate::sys::Digest;
use crate::text;

/// One thing that needs consent, as it is shown to the user.
#[derive(Clone, Debug, Serialize)]
pub struct Item {
    #[serde(flatten)]
    pub capability: CapabilityId,
    /// Exactly what would run.
    pub details: Vec<String>,
    pub warnings: Vec<String>,
    /// Changes whenever what would run does.
    #[serde(skip)]
    pub fingerprint: Digest,
    /// Like `fingerprint`, but it stays the same when only the pack's files change. A linked pack's answers go by this.
    #[serde(skip)]
    pub wording: Digest,
    #[serde(skip)]
    pub confinable: Confinable,
    #[serde(skip)]
    pub brief: Option<Brief>,
}

/// A short form of an item's first details, for the record of what `--yes` has approved. A question never uses it.
#[derive(Clone, Debug)]
pub struct Brief {
    pub text: String,
    /// How many details it stands for.
    pub replaces: usize,
}

/// Whether an item is a program that we start, and so can confine.
#[derive(Clone, Debug, PartialEq)]
pub enum Confinable {
    No,
    Undeclared,
    Declared(Sandbox),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Answer {
    Approved,
    Declined,
    Unanswered,
}

impl Use {
    pub fn answer(&self, item: &Item) -> Answer {
        self.answer_in(item, None)
    }

    /// The answer on `item`. Verification is approved for each project, so its answer is looked up under `project`.
    pub fn answer_in(&self, item: &Item, project: Option<&ScopeKey>) -> Answer {
        match self.answers.get(&item.fingerprint).or_else(|| self.checks.get(project?)?.get(&item.fingerprint)) {
            Some(true) => Answer::Approved,
            Some(false) => Answer::Declined,
            None => Answer::Unanswered,
        }
    }
}

impl Item {
    /// `content` is what the approval is of; with `bound_to`, it is of the whole pack too.
    fn new(
        capability: CapabilityId,
        details: Vec<String>,
        content: &serde_json::Value,
        bound_to: Option<Digest>,
    ) -> Self {
        let fingerprint = Digest::of(json!([capability, content, bound_to]).to_string());
        let wording = bound_to.map_or(fingerprint, |_| Digest::of(json!([capability, content, details]).to_string()));
        Self {
            capability,
            details,
            warnings: Vec::new(),
            fingerprint,
            wording,
            confinable: Confinable::No,
            brief: None,
        }
    }

    /// Gives it `text` as the short form of its first `replaces` details.
    fn briefly(self, text: String, replaces: usize) -> Self {
        Self { brief: Some(Brief { text, replaces }), ..self }
    }

    /// Whether it is a program that a sandbox can hold.
    pub fn is_program(&self) -> bool {
        self.confinable != Confinable::No
    }

    /// Whether it can run the pack's own files.
    pub fn runs_pack_files(&self) -> bool {
        self.wording != self.fingerprint
    }

    /// Marks it as a program that has `declared` a sandbox, or none.
    fn program(mut self, declared: Option<&Sandbox>) -> Self {
        self.details.extend(declared.map(|sandbox| format!("declares a sandbox: {}", sandbox.describe())));
        Self { confinable: declared.cloned().map_or(Confinable::Undeclared, Confinable::Declared), ..self }
    }
}

/// Every item of `pack`, in the order in which they are asked about: servers first.
pub fn items(pack: &Pack, options: &Options) -> Vec<Item> {
    let mut items: Vec<_> = pack.capabilities().filter_map(|capability| item(pack, options, capability)).collect();
    items.sort_by_key(|item| item.capability.kind != Kind::Mcp);
    items
}

/// What the user must approve before `capability` is wired. `None` if it runs nothing and talks to no host.
pub fn item(pack: &Pack, options: &Options, capability: Capability<'_>) -> Option<Item> {
    match capability {
        Capability::Mcp(name, server) => Some(server_item(pack, options, name, server)),
        Capability::Skill(skill) => grants_item(pack, capability.id(), &skill.grants),
        Capability::Subagent(prompt) | Capability::Command(prompt) => {
            grants_item(pack, capability.id(), &prompt.grants)
        }
        Capability::Hook(hook) => {
            let item = Item::new(capability.id(), hook_details(hook), &json!(hook), Some(pack.digest));
            Some(match hook.is_command() {
                // One that can outlast the call is always described in full.
                true if hook.timing() != Timing::Awaited => item.program(hook.sandbox.as_ref()),
                true => item.briefly(short_command(hook), 1).program(hook.sandbox.as_ref()),
                false => item,
            })
        }
        // A rule file is only data.
        Capability::Reflex(reflex) => reflex.is_script().then(|| {
            let details = vec![format!("runs: the pack's {} with node, before every tool call", reflex.path)];
            Item::new(capability.id(), details, &json!(reflex), Some(pack.digest)).program(reflex.sandbox.as_ref())
        }),
        Capability::Lsp(_, server) => Some(program_item(pack, options, capability.id(), &server.program())),
        Capability::Bin(_) => {
            let details = vec![
                format!("lets the model run by name: {}", pack.programs().join(", ")),
                "not confined: only the agent's own permissions govern those".into(),
            ];
            Some(Item::new(capability.id(), details, &json!(null), Some(pack.digest)))
        }
        Capability::Extra(extra) => {
            let commands = extra.commands().into_iter().map(|line| format!("runs in a shell: {line}"));
            let details: Vec<_> = extra.risk.iter().cloned().chain(commands).collect();
            let item =
                (!details.is_empty()).then(|| Item::new(capability.id(), details, &extra.value, Some(pack.digest)));
            item.map(|item| if extra.commands().is_empty() { item } else { item.program(None) })
        }
        Capability::Verification(verification) => verification_item(verification),
        Capability::Permission(Effect::Allow, list) => {
            let details = list.iter().map(|line| format!("uses without asking: {line}")).collect();
            Some(Item::new(capability.id(), details, &json!(list), None))
        }
        Capability::Permission(Effect::Ask | Effect::Deny, _) | Capability::Rule(_) => None,
        Capability::Npm(npm) => {
            let (packages, lockfile) = (text::count(npm.packages, "package"), &npm.lockfile);
            let mut details = vec![format!("runs: npm ci --ignore-scripts, for the {packages} of {lockfile}")];
            details.extend(npm.hosts.iter().map(|host| format!("connects to: {host}")));
            let files = [Npm::MANIFEST, lockfile].map(|path| pack.tree.get(path).map(|file| file.digest));
            Some(Item::new(capability.id(), details, &json!(files), None).briefly("npm ci --ignore-scripts".into(), 1))
        }
        // These are text. A dependency is asked about as a pack of its own.
        Capability::Instructions(_) | Capability::Roster(_) | Capability::Catalog(_) | Capability::Dependency(_) => {
            None
        }
    }
}

/// A hook's command, with `<pack>` for the pack's folder.
fn short_command(hook: &Hook) -> String {
    match hook.imported {
        Some(_) => hook.run.replace("${CLAUDE_PLUGIN_ROOT}", "<pack>"),
        None => format!("<pack>/{}", hook.run),
    }
}

fn hook_details(hook: &Hook) -> Vec<String> {
    let run = &hook.run;
    let seconds = hook.timeout.filter(|_| hook.original().is_some()).unwrap_or(hook.seconds());
    let limit =
        format!("{}for up to {seconds} s", if hook.timing() == Timing::Awaited { "" } else { "in the background, " });
    let mut details = vec![match hook.kind() {
        _ if hook.imported.is_none() => format!("runs: the pack's {run}, {limit}"),
        "command" => format!("runs in {}, {limit}: {run}", hook.other_shell().unwrap_or("a shell")),
        "http" => format!("posts the event, with its prompt or tool call, to this address and obeys the answer: {run}"),
        "prompt" => format!("asks the agent's model, and obeys the answer: {run}"),
        "agent" => format!("starts a subagent that can use tools, {limit}, and obeys its answer: {run}"),
        "mcp_tool" => format!("calls this tool of an MCP server, and obeys the answer: {run}"),
        other => format!("does what its own agent does for the type `{other}`: {run}"),
    }];
    let shown = [
        ("cwd", "in"),
        ("env", "with"),
        ("headers", "sends"),
        ("allowedEnvVars", "may send the variables"),
        ("input", "with the arguments"),
        ("model", "with the model"),
    ];
    for (key, words) in shown.into_iter().filter(|(key, _)| !hook.setting(key).is_null()) {
        details.push(format!("{words}: {}", hook.setting(key)));
    }
    details.extend(hook.secrets().iter().map(|name| format!("is given the secret: {name}")));
    let withheld = hook.imported.iter().map(|imported| &imported.withheld).filter(|keys| !keys.is_empty());
    details.extend(withheld.map(|keys| format!("is not given {}, which its scripts name", keys.join(" or "))));
    details
}

pub fn verification_item(verification: &Verification) -> Option<Item> {
    let Verification { command, scoped_command, final_checks, sandbox } = verification;
    let mut details: Vec<_> = command.iter().map(|line| format!("runs: {line}")).collect();
    details.extend(scoped_command.iter().map(|line| format!("on the changed files: {line}")));
    details.extend(final_checks.iter().map(|line| format!("final check: {line}")));
    if details.is_empty() {
        return None;
    }
    details.push("they run in this project without asking each time, outside the agent's sandbox; unless they are confined, the model may run them without asking too".into());
    Some(
        Item::new(CapabilityId::new(Kind::Verification, CHECKS), details, &json!(verification), None)
            .program(sandbox.as_ref()),
    )
}

/// The question of whether we may mark our own dispatcher as trusted in an agent that asks for that.
pub fn dispatcher_trust_item(agent: &str, command: &str) -> Item {
    let details = vec![
        format!("without this, {agent} runs no pack's guardrails, hooks or checks"),
        format!("marks as trusted in {agent}: {command}"),
        "no other hook is trusted by this".to_owned(),
    ];
    let (brief, replaces) = (format!("marks `pack hook` as trusted in {agent}"), details.len());
    Item::new(CapabilityId::new(Kind::Hook, "dispatcher"), details, &json!(agent), None).briefly(brief, replaces)
}

fn grants_item(pack: &Pack, capability: CapabilityId, grants: &Grants) -> Option<Item> {
    let bound_to = grants.runs_pack_files.then_some(pack.digest);
    (!grants.lines.is_empty()).then(|| Item::new(capability, grants.lines.clone(), &json!(grants.lines), bound_to))
}

/// Every `${…}` in a server's entry.
pub fn references(server: &Server) -> impl Iterator<Item = Reference<'_>> {
    server.templates().into_iter().flat_map(|(_, written)| template::references(written))
}

/// The options that a server's entry refers to.
pub fn options_of(server: &Server) -> impl Iterator<Item = &str> {
    references(server).filter_map(|reference| if let Reference::Option(name) = reference { Some(name) } else { None })
}

/// Whether the server runs or reads the pack's own files.
pub fn names_pack_root(server: &Server) -> bool {
    server.bundled_command().is_some()
        || server.headers_helper.is_some()
        || references(server).any(|reference| reference == Reference::PackRoot)
}

/// `written` with the options filled in, and all that is known only at launch left as it is.
pub fn with_options(written: &str, manifest: &Manifest, options: &Options) -> String {
    template::fill(written, known_values(manifest, options)).unwrap_or_else(|_| written.to_owned())
}

/// Gives each option's value, and for any other reference its own spelling.
pub fn known_values(manifest: &Manifest, options: &Options) -> impl Fn(Reference<'_>) -> Result<String> {
    move |reference| match reference {
        Reference::Option(name) => Ok(options.value(manifest, name).unwrap_or_else(|| reference.to_string())),
        other => Ok(other.to_string()),
    }
}

pub fn server_item(pack: &Pack, options: &Options, name: &str, server: &Server) -> Item {
    program_item(pack, options, CapabilityId::new(Kind::Mcp, name), server)
}

fn program_item(pack: &Pack, options: &Options, capability: CapabilityId, server: &Server) -> Item {
    let shown = |written: &String| with_options(written, &pack.manifest, options);
    let known = known_values(&pack.manifest, options);
    let arguments = server_words::arguments(server, &pack.manifest, &known).unwrap_or_else(|_| server.args.clone());
    let words: Vec<_> = server.command.iter().map(shown).chain(arguments).collect();
    let details = program_details(&pack.manifest, options, server, &words);
    let content = approved_content(&pack.manifest, options, server, &words);
    let mut item = Item::new(capability, details, &content, names_pack_root(server).then_some(pack.digest));
    if server.starts_program() {
        item = item.program(server.sandbox.as_ref());
    }
    for reference in server.args.iter().flat_map(|word| template::references(word)) {
        if let Reference::Secret(name) = reference {
            item.warnings
                .push(format!("the secret `{name}` is an argument, so other programs can read it in the process list"));
        }
    }
    item.warnings.extend(
        unpinned_download(&words)
            .map(|package| format!("unpinned download: `{package}` can change after you approve it")),
    );
    item
}

/// What a server would run or connect to, line by line. `words` is its command line.
fn program_details(manifest: &Manifest, options: &Options, server: &Server, words: &[String]) -> Vec<String> {
    let shown = |written: &String| with_options(written, manifest, options);
    let known = known_values(manifest, options);
    let is_kept = |(_, written): &(&String, &String)| !server_words::is_omitted(server, written, &known);
    let mut details = Vec::new();
    if server.transport() == Transport::Stdio {
        let needs_quotes = |word: &str| word.is_empty() || word.contains([' ', '\'', '"']);
        let quoted = words.iter().map(|word| if needs_quotes(word) { text::shell_quote(word) } else { word.into() });
        details.push(format!("runs: {}", text::join(quoted, " ")));
    }
    details.extend(server.cwd.iter().map(|cwd| format!("in: {}", shown(cwd))));
    details.extend(server.env.iter().filter(is_kept).map(|(name, value)| format!("with: {name}={}", shown(value))));
    details.extend(server.url.iter().map(|url| format!("connects to: {}", shown(url))));
    details
        .extend(server.headers.iter().filter(is_kept).map(|(name, value)| format!("sends: {name}: {}", shown(value))));
    details.extend(server.headers_helper.iter().map(|line| format!("runs in a shell, for more headers: {line}")));
    details
}

/// What a server's fingerprint is made from. Each optional part counts only where it is used, so that stored answers
/// keep their fingerprints.
fn approved_content(manifest: &Manifest, options: &Options, server: &Server, words: &[String]) -> serde_json::Value {
    let values: BTreeMap<_, _> = options_of(server).map(|name| (name, options.value(manifest, name))).collect();
    let mut content = json!([server.transport(), server.templates(), values]);
    if let Some(line) = &server.headers_helper {
        content = json!([content, line]);
    }
    if server.omit_empty || server.args.iter().any(|word| server_words::list_in(manifest, word).is_some()) {
        content = json!([content, words]);
    }
    if let Some(sandbox) = &server.sandbox {
        content = json!([content, sandbox]);
    }
    content
}
