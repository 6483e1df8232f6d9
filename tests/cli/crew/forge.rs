//! The real `gh`, against a stand-in for GitHub's API.

use super::*;

const RUN: &str = "medium Write the files";
const NEW_GH: &str = "gh/bin/gh";
/// Debian's.
const OLD_GH: &str = "gh-old/usr/bin/gh";

/// A site whose `origin` is on the stand-in, which ends with it.
struct Hosted(Site, Child);

impl Deref for Hosted {
    type Target = Site;

    fn deref(&self) -> &Site {
        &self.0
    }
}

impl Drop for Hosted {
    fn drop(&mut self) {
        self.1.kill().and_then(|()| self.1.wait()).unwrap();
    }
}

impl Hosted {
    /// `forge.py` says what the `settings` are.
    fn new(slices: &[&str], gh: &str, settings: Value) -> Self {
        let mut site = Site::with(slices);
        let tools = tools_folder();
        site.link("@/bin/gh", tools.join(gh));
        site.0.env.insert("GH_HOST".into(), "github.localhost".into());
        site.write(
            "~/.config/gh/config.yml",
            format!("version: \"1\"\nhttp_unix_socket: {}\n", site.path("@/crew/api").display()),
        );
        site.write("~/.config/gh/hosts.yml", "github.localhost:\n  oauth_token: stand-in\n  user: me\n");
        site.script(
            "@/bin/ssh",
            "#!/bin/bash\n[ \"$1\" != -G ] || exec echo hostname \"$2\"\ncd \"$CREW\" && eval \"${*: -1}\"\n",
        );
        site.sh(r#"for owner in acme me; do git clone -q --bare . "$CREW/$owner/app.git"; done
            git remote add origin git@github.localhost:acme/app.git; git fetch -q"#)
            .ok();
        site.profile(json!({ "integration": "auto" }));
        site.config("[crew]\nchecks_settle = \"1s\"\n");
        let mut server = site.command(tools.join("bin/python3"));
        server.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/support/forge.py")).arg(site.path("@/crew"));
        let hosted = Self(site, server.arg(settings.to_string()).spawn().unwrap());
        hosted.await_file("api");
        hosted
    }

    fn pulls(&self, key: &str) -> Vec<String> {
        texts(&self.read_json("@/crew/pulls.json"), key)
    }
}

#[test]
#[ignore = "needs the real gh"]
fn a_check_that_shows_up_late_is_waited_for() {
    let site = Hosted::new(&["a"], NEW_GH, json!({ "checks": [["lint", "SUCCESS", 0], ["tests", "FAILURE", 3]] }));
    site.config("");
    site.crew(RUN).ok().says("escalated: the check tests did not pass");
    assert_eq!(site.pulls("state"), ["OPEN"]);
}

#[test]
#[ignore = "needs the real gh"]
fn a_squash_only_repository_is_merged_into_through_passing_outages() {
    let outages = ["RepositoryInfo", "PullRequestCreate", "PullRequestStatusChecks", "PullRequestMerge"];
    let site = Hosted::new(&["a", "b:a"], NEW_GH, json!({ "methods": ["SQUASH"], "outages": outages }));
    site.on("executor.b", "cat a.txt > b.txt; report");
    site.crew(RUN).ok().says("merged PR #1, #2").never_says("⚑");
    assert_eq!(
        (site.here("log --format=%s"), site.read("b.txt")),
        ("SQUASH #2\nSQUASH #1\nchange".into(), "turn 1\n".into())
    );
    site.assert_tidy(&[]);
}

#[test]
#[ignore = "needs the real gh"]
fn a_forks_pull_requests_go_to_its_upstream() {
    for gh in [NEW_GH, OLD_GH] {
        let site = Hosted::new(&["a", "b:a"], gh, json!({}));
        site.sh("git remote rename origin upstream; git remote add origin git@github.localhost:me/app.git; git fetch -q origin").ok();
        site.crew(RUN).ok().says("integration is `pr`, not `auto`: origin is a fork").says("PR #2 ready, with a in it");
        assert_eq!(site.pulls("baseRefName"), ["main"; 2]);
        assert_eq!(site.read_json("@/crew/pulls.json")[0]["headRepositoryOwner"]["login"], "me");
    }
}

#[test]
#[ignore = "needs the real gh"]
fn a_forge_that_cannot_be_used_is_found_at_the_start() {
    for (gh, change, why) in [
        (OLD_GH, "", "cannot list checks"),
        (NEW_GH, "rm ~/.config/gh/hosts.yml", "gh auth login"),
        (NEW_GH, "git remote set-url origin git@elsewhere.test:acme/app.git", "origin is not on its GitHub"),
    ] {
        let site = Hosted::new(&["a"], gh, json!({}));
        site.sh(change).ok();
        site.crew(&format!("{RUN} --dry-run")).ok().says("integration is `push`, not `auto`").says(why);
        site.crew(RUN).ok().says(" pushed");
    }
}
