//! Sources, against the real npm and git-lfs.

use super::world_with_tools;
use crate::cli::sources::npm::{CHECKSUMS, LOGINS, RANGES, registry, sound};
use crate::support::http::{Server, git_backend};
use crate::support::*;

/// A world with the npm that runs this suite.
fn world_with_npm() -> World {
    let mut world = world_with_tools();
    world.link("@/bin/npm", which::which("npm").unwrap());
    world.env.extend(
        [("TOKEN", "canary"), ("npm_config_fetch_retries", "0")].map(|(name, value)| (name.into(), value.into())),
    );
    world
}

/// Whether npm can download `package`, with an empty cache.
fn npm_gets(world: &World, package: &str) -> bool {
    let script = "npm cache add \"$PACKAGE\" --no-update-notifier --cache \"$(mktemp -d ../../cache.XXXX)\"";
    world.sh(script).env("PACKAGE", package).run().code == Some(0)
}

#[test]
#[ignore = "needs npm"]
fn npm_agrees_on_ranges_credentials_and_checksums() {
    let world = world_with_npm();
    let server = registry(&world, "kit", "", sound);
    world.write("~/.npmrc", format!("registry={}\n", server.url));
    for (range, version) in RANGES {
        assert_eq!(npm_gets(&world, &format!("@acme/kit@{range}")), !version.is_empty(), "{range}");
        let last = server.requests().into_iter().rfind(|request| request.target.ends_with(".tgz")).unwrap().target;
        assert!(version.is_empty() || last == format!("/files/kit-{version}.tgz"), "{range}: {last}");
    }
    for (npmrc, header) in LOGINS {
        let private = registry(&world, "kit", header, sound);
        world.write("~/.npmrc", npmrc.replace("HOST", private.url.trim_start_matches("http://")));
        assert!(npm_gets(&world, "@acme/kit"), "{npmrc}");
    }
    for (checksums, is_taken) in CHECKSUMS {
        world.write("~/.npmrc", format!("registry={}\n", registry(&world, "kit", "", checksums).url));
        assert_eq!(npm_gets(&world, "@acme/kit"), is_taken, "{}", checksums(b""));
    }
}

#[test]
#[ignore = "needs npm"]
fn the_machines_npmrc_is_found_through_npm() {
    let world = world_with_npm();
    let private = registry(&world, "kit", LOGINS[0].1, sound);
    world.write("@/prefix/etc/npmrc", LOGINS[0].0.replace("HOST", private.url.trim_start_matches("http://")));
    world.write("~/.npmrc", format!("prefix={}\nregistry=http://127.0.0.1:1\n", world.path("@/prefix").display()));
    let before = world.snapshot();
    world.pack("inspect npm:@acme/kit").ok().says("skill kit");
    world.assert_unchanged(&before);
}

/// Commits `@/hub/acme/NAME`, with its `.bin` files in LFS.
fn commit_with_lfs(world: &World, name: &str) {
    let script = "git lfs install --local; git add -A; git commit -qm one; git cat-file -p HEAD:skills/demo/model.bin";
    world.sh(script).at(world.repository(name)).ok().says("oid sha256:");
}

#[test]
#[ignore = "needs git-lfs"]
fn files_in_lfs_arrive_and_a_signature_covers_their_content() {
    let world = World::new();
    let content = "weights ".repeat(1000);
    let source = world.hosted("demo").file(".gitattributes", "*.bin filter=lfs -text\n");
    let source = source.file("skills/demo/model.bin", &content).file("skills/demo/more.bin", "more");
    commit_with_lfs(&world, "demo");
    world.pack("add github:acme/demo --allow-unsigned --agent claude").ok().never_says("left out");
    assert_eq!(world.read(".claude/skills/demo/model.bin"), content);
    world.pack("remove demo").ok();
    world.pack("add github:acme/demo --allow-unsigned --agent claude --offline").ok().never_says("left out");
    world.pack("remove demo").ok();

    source.signed();
    commit_with_lfs(&world, "demo");
    world.pack("add github:acme/demo --agent claude").ok().says("signed by");
    assert_eq!(world.read(".claude/skills/demo/more.bin"), "more");
    world.sh("rm -r ../../hub/acme/demo/.git/lfs/objects ~/.cache/agent-pack").ok();
    world.pack("add github:acme/demo").fails().says("is kept in Git LFS, and was not fetched");
}

#[test]
#[ignore = "needs git-lfs"]
fn an_lfs_server_is_asked_within_the_policy_and_a_lock_holds_with_or_without_it() {
    let world = World::untrusting();
    let store = Server::start(|request, reply| {
        if request.method == "GET" {
            return reply.send(200, &[], "weights");
        }
        let mut object = request.json()["objects"][0].clone();
        object["actions"] = json!({ "download": { "href": format!("http://{}/object", request.header("host")) } });
        reply.send(
            200,
            &[("Content-Type", "application/vnd.git-lfs+json")],
            json!({ "objects": [object] }).to_string(),
        );
    });
    world.write("@/hub/acme/kit/skills/demo/SKILL.md", skill("demo"));
    world.write("@/hub/acme/kit/skills/demo/model.bin", "weights");
    world.write("@/hub/acme/kit/.gitattributes", "*.bin filter=lfs -text\n");
    world.write("@/hub/acme/kit/.lfsconfig", format!("[lfs]\nurl = {}/lfs\n", store.url));
    commit_with_lfs(&world, "kit");
    let backend = git_backend(&world.path("@/hub"), &world.path("@/bin/git"));
    let host = Server::start(move |request, mut reply| reply.write(backend(request)));
    let add = format!("add git+{}/acme/kit --allow-unsigned --agent claude --save", host.url);

    let policy = world.write("@/policy.toml", format!("allowed_sources = ['{}/*']\n", host.url));
    world.pack(&add).env("AGENT_PACK_POLICY", policy).ok().says("not among the allowed sources");
    assert_eq!(store.requests().len(), 0);
    let teammate = world.teammate();
    teammate.pack("install --locked --allow-unsigned").ok();
    assert!(!teammate.has(".claude/skills/demo/model.bin"));

    world.pack(&add).ok();
    assert_eq!(world.read(".claude/skills/demo/model.bin"), "weights");
}
