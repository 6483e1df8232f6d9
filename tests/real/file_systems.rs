//! What only some file systems can do.

use crate::support::*;

#[test]
#[ignore = "needs xfsprogs, and root to mount an image"]
fn a_stored_pack_is_reflinked_on_xfs_and_still_checked() {
    let mut world = World::new();
    world.demo().file("skills/demo/data", &"x".repeat(100_000)).signed();
    world.env.insert("PATH".into(), format!("{}:/usr/sbin:/sbin", world.env["PATH"]));
    world.sh("cd ../..; truncate -s 300M image; mkfs.xfs -q image; mkdir disk").ok();
    let in_own_mounts =
        |script: &str| Run::new(world.command("unshare")).args(["--mount", "sh", "-ec", script]).at(&world.root);
    let mounted = in_own_mounts("mount -o loop image disk").run();
    assert_eq!(mounted.code, Some(0), "this test needs root and a kernel with XFS: {}", mounted.stderr);
    let script = format!(
        r#"mount -o loop image disk
        export AGENT_PACK_HOME=$PWD/disk/pack; cd disk; git init -q one; git init -q two; cd one
        '{PACK}' install ../../demo --trust {}
        '{PACK}' use demo --yes --agent claude
        cmp .claude/skills/demo/data ../../demo/skills/demo/data
        filefrag -v .claude/skills/demo/data
        cd ../two; printf y | dd of="$(echo ../pack/store/*/files/skills/demo/data)" conv=notrunc
        cmp ../one/.claude/skills/demo/data ../../demo/skills/demo/data
        if '{PACK}' use demo --yes --agent claude || [ -e .claude ]; then exit 1; fi"#,
        world.fingerprint("publisher")
    );
    in_own_mounts(&script).ok().says("shared").says("has changed");
}
