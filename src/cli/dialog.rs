//! How the operations' questions are worded and asked.

use std::collections::BTreeSet;

use super::render;
use super::ui::Ui;
use crate::bundle::{Build, Signer};
use crate::error::{Error, Result};
use crate::import::choices::Choice;
use crate::install::difference::Difference;
use crate::install::fetch;
use crate::install::resolve::Candidate;
use crate::install::team::PackReview;
use crate::install::trust::Doubt;
use crate::manifest::Manifest;
use crate::ops::{Consent, Dialog, LINK_TERMS, SecretQuestion};
use crate::source::Source;
use crate::state::consent::Item;
use crate::state::trust::Trust;
use crate::state::{Release, secrets};
use crate::sys::{Env, Progress, Prompter, Secret};
use crate::team::LIST_FILE;
use crate::text;

impl Dialog for Ui {
    fn pick(&self, choices: &[Choice]) -> Result<Vec<String>> {
        let rows = choices.iter().map(|choice| (&*choice.name, choice.description.lines().next().unwrap_or_default()));
        self.offer(&format!("The source has {} packs", choices.len()), &rows.collect::<Vec<_>>());
        let names: Vec<_> = choices.iter().map(|choice| &*choice.name).collect();
        loop {
            match picked(&names, &self.ask("Which packs? (1 3-5, names, or all)")?) {
                Ok(picked) if picked.is_empty() => {
                    return Err(Error::failed("nothing was picked, so nothing was installed"));
                }
                Ok(picked) => return Ok(picked.into_iter().map(|at| names[at].to_owned()).collect()),
                Err(error) => self.warn(&error.message),
            }
        }
    }

    fn trust(&self, env: &Env, candidate: &Candidate, doubt: &Doubt, refusal: &str) -> Result<bool> {
        let mut lines = vec![format!("source: {}", fetch::show(env, &candidate.source))];
        let question = match doubt {
            Doubt::UnknownPublisher(Signer::Key(key)) => {
                lines.push(format!("fingerprint: {}", key.fingerprint()));
                lines.push("Compare it with the one that the publisher gives out.".into());
                format!("Trust this key for {}?", candidate.pack.name)
            }
            Doubt::UnknownPublisher(Signer::Ci(build)) => {
                lines.push(format!("built by {build}"));
                lines.push(what_it_proves(build, &candidate.source).into());
                format!("Trust this repository for {}?", candidate.pack.name)
            }
            Doubt::Unsigned => {
                lines.push(format!("digest: {}", candidate.pack.digest));
                let maker = candidate.provenance.as_ref().map(|build| format!("Its npm package was built by {build}"));
                let maker = maker.as_deref().unwrap_or("Nothing shows who made it");
                lines.push(format!("{maker}. A yes holds for these exact files."));
                "Install it anyway?".to_owned()
            }
        };
        self.confirm(refusal, &lines, &question)
    }

    fn link(&self, env: &Env, candidate: &Candidate) -> Result<bool> {
        let details = [
            format!("folder: {}", fetch::show(env, &candidate.source)),
            format!("From now on, {LINK_TERMS}."),
            "That holds whoever makes them: you, a model or a `git pull`. No signature is checked.".to_owned(),
            "A new or changed command line, host or grant still waits for your yes.".to_owned(),
        ];
        self.confirm(&format!("{} would follow its folder", candidate.name), &details, "Link it?")
    }

    fn consent(&self, release: &Release, item: &Item, offer: Option<&str>) -> Result<Consent> {
        let warnings = item.warnings.iter().map(|warning| format!("warning: {warning}"));
        let offered = offer.map(|sandbox| format!("c allows it, and confines this pack: it {sandbox}"));
        let is_live = release.request.link && item.runs_pack_files();
        let linked = is_live.then(|| "linked: edits to its scripts will run, with no further question".to_owned());
        let details: Vec<_> = item.details.iter().cloned().chain(linked).chain(warnings).chain(offered).collect();
        let heading = format!("{release} needs your approval for {}", item.capability);
        Ok(match self.choose(&heading, &details, "Allow it?", offer.map(|_| "confine"))? {
            "yes" => Consent::Yes,
            "confine" => Consent::Confined,
            _ => Consent::No,
        })
    }

    fn option(&self, manifest: &Manifest, name: &str) -> Result<String> {
        let title = manifest.options.get(name).and_then(|input| input.title.as_deref());
        loop {
            match self.ask(title.unwrap_or(name))? {
                value if value.is_empty() => self.warn(&format!("the option `{name}` has no default")),
                value => return Ok(value),
            }
        }
    }

