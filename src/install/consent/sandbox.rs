//! What `--sandbox`, `--no-sandbox` and `--grant` make of a use's confinement, and how an item says what holds it.

use std::path::Path;

use crate::error::{Code, Error, Result};
use crate::manifest::{Grant, Sandbox};
use crate::sandbox::{self, Enforcement};
use crate::state::consent::{Confinable, Item};
use crate::state::policy::Policy;
use crate::state::{Confinement, Identity, Release};
use crate::sys::Env;

/// The confinement that follows from the flags `given`, where the use had `earlier`.
///
/// `--sandbox` and `--no-sandbox` replace all that was said before. `--grant` alone adds to it, and also confines a pack
/// whose `items` declare no sandbox at all.
pub fn after(earlier: &Confinement, given: &Confinement, items: &[Item]) -> Confinement {
    if given.sandbox.is_some() || given.grants.is_empty() {
        return if given.is_unset() { earlier } else { given }.clone();
    }
    let declares = items.iter().any(|item| matches!(item.confinable, Confinable::Declared(_)));
    let sandbox = if declares { earlier.sandbox.filter(|is_on| *is_on) } else { Some(true) };
    Confinement { sandbox, grants: &earlier.grants | &given.grants }
}

/// `given` with each typed path spelt so that it holds from any folder. Fails for what cannot be granted.
pub fn check(env: &Env, policy: &Policy, given: &Confinement, project: Option<&Path>) -> Result<Confinement> {
    policy.refuse_confinement(given)?;
    let spell = |typed: &String| match typed.starts_with('{') {
        true => Ok(typed.clone()),
        false if sandbox::is_protected(env, &env.resolve(typed)) => {
            let why = "it holds the state of pack, a keyring, or an agent's credentials";
            Err(Error::new(Code::Forbidden, format!("`{typed}` cannot be granted")).cause(why))
        }
        false => Ok(sandbox::spell(&crate::files::tidy(&env.resolve(typed)), &env.home, project)),
    };
    let check = |grant: &Grant| {
        let grant = match grant {
            Grant::Read(path) => Grant::Read(spell(path)?),
            Grant::Write(path) => Grant::Write(spell(path)?),
            other => other.clone(),
        };
        grant.fault().map_or(Ok(grant), |fault| Err(Error::new(Code::Usage, format!("the grant {fault}"))))
    };
    Ok(Confinement { sandbox: given.sandbox, grants: given.grants.iter().map(check).collect::<Result<_>>()? })
}

/// `item`, saying what really holds its program on this machine.
pub fn told(item: &Item, confinement: &Confinement, release: &Release, policy: &Policy) -> Item {
    let mut item = item.clone();
    let declared = match &item.confinable {
        Confinable::No => return item,
        Confinable::Undeclared => None,
        Confinable::Declared(sandbox) => Some(sandbox),
    };
    // Its last line says what it declares.
    item.details.truncate(item.details.len() - usize::from(declared.is_some()));
    let Some(sandbox) = confinement.of(declared, release, policy) else {
        item.details.push("not confined: it can do all that you can".into());
        return item;
    };
    let enforcement = Enforcement::here();
    let word = if enforcement.holds_files() { "confined" } else { "its sandbox is not enforced here" };
    item.details.push(format!("{word}: {}", sandbox.describe()));
    item.warnings.extend(enforcement.gaps(&sandbox).into_iter().map(str::to_owned));
    item
}

/// Whether `item` is a program that declares no sandbox, and is given none.
pub fn is_free(item: &Item, confinement: &Confinement, release: &Release, policy: &Policy) -> bool {
    item.confinable == Confinable::Undeclared && confinement.of(None, release, policy).is_none()
}

/// The sandbox that the prompt can offer for `item`, in words.
pub fn offer(item: &Item, confinement: &Confinement, release: &Release, policy: &Policy) -> Option<String> {
    let can =
        confinement.sandbox.is_none() && release.identity != Identity::BuiltIn && Enforcement::here().holds_files();
    (is_free(item, confinement, release, policy) && can)
        .then(|| Sandbox::standard().with(&confinement.grants).describe())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(words: &str) -> Confinement {
        let sandbox = words.split(' ').find_map(|word| word.parse().ok());
        Confinement { sandbox, grants: words.split(' ').filter_map(|word| word.parse().ok()).collect() }
    }

    #[test]
    fn a_choice_starts_afresh_and_a_grant_adds() {
        let cases = [
            ("true host:a", "", "true host:a"),
            ("true host:a", "host:b", "true host:a host:b"),
            ("true host:a", "true", "true"),
            ("true host:a", "false", "false"),
            ("false", "host:b", "true host:b"),
        ];
        for (earlier, given, expected) in cases {
            assert_eq!(after(&of(earlier), &of(given), &[]), of(expected), "{earlier} + {given}");
        }
    }
}
