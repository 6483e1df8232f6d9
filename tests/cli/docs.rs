//! The manual: its generated files are current, its links lead somewhere, and its examples run.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::repository::root;
use crate::support::http::Server;
use crate::support::*;

fn pages() -> Vec<(PathBuf, String)> {
    let all =
        root().join("docs").read_dir().unwrap().map(|entry| entry.unwrap().path()).chain([root().join("README.md")]);
    all.filter(|path| path.extension().is_some_and(|ending| ending == "md"))
        .map(|path| (path.clone(), std::fs::read_to_string(path).unwrap()))
        .collect()
}

/// The page's name and the text, of each block in `language`.
fn blocks(language: &str) -> Vec<(String, String)> {
    let of_page = |(path, text): (PathBuf, String)| {
        let name = path.file_stem().unwrap().to_str().unwrap().to_owned();
        let opening = format!("```{language}\n");
        text.split(&opening)
            .skip(1)
            .map(|rest| (name.clone(), rest.split("```").next().unwrap().to_owned()))
            .collect::<Vec<_>>()
    };
    pages().into_iter().flat_map(of_page).collect()
}

/// The commands that a help text lists, under one heading or several.
pub fn listed_commands(help: &str) -> Vec<&str> {
    let sections = help.split("\n\n").filter_map(|section| section.split_once(":\n"));
    let is_other =
        |heading: &str| ["Usage", "Arguments", "Options", "Example"].iter().any(|it| heading.starts_with(it));
    let lines = sections.filter(|(heading, _)| !is_other(heading)).flat_map(|(_, lines)| lines.lines());
    let names = lines.filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
    names.filter(|name| name.starts_with(char::is_alphabetic)).collect()
}

fn command_reference(world: &World, words: &str) -> String {
    let help = world.pack(&format!("{words} -h")).ok().stdout;
    let inner = listed_commands(&help).into_iter().filter(|name| *name != "help");
    let depth = "#".repeat(words.split_whitespace().count().max(1) + 1);
    let help = help.lines().map(str::trim_end).collect::<Vec<_>>().join("\n");
    inner.fold(format!("\n{depth} pack{words}\n\n```text\n{help}\n```\n"), |all, name| {
        all + &command_reference(world, &format!("{words} {name}"))
    })
}

#[test]
fn generated_files_are_current() {
    let world = World::untrusting();
    let heading = "# Commands\n\nThis page is made from `--help`. `pack man DIR` writes the same as man pages.\n";
    let mut generated = BTreeMap::from([
        ("commands.md".to_owned(), heading.to_owned() + &command_reference(&world, "")),
        ("agent-table.md".to_owned(), world.pack("agents --markdown").ok().stdout),
    ]);
    for file in ["pack", "packs", "config", "roster"] {
        generated.insert(format!("{file}.schema.json"), world.pack(&format!("schema {file}")).ok().stdout);
    }
    world.pack("man man").ok();
    let names = |folder: PathBuf| {
        folder.read_dir().into_iter().flatten().map(|entry| format!("man/{}", entry.unwrap().file_name().display()))
    };
    generated.extend(names(world.path("man")).map(|name| (name.clone(), world.read(&name))));

    let headings = generated["commands.md"].lines().filter_map(|line| line.strip_prefix("##")?.split_once(' '));
    let covered: Vec<_> = headings.map(|(_, words)| format!("man/{}.1", words.replace(' ', "-"))).collect();
    let missing: Vec<_> = names(world.path("man")).filter(|page| !covered.contains(page)).collect();
    assert!(missing.is_empty(), "`--help` does not list the commands of {missing:?}");

    let docs = root().join("docs");
    if std::env::var_os("UPDATE_DOCS").is_some() {
        let _ = std::fs::remove_dir_all(docs.join("man"));
        std::fs::create_dir(docs.join("man")).unwrap();
        generated.iter().for_each(|(name, text)| std::fs::write(docs.join(name), text).unwrap());
    }
    let is_stale = |name: &String| std::fs::read_to_string(docs.join(name)).ok().as_ref() != generated.get(name);
    let stale: Vec<_> = generated.keys().cloned().chain(names(docs.join("man"))).filter(is_stale).collect();
    assert!(stale.is_empty(), "{stale:?}: run `UPDATE_DOCS=1 cargo test generated_files`");
}

