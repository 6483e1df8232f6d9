//! `pack plan …`.

use std::io::Read;
use std::path::Path;
use std::time::Duration;

use serde_json::json;

use super::args::{Format, Misplaced, Plan, PlanFields};
use super::{Work, board, report};
use crate::error::{Code, Error, Result};
use crate::plan::model::Stage;
use crate::plan::{Overview, PlanChange, StoreKind, compose, view};
use crate::sys::http;
use crate::text::{self, one_line, shell_quote};

impl Work<'_> {
    pub fn plan(&self, command: Plan) -> Result<u8> {
        let workspace = &self.workspace;
        match command {
            Plan::Manifested(command) => self.manifested(command),
            Plan::Run(rest) => Err(misplaced("run", &rest)),
            Plan::Brief(rest) => Err(misplaced("brief", &rest)),
            Plan::Create { fields, created_by, store } => {
                let created = workspace.create_plan(store, &self.change(fields)?, created_by.unwrap_or_default())?;
                let label = one_line(created.plan.label());
                let next = format!("{} task add TITLE --plan {}", workspace.command, shell_quote(&label));
                self.show(|| view::plan(&created), || format!("Created plan {label}\nRun: {next}"))
            }
            Plan::Show { subject, format } => {
                let handle = workspace.choose(subject.name())?;
                let (overview, entries) = (workspace.overview(&handle)?, workspace.entries(&handle)?);
                if format == Format::Mermaid {
                    let graph = board::mermaid(&entries);
                    return self.show(|| json!({ "mermaid": graph }), || graph.clone());
                } else if self.ui.json {
                    return self.ui.document(&view::board(&overview, &entries, view::task)).map(|()| 0);
                }
                self.ui.lines(&board::tree(&overview, &entries));
                Ok(0)
            }
            Plan::Get(subject) => {
                let overview = workspace.overview(&workspace.choose(subject.name())?)?;
                self.show(|| view::plan(&overview), || report::plan(&overview))
            }
            Plan::Update { subject, fields } => {
                let changed = workspace.change_plan(&workspace.choose(subject.name())?, &self.change(fields)?)?;
                self.confirm(&changed, |label| format!("Updated plan {label}: {}", view::status_word(&changed)))
            }
            Plan::Log(subject) => {
                let events = workspace.events(&workspace.choose(subject.name())?)?;
                let lines = events.iter().map(|event| {
                    let data = event.data.to_string();
                    format!("{}  {}  {}", event.at, one_line(&event.kind), text::shorten(&data, 300))
                });
                self.show(|| &events, || text::join(lines, "\n"))
            }
            Plan::Move { subject, to, force } => {
                let handle = workspace.choose(subject.name())?;
                let to =
                    to.unwrap_or(if handle.store == StoreKind::Files { StoreKind::Shared } else { StoreKind::Files });
                let how = if to == handle.store { "is already in" } else { "is now in" };
                self.confirm(&workspace.move_plan(&handle, to, force)?, |label| {
                    format!("The plan {label} {how} the {to} store")
                })
            }
            Plan::Archive { older_than: Some(age), .. } | Plan::ArchiveStale { older_than: age } => {
                self.archive_stale(age)
            }
            Plan::Archive { subject, .. } => {
                let unnamed = || Error::new(Code::Usage, "name the plan to archive").hint("or pass `--older-than 7d`");
                let archive = PlanChange { stage: Some(Stage::Archived), ..PlanChange::default() };
                let archived =
                    workspace.change_plan(&workspace.given(subject.name())?.ok_or_else(unnamed)?, &archive)?;
                self.confirm(&archived, |label| format!("Archived plan {label}"))
            }
        }
    }

    fn confirm(&self, overview: &Overview, text: impl FnOnce(&str) -> String) -> Result<u8> {
        self.show(|| view::plan(overview), || text(&one_line(overview.plan.label())))
    }

    fn archive_stale(&self, age: Duration) -> Result<u8> {
        let archived = self.workspace.archive_stale(age)?;
        let lines = archived.iter().map(|overview| format!("Archived plan {}", one_line(overview.plan.label())));
        self.show(
            || archived.iter().map(view::plan).collect::<Vec<_>>(),
            || if archived.is_empty() { "No plan is stale.".to_owned() } else { text::join(lines, "\n") },
        )?;
        self.listed()
    }

    fn change(&self, fields: PlanFields) -> Result<PlanChange> {
        let PlanFields { title, name, description, spec, spec_file, document, document_file, status } = fields;
        let stdin = Some(Path::new("-"));
        if spec_file.as_deref() == stdin && document_file.as_deref() == stdin {
            return Err(Error::new(Code::Usage, "only one of the spec and the document can come from stdin"));
        }
        let read = |path: &Path| {
            if Some(path) != stdin {
                return compose::read_text(&self.workspace.env.resolve(path));
            }
            let mut bytes = Vec::new();
            let is_over =
                std::io::stdin().take(compose::MAX_BYTES + 1).read_to_end(&mut bytes)? as u64 > compose::MAX_BYTES;
            if is_over { Err(compose::too_large("stdin".as_ref())) } else { compose::decode("stdin", &bytes) }
        };
        let (spec_text, document_text) =
            (spec_file.as_deref().map(read).transpose()?, document_file.as_deref().map(read).transpose()?);
        Ok(PlanChange {
            name,
            title,
            description,
            spec: spec.or(spec_text),
            document: document.or(document_text),
            stage: status,
        })
    }
}

fn misplaced(command: &str, Misplaced { words }: &Misplaced) -> Error {
    let words: Vec<_> =
        [command.to_owned()].into_iter().chain(words.iter().map(|word| http::hide_credentials(word))).collect();
    Error::new(Code::Usage, format!("`{command}` is not under `plan`"))
        .hint(format!("run: pack {}", text::shell_line(&words)))
}
