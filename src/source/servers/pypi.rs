//! A package on PyPI that is an MCP server. The user's `uv` finds it, so its settings apply, and `uvx` runs it.

use std::path::Path;

use super::{add_launch, launchers, manifest_for, pack_of};
use crate::error::{Code, Error, Result};
use crate::manifest::MAX_BYTES;
use crate::source::{Fetched, Fetcher, Package, Source, not_cached};
use crate::sys::http;
use crate::{files, process, text};

pub fn fetch(fetcher: &Fetcher<'_>, package: &Package) -> Result<Fetched> {
    if fetcher.offline {
        return Err(not_cached());
    }
    let scratch = tempfile::tempdir()?;
    unpack_wheel(fetcher, package, scratch.path())?;
    let mut folders = fs_err::read_dir(scratch.path())?.flatten().map(|entry| entry.path());
    let about = folders.find(|path| path.extension().is_some_and(|ending| ending == "dist-info"));
    let about = about.ok_or_else(|| Error::new(Code::Source, "uv has installed no such package"))?;
    let metadata = files::read_text(&about.join("METADATA"), MAX_BYTES)?;
    let field = |name: &str| metadata.lines().find_map(|line| line.strip_prefix(name)).map(str::trim);
    let version = field("Version:").ok_or_else(|| Error::new(Code::Source, "the package has no version"))?;

    let entry_points = files::read_optional_text(&about.join("entry_points.txt"), MAX_BYTES)?.unwrap_or_default();
    let scripts = entry_points.lines().skip_while(|line| line.trim() != "[console_scripts]").skip(1);
    let scripts =
        scripts.take_while(|line| !line.starts_with('[')).filter_map(|line| Some(line.split_once('=')?.0.trim()));
    let programs: Vec<_> = scripts.collect();
    let program = launchers::choose(&package.name, &programs, "uvx --from PACKAGE PROGRAM")?;
    let named = Some(program).filter(|program| *program != package.name);
    let mut manifest = manifest_for(&package.name, version, field("Summary:"))?;
    let mut server = launchers::uvx(&package.name, version, named, package.registry.as_ref(), Vec::new());
    add_launch(package, &mut manifest, &mut server)?;
    let exact = Package { version: Some(version.to_owned()), ..package.clone() };
    Ok(Fetched::of(pack_of(None, manifest, server)?, Source::Pypi(exact)))
}

/// Unpacks the package into `target`. Only a wheel will do: a build from source would run its code before any consent.
fn unpack_wheel(fetcher: &Fetcher<'_>, package: &Package, target: &Path) -> Result<()> {
    let uv = fetcher.env.which("uv").ok_or_else(|| {
        Error::new(Code::ProgramMissing, "a server from PyPI is found and run by uv, which is not on PATH")
            .hint("install uv, for one with `pipx install uv`")
    })?;
    let version = package.version.as_deref().filter(|version| *version != "latest").unwrap_or_default();
    let operator = if version.starts_with(|first: char| first.is_ascii_digit()) { "==" } else { "" };
    let mut uv = process::command(uv);
    uv.args("pip install --quiet --no-deps --only-binary=:all: --no-cache --no-python-downloads --target".split(' '));
    uv.arg(target).args(package.registry.iter().map(|url| format!("--default-index={url}")));
    // Outside any project, so that none of a project's files chooses the index.
    uv.arg(format!("{}{operator}{version}", package.name)).current_dir(std::path::MAIN_SEPARATOR_STR);
    let said = process::output(&mut uv)?;
    if said.status.success() {
        return Ok(());
    }
    let why = text::join(String::from_utf8_lossy(&said.stderr).split_whitespace(), " ");
    Err(Error::new(Code::Source, "uv cannot get a wheel of it")
        .cause(text::shorten(&http::hide_credentials(&why), 600))
        .hint("check its name; one with no wheel needs: pack mcp add NAME -- uvx PACKAGE==VERSION"))
}
