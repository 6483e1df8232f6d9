//! `pack trust add`, `remove` and `revoke`.

use std::path::Path;

use super::revocations;
use crate::bundle::{CiPattern, MAX_KEY_FILE_BYTES, PublicKey, Publisher, Signer};
use crate::error::{Code, Error, Result};
use crate::files;
use crate::install::report::PackReport;
use crate::install::{Context, apply, fetch};
use crate::source::github;
use crate::state::trust::{Trust, TrustedKey};
use crate::state::{Config, Release, State};
use crate::sys::Env;

/// Trusts the key or CI identity that was `typed`, or each key of a GitHub account.
///
/// `packs` are patterns of the names that it may sign. None means any.
pub fn add(context: &Context<'_>, name: &str, typed: &str, packs: &[String]) -> Result<Vec<TrustedKey>> {
    for pattern in packs {
        globset::Glob::new(pattern).map_err(|why| Error::from(why).code(Code::Usage))?;
    }
    let keys = match typed.strip_prefix("github:") {
        Some(account) if !account.contains('/') => {
            github::signing_keys(&fetch::fetcher(context), account)?.into_iter().map(Publisher::Key).collect()
        }
        _ => vec![read_publisher(context.env, typed)?],
    };
    let all: Vec<_> =
        keys.into_iter().map(|key| TrustedKey { name: name.to_owned(), key, packs: packs.to_vec() }).collect();
    apply::change(context, |draft| {
        let trust = &mut draft.state.trust;
        for trusted in &all {
            if let Some(message) = revocation(trust, &trusted.key) {
                return Err(Error::new(Code::Revoked, message).hint("the publisher needs a new key"));
            }
            match trust
                .keys
                .iter_mut()
                .find(|known| known.name == name && known.key.has_fingerprint(&trusted.key.fingerprint()))
            {
                Some(known) => known.packs.clone_from(&trusted.packs),
                None => trust.keys.push(trusted.clone()),
            }
        }
        Ok(())
    })?;
    Ok(all)
}

/// Says who has revoked `publisher`, if anyone has.
pub fn revocation(trust: &Trust, publisher: &Publisher) -> Option<String> {
    match publisher {
        Publisher::Key(key) => {
            Some(format!("{} the key {}", trust.who_revoked(&Signer::Key(*key))?, key.fingerprint()))
        }
        Publisher::Ci(pattern) => {
            let is_it =
                |entry: &String| CiPattern::parse(entry).is_ok_and(|entry| entry.unpinned() == pattern.unpinned());
            trust.revoked.iter().any(is_it).then(|| format!("you have revoked {pattern}"))
        }
    }
}

/// Stops trusting keys for new installs. Returns their fingerprints.
pub fn remove(context: &Context<'_>, which: &str) -> Result<Vec<String>> {
    let (env, mut removed) = (context.env, Vec::new());
    apply::change(context, |draft| {
        removed = fingerprints(env, &draft.state, which)?;
        if context.config.trusted_publishers.iter().any(|key| removed.contains(&key.fingerprint())) {
            return Err(Error::failed(format!("that key is trusted by `{}`", env.show(&Config::path(&env.dirs))))
                .hint("take it out of `trusted_publishers` there"));
        }
        if draft.state.trust.keys.extract_if(.., |known| removed.contains(&known.key.fingerprint())).count() == 0 {
            return Err(Error::new(Code::NotFound, "that key is not trusted").hint("`pack trust list` shows the keys"));
        }
        Ok(())
    })?;
    Ok(removed)
}

/// Distrusts keys, or the stored `NAME@VERSION`, for good. Returns what was revoked, and the packs that it switched off.
pub fn revoke(context: &Context<'_>, which: &str) -> Result<(Vec<String>, Vec<PackReport>)> {
    let (mut revoked, mut state) = (Vec::new(), State::default());
    // The revocation stands by itself, even if some agent's config then cannot be edited.
    apply::change(context, |draft| {
        revoked = mark_revoked(context.env, &mut draft.state, which)?;
        state = draft.state.clone();
        Ok(())
    })?;
    Ok((revoked, revocations::switch_off_refused(context, &state)?))
}

fn mark_revoked(env: &Env, state: &mut State, which: &str) -> Result<Vec<String>> {
    let versions = state.releases.iter().filter(|release| format!("{}@{}", release.name, release.version) == which);
    let digests: Vec<_> = versions.map(|release| release.digest).collect();
    if !digests.is_empty() {
        state.trust.revoked_packs.extend(&digests);
        return Ok(digests.iter().map(ToString::to_string).collect());
    }
    let mut fingerprints = fingerprints(env, state, which)?;
    // A CI identity is revoked by its repository's ids too, so that renaming the repository does not lift that.
    let builds: Vec<_> =
        state.releases.iter().flat_map(Release::signers).filter_map(|it| it.build().cloned()).collect();
    for (fingerprint, build) in fingerprints.clone().iter().flat_map(|it| builds.iter().map(move |build| (it, build))) {
        let caught = CiPattern::parse(fingerprint).ok().filter(|pattern| pattern.matches(build));
        let pinned = caught.map(|pattern| pattern.pinned_to(&build.repository).to_string());
        fingerprints.extend(pinned.filter(|pinned| !fingerprints.contains(pinned)));
    }
    state.trust.keys.retain(|known| !fingerprints.contains(&known.key.fingerprint()));
    for fingerprint in &fingerprints {
        if !state.trust.revoked.contains(fingerprint) {
            state.trust.revoked.push(fingerprint.clone());
        }
    }
    Ok(fingerprints)
}

/// The keys meant by a publisher's name, a fingerprint, a key or a key's file.
fn fingerprints(env: &Env, state: &State, which: &str) -> Result<Vec<String>> {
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
    let fingerprint = read_publisher(env, which).map_err(unknown)?.fingerprint();
    // A trusted CI identity may have gained its ids since it was typed.
    let trusted = state.trust.keys.iter().filter(|known| known.key.has_fingerprint(&fingerprint));
    let mut found: Vec<_> = trusted.map(|known| known.key.fingerprint()).collect();
    found.dedup();
    Ok(if found.is_empty() { vec![fingerprint] } else { found })
}

/// Reads a CI identity, or else a key.
fn read_publisher(env: &Env, typed: &str) -> Result<Publisher> {
    if CiPattern::is_meant(typed) && !typed.ends_with(".pub") && !env.resolve(typed).is_file() {
        return CiPattern::parse(typed).map(Publisher::Ci).map_err(|why| Error::new(Code::Usage, why));
    }
    read_key(env, typed).map(Publisher::Key)
}

/// Reads a public key, given as text or as a file.
pub(super) fn read_key(env: &Env, typed: &str) -> Result<PublicKey> {
    let path = env.resolve(typed);
    let parsed = if path.is_file() {
        let text = files::read_text(&path, MAX_KEY_FILE_BYTES)?;
        let mut keys = text.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#'));
        PublicKey::parse(keys.next().unwrap_or_default()).map_err(|why| format!("{typed}: {why}"))
    } else if typed.ends_with(".pub") || typed.starts_with(['.', '~']) || Path::new(typed).is_absolute() {
        PublicKey::parse(typed).map_err(|_| format!("there is no file `{}`", env.show(&path)))
    } else {
        PublicKey::parse(typed)
    };
    parsed.map_err(|why| Error::failed(why).hint("give a key, or the path of a `.pub` file"))
}
