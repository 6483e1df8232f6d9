//! After `remove`, every file is what it was, less what others changed meanwhile.

use std::os::unix::fs::PermissionsExt;

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};

use crate::support::*;

#[test]
fn configs_as_people_save_them_come_back_byte_for_byte() {
    let world = World::new();
    world.write("~/.claude.json", "\u{feff}{\r\n\t\"theme\": \"dark\",\r\n\t\"projects\": { }\r\n}");
    std::fs::set_permissions(world.path("~/.claude.json"), std::fs::Permissions::from_mode(0o640)).unwrap();
    let codex = "# mine\r\n[mcp_servers.mine]\r\n\ttimeout = 30 # slow\r\n\tnovel = true";
    world.write("~/dotfiles/codex.toml", codex);
    world.link("~/.codex/config.toml", "../dotfiles/codex.toml");
    world.write(".codex/config.toml", "\u{feff}# top\nmcp_servers = { x = { command = 'x' } }\n");
    world.write("~/.gemini/settings.json", "{\n  \"mcpServers\": {\n    // \"off\": {}\n  }\n}\n");
    world.write("~/.copilot/mcp-config.json", "// mine\n{ \"mcpServers\": { \"a\": {}, }, }");
    world.write("~/.cursor/mcp.json", "");
    world.write(".git/info/exclude", "*.log");
    for file in ["AGENTS.md", "CLAUDE.md", ".claude/skills/notes/SKILL.md"] {
        world.write(file, "one\ntwo\nthree\n");
    }
    world.demo().signed();
    let (before, status) = (world.snapshot(), world.git(&world.project, "status --porcelain -uall"));

    world.pack(&format!("add @/demo --yes --agent {ALL_AGENTS}")).ok();
    world.pack(&format!("add @/demo --yes --global --agent {ALL_AGENTS}")).ok();
    assert!(world.path("~/.codex/config.toml").is_symlink());
    assert!(world.read("~/dotfiles/codex.toml").starts_with(&format!("{codex}\r\n\r\n[mcp_servers.demo]\r\n")));
    assert_eq!(world.git(&world.project, "status --porcelain -uall"), status);

    world.pack("remove demo --everywhere").ok();
    world.assert_unchanged(&before);
    assert_eq!(
        world.files_holding("demo"),
        Vec::<std::path::PathBuf>::new(),
        "nothing of it is left in our own folders either"
    );
}

#[test]
fn what_others_wrote_meanwhile_survives() {
    let world = World::new();
    world.demo().signed();
    world.pack("add @/demo --yes --agent claude,codex").ok();
    let mut claude = world.read_json("~/.claude.json");
    claude["projects"][world.project.to_str().unwrap()]["trusted"] = true.into();
    world.write("~/.claude.json", claude.to_string());
    world.write(
        ".codex/config.toml",
        world.read(".codex/config.toml") + "\n[mcp_servers.demo.tools.fetch]\napproval = \"ask\"\n\n[mine]\na = 1\n",
    );

    world.demo().version("1.1.0").server("demo", json!({ "command": "sh", "args": ["other"] })).signed();
    world.pack("add @/demo --yes").ok();
    world.pack("install").ok();
    assert!(world.read(".codex/config.toml").contains("[mcp_servers.demo.tools.fetch]\napproval"));

    world.pack("remove demo").ok().says("Deleted `demo` in `.codex/config.toml`; your version is in");
    assert_eq!(world.read(".codex/config.toml"), "\n[mine]\na = 1\n");
    assert_eq!(
        world.read_json("~/.claude.json"),
        json!({ "projects": { world.project.to_str().unwrap(): { "trusted": true } } })
    );
}

#[test]
fn an_edited_skill_is_kept_until_the_user_says_otherwise() {
    let world = World::new();
    world.source("demo").skill("demo").file("skills/demo/ref.md", "old").signed();
    world.pack("add @/demo --agent claude").ok();
    let edited = world.read(".claude/skills/demo/SKILL.md") + "My line.\n";
    world.write(".claude/skills/demo/SKILL.md", &edited);
    world.write(".claude/skills/demo/mine.md", "mine");

    world.source("demo").version("1.1.0").skill("demo").file("skills/demo/ref.md", "new").signed();
    world.pack("add @/demo").ok().says("kept `.claude/skills/demo/SKILL.md`, since you edited it");
    assert_eq!(
        (world.read(".claude/skills/demo/SKILL.md"), world.read(".claude/skills/demo/ref.md")),
        (edited.clone(), "new".into())
    );

    let report = world.pack("remove demo --discard-edits").json();
    let backup = report["changes"].as_array().unwrap().iter().find_map(|change| change["backup"].as_str()).unwrap();
    assert_eq!(world.read(backup), edited);
    assert!(world.has(".claude/skills/demo/mine.md") && !world.has(".claude/skills/demo/SKILL.md"));
    world.pack("add @/demo --agent claude").ok().says("you have a skill of that name");
}

