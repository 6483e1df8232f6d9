//! Clearing what an agent has made for a plugin of ours, once that plugin goes.

use std::collections::BTreeSet;
use std::path::PathBuf;

use crate::adapters::Paths;
use crate::adapters::plugins::PluginPaths;
use crate::error::Result;
use crate::install::config_file::ConfigFile;
use crate::install::context::Context;
use crate::install::disk_view::{Disk, DiskView};
use crate::install::draft::Draft;
use crate::install::receipts::{ItemKey, Part, Receipt, Receipts, Site};
use crate::install::reconcile::{Action, Output};
use crate::install::wiring::Wiring;

/// The plugins that this command takes out.
#[derive(Default)]
pub(super) struct Retired {
    folders: Vec<PathBuf>,
    /// The agents' folders for them, which go if they are empty.
    leaves: Vec<PathBuf>,
}

/// Finds them, and adds to the user's `receipts` the agents' own entries for them, so that reconciling deletes those.
pub(super) fn claim(
    context: &Context<'_>,
    draft: &Draft,
    disk: &DiskView,
    wiring: &Wiring,
    receipts: &mut Receipts,
) -> Result<Retired> {
    let goes = |(key, receipt): &(&ItemKey, &Receipt)| {
        let is_held = receipt.holders.iter().any(|holder| !draft.rewire.scopes.contains(holder));
        let is_lost = wiring.lost_packs.iter().any(|(_, lost)| receipt.pack.as_ref() == Some(lost));
        key.part == Part::Folder && !is_held && !is_lost && !wiring.is_wanted(&Site::User, key)
    };
    let going = receipts.items.iter().filter(goes);
    let going: BTreeSet<_> =
        going.filter_map(|(key, receipt)| Some((key.path.clone(), receipt.pack.clone()?))).collect();
    let mut retired = Retired::default();
    for (folder, name) in &going {
        for agent in context.agents.first_class() {
            let paths = Paths { agent, env: context.env, project: None, variables: None };
            let Some(plugins) = &agent.plugins else { continue };
            let Some(paths) = PluginPaths::of_folder(plugins, paths, name, folder) else { continue };
            retired.folders.push(folder.clone());
            retired.leaves.extend(plugins.leaves.iter().filter_map(|leaf| Some(paths.locate(leaf)?.path)));
            for place in &plugins.leftovers {
                let Some(path) = paths.locate(&place.file).map(|found| disk.real_path(&found.path)) else { continue };
                let keys = paths.fill_keys(&place.keys);
                if let Some(value) = disk.value_at(&path, place.syntax(), &keys)? {
                    let config = || (ConfigFile::new(place.syntax()), Default::default());
                    receipts.configs.entry(path.clone()).or_insert_with(config);
                    receipts
                        .items
                        .insert(ItemKey { path, part: Part::Entry(keys) }, Receipt { value, ..Receipt::default() });
                }
            }
        }
    }
    Ok(retired)
}

impl Retired {
    /// Deletes what the plugins' scripts have added to their folders, unless a file that the user edited is kept there.
    pub(super) fn clear(self, disk: &DiskView, output: &mut Output<'_>) {
        for folder in self.folders {
            let is_kept =
                output.changes.iter().any(|change| change.action == Action::Keep && change.path.starts_with(&folder));
            if !is_kept && disk.is_writable(&folder) {
                output.transaction.deletions.push((folder, crate::edit::Guard::Anything));
            }
        }
        output.transaction.prunings.extend(self.leaves);
    }
}
