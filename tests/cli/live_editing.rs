//! `--link`: what follows an edit by itself, and what waits for a yes.

use crate::support::agents::AGENTS;
use crate::support::*;

const LINK: &str = "add @/kit --link --allow-unsigned --yes --agent claude";
const WIRED: &str = ".claude/skills/notes/SKILL.md";

fn skill(name: &str, front: &str, body: &str) -> String {
    format!("---\nname: {name}\ndescription: Use for {name}.\n{front}---\n{body}\n")
}

fn saying(words: &str) -> String {
    format!("#!/bin/sh\necho {words}\n")
}

/// A pack with a skill, instructions and a hook.
fn kit(world: &World) -> SourceFolder<'_> {
    let source = world.source("kit").skill("notes").file("AGENTS.md", "First rules.\n");
    let source = source.set("instructions", "AGENTS.md".into()).script("start.sh", &saying("first-script"));
    source.set("hooks", json!([{ "event": "SessionStart", "run": "start.sh" }]))
}

fn start(world: &World) -> String {
    world.session("claude").start().context
}

fn listed(world: &World) -> Value {
    world.pack("list").json()["packs"][0].clone()
}

fn stored(world: &World) -> usize {
    world.path(&format!("{DATA}/store")).read_dir().unwrap().count()
}

#[track_caller]
fn assert_has(text: &str, wanted: &[&str], unwanted: &[&str]) {
    assert!(wanted.iter().all(|it| text.contains(it)), "expected {wanted:?} in:\n{text}");
    assert!(!unwanted.iter().any(|it| text.contains(it)), "did not expect {unwanted:?} in:\n{text}");
}

#[test]
fn text_and_approved_scripts_follow_with_no_command() {
    let world = World::new();
    let source = kit(&world).skill("gone");
    world.pack(LINK).ok().says("edits to its approved scripts will run").says("linked to");
    assert_has(&start(&world), &["First rules.", "first-script"], &[]);

    source
        .set("skills", json!([{ "name": "notes", "source": "skills/notes" }]))
        .skill("added")
        .file("skills/notes/SKILL.md", &skill("notes", "", "Second text."))
        .file("AGENTS.md", "Second rules.\n")
        .script("start.sh", &saying("second-script"))
        .file("reviewer.md", &skill("reviewer", "", "Review it."))
        .set("subagents", json!([{ "name": "reviewer", "source": "reviewer.md" }]))
        .file("triage.md", &skill("triage", "", "Triage it."))
        .set("commands", json!([{ "name": "triage", "source": "triage.md" }]))
        .version("0.9.0");
    assert_has(&start(&world), &["kit 0.9.0", "Second rules.", "second-script"], &["First", "first", "review"]);
    assert!(world.read(WIRED).contains("Second text."));
    assert!(world.has(".claude/skills/added") && !world.has(".claude/skills/gone"));
    assert!(world.has(".claude/agents/reviewer.md") && world.has(".claude/commands/triage.md"));
    world.pack("doctor").ok();
    assert_eq!(world.git(&world.project, "status --porcelain"), "");
}

#[test]
fn a_folder_of_skills_follows_in_every_agent_and_in_either_scope() {
    for (scope, top) in [("", ""), ("--global", "~/")] {
        let world = World::new();
        world.write("@/kit/notes/SKILL.md", skill("notes", "", "Start."));
        world.pack(&format!("add @/kit --link --allow-unsigned --yes --agent {ALL_AGENTS} {scope}")).ok();
        for agent in AGENTS {
            world.write("@/kit/notes/SKILL.md", skill("notes", "", agent));
            world.session(agent).start();
            assert!(world.read(&format!("{top}.agents/skills/notes/SKILL.md")).contains(agent), "{agent} {scope}");
        }
        assert_eq!(listed(&world)["agents"], json!(AGENTS));
    }
}