    fn secret(&self, SecretQuestion { pack, manifest, name, destinations }: &SecretQuestion<'_>) -> Result<Secret> {
        let input = manifest.secrets.get(*name);
        let title = input.and_then(|input| input.title.as_deref()).unwrap_or(name);
        if let Some(description) = input.and_then(|input| input.description.as_deref()) {
            self.status("Note", &format!("{title}: {description}"));
        }
        loop {
            let value = self.ask_secret(&format!("{title} ({pack} gives it to {})", destinations.join(" and ")))?;
            if !value.expose().is_empty() || secrets::is_optional(manifest, name) {
                return Ok(value);
            }
            self.warn(&format!("the secret `{name}` cannot be empty; Ctrl-C stops, and changes nothing"));
        }
    }

    fn review_team(&self, env: &Env, trust: &Trust, packs: &[&PackReview]) -> Result<bool> {
        let (mut lines, mut shown_dispatchers) = (Vec::new(), BTreeSet::new());
        for pack in packs {
            lines.push(format!("{}, from {}", pack.release, fetch::show(env, &pack.source)));
            lines.push(format!("  {}", publisher(trust, pack)));
            let dispatchers = pack.dispatchers.iter().filter(|item| shown_dispatchers.insert(item.fingerprint));
            for item in pack.items.iter().chain(dispatchers) {
                lines.push(format!(
                    "  {}: {}",
                    item.capability,
                    text::join(item.details.iter().chain(&item.warnings), "; ")
                ));
            }
            lines.extend(pack.settings.iter().map(|change| format!("  {change}")));
        }
        self.confirm(&format!("{LIST_FILE} asks for these, which you have not agreed to yet"), &lines, "Install them?")
    }

    fn confirm_update(&self, Difference { name, from, to, .. }: &Difference) -> Result<bool> {
        self.confirm(&format!("{name} {from} would become {to}"), &[], "Update it?")
    }

    fn confirm_global_removal(&self, names: &[String]) -> Result<bool> {
        self.confirm("This project has no packs. The global ones are:", names, "Remove those?")
    }

    fn show_difference(&self, difference: &Difference) {
        render::difference(self, difference);
    }

    fn show_approved(&self, item: &Item) {
        self.approval(&format!("{}: {}", item.capability, item.details.join("; ")));
        for warning in &item.warnings {
            self.warn(&format!("{}: {warning}", item.capability));
        }
    }

    fn show_approved_setting(&self, pack: &str, change: &str) {
        self.approval(&format!("{pack}: {change}"));
    }
}

/// The positions of the `names` that `answer` picks: by number, by a range such as `3-5`, by name, or `all`.
pub fn picked(names: &[&str], answer: &str) -> Result<Vec<usize>> {
    let by_numbers = |word: &str| {
        let (first, last) = word.split_once('-').unwrap_or((word, word));
        let range = first.parse::<usize>().ok()?.checked_sub(1)?..last.parse().ok()?;
        Some(range).filter(|range| !range.is_empty() && range.end <= names.len())
    };
    let mut positions = Vec::new();
    for word in answer.split([' ', ',']).filter(|word| !word.is_empty()) {
        let by_name = || names.iter().position(|name| *name == word).map(|at| at..at + 1);
        let range = by_numbers(word).or((answer == "all").then_some(0..names.len())).or_else(by_name);
        positions.extend(range.ok_or_else(|| Error::failed(format!("the list has no `{word}`")))?);
    }
    Ok(positions)
}

/// Who a listed pack is from, and what a yes would mean for that.
fn publisher(trust: &Trust, PackReview { release, doubt, .. }: &PackReview) -> String {
    match (doubt, release.signer()) {
        (Some(Doubt::UnknownPublisher(signer)), _) => {
            format!("{}, which you would trust for this pack", signer.credit())
        }
        (Some(Doubt::Unsigned), _) => {
            format!("not signed: you would accept the files with the digest {}", release.digest)
        }
        (None, Some(signer)) => format!("{}, which is trusted", trust.credit(&signer)),
        (None, None) => release.identity.to_string(),
    }
}

/// What a keyless signature by `build` shows of a pack from `source`.
fn what_it_proves(build: &Build, source: &Source) -> &'static str {
    if matches!(source, Source::Git(spec) if build.repository.is_at(&spec.url)) {
        "That is the repository you are installing, so there is no fingerprint to compare. \
         It proves that its CI signed these files, not that they are safe."
    } else {
        "That is not where you are installing from. Anyone can sign in a repository of their own, \
         so check that this one is the publisher's."
    }
}
