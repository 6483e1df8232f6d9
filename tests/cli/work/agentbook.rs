//! agentbook's commands, through the link.

use crate::support::*;

fn keys(object: &Value) -> String {
    object.as_object().unwrap().keys().cloned().collect::<Vec<_>>().join(" ")
}

#[test]
fn every_example_in_its_description() {
    let world = World::linked();
    let run = |words: &str| world.sh(&format!("agentbook {words}")).ok().json();
    let plan = run(
        r#"plan create --title "Feature: OAuth2" --name "oauth2-auth" --description "Add OAuth2 authentication to the API" --spec "- goal" --document "--notes""#,
    );
    assert_eq!(keys(&plan), "id name title description document spec status created_by created_at");
    assert_eq!(
        (&plan["status"], &plan["spec"], &plan["document"]),
        (&json!("draft"), &json!("- goal"), &json!("--notes"))
    );
    assert!(world.has(".git/agent-pack/plans.db"));
    assert_eq!(texts(&run("plan list"), "name"), ["oauth2-auth"]);
    assert_eq!(run("plan list --status active"), json!([]));
    let row = run(&format!("plan get {}", text(&plan["id"])));
    assert_eq!(keys(&row), "id name title description status created_by created_at updated_at document spec");
    assert_eq!(run("plan get oauth2-auth"), row);
    let updated = run("plan update oauth2-auth --status active --spec agreed --document ''");
    assert_eq!(keys(&updated), "id name title description document spec status updated_at");
    assert_eq!((&updated["spec"], &updated["document"]), (&json!("agreed"), &json!("")));

    let first = run(
        r#"task create --plan oauth2-auth --title "Create user model" --description "Define User schema" --priority 1"#,
    );
    assert_eq!(keys(&first), "id plan_id title description status priority position depends_on");
    let (first, second) = (text(&first["id"]), text(&run("task create --plan oauth2-auth --title Second")["id"]));
    let third = run(&format!(
        r#"task create --plan oauth2-auth --title "Add auth middleware" --depends-on "{first}, {second}""#
    ));
    assert_eq!((&third["position"], &third["depends_on"]), (&json!(2), &json!(format!("{first},{second}"))));
    assert_eq!(
        texts(&run("task list --plan oauth2-auth"), "title"),
        ["Create user model", "Second", "Add auth middleware"]
    );
    let row = run(&format!("task get {first}"));
    assert_eq!(
        keys(&row),
        "id plan_id title description status priority position assignee worktree_dir session_id depends_on notes created_at updated_at"
    );
    let started = run(&format!(
        r#"task update {first} --status in_progress --assignee "worker" --session "s-1" --worktree "$PWD""#
    ));
    assert_eq!((&started["session_id"], &started["worktree_dir"]), (&json!("s-1"), &json!(world.project)));
    assert_eq!(run("task list --status in_progress"), json!([started]));
    assert_eq!(
        run(&format!(r#"task update {first} --status completed --notes "Implemented and tested""#))["notes"],
        "Implemented and tested"
    );
    run(&format!("task update {second} --status needs_review"));
    let summary = run("summary oauth2-auth");
    let by_status = json!({ "pending": 1, "completed": 1, "needs_guidance": 1 });
    assert_eq!(
        summary["progress"],
        json!({ "total": 3, "completed": 1, "needs_guidance": 1, "percentage": 33, "by_status": by_status })
    );
    assert_eq!(
        summary["tasks"][1],
        json!({ "id": second, "title": "Second", "status": "needs_guidance", "assignee": null, "worktree_dir": null })
    );

    for stale in ["plan archive --older-than 7d", "plan archive-stale", "archive-stale"] {
        assert_eq!(run(stale), json!([]));
    }
    assert_eq!(run("plan archive oauth2-auth")["status"], "archived");
    assert_eq!(
        (run("plan list"), run("plan list --status archived")[0]["id"].clone()),
        (json!([]), plan["id"].clone())
    );
    assert_eq!(run("task list").as_array().unwrap().len(), 3);
}

#[test]
fn every_status_can_be_set_and_notes_only_grow() {
    let world = World::linked();
    let run = |words: &str| world.sh(&format!("agentbook {words}")).ok().json();
    assert_eq!(run("plan create --title 'My plan' --created-by me")["name"], "My plan");
    let id = text(&run("task create --plan 'My plan' --title T")["id"]);
    for status in ["in_progress", "blocked", "needs_guidance", "cancelled", "completed", "pending"] {
        assert_eq!(run(&format!("task update {id} --status {status}"))["status"], status);
    }
    for (sent, kept) in [("one", "one"), ("two", "one\ntwo"), ("", "one\ntwo"), ("one\ntwo\nthree", "one\ntwo\nthree")]
    {
        assert_eq!(run(&format!("task update {id} --notes '{sent}' --status '' --priority ''"))["notes"], kept);
    }
    for status in
        ["discovery", "needs_spec_approval", "active", "paused", "completed", "cancelled", "archived", "draft"]
    {
        assert_eq!(run(&format!("plan update 'My plan' --status {status} --status ignored"))["status"], status);
    }
}

#[test]
fn its_errors_are_word_for_word() {
    let world = World::linked();
    world.sh("agentbook plan create --title p").ok();
    for (words, message) in [
        ("plan create --name x", "--title is required"),
        ("task create --title x", "--plan is required"),
        ("plan get", "plan id or name is required"),
        ("task get", "task id is required"),
        ("summary q", "plan not found: q"),
        ("task get t001", "task not found: t001"),
        ("plan archive p --older-than 1d", "provide either a plan ref or --older-than, not both"),
        ("archive-stale --older-than 30m", "invalid duration: 30m; expected formats like 12h, 7d, or 2w"),
        ("task update x --note y", "unknown flag for task update: --note"),
        ("plan update p --title ''", "--title cannot be empty"),
        ("frob", "unknown command: frob"),
        ("plan frob", "unknown plan subcommand: frob"),
        ("task frob", "unknown task subcommand: frob"),
        ("task create --plan p --title x --depends-on nothing", "dependency not found: nothing"),
        ("task create --plan p --title x --priority high", "invalid priority: high; expected a whole number"),
    ] {
        let failed = world.sh(&format!("agentbook {words}")).fails();
        assert_eq!((&*failed.stdout, failed.stderr), ("", format!("error: {message}\n")));
    }
    world.sh("agentbook plan create --title p").fails().says("p already exists, and is draft").says("another `--name`");
    world.sh("agentbook plan update p --status done").fails().says("invalid status: done; expected one of draft,");
    world
        .sh("agentbook task create --plan p --title x --depend-on y")
        .ok()
        .says("unknown flag for task create, which is ignored: --depend-on");
    world.sh("agentbook; agentbook -h").ok().says("agentbook summary PLAN");
}

#[test]
fn agentbook_db_keeps_its_meaning_and_a_warning_names_what_moves_the_plans() {
    let world = World::linked();
    world.sh("AGENTBOOK_DB=a.db agentbook plan create --title one").ok().says("AGENT_PACK_DB");
    world.sh("AGENTBOOK_DB=b.db agentbook plan list").ok().says("one").says("AGENT_PACK_DB");
    world.sh("AGENTBOOK_DB=b.db AGENT_PACK_DB=c.db agentbook plan list").ok().prints("[]").never_says("warning");
}

#[test]
fn the_database_is_where_all_worktrees_find_it() {
    let world = World::linked();
    world.sh("agentbook plan list; pack task ready; pack plan list").ok();
    assert!(!world.has(".git/agent-pack"), "reading makes nothing");
    world.commit(&world.project);
    world
        .sh("git worktree add -q ../second; mkdir ../second/sub; cd ../second/sub; agentbook plan create --title p")
        .ok();
    world.sh("agentbook plan get p; git status --porcelain | wc -l | grep -qx 0").ok();
    let database = rusqlite::Connection::open(world.path(".git/agent-pack/plans.db")).unwrap();
    assert_eq!(database.pragma_query_value(None, "journal_mode", |row| row.get::<_, String>(0)).unwrap(), "wal");

    world.write("@/loose/sub/x", "");
    let made = world.sh("agentbook init").at(world.path("@/loose")).ok().json();
    assert_eq!(made, json!({ "ok": true, "db": world.path("@/loose/.agent-pack/plans.db") }));
    world
        .sh("agentbook plan create --title loose >/dev/null; cd sub; pack plan list")
        .at(world.path("@/loose"))
        .ok()
        .says("loose");
    let own = world.write("@/empty.db", "");
    assert_eq!(
        texts(
            &world
                .sh("agentbook plan create --title q >/dev/null; agentbook plan list")
                .env("AGENT_PACK_DB", own)
                .ok()
                .json(),
            "name"
        ),
        ["q"]
    );
}
