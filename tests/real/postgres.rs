//! What is particular to the postgres store. `on_each_store!` runs the other tests of plans against it.

use std::net::TcpListener;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::support::faults::run_with_fault;
use crate::support::postgres::{Fate, Postgres};
use crate::support::*;

fn connected(url: &str) -> World {
    let world = World::linked();
    world.write("README", world.root.to_str().unwrap());
    world.commit(&world.project);
    world.pack("plan connect").args([url]).ok();
    world
}

#[test]
#[ignore = "needs PostgreSQL"]
fn every_clone_sees_the_same_plans_and_no_other_project_does() {
    let server = Postgres::start();
    let first = World::linked();
    first.pack("plan create --title local").ok();
    first.pack("plan connect").args([server.url()]).ok().says("pack plan move local");
    first.sh("for n in 1 2; do git commit -q --allow-empty -m $n; done; pack plan create --title p; pack task add a --plan p").ok();
    first.sh("git clone -q --bare . ../mirror.git").ok();
    let (origin, mirror) = (format!("file://{}", first.project.display()), first.path("../mirror.git"));
    for words in [&[&*origin][..], &["--depth=1", &origin], &[mirror.to_str().unwrap()]] {
        let clone = World::with_clone(words);
        assert_eq!(
            texts(&clone.pack("task list").env("AGENT_PACK_DB", server.url()).json(), "ref"),
            ["p/t001"],
            "{words:?}"
        );
        assert_eq!(clone.refs("task list"), [""; 0]);
        clone.pack("plan connect").args([server.url()]).ok().says("has 1 plan there");
        assert_eq!(clone.git(&clone.project, "status --porcelain --ignored"), "");
    }
    let other = connected(&server.url());
    other.pack("plan create --title p").ok();
    assert_eq!(other.refs("task list"), [""; 0]);
    let project = text(&first.pack("plan connect").json()["project"]);
    other.pack(&format!("plan connect {} --project {project}", server.url())).ok();
    assert_eq!(other.refs("task list"), ["p/t001"]);
    other.pack("plan connect --project a\";b").args([server.url()]).exits(2);
    server.sql("CREATE DATABASE latin ENCODING LATIN1 TEMPLATE template0");
    other.pack("plan connect").args([server.url().replace("/postgres", "/latin")]).fails().says("--encoding=UTF8");
    other.pack("plan list").env("AGENT_PACK_DB", "host=127.0.0.1 user=pack").exits(2).says("postgres://USER@HOST");
    other.pack("plan disconnect").ok();
    other.pack("plan create --title q --store postgres").refused("not-found").says("pack plan connect URL");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn no_file_of_a_repository_chooses_the_server() {
    let server = Postgres::start();
    let world = connected(&server.url());
    world.sh("pack plan create --title p; pack task add a; cp -a . ../copy").ok();
    assert!(world.files_holding(&server.port.to_string()).iter().all(|path| path.starts_with("home")));
    world.pack("task claim").at(world.path("../copy")).exits(3).says("there is no plan here");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_plan_moves_between_any_two_stores_and_a_kill_leaves_it_in_one() {
    let server = Postgres::start();
    let world = connected(&server.url());
    world.plan("files", "p", "tasks: [{ id: a, labels: [x] }, { id: b, dependsOn: [a] }, { id: c, parent: b }]");
    world.pack("task done t001 --note Café").ok();
    let tasks = world.pack("plan report").json()["tasks"].clone();
    for to in ["postgres", "shared", "postgres", "files"] {
        let from = text(&world.pack("plan get p").json()["store"]);
        let mut stores = std::collections::BTreeSet::new();
        for step in (1..).step_by(if to == "shared" { 7 } else { 1 }) {
            let Some(_) = run_with_fault(&world, &format!("plan move p --to {to}"), "kill", step) else { break };
            let plans = world.pack("plan list --json").ok().never_says("both stores").json();
            assert_eq!(plans.as_array().unwrap().len(), 1, "step {step}: {plans}");
            world.pack(&format!("plan move p --to {from}")).ok();
            stores.insert(text(&plans[0]["store"]));
        }
        assert_eq!(stores.len(), 2, "kills must land on both sides of the move to {to}");
        assert_eq!(
            (world.pack("plan get p").json()["store"].clone(), world.refs("task ready")),
            (json!(to), vec!["p/t003".into()])
        );
    }
    assert_eq!(world.pack("plan report").json()["tasks"], tasks);
    world.pack("plan log --task t001").ok().says("Café");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_commit_whose_answer_is_lost_happens_once() {
    let server = Postgres::start();
    let world = connected(&server.url());
    world.plan("postgres", "p", "tasks: [{ id: a }, { id: b }, { id: c }]");
    for (fate, expected) in [(Fate::IsUnanswered, "p/t001"), (Fate::IsLost, "p/t002")] {
        let is_due = std::sync::Arc::new(AtomicBool::new(true));
        let is_first = std::sync::Arc::clone(&is_due);
        let url = server.through(move |bytes| {
            let is_commit = String::from_utf8_lossy(bytes).contains("INSERT INTO receipt");
            if is_commit && is_first.swap(false, Ordering::Relaxed) { fate } else { Fate::Arrives }
        });
        assert_eq!(world.pack("task claim").env("AGENT_PACK_DB", url).json()["ref"], expected);
        assert!(!is_due.load(Ordering::Relaxed));
    }
    assert_eq!(world.refs("task ready"), ["p/t003"]);
}

#[test]
#[ignore = "needs PostgreSQL and faketime"]
fn leases_go_by_the_databases_clock() {
    let server = Postgres::start();
    let world = connected(&server.url());
    world.plan("postgres", "p", "tasks: [{ id: a }]");
    let with_clock =
        |offset: &str, words: &str| world.sh(&format!("DONT_FAKE_MONOTONIC=1 faketime -f {offset} pack {words}"));
    with_clock("-2h", "task claim --assignee slow").ok();
    with_clock("+2h", "task claim --assignee fast").exits(3);
    with_clock("+2h", "task list").ok().says("held by slow").never_says("lapsed");
    world.plan("shared", "q", "tasks: [{ id: a }]");
    world.pack("task claim --plan q").ok();
    with_clock("+2h", "task list --plan q").ok().says("lapsed");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_listing_takes_as_many_queries_for_twenty_plans_as_for_two() {
    let server = Postgres::start();
    let world = connected(&server.url());
    let queries = |plans: std::ops::Range<usize>| {
        plans.for_each(|number| {
            world.plan("postgres", &format!("p{number}"), "tasks: [{ id: a }, { id: b, dependsOn: [a] }]")
        });
        let count = |words| world.pack(words).args(["-vv"]).ok().stderr.matches("querying PostgreSQL").count();
        ["plan list", "task list", "task ready", "task search b", "task inbox"].map(count)
    };
    let few = queries(0..2);
    assert!(!few.contains(&0));
    assert_eq!(queries(2..20), few);
}

#[test]
#[ignore = "needs PostgreSQL and openssl"]
fn the_password_is_kept_apart_and_the_certificate_is_checked() {
    let (server, world) = (Postgres::start(), World::linked());
    let roots = certificates::issue(&world, "localhost", &server.path("server"));
    server.sql("ALTER ROLE pack PASSWORD 'hunter2/&'");
    server.configure("ssl = on");
    server.require_password("hostssl");
    let url = |rest: &str| {
        format!("postgres://pack{rest}")
            .replace("PORT", &server.port.to_string())
            .replace("ROOTS", roots.to_str().unwrap())
    };
    let connect = |rest: &str| world.pack("plan connect -vv").args([url(rest)]);
    connect("@localhost:PORT/postgres?sslmode=require").refused("access-denied").says("sslrootcert");
    connect("@127.0.0.1:PORT/postgres?sslrootcert=ROOTS").refused("access-denied").says("certificate");
    connect("@localhost:PORT/postgres?sslrootcert=ROOTS").refused("needs-login").says("PGPASSWORD");
    connect(":wrong@localhost:PORT/postgres?sslrootcert=ROOTS").refused("needs-login").never_says(":wrong");
    connect(":hunter2%2F&@localhost:PORT/nowhere?sslrootcert=ROOTS").refused("not-found").never_says("hunter2");
    world.pack("plan connect").refused("not-found");

    connect(":hunter2%2F&@localhost:PORT/postgres?sslrootcert=ROOTS").ok().never_says("hunter2");
    world
        .sh("pack plan create --title p -vv; pack plan status; pack plan connect --json")
        .ok()
        .says("localhost")
        .never_says("hunter2");
    let holders = world.files_holding("hunter2");
    assert!(matches!(&holders[..], [file] if world.whole_snapshot()[file].starts_with("100600")), "{holders:?}");
    // It is sent to no other address.
    world
        .pack("plan list")
        .env("AGENT_PACK_DB", url("@localhost:PORT/template1?sslrootcert=ROOTS"))
        .refused("needs-login");
    world.pack("plan disconnect").ok();
    assert_eq!(world.files_holding("hunter2"), [] as [std::path::PathBuf; 0]);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn when_the_database_is_away_commands_say_so_and_a_session_starts() {
    let server = Postgres::start();
    let world = connected(&server.url());
    world.plan("postgres", "far", "tasks: [{ id: a }]");
    world.plan("shared", "near", "tasks: [{ id: b }]");
    world.pack("add tasks --agent claude --yes").ok();
    let board = board::Board::start(world.pack("board --no-open"));
    let assert_away = |why: &str| {
        for words in ["task claim", "task list", "task done far/t001"] {
            world
                .pack(words)
                .refused("unavailable")
                .says("cannot reach the database postgres://pack@127.0.0.1")
                .says(why);
        }
        world.pack("task note near/t001 here").ok();
        let payload = json!({ "session_id": why, "cwd": world.project }).to_string();
        world.pack("hook claude SessionStart").input(payload).ok().says("near/t001").says("PostgreSQL are not shown");
        assert_eq!(board.call("state", None).0, 503);
    };
    server.control("stop");
    assert_away("refused");
    let silent = TcpListener::bind(("127.0.0.1", server.port)).unwrap();
    assert_away("did not answer");
    drop(silent);
    server.control("start");
    assert_eq!(board.get("state")["plans"].as_array().unwrap().len(), 2);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn many_can_make_the_schema_at_once_and_a_newer_one_is_refused() {
    let (server, mut world) = (Postgres::start(), World::linked());
    world.env.insert("AGENT_PACK_DB".into(), server.url());
    world.sh("for n in $(seq 8); do pack plan create --title p$n & jobs+=($!); done; for job in ${jobs[@]}; do wait $job; done").ok();
    let connected = world.pack("plan connect").json();
    assert_eq!(connected["plans"], 8);
    server.sql(&format!("UPDATE agent_pack_{}.version SET format = 2", text(&connected["project"])));
    world.pack("plan create --title more").refused("newer-format");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_run_works_a_plan_there() {
    let server = Postgres::start();
    let world = connected(&server.url());
    world.plan(
        "postgres",
        "p",
        "tasks: [{ id: a }]\nagents: [{ name: does, command: pack, args: [task, done, t001] }]",
    );
    world.pack("run --plan p").ok().says("1/1 completed");
    world.sh("agentbook plan create --title q; agentbook summary p").ok();
    assert_eq!(texts(&world.pack("plan list").json(), "store"), ["postgres"; 2]);
}
