//! Plugins and extensions that were written for one agent.

use base64::Engine;

use super::tar;
use crate::support::agents::AGENTS;
use crate::support::*;

const ADD: &str = "--allow-unsigned --yes --agent";

/// The Claude Code plugin `acme` in `@/acme`, with one of everything. Its server needs the secret `token`.
pub fn claude_plugin(world: &World) {
    let manifest = json!({ "name": "acme", "version": "1.2.0", "userConfig": {
        "token": { "type": "string", "title": "Token", "sensitive": true, "required": true },
        "region": { "type": "string", "title": "Region", "default": "north" },
    } });
    world.write("@/acme/.claude-plugin/plugin.json", manifest.to_string());
    world.write("@/acme/skills/acme-usage/SKILL.md", skill("acme-usage") + "See ${CLAUDE_PLUGIN_ROOT}/notes.md\n");
    world.write("@/acme/notes.md", "Context from the plugin's notes.");
    world.write("@/acme/commands/acme-triage.md", "---\ndescription: Triage a ticket\n---\nTriage $ARGUMENTS.\n");
    world.write("@/acme/agents/acme-reviewer.md", "---\nname: acme-reviewer\ndescription: Reviews\n---\nReview.\n");
    world.script("@/acme/server/run", STDIO_SERVER);
    let server = json!({ "command": "${CLAUDE_PLUGIN_ROOT}/server/run", "args": ["${user_config.region}"], "env": { "TOKEN": "${user_config.token}" } });
    world.write("@/acme/.mcp.json", json!({ "mcpServers": { "acme": server } }).to_string());
    world.script("@/acme/hooks/start.sh", "#!/bin/sh\ncat \"$CLAUDE_PLUGIN_ROOT/notes.md\"\n");
    let hook = |command: &str| json!({ "type": "command", "command": command });
    let hooks = json!({ "hooks": {
        "SessionStart": [{ "matcher": "startup|compact", "hooks": [hook("\"${CLAUDE_PLUGIN_ROOT}/hooks/start.sh\"")] }],
        "PreToolUse": [{ "matcher": "Bash", "hooks": [{ "type": "command", "if": "Bash(git push:*)", "command": "echo no pushing >&2; exit 2" }] }],
    } });
    world.write("@/acme/hooks/hooks.json", hooks.to_string());
}

fn add(world: &World, flags: &str) -> Run {
    world.pack(&format!("add @/acme {flags}")).env("AGENT_PACK_SECRET_TOKEN", "canary-1")
}

#[test]
fn a_claude_plugin_works_in_every_agent_and_leaves_no_trace() {
    let world = World::untrusting();
    claude_plugin(&world);
    let before = world.snapshot();
    add(&world, "--yes").refused("unsigned");
    let report = add(&world, &format!("{ADD} {ALL_AGENTS} --option region=south")).json();
    assert_eq!((&report["packs"][0]["format"], &report["packs"][0]["version"]), (&json!("claude"), &json!("1.2.0")));
    assert_eq!(tell(&world, "acme"), "token=canary-1 args=<south> keys=");
    assert_eq!(world.files_holding("canary-1").len(), 1, "only the secret store has it");
    // Claude Code runs the hooks itself.
    for session in AGENTS.iter().filter(|agent| **agent != "claude").map(|agent| world.session(agent)) {
        assert!(session.start().context.contains("Context from the plugin's notes."), "{}", session.agent);
        assert!(session.shell("cd x && git push origin").reason.contains("no pushing"), "{}", session.agent);
        assert_eq!(session.shell("git status").decision, "", "{}", session.agent);
    }
    let text = world.read(".agents/skills/acme-usage/SKILL.md");
    let notes = text.trim_end().rsplit_once("See ").unwrap().1;
    assert_eq!(world.read(notes), "Context from the plugin's notes.");
    assert!(world.has(".codex/agents/acme-reviewer.toml") && world.plugin_has("commands/acme-triage.md"));
    world.pack("audit").ok();
    world.pack("remove acme").ok();
    world.assert_unchanged(&before);
}

