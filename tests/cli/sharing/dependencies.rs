//! Packs that need packs.

use crate::support::*;

fn needing<'a>(world: &'a World, name: &str, needs: &[(&str, &str)]) -> SourceFolder<'a> {
    let need = |(name, range): &(&str, &str)| {
        ((*name).to_owned(), json!({ "source": format!("github:acme/{name}"), "version": range }))
    };
    world.hosted(name).set("dependencies", Value::Object(needs.iter().map(need).collect()))
}

#[test]
fn one_version_serves_every_dependant_and_goes_with_the_last() {
    let world = World::new();
    let base = world.hosted("base").released("1.0.0").released("1.1.0").released("1.2.0").released("2.0.0");
    needing(&world, "a", &[("base", "^1")]).released("1.0.0");
    needing(&world, "b", &[("base", "~1.1")]).released("1.0.0");
    let before = world.snapshot();
    world.pack("add github:acme/a github:acme/b --save").ok();
    assert_eq!(world.in_use(), ["a 1.0.0", "b 1.0.0", "base 1.1.0"]);
    assert!(world.read("packs.lock").contains("[packs.base]") && !world.read("packs.toml").contains("base"));
    base.released("1.1.1");
    let teammate = World::untrusting();
    ["~/.gitconfig", "packs.toml", "packs.lock"].iter().for_each(|file| _ = teammate.write(file, world.read(file)));
    teammate.pack(&format!("install --locked --trust {}", world.fingerprint("publisher"))).ok();
    assert_eq!(teammate.in_use(), world.in_use());

    world.pack("update").ok();
    world.pack("remove base").fails().says("needed by a and b");
    world.pack("remove b").ok();
    assert_eq!(world.in_use(), ["a 1.0.0", "base 1.1.1"]);
    world.pack("remove a").ok().says("base");
    assert_eq!(world.pack("list").json()["packs"], json!([]));
    world.assert_unchanged(&before);
}

#[test]
fn conflicts_and_cycles_are_explained_with_their_chain() {
    let world = World::new();
    world.hosted("base").released("1.0.0").released("2.0.0");
    needing(&world, "middle", &[("base", "^2")]).released("1.0.0");
    needing(&world, "top", &[("base", "^1"), ("middle", "*")]).released("1.0.0");
    let before = world.snapshot();
    world
        .pack("add github:acme/top")
        .refused("dependency-conflict")
        .says("top 1.0.0 needs base ^1")
        .says("top 1.0.0 → middle 1.0.0 needs base ^2");
    needing(&world, "hen", &[("egg", "*")]).released("1.0.0");
    needing(&world, "egg", &[("hen", "*")]).released("1.0.0");
    world.pack("add github:acme/hen").refused("cycle").says("hen 1.0.0 → egg 1.0.0 → hen");
    world.assert_unchanged(&before);
}

#[test]
fn a_dependency_is_verified_and_approved_in_its_own_right() {
    let world = World::new();
    world.hosted("base").stdio_server("base").signed_by("stranger").tagged();
    needing(&world, "top", &[("base", "^1")]).released("1.0.0");
    world.pack("add github:acme/top --yes").refused("unknown-publisher").says(&world.fingerprint("stranger"));
    let add = world.pack(&format!("add github:acme/top --agent claude --trust {}", world.fingerprint("stranger")));
    add.in_terminal().wait_for("bin/demo server").answer("Allow?", "n").exits(0);
    assert!(world.has(".claude/skills/base") && !world.has("~/.claude.json"));
    world.pack("add github:acme/base").ok();
    world.pack("remove top").ok();
    assert_eq!(world.in_use(), ["base 1.0.0"], "the user asked for it too");
}

#[test]
fn a_dependant_is_not_updated_past_its_dependency_and_both_roll_back_from_the_store() {
    let world = World::new();
    let base = world.hosted("base").released("1.0.0");
    needing(&world, "top", &[("base", "^1")]).released("1.0.0");
    world.pack("add github:acme/top --agent claude").ok();
    base.stdio_server("base").released("2.0.0");
    needing(&world, "top", &[("base", "^2")]).released("1.1.0");
    world.pack("update top").refused("not-approved").says("top 1.1.0 needs base 2.0.0");
    world.pack("update --yes").ok();
    assert_eq!(world.in_use(), ["base 2.0.0", "top 1.1.0"]);
    std::fs::rename(world.path("@/hub"), world.path("@/gone")).unwrap();
    world.pack("rollback top").ok();
    assert_eq!(world.in_use(), ["base 1.0.0", "top 1.0.0"]);
}
