//! Asking the public lists in the background, and going on from the cache if one is away.

use std::collections::HashSet;
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

use serde::Serialize;

use super::cache::Cache;
use super::public::{Entry, PublicList};
use crate::error::{Code, Error, Result};
use crate::install::Context;
use crate::process::process_tree;
use crate::source::{self, Fetcher};
use crate::sys::Warnings;

/// How long a search waits for the lists, unless the user has set a timeout.
const PATIENCE: Duration = Duration::from_secs(5);

/// A public list that gave no answer.
#[derive(Serialize)]
pub struct Unanswered {
    pub name: String,
    pub error: Error,
    /// The age of the oldest answer that was taken from the cache instead. `None` if the cache has none.
    pub cache_age_seconds: Option<u64>,
}

/// The questions to one list.
pub struct Asking {
    pub list: PublicList,
    cache: Cache,
    entries: Vec<Entry>,
    /// Each query that is on its way.
    pending: Vec<(String, Receiver<Result<Vec<Entry>>>)>,
    failure: Option<Error>,
    began: Instant,
    patience: Duration,
}

impl Asking {
    /// Asks for whatever the cache has no fresh answer to, and returns at once.
    pub fn start(context: &Context<'_>, list: PublicList, words: &[String]) -> Result<Self> {
        let (cache, chosen) = (Cache::of(context.env, list), source::chosen_timeout(context.env)?);
        let (mut entries, mut pending, mut failure) = (Vec::new(), Vec::new(), None);
        for query in list.queries(words) {
            if let Some(cached) = cache.fresh(&query) {
                entries.extend(cached);
            } else if context.offline {
                failure = Some(Error::new(Code::Source, "`--offline` was given"));
            } else if chosen.is_none() && cache.was_silent_lately() {
                failure = Some(too_slow("it gave no answer a moment ago".into()));
            } else {
                pending.push((query.clone(), ask_in_background(context, list, query)));
            }
        }
        Ok(Self { list, cache, entries, pending, failure, began: Instant::now(), patience: chosen.unwrap_or(PATIENCE) })
    }

    /// Waits for the answers, and returns each entry once.
    pub fn finish(mut self) -> (Vec<Entry>, Option<Unanswered>) {
        for (query, answer) in self.pending {
            match answer.recv_timeout(self.patience.saturating_sub(self.began.elapsed())) {
                Ok(Ok(entries)) => {
                    self.cache.keep(&query, &entries);
                    self.entries.extend(entries);
                }
                Ok(Err(error)) => self.failure = Some(error),
                Err(_) => {
                    self.failure = Some(too_slow(format!("it gave no answer in {} s", self.patience.as_secs())));
                    self.cache.note_silence();
                    if self.list == PublicList::ClaudeMarketplace {
                        // Its git would outlive this command.
                        process_tree::end_descendants();
                    }
                }
            }
        }
        let unanswered = self.failure.map(|error| {
            let earlier = self.cache.everything();
            let cache_age_seconds = earlier.last().map(|(age, _)| age.as_secs());
            self.entries.extend(earlier.into_iter().flat_map(|(_, entries)| entries));
            Unanswered { name: self.list.to_string(), error, cache_age_seconds }
        });
        let mut seen = HashSet::new();
        self.entries.retain(|entry| seen.insert((entry.source.clone(), entry.pick.clone())));
        (self.entries, unanswered)
    }
}

fn too_slow(message: String) -> Error {
    Error::new(Code::Unavailable, message).hint("to wait longer, set AGENT_PACK_HTTP_TIMEOUT to the seconds")
}

/// The thread is never joined, so that a silent host cannot hold the search up.
fn ask_in_background(context: &Context<'_>, list: PublicList, query: String) -> Receiver<Result<Vec<Entry>>> {
    let (env, sigstore_root) = (context.env.clone(), context.sigstore_root());
    let (sender, receiver) = mpsc::channel();
    std::thread::spawn(move || {
        let (progress, wired) = (&Warnings::default(), Default::default());
        let fetcher = Fetcher { env: &env, progress, offline: false, may_prompt: false, wired, sigstore_root };
        _ = sender.send(list.ask(&fetcher, &query));
    });
    receiver
}
