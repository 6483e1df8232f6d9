//! Reading each agent's transcript. A record that is unknown, or only half written, is passed over.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::entry::{Entry, Said};
use crate::adapters::{Call, Dialect, result_text};
use crate::sys::json::as_list;

/// The entries in a file of JSON lines.
pub fn from_lines(dialect: Dialect, lines: &str) -> Vec<Entry> {
    let mut records: Vec<Value> = lines.lines().flat_map(serde_json::from_str).collect();
    if dialect == Dialect::Gemini {
        records = latest_versions(records);
    }
    records.iter().flat_map(|record| entries(dialect, record)).collect()
}

/// The entries in a payload of our JavaScript plugin's, whose agent keeps no such file.
pub fn from_payload(dialect: Dialect, payload: &Value) -> Option<Vec<Entry>> {
    let messages = payload["messages"].as_array().filter(|_| dialect == Dialect::OpenCode)?;
    Some(messages.iter().flat_map(|message| entries(dialect, message)).collect())
}

/// The answer that has our JavaScript plugin send the event again, with the session's messages.
pub fn request(dialect: Dialect, payload: &Value) -> Option<Value> {
    (dialect == Dialect::OpenCode && payload["messages"] == "on request").then(|| json!({ "wants": "messages" }))
}

/// Gemini CLI writes a message again each time that it changes.
fn latest_versions(records: Vec<Value>) -> Vec<Value> {
    let (mut latest, mut positions) = (Vec::new(), HashMap::new());
    for record in records {
        let Some(id) = record["id"].as_str() else { continue };
        match *positions.entry(id.to_owned()).or_insert(latest.len()) {
            position if position < latest.len() => latest[position] = record,
            _ => latest.push(record),
        }
    }
    latest
}

fn entries(dialect: Dialect, record: &Value) -> Vec<Entry> {
    let mut found = Found { dialect, said: Vec::new() };
    match dialect {
        Dialect::Claude | Dialect::Cursor => found.claude(record),
        Dialect::Codex => found.codex(record),
        Dialect::Gemini => found.gemini(record),
        Dialect::Copilot => found.copilot(record),
        Dialect::OpenCode => found.opencode(record),
    }
    found.said.into_iter().map(|said| Entry { time: record["timestamp"].clone(), said }).collect()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// What one record says.
struct Found {
    dialect: Dialect,
    said: Vec<Said>,
}

impl Found {
    fn words(&mut self, is_user: bool, content: &Value) {
        let words = content.as_str().or(content["text"].as_str()).filter(|words| !words.is_empty());
        self.said.extend(words.map(str::to_owned).map(if is_user { Said::Prompt } else { Said::Text }));
    }

    fn calls(&mut self, id: &Value, calls: Vec<Call>) {
        for (position, call) in calls.into_iter().enumerate() {
            let id = if position == 0 { text(id).to_owned() } else { format!("{}-{position}", text(id)) };
            self.said.push(Said::Call { id, call });
        }
    }

    fn call(&mut self, id: &Value, name: &Value, input: &Value) {
        self.calls(id, self.dialect.our_calls(text(name), input.clone()));
    }

    fn result(&mut self, id: &Value, result: &Value, is_error: bool) {
        self.said.push(Said::Result { id: text(id).to_owned(), text: result_text(result), is_error });
    }

    fn claude(&mut self, record: &Value) {
        let is_user = record["message"]["role"] == "user" || record["role"] == "user";
        for block in as_list(&record["message"]["content"]) {
            match text(&block["type"]) {
                "tool_use" => self.call(&block["id"], &block["name"], &block["input"]),
                "tool_result" => self.result(&block["tool_use_id"], &block["content"], block["is_error"] == true),
                _ => self.words(is_user, block),
            }
        }
    }

    /// Its models call tools from within scripts, so the calls are taken from the records of what really ran.
    fn codex(&mut self, record: &Value) {
        let (payload, item) = (&record["payload"], &record["payload"]["item"]);
        if record["type"] == "response_item" && ["user", "assistant"].contains(&text(&payload["role"])) {
            let is_injected = |block: &&Value| text(&block["text"]).starts_with("<environment_context>");
            for block in as_list(&payload["content"]).iter().filter(|block| !is_injected(block)) {
                self.words(payload["role"] == "user", block);
            }
        }
        let (calls, result) = match text(&item["type"]) {
            _ if payload["type"] != "item_completed" => return,
            "CommandExecution" => {
                (vec![Call::new("Bash", json!({ "command": as_list(&item["command"]).last() }))], "aggregated_output")
            }
            "FileChange" => {
                let change = |(path, change): (&String, &Value)| match text(&change["type"]) {
                    "add" => Call::new("Write", json!({ "file_path": path, "content": change["content"] })),
                    _ => Call::new("Edit", json!({ "file_path": path, "diff": change["unified_diff"] })),
                };
                (item["changes"].as_object().into_iter().flatten().map(change).collect(), "stdout")
            }
            "McpToolCall" => {
                let name = format!("mcp__{}__{}", text(&item["server"]), text(&item["tool"]));
                (vec![Call::new(&name, item["arguments"].clone())], "result")
            }
            _ => return,
        };
        self.calls(&item["id"], calls);
        self.result(&item["id"], &item[result], item["status"] == "failed");
    }

    fn gemini(&mut self, record: &Value) {
        if !["user", "gemini"].contains(&text(&record["type"])) {
            return;
        }
        for part in
            as_list(&record["content"]).iter().filter(|part| !text(&part["text"]).starts_with("<session_context>"))
        {
            self.words(record["type"] == "user", part);
        }
        for call in record["toolCalls"].as_array().into_iter().flatten() {
            self.call(&call["id"], &call["name"], &call["args"]);
            let response = &call["result"][0]["functionResponse"]["response"];
            if let Some(result) = response.get("output").or(response.get("error")) {
                self.result(&call["id"], result, call["status"] == "error");
            }
        }
    }

    fn copilot(&mut self, record: &Value) {
        let data = &record["data"];
        match text(&record["type"]) {
            _ if record["agentId"].is_string() => {}
            "user.message" => self.words(true, &data["content"]),
            "assistant.message" => {
                self.words(false, &data["content"]);
                for call in data["toolRequests"].as_array().into_iter().flatten() {
                    self.call(&call["toolCallId"], &call["name"], &call["arguments"]);
                }
            }
            "tool.execution_complete" if data["success"] == false => {
                self.result(&data["toolCallId"], &data["error"]["message"], true);
            }
            "tool.execution_complete" => self.result(&data["toolCallId"], &data["result"], false),
            _ => {}
        }
    }

    fn opencode(&mut self, message: &Value) {
        for part in as_list(&message["parts"]) {
            if part["tool"].is_null() {
                self.words(message["role"] == "user", part);
                continue;
            }
            self.call(&part["id"], &part["tool"], &part["input"]);
            if let Some(result) = part.get("output").or(part.get("error")) {
                self.result(&part["id"], result, part["error"].is_string());
            }
        }
    }
}
