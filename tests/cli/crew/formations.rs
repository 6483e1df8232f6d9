//! The gauntlet, the duel and the relay.

use super::*;

#[test]
fn risky_work_runs_the_gauntlet_whose_tests_stay() {
    let site = Site::new();
    let attack = r#"echo spoiled > a.txt; mkdir -p tests; echo case > tests/$n
        echo "{\"tests\":[\"tests/$n\"],\"broken\":[$([ $n = 1 ] && echo '"An empty name"')]}""#;
    site.on("adversary", attack);
    // The first fix weakens the test, which is noticed.
    site.on("executor", "case $n in 2) echo weaker > tests/1;; 3) echo case > tests/1;; esac; usual");
    site.crew("medium Rotate the tokens --local")
        .ok()
        .says("code-reviewer, security-reviewer · gauntlet held in round 2");
    let order: Vec<_> = site.lines("finished", "").into_iter().skip(2).take(5).collect();
    assert_eq!(order, ["executor.a", "adversary.a", "executor.a", "executor.a", "adversary.a"]);
    assert!(site.prompt("executor.a.2").contains("the adversary broke it: An empty name"));
    assert!(site.prompt("executor.a.3").contains("it changes the adversary's test tests/1"));
    assert!(site.prompt("adversary.a.1").contains(" risk=auth work=review fable=auto formation=gauntlet]"));
    let branch = text(&site.last_run()["slices"][0]["branch"]);
    assert_eq!(site.here(&format!("ls-tree -r --name-only {branch}")), "a.txt\nbase.txt\ntests/1\ntests/2");
    assert_eq!(site.here(&format!("show {branch}:a.txt")), "turn 3");
    assert_eq!(site.states(), ["escalated"]);
    site.assert_tidy(&["feat/a"]);
}

#[test]
fn a_slice_that_the_gauntlet_breaks_twice_is_flagged() {
    let site = Site::with(&["a", "b", "c"]);
    // This adversary reports nothing, but its tests fail.
    site.script("@/bin/check", "#!/bin/sh\n! grep -rs \"$(cat a.txt 2>/dev/null || echo none)\" tests\n");
    site.on("adversary.a", r#"mkdir -p tests; cp a.txt tests/$n; echo "{\"tests\":[\"tests/$n\"],\"broken\":[]}""#);
    site.on("adversary.c", r#"echo '{"tests":["c.txt"],"broken":[]}'"#);
    let ran = site.crew("medium Write the files --formation gauntlet --local").fails();
    ran.says("a flagged: still broken in the gauntlet's second round").says("`c.txt` must be a new file of yours");
    assert_eq!(site.states(), ["flagged", "merged", "halted"]);
    assert!(site.calls("code-reviewer.a").is_empty() && site.has("tests/b-1"));
}

const DUELLIST: &str =
    r#"side=${PWD##*.}; touch "$CREW/$side"; await a; await b; echo "$side $(cat "$CREW/$side.says")" > a.txt; report"#;

#[test]
fn a_duel_is_decided_by_the_checks() {
    let site = Site::new();
    site.on("executor", DUELLIST);
    site.write("@/crew/a.says", "broken");
    site.write("@/crew/b.says", "works");
    site.crew("medium Write it --formation duel --local").ok().says("duel won by B: by the checks");
    assert_eq!((site.read("a.txt"), site.calls("code-reviewer").len()), ("b works\n".into(), 1));
    let prompts = site.prompt("executor.a.1") + &site.prompt("executor.a.2");
    assert!(prompts.contains("smallest, most direct") && prompts.contains("Reshape the code"));
    site.assert_tidy(&[]);
}

#[test]
fn a_duel_that_the_checks_cannot_decide_goes_to_a_judge() {
    let site = Site::new();
    site.forge("push", "pass");
    site.on("executor", DUELLIST);
    for side in ["a", "b"] {
        site.write(&format!("@/crew/{side}.says"), "works");
    }
    site.on("code-reviewer", r#"if [ $n = 1 ]; then echo '{"winner":"A","why":"it is plainer"}'; else usual; fi"#);
    site.crew("medium Write it --formation duel").ok().says("duel won by A: it is plainer");
    assert!(["+a works", "+b works"].iter().all(|line| site.prompt("code-reviewer.a.1").contains(line)));
    assert_eq!(site.origin("log --all --format= -p -Sworks").matches("works").count(), 1, "the loser is never pushed");
    site.assert_tidy(&["feat/a"]);
}

#[test]
fn a_relay_lands_its_contract_first_and_freezes_it() {
    let site = Site::with(&["a", "b"]);
    site.crew("medium Write the files --formation relay --local")
        .fails()
        .says("a relay needs its interface under `shared`");
    let mut plan = plan_of(&["a", "b"]);
    plan["shared"] = json!({ "instructions": "Write the types.", "files": ["b0.txt"] });
    site.plan(plan);
    site.on("executor.a", "git log --format=%s main > a.txt; cat b0.txt >> a.txt; report");
    site.on("executor.b", "report contract 'The type lacks a field'");
    site.crew("resume")
        .fails()
        .says("· relay")
        .says("b flagged: it needs a shared file changed: The type lacks a field");
    assert_eq!(site.states(), ["merged", "merged", "flagged"]);
    assert!(site.read("a.txt").starts_with("Merge branch 'feat/b0-") && site.read("a.txt").ends_with("turn 1\n"));
    assert!(site.prompt("executor.a.1").contains("## Frozen shared files\n\n- b0.txt"));

    site.plan(plan_of(&["c"]));
    site.crew("medium Write it --formation relay --local").ok().says("the relay is dropped").never_says("· relay");
}
