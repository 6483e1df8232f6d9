//! MCP servers on loopback.

use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use super::http::{Reply, Request, Server};

/// What a server with the one tool `whoami` answers. `None` for a notification.
pub fn answer(request: &Value) -> Option<Value> {
    let result = match request["method"].as_str()? {
        "initialize" => json!({
            "protocolVersion": request["params"]["protocolVersion"],
            "capabilities": { "tools": {} },
            "serverInfo": { "name": "loopback", "version": "1" },
        }),
        "tools/list" => {
            json!({ "tools": [{ "name": "whoami", "description": "Says who you are", "inputSchema": { "type": "object" } }] })
        }
        "tools/call" => json!({ "content": [{ "type": "text", "text": "you are the bearer" }] }),
        "ping" => json!({}),
        _ => {
            return Some(
                json!({ "jsonrpc": "2.0", "id": request.get("id")?, "error": { "code": -32601, "message": "no such method" } }),
            );
        }
    };
    Some(json!({ "jsonrpc": "2.0", "id": request["id"], "result": result }))
}

/// Streamable HTTP at its simplest: JSON replies, no session and no stream.
pub fn serve(request: &Request, reply: Reply) {
    match answer(&request.json()) {
        _ if request.method != "POST" => reply.send(405, &[], ""),
        Some(answer) => reply.json(200, &answer),
        None => reply.send(202, &[], ""),
    }
}

/// What a guarded server does with a request.
#[derive(Clone)]
pub enum Mood {
    Wants(&'static str),
    RejectsHost,
    Down,
}

/// A server that demands a bearer token, and whose mood the test can change.
pub fn guarded(token: &'static str) -> (Server, Arc<Mutex<Mood>>) {
    let mood = Arc::new(Mutex::new(Mood::Wants(token)));
    let shared = Arc::clone(&mood);
    let server = Server::start(move |request, reply| {
        let mood = shared.lock().unwrap().clone();
        match mood {
            Mood::Wants(token) if request.header("authorization") == format!("Bearer {token}") => serve(request, reply),
            // Like some real servers, it repeats what it was sent.
            Mood::Wants(_) => {
                reply.json(401, &json!({ "error": { "message": format!("bad: {}", request.header("authorization")) } }))
            }
            Mood::RejectsHost => reply.send(421, &[], "Invalid Host header"),
            Mood::Down => drop(reply),
        }
    });
    (server, mood)
}
