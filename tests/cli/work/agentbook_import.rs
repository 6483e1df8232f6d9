//! Databases that agentbook wrote.

use rusqlite::Connection;

use crate::support::*;

const TASKS: &str = "CREATE TABLE task (id TEXT PRIMARY KEY, plan_id TEXT NOT NULL, title TEXT NOT NULL, description TEXT DEFAULT '',
    status TEXT NOT NULL DEFAULT 'pending', priority INTEGER DEFAULT 0, position INTEGER NOT NULL, assignee TEXT DEFAULT '',
    worktree_dir TEXT DEFAULT '', session_id TEXT DEFAULT '', depends_on TEXT DEFAULT '', notes TEXT DEFAULT '',
    created_at INTEGER NOT NULL DEFAULT 1000, updated_at INTEGER NOT NULL DEFAULT 2000)";

fn uuid(number: u32) -> String {
    format!("01960000-0000-7000-8000-{number:012}")
}

/// It stays open, so what it has written is only in its log. `#1` stands for a UUID.
fn database(world: &World, path: &str, plan_columns: &str, rows: &str) -> Connection {
    let connection = Connection::open(world.write(path, "")).unwrap();
    let rows = regex::Regex::new(r"#(\d+)")
        .unwrap()
        .replace_all(rows, |found: &regex::Captures| uuid(found[1].parse().unwrap()));
    let plans = format!(
        "CREATE TABLE plan (id TEXT PRIMARY KEY, title TEXT NOT NULL, description TEXT DEFAULT '', status TEXT NOT NULL DEFAULT 'draft',
         created_by TEXT DEFAULT '', created_at INTEGER NOT NULL DEFAULT 1000, updated_at INTEGER NOT NULL DEFAULT 2000 {plan_columns})"
    );
    connection.execute_batch(&format!("PRAGMA journal_mode = WAL; {plans}; {TASKS}; {rows}")).unwrap();
    connection
}

const LATER_COLUMNS: &str = ", name TEXT, document TEXT DEFAULT '', spec TEXT DEFAULT '', project_id TEXT";

#[test]
fn it_is_imported_once_with_its_ids_and_never_changed() {
    let world = World::linked();
    let rows = "INSERT INTO plan (id, name, title, status, spec, document, created_by) VALUES ('#1', 'csv', 'CSV', 'active', 'S', 'D', 'me');
        INSERT INTO task VALUES ('#11', '#1', 'Rows', 'Write', 'completed', 2, 0, 'w', '/wt', 's', '', 'a\nb', 1500, 1800),
                                ('#12', '#1', 'Head', '', 'pending', 0, 1, '', '', '', '#11', '', 1600, 1600)";
    let _open = database(&world, ".git/agentbook/agentbook.db", LATER_COLUMNS, rows);
    // By a child: closing a file in this process would drop the open connection's locks.
    let old_files = || world.sh("cd .git/agentbook; sha256sum *; ls -l --full-time").ok().stdout;
    let before = old_files();

    let listed =
        world.sh("agentbook task list & agentbook task list >/dev/null; wait").ok().says("Imported 1 plan from");
    let expected = json!({
        "id": uuid(11), "plan_id": uuid(1), "title": "Rows", "description": "Write", "status": "completed", "priority": 2, "position": 0,
        "assignee": "w", "worktree_dir": "/wt", "session_id": "s", "depends_on": "", "notes": "a\nb", "created_at": 1500, "updated_at": 1800,
    });
    assert_eq!((&listed.json()[0], &listed.json()[1]["depends_on"]), (&expected, &json!(uuid(11))));
    let plan = json!({
        "id": uuid(1), "name": "csv", "title": "CSV", "description": "", "status": "active", "created_by": "me",
        "created_at": 1000, "updated_at": 2000, "document": "D", "spec": "S",
    });
    assert_eq!(world.sh("agentbook plan get csv").ok().never_says("Imported").json(), plan);
    assert_eq!(world.pack("task claim --assignee me").json()["id"], uuid(12));
    world.pack("plan move csv").ok();
    world.sh("agentbook plan list").ok().prints("[]");
    assert_eq!(world.pack(&format!("task get {}", uuid(12))).json()["store"], "files");
    assert_eq!(old_files(), before);
}

