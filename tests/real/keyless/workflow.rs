//! The workflow that `pack new --ci` writes, with its own steps run here.

use std::path::Path;

use super::{KIT, Sigstore};
use crate::support::http::Server;
use crate::support::*;

/// As much of GitHub's API as `gh release` needs. `gh` speaks plain HTTP to `github.localhost`, through a proxy.
fn forge() -> Server {
    let is_created = std::sync::atomic::AtomicBool::new(false);
    Server::start(move |request, reply| {
        let release = json!({ "id": 1, "tag_name": "v", "upload_url": "http://uploads.github.localhost/assets{?name,label}", "assets": [] });
        let creates = request.method == "POST" && request.target.ends_with("/releases");
        match is_created.fetch_or(creates, std::sync::atomic::Ordering::SeqCst) || creates {
            _ if request.json()["query"].to_string().contains("qualifiedName") => {
                reply.json(200, &json!({ "data": { "repository": { "ref": { "id": "the-tag" } } } }));
            }
            _ if request.target.ends_with("/graphql") => reply.json(200, &json!({ "data": { "repository": null } })),
            true => reply.json(200, &release),
            false => reply.json(404, &json!({ "message": "Not Found" })),
        }
    })
}

/// Tags the repository, and runs each job of its workflow in a fresh clone. Returns the bundles that were uploaded.
fn run_workflow(world: &World, sigstore: &Sigstore, repository: &Path, tag: &str) -> Vec<Vec<u8>> {
    world.commit(repository);
    world.git(repository, &format!("tag {tag}"));
    Run::new(world.command("actionlint")).at(repository).ok();
    let text = std::fs::read_to_string(repository.join(".github/workflows/release.yml")).unwrap();
    let (workflow, forge): (Value, _) = (serde_saphyr::from_str(&text).unwrap(), forge());
    // The binary under test stands in for the one that would be installed.
    world.script(
        "@/bin/cargo",
        &format!("#!/bin/sh\n[ \"$1\" = install ] && ln -sf '{PACK}' \"$(dirname \"$0\")/pack\"\n"),
    );
    let path = format!("{}/gh/bin:{}", tools_folder().display(), world.env["PATH"]);
    for (name, job) in workflow["jobs"].as_object().unwrap() {
        let temporary = world.path(&format!("@/runner/{tag}-{name}"));
        let checkout = temporary.join("kit");
        world.git(
            &world.root,
            &format!("clone -q --depth 1 --branch {tag} https://github.com/acme/kit {}", checkout.display()),
        );
        for script in job["steps"].as_array().unwrap().iter().filter_map(|step| step["run"].as_str()) {
            let mut step = Run::new(world.command("bash")).args(["-eo", "pipefail", "-c", script]).at(&checkout);
            let given =
                [("GITHUB_REF_NAME", tag), ("PATH", &path), ("GH_REPO", "acme/kit"), ("GH_TOKEN", "of-the-job")];
            let own =
                workflow["env"].as_object().unwrap().iter().map(|(name, value)| (&**name, value.as_str().unwrap()));
            for (name, value) in own.chain(given).chain([("GH_HOST", "github.localhost"), ("HTTP_PROXY", &forge.url)]) {
                step = step.env(name, value);
            }
            if job["permissions"]["id-token"] == "write" {
                step = sigstore.in_job(step, KIT, tag);
            }
            step.env("RUNNER_TEMP", &temporary).ok();
        }
    }
    forge
        .requests()
        .into_iter()
        .filter(|request| request.target.contains("/assets"))
        .map(|upload| upload.body)
        .collect()
}

