//! Who fills each role, and what the profile tells them.

use super::*;

fn assignments(site: &Site, flags: &str) -> Vec<String> {
    let shown = site.crew(&format!("medium Write it --dry-run {flags}")).json();
    let line = |assignment: &Value| {
        ["role", "agent", "model", "effort"].map(|key| assignment[key].as_str().unwrap_or("-")).join(" ")
    };
    shown["crew"].as_array().unwrap()[1..].iter().map(line).collect()
}

#[test]
fn the_config_wins_over_a_packs_roster_and_that_over_the_defaults() {
    let site = Site::new();
    for id in ["one", "two"] {
        site.agent(id);
    }
    let roster = "\u{feff}[roles]\r\nexecutor = { agent = \"one\", model = \"one-x\" }\r\nplanner.agent = \"codex\"\r\n\
        reviewer = { agent = \"two\", model = \"strong\", effort = \"low\" }\r\n[models.two]\r\nstrong = \"two-big\"\r\n";
    site.source("team").file("roster.toml", roster).set("roster", json!("roster.toml"));
    site.pack("add @/team --allow-unsigned --agent claude").ok().never_says("skipped");
    site.crew("Do it --dry-run").ok().says("the roster of team is passed over for codex: `codex` is not on PATH");
    let by_pack = [
        "planner scripted big high",
        "plan-reviewer two two-big low",
        "executor one one-x medium",
        "code-reviewer two two-big low",
    ];
    assert_eq!(assignments(&site, ""), by_pack);

    site.config("[crew.roles]\nexecutor.agent = \"two\"\nplan-reviewer.effort = \"max\"\n[crew.models.two]\nstrong = \"mine\"\n");
    assert_eq!(
        assignments(&site, "")[1..],
        ["plan-reviewer two mine max", "executor two usual medium", "code-reviewer two mine low"]
    );
    assert_eq!(
        assignments(&site, "--agent one,scripted")[2..],
        ["executor one one-x medium", "code-reviewer scripted usual medium"]
    );
    site.crew("medium Write it --local").ok();
    assert_eq!(
        [site.calls("executor"), site.calls("code-reviewer")],
        [["two usual medium writes"], ["two mine low reads"]]
    );
}

#[test]
fn with_no_roster_the_first_agent_installed_fills_every_role() {
    let site = Site::new();
    std::fs::remove_file(site.path("@/bin/scripted-worker")).unwrap();
    site.crew("Fix it").refused("program-missing").says("install one of claude, codex");
    site.script("@/bin/gemini", "#!/bin/sh\n");
    assert_eq!(assignments(&site, "")[2], "executor gemini - -");
    site.script("@/bin/claude", "#!/bin/sh\n");
    assert_eq!(
        assignments(&site, "--fable")[..3],
        ["planner claude fable high", "plan-reviewer claude sonnet medium", "executor claude sonnet medium"]
    );
}

#[test]
fn a_bad_roster_is_refused_with_its_line() {
    let site = Site::new();
    for (line, fault) in [
        ("executr.agent = \"x\"", "config.toml:4: `executr` is no role"),
        ("executor.model = \"--yolo\"", "config.toml:4: `--yolo` is not the name of a model"),
        ("executor.effort = \"hard\"", "config.toml:4: unknown variant `hard`"),
        ("default.model = \"tiny\"", "the executor cannot be `tiny`"),
        ("executor.agent = \"windsurf\"", "no way to run"),
    ] {
        site.config(&format!("[crew.roles]\n{line}\n"));
        let ran = site.crew("Fix it").run().says(fault);
        assert_ne!(ran.code, Some(0));
    }
    site.config("");
    site.source("team").file("roster.toml", "[roles]\n\nboss.agent = \"x\"").set("roster", json!("roster.toml"));
    site.pack("check @/team").fails().says("roster.toml:3: `boss` is no role");
    site.pack("add @/team --allow-unsigned --agent claude").ok().says("skipped");
    site.crew("Fix it --dry-run").ok().says("the roster of team is not used");
}

#[test]
fn never_do_reaches_every_worker_verbatim() {
    let site = Site::new();
    let never = ["Use `rm -rf $HOME` or \"{prompt}\"", "Touch <prod> & 'co'"];
    site.profile(json!({ "name": "Dev", "role": "owner", "tone": 7, "thinkingDepth": "always", "neverDo": never }));
    site.crew("Restructure the tokens --local").ok();
    let prefix = format!(
        "User: Dev (owner). Avoid: {}.\nCommunicate: direct, peer-to-peer.\nAsk: ambiguous-only. Depth: always.\n\n",
        never.join("; ")
    );
    let calls: Vec<_> = site
        .path("@/crew/calls")
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().file_name().into_string().unwrap())
        .collect();
    assert_eq!(calls.len(), 7);
    for call in calls {
        assert!(site.prompt(&call).split_once("]\n").unwrap().1.starts_with(&prefix), "{call}");
    }
    site.forge("pr", "pass");
    site.write("~/.agentille/profile.json", "{\n\"neverDo\": [");
    let ran = site.crew("Fix it").ok().says("your profile is not used, `neverDo` included").says("profile.json:2");
    ran.says("integration is `local`").never_says("PR #");
    assert!(site.prompt("executor.fix-it.1").contains("]\n\nYou are an executor"));
}
