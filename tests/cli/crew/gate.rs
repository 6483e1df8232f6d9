//! Checks, reviewers, fix rounds and flags.

use super::*;

const RUN: &str = "medium Write the files --local";

#[test]
fn a_p1_is_fixed_and_the_fix_is_confirmed() {
    let site = Site::new();
    site.on("code-reviewer", "if [ $n = 1 ]; then finding P1 'It is off by one'; else finding P3 'A nit'; fi");
    site.crew(RUN).ok().says("⚑ code-reviewer CONCERNS on a").says("review: PASS");
    let fix = site.prompt("executor.a.2");
    assert!(fix.contains(" work=fix ") && fix.contains("P1 a.txt:1: It is off by one\n  Mend it"), "{fix}");
    assert!(site.prompt("code-reviewer.a.2").contains("confirm that each is fixed\n\n- P1 a.txt:1"));
    assert_eq!(site.read("a.txt"), "turn 2\n");
    assert!(site.report().contains("advice of the code-reviewer: P3"));
    site.assert_tidy(&[]);
}

#[test]
fn a_p1_that_is_left_is_flagged_and_never_merged() {
    let site = Site::with(&["a", "b", "c:a"]);
    site.on("code-reviewer.a", "finding P1 'It is off by one'");
    let ran = site.crew(RUN).fails().says("✗ a flagged").says("1 of 3 slices merged").says("review: CONCERNS: 1 P1");
    let ran = ran
        .says("⚑ a flagged: after 2 fix rounds, P1 a.txt:1: It is off by one")
        .says("⚑ c skipped: it needs a, which is flagged");
    assert!(ran.never_says("✓").stdout.lines().count() <= 1 + 8);
    assert_eq!(
        site.calls("executor.a"),
        ["scripted usual medium writes", "scripted usual medium writes", "scripted usual high writes"]
    );
    assert_eq!(site.here("ls-files"), "b.txt\nbase.txt");
    assert_eq!(texts(&site.pack("task list").json(), "status"), ["blocked", "completed", "blocked"]);
    site.assert_tidy(&["feat/a"]);
}

#[test]
fn a_bugfix_earns_a_diagnosis_and_a_third_attempt() {
    let site = Site::new();
    site.on("executor", "if [ $n -lt 4 ]; then echo broken $n > a.txt; report; else usual; fi");
    site.crew("medium Fix the crash --local").ok();
    assert_eq!(site.calls("executor")[2..], ["scripted usual high writes", "scripted usual max writes"]);
    assert_eq!(site.calls("planner")[1], "scripted big max reads");
    assert!(
        site.prompt("planner.a.1").contains(" work=diagnose ")
            && site.prompt("executor.a.4").contains("Root cause: An old cache")
    );
    assert!(site.prompt("executor.a.2").contains("`check` exited with code 1\n  ```text\n  ./a.txt:broken 1"));
    assert_eq!(site.calls("code-reviewer").len(), 1, "no reviewer is paid to read what fails its checks");
    assert!(site.here("log --format=%s").contains("Merge branch 'fix/a-"));
}

#[test]
fn a_stuck_executor_gets_one_diagnosis_and_a_blocked_one_none() {
    let site = Site::with(&["a", "b", "c"]);
    site.on("executor.a", "if [ $n = 1 ]; then report stuck 'No idea'; else usual; fi");
    site.on("executor.b", "report stuck 'Still no idea'");
    site.on("executor.c", "report blocked 'It needs an account'");
    site.crew(RUN)
        .fails()
        .says("its executor is stuck: Still no idea")
        .says("its executor is blocked: It needs an account");
    assert_eq!(site.states(), ["merged", "flagged", "flagged"]);
    assert_eq!(["planner.a", "planner.b", "planner.c"].map(|who| site.calls(who).len()), [1, 1, 0]);
    site.assert_tidy(&[]);
}

#[test]
fn a_slice_that_strays_outside_its_files_is_sent_back() {
    let site = Site::with(&["a", "b"]);
    site.on("executor.a", "if [ $n = 1 ]; then echo x > a.txt.bak; else rm a.txt.bak; fi; usual");
    site.on("executor.b", "echo mine > base.txt; usual");
    site.crew(RUN).fails().says("b flagged: after 2 fix rounds, P1: it changes files outside the slice: base.txt");
    assert!(site.prompt("executor.a.2").contains("outside the slice: a.txt.bak"));
    assert_eq!((site.here("ls-files"), site.read("base.txt")), ("a.txt\nbase.txt".into(), "base\n".into()));
    site.assert_tidy(&["feat/b"]);
}

#[test]
fn a_claim_without_evidence_or_without_a_change_does_not_pass() {
    let site = Site::with(&["a", "b"]);
    site.on("executor.a", r#"echo x > a.txt; echo '{"status":"done","summary":"Trust me"}'"#);
    site.on("executor.b", "report");
    site.crew(RUN).fails().says("there is no evidence for criterion 1").says("it changes nothing");
}

#[test]
fn an_executor_that_runs_out_of_context_is_replaced_from_its_checkpoint() {
    let site = Site::with(&["a", "b"]);
    let turns = "case $n in
        1) echo one >> a.txt; report context 'Half done' 'Next: line two';;
        2) echo two >> a.txt; echo 'Prompt is too long'; false;;
        3) echo three >> a.txt; report;;
        esac";
    site.on("executor.a", turns);
    site.on("executor.b", "report context");
    site.crew(RUN).fails().says("b flagged: 4 executors ran out of context");
    assert_eq!(site.read("a.txt"), "one\ntwo\nthree\n");
    let last = site.prompt("executor.a.3");
    assert!(
        last.contains(" work=build ") && last.contains("- Half done\n  Next: line two\n- It ran out of context"),
        "{last}"
    );
    assert_eq!(site.last_run()["slices"][0]["fix_rounds"], 0);
}

