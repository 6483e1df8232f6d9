//! Enums whose variants are words that users type and read.

use strum::VariantArray;

/// An enum with one word for each variant. Derive strum's `VariantArray` and `IntoStaticStr` to get it.
pub trait Word: Copy + VariantArray + Into<&'static str> {
    fn word(self) -> &'static str {
        self.into()
    }

    fn from_word(typed: &str) -> Option<Self> {
        Self::VARIANTS.iter().copied().find(|variant| variant.word() == typed)
    }

    /// Every variant's word, in the order of declaration.
    fn words() -> Vec<&'static str> {
        Self::VARIANTS.iter().map(|variant| variant.word()).collect()
    }
}

impl<T: Copy + VariantArray + Into<&'static str>> Word for T {}
