//! `${…}` references in a manifest's strings. `$${` stands for a literal `${`.

use crate::error::{Error, Result};

/// What one `${…}` stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reference<'a> {
    Secret(&'a str),
    Option(&'a str),
    /// A variable of the agent's environment, read at launch. `NAME:-TEXT` gives it a default.
    Env(&'a str),
    PackRoot,
    /// A folder that the pack may write to, and that outlives its updates.
    PackData,
    ProjectRoot,
}

/// A piece of a template.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part<'a> {
    Text(&'a str),
    Reference(Reference<'a>),
}

/// Whether `name` can name a secret, an option or a server.
pub fn is_identifier(name: &str) -> bool {
    (1..=64).contains(&name.len())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'-')
        && !name.starts_with('-')
}

/// The template that stands for exactly `text`.
pub fn escape(text: &str) -> String {
    text.replace("${", "$${")
}

/// Splits a template into text and references.
pub fn parse(template: &str) -> Result<Vec<Part<'_>>, String> {
    let mut parts = Vec::new();
    let mut rest = template;
    while let Some((before, after)) = rest.split_once("${") {
        if let Some(text) = before.strip_suffix('$') {
            parts.extend([Part::Text(text), Part::Text("${")]);
            rest = after;
            continue;
        }
        let (inside, after) = after.split_once('}').ok_or("a `${` is not closed")?;
        let reference = match inside.split_once('.') {
            Some(("secrets", name)) if is_identifier(name) => Reference::Secret(name),
            Some(("options", name)) if is_identifier(name) => Reference::Option(name),
            Some(("env", name)) if is_identifier(name.split(":-").next().unwrap_or(name)) => Reference::Env(name),
            Some(("pack", "root")) => Reference::PackRoot,
            Some(("pack", "data")) => Reference::PackData,
            Some(("project", "root")) => Reference::ProjectRoot,
            _ => {
                return Err(format!(
                    "`${{{inside}}}` cannot be resolved; use secrets.NAME, options.NAME, env.NAME, pack.root, pack.data or \
                     project.root, or write `$${{` for a literal `${{`"
                ));
            }
        };
        parts.extend([Part::Text(before), Part::Reference(reference)]);
        rest = after;
    }
    parts.push(Part::Text(rest));
    Ok(parts)
}

/// The references in a template. One that does not parse has none, and fails the manifest's check.
pub fn references(template: &str) -> impl Iterator<Item = Reference<'_>> {
    parse(template).unwrap_or_default().into_iter().filter_map(|part| match part {
        Part::Reference(reference) => Some(reference),
        Part::Text(_) => None,
    })
}

/// Fills in every reference in one pass, so that a value is never read as a template.
pub fn fill(template: &str, mut value: impl FnMut(Reference<'_>) -> Result<String>) -> Result<String> {
    let mut filled = String::new();
    for part in parse(template).map_err(Error::failed)? {
        match part {
            Part::Text(text) => filled.push_str(text),
            Part::Reference(reference) => filled.push_str(&value(reference)?),
        }
    }
    Ok(filled)
}

impl std::fmt::Display for Reference<'_> {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Secret(name) => write!(out, "${{secrets.{name}}}"),
            Self::Option(name) => write!(out, "${{options.{name}}}"),
            Self::Env(name) => write!(out, "${{env.{name}}}"),
            Self::PackRoot => out.write_str("${pack.root}"),
            Self::PackData => out.write_str("${pack.data}"),
            Self::ProjectRoot => out.write_str("${project.root}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_is_never_read_as_a_template() {
        let filled = fill("$${a} ${options.x} $1", |_| Ok("${secrets.token}".into()));
        assert_eq!(filled.unwrap(), "${a} ${secrets.token} $1");
    }

    #[test]
    fn refuses_what_it_cannot_resolve() {
        for template in ["${HOME}", "${secrets.}", "${secrets.a", "${pack.name}"] {
            assert!(parse(template).is_err(), "{template}");
        }
    }
}