#[test]
fn a_skill_deleted_by_hand_does_not_stop_its_removal() {
    let world = World::new();
    world.source("a").skill("a").signed();
    world.source("b").skill("b").signed();
    world.pack("add @/a @/b --agent claude").ok();
    std::fs::remove_dir_all(world.path(".claude/skills/a")).unwrap();
    world.pack("doctor").fails().says("`.claude/skills/a` is missing");
    world.pack("remove a").ok();
    world.pack("install").ok();
    assert_eq!(world.pack("list").json()["packs"].as_array().unwrap().len(), 1);
    assert!(!world.has(".claude/skills/a") && world.has(".claude/skills/b"));
}

#[test]
fn a_config_moved_into_dotfiles_after_the_add_is_followed() {
    let world = World::new();
    world.demo().signed();
    world.pack("add @/demo --yes --global --agent codex").ok();
    std::fs::rename(world.path("~/.codex/config.toml"), world.path("~/codex.toml")).unwrap();
    world.link("~/.codex/config.toml", "../codex.toml");
    world.pack("doctor").ok();
    world.pack("remove demo").ok();
    assert_eq!(world.read("~/.codex/config.toml"), "");
}

#[test]
fn an_edit_stays_on_record_while_its_pack_is_off() {
    let world = World::new();
    world.demo().script("skills/demo/run.py", "").signed();
    let before = world.snapshot();
    world.pack("add @/demo --yes --agent codex").ok();
    world.write(".agents/skills/demo/SKILL.md", "edited");
    world.write(".agents/skills/demo/__pycache__/run.cpython-311.pyc", "");
    world.write(".codex/config.toml", world.read(".codex/config.toml").replace("demo/demo", "x/y"));
    world.pack("use demo").ok().says("your edited version in `.codex/config.toml` stands in its place");
    world.pack("off demo").ok().says("`--discard-edits` overrides that");
    world.pack("remove demo --discard-edits").ok();
    world.assert_unchanged(&before);
}

#[test]
fn an_edited_file_where_the_new_version_has_a_folder_blocks_nothing() {
    let world = World::new();
    world.source("demo").skill("demo").file("skills/demo/ref", "").signed();
    world.pack("add @/demo --agent claude").ok();
    world.write(".claude/skills/demo/ref", "edited");
    std::fs::remove_file(world.path("@/demo/skills/demo/ref")).unwrap();
    world.source("demo").version("2.0.0").skill("demo").file("skills/demo/ref/a.md", "").signed();
    world.pack("add @/demo").ok().says("kept `.claude/skills/demo/ref`");
    world.pack("remove demo").ok();
    assert_eq!(world.read(".claude/skills/demo/ref"), "edited");
}

#[test]
fn a_pack_that_the_store_has_lost_holds_up_no_other() {
    let world = World::new();
    ["a", "b"].into_iter().for_each(|name| _ = world.source(name).skill(name).stdio_server(name).signed());
    let before = world.snapshot();
    world.pack("add @/a @/b --yes --agent codex").ok();
    std::fs::remove_dir_all(world.path(&format!("{DATA}/store"))).unwrap();
    world.pack("remove a").ok();
    assert!(world.has(".agents/skills/b") && world.git(&world.project, "status --porcelain").is_empty());
    world.pack("doctor --fix").ok();
    world.pack("remove b").ok();
    world.assert_unchanged(&before);
}

