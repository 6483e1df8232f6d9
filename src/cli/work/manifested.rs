//! The plan commands that come from agent-pack.

use serde_json::{Value, json};

use super::args::{Addition, Catalog, CatalogName, Init, Input, InputName, Manifested};
use super::{Work, report};
use crate::cli::ui::plain;
use crate::error::{Code, Error, Result};
use crate::plan::catalog::{self, Kind};
use crate::plan::compose::{self, Added, Draft, Recipe};
use crate::plan::git::{self, Repositories};
use crate::plan::model::{self, Stage};
use crate::plan::{Front, Handle, Overview, StoreKind, view};
use crate::sys::words::Word;
use crate::text::{count, one_line};

impl Manifested {
    pub fn state_dir(&self) -> Option<std::path::PathBuf> {
        if let Self::Init(init) = self { init.state_dir.clone() } else { None }
    }
}

impl Work<'_> {
    pub fn manifested(&self, command: Manifested) -> Result<u8> {
        let (workspace, noun) = (&self.workspace, self.workspace.front.noun());
        match command {
            Manifested::Init(init) => {
                let created = workspace.store_draft(self.draft(*init)?)?;
                let id = &created.plan.id;
                let brief = format!("{} brief --id {id}", workspace.command);
                let document = self.ui.json.then(|| workspace.document(&created.handle())).transpose()?;
                self.show(
                    || json!({ "id": id, "briefCommand": brief, "pack": document }),
                    || format!("Created {noun} {id}\nRun: {brief}"),
                )
            }
            Manifested::List { status, all } => self.list_plans(status.as_deref(), all),
            Manifested::Summary(subject) => {
                let overview = workspace.overview(&workspace.choose(subject.name())?)?;
                let text = (!self.ui.json).then(|| self.summary(&overview)).transpose()?;
                self.show(|| self.summary_json(&overview), || text.unwrap_or_default())
            }
            Manifested::Report(subject) => self.report(&workspace.choose(subject.name())?),
            Manifested::Input(command) => self.input(command),
            Manifested::Reference(Addition::Add { target, which, git }) => {
                let handle = workspace.choose(which.plan.as_deref())?;
                self.added(Kind::Reference, &workspace.add_reference(&handle, &target, self.fetching(&git)?)?)
            }
            Manifested::Skill(Addition::Add { target, which, git }) => {
                let handle = workspace.choose(which.plan.as_deref())?;
                self.added(Kind::Skill, &workspace.add_skills(&handle, &target, self.fetching(&git)?)?)
            }
            Manifested::Sync { subject, git } => {
                let document = workspace.document(&workspace.choose(subject.name())?)?;
                Repositories::new(workspace, self.fetching(&git)?).sync(&document)?;
                self.show(|| &document, || format!("Synced {noun} {}", document.plan.label()))
            }
            Manifested::Clean(subject) => self.clean(subject.name()),
            Manifested::Catalog(command) => self.catalog(command),
            Manifested::Status => self.status(),
        }
    }

    pub(super) fn draft(&self, Init { create_id, name, inputs, includes, git, store, .. }: Init) -> Result<Draft> {
        let store = store.unwrap_or(StoreKind::Files);
        if !self.workspace.front.stores().contains(&store) {
            return Err(Error::new(Code::Usage, "only the files store is seen here").hint("use `pack plan init`"));
        }
        let recipe = Recipe { id: create_id, name, prompt: includes.prompt, inputs, includes: includes.list };
        self.workspace.compose(recipe, store, self.fetching(&git)?)
    }

    pub(super) fn summary_json(&self, overview: &Overview) -> Value {
        if self.is_native() { view::plan(overview) } else { view::summary(&overview.plan, &overview.counts) }
    }

    pub(super) fn summary(&self, overview: &Overview) -> Result<String> {
        let has_stuck = overview.counts.stuck() > 0;
        let tasks = has_stuck.then(|| self.workspace.document(&overview.handle())).transpose()?;
        Ok(report::summary(self.workspace.front, overview, &tasks.map(|document| document.tasks).unwrap_or_default()))
    }

    pub(super) fn report(&self, handle: &Handle) -> Result<u8> {
        let document = self.workspace.document(handle)?;
        let plan = self.workspace.localized(handle.store, document.plan.clone(), false)?;
        let overview = Overview { store: handle.store, plan, counts: document.counts() };
        self.show(|| &document, || report::report(self.workspace.front, &overview, &document.tasks))
    }

    fn list_plans(&self, status: Option<&str>, all: bool) -> Result<u8> {
        let mut plans = self.workspace.overviews()?;
        plans.retain(|overview| match status {
            Some(word) => [overview.counts.progression().word(), overview.plan.stage_given(&overview.counts).word()]
                .contains(&word),
            None => all || overview.plan.stage != Some(Stage::Archived) || !self.is_native(),
        });
        let row = |overview @ Overview { store, plan, counts }: &Overview| {
            let (id, name, status, more) = match self.is_native() {
                true => (plan.label(), plan.heading(), view::status_word(overview), Some(store.to_string())),
                false => (&*plan.id, plan.name.as_deref().unwrap_or("-"), counts.progression().word(), None),
            };
            let numbers = [format!("{}/{}", counts.completed, counts.total), counts.stuck().to_string()];
            let cells = [id, name, status].map(str::to_owned).into_iter().chain(numbers);
            cells.chain([plan.created_at.minute(), plan.updated_at.minute()]).chain(more).collect()
        };
        let heading = match self.is_native() {
            true => "PLAN TITLE STATUS TASKS BLOCKED CREATED UPDATED STORE",
            false => "ID NAME STATUS TASKS BLOCKED CREATED UPDATED",
        };
        self.table(
            || plans.iter().map(|overview| self.summary_json(overview)).collect(),
            heading,
            plans.iter().map(row),
        )?;
        self.listed()
    }

    fn table(
        &self,
        json: impl FnOnce() -> Value,
        heading: &str,
        rows: impl Iterator<Item = Vec<String>>,
    ) -> Result<u8> {
        if self.ui.json {
            return self.ui.document(&json()).map(|()| 0);
        }
        let rows: Vec<_> = rows.map(|row| row.into_iter().map(plain).collect()).collect();
        self.ui.table(&heading.split(' ').collect::<Vec<_>>(), &rows);
        Ok(0)
    }

    fn input(&self, command: Input) -> Result<u8> {
        let workspace = &self.workspace;
        let plan_of = |name| Ok::<_, Error>(workspace.overview(&workspace.choose(name)?)?.plan);
        let (InputName { name, which }, value) = match command {
            Input::List(subject) => {
                let plan = plan_of(subject.name())?;
                let row = |(name, input): (&String, &model::Input)| {
                    let source = plan.input_sources.get(name).map(|provenance| provenance.source.to_string());
                    vec![
                        name.clone(),
                        plan.inputs.get(name).map(model::Input::spell).unwrap_or_default(),
                        if input.required { "yes" } else { "no" }.to_owned(),
                        input.kind.to_string(),
                        source.unwrap_or_default(),
                        input.description.as_deref().unwrap_or_default().trim().replace('\n', " "),
                    ]
                };
                let json = || plan.input_schema.keys().map(|name| view::input(&plan, name)).collect();
                return self.table(
                    json,
                    "NAME VALUE REQUIRED TYPE SOURCE DESCRIPTION",
                    plan.input_schema.iter().map(row),
                );
            }
            Input::Get(InputName { name, which }) => {
                let plan = plan_of(which.plan.as_deref())?;
                plan.input(&name)?;
                return self.show(
                    || view::input(&plan, &name),
                    || plan.inputs.get(&name).map(model::Input::spell).unwrap_or_default(),
                );
            }
            Input::Set { input, value } => (input, Some(value)),
            Input::Unset(input) => (input, None),
        };
        let (overview, unlocked) =
            workspace.set_input(&workspace.choose(which.plan.as_deref())?, &name, value.as_deref())?;
        let json = || {
            let unlocked: Vec<_> = unlocked.iter().map(view::outline).collect();
            json!({ "input": view::input(&overview.plan, &name), "unlocked": unlocked, "summary": self.summary_json(&overview) })
        };
        self.show(json, || {
            let heading = (!unlocked.is_empty()).then(|| format!("\nUnlocked {}:", count(unlocked.len(), "task")));
            let lines = unlocked.iter().map(|task| format!("\n- {} {}", task.id, one_line(&task.title)));
            let verb = if value.is_some() { "Updated" } else { "Unset" };
            [format!("{verb} input {name}.")].into_iter().chain(heading).chain(lines).collect()
        })
    }

    fn added<T: serde::Serialize>(&self, kind: Kind, Added { added, skipped, overview }: &Added<T>) -> Result<u8> {
        let what = match added.len() {
            0 => format!("No new {kind}s added"),
            number => format!("Added {}", count(number, kind.word())),
        };
        let (noun, summary) = (self.workspace.front.noun(), self.summary(overview)?);
        self.show(
            || json!({ format!("{kind}s"): added, "skipped": skipped, "summary": self.summary_json(overview) }),
            || {
                format!(
                    "{what} to {noun} {}; skipped {} already present.\n{summary}",
                    overview.plan.label(),
                    skipped.len()
                )
            },
        )
    }

    /// Only a flag narrows it, not AGENT_PACK_ID.
    fn clean(&self, plan: Option<&str>) -> Result<u8> {
        let workspace = &self.workspace;
        let handles = match plan {
            Some(plan) => vec![workspace.find(plan)?],
            None => workspace.overviews()?.iter().map(Overview::handle).collect(),
        };
        let documents: Vec<_> = handles.iter().map(|handle| workspace.document(handle)).collect::<Result<_>>()?;
        let (hashes, removed) = git::clean(workspace, &documents)?;
        let ids: std::collections::BTreeSet<_> = handles.iter().map(|handle| &handle.id).collect();
        self.show(
            || json!({ "packIds": ids, "repoHashes": hashes, "removed": removed }),
            || {
                let (paths, plans) = (count(removed.len(), "cache path"), count(ids.len(), workspace.front.noun()));
                format!("Cleaned {paths} for {} across {plans}", count(hashes.len(), "git repo"))
            },
        )?;
        self.listed()
    }

    fn catalog(&self, command: Catalog) -> Result<u8> {
        let catalog = catalog::Catalog::new(&self.workspace);
        match command {
            Catalog::List { kind } => {
                catalog.make_folders();
                let mut entries = catalog.list()?;
                entries.retain(|entry| kind.is_none_or(|kind| entry.kind == kind));
                let row = |entry: &catalog::Entry| {
                    vec![entry.kind.to_string(), entry.name.clone(), entry.path.display().to_string()]
                };
                self.table(|| json!(entries), "TYPE NAME PATH", entries.iter().map(row))
            }
            Catalog::Show(CatalogName { kind, name }) => {
                let entry = catalog.find(kind, &name, None)?;
                let text = compose::decode(&entry.path.display().to_string(), &entry.read()?)?;
                self.show(
                    || view::merged(json!(entry), json!({ "content": text })),
                    || text.strip_suffix('\n').unwrap_or(&text).into(),
                )
            }
            Catalog::Path(CatalogName { kind, name }) => {
                let entry = catalog.find(kind, &name, None)?;
                self.show(|| &entry, || entry.path.display().to_string())
            }
        }
    }

    fn status(&self) -> Result<u8> {
        let (env, places) = (self.workspace.env, &self.workspace.places);
        let shown = |path: &std::path::Path| Some(path.display().to_string());
        let fields = [
            ("cwd", "Workspace", shown(&places.cwd)),
            ("repoRoot", "Repo root", shown(if self.is_native() { &places.root } else { &places.cwd })),
            ("configDir", "Config dir", shown(&places.catalog)),
            ("stateDir", "State dir", shown(&places.state)),
            ("cacheDir", "Cache dir", shown(&places.cache)),
            ("gitCacheDir", "Git cache dir", shown(&places.cache.join("git"))),
            ("packDir", "Plan files", shown(&places.state.join("packs"))),
            ("eventDir", "Event logs", shown(&places.state.join("events"))),
            ("lockDir", "Lock dir", shown(&places.cache.join("locks"))),
            ("indexPath", "Index", shown(&places.state.join("index.json"))),
            ("database", "Database", shown(&places.database).filter(|_| self.workspace.front == Front::Pack)),
            ("defaultPackId", "AGENT_PACK_ID", env.var("AGENT_PACK_ID").map(str::to_owned)),
            ("defaultCreateId", "AGENT_PACK_CREATE_ID", env.var("AGENT_PACK_CREATE_ID").map(str::to_owned)),
        ];
        let set = || fields.iter().filter_map(|(key, label, value)| Some((*key, *label, value.as_deref()?)));
        self.show(
            || set().map(|(key, _, value)| (key, value)).collect::<Value>(),
            || crate::text::join(set().map(|(_, label, value)| format!("{label}: {value}")), "\n"),
        )
    }
}