#[test]
#[ignore = "needs cosign, actionlint and gh"]
fn a_tag_becomes_a_release_that_add_finds_and_verifies() {
    let (world, sigstore) = Sigstore::start();
    let repository = world.repository("kit");
    let plugin = |version: &str| {
        world.write(
            "@/hub/acme/kit/.claude-plugin/plugin.json",
            json!({ "name": "kit", "version": version }).to_string(),
        );
        world.write(
            "@/hub/acme/kit/skills/hello/SKILL.md",
            format!("---\nname: hello\ndescription: Greets\n---\n{version}\n"),
        );
    };
    plugin("1.0.0");
    world
        .pack("sign --keyless")
        .env("GITHUB_REF", "refs/tags/v2.0.0")
        .at(&repository)
        .fails()
        .says("the tag is for 2.0.0");
    world.pack("new --ci").at(&repository).ok().says("push the tag v1.0.0");
    world.pack("new --ci").at(&repository).fails().says("already exists");
    let bundles = run_workflow(&world, &sigstore, &repository, "v1.0.0");
    assert_eq!(world.git(&repository, "rev-parse main"), world.git(&repository, "rev-parse v1.0.0"));

    plugin("1.1.0-dev");
    world.commit(&repository);
    let in_words = "built by github.com/acme/kit, workflow release.yml, at v1.0.0";
    world.pack("add github:acme/kit --trust github.com/acme/kit --save").ok().says(in_words);
    for source in ["github:acme/kit#v1.0.0", "github:acme/kit@^1", "github:acme/kit --offline", "@/release.pack"] {
        world.write("@/release.pack", &bundles[0]);
        assert_eq!(world.pack(&format!("inspect {source}")).json()["trust"], "trusted", "{source}");
    }
    assert_eq!(world.pack("inspect github:acme/kit#main").json()["trust"], "unsigned");

    plugin("1.1.0");
    run_workflow(&world, &sigstore, &repository, "v1.1.0");
    world.git(&repository, "tag v1.2.0");
    let teammate = world.teammate();
    super::believe(&teammate, &world);
    teammate.pack("install --trust github.com/acme/kit").ok().says(in_words);
    world.pack("update").ok().says("v1.2.0 is newer, but CI has not signed it");
    assert_eq!(world.in_use(), ["kit 1.1.0"]);
    world.git(&repository, "tag -d signed/v1.0.0 signed/v1.1.0");
    world.pack("add github:acme/kit --allow-unsigned").refused("signature-vanished");
}

#[test]
#[ignore = "needs cosign, actionlint and gh"]
fn each_plugin_of_a_marketplace_is_signed() {
    let (world, sigstore) = Sigstore::start();
    let repository = world.repository("kit");
    let entries = ["one", "two"].map(|name| {
        world.write(
            &format!("@/hub/acme/kit/my plugins/{name}/.claude-plugin/plugin.json"),
            json!({ "name": name, "version": "1.0.0" }).to_string(),
        );
        world.write(&format!("@/hub/acme/kit/my plugins/{name}/commands/{name}.md"), "Do it.\n");
        json!({ "name": name, "source": format!("./my plugins/{name}") })
    });
    world.write(
        "@/hub/acme/kit/.claude-plugin/marketplace.json",
        json!({ "name": "kit", "plugins": entries }).to_string(),
    );
    world.pack("new --ci").at(&repository).ok();
    assert_eq!(run_workflow(&world, &sigstore, &repository, "v1.0.0").len(), 2);
    world.pack("add github:acme/kit --all --trust github.com/acme/kit").ok();
    assert_eq!(world.in_use(), ["one 1.0.0", "two 1.0.0"]);
}

#[test]
#[ignore = "needs cosign, actionlint and gh"]
fn a_signed_twin_stands_only_for_the_files_and_the_folder_that_it_signs() {
    let (world, sigstore) = Sigstore::start();
    let repository = world.repository("kit");
    let skill = |folder: &str, body: &str| {
        let text = format!("---\nname: {folder}\ndescription: A skill.\n---\n{body}\n");
        world.write(&format!("@/hub/acme/kit/{folder}/skills/{folder}/SKILL.md"), text);
    };
    skill("one", "first");
    world.pack("new one --ci").at(&repository).ok();
    run_workflow(&world, &sigstore, &repository, "v1.0.0");
    skill("one", "second");
    run_workflow(&world, &sigstore, &repository, "v2.0.0");
    world.pack("add github:acme/kit/one --trust github.com/acme/kit").ok().says("at v2.0.0");

    skill("two", "first");
    world.pack("new two --ci").at(&repository).ok().says("push the tag two-v1.0.0");
    world.commit(&repository);
    assert_eq!(world.pack("inspect github:acme/kit/two").json()["trust"], "unsigned");

    // The pack has no version of its own, so only the certificate shows that this is the first release again.
    let newcomer = world.teammate();
    super::believe(&newcomer, &world);
    world.git(&repository, "tag v3.0.0 v1.0.0");
    world.git(&repository, "tag signed/v3.0.0 signed/v1.0.0");
    world.pack("add github:acme/kit/one").refused("downgrade");
    world.git(&repository, "tag -f signed/v3.0.0 signed/v2.0.0");
    newcomer.pack("add github:acme/kit/one#v3.0.0").refused("unsigned").says("signed/v3.0.0 is not used");
}

#[test]
#[ignore = "needs actionlint"]
fn our_own_workflows_pass_actionlint() {
    let world = World::untrusting();
    let workflows = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/.github/workflows")).unwrap();
    let actionlint = world.command(tools_folder().join("signing/bin/actionlint"));
    Run::new(actionlint).args(workflows.map(|file| file.unwrap().path())).ok();
}
