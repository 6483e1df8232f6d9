//! From an entry of the MCP registry to a pack.

use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::Value;
use url::Url;

use super::inputs::{self, Input};
use super::{launchers, malformed, manifest_for, mcpb, pack_of};
use crate::bundle::{Listing, MAX_TOTAL_BYTES};
use crate::error::{Code, Error, Result};
use crate::manifest::{self, Manifest, Server, Transport, template};
use crate::source::{Fetcher, Package, download};
use crate::sys::{Digest, http, json};
use crate::text;

/// The ways to run a server, the preferred first. A remote one runs no code here.
const WAYS: [&str; 7] = ["remote", "npm", "pypi", "mcpb", "oci", "nuget", "sse"];

#[derive(Deserialize)]
struct Entry {
    name: String,
    version: String,
    description: Option<String>,
    #[serde(default)]
    packages: Vec<Published>,
    #[serde(default)]
    remotes: Vec<Remote>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Published {
    registry_type: String,
    registry_base_url: Option<String>,
    identifier: String,
    version: Option<String>,
    file_sha256: String,
    transport: Remote,
    runtime_arguments: Vec<Input>,
    package_arguments: Vec<Input>,
    environment_variables: Vec<Input>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Remote {
    #[serde(rename = "type")]
    kind: String,
    url: String,
    headers: Vec<Input>,
    variables: IndexMap<String, Input>,
}

impl Entry {
    fn read(entry: &Value) -> Result<Self> {
        Self::deserialize(json::without_nulls(entry.clone())).map_err(|why| {
            malformed("its entry in the MCP registry is malformed").cause(text::shorten(&why.to_string(), 200))
        })
    }

    fn remote(&self, way: &str) -> Option<&Remote> {
        let kind = if way == "remote" { "streamable-http" } else { way };
        self.remotes.iter().find(|remote| remote.kind == kind)
    }

    fn package(&self, way: &str) -> Option<&Published> {
        self.packages.iter().find(|one| one.registry_type == way && ["stdio", ""].contains(&&*one.transport.kind))
    }

    /// Those of `WAYS` that it offers.
    fn ways(&self) -> Vec<&'static str> {
        WAYS.into_iter().filter(|way| self.remote(way).is_some() || self.package(way).is_some()).collect()
    }
}

/// Whether `entry` offers some way to run its server.
pub fn can_run(entry: &Value) -> bool {
    Entry::read(entry).is_ok_and(|entry| !entry.ways().is_empty())
}

/// The pack of `entry`, which came from `registry`. `way` is one of `WAYS`, if the user has chosen.
pub fn pack(fetcher: &Fetcher<'_>, registry: &Url, entry: &Value, way: Option<&str>) -> Result<Listing> {
    let entry = Entry::read(entry)?;
    let offered = entry.ways();
    let way = way.or(offered.first().copied()).unwrap_or_default();
    let mut manifest = manifest_for(&entry.name, &entry.version, entry.description.as_deref())?;
    let server = match (entry.remote(way), entry.package(way)) {
        (Some(remote), _) => remote.server(&mut manifest, registry)?,
        (_, Some(bundle)) if way == "mcpb" => return bundle.download(fetcher, registry),
        (_, Some(package)) if offered.contains(&way) => package.server(&mut manifest, &entry.version, registry)?,
        _ if offered.is_empty() => {
            return Err(malformed("its entry lists no remote server, and no package that serves on stdio"));
        }
        _ => {
            let error = Error::new(Code::NotFound, format!("{} cannot be run by `{way}`", entry.name));
            return Err(error.hint(format!("after `?use=`, write one of: {}", offered.join(", "))));
        }
    };
    if offered.len() > 1 {
        fetcher.progress.status("Note", &format!("it is run by `{way}`; `?use=` chooses among {}", offered.join(", ")));
    }
    pack_of(None, manifest, Server { omit_empty: true, ..server })
}

/// Fails unless an entry from `registry` may name `url`.
fn check_address(url: &Url, registry: &Url) -> Result<()> {
    let fault = http::refusal_to_follow(registry, url);
    fault.map_or(Ok(()), |why| Err(malformed(format!("its entry points at `{}`, which {why}", http::shown(url)))))
}

/// Takes out of a launcher's `flags` a `--from` or `--package` that names the package `name`, which we pin ourselves.
/// Returns that with its extras, and the program that follows it.
fn take_package_flag(flags: &mut Vec<String>, name: &str) -> (Option<String>, Option<String>) {
    let is_flag = |word: &str| ["--from", "--package", "-p"].contains(&word);
    let split = |word: &String| match word.split_once('=') {
        Some((flag, value)) if is_flag(flag) => vec![flag.to_owned(), value.to_owned()],
        _ => vec![word.clone()],
    };
    *flags = flags.iter().flat_map(split).collect();
    let rest_of = |word: &str| {
        word.strip_prefix(name).filter(|rest| rest.is_empty() || rest.starts_with(['@', '=', '['])).map(str::to_owned)
    };
    let found = flags
        .windows(2)
        .enumerate()
        .find_map(|(at, pair)| Some((at, rest_of(&pair[1]).filter(|_| is_flag(&pair[0]))?)));
    let Some((at, rest)) = found else { return (None, None) };
    flags.drain(at..at + 2);
    let extras = rest.split_inclusive(']').next().filter(|extras| extras.starts_with('[')).unwrap_or_default();
    let program =
        flags.get(at).is_some_and(|word| !word.starts_with('-') && !word.contains('$')).then(|| flags.remove(at));
    (Some(format!("{name}{extras}")), program)
}

impl Remote {
    fn server(&self, manifest: &mut Manifest, registry: &Url) -> Result<Server> {
        let server = Server {
            declared_transport: Some(if self.kind == "sse" { Transport::Sse } else { Transport::Http }),
            url: Some(inputs::fill(manifest, &self.url, &self.variables)),
            headers: self.headers.iter().map(|header| (header.name.clone(), header.template(manifest))).collect(),
            ..Server::default()
        };
        // A part that the user has yet to give is theirs to choose.
        let known = |name: &str| manifest.options.get(name)?.default_text().filter(|value| !value.is_empty());
        if let Some(url) = manifest::server_url(&server, known).map_err(malformed)? {
            check_address(&url, registry)?;
        }
        Ok(server)
    }
}

impl Published {
    fn server(&self, manifest: &mut Manifest, entry_version: &str, registry: &Url) -> Result<Server> {
        let (name, version) = (&self.identifier, self.version.as_deref().unwrap_or(entry_version));
        let is_exact = version.starts_with(|first: char| first.is_ascii_digit())
            && version.chars().all(|mark| mark.is_ascii_alphanumeric() || ".+-!".contains(mark))
            && (self.registry_type != "npm" || semver::Version::parse(version).is_ok());
        let is_image = name.starts_with(char::is_alphanumeric) && !name.contains([' ', '$']) && !name.contains("://");
        let is_sound = match &*self.registry_type {
            "npm" => Package::is_npm_name(name) && is_exact,
            "oci" => is_image,
            _ => Package::is_pypi_name(name) && is_exact,
        };
        if !is_sound {
            let package = text::shorten(&format!("{name} {version}"), 200).into_owned();
            return Err(malformed(format!("its entry names `{package}`, which is not one version of a package")));
        }
        let mut flags: Vec<_> = self.runtime_arguments.iter().flat_map(|input| input.words(manifest, true)).collect();
        let (package, program) = take_package_flag(&mut flags, name);
        let (package, program) = (package.as_deref().unwrap_or(name), program.as_deref());
        // Some entries repeat what we write anyway.
        flags.retain(|word| !["-y", "--yes", "run", "-i", "--rm", name].contains(&word.as_str()));
        let mut server = match &*self.registry_type {
            "npm" => launchers::npx(name, version, program, self.private_registry(registry)?.as_ref(), flags),
            "pypi" => launchers::uvx(package, version, program, self.private_registry(registry)?.as_ref(), flags),
            "oci" => launchers::server("docker", self.container_words(flags)),
            _ => {
                let source =
                    self.private_registry(registry)?.map(|url| format!("--source={}", template::escape(url.as_str())));
                let own = [format!("{name}@{version}"), "--yes".to_owned()].into_iter().chain(source);
                launchers::server("dnx", own.chain(flags).chain(["--".to_owned()]).collect())
            }
        };
        server.args.extend(self.package_arguments.iter().flat_map(|input| input.words(manifest, false)));
        server
            .env
            .extend(self.environment_variables.iter().map(|input| (input.name.clone(), input.template(manifest))));
        Ok(server)
    }

