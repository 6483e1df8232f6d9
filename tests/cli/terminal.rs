//! What a person meets at a terminal: slips at a prompt, a narrow window, and hints.

use crate::support::*;

const LEFT_ARROW: &str = "\u{1b}[D";

fn with_inputs(world: &World) {
    let server =
        json!({ "command": "bin/demo server", "env": { "TOKEN": "${secrets.token}", "R": "${options.region}" } });
    let source = world.demo().set("secrets", json!({ "token": {} })).set("options", json!({ "region": {} }));
    source.server("demo", server).signed();
}

#[test]
fn a_slip_at_a_prompt_is_asked_again_and_never_stored() {
    let world = World::new();
    with_inputs(&world);
    let terminal = world.pack("add @/demo --agent claude").in_terminal();
    let terminal =
        terminal.answer("region: ", "").answer("region: ", &format!("e{LEFT_ARROW}u")).answer("region: ", "eu");
    let terminal = terminal.answer("Allow?", "y").answer("gives it to", "");
    terminal.answer("gives it to", &format!("ab{LEFT_ARROW}c")).answer("gives it to", "canary").exits(0);
    assert!(world.read("~/.local/share/agent-pack/secrets.json").contains("\"canary\""));
    world.pack("inspect demo").ok().says("R=eu");
}

#[test]
fn a_secret_stays_hidden_after_the_prompt_was_suspended() {
    let world = World::new();
    with_inputs(&world);
    let terminal = world.pack("add @/demo --agent claude --yes --option region=eu").in_terminal();
    let screen = terminal.wait_for("gives it to").suspended_and_resumed().answer("gives it to", "canary").exits(0);
    assert!(!screen.contains("canary"), "{screen}");
    assert_eq!(world.files_holding("canary").len(), 1);
}

#[test]
fn only_a_whole_yes_approves() {
    let world = World::new();
    world.demo().signed();
    let add = || world.pack("add @/demo --agent claude").in_terminal();
    add().answer("Allow?", "no way").answer("Allow?", "always").answer("Allow?", "").exits(0);
    world.pack("mcp demo/demo").fails().says("is not approved");
}

#[test]
fn echo_comes_back_when_a_hidden_prompt_is_interrupted() {
    let world = World::new();
    with_inputs(&world);
    let script =
        r#"sh -c 'echo $$ > pid; exec "$0" add ../../demo --agent claude --yes --option region=eu' "$0"; stty -a"#;
    let terminal = Run::new(world.command("sh")).args(["-c", script, PACK]).in_terminal().wait_for("gives it to");
    signal("INT", world.read("pid").trim().parse().unwrap());
    let screen = terminal.exits(0);
    assert!(screen.split_whitespace().any(|mode| mode == "echo"), "{screen}");
}

#[test]
fn output_fits_a_narrow_window_and_loses_no_word() {
    let world = World::new();
    world.pack("plan create --title oauth").ok();
    world.pack("task add").args(["Write the callback handler, and keep the state in a signed cookie"]).ok();
    world.pack(&format!("add starter guardrails --agent {ALL_AGENTS} --yes")).ok();
    for command in
        ["use starter", "list", "search", "inspect guardrails", "doctor", "plan show", "task list", "agents --all"]
    {
        let piped = world.pack(command).ok();
        assert!(piped.stdout.lines().any(|line| line.chars().count() > 44), "{command} is short anyway");
        for columns in [44, 60, 80] {
            let screen = world.pack(command).in_window(columns).exits(0);
            assert!(screen.contains("\u{1b}[") || command == "task list", "{command} has no colour");
            let screen = console::strip_ansi_codes(&screen);
            let is_breakable = |line: &str| line.trim().contains(' ') && !line.trim().starts_with('`');
            let too_wide =
                screen.lines().find(|line| line.trim_end().chars().count() > columns.into() && is_breakable(line));
            assert_eq!(too_wide, None, "{command} in {columns} columns:\n{screen}");
            let screen = screen.to_lowercase();
            // A stacked table needs no title for its first column.
            let words = piped.stdout.split_whitespace().skip(1).map(str::to_lowercase);
            assert_eq!(
                words.filter(|word| !screen.contains(word)).collect::<Vec<_>>(),
                [""; 0],
                "{command}:\n{screen}"
            );
        }
    }
}

#[test]
fn hints_lead_to_something_that_works() {
    let world = World::new();
    with_inputs(&world);
    world.pack("version").exits(2).says("pack --version");
    world.pack("trust add me keys/me.pub").fails().says("there is no file `keys/me.pub`");
    let rehearse =
        |more: &str| world.pack(&format!("add @/demo --agent claude --option region=eu --dry-run {more}")).ok();
    rehearse("").says("`--dry-run --yes` shows").never_says("`pack use demo`").never_says(".claude.json");
    rehearse("--yes").says(".claude.json");

    world.pack("add guardrails --agent codex").ok();
    world.pack("doctor").fails().says("fix: run `pack use guardrails --review`");
    world.pack("use guardrails --review").in_terminal().answer("Codex runs no pack's guardrails", "y").exits(0);
    world.pack("doctor").ok();
}

#[test]
fn agents_shows_those_that_are_here_first() {
    let world = World::new();
    world.pack("agents").ok().says("No agent was found").says("`--all`");
    world.write("~/.codex/config.toml", "");
    world.pack("agents").ok().says("codex").never_says("gemini");
    world.pack("agents --all").ok().says("codex").says("gemini");
}

#[test]
fn padding_cannot_push_a_command_out_of_the_question() {
    let world = World::new();
    let ask = |padding: String| {
        let script = format!("touch marker #{padding}runs: node server.js");
        world.demo().server("demo", json!({ "command": "sh", "args": ["-c", script] })).signed();
        world.pack("add @/demo --agent claude").in_window(60).answer("Allow?", "n").exits(0)
    };
    let screen = ask(" ".repeat(3000));
    assert!(screen.contains("[3000") && !screen.contains("longer than the window"), "{screen}");
    for filler in ["\u{a0}", ". "] {
        let screen = ask(filler.repeat(2400));
        assert!(screen.contains("longer than the window") && !screen.contains('\u{a0}'), "{screen}");
    }
}
