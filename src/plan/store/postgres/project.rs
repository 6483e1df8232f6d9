//! Which of a database's projects a checkout belongs to.
//!
//! A clone is known by its origin and by its first commit. The database keeps the project of each such key that it
//! has seen, so a shallow clone and one from a mirror both find it.

use std::path::{Path, PathBuf};

use super::database::Database;
use crate::error::{Code, Error, Result};
use crate::files;
use crate::plan::Paths;
use crate::plan::store::sql::{Connection, values};
use crate::sys::Digest;
use crate::sys::git::{self, Checkout};

const MAX_NAME_LENGTH: usize = 48;
const DIRECTORY: &str = "agent_pack";
const TABLES: &str = "CREATE TABLE version (format BIGINT NOT NULL); INSERT INTO version VALUES (1);
                      CREATE TABLE project (key TEXT PRIMARY KEY, name TEXT NOT NULL)";

/// What a checkout is known by.
pub struct Keys {
    /// Its origin and its first commit. The first of them that the database knows decides the project.
    keys: Vec<String>,
    /// Its own path. Other machines may have another project there, so it decides only when there is no other key.
    place: String,
    /// Whether it has no commit yet, and so will have more keys later.
    pub is_provisional: bool,
}

/// The rule is strict because the name becomes part of a schema's.
pub fn check_name(name: &str) -> Result<()> {
    let is_plain = |byte: u8| byte.is_ascii_lowercase() || byte.is_ascii_digit() || b"_-.".contains(&byte);
    if (1..=MAX_NAME_LENGTH).contains(&name.len()) && name.bytes().all(is_plain) {
        return Ok(());
    }
    Err(Error::new(Code::Usage, format!("invalid project name: {name}"))
        .hint(format!("use up to {MAX_NAME_LENGTH} lower-case letters, digits, `.`, `_` and `-`")))
}

impl Keys {
    pub fn of(paths: &Paths) -> Self {
        let ask = |words: &[&str]| git::ask(&paths.root, words);
        let origin = ask(&["config", "remote.origin.url"]).map(|url| origin_key(&paths.root, &url));
        let first = ask(&["rev-list", "--first-parent", "--max-parents=0", "HEAD", "--"]);
        let is_provisional = first.is_none() && paths.project != paths.root;
        let first = first.filter(|_| !paths.project.join("shallow").exists()).map(|commit| format!("commit {commit}"));
        Self { keys: origin.into_iter().chain(first).collect(), place: place_key(&paths.project), is_provisional }
    }

    /// Finds the project, or starts one, and records that these keys lead to it. `chosen` is a name that overrides.
    pub fn join(&self, database: &Database, paths: &Paths, chosen: Option<&str>) -> Result<String> {
        let encoding = database.script("SHOW server_encoding".into())?.concat();
        if !["UTF8", "SQL_ASCII"].contains(&&*encoding) {
            let message = format!(
                "the database {} has the encoding {encoding}, which cannot hold all text",
                database.address.url
            );
            return Err(
                Error::failed(message).hint("make another with `createdb --encoding=UTF8 --template=template0 NAME`")
            );
        }
        database.set_up(DIRECTORY, TABLES)?;
        database.lock(DIRECTORY)?;
        let deciding = if self.keys.is_empty() { std::slice::from_ref(&self.place) } else { &self.keys };
        let mut name = chosen.map(str::to_owned);
        for key in deciding {
            if name.is_none() {
                let found = database.query("SELECT name FROM agent_pack.project WHERE key = ?1", values![&**key])?;
                name = found.first().map(|row| row.text(0).to_owned());
            }
        }
        let name = name.unwrap_or_else(|| new_name(&paths.worktree_name(), &deciding[0]));
        let sql = "INSERT INTO agent_pack.project VALUES (?1, ?2) ON CONFLICT DO NOTHING";
        for key in self.keys.iter().chain([&self.place]) {
            database.query(sql, values![&**key, &*name])?;
        }
        database.script("COMMIT".into())?;
        Ok(name)
    }
}

/// The folder's name, and some digits to tell it from others of that name.
fn new_name(folder: &str, key: &str) -> String {
    let plain: String = folder.to_lowercase().chars().filter(char::is_ascii_alphanumeric).take(30).collect();
    format!("{plain}_{:.8}", Digest::of(key).to_string())
}

fn place_key(git_folder: &Path) -> String {
    format!("folder {}", git_folder.display())
}

/// The same for each way of writing one remote: with no scheme, user, port or `.git`.
fn origin_key(root: &Path, url: &str) -> String {
    let remote = |host: &str, path: &str| {
        let path = path.trim_matches('/');
        format!("remote {host}/{}", path.strip_suffix(".git").unwrap_or(path)).to_lowercase()
    };
    let folder: PathBuf = match (url::Url::parse(url), url.split_once(':')) {
        (Ok(url), _) if url.scheme() == "file" => url.to_file_path().unwrap_or_default(),
        (Ok(url), _) if url.has_host() => return remote(url.host_str().unwrap_or_default(), url.path()),
        // `user@host:path`, and not a drive's letter.
        (_, Some((host, path))) if host.len() > 1 && !host.contains('/') => {
            return remote(host.rsplit('@').next().unwrap_or(host), path);
        }
        _ => root.join(url),
    };
    let folder = files::real_path(&folder);
    place_key(&Checkout::at(&folder).map_or(folder, |checkout| checkout.common))
}

#[cfg(test)]
mod tests {
    #[test]
    fn each_way_of_writing_a_remote_gives_one_key() {
        for url in [
            "https://git.test/Acme/app",
            "https://ann:token@git.test/acme/app.git/",
            "git@git.test:acme/app.git",
            "git.test:/acme/app",
            "ssh://git@git.test:2222/acme/app.git",
        ] {
            assert_eq!(super::origin_key("/".as_ref(), url), "remote git.test/acme/app", "{url}");
        }
    }
}
