//! What the user is told when a sandbox is in a program's way.

use super::{ADD, enforcing};
use crate::support::http::Server;
use crate::support::*;

fn server_that_first(world: &World, line: &str) {
    let script = STDIO_SERVER.replace("while IFS", &format!("{{ {line}; }} >/dev/null 2>&1 || exit 1\nwhile IFS"));
    world.source("demo").script("bin/server", &script).server("db", json!({ "command": "bin/server", "sandbox": {} }));
    world.pack(ADD).ok();
}

#[test]
#[ignore = "needs Landlock 9"]
fn doctor_prints_the_grant_that_mends_a_server_even_if_that_says_nothing() {
    let web = Server::start(|_, reply| reply.send(200, &[], ""));
    let (fetch, host) = (format!("curl --fail {}", web.url), web.url.replace("http://", "host:"));
    let cases = [
        ("cat ~/.acme/config", "read:~/.acme/config"),
        ("cat ../../data/a.txt", "/data/a.txt"),
        ("mkdir -p out", "write:{project}/out"),
        ("echo > log.txt", "write:{project}"),
        (&fetch, &host),
    ];
    for (line, grant) in cases {
        let world = enforcing(World::untrusting());
        world.write("~/.acme/config", "");
        world.write("@/data/a.txt", "");
        server_that_first(&world, line);
        let fix = text(&world.pack("doctor --json").fails().json()["servers"][0]["fix"]);
        assert!(fix.contains(grant) && fix.matches("--grant").count() == 1, "{line}: {fix}");
        world.run_fix(&fix).ok();
        world.pack("doctor").ok().never_says("lately");
    }
}

#[test]
#[ignore = "needs Landlock 9"]
fn the_sandbox_is_not_blamed_for_another_fault() {
    let world = enforcing(World::untrusting());
    server_that_first(&world, "cat /no/such/file");
    world.pack("doctor").fails().says("refuse it no file and no host").never_says("pack use");
}

#[test]
#[ignore = "needs Landlock 9"]
fn a_failed_hook_names_its_grant_and_so_does_doctor() {
    let world = enforcing(World::untrusting());
    let notes = world.write("~/my notes", "");
    world.source("demo").hook(json!({ "event": "SessionStart" }), "start", &format!("cat '{}'", notes.display()));
    world.pack(ADD).args(["--sandbox", "--global"]).ok();
    let command = "pack use demo --global --grant 'read:~/my notes'";
    assert!(world.session("claude").start().notice.contains(command));
    world.pack("doctor").ok().says(command);
    world.pack("use demo --grant read:~").ok().says("globally");
    world.pack("doctor").ok().never_says("lately");
}
