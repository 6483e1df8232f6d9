//! The spellings of a source.

use std::fmt;
use std::path::{Path, PathBuf};

use url::Url;

use super::embedded;
use super::npm::Package;
use crate::bundle::RelPath;
use crate::error::{Code, Error, Result};
use crate::manifest::Name;
use crate::sys::{Env, http};
use crate::text;

const SHORTHANDS: [(&str, &str); 2] = [("github:", "https://github.com/"), ("gitlab:", "https://gitlab.com/")];

/// Files that stand for the folder that holds them.
const MARKER_FILES: [&str; 2] = ["pack.json", "SKILL.md"];

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Source {
    Embedded(String),
    Folder(PathBuf),
    Bundle(PathBuf),
    Download(Url),
    Git(GitSpec),
    Npm(Package),
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct GitSpec {
    /// What git is given. It holds no credentials.
    pub url: String,
    pub folder: String,
    pub reference: Option<String>,
    /// Whether `reference` runs on into a folder, as in a browser's `/tree/feature/x/packs/demo`.
    pub reference_runs_on: bool,
}

impl Source {
    pub fn parse(typed: &str, env: &Env) -> Result<Self> {
        let typed = typed.trim();
        if let Some(remote) = Self::remote(typed) {
            return remote;
        }
        if embedded::names().any(|name| name == typed) {
            return Ok(Self::Embedded(typed.to_owned()));
        }
        let path = typed.strip_prefix("file://").unwrap_or(typed);
        match env.resolve(path).canonicalize() {
            Ok(path) if !typed.is_empty() => Ok(Self::local(path)),
            _ => Err(not_found(typed)),
        }
    }

    fn local(path: PathBuf) -> Self {
        let is_marker = path.file_name().is_some_and(|name| MARKER_FILES.iter().any(|marker| name == *marker));
        if path.join("objects").is_dir() && path.join("HEAD").is_file() {
            Self::Git(GitSpec { url: format!("file://{}", path.display()), ..GitSpec::default() })
        } else if path.is_dir() {
            Self::Folder(path)
        } else if let Some(folder) = path.parent().filter(|_| is_marker) {
            Self::Folder(folder.to_owned())
        } else {
            Self::Bundle(path)
        }
    }

    /// `None` if `typed` does not look remote.
    fn parse_remote(typed: &str) -> Option<Result<Self, String>> {
        let (address, reference) = match typed.split_once('#') {
            Some((address, reference)) => (address, Some(reference)),
            None => (typed, None),
        };
        let is_scp = address.split_once(':').is_some_and(|(host, _)| host.contains('@') && !host.contains('/'));
        let is_bundle = || address.split('?').next().is_some_and(is_file_address);
        if let Some(package) = typed.strip_prefix("npm:") {
            return Some(Package::parse(package).map(Self::Npm));
        } else if let Some(url) = address.strip_prefix("archive+") {
            return Some(web_url(url).map(Self::Download));
        }
        let spec = if let Some((rest, base)) =
            SHORTHANDS.iter().find_map(|(prefix, base)| Some((address.strip_prefix(prefix)?, base)))
        {
            shorthand(base, rest)
        } else if let Some(address) = address.strip_prefix("git+") {
            clone_url(address)
        } else if address.starts_with("http://") || address.starts_with("https://") {
            if is_bundle() {
                return Some(web_url(address).map(Self::Download));
            }
            browser_url(address)
        } else if address.starts_with("file://") && is_bundle() {
            return None;
        } else if address.contains("://") || is_scp {
            clone_url(address)
        } else if SHORTHANDS.iter().any(|(_, base)| address.starts_with(&base["https://".len()..])) {
            browser_url(&format!("https://{address}"))
        } else {
            return None;
        };
        Some(spec.and_then(|spec| spec.finish(reference)).map(Self::Git))
    }

    /// What makes an unsigned pack the same pack: its place, whatever the ref or the spelling.
    pub fn identity(&self) -> String {
        match self {
            Self::Git(spec) => format!("git+{}//{}", spec.repository(), spec.folder),
            // A new release of a bundle is a new file beside the old one.
            Self::Bundle(path) => format!("{}/*", path.parent().unwrap_or(path).display()),
            Self::Download(url) => url.join("*").map_or_else(|_| self.to_string(), String::from),
            Self::Npm(package) => Self::Npm(Package { version: None, ..package.clone() }).to_string(),
            _ => self.to_string(),
        }
    }

    /// Whether it is on this machine, where a stranger's list has no business pointing.
    pub fn is_local(&self) -> bool {
        match self {
            Self::Folder(_) | Self::Bundle(_) => true,
            Self::Git(spec) => spec.url.starts_with("file:") || !spec.url.contains(':'),
            Self::Embedded(_) | Self::Download(_) | Self::Npm(_) => false,
        }
    }

    /// `None` if `typed` is a path or a name.
    pub fn remote(typed: &str) -> Option<Result<Self>> {
        let not_a_source =
            |why| Error::new(Code::Source, format!("`{}` is not a source", http::hide_credentials(typed))).cause(why);
        // It is recorded as text, and an update must find the same place by that.
        let reads_back = |source: &Self| {
            Self::parse_remote(&source.to_string())
                .is_some_and(|again| again.is_ok_and(|again| again.identity() == source.identity()))
        };
        let checked =
            |source: Self| reads_back(&source).then_some(source).ok_or("it can be read in two ways".to_owned());
        Self::parse_remote(typed).map(|parsed| parsed.and_then(checked).map_err(not_a_source))
    }

    /// Reads back what `to_string` wrote, whether or not it is still there.
    pub fn recorded(text: &str) -> Result<Self> {
        let local =
            |path: &Path| if path.is_file() { Self::Bundle(path.to_owned()) } else { Self::Folder(path.to_owned()) };
        let is_built_in = embedded::names().any(|name| name == text);
        Self::remote(text)
            .unwrap_or_else(|| Ok(if is_built_in { Self::Embedded(text.to_owned()) } else { local(text.as_ref()) }))
    }

    /// A spelling that loses nothing: not a download's query, which is never stored, nor that a ref runs on.
    pub fn with_query(&self) -> String {
        match self {
            Self::Git(GitSpec { url, reference: Some(rest), reference_runs_on: true, .. }) => {
                format!("{url}/-/tree/{rest}")
            }
            Self::Download(url) => format!("{self}{}", &url[url::Position::AfterPath..url::Position::AfterQuery]),
            _ => self.to_string(),
        }
    }

    /// The same source at one commit.
    pub fn pinned(self, commit: Option<&str>) -> Self {
        match (self, commit) {
            (Self::Git(spec), Some(commit)) => Self::Git(GitSpec { reference: Some(commit.to_owned()), ..spec }),
            (other, _) => other,
        }
    }

    /// The name of a pack that has no manifest.
    pub fn default_name(&self) -> Option<Name> {
        let stem = |path: &Path| Name::slug(&path.file_stem()?.to_string_lossy());
        match self {
            Self::Embedded(name) => Name::parse(name),
            Self::Folder(path) => Name::slug(&path.file_name()?.to_string_lossy()),
            Self::Bundle(path) => stem(path),
            Self::Npm(package) => Name::slug(&package.name),
            Self::Download(url) => stem(Path::new(url.path())),
            Self::Git(spec) => {
                let repository = spec.repository();
                let mut parts: Vec<_> = repository.rsplit('/').take(2).collect();
                parts.reverse();
                parts.extend(spec.folder.rsplit('/').next());
                Name::slug(&parts.join("-"))
            }
        }
    }
}

impl GitSpec {
    fn finish(mut self, reference: Option<&str>) -> Result<Self, String> {
        // A browser's fragment is a heading or a line, not a ref.
        if self.reference.is_none() {
            self.reference = reference.map(str::to_owned);
        }
        let path =
            if self.reference_runs_on { self.reference.as_mut().unwrap_or(&mut self.folder) } else { &mut self.folder };
        let tidy = RelPath::tidy(path).map_err(|why| format!("`{path}` {why}"))?;
        *path = match tidy.rsplit_once('/').unwrap_or(("", &tidy)) {
            (folder, file) if MARKER_FILES.contains(&file) => folder.to_owned(),
            _ => tidy,
        };
        let is_odd = |text: &str| text.is_empty() || text.starts_with('-') || text.contains(text::is_hidden);
        if is_odd(&self.url) || self.url.contains("::") && !self.url.contains('[') {
            return Err("that is not a repository's address".into());
        }
        match &self.reference {
            Some(reference) if is_odd(reference) => Err("a branch, tag or commit must follow `#`".into()),
            _ => Ok(self),
        }
    }

    /// The repository's host and path, the same over HTTPS and SSH.
    pub fn repository(&self) -> String {
        let address = match self.url.split_once("://") {
            Some((_, address)) => address.to_owned(),
            None => self.url.replacen(':', "/", 1),
        };
        let address =
            address.split_once('@').filter(|(user, _)| !user.contains('/')).map_or(&*address, |(_, rest)| rest);
        address.trim_end_matches('/').trim_end_matches(".git").to_owned()
    }
}

/// Whether an address is of a file to download, and not of a repository or of a page that shows one of its files.
fn is_file_address(address: &str) -> bool {
    let is_page = ["/blob/", "/tree/", "/src/"].iter().any(|mark| address.contains(mark));
    let ends_in = |endings: &[&str]| endings.iter().any(|ending| address.ends_with(ending));
    ends_in(&[".pack", ".zip", ".aivyxpack", ".tgz", ".tar.gz"]) || (!is_page && ends_in(&["/pack.json", ".mjs"]))
}

/// `org/repo[/path][@ref]`. A `//` ends the repository, for GitLab's nested groups.
fn shorthand(base: &str, rest: &str) -> Result<GitSpec, String> {
    // A folder may start with `@`, as npm scopes do.
    let at = rest.match_indices('@').map(|(at, _)| at).find(|at| !rest[..*at].ends_with('/'));
    let (rest, reference) = at.map_or((rest, None), |at| (&rest[..at], Some(rest[at + 1..].to_owned())));
    let end_of_second_part = rest.match_indices('/').nth(1).map_or(rest.len(), |(at, _)| at);
    let (repository, folder) = rest.split_once("//").unwrap_or_else(|| rest.split_at(end_of_second_part));
    let is_part = |part: &str| {
        !matches!(part, "" | "." | "..")
            && part.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte))
    };
    if !repository.contains('/') || !repository.split('/').all(is_part) {
        return Err("expected OWNER/REPOSITORY[/FOLDER][#REF] after the colon".into());
    }
    let folder = folder.trim_start_matches('/').to_owned();
    Ok(GitSpec { url: format!("{base}{repository}"), folder, reference, reference_runs_on: false })
}

