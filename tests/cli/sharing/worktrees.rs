//! Each worktree runs what its own lock says, and is told when it does not.

use std::path::{Path, PathBuf};

use crate::support::agents::AGENTS;
use crate::support::client::Client;
use crate::support::*;

/// Releases `acme`, whose skill, hook, rule and server all tell their version.
pub fn release(world: &World, version: &str) {
    let source = world.hosted("acme").denying(&[&format!("v{version}")]).stdio_server("acme");
    let source = source.server("acme", json!({ "command": "bin/demo server", "args": [version] }));
    let source = source.hook(json!({ "event": "SessionStart" }), "start", &format!("echo Hook of {version}."));
    let skill = format!("---\nname: acme\ndescription: Skill of {version}.\n---\nDo it.\n");
    source.file("skills/acme/SKILL.md", &skill).file("skills/acme/version", version).released(version);
}

/// Its branch `old` locks 1.0.0, and `main` 1.1.0.
pub fn two_branches(world: &World, agents: &str) {
    release(world, "1.0.0");
    world.pack(&format!("add github:acme/acme#^1 --save --yes --agent {agents}")).ok();
    world.commit(&world.project);
    world.git(&world.project, "branch old");
    release(world, "1.1.0");
    world.pack("update --yes").ok();
    world.commit(&world.project);
}

fn worktree(world: &World, name: &str, branch: &str) -> PathBuf {
    world.git(&world.project, &format!("worktree add -q --detach ../{name} {branch}"));
    world.project.with_file_name(name)
}

/// The version that the hook, the rules, the server and `list` all go by in `folder`.
#[track_caller]
fn runs(world: &World, folder: &Path) -> String {
    let claude = world.session("claude").at(folder);
    let version = text(&world.pack("list").at(folder).json()["packs"][0]["version"]);
    assert!(claude.start().context.contains(&format!("Hook of {version}.")));
    assert_eq!(claude.shell(&format!("v{version}")).decision, "deny");
    let mut server = world.wired_server("acme");
    server.current_dir(folder);
    assert!(Client::connect(server).call("tell", json!({})).contains(&format!("<{version}>")));
    version
}

fn skill_version(folder: &Path) -> String {
    std::fs::read_to_string(folder.join(".claude/skills/acme/version")).unwrap()
}

#[track_caller]
fn assert_told_to_install(world: &World, folder: &Path, is_told: bool) {
    let said = [
        world.session("claude").at(folder).start().context,
        world.pack("list").at(folder).ok().stdout,
        world.pack("doctor").at(folder).exits(is_told.into()).stdout,
    ];
    assert!(said.iter().all(|text| text.contains("`pack install`") == is_told), "{said:#?}");
}

#[test]
fn a_clone_and_a_pull_are_told_to_install() {
    let lead = World::new();
    lead.hosted("acme").released("1.0.0");
    lead.pack("add github:acme/acme --save --agent claude").ok();
    let teammate = lead.teammate();
    teammate.pack(&format!("add guardrails --global --yes --agent {ALL_AGENTS}")).ok();
    assert_told_to_install(&teammate, &teammate.project, true);
    for agent in AGENTS {
        assert!(teammate.session(agent).start().context.contains("not installed here: acme"), "{agent}");
    }
    teammate.pack(&format!("install --trust {}", lead.fingerprint("publisher"))).ok();
    assert_told_to_install(&teammate, &teammate.project, false);

    // A pack with only a skill still gives its team the notice.
    teammate.pack("remove guardrails").ok();
    lead.hosted("acme").released("1.1.0");
    lead.pack("update").ok();
    teammate.pull(&lead);
    assert_told_to_install(&teammate, &teammate.project, true);
    assert_eq!(
        teammate.pack("list").json()["out_of_step"],
        json!(["acme 1.0.0 is in use, and is not the locked 1.1.0"])
    );
    teammate.pack("install").ok();
    assert_told_to_install(&teammate, &teammate.project, false);

    teammate.write("packs.toml", "[packs.acme\n");
    assert_told_to_install(&teammate, &teammate.project, true);
}

#[test]
fn a_pack_that_the_user_switched_off_is_not_out_of_step() {
    let world = World::new();
    two_branches(&world, "claude");
    world.pack("add guardrails --global --agent claude").ok();
    world.pack("off acme").ok();
    assert_told_to_install(&world, &world.project, false);
}

