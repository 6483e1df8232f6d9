//! Many commands at once, beside an agent that rewrites its own config.

use std::sync::atomic::{AtomicBool, Ordering};

use crate::support::*;

/// As Claude Code does: under its lock folder, read, write beside the file, and rename.
fn rewrite_as_the_agent(world: &World, key: &str) {
    let lock = world.path("~/.claude.json.lock");
    eventually("the lock is free", || std::fs::create_dir(&lock).is_ok());
    let mut config = world.read_json("~/.claude.json");
    config["agent"][key] = json!(true);
    std::fs::rename(world.write("~/.claude.json.tmp", format!("{config:#}")), world.path("~/.claude.json")).unwrap();
    std::fs::remove_dir(lock).unwrap();
}

#[test]
fn sixteen_adds_and_removes_over_four_projects_lose_no_entry() {
    let world = World::new();
    world.write("~/.claude.json", r#"{"mcpServers":{"mine":{"command":"x"}}}"#);
    let packs = ["old1", "old2", "new1", "new2"];
    packs.iter().for_each(|name| _ = world.source(name).skill(name).stdio_server(name).signed());
    let projects: Vec<_> = (0..4).map(|number| world.path(&format!("@/project{number}"))).collect();
    for project in &projects {
        world.git(&world.root, &format!("init -q {}", project.display()));
        world.pack("add @/old1 @/old2 --yes --agent claude,codex").at(project).ok();
    }

    let (is_over, world) = (&AtomicBool::new(false), &world);
    let rewrites = std::thread::scope(|scope| {
        let agent = scope.spawn(|| {
            let rounds = (0..).take_while(|_| !is_over.load(Ordering::SeqCst));
            rounds
                .inspect(|round| {
                    rewrite_as_the_agent(world, &format!("key{round}"));
                    std::thread::sleep(std::time::Duration::from_millis(3));
                })
                .count()
        });
        let words = [
            "remove old1",
            "add @/new1 --yes --agent claude,codex",
            "remove old2",
            "add @/new2 --yes --agent claude,codex",
        ];
        let all = projects
            .iter()
            .flat_map(|project| words.map(|words| scope.spawn(move || world.pack(words).at(project).run())));
        let ended: Vec<_> = all.collect::<Vec<_>>().into_iter().map(|command| command.join()).collect();
        is_over.store(true, Ordering::SeqCst);
        assert!(ended.iter().all(|ended| ended.as_ref().is_ok_and(|ended| ended.code == Some(0))), "{ended:#?}");
        agent.join().unwrap()
    });

    let config = world.read_json("~/.claude.json");
    assert!(
        rewrites > 16
            && config["agent"].as_object().unwrap().len() == rewrites
            && config["mcpServers"]["mine"].is_object()
    );
    for project in &projects {
        let mut servers: Vec<_> =
            config["projects"][project.to_str().unwrap()]["mcpServers"].as_object().unwrap().keys().collect();
        servers.sort();
        assert_eq!(servers, ["new1", "new2"]);
        assert_eq!(project.join(".agents/skills").read_dir().unwrap().count(), 2);
        world.pack("doctor").at(project).ok();
    }
    assert_eq!(world.path(&format!("{DATA}/store")).read_dir().unwrap().count(), 2);
}
