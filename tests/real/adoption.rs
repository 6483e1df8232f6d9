//! `pack adopt` on a home that the agents' own commands and `skills` have filled.

use std::path::PathBuf;

use super::{REAL_AGENTS, drive, world_with_tools};
use crate::support::mcp_server::guarded;
use crate::support::*;

const TOKEN: &str = "canary4711x9Qz7LmW2pR8vT5k";

fn publish(world: &World, name: &str, files: &[(&str, String)]) {
    let repository = world.repository(name);
    files.iter().for_each(|(path, text)| drop(world.write(&format!("@/hub/acme/{name}/{path}"), text)));
    world.commit(&repository);
    world.link(&format!("@/hub/acme/{name}.git"), repository);
}

#[test]
#[ignore = "needs the real agents and skills"]
fn every_agent_then_has_everything_and_undo_restores_every_byte() {
    let (world, (server, _)) = (world_with_tools(), guarded(TOKEN));
    publish(&world, "skills", &[("skills/tidy-up/SKILL.md", skill("tidy-up"))]);
    let market =
        json!({ "name": "market", "owner": { "name": "acme" }, "plugins": [{ "name": "kit", "source": "./kit" }] });
    let plugin = [
        (".claude-plugin/marketplace.json", market.to_string()),
        ("kit/.claude-plugin/plugin.json", json!({ "name": "kit", "version": "1.0.0" }).to_string()),
        ("kit/skills/kit-usage/SKILL.md", skill("kit-usage")),
    ];
    publish(&world, "market", &plugin);
    let lines = [
        format!("claude mcp add -s user -t http web {} -H 'Authorization: Bearer {TOKEN}'", server.url),
        format!("claude mcp add everything -e API_KEY={TOKEN} -s user -- mcp-server-everything stdio"),
        format!("codex mcp add everything --env API_KEY={TOKEN} -- mcp-server-everything stdio"),
        "claude plugin marketplace add https://github.com/acme/market.git && claude plugin install kit@market".into(),
        format!(
            "node22 {:?} add acme/skills -g -y -a claude-code codex",
            tools_folder().join("peers/node_modules/.bin/skills")
        ),
    ];
    for line in lines {
        world.sh(&line).env("DISABLE_TELEMETRY", "1").ok();
    }
    world.pack("doctor").finishes().says("pack adopt").never_says(TOKEN);

    let before = world.snapshot();
    let adopt = || world.pack("adopt --yes").ok().never_says(TOKEN).never_says("left as it is");
    adopt();
    world.pack("adopt --undo").ok();
    world.assert_unchanged(&before);

    adopt();
    // The record for `--undo` is private too. Claude Code's own backups of its config are not ours to change.
    let is_open = |path: &PathBuf| {
        !["agent-pack/secrets.json", "agent-pack/private/", ".claude/backups/"]
            .iter()
            .any(|it| path.to_str().unwrap().contains(it))
    };
    assert_eq!(world.files_holding(TOKEN).into_iter().filter(is_open).collect::<Vec<_>>(), Vec::<PathBuf>::new());
    assert_eq!(world.in_use().len(), 4);
    world.pack("doctor").ok().never_says("pack adopt");
    for agent in REAL_AGENTS {
        let run = drive(&world, agent, &world.project, &["mcp:whoami:{}", "mcp:get-env:{}"]);
        let is_right = |web: &str, local: &str| web.contains("you are the bearer") && local.contains(TOKEN);
        assert!(matches!(&run.results[..], [web, local] if is_right(web, local)), "{agent}: {:?}", run.results);
        for name in ["tidy-up", "kit-usage"] {
            // Codex lists a skill by its file.
            let listed = if agent == "codex" { format!("{name}/SKILL.md") } else { format!("Use for {name} work.") };
            assert_eq!(run.seen.matches(&listed).count(), 1, "{agent}: {name}");
        }
    }

    world.write("@/hub/acme/skills/skills/tidy-up/SKILL.md", skill("tidy-up") + "Do it better.\n");
    world.commit(&world.path("@/hub/acme/skills"));
    world.pack("update tidy-up --global --yes --allow-unsigned").ok();
    assert!(world.read("~/.agents/skills/tidy-up/SKILL.md").contains("Do it better."));
}
