//! The project's checks, between a task and `completed`.

use crate::support::*;

/// `check NAME` fails while the file `NAME-broken` is there.
fn checked(store: &str, flags: &str) -> World {
    let world = World::linked();
    world.script("@/bin/check", "#!/bin/sh\necho $1 >> ~/checks\necho \"output of $1\"\ntest ! -e $1-broken\n");
    world.write("~/checks", "");
    world
        .source("demo")
        .set("verification", json!({ "command": "check main", "final_checks": ["check final"] }))
        .signed();
    world.pack(&format!("add @/demo --agent claude {flags}")).ok();
    world.plan(store, "p", "tasks: [{ id: a }, { id: b }, { id: c }]");
    world
}

#[test]
fn verify_keeps_the_evidence_and_the_last_task_runs_the_final_checks() {
    for store in STORES {
        let world = checked(store, "--yes");
        world.pack("task claim --assignee me").ok();
        world.pack("task done t001 --verify --assignee other").refused("not-holder");
        world.write("main-broken", "");
        world.pack("task done t001 --verify --note try").refused("checks-failed").says("output of main");
        let task = world.pack("task get t001").json();
        assert_eq!(
            [&task["status"], &task["notes"]],
            ["in_progress", "try\nVerification failed: check main exited with code 1\noutput of main"]
        );
        world.sh("mv main-broken final-broken; pack task done t001 --verify").ok().says("passed: check main");
        world.pack("task show t001").ok().says("Verification passed: check main exited with code 0\noutput of main");
        world.pack("task done t002").ok();
        assert_eq!(world.read("~/checks"), "main\nmain\n");

        world.pack("task done t003").refused("checks-failed").says("a final check failed");
        world.pack("task update t003 --status completed").refused("checks-failed");
        world.sh("rm final-broken").ok();
        assert_eq!(
            texts(&world.pack("task done t003 --verify").json()["checks"], "output"),
            ["output of main", "output of final"]
        );
    }
}

#[test]
fn of_those_who_finish_together_one_runs_the_final_checks() {
    for store in STORES {
        let world = checked(store, "--yes");
        world.sh("for id in t001 t002 t003; do pack task done p/$id & jobs+=($!); done; for job in ${jobs[@]}; do wait $job; done").ok();
        assert_eq!(world.read("~/checks"), "final\n");
    }
}

#[test]
fn nothing_runs_unapproved_and_nothing_passes_unchecked() {
    let world = checked("shared", "");
    world.pack("task done t001 --verify").refused("not-approved");
    world
        .sh("pack task done t001; pack task done t002; pack task done t003")
        .ok()
        .says("the final checks of demo do not run");
    world.pack("remove demo").ok();
    world.pack("task done p/t001 --verify").refused("not-found").says("no verification");
    assert_eq!(world.read("~/checks"), "");
}

#[test]
fn cancelling_the_last_task_runs_the_final_checks_if_anything_was_done() {
    let world = checked("shared", "--yes");
    world.sh("touch final-broken; pack task done t001; pack task update t002 --status cancelled").ok();
    world.pack("task update t003 --status cancelled").refused("checks-failed").says("t003 is not cancelled");
    world.sh("for id in t001 t003; do pack task update p/$id --status cancelled; done").ok();
    assert_eq!(world.read("~/checks"), "final\n");
}
