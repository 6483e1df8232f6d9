//! Projects, worktrees and the global scope.

use crate::support::client::Client;
use crate::support::*;

fn listed(run: Run) -> Vec<String> {
    let describe =
        |pack: &Value| ["name", "version", "scope", "status"].map(|key| pack[key].as_str().unwrap_or("-")).join(" ");
    run.json()["packs"].as_array().unwrap().iter().map(describe).collect()
}

#[test]
fn install_use_off_and_remove() {
    let world = World::new();
    world.demo().signed();
    let before = world.snapshot();
    world.pack("install @/demo").ok();
    world.assert_unchanged(&before);
    assert_eq!(listed(world.pack("list")), ["demo 1.0.0 - stored"]);

    world.pack("use demo --yes --agent claude").ok();
    let wired = world.snapshot();
    world.pack("off").ok();
    world.assert_unchanged(&before);
    assert_eq!(listed(world.pack("list")), ["demo 1.0.0 project off"]);
    world.pack("use demo").ok();
    world.assert_unchanged(&wired);

    world.demo().version("1.1.0").signed();
    world.pack("install @/demo").ok();
    world.pack("use demo --yes").ok().says("Using demo 1.1.0");
    world.pack("use demo@1.0.0 --yes").refused("downgrade");
    world.pack("remove --all").ok();
    assert!(listed(world.pack("list")).is_empty() && !world.has(&format!("{DATA}/store")));
    world.pack("use demo").refused("not-found");
}

#[test]
fn versions_belong_to_a_scope_and_the_last_removal_takes_the_files() {
    let world = World::new();
    world.demo().signed();
    world.pack("add @/demo --yes --global --agent claude").ok();
    world.demo().version("2.0.0").signed();
    world.pack("add @/demo --yes --agent claude").ok().says("Claude Code prefers a global skill");
    assert_eq!(listed(world.pack("list")), ["demo 2.0.0 project on", "demo 1.0.0 global on"]);

    world.pack("remove demo").ok().says("still in use: global");
    assert_eq!(listed(world.pack("list")), ["demo 1.0.0 global on"]);
    world.pack("off demo").fails().says("add `--global`");
    world.pack("remove demo").ok();
    assert!(!world.has("~/.claude") && !world.has(&format!("{DATA}/store")));
}

#[test]
fn another_projects_use_is_removed_only_with_everywhere() {
    let world = World::new();
    let other = world.folder("@/plain");
    world.pack("add starter --agent claude").at(&other).ok();
    std::fs::create_dir(other.join("sub")).unwrap();
    assert_eq!(
        listed(world.pack("list").at(other.join("sub"))),
        ["starter 0.2.0 project on"],
        "outside git, the nearest folder in use"
    );
    assert!(listed(world.pack("list")).is_empty());
    world.pack("remove starter").fails().says("--everywhere");
    world.pack("remove starter --everywhere").ok();
    assert!(!other.join(".claude").exists());
}

#[test]
fn home_is_never_a_project() {
    let world = World::new();
    world.git(&world.home, "init -q");
    world.pack("add starter").at(&world.home).exits(2).says("`--global`");
}

#[test]
fn a_second_worktree_is_the_same_project() {
    let world = World::new();
    world.demo().signed();
    world.pack("add @/demo --yes --agent claude,codex").ok();
    world.commit(&world.project);
    world.git(&world.project, "worktree add -q ../second");
    let second = world.path("../second");
    assert_eq!(listed(world.pack("list").at(&second)), ["demo 1.0.0 project on"]);

    world.pack("install").at(&second).ok();
    assert!(world.has("../second/.agents/skills/demo/SKILL.md") && world.has("../second/.codex/config.toml"));
    assert_eq!(world.git(&second, "status --porcelain"), "");
    assert_eq!(world.git(&second, "ls-files"), "");
    world.pack("doctor").at(&second).ok().says("connected");

    world.git(&world.project, "worktree move ../second ../third");
    assert_eq!(world.pack("install --dry-run").at(world.path("../third")).json()["changes"], json!([]));
    world.pack("remove demo").ok();
    assert_eq!(std::fs::read_dir(world.path("../third")).unwrap().count(), 1, "only `.git` is left");
}

#[test]
fn a_file_in_a_repository_cannot_borrow_another_projects_packs() {
    let world = World::new();
    world.pack("add starter").ok();
    let stranger = world.write("@/download/.git", format!("gitdir: {}", world.path(".git").display()));
    assert!(listed(world.pack("list").at(stranger.parent().unwrap())).is_empty());
}

#[test]
fn a_renamed_project_is_moved_with_one_command() {
    let mut world = World::new();
    world.demo().signed();
    world.pack(&format!("add @/demo --yes --agent {ALL_AGENTS}")).ok();
    let old = std::mem::replace(&mut world.project, world.root.join("renamed"));
    std::fs::rename(&old, &world.project).unwrap();
    world.pack("list").ok().says("has vanished, with demo").says(&format!("pack use --from '{}'", old.display()));

    world.pack("doctor").fails().says("pack use --from");
    world.pack("use --from").args([&old]).ok().never_says("skipped");
    assert_eq!(world.files_holding("My Work"), Vec::<std::path::PathBuf>::new());
    assert!(tell(&world, "demo").contains("two words"));
    world.pack("remove demo").ok();
    assert_eq!(std::fs::read_dir(&world.project).unwrap().count(), 1, "only `.git` is left");
}

#[test]
fn one_variable_moves_all_our_folders() {
    let mut world = World::untrusting();
    world.env.insert("AGENT_PACK_HOME".into(), world.path("@/ours").display().to_string());
    world.demo().signed();
    world.write(
        "@/ours/config.toml",
        format!("[pack]\ntrusted_publishers = [{:?}]", world.read("@/keys/publisher.pub").trim()),
    );
    world.pack("add @/demo --yes --agent claude").ok();
    assert!(!world.has(DATA));
    let mut stripped = world.wired_server("demo");
    stripped.env_remove("AGENT_PACK_HOME");
    assert!(Client::connect(stripped).call("tell", json!({})).contains("two words"));
}

#[test]
fn a_newer_stored_format_is_refused_and_not_rewritten() {
    let world = World::new();
    world.write(&format!("{DATA}/state.json"), r#"{"format":99,"content":[]}"#);
    let before = world.whole_snapshot();
    world.pack("add starter").refused("newer-format").says("upgrade `pack`");
    world.assert_unchanged(&before);
}
