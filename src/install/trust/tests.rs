//! The trust decision, as a table.
//!
//! A release is written `VERSION SIGNERS`. Each signer is a letter, and the first is the publisher. `-` is unsigned,
//! `>b` names b as the successor, and `elsewhere` is another source.

use std::sync::LazyLock;

use serde_json::json;

use super::{Doubt, Overrides, TrustCheck, Verdict};
use crate::bundle::{Publisher, SigningKey};
use crate::install::consent::{Answers, Proposal, UseOptions};
use crate::install::resolve::Candidate;
use crate::install::resolve::fixtures::Files;
use crate::state::{Config, Identity, ScopeKey, State};

static KEYS: LazyLock<[(&str, SigningKey); 3]> =
    LazyLock::new(|| ["a", "b", "c"].map(|name| (name, SigningKey::generate(name).unwrap())));

fn key(name: &str) -> &'static SigningKey {
    &KEYS.iter().find(|(known, _)| *known == name).unwrap().1
}

fn name_of(fingerprint: &str) -> &'static str {
    KEYS.iter().find(|(_, known)| known.public.has_fingerprint(fingerprint)).unwrap().0
}

fn candidate(release: &str) -> Candidate {
    let words: Vec<_> = release.split(' ').collect();
    let source = if words.contains(&"elsewhere") { "/elsewhere" } else { "/source" };
    let manifest = json!({ "name": "demo", "version": format!("{}.0.0", words[0]), "instructions": "A.md" });
    let files = Files::new(source, &manifest).with("A.md", "Be brief.");
    let keys: Vec<_> = words.iter().filter(|word| ["a", "b", "c"].contains(word)).map(|word| key(word)).collect();
    let successor = words.iter().find_map(|word| word.strip_prefix('>')).map(key);
    if keys.is_empty() { files.read() } else { files.signed(&keys, successor).read() }
}

fn switch_on(state: &mut State, candidate: &Candidate) {
    let release = candidate.claimed_release();
    let proposal = Proposal {
        release: &release,
        pack: &candidate.pack,
        current: None,
        earlier: None,
        earlier_packs: Default::default(),
        agents: Default::default(),
        options: Default::default(),
        project: None,
        use_options: &UseOptions::default(),
        policy_approves: false,
        keeps_earlier: false,
    };
    state.scopes.entry(ScopeKey::Global).or_default().uses.push(proposal.into_use(&Answers::new()));
    state.releases.push(release);
}

/// `facts` are what the user has done and said, between commas.
fn verdict(facts: &str, in_use: &str, offered: &str) -> String {
    let (mut state, mut overrides, candidate) = (State::default(), Overrides::default(), candidate(offered));
    for fact in facts.split(", ").filter(|fact| !fact.is_empty()) {
        match fact.split_once(' ').unwrap_or((fact, "")) {
            ("trusts", name) => state.trust.accept(Publisher::Key(key(name).public), "demo"),
            ("trusts-for-another-pack", name) => state.trust.accept(Publisher::Key(key(name).public), "other"),
            ("revoked", "it") => _ = state.trust.revoked_packs.insert(candidate.pack.digest),
            ("revoked", name) => state.trust.revoked.push(key(name).public.fingerprint()),
            ("--trust", name) => overrides.fingerprints.push(key(name).public.fingerprint()),
            ("--allow", "unsigned") => overrides.unsigned = true,
            ("--allow", "downgrade") => overrides.downgrade = true,
            ("--allow", "key-change") => overrides.key_change = true,
            ("--allow", "signature-loss") => overrides.signature_loss = true,
            ("--allow", "source-change") => overrides.source_change = true,
            unknown => panic!("{unknown:?}"),
        }
    }
    if !in_use.is_empty() {
        switch_on(&mut state, &self::candidate(in_use));
    }
    let (config, scope) = (&Config::default(), &ScopeKey::Global);
    describe(TrustCheck { state: &state, config, scope, candidate: &candidate, overrides: &overrides }.verdict())
}

