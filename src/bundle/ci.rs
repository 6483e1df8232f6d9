//! CI identities: the repository whose CI made a keyless signature, and how people write one.

use std::fmt;

use serde::{Deserialize, Serialize};

const EXAMPLE: &str = "write `github.com/OWNER/REPO`, or `github.com/OWNER/*` for all of an owner's repositories";

/// A repository whose CI signs. A name can be registered again by someone else, so the ids belong to it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Repository {
    /// The service that vouches for the rest.
    pub issuer: String,
    /// With its host, as in `github.com/acme/kit`.
    pub name: String,
    pub id: String,
    pub owner_id: String,
}

/// One run of a repository's CI, as its certificate describes it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Build {
    pub repository: Repository,
    /// The name of the workflow's file.
    pub workflow: Option<String>,
    /// The tag or branch that it ran for, as in `refs/tags/v1.2.0`.
    pub reference: Option<String>,
    pub commit: Option<String>,
}

/// The builds that a person means: those of one repository or of one owner, narrowed by whatever else is given.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CiPattern {
    /// `HOST/OWNER/REPO`, or `HOST/OWNER/*`.
    name: String,
    issuer: String,
    workflow: Option<String>,
    id: Option<String>,
    owner_id: Option<String>,
}

/// The issuer that speaks for the repositories on the host of `name`.
fn usual_issuer(name: &str) -> String {
    match name.split('/').next().unwrap_or_default() {
        "github.com" => "https://token.actions.githubusercontent.com".to_owned(),
        host => format!("https://{host}"),
    }
}

/// `text` from its host on, if it is written as an address or as a `github:` source.
fn with_host(text: &str) -> String {
    let text = text.trim();
    text.strip_prefix("github:")
        .map_or(text.trim_start_matches("https://").to_owned(), |rest| format!("github.com/{rest}"))
}

impl Repository {
    /// Whether this is the repository that git reaches at `url`, by the word of its own host.
    pub fn is_at(&self, url: &str) -> bool {
        let address = url.split_once("://").map_or_else(|| url.replacen(':', "/", 1), |(_, rest)| rest.to_owned());
        let address = address.strip_prefix("git@").unwrap_or(&address).trim_end_matches('/').trim_end_matches(".git");
        address.eq_ignore_ascii_case(&self.name) && self.issuer == usual_issuer(&self.name)
    }

    /// Whether `other` is this repository under a new name, with the same owner.
    pub fn is_renamed(&self, other: &Self) -> bool {
        (&self.issuer, &self.id, &self.owner_id) == (&other.issuer, &other.id, &other.owner_id) && self != other
    }

    /// The pattern for all of its builds, and no others.
    pub fn pattern(&self) -> CiPattern {
        let Self { issuer, name, id, owner_id } = self.clone();
        CiPattern { name, issuer, workflow: None, id: Some(id), owner_id: Some(owner_id) }
    }
}

impl fmt::Display for Repository {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.name)?;
        if self.issuer == usual_issuer(&self.name) { Ok(()) } else { write!(out, " (according to {})", self.issuer) }
    }
}

impl fmt::Display for Build {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.repository.fmt(out)?;
        if let Some(workflow) = &self.workflow {
            write!(out, ", workflow {workflow}")?;
        }
        match self.reference.as_deref().map(|reference| (reference, reference.strip_prefix("refs/heads/"))) {
            Some((_, Some(branch))) => write!(out, ", on the branch {branch}"),
            Some((reference, None)) => write!(out, ", at {}", reference.trim_start_matches("refs/tags/")),
            None => Ok(()),
        }
    }
}

impl CiPattern {
    /// Whether `text` is meant as one: it starts with a host's name and a slash, which no key does.
    pub fn is_meant(text: &str) -> bool {
        let is_host = |host: &str| host.contains('.') && !host.starts_with('.') && !host.contains(char::is_whitespace);
        with_host(text).split_once('/').is_some_and(|(host, _)| is_host(host))
    }

