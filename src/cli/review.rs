//! The one screen that shows who a pack is from and all that it would run.

use super::items;
use super::ui::Ui;
use crate::bundle::{Build, Signer};
use crate::error::Result;
use crate::install::fetch;
use crate::install::trust::Doubt;
use crate::ops::{Consent, Review};
use crate::source::Source;
use crate::state::Identity;
use crate::state::consent::Item;
use crate::sys::Env;

pub fn ask(ui: &Ui, env: &Env, review: &Review<'_>) -> Result<Consent> {
    let Review { release, doubt, items, sandbox, .. } = review;
    let source = Source::recorded(&release.source)?;
    let heading = match release.identity {
        Identity::BuiltIn => format!("{release}, built into pack"),
        _ if matches!(source, Source::Inline(_)) => format!("{release}, a server of your own"),
        _ => format!("{release}, from {}", fetch::show(env, &source)),
    };
    let mut lines: Vec<_> = publisher(review, &source).into_iter().map(|line| (1, line)).collect();
    if !review.scripts.is_empty() {
        lines.push((1, "These skills have scripts, which run if the agent is allowed to:".to_owned()));
        lines.extend(review.scripts.iter().map(|(skill, scripts)| (2, format!("{skill}: {scripts}"))));
    }
    if items.is_empty() {
        let is_yes = ui.choose(&heading, &lines, "Install it?", &["yes", "no"])? == "yes";
        return Ok(if is_yes { Consent::All } else { Consent::None });
    }
    lines.push((0, String::new()));
    lines.extend(items::in_full(items));
    if release.request.link && items.iter().any(Item::runs_pack_files) {
        lines.push((1, "linked: edits to its scripts will run, with no further question".to_owned()));
    }
    lines.push((0, String::new()));
    let mut answers = vec!["all", "none", "choose"];
    if let Some(sandbox) = sandbox {
        lines.push((1, format!("`sandbox` allows all, and confines the pack: it {sandbox}.")));
        answers.push("sandbox");
    }
    lines.push((1, format!("`none` {}.", if doubt.is_some() { "installs nothing" } else { "leaves these off" })));
    Ok(match ui.choose(&heading, &lines, "Allow?", &answers)? {
        "all" => Consent::All,
        "sandbox" => Consent::Confined,
        "choose" => {
            let names: Vec<_> = items.iter().map(items::short_name).collect();
            let rows: Vec<_> = names.iter().map(|name| (&**name, "")).collect();
            Consent::Chosen(ui.tick("Allow which?", &rows, review.approved)?)
        }
        _ => Consent::None,
    })
}

/// Who signed it, and if they are not trusted yet, what the user can go by.
fn publisher(Review { release, trust, doubt, .. }: &Review<'_>, source: &Source) -> Vec<String> {
    let provenance = release.provenance.iter().map(|build| format!("Its npm package was built by {build}."));
    let own = match (doubt, release.signer()) {
        (Some(Doubt::UnknownPublisher(Signer::Key(key))), _) => vec![
            format!("signed by {}", key.fingerprint()),
            "You have not trusted this key. Compare it with the publisher's.".into(),
            format!("Installing trusts it for {}, later versions too.", release.name),
        ],
        (Some(Doubt::UnknownPublisher(Signer::Ci(build))), _) => {
            vec![
                format!("built by {build}"),
                what_it_proves(build, source).into(),
                format!("Installing trusts that repository for {}, later versions too.", release.name),
            ]
        }
        (Some(Doubt::Unsigned), _) => {
            vec![format!("It is not signed. A yes holds for these exact files ({}).", release.digest.short())]
        }
        (None, Some(signer)) => vec![trust.credit(&signer)],
        (None, None) if release.identity == Identity::BuiltIn || matches!(source, Source::Inline(_)) => Vec::new(),
        (None, None) => vec!["It is not signed.".into()],
    };
    own.into_iter().chain(provenance).collect()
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
