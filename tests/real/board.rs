//! The board in headless Chromium, used with the mouse and the keyboard.

use std::io::{BufRead, BufReader, Lines, Write};
use std::process::{Child, ChildStdout, Stdio};

use super::world_with_tools;
use crate::support::board::Board;
use crate::support::*;

const USER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/support/board_user.mjs");

/// A person in front of the board. `board_user.mjs` lists what they can do.
struct User {
    script: Child,
    answers: Lines<BufReader<ChildStdout>>,
}

impl User {
    fn at(world: &World, board: &Board) -> Self {
        let mut command = world.command("node");
        command.args([USER, board.url.as_str()]).env("PACK_TEST_TOOLS", tools_folder());
        let mut script = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        Self { answers: BufReader::new(script.stdout.take().unwrap()).lines(), script }
    }

    #[track_caller]
    fn does(&mut self, action: Value) -> Value {
        writeln!(self.script.stdin.as_ref().unwrap(), "{action}").unwrap();
        let answer: Value = serde_json::from_str(&self.answers.next().unwrap().unwrap()).unwrap();
        answer.get("ok").unwrap_or_else(|| panic!("{action}: {answer}")).clone()
    }
}

impl Drop for User {
    fn drop(&mut self) {
        let _ = self.script.wait();
    }
}

#[test]
#[ignore = "needs Chromium"]
fn a_person_and_an_agent_work_one_plan() {
    let (world, html) = (world_with_tools(), "<img src=x onerror=alert(1)><script>alert(2)</script>");
    let body = format!("**Bold** [link](javascript:alert(3)) {html}");
    let tasks = json!([{ "id": "First" }, { "id": "Second", "dependsOn": ["First"] }, { "title": html, "body": body, "labels": [html] }]);
    world.plan("shared", "p", &json!({ "name": "Launch", "tasks": tasks }).to_string());
    let board = Board::start(world.pack("board --no-open"));
    let mut user = User::at(&world, &board);
    let status = |id: &str| world.pack(&format!("task get {id}")).json()["status"].clone();

    user.does(json!(["open", "Launch"]));
    user.does(json!(["add", "Mine"]));
    user.does(json!(["drag", "Mine", "completed"]));
    assert_eq!(status("t004"), "completed");
    user.does(json!(["drag", "Second", "in_progress"]));
    assert!(text(&user.does(json!(["refusal"]))).contains("t002 waits on its dependencies"));
    user.does(json!(["wait", "Second", "pending"]));

    world.pack("task claim --assignee agent-7").ok();
    assert!(text(&user.does(json!(["wait", "First", "in_progress"]))["text"]).contains("agent-7"));
    world.pack("task update t001 --status needs_guidance --note Which?").ok();
    user.does(json!(["answer", "First", "The blue one."]));
    eventually("the answer is stored", || world.refs("task search blue") == ["p/t001"]);

    user.does(json!(["open", "Launch"]));
    user.does(json!(["key_move", html, "right"]));
    assert_eq!(status("t003"), "in_progress");
    let details = user.does(json!(["details", html]));
    let (shown, markup) = (text(&details["text"]), text(&details["html"]));
    assert!(shown.contains(html) && markup.contains("<strong>Bold</strong>"), "{markup}");
    assert!(!markup.contains("<script") && !markup.contains("href=\"javascript"), "{markup}");
    assert_eq!(user.does(json!(["graph"])), json!({ "nodes": 4, "edges": 1 }));
    assert_eq!(user.does(json!(["search", "blue", 1])), json!(["First"]));
    assert_eq!(user.does(json!(["problems"])), json!([]));
}

#[test]
#[ignore = "needs Chromium"]
fn ten_thousand_tasks_can_be_searched_and_moved() {
    let world = world_with_tools();
    world.pack("plan create --title Large").ok();
    world
        .pack("task add --from -")
        .input((1..=10_000).map(|number| format!("Chore {number}.\n")).collect::<String>())
        .ok();
    let board = Board::start(world.pack("board --no-open"));
    let mut user = User::at(&world, &board);
    user.does(json!(["open", "Large"]));
    world.pack("task claim").ok();
    user.does(json!(["wait", "Chore 1.", "in_progress"]));
    assert!(user.does(json!(["cards"])).as_u64().unwrap() < 200);
    assert_eq!(user.does(json!(["search", "9876.", 1])), json!(["Chore 9876."]));
    user.does(json!(["drag", "Chore 9876.", "completed"]));
    assert_eq!(world.refs("task list --status completed"), ["Large/t9876"]);
    assert_eq!(user.does(json!(["problems"])), json!([]));
}
