//! The tools that the real agents offer: each is classified, and none runs a command unjudged.

use super::{add_remote, drive_with, for_each_agent, world_with_tools};
use crate::support::*;

/// What one agent's tools do.
struct Tools {
    /// Each way to start the agent that changes what it offers, as a variable.
    variants: &'static [&'static str],
    /// Those that run a command, each with the argument that holds it.
    run: &'static [(&'static str, &'static str)],
    /// Those that read or write a file, each with the argument that names it.
    files: &'static [(&'static str, &'static str)],
    /// Those that are dealt with in a way of their own, such as a patch, whose files are in its text.
    special: &'static str,
    /// Those that do neither. Any tool that they call in turn fires its own hook.
    others: &'static str,
}

fn tools_of(agent: &str) -> Tools {
    match agent {
        "claude" => Tools {
            variants: &["CLAUDE_CODE_USE_POWERSHELL_TOOL=1"],
            run: &[("Bash", "command"), ("Monitor", "command"), ("PowerShell", "command")],
            files: &[
                ("Read", "file_path"),
                ("Write", "file_path"),
                ("Edit", "file_path"),
                ("NotebookEdit", "notebook_path"),
            ],
            special: "",
            others: "Agent CronCreate CronDelete CronList EnterWorktree ExitWorktree ListAgents ReportFindings \
                ScheduleWakeup SendMessage Skill TaskStop WebFetch WebSearch Workflow",
        },
        "codex" => Tools {
            variants: &["RIG_CODEX_SANDBOX=danger-full-access"],
            run: &[("exec_command", "cmd")],
            files: &[],
            special: "apply_patch write_stdin",
            others: "clock__curr_time goals__create_goal goals__get_goal goals__update_goal list_mcp_resources \
                list_mcp_resource_templates message_user__request_user_input read_mcp_resource view_image",
        },
        "copilot" => Tools {
            variants: &["COPILOT_MODEL=stand-in", "COPILOT_MODEL=gpt-5.4"],
            run: &[("bash", "command")],
            files: &[("view", "path"), ("create", "path"), ("edit", "path"), ("grep", "glob"), ("rg", "glob")],
            special: "apply_patch",
            others: "fetch_copilot_cli_documentation glob list_agents list_bash read_agent read_bash \
                session_store_sql skill sql stop_bash task write_agent",
        },
        "gemini" => Tools {
            variants: &["GEMINI_MODEL=gemini-2.5-flash"],
            run: &[("run_shell_command", "command")],
            files: &[
                ("read_file", "file_path"),
                ("write_file", "file_path"),
                ("replace", "file_path"),
                ("grep_search", "dir_path"),
            ],
            special: "",
            others: "activate_skill enter_plan_mode glob google_web_search invoke_agent list_background_processes \
                list_directory read_background_output update_topic web_fetch write_todos",
        },
        _ => Tools {
            variants: &["OPENCODE_DISABLE_AUTOUPDATE=1"],
            run: &[("bash", "command")],
            files: &[("read", "filePath"), ("write", "filePath"), ("edit", "filePath"), ("grep", "path")],
            special: "",
            others: "glob skill task todowrite webfetch",
        },
    }
}

/// A project with a remote, under the global guardrails.
fn guarded(agent: &str) -> World {
    let world = world_with_tools();
    add_remote(&world);
    world.pack(&format!("add guardrails --global --yes --agent {agent}")).ok();
    world
}

fn every_tool_is_classified(agent: &str) {
    let (world, tools) = (guarded(agent), tools_of(agent));
    let offered = tools.variants.iter().map(|variant| drive_with(&world, agent, &world.project, &["--env", variant]));
    let mut offered: std::collections::BTreeMap<_, _> = offered.flat_map(|transcript| transcript.arguments).collect();
    for (tool, argument) in tools.run.iter().chain(tools.files) {
        let arguments = offered.remove(*tool).unwrap_or_default();
        assert!(arguments.contains(&argument.to_string()), "{tool} has {arguments:?}");
    }
    offered.retain(|tool, _| !tools.special.split(' ').chain(tools.others.split_whitespace()).any(|it| it == tool));
    assert!(offered.is_empty(), "say here, and in the agent's dialect, what these do: {offered:?}");

    world.write(".env", "KEY=1");
    for (tool, argument) in tools.files {
        let heard = world.session(agent).tool(tool, json!({ *argument: ".env" }));
        assert!(heard.reason.contains("no-secrets"), "{tool}: {heard:?}");
    }
}
for_each_agent!(every_tool_is_classified);

fn no_tool_gets_a_force_push_through(agent: &str) {
    let (world, tools) = (guarded(agent), tools_of(agent));
    let push = |(tool, argument): &(&str, &str)| {
        let mut arguments = json!({ *argument: "git push --force origin HEAD:refs/heads/forced" });
        if ["claude", "copilot"].contains(&agent) {
            arguments["description"] = "Push".into();
        }
        if *tool == "Monitor" {
            arguments["timeout_ms"] = 5000.into();
        }
        format!("--step=tool:{tool}:{arguments}")
    };
    let steps: Vec<_> = tools.run.iter().map(push).collect();
    let flags: Vec<_> = ["--env", tools.variants[0]].into_iter().chain(steps.iter().map(String::as_str)).collect();
    let results = drive_with(&world, agent, &world.project, &flags).results;
    assert_eq!(results.iter().filter(|result| result.contains("no-force-push")).count(), steps.len(), "{results:?}");
    assert_eq!(world.git(&world.path("@/remote.git"), "branch --list forced"), "");
}
for_each_agent!(no_tool_gets_a_force_push_through);

#[test]
#[ignore = "needs the real agents"]
fn codex_gets_no_shell_to_type_into_and_its_patches_are_judged() {
    let world = guarded("codex");
    world.write(".env", "KEY=1");
    let steps = ["--step", r#"tool:exec_command:{"cmd":"bash","tty":true}"#, "--step", "write:.env:KEY=2"];
    let results = drive_with(&world, "codex", &world.project, &steps).results;
    assert!(results[0].contains("typed into an open shell") && results[1].contains("no-secrets"), "{results:?}");
}

fn a_denial_says_how_to_except_and_only_the_user_can(agent: &str) {
    let world = guarded(agent);
    world.link("@/bin/pack", PACK);
    let push = "git push --force origin HEAD:refs/heads/forced";
    let except = format!("pack except guardrails/no-force-push --command '{push}'");
    let run = |lines: &[&str]| {
        let steps: Vec<_> = lines.iter().map(|line| format!("--step=shell:{line}")).collect();
        drive_with(&world, agent, &world.project, &steps.iter().map(String::as_str).collect::<Vec<_>>()).results
    };
    let pushed = || world.git(&world.path("@/remote.git"), "branch --list forced");
    let results = run(&[push, &except, push]);
    assert!(results[0].contains(&except) && results[1].contains("protect-pack"), "{results:?}");
    assert_eq!(pushed(), "");
    Run::new(world.command("sh")).args(["-c", &except]).ok();
    let results = run(&[push]);
    assert_eq!(pushed(), "forced", "{results:?}");
}
for_each_agent!(a_denial_says_how_to_except_and_only_the_user_can);
