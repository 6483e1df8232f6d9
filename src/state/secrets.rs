//! Secrets, in the system's keyring or else one private file. The state records only where each is.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::mpsc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::long_secrets::{self, Entries};
use super::{Identity, Options, Release, consent};
use crate::error::{Code, Error, Result};
use crate::files::stored::Stored;
use crate::manifest::template::Reference;
use crate::manifest::{self, Hook, Manifest, Name, Server, Transport};
use crate::sys::{Digest, Dirs, Env, Secret};

const SERVICE: &str = "agent-pack";

/// Time enough to type a password into the keyring's unlock dialog.
const KEYRING_TIMEOUT: Duration = Duration::from_secs(60);

/// Where a stdio server's secrets go.
pub const LOCAL_PROGRAM: &str = "a local program";

/// A secret of one pack, for one destination: an HTTP origin or `LOCAL_PROGRAM`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Need {
    pub name: String,
    pub destination: String,
}

/// Where one secret is kept.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SecretRecord {
    pub pack: Name,
    pub identity: Identity,
    #[serde(flatten)]
    pub need: Need,
    pub place: Place,
    /// Its name in the keyring or the file.
    pub account: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Place {
    Keyring,
    File,
}

/// The secrets that `server` is given, once its options have values.
pub fn needs(server: &Server, manifest: &Manifest, options: &Options) -> Result<BTreeSet<Need>> {
    let destination = if server.transport() == Transport::Stdio {
        LOCAL_PROGRAM.to_owned()
    } else {
        let url = manifest::server_url(server, |name| options.value(manifest, name))
            .map_err(|why| Error::new(Code::InvalidPack, why))?;
        url.map(|url| url.origin().ascii_serialization()).unwrap_or_default()
    };
    let need = |reference| match reference {
        Reference::Secret(name) => Some(Need { name: name.to_owned(), destination: destination.clone() }),
        _ => None,
    };
    Ok(consent::references(server).filter_map(need).collect())
}

/// The secrets that a hook's command is given.
pub fn hook_needs(hook: &Hook) -> impl Iterator<Item = Need> {
    hook.secrets().iter().map(|name| Need { name: name.clone(), destination: LOCAL_PROGRAM.to_owned() })
}

pub fn is_optional(manifest: &Manifest, name: &str) -> bool {
    manifest.secrets.get(name).is_some_and(|input| input.required == Some(false))
}

impl SecretRecord {
    pub fn new(release: &Release, need: Need, place: Place, dirs: &Dirs) -> Self {
        // Two homes on one machine share its keyring. A stored secret is found by the account on its record.
        let publisher = match &release.identity {
            Identity::Unsigned(source) => format!("unsigned {source}"),
            signed => signed.to_string(),
        };
        let owner = Digest::of(format!("{publisher} {}", dirs.data.display())).short();
        let account = format!("{}/{} for {} [{owner}]", release.name, need.name, need.destination);
        Self { pack: release.name.clone(), identity: release.identity.clone(), need, place, account }
    }

    pub fn belongs_to(&self, release: &Release) -> bool {
        self.pack == release.name && self.identity == release.identity
    }

    /// The value, or `None` if another program has deleted it. A locked keyring is an error, not `None`.
    pub fn read(&self, dirs: &Dirs) -> Result<Option<Secret>> {
        match self.place {
            Place::File => Ok(SecretFile::load(dirs)?.0.remove(&self.account).map(Secret::new)),
            Place::Keyring => read_from_keyring(&self.account)
                .map_err(|error| error.within(format!("cannot read the secret `{}` of {}", self.need.name, self.pack))),
        }
    }
}

/// The store for machines with no keyring. It is written by the transaction, with mode 0600.
#[derive(Default, Serialize, Deserialize)]
pub struct SecretFile(pub BTreeMap<String, String>);

impl Stored for SecretFile {
    const FORMAT: u32 = 1;
    const REPAIR: &'static str = "delete it, then give each secret again with `pack secret set`";
}

impl SecretFile {
    pub fn path(dirs: &Dirs) -> PathBuf {
        dirs.data.join("secrets.json")
    }

