//! `pack hook AGENT EVENT`. Its arguments are read without clap, which exits with 2 on a bad one: agents take any
//! exit code but 0 to mean "block".

use std::ffi::OsString;
use std::io::{IsTerminal, Read, Write};
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::homes::Homes;
use super::logging;
use crate::error::Result;
use crate::hook::{self, Part, Request};
use crate::ops::live;
use crate::sys::Env;
use crate::text;

const MAX_PAYLOAD_BYTES: u64 = 64 << 20;

/// Answers one event on stdout. It cannot fail, even by a panic.
pub fn run(arguments: &[OsString]) {
    match std::panic::catch_unwind(|| answer(arguments)) {
        Ok(Ok(Some(answer))) => _ = writeln!(std::io::stdout(), "{answer}"),
        Ok(Err(error)) => {
            tracing::debug!(%error, "failed");
            let _ = writeln!(std::io::stderr(), "pack: {}", text::escape(&error.to_string()));
        }
        Ok(Ok(None)) | Err(_) => {}
    }
}

fn answer(arguments: &[OsString]) -> Result<Option<Value>> {
    let flag = |name: &str| arguments.iter().skip_while(|word| *word != name).nth(1);
    let homes = Homes { home: flag("--home").map(PathBuf::from), config: flag("--config").map(PathBuf::from) };
    let env = homes.apply(Env::capture_leniently());
    logging::to_stderr(verbosity(arguments));
    logging::to_file(&env);
    let part = flag("--part")
        .and_then(|part| part.to_str()?.split_once('/'))
        .and_then(|(number, count)| Some(Part { number: number.parse().ok()?, count: count.parse().ok()? }));
    let word = |position: usize| arguments.get(position).and_then(|word| word.to_str()).unwrap_or_default();
    let (agent, event) = (word(0), word(1));
    let _span = tracing::debug_span!("hook", %agent, %event).entered();
    let follow_links = &|folder: &Path| live::follow(&env, folder);
    let answer = hook::dispatch(&env, &Request { agent, event, part, payload: read_payload(), follow_links })?;
    tracing::debug!(has_answer = answer.is_some(), "dispatched");
    Ok(answer)
}

/// How many times `-v` is given.
fn verbosity(arguments: &[OsString]) -> u8 {
    let weight = |word: &OsString| match word.to_str() {
        Some("-v" | "--verbose") => 1,
        Some("-vv") => 2,
        _ => 0,
    };
    arguments.iter().map(weight).fold(0, u8::saturating_add)
}

/// The JSON object on stdin, or null if there is none.
fn read_payload() -> Value {
    let mut bytes = Vec::with_capacity(8 << 10);
    if !std::io::stdin().is_terminal() {
        let _ = std::io::stdin().take(MAX_PAYLOAD_BYTES).read_to_end(&mut bytes);
    }
    let text = String::from_utf8_lossy(&bytes);
    let text = text::strip_bom(&text);
    let payload = serde_json::from_str(text).ok().or_else(|| parse_without_surrogates(text)).filter(Value::is_object);
    tracing::debug!(bytes = bytes.len(), is_object = payload.is_some(), "read the payload");
    payload.unwrap_or_default()
}

/// Parses JSON with its escaped surrogates replaced. JavaScript can send half of a pair, which serde refuses.
fn parse_without_surrogates(text: &str) -> Option<Value> {
    let surrogate = regex::Regex::new(r"\\u[dD][89a-fA-F][0-9a-fA-F]{2}").ok()?;
    serde_json::from_str(&surrogate.replace_all(text, r"\ufffd")).ok()
}
