//! Input past a limit is refused, by a process that may have only 128 MB of data.

use crate::support::http::Server;
use crate::support::*;

/// A hole, which takes no disk and would take a quarter of an hour to read.
const HUGE: u64 = 1 << 40;

fn capped(world: &World, words: &str) -> Run {
    world.sh(&format!("ulimit -d 125000; exec '{PACK}' {words}"))
}

fn grow(world: &World, path: &str, bytes: u64) {
    std::fs::File::options().write(true).open(world.write(path, "")).unwrap().set_len(bytes).unwrap();
}

#[test]
fn a_file_that_is_too_large_is_refused_unread() {
    const ADD: &str = "add ../../demo --allow-unsigned --agent claude";
    for (path, bytes, words, limit) in [
        ("@/demo/skills/demo/data", HUGE, ADD, "512 MiB"),
        ("@/demo/pack.json", 400 << 20, ADD, "1 MiB"),
        ("@/demo/skills/demo/SKILL.md", 200 << 20, ADD, "1 MiB"),
        ("@/market/.claude-plugin/marketplace.json", HUGE, "add ../../market", "16 MiB"),
        ("@/demo.pack", HUGE, "add ../../demo.pack", "512 MiB"),
        ("@/guard.mjs", HUGE, "add ../../guard.mjs", "512 MiB"),
        ("@/guard.mjs", 400 << 20, "add ../../guard.mjs", "16 MiB"),
        ("packs.toml", HUGE, "install", "4 MiB"),
        ("packs.lock", HUGE, "install", "4 MiB"),
        ("~/.config/agent-pack/config.toml", HUGE, ADD, "1 MiB"),
        ("~/.config/agent-pack/adapters/x.toml", HUGE, ADD, "1 MiB"),
        ("~/.claude.json", HUGE, "add ../../demo --allow-unsigned --yes --agent claude", "256 MiB"),
        ("@/key", HUGE, "sign ../../demo --key ../../key", "64 KiB"),
        ("@/key.pub", HUGE, "trust add acme ../../key.pub", "64 KiB"),
        ("@/site/index.json", HUGE, "registry add team ../../site", "64 MiB"),
        ("@/site/registry.toml", HUGE, "registry build ../../site --key ../../keys/publisher", "64 MiB"),
        ("plan.yaml", HUGE, "plan init --manifest ./plan.yaml", "16 MiB"),
        ("spec.md", HUGE, "plan create --title t --spec-file spec.md", "16 MiB"),
        (".agent-pack/state/packs/p.json", HUGE, "plan show p", "256 MiB"),
    ] {
        let world = World::new();
        world.demo();
        grow(&world, path, bytes);
        let ended = capped(&world, words).run();
        assert!(ended.code == Some(1) && ended.stderr.contains(limit), "{path}: {ended:?}");
    }
}

#[test]
fn what_is_too_deep_too_many_or_endless_is_refused() {
    let world = World::new();
    let laughs: String =
        (1..30).map(|level| format!("a{level}: &a{level} [{}]\n", format!("*a{},", level - 1).repeat(9))).collect();
    for text in [format!("a0: &a0 [x]\n{laughs}"), format!("tasks: {}", "[".repeat(100_000))] {
        world.write("plan.yaml", &text);
        capped(&world, "plan init --manifest ./plan.yaml").fails().says("plan.yaml:");
        world.write("@/skill/SKILL.md", format!("---\nname: skill\ndescription: d\n{text}\n---\n"));
        capped(&world, "inspect ../../skill").ok().says("warning");
    }
    world.write("packs.toml", format!("a = {}", "[".repeat(100_000)));
    capped(&world, "install").fails().says("packs.toml:1:");

    world.demo().file(&format!("skills/demo/{}x", "a/".repeat(70)), "");
    capped(&world, "add ../../demo --allow-unsigned").fails().says("deeper than 64 folders");
    let endless = Server::start(|_, reply| {
        let mut reply = reply.head(200, &[]);
        (0..1100).for_each(|_| reply.write(vec![b' '; 64 << 10]));
    });
    capped(&world, &format!("registry add team {}", endless.url)).fails().says("64 MiB");
}

#[test]
fn a_command_too_large_to_judge_is_asked_about() {
    let world = World::new();
    world.pack("add guardrails --agent claude").ok();
    for line in [
        "x".repeat(2 << 20),
        "true;".repeat(30_000),
        "$(".repeat(50_000),
        format!("for a in {0}; do for b in {0}; do x=1; done; done", "v ".repeat(40)),
        format!("cat {}", "{a,b}".repeat(10)),
        "env ".repeat(40) + "true",
        "{a,b}".repeat(5000) + " | " + &"(".repeat(5000),
    ] {
        let payload = json!({ "cwd": world.project, "tool_name": "Bash", "tool_input": { "command": line } });
        capped(&world, "hook claude PreToolUse").input(payload.to_string()).ok().says("\"ask\"");
    }
}

#[test]
fn a_payload_too_large_to_read_is_asked_about() {
    let world = World::new();
    world.pack("add guardrails --agent claude").ok();
    grow(&world, "@/payload", HUGE);
    world.sh(&format!("ulimit -d 250000; exec '{PACK}' hook claude PreToolUse < ../../payload")).ok().says("\"ask\"");
}