#[test]
fn the_help_groups_its_commands_and_fits_80_columns() {
    let world = World::untrusting();
    let help = world.pack("--help").ok().says("\nUsing packs:\n  search ").says("\nPublishing:\n").stdout;
    assert_eq!(help.lines().find(|line| line.chars().count() > 80), None);
    assert_eq!(
        [world.pack("-h").ok().stdout, world.pack("help").ok().stdout, world.pack("").exits(2).stderr],
        [&*help; 3]
    );
    world.pack("help add").ok().says("Usage: pack add").never_says("Using packs:");
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let link = regex::Regex::new(r"\]\(([^)#:]*)(?:#([^)]*))?\)").unwrap();
    let anchor = |heading: &str| {
        heading.trim_start_matches(['#', ' ']).to_lowercase().replace(['`', '.', ',', '\''], "").replace(' ', "-")
    };
    let mut links = 0;
    for (page, text) in pages() {
        for found in link.captures_iter(&text) {
            let target = if found[1].is_empty() { page.clone() } else { page.with_file_name(&found[1]) };
            let has_heading = |wanted: regex::Match<'_>| {
                std::fs::read_to_string(&target)
                    .unwrap()
                    .lines()
                    .any(|line| line.starts_with('#') && anchor(line) == wanted.as_str())
            };
            assert!(target.exists() && found.get(2).is_none_or(has_heading), "{}: {}", page.display(), &found[0]);
            links += 1;
        }
    }
    assert!(links > 50);
}

