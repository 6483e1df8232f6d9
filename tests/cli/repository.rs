//! What the repository promises about itself.

use std::path::Path;

use crate::support::*;

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

#[test]
fn every_bundled_and_example_pack_passes_check() {
    let world = World::untrusting();
    let folders = ["bundles", "examples"].into_iter().flat_map(|parent| root().join(parent).read_dir().unwrap());
    let packs: Vec<_> =
        folders.map(|entry| entry.unwrap().path()).filter(|folder| folder.join("pack.json").exists()).collect();
    assert!(packs.len() >= 2);
    for folder in packs {
        world.pack("check").args([folder]).ok().never_says("warning");
    }
}

#[test]
fn the_examples_in_the_pages_on_plans_run() {
    let block = |page: &str, language: &str| {
        let page = std::fs::read_to_string(root().join("docs").join(page)).unwrap();
        page.split(&format!("```{language}\n")).nth(1).unwrap().split("```").next().unwrap().to_owned()
    };
    World::linked().sh(&block("plans.md", "sh")).ok().says("└─ t002 [ready] Add the callback route");
    let world = World::linked();
    world.script("@/bin/claude", "#!/bin/sh\npack task block t001\n");
    world.sh(&block("manifests.md", "sh")).ok().says("a001 [completed] claude");
    world.write("m.yaml", block("manifests.md", "yaml"));
    assert_eq!(world.pack("plan init --manifest ./m.yaml --input version=1").json()["pack"]["taskCounts"]["total"], 2);
}

#[test]
fn the_committed_schema_is_current() {
    let generated = World::untrusting().pack("schema").ok().stdout;
    assert!(
        std::fs::read_to_string(root().join("docs/pack.schema.json")).unwrap() == generated,
        "run: cargo run -- schema > docs/pack.schema.json"
    );
}
