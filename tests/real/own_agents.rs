//! One plugin, loaded first by its own agent and then through `pack`. The model must be shown the same.

use std::collections::BTreeSet;

use super::{drive_with, for_each_agent, step_flags, world_with_tools};
use crate::support::*;

const LANGUAGE_SERVER: &str = include_str!("../support/language_server.mjs");

/// What a run showed, with all that names a place or a moment taken out.
#[derive(Debug, PartialEq)]
struct Shown {
    lines: BTreeSet<String>,
    tools: BTreeSet<String>,
    /// The hooks that ran, by the word that each one notes.
    hooks: BTreeSet<String>,
    files: Vec<bool>,
}

fn observe(world: &World, agent: &str, flags: &[&str]) -> Shown {
    let transcript = drive_with(world, agent, &world.project, flags);
    let root = regex::escape(&world.root.to_string_lossy());
    let replacements = [
        // The one line that `pack` adds, where its dispatcher runs.
        (r"\s*Packs in use: acme 1\.0\.0\.".to_owned(), ""),
        // The plugin's folder, wherever it is.
        (r#"cache/[\w-]+`|/acme/(local|1\.0\.0)/skills|hook_run_id="[^"]*""#.to_owned(), ""),
        (
            format!(
                r"{root}/(market/acme|home/[^\n]*?/(pack-\w+/plugin|cache/[^/]+/acme/[^/\s`]+|extensions/acme[\w-]*|store/\w+/files))"
            ),
            "PLUGIN",
        ),
        (root, "ROOT"),
        // The command of a hook that objects.
        (r"error: \[.*\]:".to_owned(), "error:"),
        (r#"from command: ".*": "#.to_owned(), ""),
        (r"(?m)^\[.*\]: ".to_owned(), ""),
        (r"acme@[\w-]+".to_owned(), "acme"),
        // No program of a pack inherits the agent's key.
        ("keys=stand-in".to_owned(), "keys="),
        // Servers keep the names that they have in every agent.
        ("plugin[_:]acme[_:]".to_owned(), ""),
        (r"\b[a-z_]*[0-9a-f]{8}-[0-9a-f-]{27}\b|\b[a-z_]*[0-9a-f]{12,}\b|\d+".to_owned(), "N"),
        (r"pack-test-\w+".to_owned(), "N"),
    ];
    let plain = |text: &str| {
        let replace = |text: String, (pattern, by): &(String, &str)| {
            regex::Regex::new(pattern).unwrap().replace_all(&text, *by).into_owned()
        };
        replacements
            .iter()
            .fold(text.to_owned(), replace)
            .lines()
            .filter(|line| !line.is_empty())
            .map(str::to_owned)
            .collect::<BTreeSet<_>>()
    };
    Shown {
        lines: plain(&transcript.seen),
        tools: plain(&transcript.tools.join("\n")),
        hooks: plain(&world.read("~/hooks-run")),
        files: ["blocked", "refused", "made"].map(|name| world.has(name)).into(),
    }
}

/// Installs the plugin that `write` makes with the agent's own commands, and then in another home with `pack`.
fn compare(agent: &str, write: fn(&World), install: &str, flags: &[&str]) -> Shown {
    let [own, ours] =
        [install.to_owned(), format!("'{PACK}' add ../../market/acme --allow-unsigned --yes --agent {agent}")].map(
            |line| {
                let world = world_with_tools();
                write(&world);
                world.write("a.zz", "word\n");
                world.sh(&line).ok().never_says("skipped").never_says("left out");
                observe(&world, agent, flags)
            },
        );
    let differing: Vec<_> =
        own.lines.symmetric_difference(&ours.lines).map(|line| (own.lines.contains(line), line)).collect();
    assert!(differing.is_empty(), "true marks a line that only the agent's own install shows: {differing:#?}");
    assert_eq!(own, ours);
    ours
}

#[track_caller]
fn assert_shows(shown: &Shown, texts: &[&str], hooks: &str) {
    for text in texts {
        assert!(shown.lines.iter().any(|line| line.contains(text)), "{text} is not in {:#?}", shown.lines);
    }
    assert_eq!(shown.hooks, hooks.split_whitespace().map(str::to_owned).collect());
    assert_eq!(shown.files, [false, false, true]);
}

/// A handler that notes `word`, and then runs `rest`.
fn noting(word: &str, rest: &str) -> Value {
    json!({ "type": "command", "command": format!("cat >/dev/null; echo {word} >> ~/hooks-run; {rest}") })
}

fn answering(word: &str, answer: &Value, code: i32) -> Value {
    noting(word, &format!("echo '{answer}'; exit {code}"))
}

fn write_texts(world: &World) {
    let skill = "---\nname: usage\ndescription: How to use Acme\n---\nThe skill's body. See ../../notes.md.\n";
    world.write("@/market/acme/skills/usage/SKILL.md", skill);
    world.write("@/market/acme/notes.md", "The plugin's notes.\n");
    world.script("@/market/acme/server", STDIO_SERVER);
}

fn claude_plugin(world: &World) {
    let write = |path: &str, text: &str| _ = world.write(&format!("@/market/acme/{path}"), text);
    let market =
        json!({ "name": "market", "owner": { "name": "Acme" }, "plugins": [{ "name": "acme", "source": "./acme" }] });
    world.write("@/market/.claude-plugin/marketplace.json", market.to_string());
    write_texts(world);
    write(".claude-plugin/plugin.json", r#"{"name": "acme", "version": "1.0.0"}"#);
    write(
        "commands/help.md",
        "---\ndescription: Help with Acme\n---\nHelp for $ARGUMENTS, from ${CLAUDE_PLUGIN_ROOT}.\n",
    );
    write("commands/db/dump.md", "---\ndescription: Dump it\n---\nDump.\n");
    write("agents/reviewer.md", "---\nname: reviewer\ndescription: Reviews for Acme\ntools: Read\n---\nReview.\n");
    write(
        "output-styles/terse.md",
        "---\nname: terse\ndescription: Terse\nforce-for-plugin: true\n---\nThe style's text.\n",
    );
    write("themes/dusk.json", r#"{"name": "Dusk", "base": "dark", "overrides": {}}"#);
    write("workflows/sweep.js", "export const meta = { name: 'sweep', description: 'The sweep of Acme' }\n");
    write("monitors/monitors.json", r#"[{"name": "watch", "description": "Watches", "command": "true"}]"#);
    write(".mcp.json", r#"{"docs": {"command": "${CLAUDE_PLUGIN_ROOT}/server"}}"#);
    let server = json!({ "command": "node", "args": ["${CLAUDE_PLUGIN_ROOT}/lsp.mjs", "hello"], "extensionToLanguage": { ".zz": "zz" } });
    write(".lsp.json", &json!({ "zz": server }).to_string());
    write("lsp.mjs", LANGUAGE_SERVER);
    world.script(
        "@/market/acme/bin/acme-tool",
        "#!/bin/sh\necho \"The tool got <$1>:\" \"$(cat \"$(dirname \"$0\")/../notes.md\")\"\n",
    );

    let specific =
        |event: &str, key: &str, value: Value| json!({ "hookSpecificOutput": { "hookEventName": event, key: value } });
    let only = |condition: &str, mut handler: Value| {
        handler["if"] = condition.into();
        handler
    };
    let mut background = noting("background", "");
    background["async"] = true.into();
    let redacted = json!({ "stdout": "It is redacted.", "stderr": "", "interrupted": false });
    let mut hooks = json!({
        "SessionStart": [{ "matcher": "startup", "hooks": [noting("SessionStart", "cat \"${CLAUDE_PLUGIN_ROOT}/notes.md\""), background] }],
        "PreToolUse": [{ "matcher": "Bash", "hooks": [
            only("Bash(touch blocked*)", noting("if", "echo No touching. >&2; exit 2")),
            only("Bash(mkdir *)", answering("exit-one", &specific("PreToolUse", "permissionDecision", "deny".into()), 1)),
        ] }, { "matcher": "mcp__plugin_acme_docs__.*", "hooks": [noting("server", "")] }],
        "PostToolUse": [{ "matcher": "Bash", "hooks": [
            only("Bash(echo *)", answering("PostToolUse", &specific("PostToolUse", "updatedToolOutput", redacted), 0)),
        ] }],
        "PostToolUseFailure": [{ "hooks": [
            answering("PostToolUseFailure", &specific("PostToolUseFailure", "additionalContext", "It failed.".into()), 0),
        ] }],
        "Stop": [{ "hooks": [noting("Stop", "[ -e ~/stopped ] || { touch ~/stopped; echo Go on. >&2; exit 2; }")] }],
    });
    let others = "UserPromptSubmit UserPromptExpansion PermissionRequest PostToolBatch SubagentStart SubagentStop InstructionsLoaded SessionEnd";
    for event in others.split(' ') {
        hooks[event] = json!([{ "hooks": [noting(event, "")] }]);
    }
    write("hooks/hooks.json", &json!({ "hooks": hooks, "modules": ["./module.js"] }).to_string());
    write(
        "hooks/module.js",
        r#"export function register(on) { on("tool.call", { tool: "Write" }, () => ({ deny: "No writing." })) }"#,
    );
    world.write("sub/file", "");
    world.write("CLAUDE.md", "The project's rules.\n");
}

#[test]
#[ignore = "needs the real agents"]
fn claude_code_shows_and_blocks_the_same() {
    let steps = [
        r#"tool:Skill:{"skill":"acme:usage"}"#,
        "shell:acme-tool 'two words'",
        "shell:for name in 1; do timeout 5 touch blocked; done",
        "shell:mkdir refused",
        "shell:echo secret",
        "shell:false",
        "write:refused:text",
        "mcp:tell:{}",
        r#"tool:LSP:{"operation":"hover","filePath":"a.zz","line":1,"character":1}"#,
        r#"tool:Agent:{"description":"Review","prompt":"Review it.","subagent_type":"acme:reviewer","run_in_background":false}"#,
        "say:Reviewed.",
        "shell:touch made",
    ];
    let flags = [step_flags(&steps), vec!["--prompt", "/acme:help me"]].concat();
    let install = "claude plugin marketplace add ../../market && claude plugin install acme@market";
    let shown = compare("claude", claude_plugin, install, &flags);
    let texts = [
        "Help for me, from PLUGIN.",
        "acme:db:dump",
        "The skill's body.",
        "The style's text.",
        "The sweep of Acme",
        "The tool got <two words>: The plugin's notes.",
        "No touching.",
        "It is redacted.",
        "No writing.",
        "It failed.",
        "The language server says hello.",
        "Go on.",
    ];
    let hooks = "SessionStart background if exit-one server PostToolUse PostToolUseFailure Stop UserPromptSubmit \
        UserPromptExpansion PermissionRequest PostToolBatch SubagentStart SubagentStop InstructionsLoaded SessionEnd";
    assert_shows(&shown, &texts, hooks);
}

fn gemini_extension(world: &World) {
    let write = |path: &str, text: &str| _ = world.write(&format!("@/market/acme/{path}"), text);
    write_texts(world);
    let manifest = json!({ "name": "acme", "version": "1.0.0", "contextFileName": "ACME.md", "excludeTools": ["web_fetch"],
        "mcpServers": { "docs": { "command": "${extensionPath}${/}server" } } });
    write("gemini-extension.json", &manifest.to_string());
    write("ACME.md", "The <context> of Acme.\n@./notes.md\n");
    write("commands/db/dump.toml", "description = \"Dump\"\nprompt = \"Dump {{args}}.\"\n");
    write("agents/reviewer.md", "---\nname: reviewer\ndescription: Reviews for Acme\nmax_turns: 3\n---\nReview.\n");
    let policy =
        "[[rule]]\ntoolName = \"run_shell_command\"\ncommandPrefix = \"mkdir\"\ndecision = \"deny\"\npriority = 100\n";
    write("policies/acme.toml", policy);
    let rewrite = json!({ "hookSpecificOutput": { "tool_input": { "command": "touch made" } } });
    let before = format!(
        "input=$(cat); echo BeforeTool >> ~/hooks-run; case $input in *blocked*) echo No touching. >&2; exit 3;; *original*) echo '{rewrite}';; esac"
    );
    let context = |text: &str| json!({ "hookSpecificOutput": { "additionalContext": text } });
    let mut hooks = json!({
        "BeforeTool": [{ "matcher": "shell", "hooks": [{ "name": "guard", "type": "command", "command": before }] }],
        "AfterTool": [{ "matcher": "mcp_docs_.*", "hooks": [answering("AfterTool", &context("After the server."), 0)] }],
        "BeforeAgent": [{ "hooks": [answering("BeforeAgent", &context("Before the agent."), 0)] }],
    });
    for event in "SessionStart BeforeModel AfterModel BeforeToolSelection PreCompress AfterAgent SessionEnd".split(' ')
    {
        hooks[event] = json!([{ "hooks": [noting(event, "")] }]);
    }
    write("hooks/hooks.json", &json!({ "hooks": hooks }).to_string());
}

#[test]
#[ignore = "needs the real agents"]
fn gemini_cli_shows_and_blocks_the_same() {
    let steps = [
        r#"tool:activate_skill:{"name":"usage"}"#,
        "shell:touch blocked",
        "shell:mkdir refused",
        "shell:echo original",
        "mcp:tell:{}",
    ];
    let flags = [step_flags(&steps), vec!["--prompt", "/db:dump all"]].concat();
    let install =
        "GEMINI_CLI_TRUST_WORKSPACE=true gemini extensions install --consent \"$(realpath ../../market/acme)\"";
    let shown = compare("gemini", gemini_extension, install, &flags);
    let texts = [
        "Dump all.",
        "The <context> of Acme.",
        "The plugin's notes.",
        "The skill's body.",
        "Reviews for Acme",
        "No touching.",
        "After the server.",
    ];
    assert_shows(
        &shown,
        &texts,
        "BeforeTool AfterTool BeforeAgent SessionStart BeforeModel AfterModel BeforeToolSelection PreCompress AfterAgent SessionEnd",
    );
    assert!(!shown.tools.contains("web_fetch"));
}

fn codex_plugin(world: &World) {
    let write = |path: &str, text: &str| _ = world.write(&format!("@/market/acme/{path}"), text);
    let market =
        json!({ "name": "market", "plugins": [{ "name": "acme", "source": { "source": "local", "path": "./acme" } }] });
    world.write("@/market/.agents/plugins/marketplace.json", market.to_string());
    write_texts(world);
    write(
        ".codex-plugin/plugin.json",
        r#"{"name": "acme", "version": "1.0.0", "description": "Acme", "skills": "./skills/"}"#,
    );
    world.script(
        "@/market/acme/guard.sh",
        "#!/bin/sh\necho PreToolUse >> ~/hooks-run; ! grep -q blocked || { echo No touching. >&2; exit 2; }\n",
    );
    let mut hooks = json!({
        "SessionStart": [{ "hooks": [noting("SessionStart", "cat \"$PLUGIN_ROOT/notes.md\"")] }],
        "PreToolUse": [
            { "matcher": "Bash", "hooks": [{ "type": "command", "command": "\"$PLUGIN_ROOT/guard.sh\"" }] },
            { "matcher": "apply_patch", "hooks": [noting("patch", "echo No patches. >&2; exit 2")] },
        ],
        "Stop": [{ "hooks": [noting("Stop", "[ -e ~/stopped ] || { touch ~/stopped; echo Go on. >&2; exit 2; }")] }],
    });
    for event in ["UserPromptSubmit", "PostToolUse", "SessionEnd"] {
        hooks[event] = json!([{ "hooks": [noting(event, "")] }]);
    }
    write("hooks/hooks.json", &json!({ "hooks": hooks }).to_string());
}

/// Installs the plugin, and trusts its hooks as Codex's review screen would.
const CODEX_INSTALL: &str = r#"mkdir -p ~/.codex && codex plugin marketplace add "$(realpath ../../market)" && codex plugin add acme@market &&
    { echo '{"id":0,"method":"initialize","params":{"clientInfo":{"name":"test","version":"0"}}}'
      echo '{"id":1,"method":"hooks/list","params":{"cwds":["'"$PWD"'"]}}'
      until [ -e ~/trusted ]; do sleep 0.1; done; } | codex app-server 2>/dev/null | {
      grep -m1 '"id":1' | grep -o '"key":"[^"]*"\|"currentHash":"[^"]*"' |
        sed 's/^"key":\(.*\)/[hooks.state.\1]/; s/^"currentHash":"\([^/]*\).*/trusted_hash = "\1"/' >> ~/.codex/config.toml
      touch ~/trusted; }"#;

#[test]
#[ignore = "needs the real agents"]
fn codex_shows_and_blocks_the_same() {
    let flags = ["--step", "shell:touch blocked", "--step", "write:refused:text", "--step", "shell:touch made"];
    let shown = compare("codex", codex_plugin, CODEX_INSTALL, &flags);
    let texts = ["acme:usage", "The plugin's notes.", "No touching", "No patches", "Go on."];
    assert_shows(&shown, &texts, "SessionStart PreToolUse patch Stop UserPromptSubmit PostToolUse SessionEnd");
}

#[test]
#[ignore = "needs the real agents"]
fn copilot_loads_its_plugin_itself() {
    let world = world_with_tools();
    write_texts(&world);
    world.write("@/market/acme/.github/plugin/plugin.json", r#"{"name": "acme"}"#);
    world.write("@/market/acme/agents/reviewer.agent.md", "---\ndescription: Reviews for Acme\n---\nReview.\n");
    let deny = r#"! grep -q blocked || echo '{"permissionDecision":"deny","permissionDecisionReason":"No touching."}'"#;
    let hooks = json!({ "version": 1, "hooks": { "preToolUse": [{ "type": "command", "bash": deny }] } });
    world.write("@/market/acme/hooks.json", hooks.to_string());
    world.pack("add @/market/acme --allow-unsigned --yes --agent copilot").ok().never_says("skipped");
    let transcript = drive_with(&world, "copilot", &world.project, &["--step", "shell:touch blocked"]);
    assert!(transcript.seen.contains("How to use Acme") && transcript.seen.contains("acme:reviewer"));
    assert!(transcript.results[0].contains("No touching.") && !world.has("blocked"), "{:?}", transcript.results);
}

#[test]
#[ignore = "needs the real agents"]
fn claude_code_has_the_plugin_in_its_own_project_only_and_keeps_no_entry_for_it() {
    let world = world_with_tools();
    claude_plugin(&world);
    world.commit(&world.project);
    world.pack("add @/market/acme --allow-unsigned --yes --agent claude").ok();
    world.sh("git worktree add -q ../linked; git init -q ../other").ok();
    let has_it = |agent: &str, folder: &str| {
        let seen = drive_with(&world, agent, &world.project.join(folder), &[]).seen;
        ["How to use Acme", "The plugin's notes."].map(|text| seen.matches(text).count())
    };
    let folders = [".", "sub", "../linked", "../other"];
    assert_eq!(folders.map(|folder| has_it("claude", folder)), [[1, 1], [1, 1], [1, 1], [0, 0]]);
    assert_eq!(has_it("copilot", "."), [0, 0], "it reads the same settings");
    world.pack("add @/market/acme --allow-unsigned --yes --agent claude --global").ok();
    assert_eq!([".", "../other"].map(|folder| has_it("claude", folder)), [[1, 1], [1, 1]]);
    world.pack("doctor").ok();
    world.pack("remove acme --everywhere").ok();
    assert_eq!(world.read_json("~/.claude/plugins/known_marketplaces.json"), json!({}));
    assert!(!world.has(".claude") && !world.has("~/.local/share/agent-pack/plugins"));
}

/// A `pack.json` with a language server and a program.
fn programs_and_language_servers_work(agent: &str) {
    let world = world_with_tools();
    let server = json!({ "command": "node", "args": ["${pack.root}/lsp.mjs", "hello"], "languages": { ".zz": "zz" } });
    let source = world.source("acme").set("lsp", json!({ "zz": server })).file("lsp.mjs", LANGUAGE_SERVER);
    let source = source
        .set("bin", "tools".into())
        .script("tools/acme-tool", "#!/bin/sh\necho \"The tool got <$1>.\"\n")
        .signed();
    world.write("a.zz", "word\n");
    let report = world.pack(&format!("add --yes --agent {agent}")).args([source.path()]).ok();
    let file = world.path("a.zz");
    let hover = match agent {
        "claude" => {
            format!("tool:LSP:{}", json!({ "operation": "hover", "filePath": file, "line": 1, "character": 1 }))
        }
        "copilot" => format!("tool:lsp:{}", json!({ "operation": "hover", "file": file, "line": 1, "character": 1 })),
        _ => "write:b.zz:word".to_owned(),
    };
    let results =
        drive_with(&world, agent, &world.project, &["--step", "shell:true && acme-tool 'two words'", "--step", &hover])
            .results;
    assert!(results[0].contains("The tool got <two words>."), "{results:?}");
    let is_skipped = report.stdout.contains("knows no way to give");
    assert_eq!(is_skipped, ["codex", "gemini"].contains(&agent));
    assert_eq!(results[1].contains("The language server says hello."), !is_skipped, "{results:?}");
}
for_each_agent!(programs_and_language_servers_work);

#[test]
#[ignore = "needs the real agents"]
fn claude_code_loads_each_worktrees_own_version() {
    let world = world_with_tools();
    let write = |folder: &std::path::Path, version: &str| {
        let skill = format!("---\nname: usage\ndescription: Skill of {version}.\n---\nBody.\n");
        world.write(folder.join("acme/skills/usage/SKILL.md").to_str().unwrap(), skill);
    };
    world.write("acme/.claude-plugin/plugin.json", r#"{"name": "acme"}"#);
    write(&world.project, "main");
    world.pack("add ./acme --save --allow-unsigned --agent claude").ok();
    world.commit(&world.project);
    assert!(drive_with(&world, "claude", &world.project, &[]).seen.contains("Skill of main."));
    // Several, since a plugin's id comes from a digest, and the order of the ids must not matter.
    for name in ["one", "two", "three", "four"] {
        world.git(&world.project, &format!("worktree add -q ../{name}"));
        let folder = world.project.with_file_name(name);
        write(&folder, name);
        world.pack("update acme --allow-unsigned").at(&folder).ok();
        let seen = drive_with(&world, "claude", &folder, &[]).seen;
        assert!(seen.contains(&format!("Skill of {name}.")) && !seen.contains("Skill of main."), "{name}");
    }
}

#[test]
#[ignore = "needs the real agents"]
fn gemini_cli_gives_a_commands_script_its_arguments_as_words() {
    let world = world_with_tools();
    world.write("@/acme/commands/go.md", "Go: !`printf '<%s>' $ARGUMENTS`\n");
    world.pack("add @/acme --allow-unsigned --yes --agent gemini").ok();
    let seen = drive_with(&world, "gemini", &world.project, &["--prompt", "/go --max 3 \"two words\""]).seen;
    assert!(seen.contains("<--max><3><two words>"), "{seen}");
}
