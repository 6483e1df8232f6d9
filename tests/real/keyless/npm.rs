//! npm's provenance.

use std::sync::{Arc, Mutex};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use sha2::{Digest, Sha512};

use super::{Job, KIT, Sigstore};
use crate::support::http::Server;
use crate::support::*;

#[test]
#[ignore = "needs cosign"]
fn provenance_is_shown_and_an_update_may_not_lose_it() {
    let (world, sigstore) = Sigstore::start();
    // The metadata, the attestations and the tarball of the one version that is on offer.
    let offered = Arc::new(Mutex::new((Value::Null, Value::Null, Vec::new())));
    let served = Arc::clone(&offered);
    let registry = Server::start(move |request, reply| match (&*request.target, &*served.lock().unwrap()) {
        (path, (.., tarball)) if path.ends_with(".tgz") => reply.send(200, &[], tarball),
        (path, (_, attestations, _)) if path.starts_with("/-/npm/v1/") => reply.json(200, attestations),
        (_, (metadata, ..)) => reply.json(200, metadata),
    });
    world.write("~/.npmrc", format!("registry={}\n", registry.url));
    let publish = |version: &str, attested: Option<(Job, &str)>| {
        world.write("@/package/SKILL.md", format!("---\nname: kit\ndescription: Version {version}\n---\nHello.\n"));
        world.sh("tar czf kit.tgz package").at(&world.root).ok();
        let tarball = std::fs::read(world.path("@/kit.tgz")).unwrap();
        let digest = Sha512::digest(&tarball);
        let mut dist =
            json!({ "tarball": format!("/{version}.tgz"), "integrity": format!("sha512-{}", STANDARD.encode(digest)) });
        let kind = "https://slsa.dev/provenance/v1";
        let bundle = attested.map(|(job, package)| {
            let subject = json!({ "name": format!("pkg:npm/{package}@{version}"), "digest": { "sha512": hex::encode(digest) } });
            let statement = json!({ "_type": "https://in-toto.io/Statement/v1", "subject": [subject], "predicateType": kind, "predicate": {} });
            world.write("@/statement.json", statement.to_string());
            let attest = world.sh("cosign attest-blob --yes --statement statement.json --bundle bundle.json kit.tgz");
            sigstore.in_job(attest.at(&world.root), job, &format!("v{version}")).ok();
            dist["attestations"] = json!({ "url": format!("https://first.example/-/npm/v1/attestations/@acme%2fkit@{version}") });
            world.read_json("@/bundle.json")
        });
        let metadata = json!({ "dist-tags": { "latest": version }, "versions": { version: { "dist": dist } } });
        *offered.lock().unwrap() =
            (metadata, json!({ "attestations": [{ "predicateType": kind, "bundle": bundle }] }), tarball);
    };
    let add = |flags: &str| world.pack(&format!("add npm:@acme/kit --allow-unsigned {flags}"));

    publish("1.0.0", Some((KIT, "%40acme/kit")));
    assert_eq!(world.pack("inspect npm:@acme/kit").json()["provenance"]["repository"]["name"], "github.com/acme/kit");
    add("").ok().says("built by github.com/acme/kit, workflow release.yml, at v1.0.0");
    publish("1.1.0", Some((KIT, "%40acme/kit")));
    world.pack("update --allow-unsigned").ok().says("at v1.1.0");
    publish("1.2.0", Some((Job { id: 8, ..KIT }, "%40acme/kit")));
    add("").refused("key-changed");
    publish("1.2.0", Some((KIT, "another")));
    add("").refused("signature-vanished").says("about another package");
    publish("1.2.0", None);
    world.pack("update --allow-unsigned").fails().says("provenance of").says("has vanished");
    add("--allow-signature-loss").ok();
}
