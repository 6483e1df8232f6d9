//! The files that a tool other than the shell names.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::folders::{Folders, absolute};
use super::rule::Access;
use super::shell::{FileAccess, braces, is_listed};
use crate::adapters::{Call, ToolKind};
use crate::sys::json;

/// The arguments in which the agents' search tools take a glob.
const FILTER_KEYS: [&str; 4] = ["glob", "include", "include_pattern", "includePattern"];
/// How the names of an MCP call's arguments end if they hold paths.
const PATH_KEYS: [&str; 11] =
    ["path", "file", "filename", "dir", "directory", "folder", "uri", "source", "src", "destination", "dest"];
/// Words in the name of an MCP tool that changes files, and of one that only names them.
const WRITING: &str = "write edit create update append replace patch insert move rename delete remove save";
const NAMING: &str = "list ls stat info exists tree";
const MAX_FILES: usize = 1000;

pub(super) fn of(call: &Call, folders: &Folders<'_>) -> Vec<FileAccess> {
    let access = if call.kind() == ToolKind::Write { Access::Write } else { Access::Read };
    let named = call.path().map(|path| FileAccess::new(locate(folders, path), access));
    match call.kind() {
        ToolKind::Mcp => of_server(call, folders),
        ToolKind::Read => named.into_iter().chain(searched(call, folders)).collect(),
        _ => Vec::from_iter(named),
    }
}

fn locate(folders: &Folders<'_>, path: &str) -> PathBuf {
    // A relative path comes with the call's folder in front, even one that starts with `~`.
    let after_folder = || path.split_once("/~/").filter(|(folder, _)| !Path::new(folder).join("~").exists());
    match path.strip_prefix("~/").or_else(|| Some(after_folder()?.1)) {
        Some(rest) => absolute(&folders.home, rest),
        None => absolute(&folders.cwd, path),
    }
}

/// One string, or those of a list.
fn strings(value: &Value) -> impl Iterator<Item = &str> {
    json::as_list(value).iter().filter_map(Value::as_str)
}

/// A search reads the files that its filters name.
fn searched(call: &Call, folders: &Folders<'_>) -> Vec<FileAccess> {
    let folder = locate(folders, call.path().unwrap_or("."));
    let filters = FILTER_KEYS.iter().flat_map(|key| strings(&call.input[key])).flat_map(str::split_whitespace);
    let globs = filters.take(MAX_FILES).flat_map(|glob| braces::expand(glob).unwrap_or_default());
    let globs = globs.flat_map(|list| list.split(',').map(str::to_owned).collect::<Vec<_>>());
    let filtered = globs.filter(|glob| !glob.starts_with('!')).map(|glob| absolute(&folder, &glob));
    let listed = strings(&call.input["paths"]).map(|path| locate(folders, path));
    filtered.chain(listed).map(|path| FileAccess::new(path, Access::Read)).collect()
}

/// A server's own words are all that tell which arguments are paths, and what it does with them.
fn of_server(call: &Call, folders: &Folders<'_>) -> Vec<FileAccess> {
    let tool = call.tool.rsplit("__").next().unwrap_or_default();
    let does = |list: &str| words_of(tool).iter().any(|word| is_listed(list, word));
    let is_elsewhere =
        ["repo", "bucket"].iter().any(|key| call.input[key].as_str().is_some_and(|it| !it.starts_with('/')));
    if is_elsewhere || (does(NAMING) && !does("read")) {
        return Vec::new();
    }
    let access = if does(WRITING) { Access::Write } else { Access::Read };
    let mut paths = Vec::new();
    collect_paths(&call.input, false, &mut paths);
    paths.iter().map(|path| FileAccess::new(locate(folders, path), access)).collect()
}

/// The words of a name in snake, kebab or camel case.
fn words_of(name: &str) -> Vec<String> {
    let spaced: String = name.chars().flat_map(|it| it.is_uppercase().then_some('_').into_iter().chain([it])).collect();
    spaced.to_lowercase().split(['_', '-']).map(str::to_owned).collect()
}

fn collect_paths(value: &Value, is_under_path_key: bool, paths: &mut Vec<String>) {
    match value {
        Value::String(text) if text.starts_with("file://") => {
            let path = url::Url::parse(text).ok().and_then(|url| url.to_file_path().ok());
            paths.extend(path.map(|path| path.to_string_lossy().into_owned()));
        }
        Value::String(text) if text.is_empty() || text.contains('\n') || text.contains("://") => {}
        Value::String(text) if is_under_path_key || (text.starts_with("~/") && !text.contains(' ')) => {
            paths.push(text.clone());
        }
        Value::Array(items) => items.iter().for_each(|item| collect_paths(item, is_under_path_key, paths)),
        Value::Object(fields) => {
            for (key, field) in fields {
                let key = key.to_lowercase();
                collect_paths(field, PATH_KEYS.iter().any(|it| key.trim_end_matches('s').ends_with(it)), paths);
            }
        }
        _ => {}
    }
}
