//! `pack inspect`.

use serde_json::json;

use super::publish::show_problems;
use crate::cli::args::Inspect;
use crate::cli::ui::{BOLD, CAUTION, DIM, GOOD, Ui, plain};
use crate::error::{Code, Result};
use crate::import::choices::Choice;
use crate::install::Session;
use crate::manifest::{Level, Problems};
use crate::pack::{Format, Kind, Pack};
use crate::source::Source;
use crate::state::{Identity, Options, Release, Request, State, Store, Use, consent};
use crate::text;

pub struct Subject<'a> {
    release: Release,
    pub pack: std::sync::Arc<Pack>,
    counter_signers: Vec<crate::bundle::PublicKey>,
    pub problems: Problems,
    used: Option<&'a Use>,
}

pub fn find<'a>(
    typed: &str,
    pick: Option<String>,
    format: Option<Format>,
    session: &Session<'_>,
    state: &'a State,
) -> Result<Subject<'a>> {
    let used = session.scope_of(state, typed, false).and_then(|target| state.find_use(target.key(), typed));
    if let Some(release) =
        used.map(|used| &used.release).or_else(|| state.releases.iter().rfind(|release| &*release.name == typed))
    {
        let pack = Store::new(&session.env.dirs).load(release)?.into();
        return Ok(Subject {
            release: release.clone(),
            pack,
            counter_signers: Vec::new(),
            problems: Problems::default(),
            used,
        });
    }
    let candidate =
        session.resolve_unchecked(&Request { pick, format, ..Request::typed(typed, session.env)? }, &[], None)?;
    let release = candidate.release(candidate.identity());
    let counter_signers = candidate.seal.iter().flat_map(|seal| seal.signers()).skip(1).collect();
    Ok(Subject { release, pack: candidate.pack, counter_signers, problems: candidate.problems, used: None })
}

fn list_choices(request: &Request, session: &Session<'_>, ui: &Ui) -> Result<u8> {
    let choices = session.choices_of(request)?;
    let row = |choice: &Choice| {
        vec![
            (BOLD, choice.name.clone()),
            plain(text::shorten(choice.description.lines().next().unwrap_or_default(), 90)),
        ]
    };
    ui.table(&[], &choices.iter().map(row).collect::<Vec<_>>());
    ui.hint("add `--pick NAME` to look into one of these");
    let packs: Vec<_> =
        choices.iter().map(|choice| json!({ "name": choice.name, "description": choice.description })).collect();
    ui.finish(true, &json!({ "packs": packs }))
}

