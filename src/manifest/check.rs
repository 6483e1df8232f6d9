//! The rules that a well-formed manifest must also meet.

use std::collections::HashSet;

use semver::Version;
use strum::IntoEnumIterator;
use url::Url;

use super::template::{self, Part, Reference};
use super::{
    Effect, FILE_NAME, Hook, LanguageServer, Level, Lines, Manifest, Name, Permission, Problems, Sandbox, Server,
    Transport, Verification, loose_version,
};
use crate::sys::http;
use crate::text;

/// Headers that the transport sets itself.
const RESERVED_HEADERS: [&str; 5] =
    ["content-length", "content-type", "transfer-encoding", "connection", "mcp-session-id"];

/// Adds what is wrong with a manifest to `problems`. A `place` is a path in its JSON, such as `/mcp/docs/url`.
struct Checker<'a> {
    manifest: &'a Manifest,
    lines: &'a Lines,
    problems: &'a mut Problems,
}

/// Checks `manifest`, and returns its name and version as far as they can be read.
pub fn check(manifest: &Manifest, lines: &Lines, problems: &mut Problems) -> (Option<Name>, Version) {
    let mut checker = Checker { manifest, lines, problems };
    let name = manifest.name.parse().map_err(|why| checker.error("/name", why)).ok();
    let version = checker.version();
    checker.requires();
    checker.keys();
    for (name, server) in &manifest.mcp {
        checker.server(&format!("/mcp/{name}"), server);
    }
    for (name, server) in &manifest.lsp {
        checker.language_server(name, server);
    }
    checker.hooks();
    for (place, fault) in manifest.verification.iter().flat_map(Verification::faults) {
        checker.error(&format!("/verification/{place}"), fault);
    }
    for (index, reflex) in manifest.reflexes.iter().enumerate() {
        checker.sandbox(&format!("/reflexes/{index}"), reflex.sandbox.as_ref());
    }
    checker.permissions();
    checker.dependencies();
    (name, version)
}

/// The first thing that is wrong with a server that is to join `manifest`.
pub fn check_server(manifest: &Manifest, name: &str, server: &Server) -> Result<(), String> {
    let mut problems = Problems::default();
    Checker { manifest, lines: &Lines::default(), problems: &mut problems }.server("", server);
    match problems.first_error() {
        Some(problem) => Err(problem.message.clone()),
        None if !template::is_identifier(name) => Err("its name is not up to 64 letters, digits, `-` and `_`".into()),
        None => Ok(()),
    }
}

/// Like `check_server`, for a language server.
pub fn check_language_server(manifest: &Manifest, name: &str, server: &LanguageServer) -> Result<(), String> {
    let mut problems = Problems::default();
    Checker { manifest, lines: &Lines::default(), problems: &mut problems }.language_server(name, server);
    problems.first_error().map_or(Ok(()), |problem| Err(problem.message.clone()))
}