/// Has all that the examples take for granted: the packs, keys, registry and agents that they name.
fn reader() -> (World, Server) {
    let world = World::linked();
    world.script("@/bin/cargo", "#!/bin/sh\n[ \"$1\" != run ] || { shift 2; exec pack \"$@\"; }\n");
    let worker = r#"#!/bin/sh
case ${AGENT_PACK_CREW_ROLE:-} in
"") exec pack task block t001 ;;
classifier) said='{"level":"low","reason":"small"}' ;;
planner) said='{"plan":{"goal":"CSV","acceptance":["x"],"slices":[{"id":"a","title":"A","instructions":"A","files":["a"],"acceptance":[1]}]}}' ;;
plan-reviewer) said='{"verdict":"approve"}' ;;
executor) echo a > a; said='{"status":"done","summary":"A","evidence":[{"criterion":1,"met":true,"evidence":"ls"}]}' ;;
*) said='{"findings":[]}' ;;
esac
said=$(echo "$said" | sed 's/"/\\"/g')
printf '{"type":"result","result":"%s"}\n{"type":"item.completed","item":{"text":"%s"}}\n' "$said" "$said"
"#;
    ["@/bin/claude", "@/bin/codex"].iter().for_each(|agent| _ = world.script(agent, worker));
    world.repository("product");
    let acme =
        |folder| world.source_at(folder, "acme").skill("acme").set("options", json!({ "region": { "default": "us" } }));
    let with_token =
        acme("@/hub/acme/product/pack").stdio_server("acme").set("secrets", json!({ "token": { "title": "Token" } }));
    with_token.server("acme", json!({ "command": "bin/demo server", "env": { "TOKEN": "${secrets.token}" } })).signed();
    acme("@/hub/acme/product").released("1.0.0");
    world.hosted("kit").released("1.0.0");
    for (repository, entry) in [
        ("obra/superpowers", ""),
        ("anthropics/skills", "document-skills"),
        ("anthropics/claude-plugins-official", "code-review"),
    ] {
        let folder = format!("@/hub/{repository}");
        let name = repository.replace('/', "-");
        world.write(
            &format!("{folder}/skills/{name}/SKILL.md"),
            format!("---\nname: {name}\ndescription: A skill.\n---\nBody\n"),
        );
        let market = json!({ "name": name, "plugins": [{ "name": entry, "source": "./", "strict": false }] });
        (!entry.is_empty())
            .then(|| world.write(&format!("{folder}/.claude-plugin/marketplace.json"), market.to_string()));
        (entry.is_empty())
            .then(|| world.write(&format!("{folder}/.claude-plugin/plugin.json"), r#"{"name": "superpowers"}"#));
        world.git(&world.path(&folder), "init -q");
        world.commit(&world.path(&folder));
    }
    world.sh("mkdir -p ~/.ssh ../../site; for to in ~/.ssh/id_ed25519 org-key team acme; do cp ../../keys/publisher.pub $to.pub; done").ok();
    world.sh("cp ../../keys/publisher ~/.ssh/id_ed25519; cp ../../keys/publisher org-key; git add -A; git commit -qm start").ok();
    world.pack("build @/hub/acme/product --key @/keys/publisher --out @/site/acme.pack").ok();
    world.pack("registry build @/site --key @/keys/publisher").ok();
    let server = world.serve("@/site");
    (world, server)
}

/// What a reader would have done before a block that starts with these words.
const BEFORE: &[(&str, &str)] = &[
    (
        "pack adopt",
        r#"printf '{"mcpServers": {"db": {"command": "%s"}}}' "$HOME/../hub/acme/product/pack/bin/demo server" > ~/.claude.json"#,
    ),
    (
        "pack list --outdated",
        "pack add github:acme/product; cd ../../hub/acme/product; sed -i s/1.0.0/1.1.0/ pack.json; pack sign --key ~/.ssh/id_ed25519; git commit -qam 1.1",
    ),
    ("pack secret set", "pack add github:acme/product/pack --yes"),
    ("export AGENT_PACK_KEYRING", "pack add github:acme/product --save"),
    ("pack sign ./their-pack", "pack new their-pack; pack keygen --out theirs; pack sign their-pack --key theirs"),
    (
        "cd my-plugin",
        r#"git init -q my-plugin; cd my-plugin; mkdir .claude-plugin commands; echo Hi > commands/hi.md; echo '{"name": "mine", "version": "1.0.0"}' > .claude-plugin/plugin.json"#,
    ),
    ("pack export", "pack new acme; pack add starter"),
    ("pack remove", "pack add starter"),
];

#[test]
fn every_shell_example_runs() {
    let examples = blocks("sh");
    assert!(examples.len() > 15);
    // The real suite runs the one that needs OpenSSH.
    for (page, script) in examples.into_iter().filter(|(_, script)| !script.contains("ssh-keygen")) {
        let (mut world, registry) = reader();
        world.env.extend([
            ("PUBLISHER".into(), world.fingerprint("publisher")),
            ("AGENT_PACK_SECRET_ACME__TOKEN".into(), "a-token".into()),
        ]);
        BEFORE
            .iter()
            .filter(|(opening, _)| script.starts_with(opening))
            .for_each(|(_, before)| _ = world.sh(before).ok());
        let script = script.replace("https://packs.acme.example", &registry.url).replace("SHA256:…", "$PUBLISHER");
        let script = script.replace("https://mcp.acme.example", &Server::start(mcp_server::serve).url);
        // Saying yes ticks nothing in a list.
        let script = script.replace("pack adopt  ", "pack adopt --yes");
        println!("{page}:\n{script}");
        world.sh(&script).in_terminal().agreeing().exits(0);
    }
}

#[test]
fn the_readme_shows_what_is_printed() {
    let world = World::linked();
    let (_, shown) = blocks("text").into_iter().find(|(page, _)| page == "README").unwrap();
    let (command, output) = shown.strip_prefix("$ ").unwrap().split_once('\n').unwrap();
    let hello = root().join("examples/hello");
    world
        .sh(&format!(
            "pack keygen --out ~/key; pack trust add me ~/key.pub; pack build '{}' --key ~/key --out hello.pack",
            hello.display()
        ))
        .ok();
    let any_key = |text: &str| regex::Regex::new(r"SHA256:[\w+/]+").unwrap().replace(text, "KEY").into_owned();
    assert_eq!(any_key(&world.sh(&format!("{command} 2>&1")).ok().stdout), any_key(output));
}

#[test]
fn every_example_of_a_file_is_accepted() {
    let examples = [blocks("toml"), blocks("json"), blocks("yaml")].concat();
    assert!(examples.len() > 15);
    for (page, text) in examples {
        let (world, _) = reader();
        let key = world.read("@/keys/publisher.pub");
        let text = text.replace("ssh-ed25519 AAAA…", key.trim()).replace("SHA256:…", &world.fingerprint("other"));
        let (config, manifest) = ("~/.config/agent-pack/config.toml", "acme/pack.json");
        world.sh("pack new acme").ok();
        let (path, text, script) = match (&*page, text.starts_with(['{', '"'])) {
            ("hooks" | "crew" | "sandbox" | "security" | "exceptions", false) => (config, text, "pack agents"),
            ("adding-an-agent", _) => {
                // A later example shows only the part that it is about.
                let start = if text.starts_with("id =") { "" } else { "id = \"acme-code\"\nname = \"Acme Code\"\n" };
                let text = format!("{start}{text}");
                ("~/.config/agent-pack/adapters/acme-code.toml", text, "pack add starter --agent acme-code")
            }
            ("teams", false) => ("packs.toml", text, "pack install --yes"),
            ("registries", _) => {
                ["1.2.1", "1.3.0"]
                    .iter()
                    .for_each(|version| _ = world.source_at("@/hub/acme/product", "acme").released(version));
                ("site/registry.toml", text, "pack registry build site --key org-key")
            }
            ("policy", _) => ("policy.toml", text, "AGENT_PACK_POLICY=policy.toml pack add starter"),
            ("manifests", _) => ("m.yaml", text, "pack plan init --manifest ./m.yaml --input version=1"),
            // `sharing::teams` runs the devcontainer's command.
            ("teams", true) => continue,
            ("reflexes", _) => {
                world.write("acme/rules.toml", text);
                let reflexes = json!([{ "name": "rules", "source": "rules.toml" }]);
                let options = json!({ "careful": { "default": "true" } });
                (
                    manifest,
                    json!({ "name": "acme", "version": "1.0.0", "options": options, "reflexes": reflexes }).to_string(),
                    "pack check acme",
                )
            }
            ("writing" | "hooks" | "plugins", true) => {
                let mut whole: Value =
                    serde_json::from_str(&if text.starts_with('{') { text } else { format!("{{{text}}}") }).unwrap();
                (whole["name"], whole["version"]) = (json!("acme"), json!("1.0.0"));
                for file in [
                    "AGENTS.md",
                    "agents/reviewer.md",
                    "commands/triage.md",
                    "skills/acme-usage/SKILL.md",
                    "index.mjs",
                    "rules/api.md",
                ] {
                    world.write(
                        &format!("acme/{file}"),
                        "---\nname: acme-usage\ndescription: An example.\n---\nText.\n",
                    );
                }
                world.script("acme/hooks/format.sh", "#!/bin/sh\n");
                world.script("acme/bin/tool", "#!/bin/sh\n");
                (manifest, whole.to_string(), "pack check acme")
            }
            _ => panic!("say here what this block of {page} is:\n{text}"),
        };
        world.write(path, text);
        world.sh(script).ok();
    }
}
