//! The server's side of MCP on stdio, for the tools that `pack` serves itself. It speaks every revision.

use serde_json::{Value, json};

use super::message::{self, Envelope, INVALID_PARAMS, LEGACY_VERSIONS, MODERN_VERSION, PARSE_ERROR, UNKNOWN_METHOD};
use crate::error::Result;
use crate::sys::json::as_list;

/// A set of tools that `pack` serves.
pub trait Tools {
    /// What agents put in the system prompt.
    fn instructions(&self) -> Option<&str> {
        None
    }
    /// Each tool's definition, as `tools/list` gives it.
    fn list(&self) -> Vec<Value>;
    /// Runs a tool. `None` if there is no such tool.
    fn call(&mut self, name: &str, arguments: Value) -> Option<Result<String>>;
}

/// What a user-level entry offers outside the projects that use its pack.
pub struct NoTools;

impl Tools for NoTools {
    fn list(&self) -> Vec<Value> {
        Vec::new()
    }

    fn call(&mut self, _name: &str, _arguments: Value) -> Option<Result<String>> {
        None
    }
}

/// Answers requests in order, until the input ends.
pub fn serve(tools: &mut dyn Tools) -> Result<()> {
    for line in message::from_agent(message::MAX_BYTES) {
        let (Some(envelopes), Ok(parsed)) = (Envelope::parse(&line), serde_json::from_str::<Value>(&line)) else {
            message::emit(&message::reply(None, "error", &message::error(PARSE_ERROR, "that is not JSON-RPC")))?;
            continue;
        };
        let requests = as_list(&parsed);
        let mut replies = Vec::new();
        for (id, request) in
            envelopes.iter().zip(requests).filter_map(|(envelope, request)| Some((envelope.request_id()?, request)))
        {
            replies.push(match answer(tools, request["method"].as_str().unwrap_or_default(), &request["params"]) {
                Ok(result) => message::reply(Some(&id), "result", &result),
                Err(error) => message::reply(Some(&id), "error", &error),
            });
        }
        match &replies[..] {
            [] => {}
            [only] if !parsed.is_array() => message::emit(only)?,
            batch => message::emit(&format!("[{}]", batch.join(",")))?,
        }
    }
    Ok(())
}

/// The result of one request, or its JSON-RPC error.
fn answer(tools: &mut dyn Tools, method: &str, params: &Value) -> Result<Value, Value> {
    tracing::debug!(method, "answering");
    let about = json!({ "name": "pack", "version": env!("CARGO_PKG_VERSION") });
    let mut result = match method {
        "initialize" => {
            let version = LEGACY_VERSIONS.into_iter().find(|version| params["protocolVersion"] == *version);
            json!({ "protocolVersion": version.unwrap_or(LEGACY_VERSIONS[0]), "capabilities": { "tools": {} }, "serverInfo": about })
        }
        "server/discover" => json!({
            "supportedVersions": [MODERN_VERSION], "capabilities": { "tools": {} },
            "_meta": { "io.modelcontextprotocol/serverInfo": about },
        }),
        "ping" => json!({}),
        "tools/list" => json!({ "tools": tools.list() }),
        "tools/call" => {
            let name = params["name"].as_str().unwrap_or_default();
            let unknown = || message::error(INVALID_PARAMS, &format!("there is no tool `{name}` here"));
            // A refusal is a result, so that the model reads it.
            let outcome = tools.call(name, params.get("arguments").cloned().unwrap_or_default()).ok_or_else(unknown)?;
            let is_error = outcome.is_err();
            let text = outcome.unwrap_or_else(|error| {
                let hints = error.hints.iter().map(|hint| format!("hint: {hint}"));
                crate::text::join([error.message.clone()].into_iter().chain(error.causes.clone()).chain(hints), "\n")
            });
            json!({ "content": [{ "type": "text", "text": text }], "isError": is_error })
        }
        _ => return Err(message::error(UNKNOWN_METHOD, "this server has only tools")),
    };
    if let Some(text) = tools.instructions().filter(|_| matches!(method, "initialize" | "server/discover")) {
        result["instructions"] = text.into();
    }
    if params["_meta"].get(message::VERSION_KEY).is_some() {
        result["resultType"] = "complete".into();
        if method != "tools/call" {
            (result["ttlMs"], result["cacheScope"]) = (0.into(), "private".into());
        }
    }
    Ok(result)
}
