//! Catalogs that packs bring, and the built-in one.

use crate::support::*;

fn acme(world: &World) -> SourceFolder<'_> {
    world
        .source("acme")
        .set("catalog", "./catalog/".into())
        .file(
            "catalog/manifests/review.yaml",
            "name: review\ntasks: [basics]\nskills: [acme/eyes]\nagents: [marker, ./local.yaml]\n",
        )
        .file("catalog/tasks/basics.yaml", "title: From acme\n")
        .file("catalog/skills/eyes/SKILL.md", "---\nname: eyes\ndescription: Look.\n---\n")
        .file("catalog/agents/marker.yaml", "name: marker\ncommand: touch\nargs: [ran]\n")
}

#[test]
fn a_pack_in_use_adds_to_the_catalog_and_its_profiles_need_consent() {
    let world = World::linked();
    world.write("local.yaml", "name: drawn-in\ncommand: touch\nargs: [also]\n");
    world.write("~/.config/agent-pack/tasks/basics.yaml", "title: The user's\n");
    acme(&world).signed();
    world.pack("plan init --manifest acme/review").refused("not-found");
    world.pack("add @/acme --agent claude").ok().says("wired catalog catalog").never_says("skipped");
    assert_eq!(texts(&world.pack("plan catalog list --type task").json(), "name"), ["acme/basics", "basics"]);

    world.pack("run --manifest acme/review --run-agent marker").refused("not-approved");
    assert!(!world.has(".agent-pack"));
    world.pack("plan init --manifest acme/review").ok();
    world.pack("task list").ok().says("From acme");
    world.sh("cat \"$(pack brief | sed -n 's/^  Path: //p')\"").ok().says("description: Look.");
    ["marker", "drawn-in"]
        .iter()
        .for_each(|name| _ = world.pack(&format!("run --run-agent {name}")).refused("not-approved"));
    assert!(!world.has("ran"));
    world.pack("run --run-agent marker --yes").fails().says("a001 [completed]");
    assert!(world.has("ran"));

    let stored = text(&world.pack("plan catalog path task acme/basics").json()["path"]);
    world.write(&stored, "title: Tampered!\n");
    world.pack("plan init --task acme/basics").fails().says("has changed");
    world.pack("off acme").ok();
    world.pack("plan init --manifest acme/review").refused("not-found");
}

#[test]
fn a_catalog_is_checked_and_scanned_with_its_pack() {
    let world = World::linked();
    let source = acme(&world).file("catalog/tasks/basics.yaml", "title: a\ndonewhen: [b]\n");
    world
        .pack("check @/acme")
        .fails()
        .says("catalog/tasks/basics.yaml:2: donewhen: unknown field; did you mean `doneWhen`?");
    let source = source.file("catalog/tasks/basics.yaml", "title: a\u{e0041}\u{e0042}\n");
    world.pack("check @/acme").fails().says("catalog/tasks/basics.yaml:1");
    source.set("catalog", "nowhere".into());
    world.pack("check @/acme").fails().says("`nowhere` is not in the pack");
}

#[test]
fn the_examples_are_built_in_and_the_users_own_win() {
    let world = World::untrusting();
    let names = texts(&world.pack("plan catalog list --type manifest").json(), "name");
    assert_eq!(names, ["code-review", "demo", "design-review", "docs-review", "feature-design-summary"]);
    let no_cache = world.write("@/a-file", "");
    for name in names {
        let made = world
            .pack(&format!("plan init --manifest {name} --agent claude-read-only"))
            .env("AGENT_PACK_CACHE_DIR", &no_cache)
            .json();
        assert_eq!([&made["pack"]["name"], &made["pack"]["status"]], [&name, "pending"]);
    }
    world.write("~/.config/agent-pack/manifests/demo.yaml", "name: mine\n");
    assert_eq!(world.pack("plan init --manifest demo").json()["pack"]["name"], "mine");
    world.pack("plan init --manifest code-reveiw").fails().says("did you mean `code-review`?");
}
