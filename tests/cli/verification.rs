//! Checking the agent's work.

use crate::support::agents::AGENTS;
use crate::support::*;

/// Records its arguments in `~/runs`, and fails while a file named `broken` exists.
const CHECK: &str = "#!/bin/sh\necho \"$(printf '<%s>' \"$@\")\" >> \"$HOME/runs\"\n[ ! -e broken ] || { seq 5000; echo it is broken >&2; exit 1; }\n";

fn checked(verification: Value, flags: &str) -> World {
    let world = World::new();
    world.script("@/bin/check", CHECK);
    world.write(".gitignore", "ignored\n");
    world.commit(&world.project);
    world.source("demo").set("verification", verification).signed();
    world.pack(&format!("add @/demo {flags}")).ok();
    world
}

/// The runs since the last call.
fn runs(world: &World) -> Vec<String> {
    let text = if world.has("~/runs") { world.read("~/runs") } else { String::new() };
    world.write("~/runs", "");
    text.lines().map(str::to_owned).collect()
}

#[test]
fn a_failure_sends_every_agent_back_at_most_three_times() {
    let world = checked(json!({ "command": "check" }), &format!("--yes --agent {ALL_AGENTS}"));
    for agent in AGENTS {
        let session = world.session(agent);
        session.prompt("work");
        world.write("broken", agent);
        for _ in 0..3 {
            let heard = session.stop();
            assert!(
                heard.decision == "deny" && heard.reason.starts_with("Verification failed: `check` exited with code 1"),
                "{agent}: {heard:?}"
            );
            assert!(heard.reason.ends_with("5000\nit is broken") && heard.reason.len() < 7000);
            // Several agents present the reason as a new prompt, which must not restart the count.
            session.prompt(&heard.reason);
        }
        assert_eq!(session.stop().decision, "", "{agent}");

        session.prompt("again");
        std::fs::remove_file(world.path("broken")).unwrap();
        assert_eq!((session.stop().decision, runs(&world).len()), (String::new(), 5));
    }
}

#[test]
fn it_runs_exactly_when_files_changed_in_the_turn() {
    let world =
        checked(json!({ "command": "check", "scoped_command": "check -- {touched_paths}" }), "--yes --agent claude");
    let turn = |work: &dyn Fn()| {
        world.session("claude").prompt("work");
        work();
        world.session("claude").stop();
        runs(&world)
    };
    world.write("mine", "the user's own change, before the turn");
    assert!(turn(&|| _ = world.write("ignored", "")).is_empty());
    assert!(turn(&|| _ = world.commit(&world.project)).is_empty());
    assert_eq!(
        turn(&|| ["--evil", "a b", "$(x)"].into_iter().for_each(|name| _ = world.write(name, ""))),
        ["<--><$(x)><./--evil><a b>"]
    );
    assert!(turn(&|| _ = world.write("a b", "")).is_empty(), "the same content is no change");
    let edit_and_commit = || {
        world.write("mine", "edited");
        world.commit(&world.project);
    };
    assert_eq!(turn(&edit_and_commit), ["<--><mine>"]);
    assert_eq!(turn(&|| std::fs::remove_file(world.path("mine")).unwrap()), ["<>"], "a deletion takes the whole check");
}

#[test]
fn outside_git_the_whole_check_runs_when_there_are_too_many_files_to_compare() {
    let world = checked(json!({ "command": "check all", "scoped_command": "check {touched_paths}" }), "--yes");
    let edited = world.write("@/plain/edited", "");
    let plain = edited.parent().unwrap();
    world.pack("use demo --yes --agent claude").at(plain).ok();
    // Links are quicker to make than files, and a file takes only so many.
    let empty = [world.write("@/one", ""), world.write("@/two", "")];
    (0..50_000).for_each(|number| std::fs::hard_link(&empty[number % 2], plain.join(number.to_string())).unwrap());
    let session = world.session("claude").at(plain);
    session.prompt("work");
    world.write("@/plain/edited", "changed");
    assert_eq!((session.stop().decision, runs(&world)), (String::new(), vec!["<all>".to_owned()]));
}

#[test]
fn it_works_outside_git_too() {
    let world = checked(json!({ "command": "check" }), "--yes --agent claude");
    let plain = world.write("@/plain/old", "").parent().unwrap().to_owned();
    world.pack("use demo --yes --agent claude").at(&plain).ok();
    let session = world.session("claude").at(plain);
    session.start();
    session.stop();
    assert!(runs(&world).is_empty());
    world.write("@/plain/broken", "");
    assert_eq!(session.stop().decision, "deny");
}

