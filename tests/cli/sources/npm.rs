//! npm packages. `real::sources` holds the same tables to npm itself.

use std::sync::{Arc, OnceLock};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use sha2::{Digest, Sha256, Sha512};

use crate::support::http::Server;
use crate::support::*;

/// The fields of `dist` for a tarball.
type Checksums = fn(&[u8]) -> Value;

const VERSIONS: [&str; 9] = ["0.9.0", "1.2.0", "1.2.5", "1.3.0", "1.9.0", "1.9.5", "2.0.0", "2.1.0", "3.0.0-rc.1"];
/// Each spelling, with the version that it means where `latest` is 1.3.0 and 1.9.5 is deprecated.
pub const RANGES: [(&str, &str); 16] = [
    ("1.2", "1.2.5"),
    ("1", "1.3.0"),
    (">=1", "1.3.0"),
    (">=1.4", "2.1.0"),
    (">=1.0.0 <2.0.0", "1.3.0"),
    (">= 1.4 < 2", "1.9.0"),
    ("^1.4 || ^2", "2.1.0"),
    ("v1.2.0", "1.2.0"),
    ("=1.9.5", "1.9.5"),
    ("1.4 - 2.0", "2.0.0"),
    ("~1.2.0", "1.2.5"),
    ("0.x", "0.9.0"),
    ("*", "1.3.0"),
    ("next", "3.0.0-rc.1"),
    ("^3.0.0-rc", "3.0.0-rc.1"),
    ("^4", ""),
];

