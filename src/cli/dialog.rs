//! How the operations' questions are worded and asked.

use std::collections::BTreeSet;

use super::ui::Ui;
use super::{items, render_difference, review};
use crate::error::{Error, Result};
use crate::import::choices::Choice;
use crate::install::difference::Difference;
use crate::install::fetch;
use crate::install::resolve::Candidate;
use crate::install::team::PackReview;
use crate::install::trust::Doubt;
use crate::manifest::{Manifest, Problem};
use crate::ops::{Consent, Dialog, LINK_TERMS, Review, SecretQuestion};
use crate::state::consent::Item;
use crate::state::secrets;
use crate::state::trust::Trust;
use crate::sys::{Env, Progress, Prompter, Secret};
use crate::team::LIST_FILE;
use crate::text;

impl Dialog for Ui {
    fn pick(&self, choices: &[Choice]) -> Result<Vec<String>> {
        let rows = choices.iter().map(|choice| (&*choice.name, &*choice.description));
        let picked =
            self.pick_with_filter(&format!("The source has {} packs", choices.len()), &rows.collect::<Vec<_>>())?;
        if picked.is_empty() {
            return Err(Error::failed("nothing was picked, so nothing was installed"));
        }
        Ok(picked.into_iter().map(|at| choices[at].name.clone()).collect())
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

    fn review(&self, env: &Env, review: &Review<'_>) -> Result<Consent> {
        review::ask(self, env, review)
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

    fn confirm_update(&self, difference: &Difference) -> Result<bool> {
        self.confirm(&difference.summary(), &[], "Update it?")
    }

    fn confirm_global_removal(&self, names: &[String]) -> Result<bool> {
        self.confirm("This project has no packs. The global ones are:", names, "Remove those?")
    }

    fn show_problem(&self, problem: &Problem) {
        self.warn(&problem.brief.clone().filter(|_| !self.verbose).unwrap_or_else(|| problem.to_string()));
    }

    fn show_difference(&self, difference: &Difference) {
        render_difference::show(self, difference);
    }

    fn show_approved(&self, item: &Item) {
        self.approval(&items::approved(item, self.verbose));
        for warning in &item.warnings {
            self.warn(&format!("{}: {warning}", item.capability));
        }
    }

    fn show_approved_setting(&self, pack: &str, change: &str) {
        self.approval(&format!("{pack}: {change}"));
    }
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
