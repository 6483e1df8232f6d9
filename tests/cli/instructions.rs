//! A pack's instructions, and how they reach each agent.

use crate::support::agents::AGENTS;
use crate::support::*;

fn instructed<'a>(world: &'a World, text: &str) -> SourceFolder<'a> {
    world.source("demo").set("instructions", "AGENTS.md".into()).file("AGENTS.md", text)
}

fn gemini_file(world: &World) -> String {
    let (path, _) = world.snapshot().into_iter().find(|(path, _)| path.ends_with("GEMINI.md")).unwrap();
    world.read(world.root.join(path).to_str().unwrap())
}

#[test]
fn they_reach_every_agent_with_their_rank_and_no_file_of_the_users_changes() {
    let world = World::new();
    world.write("AGENTS.md", "mine");
    world.commit(&world.project);
    instructed(&world, "\u{feff}Use Vec<T>, and ask @ann.\r\n").signed();
    let before = world.snapshot();
    world.pack(&format!("add @/demo --yes --agent {ALL_AGENTS}")).ok().says("not given again after a compaction");
    assert_eq!(world.git(&world.project, "status --porcelain --ignored"), "");
    for agent in AGENTS.into_iter().filter(|agent| *agent != "gemini") {
        let context = world.session(agent).start().context;
        assert!(
            context.contains("the project's own win, then this pack's, then the user's")
                && context.contains("Use Vec<T>, and ask @ann.\n"),
            "{agent}"
        );
    }
    assert!(world.session("claude").fire("SubagentStart", json!({})).context.contains("Vec<T>"));
    assert!(world.session("claude").fire("SessionStart", json!({ "source": "compact" })).context.contains("Vec<T>"));

    assert!(
        gemini_file(&world).contains("Use Vec<T>, and ask \\@ann.")
            && !world.session("gemini").start().context.contains("Vec")
    );
    world.git(&world.project, "worktree add -q --detach ../second");
    assert!(world.session("gemini").at(world.path("../second")).start().context.contains("The exact text is in"));
    world.git(&world.project, "worktree remove ../second");
    world.pack("remove demo").ok();
    world.assert_unchanged(&before);
}

#[test]
fn long_ones_are_split_over_handlers_and_past_that_the_model_gets_the_path() {
    let world = World::new();
    let numbered = |lines: usize| (0..lines).map(|line| format!("Rule {line} holds 😀.\n")).collect::<String>();
    instructed(&world, &numbered(3000)).signed();
    world.pack("add @/demo --agent claude").ok();
    let claude = world.session("claude");
    let pieces = claude
        .fire_raw("SessionStart", "{}")
        .into_iter()
        .filter_map(|output| serde_json::from_str::<Value>(&output).ok());
    let lengths: Vec<_> =
        pieces.map(|piece| text(&piece["hookSpecificOutput"]["additionalContext"]).encode_utf16().count()).collect();
    assert!(lengths.len() > 1 && lengths.iter().all(|length| *length <= 10_000), "{lengths:?}");
    let rules: String = claude
        .start()
        .context
        .lines()
        .filter(|line| line.starts_with("Rule"))
        .map(|line| format!("{line}\n"))
        .collect();
    assert_eq!(rules, numbered(3000));

    instructed(&world, &numbered(20_000)).signed();
    world.pack("add @/demo").ok();
    let context = claude.start().context;
    let path = context.rsplit_once("Read the full text in ").unwrap().1.trim_end_matches(']');
    assert!(world.read(path).ends_with(&numbered(20_000)));
}
