//! Crews of real agents, each against a stand-in model.

use super::{drive_with, for_each_agent, step_flags, world_with_tools};
use crate::support::*;

fn project() -> World {
    let world = world_with_tools();
    world.link_names();
    world.write("~/.config/agent-pack/config.toml", "[verification]\ncommand = \"ls\"\n");
    world.commit(&world.project);
    world
}

/// The step with which a model gives `agent` its answer: as structured output where that is a tool, or else among prose.
fn answering(agent: &str, answer: &Value) -> String {
    if agent != "claude" {
        return format!("say:Here it is:\n```\n{answer}\n```\nThat is all.");
    }
    format!("tool:StructuredOutput:{answer}")
}

/// `builder` is the executor, and the next agent plans and reviews, so each has both parts.
fn two_slices_are_built_by_one_agent_and_reviewed_by_another(builder: &str) {
    let ring = ["claude", "codex", "copilot", "gemini", "opencode", "claude"];
    let reviewer = ring.windows(2).find(|pair| pair[0] == builder).unwrap()[1];
    let world = project();
    world.source("demo").skill("house-style");
    world.pack(&format!("add @/demo crew --allow-unsigned --yes --agent {builder},{reviewer}")).ok();
    let roles = format!("[crew.roles]\ndefault.agent = \"{reviewer}\"\nexecutor.agent = \"{builder}\"\n");
    world.write("~/.config/agent-pack/config.toml", world.read("~/.config/agent-pack/config.toml") + &roles);
    world.write("~/.agentille/profile.json", r#"{"neverDo": ["Use the word synergy"]}"#);

    let slice = |id: &str| json!({ "id": id, "title": id, "instructions": "Write it.", "files": [format!("{id}.txt")], "depends_on": [], "acceptance": [1] });
    let plan = json!({ "goal": "Two files", "acceptance": ["They exist"], "assumptions": [], "context": "", "shared": null, "slices": [slice("one"), slice("two")] });
    let plan = json!({ "plan": plan, "questions": [], "scouts": [] });
    let evidence = json!([{ "criterion": 1, "met": true, "evidence": "ls" }]);
    let report =
        json!({ "status": "done", "summary": "Wrote it", "evidence": evidence, "checkpoint": "", "subject": null });
    let passed = json!({ "findings": [], "escalate": null });
    let reviewing = [plan, json!({ "verdict": "approve", "reasons": [] }), passed.clone(), passed]
        .map(|answer| answering(reviewer, &answer));
    let building = [
        "shell:echo built > one.txt".into(),
        answering(builder, &report),
        "write:./two.txt:built".into(),
        answering(builder, &report),
    ];

    let (home, folder) = (world.home.to_str().unwrap(), world.project.to_str().unwrap());
    let inner = [super::DRIVE, builder, "--nested", "--timeout", "200", "--home", home, "--project", folder];
    // At the low level one executor works at a time, so the script's steps reach the right slice.
    let command = ["--through", "pack", "crew", "low Write one and write two", "--local"];
    let flags = [&step_flags(&reviewing)[..], &["--through"], &inner, &step_flags(&building), &command].concat();
    let reviewed = drive_with(&world, reviewer, &world.project, &flags);
    let built: super::Transcript = serde_json::from_str(&reviewed.stdout).unwrap();

    let card: Vec<_> = built.stdout.lines().collect();
    assert!(
        card[1].starts_with("✓ Two files  ·  low  ·  2 files  ·  merged into main"),
        "{card:#?} {:?}",
        built.results
    );
    assert_eq!((built.exit, &card[2..4]), (Some(0), &["verify: ls → passed", "review: PASS — code-reviewer"][..]));
    assert_eq!(world.git(&world.project, "rev-list --first-parent --merges --count main"), "2");
    assert_eq!(world.git(&world.project, "ls-files"), "one.txt\ntwo.txt");
    assert_eq!(world.git(&world.project, "status --porcelain --branch"), "## main");
    assert_eq!(world.project.parent().unwrap().read_dir().unwrap().count(), 1);
    for (seen, told) in [(&built.seen, "You are an executor"), (&reviewed.seen, "+built")] {
        assert!(
            seen.contains(told) && seen.contains("Avoid: Use the word synergy.") && !seen.contains("[agt re-entry]")
        );
    }
    assert!(built.seen.contains("house-style"), "the project's packs are wired into the worktree");
    assert!(builder != "codex" || built.seen.contains("json_schema"), "its model is held to the schema");
    world.pack("crew log one").ok().says("echo built > one.txt").never_says("You are an executor");
    assert!(world.pack("crew status").json()["runs"][0]["usage"]["input_tokens"].as_u64() > Some(0));
}
for_each_agent!(two_slices_are_built_by_one_agent_and_reviewed_by_another);

fn a_reviewer_is_not_let_write(agent: &str) {
    for step in ["shell:touch spoiled", "write:./spoiled:x"] {
        is_refused(agent, step);
    }
}

fn is_refused(agent: &str, step: &str) {
    let world = project();
    world.write(".to-review", "A change.\n");
    // The worktree is put back afterwards, so a check of its files would prove nothing. This looks while it runs.
    let real = format!("{}/bin/{agent}", tools_folder().display());
    world.script(&format!("@/watched/{agent}"), &format!("#!/bin/sh\n'{real}' \"$@\"\nls >> \"$HOME/seen\"\n"));
    let path = format!("PATH={}:{}", world.path("@/watched").display(), world.env["PATH"]);
    let flags =
        ["--env", &path, "--step", step, "--through", "pack", "crew", "review", "--agent", agent, "--max-calls", "1"];
    let ran = drive_with(&world, agent, &world.project, &flags);
    assert_eq!((ran.results.len(), world.read("~/seen")), (1, String::new()), "{:?}", ran.results);
}
for_each_agent!(a_reviewer_is_not_let_write);

/// Runs a review while the model answers with `status`, until the crew has reported that.
fn refused(agent: &str, status: u16) -> (World, super::Transcript) {
    let world = project();
    world.write(".to-review", "A change.\n");
    world.write("~/refuse", status.to_string());
    let (file, step) = (world.path("~/refuse"), answering(agent, &json!({ "findings": [], "escalate": null })));
    let mut flags = vec!["--refuse", file.to_str().unwrap(), "--step", &step];
    if status == 429 {
        // Left alone, these two retry for minutes before they give up.
        flags.extend(["--env", "CLAUDE_CODE_MAX_RETRIES=1"]);
        world.write("~/.gemini/settings.json", r#"{"general": {"maxAttempts": 1}}"#);
    }
    let script = format!(
        "pack crew review --agent {agent} 2>&1 | while read -r line; do echo \"$line\"; case $line in *'workers wait'*) rm -f ~/refuse;; esac; done"
    );
    let ran = drive_with(&world, agent, &world.project, &[&flags[..], &["--through", "sh", "-c", &script]].concat());
    (world, ran)
}

fn a_rate_limit_is_waited_out(agent: &str) {
    let said = refused(agent, 429).1.stdout;
    assert!(said.contains(&format!("note: {agent} was rate limited")) && said.contains("review: PASS"), "{said}");
}
for_each_agent!(a_rate_limit_is_waited_out);

fn a_bad_login_stops_the_run_at_the_first_call(agent: &str) {
    let (world, ran) = refused(agent, 401);
    assert!(ran.stdout.contains(&format!("Next: log in to {agent}, then pack crew resume")), "{}", ran.stdout);
    assert_eq!(world.pack("crew status").json()["runs"][0]["calls"], 1);
}
for_each_agent!(a_bad_login_stops_the_run_at_the_first_call);

#[test]
#[ignore = "needs the real agents"]
fn an_agent_with_no_login_is_found_before_the_run() {
    let world = project();
    for agent in ["claude", "codex"] {
        world
            .pack(&format!("crew Fix it --agent {agent}"))
            .refused("needs-login")
            .says(&format!("{agent} is not logged in"));
    }
    world.pack("crew status").ok().prints("This project has had no run.");
}

const TYPING_INTO_COPILOT: &str = r#"export TMUX_TMPDIR="$HOME" TERM=xterm
    shows() { for _ in $(seq 600); do tmux capture-pane -p | grep -q "$1" && return; sleep 0.1; done; }
    tmux new -d -x 150 -y 50 copilot --allow-all --no-auto-update
    shows 'commands'; tmux send '/agt tidy'; shows '/agt tidy'; sleep 1; tmux send Enter; shows 'Done\.'; tmux kill-server"#;

fn agt_is_there_to_be_typed_and_a_session_hears_of_an_open_run(agent: &str) {
    let world = project();
    world.pack(&format!("add crew --yes --agent {agent}")).ok();
    world.script("@/failing/claude", "#!/bin/sh\nexit 1\n");
    world
        .pack("crew Fix it --agent claude")
        .env("PATH", format!("{}:{}", world.path("@/failing").display(), world.env["PATH"]))
        .fails();
    let untyped = drive_with(&world, agent, &world.project, &[]).seen;
    assert!(untyped.contains("[agt re-entry] run ") && untyped.contains("fix-it  halted"), "{untyped}");
    assert!(
        !untyped.contains("or alone if it is small") && !untyped.contains("agt/SKILL.md"),
        "the model is not offered /agt"
    );
    let typed = match agent {
        "opencode" => ["--through", "opencode", "run", "--command", "agt", "tidy"].to_vec(),
        // Only its interactive mode takes a skill as a command.
        "copilot" => vec!["--through", "sh", "-c", TYPING_INTO_COPILOT],
        "codex" => vec!["--prompt", "$agt tidy"],
        _ => vec!["--prompt", "/agt tidy"],
    };
    let seen = drive_with(&world, agent, &world.project, &typed).seen;
    assert!(seen.contains("pack crew --dry-run ARGS"), "{}", &seen[seen.len().saturating_sub(3000)..]);
}
for_each_agent!(agt_is_there_to_be_typed_and_a_session_hears_of_an_open_run);
