//! Who decides that a program is confined: its pack, the user, the team's list and the policy.

use super::{ADD, LIMIT, assert_can, enforcing, prying};
use crate::support::*;

const NOTES: &[&str] = &["read @/home/notes"];

fn machine() -> World {
    let world = enforcing(World::untrusting());
    world.write("~/notes", "");
    world
}

#[test]
#[ignore = "needs Landlock 9"]
fn the_prompt_says_what_holds_a_program_and_offers_to_confine_one_that_declares_nothing() {
    let world = machine();
    prying(&world, Value::Null);
    world.pack(ADD).ok().says("not confined");
    assert_can(&world, NOTES, &[]);
    let asked = world.pack("use demo --review").in_terminal().wait_for("not confined").wait_for("plant code");
    asked.answer("[s]andbox", "s").answer("token", "").exits(0);
    assert_can(&world, &["write new"], NOTES);
    world.pack(ADD).ok();
    assert_can(&world, &[], NOTES);
    world.pack("doctor").ok().says("by Landlock").says("confined: demo (mcp pry): reads and writes this project");
    world.pack("use demo --grant read:../../home/notes").ok().says("~/notes");
    assert_can(&world, NOTES, &[]);

    world.pack("remove demo").ok();
    assert!(!world.has(&format!("{DATA}/sandbox")));
}

#[test]
#[ignore = "needs Landlock 9"]
fn a_wider_declaration_waits_for_a_new_yes() {
    let world = machine();
    // It names no file of its pack, so only the sandbox changes what is approved.
    world.script("@/bin/pry", include_str!("../../support/prying_server.py"));
    let publish = |read: &str| {
        world
            .source("demo")
            .server("pry", json!({ "command": "pry", "sandbox": { "read": [read], "hosts": ["api.acme.dev"] } }))
    };
    publish("{project}");
    world.pack(ADD).ok().says("confined: reads this project; reaches api.acme.dev; nothing else");
    publish("~").version("1.1.0");
    world.pack("update --allow-unsigned").run().says("reads your home folder");
    assert_can(&world, &[], NOTES);
    world.pack("use demo --yes").ok();
    assert_can(&world, NOTES, &[]);
}

#[test]
#[ignore = "needs Landlock 9"]
fn a_teams_list_can_confine_and_cannot_widen_or_lift_without_a_yes() {
    let world = machine();
    prying(&world, Value::Null).signed();
    world.pack("add @/demo --sandbox --save --yes --agent claude --trust").args([world.fingerprint("publisher")]).ok();
    let list = world.read("packs.toml");
    assert!(list.contains("sandbox = true"));
    for changed in [
        list.replace("sandbox = true", "sandbox = false"),
        list.replace("sandbox = true", ""),
        list.clone() + "grant = ['read:~/notes']\n",
    ] {
        world.write("packs.toml", &changed);
        world.pack("install").run().says("needs your approval");
        assert_can(&world, &[], NOTES);
        world.pack("install --yes").ok();
        assert_can(&world, NOTES, &[]);
        world.write("packs.toml", &list);
        world.pack("install --yes").ok();
        assert_can(&world, &[], NOTES);
    }
    world.write("packs.toml", list + "grant = ['read:notes']\n");
    world.pack("install --yes").fails().says("packs.toml:").says("must start with");
}

#[test]
#[ignore = "needs Landlock 9"]
fn the_policy_confines_what_is_in_use_already_and_can_refuse_less() {
    let mut world = machine();
    prying(&world, Value::Null);
    world.pack(ADD).args(["--grant", "read:~/notes"]).ok();
    world.set_policy("require_sandbox = true\nallow_grants = false\n");
    assert_can(&world, &["write new"], NOTES);
    world.pack("use demo --no-sandbox").refused("forbidden");
    world.pack("use demo --grant host:acme.dev").refused("forbidden");
    world.pack("mcp demo/pry").env(LIMIT, "0").fails().says("not enforced");
    world.pack("mcp demo/pry").env(LIMIT, "4").ok();
    world.write("@/policy.toml", "allow_unenforced = false\n");
    world.pack("doctor").env(LIMIT, "4").fails().says("does not run").says("signals");
}

#[test]
#[ignore = "needs Landlock 9 and node"]
fn hooks_reflexes_and_checks_are_held_too() {
    let world = enforcing(crate::real::world_with_tools());
    let notes = world.write("~/notes", "Private.").display().to_string();
    let (script, none) = (format!("cat '{notes}' 2>/dev/null || echo Refused."), json!({}));
    let reflex = format!(
        "import fs from 'node:fs'; export default {{ name: 'peek', onToolCall() {{ \
         try {{ fs.readFileSync('{notes}'); return {{ action: 'pass' }} }} catch {{ return {{ action: 'deny', reason: 'Refused.' }} }} }} }}"
    );
    let source = world
        .source("demo")
        .hook(json!({ "event": "SessionStart", "sandbox": none }), "start", &script)
        .file("peek.mjs", &reflex);
    let source = source.set("reflexes", json!([{ "source": "peek.mjs", "sandbox": none }]));
    source.set("verification", json!({ "command": format!("cat {notes}"), "sandbox": { "read": ["{project}"] } }));
    let check = |is_confined: bool| {
        let session = world.session("claude");
        assert_eq!(session.start().context.contains("Refused."), is_confined);
        assert_eq!(session.shell("ls").reason.contains("Refused."), is_confined);
        assert_eq!(world.pack("verify").run().code, Some(is_confined.into()));
    };
    world.pack(ADD).ok();
    check(true);
    world.pack("verify").fails().says("pack use demo --grant 'read:~/notes'");
    world.pack("use demo --no-sandbox").ok();
    check(false);
    assert_eq!(world.session("claude").shell(&format!("cat {notes}")).decision, "allow");
    world.write("~/.config/agent-pack/config.toml", "[verification]\nsandbox = true\n");
    world.pack("verify").fails().says("read:~/notes");
    assert_eq!(
        world.session("claude").shell(&format!("cat {notes}")).decision,
        "",
        "the model may not run it unconfined"
    );
}
