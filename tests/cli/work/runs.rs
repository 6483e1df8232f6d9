//! `pack run`.

use std::process::Stdio;

use crate::support::*;

/// A plan with two tasks, whose agent is `script`.
fn with_agent(store: &str, script: &str, fields: &str) -> World {
    let world = World::linked();
    world.script("@/bin/agent", &format!("#!/bin/bash\nprintf '%s\\0' \"$1\" >> ~/prompts\n{script}\n"));
    let agent = format!("{{ name: a, command: agent, args: ['{{prompt}}'], {fields} }}");
    world.plan(
        store,
        "p",
        &format!("tasks: [{{ id: one }}, {{ title: 'fill {{slot}} {{prompt}}' }}]\nagents: [{agent}]"),
    );
    world
}

#[test]
fn it_tries_again_until_the_tasks_are_done() {
    for store in STORES {
        let world = with_agent(
            store,
            "cd /; pack task done $(pack task ready | head -1 | cut -d' ' -f2); echo secret >&2",
            "maxAttempts: 5",
        );
        let ran = world.pack("run --json").ok().never_says("secret").json();
        assert_eq!(
            (&ran["outcome"], &ran["pack"]["status"]),
            (&json!({ "status": "completed", "attempts": 2 }), &json!("completed"))
        );
        assert_eq!(ran["runs"], ran["pack"]["agentRuns"]);
        assert_eq!(ran["runs"][1]["stdout"], "Updated t002: completed\nTasks: 2/2 completed, 0 blocked\n");
        let retry = "Previous attempt 1 did not finish the plan.\n\nRun pack brief and continue working through the remaining tasks.\n\n\
                     Remaining tasks:\n- t002 [pending] fill {slot} {prompt}\n\n\
                     If you cannot complete a task, mark it blocked with a note. A blocked task stops retries.";
        assert_eq!(world.read("~/prompts").split('\0').nth(1), Some(retry));
    }
}

#[test]
fn each_way_of_ending_has_its_outcome_and_exit_code() {
    let finish = "pack task done t001; pack task done t002";
    for (script, status, attempts, run_status, code) in [
        ("true", "exhausted", 2, "completed", 1),
        ("exit 7", "failed", 2, "failed", 1),
        ("kill -TERM $$", "failed", 2, "signaled", 1),
        (&format!("{finish}; exit 1"), "failed", 2, "failed", 1),
        ("pack task block t001", "blocked", 1, "completed", 0),
        ("pack task block t001; exit 1", "blocked", 1, "failed", 1),
    ] {
        let world = with_agent("files", script, "maxAttempts: 2");
        let ran = world.sh("agent-pack run --id p --json").exits(code).json();
        assert_eq!(
            (&ran["outcome"], &ran["runs"][0]["status"]),
            (&json!({ "status": status, "attempts": attempts }), &json!(run_status)),
            "{script}"
        );
    }
    let world = with_agent("files", "head -c 70000 /dev/zero | tr '\\0' x", "");
    let run = &world.pack("run --json").fails().json()["runs"][0];
    assert_eq!((text(&run["stdout"]).len(), &run["stdoutTruncated"]), (65_536, &json!(true)));
    std::fs::remove_file(world.path("@/bin/agent")).unwrap();
    let run = &world.pack("run --json").fails().says("cannot start `agent`").json()["runs"][0];
    assert_eq!((&run["status"], &run["exitCode"]), (&json!("failed"), &Value::Null));
}

/// A child, one in a session of its own, and an orphan with no environment. All ignore the interrupt.
const BROOD: &str = "sleep 300 & echo $! > ~/child
    setsid sleep 300 & echo $! > ~/session
    (env -i setsid sleep 300 & echo $! > ~/orphan)
    echo started; exec sleep 300";

fn assert_all_dead(world: &World) {
    ["child", "session", "orphan"]
        .iter()
        .for_each(|name| assert!(!is_running(&world.path(&format!("~/{name}"))), "{name}"));
}

#[test]
fn a_timeout_kills_the_whole_tree() {
    // Both cases mostly wait, so they wait together.
    std::thread::scope(|scope| {
        scope.spawn(|| {
            let stubborn = with_agent("files", "trap '' INT TERM; sleep 300", "timeoutSec: 1");
            stubborn.pack("run").fails().says("Signal: SIGKILL");
        });
        let world = with_agent("files", BROOD, "timeoutSec: 2");
        world
            .pack("run")
            .fails()
            .says("- a001 [timed_out] a\n")
            .says("  Signal: SIGINT\n  Timed out: yes\n\n  Output:\n    started\n");
        assert_all_dead(&world);
    });
}

#[test]
fn an_interrupted_run_is_recorded_and_leaves_nothing_running() {
    let world = with_agent("shared", BROOD, "maxAttempts: 3");
    let mut run = world.pack("run").command.stderr(Stdio::null()).spawn().unwrap();
    eventually("the agent has started", || world.has("~/orphan") && !world.read("~/orphan").is_empty());
    world.sh(&format!("kill -TERM {}", run.id())).ok();
    assert!(!run.wait().unwrap().success());
    assert_all_dead(&world);
    assert_eq!(texts(&world.pack("plan report").json()["agentRuns"], "status"), ["signaled"]);
}

