//! Removal is exact, for random files and random orders of edits.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};
use serde_json::json;

use super::excerpt::Excerpt;
use super::outline::Outline;
use super::{Document, Edit, Edited, Scaffolding, Syntax};

/// The sizes from which JSON is outlined, as a large file is.
const ALWAYS: usize = 0;
const NEVER: usize = usize::MAX;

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

fn saved(text: Option<&str>) -> Edited {
    Edited { bytes: text.map(Into::into), scaffolding: Scaffolding::default() }
}

fn parse(file: &Edited, syntax: Syntax, outline_from: usize) -> Document {
    Document::parse_outlining_from(outline_from, file.bytes.clone(), syntax).unwrap()
}

fn edited(file: Edited, syntax: Syntax, outline_from: usize, edits: &[Edit]) -> Edited {
    parse(&file, syntax, outline_from).apply(edits, &json!({}), file.scaffolding).unwrap()
}

fn keys(keys: &[&str]) -> Vec<String> {
    keys.iter().map(|key| (*key).to_owned()).collect()
}

/// Adds and removes entries as `toggles` says, each time from the saved bytes, then removes the rest.
fn round_trip(original: Option<&str>, syntax: Syntax, outline_from: usize, toggles: &[usize]) -> Option<String> {
    let value = json!({ "command": "/a \"b\"\\\u{7f}", "args": ["mcp", "x"], "env": { "A B": "1" } });
    let member = |path: &[&str]| {
        (
            Edit::Insert { keys: keys(path), value: value.clone() },
            Edit::Remove { keys: keys(path), value: value.clone() },
        )
    };
    let element = |path: &[&str], text: &str| {
        (
            Edit::AppendElement { keys: keys(path), value: text.into() },
            Edit::RemoveElement { keys: keys(path), value: text.into() },
        )
    };
    let mut entries =
        vec![member(&["servers", "a"]), member(&["servers", "b.c"]), member(&["deep", "/p q", "servers", "a"])];
    match syntax {
        Syntax::Lines => entries = vec![element(&[], "/a"), element(&[], "/b"), element(&[], "# c")],
        Syntax::Toml => {}
        _ => entries.extend([element(&["list"], "one"), element(&["list"], "two")]),
    }
    let mut file = saved(original);
    let mut present = vec![false; entries.len()];
    let toggles = toggles.iter().map(|index| (index % entries.len(), false));
    for (index, only_remove) in toggles.chain((0..entries.len()).map(|index| (index, true))) {
        present[index] = !present[index] && !only_remove;
        let edit = if present[index] { &entries[index].0 } else { &entries[index].1 };
        file = edited(file, syntax, outline_from, std::slice::from_ref(edit));
        if let (Edit::Insert { keys, .. }, true) = (edit, present[index]) {
            assert_eq!(parse(&file, syntax, outline_from).get(keys), Some(&value));
            let update = Edit::Update {
                keys: keys.clone(),
                value: json!({ "args": ["new"], "url": index }),
                dropped: vec!["env".into()],
            };
            let back = Edit::Update { keys: keys.clone(), value: value.clone(), dropped: vec!["url".into()] };
            file = edited(file, syntax, outline_from, &[update, back]);
        }
    }
    file.bytes.map(|bytes| String::from_utf8(bytes).unwrap())
}

