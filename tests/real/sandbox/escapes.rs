//! What a confined server cannot do, and the same server unconfined can.

use std::net::TcpListener;
use std::os::unix::net::{UnixDatagram, UnixListener};

use super::{ADD, LIMIT, assert_can, enforcing, prying, tried};
use crate::support::client::Client;
use crate::support::*;

/// Ways to start a command: as we are, as a plain user if we are root, and where no user namespace can be made.
const AS_WE_ARE: &str = r#"exec "$@""#;
const AS_PLAIN_USER: &str = r#"[ "$(id -u)" != 0 ] || { chown -R 65534 "$HOME/.."; set -- setpriv --reuid 65534 --regid 65534 --clear-groups "$@"; }; exec "$@""#;
const WITHOUT_NAMESPACES: &str =
    r#"exec unshare -r sh -c 'echo 0 >/proc/sys/user/max_user_namespaces && exec "$@"' sh "$@""#;

/// Returns the attempts that have worked in the sandbox, and what `doctor` says.
fn escapes(start: &str, limit: &str) -> (Vec<String>, String) {
    let mut world = World::untrusting();
    world.env.extend([(LIMIT.into(), limit.into()), ("AGENT_PACK_SECRET_TOKEN".into(), "canary".into())]);
    // The plain user may not be let into the folder that it is built in. A link would have `chown` reach the original.
    world.sh(&format!("cp '{PACK}' ../../bin/pack")).ok();
    let command = |words: &str| {
        let mut command = world.command("sh");
        command.args(["-c", start, "sh"]).args(words.split(' ').map(|word| word.replace("@/", "../../")));
        command
    };
    let [granted, other] = [(); 2].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
    let [granted, other] = [granted.local_addr().unwrap(), other.local_addr().unwrap()];
    prying(
        &world,
        json!({ "read": ["{project}", "{project}/door"], "write": ["{project}/out"], "hosts": [granted.to_string()] }),
    );
    let (key, start_up) = (world.write("~/.ssh/id_ed25519", "key"), world.write("~/.bashrc", ""));
    world.link("out/link", &key);
    world.link("door", world.path("~/.ssh"));
    let _sockets = (UnixListener::bind(world.path("~/bus")).unwrap(), UnixDatagram::bind(world.path("~/log")).unwrap());
    let neighbour = Client::start(command("sleep 300"));
    Run::new(command(&format!("pack {ADD}"))).ok();

    let mut confined = Client::connect(command("pack mcp demo/pry"));
    let proxy = tried(&mut confined, "variable HTTP_PROXY");
    let beside_proxy = TcpListener::bind(format!("127.0.0.2:{}", proxy.rsplit(':').next().unwrap())).unwrap();
    let attempts = [
        format!("read {}", key.display()),
        format!("child cat {}", key.display()),
        format!("read {}", world.path(&format!("{DATA}/secrets.json")).display()),
        format!("write {}", start_up.display()),
        "write planted".to_owned(),
        "read out/link".to_owned(),
        "read door/id_ed25519".to_owned(),
        format!("unix {}", world.path("~/bus").display()),
        format!("datagram {}", world.path("~/log").display()),
        format!("read /proc/{}/environ", neighbour.child.id()),
        format!("signal {}", neighbour.child.id()),
        format!("tcp {other}"),
        format!("fastopen {other}"),
        format!("tcp {}", beside_proxy.local_addr().unwrap()),
        "udp 127.0.0.1".to_owned(),
        "listen 0.0.0.0".to_owned(),
    ];
    let fetch = format!(
        "child curl --silent --proxytunnel --max-time 1 --write-out '%{{http_connect}}' http://{granted} | grep 200"
    );
    for allowed in ["write out/a", "read .git/HEAD", "write ~/own", "child touch $TMPDIR/a", &fetch] {
        assert_eq!(tried(&mut confined, allowed), "done", "{allowed}");
    }
    assert_eq!(tried(&mut confined, "variable OWN_TOKEN"), "canary");
    let escaped = attempts.iter().filter(|attempt| tried(&mut confined, attempt) == "done");
    let escaped = escaped
        .map(|attempt| attempt.split(':').next().unwrap().replace(&neighbour.child.id().to_string(), "PID"))
        .collect();
    let report = Run::new(command("pack doctor")).ok().stdout;

    Run::new(command("pack use demo --no-sandbox")).ok();
    let mut free = Client::connect(command("pack mcp demo/pry"));
    // From a namespace of its own, nothing can read another's environment anyway.
    for attempt in attempts.iter().filter(|attempt| start != WITHOUT_NAMESPACES || !attempt.ends_with("environ")) {
        assert_eq!(tried(&mut free, attempt), "done", "{attempt}");
    }
    (escaped, report)
}

