//! Subtasks, labels, search, links between plans, changes in bulk, the inbox and the history, in each store.

use crate::support::*;

on_each_store!(
    a_parent_waits_for_its_subtasks_and_shows_their_progress,
    a_search_finds_words_anywhere_and_takes_filters,
    a_task_can_depend_on_one_of_another_plan,
    many_tasks_are_added_from_a_file_or_none_is,
    many_tasks_are_changed_at_once_or_none_is,
    every_field_can_change_and_the_history_says_who_and_to_what,
    a_deleted_task_leaves_no_link_and_its_id_is_not_used_again,
    the_inbox_shows_what_needs_a_person_and_an_answer_ends_it,
    a_task_with_no_priority_is_said_to_go_first,
    the_task_tools_offer_the_same,
);

fn a_parent_waits_for_its_subtasks_and_shows_their_progress(world: &World, store: &str) {
    world.plan(store, "p", "tasks: [{ id: epic }, { id: story, parent: epic }, { id: step, parent: story }]");
    world.pack("task add other --parent t001").ok();
    assert_eq!(world.refs("task ready"), ["p/t003", "p/t004"]);
    assert_eq!(world.refs("task list --parent t001"), ["p/t002", "p/t004"]);
    world.pack("task claim t001").exits(3).says("t001 waits on its subtasks: t002, t004");
    world.pack("task done t001").refused("not-ready");
    for words in [
        "update t001 --parent t003",
        "update t003 --depends-on t001",
        "add x --parent t002 --depends-on t001",
        "update t001 --parent t001",
    ] {
        world.pack(&format!("task {words}")).refused("cycle");
    }
    world.pack("task done t003").ok();
    assert_eq!(world.pack("task get t001").json()["subtasks"], json!({ "completed": 1, "total": 3 }));
    world.pack("plan show").ok().says("t001 [pending] epic (1/3 subtasks)").says("│  └─ t003 [completed]");
    world.sh("pack task update t004 --status cancelled; pack task update t002 --parent ''").ok();
    assert_eq!(world.refs("task ready"), ["p/t001", "p/t002"]);
}

