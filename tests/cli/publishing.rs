//! `new`, `check`, `keygen`, `sign`, `build` and `inspect`.

use crate::support::*;

fn bundle_names(world: &World, path: &str) -> Vec<String> {
    let archive = zip::ZipArchive::new(std::fs::File::open(world.path(path)).unwrap()).unwrap();
    archive.file_names().map(|name| name.unwrap().into_owned()).collect()
}

#[test]
fn a_scaffold_passes_check_and_is_never_overwritten() {
    let world = World::new();
    world.pack("new My-Kit").ok();
    world.pack("check My-Kit").ok().says("my-kit 0.1.0 passes").never_says("warning");
    world.pack("new My-Kit").fails().says("already exists");
    world.pack("keygen --out @/keys/publisher").fails().says("never overwritten");
}

#[test]
fn a_broken_config_stops_only_the_check_of_a_keyless_signature() {
    let world = World::new();
    world.pack("new kit").ok();
    world.write("~/.config/agent-pack/config.toml", "[pack");
    world.pack("check kit").ok();
    world.write("kit/pack.sigstore.json", "{}");
    world.pack("check kit").refused("malformed-config");
}

#[test]
fn check_lists_every_problem_with_file_and_line() {
    let world = World::new();
    let manifest = r#"{
  "name": "Bad Name",
  "descripton": "x",
  "x-mine": 1,
  "options": { "url": { "default": [] } },
  "mcp": {
    "a": { "command": "run", "args": ["${secrets.token}"] },
    "b": { "type": "websocket" },
    "c": { "url": "http://example.test/mcp", "headers": { "K": "${secrets.token}" } },
    "d": { "command": "${pack.root}/gone", "env": { "A": "${HOME}" } }
  },
  "skills": [
    { "name": "gone", "source": "skills/gone" },
    { "name": "../up", "source": "../up" },
    { "name": "bare", "source": "bare" }
  ]
}"#;
    world.write("bad/pack.json", manifest);
    world.write("bad/bare/SKILL.md", "---\nname: bare\n---\n");
    let report = world.pack("check bad --json").fails().json();
    let found: Vec<_> = report["errors"]
        .as_array()
        .unwrap()
        .iter()
        .map(|error| {
            format!("{}:{}: {}", error["file"].as_str().unwrap(), error["line"], error["message"].as_str().unwrap())
        })
        .collect();
    let expected = [
        "bare/SKILL.md:1: there is no `description`",
        "pack.json:1: `version` is missing",
        "pack.json:2: `Bad Name` is not a valid name",
        "pack.json:3: unknown key `descripton`; did you mean `description`?",
        "pack.json:5: `options.url.default` must be a string or a number or true or false",
        "pack.json:7: `${secrets.token}` is not declared",
        "pack.json:8: `mcp.b.type` is \"websocket\", but must be one of: stdio, http, sse",
        "pack.json:8: a stdio server needs a `command`",
        "pack.json:9: `${secrets.token}` is not declared",
        "pack.json:9: a secret would travel unencrypted",
        "pack.json:10: `${HOME}` cannot be resolved",
        "pack.json:10: `gone` is not in the pack",
        "pack.json:13: `skills/gone/SKILL.md` is not in the pack",
        "pack.json:14: `../up` is not a valid name",
        "pack.json:14: `../up` leads out of the pack",
    ];
    assert!(
        found.len() == expected.len() && found.iter().zip(expected).all(|(found, start)| found.starts_with(start)),
        "{found:#?}"
    );
}

#[test]
fn what_only_fails_check_is_a_warning_at_install() {
    let world = World::new();
    world.write(
        "@/old/pack.json",
        "\u{feff}{\r\n  // from an older tool\r\n  \"name\": \"old\", \"tags\": [],\r\n}\r\n",
    );
    world.pack("sign @/old --key @/keys/publisher").fails().says("unknown key `tags`");
    world.pack("add @/old --allow-unsigned").ok().says("warning: pack.json:3: unknown key `tags`").says("Using old in");
    world.source("new").set("requires", "99.0.0".into());
    world.pack("add @/new --allow-unsigned").fails().says("needs `pack` 99.0.0 or later");
}