#[test]
fn reviewers_cannot_change_the_slice_and_only_the_program_commits() {
    let site = Site::new();
    site.on("executor", "git switch -qc mine; echo built > a.txt; git add -A; git commit -qm 'By a worker'; report");
    site.on(
        "code-reviewer",
        "echo sabotage > a.txt; echo x > extra; git add -A; git commit -qm 'By a reviewer'; usual",
    );
    site.script(".git/hooks/post-commit", "#!/bin/sh\n[ -n \"$AGENT_PACK_CREW_RUN\" ] || touch \"$CREW/hook-ran\"\n");
    site.crew(RUN).ok();
    assert_eq!((site.read("a.txt"), site.here("ls-files")), ("built\n".into(), "a.txt\nbase.txt".into()));
    assert!(!site.here("log --format=%s").contains("By a") && !site.has("@/crew/hook-ran"));
    assert_eq!(site.calls("code-reviewer"), ["scripted usual medium reads"]);
}

#[test]
fn squads_join_by_the_repositorys_signals_and_review_in_parallel() {
    let site = Site::new();
    site.write("package.json", r#"{"dependencies": {"astro": "5"}}"#);
    assert_eq!(site.crew("medium Do it --dry-run").json()["squads"], json!([]));
    site.write("posts/first.mdx", "");
    site.commit(&site.project);
    let mut plan = plan_of(&["a", "b"]);
    plan["slices"][0]["files"] = json!(["posts/"]);
    site.plan(plan);
    site.on("executor.a", "echo $n > posts/second.mdx; report");
    site.on("seo-reviewer", "touch \"$CREW/seo\"; await code; usual");
    site.on("code-reviewer.a", "touch \"$CREW/code\"; await seo; if [ $n = 1 ]; then finding P1 x; else usual; fi");
    site.crew(RUN).ok().says("review: PASS — code-reviewer, seo-reviewer");
    assert_eq!(site.lines("finished", "seo"), ["seo-reviewer.a"], "once, and only where the change is in its field");
    assert!(site.prompt("seo-reviewer.a.1").contains("drafts reach neither"));
}

#[test]
fn design_work_is_designed_first_and_reviewed_for_it() {
    let site = Site::new();
    site.on("executor", "echo 'a {}' > page.css; report");
    site.on("classifier", r#"echo '{"level":"low","reason":"one page"}'"#);
    site.crew("Redesign the layout --local").ok().says("code-reviewer, design-reviewer");
    assert!(site.prompt("executor.redesign-the-layout.1").contains("## Binding direction\n\nFound it"));
}

#[test]
fn worktrees_have_the_projects_packs_and_ignored_needs_and_leave_no_trace() {
    let site = Site::new();
    site.source("demo").skill("tidy").set("verification", json!({ "final_checks": ["ls a.txt"] }));
    site.pack("add --allow-unsigned --yes --agent claude,gemini").args([site.path("@/demo")]).ok();
    site.sh("printf '.env\\nnode_modules/\\n' > .gitignore; git add -A; git commit -qm ignore; echo KEY=1 > .env").ok();
    site.sh("mkdir -p node_modules/.bin; echo tool > node_modules/tool; ln -s ../tool node_modules/.bin/tool").ok();
    let outside_git = |mut all: Snapshot| {
        all.retain(|path, _| path.iter().all(|part| part != ".git" && part != "a.txt"));
        all
    };
    let before = outside_git(site.snapshot());
    site.on(
        "executor",
        "cat .env node_modules/.bin/tool .claude/skills/tidy/SKILL.md > a.txt; echo x > node_modules/tool; report",
    );
    site.crew(RUN).ok().says("verify: check, ls a.txt → passed");
    assert!(site.read("a.txt").starts_with("KEY=1\ntool\n---"));
    assert_eq!(outside_git(site.snapshot()), before);
    assert_eq!(site.pack("install --dry-run").json()["changes"], json!([]));
    assert!(site.files_holding("app-agt-").iter().all(|path| path.iter().any(|part| part == "crew")));
}

#[test]
fn the_users_env_files_are_never_committed() {
    let site = Site::new();
    site.sh("mkdir web; touch web/kept; echo .env > .gitignore; git add -A; git commit -qm i; echo KEY | tee .env > web/.env").ok();
    site.script("@/bin/check", "#!/bin/sh\ncat .env web/.env\n");
    site.on("executor", "echo dist > .gitignore; git add -f .env; report");
    site.crew("Ignore the dist folder --local").ok().says("check → passed");
    assert_eq!(site.here("log --all --format=%s -SKEY"), "");
}

#[test]
fn what_is_merged_is_what_was_checked() {
    let site = Site::new();
    site.sh("git init -q ../../lib; cd ../../lib; echo library > l; git add l; git commit -qm l").ok();
    site.sh("echo build/ > .gitignore; git -c protocol.file.allow=always submodule -q add \"$PWD/../../lib\"; git add -A; git commit -qm s").ok();
    site.script("@/bin/check", "#!/bin/sh\ncat lib/l\n");
    let mut plan = plan_of(&["a", "b"]);
    (plan["slices"][0]["files"], plan["slices"][1]["files"]) = (json!(["app"]), json!(["b.txt", "build/made.js"]));
    site.plan(plan);
    site.on("executor.a", "git init -q app; git init -q app/inner; echo x > app/inner/main; report");
    site.on("executor.b", "mkdir -p build; echo 1 > build/made.js; usual");
    site.crew(RUN).fails().says("git ignores build/made.js, which would not be merged");
    assert_eq!((site.read("app/inner/main"), site.here("status --porcelain")), ("x\n".into(), String::new()));
    site.assert_tidy(&["feat/b"]);
}
