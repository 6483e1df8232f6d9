//! Whatever goes wrong around the dispatcher, a call that a guard covers is judged or asked about.

use std::fs;

use crate::support::agents::AGENTS;
use crate::support::*;

const DESCRIPTORS: &str = "~/.config/agent-pack/adapters";

fn guarded(scope: &str) -> World {
    let world = World::new();
    world.pack(&format!("add guardrails {scope} --agent {ALL_AGENTS} --yes")).ok();
    world
}

#[test]
fn a_broken_descriptor_is_named_and_disarms_nothing() {
    let world = guarded("--global");
    let descriptors = [
        ("other.toml", "id = \"other\"\nname = \"Other\"\nskils = 1\n"),
        ("claude.toml", "id = \"claude\"\nname = \n"),
        ("binary.toml", "\u{0}\u{1}"),
    ];
    for (file, text) in descriptors {
        let path = world.write(&format!("{DESCRIPTORS}/{file}"), text);
        for agent in AGENTS {
            assert!(world.session(agent).is_guarded(), "{file} in {agent}");
            assert_eq!(world.session(agent).shell("ls").decision, "", "{file} in {agent}");
            assert!(world.session(agent).start().context.contains(file), "{file} in {agent}");
        }
        world.pack("doctor").fails().says(file);
        fs::remove_file(path).unwrap();
    }
    // This one is sound, and has lost its hooks.
    world.write(&format!("{DESCRIPTORS}/claude.toml"), "id = \"claude\"\nname = \"Claude\"\n");
    assert!(world.session("claude").is_guarded());
}

#[test]
fn an_agent_of_the_users_own_stays_guarded_when_its_descriptor_breaks_or_goes() {
    let world = World::new();
    let descriptor = "id = 'own'\nname = 'Own'\n[hooks]\ndialect = 'claude'\nhandler.command = '{command}'\n\
        place = { file = '~/.own/hooks.json', keys = ['hooks'] }\nevents.PreToolUse.name = 'before'\n";
    let path = world.write(&format!("{DESCRIPTORS}/own.toml"), descriptor);
    world.pack("add guardrails --global --agent own").ok();
    let call = json!({ "cwd": world.project, "tool_name": "Bash", "tool_input": { "command": "git push -f" } });
    let judged = || world.pack("hook own before").input(call.to_string()).ok();
    fs::write(&path, format!("{descriptor}oops")).unwrap();
    judged().says("no-force-push");
    fs::remove_file(&path).unwrap();
    judged().says("no-force-push");
    world.pack("remove guardrails").ok();
    assert!(!world.has(&format!("{DATA}/descriptors")));
}

#[test]
fn no_one_damaged_or_lost_record_disarms_the_rules() {
    for scope in ["--global", ""] {
        let world = guarded(scope);
        world.write("~/.config/agent-pack/config.toml", "");
        let records = fs::read_dir(world.path(&format!("{DATA}/active"))).unwrap();
        let mut paths: Vec<_> = records.map(|entry| entry.unwrap().path()).collect();
        paths.extend([&format!("{DATA}/state.json"), "~/.config/agent-pack/config.toml"].map(|path| world.path(path)));
        for path in paths {
            let sound = fs::read(&path).unwrap();
            for damaged in [Some(&b"{ nonsense"[..]), Some(&sound[..sound.len() / 2]), Some(b""), None] {
                damaged.map_or_else(|| fs::remove_file(&path), |bytes| fs::write(&path, bytes)).unwrap();
                assert!(world.session("claude").is_guarded(), "{scope} {}: {damaged:?}", path.display());
                assert_eq!(world.session("codex").shell("ls").decision, "", "{}", path.display());
            }
            fs::write(&path, sound).unwrap();
        }
        fs::remove_dir_all(world.path(&format!("{DATA}/active"))).unwrap();
        assert!(world.session("claude").is_guarded(), "{scope}");
        world.write(&format!("{DATA}/state.json"), "{");
        assert_eq!(world.session("claude").shell("git push --force").decision, "ask", "{scope}");
    }
}

#[test]
fn a_guarding_hook_that_cannot_be_started_asks() {
    let world = World::new();
    world.source("acme").hook(json!({ "event": "PreToolUse" }), "guard", "exit 2").signed();
    world.pack("add @/acme --yes --agent claude").ok();
    world.write(&format!("{DATA}/state.json"), "{");
    let heard = world.session("claude").shell("ls");
    assert_eq!(heard.decision, "ask");
    assert!(heard.reason.contains("state.json"), "{heard:?}");
    assert!(world.session("claude").start().context.contains("`pack doctor`"));
}

#[test]
fn a_deleted_working_folder_or_an_odd_home_disarms_nothing() {
    let world = guarded("--global");
    let command = &world.session("claude").commands("PreToolUse")[0];
    let call = json!({ "cwd": world.project, "tool_name": "Bash", "tool_input": { "command": "git push -f" } });
    for setup in ["mkdir gone; cd gone; rmdir ../gone", "HOME=relative"] {
        world.sh(&format!("{setup}; {command}")).input(call.to_string()).ok().says("no-force-push");
    }
}
