//! `pack hook`, read apart from clap: agents take any exit code but 0 to mean "block".

use std::ffi::OsString;
use std::io::Write;

use crate::sys::{Env, Result};

pub fn run(arguments: &[OsString]) {
    let answer = std::panic::catch_unwind(|| answer(arguments))
        .ok()
        .and_then(Result::ok)
        .unwrap_or_else(|| serde_json::json!({}));
    let _ = writeln!(std::io::stdout(), "{answer}");
}

fn answer(arguments: &[OsString]) -> Result<serde_json::Value> {
    let mut env = Env::capture()?;
    let flag = |name: &str| arguments.iter().skip_while(|word| *word != name).nth(1).map(Into::into);
    if let Some(home) = flag("--home") {
        env.dirs.config = flag("--config").unwrap_or_else(|| std::path::PathBuf::clone(&home));
        env.dirs.data = home;
    }
    let word = |position: usize| arguments.get(position).and_then(|word| word.to_str()).unwrap_or_default();
    crate::hook::answer(&env, word(0), word(1))
}
