//! Skills as people publish them.

use crate::support::*;

#[test]
fn a_folder_with_no_manifest_is_one_pack_of_its_skills() {
    let world = World::new();
    let skill = |name: &str| format!("---\nname: {name}\ndescription: Does {name}.\n---\n");
    world.write("@/My Skills/skills/docs/pdf/SKILL.md", skill("pdf"));
    world.write("@/My Skills/skills/docs/pdf/forms/SKILL.md", skill("nested"));
    world.write("@/My Skills/other/SKILL.md", skill("renamed"));
    world.write("@/My Skills/.claude/skills/pdf/SKILL.md", skill("pdf"));
    world.write("@/My Skills/plugins/chat/skills/pdf/SKILL.md", skill("pdf"));
    world.write("@/My Skills/node_modules/x/SKILL.md", skill("vendored"));
    world.write("@/My Skills/shared/style.md", "shared");
    world.write("@/My Skills/src/what?.txt", "no part of any skill");
    world.link("@/My Skills/other/refs", "../shared");

    let added = world.pack("add --allow-unsigned --agent claude").args([world.path("@/My Skills")]).ok();
    added.says("Using my-skills in").says(".claude/skills/pdf/SKILL.md:1: left out");
    let names: Vec<_> =
        std::fs::read_dir(world.path(".claude/skills")).unwrap().map(|entry| entry.unwrap().file_name()).collect();
    assert!(
        names.len() == 3 && world.has(".claude/skills/chat-pdf") && world.has(".claude/skills/pdf/forms/SKILL.md"),
        "{names:?}"
    );
    assert!(!world.path(".claude/skills/renamed/refs").is_symlink());
    assert_eq!(world.read(".claude/skills/renamed/refs/style.md"), "shared");
}

#[test]
fn front_matter_that_only_some_agents_accept_is_wired_in_a_form_that_all_do() {
    let strict = "---\nname: one\ndescription: \"Use when: tests fail\"\n---\nBody\n";
    let sound = "---\r\nname: one # kept\r\ndescription: >\r\n  Fine.\r\n---\r\nBody\r\n";
    let utf16: Vec<u8> = format!("\u{feff}{strict}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let cases: [(Vec<u8>, &str); 7] = [
        (sound.into(), sound),
        (format!("\u{feff}{sound}").into(), sound),
        (utf16, strict),
        ("---\nname: one\ndescription: Use when: tests fail\n---\nBody\n".into(), strict),
        ("---\ndescription: 'Use when: tests fail'\n---\nBody\n".into(), strict),
        ("\n---\nname: One\ndescription: 'Use when: tests fail'\n---\nBody\n".into(), strict),
        ("# A title\n".into(), "---\nname: one\ndescription: \"A title\"\n---\n# A title\n"),
    ];
    let world = World::new();
    for (published, wired) in cases {
        world.write("@/kit/one/SKILL.md", published);
        world.pack("add @/kit --allow-unsigned --agent codex").ok();
        assert_eq!(world.read(".agents/skills/one/SKILL.md"), wired);
    }
}

#[test]
fn a_skills_name_is_never_used_as_a_path() {
    let world = World::new();
    world.write("@/kit/SKILL.md", "---\nname: ../../../evil\ndescription: x\n---\n");
    world.pack("add @/kit --allow-unsigned --agent claude").ok().says("it is installed as `evil`");
    assert!(world.has(".claude/skills/evil/SKILL.md"));
}

#[test]
fn a_skill_cannot_smuggle_in_a_plugin() {
    let world = World::new();
    world.source("demo").skill("demo").file("skills/demo/.claude-plugin/plugin.json", r#"{"name":"x"}"#).signed();
    world.pack("add @/demo --agent claude").ok();
    assert!(world.has(".claude/skills/demo/SKILL.md") && !world.has(".claude/skills/demo/.claude-plugin"));
}
