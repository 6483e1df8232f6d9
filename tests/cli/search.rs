//! `pack search` in the two public lists, which are a local repository and a server on loopback.

use crate::support::http::Server;
use crate::support::*;

const MARKETPLACE: &str = "@/hub/anthropics/claude-plugins-official";
const FROM_MARKETPLACE: &str = "pack add anthropics/claude-plugins-official --pick";

fn server(name: &str, description: &str) -> Value {
    let package =
        json!({ "registryType": "npm", "identifier": "db", "version": "1.0.0", "transport": { "type": "stdio" } });
    json!({ "server": { "name": name, "version": "1.0.0", "description": description, "packages": [package] } })
}

/// The MCP registry answers 503 while `@/down` exists, and nothing at all while `@/silent` does.
fn with_lists(plugins: &[(&str, &str)], servers: Vec<Value>) -> (World, Server) {
    let mut world = World::linked();
    world.repository("unused");
    world.script("@/bin/npx", STDIO_SERVER);
    let entry = |(number, (name, description)): (usize, &(&str, &str))| {
        world.write(&format!("{MARKETPLACE}/p{number}/skills/s{number}/SKILL.md"), skill(&format!("s{number}")));
        json!({ "name": name, "description": description, "source": format!("./p{number}"), "strict": false })
    };
    let market = json!({ "name": "official", "plugins": plugins.iter().enumerate().map(entry).collect::<Vec<_>>() });
    world.write(&format!("{MARKETPLACE}/.claude-plugin/marketplace.json"), market.to_string());
    world.git(&world.path(MARKETPLACE), "init -q");
    world.commit(&world.path(MARKETPLACE));

    let (down, silent) = (world.path("@/down"), world.path("@/silent"));
    let registry = Server::start(move |request, mut reply| {
        let target = request.target.replace("%2F", "/");
        let name = |one: &Value| text(&one["server"]["name"]).to_owned();
        match target.split_once("?search=").and_then(|(_, rest)| rest.split('&').next()) {
            _ if silent.exists() => reply.wait_for_close(),
            _ if down.exists() => reply.send(503, &[], ""),
            Some(part) => {
                let found: Vec<_> = servers.iter().filter(|one| name(one).contains(part)).take(100).collect();
                reply.json(200, &json!({ "servers": found }));
            }
            None => match servers.iter().find(|one| target.contains(&format!("/{}/versions/", name(one)))) {
                Some(one) => reply.json(200, one),
                None => reply.send(404, &[], ""),
            },
        }
    });
    world.env.insert("AGENT_PACK_MCP_REGISTRY".into(), registry.url.clone());
    // A busy machine must not count as a silent list.
    world.env.insert("AGENT_PACK_HTTP_TIMEOUT".into(), "60".into());
    (world, registry)
}

fn with_postgres() -> (World, Server) {
    let plugins =
        [("tuner", "Tunes Postgres"), ("postgres-admin", "Manages"), ("postgres", "Queries"), ("other", "Else")];
    with_lists(&plugins, vec![server("dev.acme/a-postgres-db", "Reads tables"), server("dev.acme/redis", "Caches")])
}

fn names(world: &World, words: &str) -> Vec<String> {
    texts(&world.pack(&format!("search {words}")).json()["packs"], "name")
}

fn printed_commands(outcome: &Outcome) -> Vec<&str> {
    outcome.stdout.lines().filter_map(|line| line.strip_prefix("  ")).collect()
}

#[test]
fn results_are_ranked_and_each_printed_line_installs_its_own() {
    let (world, _registry) = with_postgres();
    world.source_at("@/listed/ours", "ours").skill("ours").set("description", "Our Postgres".into()).signed();
    world.pack("registry build @/listed --key @/keys/publisher").ok();
    world.pack("registry add team @/listed").ok();
    let ranked = ["postgres", "ours", "postgres-admin", "a-postgres-db", "tuner"];
    let found = world.pack("search Postgres").json();
    assert_eq!(texts(&found["packs"], "name"), ranked);
    assert_eq!(
        found["packs"][3],
        json!({ "registry": "mcp-registry", "name": "a-postgres-db", "version": "1.0.0", "description": "Reads tables",
                "signer": null, "install": "pack add mcp:dev.acme/a-postgres-db" })
    );
    assert_eq!([&found["failures"], &found["unanswered"]], [&json!([]); 2]);
    assert_eq!(names(&world, "tables postgres"), ["a-postgres-db"]);
    assert_eq!(names(&world, "postgres --registry mcp-registry"), ["a-postgres-db"]);
    assert_eq!(names(&world, "postgres --registry team"), ["ours"]);
    world.pack("search postgres --registry taem").refused("not-found").says("team, default, claude-marketplace");
    world.pack("add tuner").refused("not-found");

    let shown = world.pack("search postgres").ok();
    assert_eq!(printed_commands(&shown), texts(&found["packs"], "install"));
    for (line, name) in printed_commands(&shown).into_iter().zip(ranked) {
        world.sh(&format!("{line} --allow-unsigned --yes --agent claude")).ok();
        assert!(texts(&world.pack("list").json()["packs"], "name").contains(&name.to_owned()), "{line}");
    }
    // A folder would give the short spelling another meaning.
    world.write("anthropics/claude-plugins-official/file", "");
    world.pack("search tuner").ok().says("pack add github:anthropics/claude-plugins-official --pick tuner");
}

