//! `packs.toml` and `packs.lock`.

use crate::support::*;

const SAVE: &str = "--save --yes --agent claude,codex";

fn demo(world: &World) -> SourceFolder<'_> {
    let server =
        json!({ "command": "bin/demo server", "args": ["${options.region}"], "env": { "TOKEN": "${secrets.token}" } });
    let source = world.hosted("demo").stdio_server("demo").server("demo", server);
    let source =
        source.set("secrets", json!({ "token": {} })).set("options", json!({ "region": { "default": "north" } }));
    source.hook(json!({ "event": "SessionStart" }), "start", "echo Started.").released("1.0.0")
}

/// Its project lists `demo`.
fn lead() -> World {
    let mut world = World::new();
    world.env.insert("AGENT_PACK_SECRET_DEMO__TOKEN".into(), "canary-1".into());
    demo(&world);
    world.pack(&format!("add github:acme/demo#^1 --option region=south {SAVE}")).ok();
    world
}

fn joined(lead: &World) -> World {
    let mut teammate = lead.teammate();
    teammate.env.insert("AGENT_PACK_SECRET_DEMO__TOKEN".into(), "canary-2".into());
    teammate.pack(&format!("install --locked --yes --trust {}", lead.fingerprint("publisher"))).ok();
    teammate
}

/// What is wired, and the packs' files in the store. Codex's own config has a hash of the home's path.
fn held(world: &World) -> std::collections::BTreeSet<String> {
    let is_compared = |path: &str| {
        [".git", ".cache", "home/.codex/config.toml"].iter().all(|part| !path.contains(part))
            && (!path.contains("agent-pack") || path.contains("/store/"))
    };
    let compared = world.whole_snapshot().into_iter().filter(|(path, _)| is_compared(path.to_str().unwrap()));
    compared
        .map(|(path, content)| format!("{} {content}", path.display()).replace(world.root.to_str().unwrap(), ""))
        .collect()
}

#[test]
fn two_homes_hold_the_same_files_though_the_source_has_moved_on() {
    let lead = lead();
    lead.hosted("extra").released("1.0.0");
    lead.pack("add github:acme/extra").ok();
    lead.pack("remove extra").ok();
    let list = "[packs.demo]\nsource = \"github:acme/demo\"\nversion = \"^1\"\nagents = [\"claude\", \"codex\"]\n";
    assert!(lead.read("packs.toml").contains(list), "{}", lead.read("packs.toml"));
    let commit = lead.git(&lead.repository("demo"), "rev-parse HEAD");
    let both = lead.read("packs.toml") + &lead.read("packs.lock");
    assert!([&*commit, &lead.fingerprint("publisher"), "south"].iter().all(|fact| both.contains(fact)), "{both}");
    assert!(["canary", "extra", lead.root.to_str().unwrap()].iter().all(|text| !both.contains(text)), "{both}");

    demo(&lead).file("skills/demo/new.md", "New.").released("1.1.0");
    lead.git(&lead.repository("demo"), &format!("tag -f v1.0.0 {commit}"));
    let teammate = joined(&lead);
    assert!(held(&lead).iter().any(|line| line.contains("/store/")));
    assert_eq!(held(&teammate).symmetric_difference(&held(&lead)).collect::<Vec<_>>(), [""; 0]);
    assert_eq!(tell(&teammate, "demo"), "token=canary-2 args=<south> keys=");

    std::fs::rename(lead.path("@/hub"), lead.path("@/gone")).unwrap();
    let outside_the_cache =
        || Vec::from_iter(teammate.whole_snapshot().into_iter().filter(|(path, _)| !path.starts_with("home/.cache")));
    let before = outside_the_cache();
    (0..3).for_each(|_| _ = teammate.pack("install").ok());
    assert!(outside_the_cache() == before);
    assert_eq!(teammate.session("codex").commands("SessionStart").len(), 1);
}