#[test]
fn a_worktree_on_an_older_branch_runs_its_own_lock() {
    let world = World::new();
    two_branches(&world, "claude");
    let (main, old) = (&world.project, &worktree(&world, "old", "old"));
    assert_eq!([runs(&world, main), runs(&world, old)], ["1.1.0", "1.0.0"]);
    assert!(world.session("claude").at(old).start().context.contains("lacks the skills of acme"));

    world.pack("install --locked --offline").at(old).ok().says("acme 1.0.0 in this worktree");
    for _ in 0..2 {
        assert_eq!([runs(&world, main), runs(&world, old)], ["1.1.0", "1.0.0"]);
        assert_eq!([skill_version(main), skill_version(old)], ["1.1.0", "1.0.0"]);
        for folder in [main, old] {
            assert_told_to_install(&world, folder, false);
            world.pack("audit").at(folder).ok();
            assert_eq!(world.git(folder, "status --porcelain"), "");
        }
        world.pack("install --locked").ok();
        world.pack("gc").ok();
    }
    release(&world, "1.2.0");
    world.pack("update --yes").ok();
    assert_eq!([runs(&world, main), runs(&world, old)], ["1.2.0", "1.0.0"]);
    world.pack("rollback acme").ok();
    assert_eq!([runs(&world, main), runs(&world, old)], ["1.1.0", "1.0.0"]);
    world.pack("remove --all --everywhere").ok();
    assert!(!old.join(".claude").exists() && !world.has(&format!("{DATA}/store")));
}

#[test]
fn bytes_that_are_new_to_the_project_need_a_yes_and_change_no_other_worktree() {
    let lead = World::new();
    two_branches(&lead, "claude");
    let world = lead.teammate();
    world.pack(&format!("install --yes --trust {}", lead.fingerprint("publisher"))).ok();
    let (main, old) = (&world.project, &worktree(&world, "old", "HEAD~2"));
    assert_told_to_install(&world, old, true);

    let unmet = world.pack("install").at(old).ok().stdout;
    assert!(unmet.starts_with("The lock is not met: acme 1.1.0 is in use, and is not the locked 1.0.0."), "{unmet}");
    world.pack("use acme --yes").ok().says("Using acme 1.1.0");
    world.pack("install").at(old).ok();
    world.pack("install --yes").at(old).ok().never_says("not met");
    assert_eq!([runs(&world, main), runs(&world, old)], ["1.1.0", "1.0.0"]);
}

#[test]
fn a_lock_that_goes_back_to_bytes_never_admitted_is_a_downgrade() {
    let lead = World::new();
    two_branches(&lead, "claude");
    let world = lead.teammate();
    world.pack(&format!("install --yes --trust {}", lead.fingerprint("publisher"))).ok();
    world.git(&world.project, "checkout -q HEAD~2");
    world.pack("install --yes").refused("downgrade");
    assert_eq!(runs(&world, &world.project), "1.1.0");
}

#[test]
fn a_checkout_moves_hooks_and_servers_at_once_and_files_at_the_next_install() {
    let world = World::new();
    two_branches(&world, "claude");
    for (branch, version) in [("old", "1.0.0"), ("main", "1.1.0")] {
        world.git(&world.project, &format!("checkout -q {branch}"));
        assert_eq!(runs(&world, &world.project), version);
        assert_told_to_install(&world, &world.project, true);
        world.pack("install --offline").ok();
        assert_eq!(skill_version(&world.project), version);
        assert_told_to_install(&world, &world.project, false);
    }
    // Once its files are collected, it is fetched again, and is still no downgrade.
    release(&world, "1.2.0");
    world.pack("update --yes").ok();
    world.commit(&world.project);
    world.pack("gc").ok().says("acme 1.0.0");
    world.git(&world.project, "checkout -q old");
    world.pack("install --yes").ok();
    assert_eq!(runs(&world, &world.project), "1.0.0");
}

#[test]
fn a_version_that_the_user_picks_holds_until_the_next_install() {
    let world = World::new();
    two_branches(&world, "claude");
    world.pack("use acme@1.0.0 --allow-downgrade").ok();
    assert_eq!(runs(&world, &world.project), "1.0.0");
    world.pack("install").ok();
    assert_eq!(runs(&world, &world.project), "1.1.0");
}

#[test]
fn a_revoked_release_runs_in_no_worktree() {
    let mut world = World::new();
    two_branches(&world, "claude");
    let old = &worktree(&world, "old", "old");
    world.pack("install").at(old).ok();
    world.set_policy("revoked_packs = [\"acme@1.0.0\"]\n");
    assert!(!world.session("claude").at(old).start().context.contains("Hook of 1.0.0"));
    world.pack("install").ok();
    assert_eq!([runs(&world, &world.project), runs(&world, old), skill_version(old)], ["1.1.0"; 3]);
}