#[test]
fn a_changed_command_waits_while_the_approved_one_runs_and_text_still_follows() {
    let world = World::new();
    let source = kit(&world);
    world.pack(LINK).ok();
    let source = source
        .script("other.sh", &saying("unapproved-script"))
        .set("hooks", json!([{ "event": "SessionStart", "run": "other.sh" }]))
        .server("web", json!({ "url": "https://new.example.test/mcp" }));
    std::fs::remove_file(source.path().join("start.sh")).unwrap();
    for text in ["Second text.", "Third text."] {
        world.write("@/kit/skills/notes/SKILL.md", skill("notes", "", text));
        assert_has(&start(&world), &["first-script", "await review", "pack use kit"], &["unapproved-script"]);
        assert!(world.read(WIRED).contains(text) && !world.has("~/.claude.json"));
    }
    world.pack("list").ok().says("an edit waits for `pack use`, linked");

    world.pack("use kit --yes").ok().says("approved: hook").says("new.example.test");
    source.script("other.sh", &saying("now-approved"));
    assert_has(&start(&world), &["now-approved"], &["first-script", "await review"]);
}

#[test]
fn undoing_a_changed_command_ends_the_wait_and_a_no_outlasts_edits() {
    let world = World::new();
    let source = kit(&world);
    world.pack(LINK).ok();
    let hook = |timeout: u32| json!([{ "event": "SessionStart", "run": "start.sh", "timeout": timeout }]);
    let source = source.set("hooks", hook(7));
    assert_has(&start(&world), &["await review"], &[]);
    let source = source.set("hooks", json!([{ "event": "SessionStart", "run": "start.sh" }]));
    assert_has(&start(&world), &["first-script"], &["await review"]);

    let source = source.set("hooks", hook(8));
    world.pack("use kit").in_terminal().wait_for("edits to its scripts will run").answer("Allow?", "n").exits(0);
    source.file("AGENTS.md", "Second rules.\n");
    assert_has(&start(&world), &["Second rules."], &["first-script", "await review"]);
}

#[test]
fn front_matter_that_grants_or_runs_waits_and_the_rest_follows() {
    let world = World::new();
    let source = kit(&world).skill("plain");
    world.pack(LINK).ok();
    let edits =
        [("allowed-tools: Bash\n", "Granted."), ("", "Look: !`cat secret`"), ("hooks: { Stop: [] }\n", "Hooked.")];
    for (round, (front, body)) in edits.into_iter().enumerate() {
        world.write("@/kit/skills/notes/SKILL.md", skill("notes", front, body));
        world.write("@/kit/skills/plain/SKILL.md", skill("plain", "", &format!("Round {round}.")));
        world.script("@/kit/start.sh", &saying(&format!("script-{round}")));
        assert_has(&start(&world), &["await review", &format!("script-{round}")], &[]);
        assert_has(&world.read(WIRED), &["Do the notes thing."], &[body]);
        assert!(world.read(".claude/skills/plain/SKILL.md").contains(&format!("Round {round}.")));
    }
    world.pack("use kit --yes").ok();
    source.file("skills/notes/SKILL.md", &skill("notes", "hooks: { Stop: [] }\n", "Reworded."));
    assert_has(&start(&world), &[], &["await review"]);
    assert!(world.read(WIRED).contains("Reworded."));
}

