//! Inputs, conditions, merging, skills and globs.

use crate::support::*;

const INPUTS: &str = "
inputs:
  path: {}
  level: { type: enum, values: [low, high], default: low }
  tests: { type: boolean }
  count: { type: number, default: 1.5 }
  who: { required: true, default: me }
tasks:
  - { id: has-path, when: path }
  - { id: has-tests, when: { tests: } }
  - { id: both, when: { level: { in: [high] }, tests: 'true' } }
  - { id: three, when: { count: 3 } }
  - { id: text-three, when: { count: '3' } }
  - { id: from-the-start, when: { who: me } }
";

#[test]
fn conditions_take_their_inputs_type_and_never_lock_again() {
    for store in STORES {
        let world = World::linked();
        world.plan(store, "p", INPUTS);
        let unlocked = |setting: &str| {
            texts(&world.sh(&format!("pack plan input {setting} --json")).ok().json()["unlocked"], "title")
        };
        assert_eq!(world.refs("task ready"), ["p/t006"]);
        assert_eq!(unlocked("set path ' '"), [""; 0]);
        assert_eq!(unlocked("set tests 0"), ["has-tests"]);
        assert_eq!(unlocked("set level high"), [""; 0]);
        assert_eq!(unlocked("set tests true"), ["both"]);
        assert_eq!(unlocked("set count 3.0"), ["three", "text-three"]);
        assert_eq!(unlocked("set path -x"), ["has-path"]);
        ["path", "count", "who"].iter().for_each(|name| _ = unlocked(&format!("unset {name}")));
        assert_eq!(
            world.pack("plan report").json()["inputs"],
            json!({ "level": "high", "count": 1.5, "who": "me", "tests": true })
        );
        assert_eq!((world.refs("task ready").len(), world.refs("task list --locked")), (6, vec![]));
        for wrong in ["level mid", "tests yes", "count NaN", "count 1e999"] {
            world.pack(&format!("plan input set {wrong}")).refused("invalid-plan");
        }
    }
}

#[test]
fn inputs_are_checked_before_anything_is_written() {
    let world = World::linked();
    world.write("m.yaml", "inputs:\n  scope: { required: true, description: What to read }\n");
    world.write("same.yaml", "inputs:\n  scope: { description: What to read, required: true, type: string }\n");
    world.write("other.yaml", "inputs:\n  scope: {}\n");
    for (flags, message) in [
        ("", "missing required input: scope"),
        ("--input scope=", "must not be empty"),
        ("--input scope=a --input scpoe=b", "unknown input: scpoe"),
        ("--input scope", "invalid input: scope"),
        (
            "--input scope=a --manifest ./other.yaml",
            "other.yaml:2: inputs.scope: an earlier manifest declares this input differently",
        ),
    ] {
        world.sh(&format!("agent-pack init --manifest ./m.yaml {flags}")).fails().says(message);
    }
    assert!(!world.has(".agent-pack"));
    world.pack("plan init --manifest ./m.yaml --manifests ./same.yaml --input scope=a=b").ok();
    world.pack("plan input get scope").ok().prints("a=b");
    world.pack("plan input unset scope").refused("missing-value");
}

#[test]
fn sections_merge_from_left_to_right() {
    let world = World::linked();
    world.write(
        "a.yaml",
        "name: The First!\ninstructions: \"  one \"\ncontract: { do: [a] }\nagents: [./agents.yaml]\n",
    );
    world.write("b.yaml", "name: second\ninstructions: three\ncontract: { do: [b], dont: [c] }\n");
    world.write("agents.yaml", "agents:\n- &base { name: x, command: sh }\n- { <<: *base, name: y }\n");
    world.write("two.md", "\ttwo 👩‍💻\n");
    let pack = &world.pack("plan init --manifest ./a.yaml --instructions two.md --manifest ./b.yaml").json()["pack"];
    assert!(text(&pack["id"]).starts_with("the-first-"));
    assert_eq!(pack["contract"], json!({ "do": ["a", "b"], "dont": ["c"] }));
    assert_eq!(texts(&pack["agents"], "name"), ["x", "y"]);
    world
        .pack("brief")
        .ok()
        .says("Instructions:\none\n\ntwo 👩‍💻\n\nthree\n")
        .says("- No tasks in this plan.")
        .never_says("Commands:");
    world
        .pack("plan init --manifest ./a.yaml --agent ./agents.yaml")
        .fails()
        .says("agents.yaml:2: agents[0]: duplicate agent name: x");
    assert_eq!(text(&world.pack(&format!("plan init --name {}", "long".repeat(20))).json()["id"]).len(), 64);
}

