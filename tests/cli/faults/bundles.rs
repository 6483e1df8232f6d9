//! No damage to a bundle installs other content.

use crate::support::*;

#[test]
fn flipping_any_one_byte_is_refused_or_changes_nothing() {
    let world = World::new();
    world.source("demo").skill("demo").script("skills/demo/run", "#!/bin/sh\n");
    world.pack("build @/demo --key @/keys/publisher --out @/demo.pack").ok();
    let whole = std::fs::read(world.path("@/demo.pack")).unwrap();
    world.pack("add @/demo.pack --agent claude").ok();
    let expected = world.snapshot();
    world.pack("remove demo").ok();

    let mut harmless = 0;
    for at in 0..whole.len() {
        let mut damaged = whole.clone();
        damaged[at] ^= 1 << (at % 8);
        world.write("@/demo.pack", damaged);
        let ended = world.pack("add @/demo.pack --agent claude").run();
        if ended.code == Some(0) {
            world.assert_unchanged(&expected);
            world.pack("remove demo").ok();
            harmless += 1;
        } else {
            assert!(ended.code == Some(1) && !world.has(".claude"), "byte {at}: {ended:?}");
        }
    }
    // Such as the times and the version numbers in the zip's headers.
    assert!(harmless < whole.len() / 4, "{harmless} of {}", whole.len());
}
