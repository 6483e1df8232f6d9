//! `pack crew --from`: building the tasks of the user's own plan.

use super::*;
use crate::support::postgres::Postgres;

const RUN: &str = "--from app --local";

/// A site with the plan `app`, which has a task for each list of arguments of `task add`.
fn planned(tasks: &[&str]) -> Site {
    let site = Site::new();
    add_plan(&site, "", tasks);
    site
}

fn add_plan(site: &Site, flags: &str, tasks: &[&str]) {
    site.pack(&format!("plan create --title app {flags}")).ok();
    for task in tasks {
        site.sh(&format!("'{PACK}' task add {task}")).ok();
    }
}

fn statuses(site: &Site) -> Vec<String> {
    texts(&site.pack("task list --plan app").json(), "status")
}

#[test]
fn ready_tasks_are_built_in_order_and_completed_with_their_evidence() {
    for store in ["shared", "files"] {
        let site = Site::with(&["a", "b:a"]);
        let tasks = [
            "Epic",
            "'Write one' --parent t001 --done-when 'It is there'",
            "'Add this and add that' --depends-on t002",
            "'Write last' --depends-on t003 --body 'Join them.'",
            "Theirs",
        ];
        add_plan(&site, &format!("--store {store}"), &tasks);
        site.pack("task update t005 --assignee ann").ok();
        site.on("executor", "echo $slice > ${slice#t003-}.txt; report");
        site.on("executor.t004", "cat t002.txt a.txt b.txt > t004.txt; report");
        site.crew(&format!("{RUN} --dry-run")).ok().says("the ready tasks of a plan");
        site.crew(RUN).ok().says("✓ The tasks of app").says("3 tasks");
        assert_eq!(statuses(&site), ["completed", "completed", "completed", "completed", "pending"]);
        assert_eq!((site.read("t004.txt"), site.calls("planner").len()), ("t002\nt003-a\nt003-b\n".into(), 1));
        assert!(site.prompt("executor.t004.1").contains("Write last\n\nJoin them."));
        assert!(site.prompt("planner.t003.1").contains("Add this and add that"));
        site.pack("task show app/t002").ok().says("`check` passed").says("It is there, says the executor: ran it");
        assert_eq!(site.pack("plan list").json().as_array().unwrap().len(), 1);
        site.crew(RUN).exits(3);
        site.assert_tidy(&[]);
    }
}

#[test]
fn jobs_is_how_many_are_claimed_and_built_at_once() {
    let site = planned(&["One", "Two", "Three", "Four", "Five"]);
    site.on("executor", "touch \"$CREW/in-$slice\"; await go; usual");
    let lead = site.spawn(&format!("{RUN} --jobs 4"));
    for number in 1..=4 {
        site.await_file(&format!("in-t00{number}"));
    }
    assert_eq!(statuses(&site), ["in_progress", "in_progress", "in_progress", "in_progress", "pending"]);
    site.crew("stop").ok();
    lead.wait_with_output().unwrap();
    assert_eq!(site.refs("task ready").len(), 5, "a run that is stopped gives its tasks back");
    site.write("@/crew/go", "");
    site.crew("resume").args([text(&site.last_run()["id"])]).ok();
    assert_eq!(statuses(&site), ["completed"; 5]);
}

#[test]
fn one_task_can_be_named_and_next_falls_back_to_the_ready_ones() {
    let site = planned(&["One", "Two", "Three --parent t002"]);
    site.crew("--from nothing").refused("not-found");
    site.crew("--from app/t002 --local").ok().says("1 task");
    assert_eq!(statuses(&site), ["pending", "completed", "completed"]);
    site.crew("next --local").ok().says("✓ The tasks of app");
    site.crew("next --local").ok().prints("backlog empty");
}

#[test]
fn a_question_waits_in_the_inbox_and_a_limit_leaves_the_rest_unclaimed() {
    let site = planned(&["One", "Two --depends-on t001", "Three", "Four"]);
    site.on("executor.t001", "if grep -q Tabs \"$prompt\"; then usual; else report blocked 'Which?'; fi");
    site.crew(&format!("{RUN} --jobs 1 --max-calls 1")).fails().says("with a higher --max-calls");
    assert_eq!(statuses(&site), ["needs_guidance", "pending", "pending", "pending"]);
    site.pack("task inbox").ok().says("Which?");
    site.pack("task answer t001 Tabs").ok();
    site.crew("resume --max-calls 20").ok();
    assert_eq!(statuses(&site), ["completed"; 4]);
    site.assert_tidy(&[]);
}

#[test]
fn a_task_that_is_taken_off_the_crew_meanwhile_is_not_merged() {
    for (change, status) in
        [("--assignee ann", "in_progress"), ("--status cancelled", "cancelled"), ("--status blocked", "blocked")]
    {
        let site = planned(&["One"]);
        site.on("executor", &format!("'{PACK}' task update app/t001 {change} --force >&2; usual"));
        site.crew(RUN).fails().says(&format!("its task t001 is {status}, by "));
        assert_eq!((site.has("t001.txt"), statuses(&site)), (false, vec![status.to_owned()]));
    }
}

