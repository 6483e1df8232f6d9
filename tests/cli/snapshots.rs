//! The main outputs, whole, so that a change to what people read shows in a diff.
//!
//! `INSTA_UPDATE=always cargo test snapshots` rewrites the files in `snapshots/`.

use crate::support::*;

/// Runs each command, and compares all that they print with the snapshot `name`.
#[track_caller]
fn assert_output(world: &World, name: &str, commands: &[&str]) {
    let transcript: Vec<_> = commands.iter().map(|words| transcribe(world, words)).collect();
    insta::with_settings!({ prepend_module_to_snapshot => false, omit_expression => true }, {
        insta::assert_snapshot!(name, mask(world, &transcript.join("\n")));
    });
}

fn transcribe(world: &World, words: &str) -> String {
    let outcome = world.pack(words).run();
    let mut text = format!("$ pack {words}\nexit code: {}\n", outcome.code.unwrap());
    for (stream, printed) in [("stdout", outcome.stdout), ("stderr", outcome.stderr)] {
        if !printed.is_empty() {
            text += &format!("----- {stream} -----\n{printed}");
        }
    }
    text
}

/// Replaces what differs from one run or machine to the next.
fn mask(world: &World, text: &str) -> String {
    let mut text = text.replace(world.root.to_str().unwrap(), "[root]").replace(PACK, "[pack]");
    for key in ["publisher", "stranger"].into_iter().filter(|key| world.has(&format!("@/keys/{key}"))) {
        let public = world.read(&format!("@/keys/{key}.pub"));
        text = text.replace(&world.fingerprint(key), &format!("[fingerprint of {key}]"));
        text = text.replace(public.split(' ').nth(1).unwrap(), &format!("[key of {key}]"));
    }
    for (pattern, stand_in) in [
        (r"\b[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}\b", "[uuid]"),
        (r"\b[0-9a-f]{12,64}\b", "[digest]"),
        (r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d[\d:.]*Z?", "[time]"),
    ] {
        text = regex::Regex::new(pattern).unwrap().replace_all(&text, stand_in).into_owned();
    }
    text
}

const RULE: &str = r#"[[rule]]
name = "no-prod"
decision = "deny"
reason = "Ask before you deploy."
when = { program = "deploy" }
examples = { matches = ["deploy now"], passes = ["echo deploy"] }
"#;

/// The pack `demo` at `github:acme/demo`, with each kind of capability that is wired into an agent.
fn demo(world: &World) -> SourceFolder<'_> {
    let prompt = |name: &str| format!("---\ndescription: The {name} prompt.\n---\nDo the {name} work.\n");
    world
        .hosted("demo")
        .set("description", json!("One of everything"))
        .stdio_server("demo")
        .file("AGENTS.md", "Keep commits small.\n")
        .set("instructions", json!("AGENTS.md"))
        .hook(json!({ "event": "PreToolUse", "matcher": "Bash" }), "guard", "exit 0")
        .file("reflexes/no-prod.toml", RULE)
        .push("reflexes", json!({ "source": "reflexes/no-prod.toml" }))
        .file("agents/reviewer.md", &prompt("reviewer"))
        .push("subagents", json!({ "name": "reviewer", "source": "agents/reviewer.md" }))
        .file("commands/triage.md", &prompt("triage"))
        .push("commands", json!({ "name": "triage", "source": "commands/triage.md" }))
        .set("verification", json!({ "command": "true" }))
        .released("1.0.0")
}

#[test]
fn adding_a_pack() {
    let world = World::new();
    demo(&world);
    assert_output(&world, "inspect_source", &["inspect github:acme/demo"]);
    assert_output(&world, "add_dry_run", &["add github:acme/demo --agent claude,codex --yes --dry-run"]);
    assert_output(&world, "add_unapproved", &["add github:acme/demo --agent claude,codex", "list"]);
    world.pack("remove demo").ok();
    assert_output(&world, "add_for_every_agent", &[&format!("add github:acme/demo --agent {ALL_AGENTS} --yes")]);
    world.pack("remove demo").ok();
    assert_output(&world, "add_json", &["add github:acme/demo --agent claude --yes --json"]);
}

#[test]
fn the_life_of_an_installed_pack() {
    let world = World::new();
    let source = demo(&world);
    world.pack("add github:acme/demo --save --agent claude --yes").ok();
    assert_output(&world, "list", &["list", "list --json"]);
    assert_output(&world, "inspect_installed", &["inspect demo"]);
    assert_output(&world, "healthy", &["doctor", "audit"]);

    source
        .server("demo", json!({ "command": "bin/demo server", "args": ["--fast"] }))
        .file("AGENTS.md", "Keep commits small.\nSay why.\n")
        .released("1.1.0");
    assert_output(&world, "update", &["list --outdated", "update --yes", "update"]);
    assert_output(&world, "rollback", &["rollback demo"]);

    std::fs::remove_file(world.path(".claude/commands/triage.md")).unwrap();
    let skill = world.read(".claude/skills/demo/SKILL.md");
    world.write(".claude/skills/demo/SKILL.md", format!("{skill}My line.\n"));
    assert_output(&world, "drift", &["doctor", "audit"]);
    world.write(".claude/skills/demo/SKILL.md", skill);
    assert_output(&world, "install", &["install", "install"]);
    assert_output(&world, "off", &["off demo", "list"]);
    world.pack("use demo").ok();
    assert_output(&world, "remove", &["remove demo", "list"]);
}

#[test]
fn refusals() {
    let world = World::new();
    let source = world.source("demo").skill("demo");
    assert_output(&world, "error_unsigned", &["add @/demo", "add @/demo --json"]);
    let source = source.signed_by("stranger");
    assert_output(&world, "error_unknown_publisher", &["add @/demo"]);
    let source = source.version("2.0.0").signed();
    world.pack("add @/demo --agent claude").ok();
    let source = source.version("1.0.0").signed();
    assert_output(&world, "error_downgrade", &["add @/demo"]);
    source.file("skills/demo/extra.md", "Added after signing.\n");
    assert_output(&world, "error_stale_signature", &["add @/demo"]);
    world.source("broken").set("descripton", json!("A slip")).set("mcp", json!({ "docs": { "args": "one" } }));
    assert_output(&world, "error_bad_manifest", &["add @/broken --allow-unsigned", "check @/broken"]);
}

#[test]
fn tasks() {
    let world = World::untrusting();
    let tasks = "tasks: [{ id: a, title: Write it }, { id: b, title: Test it, dependsOn: [a] }, { id: c, title: Ship it, dependsOn: [b] }]";
    world.plan("shared", "release", tasks);
    world.pack("task done t001 --note written").ok();
    assert_output(&world, "tasks", &["task list", "task show t001", "task show t002"]);
}