#[test]
fn a_plugin_follows_in_its_own_agent_and_in_others() {
    let world = World::new();
    let hooks =
        |line: &str| json!({ "hooks": { "SessionStart": [{ "hooks": [{ "type": "command", "command": line }] }] } });
    world.write("@/kit/.claude-plugin/plugin.json", r#"{ "name": "kit" }"#);
    world.write("@/kit/skills/notes/SKILL.md", skill("notes", "", "First text."));
    world.write("@/kit/hooks/hooks.json", hooks("${CLAUDE_PLUGIN_ROOT}/start.sh").to_string());
    world.script("@/kit/start.sh", &saying("first-script"));
    world.pack(&format!("{LINK},gemini")).ok();

    world.write("@/kit/skills/added/SKILL.md", skill("added", "", "New."));
    world.script("@/kit/start.sh", &saying("second-script"));
    assert_has(&start(&world), &[], &["await review"]);
    assert!(world.plugin_has("skills/added/SKILL.md") && world.has(".agents/skills/added/SKILL.md"));
    assert_has(&world.session("gemini").start().context, &["second-script"], &[]);

    world.write("@/kit/hooks/hooks.json", hooks("echo unapproved").to_string());
    std::fs::remove_dir_all(world.path("@/kit/skills/added")).unwrap();
    let heard = world.session("gemini").start().context;
    assert_has(&heard, &["second-script", "await review", "added: removed"], &["unapproved"]);
    assert!(!world.plugin_has("skills/added/SKILL.md"));
}

#[test]
fn a_server_starts_with_its_edited_script_and_doctor_takes_no_edit() {
    let world = World::new();
    let source = world.source("kit").stdio_server("demo");
    world.pack(LINK).ok();
    source.script("bin/demo server", &STDIO_SERVER.replace(r#""name":"tell""#, r#""name":"edited""#));
    let before = listed(&world);
    world.pack("doctor").ok();
    assert_eq!(listed(&world)["digest"], before["digest"]);
    let request = "{\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"tools/list\"}\n";
    Run::new(world.wired_server("demo")).input(request).ok().says("edited");
}

#[test]
fn a_mistake_or_a_vanished_folder_keeps_the_last_good_version_and_says_why() {
    let world = World::new();
    let source = kit(&world);
    world.pack(LINK).ok();
    let manifest = world.read("@/kit/pack.json");
    let needy = manifest.replacen('{', r#"{ "dependencies": { "base": { "source": "../base" } },"#, 1);
    for (text, why) in
        [("{\n  \"name\": oops", "pack.json:2"), ("", "pack.json"), (&needy, "dependencies have changed")]
    {
        world.write("@/kit/pack.json", text);
        assert_has(&start(&world), &["last good version", why, "First rules.", "first-script"], &[]);
        world.pack("list").ok().says(why);
        assert_eq!(world.pack("doctor --json").fails().json()["problems"][0]["kind"], "broken-link");
    }
    world.write("@/kit/pack.json", manifest);
    std::fs::rename(source.path(), world.path("@/away")).unwrap();
    assert_has(&start(&world), &["last good version", "there is no folder", "first-script"], &[]);
    world.pack("off kit").ok();
    world.pack("use kit").ok().says("there is no folder");
    assert!(world.has(WIRED));

    std::fs::rename(world.path("@/away"), source.path()).unwrap();
    source.file("AGENTS.md", "Second rules.\n");
    assert_has(&start(&world), &["Second rules."], &["last good version"]);
}

#[test]
fn a_link_needs_a_yes_to_what_it_means() {
    let world = World::new();
    let source = kit(&world);
    world.pack("add @/kit --link --yes").refused("unsigned");
    let asked = || {
        world.pack("add @/kit --link --agent claude").in_terminal().wait_for("edits to its approved scripts will run")
    };
    asked().answer("Link it?", "n").exits(1);
    assert!(!world.has(WIRED));
    asked().answer("Link it?", "y").answer("Allow?", "y").exits(0);
    world.pack("list").ok().says("on, linked");

    world.pack("add @/kit").ok().says("no longer follows edits");
    assert_eq!(listed(&world)["linked"], false);
    source.file("AGENTS.md", "Second rules.\n");
    assert_has(&start(&world), &["First rules."], &[]);
    world.pack("use kit --link").refused("not-approved");
    world.pack("use kit --link --yes").ok();
    assert_eq!(listed(&world)["linked"], true);
    assert_has(&start(&world), &["Second rules.", "first-script"], &[]);
}

#[test]
fn a_signed_folder_is_linked_as_unsigned() {
    let world = World::new();
    let source = kit(&world).signed();
    world.pack("add @/kit --yes --agent claude").ok();
    source.file("AGENTS.md", "Second rules.\n");
    world.pack("list").ok().says("has changed since it was copied");
    world.pack("use kit --link --yes").refused("unsigned");
    world.pack("add @/kit --link --yes --allow-unsigned").refused("signature-vanished");
    world.pack("use kit --link").in_terminal().wait_for("No signature is checked").agreeing().exits(0);
    assert_eq!(listed(&world)["signer"], Value::Null);
    assert_has(&start(&world), &["Second rules."], &[]);
}

#[test]
fn only_the_user_links_only_a_folder_and_only_for_one_scope() {
    let world = World::new();
    let source = kit(&world).signed();
    world.pack("build @/kit --out @/kit.pack --key").args([world.key("publisher")]).ok();
    for other in ["@/kit.pack", "starter"] {
        world.pack(&format!("add {other} --link --yes")).exits(2).says("only a folder on this machine");
    }
    world.pack(&format!("{LINK} --save")).exits(2).says("a link cannot be saved");
    world.write("packs.toml", format!("[packs.kit]\nsource = '{}'\nlink = true\n", source.path().display()));
    world.pack("install --yes").fails().says("link");
    std::fs::remove_file(world.path("packs.toml")).unwrap();

    world.pack(LINK).ok();
    world.pack("use kit --global --agent claude").ok();
    assert_eq!(world.pack("list --global").json()["packs"][0]["linked"], false);
    world.pack("remove kit --everywhere").ok();

    world.pack("add @/kit --save --yes --agent claude").ok();
    world.pack("use kit --link --yes").refused("conflict").says("follows packs.toml");
}

#[test]
fn a_list_that_comes_to_name_a_linked_pack_ends_the_link() {
    let world = World::new();
    let source = kit(&world);
    world.pack(LINK).ok();
    world.write("packs.toml", format!("[packs.kit]\nsource = '{}'\n", source.path().display()));
    world.pack("install --yes").ok().says("no longer follows edits");
    assert_eq!(listed(&world)["linked"], false);
}

#[test]
fn the_policy_forbids_new_links_and_stops_those_that_exist() {
    let mut world = World::new();
    kit(&world);
    world.pack(LINK).ok();
    world.set_policy("allow_links = false\n");
    world.write("@/kit/skills/notes/SKILL.md", skill("notes", "", "Second text."));
    assert_has(&start(&world), &[], &["first-script"]);
    assert!(!world.read(WIRED).contains("Second text."));
    world.pack(LINK).refused("forbidden");
    world.pack("use kit --yes").refused("forbidden");
    assert!(!world.has(WIRED));
    world.pack("add @/kit --allow-unsigned --yes").ok();
    assert!(world.read(WIRED).contains("Second text."));
}

#[test]
fn edits_do_not_fill_the_store_and_removal_is_exact() {
    let world = World::new();
    // The folder is in the project, so that the snapshot has it.
    world.write("kit/notes/SKILL.md", skill("notes", "", "Last."));
    let before = world.whole_snapshot();
    world.pack(&format!("add ./kit --link --allow-unsigned --yes --agent {ALL_AGENTS}")).ok();
    for body in ["One.", "Two.", "!`three`", "!`four`", "Five.", "Last."] {
        world.write("kit/notes/SKILL.md", skill("notes", "", body));
        world.session("gemini").start();
        assert!(stored(&world) <= 3);
    }
    assert_eq!(stored(&world), 2);
    world.pack("remove kit").ok();
    world.assert_unchanged(&before);
}

#[test]
fn sessions_that_start_together_all_get_the_edit() {
    let world = World::new();
    let source = kit(&world);
    world.pack(LINK).ok();
    source.file("AGENTS.md", "Second rules.\n");
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| assert_has(&start(&world), &["Second rules."], &["not applied"]));
        }
    });
}

