//! Names that two packs or an agent have, names with a plugin's prefix, and paths out of a skill.

use crate::support::*;

const ADD: &str = "--allow-unsigned --yes --agent";

/// The plugin `name`. All but its skill `same` and its subagent `twin` is its own, and says so.
pub fn rival(world: &World, name: &str) {
    let write = |path: &str, text: &str| world.write(&format!("@/{name}/{path}"), text);
    write(".claude-plugin/plugin.json", &json!({ "name": name }).to_string());
    write("skills/same/SKILL.md", &skill("same"));
    write("skills/style/SKILL.md", &format!("{}The style of {name}. See [more](more.md).\n", skill("style")));
    write(
        "skills/style/more.md",
        &format!("Load {name}:style, and ask {name}:scout about mcp__plugin_{name}_db__tell.\n"),
    );
    write("commands/help.md", &format!("Help from {name}: run /{name}:ship."));
    write("commands/ship.md", &format!("Ship with {name}, by the `style` skill."));
    write("agents/scout.md", &format!("---\ndescription: Scouts\nskills: same, style\n---\nScout for {name}."));
    write("agents/twin.md", "---\ndescription: Alike\n---\nThe same in both.");
    world.script(&format!("@/{name}/run"), STDIO_SERVER);
    write(".mcp.json", &json!({ "db": { "command": "${CLAUDE_PLUGIN_ROOT}/run", "args": [name] } }).to_string());
    let hook = json!({ "type": "command", "command": format!("echo Start with {name}:style.") });
    write("hooks/hooks.json", &json!({ "hooks": { "SessionStart": [{ "hooks": [hook] }] } }).to_string());
}

#[test]
fn the_later_pack_gets_its_name_in_front_and_its_references_follow() {
    let world = World::untrusting();
    ["one", "two"].into_iter().for_each(|name| rival(&world, name));
    let before = world.snapshot();
    world
        .pack(&format!("add @/one {ADD} opencode"))
        .ok()
        .says("named `one-help`, since OpenCode has a `help` of its own");
    let added = world.pack(&format!("add @/two {ADD} opencode")).ok().never_says("skipped");
    added.says("named `two-style`, since the pack one has `style`").says("the pack one has the very same one");
    assert!(world.read(".agents/skills/style/SKILL.md").contains("The style of one."));
    assert!(world.read(".agents/skills/two-style/SKILL.md").starts_with("---\nname: two-style\n"));
    assert!(
        world
            .read(".agents/skills/two-style/more.md")
            .starts_with("Load two-style, and ask two-scout about mcp__two-db__tell.")
    );
    assert!(world.read(".agents/skills/style/more.md").starts_with("Load style, and ask scout about mcp__db__tell."));
    assert!(!world.has(".agents/skills/two-same"));
    let config = world.pack("hook opencode config").ok().json();
    let names = |section: &str| {
        let mut names: Vec<_> = config[section].as_object().unwrap().keys().cloned().collect();
        names.sort();
        names.join(" ")
    };
    assert_eq!(
        ["command", "agent", "mcp"].map(names),
        ["one-help ship two-help two-ship", "scout twin two-scout", "db two-db"]
    );
    assert_eq!(config["command"]["two-help"]["template"], "Help from two: run /two-ship.");
    assert_eq!(config["command"]["two-ship"]["template"], "Ship with two, by the `two-style` skill.");

    let session = world.session("opencode");
    let context = session.start().context;
    assert!(context.contains("Start with style.") && context.contains("Start with two-style."), "{context}");
    assert_eq!(session.tool("skill", json!({ "name": "two:style" })).rewrite, json!({ "name": "two-style" }));
    assert_eq!(
        session.tool("task", json!({ "subagent_type": "one:scout" })).rewrite,
        json!({ "subagent_type": "scout" })
    );
    assert_eq!(session.tool("skill", json!({ "name": "two:none" })).rewrite, Value::Null);
    world.pack("doctor").ok();

    world.pack("remove one").ok();
    assert!(world.has(".agents/skills/same") && world.read(".agents/skills/style/SKILL.md").contains("of two."));
    world.pack("remove two").ok();
    world.assert_unchanged(&before);
}