#[test]
fn a_pack_that_one_branch_lists_runs_only_in_its_worktree() {
    let world = World::new();
    two_branches(&world, "claude");
    let (main, side) = (&world.project, &worktree(&world, "side", "main"));
    world.hosted("extra").denying(&["shred"]).released("1.0.0");
    world.pack("add github:acme/extra --save --agent claude").at(side).ok();
    let has_extra = |folder: &Path| {
        let denies = world.session("claude").at(folder).shell("shred").decision == "deny";
        assert_eq!(denies, folder.join(".claude/skills/extra").exists());
        denies
    };
    for _ in 0..2 {
        assert_eq!([has_extra(main), has_extra(side)], [false, true]);
        assert_told_to_install(&world, main, false);
        world.pack("install").ok();
    }
    world.pack("list").ok().says("not listed in this worktree");

    let merged = world.commit(side);
    world.git(main, &format!("merge -q {merged}"));
    world.pack("install").ok();
    assert_eq!([has_extra(main), has_extra(side)], [true, true]);
    world.git(side, "checkout -q HEAD~");
    world.pack("install").at(side).ok().says("stays in the worktrees that list it");
    assert_eq!([has_extra(main), has_extra(side)], [true, false]);
}

#[test]
fn in_a_new_worktree_the_notice_is_true_for_each_agent() {
    let world = World::new();
    two_branches(&world, ALL_AGENTS);
    let new = &worktree(&world, "new", "main");
    for agent in AGENTS {
        let notice = world.session(agent).at(new).start().context;
        let lacks = notice.contains("lacks the skills and servers of acme") && notice.contains("`pack install`");
        assert_eq!(lacks, !["claude", "opencode"].contains(&agent), "{agent}: {notice}");
        assert_eq!(lacks, notice.contains("not wired"), "{agent}: {notice}");
    }
    let handed_over = world.pack("hook opencode config").at(new).ok().json();
    assert_eq!(handed_over["skills"]["paths"], json!([world.path(".agents/skills/acme")]));
    world.pack("doctor").at(new).fails();
    world.pack("install").at(new).ok();
    assert!(AGENTS.iter().all(|agent| !world.session(agent).at(new).start().context.contains("not wired")));
}

#[test]
fn a_new_worktree_needs_no_command_where_its_agents_lack_nothing() {
    let world = World::new();
    two_branches(&world, "claude,opencode");
    let new = &worktree(&world, "new", "main");
    assert_told_to_install(&world, new, false);
    assert_eq!(runs(&world, new), "1.1.0");
    world.write("../new/.claude/skills/own/SKILL.md", "");
    assert!(world.session("claude").at(new).start().context.contains("lacks the skills of acme"));
}

#[test]
fn a_list_below_the_top_is_named_with_the_one_that_counts() {
    let world = World::new();
    world.pack("add guardrails --global --agent claude").ok();
    world.write("services/api/packs.toml", "[packs.starter]\nsource = \"starter\"\n");
    let (below, top) = (world.path("services/api"), world.path("packs.toml").display().to_string());
    let named = "`services/api/packs.toml` is ignored";
    assert!(world.session("claude").at(&below).start().context.contains(named));
    for command in ["install", "list", "doctor"] {
        world.pack(command).at(&below).run().says(named).says(&top);
    }
    for command in ["install", "doctor"] {
        world.pack(command).ok().says(named);
    }
    let found = world.pack("doctor --json").at(&below).fails().json();
    world.run_fix(&text(&found["problems"][0]["fix"])).ok();
    world.pack("install").at(&below).ok().says("Using starter").never_says("ignored");
}

#[test]
fn a_pack_that_lives_in_the_repository_is_updated_in_one_worktree() {
    let world = World::new();
    let text = |version: &str| format!("---\nname: acme\ndescription: A skill.\n---\nOf {version}.\n");
    world.write("acme/skills/acme/SKILL.md", text("one"));
    world.pack("add ./acme --save --allow-unsigned --agent claude").ok();
    world.commit(&world.project);
    let side = worktree(&world, "side", "main");
    std::fs::write(side.join("acme/skills/acme/SKILL.md"), text("two")).unwrap();
    world.pack("update acme --allow-unsigned").at(&side).ok();
    let wired = |folder: &Path| std::fs::read_to_string(folder.join(".claude/skills/acme/SKILL.md")).unwrap();
    assert_eq!([wired(&world.project), wired(&side)], [text("one"), text("two")]);
    assert_eq!(world.git(&world.project, "status --porcelain"), "");
}
