//! Each known key of each format is given to an agent in its own way, or is named in the report.

use std::collections::BTreeMap;

use crate::support::client::Client;
use crate::support::*;

const ADD: &str = "--allow-unsigned --yes --agent";
const CLAUDE: &str = ".claude-plugin/plugin.json";
const CODEX: &str = ".codex-plugin/plugin.json";
const CURSOR: &str = ".cursor-plugin/plugin.json";
const GEMINI: &str = "gemini-extension.json";

/// Installs a plugin with one component for each of `keys`, and one with none. Then each key must either change what
/// the agent is given, or be named in the report. `write` makes a component from its name and its keys.
fn walk(manifest: &str, kind: &str, keys: &Value, write: impl Fn(&World, &BTreeMap<String, Value>)) {
    let world = World::untrusting();
    world.write(&format!("@/acme/{manifest}"), r#"{"name":"acme"}"#);
    let keys: Vec<_> = keys.as_object().unwrap().iter().collect();
    let named = keys.iter().enumerate().map(|(index, (key, value))| (format!("part{index}x"), json!({ *key: value })));
    write(&world, &named.chain([("partx".to_owned(), json!({}))]).collect());
    let report = world.pack(&format!("add @/acme {ADD} {ALL_AGENTS}")).json();
    let (wiring, left_out) = (report["packs"][0]["wiring"].as_array().unwrap(), &report["packs"][0]["left_out"]);
    for agent in ALL_AGENTS.split(',') {
        let placed =
            |name: &str| wiring.iter().find(|it| it["kind"] == kind && it["name"] == name && it["agent"] == agent);
        // What an agent loads in a plugin of its own is not translated.
        if kind != "mcp" && [(CODEX, "codex"), (GEMINI, "gemini")].contains(&(manifest, agent)) {
            continue;
        }
        let given = |name: &str| given(&world, placed(name).unwrap(), name).replace(name, "NAME");
        for (index, (key, _)) in keys.iter().enumerate() {
            let name = format!("part{index}x");
            let is_reported = left_out.to_string().contains(&name)
                || placed(&name).is_some_and(|placed| placed["status"] == "skipped" || placed["note"].is_string());
            // Some agents do what the key asks anyway.
            let is_default = matches!(
                (&***key, agent),
                ("alwaysLoad", "gemini" | "opencode") | ("disable-model-invocation", "gemini" | "opencode" | "cursor")
            ) && kind != "skill";
            assert!(
                is_reported || is_default || given(&name) != given("partx"),
                "{manifest}: `{key}` of a {kind}, in {agent}"
            );
        }
    }
}

/// What the agent has for the component `name`. For a pointer, that includes what it runs.
fn given(world: &World, placed: &Value, name: &str) -> String {
    let path = std::path::PathBuf::from(text(&placed["path"]));
    if path.is_dir() {
        return std::fs::read_to_string(path.join("SKILL.md")).unwrap();
    }
    let file = std::fs::read_to_string(&path).unwrap();
    let config: Value = match path.extension().unwrap().to_str().unwrap() {
        "js" => world.pack("hook opencode config").ok().json(),
        "json" => serde_json::from_str(&file).unwrap(),
        "toml" if placed["kind"] == "mcp" => toml::from_str(&file).unwrap(),
        _ => return file,
    };
    fn find(value: &Value, name: &str) -> Option<String> {
        value
            .get(name)
            .map(Value::to_string)
            .or_else(|| value.as_object()?.values().find_map(|inner| find(inner, name)))
    }
    find(&config, name).unwrap()
}

fn walk_prompts(manifest: &str, kind: &str, path: &str, keys: &Value) {
    walk(manifest, kind, keys, |world, parts| {
        for (name, fields) in parts {
            let lines: String =
                fields.as_object().unwrap().iter().map(|(key, value)| format!("{key}: {value}\n")).collect();
            let text = format!("---\nname: {name}\ndescription: About it\n{lines}---\nDo it.\n");
            world.write(&format!("@/acme/{}", path.replace("NAME", name)), text);
        }
    });
}

#[test]
fn no_key_of_a_skill_command_or_subagent_is_dropped_in_silence() {
    let skill = json!({
        "allowed-tools": "Read", "disallowed-tools": "Bash", "argument-hint": "[a]", "arguments": ["a"], "when_to_use": "Now",
        "disable-model-invocation": true, "user-invocable": false, "model": "opus", "effort": "high", "context": "fork",
        "agent": "Plan", "background": true, "paths": ["*.rs"], "shell": "bash", "hooks": { "Stop": [] },
    });
    walk_prompts(CODEX, "skill", "skills/NAME/SKILL.md", &skill);
    walk_prompts(CURSOR, "command", "commands/NAME.md", &skill);
    let subagent = json!({
        "tools": "Read", "disallowedTools": "Bash", "model": "opus", "effort": "high", "color": "red", "maxTurns": 3,
        "skills": ["a"], "memory": "user", "background": true, "isolation": "worktree", "initialPrompt": "Go",
        "hooks": { "Stop": [] }, "mcpServers": ["a"], "permissionMode": "plan", "readonly": true, "is_background": true,
    });
    walk_prompts(CURSOR, "subagent", "agents/NAME.md", &subagent);
    let gemini = json!({
        "tools": ["read_file"], "model": "pro", "temperature": 0.5, "max_turns": 3, "timeout_mins": 2, "mcp_servers": { "a": {} },
    });
    walk_prompts(GEMINI, "subagent", "agents/NAME.md", &gemini);
}

#[test]
fn no_key_of_a_server_is_dropped_in_silence() {
    let keys = json!({
        "headers": { "A": "b" }, "http_headers": { "A": "b" }, "env_http_headers": { "A": "B" }, "headersHelper": "true",
        "http_headers_helper": "true", "oauth": { "clientId": "a" }, "auth": { "CLIENT_ID": "a" }, "scopes": ["a"],
        "oauth_resource": "a", "oauthClientId": "a", "includeTools": ["a"], "excludeTools": ["a"], "enabled_tools": ["a"],
        "disabled_tools": ["a"], "tools": ["a"], "timeout": 5000, "tool_timeout_sec": 5, "startup_timeout_sec": 40,
        "startup_timeout_ms": 500, "alwaysLoad": true, "required": true, "enabled": false, "disabled": true, "trust": true,
        "default_tools_approval_mode": "approve", "authProviderType": "a", "targetAudience": "a", "a_later_key": 1,
    });
    walk(CLAUDE, "mcp", &keys, |world, parts| {
        let mut servers = json!(parts);
        servers.as_object_mut().unwrap().values_mut().for_each(|entry| entry["url"] = "http://127.0.0.1:1/mcp".into());
        world.write("@/acme/.mcp.json", servers.to_string());
    });
}

#[test]
fn no_key_of_a_manifest_is_dropped_in_silence() {
    let server = json!({ "extra": { "command": "sh" } });
    let settings = json!([{ "name": "Region", "envVar": "REGION" }]);
    let formats = [
        (
            CLAUDE,
            json!({
                "skills": "./more", "commands": "./text.md", "agents": "./text.md", "mcpServers": server, "dependencies": ["base"],
                "userConfig": { "region": { "type": "string" } }, "lspServers": { "go": { "command": "gopls", "extensionToLanguage": { ".go": "go" } } },
                "outputStyles": "./text.md", "workflows": "./more", "channels": [{ "server": "extra" }], "defaultEnabled": false,
                "experimental": { "themes": "./more" },
            }),
        ),
        (CODEX, json!({ "skills": "./more", "mcpServers": server, "apps": "./text.md" })),
        (
            CURSOR,
            json!({ "skills": "./more", "commands": "./text.md", "agents": "./text.md", "rules": "./text.md", "mcpServers": server,
            "variables": { "properties": { "REGION": {} } } }),
        ),
        (
            GEMINI,
            json!({ "mcpServers": server, "contextFileName": "text.md", "excludeTools": ["glob"], "settings": settings,
            "themes": [{ "name": "dark" }], "plan": { "directory": "plans" }, "migratedTo": "https://example.test/new" }),
        ),
    ];
    let mut dropped = Vec::new();
    for (file, keys) in formats {
        let world = World::untrusting();
        world.write("@/acme/skills/one/SKILL.md", skill("one"));
        world.write("@/acme/more/two/SKILL.md", skill("two"));
        world.write("@/acme/text.md", "---\ndescription: Text\n---\nText.");
        let shown = |manifest: Value| {
            world.write(&format!("@/acme/{file}"), manifest.to_string());
            let report = world.pack(&format!("add @/acme --dry-run {ADD} opencode")).json();
            let pack = &report["packs"][0];
            (texts(&pack["wiring"], "name"), pack["left_out"].clone(), report["steps"].clone())
        };
        let plain = shown(json!({ "name": "acme" }));
        let silent = keys
            .as_object()
            .unwrap()
            .iter()
            .filter(|(key, value)| shown(json!({ "name": "acme", *key: value })) == plain);
        dropped.extend(silent.map(|(key, _)| format!("{file}: {key}")));
    }
    assert_eq!(dropped, Vec::<String>::new());
}

#[test]
fn a_servers_settings_are_said_in_each_agents_own_words() {
    let world = World::untrusting();
    let web = json!({ "url": "http://127.0.0.1:1/mcp", "timeout": 1500, "includeTools": ["a"], "oauth": { "clientId": "id", "scopes": ["x", "y"] } });
    let slow = json!({ "command": "sh", "env": { "T": "${ACME_TENANT}" }, "startup_timeout_sec": 40 });
    world.write(
        "@/acme/.cursor-plugin/plugin.json",
        json!({ "name": "acme", "mcpServers": { "web": web, "slow": slow } }).to_string(),
    );
    world
        .pack(&format!("add @/acme --global {ADD} claude,codex,gemini,opencode"))
        .ok()
        .says("lost in translation: startup_timeout");
    let codex = &toml::from_str::<Value>(&world.read("~/.codex/config.toml")).unwrap()["mcp_servers"];
    let expected = json!({ "url": web["url"], "enabled_tools": ["a"], "tool_timeout_sec": 2, "oauth": { "client_id": "id" }, "scopes": ["x", "y"] });
    assert_eq!((&codex["web"], &codex["slow"]["startup_timeout_sec"]), (&expected, &json!(40)));
    assert!(codex["slow"]["env_vars"].as_array().unwrap().contains(&json!("ACME_TENANT")));
    let gemini = &world.read_json("~/.gemini/extensions/pack/gemini-extension.json")["mcpServers"];
    assert_eq!((&gemini["web"]["timeout"], &gemini["slow"]["timeout"]), (&json!(2000), &json!(600_000)));
    assert_eq!(gemini["slow"]["env"], json!({ "ACME_TENANT": "$ACME_TENANT" }));
    let claude = &world.read_json("~/.claude.json")["mcpServers"]["web"];
    assert_eq!((&claude["command"], &claude["timeout"]), (&json!(PACK), &json!(2000)), "only pack can hide its tools");
}

#[test]
fn a_gemini_server_with_only_a_url_speaks_streamable_http() {
    let world = World::untrusting();
    world.write(
        "@/acme/gemini-extension.json",
        r#"{"name":"acme","mcpServers":{"web":{"url":"http://127.0.0.1:1/mcp"}}}"#,
    );
    world.pack(&format!("add @/acme --global {ADD} claude")).ok();
    assert_eq!(world.read_json("~/.claude.json")["mcpServers"]["web"]["type"], "http");
}

#[test]
fn hidden_tools_are_neither_listed_nor_run_and_a_helper_gives_headers() {
    let world = World::new();
    let (remote, _) = mcp_server::guarded("from-helper");
    let source = world.source("demo").script("run", STDIO_SERVER);
    let source = source.script("headers", "#!/bin/sh\necho '{\"Authorization\": \"Bearer from-helper\"}'\n");
    let web = |tools: Value| json!({ "url": remote.url, "headers_helper": "./headers", "headers": { "X-Team": "${env.TEAM:-}" }, "tools": tools });
    let source =
        source.server("web", web(json!({ "allow": ["whoami"] }))).server("shut-web", web(json!({ "allow": [] })));
    let own = |tools: Value| json!({ "command": "./run", "tools": tools });
    source
        .server("own", own(json!({ "deny": ["other"] })))
        .server("shut-own", own(json!({ "deny": ["tell"] })))
        .signed();
    world.pack("add @/demo --yes --agent claude").ok().says("runs in a shell, for more headers: ./headers");
    for (server, tool) in [("web", "whoami"), ("own", "tell"), ("shut-web", "whoami"), ("shut-own", "tell")] {
        let (mut client, is_offered) = (Client::connect(world.wired_server(server)), !server.starts_with("shut"));
        let listed = texts(&client.request(1, "tools/list", json!({}))["result"]["tools"], "name");
        let called = client.request(2, "tools/call", json!({ "name": tool }));
        assert_eq!((listed == [tool], called["error"].is_null()), (is_offered, is_offered), "{server}: {called}");
        assert!(client.leave().success());
    }
    assert_eq!(remote.requests().iter().filter(|request| request.json()["method"] == "tools/call").count(), 1);
}

#[test]
fn a_skills_settings_reach_the_agents_that_share_its_copy() {
    let world = World::new();
    let front = "---\nname: ship\ndescription: Ships.\nwhen_to_use: On Fridays.\ndisable-model-invocation: true\nmodel: opus\n---\n";
    let source = world.source("demo").skill("ship").file("skills/ship/SKILL.md", &format!("{front}At !`date`.\n"));
    let source = source.file("skills/ship/agents/openai.yaml", "interface:\n  display_name: Ship\n");
    source
        .skill("quiet")
        .file("skills/quiet/agents/openai.yaml", "policy:\n  allow_implicit_invocation: false\n")
        .signed();
    let added = world.pack("add @/demo --yes --agent claude,codex,gemini").ok();
    added.says("lost in translation: model, inline commands").says("which the model is asked to heed");
    assert_eq!(world.read(".claude/skills/ship/SKILL.md"), format!("{front}At !`date`.\n"));
    assert!(world.read(".claude/skills/quiet/SKILL.md").contains("disable-model-invocation: true"));
    let shared = world.read(".agents/skills/ship/SKILL.md");
    assert!(
        shared.contains("Ships. On Fridays. Use it only when the user asks") && shared.contains("(run `date`"),
        "{shared}"
    );
    let expected = json!({ "interface": { "display_name": "Ship" }, "policy": { "allow_implicit_invocation": false } });
    assert_eq!(world.read_json(".agents/skills/ship/agents/openai.yaml"), expected);
}
