//! `pack crew next`.

use super::*;

#[test]
fn next_builds_the_backlog_until_an_item_does_not_merge() {
    let site = Site::new();
    site.crew("next").ok().prints("backlog empty");
    site.crew("next Fix one").ok().prints("queued: Fix one · 1 open");
    site.write(".agentille/backlog.md", "\u{feff}# Queue\r\n- [ ] Fix one\r\n  - [ ] Fix two");
    site.crew("next Fix three").ok().prints("queued: Fix three · 3 open");
    site.crew("next --dry-run").ok().says("recon: low · solo");
    site.on(
        "executor.fix-one",
        &format!("cp '{}' \"$CREW/during\"; usual", site.path(".agentille/backlog.md").display()),
    );
    site.on("executor.fix-two", "report blocked 'Which two?'");
    let runs = site.crew("next --local --json").fails().json()["runs"].clone();
    let [one, two] = &texts(&runs, "id")[..] else { panic!("{runs}") };
    assert!(
        site.read("@/crew/during").contains(&format!("- [x] Fix one → run {one}\r\n")),
        "it is claimed before the work"
    );
    let expected = format!(
        "\u{feff}# Queue\r\n- [x] Fix one → run {one}\r\n  - [!] Fix two → run {two}: flagged: its executor is blocked: Which two?\r\n- [ ] Fix three\r\n"
    );
    assert_eq!(site.read(".agentille/backlog.md"), expected);
    assert_eq!(site.here("status --porcelain"), "");
}

#[test]
fn one_next_builds_five_at_most() {
    let site = Site::new();
    site.write(".agentille/backlog.md", (1..=6).map(|number| format!("- [ ] Fix {number}\n")).collect::<String>());
    assert_eq!(site.crew("next --local").ok().stdout.matches('✓').count(), 5);
    assert!(site.read(".agentille/backlog.md").ends_with("\n- [ ] Fix 6\n"));
    site.crew("next --plan").ok();
    assert!(site.read(".agentille/backlog.md").ends_with(": nothing was merged\n"));
}
