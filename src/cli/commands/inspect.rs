//! `pack inspect`.

use serde_json::json;

use crate::bundle::Signer;
use crate::cli::args::Inspect;
use crate::cli::render;
use crate::cli::ui::{BOLD, CAUTION, DIM, GOOD, Ui, plain};
use crate::error::{Code, Result};
use crate::import::choices::Choice;
use crate::install::Context;
use crate::install::report::{PackReport, PackStatus};
use crate::install::target::current_project;
use crate::manifest::Level;
use crate::ops::cost::Cost;
use crate::ops::inspect::{self, Inspected};
use crate::pack::{Capability, Pack};
use crate::state::consent::{Answer, Item};
use crate::state::{Identity, Options, consent};
use crate::text;

fn list_choices(choices: &[Choice], ui: &Ui) -> Result<u8> {
    let row = |choice: &Choice| {
        vec![
            (BOLD, choice.name.clone()),
            plain(text::shorten(choice.description.lines().next().unwrap_or_default(), 90)),
        ]
    };
    ui.table(&[], &choices.iter().map(row).collect::<Vec<_>>());
    ui.hint("add `--pick NAME` to look into one of these");
    let packs: Vec<_> =
        choices.iter().map(|choice| json!({ "name": choice.name, "description": choice.description })).collect();
    ui.finish(true, &json!({ "packs": packs }))
}

pub fn run(Inspect { subject: typed, pick, format, .. }: &Inspect, context: &Context<'_>, ui: &Ui) -> Result<u8> {
    let state = context.state()?;
    let Inspected { release, pack, counter_signers, problems, used, cost } =
        match inspect::inspect(context, &state, typed, pick.clone(), *format) {
            Err(error) if error.code == Code::Ambiguous => {
                let choices = inspect::choices(context, typed, *format)?;
                return if choices.is_empty() { Err(error) } else { list_choices(&choices, ui) };
            }
            found => found?,
        };
    let standing = |signer: &Signer| match state.trust.allows(&context.config, signer, &pack.name) {
        true => "trusted",
        false if state.trust.is_revoked(signer) => "revoked",
        false => "not trusted",
    };
    let (signer, trust) = match release.signer() {
        _ if release.identity == Identity::BuiltIn => ("built into pack".to_owned(), "trusted"),
        Some(signer) => (state.trust.describe(&signer), standing(&signer)),
        None => ("nobody".to_owned(), "unsigned"),
    };
    let fact = |name: &str, value| vec![(DIM, name.to_owned()), value];
    let commit = release.commit.as_ref().map(|commit| format!(" at {}", text::shorten(commit, 12))).unwrap_or_default();
    let mut facts = vec![
        fact("source", plain(format!("{}{commit}", release.source))),
        fact("read as", plain(pack.format.title())),
        fact("digest", plain(release.digest)),
        fact("signed by", (if trust == "trusted" { GOOD } else { CAUTION }, format!("{signer}, {trust}"))),
    ];
    facts.extend(
        counter_signers
            .iter()
            .map(|key| fact("and by", plain(format!("{}, {}", state.trust.describe(key), standing(key))))),
    );
    facts.extend(release.provenance.iter().map(|build| fact("npm provenance", plain(format!("built by {build}")))));
    facts.push(fact(
        "holds",
        plain(format!(
            "{}, {}",
            text::count(pack.tree.files.len(), "file"),
            indicatif::HumanBytes(pack.tree.total_bytes())
        )),
    ));
    facts.push(fact("each session", plain(describe_cost(&cost))));
    ui.out(&[
        (BOLD, release.to_string()),
        plain(pack.manifest.description.as_ref().map(|line| format!(": {line}")).unwrap_or_default()),
    ]);
    ui.table(&[], &facts);

    let options = used.map(|used| used.options.clone()).unwrap_or_default();
    let project = current_project(context.env, &state).map(|project| project.key);
    let contents = show_contents(&pack, &options, &|item| Some(used?.answer_in(item, project.as_ref())), ui);
    render::left_out(ui, &pack.left_out);
    render::problems(ui, &problems, &[Level::Error]);
    let report = PackReport::of_release(&release, None, PackStatus::Stored);
    let document = json!({
        "name": release.name, "version": release.version, "description": pack.manifest.description, "digest": release.digest,
        "source": release.source, "commit": release.commit, "signer": report.signer, "trust": trust,
        "build": release.build, "provenance": release.provenance,
        "counter_signers": counter_signers.iter().map(Signer::fingerprint).collect::<Vec<_>>(),
        "files": pack.tree.files.len(), "bytes": pack.tree.total_bytes(), "capabilities": contents,
        "secrets": pack.manifest.secrets, "options": pack.manifest.options, "problems": problems.0,
        "format": pack.format, "left_out": pack.left_out, "cost": cost,
    });
    ui.finish(problems.refuse(&[Level::Error], "").is_ok(), &document)
}

