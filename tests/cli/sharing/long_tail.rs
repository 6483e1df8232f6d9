//! The agents that are only a descriptor.

use crate::support::client::Client;
use crate::support::*;

#[test]
fn every_described_agent_is_wired_in_both_scopes_and_unwired_without_a_trace() {
    let world = World::new();
    let agents = world.pack("agents").json()["agents"].as_array().unwrap().clone();
    let having = |kind: &str| {
        agents.iter().filter(|agent| agent["capabilities"].as_array().unwrap().contains(&json!(kind))).count()
    };
    assert!(having("skill") >= 70 && having("mcp") >= 20);
    let tested = agents.iter().filter(|agent| agent["tested"] == true).map(|agent| text(&agent["id"]));
    assert_eq!(tested.collect::<Vec<_>>(), ["claude", "codex", "copilot", "gemini", "opencode"]);
    world.demo().signed();
    let (ids, before) = (texts(&agents.clone().into(), "id").join(","), world.snapshot());
    let mut wired = std::collections::BTreeSet::new();
    for scope in ["", "--global"] {
        let report = world.pack(&format!("add @/demo --yes --agent {ids} {scope}")).json();
        for placed in
            report["packs"][0]["wiring"].as_array().unwrap().iter().filter(|placed| placed["status"] == "wired")
        {
            assert!(world.has(&text(&placed["path"])), "{placed}");
            wired.insert((text(&placed["kind"]), text(&placed["agent"])));
        }
        assert_eq!(world.git(&world.project, "status --porcelain"), "");
        world.pack(&format!("remove demo {scope}")).ok();
        world.assert_unchanged(&before);
    }
    assert_eq!(wired.len(), having("skill") + having("mcp"));
}

#[test]
fn the_descriptor_in_the_docs_adds_an_agent_with_a_skill_and_a_working_server() {
    let world = World::new();
    let page = include_str!("../../../docs/adding-an-agent.md");
    world.write(
        "~/.config/agent-pack/adapters/acme-code.toml",
        page.split("```").nth(1).unwrap().trim_start_matches("toml"),
    );
    world.write("~/.acme/settings", "");
    world.demo().signed();
    world.pack("add @/demo --yes").ok().says("acme-code");
    assert!(world.read(".acme/skills/demo/SKILL.md").contains("Do the demo thing."));
    let entry = &world.read_json(".acme/mcp.json")["mcpServers"]["demo"];
    let mut server = world.command(text(&entry["command"]));
    server.args(entry["args"].as_array().unwrap().iter().map(text));
    assert!(Client::connect(server).call("tell", json!({})).contains("<two words>"));
}