/// `URL[//folder]`.
fn clone_url(address: &str) -> Result<GitSpec, String> {
    let start = address.find("://").map_or(0, |at| at + "://".len());
    let (url, folder) = match address[start..].find("//") {
        Some(at) => (&address[..start + at], &address[start + at + 2..]),
        None => (address, ""),
    };
    let url = match url.split_once("://") {
        Some(("http" | "https", _)) => web_url(url)?.as_str().trim_end_matches('/').to_owned(),
        Some(("ssh" | "git", _)) if Url::parse(url).is_ok_and(|url| url.password().is_some()) => {
            return Err(PASSWORD.into());
        }
        Some(("ssh" | "git" | "file", _)) | None => url.to_owned(),
        Some((scheme, _)) => return Err(format!("`{scheme}://` is not supported; use https, ssh, git or file")),
    };
    Ok(GitSpec { url, folder: folder.to_owned(), ..GitSpec::default() })
}

const PASSWORD: &str = "it holds a password, which would be recorded; give that to a git credential helper instead";

pub(super) fn web_url(address: &str) -> Result<Url, String> {
    let mut url = Url::parse(address).map_err(|why| why.to_string())?;
    if url.password().is_some() {
        return Err(PASSWORD.into());
    }
    // Some hosts put a user name in clone URLs, and some people a token. Git's helpers supply both.
    let _ = url.set_username("");
    Ok(url)
}