#[test]
fn a_stopped_run_leaves_the_task_that_another_crew_has_since() {
    let site = planned(&["One"]);
    site.on("executor", "case $n in 1) exit 1;; 2) exit 1;; *) report blocked 'Which?';; esac");
    let first = text(&site.crew(&format!("{RUN} --json")).fails().json()["run"]["id"]);
    site.crew("stop").ok();
    site.crew(RUN).fails().says("Which?");
    site.crew(&format!("resume {first}")).fails().says("its task t001 is needs_guidance, by crew-");
    assert_eq!(site.calls("executor").len(), 3);
}

#[test]
fn an_escalated_task_takes_an_answer_and_once_merged_lets_the_next_one_merge() {
    let site = planned(&["One", "Two --depends-on t001"]);
    site.on("executor.t001", "echo $n > Dockerfile; report");
    site.crew(RUN).ok().says("⚑ escalated");
    site.pack("task answer t001 Again").ok();
    site.crew("resume").ok().says("⚑ escalated");
    site.here(&format!("merge -q {}", text(&site.last_run()["slices"][0]["branch"])));
    site.pack("task done t001").ok();
    site.crew("resume").ok();
    assert_eq!((site.read("Dockerfile"), site.has("t002.txt")), ("2\n".into(), true));
}

#[test]
fn pushed_work_reaches_the_tasks_that_build_on_it_through_parents() {
    let site =
        planned(&["Epic", "Part --parent t001", "Next --depends-on t001 --done-when Works", "Step --parent t003"]);
    site.forge("push", "pass");
    site.on("executor.t003", "cat t002.txt t004.txt > t003.txt && report");
    site.on("executor.t004", "cat t002.txt > t004.txt && report");
    site.crew("--from app/t001").ok();
    site.crew("--from app").ok();
    assert_eq!(statuses(&site), ["completed"; 4]);
}

#[test]
fn pushed_work_reaches_a_task_through_a_parent_in_another_plan() {
    let site = Site::new();
    site.pack("plan create --title lib").ok();
    for task in ["Epic", "Part --parent t001"] {
        site.pack(&format!("task add {task} --plan lib")).ok();
    }
    add_plan(&site, "", &["Next --plan app --depends-on lib/t001"]);
    site.forge("push", "pass");
    site.crew("--from lib").ok();
    site.on("executor", "cat t002.txt > next.txt && report");
    site.crew("--from app").ok();
    assert_eq!(statuses(&site), ["completed"]);
}

#[test]
fn a_later_run_builds_on_the_pull_request_of_an_earlier_one() {
    let site = planned(&["One", "Two --depends-on t001"]);
    site.forge("pr", "pass");
    site.crew("--from app/t001").ok().says("PR #1 ready");
    let first = text(&site.last_run()["slices"][0]["branch"]);
    site.here(&format!("branch -D {first}"));
    site.on("executor", "cat t001.txt > t002.txt && report");
    site.crew("--from app").ok().says("PR #2 ready");
    assert!(site.lines("requests", "")[1].starts_with(&first));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn two_crews_in_two_clones_build_one_plan_and_no_task_twice() {
    let (site, server) = (Site::new(), Postgres::start());
    site.forge("pr", "pass");
    let other = site.path("@/elsewhere/app");
    site.git(&site.root, "clone -q --branch main crew/origin.git elsewhere/app");
    for clone in [&site.project, &other] {
        site.pack("plan connect --project app").args([server.url()]).at(clone).ok();
    }
    let task = |number: u32| if number > 4 { format!("Write --depends-on t00{}", number - 4) } else { "Write".into() };
    add_plan(&site, "", &(1..=12).map(task).collect::<Vec<_>>().iter().map(String::as_str).collect::<Vec<_>>());
    // Each task needs the file of the one that it depends on, whichever clone has built that.
    let needs = r#"number=$((10#${slice#t})); [ $number -le 4 ] || cat t00$((number - 4)).txt >&2 || exit 1"#;
    site.on("executor", &format!("touch \"$CREW/in-$slice\"; await in-t004; {needs}; usual"));
    let runs = std::thread::scope(|scope| {
        let crews = [&site.project, &other]
            .map(|clone| site.crew("--from app --jobs 2").at(clone))
            .map(|run| scope.spawn(|| run.json()));
        crews.map(|crew| crew.join().unwrap())
    });
    assert!(runs.iter().all(|run| run["run"]["slices"].as_array().unwrap().len() >= 2), "{runs:?}");
    assert_eq!(statuses(&site), ["completed"; 12]);
    let mut built = site.lines("finished", "executor");
    built.sort();
    assert_eq!(built, (1..=12).map(|number| format!("executor.t{number:03}")).collect::<Vec<_>>());
}
