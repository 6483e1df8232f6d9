//! Fetching with git: refs, the cache, credentials and the user's own config.

use std::path::PathBuf;

use super::{host, product, version_at};
use crate::support::http::Server;
use crate::support::*;

#[test]
fn every_spelling_finds_its_commit() {
    let world = World::new();
    let (repository, source) = product(&world);
    let first = world.git(&repository, "rev-parse HEAD");
    let source = source.version("1.1.0").signed();
    world.commit(&repository);
    world.git(&repository, "tag -a v1.1.0 -m release");
    let source = source.version("1.2.0").signed();
    world.commit(&repository);
    world.git(&repository, "checkout -q -b feature/x");
    source.version("2.0.0").signed();
    world.commit(&repository);
    world.git(&repository, "checkout -q main");

    let spellings = [
        ("github:acme/product/packs/demo".to_owned(), "1.2.0"),
        ("gitlab:acme/product/packs/demo#v1.1.0".to_owned(), "1.1.0"),
        ("github:acme/product/packs/demo@feature/x".to_owned(), "2.0.0"),
        ("https://github.com/acme/product/tree/feature/x/packs/demo".to_owned(), "2.0.0"),
        ("https://github.com/acme/product/blob/main/packs/demo/pack.json".to_owned(), "1.2.0"),
        ("git@github.com:acme/product//packs/demo#v1.1.0".to_owned(), "1.1.0"),
        (format!("git+file://{}//packs/demo#{first}", repository.display()), "1.0.0"),
        (format!("github:acme/product/packs/demo#{}", &first[..8]), "1.0.0"),
    ];
    for (spelling, version) in spellings {
        assert_eq!(version_at(&world, &spelling), version, "{spelling}");
    }
    world.pack("add github:acme/product/packs/demo#mian").refused("not-found").says("did you mean `main`?");
    world.pack("add github:acme/product/packs/none").refused("not-found").says("no folder `packs/none`");
    assert_eq!(version_at(&world, "github:acme/product"), "1.2.0", "its only pack is found");
    world.pack("add github:acme/none").refused("source");
}

#[test]
fn a_fetch_is_shallow_and_the_cache_serves_offline() {
    let world = World::new();
    let (repository, _) = product(&world);
    let tip = world.commit(&repository);
    world.pack("add github:acme/product/packs/demo --offline").refused("source").says("not in the cache");
    assert_eq!(world.pack("add github:acme/product/packs/demo --agent claude").json()["packs"][0]["commit"], tip);
    assert_eq!(Run::new(world.command(world.path(".claude/skills/demo/run.sh"))).ok().stdout, "ran\n");
    let shallow = world.whole_snapshot().into_iter().find(|(path, _)| path.ends_with("shallow")).unwrap();
    assert!(shallow.1.contains(&tip));

    world.pack("remove demo").ok();
    std::fs::remove_dir_all(repository).unwrap();
    world.pack("add github:acme/product/packs/demo").refused("source");
    world.pack("add github:acme/product/packs/demo --offline").ok();
}

#[test]
fn work_between_releases_falls_back_to_the_newest_tag() {
    let world = World::new();
    let (repository, mut source) = product(&world);
    for version in ["1.9.0", "1.10.0"] {
        source = source.version(version).signed();
        world.commit(&repository);
        world.git(&repository, &format!("tag v{version}"));
    }
    source.file("skills/demo/draft.md", "");
    world.commit(&repository);
    world.pack("add github:acme/product/packs/demo").ok().says("the tag v1.10.0 is used").says("Using demo 1.10.0");
    world.pack("add github:acme/product/packs/demo#main").refused("stale-signature");
}

#[test]
fn nothing_of_a_repository_runs_and_no_line_end_changes() {
    let world = World::new();
    let (repository, _) = product(&world);
    let digest = world.pack("inspect @/hub/acme/product/packs/demo").json()["digest"].clone();
    world.write("@/hub/acme/product/.gitattributes", "* filter=evil eol=crlf\n");
    world.git(&repository, "add .gitattributes");
    world.git(
        &repository,
        "update-index --add --cacheinfo 160000,1111111111111111111111111111111111111111,packs/demo/sub",
    );
    world.git(&repository, "commit -q -m attributes");
    let evil =
        world.script("@/hooks/reference-transaction", &format!("#!/bin/sh\ntouch {}/ran\n", world.root.display()));
    let config = format!(
        "[core]\nautocrlf = true\nhooksPath = {}/hooks\n[filter \"evil\"]\nsmudge = {}\n",
        world.root.display(),
        evil.display()
    );
    world.write("~/.gitconfig", world.read("~/.gitconfig") + &config);
    assert_eq!(world.pack("inspect github:acme/product/packs/demo").json()["digest"], digest);
    assert!(!world.has("@/ran"));
}

#[test]
fn a_repository_needs_git_only_until_it_is_cached() {
    let world = World::new();
    product(&world);
    let add = format!("add git+{}/acme/product//packs/demo", host(&world, "").url);
    world.pack(&add).env("PATH", "/nonexistent").refused("program-missing").says("install git");
    world.pack(&add).args(["--dry-run"]).ok();
    world.pack(&add).args(["--offline"]).env("PATH", "/nonexistent").ok();
}

#[test]
fn a_private_repository_works_as_it_does_for_git() {
    let world = World::new();
    product(&world);
    let host = host(&world, "Basic YW5uOmh1bnRlcjI=");
    let add = format!("add git+{}/acme/product//packs/demo --dry-run", host.url);
    world.pack(&add).refused("access-denied").says("access was denied");

    let askpass = world.script("@/askpass", "#!/bin/sh\ncase $1 in Username*) echo ann ;; *) echo hunter2 ;; esac\n");
    world.pack(&add).env("GIT_ASKPASS", askpass).ok();

    std::fs::remove_dir_all(world.path("~/.cache/agent-pack")).unwrap();
    let helper = world.script("@/helper", "#!/bin/sh\nprintf 'username=ann\\npassword=hunter2\\n'\n");
    world.git(&world.project, &format!("config --global credential.helper {}", helper.display()));
    world.pack(&add).ok();
    assert_eq!(world.files_holding("hunter2"), Vec::<PathBuf>::new());
}

#[test]
fn gits_own_proxy_setting_is_obeyed() {
    let world = World::new();
    let proxy = Server::start(|_, reply| reply.send(502, &[], ""));
    world.git(&world.project, &format!("config --global http.proxy {}", proxy.url));
    world.pack("add http://127.0.0.1:1/acme/product.git").refused("source");
    assert!(proxy.requests()[0].target.starts_with("http://127.0.0.1:1/acme/product.git/info/refs"));
}

#[test]
fn a_token_in_the_source_is_never_shown_or_kept() {
    let world = World::new();
    for source in [
        "http://user:canary-123@127.0.0.1:1/demo.git",
        "http://canary-123@127.0.0.1:1/demo.git",
        "http://127.0.0.1:1/demo.pack?token=canary-123",
    ] {
        world.pack(&format!("add {source}")).refused("source").never_says("canary-123");
    }
    assert_eq!(world.files_holding("canary-123"), Vec::<PathBuf>::new());
}
