//! The steps that operations share. Each runs a stage of `install`, and takes its questions to the `Dialog`.

mod confinement;
mod consent;
mod link;
mod replace;
mod resolve;
mod review;
mod secrets;
mod servers;
mod shorthand;
mod switch_on;
mod team;
mod trust;
mod typed;

pub(super) use self::consent::{complete_consent, consent_to_stored, seek_consent};
pub use self::link::LINK_TERMS;
pub(super) use self::replace::{followed, replace_release};
pub use self::resolve::{AddRequest, Picking};
pub(super) use self::resolve::{add_dependencies, resolve_sources};
pub(super) use self::secrets::store_secrets;
pub(super) use self::servers::{ServerInUse, find_server, rewire_servers, servers_in_effect};
pub(super) use self::shorthand::Shorthand;
pub(super) use self::switch_on::{retry_on_race, store, switch_on};
pub(super) use self::team::review_team;
pub(super) use self::trust::{Next, check_trust, verdict};
pub use self::typed::TypedServer;
pub(super) use self::typed::read_source;