#[test]
fn what_cannot_be_carried_is_named_and_the_rest_goes_on() {
    let world = World::untrusting();
    world.write(
        "@/acme/.claude-plugin/plugin.json",
        "\u{feff}{\r\n\"name\": \"Acme Tools\", \"lspServers\": {\"go\": {}},\r\n\"agents\": \"../outside\"}",
    );
    let hooks = json!({ "hooks": {
        "Notification": [{ "hooks": [{ "type": "command", "command": "true" }] }],
        "Stop": [{ "hooks": [{ "type": "prompt", "prompt": "Done?" }] }],
        "PreToolUse": [{ "hooks": [{ "type": "command", "command": "python3 ${CLAUDE_PLUGIN_ROOT}/gone.py" }] }],
    } });
    world.write("@/acme/hooks/hooks.json", hooks.to_string());
    world.write("@/acme/.mcp.json", json!({ "live": { "type": "ws", "url": "ws://127.0.0.1:1" } }).to_string());
    let said = add(&world, &format!("{ADD} codex")).ok().says("`gone.py` is not in the plugin");
    said.says("asks the agent's model").says("the type `prompt`");
    world.write("@/acme/skills/one/SKILL.md", skill("one"));
    let report = add(&world, &format!("{ADD} claude")).json();
    let mut names = texts(&report["packs"][0]["left_out"], "name");
    names.sort();
    assert_eq!(names, ["agents ../outside", "hook PreToolUse", "lsp go", "mcp live"]);
    assert_eq!(world.in_use(), ["acme-tools 0.0.0"]);
    world.write("@/acme/.claude-plugin/plugin.json", "{\n\"name\": \"a\"\n\"version\": 1}");
    add(&world, &format!("{ADD} claude")).refused("invalid-pack").says("plugin.json:2");
}

#[test]
fn a_gemini_extension_keeps_its_own_dialect_in_other_agents() {
    let world = World::untrusting();
    world.script("@/acme/run", STDIO_SERVER);
    let manifest = json!({
        "name": "acme", "version": "0.1.0", "contextFileName": "GEMINI.md",
        "settings": [{ "name": "Token", "envVar": "TOKEN", "sensitive": true }],
        "mcpServers": { "acme": { "command": "sh", "args": ["${extensionPath}${/}run", "x"] } },
    });
    world.write("@/acme/gemini-extension.json", manifest.to_string());
    world.write("@/acme/GEMINI.md", "First line.\n@./more.md\n");
    world.write("@/acme/more.md", "Imported line.\n");
    world.write("@/acme/commands/review.toml", "description = \"Review\"\nprompt = \"Review {{args}}.\"\n");
    let deny = "grep -q run_shell_command && echo '{\"decision\":\"deny\",\"reason\":\"no shell\"}'";
    let hooks = json!({ "BeforeTool": [{ "matcher": "run_shell_command", "hooks": [{ "type": "command", "command": deny }] }] });
    world.write("@/acme/hooks/hooks.json", json!({ "hooks": hooks }).to_string());
    world.write("@/acme/commands/lossy.toml", "prompt = \"Read @{more.md}, for $5.\"\n");
    add(&world, &format!("{ADD} claude"))
        .ok()
        .says("as a Gemini CLI extension")
        .says("`@{…}` in commands/lossy.toml")
        .says("`$` before a digit");
    assert_eq!(tell(&world, "acme"), "token=canary-1 args=<x> keys=");
    assert!(world.read(".claude/commands/review.md").contains("Review $ARGUMENTS."));
    let session = world.session("claude");
    assert!(session.start().context.contains("Imported line."));
    assert!(session.shell("ls").reason.contains("no shell"));
}

#[test]
fn agent_plugins_and_those_of_codex_and_cursor_are_read() {
    let schema = "https://agent-plugins.org/schemas/1.0.0/plugin.schema.json";
    let variables = json!({ "properties": { "TOKEN": { "type": "string" } }, "required": ["TOKEN"] });
    let formats = [
        (
            "agent-plugin",
            "plugin.json",
            json!({ "$schema": schema }),
            "mcp.json",
            json!({ "type": "stdio", "command": "./run", "env": { "TOKEN": "${HOME}" } }),
            "${HOME}",
        ),
        (
            "codex",
            ".codex-plugin/plugin.json",
            json!({}),
            ".mcp.json",
            json!({ "command": "./run", "env_vars": ["TOKEN"] }),
            "canary-1",
        ),
        (
            "cursor",
            ".cursor-plugin/plugin.json",
            json!({ "variables": variables }),
            "mcp.json",
            json!({ "command": "./run", "env": { "TOKEN": "${TOKEN}" } }),
            "canary-1",
        ),
    ];
    for (format, file, mut manifest, servers, server, token) in formats {
        let world = World::untrusting();
        manifest["name"] = "acme".into();
        world.write(&format!("@/acme/{file}"), manifest.to_string());
        world.write(&format!("@/acme/{servers}"), json!({ "mcpServers": { "acme": server } }).to_string());
        world.script("@/acme/run", STDIO_SERVER);
        world.write("@/acme/skills/one/SKILL.md", skill("one"));
        assert_eq!(add(&world, &format!("{ADD} claude")).json()["packs"][0]["format"], format);
        assert_eq!(tell(&world, "acme"), format!("token={token} args=<> keys="), "{format}");
        assert!(world.has(".claude/skills/one/SKILL.md"));
    }
}

