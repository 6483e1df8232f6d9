//! The `tasks` pack: its tools over MCP, and its lines at a session's start.

use crate::support::agents::AGENTS;
use crate::support::client::Client;
use crate::support::*;

#[test]
fn two_sessions_share_a_plan_through_the_wired_server() {
    let mut world = World::new();
    world.env.insert("XDG_CONFIG_HOME".into(), world.path("@/config").display().to_string());
    world.write("@/config/agent-pack/config.toml", "[verification]\ncommand = 'echo checked'\n");
    world.pack("add tasks --yes --agent claude").ok().never_says("skipped");
    // As an agent starts it: with few variables, and no `pack` on the PATH.
    world.env.remove("XDG_CONFIG_HOME");
    let [mut one, mut two] = [(); 2].map(|()| Client::connect(world.wired_server("tasks")));
    assert_eq!(one.call("task_status", json!({})), "No plan is open.");
    one.call("plan_create", json!({ "title": "Export", "name": "csv", "spec": "Quote commas." }));
    one.call("task_add", json!({ "title": "Rows", "done_when": ["It parses"] }));
    assert_eq!(
        one.call("task_add", json!({ "title": "Head", "depends_on": ["t001"], "plan": "" })),
        "Added [pending] csv/t002 - Head (waits on t001)"
    );
    assert!(two.call("plan_brief", json!({})).contains("Spec:\nQuote commas."));
    assert!(one.call("task_claim", json!({ "assignee": "one" })).contains(r#""done_when":["It parses"]"#));
    assert_eq!(two.call("task_claim", json!({})), "no task is ready: 1 in progress, 1 waiting on others");

    world.pack("task update csv/t001 --lease 1s").ok();
    eventually("the lease lapses", || two.call("task_ready", json!({})).contains("csv/t001"));
    two.call("task_claim", json!({ "task": "csv/t001", "lease": "2h" }));
    assert!(one.call("task_done", json!({ "task": "t001" })).contains("not by one"));
    two.call("task_note", json!({ "task": "t001", "note": "half" }));
    assert_eq!(
        two.call("task_done", json!({ "task": "t001", "verify": true })),
        "passed: echo checked\n[completed] csv/t001 - Rows\n1/2 tasks completed."
    );
    one.call("task_update", json!({ "task": "t002", "status": "needs_guidance", "note": "Which?" }));
    assert_eq!(two.call("task_list", json!({ "status": "needs_guidance" })), "[needs_guidance] csv/t002 - Head");
    assert!(two.call("task_show", json!({ "task": "t002" })).contains("Which?"));
    assert!(two.call("plan_update", json!({ "plan_status": "paused" })).contains("paused"));
    assert!(one.leave().success());
}

#[test]
fn it_speaks_both_eras_and_survives_bad_requests() {
    let world = World::untrusting();
    let mut client = Client::start(world.pack("task serve").command);
    let meta = json!({ "_meta": { "io.modelcontextprotocol/protocolVersion": "2026-07-28" } });
    assert_eq!(
        client.request(1, "server/discover", meta.clone())["result"]["supportedVersions"],
        json!(["2026-07-28"])
    );
    let listed = client.request(2, "tools/list", meta);
    assert_eq!(listed["result"]["resultType"], "complete");
    for tool in listed["result"]["tools"].as_array().unwrap() {
        let schema = &tool["inputSchema"];
        assert!(
            schema["required"].as_array().unwrap().iter().all(|name| schema["properties"][text(name)].is_object()),
            "{tool}"
        );
    }
    client.send("not json");
    assert_eq!(client.receive()["error"]["code"], -32700);
    assert_eq!(client.request(3, "tools/call", json!({ "name": "frob" }))["error"]["code"], -32602);
    for (arguments, message) in [
        (json!({ "task": "t001", "force": true }), "unknown argument `force`"),
        (json!(null), "`task` is required"),
        (json!({ "task": 1 }), "invalid type"),
    ] {
        let result = &client.request(4, "tools/call", json!({ "name": "task_done", "arguments": arguments }))["result"];
        assert!(result["isError"] == true && text(&result["content"][0]["text"]).contains(message), "{result}");
    }
}

#[test]
fn every_agent_is_told_where_the_work_stands() {
    let world = World::new();
    world
        .pack(&format!("add tasks --yes --agent {ALL_AGENTS}"))
        .ok()
        .never_says("skipped")
        .says("not fired again after a compaction");
    assert!(!world.session("claude").start().context.contains("Tracked work"));
    world.plan("shared", "p", &format!("name: Big\ntasks:\n{}", "- title: A step\n".repeat(40)));
    world.pack("task claim --assignee me").ok();
    let expected = "Open plan p (Big): 0/40 tasks completed, 1 in progress.\n  Claimed: p/t001 - A step (held by me)\n  Ready: p/t002 - A step\n";
    for agent in AGENTS {
        let heard = world.session(agent).start();
        assert!(heard.context.contains(expected) && heard.context.lines().count() < 10, "{agent}: {heard:?}");
    }
    for (agent, event) in [("claude", "SessionStart"), ("codex", "SessionStart"), ("opencode", "session-start")] {
        assert!(world.session(agent).fire(event, json!({ "source": "compact" })).context.contains(expected), "{agent}");
    }
}

#[test]
fn a_session_finishes_only_its_own_claims_and_those_left_in_its_worktree() {
    for store in STORES {
        let world = World::linked();
        world.plan(store, "p", "tasks: [{ id: a }, { id: b }, { id: c }, { id: d }]");
        world.commit(&world.project);
        world.git(&world.project, "worktree add -q ../second");
        let serve = |folder: &str| {
            let state = world.path(".agent-pack/state");
            Client::connect(world.pack("task serve").env("AGENT_PACK_STATE_DIR", state).at(world.path(folder)).command)
        };
        let (mut first, mut next, mut far) = (serve("."), serve("."), serve("../second"));
        let refused = |client: &mut Client, task: &str, why: &str| {
            for status in ["completed", "pending", "blocked", "in_progress"] {
                let answer = client.call("task_update", json!({ "task": task, "status": status }));
                assert!(answer.contains(why) && !answer.contains("--force"), "{status}: {answer}");
            }
        };
        let finishes = |client: &mut Client, arguments| {
            let answer = client.call("task_done", arguments);
            assert!(answer.starts_with("[completed]"), "{answer}");
        };
        first.call("task_claim", json!({ "assignee": "early" }));
        refused(&mut next, "t001", "held by early");
        assert!(first.leave().success());
        refused(&mut far, "t001", "held by early");
        finishes(&mut next, json!({ "task": "t001" }));
        refused(&mut far, "t001", "was completed by early");

        world.sh("pack task claim --assignee alice; pack task claim").ok();
        refused(&mut next, "t002", "held by alice");
        finishes(&mut next, json!({ "task": "t002", "assignee": "alice" }));
        refused(&mut far, "t003", "held by app");
        finishes(&mut next, json!({ "task": "t003" }));
    }
}

#[test]
fn setting_a_task_in_progress_claims_it() {
    let world = World::linked();
    world.plan("shared", "p", "tasks: [{ id: a }]");
    let [mut one, mut two] = [(); 2].map(|()| Client::connect(world.pack("task serve").command));
    assert!(one.call("task_update", json!({ "task": "t001", "status": "in_progress" })).contains("held by app-"));
    let task = world.pack("task get t001").json();
    assert!(task["lease_expires_at"].is_i64() && task["worktree_dir"] == json!(world.project), "{task}");
    assert!(two.call("task_done", json!({ "task": "t001" })).contains("is held by"));
    assert!(one.call("task_done", json!({ "task": "t001" })).starts_with("[completed]"));
}
