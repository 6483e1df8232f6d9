//! The values of a pack's options.

use std::collections::BTreeSet;

use super::UseOptions;
use crate::error::{Code, Context as _, Error, Result};
use crate::manifest::Manifest;
use crate::pack::Pack;
use crate::state::{Options, Release, Use, consent, secrets};
use crate::text;

/// The options that the pack's servers refer to. Each must have a value.
pub fn required(manifest: &Manifest) -> BTreeSet<&str> {
    manifest.mcp.values().flat_map(consent::options_of).collect()
}

/// The options that a pack declares or refers to.
fn known(manifest: &Manifest) -> BTreeSet<&str> {
    manifest.options.keys().map(String::as_str).chain(required(manifest)).collect()
}

/// Fails on an `--option` that none of `packs` has.
pub fn check_names<'a>(given: &UseOptions, packs: impl Iterator<Item = &'a Pack>) -> Result<()> {
    let known: BTreeSet<_> = packs.flat_map(|pack| known(&pack.manifest)).collect();
    let Some((name, _)) = given.values.iter().find(|(name, _)| !known.contains(name.as_str())) else { return Ok(()) };
    let hint = if known.is_empty() {
        "the pack has no options".to_owned()
    } else {
        format!("the options are: {}", text::join(known, ", "))
    };
    Err(Error::new(Code::Usage, format!("there is no option `{name}`")).hint(hint))
}

/// The options of the `earlier` use, changed as the command line says, less those that the pack no longer has.
pub fn merge(release: &Release, manifest: &Manifest, earlier: Option<&Use>, given: &UseOptions) -> Options {
    let waiting = earlier.and_then(|used| used.waiting.as_ref()).filter(|waiting| waiting.release.is_same(release));
    let start = waiting.map(|waiting| &waiting.options).or(earlier.map(|used| &used.options));
    let mut options = changed(start.cloned().unwrap_or_default(), given);
    // Another worktree may run a version of a listed pack that has them.
    let is_kept =
        |name: &String| earlier.is_some_and(|used| used.listed.is_some() && used.options.0.contains_key(name));
    let known = known(manifest);
    options.0.retain(|name, _| known.contains(name.as_str()) || is_kept(name));
    options
}

/// `options` with the values that the command line sets and unsets.
pub fn changed(mut options: Options, given: &UseOptions) -> Options {
    options.0.retain(|name, _| !given.unset.contains(name));
    options.0.extend(given.values.iter().cloned());
    options
}

/// The required options that have neither a value nor a default.
pub fn missing<'a>(manifest: &'a Manifest, options: &Options) -> Vec<&'a str> {
    required(manifest).into_iter().filter(|name| options.value(manifest, name).is_none()).collect()
}

/// Fails unless the pack can work with `options`.
pub fn check_values(pack: &Pack, options: &Options) -> Result<()> {
    let manifest = &pack.manifest;
    if let Some(name) = missing(manifest, options).first() {
        let message = format!("{} needs a value for `${{options.{name}}}`", pack.name);
        return Err(Error::new(Code::MissingValue, message).hint(format!("add `--option {name}=VALUE`")));
    }
    for (name, value) in &options.0 {
        let default = manifest.options.get(name).and_then(|input| input.default.as_ref());
        if value.contains(char::is_control) {
            return Err(Error::new(Code::Usage, format!("the value of the option `{name}` holds a control character")));
        } else if default.is_some_and(serde_json::Value::is_boolean) && Options::as_switch(value).is_none() {
            return Err(Error::new(Code::Usage, format!("the option `{name}` is true or false, not `{value}`")));
        }
    }
    for (name, server) in &manifest.mcp {
        secrets::needs(server, manifest, options)
            .context(|| format!("the server `{name}` cannot work with these options"))?;
    }
    Ok(())
}