impl Checker<'_> {
    fn report(&mut self, level: Level, place: &str, message: impl Into<String>) {
        self.problems.add(level, FILE_NAME, self.lines.of(place), message);
    }

    fn error(&mut self, place: &str, message: impl Into<String>) {
        self.report(Level::Error, place, message);
    }

    fn version(&mut self) -> Version {
        let Some(written) = &self.manifest.version else {
            self.report(Level::Strict, "", r#"`version` is missing; add one, such as "0.1.0""#);
            return Version::new(0, 0, 0);
        };
        Version::parse(written).unwrap_or_else(|_| {
            self.report(Level::Strict, "/version", format!("`{written}` is not a semantic version, such as 1.2.0"));
            loose_version(written).unwrap_or(Version::new(0, 0, 0))
        })
    }

    fn requires(&mut self) {
        let Some(written) = &self.manifest.requires else { return };
        let ours = env!("CARGO_PKG_VERSION");
        match loose_version(written.trim_start_matches(">=").trim()) {
            None => self.error("/requires", format!("`{written}` is not a version of `pack`, such as {ours}")),
            Some(oldest) if Version::parse(ours).is_ok_and(|ours| ours < oldest) => {
                self.error(
                    "/requires",
                    format!("the pack needs `pack` {oldest} or later, and this is {ours}; upgrade `pack`"),
                );
            }
            Some(_) => {}
        }
    }

    /// Checks the names of the secrets, options and servers.
    fn keys(&mut self) {
        let Manifest { secrets, options, mcp, .. } = self.manifest;
        let secrets = secrets.keys().map(|name| ("secrets", name));
        let options = options.keys().map(|name| ("options", name));
        for (section, name) in secrets.chain(options).chain(mcp.keys().map(|name| ("mcp", name))) {
            if !template::is_identifier(name) {
                self.error(&format!("/{section}/{name}"), invalid_name(name));
            }
        }
    }

    fn permissions(&mut self) {
        for effect in Effect::iter() {
            for (index, written) in self.manifest.permissions.list(effect).iter().enumerate() {
                if let Err(why) = Permission::parse(written) {
                    self.error(&format!("/permissions/{effect}/{index}"), why);
                }
            }
        }
    }

    fn dependencies(&mut self) {
        for (needed, dependency) in &self.manifest.dependencies {
            let place = format!("/dependencies/{needed}");
            if let Err(why) = needed.parse::<Name>() {
                self.error(&place, why);
            } else if *needed == self.manifest.name {
                self.error(&place, "a pack cannot depend on itself");
            }
            if let Some(range) = dependency.version.as_ref().filter(|_| dependency.range().is_none()) {
                self.error(&format!("{place}/version"), format!("`{range}` is not a version range, such as ^1.2"));
            }
        }
    }

    fn sandbox(&mut self, place: &str, sandbox: Option<&Sandbox>) {
        for fault in sandbox.map(Sandbox::faults).unwrap_or_default() {
            self.error(&format!("{place}/sandbox"), fault);
        }
    }

    fn hooks(&mut self) {
        let mut labels = HashSet::new();
        for (index, hook) in self.manifest.hooks.iter().enumerate() {
            let place = format!("/hooks/{index}");
            self.hook(&place, hook);
            if !labels.insert(hook.label()) {
                self.error(&place, "this hook is listed twice");
            }
        }
    }

    fn hook(&mut self, place: &str, hook: &Hook) {
        self.sandbox(place, hook.sandbox.as_ref());
        if hook.pattern().is_some_and(|pattern| regex::Regex::new(&pattern).is_err()) {
            self.error(&format!("{place}/matcher"), "the matcher is not a regular expression, or uses look-around");
        }
        match hook.only_if.as_deref().map(Permission::parse) {
            Some(Err(why)) => self.error(&format!("{place}/if"), why),
            Some(_) if !hook.event.is_tool_call() => {
                self.error(&format!("{place}/if"), format!("`if` is about a tool call, and {} has none", hook.event));
            }
            Some(Ok(_)) | None => {}
        }
        if hook.timeout.is_some_and(|seconds| seconds != hook.seconds()) {
            self.report(
                Level::Strict,
                &format!("{place}/timeout"),
                format!("`timeout` is in seconds, from 1 to {}", Hook::MAX_SECONDS),
            );
        }
    }

    fn server(&mut self, place: &str, server: &Server) {
        let is_stdio = server.transport() == Transport::Stdio;
        let (kind, needed, value) =
            if is_stdio { ("a stdio", "command", &server.command) } else { ("an HTTP", "url", &server.url) };
        if value.as_deref().is_none_or(|value| value.trim().is_empty()) {
            self.error(place, format!("{kind} server needs a `{needed}`"));
        }
        for (key, template) in server.templates() {
            let field = key.split('/').next().unwrap_or_default();
            let place = format!("{place}/{key}");
            if is_stdio == matches!(field, "url" | "headers") {
                self.error(&place, format!("{kind} server cannot have `{field}`"));
            } else if template.contains('\0') || (field == "headers" && template.contains(char::is_control)) {
                self.error(&place, format!("`{field}` holds a control character"));
            } else {
                self.template(&place, field, template);
            }
        }
        for name in server.env.keys().filter(|name| name.is_empty() || name.contains(['=', '\0'])) {
            self.error(&format!("{place}/env/{name}"), format!("`{name}` is not a variable name"));
        }
        for name in server.headers.keys() {
            match reqwest::header::HeaderName::from_bytes(name.as_bytes()) {
                Ok(header) if !RESERVED_HEADERS.contains(&header.as_str()) => {}
                _ => self.error(&format!("{place}/headers/{name}"), format!("a pack cannot set the header `{name}`")),
            }
        }
        if !is_stdio && let Err(why) = server_url(server, |name| self.manifest.options.get(name)?.default_text()) {
            self.error(&format!("{place}/url"), why);
        }
        self.server_settings(place, server);
        self.sandbox(place, server.sandbox.as_ref());
    }

    fn server_settings(&mut self, place: &str, server: &Server) {
        let Server { oauth, tools, .. } = server;
        let is_stdio = server.transport() == Transport::Stdio;
        // These go into agents' configs, where `$NAME` and `{env:NAME}` would be filled in.
        let is_unfit = |word: &String| word.is_empty() || word.contains(['$', '{']) || word.contains(char::is_control);
        let no_time = "is in seconds, and cannot be 0";
        let faults = [
            ("headers_helper", is_stdio && server.headers_helper.is_some(), "is not for a stdio server"),
            ("sandbox", !is_stdio && server.sandbox.is_some(), "is only for a stdio server"),
            ("oauth", is_stdio && *oauth != Default::default(), "is not for a stdio server"),
            ("oauth", oauth.client_id.iter().chain(&oauth.scopes).any(is_unfit), "must hold plain words"),
            ("oauth", oauth.callback_port.is_some_and(|port| u16::try_from(port).is_err()), "names no valid port"),
            ("tools", tools.allow.iter().flatten().chain(&tools.deny).any(is_unfit), "must hold plain names"),
            ("timeout", server.timeout == Some(0), no_time),
            ("startup_timeout", server.startup_timeout == Some(0), no_time),
        ];
        for (key, _, fault) in faults.into_iter().filter(|(_, is_at_fault, _)| *is_at_fault) {
            self.error(&format!("{place}/{key}"), format!("`{key}` {fault}"));
        }
    }

    fn language_server(&mut self, name: &str, server: &LanguageServer) {
        let (place, program) = (format!("/lsp/{name}"), server.program());
        self.server(&place, &program);
        let mut references = program.templates().into_iter().flat_map(|(_, written)| template::references(written));
        if !template::is_identifier(name) {
            self.error(&place, invalid_name(name));
        } else if server.languages.is_empty() || server.languages.keys().any(|ending| !ending.starts_with('.')) {
            self.error(&place, r#"a language server needs its file endings, such as ".go": "go""#);
        } else if references.any(|reference| matches!(reference, Reference::Secret(_))) {
            self.error(&place, "a language server is given no secrets");
        }
    }

    fn template(&mut self, place: &str, field: &str, template: &str) {
        if let Err(why) = template::parse(template) {
            return self.error(place, why);
        }
        for reference in template::references(template) {
            match reference {
                Reference::Secret(_) if matches!(field, "command" | "cwd") => {
                    self.error(place, format!("`{reference}` cannot stand in `{field}`; pass it in `env`"));
                }
                Reference::Secret(name) if !self.manifest.secrets.contains_key(name) => {
                    self.undeclared(place, reference, name, self.manifest.secrets.keys());
                }
                Reference::Option(name) if !self.manifest.options.contains_key(name) => {
                    self.undeclared(place, reference, name, self.manifest.options.keys());
                }
                _ => {}
            }
        }
    }

    fn undeclared<'a>(
        &mut self,
        place: &str,
        reference: Reference<'_>,
        name: &str,
        known: impl Iterator<Item = &'a String>,
    ) {
        let advice = text::nearest(name, known.map(String::as_str)).map(|near| format!("; did you mean `{near}`?"));
        self.report(Level::Strict, place, format!("`{reference}` is not declared{}", advice.unwrap_or_default()));
    }
}