#[test]
fn a_fresh_clone_shows_publishers_and_commands_and_asks_once() {
    let lead = lead();
    lead.hosted("loose").stdio_server("loose").tagged();
    lead.pack(&format!("add github:acme/loose --allow-unsigned {SAVE}")).ok();
    let teammate = lead.teammate();
    let before = teammate.snapshot();
    let install = || teammate.pack("install").env("AGENT_PACK_SECRET_DEMO__TOKEN", "canary-2");
    install().args(["--yes"]).refused("unknown-publisher");
    install().in_terminal().answer("Install them?", "n").exits(1);
    teammate.assert_unchanged(&before);
    let screen = install().in_terminal().answer("Install them?", "y").exits(0);
    let asked = screen.split("Install them?").next().unwrap();
    assert!(
        [&*lead.fingerprint("publisher"), "not signed", "bin/demo server", "hooks/start", "region = south"]
            .iter()
            .all(|shown| asked.contains(shown)),
        "{asked}"
    );
    assert!(teammate.session("claude").start().context.contains("Started."));
    assert_eq!(teammate.in_use(), ["demo 1.0.0", "loose 1.0.0"]);
}

#[test]
fn locked_fails_and_changes_nothing() {
    let lead = lead();
    let teammate = lead.teammate();
    teammate.pack("trust add acme").args([lead.path("@/keys/publisher.pub")]).ok();
    let before = teammate.snapshot();
    let install =
        |flags: &str| teammate.pack(&format!("install --locked {flags}")).env("AGENT_PACK_SECRET_DEMO__TOKEN", "x");
    install("").refused("not-approved");
    teammate.pack("install --locked --yes").fails().says("AGENT_PACK_SECRET_DEMO__TOKEN");
    let list = teammate.read("packs.toml");
    teammate.write("packs.toml", list.replace("^1", "^2"));
    install("--yes").refused("lock-outdated");
    teammate.write("packs.toml", list);
    demo(&lead).file("skills/demo/planted.md", "Planted.").released("1.0.0");
    install("--yes").refused("digest-mismatch");
    teammate.pack("install --yes").refused("digest-mismatch");
    teammate.assert_unchanged(&before);
}

#[test]
fn an_option_that_the_list_changes_needs_consent() {
    let lead = lead();
    let teammate = joined(&lead);
    teammate.write("packs.toml", teammate.read("packs.toml").replace("south", "elsewhere"));
    teammate.pack("install --locked").refused("not-approved").says("region = elsewhere");
    teammate.pack("install").ok().says("needs your approval");
    assert!(tell(&teammate, "demo").contains("<south>"));
    teammate.pack("install").in_terminal().wait_for("region = elsewhere").answer("Install them?", "y").exits(0);
    assert!(tell(&teammate, "demo").contains("<elsewhere>"));
}

#[test]
fn a_teammates_update_and_removal_take_effect_at_the_next_install() {
    let lead = lead();
    lead.hosted("other").released("1.0.0");
    lead.pack(&format!("add github:acme/other {SAVE}")).ok();
    let teammate = joined(&lead);
    teammate.pack("add starter").ok();
    lead.write("packs.toml", lead.read("packs.toml") + "# Reviewed in spring.\n");
    lead.hosted("other").released("1.1.0");
    lead.pack("update other").ok();
    std::fs::remove_dir_all(lead.path(".claude/skills/demo")).unwrap();
    lead.pack("doctor").fails().says("missing");
    lead.pack("remove demo").ok();
    assert!(!(lead.read("packs.toml") + &lead.read("packs.lock")).contains("demo"));
    assert!(lead.read("packs.toml").contains("# Reviewed in spring."));
    lead.pack("install").ok();
    assert_eq!(lead.in_use(), ["other 1.1.0"]);
    teammate.pull(&lead);
    teammate.pack("audit").fails().says("demo is no longer in packs.toml");
    teammate.pack("install --locked").ok();
    assert!(matches!(&teammate.in_use()[..], [other, own] if other == "other 1.1.0" && own.starts_with("starter")));
    assert!(!teammate.has(".claude/skills/demo"));
}

