//! Secrets in a real keyring: GNOME's, on a bus of the test's own.

use std::io::Write;
use std::path::PathBuf;

use crate::support::client::Client;
use crate::support::*;

#[test]
#[ignore = "needs dbus-daemon, gnome-keyring and PostgreSQL"]
fn a_secret_lives_in_the_keyring_and_a_locked_one_is_reported_as_locked() {
    let mut world = World::new();
    let bus = format!("unix:path={}", world.path("@/bus").display());
    world.env.remove("AGENT_PACK_KEYRING");
    world.env.extend([
        ("DBUS_SESSION_BUS_ADDRESS".to_owned(), bus.clone()),
        ("XDG_RUNTIME_DIR".to_owned(), world.root.display().to_string()),
    ]);
    let local = json!({ "command": "bin/demo server", "env": { "TOKEN": "${secrets.token}" } });
    world.demo().set("secrets", json!({ "token": {} })).server("demo", local).signed();
    let add = || world.pack("add @/demo --yes --agent claude").env("AGENT_PACK_SECRET_TOKEN", "canary-123");
    add().ok().says("as no keyring is available");
    let private_file = world.root.join(&world.files_holding("canary-123")[0]);
    let private_bytes = std::fs::read(&private_file).unwrap();
    world.pack("remove demo").ok();

    let start = |program: &str, words: &[&str]| {
        let mut command = world.command(program);
        command.args(words);
        Client::start(command)
    };
    let _bus = start("dbus-daemon", &["--session", "--nofork", &format!("--address={bus}")]);
    eventually("the bus listens", || world.has("@/bus"));
    let mut keyring = start("gnome-keyring-daemon", &["--foreground", "--unlock", "--components=secrets"]);
    keyring.child.stdin.take().unwrap().write_all(b"password").unwrap();
    let send = |words: &str| {
        Run::new(world.command("dbus-send")).args(["--session", "--print-reply"]).args(words.split(' ')).ok().stdout
    };
    eventually("the keyring serves", || {
        send("--dest=org.freedesktop.DBus / org.freedesktop.DBus.ListNames").contains("org.freedesktop.secrets")
    });
    let stored = || {
        send("--dest=org.freedesktop.secrets /org/freedesktop/secrets org.freedesktop.Secret.Service.SearchItems dict:string:string:service,agent-pack").matches("object path").count()
    };

    add().ok().says("stored in the system's keyring");
    assert_eq!((stored(), world.files_holding("canary-123")), (1, Vec::<PathBuf>::new()));
    assert!(tell(&world, "demo").contains("token=canary-123"));
    // A stale private file gives the commit something to do, and the limit on file sizes makes that fail.
    std::fs::create_dir_all(private_file.parent().unwrap()).unwrap();
    std::fs::write(&private_file, private_bytes).unwrap();
    let rotate = format!("trap '' XFSZ; ulimit -f 0; echo canary-new | '{PACK}' secret set demo token");
    world.sh(&rotate).fails().says("nothing was changed");
    assert!(tell(&world, "demo").contains("token=canary-123"));
    world.pack("remove demo").ok();
    assert_eq!(stored(), 0);

    let server = postgres::Postgres::start();
    server.sql("ALTER ROLE pack PASSWORD 'canary-456'");
    server.require_password("host");
    world.pack("plan connect").args([server.url()]).env("PGPASSWORD", "canary-456").ok().says("system's keyring");
    world.pack("plan create --title p").ok();
    assert_eq!((stored(), world.files_holding("canary-456")), (1, Vec::<PathBuf>::new()));
    world.pack("plan disconnect").ok();
    assert_eq!(stored(), 0);

    add().ok();
    send(
        "--dest=org.freedesktop.secrets /org/freedesktop/secrets org.freedesktop.Secret.Service.Lock array:objpath:/org/freedesktop/secrets/collection/login",
    );
    world.pack("doctor").fails().says("keyring-locked");
    world.pack("add @/demo").refused("keyring-locked");
    world.pack("remove demo").ok().says("still in the keyring");
}