fn invalid_name(name: &str) -> String {
    format!("`{name}` is not a valid name: use up to 64 letters, digits, `-` and `_`")
}

/// Checks an HTTP server's URL, and returns it with its options filled in. `None` while an option has no value.
///
/// A value that is known only at launch becomes `_`. It is refused where it could change the host.
pub fn server_url(server: &Server, option: impl Fn(&str) -> Option<String>) -> Result<Option<Url>, String> {
    let Some(Ok(parts)) = server.url.as_deref().filter(|url| !url.trim().is_empty()).map(template::parse) else {
        return Ok(None);
    };
    let mut filled = String::new();
    for part in parts {
        match part {
            Part::Text(text) => filled.push_str(text),
            Part::Reference(Reference::Option(name)) => match option(name) {
                Some(value) => filled.push_str(&value),
                None => return Ok(None),
            },
            Part::Reference(reference) => {
                if !filled.split_once("://").is_some_and(|(_, rest)| rest.trim_start_matches('/').contains(['/', '?']))
                {
                    return Err(format!("`{reference}` can stand in a URL's path or query, but not in its host"));
                }
                filled.push('_');
            }
        }
    }
    let shown = http::hide_credentials(&filled);
    let url = Url::parse(&filled).map_err(|why| format!("`{shown}` is not a URL: {why}"))?;
    let mut references = server.templates().into_iter().flat_map(|(_, template)| template::references(template));
    if !matches!(url.scheme(), "http" | "https") {
        Err(format!("`{shown}` is not an http or https URL"))
    } else if !url.username().is_empty() || url.password().is_some() {
        Err("a URL cannot hold credentials; send a secret in `headers`".into())
    } else if !http::is_private_channel(&url)
        && (server.headers_helper.is_some()
            || references.any(|reference| matches!(reference, Reference::Secret(_) | Reference::Env(_))))
    {
        Err(format!("a secret would travel unencrypted to `{shown}`; use https"))
    } else {
        Ok(Some(url))
    }
}