#[test]
fn what_agentbook_never_checked_is_reported_and_kept() {
    let world = World::linked();
    let rows = "INSERT INTO plan (id, name, title, status, created_at) VALUES
            ('#1', 'p', 'Old', 'active', 1), ('#2', 'p', 'New', 'active', 2), ('#3', 'odd', 'Odd', 'wip', 3);
        INSERT INTO task (id, plan_id, title, status, priority, position, depends_on) VALUES
            ('#21', '#2', 'A', 'pending', NULL, 0, ' #22 , nothing,'), ('#22', '#2', 'B', 'pending', 0, 1, '#21'),
            ('#23', '#2', 'C', 'done', 0, 2, ''), ('#24', '#2', 'D', 'needs_review', 0, 2, ''), ('#25', '#9', 'E', 'pending', 0, 0, '')";
    drop(database(&world, "@/old.db", LATER_COLUMNS, rows));
    let listed = world.pack("task list --plan p --json").env("AGENTBOOK_DB", world.path("@/old.db")).ok();
    let listed = [
        "p/t001: it depended on `nothing`",
        "cycle t002 → t001 → t002",
        "p/t003: its status was `done`",
        "odd: its status was `wip`",
        "is now `p-000001`",
        "1 task of no plan",
    ]
    .into_iter()
    .fold(listed, |listed, warning| listed.says(warning))
    .json();
    assert_eq!(texts(&listed, "status"), ["pending", "pending", "needs_guidance", "needs_guidance"]);
    assert!(text(&listed[0]["notes"]).contains("`nothing`"));
    assert_eq!(world.refs("task ready"), ["p/t002"]);
    assert!(!world.has("@/old.db-wal") && !world.has("@/old.db-shm"));
}

#[test]
fn the_oldest_layout_outside_git_and_what_is_no_database() {
    let world = World::linked();
    drop(database(
        &world,
        "@/loose/.opencode/agentbook.db",
        "",
        "INSERT INTO plan (id, title) VALUES ('#1', 'Titled')",
    ));
    assert_eq!(world.sh("agentbook plan get Titled").at(world.path("@/loose")).ok().json()["spec"], "");

    let old = world.path("@/loose/.opencode/agentbook.db");
    let before = std::fs::read(&old).unwrap();
    world
        .pack("plan create --title x")
        .env("AGENT_PACK_DB", &old)
        .refused("invalid-plan")
        .says("another program's database");
    assert_eq!(std::fs::read(&old).unwrap(), before);
    world
        .pack("plan list")
        .env("AGENTBOOK_DB", world.write("@/junk", "junk ".repeat(99)))
        .fails()
        .says("cannot import")
        .says("junk");
}

#[test]
fn task_activity_keeps_a_plan_from_going_stale() {
    let world = World::linked();
    let rows = format!(
        "INSERT INTO plan (id, name, title, status, updated_at) VALUES ('#1', 'idle', 't', 'active', 2000), ('#2', 'idler', 't', 'draft', 1000),
            ('#3', 'busy', 't', 'active', 1000), ('#4', 'noted', 't', 'active', 1000), ('#5', 'paused', 't', 'paused', 1000);
         INSERT INTO task (id, plan_id, title, position, updated_at) VALUES ('#31', '#3', 'T', 0, {}), ('#41', '#4', 'T', 0, 1000)",
        jiff::Timestamp::now().as_millisecond() - 86_400_000
    );
    drop(database(&world, ".git/agentbook/agentbook.db", LATER_COLUMNS, &rows));
    world.pack("task note noted/t001 alive").ok();
    assert_eq!(texts(&world.sh("agentbook archive-stale").ok().json(), "name"), ["idler", "idle"]);
    assert_eq!(texts(&world.pack("plan archive --older-than 12h").json(), "name"), ["busy"]);
}

#[test]
fn each_project_imports_only_its_own_plans() {
    let world = World::linked();
    world.write("@/other/file", "");
    let rows = format!(
        "CREATE TABLE project (id TEXT PRIMARY KEY, path TEXT); INSERT INTO project VALUES ('ours', '{}'), ('theirs', '{}');
         INSERT INTO plan (id, name, title, created_at, project_id) VALUES ('#1', 'auth', 't', 1, 'ours'), ('#2', 'auth', 't', 2, 'theirs');
         INSERT INTO task (id, plan_id, title, position) VALUES ('#11', '#1', 'Ours', 0), ('#21', '#2', 'Theirs', 0)",
        world.project.display(),
        world.path("@/other").display()
    );
    drop(database(&world, "@/all.db", LATER_COLUMNS, &rows));
    for (folder, title) in [(".", "Ours"), ("@/other", "Theirs")] {
        let ready = world.pack("task ready --json").env("AGENTBOOK_DB", world.path("@/all.db")).at(world.path(folder));
        let ready = ready.ok().says("left out 1 plan of the project in").never_says("of no plan").json();
        assert_eq!([texts(&ready, "ref"), texts(&ready, "title")], [["auth/t001"], [title]]);
    }
}
