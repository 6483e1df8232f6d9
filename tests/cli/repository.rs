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
fn the_committed_schema_is_current() {
    let generated = World::untrusting().pack("schema").ok().stdout;
    assert!(
        std::fs::read_to_string(root().join("docs/pack.schema.json")).unwrap() == generated,
        "run: cargo run -- schema > docs/pack.schema.json"
    );
}