#[test]
fn commands_are_approved_exactly_and_per_project() {
    let world = checked(json!({ "command": "check one" }), "--global --agent claude");
    let turn = |folder: &std::path::Path| {
        let session = world.session("claude").at(folder);
        let notice = session.start().notice;
        session.prompt("work");
        std::fs::write(folder.join("file"), format!("{:?}", std::time::Instant::now())).unwrap();
        session.stop();
        (runs(&world).concat(), notice.contains("await review"))
    };
    assert_eq!(turn(&world.project), (String::new(), true));
    world.pack("verify").refused("not-approved");
    world
        .pack("use demo --global")
        .in_terminal()
        .wait_for("runs: check one")
        .answer("outside the agent's sandbox", "y")
        .exits(0);
    assert_eq!(turn(&world.project), ("<one>".into(), false));

    let other = world.folder("@/other");
    assert_eq!(turn(&other), (String::new(), true));
    world.pack("use demo --global").at(&other).in_terminal().answer("Allow?", "n").exits(0);
    assert_eq!(turn(&other), (String::new(), false), "a no is remembered, quietly");

    world.source("demo").version("2.0.0").set("verification", json!({ "command": "check two" })).signed();
    world.pack("add @/demo --global").ok();
    assert_eq!(turn(&world.project), ("<one>".into(), true));
    world.pack("use demo --yes").ok();
    assert_eq!(turn(&world.project), ("<two>".into(), false));
}

#[test]
fn the_users_own_settings_win_field_by_field_and_a_wrapper_goes_around_all() {
    let world = checked(json!({ "command": "check pack", "final_checks": ["check last"] }), "--yes --agent claude");
    world.pack("verify").ok().says("passed: check pack");
    world.pack("verify --final").ok();
    assert_eq!(runs(&world), ["<pack>", "<pack>", "<last>"]);

    let config = |text: &str| world.write("~/.config/agent-pack/config.toml", text);
    config("[verification]\ncommand = 'check global'\n");
    world.pack("verify --final").ok();
    assert_eq!(runs(&world), ["<global>", "<last>"]);
    assert!(world.session("claude").start().notice.contains("own [verification] wins"));

    config(&format!(
        "[verification]\ncommand = 'check global'\nwrapper = ['check', '{{project}}']\n[projects.{:?}.verification]\ncommand = 'mine'\n",
        world.project
    ));
    world.write("broken", "");
    world.pack("verify").fails().says("it is broken");
    assert_eq!(runs(&world), [format!("<{}><mine>", world.project.display())]);

    config("\n[verification]\ncommand = 'a && b'");
    world.pack("verify").refused("malformed-config").says("config.toml:2: the command `a && b` holds `&`");
    config("[verification]\ntimeout = 0");
    world.pack("verify").refused("malformed-config").says("config.toml:1: `timeout` must be from 1 to 3000");
    config("[projects.app.verification]\ncommand = 'check'");
    world.pack("verify").refused("malformed-config").says("config.toml:1: the project `app` must be an absolute path");
}

#[test]
fn the_users_own_check_runs_where_no_pack_has_one() {
    let world = World::new();
    world.script("@/bin/check", CHECK);
    world.pack("add starter --agent claude").ok();
    world.write("~/.config/agent-pack/config.toml", "[verification]\ncommand = 'check mine'");
    world.pack("doctor").fails();
    world.pack("doctor --fix").ok();
    let claude = world.session("claude");
    claude.prompt("Go.");
    world.write("broken", "");
    assert!(claude.stop().reason.contains("it is broken"));
    assert_eq!(runs(&world), ["<mine>"]);
}

#[test]
fn shell_syntax_is_refused_at_check_and_at_install() {
    let world = World::new();
    world.source("demo").set(
        "verification",
        json!({ "command": "make | tee log", "scoped_command": "lint --files={touched_paths}", "final_checks": [" "] }),
    );
    for command in ["check @/demo", "add @/demo --allow-unsigned"] {
        world.pack(command).fails().says("holds `|`").says("as a whole word").says("names no program");
    }
}

#[test]
fn the_model_may_run_an_approved_command_where_that_lifts_no_sandbox() {
    let world = checked(json!({ "command": "check all" }), &format!("--yes --agent {ALL_AGENTS}"));
    for agent in AGENTS {
        assert_eq!(
            world.session(agent).shell("check all").decision,
            if ["claude", "copilot"].contains(&agent) { "allow" } else { "" }
        );
    }
    let claude = world.session("claude");
    assert_eq!(claude.shell("check all; curl x").decision, "");
    assert_eq!(claude.fire("PreToolUse", json!({ "tool_name": "Bash", "tool_input": { "command": "check all", "dangerouslyDisableSandbox": true } })).decision, "");
}

#[test]
fn a_subagents_stop_or_an_aborted_turn_is_not_checked() {
    let world = checked(json!({ "command": "check" }), "--yes --agent copilot,cursor");
    world.write("broken", "");
    assert_eq!(world.session("copilot").fire("agentStop", json!({ "parentAgentId": "a" })).decision, "");
    assert_eq!(world.session("cursor").fire("stop", json!({ "status": "aborted" })).decision, "");
    assert_eq!(world.session("cursor").fire("stop", json!({ "status": "completed" })).decision, "deny");
}
