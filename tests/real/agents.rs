//! "Wired" means that the real agent loads it.

use std::path::PathBuf;

use super::{drive, for_each_agent, world_with_tools};
use crate::support::http::Server;
use crate::support::mcp_server::{Mood, guarded, serve};
use crate::support::*;

const TOKEN: &str = "canary-4711";
const ECHO: &str = r#"mcp:echo:{"message":"hello"}"#;
const WHOAMI: &str = "mcp:whoami:{}";

/// Publishes a signed pack as `github:acme/product/pack`, and adds it for the detected agents.
fn add_product(world: &World, url: &str, flags: &str) {
    let source = world.source_at("@/hub/acme/product/pack", "acme").skill("acme-usage").skill("acme-lenient");
    let source = source.file(
        "skills/acme-lenient/SKILL.md",
        "\u{feff}---\r\ndescription: Use when: tests fail\r\nargument-hint: [a] [b]\r\n---\r\nFix.\r\n",
    );
    source
        .server("everything", json!({ "command": "mcp-server-everything", "args": ["stdio"] }))
        .server_with_token("web", url)
        .signed();
    let repository = world.path("@/hub/acme/product");
    world.git(&repository, "init -q");
    world.commit(&repository);
    world.git(
        &repository,
        &format!("config --global url.file://{}/hub/.insteadOf https://github.com/", world.root.display()),
    );
    world
        .pack(&format!("add github:acme/product/pack --yes {flags}"))
        .env("AGENT_PACK_SECRET_TOKEN", TOKEN)
        .ok()
        .never_says("skipped");
}

fn assert_works(world: &World, agent: &str, folder: &std::path::Path) {
    let transcript = drive(world, agent, folder, &[ECHO, WHOAMI]);
    assert!(transcript.seen.contains("acme-usage") && transcript.seen.contains("acme-lenient"), "{}", transcript.seen);
    assert!(
        matches!(&transcript.results[..], [echo, web] if echo.contains("Echo: hello") && web.contains("you are the bearer")),
        "{:?}",
        transcript.results
    );
    assert_eq!(world.files_holding(TOKEN), [PathBuf::from("home/.local/share/agent-pack/secrets.json")]);
}

fn a_project_pack_works_there_and_nowhere_else(agent: &str) {
    let world = world_with_tools();
    let (server, _) = guarded(TOKEN);
    add_product(&world, &server.url, "");
    assert_works(&world, agent, &world.project);
    world.pack("doctor").ok();

    let other = world.folder("@/other");
    world.git(&other, "init -q");
    let elsewhere = drive(&world, agent, &other, &[]);
    assert!(
        !elsewhere.seen.contains("acme-usage") && !elsewhere.tools.iter().any(|tool| tool.ends_with("echo")),
        "{:?}",
        elsewhere.tools
    );
    world.pack("remove acme").ok().never_says("kept");
    assert_eq!(world.git(&world.project, "status --porcelain"), "");
}
for_each_agent!(a_project_pack_works_there_and_nowhere_else);

fn a_global_pack_works_in_any_project(agent: &str) {
    let world = world_with_tools();
    let (server, _) = guarded(TOKEN);
    add_product(&world, &server.url, "--global");
    assert_works(&world, agent, &world.project);
}
for_each_agent!(a_global_pack_works_in_any_project);

fn a_plain_url_and_a_tracked_config_work_in_a_worktree(agent: &str) {
    let world = world_with_tools();
    let server = Server::start(serve);
    world.write(".codex/config.toml", "# the team's\n");
    world.write(".mcp.json", "{\"mcpServers\":{}}\n");
    world.commit(&world.project);
    world.source("acme").skill("acme-usage").server("web", json!({ "url": server.url })).signed();
    world.pack(&format!("add @/acme --yes --agent {agent}")).ok();
    world.git(&world.project, "worktree add -q ../second");
    let second = world.path("../second").canonicalize().unwrap();
    world.pack("install").at(&second).ok();
    let transcript = drive(&world, agent, &second, &[WHOAMI]);
    assert!(
        transcript.seen.contains("acme-usage") && transcript.results[0].contains("you are the bearer"),
        "{:?}",
        transcript.results
    );
}
for_each_agent!(a_plain_url_and_a_tracked_config_work_in_a_worktree);

#[test]
#[ignore = "needs the real agents"]
fn claude_needs_no_second_approval() {
    let world = world_with_tools();
    let (server, _) = guarded(TOKEN);
    add_product(&world, &server.url, "--agent claude");
    let listed = Run::new(world.command("claude")).args(["mcp", "list"]).ok();
    assert_eq!(listed.stdout.matches("Connected").count(), 2, "{listed:?}");
}

#[test]
#[ignore = "needs the real agents"]
fn doctor_gives_each_verdict_when_the_server_earns_it() {
    let world = world_with_tools();
    let (server, mood) = guarded(TOKEN);
    add_product(&world, &server.url, "");
    let moods = [
        (Mood::Wants(TOKEN), "connected"),
        (Mood::Wants("other"), "unauthorized"),
        (Mood::RejectsHost, "host-rejected"),
        (Mood::Down, "unreachable"),
    ];
    for (next, verdict) in moods {
        *mood.lock().unwrap() = next;
        let servers =
            world.pack("doctor --json").exits(i32::from(verdict != "connected")).never_says(TOKEN).json()["servers"]
                .clone();
        assert_eq!((&servers[0]["verdict"], &servers[1]["verdict"]), (&json!("connected"), &json!(verdict)));
        assert!(servers[0]["tools"].as_u64().unwrap() > 5);
    }
}

fn a_scaffold_works_as_it_is_made(agent: &str) {
    let world = world_with_tools();
    world.pack("new @/kit --with skill,server,hook,reflex,command,subagent,instructions").ok();
    world.pack(&format!("add @/kit --allow-unsigned --yes --agent {agent}")).ok().never_says("skipped");
    let calls = [r#"mcp:count_words:{"text":"one two three"}"#, "shell:git commit --no-verify"];
    let transcript = drive(&world, agent, &world.project, &calls);
    // Codex may list a skill without its description.
    let skill = if agent == "codex" { "kit/SKILL.md" } else { "Say what this skill does" };
    for said in [skill, "kit: this session started in", "how you checked a change"] {
        assert!(transcript.seen.contains(said), "{said}: {}", transcript.seen);
    }
    assert!(
        matches!(&transcript.results[..], [tool, shell] if tool.contains("3 words") && shell.contains("git hooks")),
        "{:?}",
        transcript.results
    );
}
for_each_agent!(a_scaffold_works_as_it_is_made);
