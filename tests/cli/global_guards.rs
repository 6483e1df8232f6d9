//! Only the user's own word weakens what a global use enforces.

use crate::support::*;

const LIST: &str = "[packs.guardrails]\nsource = \"guardrails\"\n";

fn guarded(options: &str) -> World {
    let world = World::new();
    world.pack(&format!("add guardrails --global --agent claude --yes {options}")).ok();
    world.write("~/.claude/settings.json", "{}");
    world
}

fn stays_in_repo(world: &World) -> bool {
    world.session("claude").write("/etc/motd", "x").reason.contains("stay-in-repo")
}

#[test]
fn another_pack_cannot_take_the_name_of_a_global_one() {
    let world = guarded("");
    world.write("packs.toml", "[packs.guardrails]\nsource = \"starter\"\n");
    world.pack("install").refused("source-changed").says("the name guardrails is taken");
    world.pack("install --yes").refused("source-changed");
    world.pack("add starter --as guardrails").refused("source-changed");
    world.pack("doctor").fails().says("your global guardrails is another pack");
    world.follow_doctor(&world.project);
    assert!(world.session("claude").is_guarded());

    world.source("strict").denying(&["shred"]).signed();
    world.source("lax").skill("lax").signed();
    world.pack("add @/strict --global").ok();
    world.pack("add @/lax --as strict").refused("source-changed");
}

#[test]
fn a_namesake_that_the_user_lets_in_still_takes_no_rule_away() {
    let world = guarded("");
    world.pack("add starter --as guardrails --allow-source-change").ok().says("the guards of the global guardrails");
    assert!(world.session("claude").is_guarded());
}

#[test]
fn a_projects_use_starts_from_the_global_options() {
    for command in ["use guardrails", "add guardrails", "add guardrails --yes --save", "install"] {
        let world = guarded("--option stay-in-repo=true");
        if command == "install" {
            world.write("packs.toml", LIST);
        }
        world.pack(command).ok().never_says("act here too");
        assert!(stays_in_repo(&world), "{command}");
        assert!(!world.has("packs.toml") || !world.read("packs.toml").contains("stay-in-repo"), "{command}");
        world.pack("doctor").ok();
    }
}

#[test]
fn a_project_follows_later_global_options_until_the_user_sets_its_own() {
    let world = guarded("");
    // The list repeats the default, so nobody is asked.
    world.write("packs.toml", format!("{LIST}options = {{ stay-in-repo = false }}\n"));
    world.pack("install").ok();
    world.pack("use guardrails --global --option stay-in-repo=true").ok();
    assert!(stays_in_repo(&world));
    world.pack("install").ok();
    assert!(stays_in_repo(&world));

    world.pack("use guardrails --option stay-in-repo=false").ok();
    assert!(!stays_in_repo(&world));
    world.pack("use guardrails --global --option stay-in-repo=true").ok();
    assert!(!stays_in_repo(&world));
}

#[test]
fn a_list_weakens_a_global_use_only_with_a_yes() {
    for setting in ["options = { stay-in-repo = false }", "skip = [\"reflexes\"]"] {
        let world = guarded("--option stay-in-repo=true");
        world.write("packs.toml", format!("{LIST}{setting}\n"));
        world.pack("install").ok().says("needs your approval");
        assert!(stays_in_repo(&world), "{setting}");
        world.pack("install --yes").ok();
        assert!(!stays_in_repo(&world), "{setting}");
    }
}

#[test]
fn an_option_that_the_list_drops_follows_the_global_use_again_with_no_question() {
    let world = guarded("--option stay-in-repo=true");
    world.write("packs.toml", format!("{LIST}options = {{ stay-in-repo = false }}\n"));
    world.pack("install --yes").ok();
    world.write("packs.toml", LIST);
    world.pack("install").ok().never_says("needs your approval");
    assert!(stays_in_repo(&world));
}

