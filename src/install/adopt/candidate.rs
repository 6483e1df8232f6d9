//! From what was found to a pack on its way in. Nothing is fetched, so the user gets exactly what they had.

use super::found::{Content, Found, Installed, Kind};
use crate::bundle::SigstoreRoot;
use crate::error::Result;
use crate::import::{self, server_entry::Definition};
use crate::install::consent::{UseOptions, options};
use crate::install::pending::PendingInstall;
use crate::install::resolve::{Candidate, Resolver};
use crate::install::trust::Overrides;
use crate::manifest::{Level, Name};
use crate::pack::Recipe;
use crate::source::{Fetched, Source, folder};
use crate::state::Request;

/// What an agent or its user has put into an installed folder. The first may hold secrets.
const NOT_ITS_OWN: [&str; 5] = [".env", ".in_use", ".orphaned_at", ".gemini-extension-install.json", ".apm-pin"];

impl Found {
    /// The pack that this becomes. If it would lack something that the originals have, they are left in place.
    pub fn pending(&mut self, resolver: &Resolver<'_>, use_options: &UseOptions) -> Result<PendingInstall> {
        let (candidate, values) = match &self.content {
            Content::Server(definition) => {
                let candidate = of_server(resolver, definition, &self.name)?;
                // A variable in a URL has become an option.
                let from_env = |name: &String| Some((name.clone(), resolver.context.env.var(name)?.to_owned()));
                let values = candidate.pack.manifest.options.keys().filter_map(from_env).collect();
                (candidate, values)
            }
            Content::Folder(installed) => {
                let candidate = of_folder(installed, &self.name, &resolver.context.sigstore_root())?;
                let files = walkdir::WalkDir::new(&installed.folder)
                    .into_iter()
                    .flatten()
                    .filter(|it| it.file_type().is_file());
                let has_all = self.kind != Kind::Skill
                    || files.count() <= candidate.pack.tree.paths().filter(|it| *it != Recipe::FILE).count();
                let loses = self.kind != Kind::Package && !candidate.pack.left_out.is_empty();
                self.originals.retain(|_| has_all && !loses);
                let declared = &candidate.pack.manifest;
                let is_known = |name: &String| {
                    declared.options.contains_key(name) || options::required(declared).contains(&**name)
                };
                let values = installed.options.iter().filter(|(name, _)| is_known(name)).cloned().collect();
                (candidate, values)
            }
        };
        // Its name was free before this command, so only another pack of this command can have it.
        let overrides = Overrides { source_change: true, ..Overrides::default() };
        Ok(PendingInstall::new(
            Candidate { is_users_own: true, ..candidate },
            &UseOptions { values, ..use_options.clone() },
            &overrides,
        ))
    }
}

fn of_server(resolver: &Resolver<'_>, definition: &Definition, name: &Name) -> Result<Candidate> {
    let mut definition = definition.clone();
    definition.manifest.name = name.to_string();
    let candidate = resolver.resolve(&Request::of(definition.source()?)?, &[], None)?;
    Ok(Candidate { secrets: definition.secrets, ..candidate })
}

fn of_folder(
    Installed { folder, upstream, recipe, selection, .. }: &Installed,
    name: &Name,
    root: &SigstoreRoot,
) -> Result<Candidate> {
    let listing = folder::list(folder, &NOT_ITS_OWN.iter().map(|file| folder.join(file)).collect())?;
    let loaded = import::load_tree(&listing, &Recipe { folder: String::new(), ..recipe.clone() })?;
    let source = upstream.as_ref().map_or_else(|| Source::Folder(folder.clone()), |upstream| upstream.source.clone());
    let candidate = Candidate::read(&Fetched::of(listing, source), loaded, recipe, Some(name), root)?;
    candidate.problems.refuse(&[Level::Error], "it")?;
    let request = upstream.as_ref().map_or(candidate.request.clone(), |upstream| upstream.request.clone());
    Ok(Candidate { request, selection: selection.clone(), ..candidate })
}
