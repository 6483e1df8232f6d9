//! What all capabilities that go to a descriptor's place have in common.

use std::path::{Path, PathBuf};

use serde_json::json;

use super::{Body, Unreadable, WiringBuilder};
use crate::adapters::{Companion, ConfigPlace, Paths, Pointer};
use crate::bundle::File;
use crate::edit::Syntax;
use crate::error::Result;
use crate::files;
use crate::install::disk_view::Disk;
use crate::install::receipts::{ConfigFile, Key, Part};
use crate::state::ScopeKey;

/// Who wants something: a scope's pack, or nobody in particular for a dispatcher, which serves all scopes.
#[derive(Clone, Copy)]
pub(super) struct Asker<'a> {
    pub scope: Option<&'a ScopeKey>,
    pub pack: &'a str,
    pub paths: Paths<'a>,
    pub pointer: &'a Pointer,
}

pub(super) fn config_file(place: &ConfigPlace, paths: Paths<'_>) -> ConfigFile {
    // A companion in the same file may be what says how that file starts.
    let shared_seed = paths.agent.companions_of(place).iter().find_map(|companion| match companion {
        Companion::Entry { file, seed, .. } if *file == place.file => seed.as_ref(),
        _ => None,
    });
    ConfigFile {
        seed: place.seed.as_ref().or(shared_seed).map_or(json!({}), |seed| paths.fill_value(seed)),
        lock_folder: place.lock_folder.as_ref().and_then(|folder| paths.locate(folder)).map(|folder| folder.path),
        ..ConfigFile::new(place.syntax())
    }
}

impl WiringBuilder<'_> {
    /// Returns the reason if the file cannot be read.
    pub(super) fn check_readable(&mut self, asker: Asker<'_>, path: &Path, syntax: Syntax) -> Result<Option<String>> {
        let (shown, agent) = (self.env.show(path), asker.paths.agent);
        let (scope, pack) = (asker.scope.cloned(), asker.pack.to_owned());
        match &self.disk.config(path, syntax)?.document {
            Ok(document) => {
                let step = document.first_comment().map(|line| {
                    format!(
                        "take the comment out of {shown}:{line}; {} reads that file only as strict JSON",
                        agent.name
                    )
                });
                self.wiring.steps.extend(step.map(|text| super::UserStep { scope, pack, text }));
                Ok(None)
            }
            Err(fault) => {
                self.wiring.unreadable.push(Unreadable {
                    path: path.to_owned(),
                    fault: fault.clone(),
                    agent: agent.id.to_string(),
                    scope,
                    pack,
                });
                Ok(Some(format!("{shown}:{}: {}", fault.line, fault.message)))
            }
        }
    }

    /// Wants what `place` needs. Returns where things have landed, which a plugin changes, or why they cannot.
    pub(super) fn want_companions(
        &mut self,
        asker: Asker<'_>,
        place: &ConfigPlace,
        path: PathBuf,
    ) -> Result<Result<PathBuf, String>> {
        let mut landed = Ok(path);
        for companion in asker.paths.agent.companions_of(place) {
            let outcome = self.want_companion(asker, companion)?;
            landed = landed.and_then(|path| outcome.map(|plugin| plugin.unwrap_or(path)));
        }
        Ok(landed)
    }

    pub(super) fn want_companion(
        &mut self,
        asker: Asker<'_>,
        companion: &Companion,
    ) -> Result<Result<Option<PathBuf>, String>> {
        let paths = asker.paths;
        let (Companion::Entry { file, .. } | Companion::Plugin(file)) = companion;
        let Some(location) = paths.locate(file) else { return Ok(Err(format!("`{file}` cannot be located"))) };
        let path = self.disk.real_path(&location.path);
        match companion {
            Companion::Entry { keys, value, seed, .. } => {
                let config = ConfigFile {
                    seed: seed.as_ref().map_or(json!({}), |seed| paths.fill_value(seed)),
                    ..ConfigFile::new(Syntax::Json)
                };
                let key = Key { path: path.clone(), part: Part::Entry(paths.fill_keys(keys)) };
                self.want(asker.scope, location.in_project, key, None, || {
                    Body::Config(config, paths.fill_value(value))
                });
                Ok(self.check_readable(asker, &path, Syntax::Json)?.map_or(Ok(None), Err))
            }
            Companion::Plugin(_) => {
                let (key, plugin) = (
                    Key { path: path.clone(), part: Part::File },
                    File::from_bytes(asker.pointer.plugin(&paths.agent.id)),
                );
                if self.receipt(&key).is_none()
                    && files::occupied(&path)
                    && self.disk.digest(&path).ok() != Some(plugin.digest)
                {
                    return Ok(Err(format!("you have a file `{}`, where our plugin would go", self.env.show(&path))));
                }
                self.want(asker.scope, location.in_project, key, None, || Body::Files(vec![(String::new(), plugin)]));
                Ok(Ok(Some(path)))
            }
        }
    }
}
