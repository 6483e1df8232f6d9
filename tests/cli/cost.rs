//! What packs cost in each session, and the agents' limits on that.

use crate::support::http::Server;
use crate::support::*;

/// A folder of `count` skills, `sk-000` and on. Each description has 200 characters, and ends in `END000xx` and so on.
pub fn many_skills(world: &World, count: usize, more_front_matter: &str) {
    for number in 0..count {
        let description = format!("About: {}END{number:03}xx", "word ".repeat(37));
        let text = format!("---\nname: sk-{number:03}\ndescription: '{description}'\n{more_front_matter}---\nBody\n");
        world.write(&format!("@/many/skills/sk-{number:03}/SKILL.md"), text);
    }
}

#[test]
fn inspect_and_list_count_what_is_always_in_context() {
    let world = World::new();
    let prompt = format!("---\ndescription: Ten bytes.\n---\n{}\n", "A long body. ".repeat(100));
    let source = world.source("demo").skill("demo").stdio_server("db");
    let source = source.file("AGENTS.md", &"Be brief.\n".repeat(40)).set("instructions", "AGENTS.md".into());
    let source = source.file("go.md", &prompt).push("commands", json!({ "name": "go", "source": "go.md" }));
    source.file("critic.md", &prompt).push("subagents", json!({ "name": "critic", "source": "critic.md" })).signed();
    let unrun = json!({
        "tokens": 113, "skills": 6, "commands": 3, "subagents": 4, "instructions": 100, "tools": 0, "unknown_servers": ["db"],
    });
    assert_eq!(world.pack("inspect @/demo").json()["cost"], unrun);
    world
        .pack("inspect @/demo")
        .ok()
        .says("about 113 tokens (skills 6,")
        .says("the tools of db, which are not known yet");
    world.pack("add @/demo --yes --agent claude").ok();
    let listed = || world.pack("list").json()["packs"][0]["cost"].clone();
    assert_eq!(listed(), unrun);
    world.pack("list").ok().says("TOKENS").says(" 113+ ").says("not known yet");

    world.pack("doctor").ok();
    let tool = world.pack("mcp tools demo/db").json()["tools"][0]["tokens"].as_u64().unwrap();
    assert_eq!([&listed()["tools"], &listed()["tokens"]], [tool, 113 + tool]);
    assert_eq!(world.pack("inspect demo").json()["cost"], listed());
    world.pack("list").ok().never_says("not known yet");
    world.pack("mcp tools demo/db --deny tell").ok();
    world.pack("use demo --skip instructions --yes").ok();
    assert_eq!(listed()["tokens"], 13);

    world.sh(&format!("chmod -R u+w {DATA}/store; rm -r {DATA}/store/*/files")).ok();
    assert_eq!(listed()["tokens"], 13, "no file of the pack is read");
    world.sh(&format!("rm -r {DATA}/store/*")).ok();
    assert_eq!(listed(), Value::Null);
}

#[test]
fn doctor_warns_of_more_skills_than_an_agent_lists() {
    let world = World::new();
    many_skills(&world, 51, "");
    world.pack("add @/many --allow-unsigned --yes --agent claude,copilot,opencode").ok();
    let passed = || world.pack("doctor").json()["passed_limits"].clone();
    assert_eq!(texts(&passed(), "agent"), ["copilot"]);
    world.pack("doctor").ok().says("about 15000 characters").says("pack use many --skip skill:NAME");
    world.pack("use many --skip skill:sk-000,skill:sk-001 --yes").ok();
    assert_eq!(passed(), json!([]));

    many_skills(&world, 60, "disable-model-invocation: true\n");
    world.pack("update --allow-unsigned --yes").ok();
    assert_eq!(passed(), json!([]), "the model is not told of these");
}

#[test]
fn doctor_warns_of_more_tools_than_an_agent_takes() {
    let server = Server::start(|request, reply| match request.json() {
        asked if asked["method"] == "tools/list" => {
            let tool = |number| json!({ "name": format!("t{number}"), "inputSchema": { "type": "object" } });
            let tools: Vec<_> = (0..101).map(tool).collect();
            reply.json(200, &json!({ "jsonrpc": "2.0", "id": asked["id"], "result": { "tools": tools } }));
        }
        _ => mcp_server::serve(request, reply),
    });
    let world = World::new();
    world.pack(&format!("mcp add big {}/mcp --global --yes --agent windsurf,vscode", server.url)).ok();
    let passed = world.pack("doctor").json()["passed_limits"].clone();
    assert_eq!(texts(&passed, "agent"), ["windsurf"]);
    assert_eq!([&passed[0]["used"], &passed[0]["limit"]], [101, 100]);
    world.pack("mcp tools big/big --deny t0").ok();
    world.pack("doctor").ok().says("Nothing is wrong.");
}
