//! apm packages.

use super::{installed, left_out};
use crate::support::*;

const MANIFEST: &str = "\u{feff}name: Team Kit\r
version: 1.2\r
dependencies:
  apm:
    - acme/base/packages/core#main # with a name of its own
    - acme/base/review.prompt.md
    - { name: other, marketplace: acme }
  mcp:
    - io.github.acme/search
    - name: local
      registry: false
      transport: stdio
      command: sh
      args: [SERVER, '${input:team-name}']
scripts:
  start: touch ran
";

#[test]
fn a_package_brings_its_content_its_servers_and_the_packages_that_it_needs() {
    let world = World::untrusting();
    world.write("@/hub/acme/base/packages/core/apm.yml", "name: acme-core\nversion: 1.0.0\n");
    world.write("@/hub/acme/base/packages/core/SKILL.md", skill("core"));
    world.commit(&world.repository("base"));
    let server = world.write("@/server.sh", STDIO_SERVER);
    let guard =
        json!({ "PreToolUse": [{ "matcher": "Bash", "hooks": [{ "type": "command", "command": "sh ./guard.sh" }] }] });
    for (path, content) in [
        ("apm.yml", &*MANIFEST.replace("SERVER", server.to_str().unwrap())),
        (".apm/skills/triage/SKILL.md", &skill("triage")),
        (".apm/prompts/compare.prompt.md", "---\ninput: [old, new]\n---\nCompare ${input:new} with ${input:old}.\n"),
        (".apm/agents/critic.agent.md", "---\ndescription: Finds faults.\ntools: [read, search]\n---\nBe strict.\n"),
        (".apm/instructions/python.instructions.md", "---\napplyTo: '**/*.py'\n---\nUse type hints.\n"),
        (".apm/instructions/tone.instructions.md", "---\napplyTo: '**'\n---\nBe brief.\n"),
        (".apm/hooks/guard.json", &guard.to_string()),
        (".apm/hooks/guard.sh", "echo not today >&2; exit 2\n"),
        (".apm/extensions/panel/extension.mjs", ""),
    ] {
        world.write(&format!("@/hub/acme/kit/{path}"), content);
    }
    world.commit(&world.repository("kit"));
    let before = world.snapshot();

    let report = world.pack("add github:acme/kit --allow-unsigned --yes --agent claude --option team_name=blue").json();
    assert_eq!(world.in_use(), ["core 1.0.0", "team-kit 1.2.0"]);
    let named = report["packs"].to_string();
    for part in
        ["review.prompt.md", "the dependency other", "io.github.acme/search", "scripts start", ".apm/extensions"]
    {
        assert!(named.contains(part), "{part} is not in {}", left_out(&report));
    }
    assert_eq!(installed(&world), ["core", "triage"]);
    assert!(!world.has("ran"));
    assert!(world.read(".claude/commands/compare.md").contains("Compare $1 with $0."));
    assert!(world.read(".claude/agents/critic.md").contains("Grep"));
    assert!(world.sh("cat .claude/rules/*python.md").ok().stdout.contains("**/*.py"));
    assert!(tell(&world, "local").contains("<blue>"));
    let call = json!({ "cwd": world.project, "tool_name": "Bash", "tool_input": { "command": "ls" } }).to_string();
    world.pack("hook claude PreToolUse").input(call.clone()).ok().says("not today");
    world.pack("hook claude SessionStart").input(call).ok().says("Be brief.").never_says("type hints");
    world.pack("remove team-kit").ok();
    world.assert_unchanged(&before);
}

#[test]
fn a_package_needs_no_manifest_and_a_broken_one_is_reported_at_its_line() {
    let world = World::new();
    world.write("@/kit/.apm/prompts/fix.prompt.md", "Fix ${input:bug:what is wrong}.\n");
    world.pack("sign @/kit --key @/keys/publisher").ok();
    world.pack("add @/kit --agent claude").ok().says("as an apm package").says("signed by");
    assert!(world.read(".claude/commands/fix.md").contains("Fix $ARGUMENTS."));
    world.write("@/broken/apm.yml", "name: broken\ndependencies: [\n");
    world.pack("inspect @/broken").fails().says("apm.yml:2:");
}
