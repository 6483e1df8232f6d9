//! Web sites that list their skills in a `.well-known` index.

use sha2::{Digest, Sha256};

use super::{installed, left_out};
use crate::support::http::Server;
use crate::support::*;

const ADD: &str = "add --allow-unsigned --agent claude";
const INDEX: &str = "@/site/.well-known/agent-skills/index.json";

/// Serves `@/site`. With a `page`, that is the answer for whatever is not there.
fn site(world: &World, page: Option<&'static str>) -> Server {
    let folder = world.path("@/site");
    Server::start(move |request, reply| match (std::fs::read(folder.join(&request.target[1..])), page) {
        (Ok(bytes), _) => reply.send(200, &[], bytes),
        (Err(_), Some(page)) => reply.send(200, &[("Content-Type", "text/html")], page),
        (Err(_), None) => reply.send(404, &[], ""),
    })
}

fn write_index(world: &World, entries: &[(&str, &str, &str)]) {
    let entry = |(name, kind, file): &(&str, &str, &str)| {
        let digest =
            hex::encode(Sha256::digest(std::fs::read(world.path(&format!("@/site/{file}"))).unwrap_or_default()));
        json!({ "name": name, "description": "d", "type": kind, "url": format!("../../{file}"), "digest": format!("sha256:{digest}") })
    };
    let schema = "https://schemas.agentskills.io/discovery/0.2.0/schema.json";
    world.write(
        INDEX,
        json!({ "$schema": schema, "skills": entries.iter().map(entry).collect::<Vec<_>>() }).to_string(),
    );
}

#[test]
fn an_index_with_digests_installs_its_sound_entries_and_names_the_rest() {
    let world = World::untrusting();
    world.write("@/site/plain.md", skill("plain"));
    world.write("@/site/altered.md", skill("altered"));
    world.write("@/packed/SKILL.md", skill("packed"));
    world.script("@/packed/scripts/run", "#!/bin/sh\necho ran\n");
    world.sh("tar czf ../../site/packed.tar.gz -C ../../packed .").ok();
    let entries = [
        ("plain", "skill-md", "plain.md"),
        ("packed", "archive", "packed.tar.gz"),
        ("altered", "skill-md", "altered.md"),
        ("gone", "skill-md", "gone.md"),
        ("../up", "skill-md", "plain.md"),
        ("novel", "hologram", "plain.md"),
    ];
    write_index(&world, &entries);
    world.write("@/site/altered.md", skill("evil"));
    let server = site(&world, None);

    let named = left_out(&world.pack(&format!("{ADD} {} --as site --save", server.url)).json());
    assert_eq!(installed(&world), ["packed", "plain"]);
    assert!(["altered", "gone", "entry 5", "novel"].iter().all(|name| named.contains(name)), "{named}");
    assert_eq!(Run::new(world.command(world.path(".claude/skills/packed/scripts/run"))).ok().stdout, "ran\n");
    let teammate = world.teammate();
    teammate.pack("install --locked --allow-unsigned").ok();
    assert_eq!(installed(&teammate), ["packed", "plain"]);
    world.pack(&format!("inspect {} --offline", server.url)).fails().says("not in the cache");

    write_index(&world, &entries[..3]);
    world.pack(&format!("inspect {}", server.url)).ok().says("skill evil");
    world.pack(&format!("inspect {} --offline", server.url)).ok().says("skill evil");
    world.pack("update --allow-unsigned --yes").ok();
    assert_eq!(installed(&world), ["evil", "packed", "plain"]);
    world.pack("remove site").ok();
    assert!(!world.has(".claude"));

    world.write(INDEX, r#"{"$schema":"https://example.org/9.0","skills":[]}"#);
    world.pack(&format!("inspect {}", server.url)).refused("newer-format");
}

#[test]
fn a_loose_pack_comes_with_its_rules_and_no_file_is_asked_for_twice() {
    let world = World::untrusting();
    let rules = json!([{ "source": "rust.md", "paths": ["*.rs"] }]);
    world.write("@/site/pack.json", json!({ "name": "loose", "version": "1.0.0", "rules": rules }).to_string());
    world.write("@/site/rust.md", "Prefer iterators.\n");
    let server = site(&world, None);
    world.pack(&format!("inspect {}/pack.json", server.url)).ok();
    let asked: Vec<_> = server.requests().into_iter().map(|request| request.target).collect();
    assert_eq!(asked, ["/pack.sum", "/pack.json", "/rust.md"]);
}

#[test]
fn an_index_of_loose_files_is_found_under_the_address_or_at_the_top() {
    let world = World::untrusting();
    for (folder, name) in [("docs/", "inner"), ("", "top")] {
        let folder = format!("@/site/{folder}.well-known/skills");
        let entries = json!([
            { "name": name, "description": "d", "files": ["SKILL.md", "references/a.md"] },
            { "name": "sly", "description": "d", "files": ["SKILL.md", "../../secret"] },
        ]);
        world.write(&format!("{folder}/index.json"), format!("\u{feff}{}", json!({ "skills": entries })));
        world.write(&format!("{folder}/{name}/SKILL.md"), skill(name));
        world.write(&format!("{folder}/{name}/references/a.md"), "More.");
    }
    for page in [None, Some("<html>Welcome</html>\n")] {
        let server = site(&world, page);
        for (path, name) in [("/docs", "inner"), ("/docs/.well-known/skills/", "inner"), ("/blog/", "top"), ("", "top")]
        {
            world.pack(&format!("{ADD} {}{path} --as site", server.url)).ok().says("`skills/sly`");
            assert_eq!(world.read(&format!(".claude/skills/{name}/references/a.md")), "More.");
            world.pack("remove site").ok();
        }
        world.pack(&format!("{ADD} {}/acme/kit.git", server.url)).refused("source");
    }
}
