//! `OWNER/REPO` on the command line: a repository on GitHub, unless a folder or a registry has that name.
//!
//! It is recorded as `github:OWNER/REPO`, so it keeps its meaning on a machine with other folders and registries.

use crate::error::{Code, Error, Result};
use crate::install::Context;
use crate::install::fetch::{cannot_get, fetcher};
use crate::install::registry::DEFAULT_REGISTRY;
use crate::source::{Fetcher, Source};
use crate::state::{Request, parse_range};
use crate::text;

/// A name with one of these endings was meant as a file's.
const FILE_ENDINGS: [&str; 9] = ["pack", "aivyxpack", "zip", "tgz", "gz", "tar", "mcpb", "json", "toml"];
/// A shorter run of digits after `@` is a version, and not a commit.
const SHORTEST_COMMIT: usize = 7;

/// What was typed, read as a repository on GitHub.
pub struct Shorthand {
    pub request: Request,
    typed: String,
    /// The folder or the registry's name that it may be a misspelling of.
    near: Option<String>,
}

impl Shorthand {
    /// `None` if `typed` means something else here.
    pub fn read(context: &Context<'_>, typed: &str) -> Result<Option<Self>> {
        let typed = typed.trim();
        let is_unknown = Source::parse(typed, context.env).is_err_and(|error| error.code == Code::NotFound);
        let Some((owner, rest)) = typed.split_once('/').filter(|_| is_unknown) else { return Ok(None) };
        let Some(request) = on_github(typed) else { return Ok(None) };
        let added = context.state()?.registries;
        let registries = || added.iter().map(|registry| &*registry.name).chain([DEFAULT_REGISTRY]);
        if registries().any(|name| name == owner) {
            return Ok(None);
        }
        let near_registry = || text::nearest(owner, registries()).map(|registry| format!("{registry}/{rest}"));
        Ok(Some(Self {
            request: request?,
            typed: typed.to_owned(),
            near: near_folder(context, typed).or_else(near_registry),
        }))
    }

    /// GitHub asks for a password where it has no repository. A likely misspelling fails here, before git would prompt.
    pub fn refuse_misspelling(&self, context: &Context<'_>) -> Result<()> {
        if self.near.is_none() || !context.is_interactive {
            return Ok(());
        }
        let source = Source::parse(&self.request.source, context.env)?;
        context.policy.refuse_source(&source).map_err(|error| self.explain(error))?;
        let Source::Git(spec) = &source else { return Ok(()) };
        let asked = Fetcher { may_prompt: false, ..fetcher(context) }.version_tags(spec);
        asked.map(drop).map_err(|error| self.explain(error.within(cannot_get(context.env, &source))))
    }

    /// Adds to a failure to reach the repository what else may have been meant.
    pub fn explain(&self, mut error: Error) -> Error {
        if matches!(error.code, Code::Source | Code::AccessDenied | Code::Forbidden | Code::ProgramMissing) {
            let why = format!(
                "no folder or registry here has the name `{}`, so it was read as a GitHub repository",
                self.typed
            );
            let guess = self.near.iter().map(|near| format!("did you mean `{near}`?"));
            error.hints.splice(0..0, guess.chain([why]));
        }
        error
    }
}

/// The request for `typed` as if `github:` stood before it. `None` if it does not have that shape.
fn on_github(typed: &str) -> Option<Result<Request>> {
    let owner = typed.split('/').next()?;
    let is_owner = owner.starts_with(|first: char| first.is_ascii_alphanumeric()) && !owner.contains('.');
    let repository = typed.split(['/', '#', '@']).nth(1)?;
    let is_file = repository.rsplit_once('.').is_some_and(|(_, ending)| FILE_ENDINGS.contains(&ending));
    if !is_owner || is_file {
        return None;
    }
    let mut source = Source::remote(&format!("github:{typed}"))?.ok()?;
    // After a registry's name `@1.2` and `@latest` are ranges, so they are here too. `#1.2` is the branch.
    let is_range = |text: &str| {
        let is_commit = text.len() >= SHORTEST_COMMIT && text.bytes().all(|byte| byte.is_ascii_hexdigit());
        (text == "latest" || text.starts_with(|first: char| first.is_ascii_digit())) && !is_commit
    };
    if let Source::Git(spec) = &mut source
        && let Some(written) = spec.reference.as_deref().filter(|text| !typed.contains('#') && is_range(text))
        && let Ok(range) = parse_range(written)
    {
        spec.reference = None;
        return Some(Request::of(source).map(|request| Request { range: Some(range), ..request }));
    }
    Some(Request::of(source))
}

/// The path that exists, and that differs from `typed` only by misspellings.
fn near_folder(context: &Context<'_>, typed: &str) -> Option<String> {
    let mut parts: Vec<String> = Vec::new();
    for part in typed.split('/').filter(|part| !part.is_empty()) {
        let entries = context.env.cwd.join(parts.join("/")).read_dir().ok()?.flatten();
        let names: Vec<_> = entries.filter_map(|entry| entry.file_name().into_string().ok()).collect();
        let mut known = names.iter().map(String::as_str);
        parts.push(known.clone().find(|name| *name == part).or_else(|| text::nearest(part, &mut known))?.to_owned());
    }
    Some(parts.join("/"))
}

#[cfg(test)]
mod tests {
    #[test]
    fn reads_what_could_follow_the_prefix() {
        let cases = [
            ("acme/kit", "github:acme/kit"),
            ("Acme/Kit.js/packs/demo/", "github:Acme/Kit.js/packs/demo"),
            ("acme/kit#1.2", "github:acme/kit#1.2"),
            ("acme/kit@main", "github:acme/kit#main"),
            ("acme/kit@v1.2.0", "github:acme/kit#v1.2.0"),
            ("acme/kit@1234567", "github:acme/kit#1234567"),
            ("acme/kit@2024-release", "github:acme/kit#2024-release"),
            ("acme/kit@^1", "github:acme/kit ^1"),
            ("acme/kit/demo@1.2.3", "github:acme/kit/demo =1.2.3"),
            ("acme/kit@latest", "github:acme/kit *"),
        ];
        for (typed, expected) in cases {
            let request = super::on_github(typed).unwrap().unwrap();
            assert_eq!(format!("{} {}", request.source, crate::text::join(request.range, "")).trim(), expected);
        }
        for typed in
            ["kit", "kit/", "./a/b", "../a", "/a/b", "~/a", "a.org/b", "@a/b", "-a/b", "a b/c", "dist/a-1.0.pack"]
        {
            assert!(super::on_github(typed).is_none(), "{typed}");
        }
    }
}
