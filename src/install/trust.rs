//! `pack trust add`, `remove` and `revoke`.

use std::path::Path;

use super::{PackReport, Session};
use crate::bundle::{MAX_KEY_FILE_BYTES, PublicKey};
use crate::error::{Code, Context, Error, Result};
use crate::files;
use crate::state::trust::TrustedKey;
use crate::state::{Config, State};
use crate::sys::http;

impl Session<'_> {
    /// Reads a public key, given as text or as a file.
    pub(super) fn read_key(&self, typed: &str) -> Result<PublicKey> {
        let path = self.env.resolve(typed);
        let parsed = match path.metadata() {
            Ok(found) if found.is_file() => {
                let text = files::read_text(&path, MAX_KEY_FILE_BYTES)?;
                let mut keys = text.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#'));
                PublicKey::parse(keys.next().unwrap_or_default()).map_err(|why| format!("{typed}: {why}"))
            }
            _ if typed.ends_with(".pub") || typed.starts_with(['.', '~']) || Path::new(typed).is_absolute() => {
                PublicKey::parse(typed).map_err(|_| format!("there is no file `{}`", self.env.show(&path)))
            }
            _ => PublicKey::parse(typed),
        };
        parsed.map_err(|why| Error::failed(why).hint("give a key, or the path of a `.pub` file"))
    }

    /// The ed25519 keys that a GitHub account has published for signing.
    fn github_keys(&self, account: &str) -> Result<Vec<PublicKey>> {
        if account.is_empty() || !account.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-') {
            return Err(Error::new(Code::Usage, format!("`{account}` is not a GitHub account's name")));
        }
        let base = self.env.var("GITHUB_API_URL").unwrap_or("https://api.github.com").trim_end_matches('/');
        let url = url::Url::parse(&format!("{base}/users/{account}/ssh_signing_keys?per_page=100"))?;
        if !http::is_private_channel(&url) {
            return Err(Error::new(Code::Source, "keys are fetched only over https").hint("check GITHUB_API_URL"));
        }
        let listed =
            self.fetcher().download(&url, 1 << 20).context(|| format!("cannot get the signing keys of {account}"))?;
        let listed: serde_json::Value = serde_json::from_slice(&listed).unwrap_or_default();
        let keys =
            listed.as_array().into_iter().flatten().filter_map(|listed| PublicKey::parse(listed["key"].as_str()?).ok());
        Some(keys.collect::<Vec<_>>()).filter(|keys| !keys.is_empty()).ok_or_else(|| {
            Error::new(Code::NotFound, format!("{account} has published no ed25519 signing key"))
                .hint("on GitHub it must be added as a signing key, not only for authentication")
        })
    }

    /// `packs` are patterns of the names that the key may sign; none means any.
    pub fn trust_add(&self, name: &str, typed: &str, packs: &[String]) -> Result<Vec<TrustedKey>> {
        for pattern in packs {
            globset::Glob::new(pattern).map_err(|why| Error::from(why).code(Code::Usage))?;
        }
        let keys = typed
            .strip_prefix("github:")
            .map_or_else(|| Ok(vec![self.read_key(typed)?]), |account| self.github_keys(account))?;
        let all: Vec<_> =
            keys.into_iter().map(|key| TrustedKey { name: name.to_owned(), key, packs: packs.to_vec() }).collect();
        self.change(|draft| {
            all.iter().try_for_each(|trusted| {
                let trust = &mut draft.state.trust;
                if trust.is_revoked(&trusted.key) {
                    return Err(Error::new(
                        Code::Revoked,
                        format!("{} the key {}", trust.who_revoked(&trusted.key), trusted.key.fingerprint()),
                    )
                    .hint("the publisher needs a new key"));
                }
                match trust.keys.iter_mut().find(|known| (&known.name, known.key) == (&trusted.name, trusted.key)) {
                    Some(known) => known.clone_from(trusted),
                    None => trust.keys.push(trusted.clone()),
                }
                Ok(())
            })
        })?;
        Ok(all)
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

    /// Distrusts keys, or the stored `NAME@VERSION`, for good, and switches off everything that they signed.
    pub fn trust_revoke(&self, which: &str) -> Result<(Vec<String>, Vec<PackReport>)> {
        let (mut fingerprints, mut revoked) = (Vec::new(), State::default());
        // The revocation stands by itself, even if some agent's config then cannot be edited.
        self.change(|draft| {
            fingerprints = self.revoke(&mut draft.state, which)?;
            revoked = draft.state.clone();
            Ok(())
        })?;
        Ok((fingerprints, self.unwire_refused_in(&revoked)?))
    }

    fn revoke(&self, state: &mut State, which: &str) -> Result<Vec<String>> {
        let versions = state.releases.iter().filter(|release| format!("{}@{}", release.name, release.version) == which);
        let digests: Vec<_> = versions.map(|release| release.digest).collect();
        if !digests.is_empty() {
            state.trust.revoked_packs.extend(&digests);
            return Ok(digests.iter().map(ToString::to_string).collect());
        }
        let fingerprints = self.fingerprints(state, which)?;
        let trust = &mut state.trust;
        trust.keys.retain(|known| !fingerprints.contains(&known.key.fingerprint()));
        let new: Vec<_> =
            fingerprints.iter().filter(|fingerprint| !trust.revoked.contains(fingerprint)).cloned().collect();
        trust.revoked.extend(new);
        Ok(fingerprints)
    }

    /// Switches off every pack that is revoked or that the policy forbids, each by itself.
    pub fn unwire_refused(&self) -> Result<Vec<PackReport>> {
        self.unwire_refused_in(&self.state()?)
    }

    /// In a dry run, `state` is not the stored one.
    fn unwire_refused_in(&self, state: &State) -> Result<Vec<PackReport>> {
        let refused = state
            .uses()
            .filter(|(_, used)| used.on)
            .filter_map(|(scope, used)| Some((scope, used, state.trust.refuse_revoked(&used.release).err()?)));
        let (mut packs, mut failure) = (Vec::new(), None);
        for (scope, used, why) in refused {
            let switched = self.change(|draft| {
                draft.switch_off(scope, used.name());
                Ok(())
            });
            match switched {
                Ok(report) => {
                    self.dialog.warn(&format!(
                        "{why}, so it is switched off in {}",
                        scope.folder().map_or("the global scope".into(), |folder| folder.display().to_string())
                    ));
                    packs.extend(report.packs);
                }
                Err(error) => {
                    failure = Some(error.within(format!("{} is revoked, but is still wired in {scope}", used.name())))
                }
            }
        }
        failure.map_or(Ok(packs), Err)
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