    pub fn load(dirs: &Dirs) -> Result<Self> {
        Ok(Self::read(&Self::path(dirs))?.unwrap_or_default())
    }
}

pub fn keyring_is_off(env: &Env) -> bool {
    env.var("AGENT_PACK_KEYRING") == Some("off")
}

pub fn read_from_keyring(account: &str) -> Result<Option<Secret>> {
    match with_keyring(account, long_secrets::read) {
        Ok(value) => Ok(Some(Secret::new(value))),
        Err(KeyringError::NoEntry) => Ok(None),
        Err(error) => Err(error.into_error()),
    }
}

/// Replaces a value that the keyring has.
pub fn replace_in_keyring(account: &str, secret: Secret) -> Result<()> {
    with_keyring(account, move |keyring, account| long_secrets::write(keyring, account, secret.expose()))
        .map_err(KeyringError::into_error)
}

/// Stores `secret`. Returns false if this machine has no keyring, or none that takes a value of that length.
pub fn write_to_keyring(env: &Env, account: &str, secret: &Secret) -> Result<bool> {
    if keyring_is_off(env) {
        return Ok(false);
    }
    let secret = secret.clone();
    match with_keyring(account, move |keyring, account| long_secrets::write(keyring, account, secret.expose())) {
        Ok(()) => Ok(true),
        Err(KeyringError::Absent(_)) => Ok(false),
        Err(error) => Err(error.into_error().hint("or set AGENT_PACK_KEYRING=off to keep secrets in a private file")),
    }
}

pub fn delete_from_keyring(account: &str) -> Result<()> {
    match with_keyring(account, long_secrets::delete) {
        Ok(()) | Err(KeyringError::NoEntry) => Ok(()),
        Err(error) => Err(error.into_error()),
    }
}

struct SystemKeyring;

impl Entries for SystemKeyring {
    const LIMIT: Option<usize> = if cfg!(windows) { Some(1280) } else { None };

    fn get(&self, account: &str) -> keyring::Result<String> {
        keyring::Entry::new(SERVICE, account)?.get_password()
    }

    fn set(&self, account: &str, value: &str) -> keyring::Result<()> {
        keyring::Entry::new(SERVICE, account)?.set_password(value)
    }

    fn delete(&self, account: &str) -> keyring::Result<()> {
        keyring::Entry::new(SERVICE, account)?.delete_credential()
    }
}

enum KeyringError {
    NoEntry,
    Locked,
    Absent(String),
    Other(String),
}

impl KeyringError {
    fn into_error(self) -> Error {
        match self {
            Self::Locked => Error::new(Code::KeyringLocked, "the keyring is locked").hint("unlock it, then try again"),
            Self::Absent(why) => Error::failed("the keyring cannot be reached")
                .cause(why)
                .hint("run this in your desktop session, or store the secret again with `pack secret set`"),
            Self::Other(why) => Error::failed("the keyring failed").cause(why),
            Self::NoEntry => Error::failed("the keyring has no such entry"),
        }
    }
}

/// Calls the keyring on a thread, since an unlock dialog that nobody sees would block for ever.
fn with_keyring<T: Send + 'static>(
    account: &str,
    call: impl FnOnce(&SystemKeyring, &str) -> keyring::Result<T> + Send + 'static,
) -> Result<T, KeyringError> {
    let (sender, receiver) = mpsc::channel();
    let account = account.to_owned();
    std::thread::spawn(move || sender.send(call(&SystemKeyring, &account)));
    receiver.recv_timeout(KEYRING_TIMEOUT).map_err(|_| KeyringError::Locked)?.map_err(|error| match error {
        keyring::Error::NoEntry => KeyringError::NoEntry,
        keyring::Error::TooLong(..) => KeyringError::Absent("it takes no value of that length".into()),
        keyring::Error::NoDefaultStore => KeyringError::Absent("no keyring service is running".into()),
        // A service that runs but has no collection, as on a server, is no keyring either.
        // The keyring crate has only words for that.
        keyring::Error::NoStorageAccess(why) if why.to_string().contains("no result") => {
            KeyringError::Absent(why.to_string())
        }
        keyring::Error::NoStorageAccess(_) => KeyringError::Locked,
        other => KeyringError::Other(other.to_string()),
    })
}
