//! A large plugin takes one question, and its report fits a screen.

use crate::support::*;

const ADD: &str = "add @/big --agent claude,codex,copilot,gemini,opencode";

/// An unsigned plugin with 30 skills, a server and two hooks. One command has a skill's name.
fn big(world: &World) {
    world.write("@/big/.claude-plugin/plugin.json", r#"{"name": "big"}"#);
    for number in 0..30 {
        let text = format!("---\nname: skill-{number}\ndescription: A skill.\n---\nBody.\n");
        world.write(&format!("@/big/skills/skill-{number}/SKILL.md"), text);
    }
    world.write("@/big/commands/skill-0.md", "---\ndescription: A command.\n---\nDo it.\n");
    world.write("@/big/.mcp.json", r#"{"mcpServers": {"db": {"command": "cat"}}}"#);
    let hooks = ["echo one", "echo two"].map(|command| json!({ "type": "command", "command": command }));
    world.write("@/big/hooks/hooks.json", json!({ "hooks": { "SessionStart": [{ "hooks": hooks }] } }).to_string());
}

/// Gives `big` what makes real plugins wordy: long hooks, skills that it does not list, and parts that need a note.
fn wordy(world: &World) {
    big(world);
    for number in 0..5 {
        for folder in [format!(".claude/skills/own-{number}"), format!("skills/skill-{number}/upstream")] {
            world.write(&format!("@/big/{folder}/SKILL.md"), "---\nname: other\ndescription: Other.\n---\n");
        }
    }
    world.write("@/big/commands/env.md", "---\ndescription: A command.\n---\nDo it.\n");
    let hook = |name: &str| {
        world.write(&format!("@/big/hooks/{name}.mjs"), "");
        json!({ "type": "command", "command": format!("node \"${{CLAUDE_PLUGIN_ROOT}}/hooks/{name}.mjs\"") })
    };
    let start = ["load-the-context", "find-the-framework", "list-recent-changes"].map(hook);
    let hooks = json!({
        "SessionStart": [{ "matcher": "startup|resume|clear|compact", "hooks": start }],
        "SessionEnd": [{ "hooks": [hook("clean-up-the-session")] }],
    });
    world.write("@/big/hooks/hooks.json", json!({ "hooks": hooks }).to_string());
}

#[test]
fn a_wordy_plugins_report_takes_25_rows_of_80_columns_and_verbose_has_the_rest() {
    let world = World::untrusting();
    wordy(&world);
    let add = format!("{ADD} --yes --allow-unsigned");
    let whole = world.pack(&format!("{add} --dry-run -v")).ok().says("`.claude/skills/own-0/SKILL.md`");
    whole.says("(startup|resume|clear|compact): runs in a shell, for up to 600 s: node \"${CLAUDE_PLUGIN_ROOT}/hooks/");

    let screen = world.pack(&add).env("NO_COLOR", "1").in_window(80).exits(0);
    assert!(screen.lines().map(|row| row.chars().count().div_ceil(80).max(1)).sum::<usize>() <= 25, "{screen}");
    assert_eq!(screen.matches("approved: ").count(), 6, "{screen}");
    for said in [
        "not installed: 5 of `.claude/skills/*`, which the plugin does not list",
        "not installed: 5 of `skills/*/upstream`, which belong to other skills",
        "approved: hook SessionStart: node \"<pack>/hooks/load-the-context.mjs\"",
        "skipped command skill-0, in codex and copilot only: ",
        "notes on 1 hook, command env: see `pack use big -v`",
    ] {
        assert!(screen.contains(said), "{said}\n{screen}");
    }
    world.pack("use big -v").ok().says("named `big-env`");
}

#[test]
fn a_wordy_plugins_question_fits_the_window_with_each_command_whole() {
    let world = World::untrusting();
    wordy(&world);
    let screen = world.pack(ADD).env("NO_COLOR", "1").in_window(80).answer("Allow?", "").exits(1);
    let question = &screen[screen.find("big, from").unwrap()..screen.find("Allow?").unwrap()];
    assert!(question.lines().count() < 24 && !screen.contains("longer than the window"), "{screen}");
    assert_eq!(question.matches("runs in a shell, for up to 600 s:").count(), 1, "{screen}");
    for name in ["load-the-context", "find-the-framework", "list-recent-changes", "clean-up-the-session"] {
        assert!(question.contains(&format!("node \"${{CLAUDE_PLUGIN_ROOT}}/hooks/{name}.mjs\"")), "{screen}");
    }
}

fn answers(world: &World) -> Vec<String> {
    texts(&world.pack("use big").json()["packs"][0]["consent"], "answer")
}

#[test]
fn one_answer_settles_the_publisher_every_item_and_the_dispatcher() {
    let world = World::untrusting();
    big(&world);
    let before = world.snapshot();
    let asked = || {
        let screen = world.pack(ADD).in_window(80).wait_for("It is not signed").wait_for("runs: cat");
        screen.wait_for("echo one").wait_for("echo two").wait_for("marks as trusted in Codex")
    };
    assert!(asked().answer("Allow?", "").exits(1).contains("big was not installed"));
    world.assert_unchanged(&before);
    world.pack(ADD).refused("unsigned");

    let screen = asked().answer("Allow?", "all").exits(0);
    assert!(!screen.contains("longer than the window") && !screen.contains("0.0.0"), "{screen}");
    assert_eq!(answers(&world), ["approved"; 3]);
    world.pack("use big").ok().never_says("trusted");

    world.pack("use big --review").in_terminal().answer("Allow?", "choose").answer("Allow which?", "j ").exits(0);
    assert_eq!(answers(&world), ["approved", "declined", "approved"]);
    assert_eq!(world.read_json(&format!("{DATA}/state.json"))["content"]["hook_trust"]["codex"], true);
}

#[test]
fn rows_that_are_alike_fold_and_verbose_gives_the_table() {
    let world = World::untrusting();
    big(&world);
    let added = world.pack(&format!("{ADD} --yes --allow-unsigned")).ok();
    let added = added.says("wired 30 skills, mcp db, 2 hooks, in all five agents").never_says("skill-1");
    let added = added.says("skipped command skill-0, in codex and copilot").says("Copilot CLI or Gemini CLI asks");
    assert!(added.stdout.lines().count() + added.stderr.lines().count() <= 25, "{}", added.stdout);
    world.pack("use big -v").ok().says("skill skill-29").says(".agents/skills").says("until then");
}

#[test]
fn a_change_with_no_new_version_names_none() {
    let world = World::new();
    world.hosted("kit").released("1.1.0");
    world.pack("add github:acme/kit").ok();
    world.hosted("kit").file("skills/kit/more.md", "More.\n").released("1.1.0");
    let screen = world.pack("update").in_terminal().answer("Update it?", "y").exits(0);
    assert!(screen.contains("kit 1.1.0 has changed") && !screen.contains('→'), "{screen}");
}

#[test]
fn a_no_to_one_packs_hooks_leaves_the_dispatcher_open_for_the_next() {
    let world = World::new();
    for name in ["one", "two"] {
        let hook = json!({ "event": "SessionStart", "run": format!("{name}.sh") });
        world.source(name).script(&format!("{name}.sh"), "#!/bin/sh\n").push("hooks", hook).signed();
    }
    let terminal = world.pack("add @/one @/two --agent codex").in_terminal().answer("Allow?", "none");
    let screen = terminal.wait_for("two.sh").wait_for("marks as trusted in Codex").answer("Allow?", "all").exits(0);
    assert!(screen.contains("wired hook SessionStart two.sh, in codex"), "{screen}");
}

#[test]
fn a_waiting_change_to_a_pack_with_no_version_shows_none() {
    let world = World::untrusting();
    big(&world);
    world.pack("add @/big --agent claude --yes --allow-unsigned").ok();
    world.write("@/big/.mcp.json", r#"{"mcpServers": {"db": {"command": "tac"}}}"#);
    world.pack("update --allow-unsigned").ok().says("big has changed").never_says("0.0.0");
    world.pack("list").ok().says("a change waits").never_says("0.0.0");
    world.pack("use big@1").fails().never_says("0.0.0");
}

#[test]
fn a_change_of_sandbox_is_reported_and_said_once_for_all_programs() {
    let world = World::untrusting();
    big(&world);
    world.pack("add @/big --agent claude --yes --allow-unsigned").ok();
    let confined = world.pack("use big --sandbox").ok().says("changed: the sandbox is on").never_says("No wiring");
    let confined = confined.says("3 programs of big: ").says("restart any open session").says("run `pack doctor`");
    assert_eq!(confined.stderr.matches("reads and writes this project").count(), 1, "{}", confined.stderr);
    world.pack("use big --sandbox").ok().says("No wiring had to change").never_says("changed:");
    world.pack("use big --grant host:acme.test --dry-run").ok().says("would change: host:acme.test is granted");
    world.pack("use big --no-sandbox").ok().says("changed: the sandbox is off");
}
