//! The paths by which a skill's files lead to the rest of its pack.

use std::ops::Range;

use super::{Pack, Skill};
use crate::bundle::RelPath;

/// What Claude Code replaces with a skill's folder.
pub const SKILL_FOLDER_VARIABLE: &str = "${CLAUDE_SKILL_DIR}";
const ROOT_VARIABLE: &str = "${CLAUDE_PLUGIN_ROOT}";
const PROSE_ENDINGS: [&str; 6] = [".md", ".mdx", ".mdc", ".markdown", ".txt", ".rst"];

/// A path in a text, which names a file or folder of the pack.
pub struct Link {
    pub span: Range<usize>,
    /// Its path in the pack.
    pub target: String,
    /// Whether it counts from the file that it is in, and not from a variable.
    pub is_relative: bool,
}

/// Whether the file is written for a reader, and not for a program.
pub fn is_prose(path: &str) -> bool {
    let path = path.to_ascii_lowercase();
    PROSE_ENDINGS.iter().any(|ending| path.ends_with(ending))
}

fn is_in_path(character: char) -> bool {
    character.is_alphanumeric() || "./-_@+".contains(character)
}

/// The path that `text` starts with, less the stop that ends a sentence.
fn path_at(text: &str) -> &str {
    text.split(|character| !is_in_path(character)).next().unwrap_or_default().trim_end_matches('.')
}

impl Skill {
    /// The links in `text`, of the file `inner`, that would be broken in a copy of this skill's folder. They are in order.
    pub fn links_out(&self, pack: &Pack, inner: &str, text: &str) -> Vec<Link> {
        let mut links = Vec::new();
        for (start, _) in text.match_indices("../").filter(|(start, _)| !text[..*start].ends_with(is_in_path)) {
            let written = path_at(&text[start..]);
            let target = self.outside(pack, inner, written);
            links.extend(target.map(|target| Link { span: start..start + written.len(), target, is_relative: true }));
        }
        for (variable, base) in [(SKILL_FOLDER_VARIABLE, &*self.folder), (ROOT_VARIABLE, "")] {
            for (start, _) in text.match_indices(variable) {
                let written = path_at(&text[start + variable.len()..]);
                let is_link = written.starts_with(if variable == ROOT_VARIABLE { "/" } else { "/../" });
                let target = RelPath::fold(&format!("{base}{written}")).filter(|path| is_link && is_in(pack, path));
                let span = start..start + variable.len() + written.len();
                links.extend(target.map(|target| Link { span, target, is_relative: false }));
            }
        }
        links.sort_by_key(|link| link.span.start);
        links
    }

    /// Whether `text`, of the file `inner`, names a file of the pack outside this skill, however the path begins.
    pub fn reaches_out(&self, pack: &Pack, inner: &str, text: &str) -> bool {
        let mut starts =
            memchr::memmem::find_iter(text.as_bytes(), "../").filter(|start| !text[..*start].ends_with("../"));
        starts.any(|start| self.outside(pack, inner, path_at(&text[start..])).is_some())
    }

    /// Where `written` leads from the file `inner`, if that is in the pack and not in this skill.
    fn outside(&self, pack: &Pack, inner: &str, written: &str) -> Option<String> {
        let target = RelPath::fold(&format!("{}/../{written}", RelPath::join(&self.folder, inner)))?;
        let is_inside = RelPath::is_within(&target, &self.folder);
        // A module is often named without its ending.
        let is_module = || !is_prose(inner) && pack.tree.starting_with(format!("{target}.")).next().is_some();
        let names_something = written.contains(char::is_alphanumeric);
        (!is_inside && names_something && (is_in(pack, &target) || is_module())).then_some(target)
    }
}

fn is_in(pack: &Pack, path: &str) -> bool {
    !path.is_empty() && pack.tree.contains(path)
}
