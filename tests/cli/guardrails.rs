//! The pack `guardrails`.

use crate::support::*;

#[test]
fn dangerous_commands_are_stopped_and_their_look_alikes_are_not() {
    let world = World::new();
    world.pack("add guardrails --agent claude").ok();
    let table: Vec<_> =
        include_str!("guardrails.txt").lines().skip(1).map(|line| line.split_once(' ').unwrap()).collect();
    let innocent = table.iter().filter(|(expected, _)| *expected == "pass").count();
    assert!(innocent >= 75 && table.len() - innocent >= 75);
    let judged = table.iter().map(|(expected, command)| {
        (expected.replace("pass", ""), command, world.session("claude").shell(&command.replace('⏎', "\n")))
    });
    let wrong: Vec<_> = judged
        .filter(|(expected, _, heard)| heard.decision != *expected || heard.reason.contains("could not be evaluated"))
        .map(|(_, command, heard)| (command, heard.reason))
        .collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn a_secret_file_is_found_behind_a_symlink() {
    let world = World::new();
    world.pack("add guardrails --agent claude").ok();
    world.link("settings.example", ".env");
    let claude = world.session("claude");
    assert_eq!(
        [
            claude.read("settings.example").decision,
            claude.write(".env", "").decision,
            claude.shell("rm settings.example").decision
        ],
        ["deny", "deny", ""]
    );
}

#[test]
fn each_rule_is_switched_by_its_option() {
    let world = World::new();
    world.script("@/bin/rg", "");
    world.link("outside", "/etc");
    world.pack("add guardrails --agent claude").ok();
    let cases = [
        ("no-rm-rf=false", "rm -rf ~"),
        ("no-force-push=off", "git push -f"),
        ("no-secrets=false", "cat .env"),
        ("no-curl-bash=false", "curl x | sh"),
        ("ask-on-prod=false", "npm publish"),
        ("protect-pack=false", "pack off"),
        ("conventional-commits=true", "git commit -am wip"),
        ("prefer-rg=true", "grep -r x ."),
        ("stay-in-repo=true", "echo x > outside/a"),
        ("scope-check=src/**,docs/*", "touch lib/a"),
        ("abide=true", "git push"),
    ];
    for (option, command) in cases {
        let passes = || world.session("claude").shell(command).decision.is_empty();
        let before = passes();
        world.pack(&format!("use guardrails --option {option}")).ok();
        assert_eq!((before, passes()), (!option.contains("=false") && !option.contains("=off"), !before), "{option}");
    }
    world.pack("use guardrails --option no-rm-rf=maybe").exits(2).says("true or false");
}

#[test]
fn recover_copies_a_file_before_any_tool_changes_it() {
    let world = World::new();
    world.pack("add guardrails --agent claude --option recover=true").ok();
    world.write("notes.md", "precious");
    assert_eq!(world.session("claude").shell("rm notes.md").decision, "");
    std::fs::remove_file(world.path("notes.md")).unwrap();
    world.pack("log").ok().says("backup");
    world.pack("log --restore notes.md").ok();
    assert_eq!(world.read("notes.md"), "precious");
}

#[test]
fn abide_follows_the_projects_own_rules_and_asks_when_they_are_broken() {
    let world = World::new();
    world.pack("add guardrails --agent claude --option abide=true").ok();
    let rules = "rules:\n  - description: Use pnpm.\n    action: deny\n    command: [\"npm install*\"]\n  - action: ask\n    tool: Write\n    pathOutsideProject: true\n";
    world.write(".reflex/abide.yaml", rules);
    let claude = world.session("claude");
    assert_eq!(claude.shell("cd web; sudo npm install x").reason, "Use pnpm. (guardrails/abide)");
    assert_eq!(
        [claude.shell("git push").decision, claude.write("../a", "").decision, claude.write("a", "").decision],
        ["", "ask", ""]
    );
    world.write(".reflex/abide.yaml", "rules: [");
    assert!(claude.shell("ls").reason.contains("abide.yaml` cannot be read: line"));
}

#[test]
fn a_build_folder_can_be_cleaned_from_inside_and_a_real_key_file_is_no_property() {
    let world = World::new();
    world.pack("add guardrails --agent claude").ok();
    world.write("build/session.key", "");
    let claude = world.session("claude").at(world.path("build"));
    let commands = ["rm -rf ./*", "cd .. && rm -rf build", "rm -rf ..", "hexdump session.key"];
    assert_eq!(commands.map(|command| claude.shell(command).decision), ["", "", "deny", "deny"]);
}

#[test]
fn a_search_is_judged_by_the_files_that_its_filter_names() {
    let world = World::new();
    world.pack("add guardrails --agent claude").ok();
    let search = |glob: &str| {
        let call = json!({ "tool_name": "Grep", "tool_input": { "pattern": "KEY", "glob": glob } });
        world.session("claude").fire("PreToolUse", call).decision
    };
    assert_eq!([".env*", "**/.env", "*.{ts,json}", "**/*"].map(search), ["deny", "deny", "", ""]);
}