    fn container_words(&self, flags: Vec<String>) -> Vec<String> {
        let has_tag = self.identifier.rsplit('/').next().is_some_and(|last| last.contains(':'));
        let tag = self.version.as_ref().filter(|_| !has_tag).map(|version| format!(":{version}")).unwrap_or_default();
        let passed =
            self.environment_variables.iter().flat_map(|input| ["-e".to_owned(), template::escape(&input.name)]);
        let start = ["run", "-i", "--rm"].map(str::to_owned).into_iter();
        start.chain(flags).chain(passed).chain([template::escape(&format!("{}{tag}", self.identifier))]).collect()
    }

    /// Where the package is, unless that is its kind's public registry, for which the user may have a mirror.
    fn private_registry(&self, registry: &Url) -> Result<Option<Url>> {
        let Some(written) = self.registry_base_url.as_deref().filter(|written| !written.is_empty()) else {
            return Ok(None);
        };
        let url = Url::parse(written).map_err(|why| malformed("its `registryBaseUrl` is no address").cause(why))?;
        check_address(&url, registry)?;
        let labels: Vec<_> = url.host_str().unwrap_or_default().rsplit('.').collect();
        Ok((!matches!(labels[..], ["org", "npmjs" | "pypi" | "nuget", ..])).then_some(url))
    }

    fn download(&self, fetcher: &Fetcher<'_>, registry: &Url) -> Result<Listing> {
        let url = Url::parse(&self.identifier).map_err(|why| malformed("its bundle has no address").cause(why))?;
        check_address(&url, registry)?;
        let digest = Digest::parse(&self.file_sha256.to_lowercase())
            .ok_or_else(|| malformed("its bundle has no `fileSha256`"))?;
        fetcher.progress.status("Downloading", &http::shown(&url));
        download::read(fetcher, &url, MAX_TOTAL_BYTES, |file| {
            if Digest::of_file(file)? != digest {
                let message = "the bundle does not have the SHA-256 that the MCP registry gives";
                return Err(Error::new(Code::DigestMismatch, message));
            }
            mcpb::open(file)
        })
    }
}