proptest! {
    #![proptest_config(Config { cases: 400, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() })]

    #[test]
    fn json_comes_back(text in json_file(), bom in select(vec!["", "\u{feff}"]), toggles in prop::collection::vec(0..15usize, 1..8)) {
        let text = format!("{bom}{text}");
        prop_assert_eq!(round_trip(Some(&text), Syntax::Jsonc, NEVER, &toggles), Some(text.clone()));
        prop_assert_eq!(round_trip(Some(&text), Syntax::Jsonc, ALWAYS, &toggles), Some(text));
    }

    #[test]
    fn an_outline_reads_what_the_full_parser_reads(text in json_file(), syntax in select(vec![Syntax::Json, Syntax::Jsonc])) {
        let read = |outline_from| {
            Document::parse_outlining_from(outline_from, Some(text.clone().into()), syntax).map(|document| {
                let paths = [&["servers"][..], &["servers", "é"], &["list"], &["theme", "x"]];
                (paths.map(|path| document.get(&keys(path)).cloned()), document.first_comment())
            })
        };
        prop_assert_eq!(read(ALWAYS), read(NEVER));
    }

    #[test]
    fn a_batch_of_lines_is_the_same_as_one_at_a_time(text in "([abc]\r?\n){0,5}[abc]?", picks in prop::collection::vec((any::<bool>(), "[abcd]"), 1..8)) {
        let edit = |(adds, line): &(bool, String)| match adds {
            true => Edit::AppendElement { keys: Vec::new(), value: json!(line) },
            false => Edit::RemoveElement { keys: Vec::new(), value: json!(line) },
        };
        let edits: Vec<_> = picks.iter().map(edit).collect();
        let in_batches = |size| edits.chunks(size).fold(saved(Some(&text)), |file, batch| edited(file, Syntax::Lines, NEVER, batch));
        prop_assert_eq!(in_batches(edits.len()).bytes, in_batches(1).bytes);
    }

    #[test]
    fn toml_comes_back(text in toml_file(), bom in select(vec!["", "\u{feff}"]), toggles in prop::collection::vec(0..15usize, 1..8)) {
        let text = format!("{bom}{text}");
        prop_assert_eq!(round_trip(Some(&text), Syntax::Toml, NEVER, &toggles), Some(text));
    }

    #[test]
    fn lines_come_back(text in "(x|\n|\r\n){0,5}", toggles in prop::collection::vec(0..15usize, 1..8)) {
        prop_assert_eq!(round_trip(Some(&text), Syntax::Lines, NEVER, &toggles), Some(text));
    }
}

#[test]
fn a_file_that_we_created_goes_with_its_last_entry() {
    for syntax in [Syntax::Json, Syntax::Toml, Syntax::Lines] {
        assert_eq!(round_trip(None, syntax, NEVER, &[0, 1, 2, 0]), None);
        assert_eq!(round_trip(None, syntax, ALWAYS, &[0, 1, 2, 0]), None);
    }
}

#[test]
fn an_excerpt_holds_only_the_way_to_the_edit() {
    let text = r#"{"a": 1, "b": [2], /* c */ "p": {"x": {"h": 3}, "y": {"s": {"k": 4}, "h": 5}}, "z": 6,}"#;
    let edits = [Edit::Insert { keys: keys(&["p", "y", "s"]), value: json!(1) }];
    let excerpt = Excerpt::new(text, Outline::of(text, true).unwrap().spans_untouched_by(text, &edits));
    assert_eq!(
        excerpt.text().replace(r"\u0000", "#"),
        r##"{"#0":0, /* c */ "p": {"#1":0, "y": {"s": {"k": 4}, "#2":0}}, "#3":0,}"##
    );
    assert_eq!(excerpt.restore(&excerpt.text()).as_deref(), Some(text));
    assert_eq!(excerpt.restore(&excerpt.text().repeat(2)), None);
}

#[test]
fn a_large_file_is_refused_at_the_same_line_as_a_small_one() {
    let edits = [Edit::Insert { keys: keys(&["servers", "a"]), value: json!(1) }];
    for (ending, line) in [
        ("\"servers\": {},\n\"b\": 1,\n\"servers\": {}}", 7),
        ("\"servers\": 1}", 5),
        ("\"b\": [1\n2]}", 5),
        ("\"b\": [,]}", 5),
        ("\"b\": 1,\n}", 5),
        ("\"b\": 1}\n}", 6),
    ] {
        let text = format!("{{\n\"history\": [\n1\n],\n{ending}");
        let fault = |outline_from| {
            let document = Document::parse_outlining_from(outline_from, Some(text.clone().into()), Syntax::Json)?;
            document.apply(&edits, &json!({}), Scaffolding::default()).map(drop)
        };
        assert_eq!(fault(ALWAYS), fault(NEVER));
        assert_eq!(fault(ALWAYS).unwrap_err().line, line, "{text}");
    }
}
