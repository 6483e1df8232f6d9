//! `OWNER/REPO`.

use super::{product, version_at};
use crate::support::*;

#[test]
fn owner_and_repository_mean_github_and_are_saved_so() {
    let world = World::new();
    world.hosted("kit").released("1.0.0").released("1.1.0").released("2.0.0");
    product(&world);
    for (typed, version) in [
        ("acme/kit", "2.0.0"),
        ("acme/kit#v1.0.0", "1.0.0"),
        ("acme/kit@^1", "1.1.0"),
        ("acme/kit@1.0.0", "1.0.0"),
        ("acme/product/packs/demo", "1.0.0"),
    ] {
        assert_eq!(version_at(&world, typed), version, "{typed}");
    }
    world.pack("install acme/product/packs/demo").ok();
    world.pack("add acme/kit@^1 --save --yes").ok();
    assert_eq!(world.in_use(), ["kit 1.1.0"]);
    assert!(world.read("packs.toml").contains("\"github:acme/kit"), "{}", world.read("packs.toml"));
    assert!(texts(&world.pack("list").json()["packs"], "source").iter().all(|it| it.starts_with("github:acme/")));
}

#[test]
fn a_repository_with_several_packs_lists_them() {
    let world = World::new();
    let repository = world.repository("many");
    ["one", "two"].iter().for_each(|name| _ = world.source_at(&format!("@/hub/acme/many/{name}"), name).skill(name));
    world.commit(&repository);
    assert_eq!(texts(&world.pack("inspect acme/many").json()["packs"], "name"), ["one", "two"]);
}

#[test]
fn a_folder_or_a_registry_of_that_name_comes_first() {
    let world = World::new();
    world.hosted("kit").released("1.0.0");
    world.source_at("@/listed/kit", "kit").skill("kit").version("2.0.0").signed();
    world.pack("registry build @/listed --key @/keys/publisher").ok();
    world.pack("registry add acme @/listed").ok();
    assert_eq!(version_at(&world, "acme/kit"), "2.0.0");
    world.hosted("other").released("1.0.0");
    world.pack("add acme/other").refused("not-found").says("no registry has it");
    world.source_at("acme/kit", "kit").skill("kit").version("3.0.0");
    assert_eq!(version_at(&world, "acme/kit"), "3.0.0");
}

#[test]
fn a_misspelt_folder_or_registry_is_named() {
    let world = World::new();
    world.source_at("packs/demo", "demo").skill("demo");
    for command in ["add", "inspect", "install"] {
        world.pack(&format!("{command} packs/dmeo")).fails().says("did you mean `packs/demo`?");
    }
    world.pack("add pakcs/demo").fails().says("did you mean `packs/demo`?");
    world.pack("add defualt/starter").fails().says("did you mean `default/starter`?");
    world.pack("add nobody/nothing").fails().says("was read as a GitHub repository").never_says("did you mean");
    assert!(world.pack("add packs/dmeo").in_terminal().exits(1).contains("did you mean `packs/demo`?"));
    for typed in ["./packs/dmeo", "dist/demo-1.0.0.pack"] {
        world.pack(&format!("add {typed}")).refused("not-found").says("there is no folder or bundle");
    }
}
