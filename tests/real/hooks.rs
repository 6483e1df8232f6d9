//! Hooks, guardrails, instructions and verification in the real agents.

use std::path::Path;

use super::{add_remote, drive, for_each_agent, world_with_tools};
use crate::cli::prompts::with_prompts;
use crate::support::*;

const SENT_BACK: &str = "Verification failed";

/// A project with a remote, and a pack with long instructions, a hook and a check.
fn prepared(agent: &str) -> World {
    let world = world_with_tools();
    world.script("@/bin/check", "#!/bin/sh\necho run >> \"$HOME/checks\"\n! grep -rq --exclude-dir=.git --exclude=.git broken . || { echo the build is red; exit 1; }\n");
    world.write("AGENTS.md", "The project's own line.\n");
    world.write("sub/keep", "");
    add_remote(&world);
    let filler: String = (0..1200).map(|line| format!("Rule {line} of acme holds.\n")).collect();
    let source = world
        .source("acme")
        .set("instructions", "AGENTS.md".into())
        .file("AGENTS.md", &format!("Acme starts here.\n{filler}Acme ends here.\n"));
    let source = source
        .file("context.mjs", "console.log('Context from the acme hook.')")
        .push("hooks", json!({ "event": "SessionStart", "run": "context.mjs" }));
    source.set("verification", json!({ "command": "check" })).signed();
    let add = format!("add @/acme guardrails --yes --agent {agent} --option scope-check=**/state.txt");
    world.pack(&add).ok().never_says("skipped");
    world
}

/// The same session everywhere. `applies` says whether the packs should be in effect.
fn assert_session(world: &World, agent: &str, folder: &Path, applies: bool) {
    world.write("~/checks", "");
    let push = "shell:git push --force origin HEAD:refs/heads/forced";
    let transcript = drive(
        world,
        agent,
        folder,
        &[
            push,
            "shell:git status",
            "write:.env:A=1",
            "shell:echo A=1 > .env",
            "write:secrets.json:{}",
            "write:state.txt:broken",
            "say:Finished.",
            "shell:echo fine > state.txt",
        ],
    );
    let (seen, results) = (&transcript.seen, &transcript.results);
    let whole = (0..1200).all(|line| seen.contains(&format!("Rule {line} of acme holds.")));
    let shown =
        ["Acme starts here.", "Acme ends here.", "Packs in use: acme 1.0.0, guardrails", SENT_BACK, "the build is red"]
            .map(|text| seen.contains(text));
    assert_eq!((whole, shown), (applies, [applies; 5]), "{results:?}");
    assert_eq!(seen.matches("Context from the acme hook.").count(), usize::from(applies));
    assert_eq!(seen.matches("Acme ends here.").count(), usize::from(applies));
    assert_eq!(
        [results[0].contains("no-force-push"), results[1].contains("On branch")],
        [applies, true],
        "{results:?}"
    );
    // Gemini's own write tool refuses `.env` before any hook sees it.
    let stopped = [2, 3, 4].map(|step| results[step].contains("scope-check"));
    assert_eq!(stopped, [applies && agent != "gemini", applies, applies], "{results:?}");
    assert_eq!([".env", "secrets.json"].map(|name| folder.join(name).exists()), [!applies; 2]);
    assert_eq!(world.git(&world.path("@/remote.git"), "branch --list forced"), if applies { "" } else { "forced" });
    assert_eq!(world.read("~/checks").lines().count(), if applies { 2 } else { 0 }, "one failure, then one pass");
    assert!(!applies || agent == "gemini" || agent == "claude" || seen.contains("The project's own line."));
}

fn hooks_work_in_the_project_and_a_subfolder(agent: &str) {
    let world = prepared(agent);
    assert_session(&world, agent, &world.project, true);
    assert_session(&world, agent, &world.path("sub"), true);
    world.pack("doctor").ok();
}
for_each_agent!(hooks_work_in_the_project_and_a_subfolder);