#[test]
fn a_pack_keeps_its_name_against_an_earlier_packs_update_and_a_later_global_pack() {
    let world = World::new();
    world.source("early").skill("other").signed();
    world.demo().signed();
    world.pack("add @/early @/demo --yes --agent claude").ok();
    world.source("early").version("1.1.0").skill("demo").file("skills/demo/early.md", "").signed();
    world.pack("update early").ok().says("named `early-demo`");
    let late = world.source("late").skill("demo").file("skills/demo/late.md", "").stdio_server("demo");
    late.set("permissions", json!({ "deny": ["mcp__demo__tell"] })).signed();
    world.pack("add @/late --global --yes --agent claude").ok().says("named `late-demo`");
    assert!(world.has("~/.claude/skills/late-demo/late.md") && !world.has(".claude/skills/demo/early.md"));
    assert!(tell(&world, "demo").contains("two words"));
    let decisions =
        ["mcp__demo__tell", "mcp__late-demo__tell"].map(|tool| world.session("claude").tool(tool, json!({})).decision);
    assert_eq!(decisions, ["", "deny"]);
    world.pack("remove demo").ok();
    world.pack("doctor").ok();
}

#[test]
fn a_skill_finds_its_own_folder_and_the_rest_of_its_plugin() {
    let world = World::untrusting();
    world.write("@/acme/.claude-plugin/plugin.json", r#"{"name":"acme"}"#);
    world.write("@/acme/shared/notes.md", "Shared notes.");
    world.write("@/acme/skills/group/deep/SKILL.md", skill("deep") + "Deep text.");
    let body = "<${CLAUDE_SKILL_DIR}/refs/a.md> <../../shared/notes.md> <${CLAUDE_SKILL_DIR}/../../shared/notes.md> \
        <../group/deep/SKILL.md> <../not/ours.md>";
    world.write("@/acme/skills/one/SKILL.md", skill("one") + body);
    world.write(
        "@/acme/skills/one/refs/a.md",
        "Own. <../../../shared/notes.md> <../../group/deep/SKILL.md> <../SKILL.md>",
    );
    world.write("@/acme/skills/two/SKILL.md", skill("two") + "Run <${CLAUDE_SKILL_DIR}/show.sh>");
    world.script("@/acme/skills/two/show.sh", "#!/bin/sh\ncat \"$(dirname \"$0\")/../../shared/notes.md\"\n");
    world.pack(&format!("add @/acme {ADD} codex")).ok();
    let links = |file: &str| {
        let (text, path) = (world.read(file), world.path(file));
        text.split('<')
            .skip(1)
            .map(|rest| path.with_file_name("").join(rest.split('>').next().unwrap()))
            .collect::<Vec<_>>()
    };
    let endings = |file: &str| {
        let read =
            |path| std::fs::read_to_string(path).map(|text| text[text.len() - 5..].to_owned()).unwrap_or_default();
        links(file).into_iter().map(read).collect::<Vec<_>>()
    };
    assert_eq!(endings(".agents/skills/one/SKILL.md"), ["L.md>", "otes.", "otes.", "text.", ""]);
    assert_eq!(endings(".agents/skills/one/refs/a.md"), ["otes.", "text.", "s.md>"]);
    Run::new(world.command(&links(".agents/skills/two/SKILL.md")[0])).ok().says("Shared notes.");
    world.pack("audit").ok();
    world.pack("doctor").ok();
}

#[test]
fn an_agent_that_loads_the_plugins_itself_keeps_their_prefixes() {
    let world = World::untrusting();
    ["one", "two"].into_iter().for_each(|name| rival(&world, name));
    let report = world.pack(&format!("add @/one @/two {ADD} claude")).json();
    let wiring = report["packs"].as_array().unwrap().iter().flat_map(|pack| pack["wiring"].as_array().unwrap());
    assert_eq!(wiring.filter_map(|placed| placed["as"].as_str()).collect::<Vec<_>>(), ["two-db"]);
    world.pack("use two --agent claude,opencode").ok().says("named `two-help`").never_says("two-style");
    assert!(world.has(".agents/skills/style"));
}

#[test]
fn a_prefixed_name_may_be_that_of_the_skills_folder() {
    let world = World::untrusting();
    world.write("@/acme/.claude-plugin/plugin.json", r#"{"name":"acme"}"#);
    world.write("@/acme/skills/rules/SKILL.md", skill("writing-acme-rules"));
    world.write("@/acme/commands/go.md", "Load acme:rules first.");
    world.pack(&format!("add @/acme {ADD} copilot")).ok();
    assert!(world.read(".github/skills/go/SKILL.md").contains("Load writing-acme-rules first."));
    let heard = world.session("copilot").tool("skill", json!({ "skill": "acme:rules" }));
    assert_eq!(heard.rewrite, json!({ "skill": "writing-acme-rules" }));
}
