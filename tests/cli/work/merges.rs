//! Committed plans on two branches, joined by the real git.

use crate::support::*;

/// The ways to bring the branch `other` into `main`. The later ones are as on a machine that has never run `pack`.
const JOINS: [&str; 5] = [
    "git merge -q --no-edit other",
    "git checkout -q other; git rebase -q main",
    "rm .git/info/attributes; ! git merge -q other",
    "rm .git/info/attributes; git merge -q other || git commit -qam 'With markers'",
    "rm .git/info/attributes; git merge -q other || git add -A",
];

/// A plan `p` of three tasks, after `ours` ran on `main` and `theirs` on `other`. Each line is a commit.
fn diverged(ours: &str, theirs: &str) -> World {
    let world = World::linked();
    world.plan("files", "p", "tasks: [{ id: a }, { id: b }, { id: c }]");
    world.commit(&world.project);
    for (branch, script) in [("-b other", theirs), ("main", ours)] {
        world.git(&world.project, &format!("checkout -q {branch}"));
        for line in script.lines() {
            world.sh(&format!("export AGENT_PACK_ID=p; {line}; git add -A; git commit -qm change")).ok();
        }
    }
    world
}

/// The task of `p` with this title.
fn titled(world: &World, title: &str) -> Value {
    let tasks = world.pack("task list --plan p").json();
    tasks
        .as_array()
        .unwrap()
        .iter()
        .find(|task| task["title"] == title)
        .unwrap_or_else(|| panic!("{title}: {tasks}"))
        .clone()
}

#[test]
fn every_change_of_both_branches_is_kept_and_links_still_point_right() {
    for join in JOINS {
        let world = diverged(
            "pack task done t001 --note mine; pack task add ours; pack plan init --create-id ours",
            "pack task done t002; pack task add theirs; pack task add after --depends-on t004; pack task note t001 yours
             pack task start t004; pack plan init --create-id far; pack task add afar --plan far --depends-on p/t004",
        );
        world.sh(join).ok();
        let status = world.pack("task status").ok().says("Open plan").never_says("left out");
        assert_eq!(status.stderr.contains("mended a merge conflict"), join.starts_with("rm"), "{join}");
        world.sh("! grep -r '^<<<<<<<' .agent-pack").ok();

        let tasks = world.pack("task list --plan p").json();
        assert_eq!(texts(&tasks, "short_id"), ["t001", "t002", "t003", "t004", "t006", "t005"], "{join}");
        assert_eq!(texts(&tasks, "status"), ["completed", "completed", "pending", "pending", "in_progress", "pending"]);
        assert_eq!(titled(&world, "a")["notes"], "yours\nmine", "{join}");
        assert_eq!(titled(&world, "after")["waits_on"], json!(["t006"]), "{join}");
        assert_eq!(world.pack("task get far/t001").json()["waits_on"], json!(["p/t006"]), "{join}");
        let history = world.pack("plan log p --task t006").json();
        assert_eq!(texts(&history, "type"), ["task.added", "task.in_progress"], "{join}");
        assert_eq!(world.read_json(".agent-pack/state/index.json")["packs"].as_object().unwrap().len(), 3, "{join}");
    }
}

#[test]
fn a_merged_plan_keeps_to_agent_packs_keys_and_merges_again() {
    let world = diverged("agent-pack task add ours", "agent-pack task add theirs");
    world.sh("git merge -q --no-edit other").ok().says("t005: this got a new id; it had been t004");
    let file = world.read_json(".agent-pack/state/packs/p.json");
    assert_eq!((&file["schemaVersion"], &file["taskCounts"]["total"]), (&json!(1), &json!(5)));
    assert!(
        file["tasks"][4]
            .as_object()
            .unwrap()
            .keys()
            .all(|key| ["id", "title", "status", "notes", "activation"].contains(&&**key))
    );
    // The other branch goes on under the id that it knows.
    world.sh("git checkout -q other; pack task done t004; git commit -qam done; git merge -q --no-edit main").ok();
    assert_eq!([&titled(&world, "theirs")["status"], &titled(&world, "ours")["status"]], ["completed", "pending"]);
    world.pack("plan log --task t005").ok().says("completed");
    assert_eq!(world.git(&world.project, "status --porcelain"), "");
}

