//! `.mcpb` bundles.

use std::io::Write;

use super::{assert_is_only_a_secret, machine, told};
use crate::support::*;

/// Writes `@/db.mcpb` with no file modes, as on Windows.
fn bundle(world: &World, manifest: &str, server_path: &str) {
    write_zip(world, [("manifest.json", manifest), (server_path, STDIO_SERVER)]);
}

fn write_zip(world: &World, files: [(&str, &str); 2]) {
    let mut zip = zip::ZipWriter::new(std::fs::File::create(world.path("@/db.mcpb")).unwrap());
    for (path, text) in files {
        zip.start_file(path, zip::write::SimpleFileOptions::default()).unwrap();
        zip.write_all(text.as_bytes()).unwrap();
    }
    zip.finish().unwrap();
}

fn manifest() -> Value {
    let config = json!({
        "command": "${__dirname}/server/db",
        "args": ["--region", "${user_config.region}", "${user_config.folders}"],
        "env": { "TOKEN": "${user_config.key}" },
    });
    json!({
        "manifest_version": "0.3", "name": "db", "version": "1.0.0",
        "server": { "type": "binary", "entry_point": "server/db", "mcp_config": config },
        "user_config": {
            "key": { "type": "string", "sensitive": true, "required": true },
            "region": { "type": "string" },
            "folders": { "type": "directory", "multiple": true, "default": ["${HOME}/a", "${DOCUMENTS}"] },
        },
    })
}

#[test]
fn its_settings_become_options_and_secrets() {
    let world = machine();
    let before = world.snapshot();
    bundle(&world, &format!("\u{feff}{:#}", manifest()).replace('\n', "\r\n"), "server/db");
    world.pack("add @/db.mcpb --yes").fails().says("not signed");
    world.pack("add @/db.mcpb --allow-unsigned --yes").env("AGENT_PACK_SECRET_KEY", "canary").ok();
    assert_eq!(told(&world, "db"), "token=canary args=<@/home/a><@/home/Documents>");
    assert_is_only_a_secret(&world, "canary");
    world.pack("doctor").ok().says("connected");
    world.pack("remove db").ok();
    world.assert_unchanged(&before);
}

#[test]
fn a_bad_bundle_gets_a_clear_error_and_nothing_is_stored() {
    let world = machine();
    let before = world.snapshot();
    let changed = |from: &str, to: &str| manifest().to_string().replace(from, to);
    let cases = [
        ("{\n  oops".to_owned(), "server/db", "manifest.json:2"),
        (changed("user_config.key", "user_config.other"), "server/db", "not declared"),
        (changed("/server/db", "/../../bin/sh"), "server/db", ".."),
        (manifest().to_string(), "elsewhere", "no file `server/db`"),
        (manifest().to_string(), "../server/db", ".."),
    ];
    let add = || world.pack("add @/db.mcpb --allow-unsigned --yes").env("AGENT_PACK_SECRET_KEY", "key");
    for (manifest, path, said) in cases {
        bundle(&world, &manifest, path);
        add().fails().says(said);
    }
    world.write("@/db.mcpb", "no zip");
    add().fails().says("db.mcpb");
    world.assert_unchanged(&before);
    assert!(world.in_use().is_empty());
}

#[test]
fn a_bundle_that_an_earlier_release_locked_keeps_its_digest() {
    // That release dropped `--dir` from the command.
    const LOCKED: &str = "663b5de4916a4940b791335a85751fddd53261b724969c850895f015f34d3e58";
    let world = machine();
    let config = json!({ "command": "${__dirname}/db", "args": ["--verbose", "--dir", "${user_config.dir}"] });
    let server = json!({ "type": "binary", "entry_point": "db", "mcp_config": config });
    let manifest =
        json!({ "name": "db", "version": "1.0.0", "server": server, "user_config": { "dir": { "type": "string" } } });
    write_zip(&world, [("manifest.json", &manifest.to_string()), ("db", "#!/bin/sh\n")]);
    std::fs::copy(world.path("@/db.mcpb"), world.path("db.mcpb")).unwrap();
    world.write("packs.toml", "[packs.db]\nsource = \"./db.mcpb\"\n");
    let entry = format!("version = \"1.0.0\"\nsource = \"./db.mcpb\"\ndigest = \"{LOCKED}\"\nsigner = \"unsigned\"\n");
    world.write("packs.lock", format!("format = 1\n\n[packs.db]\n{entry}"));

    assert!(!world.pack("inspect ./db.mcpb --json").ok().stdout.contains(LOCKED));
    world.pack("install --allow-unsigned --yes").ok();
    world.pack("list --json").ok().says(LOCKED);
}
