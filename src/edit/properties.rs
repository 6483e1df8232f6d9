//! Removal is exact, for random files and random orders of edits.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};
use serde_json::json;

use super::{Document, Edit, Marks, Syntax};

fn gap() -> impl Strategy<Value = String> {
    let pieces =
        vec!["", " ", "\n", "\r\n", "\n\t", "\n  ", "\n\n", " /* a, b */", " // c, }\n", "\r\n  // \"x\": 1,\r\n"];
    prop::collection::vec(select(pieces), 0..3).prop_map(|pieces| pieces.concat())
}

/// An object or list of `items`, with any gaps and maybe a trailing comma.
fn container(brackets: [char; 2], items: impl Strategy<Value = Vec<String>>) -> impl Strategy<Value = String> {
    (items, prop::collection::vec((gap(), gap()), 4), any::<bool>(), gap()).prop_map(
        move |(items, gaps, comma, end)| {
            let spaced: Vec<_> =
                items.iter().zip(gaps).map(|(item, (before, after))| format!("{before}{item}{after}")).collect();
            let comma = if comma && !items.is_empty() { "," } else { "" };
            format!("{}{}{comma}{end}{}", brackets[0], spaced.join(","), brackets[1])
        },
    )
}

fn json_file() -> impl Strategy<Value = String> {
    let some_of = |items: &[&str]| {
        prop::sample::subsequence(items.iter().map(|item| (*item).to_owned()).collect::<Vec<_>>(), 0..=items.len())
    };
    let servers = container(['{', '}'], some_of(&[r#""mine": {"url": "http://x/*y*/"}"#, r#""é" : [1, 2.50]"#]));
    let list = container(['[', ']'], some_of(&["1", r#"{"a": "//"}"#]));
    let members =
        (prop::option::of(servers), prop::option::of(list), any::<bool>()).prop_map(|(servers, list, theme)| {
            let members = [
                servers.map(|text| format!(r#""servers": {text}"#)),
                list.map(|text| format!(r#""list":{text}"#)),
                theme.then(|| r#""theme": "dark""#.into()),
            ];
            members.into_iter().flatten().collect()
        });
    (gap(), prop::option::weighted(0.9, container(['{', '}'], members)), gap())
        .prop_map(|(before, root, after)| format!("{before}{}{after}", root.unwrap_or_default()))
}

fn toml_file() -> impl Strategy<Value = String> {
    let servers = select(vec![
        "",
        "servers = {}\n",
        "servers = { mine = { url = 'x' } } # inline\n",
        "servers.mine.url = 'x'\n",
        "[servers]\n",
        "[servers.mine]\r\n\ttimeout = 30 # slow\r\n",
        "[\"servers\" . mine]\ntext = '''\n[servers.a]\n'''\n",
        "deep = { }\n",
    ]);
    let tails = select(vec!["", "\n", "\r\n\r\n", "# end", "[other]\nwhen = 1979-05-27\n", "[[jobs]]\nid = 1"]);
    (select(vec!["", "# top\n", "model = \"x\"\r\n"]), servers, tails)
        .prop_map(|parts| [parts.0, parts.1, parts.2].concat())
}

/// Adds and removes entries as `toggles` says, each time from the saved bytes, then removes the rest.
fn round_trip(original: Option<&str>, syntax: Syntax, toggles: &[usize]) -> Option<String> {
    let keys = |keys: &[&str]| keys.iter().map(|key| (*key).to_owned()).collect::<Vec<_>>();
    let value = json!({ "command": "/a \"b\"\\\u{7f}", "args": ["mcp", "x"], "env": { "A B": "1" } });
    let member = |path: &[&str]| {
        (
            Edit::Insert { keys: keys(path), value: value.clone() },
            Edit::Remove { keys: keys(path), value: value.clone() },
        )
    };
    let element = |path: &[&str], text: &str| {
        (Edit::Append { keys: keys(path), value: text.into() }, Edit::Withdraw { keys: keys(path), value: text.into() })
    };
    let mut entries =
        vec![member(&["servers", "a"]), member(&["servers", "b.c"]), member(&["deep", "/p q", "servers", "a"])];
    match syntax {
        Syntax::Lines => entries = vec![element(&[], "/a"), element(&[], "/b"), element(&[], "# c")],
        Syntax::Toml => {}
        _ => entries.extend([element(&["list"], "one"), element(&["list"], "two")]),
    }
    let (mut bytes, mut marks) = (original.map(|text| text.as_bytes().to_vec()), Marks::default());
    let mut present = vec![false; entries.len()];
    let toggles = toggles.iter().map(|index| (index % entries.len(), false));
    for (index, only_remove) in toggles.chain((0..entries.len()).map(|index| (index, true))) {
        present[index] = !present[index] && !only_remove;
        let edit = if present[index] { &entries[index].0 } else { &entries[index].1 };
        let mut document = Document::parse(bytes.as_deref(), syntax, marks).unwrap();
        document.apply(std::slice::from_ref(edit), &json!({})).unwrap();
        if let (Edit::Insert { keys, .. }, true) = (edit, present[index]) {
            assert_eq!(document.get(keys), Some(&value));
            let update = Edit::Update {
                keys: keys.clone(),
                value: json!({ "args": ["new"], "url": index }),
                dropped: vec!["env".into()],
            };
            let back = Edit::Update { keys: keys.clone(), value: value.clone(), dropped: vec!["url".into()] };
            document.apply(&[update, back], &json!({})).unwrap();
        }
        (bytes, marks) = (document.to_bytes(), document.marks);
    }
    bytes.map(|bytes| String::from_utf8(bytes).unwrap())
}

proptest! {
    #![proptest_config(Config { cases: 400, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() })]

    #[test]
    fn json_comes_back(text in json_file(), bom in select(vec!["", "\u{feff}"]), toggles in prop::collection::vec(0..15usize, 1..8)) {
        let text = format!("{bom}{text}");
        prop_assert_eq!(round_trip(Some(&text), Syntax::Jsonc, &toggles), Some(text));
    }

    #[test]
    fn toml_comes_back(text in toml_file(), bom in select(vec!["", "\u{feff}"]), toggles in prop::collection::vec(0..15usize, 1..8)) {
        let text = format!("{bom}{text}");
        prop_assert_eq!(round_trip(Some(&text), Syntax::Toml, &toggles), Some(text));
    }

    #[test]
    fn lines_come_back(text in "(x|\n|\r\n){0,5}", toggles in prop::collection::vec(0..15usize, 1..8)) {
        prop_assert_eq!(round_trip(Some(&text), Syntax::Lines, &toggles), Some(text));
    }
}

#[test]
fn a_file_that_we_created_goes_with_its_last_entry() {
    for syntax in [Syntax::Json, Syntax::Toml, Syntax::Lines] {
        assert_eq!(round_trip(None, syntax, &[0, 1, 2, 0]), None);
    }
}
