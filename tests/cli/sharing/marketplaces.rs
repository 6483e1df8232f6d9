//! Sources that offer several packs.

use super::tar;
use crate::support::*;

const ADD: &str = "add github:acme/market --allow-unsigned --agent claude";

fn plugin(world: &World, folder: &str, name: &str) {
    world.write(
        &format!("{folder}/.claude-plugin/plugin.json"),
        json!({ "name": name, "version": "1.0.0" }).to_string(),
    );
    world.write(&format!("{folder}/skills/{name}/SKILL.md"), skill(name));
}

fn market(world: &World, plugins: Value) {
    let repository = world.repository("market");
    world.write(
        "@/hub/acme/market/.claude-plugin/marketplace.json",
        json!({ "name": "market", "plugins": plugins }).to_string(),
    );
    world.commit(&repository);
}

#[test]
fn every_kind_of_source_is_fetched_and_a_command_is_not_run() {
    let world = World::untrusting();
    plugin(&world, "@/hub/acme/market/plugins/near", "near");
    for (name, folder) in [("far", ""), ("linked", ""), ("nested", "/deep")] {
        plugin(&world, &format!("@/hub/acme/{name}{folder}"), name);
    }
    let commits = ["far", "linked", "nested"].map(|name| world.commit(&world.repository(name)));
    world.write("@/hub/acme/far/skills/unpinned/SKILL.md", skill("unpinned"));
    world.commit(&world.repository("far"));
    let web = world.serve("@/web");
    plugin(&world, "@/web/package", "packaged");
    tar(&world, "@/web", "czf packaged.tgz package");
    let versions = json!({ "1.0.0": { "dist": { "tarball": format!("{}/packaged.tgz", web.url) } } });
    world.write("@/web/packaged", json!({ "dist-tags": { "latest": "1.0.0" }, "versions": versions }).to_string());
    plugin(&world, "@/web/top", "archived");
    tar(&world, "@/web", "czf archived.tgz top");
    let archive =
        |sha256: Value| json!({ "source": "archive", "url": format!("{}/archived.tgz", web.url), "sha256": sha256 });
    market(
        &world,
        json!([
            { "name": "near", "source": "./plugins/near" },
            { "name": "far", "source": { "source": "github", "repo": "acme/far", "sha": commits[0] } },
            { "name": "linked", "source": { "source": "url", "url": "https://github.com/acme/linked" } },
            { "name": "nested", "source": { "source": "git-subdir", "url": "acme/nested", "path": "deep", "ref": "main" } },
            { "name": "packaged", "source": { "source": "npm", "package": "packaged", "registry": web.url } },
            { "name": "archived", "source": archive(Value::Null) },
            { "name": "altered", "source": archive("0".repeat(64).into()) },
            { "name": "run", "source": { "source": "command", "command": "touch ran" } },
            { "name": "escape", "source": "../far" },
        ]),
    );
    let before = world.snapshot();
    let outcome = world.pack(&format!("{ADD} --all --save --json")).fails();
    assert_eq!(texts(&outcome.json()["failures"], "name"), ["altered", "run", "escape"]);
    let names = ["archived", "far", "linked", "near", "nested", "packaged"];
    assert_eq!(world.in_use(), names.map(|name| format!("{name} 1.0.0")));
    assert!(!world.has("ran") && !world.has(".claude/skills/unpinned"));
    world.pack("update").ok();

    let teammate = World::untrusting();
    teammate.write("~/.gitconfig", world.read("~/.gitconfig"));
    ["packs.toml", "packs.lock"].iter().for_each(|file| _ = teammate.write(file, world.read(file)));
    teammate.pack("install --locked --allow-unsigned").ok();
    assert_eq!(teammate.in_use(), world.in_use());
    names.iter().for_each(|name| _ = world.pack(&format!("remove {name}")).ok());
    world.assert_unchanged(&before);
}

#[test]
fn several_packs_are_picked_by_flag_or_at_the_terminal() {
    let world = World::untrusting();
    ["one", "two", "three"]
        .iter()
        .for_each(|name| _ = world.write(&format!("@/hub/acme/market/skills/{name}/SKILL.md"), skill(name)));
    let entry =
        |name: &str| json!({ "name": name, "source": "./", "strict": false, "skills": [format!("./skills/{name}")] });
    market(&world, ["one", "two", "three"].map(entry).into());
    world.pack(ADD).refused("ambiguous").says("one, two, three").says("--pick");
    world.pack(&format!("{ADD} --pick thre")).refused("not-found").says("did you mean `three`?");
    world.pack(&format!("{ADD} --pick two")).ok();
    assert_eq!(["one", "two"].map(|name| world.plugin_has(&format!("skills/{name}/SKILL.md"))), [false, true]);
    world
        .pack(ADD)
        .in_terminal()
        .answer("Type to filter", "thr")
        .answer("(go on with three)", "\u{1b}[B")
        .answer("(go on with three, one)", "")
        .exits(0);
    assert_eq!(world.in_use(), ["one 0.0.0", "three 0.0.0", "two 0.0.0"]);
}

#[test]
fn the_list_is_filtered_by_descriptions_too_and_a_whole_word_comes_first() {
    let world = World::untrusting();
    let long = format!("For\nPostgreSQL. {}", "It has many uses. ".repeat(10));
    let entries = [("scattered", "Posts great results"), ("db", &*long)].map(|(name, description)| {
        plugin(&world, &format!("@/hub/acme/market/{name}"), name);
        json!({ "name": name, "source": format!("./{name}"), "description": description })
    });
    market(&world, entries.into());
    let list = world.pack(ADD).in_window(80).wait_for("db  For PostgreSQL. It").answer("(all of them)", "postgres");
    list.answer("(go on with db)", "").exits(0);
    assert_eq!(world.in_use(), ["db 1.0.0"]);
}

#[test]
fn plugins_side_by_side_need_no_marketplace() {
    let world = World::untrusting();
    plugin(&world, "@/many/a", "a");
    world.write("@/many/b/.codex-plugin/plugin.json", r#"{"name":"b"}"#);
    world.write("@/many/b/skills/b/SKILL.md", skill("b"));
    world.pack("add @/many --pick a,b --allow-unsigned").ok();
    assert_eq!(world.in_use(), ["a 1.0.0", "b 0.0.0"]);
}

#[test]
fn an_entry_adds_to_its_plugin_unless_that_is_signed_and_then_it_is_named() {
    let world = World::new();
    let entry =
        |source: &str| json!([{ "name": "one", "source": source, "mcpServers": { "extra": { "command": "cat" } } }]);
    plugin(&world, "@/hub/acme/market", "one");
    market(&world, entry("./"));
    world.pack("inspect github:acme/market").ok().says("mcp extra");
    world.pack("check @/hub/acme/market").ok().says("these entries are not read");
    plugin(&world, "@/hub/acme/market/one", "one");
    world.pack("sign @/hub/acme/market/one --key @/keys/publisher").ok();
    market(&world, entry("./one"));
    world.pack("add github:acme/market").ok().says("left out: the marketplace's `mcpServers`").never_says("mcp extra");
}
