//! Keeping a project's wiring out of `git status`, through git's `info/exclude`.

use std::path::Path;

use super::inputs::PackInPlace;
use super::model::{WantedContent, Wiring};
use crate::edit::Syntax;
use crate::install::receipts::{ConfigFile, ItemKey, Part};
use crate::sys::git::{self, Checkout};

/// The comment above our lines.
pub const EXCLUDE_HEADING: &str = "# Wired by pack, and removed with it:";

/// Wants the line that excludes `path`.
pub fn exclude(at: &PackInPlace<'_>, wiring: &mut Wiring, path: &Path) {
    let Some(checkout) = checkout(at) else { return };
    let Some(relative) = git::relative(&checkout.root, path) else { return };
    let file = at.inputs.disk.real_path(&checkout.exclude_file());
    for line in [EXCLUDE_HEADING.to_owned(), pattern(&relative)] {
        let key = ItemKey { path: file.clone(), part: Part::Element(Vec::new(), line.clone()) };
        wiring.want(Some(at.scope), true, key, None, || {
            WantedContent::Entry(ConfigFile::new(Syntax::Lines), line.into())
        });
    }
}

/// Like `exclude`, for a file. It tells the user if git will show the file all the same.
pub fn exclude_file(at: &PackInPlace<'_>, wiring: &mut Wiring, path: &Path) {
    if is_unignored(at, path, false) {
        let shown = at.inputs.env.show(path);
        at.tell_user(
            wiring,
            format!("do not commit `{shown}`, which a `!` rule in your .gitignore makes visible to git"),
        );
    }
    exclude(at, wiring, path);
}

/// Whether a `!` rule in a `.gitignore` brings `path` back, which outranks `info/exclude`.
pub fn is_unignored(at: &PackInPlace<'_>, path: &Path, is_folder: bool) -> bool {
    checkout(at).is_some_and(|checkout| at.inputs.disk.is_unignored(checkout, path, is_folder))
}

fn checkout<'a>(at: &PackInPlace<'a>) -> Option<&'a Checkout> {
    at.project?.checkout.as_ref()
}

/// The pattern that matches only the path `relative`.
fn pattern(relative: &str) -> String {
    let mut pattern = String::from("/");
    for character in relative.chars() {
        if matches!(character, '\\' | '*' | '?' | '[' | ' ') {
            pattern.push('\\');
        }
        pattern.push(character);
    }
    pattern
}