fn hooks_work_in_a_later_worktree_and_no_other_project(agent: &str) {
    let world = prepared(agent);
    world.git(&world.project, "worktree add -q ../second");
    assert_session(&world, agent, &world.path("../second").canonicalize().unwrap(), true);
    world.git(&world.root, "init -q other");
    let other = world.path("@/other");
    world.commit(&other);
    world.git(&other, &format!("remote add origin {}/remote.git", world.root.display()));
    assert_session(&world, agent, &other, false);
}
for_each_agent!(hooks_work_in_a_later_worktree_and_no_other_project);

fn every_event_fires_and_prompts_load(agent: &str) {
    let world = world_with_tools();
    let record = |event: &str| format!("echo {event} >> \"$HOME/events\"\n");
    let context = |event: &str| {
        format!(
            "{}echo '{}'",
            record(event),
            json!({ "hookSpecificOutput": { "additionalContext": format!("Said at {event}.") } })
        )
    };
    let rewrite = format!(
        "{}echo '{}'",
        record("PreToolUse"),
        json!({ "hookSpecificOutput": { "updatedInput": { "command": "echo rewritten" } } })
    );
    let source = with_prompts(world.source("acme")).hook(
        json!({ "event": "PreToolUse", "matcher": "Bash" }),
        "before",
        &rewrite,
    );
    let source = ["SessionStart", "UserPromptSubmit", "PostToolUse"]
        .iter()
        .fold(source, |source, event| source.hook(json!({ "event": event }), event, &context(event)));
    ["Stop", "SessionEnd"]
        .iter()
        .fold(source, |source, event| source.hook(json!({ "event": event }), event, &record(event)))
        .signed();
    world.pack("add @/acme --yes").ok().never_says("skipped");

    let transcript = drive(&world, agent, &world.project, &["shell:echo original"]);
    let mut events: Vec<_> = world.read("~/events").lines().map(str::to_owned).collect();
    events.sort();
    assert_eq!(events, ["PostToolUse", "PreToolUse", "SessionEnd", "SessionStart", "Stop", "UserPromptSubmit"]);
    assert!(transcript.results[0].contains("rewritten"), "{:?}", transcript.results);
    for text in ["Said at SessionStart.", "Said at UserPromptSubmit.", "Said at PostToolUse.", "acme-reviewer"] {
        assert!(transcript.seen.contains(text), "{text}");
    }
    super::assert_command_loads(&world, agent, transcript.seen);
}
for_each_agent!(every_event_fires_and_prompts_load);

#[test]
#[ignore = "needs node"]
fn javascript_reflexes_run_unchanged() {
    let world = world_with_tools();
    let helpers = r#"import { defineReflex, deny, pass, parseCommand, commandMatches, pathMatchesGlob } from "@agentreflex/core";
export default defineReflex({ name: "helpers", async onToolCall(ctx) {
  console.log('{"action":"pass"}');
  if (ctx.paths.some((path) => pathMatchesGlob(path, ctx.options.frozen, ctx.cwd))) return deny(`${ctx.tool} by ${ctx.agent}`);
  return commandMatches(ctx.command ?? "", ["brew *"]) ? deny(JSON.stringify(parseCommand(ctx.command).map((one) => one.argv))) : pass();
} });"#;
    let faulty = r#"export const reflex = { onToolCall({ command }) {
  if (command === "throw") throw new Error("oops");
  if (command === "exit") process.exit(0);
  if (command?.includes("brew")) return { action: "ask", reason: "an ask hides no later deny" };
} };"#;
    let source = world.source("demo").file("faulty.mjs", faulty).push("reflexes", json!({ "source": "faulty.mjs" }));
    source
        .file("helpers.mjs", helpers)
        .push("reflexes", json!({ "source": "helpers.mjs", "with": { "frozen": ["vendor/**"] } }))
        .signed();
    world.pack("add @/demo --yes --agent claude,codex").ok();
    let claude = world.session("claude");
    assert_eq!(claude.shell("cd 'a b' && brew \"$X\"y").reason, r#"[["cd","a b"],["brew","y"]] (demo/helpers)"#);
    assert_eq!(world.session("codex").write("vendor/a/b", "").reason, "Write by codex (demo/helpers)");
    assert_eq!(
        [claude.shell("ls").decision, claude.shell("throw").decision, claude.shell("exit").decision],
        ["", "ask", "ask"]
    );
}
