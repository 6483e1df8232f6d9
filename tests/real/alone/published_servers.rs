//! Servers from npm and PyPI, as they are published. They come from a registry on loopback, and a folder of wheels.
//!
//! Copilot CLI waits 10 seconds for its first answer, and then sends `initialize`, which `mcp-server-git` refuses on a
//! connection that began otherwise. Beside other tests, Python can take longer than that to start.

use base64::Engine;

use crate::real::{REAL_AGENTS, drive, world_with_tools};
use crate::support::http::Server;
use crate::support::*;

/// Serves the packages that are installed in `published`, with their tarballs from npm's cache there.
fn npm_registry() -> Server {
    let folder = tools_folder().join("published");
    Server::start(move |request, reply| {
        let read = |path: &str| serde_json::from_slice::<Value>(&std::fs::read(folder.join(path)).unwrap()).unwrap();
        let name = request.target[1..].to_lowercase().replace("%2f", "/").replace("%40", "@");
        if let Some(hex) = name.strip_prefix("-/").and_then(|file| file.strip_suffix(".tgz")) {
            let file = format!("cache/_cacache/content-v2/sha512/{}/{}/{}", &hex[..2], &hex[2..4], &hex[4..]);
            return reply.send(200, &[], std::fs::read(folder.join(file)).unwrap());
        }
        let (lock, mut about) = (read("package-lock.json"), json!({ "name": name }));
        let packages = lock["packages"].as_object().unwrap().iter();
        for (path, locked) in packages.filter(|(path, _)| path.ends_with(&format!("node_modules/{name}"))) {
            let digest = base64::engine::general_purpose::STANDARD.decode(&text(&locked["integrity"])[7..]).unwrap();
            let hex: String = digest.iter().map(|byte| format!("{byte:02x}")).collect();
            let mut version = read(&format!("{path}/package.json"));
            let tarball = format!("http://{}/-/{hex}.tgz", request.header("host"));
            version["dist"] = json!({ "tarball": tarball, "integrity": locked["integrity"] });
            about["versions"][text(&locked["version"])] = version;
            about["dist-tags"]["latest"] = locked["version"].clone();
        }
        reply.json(if about["versions"].is_null() { 404 } else { 200 }, &about);
    })
}

#[test]
#[ignore = "needs the real agents, npm and uv"]
fn each_is_added_with_one_line_and_answers_in_five_agents() {
    add_and_call("");
}

#[test]
#[ignore = "needs the real agents, npm, uv and Landlock"]
fn so_they_do_in_the_default_sandbox() {
    let wheels = tools_folder().join("published/wheels");
    let world = add_and_call(&format!("--sandbox --grant read:{}", wheels.display()));
    let key = world.write("~/.ssh/id_ed25519", "The key.");
    world.pack("add npm:@modelcontextprotocol/server-filesystem --allow-unsigned --yes --sandbox --as all -- /").ok();
    let mut server = client::Client::connect(world.pack("mcp all/server-filesystem").command);
    assert!(server.call("read_text_file", json!({ "path": key })).contains("EACCES"));
}

fn add_and_call(flags: &str) -> World {
    let (mut world, registry) = (world_with_tools(), npm_registry());
    world.env.remove("AGENT_PACK_SANDBOX_LIMIT");
    world.write("~/.npmrc", format!("registry={}/\naudit=false\n", registry.url));
    let wheels = tools_folder().join("published/wheels");
    world.write(
        "~/.config/uv/uv.toml",
        format!("no-index = true\ncompile-bytecode = true\nfind-links = [{wheels:?}]\n"),
    );
    let note = world.write("note.txt", "From the disk.");

    world
        .pack(&format!("add npm:@modelcontextprotocol/server-filesystem --allow-unsigned --yes {flags} -- ."))
        .ok()
        .says("@2026.8.31");
    world.pack(&format!("add pypi:mcp-server-git --allow-unsigned --yes {flags}")).ok().says("==2026.10.19");
    let found = world.pack("doctor").ok().never_says("initialize");
    assert_eq!(found.stdout.matches("connected").count(), 2);
    let steps = [
        format!("mcp:read_text_file:{}", json!({ "path": note })),
        format!("mcp:git_status:{}", json!({ "repo_path": world.project })),
    ];
    for agent in REAL_AGENTS {
        let results = drive(&world, agent, &world.project, &[&steps[0], &steps[1]]).results;
        let is_right = |file: &str, status: &str| file.contains("From the disk.") && status.contains("note.txt");
        assert!(matches!(&results[..], [file, status] if is_right(file, status)), "{agent}: {results:?}");
    }

    world.pack("mcp tools mcp-server-git --deny git_reset,git_commit").ok().says("10 of 12");
    for agent in REAL_AGENTS.iter().filter(|_| flags.is_empty()) {
        let tools = drive(&world, agent, &world.project, &[&steps[1]]).tools.join(" ");
        assert!(tools.contains("git_status") && !tools.contains("git_reset"), "{agent}: {tools}");
    }
    world
}