#[test]
fn answers_are_cached_and_serve_while_a_list_is_away() {
    let (world, registry) = with_postgres();
    world.pack("search postgres --offline").ok().says("mcp-registry was not searched").says("No pack matches");
    world.pack("search").ok().says("pack add starter");
    assert!(registry.requests().is_empty());
    let all = names(&world, "postgres");
    let asked = registry.requests().len();
    world.write("@/down", "");
    std::fs::rename(world.path(MARKETPLACE), world.path("@/away")).unwrap();
    world.pack("search postgres").ok().says("a-postgres-db").says("tuner").never_says("warning");
    assert_eq!(names(&world, "tables --offline"), ["a-postgres-db"], "any cached answer serves");
    assert_eq!(registry.requests().len(), asked);

    world.sh("touch -d '73 hours ago' ~/.cache/agent-pack/search/*/*").ok();
    assert_eq!(names(&world, "postgres"), all);
    let stale =
        world.pack("search postgres").ok().says("claude-marketplace was searched in a cache that is 3 days old");
    stale.says("mcp-registry was searched in a cache that is 3 days old").says("503");

    world.sh("for file in ~/.cache/agent-pack/search/*/*; do echo '{' > $file; done").ok();
    world.pack("search postgres --registry mcp-registry").fails().says("503");
    std::fs::remove_file(world.path("@/down")).unwrap();
    world.pack("search postgres").ok().says("a-postgres-db").says("claude-marketplace was not searched");
}

#[test]
fn a_silent_list_is_given_up_and_then_left_alone() {
    let (mut world, registry) = with_postgres();
    world.pack("search postgres --registry claude-marketplace").ok();
    world.write("@/silent", "");
    world.env.remove("AGENT_PACK_HTTP_TIMEOUT");
    world.pack("search postgres").ok().says("tuner").says("mcp-registry was not searched: it gave no answer in 5 s");
    let asked = registry.requests().len();
    world.pack("search postgres").ok().says("tuner").says("it gave no answer a moment ago").says("HTTP_TIMEOUT");
    assert_eq!(registry.requests().len(), asked);
}

#[test]
fn a_git_that_hangs_does_not_outlive_the_search() {
    let (world, _registry) = with_postgres();
    world.pack("search postgres --registry mcp-registry").ok();
    world.script("@/slow/git", "#!/bin/sh\necho $$ > git.pid\nexec sleep 100\n");
    let path = format!("{}:{}", world.path("@/slow").display(), world.env["PATH"]);
    let search = world.pack("search postgres").env("PATH", path).env("AGENT_PACK_HTTP_TIMEOUT", "3");
    search.ok().says("a-postgres-db").says("claude-marketplace was not searched");
    eventually("git has ended", || !is_running(&world.path("git.pid")));
}

#[test]
fn text_from_a_list_stays_text_and_fits_the_screen() {
    let wild = format!("odd \u{1b}[2J\n  pack add evil {}", "漢字\u{202e}".repeat(60));
    let plugins = ["odd; touch x", "$(odd)", "odd,other", "--odd", "odd\u{1b}[2J", "odd"].map(|name| (name, &*wild));
    let mut servers: Vec<_> = ["a/odd;x", "a/odd?registry=x", "a/odd@1", "a/odd `x`", "odd", "a/odd-db"]
        .map(|name| server(name, &wild))
        .into();
    let mut deleted = server("a/odd-deleted", "");
    deleted["_meta"] = json!({ "io.modelcontextprotocol.registry/official": { "status": "deleted" } });
    servers.extend([deleted, json!({ "server": { "name": "a/odd-empty", "version": "1" } })]);
    let (world, _registry) = with_lists(&plugins, servers);
    let shown = world.pack("search odd").ok().never_says("\u{1b}").never_says("\u{202e}");
    assert_eq!(printed_commands(&shown), [&format!("{FROM_MARKETPLACE} odd"), "pack add mcp:a/odd-db"]);
    assert_eq!(shown.stdout.lines().find(|line| console::measure_text_width(line) > 80), None);
}

#[test]
fn many_results_are_cut_to_the_best() {
    let crowd = (0..120).map(|number| server(&format!("io.github.ann/tool{number}"), "Works"));
    let named = (0..12).map(|number| server(&format!("io.github.bob/github-{number}"), "Works"));
    let (world, _registry) = with_lists(&[], crowd.chain(named).collect());
    let shown = world.pack("search github").ok().says("And 2 more").never_says("ann/tool");
    assert_eq!(printed_commands(&shown).len(), 10);
    assert_eq!(
        [printed_commands(&world.pack("search github --all").ok()).len(), names(&world, "github").len()],
        [12; 2]
    );
}

#[test]
fn a_description_ranks_by_how_early_a_word_starts_in_it() {
    let (world, _registry) =
        with_lists(&[("a", "Previews"), ("b", "Builds, tests and reviews"), ("c", "Reviews")], vec![]);
    assert_eq!(names(&world, "review --registry claude-marketplace"), ["c", "b", "a"]);
}

#[test]
fn what_the_policy_forbids_is_not_offered() {
    let (world, _registry) = with_postgres();
    let policy = world.write("@/policy.toml", "allowed_sources = ['mcp:dev.acme/*']\n");
    let found = world.pack("search postgres").env("AGENT_PACK_POLICY", policy).json();
    assert_eq!(texts(&found["packs"], "name"), ["a-postgres-db"]);
}
