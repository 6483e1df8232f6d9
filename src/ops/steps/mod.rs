//! The steps that operations share. Each runs a stage of `install`, and takes its questions to the `Dialog`.

mod consent;
mod replace;
mod resolve;
mod secrets;
mod switch_on;
mod team;
mod trust;

pub(super) use self::consent::{complete_consent, consent_to_stored, seek_consent};
pub(super) use self::replace::{followed, replace_release};
pub use self::resolve::{AddRequest, Picking};
pub(super) use self::resolve::{add_dependencies, resolve_sources};
pub(super) use self::secrets::store_secrets;
pub(super) use self::switch_on::{retry_on_race, store, switch_on};
pub(super) use self::team::review_team;
pub(super) use self::trust::check_trust;
