//! The questions that operations have for the user. The command line words them and asks.

use crate::error::Result;
use crate::import::choices::Choice;
use crate::install::difference::Difference;
use crate::install::resolve::Candidate;
use crate::install::team::PackReview;
use crate::install::trust::Doubt;
use crate::manifest::Manifest;
use crate::state::Release;
use crate::state::consent::Item;
use crate::state::trust::Trust;
use crate::sys::{Env, Secret};

/// A method that asks is called only when `Context::is_interactive`.
pub trait Dialog {
    /// Asks which of a source's packs to take. Returns their names.
    fn pick(&self, choices: &[Choice]) -> Result<Vec<String>>;
    /// Asks whether to install `candidate` in spite of `doubt`. `refusal` says what the doubt is.
    fn trust(&self, env: &Env, candidate: &Candidate, doubt: &Doubt, refusal: &str) -> Result<bool>;
    /// Asks whether `candidate` may follow edits to its folder.
    fn link(&self, env: &Env, candidate: &Candidate) -> Result<bool>;
    /// Asks about one of a release's items. `offer` describes the sandbox that the user can choose for it.
    fn consent(&self, release: &Release, item: &Item, offer: Option<&str>) -> Result<Consent>;
    /// Asks for the value of an option that has no default.
    fn option(&self, manifest: &Manifest, name: &str) -> Result<String>;
    fn secret(&self, question: &SecretQuestion<'_>) -> Result<Secret>;
    /// Asks the one question of `pack install`.
    fn review_team(&self, env: &Env, trust: &Trust, packs: &[&PackReview]) -> Result<bool>;
    /// Asks whether to make the update that `show_difference` has shown.
    fn confirm_update(&self, difference: &Difference) -> Result<bool>;
    /// Asks whether `remove --all` was meant for the global packs.
    fn confirm_global_removal(&self, names: &[String]) -> Result<bool>;

    fn show_difference(&self, difference: &Difference);
    /// Puts on record an item that `--yes` has approved.
    fn show_approved(&self, item: &Item);
    /// The same for a change that `packs.toml` makes to a pack's settings.
    fn show_approved_setting(&self, pack: &str, change: &str);
}

#[derive(Clone, Copy, PartialEq)]
pub enum Consent {
    No,
    Yes,
    /// Yes, and the pack's programs are to be confined.
    Confined,
}

pub struct SecretQuestion<'a> {
    pub pack: &'a str,
    pub manifest: &'a Manifest,
    pub name: &'a str,
    /// Where the pack will send it.
    pub destinations: &'a [&'a str],
}
