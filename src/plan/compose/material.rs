//! Making references and skills from refs. They get their ids when they join a plan.

use super::manifest::{ManifestRef, Reader};
use super::resolve::{LocalPath, Resolver, SourceFile, Target};
use super::yaml;
use crate::error::{Code, Error, Result};
use crate::manifest::front_matter;
use crate::plan::model::{Reference, Skill, Source};
use crate::plan::sources::catalog::Kind;
use crate::plan::sources::file::{decode, is_local};

const MAX_DESCRIPTION: usize = 300;
const MAX_ALIAS_HOPS: usize = 8;

/// The reference that a ref stands for. `pack` is the pack whose catalog the ref is written in, if any.
pub fn reference(resolver: &Resolver<'_>, listed_ref: &ManifestRef, pack: Option<&str>) -> Result<Reference> {
    follow_reference(resolver, listed_ref, pack, 0)
}

/// `hops` is how many of the catalog's aliases have led here.
fn follow_reference(
    resolver: &Resolver<'_>,
    listed_ref: &ManifestRef,
    pack: Option<&str>,
    hops: usize,
) -> Result<Reference> {
    let named = |source| Reference {
        id: String::new(),
        name: listed_ref.name.clone().unwrap_or_else(|| default_name(&listed_ref.target)),
        description: listed_ref.description.clone(),
        source,
        path: None,
        root_path: None,
        files: None,
    };
    let resolve = || match resolver.target(Kind::Reference, &listed_ref.target, pack)? {
        Target::Url(url) => Ok(Reference { path: Some(url.clone()), ..named(Source::Url { url }) }),
        Target::Path(local) => local_reference(resolver, &local, named),
        Target::Catalog(_) if hops >= MAX_ALIAS_HOPS => {
            Err(Error::new(Code::Cycle, format!("the catalog reference {} leads back to itself", listed_ref.target)))
        }
        Target::Catalog(entry) => {
            let text = resolver.catalog_file(&entry)?;
            let alias = Reader::alias(&yaml::File::parse(&text.name, &text.bytes)?)?;
            let (name, description) =
                (listed_ref.name.clone().or(alias.name), listed_ref.description.clone().or(alias.description));
            follow_reference(resolver, &ManifestRef { name, description, ..alias }, text.pack.as_deref(), hops + 1)
        }
    };
    resolve().map_err(|error| if hops > 1 { error } else { listed_ref.locate(error) })
}

fn local_reference(
    resolver: &Resolver<'_>,
    local: &LocalPath,
    named: impl Fn(Source) -> Reference,
) -> Result<Reference> {
    let (whole, path) = (local.whole(), resolver.stored(&local.whole()));
    let with = |source: Source| named(local.git.clone().map_or(source, Source::Git));
    Ok(if local.is_glob() {
        let files = local.matches()?.iter().map(|file| resolver.stored(file)).collect();
        Reference { files: Some(files), ..with(Source::Glob { path }) }
    } else if whole.is_dir() {
        Reference { root_path: Some(path.clone()), ..with(Source::Directory { path }) }
    } else if whole.exists() {
        Reference { path: Some(path.clone()), ..with(Source::File { path }) }
    } else {
        return Err(local.missing(Kind::Reference));
    })
}

/// The skills that a ref names.
pub fn skills(resolver: &Resolver<'_>, listed_ref: &ManifestRef, pack: Option<&str>) -> Result<Vec<Skill>> {
    let texts = resolver.files(Kind::Skill, &listed_ref.target, pack).map_err(|error| listed_ref.locate(error))?;
    let skill = |SourceFile { name: file, bytes, path, source, .. }| {
        let (name, description) = describe(&decode(&file, &bytes)?);
        let folder = path.parent().and_then(|folder| folder.file_name()).unwrap_or("skill".as_ref());
        Ok(Skill {
            id: String::new(),
            name: listed_ref.name.clone().or(name).unwrap_or_else(|| folder.to_string_lossy().into_owned()),
            description: listed_ref.description.clone().or(description),
            source,
            path: resolver.stored(&path),
        })
    };
    texts.into_iter().map(skill).collect()
}

/// A reference's name if it is given none: the last part of its path, or of a URL with no path, the host.
fn default_name(target: &str) -> String {
    let is_remote = !is_local(target);
    let path = if is_remote { target.split(['#', '?']).next().unwrap_or(target) } else { target };
    path.rsplit(['/', '\\']).find(|part| !part.is_empty()).unwrap_or(target).to_owned()
}

/// A skill's name and description: from its front matter, or else its first heading and paragraph.
fn describe(text: &str) -> (Option<String>, Option<String>) {
    let document = front_matter::Document::parse(text);
    let lines = || document.body.lines().map(str::trim);
    let heading = lines().find_map(|line| line.strip_prefix("# ")).map(str::trim);
    let is_prose = |line: &&str| !line.is_empty() && !line.starts_with('#');
    let paragraph = lines().skip_while(|line| !is_prose(line)).take_while(is_prose).collect::<Vec<_>>().join(" ");
    let opening: String = paragraph.chars().take(MAX_DESCRIPTION).collect();
    let description = document.text("description").or(Some(opening.trim_end()).filter(|text| !text.is_empty()));
    (document.text("name").or(heading).map(str::to_owned), description.map(str::to_owned))
}
