//! An edit to a linked pack shows in a real agent's very next session, and a changed command does not run there.

use super::{drive, for_each_agent, world_with_tools};
use crate::support::*;

fn write_skill(world: &World, name: &str, description: &str) {
    let text = format!("---\nname: {name}\ndescription: Use for {description} work.\n---\nDo it.\n");
    world.write(&format!("@/kit/skills/{name}/SKILL.md"), text);
}

/// Edits the skills and the script, and then the command line too. `run` gives the hook another script.
fn assert_follows(world: &World, agent: &str, list_skills: impl Fn(&[&str]), run: impl Fn(&str)) {
    let script = |name: &str, mark: &str| {
        world.script(&format!("@/kit/{name}"), &format!("#!/bin/sh\ntouch '{}'\n", world.root.join(mark).display()));
    };
    write_skill(world, "kit-notes", "first-wording");
    list_skills(&["kit-notes"]);
    script("start.sh", "first-ran");
    run("start.sh");
    let report = world.pack(&format!("add @/kit --link --allow-unsigned --yes --agent {agent}")).ok().stdout;
    let is_late = report.contains(" reads skills");
    assert_eq!(is_late, ["codex", "copilot", "gemini"].contains(&agent), "{report}");
    // An agent that is said to be late still lists the old wording, and its model is told of the new. Codex lists only names.
    let assert_shows = |new: &[&str], old: &str| {
        let seen = drive(world, agent, &world.project, &[]).seen;
        assert!(new.iter().all(|wording| seen.contains(wording)), "{new:?} in {seen}");
        assert_eq!(seen.contains(old), is_late && agent != "codex", "{old} in {seen}");
        seen
    };

    write_skill(world, "kit-notes", "second-wording");
    write_skill(world, "kit-added", "added-wording");
    list_skills(&["kit-notes", "kit-added"]);
    script("start.sh", "edited-ran");
    assert_shows(&["second-wording", "added-wording"], "first-wording");
    assert!(world.has("@/edited-ran") && !world.has("@/first-ran"));

    std::fs::remove_file(world.path("@/edited-ran")).unwrap();
    write_skill(world, "kit-notes", "third-wording");
    script("other.sh", "unapproved-ran");
    run("other.sh");
    let seen = assert_shows(&["third-wording"], "second-wording");
    assert!(seen.contains("await review"), "{seen}");
    assert!(world.has("@/edited-ran") && !world.has("@/unapproved-ran"));
}

fn an_edit_to_a_pack_shows_in_the_next_session(agent: &str) {
    let world = world_with_tools();
    world.write("@/kit/pack.json", r#"{ "name": "kit", "version": "1.0.0" }"#);
    let set = |key: &str, value: Value| {
        let mut manifest = world.read_json("@/kit/pack.json");
        manifest[key] = value;
        world.write("@/kit/pack.json", manifest.to_string());
    };
    let entry = |name: &&str| json!({ "name": name, "source": format!("skills/{name}") });
    let list_skills = |names: &[&str]| set("skills", names.iter().map(entry).collect());
    assert_follows(&world, agent, list_skills, |script| {
        set("hooks", json!([{ "event": "SessionStart", "run": script }]))
    });
}
for_each_agent!(an_edit_to_a_pack_shows_in_the_next_session);

fn an_edit_to_a_plugin_shows_in_the_next_session(agent: &str) {
    let world = world_with_tools();
    world.write("@/kit/.claude-plugin/plugin.json", r#"{ "name": "kit" }"#);
    let run = |script: &str| {
        let handler = json!({ "type": "command", "command": format!("\"${{CLAUDE_PLUGIN_ROOT}}/{script}\"") });
        world.write(
            "@/kit/hooks/hooks.json",
            json!({ "hooks": { "SessionStart": [{ "hooks": [handler] }] } }).to_string(),
        );
    };
    assert_follows(&world, agent, |_| (), run);
}
for_each_agent!(an_edit_to_a_plugin_shows_in_the_next_session);

fn instructions_follow_and_a_late_subagent_is_reported(agent: &str) {
    let world = world_with_tools();
    let source = world.source("kit").set("instructions", "AGENTS.md".into());
    source.set("subagents", json!([{ "name": "helper", "source": "helper.md" }]));
    let write = |word: &str| {
        world.write("@/kit/AGENTS.md", format!("Keep to the {word}-rule.\n"));
        world.write("@/kit/helper.md", format!("---\nname: helper\ndescription: Does {word}-chores.\n---\nHelp.\n"));
    };
    write("first");
    let report = world.pack(&format!("add @/kit --link --allow-unsigned --yes --agent {agent}")).ok().stdout;
    write("second");
    let seen = drive(&world, agent, &world.project, &[]).seen;
    assert!(seen.contains("second-rule"), "{seen}");
    assert_eq!(seen.contains("first-rule"), report.contains("reads instructions"), "{report}");
    let is_late = report.contains("subagents before pack can take an edit");
    assert_eq!((seen.contains("first-chores"), seen.contains("second-chores")), (is_late, !is_late), "{report}");
}
for_each_agent!(instructions_follow_and_a_late_subagent_is_reported);
