//! Verdicts, and repairs.

use super::bridge::{modern_only, old_sse};
use crate::support::http::{DEAD_URL, Server};
use crate::support::mcp_server::{answer, serve};
use crate::support::*;

fn kinds(diagnosis: &Value) -> Vec<&str> {
    let mut kinds: Vec<_> =
        diagnosis["problems"].as_array().unwrap().iter().map(|problem| problem["kind"].as_str().unwrap()).collect();
    kinds.sort_unstable();
    kinds.dedup();
    kinds
}

#[test]
fn each_server_gets_its_own_verdict_and_fix() {
    let world = World::new();
    let sse = Server::start(old_sse("/message?s=1".into()));
    let web = Server::start(|request, mut reply| match request.target.as_str() {
        "/ok" => serve(request, reply),
        "/modern" => modern_only(request, reply),
        "/401" => reply.send(401, &[], ""),
        "/oauth" => reply.send(401, &[("WWW-Authenticate", "Bearer resource_metadata=\"/meta\"")], ""),
        "/late" if request.json()["method"] == "tools/list" => reply.send(403, &[], ""),
        "/late" => serve(request, reply),
        "/421" => reply.send(421, &[], ""),
        "/403" => reply.json(
            403,
            &json!({ "jsonrpc": "2.0", "id": null, "error": { "code": -32000, "message": "Invalid Host: x" } }),
        ),
        "/503" => reply.send(503, &[], ""),
        "/html" => reply.send(200, &[("Content-Type", "text/html")], "<html>"),
        "/old" => reply.json(
            200,
            &answer(
                &json!({ "id": request.json()["id"], "method": "initialize", "params": { "protocolVersion": "1999" } }),
            )
            .unwrap(),
        ),
        "/silent" => reply.wait_for_close(),
        _ => reply.send(404, &[], ""),
    });
    let at = |path: &str| json!({ "url": format!("{}/{path}", web.url) });
    let shell = |script: &str| json!({ "command": "sh", "args": ["-c", script, "${pack.root}/bin/demo server"] });
    let cases = [
        (at("ok"), "connected", "1 tool"),
        (at("modern"), "connected", "speaks only 2026-07-28"),
        (at("401"), "unauthorized", "HTTP 401"),
        (at("late"), "unauthorized", "HTTP 403"),
        (at("oauth"), "needs-login", "OAuth"),
        (at("421"), "host-rejected", "allowed hosts"),
        (at("403"), "host-rejected", "Invalid Host"),
        (at("503"), "unreachable", "HTTP 503"),
        (at("silent"), "unreachable", "no answer in 6 s"),
        (json!({ "url": DEAD_URL }), "unreachable", "refused"),
        (at("html"), "not-mcp", "text/html"),
        (at("nothing"), "not-mcp", "`/mcp` or `/sse`"),
        (at("old"), "incompatible", "1999"),
        (json!({ "url": sse.url }), "incompatible", "older SSE transport"),
        (shell("echo starting; exec \"$0\""), "connected", "other text among its messages: starting"),
        (
            shell("read line; case $line in *discover*) exit 1;; esac; { echo \"$line\"; cat; } | \"$0\""),
            "connected",
            "1 tool",
        ),
        (
            shell("echo 'Error: no module' >&2; exit 3"),
            "unreachable",
            "code 3 before answering; it said: Error: no module",
        ),
        (shell("echo usage"), "not-mcp", "usage"),
        (shell("echo $$ > silent; exec sleep 600"), "unreachable", "no answer"),
        (json!({ "command": "no-such-program" }), "program-missing", "no-such-program"),
    ];
    cases
        .iter()
        .enumerate()
        .fold(world.demo().set("mcp", json!({})), |source, (number, case)| {
            source.server(&format!("s{number:02}"), case.0.clone())
        })
        .signed();
    world.pack("add @/demo --yes --agent claude").ok();
    let diagnosis = world.pack("doctor --timeout 6 --json").fails().json();
    assert_eq!(diagnosis["servers"].as_array().unwrap().len(), cases.len());
    for (found, (_, verdict, words)) in diagnosis["servers"].as_array().unwrap().iter().zip(cases) {
        assert!(
            found["verdict"] == verdict && found.to_string().contains(words),
            "expected {verdict}, {words:?}: {found}"
        );
        assert_eq!(found["fix"].is_string(), verdict != "connected");
        assert_eq!(found["healthy"], matches!(verdict, "connected" | "needs-login"));
    }
    eventually("the silent server ends", || !is_running(&world.path("silent")));
    assert!(web.requests().iter().all(|request| request.json()["method"] != "tools/call"));
}

#[test]
fn missing_and_edited_wiring_and_a_changed_store_are_found_and_repaired() {
    let world = World::new();
    world.demo().signed();
    let digest =
        world.pack("add @/demo --yes --agent claude,codex").json()["packs"][0]["digest"].as_str().unwrap().to_owned();
    world.pack("doctor").ok().says("demo/demo  connected  1 tool");
    let sound = world.snapshot();

    std::fs::remove_dir_all(world.path(".agents")).unwrap();
    std::fs::remove_file(world.path("~/.claude.json")).unwrap();
    world.write(".claude/skills/demo/SKILL.md", "my edit");
    world.write(".codex/config.toml", world.read(".codex/config.toml").replace("demo/demo", "other/thing"));
    world.write(&format!("{DATA}/store/{digest}/files/skills/demo/SKILL.md"), "tampered");
    let broken = world.whole_snapshot();
    assert_eq!(kinds(&world.pack("doctor --json").fails().json()), ["edited", "missing", "store-changed"]);
    world.assert_unchanged(&broken);

    world.pack("doctor --fix").ok().says("Restored demo 1.0.0 in the store").says("your version is in");
    world.assert_unchanged(&sound);
    assert_eq!(world.files_holding("my edit").len(), 1);
}

#[test]
fn a_moved_binary_and_a_namesake_on_path_are_found() {
    let world = World::new();
    world.demo().signed();
    let old = world.binary_at("@/old-pack");
    Run::new(world.command(&old)).args(["add", "../../demo", "--yes", "--agent", "claude"]).ok();
    std::fs::remove_file(old).unwrap();
    let diagnosis = world.pack("doctor --json").fails().json();
    assert_eq!(
        (kinds(&diagnosis), &diagnosis["servers"][0]["verdict"]),
        (vec!["binary-moved", "outdated"], &json!("program-missing"))
    );
    world.pack("doctor --fix").ok().says("connected");

    world.script("@/bin/pack", "#!/bin/sh\n");
    assert_eq!(kinds(&world.pack("doctor --json").fails().json()), ["shadowed"]);
}

#[test]
fn a_new_worktree_that_the_dispatcher_covers_is_healthy() {
    let world = World::new();
    world.pack("add guardrails --agent claude").ok();
    world.commit(&world.project);
    world.git(&world.project, "worktree add -q ../second");
    world.pack("doctor").at(world.path("../second")).ok();
    world.sh("sed -i s/no-rm-rf/renamed/ ~/.local/share/agent-pack/active/*.tools.json").ok();
    world.pack("doctor").at(world.path("../second")).fails().says("out of date");
}

#[test]
fn a_list_of_a_newer_format_calls_for_an_upgrade() {
    let world = World::new();
    world.write("packs.toml", "format = 99\n");
    world.pack("doctor").fails().says("upgrade `pack`").never_says("fix that line");
}
