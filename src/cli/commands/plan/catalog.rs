//! `plan catalog`.

use serde_json::json;

use crate::cli::args::plan::{Catalog, CatalogName};
use crate::cli::work::Invocation;
use crate::error::Result;
use crate::plan::sources::catalog;
use crate::plan::sources::catalog::CatalogEntry;
use crate::plan::sources::file;
use crate::plan::values::merged;

pub fn run(cli: &Invocation<'_>, command: Catalog) -> Result<u8> {
    let catalog = catalog::Catalog::new(&cli.context);
    match command {
        Catalog::List { kind } => {
            catalog.make_folders();
            let mut entries = catalog.list()?;
            entries.retain(|entry| kind.is_none_or(|kind| entry.kind == kind));
            let row = |entry: &CatalogEntry| {
                vec![entry.kind.to_string(), entry.name.clone(), entry.path.display().to_string()]
            };
            cli.table(|| json!(entries), "TYPE NAME PATH", entries.iter().map(row))
        }
        Catalog::Show(CatalogName { kind, name }) => {
            let entry = catalog.find(kind, &name, None)?;
            let text = file::decode(&entry.path.display().to_string(), &entry.read()?)?;
            cli.show(
                || merged(json!(entry), json!({ "content": text })),
                || text.strip_suffix('\n').unwrap_or(&text).into(),
            )
        }
        Catalog::Path(CatalogName { kind, name }) => {
            let entry = catalog.find(kind, &name, None)?;
            cli.show(|| &entry, || entry.path.display().to_string())
        }
    }
}
