//! Fetching the files of one pack, and no others: its folder, with the submodules and LFS files in it.

use std::borrow::Cow;
use std::cell::LazyCell;

use crate::bundle::{self, FileKind, Listing, MAX_SUM_BYTES, RelPath, SUM_FILE, Sum};
use crate::error::Result;
use crate::import::{self, ChosenFiles, Known, Loaded};
use crate::install::context::Context;
use crate::install::fetch::fetcher;
use crate::pack::Recipe;
use crate::source::{Fetched, Source};

/// Which of the files that git only points at belong to an unsigned pack.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reading {
    Whole,
    /// The same, less the pack's signatures. A linked folder is read so, since the first edit would break them.
    Unsigned,
    /// None, and an LFS pointer is a file like any other. Earlier releases read sources so, and locks pin their digests.
    AsCommitted,
    /// As on a machine that could not get those of one kind, or of either, and so has named them as left out.
    Without {
        submodules: bool,
        large_files: bool,
    },
}

impl Reading {
    /// The other readings that a recorded digest may be of.
    pub const OTHERS: [Self; 4] = [
        Self::AsCommitted,
        Self::Without { submodules: false, large_files: true },
        Self::Without { submodules: true, large_files: false },
        Self::Without { submodules: true, large_files: true },
    ];
}

/// The listing of `fetched`, with the files of the submodules that hold `folder`.
pub fn listing_around<'a>(context: &Context<'_>, fetched: &'a Fetched, folder: &str) -> Cow<'a, Listing> {
    let listing = Cow::Borrowed(&fetched.listing);
    with_submodules(context, fetched, listing, &|submodule| RelPath::is_within(folder, submodule))
}

pub fn with_submodules<'a>(
    context: &Context<'_>,
    fetched: &Fetched,
    listing: Cow<'a, Listing>,
    is_wanted: &dyn Fn(&str) -> bool,
) -> Cow<'a, Listing> {
    fetcher(context).with_submodules(fetched, listing, is_wanted, &|source| context.policy.refuse_source(source))
}

/// Fetches and hashes the files of the pack that `recipe` makes of `fetched`.
pub fn load(context: &Context<'_>, fetched: &Fetched, recipe: &Recipe, reading: Reading) -> Result<Loaded> {
    let (fetcher, folder) = (fetcher(context), &recipe.folder);
    let mut around = listing_around(context, fetched, folder);
    if let Some(earlier) = fetched.listing.earlier.as_deref().filter(|_| reading == Reading::AsCommitted) {
        around = Cow::Borrowed(earlier);
    }
    if reading == Reading::Unsigned {
        let top = RelPath::join(folder, "");
        around.to_mut().entries.retain(|path, _| !path.strip_prefix(&top).is_some_and(bundle::is_seal_file));
    }
    let is_signed = import::is_signed(&around, folder);
    // A signed pack has what its list names, so the list says which pointers to follow. It is verified afterwards.
    let signed = LazyCell::new(|| {
        let path = RelPath::join(folder, SUM_FILE);
        fetcher.fetch_files(fetched, &around.flatten(|listed| listed == path).ok()?).ok()?;
        Sum::parse(&around.read(&path, MAX_SUM_BYTES).ok()??).ok()
    });
    let links = around.within(folder).filter(|(_, kind)| matches!(kind, FileKind::Link(_)));
    let targets: Vec<_> = links.filter_map(|(link, _)| around.resolve(link).ok()).collect();
    let is_wanted = |submodule: &str| match reading {
        _ if is_signed => {
            let holds = |path: &RelPath| RelPath::is_within(&RelPath::join(folder, path), submodule);
            RelPath::is_within(submodule, folder) && signed.as_ref().is_some_and(|sum| sum.files.keys().any(holds))
        }
        Reading::AsCommitted | Reading::Without { submodules: true, .. } => false,
        Reading::Whole | Reading::Unsigned | Reading::Without { .. } => {
            let is_linked =
                |target: &String| RelPath::is_within(target, submodule) || RelPath::is_within(submodule, target);
            RelPath::is_within(submodule, folder) || targets.iter().any(is_linked)
        }
    };
    let listing = with_submodules(context, fetched, Cow::Borrowed(&around), &is_wanted);

    let known = if reading == Reading::AsCommitted { Known::Earliest } else { Known::All };
    let mut chosen = ChosenFiles::of(&listing, recipe, known)?;
    fetcher.fetch_files(fetched, &chosen.files)?;
    let is_signed = chosen.is_signed;
    let is_wanted = |path: &str, digest| match is_signed {
        true => signed.as_ref().is_some_and(|sum| sum.files.get(path) == Some(&digest)),
        false => reading != Reading::AsCommitted,
    };
    let permit = |source: &Source| context.policy.refuse_source(source);
    let fetches = is_signed || !matches!(reading, Reading::Without { large_files: true, .. });
    fetcher.fetch_large_files(fetched, &mut chosen.files, &is_wanted, fetches.then_some(&permit));
    chosen.load(&listing.origin, recipe)
}
