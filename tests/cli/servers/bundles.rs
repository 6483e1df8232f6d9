//! `.mcpb` bundles.

use std::io::Write;

use super::{assert_is_only_a_secret, machine, told};
use crate::support::*;

/// Writes `@/db.mcpb` with no file modes, as on Windows.
fn bundle(world: &World, manifest: &str, server_path: &str) {
    let mut zip = zip::ZipWriter::new(std::fs::File::create(world.path("@/db.mcpb")).unwrap());
    for (path, text) in [("manifest.json", manifest), (server_path, STDIO_SERVER)] {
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