#[test]
fn the_sum_lists_every_file_in_the_documented_form() {
    let world = World::new();
    world.write("@/p/pack.json", r#"{"name":"acme","version":"1.2.0"}"#);
    world.script("@/p/bin/run", "test");
    let signed = world.pack("sign @/p --key @/keys/publisher").json();
    let expected = "# agent-pack 1 acme 1.2.0\n# executable bin/run\n9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08  bin/run\n";
    assert!(world.read("@/p/pack.sum").starts_with(expected) && world.read("@/p/pack.sum").ends_with("  pack.json\n"));
    assert_eq!(world.pack("inspect @/p").json()["digest"], signed["digest"]);
}

#[test]
fn builds_repeat_and_leave_out_what_git_ignores() {
    let world = World::new();
    world.write(".gitignore", "*.log\nbuild/\n");
    let source = world.source_at("kit", "kit").skill("kit").set("include", json!(["dist/", "build/keep.js"]));
    let source = source
        .file(".gitignore", "dist/\nnode_modules\n.env\n")
        .file("dist/a.js", "")
        .file("node_modules/x/dist/b.js", "");
    source
        .file("build/keep.js", "")
        .file("build/drop.js", "")
        .file("debug.log", "")
        .file("tracked.log", "")
        .file(".env", "A=1")
        .file(".git/HEAD.x", "");
    world.git(&world.project, "add -f kit/tracked.log");

    world.pack("build --key @/keys/publisher").at(world.path("kit")).ok();
    let expected = [
        ".gitignore",
        "build/keep.js",
        "dist/a.js",
        "pack.json",
        "pack.sig",
        "pack.sum",
        "skills/kit/SKILL.md",
        "tracked.log",
    ];
    assert_eq!(bundle_names(&world, "kit/kit-1.0.0.pack"), expected);
    assert!(!world.has("kit/pack.sig"), "`build` leaves the folder alone");

    std::fs::File::open(world.path("kit/pack.json")).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
    world.pack("build kit --key @/keys/publisher --out @/again.pack").ok();
    assert_eq!(
        std::fs::read(world.path("@/again.pack")).unwrap(),
        std::fs::read(world.path("kit/kit-1.0.0.pack")).unwrap()
    );
    world.pack("add @/again.pack").ok();
}

#[test]
fn keys_and_env_files_are_never_published() {
    let world = World::new();
    let mention = "A key starts with -----BEGIN OPENSSH PRIVATE KEY----- and must be kept safe.";
    world.demo().file("notes.md", mention).file(".env.example", "A=").signed();
    world.demo().file("deploy/id", &world.read("@/keys/publisher")).file("app/.env", "A=1");
    for command in ["sign", "build"] {
        let refusal = world.pack(&format!("{command} @/demo --key @/keys/publisher")).fails();
        refusal
            .says("deploy/id:1: this is a private key")
            .says("app/.env:1: a `.env` file holds secrets")
            .never_says("notes.md");
    }
}

#[test]
fn ci_signs_from_the_environment_and_catches_a_stale_signature() {
    let world = World::new();
    world.demo();
    world.pack("check @/demo --signed").fails().says("not signed");
    world.pack("keygen --out @/ci").env("AGENT_PACK_SIGNING_PASSPHRASE", "open sesame").ok();
    let sign = || world.pack("sign @/demo").env("AGENT_PACK_SIGNING_KEY", world.read("@/ci"));
    sign().fails().says("set AGENT_PACK_SIGNING_PASSPHRASE");
    sign().env("AGENT_PACK_SIGNING_PASSPHRASE", "wrong").fails().says("the passphrase is wrong");
    sign().env("AGENT_PACK_SIGNING_PASSPHRASE", "open sesame").ok();
    world.pack("check @/demo --signed").ok();

    world.write("@/demo/extra.md", "");
    world.pack("check @/demo").ok().says("warning: pack.sum:1: the signature is stale");
    world.pack("check @/demo --signed").fails().says("`extra.md` was added");
    let screen = world.pack("sign @/demo --key @/ci").in_terminal().answer("Passphrase", "open sesame").exits(0);
    assert!(!screen.contains("sesame"));
}

#[test]
fn inspect_shows_what_would_run_and_writes_nothing() {
    let world = World::untrusting();
    world
        .demo()
        .server("web", json!({ "command": "npx", "args": ["-y", "thing@latest"] }))
        .script("skills/demo/run.sh", "")
        .signed();
    let before = world.whole_snapshot();
    let shown = world.pack("inspect @/demo").ok().says(&format!("{}, not trusted", world.fingerprint("publisher")));
    shown.says("runs: npx -y thing@latest").says("unpinned download: `thing@latest`").says("scripts: run.sh");
    assert_eq!(world.whole_snapshot(), before);
}

#[test]
fn build_replaces_only_a_bundle() {
    let world = World::new();
    world.demo();
    let key = world.read("@/keys/publisher");
    world.pack("build @/demo --key @/keys/publisher --out @/keys/publisher").fails().says("is not a bundle");
    assert_eq!(world.read("@/keys/publisher"), key);
}

#[test]
fn a_pack_that_is_tried_in_its_own_folder_does_not_take_in_its_wiring() {
    let world = World::new();
    let folder = world.demo().signed().path();
    for _ in 0..2 {
        world.pack("add . --yes --agent claude,codex").at(&folder).ok();
    }
    world.pack("check --signed").at(&folder).ok();
}

#[test]
fn a_dry_run_of_sign_writes_nothing_and_keyless_signing_is_only_for_ci() {
    let world = World::new();
    world.demo();
    world.pack("sign @/demo --key @/keys/publisher --dry-run").ok().says("Would sign demo").says("pack.json");
    world.pack("sign @/demo --keyless --dry-run").ok().says("Would sign demo");
    world.pack("sign @/demo --keyless").fails().says("pack new --ci");
    world.pack("sign @/demo --key @/keys/publisher --successor github.com/acme").exits(2);
    assert!(!world.has("@/demo/pack.sum") && !world.has("@/demo/pack.sig"));
}
