//! Anyone can check a pack without trusting us.

use crate::support::*;

#[test]
#[ignore = "needs OpenSSH"]
fn openssh_and_sha256sum_agree_with_us() {
    let world = World::new();
    let shell = |script: &str| Run::new(world.command("sh")).args(["-ec", script]).at(world.path("@/demo"));
    world.demo();
    shell("ssh-keygen -q -t ed25519 -N 'open sesame' -f ../id; ssh-keygen -q -t ecdsa -N '' -f ../other").ok();
    world.pack("sign @/demo --key @/other").fails().says("keys are not supported");
    world.pack("sign @/demo --key @/id").env("AGENT_PACK_SIGNING_PASSPHRASE", "open sesame").ok();
    let mut blocks = include_str!("../../docs/signing.md").split("```");
    let recipe = blocks.find(|block| block.contains("ssh-keygen -Y verify")).unwrap().trim_start_matches("sh\n");
    shell(&format!("cp ../id.pub acme.pub; {recipe} rm acme.pub allowed_signers")).ok().says("Good");
    shell("sha256sum --strict -c pack.sum").ok().says("bin/demo server: OK");

    world.demo().signed();
    let ours = world.read("@/demo/pack.sig");
    shell("ssh-keygen -Y sign -f ../keys/publisher -n agent-pack < pack.sum > pack.sig").ok();
    assert_eq!(world.read("@/demo/pack.sig"), ours, "OpenSSH reads our key, and signs with the same bytes");
    shell("ssh-keygen -Y sign -f ../keys/publisher -n git < pack.sum > pack.sig").ok();
    world.pack("add @/demo").refused("bad-signature").says("made for `git`");
}