pub fn run(Inspect { subject: typed, pick, format, .. }: Inspect, session: &Session<'_>, ui: &Ui) -> Result<u8> {
    let state = session.state()?;
    let Subject { release, pack, counter_signers, problems, used } = match find(&typed, pick, format, session, &state) {
        Err(error) if error.code == Code::Ambiguous && Source::parse(&typed, session.env).is_ok() => {
            return list_choices(&Request { format, ..Request::typed(&typed, session.env)? }, session, ui);
        }
        found => found?,
    };
    let standing = |key| match (state.trust.is_revoked(key), state.trust.allows(&session.config, key, &pack.name)) {
        (true, _) => "revoked",
        (_, true) => "trusted",
        _ => "not trusted",
    };
    let (signer, trust) = match &release.identity {
        Identity::BuiltIn => ("built into pack".to_owned(), "trusted"),
        Identity::Key(key) => (state.trust.describe(key), standing(key)),
        Identity::Unsigned(_) => ("nobody".to_owned(), "unsigned"),
    };
    let fact = |name: &str, value| vec![(DIM, name.to_owned()), value];
    let commit = release.commit.as_ref().map(|commit| format!(" at {}", text::shorten(commit, 12))).unwrap_or_default();
    let mut facts = vec![
        fact("source", plain(format!("{}{commit}", release.source))),
        fact("read as", plain(pack.format.title())),
        fact("digest", plain(release.digest)),
        fact("signed by", (if trust == "trusted" { GOOD } else { CAUTION }, format!("{signer}, {trust}"))),
    ];
    facts.extend(
        counter_signers
            .iter()
            .map(|key| fact("and by", plain(format!("{}, {}", state.trust.describe(key), standing(key))))),
    );
    facts.push(fact(
        "holds",
        plain(format!(
            "{}, {}",
            text::count(pack.tree.files.len(), "file"),
            indicatif::HumanBytes(pack.tree.total_bytes())
        )),
    ));
    ui.out(&[
        (BOLD, release.to_string()),
        plain(pack.manifest.description.as_ref().map(|line| format!(": {line}")).unwrap_or_default()),
    ]);
    ui.table(&[], &facts);

    let options = used.map(|used| used.options.clone()).unwrap_or_default();
    let contents = show_contents(&pack, &options, used, ui);
    crate::cli::render::left_out(ui, &pack.left_out);
    show_problems(&problems, &[Level::Error], ui);
    let report = crate::install::PackReport::of_release(&release, None, crate::install::Standing::Stored);
    let document = json!({
        "name": release.name, "version": release.version, "description": pack.manifest.description, "digest": release.digest,
        "source": release.source, "commit": release.commit, "signer": report.signer, "trust": trust,
        "counter_signers": counter_signers.iter().map(crate::bundle::PublicKey::fingerprint).collect::<Vec<_>>(),
        "files": pack.tree.files.len(), "bytes": pack.tree.total_bytes(), "capabilities": contents,
        "secrets": pack.manifest.secrets, "options": pack.manifest.options, "problems": problems.0,
        "format": pack.format, "left_out": pack.left_out,
    });
    ui.finish(problems.refuse(&[Level::Error], "").is_ok(), &document)
}

fn show_contents(pack: &Pack, options: &Options, used: Option<&Use>, ui: &Ui) -> Vec<serde_json::Value> {
    let items = consent::items(pack, options);
    let mut contents = Vec::new();
    ui.line("");
    for capability in pack.capabilities().map(|capability| capability.id()).collect::<Vec<_>>() {
        let item = items.iter().find(|item| item.capability == capability);
        let skill = pack.skills.iter().find(|skill| capability.kind == Kind::Skill && *skill.name == capability.name);
        let scripts: Vec<_> = skill.iter().flat_map(|skill| skill.scripts(&pack.tree)).collect();
        let answer = item.zip(used).map(|(item, used)| used.answer(item));
        let consent = item.map(|_| {
            format!(" ({})", answer.map_or("needs approval".to_owned(), |answer| format!("{answer:?}").to_lowercase()))
        });
        ui.out(&[(BOLD, capability.to_string()), (CAUTION, consent.unwrap_or_default())]);
        skill.iter().for_each(|skill| {
            ui.line(format!("  {}", text::shorten(&text::join(skill.description.split_whitespace(), " "), 100)))
        });
        item.iter()
            .flat_map(|item| item.details.iter().chain(&item.warnings))
            .for_each(|detail| ui.line(format!("  {}", text::show_blanks(detail))));
        if !scripts.is_empty() {
            ui.line(format!("  scripts: {}", scripts.join(", ")));
        }
        contents.push(json!({
            "kind": capability.kind, "name": capability.name, "description": skill.map(|skill| &skill.description), "scripts": scripts,
            "needs_consent": item.is_some(), "answer": answer, "details": item.map(|item| &item.details), "warnings": item.map(|item| &item.warnings),
        }));
    }
    let titled = |title: &Option<String>| title.as_ref().map(|title| format!(" ({title})")).unwrap_or_default();
    for (name, input) in &pack.manifest.secrets {
        ui.out(&[(BOLD, format!("secret {name}")), plain(titled(&input.title))]);
    }
    for (name, input) in &pack.manifest.options {
        let value = options.value(&pack.manifest, name).map(|value| format!(" = {value}")).unwrap_or_default();
        ui.out(&[(BOLD, format!("option {name}")), plain(value + &titled(&input.title))]);
    }
    contents
}
