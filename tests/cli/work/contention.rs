//! Many workers at once, some of them killed.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::process::Stdio;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use crate::support::faults::run_with_fault;
use crate::support::*;

/// How long a worker waits when nothing is ready. The wait doubles, so that idle workers leave the lock and the
/// processor to those that hold tasks.
const FIRST_PAUSE: Duration = Duration::from_millis(50);
const LONGEST_PAUSE: Duration = Duration::from_millis(800);

#[test]
fn of_eight_who_race_for_one_task_one_gets_it() {
    for store in STORES {
        let world = World::linked();
        world.plan(store, "p", "");
        for round in 1..=20 {
            world.pack("task add contested").ok();
            let start = |worker| {
                let mut command = world.pack(&format!("task claim --assignee w{worker}")).command;
                command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap()
            };
            let racers: Vec<_> = (0..8).map(start).collect();
            let codes: Vec<_> = racers.into_iter().map(|mut racer| racer.wait().unwrap().code().unwrap()).collect();
            assert_eq!(codes.iter().filter(|code| **code == 3).count(), 7, "{codes:?}");
            let winner = codes.iter().position(|code| *code == 0).unwrap();
            assert_eq!(world.pack(&format!("task get t{round:03}")).json()["assignee"], format!("w{winner}"));
        }
    }
}

#[test]
fn many_can_make_the_database_at_once() {
    let world = World::linked();
    world.sh("for n in $(seq 12); do pack plan create --title p$n & jobs+=($!); done; for job in ${jobs[@]}; do wait $job; done").ok();
    assert_eq!(world.pack("plan list").json().as_array().unwrap().len(), 12);
}

fn needs(number: usize) -> BTreeSet<usize> {
    [number.checked_sub(25), number.checked_sub(37).filter(|_| number.is_multiple_of(3))]
        .into_iter()
        .flatten()
        .collect()
}

/// A machine, and the folder on it in which a worker runs.
pub type Place<'a> = (&'a World, PathBuf);

#[derive(Default)]
struct Drain {
    calls: AtomicUsize,
    /// How long a command has lately taken, in microseconds.
    usual_time: AtomicUsize,
    /// The names of the workers that were killed.
    dead: Mutex<BTreeSet<String>>,
    /// What was acknowledged: the event, the task and the worker.
    told: Mutex<Vec<(&'static str, String, String)>>,
}

impl Drain {
    /// Kills one command in 17, each at another point of its life. `None` if it died, or lost its database.
    fn run(&self, words: &str, (world, folder): &Place<'_>) -> Option<(i32, Value)> {
        let (call, started) = (self.calls.fetch_add(1, Ordering::Relaxed), Instant::now());
        let mut command = world.pack(words).at(folder).args(["--json"]).command;
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        if call % 17 == 16 {
            std::thread::sleep(Duration::from_micros(
                (self.usual_time.load(Ordering::Relaxed) * (call / 17 % 10) / 10) as u64,
            ));
            child.kill().unwrap();
        }
        let output = child.wait_with_output().unwrap();
        let code = output.status.code()?;
        self.usual_time.store(started.elapsed().as_micros() as usize, Ordering::Relaxed);
        let answer: Value = serde_json::from_slice(&output.stdout).unwrap();
        let is_away = answer["error"]["code"] == "unavailable";
        assert!(matches!(code, 0 | 3) || is_away, "{words}: {}", String::from_utf8_lossy(&output.stderr));
        (!is_away).then_some((code, answer))
    }

