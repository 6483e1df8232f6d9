//! The tools that a Gemini CLI extension excludes, as the pack's denials.

use super::gemini;
use super::reader::{Plugin, items};
use crate::manifest::Permission;

/// The further names that `excludeTools` may hold, the older ones too, each with ours.
const MORE_TOOLS: [(&str, &str); 9] = [
    ("ShellTool", "Bash"),
    ("WriteFileTool", "Write"),
    ("EditTool", "Edit"),
    ("ReadFileTool", "Read"),
    ("search_file_content", "Grep"),
    ("list_directory", "LS"),
    ("write_todos", "TodoWrite"),
    ("activate_skill", "Skill"),
    ("invoke_agent", "Agent"),
];

pub fn read(plugin: &mut Plugin<'_>) {
    for entry in items(&plugin.definition["excludeTools"].clone()) {
        let written = entry.as_str().unwrap_or_default().trim();
        match denial(plugin, written).filter(|denial| Permission::parse(denial).is_ok()) {
            Some(denial) => plugin.pack.manifest.permissions.deny.push(denial),
            None => plugin.leave_out(format!("excludeTools {written}"), "no other agent has such a tool"),
        }
    }
}

fn denial(plugin: &Plugin<'_>, written: &str) -> Option<String> {
    let (tool, start) = written.strip_suffix(')').and_then(|open| open.split_once('(')).unwrap_or((written, ""));
    if let Some(rest) = tool.strip_prefix("mcp_") {
        let mut own = plugin.pack.manifest.mcp.keys().map(String::as_str);
        let own = own.find_map(|server| Some((server, rest.strip_prefix(server)?.strip_prefix('_')?)));
        return own.or(rest.split_once('_')).map(|(server, tool)| format!("mcp__{server}__{tool}"));
    }
    match gemini::TOOLS.iter().chain(&MORE_TOOLS).find(|(theirs, _)| *theirs == tool)?.1 {
        ours if start.is_empty() => Some(ours.to_owned()),
        "Bash" => Some(format!("Bash({} *)", start.trim())),
        _ => None,
    }
}