#[test]
fn an_interactive_run_has_the_terminal_and_the_agents_exit_code() {
    let world = with_agent(
        "files",
        "read -rp 'Say: ' word; test -t 1 && echo \"heard $word\"; sleep 1.2; exit 9",
        "timeoutSec: 1",
    );
    let shown = world.pack("run --interactive").in_terminal().answer("Say: ", "hello").exits(9);
    assert!(shown.contains("heard hello") && !shown.contains("Agent Runs"), "{shown}");
    let run = &world.pack("plan report").json()["agentRuns"][0];
    assert_eq!([&run["mode"], &run["exitCode"], &run["stdout"]], [&json!("interactive"), &json!(9), &json!("")]);
}

#[test]
fn what_cannot_run_is_refused_before_anything_is_stored() {
    let world = with_agent("files", "true", "maxAttempts: 2");
    world.write("two.yaml", "- { name: x, command: agent }\n- { name: y, command: agent }");
    world.write("slot.yaml", "{ name: slot, command: agent, args: ['{model}'] }");
    world.write("mute.yaml", "{ name: mute, command: agent, maxAttempts: 2 }");
    for (flags, message) in [
        ("--id p --interactive", "interactive run does not support"),
        ("--id p --interactive --json", "does not support --json"),
        ("--id p --add-task x", "cannot go with"),
        ("--id p --run-agent b", "agent not found: b"),
        ("--add-task x", "has no agents"),
        ("--agent ./two.yaml", "has multiple agents"),
        ("--agent ./slot.yaml", "unsupported template variable {model}"),
        ("--agent ./mute.yaml", "must include {prompt}"),
    ] {
        world.sh(&format!("agent-pack run {flags}")).fails().says(message);
    }
    world.pack("plan update p --status paused").ok();
    world.pack("run --plan p").refused("not-ready");
    assert_eq!((world.has("~/prompts"), world.pack("plan list").json().as_array().unwrap().len()), (false, 1));
}

#[test]
fn a_run_that_a_question_ends_says_what_is_left() {
    let world = World::linked();
    let agent = "{ name: asks, command: pack, args: [task, update, t001, --status, needs_guidance, --note, '{prompt}'], maxAttempts: 3 }";
    world.plan("shared", "p", &format!("tasks: [{{ id: a }}, {{ id: b }}]\nagents: [{agent}]"));
    let stopped = world.pack("run --plan p").ok().says("2 of 2 tasks left: 1 ready, 0 blocked, 1 in need of guidance");
    stopped.says("pack task inbox --plan p").never_says("a002");
    let listed = world.pack("plan list").ok().stdout;
    let row: Vec<_> = listed.lines().last().unwrap().split_whitespace().collect();
    assert_eq!((row[4], row[row.len() - 1]), ("0", "1"), "{listed}");
}

#[test]
fn a_message_goes_to_the_agent_and_on_the_record() {
    let world = with_agent("files", "true", "");
    world
        .sh("AGENT_PACK_CMD=ap agent-pack run --id p 'Mind the tests.'")
        .fails()
        .says("  Message:\n    Mind the tests.\n");
    assert!(
        world.read("~/prompts").starts_with("Run ap brief and")
            && world.read("~/prompts").ends_with("Mind the tests.\0")
    );
}

#[test]
fn a_profile_that_came_with_a_clone_needs_consent_each_time_it_changes() {
    let world = with_agent("files", "pack task block t001", "");
    world.commit(&world.project);
    world.sh("git clone -q . ../clone").ok();
    let there = |words: &str| world.pack(words).at(world.path("../clone"));
    there("run --id p").refused("not-approved").says("runs: agent '{prompt}'");
    world.sh("cd ../clone; agent-pack run --id p").fails().says("not approved");
    there("plan move p").ok();
    there("run --id p").in_terminal().answer("Run it? [y/N]", "n").exits(1);
    assert!(!world.has("~/prompts"));
    there("run --id p").in_terminal().answer("Run it? [y/N]", "y").exits(0);
    there("run --id p").ok();

    world.pack("run").ok();
    let file = ".agent-pack/state/packs/p.json";
    world.write(file, world.read(file).replace("\"{prompt}\"\n", "\"{prompt}\", \"pulled\"\n"));
    world.pack("run").refused("not-approved");
    world.pack("run --yes").ok().says("approved: agent a: runs: agent '{prompt}' pulled");
}

#[test]
fn a_built_in_profile_needs_no_yaml_and_finds_pack() {
    let world = World::new();
    world.script("@/bin/codex", "#!/bin/sh\necho \"$*\"; pack task done t001\n");
    let ran = world.pack("run --add-task x --store shared --run-agent codex").json();
    assert_eq!(ran["outcome"]["status"], "completed");
    assert!(
        text(&ran["runs"][0]["stdout"]).contains(&format!("--add-dir {}/.git/agent-pack ", world.project.display()))
    );
}
