//! Signatures with no key. The real cosign makes them, against `@sigstore/mock` on loopback.

mod npm;
mod signers;
mod workflow;

use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};

use super::world_with_tools;
use crate::support::*;

/// What a CI job's token says of it.
#[derive(Clone, Copy)]
struct Job {
    repository: &'static str,
    id: u32,
    owner_id: u32,
    workflow: &'static str,
    issuer: &'static str,
}

const KIT: Job = Job {
    repository: "acme/kit",
    id: 7,
    owner_id: 3,
    workflow: "release.yml",
    issuer: "https://token.actions.githubusercontent.com",
};

/// The signing service. It stops when its input closes.
struct Sigstore {
    _process: Child,
    url: String,
}

impl Sigstore {
    /// A world that has cosign, and whose config names the service's root.
    fn start() -> (World, Self) {
        let mut world = world_with_tools();
        let mut node = world.command("node");
        node.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/support/sigstore.mjs"));
        node.args([&tools_folder().join("sigstore"), &world.root]).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut process = node.spawn().unwrap();
        let url = BufReader::new(process.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        for program in ["cosign", "actionlint"] {
            world.link(&format!("@/bin/{program}"), tools_folder().join("signing/bin").join(program));
        }
        for (name, file) in [("COSIGN_TRUSTED_ROOT", "trusted_root"), ("COSIGN_SIGNING_CONFIG", "signing_config")] {
            world.env.insert(name.into(), format!("{}/{file}.json", world.root.display()));
        }
        believe(&world, &world);
        (world, Self { _process: process, url })
    }

    /// `run`, as a step of `job` for `tag`.
    fn in_job(&self, run: Run, job: Job, tag: &str) -> Run {
        let Job { repository, id, owner_id, workflow, issuer } = job;
        let claims = format!("repository={repository}&repository_id={id}&repository_owner_id={owner_id}&iss={issuer}");
        let url = format!("{}/token?{claims}&workflow={workflow}&ref=refs/tags/{tag}", self.url);
        run.env("ACTIONS_ID_TOKEN_REQUEST_URL", url).env("ACTIONS_ID_TOKEN_REQUEST_TOKEN", "of-the-job")
    }
}

/// Has `world` check signatures against the service that `host` has started.
fn believe(world: &World, host: &World) {
    let config = format!("[pack]\nsigstore_root = '{}/trusted_root.json'\n", host.root.display());
    world.write("~/.config/agent-pack/config.toml", config);
}