#[test]
fn skills_are_described_and_globs_keep_to_real_files() {
    let world = World::linked();
    world.write("s/bare/SKILL.md", "word ".repeat(100));
    world.write("s/headed/SKILL.md", "# A Heading\n\nFirst\nparagraph.\n\nSecond.\n");
    world.write("s/.hidden/SKILL.md", "\u{feff}---\r\nname: front\r\ndescription: Use when: x\r\nother: 1\r\n---\r\n");
    world.write("s/notes/skill.md", "");
    world.write("@/outside/SKILL.md", "");
    world.link("s/linked", world.path("@/outside"));
    world.write("app/[id]/page.md", "");
    let pack = &world
        .pack("plan init --skills ./s/** --reference ./s/*/*.md --reference ./app/[id]/*.md --reference .")
        .json()["pack"];
    assert_eq!(texts(&pack["skills"], "name"), ["front", "bare", "A Heading"]);
    assert_eq!(texts(&pack["skills"], "description"), ["Use when: x", "word ".repeat(60).trim(), "First paragraph."]);
    assert_eq!(pack["references"][0]["files"].as_array().unwrap().len(), 4);
    assert_eq!(
        (&pack["references"][1]["files"], &pack["references"][2]["rootPath"]),
        (&json!(["./app/[id]/page.md"]), &json!("."))
    );
    world.pack("plan init --skill ./s/notes/skill.md").fails().says("exactly SKILL.md");
    world.pack("plan init --reference ./s/*.txt").fails().says("no file matches");
}

#[test]
fn a_path_after_a_flag_is_the_prompt_unless_one_glob_could_give_both() {
    let world = World::linked();
    for file in
        ["m.yaml", "notes.md", "docs/design.md", "docs/deep/a.md", "docs/z.png", "skills/README.md", "skills/z/x"]
    {
        world.write(file, "");
    }
    ["tasks/a.yaml", "tasks/b.yaml"].iter().for_each(|file| _ = world.write(file, "title: x"));
    ["skills/a/SKILL.md", "skills/b/SKILL.md"].iter().for_each(|file| _ = world.write(file, ""));
    let design = Some("./docs/design.md");
    for (words, prompt, key, count) in [
        ("--manifest ./m.yaml ./docs/design.md", design, "tasks", 0),
        ("--reference ./notes.md ./docs/design.md", design, "references", 1),
        ("--reference ./docs ./docs/design.md", design, "references", 1),
        ("--task ./tasks/*.yaml ./docs/design.md", design, "tasks", 2),
        ("--skills ./skills/* ./docs/design.md", design, "skills", 2),
        ("--task ./tasks/*.yaml", None, "tasks", 2),
        ("--reference ./docs/*", None, "references", 3),
        ("--reference ./docs/**/*.md", None, "references", 2),
        ("--skills ./skills/*", None, "skills", 2),
        ("--skills ./skills/**", None, "skills", 2),
        ("--skills ./skills/** Go", Some("Go"), "skills", 2),
    ] {
        let pack = &world.sh(&format!("shopt -s globstar; agent-pack init --json {words}")).ok().json()["pack"];
        assert_eq!((pack["prompt"].as_str(), pack[key].as_array().unwrap().len()), (prompt, count), "{words}");
    }
}
