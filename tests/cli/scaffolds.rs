//! `pack new`, from components and from what an author has already.

use crate::support::client::Client;
use crate::support::*;

const ALL: &str = "skill,server,hook,reflex,command,subagent,instructions";

fn keys(world: &World, path: &str) -> Vec<String> {
    world.read_json(path).as_object().unwrap().keys().skip(3).cloned().collect()
}

#[test]
fn every_component_passes_check_and_test() {
    let world = World::new();
    for (number, with) in ALL.split(',').chain([ALL]).enumerate() {
        world.pack(&format!("new kit-{number} --with {with}")).ok();
        assert_eq!(keys(&world, &format!("kit-{number}/pack.json")).len(), with.split(',').count());
    }
    world.pack("check").ok().never_says("warning").says("8 packs, of which 0 failed");
    world.pack("test").ok().never_says("objects").never_says("lost  ").says("0 failed, 6 passed, 0 not tested");
    world.pack("new other --with theme").exits(2).says("subagent");
}

#[test]
fn a_scaffold_works_once_it_is_added() {
    let world = World::new();
    world.pack(&format!("new @/kit --with {ALL}")).ok();
    world.pack(&format!("add @/kit --allow-unsigned --yes --agent {ALL_AGENTS}")).ok().never_says("skipped");
    let mut server = Client::connect(world.wired_server("kit"));
    assert_eq!(server.call("count_words", json!({ "text": "one two  three" })), "3 words");
    for agent in agents::AGENTS {
        let context = world.session(agent).start().context;
        assert!(context.contains("kit: this session started in"), "{agent}: {context}");
        // Gemini CLI gets instructions as a file.
        assert!(context.contains("how you checked") || agent == "gemini", "{agent}: {context}");
        assert_eq!(world.session(agent).shell("git commit --no-verify").decision, "deny", "{agent}");
    }
}

#[test]
fn a_terminal_is_asked_and_a_script_gets_a_skill() {
    let world = World::new();
    world.pack("new asked").in_terminal().answer("Start with which?", " j jj ").exits(0);
    assert_eq!(keys(&world, "asked/pack.json"), ["mcp", "reflexes"]);
    world.pack("new plain").ok();
    assert_eq!(keys(&world, "plain/pack.json"), ["skills"]);
}

#[test]
fn nothing_is_written_if_one_file_is_in_the_way() {
    let world = World::new();
    world.write("kit/server.mjs", "mine");
    world.write("other/hooks", "a file, where a folder would go");
    let before = world.whole_snapshot();
    world.pack("new kit --with skill,server").fails().says("already exists");
    world.pack("new other --with skill,hook").fails();
    assert!(before == world.whole_snapshot());
}

fn plugin(world: &World) {
    let command = json!({ "type": "command", "command": "'${CLAUDE_PLUGIN_ROOT}/guard.sh' rm", "statusMessage": "…" });
    let hooks = json!({ "hooks": {
        "PreToolUse": [{ "matcher": "Bash", "hooks": [command] }],
        "Stop": [{ "hooks": [{ "type": "prompt", "prompt": "Is it done?" }] }],
    } });
    let manifest = json!({ "name": "tools", "version": "2.1.0", "description": "Tools" });
    let servers = json!({ "mcpServers": { "docs": { "command": "${CLAUDE_PLUGIN_ROOT}/serve" } } });
    world.write("@/old/.claude-plugin/plugin.json", manifest.to_string());
    world.write("@/old/.mcp.json", servers.to_string());
    world.write("@/old/hooks/hooks.json", hooks.to_string());
    world.script("@/old/guard.sh", "#!/bin/sh\nif grep -q \"$1 \"; then echo Kept. >&2; exit 2; fi\n");
    world.script("@/old/serve", &format!("#!/bin/sh\nexec {PACK} task serve\n"));
    world.write("@/old/skills/notes/SKILL.md", "---\nname: notes\ndescription: Notes\n---\nRun it.\n");
    world.write("@/old/commands/go.md", "---\ndescription: Go\n---\nRead ${CLAUDE_PLUGIN_ROOT}/guard.sh.\n");
    world.write("@/old/agents/helper.md", "---\nname: helper\ndescription: Helps\ntools: Read\n---\nHelp.\n");
    world.write("@/old/output-styles/terse.md", "---\nname: terse\n---\nBe terse.\n");
}

#[test]
fn a_plugin_is_converted_and_what_is_lost_is_named() {
    let world = World::new();
    plugin(&world);
    let lost = world.pack("new @/kit --from @/old").json()["lost"].to_string();
    for part in ["loading as a plugin", "`statusMessage` of hook", "type `prompt`", "` in commands/go.md", "extra "] {
        assert!(lost.contains(part), "{part}: {lost}");
    }
    let manifest = world.read_json("@/kit/pack.json");
    assert_eq!((&manifest["name"], &manifest["version"]), (&json!("tools"), &json!("2.1.0")));
    assert_eq!(manifest["subagents"], json!([{ "name": "helper", "source": "agents/helper.md" }]));
    assert!(!world.has("@/old/pack.json"));
    world.pack("test @/kit").ok().says("0 failed, 2 passed, 0 not tested");
    world.pack("add @/kit --allow-unsigned --yes --agent codex").ok();
    let session = world.session("codex");
    assert_eq!((session.shell("rm x").reason, session.shell("ls").decision), ("Kept.".into(), String::new()));
    world.pack("new @/kit --from @/old").fails().says("already exists");
    world.pack("new @/again --from @/kit").exits(2).says("has a pack.json already");
}

#[test]
fn converting_in_place_only_adds_files() {
    let world = World::new();
    plugin(&world);
    world.write("@/old/hooks/pretooluse.sh", "mine");
    let files = world.pack("new @/old --from @/old").json()["files"].clone();
    assert_eq!(files, json!(["@/old/pack.json", "@/old/hooks/pretooluse-2.sh"].map(|path| world.path(path))));
    assert_eq!(world.read("@/old/hooks/pretooluse.sh"), "mine");
}

#[test]
fn a_folder_of_skills_and_a_translated_command_lose_nothing() {
    let world = World::new();
    world.write("@/skills/writing/notes/SKILL.md", "---\nname: notes\ndescription: Notes\n---\nWrite.\n");
    assert_eq!(world.pack("new kit --from @/skills").json()["lost"], json!([]));
    let expected =
        json!({ "name": "kit", "version": "0.1.0", "skills": [{ "name": "notes", "source": "writing/notes" }] });
    assert_eq!(world.read_json("kit/pack.json"), expected);

    world.write("@/extension/gemini-extension.json", r#"{"name": "extension", "version": "1.0.0"}"#);
    world.write("@/extension/commands/fix.toml", "description = 'Fix it'\nprompt = 'Fix {{args}}.'\n");
    world.pack("new @/new --from @/extension").ok();
    world.pack("add @/new --allow-unsigned --agent claude").ok();
    assert!(world.read(".claude/commands/fix.md").contains("Fix $ARGUMENTS."));
}
