//! Which database a project uses. That is the user's word alone, so it is kept in our data folder and never read from
//! the repository.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::address::Address;
use super::database::Database;
use super::project::{self, Keys};
use crate::error::{Code, Result};
use crate::files::{self, stored::Stored};
use crate::plan::paths::{Paths, database_url};
use crate::plan::store::interface::{Access, Transaction, again_if_cut_off};
use crate::state::Slot;
use crate::state::secrets::Place;
use crate::sys::{Digest, Env, Prompter, Secret};

/// One project's databases.
#[derive(Default, Serialize, Deserialize)]
struct Connections {
    /// The URL that `plan connect` was given.
    chosen: Option<String>,
    /// That one, and each that AGENT_PACK_DB has named, by URL.
    known: BTreeMap<String, Membership>,
}

#[derive(Clone, Serialize, Deserialize)]
struct Membership {
    project: String,
    /// Whether the checkout had no commit yet, by which its clones could find the project.
    is_provisional: bool,
    password: Option<Slot>,
}

#[derive(Serialize, Deserialize)]
struct Password(String);

impl Stored for Connections {
    const FORMAT: u32 = 1;
    const REPAIR: &'static str = "delete it, and run `pack plan connect URL` again";
}

impl Stored for Password {
    const FORMAT: u32 = 1;
    const REPAIR: &'static str = "run `pack plan connect URL` again";
}

/// The database that a project is connected to.
#[derive(Serialize)]
pub struct Connected {
    pub url: String,
    pub project: String,
    /// How many plans the project has there.
    pub plans: usize,
    /// Where its password is kept, if it has one.
    pub password: Option<Place>,
}

impl Connections {
    fn path(env: &Env, paths: &Paths) -> PathBuf {
        let project = Digest::of(paths.project.as_os_str().as_encoded_bytes());
        env.dirs.data.join("databases").join(format!("{project}.json"))
    }

    fn load(env: &Env, paths: &Paths) -> Result<Self> {
        Ok(Self::read(&Self::path(env, paths))?.unwrap_or_default())
    }

    fn save(&self, env: &Env, paths: &Paths) -> Result<()> {
        files::replace_privately(&Self::path(env, paths), self.to_bytes()?)
    }

    /// The address in use, with no password but that in AGENT_PACK_DB.
    fn address(&self, env: &Env) -> Result<Option<Address>> {
        match database_url(env) {
            Some(url) => Address::parse(env, url).map(Some).map_err(|error| error.within("cannot use AGENT_PACK_DB")),
            None => self.chosen.as_ref().map(|url| Address::parse(env, url)).transpose(),
        }
    }

    fn stored_password(&self, env: &Env, url: &str) -> Result<Option<Secret>> {
        let Some(slot) = self.known.get(url).and_then(|known| known.password.as_ref()) else { return Ok(None) };
        Ok(slot.read::<Password>(&env.dirs.data)?.map(|password| Secret::new(password.0)))
    }
}

/// Whether the project has a database. A record that cannot be read counts, so that opening it says why.
pub(super) fn is_chosen(env: &Env, paths: &Paths) -> bool {
    database_url(env).is_some() || Connections::load(env, paths).map_or(true, |known| known.chosen.is_some())
}

/// The URL of the project's database, without its password.
pub fn url(env: &Env, paths: &Paths) -> Result<Option<String>> {
    Ok(Connections::load(env, paths)?.address(env)?.map(|address| address.url))
}

fn password_in_env(env: &Env) -> Option<Secret> {
    env.var("PGPASSWORD").map(Secret::new)
}

