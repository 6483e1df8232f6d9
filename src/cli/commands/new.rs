//! `pack new`.

use crate::cli::ui::Ui;
use crate::error::Result;
use crate::publish::{self};
use crate::sys::Env;
use crate::text;
use serde_json::json;
use std::path::Path;

pub fn run(dir: &Path, env: &Env, ui: &Ui) -> Result<u8> {
    let (name, files) = publish::scaffold(&env.resolve(dir))?;
    for file in files.iter() {
        ui.line(format!("Created {}", env.show(file)));
    }
    let path = if dir.is_relative() && !dir.starts_with(".") { Path::new(".").join(dir) } else { dir.to_owned() };
    ui.line(format!("Try it with: pack add {} --allow-unsigned", text::shell_quote(&path.to_string_lossy())));
    ui.finish(true, &json!({ "name": name, "files": files }))
}
