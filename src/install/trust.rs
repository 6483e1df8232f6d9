//! `pack trust add`, `remove` and `revoke`.

use super::{PackReport, Session};
use crate::bundle::PublicKey;
use crate::state::trust::TrustedKey;
use crate::state::{Config, State};
use crate::sys::{Code, Error, Result, text};

const MAX_KEY_FILE_BYTES: u64 = 64 << 10;

impl Session<'_> {
    /// Reads a public key, given as text or as a file.
    fn read_key(&self, typed: &str) -> Result<PublicKey> {
        let path = self.env.resolve(typed);
        let parsed = match path.metadata() {
            Ok(found) if found.is_file() && found.len() <= MAX_KEY_FILE_BYTES => {
                let bytes = fs_err::read(&path)?;
                let text = text::decode(&bytes).unwrap_or_default();
                let mut keys = text.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#'));
                PublicKey::parse(keys.next().unwrap_or_default()).map_err(|why| format!("{typed}: {why}"))
            }
            _ => PublicKey::parse(typed),
        };
        parsed.map_err(|why| Error::failed(why).hint("give a key, or the path of a `.pub` file"))
    }

    /// `packs` are patterns of the names that the key may sign; none means any.
    pub fn trust_add(&self, name: &str, typed: &str, packs: &[String]) -> Result<TrustedKey> {
        for pattern in packs {
            globset::Glob::new(pattern).map_err(|why| Error::from(why).code(Code::Usage))?;
        }
        let trusted = TrustedKey { name: name.to_owned(), key: self.read_key(typed)?, packs: packs.to_vec() };
        self.change(|draft| {
            let trust = &mut draft.state.trust;
            if trust.is_revoked(&trusted.key) {
                return Err(Error::new(
                    Code::Revoked,
                    format!("you have revoked the key {}", trusted.key.fingerprint()),
                )
                .hint("the publisher needs a new key"));
            }
            match trust.keys.iter_mut().find(|known| (&known.name, known.key) == (&trusted.name, trusted.key)) {
                Some(known) => known.clone_from(&trusted),
                None => trust.keys.push(trusted.clone()),
            }
            Ok(())
        })?;
        Ok(trusted)
    }

    /// Stops trusting keys for new installs. Returns their fingerprints.
    pub fn trust_remove(&self, which: &str) -> Result<Vec<String>> {
        let mut fingerprints = Vec::new();
        self.change(|draft| {
            fingerprints = self.fingerprints(&draft.state, which)?;
            if self.config.trusted_publishers.iter().any(|key| fingerprints.contains(&key.fingerprint())) {
                let config = self.env.show(&Config::path(&self.env.dirs));
                return Err(Error::failed(format!("that key is trusted by `{config}`"))
                    .hint("take it out of `trusted_publishers` there"));
            }
            if draft.state.trust.keys.extract_if(.., |known| fingerprints.contains(&known.key.fingerprint())).count()
                == 0
            {
                return Err(
                    Error::new(Code::NotFound, "that key is not trusted").hint("`pack trust list` shows the keys")
                );
            }
            Ok(())
        })?;
        Ok(fingerprints)
    }

    /// Distrusts keys for good, and switches off everything that they signed.
    pub fn trust_revoke(&self, which: &str) -> Result<(Vec<String>, Vec<PackReport>)> {
        let mut fingerprints = Vec::new();
        // The revocation stands by itself, even if some agent's config then cannot be edited.
        self.change(|draft| {
            fingerprints = self.fingerprints(&draft.state, which)?;
            let trust = &mut draft.state.trust;
            trust.keys.retain(|known| !fingerprints.contains(&known.key.fingerprint()));
            let new: Vec<_> =
                fingerprints.iter().filter(|fingerprint| !trust.revoked.contains(fingerprint)).cloned().collect();
            trust.revoked.extend(new);
            Ok(())
        })?;
        let state = self.state()?;
        let signed = state
            .uses()
            .filter(|(_, used)| used.on && used.release.keys().any(|key| fingerprints.contains(&key.fingerprint())));
        let (mut packs, mut failure) = (Vec::new(), None);
        for (scope, used) in signed {
            let switched = self.change(|draft| {
                draft.switch_off(scope, used.name());
                Ok(())
            });
            match switched {
                Ok(report) => packs.extend(report.packs),
                Err(error) => {
                    failure =
                        Some(error.within(format!("the key is revoked, but {} is still wired in {scope}", used.name())))
                }
            }
        }
        failure.map_or(Ok((fingerprints, packs)), Err)
    }

    /// The keys meant by a publisher's name, a fingerprint, a key or a key's file.
    fn fingerprints(&self, state: &State, which: &str) -> Result<Vec<String>> {
        let named: Vec<_> =
            state.trust.keys.iter().filter(|known| known.name == which).map(|known| known.key.fingerprint()).collect();
        if !named.is_empty() {
            return Ok(named);
        } else if which.starts_with("SHA256:") && which.parse::<ssh_key::Fingerprint>().is_ok() {
            return Ok(vec![which.to_owned()]);
        }
        let unknown = |_| {
            Error::new(Code::NotFound, format!("`{which}` is no trusted name, fingerprint or key"))
                .hint("`pack trust list` shows the keys")
        };
        self.read_key(which).map(|key| vec![key.fingerprint()]).map_err(unknown)
    }
}
