//! Finding the answer in a message, among prose, fences and other snippets of JSON.

use serde_json::Value;

use super::{Answer, schema};
use crate::sys::json;
use crate::text;

const MAX_BYTES: usize = 256 << 10;

/// An object, or its fault, with the text after it.
type Found<'a> = (Result<Value, String>, &'a str);

/// The objects of a message that may be its answer.
struct Candidates {
    /// Each object, or its fault, in the message's order.
    all: Vec<Result<Value, String>>,
    /// Whether a key of the answer also comes after the last of them.
    is_followed: bool,
}

/// The last object in `message` that is meant as an `A`. `None` if there is none, and an error if it cannot be used.
///
/// An earlier object never takes the place of a faulty last one: a model may have shown it as an example.
pub fn answer<A: Answer>(message: &str) -> Option<Result<A, String>> {
    if message.len() > MAX_BYTES {
        return Some(Err(format!("it is longer than {MAX_BYTES} bytes")));
    }
    let Candidates { mut all, is_followed } = candidates(message, &schema::of::<A>());
    let read = |found: Result<Value, String>| {
        serde_json::from_value::<A>(found?).map_err(|error| text::shorten(&error.to_string(), 300).into_owned())
    };
    let last = read(all.pop()?);
    let is_contradicted = is_followed || all.into_iter().flat_map(read).any(|it| it.is_objection());
    if is_contradicted && last.as_ref().is_ok_and(|last| !last.is_objection()) {
        return Some(Err("it holds two answers that disagree".into()));
    }
    Some(last)
}

/// The objects in `message` that have a key of `schema`. If some have all that it requires, the rest are left out.
fn candidates(message: &str, schema: &Value) -> Candidates {
    let names = |key: &str| -> Vec<&str> {
        let listed = schema[key].as_array().into_iter().flatten().filter_map(Value::as_str);
        listed.chain(schema[key].as_object().into_iter().flatten().map(|(name, _)| &**name)).collect()
    };
    let (required, known) = (names("required"), names("properties"));
    let mut meant = objects(message, &known);
    let is_whole = |(found, _): &Found<'_>| {
        found.as_ref().map_or(true, |object| required.iter().all(|name| object.get(name).is_some()))
    };
    if meant.iter().any(is_whole) {
        meant.retain(is_whole);
    }
    let is_followed =
        known.iter().any(|key| meant.last().is_some_and(|(_, after)| after.contains(&format!("\"{key}\":"))));
    // Models write `null` for a field that they could have left out.
    Candidates { all: meant.into_iter().map(|(found, _)| found.map(json::without_nulls)).collect(), is_followed }
}

/// The outermost objects that have one of the `keys`, and the fault of each broken one that starts with such a key.
fn objects<'a>(mut rest: &'a str, keys: &[&str]) -> Vec<Found<'a>> {
    let mut found = Vec::new();
    while let Some(start) = rest.find('{') {
        rest = &rest[start..];
        let mut values = serde_json::Deserializer::from_str(rest).into_iter::<Value>();
        match values.next() {
            Some(Ok(object)) => {
                rest = &rest[values.byte_offset()..];
                found.extend(keys.iter().any(|key| object.get(key).is_some()).then_some((Ok(object), rest)));
            }
            broken => {
                rest = &rest[1..];
                let first_key = rest.trim_start().trim_start_matches(['"', '\'']);
                if let Some(Err(error)) = broken.filter(|_| keys.iter().any(|key| first_key.starts_with(key))) {
                    found.push((Err(format!("its JSON is broken: {error}")), rest));
                }
            }
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::crew::answers::Review;

    #[test]
    fn the_answer_is_found_wherever_it_stands() {
        let fault = r#"{"findings": [{"severity": "P1", "problem": "A stray } and ```", "fix": null}]}"#;
        for (message, expected) in [
            ("\u{feff}PASS", Some(Ok(0))),
            ("Looks good to me! PASS", Some(Ok(0))),
            ("PASS\n\nTell me if you need more {or less}.", Some(Ok(0))),
            ("```\r\nFAULT\r\n```", Some(Ok(1))),
            ("```JSON\nFAULT\n```", Some(Ok(1))),
            ("It reads ```json\n{\"port\": 80}\n``` in fn a() { b }.\n```json\nFAULT\n```", Some(Ok(1))),
            ("FAULT, and not {\"escalate\": \"x\"}", Some(Ok(1))),
            ("Were it fine I would say PASS. But: FAULT", Some(Ok(1))),
            ("FAULT Once that is fixed: PASS", Some(Err("it holds two answers"))),
            ("Not PASS but {\"findings\": [{\"severity\": \"P1\",}]}", Some(Err("its JSON is broken"))),
            ("Not PASS but {\"findings\": [{\"severity\": \"P9\"}]}", Some(Err("unknown variant"))),
            ("{\"escalate\": null}", Some(Err("missing field"))),
            ("Not PASS but {\"verdict\": 1, \"findings\": [1,]}", Some(Err("it holds two answers"))),
            ("PASS And {\"escalate\": \"it drops a table\"}", Some(Err("it holds two answers"))),
            ("It is fine. {}", None),
        ] {
            let found = answer::<Review>(&message.replace("PASS", r#"{"findings": []}"#).replace("FAULT", fault));
            let found = found.map(|found| found.map(|review| review.findings.len()));
            match (&found, expected) {
                (Some(Err(why)), Some(Err(start))) => assert!(why.starts_with(start), "{message}: {why}"),
                _ => assert_eq!(found, expected.map(|it| it.map_err(str::to_owned)), "{message}"),
            }
        }
    }
}
