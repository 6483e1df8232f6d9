//! The plugins and npm packages that a plugin needs.

use crate::support::*;

const ADD: &str = "--allow-unsigned --yes --agent gemini";

/// A marketplace whose `kit` is only a list of `dependencies`, and whose `app` needs `base`.
fn marketplace(world: &World, dependencies: Value) {
    let manifests = [
        json!({ "name": "kit", "dependencies": dependencies }),
        json!({ "name": "app", "dependencies": [{ "name": "base", "version": ">=1.2.0 <2" }] }),
        json!({ "name": "base", "version": "1.3.0" }),
    ];
    let mut entries = Vec::new();
    for manifest in manifests {
        let name = text(&manifest["name"]);
        world.write(&format!("@/market/plugins/{name}/.claude-plugin/plugin.json"), manifest.to_string());
        if name != "kit" {
            world.write(&format!("@/market/plugins/{name}/skills/{name}/SKILL.md"), skill(&name));
        }
        entries.push(json!({ "name": name, "source": format!("./plugins/{name}") }));
    }
    world.write("@/market/.claude-plugin/marketplace.json", json!({ "name": "m", "plugins": entries }).to_string());
}

#[test]
fn the_plugins_that_a_plugin_needs_come_from_its_marketplace_and_go_with_it() {
    let world = World::untrusting();
    marketplace(&world, json!(["app", "gone@elsewhere"]));
    let before = world.snapshot();
    for source in ["@/market --pick kit", "@/market/plugins/kit"] {
        world.pack(&format!("add {source} {ADD}")).ok().says("dependency gone").says("add it yourself");
        assert!(world.has(".agents/skills/app") && world.has(".agents/skills/base"));
        world.pack("update --allow-unsigned").ok();
        world.pack("doctor").ok();
        world.pack("remove kit").ok();
        world.assert_unchanged(&before);
    }
    world.pack(&format!("add @/market --pick kit --save {ADD}")).ok();
    world.pack("install").ok();
    world.pack("doctor").ok();
}

#[test]
fn a_version_that_the_marketplace_does_not_offer_is_refused() {
    let world = World::untrusting();
    marketplace(&world, json!([{ "name": "base", "version": "^2" }]));
    world.pack(&format!("add @/market --pick kit {ADD}")).refused("dependency-conflict").says("offers base 1.3.0");
}

#[test]
fn a_package_that_npm_would_build_or_not_check_is_left_out() {
    let world = World::untrusting();
    world.write("@/acme/.claude-plugin/plugin.json", r#"{"name":"acme"}"#);
    world.write("@/acme/skills/one/SKILL.md", skill("one"));
    world.write("@/acme/skills/one/run.js", "");
    world.write("@/acme/package.json", r#"{"dependencies":{"a":"1"}}"#);
    let entries = [
        json!({ "resolved": "git+ssh://git@example.test/a.git#1", "integrity": "sha512-x" }),
        json!({ "resolved": "../a", "link": true }),
        json!({ "resolved": "https://example.test/a.tgz" }),
    ];
    for entry in entries {
        world.write("@/acme/package-lock.json", json!({ "packages": { "node_modules/a": entry } }).to_string());
        world.pack(&format!("add @/acme {ADD}")).ok().says("is not a download with a checksum");
    }
}

#[test]
fn packages_that_could_not_be_fetched_do_not_hold_up_another_pack() {
    let world = World::untrusting();
    world.script("@/bin/npm", "#!/bin/sh\nexit 1\n");
    for name in ["acme", "other"] {
        world.write(&format!("@/{name}/.claude-plugin/plugin.json"), json!({ "name": name }).to_string());
        world.write(&format!("@/{name}/skills/{name}/SKILL.md"), skill(name));
    }
    world.write("@/acme/skills/acme/run.js", "");
    world.write("@/acme/package.json", r#"{"dependencies":{"a":"1"}}"#);
    let entry = json!({ "resolved": "https://example.test/a.tgz", "integrity": "sha512-x" });
    world.write("@/acme/package-lock.json", json!({ "packages": { "node_modules/a": entry } }).to_string());

    let failure = "the npm packages of acme are not installed";
    world.pack(&format!("add @/acme {ADD}")).ok().says(failure);
    world.pack(&format!("add @/other {ADD}")).ok().never_says(failure);
    world.pack("use acme").ok().says(failure);
}
