//! `pack adopt`. `real::adoption` has it on what the agents' own commands write.

use super::{TOKEN, machine, told};
use crate::support::*;

const AGENTS: &str = "--agent claude,codex,cursor";

/// A user who has one server in two agents, another in one, and a skill of their own.
fn lived_in() -> World {
    let world = machine();
    let entry = format!(r#"{{ "command": "acme-server", "args": ["x"], "env": {{ "TOKEN": "{TOKEN}" }} }}"#);
    world.write(
        "~/.claude.json",
        format!("{{\r\n\t\"theme\": \"dark\",\r\n\t\"mcpServers\": {{ \"db\": {entry} }}\r\n}}"),
    );
    let table =
        format!("[mcp_servers.database] # mine\ncommand = 'acme-server'\nargs = ['x']\nenv.TOKEN = '{TOKEN}'\n");
    world.write("~/.codex/config.toml", format!("# Settings\nmodel = 'm'\n\n{table}\n[tui]\nx = 1\n"));
    world.write("~/.cursor/mcp.json", "\u{feff}{ // Servers\n\"mcpServers\": { \"docs\": { \"url\": \"https://docs.example.test/mcp\" }, \"odd\": 7 } }");
    world.write("~/.claude/skills/mine/SKILL.md", skill("mine"));
    world
}

#[test]
fn duplicates_are_merged_tokens_leave_the_configs_and_undo_gives_back_every_byte() {
    let world = lived_in();
    let before = world.snapshot();
    world.pack("doctor").finishes().says("pack adopt").never_says(TOKEN);
    for flag in ["", "--dry-run"] {
        world.pack(&format!("adopt {AGENTS} {flag}")).ok().says("claude, codex").says("odd").never_says(TOKEN);
        world.assert_unchanged(&before);
    }
    world.pack(&format!("adopt {AGENTS} --yes -vv")).ok().never_says(TOKEN);
    assert_eq!(world.in_use(), ["db 0.0.0", "docs 0.0.0", "mine 0.0.0"]);
    assert!(
        world
            .files_holding(TOKEN)
            .iter()
            .all(|path| path.ends_with("secrets.json") || path.iter().any(|it| it == "private"))
    );
    let codex = world.read("~/.codex/config.toml");
    assert!(codex.contains("db/db") && codex.contains("docs.example.test") && !codex.contains("database"), "{codex}");
    assert!(world.has("~/.codex/skills/mine/SKILL.md"));
    let mut client = client::Client::connect(world.pack("mcp db/db").command);
    assert!(client.call("tell", json!({})).starts_with(&format!("token={TOKEN} args=<x>")));
    world.pack(&format!("adopt {AGENTS} --yes")).ok().says("nothing to adopt");

    world.pack("adopt --undo").ok();
    world.assert_unchanged(&before);
    assert_eq!(world.files_holding(TOKEN).len(), 2);
    world.pack("adopt --undo").refused("not-found");
}

#[test]
fn removing_what_was_adopted_names_the_way_back() {
    let world = lived_in();
    let before = world.snapshot();
    world.pack(&format!("adopt --yes {AGENTS}")).ok();
    world.pack("remove --all --everywhere").ok().says("pack adopt --undo");
    world.pack("adopt --undo").ok().never_says("pack adopt --undo");
    world.assert_unchanged(&before);
}

#[test]
fn undo_keeps_what_has_been_changed_since() {
    let world = lived_in();
    world.pack(&format!("adopt {AGENTS}")).in_terminal().answer("Adopt which?", " ").agreeing().exits(0);
    assert_eq!(world.in_use(), ["db 0.0.0"]);
    world.write("~/.claude.json", world.read("~/.claude.json").replace("dark", "light"));
    world.pack("adopt --undo").ok();
    let config = world.read_json("~/.claude.json");
    assert_eq!((&config["theme"], &config["mcpServers"]["db"]["env"]["TOKEN"]), (&json!("light"), &json!(TOKEN)));
}

#[test]
fn servers_that_share_only_a_name_stay_apart_and_a_projects_server_stays_in_it() {
    let world = machine();
    let servers = |word: &str| json!({ "mcpServers": { "db": { "command": "acme-server", "args": [word] } } });
    world.write("~/.cursor/mcp.json", servers("everywhere").to_string());
    world.write(
        "~/.claude.json",
        json!({ "projects": { world.project.to_str().unwrap(): servers("here") } }).to_string(),
    );
    world.write("~/.codex/config.toml", "[mcp_servers.db]\ncommand = 'acme-server'\nargs = ['other']\n");
    world.pack(&format!("adopt {AGENTS} --yes")).ok();
    assert_eq!(texts(&world.pack("list").json()["packs"], "name"), ["db", "db", "db-cursor"]);
    assert_eq!(told(&world, "db"), "token= args=<here>");
}

#[test]
fn a_config_that_cannot_be_read_is_named_and_can_be_left_out() {
    let world = lived_in();
    world.write("~/.cursor/mcp.json", "{ oops");
    world.pack(&format!("adopt {AGENTS} --yes")).fails().says("mcp.json:1").says("`--agent claude,codex`");
    world.pack("adopt --agent claude,codex --yes").ok();
    assert_eq!((world.in_use().len(), world.read("~/.cursor/mcp.json")), (2, "{ oops".to_owned()));
}

#[test]
fn what_is_switched_off_or_cannot_be_carried_is_left_and_a_plain_dollar_stays_one() {
    let world = machine();
    let entry = |word: &str| json!({ "command": "acme-server", "args": [word] });
    world.write(".mcp.json", json!({ "mcpServers": { "rejected": entry("a") } }).to_string());
    world.write(".claude/settings.local.json", r#"{"disabledMcpjsonServers": ["rejected"]}"#);
    let servers = json!({ "off": entry("b"), "excluded": entry("c") });
    world.write(
        "~/.gemini/settings.json",
        json!({ "mcpServers": servers, "mcp": { "excluded": ["excluded"] } }).to_string(),
    );
    world.write("~/.gemini/mcp-server-enablement.json", r#"{"off": {"enabled": false}}"#);
    world.write(
        "~/.gemini/extensions/kit/gemini-extension.json",
        json!({ "name": "kit", "mcpServers": { "kit": entry("d") } }).to_string(),
    );
    world.write("~/.gemini/extensions/extension-enablement.json", r#"{"kit": {"overrides": ["!/home/*"]}}"#);
    let local = |key: &str| json!({ "type": "local", "command": ["acme-server"], "environment": { "API_KEY": key } });
    let opencode = json!({ "mcp": { "filed": local("{file:~/.key}"), "noisy": local("{env:KEY}") }, "tools": { "noisy*": false } });
    world.write("~/.config/opencode/opencode.json", opencode.to_string());
    world.write(
        ".codex/config.toml",
        "[mcp_servers.My_Db]\ncommand = 'acme-server'\nargs = ['${D}', '$E']\nenv.TOKEN = 'a${b}'\n",
    );
    world.pack("doctor").finishes().never_says("filed");

    let adopt = |more: &str| world.pack(&format!("adopt --agent claude,codex,copilot,gemini,opencode --yes {more}"));
    let found = adopt("--dry-run").json();
    let mut left = texts(&found["left"], "name");
    left.sort();
    assert_eq!(left, ["excluded", "filed", "kit", "noisy", "off", "rejected"]);
    adopt("My_Db").ok();
    assert_eq!(told(&world, "My_Db"), "token=a${b} args=<${D}><$E>");
}