#[test]
fn a_guard_that_has_lost_its_record_acts_until_the_user_clears_it() {
    for is_deleted in [true, false] {
        let (world, state) = (World::new(), "~/.local/share/agent-pack/state.json");
        world.pack("add starter --global --agent claude").ok();
        let earlier = world.read(state);
        world.pack("add guardrails --global --agent claude").ok();
        match is_deleted {
            true => std::fs::remove_file(world.path(state)).unwrap(),
            false => _ = world.write(state, earlier),
        }
        let claude = world.session("claude");
        assert!(claude.is_guarded());
        for line in ["pack install", "pack doctor --fix", "pack add starter", "pack gc"] {
            assert_eq!(claude.shell(line).decision, "ask", "{line}");
        }
        assert_eq!(claude.shell("pack doctor").decision, "");
        world.pack("doctor --fix").finishes().says("the record of guardrails is lost, and its guardrails go with it");
    }
}

#[test]
fn what_a_list_skipped_before_the_global_use_came_is_guarded_too() {
    let world = World::new();
    world.write("packs.toml", format!("{LIST}skip = [\"reflexes\"]\n"));
    world.pack("install --agent claude").ok();
    world.pack("add guardrails --global --agent claude").ok();
    assert!(world.session("claude").is_guarded());
    world.pack("remove guardrails --global").ok();
    assert!(!world.session("claude").is_guarded());
}

#[test]
fn the_global_use_holds_for_the_agents_that_the_project_does_not_name() {
    for flags in ["", "--skip reflexes"] {
        let world = guarded("");
        world.pack(&format!("add guardrails --agent codex --yes {flags}")).ok();
        assert!(world.session("claude").is_guarded(), "{flags}");
        assert!(world.session("claude").start().context.contains("Packs in use: guardrails"));
        assert_eq!(world.session("codex").is_guarded(), flags.is_empty());
    }
}

#[test]
fn a_listed_version_that_lacks_a_rule_takes_it_from_nobody() {
    let world = World::new();
    world.hosted("acme").denying(&["shred"]).released("1.0.0");
    world.hosted("acme").denying(&["shred", "wipe"]).released("1.1.0");
    world.pack("add github:acme/acme --global --agent claude").ok();
    world.write("packs.toml", "[packs.acme]\nsource = \"github:acme/acme\"\nversion = \"1.0.0\"\n");
    world.pack("install --yes --agent claude").ok().says("the guards of the global acme 1.1.0 act here too");
    let claude = world.session("claude");
    assert_eq!(claude.shell("wipe").decision, "deny");
    assert_eq!(claude.shell("shred").reason.matches("no-shred)").count(), 1);
    world.pack("doctor").ok();

    world.pack("use acme --yes").ok();
    assert_eq!([claude.shell("wipe").decision, claude.shell("shred").decision], ["", "deny"]);
}

#[test]
fn a_hook_that_the_project_has_not_approved_still_runs_for_the_global_use() {
    let world = World::new();
    let hook = "echo ran >> \"$HOME/runs\"; echo Stopped. >&2; exit 2";
    world.hosted("acme").hook(json!({ "event": "PreToolUse" }), "guard", hook).released("1.0.0");
    world.pack("add github:acme/acme --global --yes --agent claude").ok();
    world.write("packs.toml", "[packs.acme]\nsource = \"github:acme/acme\"\n");
    for install in ["install --agent claude", "install --yes"] {
        world.pack(install).ok();
        world.write("~/runs", "");
        assert_eq!(world.session("claude").shell("ls").decision, "deny", "{install}");
        assert_eq!(world.read("~/runs"), "ran\n", "{install}");
    }
}

#[test]
fn a_projects_use_that_the_policy_forbids_hides_nothing() {
    let mut world = World::new();
    world.source("acme").denying(&["shred"]).signed();
    world.pack("add @/acme --global --agent claude").ok();
    world.source("acme").denying(&["shred"]).version("2.0.0").signed();
    world.pack("add @/acme --yes --agent claude").ok();
    world.set_policy("revoked_packs = [\"acme@2.0.0\"]\n");
    assert_eq!(world.session("claude").shell("shred").decision, "deny");
}
