//! Which rows of a list match what has been typed, and in which order.

use crate::text;

/// A row that matches.
#[derive(Debug, PartialEq)]
pub struct Match {
    pub position: usize,
    /// The description on one line. It starts near the matching word, so that cutting the row does not hide that.
    pub description: String,
}

/// How many words of a description are shown before the one that matches.
const WORDS_BEFORE: usize = 2;

/// The `rows` that have each typed word in their name, or at the start of a word of their description.
///
/// Case does not count. An exact name comes first, then other matches of the name, then those of the description.
pub fn matches(rows: &[(&str, &str)], typed: &str) -> Vec<Match> {
    let typed = typed.to_lowercase();
    let wanted: Vec<_> = typed.split_whitespace().collect();
    let ranked = rows.iter().enumerate().filter_map(|(position, (name, description))| {
        let (name, words) = (name.to_lowercase(), description.split_whitespace().collect::<Vec<_>>());
        let not_in_name = wanted.iter().filter(|word| !name.contains(**word));
        let places = not_in_name.map(|wanted| words.iter().position(|word| begins_a_part(word, wanted)));
        let places: Vec<_> = places.collect::<Option<_>>()?;
        let skipped = places.iter().min().map_or(0, |first| first.saturating_sub(WORDS_BEFORE));
        let description = format!("{}{}", if skipped > 0 { "…" } else { "" }, text::join(&words[skipped..], " "));
        let is_prefix = wanted.first().is_none_or(|first| name.starts_with(first));
        Some(((name != wanted.join("-"), places.len(), !is_prefix), Match { position, description }))
    });
    let mut ranked: Vec<_> = ranked.collect();
    ranked.sort_by_key(|(rank, _)| *rank);
    ranked.into_iter().map(|(_, found)| found).collect()
}

/// Whether `wanted` begins `word`, or a part of it that follows punctuation.
fn begins_a_part(word: &str, wanted: &str) -> bool {
    let word = word.to_lowercase();
    word.match_indices(wanted).any(|(at, _)| !word[..at].ends_with(char::is_alphanumeric))
}

#[cfg(test)]
mod tests {
    use super::*;

    const ROWS: [(&str, &str); 5] = [
        ("design", "Digital goods in teams"),
        ("commits", "Writes messages.\nIt works with any (Git) host"),
        ("legit", ""),
        ("github", "Issues and reviews"),
        ("git", "Branches"),
    ];

    #[test]
    fn names_come_before_descriptions_and_scattered_letters_match_nothing() {
        let cases: [(&str, &[usize]); 5] =
            [("", &[0, 1, 2, 3, 4]), ("GIT", &[4, 3, 2, 1]), ("review git", &[3]), ("gthb", &[]), ("view", &[])];
        for (typed, expected) in cases {
            assert_eq!(
                matches(&ROWS, typed).iter().map(|found| found.position).collect::<Vec<_>>(),
                expected,
                "{typed}"
            );
        }
    }

    #[test]
    fn a_description_is_shown_from_near_its_match() {
        assert_eq!(matches(&ROWS, "host"), [Match { position: 1, description: "…any (Git) host".into() }]);
    }
}