#[test]
fn where_both_changed_one_thing_a_note_keeps_the_other_side() {
    let world = diverged(
        "pack task claim t001 --assignee ann; pack task update t002 --title left --depends-on t003; pack plan update --spec Left.",
        "pack task done t001 --assignee bob; pack task update t002 --title right; pack task update t003 --depends-on t002; pack plan update --spec Right.",
    );
    world.sh("git merge -q --no-edit other").ok();
    world
        .pack("task show t001")
        .ok()
        .says("Status: completed")
        .says("had this in_progress with ann")
        .never_says("Lease");
    world.pack("task show t002").ok().says("Title: left").says(r#"had the title "right""#);
    world.pack("plan report").ok().says("closed the cycle");
    world.pack("plan get").ok().says("Left.").says("Right.");
    assert_eq!(world.refs("task ready").len(), 1);
}

#[test]
fn a_deletion_is_kept_unless_the_other_branch_changed_the_task() {
    let world =
        diverged("pack task delete t001 t002", "pack task note t002 wanted; pack task update t003 --depends-on t001");
    world.sh("git merge -q --no-edit other").ok();
    assert_eq!(world.refs("task ready"), ["p/t003", "p/t002"]);
}

#[test]
fn with_the_binary_gone_git_leaves_its_usual_markers() {
    let world = diverged("pack task add ours", "pack task add theirs");
    world.sh(&format!("sed -i 's|{PACK}|/gone/pack|' .git/config; ! git merge -q other && grep -q '^<<<<<<<' .agent-pack/state/packs/p.json")).ok();
    assert_eq!(world.refs("task list").len(), 5);
}

#[test]
fn a_change_lands_on_its_own_task_whatever_became_of_its_id() {
    let finish = "git checkout -q other; pack task done t004; git commit -qam done";
    for (script, expected) in [
        (
            "git merge -q other; pack task update t005 --title better; git commit -qam x; FINISH; git merge -q main",
            "better",
        ),
        (
            "git merge -q other; pack task update t005 --title better; git commit -qam x; FINISH; git checkout -q main; git merge -q other",
            "better",
        ),
        ("git merge -q other; pack task delete t005; git commit -qam x; FINISH; git merge -q main", "theirs"),
        (
            "git merge -q other; pack task delete t005; git commit -qam x; FINISH; git checkout -q main; git merge -q other",
            "theirs",
        ),
        ("FINISH; git checkout -q main; git cherry-pick other", "theirs"),
    ] {
        let world = diverged("pack task add ours", "pack task add theirs");
        world.sh(&script.replace("FINISH", finish)).env("GIT_EDITOR", "true").ok();
        assert_eq!(texts(&world.pack("task list --status completed").json(), "title"), [expected], "{script}");
        assert_eq!(world.refs("task list").len(), 5, "{script}");
    }
}

#[test]
fn namesakes_stay_two_and_a_deleted_id_is_not_used_again() {
    let world = diverged(
        "pack task add Test --parent t001; pack task add slip; pack task delete t005",
        "pack task add Test --parent t002; pack task add more",
    );
    world.sh("git merge -q --no-edit other").ok();
    assert_eq!(world.refs("task search test --parent t002"), ["p/t006"]);
    assert_eq!(world.refs("task list")[3..], ["p/t004", "p/t006", "p/t007"]);
    world.pack("plan log --task t007").ok().says(r#"added "more""#).never_says("slip");
}

#[test]
fn a_rebase_keeps_a_deletion_of_a_task_that_it_has_renumbered() {
    let world = diverged("pack task add ours", "pack task add theirs\npack task delete t004");
    world.sh("git checkout -q other; git rebase -q main").ok();
    assert_eq!(texts(&world.pack("task list").json(), "title"), ["a", "b", "c", "ours"]);
}

#[test]
fn markers_are_mended_from_gits_own_copies_or_else_from_themselves() {
    let (ours, theirs) = ("pack task add M", "pack task done t003; pack task add B; pack task add C --depends-on t004");
    for after in ["true", "git commit -qam markers; git commit -q --allow-empty -m later"] {
        let world = diverged(ours, theirs);
        world.sh(&format!("rm .git/info/attributes; git merge -q other || {{ {after}; }}")).ok();
        assert_eq!(
            [&titled(&world, "C")["waits_on"], &titled(&world, "c")["status"]],
            [&json!(["t006"]), &json!("completed")]
        );
    }
    let world = diverged("pack task done t001", "pack task done t003");
    world.sh("rm .git/info/attributes; git merge -q other || rm -rf .git").ok();
    assert_eq!(world.refs("task ready"), ["p/t002"]);
}
