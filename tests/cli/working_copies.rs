//! A project is found in a working copy however that was made, and what is tracked there is left alone.

use crate::support::*;

/// A repository, `origin`, that tracks a skill named like the pack's `theirs`.
const ORIGIN: &str = "mkdir -p origin/sub origin/.claude/skills/theirs; cd origin; touch sub/file
    echo theirs > .claude/skills/theirs/SKILL.md; git init -q $FORMAT; git add -A; git commit -qm one; cd ..";

/// Each way to make the working copy `copy`, with the flags that `origin` is made with.
const WAYS: [(&str, &str); 10] = [
    ("--object-format=sha256", "git clone -q origin copy"),
    ("", "git clone -q origin copy; git -C copy update-index --split-index --index-version 4"),
    ("", "git clone -q origin copy; git -C copy sparse-checkout set --sparse-index sub"),
    ("", "git clone -q --separate-git-dir store origin copy"),
    (
        "",
        "mkdir store; git clone -q --separate-git-dir store/.git origin copy; git -C copy config core.worktree $PWD/copy",
    ),
    ("", "git clone -q --bare origin bare.git; git -C bare.git worktree add -q ../copy"),
    ("", "git clone -q --bare origin .bare; echo 'gitdir: ./.bare' > .git; git worktree add -q copy"),
    ("", "git init -q; git -c protocol.file.allow=always submodule -q add $PWD/origin copy"),
    ("", "git clone -q origin copy; mv copy/.git copy.git; ln -s ../copy.git copy/.git"),
    // An older git makes an ordinary clone instead.
    ("", "git clone -q --ref-format=reftable origin copy || git clone -q origin copy"),
];

#[test]
fn every_kind_of_git_working_copy_is_a_project() {
    for (format, way) in WAYS {
        let world = World::new();
        world.source("demo").skill("demo").skill("theirs").signed();
        let (top, inside) = (world.path("~/work/copy"), world.path("~/work/copy/sub"));
        world.sh(&format!("set -e; mkdir ~/work; cd ~/work; {ORIGIN}; {way}")).env("FORMAT", format).ok();
        world.git(&top, "status --porcelain");
        let before = world.snapshot();

        world.pack("add @/demo --agent claude").at(&inside).ok();
        assert!(world.has("~/work/copy/.claude/skills/demo/SKILL.md"), "{way}");
        assert!(world.files_holding("Do the theirs thing").iter().all(|path| !path.starts_with("home/work")), "{way}");
        assert_eq!(world.pack("list").at(&top).json()["packs"][0]["status"], "on", "{way}");
        assert_eq!(world.git(&top, "--no-optional-locks status --porcelain"), "", "{way}");
        world.pack("doctor").at(&inside).ok();
        world.pack("remove demo").at(&top).ok();
        let is_index = |path: &std::path::Path| path.file_name().is_some_and(|name| name == "index");
        let less_index =
            |snapshot: Snapshot| snapshot.into_iter().filter(|(path, _)| !is_index(path)).collect::<Vec<_>>();
        assert!(less_index(world.snapshot()) == less_index(before), "{way}");
    }
}

#[test]
fn a_pack_can_be_removed_where_jujutsu_fails() {
    let world = World::new();
    world.source("demo").skill("demo").stdio_server("demo").signed();
    world.git(&world.home, "init -q --bare copy/.jj/repo/store/git");
    world.pack("add @/demo --yes --agent cursor").at(world.path("~/copy")).ok();
    assert!(world.has("~/copy/.cursor/mcp.json"));

    world.script("@/bin/jj", "#!/bin/sh\necho 'the repository is damaged' >&2\nexit 1\n");
    world.pack("remove demo").at(world.path("~/copy")).ok();
    assert!(!world.has("~/copy/.cursor/mcp.json"));
}

#[test]
fn a_jujutsu_working_copy_is_a_project_and_sees_no_wiring() {
    let world = World::new();
    world.source("demo").skill("demo").stdio_server("demo").signed();
    // What `jj git init --no-colocate` and `jj workspace add` make.
    world.git(&world.home, "init -q --bare copy/.jj/repo/store/git");
    world.write("~/second/.jj/repo", "../../copy/.jj/repo");
    ["~/copy/sub/file", "~/second/sub/file"].into_iter().for_each(|file| _ = world.write(file, ""));
    let unignored = "--git-dir .jj/repo/store/git --work-tree . ls-files --others --exclude-standard --exclude .jj";
    let (before, files) = (world.snapshot(), world.git(&world.path("~/copy"), unignored));

    for copy in ["~/copy", "~/second"] {
        world.pack("add @/demo --yes --agent cursor").at(world.path(&format!("{copy}/sub"))).ok();
        assert!(world.has(&format!("{copy}/.agents/skills/demo/SKILL.md")), "{copy}");
        assert_eq!(world.git(&world.path("~/copy"), unignored), files);
        world.pack("doctor").at(world.path(copy)).ok();
        world.pack("remove demo").at(world.path(copy)).ok();
    }
    world.assert_unchanged(&before);
}
