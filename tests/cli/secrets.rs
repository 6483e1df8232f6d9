//! Secrets reach their server and nothing else.

use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use crate::support::client::Client;
use crate::support::mcp_server::{Mood, guarded};
use crate::support::*;

const STORE: &str = "home/.local/share/agent-pack/secrets.json";

fn demo<'a>(world: &'a World, url: &str) -> SourceFolder<'a> {
    let local = json!({ "command": "bin/demo server", "env": { "TOKEN": "${secrets.token}" } });
    let source = world.demo().server("demo", local).server_with_token("web", "${options.url}");
    source.set("options", json!({ "url": { "default": url } })).signed()
}

#[test]
fn a_secret_is_in_one_private_file_until_the_pack_goes() {
    let world = World::new();
    let (server, _) = guarded("canary-123");
    demo(&world, &server.url);
    let add = || world.pack(&format!("add @/demo --yes --agent {ALL_AGENTS}"));
    add().refused("missing-value").says("set AGENT_PACK_SECRET_DEMO__TOKEN");
    add().env("AGENT_PACK_SECRET_TOKEN", "canary-123").ok().says("secrets.json (mode 0600)").never_says("canary-123");
    for command in ["add @/demo", "inspect demo", "list", "doctor", "secret list"] {
        world.pack(command).ok().never_says("canary-123");
        world.pack(command).args(["--json"]).ok().never_says("canary-123");
    }
    assert_eq!(world.files_holding("canary-123"), [PathBuf::from(STORE)]);
    assert_eq!(world.root.join(STORE).metadata().unwrap().permissions().mode() & 0o777, 0o600);

    let mut local = world.wired_server("demo");
    local.env("ANTHROPIC_API_KEY", "the agent's").env("AGENT_PACK_SECRET_TOKEN", "stray");
    assert_eq!(Client::connect(local).call("tell", json!({})), "token=canary-123 args=<> keys=");
    assert_eq!(Client::connect(world.wired_server("web")).call("whoami", json!({})), "you are the bearer");

    world.pack("off demo").ok();
    world.pack("use demo").ok();
    world.pack("remove demo").ok();
    assert_eq!(world.files_holding("canary-123"), Vec::<PathBuf>::new());
}

#[test]
fn one_hidden_prompt_and_no_more_until_the_server_rejects_it() {
    let world = World::new();
    let (server, mood) = guarded("first-token");
    demo(&world, &server.url).set("secrets", json!({ "token": { "title": "API token" }, "unused": {} })).signed();
    let add = || world.pack("add @/demo --yes --agent claude");
    assert!(!add().in_terminal().answer("API token", "first-token").exits(0).contains("first-token"));
    add().in_terminal().exits(0);

    *mood.lock().unwrap() = Mood::Wants("second-token");
    add().ok().says("rejects the stored secret `token`");
    add().in_terminal().answer("API token", "second-token").exits(0);
    world.pack("doctor").ok();
}

#[test]
fn a_secret_is_rotated_with_no_rewiring() {
    let world = World::new();
    let (server, _) = guarded("new-token");
    demo(&world, &server.url);
    world.pack("add @/demo --yes --agent claude").env("AGENT_PACK_SECRET_DEMO__TOKEN", "old-token").ok();
    let before = world.snapshot();
    world.pack("doctor").fails().says("pack secret set demo token").never_says("old-token");
    world.pack("secret set demo token").input("new-token\r\n").ok();
    world.pack("doctor").ok();
    world.assert_unchanged(&before);
    assert_eq!(world.files_holding("old-token"), Vec::<PathBuf>::new());

    world.pack("secret set demo tokn").input("x").refused("not-found").says("it has: token");
    world.pack("secret remove demo/token").ok();
    world.pack("doctor").fails().says("value-missing");
}

#[test]
fn a_stored_secret_is_never_carried_to_another_origin_or_publisher() {
    let world = World::new();
    let ((first, _), (second, _)) = (guarded("canary"), guarded("canary"));
    demo(&world, &first.url);
    world.pack("add @/demo --yes --agent claude").env("AGENT_PACK_SECRET_TOKEN", "canary").ok();
    world
        .pack(&format!("use demo --yes --option url={}", second.url))
        .refused("missing-value")
        .says("the stored one is only for");
    world.pack(&format!("use demo --option url={}", second.url)).ok().says("waits for your review");
    world.pack("secret set demo token").input("rotated").ok();
    world.pack("use demo --yes").refused("missing-value");
    world.pack("use demo --yes --option url=http://example.test/mcp").fails().says("unencrypted");
    assert!(second.requests().is_empty());

    demo(&world, &first.url).signed_by("other");
    world
        .pack(&format!("add @/demo --yes --allow-key-change --trust {}", world.fingerprint("other")))
        .refused("missing-value");
}

#[test]
fn the_short_variable_counts_only_when_adding_one_pack() {
    let world = World::new();
    demo(&world, http::DEAD_URL);
    world.pack("add @/demo starter --yes").env("AGENT_PACK_SECRET_TOKEN", "canary").refused("missing-value");
}

#[test]
fn a_pack_that_starts_to_be_signed_keeps_its_secret_and_lists_it_once() {
    let world = World::new();
    let local = json!({ "command": "bin/demo server", "env": { "TOKEN": "${secrets.token}" } });
    let source = world.hosted("demo").stdio_server("demo").server("demo", local).set("secrets", json!({ "token": {} }));
    let assert_sent = |value: &str| {
        assert_eq!(world.pack("secret list").json()["secrets"].as_array().unwrap().len(), 1);
        assert_eq!(world.pack("secret list").ok().stdout.lines().count(), 1);
        let told = tell(&world, "demo");
        assert_eq!(told, format!("token={value} args=<> keys="));
    };
    world
        .pack("add @/hub/acme/demo --allow-unsigned --yes --agent claude")
        .env("AGENT_PACK_SECRET_TOKEN", "first")
        .ok();
    source.released("1.1.0");
    world.pack("add @/hub/acme/demo --yes").ok();
    assert_sent("first");
    world.pack("add github:acme/demo --yes").ok();
    assert_sent("first");
    world.pack("secret set demo token").input("second").ok();
    assert_sent("second");
    world.pack("secret remove demo token").ok();
    assert!(!world.has(&format!("@/{STORE}")));
}
