//! Every command example in agent-pack's description, run through the link.

use crate::support::*;

const FIND_EXAMPLES: &str =
    r#"EXAMPLES_DIR="$(agent-pack --help | sed -n 's/^[[:space:]]*Examples[[:space:]][[:space:]]*//p')""#;
const CLAUDE: &str = "name: claude\ncommand: claude\nargs: [\"--print\", \"{prompt}\"]\n";
const MANIFEST: &str = r#"
schemaVersion: 1
name: reviewer-001
instructions: Read first.
inputs:
  scope: { required: true, description: What to look at. }
  severity: { type: enum, values: [low, medium, high], default: medium }
tasks:
  - title: Look at the diff
  - id: deep-review
    title: Look harder
    when: { severity: high }
  - review/security
  - git+https://github.com/example/agent-packs.git//tasks/security-review.yaml#main
  - ./tasks/*.yaml
references:
  - product/api
  - { name: product docs, ref: "git+https://github.com/example/product.git//docs/**/*.md#main" }
  - https://example.com/design-notes.md
  - { name: decisions, ref: "git+https://github.com/example/product.git//adr#main" }
  - ./docs/**/*.md
skills:
  - engineering/fresh-eyes
  - ref: git+https://github.com/example/agent-skills.git//review/fresh-eyes/SKILL.md#v1.0.0
  - ./skills
agents:
  - { name: local-claude, command: claude, args: ["--print", "{prompt}"] }
"#;