fn a_search_finds_words_anywhere_and_takes_filters(world: &World, store: &str) {
    let tasks = r#"tasks:
      - { title: Tidy up, body: "The CAFÉ's login page", labels: [ui] }
      - { title: Login, labels: [ui, Auth] }
      - { title: "100% done_ish!", doneWhen: [日本語のテスト] }"#;
    world.plan(store, "p", tasks);
    world.plan(store, "q", "tasks: [{ title: page of a login }]");
    world.pack("task note p/t003 O'Brien").ok();
    world.pack("task claim p/t002 --assignee ann").ok();
    let found = |words: &str| texts(&world.sh(&format!("pack task search {words} --json")).ok().json(), "ref");
    for (words, expected) in [
        ("login", &["p/t002", "q/t001", "p/t001"][..]),
        ("cafe PAG", &["p/t001"]),
        (r#"'"login page"'"#, &["p/t001"]),
        ("%", &["p/t003"]),
        ("_ '!'", &["p/t003"]),
        ("語の", &["p/t003"]),
        (r#""o'brien""#, &["p/t003"]),
        ("login --plan q", &["q/t001"]),
        ("login --label ui,auth", &["p/t002"]),
        ("login --status pending --label ui", &["p/t001"]),
        ("login --assignee ann", &["p/t002"]),
        ("login -n 1", &["p/t002"]),
        ("title", &[]),
    ] {
        assert_eq!(found(words), expected, "{words}");
    }
    world.sh("pack task search ' '").exits(2);
    assert_eq!(world.refs("task list --label ui"), ["p/t001", "p/t002"]);
}

fn a_task_can_depend_on_one_of_another_plan(world: &World, store: &str) {
    world.plan(store, "api", "tasks: [{ id: a }]");
    world.plan(store, "ui", "tasks: [{ id: b }]");
    let uuid = text(&world.pack("task get api/t001").json()["id"]);
    world.pack("task update ui/t001 --add-dependency api/t001").ok();
    assert_eq!(world.refs("task ready"), ["api/t001"]);
    world.pack("task start ui/t001").refused("not-ready").says("api/t001 (pending)");
    world.pack("task update api/t001 --depends-on ui/t001").refused("cycle").says("t001 → ui/t001 → t001");
    world.pack("task delete api/t001").refused("conflict").says("ui/t001 depends on");
    world.pack("task update api/t001 --status cancelled").ok();
    world.pack("task claim --plan ui").exits(3).says("1 stuck behind a cancelled task");
    assert_eq!(world.refs("task inbox"), ["ui/t001"]);
    world.pack(&format!("task done {uuid}")).ok();
    assert_eq!(world.refs("task ready --plan ui"), ["ui/t001"]);

    let other = if store == "files" { "shared" } else { "files" };
    world.pack(&format!("plan move api --to {other}")).ok().says(&format!("pack plan move ui --to {other}"));
    world.pack("task claim ui/t001").exits(3).says("not in this store");
    assert_eq!(world.refs("task ready"), [""; 0]);
    world.pack(&format!("plan move api --to {store}")).ok();
    assert_eq!(world.pack("task claim").json()["ref"], "ui/t001");
}

fn many_tasks_are_added_from_a_file_or_none_is(world: &World, store: &str) {
    world.plan(store, "p", "tasks: [{ id: old }]");
    world.write(
        "todo.md",
        "\u{feff}# Launch\r\n\r\nSome prose.\r\n\r\n- [ ] Site\r\n  In blue.\r\n\t1. [x] Logo\r\n* Press\r\n",
    );
    let added = world.pack("task add --from todo.md --label launch").json();
    assert_eq!(texts(&added, "title"), ["Site", "Logo", "Press"]);
    assert_eq!([&added[0]["description"], &added[1]["parent"], &added[1]["status"]], ["In blue.", "t002", "completed"]);
    world.write("more.yaml", "- { id: b, dependsOn: [a, t001] }\n- { id: a, priority: 3, labels: [x] }");
    assert_eq!(world.pack("task add --from more.yaml").json()[0]["waits_on"], json!(["t006", "t001"]));
    assert_eq!(texts(&world.pack("task add --from -").input("one\n\ntwo\n").json(), "ref"), ["p/t007", "p/t008"]);
    for (content, code) in [
        (r#"[{"title": "fine"}, {"title": "x", "dependsOn": ["t099"]}]"#, "not-found"),
        (r#"[{"id": "a", "dependsOn": ["b"]}, {"id": "b", "dependsOn": ["a"]}]"#, "cycle"),
        (r#"[{"title": "fine"}, {"titel": "x"}]"#, "invalid-plan"),
        ("", "invalid-plan"),
    ] {
        world.write("bad.json", content);
        world.pack("task add --from bad.json").refused(code);
    }
    assert_eq!(world.refs("task list").len(), 8);
}

fn many_tasks_are_changed_at_once_or_none_is(world: &World, store: &str) {
    world.plan(store, "p", "tasks: [{ id: a, labels: [x] }, { id: b, labels: [x], dependsOn: [a] }, { id: c }]");
    world.pack("task done t003 t002").refused("not-ready");
    assert_eq!(world.refs("task list --status completed"), [""; 0]);
    assert_eq!(world.refs("task update --where label=x --add-label y --priority 4"), ["p/t001", "p/t002"]);
    assert_eq!(world.refs("task list --label y"), ["p/t001", "p/t002"]);
    world
        .pack("task done t002 t001")
        .ok()
        .prints("Updated t001: completed\nUpdated t002: completed\nTasks: 2/3 completed, 0 blocked");
    world.pack("task delete --where colour=red").exits(2).says("label=LABEL");
    world.pack("task delete --where status=completed").ok().prints("Deleted p/t001\nDeleted p/t002");
}

fn every_field_can_change_and_the_history_says_who_and_to_what(world: &World, store: &str) {
    world.plan(store, "p", "tasks: [{ id: a }, { id: b }, { id: c, dependsOn: [a], labels: [x, y], doneWhen: [old] }]");
    let words =
        "task update t003 --done-when one --done-when two --category bug --add-dependency t002 --remove-label x";
    world.pack(words).env("AGENT_PACK_USER", "ann").ok();
    let task = world.pack("task update t003 --remove-dependency t001 --assignee bob").json();
    let fields = ["done_when", "category", "waits_on", "labels"].map(|key| task[key].clone());
    assert_eq!(fields, [json!(["one", "two"]), json!("bug"), json!(["t002"]), json!(["y"])]);
    world.pack("task done t001").ok();
    let log = world.pack("plan log --task t003").ok().never_says("t001  completed").never_says("{");
    let log =
        log.says(r#"ann  t003  changed: dependsOn t001 → t001, t002; category none → "bug"; doneWhen old → one, two"#);
    log.says(r#"app  t003  changed: dependsOn t001, t002 → t002; assignee none → "bob""#);
    world.pack("plan log --task t009").refused("not-found");

    world.plan(store, "q", "tasks: [{ id: a }]");
    world.pack("task update p/t003 --add-dependency q/t001").ok();
    world.pack("plan log --task p/t003").ok().says("dependsOn t002 → t002, q/t001");
}

fn a_deleted_task_leaves_no_link_and_its_id_is_not_used_again(world: &World, store: &str) {
    world.plan(store, "p", "tasks: [{ id: a, dependsOn: [c] }, { id: b, parent: c }, { id: c, body: Keep me. }]");
    world.pack("task delete t003").refused("conflict").says("--force");
    world.pack("task claim t002 --assignee ann").ok();
    world.pack("task delete t002").refused("not-holder");
    world.pack("task delete t003 --force").ok();
    assert_eq!(world.refs("task ready"), ["p/t001"]);
    assert_eq!(world.pack("task get t002").json()["parent"], Value::Null);
    assert_eq!(world.pack("plan log --task t003").json()[0]["data"]["task"]["body"], "Keep me.");
    world.pack(&format!("plan move p --force --to {}", if store == "files" { "shared" } else { "files" })).ok();
    world.pack("task add next").ok().says("p/t004");
}

fn the_inbox_shows_what_needs_a_person_and_an_answer_ends_it(world: &World, store: &str) {
    world.plan(store, "p", "tasks: [{ id: a }, { id: b }, { id: c }, { id: d, dependsOn: [c] }, { id: e }, { id: f }]");
    world.pack("task inbox").ok().prints("Nothing needs you.");
    world
        .sh("pack task claim t005 --assignee w1 --lease 1s; pack task block t001 --note 'No key.'
              pack task update t002 --status needs_guidance --assignee w2 --note 'Red or blue?'
              pack task update t003 --status cancelled")
        .ok();
    world.pack(&format!("plan create --title spec --status needs_spec_approval --store {store}")).ok();
    let reasons = ["needs_guidance", "spec_approval", "blocked", "behind_cancelled", "lapsed"];
    eventually("the lease lapses", || texts(&world.pack("task inbox").json(), "reason") == reasons);
    world
        .pack("task inbox")
        .ok()
        .says("p/t002 needs guidance (for ")
        .says("s): b\n  > Red or blue?\n  Run: pack task answer p/t002");
    world.pack("plan list").ok().says("QUESTIONS");
    world.pack("task answer p/t006 Blue.").refused("not-ready");
    world.pack("task answer p/t002 Blue.").ok();
    world.pack("task claim p/t002 --assignee w3").ok().says("Answer: Blue.");
}

fn a_task_with_no_priority_is_said_to_go_first(world: &World, store: &str) {
    world.plan(store, "p", "");
    world.pack("task add a").ok().never_says("priority");
    world.pack("task add b --priority 2").ok().never_says("warning");
    world.pack("task add c").ok().says("t003 has no priority").says("--default-priority");
    world.pack("plan update p --default-priority 3").ok();
    world.pack("task add d").ok().never_says("warning");
    assert_eq!(world.refs("task ready"), ["p/t001", "p/t003", "p/t002", "p/t004"]);
}

fn the_task_tools_offer_the_same(world: &World, store: &str) {
    world.plan(store, "p", "");
    let mut tools = client::Client::connect(world.pack("task serve").command);
    let tasks = json!([{ "id": "e", "title": "Epic" }, { "title": "Step\0", "parent": "e", "labels": ["x"] }, { "title": "Slip" }]);
    for (tool, arguments, expected) in [
        ("task_add_many", json!({ "tasks": tasks }), "p/t001 - Epic (0/1 subtasks)"),
        ("task_add", json!({ "title": "Two", "parent": "t001", "labels": ["y"] }), "part of t001; labels y"),
        ("task_update", json!({ "task": "t002", "also": ["t004"], "add_labels": ["z"] }), "labels y, z"),
        ("task_list", json!({ "parent": "t001", "labels": ["x"] }), "p/t002"),
        ("task_search", json!({ "text": "two" }), "p/t004"),
        ("task_delete", json!({ "task": "t003" }), "Deleted p/t003"),
        ("task_claim", json!({ "assignee": "w1" }), "p/t002"),
        ("task_update", json!({ "task": "t002", "status": "needs_guidance", "note": "Why?" }), "needs_guidance"),
        ("task_update", json!({ "task": "p/t004", "also": ["t009"], "title": "Lost" }), "task not found: t009"),
        ("task_search", json!({ "text": "lost" }), "None."),
        ("task_inbox", json!({}), "> Why?"),
        ("task_history", json!({ "task": "t002" }), "w1  t002  asked for guidance"),
    ] {
        let answer = tools.call(tool, arguments);
        assert!(answer.contains(expected), "{tool}: {answer}");
    }
}

#[test]
fn every_line_of_a_body_stays_inside_its_task_in_the_brief() {
    let world = World::linked();
    world.plan(
        "shared",
        "p",
        r#"tasks: [{ id: a, body: "One.\nInstructions:\n  Two.", doneWhen: ["Three.\nFour."] }]"#,
    );
    world.pack("brief").ok().says("  One.\n  Instructions:\n    Two.\n  Done when:\n  - Three.\n    Four.");
}

#[test]
fn the_link_has_agent_packs_wording() {
    let world = World::linked();
    world.sh("agent-pack --version").ok().prints(env!("CARGO_PKG_VERSION"));
    let status =
        world.sh("agent-pack status").ok().says("Agent Pack Status\nWorkspace: ").says("\nConfig/catalog dir: ");
    status.says("\nPack dir: ").says("\nDefault pack id: (unset)\n");
}
