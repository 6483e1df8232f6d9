//! Who may sign what.

use std::os::unix::fs::PermissionsExt;

use crate::support::*;

#[test]
fn an_unknown_publisher_needs_its_fingerprint_and_gets_only_that_pack() {
    let world = World::untrusting();
    world.demo().signed();
    world.source("other").signed();
    let fingerprint = world.fingerprint("publisher");
    let before = world.whole_snapshot();
    world
        .pack("add @/demo --yes --allow-unsigned")
        .refused("unknown-publisher")
        .says(&format!("--trust {fingerprint}"));
    world.pack(&format!("add @/demo --trust {}", world.fingerprint("stranger"))).refused("unknown-publisher");
    assert_eq!(world.whole_snapshot(), before);

    world.pack(&format!("add @/demo --trust {fingerprint}")).ok();
    world.pack("add @/other").refused("unknown-publisher");
    world.pack("add @/other --as demo --allow-source-change").refused("unknown-publisher");
    world.pack("add @/other").in_terminal().answer(&fingerprint, "n").exits(1);
    world.pack("add @/other").in_terminal().answer("Install it?", "y").exits(0);
    assert_eq!(world.pack("trust list").json()["trusted"][1]["packs"], json!(["other"]));
}

#[test]
fn trust_can_be_narrowed_and_withdrawn() {
    let world = World::untrusting();
    world.source("acme-a").signed();
    world.source("b").signed();
    world.pack("trust add acme @/keys/publisher.pub --for acme-*").ok();
    world.pack("add @/b").refused("unknown-publisher");
    world.pack("add @/acme-a").ok().says("signed by acme");
    world.pack("trust remove acme").ok();
    world.pack("add @/acme-a").refused("unknown-publisher");
    world.pack("trust add acme @/keys/publisher").fails().says("this is a private key").never_says("AAAA");
    world.pack("trust add weak AQAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA=").fails().says("weak");
    world.pack("trust add rsa ssh-rsa AAAAB3").fails().says("`ssh-rsa` keys are not supported");
}

#[test]
fn the_config_trusts_a_key_in_any_spelling() {
    use base64::Engine;
    let world = World::untrusting();
    world.demo().signed();
    let line = world.read("@/keys/publisher.pub");
    let blob = line.split(' ').nth(1).unwrap();
    let engine = base64::engine::general_purpose::STANDARD;
    let raw = engine.encode(&engine.decode(blob).unwrap()[19..]);
    for key in [line.trim(), blob, &raw] {
        world.write(
            "~/.config/agent-pack/config.toml",
            format!("\u{feff}# mine\r\n[pack]\r\ntrusted_publishers = [\"{key}\"]\r\n"),
        );
        world.pack("add @/demo --dry-run").ok();
    }
    world.write("~/.config/agent-pack/config.toml", "[pack]\ntrusted_publishers = [\n  \"nonsense\",\n]");
    world.pack("add @/demo").refused("malformed-config").says("config.toml:3:");
}

#[test]
fn an_unsigned_pack_is_pinned_to_its_digest() {
    let world = World::new();
    world.demo();
    world.pack("add @/demo --yes").refused("unsigned");
    world.pack("add @/demo").in_terminal().answer("Allow?", "choose").answer("Allow which?", "").exits(0);
    world.pack("add @/demo").ok();
    world.demo().file("more.md", "");
    world.pack("add @/demo").refused("unsigned");
    world.pack("add @/demo --allow-unsigned").ok();
    world.demo().version("1.0.1").signed();
    world.pack("add @/demo").ok().says("signed by acme");
}

#[test]
fn a_bad_signature_is_refused_whatever_the_flags() {
    type Tamper = fn(&World);
    let tamperings: [(Tamper, &str); 7] = [
        (|world| _ = world.write("@/demo/skills/demo/SKILL.md", "evil"), "`skills/demo/SKILL.md` was changed"),
        (|world| _ = world.write("@/demo/skills/demo/more.md", ""), "`skills/demo/more.md` was added"),
        (|world| std::fs::remove_file(world.path("@/demo/pack.json")).unwrap(), "`pack.json` is missing"),
        (
            |world| std::fs::set_permissions(world.path("@/demo/pack.json"), PermissionsExt::from_mode(0o755)).unwrap(),
            "was made executable",
        ),
        (
            |world| _ = world.write("@/demo/pack.sum", world.read("@/demo/pack.sum").replace("1.0.0", "9.0.0")),
            "not made over this content",
        ),
        (|world| _ = world.write("@/demo/pack.extra.sig", "junk"), "`pack.extra.sig` is bad"),
        (|world| std::fs::remove_file(world.path("@/demo/pack.sum")).unwrap(), "no `pack.sum`"),
    ];
    for (tamper, message) in tamperings {
        let world = World::new();
        world.demo().signed();
        tamper(&world);
        let before = world.whole_snapshot();
        let flags =
            "--yes --allow-unsigned --allow-downgrade --allow-key-change --allow-signature-loss --allow-source-change";
        world.pack(&format!("add @/demo {flags} --trust {}", world.fingerprint("publisher"))).fails().says(message);
        world.assert_unchanged(&before);
    }
}

