//! The policy file, revocations and published keys.

use crate::support::*;

fn governed() -> World {
    let mut world = World::untrusting();
    world.set_policy("");
    world
}

fn public(world: &World, name: &str) -> String {
    world.key(name);
    world.read(&format!("@/keys/{name}.pub")).trim().to_owned()
}

#[test]
fn a_counter_signature_that_the_policy_requires_and_approves_is_all_it_takes() {
    let world = governed();
    world.write(
        "@/policy.toml",
        format!("required_signers = [{0:?}]\napproved_signers = [{0:?}]\n", public(&world, "org")),
    );
    world.demo().signed_by("stranger");
    world
        .pack(&format!("add @/demo --yes --trust {}", world.fingerprint("stranger")))
        .refused("forbidden")
        .says("policy.toml");
    world.pack("sign @/demo --key @/keys/org --label org").ok();
    world.pack("add @/demo --agent claude").ok();
    assert!(tell(&world, "demo").contains("<two words>"), "nobody was asked");
}

#[test]
fn no_flag_passes_a_ban_on_unsigned_packs_or_on_a_source() {
    let world = governed();
    let rules = format!(
        "trusted_signers = [{:?}]\nallow_unsigned = false\nallowed_sources = [\"github:acme/*\"]\n",
        public(&world, "publisher")
    );
    world.write("@/policy.toml", rules);
    world.hosted("loose").tagged();
    world.pack("add github:acme/loose --allow-unsigned --yes").refused("forbidden");
    world.demo().signed();
    let web = world.serve("@/demo");
    world.pack("add @/demo --yes").refused("forbidden");
    world.pack(&format!("add {}/pack.json --yes", web.url)).refused("forbidden");
    assert!(web.requests().is_empty());
    world.hosted("good").released("1.0.0");
    world.pack("add github:acme/good starter").ok();
    world.write("@/policy.toml", "\nallow_unsigend = false\n");
    world.pack("add github:acme/loose --allow-unsigned").fails().says("policy.toml:2");
}

#[test]
fn a_revoked_key_or_version_stops_at_once_and_is_unwired() {
    for way in ["key", "version", "command"] {
        let world = governed();
        world.demo().hook(json!({ "event": "SessionStart" }), "start", "echo Started.").signed();
        let before = world.snapshot();
        world.pack(&format!("add @/demo --yes --agent claude --trust {}", world.fingerprint("publisher"))).ok();
        let server = world.wired_server("demo");
        assert!(world.session("claude").start().context.contains("Started."));
        match way {
            "key" => _ = world.write("@/policy.toml", format!("revoked_keys = [{:?}]", world.fingerprint("publisher"))),
            "version" => _ = world.write("@/policy.toml", "revoked_packs = [\"demo@1.0.0\"]"),
            _ => _ = world.pack("trust revoke demo@1.0.0").ok(),
        }
        assert!(!world.session("claude").start().context.contains("Started."), "{way}");
        Run::new(server).fails();
        world.pack("use demo --yes").refused("revoked");
        world.assert_unchanged(&before);
    }
}

#[test]
fn an_accounts_published_signing_keys_are_trusted() {
    let world = World::untrusting();
    let keys =
        json!([{ "key": "ssh-rsa AAAA" }, { "key": public(&world, "old") }, { "key": public(&world, "publisher") }]);
    let api = http::Server::start(move |request, reply| match request.target.split('?').next().unwrap() {
        "/users/acme/ssh_signing_keys" => reply.json(200, &keys),
        _ => reply.json(200, &json!([])),
    });
    let trust = |account: &str| world.pack(&format!("trust add acme github:{account}")).env("GITHUB_API_URL", &api.url);
    trust("keyless").refused("not-found");
    trust("../acme").exits(2);
    assert_eq!(
        texts(&trust("acme").json()["keys"], "fingerprint"),
        ["old", "publisher"].map(|key| world.fingerprint(key))
    );
    world.demo().signed();
    world.pack("add @/demo").ok();
}

#[test]
fn an_accounts_keys_are_fetched_with_the_users_token_and_a_rate_limit_is_named() {
    let world = World::untrusting();
    world.key("publisher");
    let keys = json!([{ "key": world.read("@/keys/publisher.pub") }]);
    let api = http::Server::start(move |request, reply| match request.header("authorization") {
        "Bearer of-the-user" => reply.json(200, &keys),
        "" => reply.send(403, &[("x-ratelimit-remaining", "0"), ("x-ratelimit-reset", "1800000000")], ""),
        _ => reply.send(401, &[], ""),
    });
    let trust = || world.pack("trust add acme github:acme -vv").env("GITHUB_API_URL", &api.url);
    trust().refused("rate-limited").says("after 08:00 UTC").says("GH_TOKEN");
    trust().env("GH_TOKEN", "expired").fails().says("refused your token");
    trust().env("GITHUB_TOKEN", "of-the-user").ok().never_says("of-the-user");
    world.script("@/bin/gh", "#!/bin/sh\n[ \"$*\" = 'auth token --hostname 127.0.0.1' ] && echo of-the-user\n");
    trust().ok();
}
