//! Looking for whole words and phrases in prose, code and paths.

/// A text as lower-case words, each between spaces, so that a phrase can be looked for whole.
pub struct Phrases(String);

impl Phrases {
    /// Splits `text` at punctuation and at camel-case humps. Apostrophes are dropped.
    pub fn of(text: &str) -> Self {
        let (mut spaced, mut previous) = (String::from(" "), ' ');
        for character in text.chars().filter(|character| !matches!(character, '\'' | '’')) {
            let is_letter = character.is_alphanumeric();
            if (!is_letter || character.is_uppercase() && previous.is_lowercase()) && !spaced.ends_with(' ') {
                spaced.push(' ');
            }
            spaced.extend(character.to_lowercase().filter(|_| is_letter));
            previous = character;
        }
        Self(spaced + " ")
    }

    /// The first phrase of the comma-separated `list` that is here, in the singular or the plural.
    pub fn find<'l>(&self, list: &'l str) -> Option<&'l str> {
        list.split(", ").find(|phrase| ["", "s"].iter().any(|end| self.0.contains(&format!(" {phrase}{end} "))))
    }

    pub fn has(&self, list: &str) -> bool {
        self.find(list).is_some()
    }

    pub fn starts_with(&self, list: &str) -> bool {
        list.split(", ").any(|phrase| self.0.starts_with(&format!(" {phrase} ")))
    }

    /// Takes out each of `phrases`, also where it is only the start of a word.
    #[must_use]
    pub fn without(self, phrases: impl IntoIterator<Item = String>) -> Self {
        Self(phrases.into_iter().fold(self.0, |text, phrase| text.replace(&format!(" {phrase}"), " ")))
    }
}
