//! Finding a plugin that another needs, in the marketplace that the other came from.

use super::{Resolver, choices};
use crate::error::Result;
use crate::import::choices::MARKETPLACES;
use crate::manifest::Name;
use crate::source::{GitSpec, Source};
use crate::state::{Release, Request};

/// The request for `name` in the marketplace of `dependant`. `None` if it has none, or that does not list the name.
pub fn find(resolver: &Resolver<'_>, dependant: &Release, name: &str) -> Result<Option<Request>> {
    if let Some((registry, _)) = dependant.request.registry_name() {
        let found = resolver.registries.find(&resolver.sources, registry, name).ok();
        return Ok(
            found.map(|(registry, _)| Request { source: format!("{}/{name}", registry.name), ..Request::default() })
        );
    }
    let Some(source) = source_of(dependant)? else { return Ok(None) };
    let offered = choices::of(resolver, &source, None)?;
    let choice = offered.iter().find(|choice| Name::slug(&choice.name).is_some_and(|slug| *slug == *name));
    choice.map(|choice| Ok(Request { pick: Some(choice.name.clone()), ..Request::of(source)? })).transpose()
}

/// The source that the plugin was picked from; or for one that was named by its folder, the marketplace around it.
fn source_of(dependant: &Release) -> Result<Option<Source>> {
    let source = Source::recorded(&dependant.request.source)?;
    Ok(match source {
        _ if dependant.request.pick.is_some() => Some(source),
        Source::Git(spec) => Some(Source::Git(GitSpec { folder: String::new(), ..spec })),
        Source::Folder(folder) => {
            let mut above = folder.ancestors();
            let top = above.find(|folder| MARKETPLACES.iter().any(|path| folder.join(path).is_file()));
            top.map(|top| Source::Folder(top.to_owned()))
        }
        _ => None,
    })
}
