//! The two public lists that a search looks in. They are no registries: they give nothing a name, and `add` never asks them.

use serde::{Deserialize, Serialize};

use crate::error::{Code, Error, Result};
use crate::import::choices::{self, Location, MARKETPLACES};
use crate::install::registry::MAX_INDEX_BYTES;
use crate::source::{Fetcher, Source, mcp_registry};
use crate::sys::Env;
use crate::text;

/// Anthropic's marketplace of plugins for Claude Code.
pub const MARKETPLACE: &str = "github:anthropics/claude-plugins-official";
/// How many of a search's words the MCP registry is asked about.
const MAX_WORDS_ASKED: usize = 3;
const MAX_DESCRIPTION: usize = 1000;

/// A public list. One that is curated comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display, strum::EnumIter)]
#[strum(serialize_all = "kebab-case")]
pub enum PublicList {
    ClaudeMarketplace,
    McpRegistry,
}

/// Something that a public list offers.
#[derive(Clone, Serialize, Deserialize)]
pub struct Entry {
    pub name: String,
    pub version: Option<String>,
    pub description: String,
    /// What `pack add` is given.
    pub source: String,
    pub pick: Option<String>,
}

impl PublicList {
    pub fn address(self, env: &Env) -> &str {
        match self {
            Self::ClaudeMarketplace => MARKETPLACE,
            Self::McpRegistry => mcp_registry::address(env),
        }
    }

    /// What it must be asked to find `words`. The marketplace is read whole.
    pub fn queries(self, words: &[String]) -> Vec<String> {
        if self == Self::ClaudeMarketplace || words.is_empty() {
            return vec![String::new()];
        }
        let mut words: Vec<_> = words.iter().collect();
        words.sort_by_key(|word| std::cmp::Reverse(word.len()));
        // Thousands of names hold `github` in their namespace. With a slash, the word starts the server's own name.
        words.into_iter().take(MAX_WORDS_ASKED).flat_map(|word| [format!("/{word}"), word.clone()]).collect()
    }

    pub fn ask(self, fetcher: &Fetcher<'_>, query: &str) -> Result<Vec<Entry>> {
        let entries = match self {
            Self::ClaudeMarketplace => plugins(fetcher)?,
            Self::McpRegistry => servers(fetcher, query)?,
        };
        let shorten = |entry: Entry| Entry {
            description: text::shorten(&entry.description, MAX_DESCRIPTION).into_owned(),
            ..entry
        };
        Ok(entries.into_iter().map(shorten).collect())
    }
}

fn plugins(fetcher: &Fetcher<'_>) -> Result<Vec<Entry>> {
    let (path, fetched) = (MARKETPLACES[0], fetcher.fetch(&Source::recorded(MARKETPLACE)?)?);
    let bytes = fetcher.read(&fetched, path, MAX_INDEX_BYTES)?;
    let bytes = bytes.ok_or_else(|| Error::new(Code::NotFound, format!("it has no `{path}`")))?;
    let mut plugins = choices::marketplace(path, &text::decode(path, &bytes)?)?;
    plugins.retain(|plugin| is_plain(&plugin.name) && !matches!(plugin.location, Location::Refused(_)));
    let entry = |plugin: choices::Choice| Entry {
        version: plugin.recipe.entry.as_ref().and_then(|entry| Some(entry["version"].as_str()?.to_owned())),
        source: MARKETPLACE.to_owned(),
        pick: Some(plugin.name.clone()),
        name: plugin.name,
        description: plugin.description,
    };
    Ok(plugins.into_iter().map(entry).collect())
}

/// Whether `name` is one word to every shell, and to `--pick` neither a flag nor a list.
fn is_plain(name: &str) -> bool {
    name.starts_with(|first: char| first.is_ascii_alphanumeric())
        && name.chars().all(|mark| mark.is_ascii_alphanumeric() || "-_.".contains(mark))
}

fn servers(fetcher: &Fetcher<'_>, query: &str) -> Result<Vec<Entry>> {
    let entry = |server: mcp_registry::ListedServer| Entry {
        name: server.name.to_string(),
        version: Some(server.version),
        description: server.description,
        source: format!("mcp:{}", server.full_name),
        pick: None,
    };
    Ok(mcp_registry::find(fetcher, query)?.into_iter().map(entry).collect())
}