    /// Reads `HOST/OWNER[/REPO]`, and after commas any of `workflow=`, `id=`, `owner-id=` and `issuer=`.
    pub fn parse(text: &str) -> Result<Self, String> {
        let text = with_host(text);
        let mut parts = text.split(',').map(str::trim);
        let name = parts.next().unwrap_or_default().trim_end_matches('/').trim_end_matches(".git");
        let is_word = |word: &str| {
            !word.trim_matches('.').is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || "._-:~".contains(c))
        };
        let words: Vec<_> = name.strip_suffix("/*").unwrap_or(name).split('/').collect();
        if words.len() < 2 || !words.iter().copied().all(is_word) {
            return Err(format!("`{name}` names no repository or owner; {EXAMPLE}"));
        }
        let name = if words.len() == 2 { format!("{}/*", words.join("/")) } else { name.to_owned() };
        let (mut issuer, mut workflow, mut id, mut owner_id) = (None, None, None, None);
        for part in parts {
            let (field, value) = match part.split_once('=') {
                Some(("issuer", value)) => (&mut issuer, value),
                Some(("workflow", value)) => (&mut workflow, value),
                Some(("id", value)) if !name.ends_with('*') => (&mut id, value),
                Some(("owner-id", value)) => (&mut owner_id, value),
                _ => {
                    return Err(format!("`{part}` is not `workflow=`, `owner-id=`, `issuer=` or a repository's `id=`"));
                }
            };
            if value.is_empty() || field.replace(value.to_owned()).is_some() {
                return Err(format!("`{part}` needs one value, given once"));
            }
        }
        Ok(Self { issuer: issuer.unwrap_or_else(|| usual_issuer(&name)), name, workflow, id, owner_id })
    }

    fn has_name(&self, repository: &Repository) -> bool {
        let (name, wanted) = (repository.name.to_ascii_lowercase(), self.name.to_ascii_lowercase());
        wanted.strip_suffix('*').map_or(name == wanted, |owner| name.starts_with(owner))
    }

    fn has_issuer_and_workflow(&self, build: &Build) -> bool {
        self.issuer == build.repository.issuer && (self.workflow.is_none() || self.workflow == build.workflow)
    }

    /// Whether all that it says is true of `build`.
    pub fn matches(&self, build: &Build) -> bool {
        let Repository { id, owner_id, .. } = &build.repository;
        self.has_issuer_and_workflow(build)
            && self.has_name(&build.repository)
            && self.id.as_ref().is_none_or(|wanted| wanted == id)
            && self.owner_id.as_ref().is_none_or(|wanted| wanted == owner_id)
    }

    /// Like `matches`, but its name or its id is enough, so that a new name does not escape a revocation.
    pub fn catches(&self, build: &Build) -> bool {
        let Repository { id, owner_id, .. } = &build.repository;
        let has_id = if self.name.ends_with('*') {
            self.owner_id.as_ref() == Some(owner_id)
        } else {
            self.id.as_ref() == Some(id)
        };
        self.has_issuer_and_workflow(build) && (has_id || self.has_name(&build.repository))
    }

    /// The same with the ids of `repository`, which it matches, so that no later holder of the name does.
    pub fn pinned_to(&self, repository: &Repository) -> Self {
        let id = (!self.name.ends_with('*')).then(|| repository.id.clone());
        Self { id, owner_id: Some(repository.owner_id.clone()), ..self.clone() }
    }

    /// All that it says of a build, if it names one repository with its ids.
    pub fn into_build(self) -> Option<Build> {
        let repository = Repository { issuer: self.issuer, name: self.name, id: self.id?, owner_id: self.owner_id? };
        Some(Build { repository, workflow: self.workflow, reference: None, commit: None })
    }

    /// The same for only the workflow of `build`.
    pub fn for_workflow_of(&self, build: &Build) -> Self {
        Self { workflow: build.workflow.clone(), ..self.clone() }
    }

    /// The same without its ids.
    pub fn unpinned(&self) -> Self {
        Self { id: None, owner_id: None, ..self.clone() }
    }
}

impl fmt::Display for CiPattern {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.name)?;
        let issuer = Some(&self.issuer).filter(|issuer| **issuer != usual_issuer(&self.name));
        let fields = [
            ("workflow", self.workflow.as_ref()),
            ("id", self.id.as_ref()),
            ("owner-id", self.owner_id.as_ref()),
            ("issuer", issuer),
        ];
        fields.into_iter().try_for_each(|(key, value)| value.map_or(Ok(()), |value| write!(out, ",{key}={value}")))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn build() -> Build {
        let name = "github.com/acme/kit".to_owned();
        let repository = Repository { issuer: usual_issuer(&name), name, id: "7".into(), owner_id: "3".into() };
        Build { repository, workflow: Some("release.yml".into()), reference: None, commit: None }
    }

    #[test]
    fn trust_needs_all_of_a_pattern_and_a_revocation_its_name_or_its_id() {
        for (pattern, matches, catches) in [
            ("github.com/acme/kit", true, true),
            ("https://github.com/Acme/Kit.git", true, true),
            ("github.com/acme", true, true),
            ("github:acme/kit", true, true),
            ("github.com/acme/*,owner-id=3", true, true),
            ("github.com/acme/kit, workflow=release.yml, id=7, owner-id=3", true, true),
            ("github.com/acme/ki", false, false),
            ("github.com/acm", false, false),
            ("gitlab.com/acme/kit,id=7", false, false),
            ("github.com/acme/kit,workflow=test.yml", false, false),
            ("github.com/acme/kit,issuer=https://ci.example", false, false),
            ("github.com/acme/kit,id=8", false, true),
            ("github.com/acme/*,owner-id=4", false, true),
            ("github.com/acme/old-name,id=7", false, true),
            ("github.com/old-name/*,owner-id=3", false, true),
        ] {
            let parsed = CiPattern::parse(pattern).unwrap();
            assert_eq!((parsed.matches(&build()), parsed.catches(&build())), (matches, catches), "{pattern}");
            assert_eq!(CiPattern::parse(&parsed.to_string()), Ok(parsed));
        }
    }

    #[test]
    fn a_pattern_that_could_mean_too_much_is_refused() {
        let tails =
            ["*", "../acme", "", "*/kit", "acme/k*", "acme/kit,workflow=", "acme/kit,branch=main", "acme/*,id=7"];
        for tail in tails {
            assert!(CiPattern::parse(&format!("github.com/{tail}")).is_err(), "{tail}");
        }
    }

    #[test]
    fn a_repository_is_known_by_each_of_its_addresses() {
        let repository = build().repository;
        for url in ["https://github.com/Acme/kit.git", "git@github.com:acme/kit", "ssh://git@github.com/acme/kit/"] {
            assert!(repository.is_at(url), "{url}");
        }
        assert!(!repository.is_at("https://github.com.example/acme/kit"));
        assert!(!Repository { issuer: "https://ci.example".into(), ..repository }.is_at("https://github.com/acme/kit"));
    }
}
