//! `pack build`.

use std::path::Path;

use super::keys::signers;
use super::sign::finish;
use crate::cli::args::Signing;
use crate::cli::ui::Ui;
use crate::error::Result;
use crate::publish;
use crate::sys::Env;

pub fn run(args: &Signing, out: Option<&Path>, env: &Env, ui: &Ui) -> Result<u8> {
    let out = out.map(|out| env.resolve(out));
    let (signed, out) =
        publish::build(env, &env.resolve(&args.dir), signers(args, None, env, ui)?.as_ref(), out.as_deref())?;
    ui.line(format!("Built {}, signed by {}", env.show(&out), signed.seal.signer()));
    finish(&signed, Some(&out), ui)
}
