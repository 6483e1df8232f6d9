//! What is translated for an agent does its job there.

use super::{drive, drive_with, for_each_agent, world_with_tools};
use crate::cli::rules_and_permissions::with_rule_and_permissions;
use crate::cli::sharing::names::rival;
use crate::support::*;

fn a_rule_and_a_denial_take_effect(agent: &str) {
    let world = world_with_tools();
    with_rule_and_permissions(&world);
    let file = json!(world.write("src/a.ts", "let a;\n"));
    world.pack(&format!("add @/demo --yes --agent {agent}")).ok();
    let transcript = drive(&world, agent, &world.project, &["shell:mkdir made"]);
    assert!(transcript.results[0].contains("denies Bash(mkdir *)") && !world.has("made"), "{:?}", transcript.results);
    assert!(!transcript.seen.contains("Never use any."));
    let read = match agent {
        "claude" => format!("tool:Read:{{\"file_path\":{file}}}"),
        "copilot" => format!("tool:view:{{\"path\":{file}}}"),
        "gemini" => format!("tool:read_file:{{\"file_path\":{file}}}"),
        "opencode" => format!("tool:read:{{\"filePath\":{file}}}"),
        _ => "shell:cat src/a.ts".to_owned(),
    };
    assert!(drive(&world, agent, &world.project, &[&read]).seen.contains("Never use any."));
}
for_each_agent!(a_rule_and_a_denial_take_effect);

fn two_plugins_with_the_same_names_both_work(agent: &str) {
    let world = world_with_tools();
    ["one", "two"].into_iter().for_each(|name| rival(&world, name));
    world.pack(&format!("add @/one @/two --allow-unsigned --yes --agent {agent}")).ok().never_says("skipped");
    // OpenCode's skill tool would download ripgrep, which Codex comes with.
    let vendor = "node_modules/@openai/codex-linux-x64/vendor/x86_64-unknown-linux-musl";
    world.link("@/bin/rg", tools_folder().join(vendor).join("codex-path/rg"));
    let steps: &[&str] = match agent {
        "copilot" => &[r#"tool:skill:{"skill":"one:style"}"#, r#"tool:skill:{"skill":"two:style"}"#],
        "opencode" => &[r#"tool:skill:{"name":"one:style"}"#, r#"tool:skill:{"name":"two:style"}"#],
        "gemini" => &[r#"tool:activate_skill:{"name":"style"}"#, r#"tool:activate_skill:{"name":"two-style"}"#],
        _ => &["shell:cat .agents/skills/style/SKILL.md .agents/skills/two-style/SKILL.md"],
    };
    let transcript = drive(&world, agent, &world.project, steps);
    for text in ["The style of one.", "The style of two.", "Start with two-style.", "two-scout"] {
        assert!(transcript.seen.contains(text), "{text}: {:?}", transcript.results);
    }
}
mod two_plugins_with_the_same_names_both_work {
    crate::real::for_each_agent!(two_plugins_with_the_same_names_both_work: codex copilot gemini opencode);
}

fn a_server_gets_its_variables_and_settings(agent: &str) {
    let world = world_with_tools();
    let server = json!({
        "command": "./run", "args": ["${env.ACME_UNSET:-none}"], "env": { "TOKEN": "${env.ACME_TOKEN}" },
        "timeout": 90, "startup_timeout": 45, "always_load": true, "tools": { "deny": ["other"] },
    });
    let remote = http::Server::start(mcp_server::serve);
    let oauth = json!({ "client_id": "id", "scopes": ["a"], "callback_port": 4567 });
    let web = json!({ "url": remote.url, "tools": { "deny": ["whoami"] } });
    let source = world.source("demo").script("run", STDIO_SERVER).server("demo", server).server("web", web);
    source.server("login", json!({ "url": "http://127.0.0.1:1/mcp", "oauth": oauth, "disabled": true })).signed();
    world.pack(&format!("add @/demo --yes --agent {agent}")).ok();
    let transcript = drive_with(&world, agent, &world.project, &["--env", "ACME_TOKEN=t-1", "--step", "mcp:tell:{}"]);
    assert!(transcript.results[0].contains("token=t-1 args=<none>"), "{:?}", transcript.results);
    assert!(!transcript.tools.iter().any(|tool| tool.contains("whoami")) && !remote.requests().is_empty());
}
for_each_agent!(a_server_gets_its_variables_and_settings);

#[test]
#[ignore = "needs the real agents"]
fn the_descriptors_list_the_skills_that_agents_come_with() {
    let lists =
        [("claude", r"(?m)^- ([a-z-]+): "), ("codex", r"(?m)^- ([a-z-]+):.*\(file"), ("copilot", r"<name>([a-z-]+)<")];
    for (agent, listed) in lists.into_iter().chain([("gemini", r"<name>([a-z-]+)<"), ("opencode", r"<name>([a-z-]+)<")])
    {
        let world = world_with_tools();
        let seen = drive(&world, agent, &world.project, &[]).seen;
        let file = format!("{}/adapters/{agent}.toml", env!("CARGO_MANIFEST_DIR"));
        let descriptor: Value = toml::from_str(&std::fs::read_to_string(file).unwrap()).unwrap();
        let listed = regex::Regex::new(listed).unwrap();
        let names: Vec<_> = listed.captures_iter(&seen).map(|found| format!("\"{}\"", &found[1])).collect();
        let unknown: Vec<_> = names.iter().filter(|name| !descriptor["built_in"].to_string().contains(*name)).collect();
        assert!(!names.is_empty() && unknown.is_empty(), "{agent}: {unknown:?} of {names:?}");
    }
}
