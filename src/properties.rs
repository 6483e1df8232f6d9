//! What must hold of each of our parsers, for any bytes. The seeded tests below and `fuzz/run` both call these.

#![expect(clippy::unwrap_used, reason = "a panic is how a property fails")]

use std::path::Path;
use std::sync::LazyLock;

use serde_json::Value;

use crate::adapters::{Call, Decision, Dialect, Reply};
use crate::bundle::{RelPath, Sum};
use crate::manifest::front_matter::Document;
use crate::manifest::{self, HookEvent, Problems};
use crate::reflex::{self, Folders, ParsedCall, Rule, RuleFile};
use crate::source::Source;
use crate::sys::Env;
use crate::text;

type Property = fn(&[u8]);

/// Each has a folder of seeds under `fuzz/seeds`.
pub const ALL: [(&str, Property); 8] = [
    ("sum", sum),
    ("source", source),
    ("front_matter", front_matter),
    ("manifest", manifest),
    ("rules", rules),
    ("shell", shell),
    ("payload", payload),
    ("sse", sse),
];

/// What is read can be written, and reads back the same. No path leads out of the pack.
fn sum(bytes: &[u8]) {
    let Ok(sum) = Sum::parse(bytes) else { return };
    assert_eq!(Sum::parse(sum.render().as_bytes()).unwrap(), sum);
    assert!(sum.files.keys().all(|path| !RelPath::escapes(path)));
}

/// A source is recorded as text, so that text must mean the same place. Nothing in it can pass for a flag of git's.
fn source(bytes: &[u8]) {
    let Some(Ok(source)) = Source::remote(String::from_utf8_lossy(bytes).trim()) else { return };
    let recorded = source.to_string();
    assert_eq!(Source::recorded(&recorded).unwrap().identity(), source.identity(), "{recorded}");
    if let Source::Git(spec) = source {
        assert!(!spec.url.starts_with('-') && !spec.reference.is_some_and(|name| name.starts_with('-')));
        assert!(!RelPath::escapes(&spec.folder));
    }
}

/// However it was written, what we write of it is strict YAML with the same texts and body.
fn front_matter(bytes: &[u8]) {
    let document = Document::parse(&String::from_utf8_lossy(bytes));
    let again = Document::parse(&document.render());
    if !document.fields.is_empty() {
        assert_eq!((&again.fault, &again.body), (&None, &document.body));
        for (key, value) in document.fields.iter().filter(|(_, value)| value.is_string()) {
            assert_eq!(again.fields.get(key), Some(value));
        }
    }
}

/// A manifest that is refused has a problem with a line that exists.
fn manifest(bytes: &[u8]) {
    let (text, mut problems) = (String::from_utf8_lossy(bytes), Problems::default());
    match manifest::read(&text, &mut problems) {
        Some((read, lines)) => _ = manifest::check(&read, &lines, &mut problems),
        None => assert!(!problems.0.is_empty()),
    }
    assert!(problems.0.iter().all(|problem| (1..=text::line_at(&*text, text.len())).contains(&problem.line)));
}

fn judge(rules: &[Rule], call: &Call) -> Vec<Result<bool, String>> {
    let folders = Folders::imaginary();
    let parsed = ParsedCall::new(call, &folders);
    rules.iter().map(|rule| reflex::judge(rule, &parsed).map(|found| found.is_some())).collect()
}

fn rules_in(bytes: &[u8]) -> Vec<Rule> {
    let file = crate::state::read_toml::<RuleFile>("rules.toml", bytes);
    file.into_iter().flat_map(|(file, _)| file.rules).map(toml::Spanned::into_inner).collect()
}

/// The dispatcher reads rules back from JSON, and must judge as the file would.
fn rules(bytes: &[u8]) {
    let rules = rules_in(bytes);
    let stored: Vec<Rule> = serde_json::from_value(serde_json::to_value(&rules).unwrap()).unwrap();
    for call in rules.iter().flat_map(|rule| &rule.examples.matches).map(|example| example.call()) {
        assert_eq!(judge(&stored, &call), judge(&rules, &call));
    }
}