/// A registry with `@acme/kit`, whose skill is named `skill_name`. It serves those who send `authorization`.
pub fn registry(world: &World, skill_name: &str, authorization: &'static str, checksums: Checksums) -> Server {
    world.write("@/package/SKILL.md", skill(skill_name));
    world.write("@/package/package.json", r#"{"name":"@acme/kit","version":"1.0.0"}"#);
    world.sh("cd ../..; tar czf kit.tgz package").ok();
    let (tarball, address) = (std::fs::read(world.path("@/kit.tgz")).unwrap(), Arc::new(OnceLock::new()));
    let own = Arc::clone(&address);
    let server = Server::start(move |request, reply| {
        let version = |number: &str| {
            let mut dist = checksums(&tarball);
            dist["tarball"] = format!("{}/files/kit-{number}.tgz", own.wait()).into();
            let deprecated = (number == "1.9.5").then_some("It has a bug.");
            (
                number.to_owned(),
                json!({ "name": "@acme/kit", "version": number, "dist": dist, "deprecated": deprecated }),
            )
        };
        let tags = json!({ "latest": "1.3.0", "next": "3.0.0-rc.1" });
        if request.header("authorization") != authorization {
            reply.send(401, &[], "");
        } else if request.target.ends_with(".tgz") {
            reply.send(200, &[], &tarball);
        } else {
            let versions = Value::Object(VERSIONS.into_iter().map(version).collect());
            reply.json(200, &json!({ "name": "@acme/kit", "dist-tags": tags, "versions": versions }));
        }
    });
    address.set(server.url.clone()).unwrap();
    server
}

pub fn sound(tarball: &[u8]) -> Value {
    json!({ "integrity": format!("sha512-{}", STANDARD.encode(Sha512::digest(tarball))) })
}

/// Checksums, each with whether a package that has them is taken.
pub const CHECKSUMS: [(Checksums, bool); 6] = [
    (|_| json!({ "shasum": "0".repeat(40) }), false),
    (|tarball| json!({ "shasum": sha1(tarball) }), true),
    (|tarball| json!({ "integrity": format!("sha1-{}", STANDARD.encode(hex::decode(sha1(tarball)).unwrap())) }), true),
    (|_| json!({ "integrity": format!("sha256-{}", STANDARD.encode(Sha256::digest("other"))) }), false),
    (|tarball| json!({ "integrity": sound(b"other")["integrity"], "shasum": sha1(tarball) }), false),
    (|tarball| json!({ "integrity": format!("sha1-AAAA {}", text(&sound(tarball)["integrity"])) }), true),
];

fn sha1(bytes: &[u8]) -> String {
    let mut hasher = gix_hash::hasher(gix_hash::Kind::Sha1);
    hasher.update(bytes);
    hasher.try_finalize().unwrap().to_string()
}

/// `.npmrc` files for the registry at `HOST`, each with the header that it gives. `TOKEN` is `canary`.
pub const LOGINS: [(&str, &str); 4] = [
    ("@acme:registry=http://HOST/\n//HOST/:_authToken=canary\n", "Bearer canary"),
    ("; ours\r\n@acme:registry = \"http://HOST/npm/\"\r\n//HOST/:_authToken=${TOKEN} # ci\r\n", "Bearer canary"),
    (
        "@acme:registry=http://HOST\n//HOST/:_auth=YW5uOmNhbmFyeQ==\n//HOST/other/:_authToken=no\n",
        "Basic YW5uOmNhbmFyeQ==",
    ),
    ("@acme:registry=http://HOST\n//HOST/:username=ann\n//HOST/:_password=Y2FuYXJ5\n", "Basic YW5uOmNhbmFyeQ=="),
];

/// A machine whose npm says nothing.
fn machine() -> World {
    let mut world = World::untrusting();
    world.script("@/bin/npm", "#!/bin/sh\nexit 1\n");
    world.env.insert("TOKEN".into(), "canary".into());
    world
}

#[test]
fn a_range_means_what_it_means_to_npm() {
    let world = machine();
    let server = registry(&world, "kit", "", sound);
    world.write("~/.npmrc", format!("registry={}\n", server.url));
    for (range, version) in RANGES {
        let inspect = world.pack("inspect").args([format!("npm:@acme/kit@{range}")]);
        if version.is_empty() {
            inspect.refused("not-found");
        } else {
            inspect.ok();
            assert_eq!(server.requests().pop().unwrap().target, format!("/files/kit-{version}.tgz"), "{range}");
        }
    }
}

#[test]
fn a_scope_is_asked_of_its_own_registry_with_its_credentials() {
    for (npmrc, header) in LOGINS {
        let world = machine();
        let (public, private) = (registry(&world, "namesake", "", sound), registry(&world, "private", header, sound));
        let npmrc = npmrc.replace("HOST", private.url.trim_start_matches("http://"));
        world.write("~/.npmrc", format!("registry={}\n{npmrc}", public.url));
        world.pack("add npm:@acme/kit --allow-unsigned --agent claude -v").ok().never_says("canary");
        assert_eq!((super::installed(&world), public.requests().len()), (vec!["private".to_owned()], 0));
        assert!(world.files_holding("canary").iter().all(|path| path.ends_with(".npmrc")));
    }
}

#[test]
fn a_token_does_not_follow_a_redirect_and_a_projects_file_has_no_say() {
    let world = machine();
    let elsewhere = registry(&world, "kit", "", sound);
    let target = elsewhere.url.clone();
    let front = Server::start(move |request, reply| {
        reply.send(302, &[("Location", &format!("{target}{}", request.target))], "")
    });
    let scope = format!("@acme:registry={0}\n{1}/:_authToken=${{TOKEN}}\n", front.url, &front.url["http:".len()..]);
    world.write("~/.npmrc", format!("registry={}\n", elsewhere.url));
    world.write(".npmrc", &scope);
    world.pack("inspect npm:@acme/kit").refused("source").says("a project's file is not followed");
    assert_eq!(front.requests().len() + elsewhere.requests().len(), 0);

    world.pack("inspect npm:@acme/kit").env("NPM_CONFIG_USERCONFIG", world.path(".npmrc")).ok();
    assert_eq!(front.requests()[0].header("authorization"), "Bearer canary");
}

#[test]
fn a_package_is_held_to_its_strongest_checksum() {
    let world = machine();
    for (checksums, is_taken) in CHECKSUMS {
        let inspect =
            world.pack(&format!("inspect npm:@acme/kit?registry={}", registry(&world, "kit", "", checksums).url));
        _ = if is_taken { inspect.ok() } else { inspect.refused("digest-mismatch") };
    }
}
