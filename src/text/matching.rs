//! Matching what a person typed against known names.

use super::phrases::shorten;

/// `str::contains` for whole files. That one is many times slower in a build that is optimised for size.
pub fn has(text: &str, part: &str) -> bool {
    memchr::memmem::find(text.as_bytes(), part.as_bytes()).is_some()
}

/// The candidate that `word` is most likely a misspelling of.
pub fn nearest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    nearest_of(word, &mut candidates.into_iter())
}

fn nearest_of<'a>(word: &str, candidates: &mut dyn Iterator<Item = &'a str>) -> Option<&'a str> {
    let word = shorten(word, 64).to_lowercase();
    let scored = candidates.map(|candidate| (strsim::jaro_winkler(&word, candidate), candidate));
    scored.filter(|(score, _)| *score > 0.75).max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, candidate)| candidate)
}

/// Whether `name` matches a pattern such as `acme-*`. One that cannot be read matches only itself.
pub fn is_like(name: &str, pattern: &str) -> bool {
    // Most patterns are plain names, and compiling one takes far longer than all else that is done with it.
    let is_plain = !pattern.contains(['*', '?', '[', '{', '\\']);
    name == pattern
        || (!is_plain && globset::Glob::new(pattern).is_ok_and(|glob| glob.compile_matcher().is_match(name)))
}