#[test]
fn each_break_in_a_packs_history_has_its_own_refusal_and_override() {
    let world = World::new();
    world.pack(&format!("trust add other {}.pub", world.key("other").display())).ok();
    world.source("demo").version("2.0.0").signed();
    world.pack("add @/demo").ok();
    let overrides = ["--allow-downgrade", "--allow-key-change", "--allow-signature-loss", "--allow-source-change"];
    let needs = |source: &str, code: &str, own: usize| {
        let others = overrides.iter().filter(|flag| **flag != overrides[own]);
        world.pack(&format!("add {source} --yes --allow-unsigned")).args(others).refused(code).says(overrides[own]);
        world.pack(&format!("add {source} --allow-unsigned")).args([overrides[own]]).ok();
    };
    world.source("demo").signed();
    needs("@/demo", "downgrade", 0);
    world.source("demo").signed_by("other");
    needs("@/demo", "key-changed", 1);
    std::fs::remove_file(world.path("@/demo/pack.sig")).unwrap();
    needs("@/demo", "signature-vanished", 2);
    world.source_at("@/elsewhere", "demo");
    world.pack("add @/elsewhere --allow-unsigned --as second").ok();
    needs("@/elsewhere", "source-changed", 3);
}

#[test]
fn a_release_signed_by_both_keys_hands_the_name_over() {
    let world = World::new();
    let demo = || world.source("demo").server_with_token("web", http::DEAD_URL);
    demo().signed();
    world.pack("add @/demo --yes").env("AGENT_PACK_SECRET_TOKEN", "canary").ok();
    demo().version("2.0.0");
    world.pack(&format!("sign @/demo --key {} --previous-key @/keys/publisher", world.key("next").display())).ok();
    world.pack("add @/demo").ok().says("has handed demo over");
    demo().version("3.0.0").signed_by("next");
    assert!(!world.has("@/demo/pack.previous.sig"));
    assert_eq!(
        world.pack("add @/demo").json()["packs"][0]["signer"],
        world.fingerprint("next"),
        "its secret and approval came along"
    );
    demo().version("4.0.0").signed();
    world.pack("add @/demo").refused("key-changed");
}

#[test]
fn adding_a_signature_to_someones_release_does_not_take_their_name() {
    let world = World::new();
    world.source("demo").signed();
    world.pack("add @/demo").ok();
    world.source("demo").version("2.0.0").signed();
    std::fs::rename(world.path("@/demo/pack.sig"), world.path("@/demo/pack.old.sig")).unwrap();
    world.source("demo").version("2.0.0").signed_by("thief");
    assert_eq!(world.pack("add @/demo").json()["packs"][0]["signer"], world.fingerprint("publisher"));
    world.source("demo").version("3.0.0").signed_by("thief");
    world.pack("add @/demo").refused("key-changed");
}

#[test]
fn a_trusted_counter_signature_is_enough() {
    let world = World::new();
    world.demo().signed_by("stranger");
    world.pack("sign @/demo --key @/keys/publisher --label acme").ok();
    assert_eq!(world.pack("add @/demo").json()["packs"][0]["signer"], world.fingerprint("stranger"));
    world.pack("trust revoke acme --dry-run").ok().says("Switched off demo");
    world.pack("use demo").ok();
    world.pack("trust revoke acme").ok();
    world.pack("use demo").refused("revoked");
}

#[test]
fn a_revoked_key_stops_its_packs_for_good() {
    let world = World::new();
    world.demo().signed();
    let before = world.snapshot();
    world.pack("add @/demo --yes --agent claude").ok();
    let server = world.wired_server("demo");
    world.pack("trust revoke acme").ok().says("Switched off demo");
    world.assert_unchanged(&before);
    Run::new(server).fails();
    world.pack("use demo").refused("revoked");
    world.pack(&format!("add @/demo --trust {}", world.fingerprint("publisher"))).refused("revoked");
    world.pack("trust add acme @/keys/publisher.pub").refused("revoked");
}

#[test]
fn a_second_signature_does_not_excuse_a_downgrade() {
    let world = World::new();
    world.pack(&format!("trust add other {}.pub", world.key("other").display())).ok();
    world.source("demo").version("2.0.0").signed();
    world.pack("add @/demo").ok();
    world.source("demo").signed_by("other");
    world.pack("sign @/demo --key @/keys/publisher --label old").ok();
    world.pack("add @/demo").refused("downgrade");
}
