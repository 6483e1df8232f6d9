//! What the repository promises about itself.

use std::path::{Path, PathBuf};

use crate::support::*;

pub fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

#[test]
fn every_bundled_and_example_pack_passes_check() {
    let world = World::untrusting();
    let folders = ["bundles", "examples"].into_iter().flat_map(|parent| root().join(parent).read_dir().unwrap());
    let packs: Vec<_> =
        folders.map(|entry| entry.unwrap().path()).filter(|folder| folder.join("pack.json").exists()).collect();
    assert!(packs.len() >= 2);
    for folder in packs {
        world.pack("check").args([folder]).ok().never_says("warning");
    }
}

/// From the top down.
const LAYERS: [&str; 29] = [
    "cli", "board", "crew", "trial", "doctor", "publish", "ops", "install", "hook", "mcp", "plan", "verify", "reflex",
    "sandbox", "adapters", "team", "state", "edit", "import", "source", "pack", "bundle", "manifest", "sys", "process",
    "files", "threads", "text", "error",
];

/// Each module with the lines of its code, less comments and tests.
pub fn modules() -> Vec<(String, PathBuf, Vec<String>)> {
    let files =
        walkdir::WalkDir::new(root().join("src")).min_depth(2).into_iter().map(|entry| entry.unwrap().into_path());
    let read = |path: PathBuf| {
        let module = path.strip_prefix(root().join("src")).unwrap().iter().next().unwrap().to_str().unwrap().to_owned();
        let text = std::fs::read_to_string(&path).unwrap();
        let code = text
            .split("#[cfg(test)]\nmod tests {")
            .next()
            .unwrap()
            .lines()
            .filter(|line| !line.trim().starts_with("//"));
        (module, path, code.map(str::to_owned).collect())
    };
    files.filter(|path| path.extension().is_some_and(|extension| extension == "rs")).map(read).collect()
}

#[test]
fn a_module_uses_only_those_below_it() {
    let level = |module: &str| LAYERS.iter().position(|known| *known == module);
    let path = regex::Regex::new(r"crate::(\{[^;]*|\w+)").unwrap();
    let mut links = 0;
    for (module, file, lines) in modules() {
        let own =
            level(&module).unwrap_or_else(|| panic!("give `{module}` a place in LAYERS and in docs/architecture.md"));
        let code = lines.join("\n");
        for used in path
            .captures_iter(&code)
            .flat_map(|found| found.get(1).unwrap().as_str().split(['{', '}', ',', ' ', '\n', ':']))
        {
            assert!(level(used).is_none_or(|theirs| theirs >= own), "{} uses `{used}`", file.display());
            links += 1;
        }
        let depth =
            file.strip_prefix(root().join("src")).unwrap().iter().count() - usize::from(file.ends_with("mod.rs"));
        assert!(!code.contains(&"super::".repeat(depth)), "{} leaves its module by `super`", file.display());
    }
    assert!(links > 500);
}

#[test]
fn only_adapters_and_importers_know_an_agent_by_name() {
    let id = regex::Regex::new(r#""(claude|codex|gemini|opencode|copilot|cursor)"|Dialect::[A-Z]"#).unwrap();
    for (_, file, lines) in modules().into_iter().filter(|(module, ..)| !["adapters", "import"].contains(&&**module)) {
        // `--format claude` names a kind of plugin, and MCP pages its lists with a `cursor`.
        let is_other_word =
            |line: &str| ["-plugin", r#"params["cursor"]"#, r#"("cursor", cursor)"#].iter().any(|it| line.contains(it));
        let named = lines.iter().find(|line| id.is_match(line) && !is_other_word(line));
        assert_eq!(named, None, "{}", file.display());
    }
}

#[test]
fn only_the_command_line_talks_to_a_person() {
    for (_, file, lines) in modules().into_iter().filter(|(module, ..)| module != "cli") {
        let talking = lines
            .iter()
            .find(|line| ["println!", "anstream::", "indicatif::", "clap::"].iter().any(|way| line.contains(way)));
        assert_eq!(talking, None, "{}", file.display());
    }
}

/// Address randomisation covers a program's own code only if it is position independent.
#[test]
#[cfg(target_os = "linux")]
fn the_binary_is_position_independent() {
    const SHARED_OBJECT: u16 = 3;
    let mut header = [0; 18];
    std::io::Read::read_exact(&mut std::fs::File::open(PACK).unwrap(), &mut header).unwrap();
    assert_eq!(u16::from_ne_bytes([header[16], header[17]]), SHARED_OBJECT);
}

/// `.cargo/config.toml` asks rustc for less than this, and the linker for the rest.
#[test]
#[cfg(target_os = "linux")]
#[ignore = "needs readelf"]
fn the_binarys_relocations_are_read_only_once_it_runs() {
    World::untrusting()
        .sh(&format!("readelf --wide --dynamic --segments '{PACK}'"))
        .ok()
        .says("BIND_NOW")
        .says("GNU_RELRO");
}
