//! The commands that fetch and run one version of a package.

use url::Url;

use crate::error::{Code, Error, Result};
use crate::manifest::{Server, template};

/// The first start downloads the package, which takes longer than some agents wait.
const STARTUP_SECONDS: u32 = 120;

pub fn server(command: &str, args: Vec<String>) -> Server {
    Server { command: Some(command.to_owned()), args, startup_timeout: Some(STARTUP_SECONDS), ..Server::default() }
}

fn registry_flag(flag: &str, registry: Option<&Url>) -> Option<String> {
    registry.map(|url| format!("{flag}={}", template::escape(url.as_str())))
}

/// `program` is which of the package's to run, where npx cannot tell. `flags` are for npx itself.
pub fn npx(name: &str, version: &str, program: Option<&str>, registry: Option<&Url>, flags: Vec<String>) -> Server {
    // With a prefix of its own, a project's `.npmrc` and `node_modules` cannot put another package in its place.
    let mut args = vec!["-y".to_owned(), "--prefix=${pack.data}".to_owned()];
    args.extend(registry_flag("--registry", registry).into_iter().chain(flags));
    let package = template::escape(&format!("{name}@{version}"));
    match program {
        Some(program) => args.extend([format!("--package={package}"), "--".to_owned(), template::escape(program)]),
        None => args.push(package),
    }
    server("npx", args)
}

/// Like `npx`, for a package on PyPI.
pub fn uvx(name: &str, version: &str, program: Option<&str>, registry: Option<&Url>, flags: Vec<String>) -> Server {
    let mut args: Vec<_> = registry_flag("--default-index", registry).into_iter().chain(flags).collect();
    let package = template::escape(&format!("{name}=={version}"));
    match program {
        Some(program) => args.extend([format!("--from={package}"), template::escape(program)]),
        None => args.push(package),
    }
    server("uvx", args)
}

/// Which of a package's `programs` is its server: the one of its own name, its only one, or the one that says so.
///
/// `example` is the command with which the user can name it, if that cannot be told.
pub fn choose<'a>(package: &str, programs: &[&'a str], example: &str) -> Result<&'a str> {
    let own = package.rsplit('/').next();
    let only = |found: Vec<&'a str>| found.first().copied().filter(|_| found.len() == 1);
    let plain = || programs.iter().copied().filter(|name| template::is_identifier(&name.replace('.', "-")));
    let marked = || only(plain().filter(|name| name.contains("mcp")).collect());
    plain().find(|name| Some(*name) == own).or_else(|| only(plain().collect())).or_else(marked).ok_or_else(|| {
        Error::new(
            Code::Ambiguous,
            format!("cannot tell which program of {package} is its server: it has {programs:?}"),
        )
        .hint(format!("name it: pack mcp add NAME -- {example}"))
    })
}