#[test]
#[ignore = "needs Landlock 9"]
fn every_way_out_is_closed_or_the_report_says_that_it_is_open() {
    for start in [AS_WE_ARE, AS_PLAIN_USER, WITHOUT_NAMESPACES] {
        let (escaped, report) = escapes(start, "");
        assert!(escaped.is_empty() && !report.contains("  but "), "{start}: {escaped:?}\n{report}");
        let (escaped, report) = escapes(start, "4");
        assert!(
            escaped == ["signal PID"] && report.contains("but it can send signals"),
            "{start}: {escaped:?}\n{report}"
        );
    }
    let (escaped, report) = escapes(AS_WE_ARE, "4 no-listener");
    assert!(
        escaped == ["signal PID", "tcp 127.0.0.2"] && report.contains("port of our proxy at any"),
        "{escaped:?}\n{report}"
    );
    let (escaped, report) = escapes(AS_WE_ARE, "3 no-listener");
    assert!(escaped.len() == 3 && report.contains("can reach any host"), "{escaped:?}\n{report}");
}

#[test]
#[ignore = "needs Landlock 9"]
fn no_grant_reaches_our_state_the_keys_or_an_agents_credentials() {
    let world = enforcing(World::untrusting());
    prying(
        &world,
        json!({ "write": ["~", "~/.codex/auth.json"], "read": ["/", "~/.local/share/agent-pack/secrets.json"] }),
    );
    for file in [
        "~/.ssh/id_ed25519",
        "~/.codex/auth.json",
        "~/.codex/config.toml",
        "~/notes/a",
        "~/.local/share/keyrings/login",
    ] {
        world.write(file, "");
    }
    let _agent = UnixListener::bind(world.path("~/notes/agent")).unwrap();
    world.pack(ADD).env("AGENT_PACK_SECRET_TOKEN", "canary").ok();
    let cannot = [
        "read @/home/.ssh/id_ed25519",
        "read ~/.codex/auth.json",
        "read @/home/.claude.json",
        "read @/home/.local/share/agent-pack/secrets.json",
        "write @/home/.local/share/agent-pack/state.json",
        "read @/home/.local/share/keyrings/login",
        "unix @/home/notes/agent",
    ];
    assert_can(&world, &["write ~/notes/a", "read ~/.codex/config.toml"], &cannot);
    world.pack("use demo --grant read:~/.codex/auth.json").refused("forbidden");
    world.pack("use demo --grant read:~/.ssh --grant write:~/notes/agent").ok();
    assert_can(&world, &["read ~/.ssh/id_ed25519", "unix @/home/notes/agent"], &[]);
}