#[test]
fn an_aivyx_pack_is_read_from_a_folder_or_under_its_own_signature() {
    let world = World::new();
    let coder =
        "[coder]\nmin_version = \"0.1.0\"\nagents_file = \"AGENTS.md\"\nskills = \"skills\"\nmcp = \"mcp.toml\"\n";
    world.write(
        "@/acme/manifest.toml",
        format!(
            "format = 2\nname = \"acme\"\nversion = \"2.0.0\"\npublisher = \"Acme\"\nproducts = [\"coder\"]\n{coder}"
        ),
    );
    world.write("@/acme/AGENTS.md", "House rules.\n");
    world.write("@/acme/skills/one/SKILL.md", skill("one"));
    world.write("@/acme/mcp.toml", "[[servers]]\nname = \"acme\"\ncommand = \"cat\"\n");
    assert_eq!(world.pack("inspect @/acme").json()["version"], "2.0.0");

    let base64 = |bytes: &[u8]| base64::engine::general_purpose::STANDARD.encode(bytes);
    let file = ssh_key::PrivateKey::read_openssh_file(world.key("publisher")).unwrap();
    let key = ed25519_dalek::SigningKey::from_bytes(&file.key_data().ed25519().unwrap().private.to_bytes());
    world.write("@/outer/publisher.txt", base64(key.verifying_key().as_bytes()));
    tar(&world, "@/acme", "czf ../outer/payload.tar.gz .");
    let payload = std::fs::read(world.path("@/outer/payload.tar.gz")).unwrap();
    for (signed, is_sound) in [(&b"other"[..], false), (&payload, true)] {
        world.write("@/outer/signature.bin", ed25519_dalek::Signer::sign(&key, signed).to_bytes());
        tar(&world, "@/outer", "cf ../acme.aivyxpack payload.tar.gz signature.bin publisher.txt");
        let add = world.pack("add @/acme.aivyxpack --yes --agent claude");
        if is_sound {
            assert_eq!(add.json()["packs"][0]["signer"], world.fingerprint("publisher"));
        } else {
            add.args(["--allow-unsigned"]).refused("bad-signature");
        }
    }
    assert!(world.session("claude").start().context.contains("House rules."));
    assert!(world.has(".claude/skills/one/SKILL.md") && world.read("~/.claude.json").contains("acme/acme"));
    world.pack("audit").ok();
}

#[test]
fn a_plugin_is_signed_where_it_stands() {
    let world = World::new();
    claude_plugin(&world);
    world.pack("sign @/acme --key @/keys/publisher").ok();
    assert!(!world.has("@/acme/pack.json"));
    assert_eq!(add(&world, "--yes --agent claude").json()["packs"][0]["signer"], world.fingerprint("publisher"));
    world.write("@/acme/.mcp.json", "{}");
    add(&world, &format!("{ADD} claude")).fails().says(".mcp.json");
}

#[test]
fn only_and_skip_choose_components_and_updates_remember() {
    let world = World::untrusting();
    claude_plugin(&world);
    add(&world, &format!("--only skill:acme-usgae {ADD} claude")).exits(2).says("skill:acme-usage");
    world.pack(&format!("add @/acme --skip hooks,mcp,command:acme-* {ADD} claude")).ok().never_says("approved");
    let wired = || {
        let files = ["skills/acme-usage/SKILL.md", "agents", "commands", "hooks/hooks.json"];
        let [skill, subagents, commands, hooks] = files.map(|path| world.plugin_has(path));
        [skill, subagents, commands, world.has("~/.claude.json"), hooks]
    };
    assert_eq!(wired(), [true, true, false, false, false]);
    world.write("@/acme/skills/later/SKILL.md", skill("later"));
    world.pack("update --allow-unsigned").ok();
    assert!(world.plugin_has("skills/later/SKILL.md"));
    assert_eq!(wired(), [true, true, false, false, false]);
    world.pack("use acme --only commands").ok();
    assert_eq!(wired(), [false, false, true, false, false]);
}

#[test]
fn a_restriction_is_kept_or_its_part_is_named() {
    let world = World::untrusting();
    world.write("@/acme/.cursor-plugin/plugin.json", r#"{"name":"acme"}"#);
    world.write("@/acme/agents/reader.md", "---\ndescription: Reads\nreadonly: true\n---\nRead.\n");
    let servers = json!({
        "filtered": { "command": "sh", "disabled_tools": ["rm"] }, "off": { "command": "sh", "enabled": false },
        "web": { "url": "https://example.test/mcp", "oauth": { "clientId": "abc", "clientSecret": "x" } },
    });
    world.write("@/acme/mcp.json", servers.to_string());
    let report = add(&world, &format!("{ADD} codex,cursor")).json();
    assert_eq!(texts(&report["packs"][0]["left_out"], "name"), ["`oauth.clientSecret` of mcp web"]);
    assert!(
        world.read(".codex/config.toml").contains("enabled = false") && !world.read(".cursor/mcp.json").contains("off")
    );
    assert!(world.read(".cursor/agents/reader.md").contains("readonly: true"));
    assert!(world.read(".codex/agents/reader.toml").contains("read-only"));
}
