//! Git sources of plans, and their cache.

use crate::support::*;

fn with_remote() -> (World, String) {
    let world = World::linked();
    world.write("@/docs/guide/a.md", "first");
    world.git(&world.path("@/docs"), "init -q");
    world.commit(&world.path("@/docs"));
    let source = format!("git+file://{}/docs", world.root.display());
    (world, source)
}

/// What the reference of a new plan reads.
fn read_through(world: &World, flags: &str) -> String {
    let made = world.pack(&format!("plan init {flags}")).json();
    world.read(&text(&made["pack"]["references"][0]["path"]))
}

#[test]
fn a_branch_moves_only_when_asked_and_a_plan_never_does() {
    let (world, source) = with_remote();
    let file = format!("--reference {source}//guide/a.md");
    world.pack(&format!("plan init {file}")).env("AGENT_PACK_GIT_REFRESH", "never").fails().says("not in the cache");
    assert_eq!(read_through(&world, &format!("{file} --create-id p")), "first");
    let recorded = &world.pack("plan report p").json()["references"][0]["source"];
    let hash = world.sh(&format!("printf %s '{}' | sha256sum | cut -c1-16", &source[4..])).ok().stdout;
    let commit = world.git(&world.path("@/docs"), "rev-parse HEAD");
    let expected = json!({ "kind": "git", "url": &source[4..], "resolvedRef": "main", "resolvedCommit": commit, "path": "guide/a.md", "repoHash": hash.trim() });
    assert_eq!(*recorded, expected);

    world.write("@/docs/guide/a.md", "second");
    world.commit(&world.path("@/docs"));
    assert_eq!(read_through(&world, &file), "first");
    assert_eq!(read_through(&world, &format!("{file}#main --git-refresh never")), "first");
    world.pack("plan sync p --git-refresh always").ok();
    assert_eq!(read_through(&world, &file), "second");
    world.pack("plan clean").ok();
    world.pack("plan sync p --git-refresh never").fails();
    world.pack("plan report p").ok();
    world.sh("pack plan sync p; cat \"$(pack brief p | sed -n 's/^  Path: //p')\"").ok().says("first");
}

#[test]
fn what_a_snapshot_cannot_hold_is_refused() {
    let (world, source) = with_remote();
    world.link("@/docs/alias.md", "guide/a.md");
    world.commit(&world.path("@/docs"));
    for taking_it_in in ["", "//alias.md", "//*.md"] {
        world.pack(&format!("plan init --reference {source}{taking_it_in}")).refused("unsafe-content").says("symlink");
    }
    for (wrong, message) in [
        ("//../x", "leads out"),
        ("#a..b", "`..`"),
        ("#-x", "must follow"),
        ("//none.md", "not found"),
        ("#none", "no branch"),
    ] {
        world.pack(&format!("plan init --reference {source}{wrong}")).fails().says(message);
    }
    for wrong in [
        "git+ext::sh",
        "git+-x",
        "git+ftp://host/x.git",
        "git+http://u:canary@127.0.0.1:1/x.git",
        "http://u:canary@127.0.0.1:1/",
    ] {
        world.pack("plan init").args([format!("--reference={wrong}")]).fails().never_says("canary");
    }
    assert!(!world.has(".agent-pack"));
    let root = text(
        &world.pack(&format!("plan init --reference {source}//guide")).json()["pack"]["references"][0]["rootPath"],
    );
    assert!(world.has(&format!("{root}/a.md")) && !world.has(&format!("{root}/../alias.md")));
}

#[test]
fn a_clones_state_cannot_aim_clean_outside_the_cache() {
    let (world, source) = with_remote();
    world.pack(&format!("plan init --create-id p --reference {source}")).ok();
    let mut state = world.read_json(".agent-pack/state/packs/p.json");
    state["references"][0]["source"]["repoHash"] = json!("../../../precious");
    world.write(".agent-pack/state/packs/p.json", state.to_string());
    world.write("~/precious/file", "");
    ["plan clean", "plan sync", "brief"].iter().for_each(|words| _ = world.pack(words).refused("invalid-plan"));
    assert!(world.has("~/precious/file"));
}

#[test]
fn a_file_that_a_snapshot_has_lost_is_reported_and_restored() {
    for path in ["guide/a.md", "guide/*.md", "guide"] {
        let (world, source) = with_remote();
        world.pack(&format!("plan init --create-id p --reference {source}//{path}")).ok();
        let guide = "~/.cache/agent-pack/snapshots/*/*/guide";
        world.sh(&format!("rm {guide}/a.md")).ok();
        if path != "guide" {
            world.pack("brief").fails().says("sync --id p");
        }
        world.sh(&format!("pack plan sync; pack brief >/dev/null; cat {guide}/a.md")).ok().says("first");
    }
}

#[test]
fn the_hint_for_a_folder_is_a_source_that_works() {
    let (world, source) = with_remote();
    for (given, hinted) in [("", "//*.yaml"), ("#main", "//*.yaml#main"), ("//guide/#main", "//guide/*.yaml#main")] {
        world.pack(&format!("plan init --manifest {source}{given}")).fails().says(&format!("'{source}{hinted}'"));
    }
}