/// The files and repositories that the examples name, with git's own config leading GitHub to this machine.
fn furnished() -> World {
    let world = World::linked();
    let skill = "---\nname: fresh-eyes\ndescription: Read it again.\n---\n";
    let catalog = "~/.config/agent-pack";
    for (path, content) in [
        (
            &*format!("{catalog}/manifests/review/code-review.yaml"),
            "name: review\ntasks: [{ title: From the catalog }]\n",
        ),
        (&format!("{catalog}/tasks/review/security.yaml"), "title: Catalog security\n"),
        (
            &format!("{catalog}/references/product/api.yaml"),
            "name: product api\ndescription: The API.\nref: ./docs/api.md\n",
        ),
        (&format!("{catalog}/skills/engineering/fresh-eyes/SKILL.md"), skill),
        ("docs/api.md", "api"),
        ("docs/deep/usage.md", "usage"),
        ("notes.md", "notes"),
        ("tasks/follow-up.yaml", "id: follow-up\n"),
        ("tasks/preflight.yaml", "- id: preflight\n"),
        ("skills/review/SKILL.md", "# Review\n\nLook closely.\n"),
        ("agents/claude.yaml", CLAUDE),
        ("pack.yaml", "name: local\n"),
        ("reviewer-pack.yaml", MANIFEST),
        (
            "@/hub/example/agent-packs.git/review/base.yaml",
            "tasks: [{ title: Base }]\nreferences: [./docs]\nskills: [./skills]\ninputs: { scope: {} }\n",
        ),
        ("@/hub/example/agent-packs.git/tasks/security-review.yaml", "tasks: [{ title: Remote security }]\n"),
        ("@/hub/example/product.git/docs/api.md", "remote api"),
        ("@/hub/example/product.git/adr/1.md", "decided"),
        ("@/hub/example/agent-skills.git/review/fresh-eyes/SKILL.md", skill),
        ("@/hub/org/packs.git/review.yaml", "name: remote\n"),
        ("@/hub/org/repo.git/docs/usage.md", "remote usage"),
        ("@/hub/org/repo.git/docs/reference.md", "remote reference"),
    ] {
        world.write(path, content);
    }
    let script = r#"
        for repository in ../../hub/*/*.git; do
          (cd "$repository" && git init -q && git add -A && git commit -qm first && git tag v1.0.0 && git tag v1.2.0)
        done
        for host in https://github.com/ http://git.example.com/ ssh://git@github.com/ git@github.com: git://git.example.com/; do
          git config --global --add "url.file://$(cd ../../hub && pwd)/.insteadOf" $host
        done"#;
    world.sh(script).ok();
    let works = "#!/bin/sh\necho \"claude $*\"\nfor id in $(agent-pack task list | cut -d' ' -f2); do agent-pack task done $id >/dev/null; done\n";
    world.script("@/bin/claude", works);
    world
}

fn reviewing() -> World {
    let world = furnished();
    world
        .sh(r#"agent-pack init --create-id reviewer-001 --manifest ./reviewer-pack.yaml --input scope="unstaged auth changes" "Use the included docs and skills to complete the review.""#)
        .ok();
    world
}

#[test]
fn the_quick_start() {
    let mut world = World::linked();
    let init = format!(
        "{FIND_EXAMPLES}\nagent-pack init --manifest \"$EXAMPLES_DIR/manifests/demo.yaml\" \"Run the demo task and record evidence.\""
    );
    let created = world.sh(&init).ok();
    let id = created.stdout.split_whitespace().nth(2).unwrap().to_owned();
    assert!(regex::Regex::new("^demo-[0-9a-f]{6}$").unwrap().is_match(&id), "{id}");
    created.prints(&format!("Created pack {id}\nRun: agent-pack brief --id {id}"));

    world.env.insert("AGENT_PACK_ID".into(), id.clone());
    world
        .sh("agent-pack brief")
        .ok()
        .says(&format!(
            "You are working from pack {id}.\nName: demo\n\nPrompt:\nRun the demo task and record evidence.\n"
        ))
        .says("Commands:\n  agent-pack task list\n  agent-pack task show <task-id>\n")
        .says("Tasks:\n- [pending] t001 - Run date and record the output\n");
    world.sh("agent-pack task list").ok().prints("[pending] t001 - Run date and record the output");
    world.sh("agent-pack summary").ok().says("Status: pending\nTasks: 0/1 completed, 0 blocked\n");
    world.sh("agent-pack task start t001").ok().prints("Updated t001: started\nTasks: 0/1 completed, 0 blocked");
    world.sh(r#"agent-pack task note t001 "Read README.md.""#).ok().says("Updated t001: note added\n");
    world
        .sh(r#"agent-pack task done t001 --note "Recorded findings in task notes.""#)
        .ok()
        .says("Tasks: 1/1 completed");
    world.sh(r#"agent-pack task done t001 --note "Completed.""#).ok();
    world
        .sh("agent-pack report")
        .ok()
        .says("- t001 [completed] Run date")
        .says("Z Read README.md.\n")
        .says("Z Completed.\n");

    let catalog = text(&world.sh("agent-pack status --json").ok().json()["configDir"]);
    world.sh(r#"mkdir -p "$CONFIG_DIR"/{manifests,tasks,references,skills,agents}"#).env("CONFIG_DIR", &catalog).ok();
    world.write("~/.config/agent-pack/manifests/review/code-review.yaml", "name: mine\n");
    // AGENT_PACK_ID plays no part in making one.
    world
        .sh(r#"agent-pack init --manifest review/code-review "Review scope: unstaged changes.""#)
        .ok()
        .says("Created pack mine-");
    world
        .sh(r#"agent-pack init --create-id worker-123 "Focus first on the cache behavior.""#)
        .ok()
        .says("pack worker-123\n");
    world.sh("agent-pack init").env("AGENT_PACK_CREATE_ID", "fixed").ok().says("Created pack fixed\n");
    world.sh("agent-pack list").ok().says("ID    ").says(" no_tasks ");
    assert_eq!(texts(&world.sh("agent-pack list --json").ok().json(), "id")[..2], ["fixed", "worker-123"]);
}

#[test]
fn init_with_every_flag() {
    let world = furnished();
    let line = r#"agent-pack init \
      --create-id reviewer-001 \
      --add-task "Check local unstaged changes" \
      --input scope="unstaged auth changes" \
      --manifest git+https://github.com/example/agent-packs.git//review/base.yaml#main \
      --task git+https://github.com/example/agent-packs.git//tasks/security-review.yaml#main \
      --task ./tasks/*.yaml \
      --reference git+https://github.com/example/product.git//docs/**/*.md#main \
      --reference https://example.com/design-notes.md \
      --reference git+https://github.com/example/product.git//adr#main \
      --references './docs/**/*.md' \
      --skill git+https://github.com/example/agent-skills.git//review/fresh-eyes/SKILL.md#v1.0.0 \
      --skills ./skills \
      --agent ./agents/claude.yaml \
      "Use the included docs and skills to complete the review.""#;
    world.sh(line).ok();
    let pack = world.read_json(".agent-pack/state/packs/reviewer-001.json");
    assert_eq!(
        texts(&pack["tasks"], "title"),
        ["Check local unstaged changes", "Base", "Remote security", "follow-up", "preflight"]
    );
    assert_eq!(texts(&pack["references"], "name"), ["docs", "*.md", "design-notes.md", "adr", "*.md"]);
    assert_eq!(pack["references"][4]["files"], json!(["./docs/api.md", "./docs/deep/usage.md"]));
    assert_eq!(texts(&pack["skills"], "name"), ["Review", "fresh-eyes"]);
    assert_eq!(pack["prompt"], "Use the included docs and skills to complete the review.");

    let ordered = r#"agent-pack init --create-id ordered-review \
      --add-task "Check local unstaged changes first" \
      --manifest git+https://github.com/example/agent-packs.git//review/base.yaml#main \
      --task ./tasks/follow-up.yaml \
      --reference git+https://github.com/example/product.git//docs/api.md#main \
      --reference ./notes.md \
      --skill git+https://github.com/example/agent-skills.git//review/fresh-eyes/SKILL.md#v1.0.0 --json"#;
    let made = world.sh(ordered).ok().json();
    assert_eq!(made["briefCommand"], "agent-pack brief --id ordered-review");
    assert_eq!(texts(&made["pack"]["tasks"], "title"), ["Check local unstaged changes first", "Base", "follow-up"]);
    assert_eq!(texts(&made["pack"]["references"], "name"), ["docs", "api.md", "notes.md"]);
    assert_eq!(texts(&made["pack"]["skills"], "name"), ["Review", "fresh-eyes"]);

    world
        .sh(r#"agent-pack init --skills ./skills --add-task "Apply relevant skills to this work." --json"#)
        .ok()
        .says("Look closely.");
    world.sh("agent-pack init --manifest ./pack.yaml").ok().says("pack local-");
    world
        .sh("agent-pack init --manifests git+https://github.com/org/packs.git//review.yaml#main")
        .ok()
        .says("pack remote-");
    let named = "agent-pack init --manifest review/code-review --task review/security --reference product/api --skill engineering/fresh-eyes --json";
    let pack = &world.sh(named).ok().json()["pack"];
    assert_eq!(texts(&pack["tasks"], "title"), ["From the catalog", "Catalog security"]);
    assert_eq!(
        (&pack["references"][0]["name"], &pack["references"][0]["path"]),
        (&json!("product api"), &json!("./docs/api.md"))
    );
}

#[test]
fn every_spelling_of_a_reference() {
    let world = furnished();
    world.write("../some-dir/a", "");
    world.write("docs/usage.md", "usage");
    let on_disk = format!("git+file://{}/hub/org/repo.git//docs/usage.md#main", world.root.display());
    let cases = [
        ("./docs/usage.md", "Path: ./docs/usage.md"),
        ("../some-dir", "Root path: ../some-dir"),
        ("./docs/**/*.md", "Files:\n  - ./docs/api.md\n  - ./docs/deep/usage.md\n"),
        ("https://example.com/design-notes.md", "URL: https://example.com/design-notes.md"),
        ("git+https://github.com/org/repo.git//docs/reference.md#main", "/docs/reference.md\n"),
        ("git+https://github.com/org/repo.git//docs/**/*.md#v1.2.0", "/docs/reference.md\n  - ../"),
        (
            "git+https://github.com/org/repo.git#main",
            "- repo.git\n  Root path: ../../home/.cache/agent-pack/snapshots/",
        ),
        ("git+git@github.com:org/repo.git//docs/reference.md#main", "/docs/reference.md\n"),
        ("git+http://git.example.com/org/repo.git//docs/usage.md#main", "/docs/usage.md\n"),
        ("git+ssh://git@github.com/org/repo.git//docs/usage.md#main", "/docs/usage.md\n"),
        ("git+git://git.example.com/org/repo.git//docs/usage.md#main", "/docs/usage.md\n"),
        (&on_disk, "/docs/usage.md\n"),
    ];
    for (number, (reference, shown)) in cases.into_iter().enumerate() {
        let script =
            format!("agent-pack init --create-id p{number} --reference '{reference}'; agent-pack brief --id p{number}");
        let brief = world.sh(&script).ok().says(shown).stdout;
        let paths = brief
            .lines()
            .filter_map(|line| ["  Path: ", "  Root path: ", "  - "].iter().find_map(|label| line.strip_prefix(label)));
        paths.for_each(|path| assert!(world.project.join(path).exists(), "{path}"));
    }
}

#[test]
fn running() {
    let world = reviewing();
    let prompt =
        "Run agent-pack brief and follow the instructions. Update task status as you work. When finished, stop.";
    world
        .sh("agent-pack run --id reviewer-001 --run-agent local-claude")
        .ok()
        .says("Status: completed\n")
        .says(&format!("  Exit code: 0\n\n  Output:\n    claude --print {prompt}\n"));
    world.sh("agent-pack run --id reviewer-001").ok().says("- a002 [completed] local-claude");

    let again = "rm .agent-pack/state/packs/reviewer-001.json .agent-pack/state/events/reviewer-001.jsonl";
    world.sh("agent-pack init --create-id reviewer-001").fails().says("agent-pack: pack already exists: reviewer-001");
    world.sh(&format!("{again}; agent-pack list")).ok().never_says("reviewer-001");
    world.write("reviewer-pack.yaml", MANIFEST.replace("required: true", "default: all"));
    let interactive =
        "- { name: claude-interactive, command: claude, args: [--model, m, --effort, xhigh, '{prompt}'] }\n";
    world.write(
        "agents/claude.yaml",
        format!("- {{ name: claude, command: claude, args: ['{{prompt}}'], maxAttempts: 2 }}\n{interactive}"),
    );
    let create = r#"agent-pack run --create-id reviewer-001 --manifest ./reviewer-pack.yaml --agent ./agents/claude.yaml --run-agent claude "Use the included docs and skills to complete the review.""#;
    world.sh(create).ok().says("- a001 [completed] claude\n");
    world
        .sh("agent-pack run --id reviewer-001 --run-agent claude-interactive --interactive")
        .ok()
        .prints(&format!("claude --model m --effort xhigh {prompt}"));
}

#[test]
fn briefs_and_the_cache() {
    let world = reviewing();
    let brief = world
        .sh("agent-pack brief --id reviewer-001")
        .ok()
        .says("| scope | unstaged auth changes | yes |")
        .never_says("Look harder");
    world
        .sh("AGENT_PACK_BRIEF_TASK_CONTENT=false agent-pack brief --id reviewer-001")
        .ok()
        .says("Run `agent-pack task show <task-id> --id reviewer-001` before working a task.\n");
    world.sh("agent-pack clean").ok().prints("Cleaned 6 cache paths for 3 git repos across 1 pack");
    world
        .sh("agent-pack brief --id reviewer-001")
        .fails()
        .says("cache material missing; run agent-pack sync --id reviewer-001");
    world.sh("agent-pack sync --id reviewer-001").ok().prints("Synced pack reviewer-001");
    assert_eq!(world.sh("agent-pack brief --id reviewer-001").ok().stdout, brief.stdout);
    world.sh("agent-pack sync --id reviewer-001 --git-refresh always").ok();
    assert_eq!(
        world.sh("agent-pack sync --id reviewer-001 --json").ok().json(),
        world.read_json(".agent-pack/state/packs/reviewer-001.json")
    );
    world.sh("agent-pack clean --id reviewer-001").ok().says("Cleaned 4 cache paths");
    let cleaned = world.sh("agent-pack clean --json").ok().json();
    assert_eq!((&cleaned["packIds"], &cleaned["removed"]), (&json!(["reviewer-001"]), &json!([])));
    assert_eq!(cleaned["repoHashes"].as_array().unwrap().len(), 3);

    world.sh(r#"git add .agent-pack/state; git commit -qm "Add agent pack state"; git clone -q . ../../host"#).ok();
    let elsewhere = world.sh("agent-pack sync --id reviewer-001; agent-pack brief --id reviewer-001");
    elsewhere
        .at(world.path("@/host"))
        .env("AGENT_PACK_CACHE_DIR", ".agent-pack/cache")
        .ok()
        .says("Root path: .agent-pack/cache/snapshots/");

    let apart = r#"export AGENT_PACK_STATE_DIR="$HOME/.local/state/agent-pack/my-repo"
        agent-pack init --create-id reviewer-001 apart; export AGENT_PACK_ID=reviewer-001; agent-pack brief"#;
    world.sh(apart).ok().says("Prompt:\napart\n");
    assert!(world.has("~/.local/state/agent-pack/my-repo/packs/reviewer-001.json"));
}

#[test]
fn task_input_reference_and_skill_commands() {
    let world = reviewing();
    let run = |words: &str| world.sh(&format!("agent-pack {words}")).ok();
    run("task list --id reviewer-001").says("[pending] t001 - Look at the diff\n[pending] t003 - ");
    run("task list --id reviewer-001 --locked").prints("[locked] t002 - Look harder");
    assert_eq!(run("task list --id reviewer-001 --all").stdout.lines().count(), 6);
    run(r#"task add "Review auth flow" --id reviewer-001"#).says("Pack: reviewer-001\n").says("Tasks: 0/6 completed");
    run(
        r#"task add "Review auth flow" --id reviewer-001 --category review --body "Inspect session handling." --done-when "Findings cite files" --done-when "Test gaps are noted""#,
    );
    run("task show t008 --id reviewer-001").prints(
        "Task: t008\nTitle: Review auth flow\nStatus: pending\nCategory: review\n\nBody:\nInspect session handling.\n\n\
         Done when:\n- Findings cite files\n- Test gaps are noted\n\nNotes:\n- none",
    );
    let added = run(r#"task add "Review auth flow" --id reviewer-001 --json"#).json();
    assert_eq!(
        added["task"],
        json!({ "id": "t009", "title": "Review auth flow", "status": "pending", "activation": "active" })
    );
    assert_eq!(
        added["summary"]["tasks"],
        json!({ "total": 8, "pending": 8, "inProgress": 0, "completed": 0, "blocked": 0 })
    );
    run("task show t001 --id reviewer-001").says("Status: pending");
    run(r#"task start t001 --id reviewer-001 --note "Starting review.""#);
    run(r#"task note t001 --id reviewer-001 "Read the design.""#);
    run(r#"task done t001 --id reviewer-001 --note "Completed with evidence in notes.""#);
    assert_eq!(run("task show t001 --id reviewer-001 --json").json()["notes"].as_array().unwrap().len(), 3);

    run("input list --id reviewer-001").prints(
        "NAME      VALUE                  REQUIRED  TYPE    SOURCE   DESCRIPTION\n\
         scope     unstaged auth changes  yes       string  cli      What to look at.\n\
         severity  medium                 no        enum    default",
    );
    let severity = json!({ "name": "severity", "value": "medium", "required": false, "type": "enum", "values": ["low", "medium", "high"], "source": "default" });
    assert_eq!(run("input list --id reviewer-001 --json").json()[1], severity);
    run("input get severity --id reviewer-001").prints("medium");
    assert_eq!(run("input get severity --id reviewer-001 --json").json(), severity);
    world.sh("agent-pack task start t002 --id reviewer-001").fails().says("agent-pack: task is locked: t002");
    run("input set severity high --id reviewer-001")
        .prints("Updated input severity.\nUnlocked 1 task:\n- t002 Look harder");
    run("input unset severity --id reviewer-001").prints("Unset input severity.");
    run(r#"task block t002 --id reviewer-001 --note "Need user decision.""#)
        .prints("Updated t002: blocked\nTasks: 1/9 completed, 1 blocked");

    run("reference add ./docs/api.md --id reviewer-001")
        .says("No new references added to pack reviewer-001; skipped 1 already present.\nPack: ");
    run("reference add product/api --id reviewer-001").says("skipped 1");
    let added = run("reference add https://example.com/docs/design.md --id reviewer-001 --json").json();
    assert_eq!(
        (texts(&added["references"], "id"), &added["summary"]["references"]),
        (vec!["r006".to_owned()], &json!(6))
    );
    run("skill add ./skills/review/SKILL.md --id reviewer-001").says("No new skills added");
    run("skill add engineering/fresh-eyes --id reviewer-001 --git-refresh never").says("skipped 1");
    world.write("skills/more/SKILL.md", "---\nname: fresh-eyes\n---\n");
    let added = run("skill add ./skills --id reviewer-001 --json").json();
    assert_eq!(
        (texts(&added["skills"], "name"), texts(&added["skipped"], "name")),
        (vec!["fresh-eyes (3)".to_owned()], vec!["Review".to_owned()])
    );

    run("status").says(&format!("State dir: {}/.agent-pack/state\n", world.project.display()));
    run("summary --id reviewer-001").says("Status: blocked\n").says("\n\nBlocked:\n- t002 - Look harder\n");
    let summary = run("summary --id reviewer-001 --json").json();
    let keys = ["id", "name", "status", "createdAt", "updatedAt", "tasks", "references", "skills", "agents"];
    assert_eq!(summary.as_object().unwrap().keys().collect::<Vec<_>>(), keys);
    run("report --id reviewer-001")
        .says("- r006 - design.md\n  Path: https://example.com/docs/design.md\n\nSkills:\n- s001 - fresh-eyes\n");
    assert_eq!(
        run("report --id reviewer-001 --json").json(),
        world.read_json(".agent-pack/state/packs/reviewer-001.json")
    );
}

#[test]
fn the_catalog_and_the_examples() {
    let world = furnished();
    let run = |words: &str| world.sh(&format!("agent-pack {words}")).ok();
    let folder = format!("{}/.config/agent-pack", world.home.display());
    assert_eq!(run("catalog list").says("TYPE       NAME  ").stdout.lines().count(), 5);
    assert!(world.has("~/.config/agent-pack/agents"));
    run("catalog list --type manifest").says("review/code-review").never_says("security");
    run("catalog list --type task").says("review/security").never_says("code-review");
    assert_eq!(
        run("catalog list --json").json()[1],
        json!({ "type": "task", "name": "review/security", "path": format!("{folder}/tasks/review/security.yaml") })
    );
    run("catalog show manifest review/code-review").prints("name: review\ntasks: [{ title: From the catalog }]");
    run("catalog path skill engineering/fresh-eyes")
        .prints(&format!("{folder}/skills/engineering/fresh-eyes/SKILL.md"));
    run("catalog path task review/security").prints(&format!("{folder}/tasks/review/security.yaml"));

    for (name, prompt) in [("code-review", "Review scope: unstaged changes."), ("docs-review", "Review the docs.")] {
        let script = format!(
            "{FIND_EXAMPLES}\nAGENT_PACK_CONFIG_DIR=\"$EXAMPLES_DIR\" agent-pack init --manifest {name} \"{prompt}\""
        );
        world.sh(&script).ok().says(&format!("Created pack {name}-"));
    }
    world.link("examples", concat!(env!("CARGO_MANIFEST_DIR"), "/examples"));
    let brief = |name: &str, rest: &str| {
        let init = format!("agent-pack init --manifest ./examples/manifests/{name}.yaml {rest}");
        world
            .sh(&format!(
                "AGENT_PACK_ID=$({init} | sed -n 's/^Created pack //p'); export AGENT_PACK_ID; agent-pack brief"
            ))
            .ok()
    };
    brief("code-review", r#""Review scope: unstaged changes.""#).says("t005");
    brief("docs-review", r#""Review the repository documentation against the current code.""#)
        .says("Name: docs-review");
    brief("design-review", r#""Review docs/design/design-summary-cache.md.""#).says("| design_path |  | no |");
    brief("design-review", "--input design_path=docs/a.md").says("| design_path | docs/a.md |");
    brief("feature-design-summary", r#""Design summary for: add a dry-run flag to the import command.""#)
        .says("feature branch from main\n");
    brief("feature-design-summary", "--input create_branch=false --input slug=dry-run")
        .says("| slug | dry-run |")
        .never_says("t001");
}

#[test]
fn completion() {
    let world = reviewing();
    let before = world.snapshot();
    world.sh("agent-pack completion").env("SHELL", "/bin/zsh").ok().says("source <(agent-pack completion script zsh)");
    world.sh("agent-pack completion bash").ok().says(">> ~/.bashrc");
    world.sh("agent-pack completion zsh").ok().says(">> ~/.zshrc");
    world.sh("agent-pack completion fish").ok().says("agent-pack completion script fish | source");
    world.assert_unchanged(&before);

    let setup = r#"mkdir -p ~/.local/share/agent-pack
        agent-pack completion script bash > ~/.local/share/agent-pack/completion.bash
        printf '\nsource ~/.local/share/agent-pack/completion.bash\n' >> ~/.bashrc"#;
    world.sh(setup).ok();
    world.pack("add starter --agent claude").ok();
    let complete = |line: &str| {
        let load = if line.starts_with("pack") { "source <(pack completion bash)" } else { "source ~/.bashrc" };
        let function = format!("_{}", line.split(' ').next().unwrap().replace('-', "_"));
        let script = format!(
            "{load}; COMP_WORDS=({line}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1)); {function}; echo \"${{COMPREPLY[*]}}\""
        );
        world.sh(&script).ok().stdout.trim().to_owned()
    };
    world.sh("source <(agent-pack completion script bash); complete -p agent-pack").ok().says("-F _agent_pack");
    for (line, expected) in [
        ("agent-pack s", "summary skill sync status"),
        ("agent-pack task ''", "add list show start note done block help"),
        ("agent-pack init --man", "--manifest --manifests"),
        ("agent-pack init --git-refresh ''", "auto always never"),
        ("agent-pack init --git-refresh = al", "always"),
        ("agent-pack catalog list --type ''", "manifest task reference skill agent"),
        ("agent-pack completion script f", "fish"),
        ("agent-pack init --manifest ''", "review/code-review"),
        ("agent-pack init --tasks r", "review/security"),
        ("agent-pack init --manifest ./", ""),
        ("agent-pack init --manifest '~'", ""),
        ("agent-pack skill add ''", "engineering/fresh-eyes"),
        ("agent-pack catalog show reference ''", "product/api"),
        ("agent-pack brief --id ''", "reviewer-001"),
        ("agent-pack input get --id reviewer-001 ''", "scope severity"),
        ("agent-pack input set --id reviewer-001 severity ''", "low medium high"),
        ("agent-pack status ''", "--json --help"),
        ("pack plan init --manifest feature-design-summary --input ''", "create_branch= slug="),
        ("pack plan init --manifest feature-design-summary --input create_branch =", "true false"),
        ("pack task done t00", "t001 t003 t004 t005 t006"),
        ("pack run --run-agent c", "claude codex copilot cursor"),
        ("pack remove ''", "starter"),
        ("pack add ta", "tasks"),
        ("pack add x --agent claude,ge", "claude,gemini claude,generic"),
    ] {
        assert_eq!(complete(line), expected, "{line}");
    }
}
