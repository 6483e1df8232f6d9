//! `pack hook`, read apart from clap: agents take any exit code but 0 to mean "block".

use std::ffi::OsString;
use std::io::{IsTerminal, Read, Write};
use std::path::PathBuf;

use serde_json::Value;

use crate::error::Result;
use crate::hook::{self, Request};
use crate::sys::Env;
use crate::text;

const MAX_PAYLOAD_BYTES: u64 = 64 << 20;

pub fn run(arguments: &[OsString]) {
    match std::panic::catch_unwind(|| answer(arguments)) {
        Ok(Ok(answer)) => answer.iter().for_each(|answer| _ = writeln!(std::io::stdout(), "{answer}")),
        Ok(Err(error)) => _ = writeln!(std::io::stderr(), "pack: {}", text::escape(&error.to_string())),
        Err(_) => {}
    }
}

fn answer(arguments: &[OsString]) -> Result<Option<Value>> {
    let mut env = Env::capture()?;
    let flag = |name: &str| arguments.iter().skip_while(|word| *word != name).nth(1);
    if let Some(home) = flag("--home").map(PathBuf::from) {
        env.dirs.config = flag("--config").map_or_else(|| home.clone(), PathBuf::from);
        env.dirs.data = home;
    }
    let part = flag("--part")
        .and_then(|part| part.to_str()?.split_once('/'))
        .and_then(|(part, parts)| Some((part.parse().ok()?, parts.parse().ok()?)));
    let word = |position: usize| arguments.get(position).and_then(|word| word.to_str()).unwrap_or_default();
    hook::dispatch(&env, &Request { agent: word(0), event: word(1), part, payload: read_payload() })
}

fn read_payload() -> Value {
    let mut bytes = Vec::with_capacity(8 << 10);
    if !std::io::stdin().is_terminal() {
        let _ = std::io::stdin().take(MAX_PAYLOAD_BYTES).read_to_end(&mut bytes);
    }
    let text = String::from_utf8_lossy(&bytes);
    let text = text::strip_bom(&text);
    // JavaScript can send half of a surrogate pair, which serde refuses.
    let without_halves = || {
        serde_json::from_str(&regex::Regex::new(r"\\u[dD][89a-fA-F][0-9a-fA-F]{2}").ok()?.replace_all(text, r"\ufffd"))
            .ok()
    };
    serde_json::from_str(text).ok().or_else(without_halves).filter(Value::is_object).unwrap_or_default()
}
