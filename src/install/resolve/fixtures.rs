//! Candidates for table tests. They are made in memory, and go through the real verifier and importer.

use serde_json::Value;

use super::Candidate;
use crate::bundle::{Listing, MemoryFile, SIGNATURE_FILE, SUM_FILE, SigningKey, Sum};
use crate::pack::Recipe;
use crate::source::{Fetched, Source};

/// The files of a pack that comes from the folder `source`.
pub struct Files {
    source: &'static str,
    files: Vec<MemoryFile>,
}

impl Files {
    pub fn new(source: &'static str, manifest: &Value) -> Self {
        Self { source, files: Vec::new() }.with("pack.json", &manifest.to_string())
    }

    pub fn with(mut self, path: &str, content: &str) -> Self {
        self.files.push(MemoryFile { path: path.to_owned(), bytes: content.into(), executable: false });
        self
    }

    /// The first key is the signer, and the others counter-sign. The signed text may name a `successor`.
    pub fn signed(mut self, keys: &[&SigningKey], successor: Option<&SigningKey>) -> Self {
        let pack = self.read().pack;
        let successor = successor.map(|key| key.public.fingerprint());
        let sum = Sum { successor, ..Sum::of(&pack.name, &pack.version, &pack.tree) }.render();
        for (position, key) in keys.iter().enumerate() {
            let path = if position == 0 { SIGNATURE_FILE.to_owned() } else { format!("pack.other{position}.sig") };
            self = self.with(&path, &key.sign(sum.as_bytes()).unwrap());
        }
        self.with(SUM_FILE, &sum)
    }

    pub fn read(&self) -> Candidate {
        let fetched = Fetched::of(Listing::in_memory(self.files.clone()).unwrap(), Source::Folder(self.source.into()));
        let loaded = crate::import::load_tree(&fetched.listing, &Recipe::default()).unwrap();
        let candidate = Candidate::read(&fetched, loaded, &Recipe::default(), None, &Default::default()).unwrap();
        candidate.problems.refuse(&[crate::manifest::Level::Error], "the fixture").unwrap();
        candidate
    }
}