/// No text after a forbidden command lets it pass: it is matched, or the line cannot be judged and so is asked about.
fn shell(bytes: &[u8]) {
    static RULES: LazyLock<Vec<Rule>> =
        LazyLock::new(|| rules_in(include_bytes!("../bundles/guardrails/rules/safety.toml")));
    let line = format!("git push --force\n{}", String::from_utf8_lossy(bytes));
    let verdicts = judge(&RULES, &Call::new("Bash", serde_json::json!({ "command": line })));
    assert!(verdicts.iter().any(|verdict| *verdict != Ok(false)));
}

/// Every dialect reads any payload, and a denial always reaches its answer.
fn payload(bytes: &[u8]) {
    use Dialect::{Claude, Codex, Copilot, Cursor, Gemini, OpenCode};
    let (payload, env) = (serde_json::from_slice(bytes).unwrap_or(Value::Null), Env::bare(Path::new("/nowhere")));
    for dialect in [Claude, Codex, Gemini, Copilot, Cursor, OpenCode] {
        for event in [HookEvent::SessionStart, HookEvent::UserPromptSubmit, HookEvent::PostToolUse, HookEvent::Stop] {
            dialect.read(event, &payload, &env, &["a_server"]);
        }
        assert!(dialect.read(HookEvent::PreToolUse, &payload, &env, &["a_server"]).cwd.is_absolute());
        let answer =
            dialect.answer(HookEvent::PreToolUse, &payload, &Reply::decided(Decision::Deny, "the reason".into()));
        assert!(answer.unwrap().to_string().contains("the reason"));
    }
}

/// The events are the same however the stream is cut.
fn sse(bytes: &[u8]) {
    let events = |size: usize| {
        let mut parser = crate::mcp::SseParser::default();
        bytes.chunks(size).for_each(|chunk| parser.feed(chunk));
        (parser.ready, parser.last_id, parser.retry)
    };
    assert!([1, 2, 7].into_iter().all(|size| events(size) == events(usize::MAX)));
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::sample::{Index, select};
    use proptest::test_runner::{Config, RngSeed, TestRunner};

    const PIECES: [&str; 30] = [
        "\n", "\r\n", "\r", " ", "\t", "\0", "\u{feff}", "é", "\u{202e}", "\"", "'", "\\", "#", ":", "/", "..", "-",
        "@", "%", "*", "[", "]", "{", "}", "$(", "`", "|", "&", "---\n", "null",
    ];

    /// A seed with a few stretches replaced, by awkward text, by a part of itself, or by any byte.
    fn mutated(seeds: Vec<Vec<u8>>) -> impl Strategy<Value = Vec<u8>> {
        let edit = (any::<(Index, Index, u8)>(), 0..6_usize, select(&PIECES[..]), 0..4);
        (select(seeds), prop::collection::vec(edit, 0..5)).prop_map(|(mut bytes, edits)| {
            for ((at, from, byte), length, piece, kind) in edits {
                let (at, from) = (at.index(bytes.len() + 1), from.index(bytes.len() + 1));
                let new = match kind {
                    0 => vec![byte],
                    1 => bytes[from..].iter().take(usize::from(byte % 32)).copied().collect(),
                    _ => piece.into(),
                };
                bytes.splice(at..(at + length).min(bytes.len()), new);
            }
            bytes
        })
    }

    #[test]
    fn each_parser_keeps_its_property_on_its_seeds_and_their_mutations() {
        for (name, property) in super::ALL {
            let folder = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("fuzz/seeds").join(name);
            let mut seeds: Vec<_> =
                folder.read_dir().unwrap().map(|file| std::fs::read(file.unwrap().path()).unwrap()).collect();
            seeds.sort();
            seeds.iter().for_each(|seed| property(seed));
            let config = Config {
                cases: 1000,
                max_shrink_iters: 0,
                rng_seed: RngSeed::Fixed(7),
                failure_persistence: None,
                ..Config::default()
            };
            let run = TestRunner::new(config).run(&mutated(seeds), |bytes| {
                property(&bytes);
                Ok(())
            });
            if let Err(proptest::test_runner::TestError::Fail(why, bytes)) = &run {
                panic!("{name}, on \"{}\": {why}", bytes.escape_ascii());
            }
            run.unwrap();
        }
    }
}