fn describe(verdict: Verdict) -> String {
    let who =
        |identity: &Identity| if let Identity::Key(key) = identity { name_of(&key.fingerprint()) } else { "nobody" };
    match verdict {
        Verdict::Refused(error) => json!(error.code).as_str().unwrap().to_owned(),
        Verdict::Ask(question) => match question.doubt {
            Doubt::Unsigned => "ask: unsigned".to_owned(),
            Doubt::UnknownPublisher(key) => format!("ask: {}", name_of(&key.fingerprint())),
        },
        Verdict::Trusted(trusted) => {
            let notes = [
                Some(format!("from {}", who(&trusted.release.identity))),
                trusted.accepted.map(|key| format!("accepts {}", name_of(&key.fingerprint()))),
                trusted.release.vouched_by.map(|key| format!("vouched by {}", name_of(&key.fingerprint()))),
                trusted.inherits.map(|identity| format!("inherits from {}", who(&identity))),
            ];
            crate::text::join(notes.into_iter().flatten(), ", ")
        }
    }
}

#[test]
fn a_first_install() {
    let cases = [
        ("", "1 -", "ask: unsigned"),
        ("--allow unsigned", "1 -", "from nobody"),
        ("--trust a", "1 -", "ask: unsigned"),
        ("", "1 a", "ask: a"),
        ("--allow unsigned", "1 a", "ask: a"),
        ("trusts a", "1 a", "from a"),
        ("trusts-for-another-pack a", "1 a", "ask: a"),
        ("--trust a", "1 a", "from a, accepts a"),
        ("--trust b", "1 a", "ask: a"),
        ("trusts b", "1 a b", "from a, vouched by b"),
        ("--trust b", "1 a b", "from a, accepts b, vouched by b"),
        ("trusts b, revoked b", "1 a b", "ask: a"),
        ("trusts a, revoked a", "1 a", "revoked"),
        ("--trust a, revoked a", "1 a", "revoked"),
        ("trusts b, revoked a", "1 a b", "revoked"),
        ("trusts a, revoked it", "1 a", "revoked"),
        ("--allow unsigned, revoked it", "1 -", "revoked"),
    ];
    for (facts, offered, expected) in cases {
        assert_eq!(verdict(facts, "", offered), expected, "{facts}: {offered}");
    }
}

#[test]
fn a_release_in_place_of_another() {
    let cases = [
        ("trusts a", "2 a", "3 a", "from a"),
        ("trusts a", "2 a", "1 a", "downgrade"),
        ("trusts a, --allow downgrade", "2 a", "1 a", "from a"),
        ("trusts a, --allow key-change", "2 a", "1 a", "downgrade"),
        // An unsigned pack is accepted by its exact files.
        ("", "2 -", "2 -", "from nobody"),
        ("", "2 -", "3 -", "ask: unsigned"),
        ("--allow unsigned", "2 -", "3 - elsewhere", "source-changed"),
        ("--allow source-change", "2 -", "3 - elsewhere", "ask: unsigned"),
        ("--allow source-change, --allow unsigned", "2 -", "1 - elsewhere", "from nobody"),
        ("trusts a", "2 -", "3 a", "from a, inherits from nobody"),
        ("", "2 -", "3 a", "ask: a"),
        ("trusts a", "2 -", "3 a elsewhere", "source-changed"),
        ("trusts a, --allow unsigned", "2 a", "3 -", "signature-vanished"),
        ("--allow signature-loss", "2 a", "3 -", "ask: unsigned"),
        ("--allow signature-loss, --allow unsigned", "2 a", "3 -", "from nobody"),
        ("trusts a, trusts b", "2 a", "3 b", "key-changed"),
        ("trusts a, --allow key-change", "2 a", "3 b", "ask: b"),
        ("trusts b, --allow key-change", "2 a", "1 b", "from b"),
        // Only a hand-over that the old key has signed passes the name on.
        ("trusts a", "2 a", "3 b a >b", "from b, accepts b, inherits from a"),
        ("trusts a", "2 a", "3 b >b", "key-changed"),
        ("trusts a", "2 a", "3 b a", "from a"),
        ("trusts a", "2 a", "3 c a >b", "from a"),
        ("trusts a, trusts b", "2 a", "3 b a", "from b"),
        ("trusts a, revoked a", "2 a", "3 b a >b", "key-changed"),
        ("trusts a", "2 a", "1 b a >b", "downgrade"),
    ];
    for (facts, in_use, offered, expected) in cases {
        assert_eq!(verdict(facts, in_use, offered), expected, "{facts}: {in_use} to {offered}");
    }
}
