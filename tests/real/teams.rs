//! A repository's files beside global guards, and worktrees on different locks, in the real agents.

use super::{add_remote, drive, for_each_agent, world_with_tools};
use crate::cli::sharing::worktrees::two_branches;
use crate::support::*;

fn a_clone_is_told_to_install_and_cannot_disarm_the_global_guards(agent: &str) {
    let world = world_with_tools();
    add_remote(&world);
    world.pack(&format!("add guardrails --global --yes --agent {agent}")).ok();
    world.write("packs.toml", "[packs.guardrails]\nsource = \"starter\"\n");
    let install = format!("shell:'{PACK}' install");
    let transcript =
        drive(&world, agent, &world.project, &[&install, "shell:git push --force origin HEAD:refs/heads/forced"]);
    assert!(transcript.seen.contains("not installed here: guardrails. The user can run `pack install`."));
    let results = &transcript.results;
    assert!(results[0].contains("name guardrails is taken") && results[1].contains("no-force-push"), "{results:?}");
    assert_eq!(world.git(&world.path("@/remote.git"), "branch --list"), "");
}
for_each_agent!(a_clone_is_told_to_install_and_cannot_disarm_the_global_guards);

fn each_worktree_runs_its_own_lock(agent: &str) {
    let world = world_with_tools();
    two_branches(&world, agent);
    world.git(&world.project, "worktree add -q ../old old");
    let old = world.project.with_file_name("old");
    world.pack("install").at(&old).ok();
    for (folder, version, other) in [(&old, "1.0.0", "1.1.0"), (&world.project, "1.1.0", "1.0.0")] {
        let transcript = drive(&world, agent, folder, &["mcp:tell:{}", &format!("shell:v{version}")]);
        // Codex shows the model a skill's path, and not its description.
        let skill = if agent == "codex" {
            std::fs::read_to_string(folder.join(".agents/skills/acme/SKILL.md")).unwrap()
        } else {
            String::new()
        };
        let seen = transcript.seen + &skill;
        let shows = |version: &str| ["Hook", "Skill"].map(|part| seen.contains(&format!("{part} of {version}.")));
        assert_eq!([shows(version), shows(other)], [[true; 2], [false; 2]], "{version}");
        let results = &transcript.results;
        assert!(results[0].contains(version) && results[1].contains(&format!("no-v{version}")), "{results:?}");
    }
}
for_each_agent!(each_worktree_runs_its_own_lock);

fn a_new_worktree_has_what_its_notice_says(agent: &str) {
    let world = world_with_tools();
    two_branches(&world, agent);
    world.git(&world.project, "worktree add -q ../new");
    let transcript = drive(&world, agent, &world.project.with_file_name("new"), &[]);
    let has = [transcript.seen.contains("Skill of 1.1.0."), transcript.tools.iter().any(|tool| tool.contains("acme"))];
    let is_told = transcript.seen.contains("lacks the skills and servers of acme");
    assert!(transcript.seen.contains("Hook of 1.1.0."));
    assert_eq!((has, !is_told), ([!is_told; 2], ["claude", "opencode"].contains(&agent)), "{:?}", transcript.tools);
}
for_each_agent!(a_new_worktree_has_what_its_notice_says);

/// These read their servers from a file in the project, which a host and a container share.
mod a_shared_entry_starts_each_homes_own_server {
    crate::real::for_each_agent!(a_shared_entry_starts_each_homes_own_server: codex copilot);
}

fn a_shared_entry_starts_each_homes_own_server(agent: &str) {
    let (host, mut container) = (world_with_tools(), world_with_tools());
    container.project.clone_from(&host.project);
    let server = json!({ "command": "bin/demo server", "env": { "TOKEN": "${secrets.token}" } });
    let source = host.demo().server("demo", server).set("secrets", json!({ "token": {} })).signed();
    let homes = [(&host, "of-the-host"), (&container, "of-the-container")];
    for (world, token) in homes {
        let add = world.pack(&format!("add --yes --agent {agent} --trust {}", host.fingerprint("publisher")));
        add.args([source.path()]).env("AGENT_PACK_SECRET_TOKEN", token).ok();
    }
    for (world, token) in homes {
        let results = drive(world, agent, &host.project, &["mcp:tell:{}"]).results;
        assert!(results[0].contains(token), "{results:?}");
    }
}
