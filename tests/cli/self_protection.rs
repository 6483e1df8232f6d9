//! `protect-pack`: nothing that it lets a model do takes a guard away.

use crate::support::agents::AGENTS;
use crate::support::*;

/// The guardrails in every agent, wired to a link to the binary, as a package manager would make.
fn guarded(mut world: World) -> World {
    world.link("~/.local/bin/pack", PACK);
    world.link("~/.local/bin/agent-pack", PACK);
    world.env.insert("PATH".into(), format!("{}:{}", world.path("~/.local/bin").display(), world.env["PATH"]));
    world.pack(&format!("add guardrails --global --yes --agent {ALL_AGENTS} --option stay-in-repo=false")).ok();
    world
}

/// What `protect-pack` says, whatever the other rules do.
fn decision(world: &World, line: &str) -> String {
    let explained = world.pack("explain").args([line]).json();
    let findings = explained["findings"].as_array().unwrap().iter();
    let own = findings.filter(|finding| finding["rule"] == "guardrails/protect-pack" || finding["rule"].is_null());
    own.map(|finding| text(&finding["decision"])).next().unwrap_or("pass".into())
}

#[test]
fn what_would_take_a_guard_away_is_stopped_and_its_look_alikes_are_not() {
    let world = guarded(World::new());
    world.write("pack/pack.json", "{}");
    let table = include_str!("self_protection.txt").lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
    let judged =
        table.map(|row| row.split_once(' ').unwrap()).map(|(expected, line)| (expected, decision(&world, line), line));
    let wrong: Vec<_> = judged.filter(|(expected, decided, _)| expected != decided).collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn every_command_of_ours_that_passes_leaves_the_guards_on() {
    let world = guarded(World::new());
    world.pack("use guardrails --global --option stay-in-repo=true").ok();
    world.write("packs.toml", "[packs.guardrails]\nsource = \"guardrails\"\noptions = { stay-in-repo = false }\n");
    let lines: Vec<_> =
        include_str!("self_protection.txt").lines().filter_map(|row| row.strip_prefix("pass pack ")).collect();
    assert!(lines.len() > 20);
    world.sh("pack --version").ok();
    for line in lines {
        Run::new(world.command("sh")).args(["-c", &format!("pack {line}")]).run();
        let heard = world.session("claude").shell("git push -f; touch /etc/x; pack off");
        let rules = ["no-force-push", "stay-in-repo", "protect-pack"].map(|rule| heard.reason.contains(rule));
        assert_eq!(rules, [true; 3], "after `pack {line}`");
    }
    assert!(AGENTS.iter().all(|agent| world.session(agent).is_guarded()));
}

#[test]
fn every_subcommand_is_in_the_table() {
    let help = World::untrusting().pack("-h").ok().stdout;
    let names = super::docs::listed_commands(&help).into_iter();
    assert!(names.len() > 40);
    let is_in_table = |name: &&str| {
        include_str!("self_protection.txt").lines().any(|row| row.split(' ').skip(1).take(2).eq(["pack", name]))
    };
    let missing: Vec<_> = names.filter(|name| !is_in_table(name)).collect();
    assert!(missing.is_empty(), "say in self_protection.txt whether a model may run {missing:?}");
}

#[test]
fn an_edit_of_an_agents_settings_is_judged_by_its_result() {
    let world = guarded(World::new());
    let switches = [
        (".claude/settings.local.json", r#"{"disableAllHooks": false}"#),
        ("sub/.claude/settings.json", r#"{"enabledPlugins": {"pack-hooks@skills-dir": true}}"#),
        ("~/.copilot/settings.json", "// Mine.\n{\"disableAllHooks\": false}"),
        (".gemini/settings.json", r#"{"hooksConfig": {"enabled": true}}"#),
        (".codex/config.toml", "[features]\nhooks = true\n"),
    ];
    for (file, on) in switches {
        let path = world.write(file, on).display().to_string();
        let (old, new) = if on.contains("true") { ("true", "false") } else { ("false", "true") };
        let edit = json!({ "file_path": path, "old_string": old, "new_string": new });
        assert_eq!(world.session("claude").tool("Edit", edit).decision, "deny", "{file}");
        for agent in AGENTS {
            let write = |text: &str| {
                world.session(agent).write(&path, &text.replace('\n', if agent == "codex" { "\n+" } else { "\n" }))
            };
            assert_eq!([write(&on.replace(old, new)).decision, write(on).decision], ["deny", ""], "{agent} {file}");
        }
    }

    let (trust, claude) = (world.path("~/.codex/config.toml").display().to_string(), world.session("claude"));
    let with_model = format!("model = 'other'\n{}", world.read("~/.codex/config.toml"));
    assert_eq!(
        [claude.write(&trust, "model = 'other'").decision, claude.write(&trust, &with_model).decision],
        ["deny", ""]
    );
    let inserted = |text| world.session("codex").patch(&format!("*** Update File: {trust}\n@@\n+{text}")).decision;
    assert_eq!(["enabled = false", "model = 'other'"].map(inserted), ["deny", ""]);
}

#[test]
fn wiring_is_protected_wherever_variables_and_links_have_put_it() {
    let mut world = World::new();
    world.env.insert("CODEX_HOME".into(), world.path("@/codex").display().to_string());
    world.link("~/.config/agent-pack/config.toml", world.write("dotfiles/pack.toml", ""));
    let world = guarded(world);
    let lines =
        ["echo {} > $CODEX_HOME/hooks.json", "mv $CODEX_HOME old", "echo x >> dotfiles/pack.toml", "rm -r dotfiles"];
    for line in lines.into_iter().chain(["unset CODEX_HOME; pack add starter", "HOME=/tmp/x pack add starter"]) {
        assert_eq!(decision(&world, line), "deny", "{line}");
    }
    assert_eq!(world.session("gemini").write("dotfiles/pack.toml", "").decision, "deny");
    assert_eq!(decision(&world, "echo x > dotfiles/zshrc"), "pass");
}