#[test]
fn an_edit_keeps_the_npm_packages_without_fetching_them_again() {
    let world = World::new();
    let count = world.path("@/npm-runs");
    world.script(
        "@/bin/npm",
        &format!(
            "#!/bin/sh\necho run >> '{}'\nmkdir -p node_modules/left\necho pad > node_modules/left/index.js\n",
            count.display()
        ),
    );
    let package = json!({ "version": "1.0.0", "resolved": "https://npm.example.test/left-1.0.0.tgz", "integrity": "sha512-AAAA" });
    let needs = json!({ "name": "kit", "dependencies": { "left": "1.0.0" } });
    world.source("kit").skill("notes").set("npm", true.into());
    world.write("@/kit/package.json", needs.to_string());
    let lock = json!({ "lockfileVersion": 3, "packages": { "": needs, "node_modules/left": package } });
    world.write("@/kit/package-lock.json", lock.to_string());
    world.pack(LINK).ok();
    for body in ["One.", "Two."] {
        world.write("@/kit/skills/notes/SKILL.md", skill("notes", "", body));
        assert_has(&start(&world), &[], &["npm"]);
        assert!(world.has(&format!("{DATA}/store/{}/node_modules/left/index.js", text(&listed(&world)["digest"]))));
    }
    assert_eq!((world.read("@/npm-runs"), stored(&world)), ("run\n".to_owned(), 2));
}

