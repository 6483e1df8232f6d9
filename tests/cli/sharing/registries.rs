//! Registries and `pack search`.

use crate::support::*;

const BUILD: &str = "registry build @/web --key @/keys/keeper";

/// A registry `team` on a web server, which lists `demo` from git.
fn registry(world: &World) -> (http::Server, SourceFolder<'_>) {
    let source = world.hosted("demo").stdio_server("demo").set("description", "Reads PDF files".into());
    let source = source.released("1.0.0").released("1.1.0").released("2.0.0");
    world.write("@/web/registry.toml", "[[pack]]\nsource = \"github:acme/demo\"\n");
    world.key("keeper");
    world.pack(BUILD).ok();
    let web = world.serve("@/web");
    world.pack(&format!("registry add team {} --key @/keys/keeper.pub", web.url)).ok();
    (web, source)
}

#[test]
fn a_name_and_a_range_find_a_version_and_updates_follow_the_index() {
    let world = World::new();
    let (_web, source) = registry(&world);
    world.pack("registry list").ok().says("team").says(&world.fingerprint("keeper"));
    let found = world.pack("search pdf reads").json();
    assert_eq!([&found["packs"][0]["name"], &found["packs"][0]["version"]], ["demo", "2.0.0"]);
    world.pack("add dmeo").refused("not-found").says("demo");
    world.pack("add demo@^3").refused("no-version").says("2.0.0, 1.1.0");
    world.pack("add demo@^1 --save --yes").ok();
    assert_eq!(world.in_use(), ["demo 1.1.0"]);
    source.released("1.2.0").released("1.3.0");
    world.write("@/web/registry.toml", format!("yanked = [\"demo@1.3.0\"]\n{}", world.read("@/web/registry.toml")));
    world.pack(BUILD).ok();
    world.pack("update --yes").ok();
    assert_eq!(world.in_use(), ["demo 1.2.0"]);
    let teammate = world.teammate();
    teammate.pack(&format!("install --locked --yes --trust {}", world.fingerprint("publisher"))).ok();
    assert_eq!(teammate.in_use(), ["demo 1.2.0"], "the lock needs no registry");
    teammate.pack("audit").fails().says("pack registry add team");
    world.pack("registry remove team").ok();
    assert_eq!(world.pack("search pdf reads").json()["packs"], json!([]));
}

#[test]
fn an_old_expired_altered_or_unsigned_index_is_refused() {
    let world = World::new();
    let _web = registry(&world);
    let files = ["@/web/index.json", "@/web/index.json.sig"];
    let old = files.map(|file| world.read(file));
    world.pack(BUILD).ok();
    world.pack("search demo").ok();
    world.write(files[0], world.read(files[0]).replace("Reads", "Eats"));
    world.pack("add demo").refused("bad-signature");
    files.iter().zip(&old).for_each(|(file, text)| _ = world.write(file, text));
    world.pack("add demo").refused("stale-index").says("older");
    world.pack(&format!("{BUILD} --expires 1s")).ok();
    eventually("the index expires", || world.pack("inspect demo").run().stderr.contains("expired"));
    world.pack("registry build @/web --key @/keys/publisher").ok();
    world.pack("add demo").refused("key-changed");
    std::fs::remove_file(world.path(files[1])).unwrap();
    world.pack("add demo").refused("signature-vanished");
    assert!(world.in_use().is_empty());
}

#[test]
fn a_listed_pack_gets_no_trust_and_must_be_the_one_listed() {
    let world = World::untrusting();
    let (_web, source) = registry(&world);
    world.pack("add demo --yes").refused("unknown-publisher");
    source.file("skills/demo/planted.md", "Planted.").released("2.0.0");
    world.pack(&format!("add demo --yes --trust {}", world.fingerprint("publisher"))).ok();
    assert!(!world.has(".agents/skills/demo/planted.md"), "the index names the commit, and not only the tag");

    world.source_at("@/web/own", "own").skill("own").signed();
    world.pack(BUILD).ok();
    world.source_at("@/web/own", "own").skill("own").skill("planted").signed();
    world.pack(&format!("add own --trust {}", world.fingerprint("publisher"))).refused("digest-mismatch");
}

#[test]
fn a_revocation_in_the_index_unwires_the_pack() {
    let world = World::new();
    let _web = registry(&world);
    let before = world.snapshot();
    world.pack("add demo --yes --agent claude").ok();
    let server = world.wired_server("demo");
    world.write(
        "@/web/registry.toml",
        format!("revoked_packs = [\"demo@2.0.0\"]\n{}", world.read("@/web/registry.toml")),
    );
    world.pack(BUILD).ok();
    world.pack("audit").fails().says("revocation: demo");
    world.assert_unchanged(&before);
    Run::new(server).fails();
    world.pack("add github:acme/demo#v2.0.0 --yes").refused("revoked");
}

#[test]
fn marketplaces_and_agentreflexs_format_are_registries_and_a_shared_name_is_qualified() {
    let world = World::untrusting();
    let plugins = json!({ "name": "market", "plugins": [{ "name": "notes", "source": "./notes" }] });
    world.write("@/hub/acme/market/.claude-plugin/marketplace.json", plugins.to_string());
    world.write("@/hub/acme/market/notes/skills/market-notes/SKILL.md", skill("market-notes"));
    world.commit(&world.repository("market"));
    world.source_at("@/web/packs/notes", "notes").skill("web-notes");
    world.write(
        "@/web/registry.json",
        json!({ "packs": [{ "name": "notes", "pack": "packs/notes/pack.json" }] }).to_string(),
    );
    let web = world.serve("@/web");
    world.pack("registry add market github:acme/market").ok();
    world.pack(&format!("registry add web {}/registry.json", web.url)).ok();
    world.pack("add notes --allow-unsigned").refused("ambiguous").says("market/notes").says("web/notes");
    world.pack("add web/notes --allow-unsigned").ok();
    world.pack("add market/notes --as more --allow-unsigned").ok();
    assert!(world.has(".agents/skills/web-notes") && world.has(".agents/skills/market-notes"));
}

#[test]
fn a_registry_in_git_can_hold_its_own_bundles_and_the_default_needs_no_network() {
    let world = World::new();
    let repository = world.repository("registry");
    world.demo().signed();
    world.pack("build @/demo --out @/hub/acme/registry/demo-1.0.0.pack").ok();
    world.pack("registry build @/hub/acme/registry --key @/keys/publisher").ok();
    world.commit(&repository);
    let names = texts(&world.pack("search --offline").json()["packs"], "name");
    assert!(["guardrails", "tasks", "superpowers"].iter().all(|name| names.contains(&(*name).to_owned())), "{names:?}");
    world.pack("registry add team github:acme/registry").ok();
    world.pack("add demo --yes").ok();
    assert_eq!(world.in_use(), ["demo 1.0.0"]);
}
