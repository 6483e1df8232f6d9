//! The machine's policy, which an administrator writes and no flag overrides.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::toml_file::{malformed, read_toml};
use super::{Confinement, Identity, Release, ToolChoices};
use crate::bundle::{CiPattern, Publisher, Signer, SigstoreRoot};
use crate::error::{Code, Error, Result};
use crate::manifest::{MAX_BYTES, Sandbox};
use crate::source::{GitSpec, Source};
use crate::sys::Dirs;
use crate::{files, text};

/// The machine's file, then the one that AGENT_PACK_POLICY adds. Every file's limits hold, but only the first grants.
#[derive(Clone, Debug, Default)]
pub struct Policy(Vec<(PathBuf, Rules)>);

/// The state holds the policy but does not store it, so it never makes two states differ.
impl PartialEq for Policy {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Rules {
    /// `read_toml` checks it.
    #[serde(rename = "format")]
    _format: Option<u32>,
    trusted_signers: Vec<Publisher>,
    required_signers: Vec<Publisher>,
    approved_signers: Vec<Publisher>,
    /// A `trusted_root.json`, in place of the public Sigstore's.
    sigstore_root: Option<PathBuf>,
    allow_unsigned: Option<bool>,
    /// False forbids packs that follow a folder.
    allow_links: Option<bool>,
    allowed_sources: Option<Vec<String>>,
    revoked_keys: Vec<String>,
    /// `NAME`, `NAME@VERSION` or a digest.
    revoked_packs: Vec<String>,
    /// By a pattern for `PACK/SERVER`.
    tools: BTreeMap<String, ToolChoices>,
    /// Confines the programs that declare nothing too.
    require_sandbox: bool,
    allow_grants: Option<bool>,
    /// False runs no program whose sandbox this machine cannot hold in full.
    allow_unenforced: Option<bool>,
}

impl Rules {
    fn parse(name: &str, bytes: &[u8]) -> Result<Self> {
        let (rules, text): (Self, _) = read_toml(name, bytes)?;
        // A misspelt CI identity would silently revoke nothing.
        for entry in rules.revoked_keys.iter().filter(|entry| CiPattern::is_meant(entry)) {
            CiPattern::parse(entry)
                .map_err(|why| malformed(name, text::line_at(&text, text.find(entry).unwrap_or(0)), &why))?;
        }
        Ok(rules)
    }
}

const MACHINE_FILE: &str =
    if cfg!(windows) { r"C:\ProgramData\agent-pack\policy.toml" } else { "/etc/agent-pack/policy.toml" };

impl Policy {
    /// Reads the policy files. One that cannot be read stops everything: to go on without it would be to ignore it.
    pub fn load(dirs: &Dirs) -> Result<Self> {
        let mut found = Vec::new();
        if let Some(bytes) = files::optional(files::read_up_to(MACHINE_FILE, MAX_BYTES))? {
            found.push((MACHINE_FILE.into(), Rules::parse(MACHINE_FILE, &bytes)?));
        }
        if let Some(path) = &dirs.policy {
            found
                .push((path.clone(), Rules::parse(&path.display().to_string(), &files::read_up_to(path, MAX_BYTES)?)?));
        }
        Ok(Self(found))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The one file that may trust and approve.
    fn grants(&self) -> Option<&Rules> {
        self.0.first().map(|(_, rules)| rules)
    }

    pub fn trusted_signers(&self) -> impl Iterator<Item = &Publisher> {
        let lists = self
            .grants()
            .into_iter()
            .flat_map(|rules| [&rules.trusted_signers, &rules.required_signers, &rules.approved_signers]);
        lists.flatten()
    }

    /// Whether the release's commands need no one's consent.
    pub fn approves(&self, release: &Release) -> bool {
        let mut approved = self.grants().into_iter().flat_map(|rules| &rules.approved_signers);
        approved.any(|publisher| self.has_signed(publisher, release))
    }

    fn has_signed(&self, publisher: &Publisher, release: &Release) -> bool {
        release.signers().any(|signer| publisher.covers(&signer) && !self.revokes(&signer))
    }

    pub fn revokes(&self, signer: &Signer) -> bool {
        self.0.iter().any(|(_, rules)| rules.revoked_keys.iter().any(|entry| signer.is_revoked_by(entry)))
    }

    /// The root to check keyless signatures with, given the user's `own`.
    ///
    /// Whoever picks the root can pose as any repository, so a policy that names CI identities picks it.
    pub fn sigstore_root(&self, own: &SigstoreRoot) -> SigstoreRoot {
        let required = self.0.iter().flat_map(|(_, rules)| &rules.required_signers);
        match self.0.first().and_then(|(path, rules)| Some(path.parent()?.join(rules.sigstore_root.as_ref()?))) {
            Some(path) => SigstoreRoot(Some(path)),
            None if self.trusted_signers().chain(required).any(|named| matches!(named, Publisher::Ci(_))) => {
                SigstoreRoot::default()
            }
            None => own.clone(),
        }
    }

    /// What it says of the tools of the server `name` of `release`, whatever `--as` has called the pack.
    pub fn tool_choices(&self, release: &Release, name: &str) -> Vec<ToolChoices> {
        let spellings = [&release.name, &release.declared_name].map(|pack| format!("{pack}/{name}"));
        let rules = self.0.iter().flat_map(|(_, rules)| &rules.tools);
        let found = rules.filter(|(pattern, _)| spellings.iter().any(|spelling| text::is_like(spelling, pattern)));
        found.map(|(_, choices)| choices.clone()).collect()
    }

    /// Fails with `why`, and names the first file whose rules object.
    fn refuse_if(&self, objects: impl Fn(&Rules) -> bool, why: &str) -> Result<()> {
        self.0.iter().find(|(_, rules)| objects(rules)).map_or(Ok(()), |(path, _)| Err(forbidden(path, why.to_owned())))
    }

    pub fn requires_sandbox(&self) -> bool {
        self.0.iter().any(|(_, rules)| rules.require_sandbox)
    }

    pub fn allows_grants(&self) -> bool {
        self.0.iter().all(|(_, rules)| rules.allow_grants != Some(false))
    }

    /// Fails if the user may not ask for this.
    pub fn refuse_confinement(&self, asked: &Confinement) -> Result<()> {
        self.refuse_if(
            |rules| rules.require_sandbox && asked.sandbox == Some(false),
            "every program must be confined",
        )?;
        self.refuse_if(
            |rules| rules.allow_grants == Some(false) && !asked.grants.is_empty(),
            "no sandbox may be widened",
        )
    }

    /// Fails unless a program may run in a sandbox with these `gaps`. `is_held` says whether any of it is enforced.
    pub fn refuse_unenforced(&self, gaps: &str, is_held: bool) -> Result<()> {
        let objects = |rules: &Rules| !rules.allow_unenforced.unwrap_or(is_held || !rules.require_sandbox);
        self.refuse_if(objects, &format!("its sandbox is not enforced: {gaps}"))
    }

    /// Fails if no pack may follow a folder.
    pub fn refuse_links(&self) -> Result<()> {
        self.refuse_if(|rules| rules.allow_links == Some(false), "no pack may be linked to a folder")
    }

    /// Fails unless packs may come from `source`.
    pub fn refuse_source(&self, source: &Source) -> Result<()> {
        let spellings = match source {
            Source::Embedded(_) => return Ok(()),
            Source::Git(spec) => {
                let whole = Source::Git(GitSpec { reference: None, ..spec.clone() }).to_string();
                vec![whole, format!("{}/{}", spec.url, spec.folder).trim_end_matches('/').to_owned()]
            }
            Source::Download(url) => vec![url[..url::Position::AfterPath].to_owned()],
            Source::Folder(_) | Source::Bundle(_) | Source::Mcp(_) => vec![source.to_string()],
            Source::Npm(package) => vec![format!("npm:{}", package.bare())],
            Source::Pypi(package) => vec![format!("pypi:{}", package.bare())],
            Source::Inline(inline) => vec![format!("inline:{}", inline.name)],
        };
        let matches = |pattern: &String| {
            // A server may read these as a way out of the folder that the pattern names.
            spellings.iter().any(|spelling| {
                text::is_like(spelling, pattern) && !spelling.contains("..") && !spelling.contains(['%', '?'])
            })
        };
        let objects =
            |rules: &Rules| rules.allowed_sources.as_ref().is_some_and(|allowed| !allowed.iter().any(matches));
        self.refuse_if(objects, &format!("`{source}` is not among the allowed sources"))
    }

    /// Fails if `release` may not run. Built-in packs are trusted as the binary is, and can only be revoked.
    pub fn refuse(&self, release: &Release) -> Result<()> {
        if release.request.link {
            self.refuse_links().map_err(|error| error.within(format!("{release} is linked")))?;
        }
        for (path, rules) in &self.0 {
            let name = &release.declared_name;
            let spellings = [name.to_string(), format!("{name}@{}", release.version), release.digest.to_string()];
            let is_required = |publisher| self.has_signed(publisher, release);
            if rules.revoked_packs.iter().any(|revoked| spellings.contains(revoked)) {
                return Err(forbidden(path, format!("{release} is revoked")).code(Code::Revoked));
            } else if release.identity == Identity::BuiltIn {
                continue;
            } else if rules.allow_unsigned == Some(false) && matches!(release.identity, Identity::Unsigned(_)) {
                return Err(forbidden(path, format!("{release} is not signed")));
            } else if !rules.required_signers.is_empty() && !rules.required_signers.iter().any(is_required) {
                return Err(forbidden(path, format!("{release} has no signature by a required signer")));
            }
        }
        if self.0.is_empty() { Ok(()) } else { self.refuse_source(&Source::recorded(&release.source)?) }
    }
}

impl Confinement {
    /// The sandbox of a program of `release` that has `declared` one, or none. `None` if it is not confined.
    pub fn of(&self, declared: Option<&Sandbox>, release: &Release, policy: &Policy) -> Option<Sandbox> {
        // Built-in packs only run `pack`, which needs its own state.
        let choice = if policy.requires_sandbox() { Some(true) } else { self.sandbox };
        let base = match (choice.filter(|_| release.identity != Identity::BuiltIn), declared) {
            (Some(false), _) | (None, None) => return None,
            (_, Some(declared)) => declared.clone(),
            (Some(true), None) => Sandbox::standard(),
        };
        Some(base.with(self.grants.iter().filter(|_| policy.allows_grants())))
    }
}

fn forbidden(path: &Path, why: String) -> Error {
    Error::new(Code::Forbidden, why)
        .cause(format!("the policy in {} forbids it", path.display()))
        .hint("no flag overrides that; ask whoever keeps the policy")
}