#[test]
fn an_update_is_locked_only_once_it_is_approved() {
    let lead = lead();
    let lock = lead.read("packs.lock");
    lead.hosted("demo").stdio_server("other").released("1.1.0");
    lead.pack("update --dry-run").ok().says("would wait");
    lead.pack("update").ok().says("waits for your review");
    assert_eq!(lead.read("packs.lock"), lock);
    lead.pack("use demo --yes").ok().says("Updated packs.lock");
    assert_eq!(joined(&lead).in_use(), ["demo 1.1.0"]);

    lead.pack("add starter --global").ok();
    lead.pack("update").ok().says("`--global` updates those");
}

#[test]
fn a_clone_is_told_to_install_and_uninstalling_leaves_the_teams_files() {
    let world = World::new();
    world
        .hosted("demo")
        .set("options", json!({ "region": {} }))
        .server("demo", json!({ "command": "cat", "args": ["${options.region}"] }))
        .released("1.0.0");
    world.pack(&format!("add github:acme/demo --option region=south {SAVE}")).ok();
    world.commit(&world.project);
    world.pack("remove --all --everywhere").ok();
    assert_eq!(world.git(&world.project, "status --porcelain"), "");

    world.pack("list").ok().says("not installed here: demo; run `pack install`");
    world.pack("doctor").fails().says("not installed here: demo");
    world.pack("install").fails().says("add `--yes`").never_says("--option");
    world.pack("install --yes").ok();
    world.pack("list").ok().never_says("pack install");
}

#[test]
fn eight_saves_at_once_are_all_listed_and_a_merge_conflict_is_resolved() {
    let world = World::new();
    let names: Vec<_> = (0..8).map(|number| format!("p{number}")).collect();
    names.iter().for_each(|name| _ = world.source_at(&format!("packs/{name}"), name).skill(name).signed());
    let save = |name: &String| world.pack(&format!("add ./packs/{name} {SAVE}")).ok();
    std::thread::scope(|scope| names.iter().for_each(|name| _ = scope.spawn(|| save(name))));
    let lock = world.read("packs.lock");
    let tables =
        |text: &str| text.lines().filter(|line| line.starts_with("[packs.")).map(str::to_owned).collect::<Vec<_>>();
    assert_eq!(tables(&lock), names.iter().map(|name| format!("[packs.{name}]")).collect::<Vec<_>>());
    assert_eq!(tables(&world.read("packs.toml")).len(), 8);
    world.pack("doctor").ok();
    world.write(
        "packs.lock",
        lock.replace("[packs.p6]", "<<<<<<< ours\n[packs.p6]").replace("[packs.p7]", "=======\n[packs.p7]")
            + ">>>>>>> theirs\n",
    );
    world.pack("install --locked").refused("lock-outdated").says("merge conflict");
    world.pack("install").ok();
    assert_eq!(world.read("packs.lock"), lock);
}

#[test]
fn a_pinned_commit_and_converted_line_ends_restore_and_a_second_worktree_follows() {
    let lead = World::new();
    let source = lead.hosted("demo").stdio_server("demo").signed();
    let commit = lead.commit(&source.path());
    source.released("2.0.0");
    lead.pack(&format!("add github:acme/demo#{commit} {SAVE}")).ok();
    let teammate = lead.teammate();
    teammate.git(&teammate.project, "config --global core.autocrlf true");
    for file in ["packs.toml", "packs.lock"] {
        teammate.write(file, format!("\u{feff}{}", lead.read(file).replace('\n', "\r\n")));
    }
    teammate.pack(&format!("install --locked --yes --trust {}", lead.fingerprint("publisher"))).ok();
    assert_eq!(teammate.pack("list").json()["packs"][0]["digest"], lead.pack("list").json()["packs"][0]["digest"]);
    lead.git(&lead.project, "worktree add -q ../second");
    lead.pack("install --locked").at(lead.path("../second")).ok();
    assert!(lead.has("../second/.claude/skills/demo/SKILL.md"));
}

