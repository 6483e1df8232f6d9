//! The npm package and the wheel, made by `packaging/build` from the tests' own binary, in homes with no Rust.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Instant;

use super::{drive, world_with_tools};
use crate::support::*;

const BUILD: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/packaging/build");
const VERSION: &str = env!("CARGO_PKG_VERSION");
const COPY: &str = "~/.local/share/agent-pack/bin/pack";

/// One way to get `pack`. Each field is a shell line.
struct Way {
    install: &'static str,
    pack: &'static str,
    /// What takes away the folder that the binary ran from, if that is only a cache.
    clear: Option<&'static str>,
}

const WAYS: [Way; 5] = [
    Way { install: "npm install --global --prefix ~/.local agent-pack", pack: "pack", clear: None },
    Way { install: "npx --yes agent-pack --version", pack: "npx --yes agent-pack", clear: Some("rm -r ~/.npm") },
    Way { install: "uv tool install agent-pack", pack: "pack", clear: None },
    Way { install: "uvx agent-pack --version", pack: "uvx agent-pack", clear: Some("uv cache clean") },
    Way {
        install: "python3 -m pip install --isolated --no-index --find-links \"$UV_FIND_LINKS\" --ignore-installed \
                  --prefix ~/.local agent-pack",
        pack: "$(find ~/.local -path '*/bin/pack' ! -path '*/agent-pack/*')",
        clear: None,
    },
];

fn package(world: &World, out: &Path, glibc: &str) -> Run {
    let target = format!("{}-unknown-linux-gnu", std::env::consts::ARCH);
    let words = ["platform", &target, "--binary", PACK, "--glibc", glibc, "--fast", "--out", out.to_str().unwrap()];
    Run::new(world.command(BUILD)).args(words)
}

/// Serves the npm packages in `out`, as a registry does.
fn registry(world: &World, out: PathBuf) -> http::Server {
    let tarballs = out.read_dir().unwrap().map(|entry| entry.unwrap().path());
    let manifest_of = |tarball: PathBuf| {
        let text =
            world.sh(&format!("tar -xzOf '{}' --occurrence package/package.json", tarball.display())).ok().stdout;
        serde_json::from_str::<Value>(&text).unwrap()
    };
    let manifests: Vec<_> = tarballs.filter(|path| path.extension() == Some("tgz".as_ref())).map(manifest_of).collect();
    assert!(manifests.len() == 2 && manifests.iter().all(|manifest| manifest["scripts"].is_null()));
    http::Server::start(move |request, reply| {
        let name = request.target.trim_start_matches('/');
        if let Some(mut manifest) = manifests.iter().find(|manifest| manifest["name"] == name).cloned() {
            manifest["dist"] = json!({ "tarball": format!("http://{}/{name}-{VERSION}.tgz", request.header("host")) });
            reply.json(
                200,
                &json!({ "name": name, "dist-tags": { "latest": VERSION }, "versions": { VERSION: manifest } }),
            );
        } else if let Ok(bytes) = std::fs::read(out.join(name)) {
            reply.send(200, &[], bytes);
        } else {
            reply.send(404, &[], "");
        }
    })
}

fn install_and_use(way: &Way, out: &Path, registry: &str) {
    let mut world = world_with_tools();
    world.env.remove("AGENT_PACK_COPY");
    world.env.insert("PATH".into(), format!("{}:{}", world.path("~/.local/bin").display(), world.env["PATH"]));
    for (name, value) in [("UV_FIND_LINKS", out.to_str().unwrap()), ("UV_NO_INDEX", "1"), ("UV_OFFLINE", "1")] {
        world.env.insert(name.into(), value.into());
    }
    world.write("~/.npmrc", format!("registry={registry}/\naudit=false\nupdate-notifier=false\n"));
    let everything = json!({ "command": "mcp-server-everything", "args": ["stdio"] });
    world.source("acme").skill("acme-usage").server("everything", everything).signed();

    let start = Instant::now();
    world.sh(way.install).ok();
    // Unlike `eprintln!`, this is shown when the test passes.
    std::io::stderr().write_all(format!("{:.1?} for: {}\n", start.elapsed(), way.install).as_bytes()).unwrap();

    let pack = |words: &str| world.sh(&format!("{} {words}", way.pack));
    pack("add ../../acme guardrails --yes --agent claude").ok();
    pack("doctor").ok();
    pack("no-such-command").exits(2);
    assert_eq!(world.has(COPY), way.clear.is_some(), "{}", way.install);
    let hook = world.session("claude").commands("PreToolUse").remove(0);
    assert!(!hook.contains(".js") && !hook.contains(PACK), "{hook}");
    if let Some(clear) = way.clear {
        world.sh(clear).ok();
    }

    let steps = [r#"mcp:echo:{"message":"hello"}"#, "shell:git push --force"];
    let transcript = drive(&world, "claude", &world.project, &steps);
    assert!(transcript.seen.contains("acme-usage"), "{}", way.install);
    assert!(
        matches!(&transcript.results[..], [echo, push] if echo.contains("Echo: hello") && push.contains("no-force-push")),
        "{}: {:?}",
        way.install,
        transcript.results
    );
    pack("remove --all").ok();
    assert!(!world.has(COPY));
}

#[test]
#[cfg(target_os = "linux")]
#[ignore = "needs npm, uv, pip and the real agents"]
fn each_package_installs_and_adds_a_pack_that_an_agent_uses() {
    let world = world_with_tools();
    let out = world.path("@/packages");
    package(&world, &out, "2.5").fails().says("needs glibc 2.");
    assert!(!out.exists());

    let glibc = world.sh("getconf GNU_LIBC_VERSION").ok().stdout;
    package(&world, &out, glibc.trim().trim_start_matches("glibc ")).ok();
    let finish = ["finish", "--repository", "https://example.test/acme/pack", "--out", out.to_str().unwrap()];
    Run::new(world.command(BUILD)).args(finish).ok();
    world.sh("sha256sum --check SHA256SUMS").at(&out).ok();
    let archive = format!("pack-{}-unknown-linux-gnu.tar.gz", std::env::consts::ARCH);
    let sums = world.read("@/packages/SHA256SUMS");
    let digest = &sums.lines().find(|line| line.ends_with(&archive)).unwrap()[..64];
    let formula = world.read("@/packages/agent-pack.rb");
    assert!(
        formula.contains(&format!("/acme/pack/releases/download/v{VERSION}/{archive}")) && formula.contains(digest)
    );

    let registry = registry(&world, out.clone());
    WAYS.iter().for_each(|way| install_and_use(way, &out, &registry.url));
}
