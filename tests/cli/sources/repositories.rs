//! Repositories as people publish them: with odd files, skills in odd places, submodules and bulk.

use std::path::PathBuf;

use super::{host, installed, left_out};
use crate::support::*;

const ADD: &str = "add --allow-unsigned --yes --agent claude";
const POINTER: &str = "version https://git-lfs.github.com/spec/v1
oid sha256:4d7a214614ab2935c943f9e0ff69d22eadbb8f32b1258daaa5e2ca24d17e2393
size 12345
";

/// The repository `github:acme/NAME`, with a skill in each of `folders`. Nothing is committed yet.
fn repository(world: &World, name: &str, folders: &[&str]) -> PathBuf {
    for folder in folders {
        let own = folder.rsplit('/').next().filter(|own| !own.is_empty()).unwrap_or(name);
        world.write(&format!("@/hub/acme/{name}/{folder}/SKILL.md"), skill(own));
    }
    world.repository(name)
}

/// Commits `parent` with a submodule at `path`.
fn commit_with_submodule(world: &World, parent: &str, path: &str, url: &str, commit: &str) -> String {
    let (repository, file) = (world.repository(parent), format!("@/hub/acme/{parent}/.gitmodules"));
    let earlier = if world.has(&file) { world.read(&file) } else { String::new() };
    let section = format!("[submodule \"{path}\"]\n\tpath = {path}\n\turl = {url}\n");
    world.write(&file, if earlier.contains(&section) { earlier } else { earlier + &section });
    std::fs::create_dir_all(repository.join(path)).unwrap();
    world.git(&repository, &format!("update-index --add --cacheinfo 160000,{commit},{path}"));
    world.commit(&repository)
}

fn cached_kilobytes(world: &World) -> u64 {
    world.sh("du -sk ~/.cache/agent-pack | cut -f1").ok().stdout.trim().parse().unwrap()
}

#[test]
fn an_odd_file_is_named_and_costs_nothing_else() {
    let world = World::untrusting();
    let folder = repository(&world, "kit", &["skills/one", "skills/two"]);
    let secret = world.write("@/secret", "canary");
    world.link("@/hub/acme/kit/docs/dead", "nowhere");
    world.link("@/hub/acme/kit/docs/absolute", &secret);
    world.link("@/hub/acme/kit/skills/one/absolute", &secret);
    world.link("@/hub/acme/kit/skills/one/up", "../../../../../secret");
    world.link("@/hub/acme/kit/skills/one/LICENSE", "LICENSE");
    for name in ["Notes.md", "notes.md", "C:\\temp\\x", "bell\u{7}", "what?.md"] {
        world.write(&format!("@/hub/acme/kit/skills/two/{name}"), "text");
    }
    world.write("@/hub/acme/kit/skills/binary/SKILL.md", b"\xff\xfd\0");
    world.write("@/hub/acme/kit/skills/lower/skill.md", skill("lower"));
    world.commit(&folder);
    world
        .sh("cd ../../hub/acme; tar czf ../../kit.tgz --exclude .git kit; git -C kit archive -o ../../../kit.zip HEAD")
        .ok();

    let before = world.snapshot();
    for source in ["github:acme/kit", "@/hub/acme/kit", "@/kit.tgz", "@/kit.zip"] {
        let named = left_out(&world.pack(&format!("{ADD} {source} --as kit")).json());
        assert_eq!(installed(&world), ["one", "two"], "{source}");
        for name in [
            "docs/dead",
            "docs/absolute",
            "one/absolute",
            "one/up",
            "LICENSE",
            "two/notes.md",
            "temp",
            "bell",
            "binary",
            "lower",
        ] {
            assert!(named.contains(name), "{source}: {name} is not in {named}");
        }
        assert!(world.has(".claude/skills/two/what?.md") && world.has(".claude/skills/two/Notes.md"));
        assert_eq!(world.files_holding("canary"), Vec::<PathBuf>::new());
        world.pack("remove kit").ok();
        world.assert_unchanged(&before);
    }
}

