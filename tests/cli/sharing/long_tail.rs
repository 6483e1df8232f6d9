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
    let server = world.server_command(entry);
    assert!(Client::connect(server).call("tell", json!({})).contains("<two words>"));
}

#[test]
fn each_agents_servers_go_where_it_reads_them_with_what_is_left_to_do() {
    let mut world = World::new();
    for (variable, folder) in [("QWEN_HOME", "~/qwen"), ("XDG_CONFIG_HOME", "~/xdg")] {
        world.env.insert(variable.into(), world.path(folder).display().to_string());
    }
    world.demo().signed();
    for (agent, in_project, global, step) in [
        ("pi", ".pi/mcp.json", "~/.pi/agent/mcp.json", "trust this folder"),
        ("openhands", "~/.openhands/mcp.json", "~/.openhands/mcp.json", "wired"),
        ("qwen-code", ".qwen/settings.json", "~/qwen/settings.json", "qwen mcp approve"),
        ("crush", "crush.json", "~/xdg/crush/crush.json", "wired"),
        ("amp", ".amp/settings.json", "~/xdg/amp/settings.json", "amp mcp approve"),
        ("goose", ".agents/plugins/pack-project/.mcp.json", "~/.agents/plugins/pack/.mcp.json", "wired"),
        ("continue", ".continue/mcpServers/mcp.json", "~/.continue/mcpServers/mcp.json", "for `cn`"),
    ] {
        world.pack(&format!("add @/demo --yes --agent {agent}")).ok().says(step);
        assert!(world.read(in_project).contains("demo/demo"), "{agent}");
        world.pack("remove demo").ok();
        world.pack(&format!("add @/demo --yes --agent {agent} --global")).ok();
        assert!(world.read(global).contains("demo/demo"), "{agent}");
        world.pack("remove demo").ok();
    }
}

#[test]
fn a_server_joins_a_list_however_that_is_written_and_leaves_it_as_it_was() {
    const CONFIG: &str = "~/.vibe/config.toml";
    let world = World::new();
    world.demo().signed();
    let add = || world.pack("add @/demo --yes --agent mistral-vibe").ok();
    for theirs in [
        "theme = 'dark'\n",
        "mcp_servers = []\ntheme = 'dark'\n",
        "mcp_servers = [\n  { name = 'own', command = 'cat' }, # mine\n]\n",
        "[[mcp_servers]]\nname = 'own'\ncommand = 'cat'\n\n[tools.bash]\npermission = 'ask'\n",
    ] {
        world.write(CONFIG, theirs);
        add();
        // As after `pack` itself has moved.
        world.write(CONFIG, world.read(CONFIG).replace(PACK, "/gone/pack"));
        world.pack("doctor --fix").ok();
        let config: Value = toml::from_str(&world.read(CONFIG)).unwrap();
        let entry = config["mcp_servers"].as_array().unwrap().last().unwrap();
        assert_eq!((&entry["name"], &entry["transport"]), (&json!("demo"), &json!("stdio")));
        let server = world.server_command(entry);
        assert!(Client::connect(server).call("tell", json!({})).contains("<two words>"));
        world.pack("remove demo").ok();
        assert_eq!(world.read(CONFIG), theirs);
    }
    world.write(CONFIG, "[[mcp_servers]]\nname = 'demo'\ncommand = 'cat'\n");
    add().says("you have a server of that name");
    world.write(".vibe/config.toml", "");
    add().says("Mistral Vibe reads only `.vibe/config.toml` here");
}