/// The project's database, if it has one.
pub(super) fn open(env: &Env, paths: &Paths, is_hurried: bool) -> Result<Option<Database>> {
    let mut connections = Connections::load(env, paths)?;
    let Some(mut address) = connections.address(env)? else { return Ok(None) };
    if address.password.is_none() {
        address.password = connections.stored_password(env, &address.url)?.or_else(|| password_in_env(env));
    }
    let known = connections.known.get(&address.url).cloned();
    let mut database = Database::new(address, is_hurried);
    database.project = known.as_ref().map(|known| known.project.clone()).unwrap_or_default();
    let keys = known.as_ref().is_none_or(|known| known.is_provisional).then(|| Keys::of(paths));
    if let Some(keys) = keys.filter(|keys| known.is_none() || !keys.is_provisional) {
        let project = again_if_cut_off(|| keys.join(&database, paths, known.as_ref().map(|known| &*known.project)))?;
        database.project.clone_from(&project);
        let password = known.and_then(|known| known.password);
        let membership = Membership { project, is_provisional: keys.is_provisional, password };
        connections.known.insert(database.address.url.clone(), membership);
        // In a sandbox it cannot be kept, and is looked up again each time.
        let _ = connections.save(env, paths);
    }
    project::check_name(&database.project)?;
    Ok(Some(database))
}

/// The project's database, if it has one, once that has answered.
pub fn current(env: &Env, paths: &Paths) -> Result<Option<Connected>> {
    let Some(database) = open(env, paths, false)? else { return Ok(None) };
    let (url, plans) = (database.address.url.clone(), database.begin(Access::Read)?.plans()?.len());
    let password = Connections::load(env, paths)?.known.remove(&url).and_then(|known| Some(known.password?.place));
    Ok(Some(Connected { url, project: database.project.clone(), plans, password }))
}

/// Points the project at the database `url`, once that has been seen to work. `project` overrides its name there.
pub fn connect(env: &Env, paths: &Paths, url: &str, project: Option<&str>, person: &dyn Prompter) -> Result<Connected> {
    project.map(project::check_name).transpose()?;
    let (mut connections, mut address) = (Connections::load(env, paths)?, Address::parse(env, url)?);
    if address.is_exposed() {
        person.warn("with `sslmode=disable`, the plans cross the network in the clear");
    }
    address.password = address.password.or_else(|| password_in_env(env));
    if address.password.is_none() {
        address.password = connections.stored_password(env, &address.url)?;
    }
    let keys = Keys::of(paths);
    let known = connections.known.get(&address.url).cloned();
    let project = project.or(known.as_ref().map(|known| &*known.project));
    let visit = |address: &Address| {
        let mut database = Database::new(address.clone(), false);
        database.project = keys.join(&database, paths, project)?;
        project::check_name(&database.project)?;
        let plans = database.begin(Access::Read)?.plans()?.len();
        Ok::<_, crate::error::Error>((database.project.clone(), plans))
    };
    let (project, plans) = match visit(&address) {
        Err(error) if error.code == Code::NeedsLogin && person.is_interactive() => {
            address.password = Some(person.ask_secret(&format!("The password for {}", address.url))?);
            visit(&address)?
        }
        visited => visited?,
    };
    let name = format!("database-{}", Digest::of(format!("{} {}", address.url, paths.project.display())).short());
    let store = |password: &Secret| Slot::create(env, &name, &Password(password.expose().to_owned()));
    let password = address.password.as_ref().map(store).transpose()?;
    let replaced = connections.chosen.replace(address.url.clone()).and_then(|url| connections.known.remove(&url));
    let place = password.as_ref().map(|slot| slot.place);
    let unused = replaced.and_then(|old| old.password).filter(|old| Some(old) != password.as_ref());
    let membership = Membership { project: project.clone(), is_provisional: keys.is_provisional, password };
    connections.known.insert(address.url.clone(), membership);
    connections.save(env, paths)?;
    if let Some(slot) = unused {
        slot.discard(&env.dirs.data);
    }
    Ok(Connected { url: address.url, project, plans, password: place })
}

/// Forgets the project's databases and their passwords. Returns the URL that it was connected to.
pub fn disconnect(env: &Env, paths: &Paths) -> Result<Option<String>> {
    let connections = Connections::load(env, paths)?;
    files::optional(fs_err::remove_file(Connections::path(env, paths)))?;
    for slot in connections.known.values().flat_map(|known| &known.password) {
        slot.discard(&env.dirs.data);
    }
    Ok(connections.chosen)
}
