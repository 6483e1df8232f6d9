//! The task list in the real agents.

use super::{drive, drive_with, for_each_agent, step_flags, world_with_tools};
use crate::support::*;

fn with_a_plan(agents: &str) -> World {
    let world = world_with_tools();
    world.link_names();
    world.commit(&world.project);
    world.pack(&format!("add tasks --yes --agent {agents}")).ok().never_says("skipped");
    world
        .sh("pack plan create --title 'CSV export' --name csv; pack task add 'Write the rows'; pack task add 'Quote the commas'")
        .ok();
    world
}

/// `agent` takes over from the one before it, so each has both parts.
fn another_agent_in_another_worktree_goes_on(agent: &str) {
    let ring = ["claude", "codex", "copilot", "gemini", "opencode", "claude"];
    let first = ring.windows(2).find(|pair| pair[1] == agent).unwrap()[0];
    let world = with_a_plan(&format!("{first},{agent}"));
    let claimed = drive(&world, first, &world.project, &[r#"mcp:task_claim:{"assignee":"early"}"#, "say:Out of time."]);
    assert!(claimed.results[0].contains("Write the rows"), "{:?}", claimed.results);

    world.git(&world.project, "worktree add -q ../second");
    let second = world.path("../second").canonicalize().unwrap();
    world.pack("install").at(&second).ok();
    let steps = ["mcp:task_claim:{}", r#"mcp:task_done:{"task":"csv/t002","note":"Quoted."}"#];
    let went_on = drive(&world, agent, &second, &steps);
    for shown in [
        "Open plan csv (CSV export): 0/2 tasks completed, 1 in progress.",
        "Claimed: csv/t001 - Write the rows (held by early)",
        "Ready: csv/t002 - Quote the commas",
        // Codex shows a skill's path, and no description.
        if agent == "codex" { "tasks/SKILL.md" } else { "Track work on the project" },
    ] {
        assert!(went_on.seen.contains(shown), "{shown}: {:?}", went_on.results);
    }
    let tasks = world.pack("task list").json();
    assert_eq!(texts(&tasks, "status"), ["in_progress", "completed"], "{:?}", went_on.results);
    assert_eq!((&tasks[1]["worktree_dir"], &tasks[1]["notes"]), (&json!(second), &json!("Quoted.")));
}
for_each_agent!(another_agent_in_another_worktree_goes_on);

fn a_built_in_profile_drives_it_through_a_plan(agent: &str) {
    let world = with_a_plan(agent);
    // It stops halfway, and is started again.
    let steps =
        ["shell:pack brief && pack task done t001 --note one", "say:Enough.", "shell:pack task done t002 --note two"];
    let flags = step_flags(&steps);
    let command = ["--through", "pack", "run", "--run-agent", agent, "--json"];
    let ran = drive_with(&world, agent, &world.project, &[&flags[..], &command].concat());
    let result: Value = serde_json::from_str(&ran.stdout).unwrap();
    assert_eq!((ran.exit, &result["outcome"]), (Some(0), &json!({ "status": "completed", "attempts": 2 })), "{ran:?}");
    assert!(ran.seen.contains("- t002 [pending] Quote the commas"));
    assert!(text(&result["runs"][0]["stdout"]).contains("Enough."));
}
for_each_agent!(a_built_in_profile_drives_it_through_a_plan);

#[test]
#[ignore = "needs the real agents"]
fn it_all_works_under_codexs_sandbox() {
    let world = with_a_plan("codex");
    world.plan("files", "local", "tasks: [{ id: a }]");
    // The sandbox lets the shell write to temporary folders, which is where this world is.
    let no_tmp = "[sandbox_workspace_write]\nexclude_slash_tmp = true\nexclude_tmpdir_env_var = true\n";
    world.write("~/.codex/config.toml", world.read("~/.codex/config.toml") + no_tmp);
    let steps = [
        "shell:touch .git/x; touch ~/.cache/x; pack task claim --plan csv",
        r#"mcp:task_claim:{"plan":"csv"}"#,
        r#"mcp:task_done:{"task":"csv/t001"}"#,
        "shell:pack task list --plan csv",
        "shell:pack task done local/t001",
    ];
    let flags = [step_flags(&steps), vec!["--env", "RIG_CODEX_SANDBOX=workspace-write"]].concat();
    let ran = drive_with(&world, "codex", &world.project, &flags);
    assert!(!world.has(".git/x") && !world.has("~/.cache/x"), "the sandbox is on");
    let expected =
        ["use the task tools over MCP", "in_progress", "[completed] csv/t001", "[completed] t001", "1/1 completed"];
    assert!(ran.results.iter().zip(expected).all(|(result, text)| result.contains(text)), "{:#?}", ran.results);
    assert!(ran.results.len() == 5 && ran.seen.contains("Ready: csv/t001"));
}
