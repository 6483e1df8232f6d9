//! Where packs come from.

mod apm;
mod downloads;
mod git;
pub mod npm;
mod repositories;
mod shorthand;
mod sites;

use std::path::PathBuf;

use crate::support::http::{Reply, Request, Server, git_backend};
use crate::support::*;

/// The names of Claude Code's skills in the project, sorted.
fn installed(world: &World) -> Vec<String> {
    world.sh("LC_ALL=C ls .claude/skills").ok().stdout.lines().map(str::to_owned).collect()
}

/// All that a report says is left out of its first pack.
fn left_out(report: &Value) -> String {
    report["packs"][0]["left_out"].to_string()
}

/// The repository that `github:acme/product` leads to, with the pack `demo` in `packs/demo`.
fn product(world: &World) -> (PathBuf, SourceFolder<'_>) {
    let source = world
        .source_at("@/hub/acme/product/packs/demo", "demo")
        .skill("demo")
        .script("skills/demo/run.sh", "#!/bin/sh\necho ran\n")
        .signed();
    let repository = world.path("@/hub/acme/product");
    world.git(&repository, "init -q");
    world.commit(&repository);
    for host in ["https://github.com/", "https://gitlab.com/", "git@github.com:"] {
        world.git(
            &repository,
            &format!("config --global --add url.file://{}/hub/.insteadOf {host}", world.root.display()),
        );
    }
    (repository, source)
}

fn version_at(world: &World, source: &str) -> String {
    world.pack(&format!("inspect {source}")).json()["version"].as_str().unwrap().to_owned()
}

/// Serves the repositories in `@/hub` with git's own backend, to those who send `authorization`.
fn host(world: &World, authorization: &'static str) -> Server {
    let backend = git_backend(&world.path("@/hub"), &world.path("@/bin/git"));
    Server::start(move |request: &Request, mut reply: Reply| match request.header("authorization") == authorization {
        true => reply.write(backend(request)),
        false => reply.send(401, &[("WWW-Authenticate", "Basic realm=\"git\"")], ""),
    })
}
