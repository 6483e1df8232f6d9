//! `find`: what it finds, and the commands that it runs on that.

use super::value::{UNKNOWN, Value};

/// The endings of the tests that pick among files, such as `-iname` and `-mtime`.
const PICKING_TESTS: [&str; 8] = ["name", "path", "regex", "time", "min", "newer", "empty", "size"];

fn picks_files(arguments: &[Value]) -> bool {
    let is_test = |word: &str| word.starts_with('-') && PICKING_TESTS.iter().any(|test| word.ends_with(test));
    arguments.iter().any(|word| is_test(&word.text))
}

/// The paths that it finds: its folders themselves, unless a test picks among their files.
pub fn paths(arguments: &[Value]) -> Vec<Value> {
    let words = || arguments.iter().map(|word| word.text.as_str());
    let mut roots: Vec<_> = words().take_while(|word| !word.starts_with(['-', '(', '!'])).collect();
    if roots.is_empty() {
        roots.push(".");
    }
    let ending = match words().skip_while(|word| *word != "-name").nth(1) {
        _ if !picks_files(arguments) => String::new(),
        None | Some("*") => format!("/{UNKNOWN}"),
        Some(name) => format!("/{name}"),
    };
    roots.iter().map(|root| Value::of(format!("{root}{ending}"))).collect()
}

/// The commands that `-delete` and `-exec` come to, each made only when it is asked for.
pub fn commands<'a>(arguments: &'a [Value], paths: &'a [Value]) -> impl Iterator<Item = Vec<Value>> + 'a {
    let is_picking = picks_files(arguments);
    let delete = arguments.iter().any(|word| word.text == "-delete").then(|| {
        let remove = [Value::of("rm"), Value::of(if is_picking { "-f" } else { "-r" })];
        [remove.as_slice(), paths].concat()
    });
    let starts = (0..arguments.len()).filter(|at| ["-exec", "-execdir", "-ok"].contains(&&*arguments[*at].text));
    let executed = starts.map(move |start| {
        let written = arguments[start + 1..].iter().take_while(|word| word.text != ";" && word.text != "+");
        let mut words: Vec<_> =
            written.flat_map(|word| if word.text == "{}" { paths.to_vec() } else { vec![word.clone()] }).collect();
        // Removing every file, one by one, is a recursive delete.
        if !is_picking && words.first().is_some_and(|program| program.text == "rm") {
            words.insert(1, Value::of("-r"));
        }
        words
    });
    delete.into_iter().chain(executed)
}