#[test]
fn a_name_that_windows_forbids_installs_here_and_its_author_is_warned() {
    let world = World::untrusting();
    world.write("@/acme/.claude-plugin/plugin.json", r#"{"name":"acme","version":"1.0.0"}"#);
    world.write("@/acme/commands/acme:scan.md", "---\ndescription: Scans.\n---\nScan it.\n");
    world.write("@/acme/commands/翻訳.md", "---\ndescription: Translates.\n---\nTranslate it.\n");
    world.pack("check @/acme").ok().says("commands/acme:scan.md:1: Windows does not allow this name");
    world.pack("add @/acme --allow-unsigned --agent gemini").ok().says("acme-scan").never_says("left out");
    assert_eq!(world.files_holding("Translate it.").iter().filter(|path| path.starts_with("home/.gemini")).count(), 1);
}

#[test]
fn whatever_looks_like_a_skill_is_installed_or_named() {
    let world = World::untrusting();
    repository(&world, "kit", &["", "skills/one", "review", "review/forms", "tests/fixtures/sample"]);
    world.write("@/hub/acme/kit/commands/go.md", "Go.");
    let added = world.pack(&format!("{ADD} @/hub/acme/kit")).ok();
    added.says("`review/forms/SKILL.md`, `tests/fixtures/sample/SKILL.md`");
    assert_eq!(installed(&world), ["kit", "one", "review"]);
    assert!(!world.has(".claude/skills/kit/skills/one/SKILL.md"), "an agent that looks deep would load it twice");

    std::fs::remove_file(world.path("@/hub/acme/kit/SKILL.md")).unwrap();
    world.pack("inspect @/hub/acme/kit").ok().says("`commands/`").says("--format claude");

    world.write("@/hub/acme/kit/.claude-plugin/plugin.json", r#"{"name":"kit"}"#);
    world.pack("inspect @/hub/acme/kit").ok().says("skill one").says("`review/SKILL.md`").says("--format skills");
    world.pack("inspect @/hub/acme/kit").ok().never_says("skill review");
    std::fs::remove_dir_all(world.path("@/hub/acme/kit/skills")).unwrap();
    world.pack("inspect @/hub/acme/kit").ok().says("skill review").says("command go").never_says("skill sample");
}

#[test]
fn skills_named_in_another_script_get_distinct_names() {
    let world = World::untrusting();
    let folders = ["翻訳", "要約", "skills/翻訳-v2", "skills/要約-v2", "skills/校正-v2"];
    repository(&world, "技能", &folders);
    world.pack(&format!("{ADD} @/hub/acme/技能")).ok();
    let names = installed(&world);
    let texts: Vec<_> = names.iter().map(|name| world.read(&format!(".claude/skills/{name}/SKILL.md"))).collect();
    assert_eq!(names.len(), folders.len());
    assert!(names.iter().zip(&texts).all(|(name, text)| name.is_ascii() && text.contains(&format!("name: {name}\n"))));
}

#[test]
fn an_internal_skill_is_left_out_until_it_is_asked_for() {
    let world = World::untrusting();
    repository(&world, "kit", &["skills/one"]);
    let internal = "---\nname: release\ndescription: For us.\nmetadata:\n  internal: true\n---\n";
    world.write("@/hub/acme/kit/skills/release/SKILL.md", internal);
    world.pack(&format!("{ADD} @/hub/acme/kit")).ok().says("`--only skills,skill:release`");
    assert_eq!(installed(&world), ["one"]);
    world.pack("use kit --only skills,skill:release").ok().never_says("internal");
    assert_eq!(installed(&world), ["one", "release"]);
    world.pack("remove kit").ok();
    world.pack(&format!("{ADD} @/hub/acme/kit/skills/release")).ok();
    assert_eq!(installed(&world), ["release"]);
}

#[test]
fn a_marketplaces_only_entry_wins_over_the_top_that_it_is_built_from() {
    let world = World::untrusting();
    repository(&world, "kit", &["plugin/skills/search", "extras/tidy"]);
    let entries = json!({ "plugins": [{ "name": "memory", "source": "./plugin" }] });
    world.write("@/hub/acme/kit/.claude-plugin/marketplace.json", entries.to_string());
    for folder in ["", "plugin/"] {
        world.write(&format!("@/hub/acme/kit/{folder}.claude-plugin/plugin.json"), r#"{"name":"memory"}"#);
    }
    let added = world.pack("add @/hub/acme/kit --allow-unsigned --agent gemini").ok();
    added
        .says("Using memory")
        .says("skill search")
        .says("`extras/tidy/SKILL.md`, which none of the source's packs lists");
}

#[test]
fn only_the_files_that_are_needed_are_fetched() {
    let world = World::untrusting();
    let folder =
        repository(&world, "kit", &["plugins/a/skills/a", "plugins/b/skills/b", "plugins/c/skills/c", "shared/d"]);
    world.link("@/hub/acme/kit/plugins/a/skills/d", "../../../shared/d");
    let entries = ["a", "b", "c"].map(|name| json!({ "name": name, "source": format!("./plugins/{name}") }));
    world.write("@/hub/acme/kit/.claude-plugin/marketplace.json", json!({ "plugins": entries }).to_string());
    world.sh("head -c 3000000 /dev/urandom > ../../hub/acme/kit/plugins/c/bulk").ok();
    world.commit(&folder);
    let server = host(&world, "");
    let over_http = format!("git+{}/acme/kit", server.url);
    let inspect = |source: &str| {
        world.sh("rm -rf ~/.cache/agent-pack").ok();
        let asked = server.requests().len();
        let shown = world.pack(&format!("add {source} --allow-unsigned --agent gemini --dry-run")).ok();
        let wants = server
            .requests()
            .split_off(asked)
            .into_iter()
            .filter(|request| request.body.windows(5).any(|word| word == b"want "));
        (shown, cached_kilobytes(&world) < 1000, wants.count())
    };
    assert!(inspect("github:acme/kit --pick a").1, "git on this machine can always filter");
    assert!(!inspect(&format!("{over_http} --pick a")).1, "a server that cannot filter sends everything");

    world.git(&folder, "config uploadpack.allowFilter true");
    for (source, skill, requests) in [
        ("//plugins/b/skills/b", "skill b", 2),
        ("//plugins/a", "skill d", 3),
        (" --pick a,b", "skill d", 4),
        (" --format skills", "skills/c`", 3),
    ] {
        let (shown, is_small, wants) = inspect(&format!("{over_http}{source}"));
        assert_eq!((is_small, wants), (true, requests), "{source}");
        shown.says(skill);
    }
    world.pack(&format!("inspect {over_http}//shared/d --offline")).ok();
    world.pack(&format!("add {over_http} --pick c --offline --allow-unsigned")).fails().says("not in the cache");

    // In the old protocol, a server may filter and yet refuse to send single files.
    world.git(&folder, "config --global protocol.version 0");
    inspect(&format!("{over_http} --pick b")).0.says("skill b");
}

#[test]
fn a_sha256_repository_installs_and_locks() {
    let world = World::untrusting();
    world.git(&world.root, "init -q --object-format=sha256 hub/acme/kit");
    let folder = repository(&world, "kit", &["skills/one"]);
    let commit = world.commit(&folder);
    world.git(&folder, "config uploadpack.allowFilter true");
    assert_eq!(world.pack(&format!("{ADD} github:acme/kit --save")).json()["packs"][0]["commit"], commit);
    world.commit(&repository(&world, "kit", &["skills/later"]));
    let teammate = world.teammate();
    teammate.pack("install --locked --allow-unsigned").ok();
    assert_eq!((commit.len(), installed(&teammate)), (64, vec!["one".to_owned()]));
    let over_http = format!("inspect git+{}/acme/kit", host(&world, "").url);
    world.pack(&over_http).ok().says("skill later");
    world.pack(&format!("{over_http}#{commit:.10}")).ok().never_says("skill later");
}

#[test]
fn a_submodule_arrives_at_its_recorded_commit_or_is_named() {
    let world = World::untrusting();
    let deep = world.commit(&repository(&world, "deep", &["skills/deep"]));
    repository(&world, "lib", &["pinned"]);
    let pinned = commit_with_submodule(&world, "lib", "nested", "https://github.com/acme/deep.git", &deep);
    world.commit(&repository(&world, "lib", &["later"]));
    repository(&world, "kit", &["skills/own"]);
    commit_with_submodule(&world, "kit", "vendor/lib", "../lib", &pinned);
    commit_with_submodule(&world, "kit", "gone", "../gone", &pinned);
    commit_with_submodule(&world, "kit", "local", world.path("@/hub/acme/lib").to_str().unwrap(), &pinned);
    commit_with_submodule(&world, "kit", "helper", "ext::touch ran", &pinned);

    let named = left_out(&world.pack(&format!("{ADD} github:acme/kit")).json());
    assert_eq!(installed(&world), ["deep", "own", "pinned"]);
    for reason in ["`gone`", "it is on this machine", "`helper`"] {
        assert!(named.contains(reason), "{named}");
    }
    world.pack("inspect github:acme/kit/vendor/lib/nested/skills/deep").ok().says("skill deep").never_says("pinned\n");
    world.pack("inspect @/hub/acme/kit").ok().says("`vendor/lib`: it is a submodule whose files are not here");

    let policy = world.write("@/policy.toml", "allowed_sources = ['github:acme/kit', 'github:acme/lib']\n");
    let limited = world.pack("inspect github:acme/kit").env("AGENT_PACK_POLICY", policy).ok();
    limited.says("skill pinned").never_says("skill deep").says("not among the allowed sources");
}

#[test]
fn a_signed_pack_has_a_submodules_files_only_as_its_list_names_them() {
    let world = World::new();
    let library = repository(&world, "lib", &["shared"]);
    let signed = world.commit(&library);
    let source = world.hosted("demo").push("skills", json!({ "name": "shared", "source": "lib/shared" }));
    commit_with_submodule(&world, "demo", "unlisted", "../lib", &signed);
    commit_with_submodule(&world, "demo", "lib", "../lib", &signed);
    source.file("lib/shared/SKILL.md", &skill("shared")).signed();
    std::fs::remove_dir_all(world.path("@/hub/acme/demo/lib")).unwrap();
    commit_with_submodule(&world, "demo", "lib", "../lib", &signed);
    world.pack("add github:acme/demo --agent claude").ok().says("signed by");
    assert_eq!(installed(&world), ["demo", "shared"]);

    world.write("@/hub/acme/lib/shared/extra.md", "");
    commit_with_submodule(&world, "demo", "lib", "../lib", &world.commit(&library));
    world.pack("add github:acme/demo").refused("stale-signature").says("`lib/shared/extra.md` was added");
}

#[test]
fn a_file_in_lfs_that_cannot_be_had_is_named_and_never_left_as_a_pointer() {
    let world = World::untrusting();
    let folder = repository(&world, "kit", &["skills/one"]);
    world.write("@/hub/acme/kit/skills/one/logo.png", POINTER);
    world.commit(&folder);
    for (source, why) in [("github:acme/kit", "git-lfs is not installed"), ("@/hub/acme/kit", "git lfs pull")] {
        let added = world.pack(&format!("{ADD} {source} --as kit")).env("PATH", world.path("@/bin")).ok();
        added.says("`skills/one/logo.png`: it is kept in Git LFS").says(why);
        assert!(world.has(".claude/skills/one/SKILL.md") && !world.has(".claude/skills/one/logo.png"));
        world.pack("remove kit").ok();
    }
}

#[test]
fn a_lock_from_before_submodules_and_lfs_still_installs_and_then_updates() {
    let world = World::untrusting();
    let library = world.commit(&repository(&world, "lib", &["shared"]));
    repository(&world, "kit", &["", "skills/one"]);
    world.write("@/hub/acme/kit/logo.png", POINTER);
    world.write("@/hub/acme/kit/apm.yml", "name: other\nversion: 2.0.0\n");
    let commit = commit_with_submodule(&world, "kit", "skills/lib", "../lib", &library);
    // As release 0.1.0 wrote them for this repository.
    world.write("packs.toml", "[packs.acme-kit]\nsource = \"github:acme/kit\"\nagents = [\"claude\"]\n");
    let digest = "2f2c05bd330eb5caa870a54123ce2a55cacfe35328f613414c983a0fe5983120";
    let entry =
        format!("source = \"github:acme/kit\"\ncommit = \"{commit}\"\ndigest = \"{digest}\"\nsigner = \"unsigned\"");
    world.write("packs.lock", format!("format = 1\n\n[packs.acme-kit]\nversion = \"0.0.0\"\n{entry}\n"));

    world.pack("install --locked --allow-unsigned").ok();
    assert_eq!(installed(&world), ["kit", "one"]);
    world
        .sh("chmod -R u+w ~/.local/share/agent-pack/store; rm -r ~/.local/share/agent-pack/store/* ~/.cache/agent-pack")
        .ok();
    world.pack("doctor --fix").ok();
    assert!(world.read("packs.lock").contains(digest));
    world.pack("update --allow-unsigned --yes").ok();
    assert_eq!(installed(&world), ["kit", "one", "shared"]);
}