#[test]
fn a_faulty_list_is_refused_with_its_line() {
    let world = World::new();
    let faults = [
        ("[packs.a]\nsource = \"starter\"\nsecrets = 1\n", "packs.toml:3"),
        ("\n[packs.a]\nsource = \"starter\"\nversion = \"soon\"\n", "packs.toml:2"),
        ("[packs.a\n", "packs.toml:1"),
    ];
    for (list, place) in faults {
        world.write("packs.toml", list);
        world.pack("install").refused("malformed-config").says(place);
        world.pack("add starter --save").fails().says(place);
        assert_eq!((world.read("packs.toml"), world.in_use()), (list.to_owned(), vec![]));
    }
    world.write("packs.toml", "[packs.starter]\nsource = \"starter\"\n");
    world.pack("install").ok();
    assert!(world.read("packs.lock").contains("signer = \"built-in\""));
}

#[test]
fn the_recipes_for_ci_and_devcontainers_work() {
    let page = std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/docs/teams.md")).unwrap();
    let block =
        |heading: &str| page.split(heading).nth(1).unwrap().split("```").nth(1).unwrap().split_once('\n').unwrap().1;
    let container: Value = serde_json::from_str(block("## In a devcontainer")).unwrap();
    let lead = lead();
    for script in [block("## In CI"), container["postCreateCommand"].as_str().unwrap()] {
        let machine = lead.teammate();
        machine.link("@/bin/pack", PACK);
        let run = Run::new(machine.command("sh")).args(["-ec", script]).env("PUBLISHER", lead.fingerprint("publisher"));
        run.env("AGENT_PACK_SECRET_DEMO__TOKEN", "canary-2").ok();
        assert_eq!(tell(&machine, "demo"), "token=canary-2 args=<south> keys=");
    }
}

#[test]
fn an_install_puts_back_whatever_was_lost_since_the_last() {
    const IDLE: &str = "No wiring had to change: 1 pack in use.";
    let mut world = lead();
    world.env.remove("AGENT_PACK_SECRET_DEMO__TOKEN");
    world.set_policy("");
    let remove = |path: &str| _ = Run::new(world.command("rm")).args(["-r"]).args([world.path(path)]).ok();
    let rewrite = |path: &str| _ = world.write(path, world.read(path));
    let lost = [
        ".claude/skills/demo/SKILL.md",
        ".codex/config.toml",
        "~/.claude/skills/pack-hooks",
        &format!("{DATA}/active"),
    ];
    for path in lost {
        world.pack("install").ok().says(IDLE);
        remove(path);
        world.pack("install").ok().never_says(IDLE);
        assert!(world.path(path).exists(), "{path}");
    }
    let harmless: [(&str, &dyn Fn()); 8] = [
        ("the user's config", &|| rewrite("~/.claude.json")),
        ("the list", &|| rewrite("packs.toml")),
        ("the lock", &|| rewrite("packs.lock")),
        ("the policy", &|| rewrite("@/policy.toml")),
        ("our config", &|| _ = world.write("~/.config/agent-pack/config.toml", "")),
        ("another skill", &|| _ = world.write(".claude/skills/mine/SKILL.md", skill("mine"))),
        ("the state", &|| _ = world.pack("trust add other @/keys/publisher.pub").ok()),
        ("git's index", &|| _ = world.git(&world.project, "add packs.toml")),
    ];
    for (what, change) in harmless {
        change();
        assert!(world.pack("install").ok().stdout.contains(IDLE), "{what}");
    }
    world.pack("audit").ok();
}

#[test]
fn a_branch_without_the_list_costs_no_secret_and_no_pack_of_ones_own() {
    let mut world = lead();
    world.env.remove("AGENT_PACK_SECRET_DEMO__TOKEN");
    world.pack("add starter").ok();
    let files = [world.read("packs.toml") + "[packs.starter]\nsource = \"starter\"\n", world.read("packs.lock")];
    let check_out =
        || ["packs.toml", "packs.lock"].iter().zip(&files).for_each(|(file, text)| _ = world.write(file, text));
    check_out();
    world.pack("install").ok();
    ["packs.toml", "packs.lock"].iter().for_each(|file| std::fs::remove_file(world.path(file)).unwrap());
    world.pack("install").ok().says("demo stays stored");
    assert!(matches!(&world.in_use()[..], [own] if own.starts_with("starter")));
    check_out();
    world.pack("install --yes").ok();
    assert_eq!(tell(&world, "demo"), "token=canary-1 args=<south> keys=");
}