    fn work(&self, worker: usize, place: &Place<'_>) {
        let deadline = Instant::now() + Duration::from_secs(1200);
        for life in 0.. {
            let name = format!("w{worker}-{life}");
            let mut pause = FIRST_PAUSE;
            while let Some((code, task)) = self.run(&format!("task claim --assignee {name}"), place) {
                assert!(Instant::now() < deadline, "{task}");
                if code == 3 && text(&task["error"]["message"]).contains("none is left") {
                    return;
                } else if code == 3 {
                    std::thread::sleep(pause);
                    pause = LONGEST_PAUSE.min(pause * 2);
                    continue;
                }
                pause = FIRST_PAUSE;
                let id = text(&task["short_id"]);
                self.told.lock().unwrap().push(("task.in_progress", id.clone(), name.clone()));
                let Some(_) = self.run(&format!("task done p/{id} --assignee {name} --note by-{name}"), place) else {
                    break;
                };
                self.told.lock().unwrap().push(("task.completed", id, name.clone()));
            }
            // Shortening a dead worker's lease stands for waiting it out, and leaves the living ones' beyond doubt.
            self.dead.lock().unwrap().insert(name.clone());
            let shorten = format!("task update --where status=in_progress --where assignee={name} --lease 1s");
            eventually("the store is back", || {
                let is_back = place.0.pack(&shorten).run().code == Some(0);
                std::thread::sleep(if is_back { Duration::ZERO } else { LONGEST_PAUSE });
                is_back
            });
        }
    }
}

/// Has `workers` do `count` tasks, and checks what became of each.
pub fn drain(store: &str, count: usize, workers: usize, places: &[Place<'_>]) {
    let world = places[0].0;
    let task = |number: usize| {
        let needed: Vec<_> = needs(number).iter().map(|needed| format!("n{needed}")).collect();
        format!("- {{ id: n{number}, priority: {}, dependsOn: [{}] }}\n", number % 3, needed.join(", "))
    };
    world.plan(store, "p", &format!("tasks:\n{}", (0..count).map(task).collect::<String>()));
    let drain = Drain::default();
    std::thread::scope(|scope| {
        for worker in 0..workers {
            let drain = &drain;
            scope.spawn(move || drain.work(worker, &places[worker % places.len()]));
        }
    });
    let (dead, told) = (drain.dead.into_inner().unwrap(), drain.told.into_inner().unwrap());
    assert!(dead.len() >= 5, "only {} were killed", dead.len());

    let tasks = world.pack("plan report p").json()["tasks"].as_array().unwrap().clone();
    assert_eq!(tasks.iter().filter(|task| task["status"] == "completed").count(), count);
    for (number, task) in tasks.iter().enumerate() {
        let is_in_order = |needed: usize| text(&tasks[needed]["completedAt"]) <= text(&task["startedAt"]);
        assert!(needs(number).into_iter().all(is_in_order), "started early: {task}");
    }
    let by_id: BTreeMap<_, _> = tasks.iter().map(|task| (text(&task["id"]), task)).collect();
    let events = world.pack("plan log p").json();
    // A task is started again only after its worker died, and no worker is given one that it never heard of and lives.
    let mut holders = BTreeMap::new();
    let heard: BTreeSet<_> = told.iter().map(|(_, id, worker)| (id, worker)).collect();
    for event in events.as_array().unwrap().iter().filter(|event| event["type"] == "task.in_progress") {
        let (id, worker) = (text(&event["data"]["taskId"]), text(&event["data"]["assignee"]));
        assert!(heard.contains(&(&id, &worker)) || dead.contains(&worker), "{worker} was not told of {id}");
        assert!(holders.insert(id, worker).is_none_or(|earlier| dead.contains(&earlier)), "claimed twice: {event}");
    }
    let logged = events
        .as_array()
        .unwrap()
        .iter()
        .map(|event| [&event["type"], &event["data"]["taskId"], &event["data"]["assignee"]]);
    let logged: BTreeSet<_> = logged.map(|parts| parts.map(|part| part.as_str().unwrap_or_default())).collect();
    let mut seen = BTreeSet::new();
    for (kind, id, worker) in &told {
        assert!(logged.contains(&[*kind, id, worker]), "lost: {kind} {id} {worker}");
        assert!(seen.insert((kind, id, worker)), "twice: {kind} {id} {worker}");
        let is_theirs =
            by_id[id]["assignee"] == **worker && by_id[id]["notes"].to_string().contains(&format!("by-{worker}\""));
        assert!(is_theirs || (*kind == "task.in_progress" && dead.contains(worker)), "{id} was taken from {worker}");
    }
}

#[test]
fn sixteen_workers_in_four_worktrees_drain_the_shared_store() {
    let world = World::linked();
    world.commit(&world.project);
    world.sh("for n in 1 2 3; do git worktree add -q ../tree$n; done").ok();
    drain("shared", 1000, 16, &[".", "../tree1", "../tree2", "../tree3"].map(|folder| (&world, world.path(folder))));
}

#[test]
fn sixteen_workers_drain_the_files_store() {
    let world = World::linked();
    drain("files", 200, 16, &[(&world, world.project.clone())]);
}

#[test]
fn a_move_that_is_killed_leaves_the_plan_in_one_store() {
    let world = World::linked();
    world.plan("files", "p", &format!("tasks:\n{}", "- title: one of many\n".repeat(50)));
    world.pack("plan move p").ok();
    for (from, to) in [("shared", "files"), ("files", "shared")] {
        // A move makes about a hundred writes, most of them pages of SQLite. It is killed at every fifth in turn.
        let mut stores = BTreeSet::new();
        for step in (1..).step_by(5) {
            let Some(ended) = run_with_fault(&world, &format!("plan move p --to {to}"), "kill", step) else { break };
            assert_eq!(ended.code, None, "step {step}: {ended:?}");
            let listed = world.pack("plan list --json").ok().never_says("both stores");
            let plans = listed.json();
            assert_eq!((plans.as_array().unwrap().len(), &plans[0]["tasks"]["total"]), (1, &json!(50)), "{plans}");
            if plans[0]["store"] == to {
                world.pack(&format!("plan move p --to {from}")).ok();
            }
            stores.insert(text(&plans[0]["store"]));
        }
        assert_eq!(stores.len(), 2, "kills must land on both sides of the move to {to}: {stores:?}");
    }
    assert_eq!(world.pack("plan log p").json()[0]["type"], "pack.created");
}
