//! Each file that people write, as Windows and editors save it, reads like the clean one.

use crate::support::*;

fn ways_to_save(text: &str, comment: Option<&str>) -> Vec<(&'static str, Vec<u8>)> {
    let crlf = text.replace('\n', "\r\n");
    let wide = |unit: fn(u16) -> [u8; 2]| format!("\u{feff}{crlf}").encode_utf16().flat_map(unit).collect();
    let mut ways = vec![
        ("a byte order mark", format!("\u{feff}{text}").into()),
        ("CRLF", crlf.clone().into()),
        ("both", format!("\u{feff}{crlf}").into()),
        ("UTF-16, as PowerShell writes", wide(u16::to_le_bytes)),
        ("UTF-16, big-endian", wide(u16::to_be_bytes)),
        ("mixed line ends", text.replacen('\n', "\r\n", 1).into()),
        ("no last newline", text.trim_end().into()),
        ("trailing blanks", format!("{}\n\n", text.replace('\n', " \n")).into()),
    ];
    ways.extend(comment.map(|comment| ("comments", text.replacen('\n', &format!("\n{comment} é\n"), 1).into())));
    ways
}

/// `look` shows what `pack` has made of the file.
fn reads_alike(world: &World, path: &str, text: &str, comment: Option<&str>, look: impl Fn() -> Value) -> Value {
    world.write(path, text);
    let clean = look();
    for (way, bytes) in ways_to_save(text, comment) {
        world.write(path, bytes);
        assert_eq!(look(), clean, "{path} with {way}");
    }
    clean
}

#[test]
fn pack_json_and_skill_md() {
    let world = World::new();
    world.source("demo").skill("demo");
    let wired = || {
        let mut pack = world.pack("add @/demo --allow-unsigned --agent claude").json()["packs"][0].take();
        let skill = world.read(".claude/skills/demo/SKILL.md");
        world.pack("check @/demo").ok().never_says("warning");
        let lines: Vec<_> =
            skill.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#')).collect();
        json!([pack["name"].take(), pack["version"].take(), lines])
    };
    let manifest = "{\n  \"name\": \"demo\",\n  \"version\": \"1.2.3\",\n  \"skills\": [{ \"name\": \"demo\", \"source\": \"skills/demo\" }]\n}\n";
    assert_eq!(reads_alike(&world, "@/demo/pack.json", manifest, Some("//"), wired)[1], "1.2.3");
    let skill = "---\nname: demo\ndescription: Café\n---\nBody.\n";
    assert_eq!(reads_alike(&world, "@/demo/skills/demo/SKILL.md", skill, Some("#"), wired)[2][2], "description: Café");
}

#[test]
fn packs_toml() {
    let world = World::new();
    world.hosted("demo").set("options", json!({ "place": { "default": "" } })).released("1.0.0");
    let list = "[packs.demo]\nsource = \"github:acme/demo\"\noptions = { place = \"café\" }\n";
    let options = reads_alike(&world, "packs.toml", list, Some("#"), || {
        world.pack("install --yes --agent claude").ok();
        let options = world.pack("list").json()["packs"][0]["options"].take();
        world.pack("remove demo").ok();
        options
    });
    assert_eq!(options, json!({ "place": "café" }));
}

#[test]
fn config_toml() {
    let world = World::new();
    let (path, config) = ("~/.config/agent-pack/config.toml", "[verification]\ncommand = \"echo café\"\n");
    let checks = reads_alike(&world, path, config, Some("#"), || world.pack("verify").json());
    assert_eq!(checks["checks"][0]["output"], "café");
    world.write(path, "");
    world.pack("add starter").ok();
}

#[test]
fn plan_yaml() {
    let world = World::new();
    let plan = "name: demo\ntasks:\n  - id: a\n    title: Café\n  - id: b\n    dependsOn: [a]\n";
    let tasks = reads_alike(&world, "@/plan.yaml", plan, Some("#"), || {
        let _ = std::fs::remove_dir_all(world.path(".agent-pack"));
        world.pack("plan init --create-id p --manifest @/plan.yaml").ok();
        world.pack("task list").ok().stdout.into()
    });
    assert!(text(&tasks).contains("Café") && text(&tasks).contains("waits on t001"));
}