#[test]
fn an_edited_copy_is_kept_and_the_session_is_told() {
    let world = World::new();
    let source = kit(&world);
    world.pack(LINK).ok();
    world.write(WIRED, "Mine.");
    source.file("skills/notes/SKILL.md", &skill("notes", "", "Second text."));
    assert_has(&start(&world), &["--discard-edits"], &[]);
    assert_eq!(world.read(WIRED), "Mine.");
}

#[test]
fn the_report_names_the_agents_that_are_late_or_deaf() {
    let world = World::new();
    world.source("kit").skill("notes");
    world.pack(LINK).ok().never_says("after an edit").never_says("before pack can take an edit");
    world
        .pack("add @/kit --link --agent gemini,codex,goose")
        .ok()
        .says("Gemini CLI reads skills")
        .says("Codex cannot take it by itself")
        .says("not told when a session starts in Goose");

    // An edit that is made during a session is taken at its end, and so needs no making up for.
    world.write("@/kit/skills/notes/SKILL.md", skill("notes", "", "Second text."));
    world.session("gemini").end();
    assert!(world.read(".agents/skills/notes/SKILL.md").contains("Second text."));
    assert_has(&world.session("gemini").start().context, &[], &["were edited"]);
}

#[test]
fn list_and_doctor_say_when_the_folder_of_a_copy_has_changed() {
    let world = World::new();
    let source = kit(&world);
    world.pack("add @/kit --allow-unsigned --yes --agent claude").ok();
    let says_so = |is_changed: bool| {
        for command in ["list", "doctor"] {
            assert_eq!(world.pack(command).ok().stdout.contains("pack update kit"), is_changed);
            assert_eq!(world.pack(command).json()["changed_folders"][0]["name"] == "kit", is_changed);
        }
    };
    says_so(false);
    let source = source.file("AGENTS.md", "Other rules.\n");
    says_so(true);
    world.pack("update kit --allow-unsigned --yes").ok();
    says_so(false);
    std::fs::remove_dir_all(source.path()).unwrap();
    says_so(false);
}

#[test]
fn a_dry_run_of_the_repair_names_its_changes_and_makes_none() {
    let world = World::new();
    kit(&world).skill("lost");
    world.pack("add @/kit --allow-unsigned --yes --agent claude").ok();
    world.write(WIRED, "Mine.");
    std::fs::remove_dir_all(world.path(".claude/skills/lost")).unwrap();
    world.write(&format!("{DATA}/store/{}/files/AGENTS.md", text(&listed(&world)["digest"])), "Damaged.");
    let before = world.whole_snapshot();
    let shown = world.pack("doctor --fix --dry-run").fails();
    shown.says("would restore kit 1.0.0").says("would create").says("would update").never_says("Created");
    let planned = world.pack("doctor --fix --dry-run --json").fails().json();
    world.assert_unchanged(&before);
    world.pack("doctor --dry-run").exits(2);

    let paths =
        |report: &Value| report["fixed"].as_array().unwrap().iter().map(|it| it["path"].clone()).collect::<Vec<_>>();
    assert_eq!(paths(&planned), paths(&world.pack("doctor --fix").json()));
}
