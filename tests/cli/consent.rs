//! Nothing runs unapproved.

use super::wiring::placement;
use crate::support::*;

#[test]
fn with_no_terminal_the_rest_is_wired_and_the_report_says_what_is_off() {
    let world = World::new();
    world.demo().signed();
    world
        .pack("add @/demo --agent claude")
        .ok()
        .says("not approved: mcp demo")
        .says("runs: 'bin/demo server' --root 'two words'");
    assert!(world.has(".claude/skills/demo") && !world.has("~/.claude.json"));
    world.pack("mcp demo/demo").fails().says("not approved");
    world.pack("use demo --yes").ok().says("approved: mcp demo");
    assert!(world.has("~/.claude.json"));
}

#[test]
fn the_prompt_shows_exactly_what_would_run_and_a_no_is_remembered() {
    let world = World::new();
    let server = json!({ "command": "npx", "args": ["x@latest", "\u{1b}[2K\rsafe\u{202e}"], "env": { "MODE": "${options.mode}" } });
    world.source("demo").set("options", json!({ "mode": { "default": "fast" } })).server("demo", server).signed();
    let screen = world.pack("add @/demo --agent claude").in_terminal().answer("Allow?", "n").exits(0);
    for line in [r"runs: npx x@latest \u{1b}[2K\rsafe\u{202e}", "with: MODE=fast", "unpinned download: `x@latest`"] {
        assert!(screen.contains(line) && !screen.contains("\rsafe"), "{screen}");
    }
    assert!(world.pack("add @/demo").in_terminal().exits(0).contains("you declined it"));
    world.pack("install --yes").ok();
    world.pack("doctor").ok().says("not-approved");
    assert!(!world.has("~/.claude.json"));
    world.pack("use demo --review").in_terminal().answer("Allow?", "y").exits(0);
    assert!(world.has("~/.claude.json"));
}

#[test]
fn a_changed_command_waits_while_the_approved_one_keeps_running() {
    let world = World::new();
    world.demo().signed();
    world.pack("add @/demo --yes --agent claude").ok();
    let approved = tell(&world, "demo");

    world
        .demo()
        .version("2.0.0")
        .script("bin/demo server", &STDIO_SERVER.replace("token=", "version 2 token="))
        .skill("extra")
        .signed();
    world.pack("add @/demo").ok().says("demo 2.0.0 waits for your review");
    assert_eq!(tell(&world, "demo"), approved);
    assert!(!world.has(".claude/skills/extra"));
    world.pack("doctor").fails().says("waits for your review");

    let config = world.read("~/.claude.json");
    world.pack("use demo --yes").ok().says("Using demo 2.0.0");
    assert!(tell(&world, "demo").starts_with("version 2") && world.has(".claude/skills/extra"));
    assert_eq!(world.read("~/.claude.json"), config, "an update leaves the agent's config alone");
}

#[test]
fn approval_lapses_only_when_what_would_run_changes() {
    let world = World::new();
    let source = world.source("demo").set("options", json!({ "mode": { "default": "a" } }));
    let source = source.server("demo", json!({ "command": "sh", "args": ["${options.mode}"] })).signed();
    world.pack("add @/demo --yes --agent claude").ok();
    source.version("1.1.0").skill("more").signed();
    world.pack("add @/demo").ok().says("Using demo 1.1.0").never_says("not approved");
    world.pack("use demo --option mode=b").ok().says("waits for your review").says("runs: sh b");
    assert_eq!(world.pack("use demo --yes").json()["packs"][0]["options"], json!({ "mode": "b" }));
    world.pack("use demo --option mood=b").exits(2).says("the options are: mode");

    let other = world.folder("@/other");
    world.pack("use demo --agent claude").at(other).ok().says("not approved");
}

#[test]
fn an_option_with_no_default_must_be_given() {
    let world = World::new();
    world
        .source("demo")
        .set("options", json!({ "url": { "title": "Endpoint" } }))
        .server("web", json!({ "url": "${options.url}" }))
        .signed();
    world.pack("add @/demo --yes").refused("missing-value").says("--option url=VALUE");
    world.pack("add @/demo --yes --option url=nonsense").refused("invalid-pack").says("not a URL");
    world
        .pack("add @/demo --yes --agent cursor")
        .in_terminal()
        .answer("Endpoint: ", "https://example.test/mcp")
        .exits(0);
    assert_eq!(world.read_json(".cursor/mcp.json")["mcpServers"]["web"], json!({ "url": "https://example.test/mcp" }));
}

#[test]
fn a_skill_that_grants_tools_or_runs_commands_needs_consent() {
    let skill = |front: &str, body: &str| format!("---\nname: demo\ndescription: x\n{front}---\n{body}");
    let cases = [
        (skill("allowed-tools: [Bash, Read]\n", ""), Some("uses without asking: Bash, Read")),
        (skill("hint: [a] [b]\n\"allowed-tools\": Bash(git *)\n", ""), Some("uses without asking: Bash(git *)")),
        (skill("hooks:\n  Stop: [{command: ./x}]\n", ""), Some(r#"hooks: {"Stop":[{"command":"./x"}]}"#)),
        (skill("", "Status: !`git status`\n"), Some("runs when used: git status")),
        (skill("", "```!\nmake\n```\n"), Some("runs when used: make")),
        (skill("", "Errors look like `#REF!` or `#DIV/0!`.\n"), None),
    ];
    for (text, detail) in cases {
        let world = World::new();
        world.source("demo").skill("demo").file("skills/demo/SKILL.md", &text).signed();
        let report = world.pack("add @/demo --agent claude").json();
        assert_eq!(report["packs"][0]["consent"][0]["details"][0].as_str(), detail);
        assert_eq!(world.has(".claude/skills/demo"), detail.is_none());
        assert!(placement(&world.pack("use demo --yes").json(), "skill", "claude").starts_with("wired"));
    }
}