/// A repository's page on GitHub, GitLab, Gitea or Bitbucket, or its clone URL.
fn browser_url(address: &str) -> Result<GitSpec, String> {
    let url = web_url(address)?;
    let parts: Vec<_> = url.path().trim_matches('/').split('/').collect();
    let page = (2..parts.len()).find_map(|at| match &parts[at..] {
        ["-", "tree" | "blob" | "commit" | "tags" | "releases", rest @ ..] => Some((at, rest)),
        ["src", "branch" | "tag" | "commit", rest @ ..] | ["releases", "tag", rest @ ..] if at == 2 => Some((at, rest)),
        ["tree" | "blob" | "commit", rest @ ..] if at == 2 => Some((at, rest)),
        ["src", rest @ ..] if at == 2 && url.host_str() == Some("bitbucket.org") => Some((at, rest)),
        _ => None,
    });
    let origin = url.origin().ascii_serialization();
    let Some((at, rest)) = page.filter(|(_, rest)| !rest.is_empty() && !url.path().contains("//")) else {
        return clone_url(&format!("{origin}{}", url.path()));
    };
    let escaped = rest.join("/").replace('+', "%2B").replace('&', "%26").replace('=', "%3D");
    let reference = url::form_urlencoded::parse(escaped.as_bytes()).next().map(|(decoded, _)| decoded.into_owned());
    Ok(GitSpec {
        url: format!("{origin}/{}", parts[..at].join("/")),
        folder: String::new(),
        reference,
        reference_runs_on: true,
    })
}

