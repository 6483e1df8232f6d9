//! Heavy runs, in a tmux server of the test's own.

use super::*;

const RUN: &str = "heavy Write the files --local";

/// Ends the server with the test, however that ends.
struct Tmux<'s>(&'s Site);

impl Tmux<'_> {
    fn run(&self, words: &str) -> String {
        self.0.sh(&format!("tmux {words}")).run().stdout.trim().to_owned()
    }

    fn titles(&self) -> Vec<String> {
        let mut titles: Vec<_> = self.run("list-panes -a -F '#{pane_title}'").lines().map(str::to_owned).collect();
        titles.sort();
        titles
    }
}

impl Drop for Tmux<'_> {
    fn drop(&mut self) {
        self.run("kill-server");
    }
}

fn needs_tmux() {
    assert!(std::path::Path::new("/usr/bin/tmux").exists(), "install tmux to run this test");
}

#[test]
#[ignore = "needs tmux"]
fn executors_get_panes_beside_the_leads_and_only_those_are_closed() {
    needs_tmux();
    let site = Site::with(&["a", "b"]);
    let tmux = Tmux(&site);
    tmux.run("new-session -d -x 200 -y 100 sleep 600 ';' set -g remain-on-exit on ';' select-pane -T mine");
    site.on(
        "executor",
        "echo \"$API_KEY\" > $slice.txt; echo Working on $slice >&2; touch \"$CREW/in-$slice\"; await go; report",
    );
    let inside = tmux.run("display -p '#{socket_path},#{pid},0'");
    let mut lead = site.crew(RUN).env("TMUX", inside).env("TMUX_PANE", "%0").env("API_KEY", "hunter2");
    let lead = lead.command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    for name in ["in-a", "in-b"] {
        site.await_file(name);
    }
    let id = text(&site.last_run()["id"]);
    assert_eq!(tmux.titles(), [format!("agt-{id}-a"), format!("agt-{id}-b"), "mine".into()]);
    assert_eq!(tmux.run("display -p -t %0 '#{pane_height}'"), "100");
    eventually("a pane shows its worker", || tmux.run("capture-pane -p -t %1").contains("Working on"));
    assert!(!tmux.run("list-panes -a -F '#{pane_start_command}'").contains("hunter2"));

    // A name like ours does not make a pane ours.
    tmux.run(&format!("split-window sleep 600 ';' select-pane -T agt-{id}-mine"));
    site.write("@/crew/go", "");
    let ended = String::from_utf8(lead.wait_with_output().unwrap().stdout).unwrap();
    assert!(ended.starts_with("recon: heavy · panes") && ended.contains("merged into main"), "{ended}");
    assert_eq!(tmux.titles(), [format!("agt-{id}-mine"), "mine".into()]);
    assert_eq!(site.read("a.txt"), "hunter2\n", "a pane's worker has the lead's environment");
    site.assert_tidy(&[]);
}

#[test]
#[ignore = "needs tmux"]
fn outside_tmux_the_panes_have_a_session_that_goes_with_a_killed_lead() {
    needs_tmux();
    let site = Site::with(&["a", "b"]);
    let tmux = Tmux(&site);
    site.on("executor", "touch \"$CREW/in-$slice\"; await go; usual");
    let mut lead = site.spawn(RUN);
    for name in ["in-a", "in-b"] {
        site.await_file(name);
    }
    assert_eq!(tmux.run("list-sessions -F '#S'"), format!("agt-{}", text(&site.last_run()["id"])));
    lead.kill().and_then(|()| lead.wait()).unwrap();
    eventually("the panes close", || tmux.titles().is_empty() && site.processes().is_empty());
    site.write("@/crew/go", "");
    site.crew("resume").ok().says("tmux attach -t agt-").says("merged into main").never_says("without a pane");
    site.assert_tidy(&[]);
}

#[test]
fn without_a_working_tmux_executors_are_subprocesses() {
    let mut site = Site::new();
    site.script("@/bin/tmux", "#!/bin/sh\necho 'no space for new pane' >&2; exit 1\n");
    site.crew(RUN).ok().says("a runs without a pane: no space for new pane").says("merged into main");

    site.sh("cd \"$CREW/../bin\"; rm tmux; for name in bash cat grep seq; do ln -s \"$(command -v $name)\"; done").ok();
    site.0.env.insert("PATH".into(), site.path("@/bin").display().to_string());
    site.crew(RUN).ok().says("recon: heavy · subagent").says("merged into main");
}
