//! A registry's index: ours, which is signed, and the other tools' that are read as one.

use jiff::Timestamp;
use semver::Version;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::error::{Code, Error, Result};
use crate::files::stored;
use crate::import::choices::{self, Choice};
use crate::manifest::Name;
use crate::pack::Format;
use crate::state::registries::Revocations;
use crate::sys::{Digest, json};

pub const INDEX_FILE: &str = "index.json";
pub const SIGNATURE_FILE: &str = "index.json.sig";
/// Keeps a pack's signature from passing for an index's, and the other way round.
pub const NAMESPACE: &str = "agent-pack-registry";
pub const FORMAT: u32 = 1;

#[derive(Default, Serialize, Deserialize)]
pub struct Index {
    pub format: u32,
    /// Grows with every build, so that an old index cannot be served again.
    pub serial: u64,
    pub expires: Option<Timestamp>,
    pub packs: Vec<ListedPack>,
    #[serde(default)]
    pub revoked: Revocations,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct ListedPack {
    pub name: Name,
    #[serde(default)]
    pub description: String,
    /// The newest first.
    pub versions: Vec<Offer>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Offer {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub version: Option<Version>,
    /// A source, or a path from the index.
    pub source: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pick: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub format: Option<Format>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub commit: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub digest: Option<Digest>,
    /// For people to read. The pack's own signature is what counts.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub signer: Option<String>,
    /// A lock may still have it, but it is not chosen anew.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub yanked: bool,
    #[serde(skip)]
    pub in_marketplace: Option<Choice>,
}

impl Index {
    /// The newest offer of `entry` whose version `fits`, and that is neither yanked nor revoked.
    ///
    /// An offer with no version is whatever its source holds now.
    pub fn best_offer<'a>(&self, entry: &'a ListedPack, fits: impl Fn(&Version) -> bool) -> Option<&'a Offer> {
        let is_revoked = |offer: &Offer| {
            offer.digest.is_some_and(|digest| self.revoked.digests.contains(&digest))
                || offer.signer.as_ref().is_some_and(|signer| self.revoked.has_signer(signer))
        };
        let is_usable =
            |offer: &&Offer| !offer.yanked && !is_revoked(offer) && offer.version.as_ref().is_none_or(&fits);
        let rank = |offer: &&'a Offer| offer.version.as_ref().map(|version| (version.pre.is_empty(), version));
        entry.versions.iter().filter(is_usable).max_by_key(rank)
    }

    /// An index of ours, whose signature has been checked.
    pub fn ours(name: &str, bytes: &[u8]) -> Result<Self> {
        let format = serde_json::from_slice::<Value>(bytes).ok().and_then(|whole| whole["format"].as_u64());
        if let Some(newer) = format.filter(|format| *format > FORMAT.into()) {
            return Err(stored::newer_format(name.as_ref(), newer.try_into().unwrap_or(u32::MAX), FORMAT));
        }
        serde_json::from_slice(bytes)
            .map_err(|why| Error::new(Code::Source, format!("`{name}` is malformed")).cause(why))
    }

    /// A Claude marketplace, or agentreflex's registry.
    pub fn foreign(name: &str, text: &str) -> Result<Self> {
        let whole = json::value(text)
            .map_err(|fault| Error::at(Code::Source, name, fault.line, &format!("invalid JSON: {}", fault.message)))?;
        let entry = |name: &str, description: &str, offer| {
            Some(ListedPack { name: Name::slug(name)?, description: description.to_owned(), versions: vec![offer] })
        };
        let packs = if whole.get("plugins").is_some() {
            let offer = |choice: &Choice| Offer { in_marketplace: Some(choice.clone()), ..Offer::default() };
            choices::marketplace(name, text)?
                .iter()
                .filter_map(|choice| entry(&choice.name, &choice.description, offer(choice)))
                .collect()
        } else if whole.get("serial").is_some() {
            return Err(Error::new(Code::Unsigned, format!("its index has no `{SIGNATURE_FILE}` beside it")));
        } else if whole["packs"].is_array() || whole["reflexes"].is_array() {
            let listed = |key: &str, place: &'static str| {
                whole[key].as_array().into_iter().flatten().map(move |listed| (listed, place))
            };
            let read = |(listed, place): (&Value, &str)| {
                let description = listed["description"].as_str().or(listed["title"].as_str()).unwrap_or_default();
                entry(
                    listed["name"].as_str()?,
                    description,
                    Offer { source: listed[place].as_str()?.to_owned(), ..Offer::default() },
                )
            };
            listed("packs", "pack").chain(listed("reflexes", "bundle")).filter_map(read).collect()
        } else {
            return Err(Error::new(Code::Source, format!("`{name}` is not a registry's index")));
        };
        Ok(Self { packs, ..Self::default() })
    }
}
