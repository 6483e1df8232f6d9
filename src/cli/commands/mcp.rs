//! `pack mcp`, which agents run to start a pack's server.

use crate::cli::args;
use crate::error::{Code, Error, Result};
use crate::mcp;
use crate::sys::Env;

pub fn run(args: args::Mcp, env: Env) -> Result<u8> {
    let (pack, server) = args
        .server
        .split_once('/')
        .ok_or_else(|| Error::new(Code::Usage, format!("expected PACK/SERVER, not `{}`", args.server)))?;
    let env = args.homes.apply(env);
    mcp::serve(&env, &mcp::Request { pack, server, project: args.project, workspace: args.workspace })
}