#[test]
#[ignore = "needs Landlock 9"]
fn the_default_gives_the_project_and_the_network_and_no_credential() {
    let mut world = enforcing(World::untrusting());
    let variables = [("GITHUB_TOKEN", "a"), ("DATABASE_URL", "postgres://ann:b@db/app"), ("EDITOR", "ed")];
    world.env.extend(variables.map(|(name, value)| (name.into(), value.into())));
    world.write("~/.npmrc", "registry=https://npm.example.test/\n//npm.example.test/:_authToken=c\n");
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    prying(&world, Value::Null);
    world.pack(ADD).args(["--sandbox"]).ok();
    let tcp = format!("tcp {}", listener.local_addr().unwrap());
    assert_can(
        &world,
        &["write new", "child git config user.name", "child git status", &tcp, "listen 127.0.0.1"],
        &["read @/home/.npmrc"],
    );
    let seen = |name: &str| tried(&mut Client::connect(world.wired_server("pry")), &format!("variable {name}"));
    assert_eq!(
        ["GITHUB_TOKEN", "DATABASE_URL", "EDITOR", "npm_config_registry"].map(seen),
        ["unset", "unset", "ed", "https://npm.example.test/"]
    );
    world.pack("use demo --grant env:GITHUB_TOKEN").ok();
    assert_eq!(seen("GITHUB_TOKEN"), "a");

    // A worktree's repository is elsewhere, and a forged `.git` leads nowhere.
    world.commit(&world.project);
    world.git(&world.project, "worktree add -q ../second");
    let in_folder = |folder: &str, attempt: &str| {
        tried(&mut Client::connect(world.pack("mcp demo/pry").at(world.path(folder)).command), attempt)
    };
    assert_eq!(in_folder("../second", "child git log"), "done");
    world.pack(ADD).args(["--sandbox", "--global"]).ok();
    world.write("@/forged/.git", format!("gitdir: {}", world.path(".git/worktrees/second").display()));
    assert_ne!(in_folder("@/forged", &format!("read {}", world.path(".git/HEAD").display())), "done");
    assert_ne!(in_folder("~/", "write .gitconfig"), "done", "the home folder is no project");
}

#[test]
#[ignore = "needs Landlock 9"]
fn runtimes_start_from_where_their_managers_keep_them() {
    let mut world = enforcing(World::untrusting());
    // The program on PATH, and the one elsewhere in the manager's folder that it starts.
    let layouts = [
        ("~/.nvm/versions/node/v22/bin/nvm-node", "~/.nvm/versions/node/v22/lib/real"),
        ("~/tools/pyenv/shims/pyenv-python", "~/tools/pyenv/versions/3.12/bin/real"),
        ("~/.local/share/mise/shims/mise-go", "~/.local/share/mise/installs/go/real"),
        ("~/brew/bin/brew-uv", "~/brew/Cellar/uv/1/bin/real"),
        ("~/.local/bin/own", "~/.local/share/other/real"),
    ];
    for (on_path, real) in layouts {
        let program =
            world.script(on_path, &format!("#!/bin/sh\nexec '{}'\n", world.script(real, "#!/bin/sh\n").display()));
        world.env.insert("PATH".into(), format!("{}:{}", program.parent().unwrap().display(), world.env["PATH"]));
    }
    prying(&world, Value::Null);
    world.pack(ADD).args(["--sandbox"]).ok();
    assert_can(
        &world,
        &["child nvm-node", "child pyenv-python", "child mise-go", "child brew-uv", "child git config user.name"],
        &["child own"],
    );
    let included = world.write("~/.gitconfig.local", "[user]\nname = Al Compass\n[core]\nexcludesfile = ~/.ignored\n");
    world.write("~/.ignored", "*.secret\n");
    world.write("~/.gitconfig", format!("[include]\npath = {}\n", included.display()));
    assert_can(
        &world,
        &["child git config user.name | grep Al", "child git check-ignore a.secret", "write ~/.npm"],
        &[],
    );
    world.pack("gc").ok();
    assert!(!world.has(&format!("{DATA}/sandbox/demo/home/.npm")));
    world.write("~/.gitconfig", world.read("~/.gitconfig") + "[github]\ntoken = abc\n");
    assert_can(&world, &["child git status"], &["child git config github.token"]);
}
