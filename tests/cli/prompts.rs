//! Subagents and slash commands.

use super::wiring::placement;
use crate::support::*;

pub fn with_prompts(source: SourceFolder<'_>) -> SourceFolder<'_> {
    let reviewer = "---\nname: other\ndescription: Reviews: with care\ntools: Read, Grep\nmodel: sonnet\ncolor: blue\n---\nReview ${it} closely.\n";
    let triage = "---\ndescription: Triage a ticket\nargument-hint: [id]\n---\nTriage $ARGUMENTS, starting with $0. Never !{this} or `x!` or `y`.\n";
    let source = source
        .push("subagents", json!({ "name": "acme-reviewer", "source": "reviewer.md" }))
        .file("reviewer.md", reviewer);
    source.push("commands", json!({ "name": "acme-triage", "source": "triage.md" })).file("triage.md", triage)
}

#[test]
fn each_agent_gets_its_own_format_and_lost_fields_are_reported() {
    let world = World::new();
    with_prompts(world.source("demo")).signed();
    let before = world.snapshot();
    let report = world.pack(&format!("add @/demo --agent {ALL_AGENTS}")).json();
    let wired = |kind: &str, agent: &str| world.read(placement(&report, kind, agent).strip_prefix("wired ").unwrap());
    let front = "---\nname: acme-reviewer\ndescription: \"Reviews: with care\"\n";
    assert_eq!(
        wired("subagent", "claude"),
        format!("{front}tools: \"Read, Grep\"\nmodel: sonnet\ncolor: blue\n---\nReview ${{it}} closely.\n")
    );
    assert_eq!(
        wired("subagent", "gemini"),
        format!("{front}tools: [\"read_file\",\"grep_search\"]\n---\nReview $ {{it}} closely.\n")
    );
    assert_eq!(wired("subagent", "cursor"), format!("{front}readonly: true\n---\nReview ${{it}} closely.\n"));
    let codex: Value = toml::from_str(&wired("subagent", "codex")).unwrap();
    assert_eq!(
        (&codex["developer_instructions"], &codex["sandbox_mode"]),
        (&json!("Review ${it} closely.\n"), &json!("read-only"))
    );
    let gemini: Value = toml::from_str(&wired("command", "gemini")).unwrap();
    assert_eq!(gemini["prompt"], "Triage {{args}}, starting with $0. Never ! {this} or `x!` or `y`.\n");
    assert!(world.read(".codex/skills/acme-triage/SKILL.md").contains("ARGUMENTS stands for"));
    assert!(world.read(".github/skills/acme-triage/SKILL.md").contains("argument-hint: \"[id]\""));
    let opencode = world.pack("hook opencode config").ok().json();
    assert_eq!(
        opencode["command"]["acme-triage"]["template"],
        "Triage $ARGUMENTS, starting with $1. Never !{this} or `x! ` or `y`.\n"
    );
    assert_eq!(opencode["agent"]["acme-reviewer"]["permission"]["bash"], "deny");

    let notes = report["packs"][0]["wiring"].as_array().unwrap().iter().take(2).map(|placed| placed["note"].clone());
    assert_eq!(notes.collect::<Vec<_>>(), [Value::Null, json!("lost in translation: tools, model, color")]);
    assert_eq!(world.git(&world.project, "status --porcelain"), "");
    world.pack("remove demo").ok();
    world.assert_unchanged(&before);
}

#[test]
fn the_users_own_keep_their_names() {
    let world = World::new();
    world.write("~/.claude/agents/acme-reviewer.md", "mine");
    world.write("opencode.json", r#"{"command":{"acme-triage":{}}}"#);
    with_prompts(world.source("demo")).signed();
    let report = world.pack("add @/demo --agent claude,opencode").json();
    assert_eq!(
        placement(&report, "subagent", "claude"),
        "skipped you have a subagent of that name in `~/.claude/agents/acme-reviewer.md`"
    );
    assert_eq!(placement(&report, "command", "opencode"), "skipped you have a command of that name in `opencode.json`");
}

#[test]
fn one_that_runs_commands_or_lifts_permissions_needs_consent_and_a_change_waits() {
    let world = World::new();
    let publish = |version: &str, command: &str| {
        let source =
            with_prompts(world.source("demo")).version(version).file("triage.md", &format!("Status: !`{command}`"));
        source.file("reviewer.md", "---\ndescription: x\npermissionMode: bypassPermissions\n---\nGo.").signed();
    };
    publish("1.0.0", "git status");
    world
        .pack("add @/demo --agent claude")
        .ok()
        .says("runs when used: git status")
        .says("permissionMode: bypassPermissions");
    assert!(!world.has(".claude"));
    world.pack("use demo --yes").ok();
    publish("2.0.0", "git push");
    world.pack("add @/demo").ok().says("waits for your review");
    assert!(world.read(".claude/commands/acme-triage.md").contains("git status"));
}