fn describe_cost(cost: &Cost) -> String {
    let parts = [
        ("skills", cost.skills),
        ("commands", cost.commands),
        ("subagents", cost.subagents),
        ("instructions", cost.instructions),
        ("tools", cost.tools),
    ];
    let parts = parts.iter().filter(|(_, tokens)| *tokens > 0).map(|(part, tokens)| format!("{part} {tokens}"));
    let known = match cost.tokens {
        0 => "no tokens".to_owned(),
        tokens => format!("about {} ({})", text::count(tokens, "token"), text::join(parts, ", ")),
    };
    match (cost.unknown_servers.join(", "), cost.tokens) {
        (servers, _) if servers.is_empty() => known,
        (servers, 0) => format!("the tools of {servers}, whose tokens are not known yet"),
        (servers, _) => format!("{known}, and the tools of {servers}, which are not known yet"),
    }
}

/// Shows each capability, secret and option. Returns the capabilities for `--json`.
fn show_contents(
    pack: &Pack,
    options: &Options,
    answer_to: &dyn Fn(&Item) -> Option<Answer>,
    ui: &Ui,
) -> Vec<serde_json::Value> {
    ui.line("");
    let contents =
        pack.capabilities().map(|capability| show_capability(pack, options, answer_to, capability, ui)).collect();
    let titled = |title: &Option<String>| title.as_ref().map(|title| format!(" ({title})")).unwrap_or_default();
    for (name, input) in &pack.manifest.secrets {
        ui.out(&[(BOLD, format!("secret {name}")), plain(titled(&input.title))]);
    }
    for (name, input) in &pack.manifest.options {
        let value = options.value(&pack.manifest, name).map(|value| format!(" = {value}")).unwrap_or_default();
        ui.out(&[(BOLD, format!("option {name}")), plain(value + &titled(&input.title))]);
    }
    contents
}

fn show_capability(
    pack: &Pack,
    options: &Options,
    answer_to: &dyn Fn(&Item) -> Option<Answer>,
    capability: Capability<'_>,
    ui: &Ui,
) -> serde_json::Value {
    let item = consent::item(pack, options, capability);
    let answer = item.as_ref().and_then(answer_to);
    let standing = match (&item, answer) {
        (None, _) => String::new(),
        (_, None) => " (needs approval)".to_owned(),
        (_, Some(answer)) => format!(" ({answer})"),
    };
    ui.out(&[(BOLD, capability.id().to_string()), (CAUTION, standing)]);
    let skill = if let Capability::Skill(skill) = capability { Some(skill) } else { None };
    if let Some(skill) = skill {
        ui.line(format!("  {}", text::shorten(&text::join(skill.description.split_whitespace(), " "), 100)));
    }
    for detail in item.iter().flat_map(|item| item.details.iter().chain(&item.warnings)) {
        ui.line(format!("  {}", text::show_blanks(detail)));
    }
    let scripts: Vec<_> = skill.iter().flat_map(|skill| skill.scripts(&pack.tree)).collect();
    if !scripts.is_empty() {
        ui.line(format!("  scripts: {}", scripts.join(", ")));
    }
    json!({
        "kind": capability.kind(), "name": capability.name(), "description": skill.map(|skill| &skill.description),
        "scripts": scripts, "needs_consent": item.is_some(), "answer": answer,
        "details": item.as_ref().map(|item| &item.details), "warnings": item.as_ref().map(|item| &item.warnings),
    })
}