/// A file's text and whether it is behind a symlink; `None` for no file.
fn config(texts: &[&'static str]) -> impl Strategy<Value = Option<(String, bool)>> + use<> {
    let saved = (
        select(texts.to_vec()),
        select(vec!["", "\u{feff}"]),
        select(vec!["\n", "\r\n"]),
        select(vec!["  ", "\t"]),
        any::<bool>(),
    );
    prop::option::weighted(
        0.8,
        saved.prop_map(|(text, bom, newline, indent, linked)| {
            (format!("{bom}{}", text.replace('\n', newline).replace("  ", indent)), linked)
        }),
    )
}

const JSON: [&str; 7] = [
    "",
    "{}",
    "{ }\n",
    "{\"a\":1,\"mcpServers\":{\"mine\":{\"command\":\"x\"}}}",
    "// only a comment",
    "{\n  \"mcpServers\": {\n    // \"off\": {}\n  } /* end */\n}\n",
    "{\n  \"projects\": {},\n  \"z\": [1, 2] // last\n\n}",
];
const TOML: [&str; 5] = [
    "",
    "# top",
    "[mcp_servers.mine]\n  timeout = 30 # slow\n\n",
    "mcp_servers = {}\n",
    "a.b = 1\nmcp_servers.x.url = 'u'\na.c = 2",
];
const JSON_FILES: [&str; 6] = [
    "~/.claude.json",
    "~/.copilot/mcp-config.json",
    "~/.cursor/mcp.json",
    "~/.gemini/extensions/extension-enablement.json",
    ".github/mcp.json",
    ".cursor/mcp.json",
];
const TOML_FILES: [&str; 2] = ["~/.codex/config.toml", ".codex/config.toml"];

proptest! {
    #![proptest_config(Config { cases: 12, rng_seed: RngSeed::Fixed(2), failure_persistence: None, max_shrink_iters: 30, ..Config::default() })]

    #[test]
    fn any_order_of_adds_and_removes_leaves_any_configs_as_they_were(
        json in prop::collection::vec(config(&JSON), JSON_FILES.len()),
        toml in prop::collection::vec(config(&TOML), TOML_FILES.len()),
        toggles in prop::collection::vec((select(vec!["a", "b", "c"]), select(vec!["", "--global"])), 2..9),
    ) {
        let world = World::new();
        let files = JSON_FILES.iter().zip(json).chain(TOML_FILES.iter().zip(toml));
        for (path, (text, is_linked)) in files.filter_map(|(path, config)| Some((path, config?))) {
            if is_linked {
                world.link(path, world.write(&format!("{path}.real"), text));
            } else {
                world.write(path, text);
            }
        }
        world.source("a").skill("a").skill("both").stdio_server("a").signed();
        world.source("b").skill("both").stdio_server("a").stdio_server("b").signed();
        world.source("c").server("c", json!({ "url": "https://example.test/mcp" })).signed();
        let before = world.snapshot();

        let mut in_use = Vec::new();
        for toggle @ (name, scope) in toggles {
            if in_use.extract_if(.., |used| *used == toggle).count() > 0 {
                world.pack(&format!("remove {name} {scope}")).ok();
            } else {
                world.pack(&format!("add @/{name} {scope} --yes --agent {ALL_AGENTS}")).ok();
                in_use.push(toggle);
            }
        }
        in_use.iter().for_each(|(name, scope)| _ = world.pack(&format!("remove {name} {scope}")).ok());
        world.assert_unchanged(&before);
    }
}

#[test]
fn many_files_are_gone_when_remove_returns_however_few_handles_it_may_open() {
    let world = World::new();
    (0..150)
        .fold(world.demo(), |source, number| source.file(&format!("skills/demo/{}/{number}", number % 7), "x"))
        .signed();
    let before = world.snapshot();
    for limit in ["-Sn 64", "-n 300", "-n 64", "-n 512; for n in $(seq 10 300); do eval \"exec $n</dev/null\"; done"] {
        world.pack("add @/demo --yes --agent claude,codex").ok();
        world.sh(&format!("ulimit {limit}; exec '{PACK}' remove demo")).ok().never_says("warning");
        assert!(world.snapshot() == before && !world.has(&format!("{DATA}/store")), "{limit}");
    }
    // The shell that frees their blocks must not stay.
    let home = world.root.display();
    let held = format!("ls -l /proc/[0-9]*/fd 2>/dev/null | grep -F '{home}/' | grep -q deleted");
    world.sh(&format!("for _ in $(seq 200); do {held} || exit 0; sleep 0.05; done; exit 1")).ok();
}