fn not_found(typed: &str) -> Error {
    let error = Error::new(Code::NotFound, format!("there is no folder or bundle `{}`", http::hide_credentials(typed)));
    if typed.contains('/') && shorthand("", typed).is_ok() && !typed.starts_with('.') {
        error.hint(format!("for a repository on GitHub, write `github:{typed}`"))
    } else {
        let built_in = text::join(embedded::names(), ", ");
        error.hint(format!(
            "a source is a folder, a bundle, a URL, `github:OWNER/REPO`, a name from `pack search`, or a built-in pack ({built_in})"
        ))
    }
}

/// A spelling that `parse` reads back, less a download's query, which may be a credential.
impl fmt::Display for Source {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let spec = match self {
            Self::Embedded(name) => return out.write_str(name),
            Self::Folder(path) | Self::Bundle(path) => return write!(out, "{}", path.display()),
            Self::Download(url) => {
                let address = &url[..url::Position::AfterPath];
                return write!(out, "{}{address}", if is_file_address(address) { "" } else { "archive+" });
            }
            Self::Npm(Package { name, version, registry }) => {
                write!(out, "npm:{name}")?;
                version.iter().try_for_each(|version| write!(out, "@{version}"))?;
                return registry.iter().try_for_each(|registry| write!(out, "?registry={registry}"));
            }
            Self::Git(spec) => spec,
        };
        let is_plain =
            |path: &str| path.matches('/').count() == 1 && !path.contains('@') && shorthand("", path).is_ok();
        let short = SHORTHANDS.iter().find_map(|(prefix, base)| Some((prefix, spec.url.strip_prefix(base)?)));
        let separator = match short.filter(|(_, path)| is_plain(path) && !spec.folder.contains('@')) {
            Some((prefix, path)) => write!(out, "{prefix}{path}").map(|()| "/")?,
            None => write!(out, "git+{}", spec.url).map(|()| "//")?,
        };
        if !spec.folder.is_empty() {
            write!(out, "{separator}{}", spec.folder)?;
        }
        spec.reference.iter().try_for_each(|reference| write!(out, "#{reference}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(typed: &str) -> Result<Source, String> {
        Source::parse_remote(typed).unwrap()
    }

    #[test]
    fn reads_every_remote_spelling() {
        let spellings = [
            ("github:acme/product", "github:acme/product"),
            ("github:acme/product/a/b/#v1", "github:acme/product/a/b#v1"),
            ("github:acme/product/pack/pack.json@feature/x", "github:acme/product/pack#feature/x"),
            ("github:acme/product/@scope/x", "git+https://github.com/acme/product//@scope/x"),
            ("gitlab:group/sub/repo//pack", "git+https://gitlab.com/group/sub/repo//pack"),
            ("https://github.com/acme/product/?tab=readme", "github:acme/product"),
            ("github.com/acme/product", "github:acme/product"),
            ("https://github.com/acme/product/tree/main/my%20pack#readme", "github:acme/product#main/my pack"),
            ("https://github.com/acme/product/blob/main/x/SKILL.md", "github:acme/product#main/x"),
            ("https://gitlab.com/a/b/c/-/tree/v1/x", "git+https://gitlab.com/a/b/c#v1/x"),
            ("https://ann@example.org/a/b.git", "git+https://example.org/a/b.git"),
            ("git@github.com:acme/product.git#v1", "git+git@github.com:acme/product.git#v1"),
            ("git+file:///srv/repo//packs/demo#v1", "git+file:///srv/repo//packs/demo#v1"),
            ("https://example.org/demo-1.0.0.pack?signature=x", "https://example.org/demo-1.0.0.pack"),
        ];
        for (typed, canonical) in spellings {
            assert_eq!(parse(typed).unwrap().to_string(), canonical);
            assert_eq!(parse(canonical).unwrap().to_string(), canonical);
        }
    }

    #[test]
    fn refuses_what_git_could_misread() {
        let refused = [
            "github:acme",
            "github:acme/x/../y",
            "github:acme/x#",
            "github:acme/x#--upload-pack=x",
            "git+ext::sh -c x",
            "git+-oProxyCommand=x",
            "https://user:secret@example.org/x.git",
            "ftp://example.org/x",
        ];
        for typed in refused {
            assert!(parse(typed).is_err(), "{typed}");
        }
    }

    #[test]
    fn one_repository_has_one_identity_and_name() {
        for typed in [
            "github:acme/kit/x/Docs#v1",
            "git+git@github.com:acme/kit.git//x/Docs",
            "ssh://git@github.com/acme/kit//x/Docs",
        ] {
            let source = parse(typed).unwrap();
            assert_eq!(source.identity(), "git+github.com/acme/kit//x/Docs");
            assert_eq!(&*source.default_name().unwrap(), "acme-kit-docs");
        }
    }
}
