//! The questions that operations have for the user. The command line words them and asks.

use crate::error::Result;
use crate::import::choices::Choice;
use crate::install::difference::Difference;
use crate::install::resolve::Candidate;
use crate::install::team::PackReview;
use crate::install::trust::Doubt;
use crate::manifest::{Manifest, Problem};
use crate::state::Release;
use crate::state::consent::Item;
use crate::state::trust::Trust;
use crate::sys::{Env, Secret};

/// A method that asks is called only when `Context::is_interactive`.
pub trait Dialog {
    /// Asks which of a source's packs to take. Returns their names.
    fn pick(&self, choices: &[Choice]) -> Result<Vec<String>>;
    /// Asks whether `candidate` may follow edits to its folder.
    fn link(&self, env: &Env, candidate: &Candidate) -> Result<bool>;
    /// Shows who a pack is from and all that it would run, and asks once.
    fn review(&self, env: &Env, review: &Review<'_>) -> Result<Consent>;
    /// Asks for the value of an option that has no default.
    fn option(&self, manifest: &Manifest, name: &str) -> Result<String>;
    fn secret(&self, question: &SecretQuestion<'_>) -> Result<Secret>;
    /// Asks the one question of `pack install`.
    fn review_team(&self, env: &Env, trust: &Trust, packs: &[&PackReview]) -> Result<bool>;
    /// Asks whether to make the update that `show_difference` has shown.
    fn confirm_update(&self, difference: &Difference) -> Result<bool>;
    /// Asks whether `remove --all` was meant for the global packs.
    fn confirm_global_removal(&self, names: &[String]) -> Result<bool>;

    /// Warns of a fault that does not stop the install.
    fn show_problem(&self, problem: &Problem);
    fn show_difference(&self, difference: &Difference);
    /// Puts on record an item that `--yes` has approved.
    fn show_approved(&self, item: &Item);
    /// The same for a change that `packs.toml` makes to a pack's settings.
    fn show_approved_setting(&self, pack: &str, change: &str);
}

/// All that is open about one pack.
pub struct Review<'a> {
    pub release: &'a Release,
    pub trust: &'a Trust,
    /// Why its publisher is not trusted yet. Any answer but `Consent::None` settles that.
    pub doubt: Option<&'a Doubt>,
    pub items: &'a [Item],
    /// The positions of the items that are approved now, and are asked about again.
    pub approved: &'a [usize],
    /// Each skill that has scripts, with their names. They need no consent, but the user should know.
    pub scripts: &'a [(String, String)],
    /// The sandbox that the user can choose for it, in words.
    pub sandbox: Option<String>,
}

#[derive(Clone, PartialEq)]
pub enum Consent {
    None,
    All,
    /// All, and the pack's programs are to be confined.
    Confined,
    /// The items at these positions.
    Chosen(Vec<usize>),
}

pub struct SecretQuestion<'a> {
    pub pack: &'a str,
    pub manifest: &'a Manifest,
    pub name: &'a str,
    /// Where the pack will send it.
    pub destinations: &'a [&'a str],
}
