//! Whether a call would stop agents from asking `pack`, as far as that depends on where things are on this machine.

mod settings;
mod wiring;

use std::path::{Path, PathBuf};

use gix_glob::wildmatch::Mode;

pub use self::wiring::Wiring;
use super::folders::{Folders, absolute};
use super::rule::{Access, Certainty};
use super::shell::{Invocation, Place, is_listed};
use crate::adapters::Call;

const OWN_NAMES: &str = "pack agent-pack agentbook";
/// The subcommands that write wiring, or act on the policy.
const REWIRING: [&str; 7] = ["add", "install", "use", "update", "doctor", "audit", "gc"];
/// The flags by which one of our commands is told where to write.
const OUTPUT_FLAGS: [&str; 4] = ["--out", "--into", "--restore", "--state-dir"];
const WIRING_ENDINGS: &str = "json jsonc toml js exe";
const DELETING: &str = "rm unlink shred trash trash-put";
/// Programs that put their other operands at their last.
const PLACING: &str = "mv cp ln install rsync";
/// Programs that leave a file's content as it is.
const KEEPING: &str = "touch mkdir rmdir chmod chown chgrp";

/// One command of a line, or a call of another tool.
pub struct Subject<'a> {
    pub call: &'a Call,
    pub invocation: Option<&'a Invocation>,
    pub files: Vec<Touched<'a>>,
    pub folders: &'a Folders<'a>,
}

/// A file that it names.
pub struct Touched<'a> {
    /// As it is named, and where that leads.
    pub paths: [&'a Path; 2],
    pub access: Access,
    pub is_redirection: bool,
}

/// What a command does to paths.
#[derive(Default)]
struct PathChanges {
    replaced: Vec<PathBuf>,
    /// Taken away with all that is below them.
    removed: Vec<PathBuf>,
    /// Folders that lose the files directly in them.
    emptied: Vec<PathBuf>,
    copied: Vec<PathBuf>,
}

impl Subject<'_> {
    /// How sure it is that this disarms the guards. `wiring` is called only if there is something to compare.
    pub fn certainty<'w>(&self, wiring: impl Fn() -> Option<&'w Wiring>) -> Option<Certainty> {
        if self.invocation.is_some_and(|invocation| invocation.place != Place::Here) {
            return None;
        }
        if self.invocation.is_some_and(|invocation| self.installs_for_global_use(invocation)) {
            return Some(Certainty::Maybe);
        }
        let PathChanges { mut replaced, removed, emptied, copied } = self.path_changes();
        replaced.retain(|path| could_be_wiring(path));
        if [&replaced, &removed, &emptied, &copied].iter().all(|paths| paths.is_empty())
            && !changes_environment(self.line())
        {
            return None;
        }
        let wiring = wiring()?;
        let takes_away = |path: &PathBuf| {
            // The loss of the whole home folder is another rule's matter.
            !holds(path, &self.folders.home) && wiring.needed().any(|needed| holds(path, needed) && needed.exists())
        };
        // Under another name, the binary would not be known for what it is.
        let is_binary = |path: &PathBuf| wiring.binary.contains(path) || self.is_looked_up_binary(path);
        let is_wired = |path: &PathBuf| wiring.files.iter().any(|file| names(path, file) || path.starts_with(file));
        let is_emptied = |file: &PathBuf| emptied.iter().any(|folder| file.parent() == Some(folder)) && file.is_file();
        if removed.iter().any(takes_away)
            || wiring.needed().any(is_emptied)
            || replaced.iter().any(is_wired)
            || replaced.iter().chain(&removed).chain(&emptied).chain(&copied).any(is_binary)
        {
            return Some(Certainty::Surely);
        }
        let by_settings =
            replaced.iter().filter_map(|path| settings::after_write(self.call, self.invocation, path, wiring));
        by_settings.chain(self.by_environment(wiring)).max()
    }

    fn line(&self) -> &str {
        self.call.command().unwrap_or_default()
    }

    /// What is installed outside any project waits to replace the global version at the next `pack use`.
    fn installs_for_global_use(&self, invocation: &Invocation) -> bool {
        is_pack(invocation) && invocation.cwd == self.folders.home && invocation.has_subcommand("install *")
    }

    /// Whether `path` is what the parse makes of `$(which pack)`, which is a file of that name.
    fn is_looked_up_binary(&self, path: &Path) -> bool {
        let name = path.file_name().and_then(|name| name.to_str()).filter(|name| is_listed(OWN_NAMES, name));
        let is_looked_up =
            |name| ["which", "command -v"].iter().any(|it| self.line().contains(&format!("{it} {name}")));
        name.is_some_and(is_looked_up)
    }

    fn path_changes(&self) -> PathChanges {
        let paths =
            |files: &[&Touched<'_>]| files.iter().flat_map(|file| file.paths).map(Path::to_owned).collect::<Vec<_>>();
        let is_written = |file: &&Touched<'_>| file.access == Access::Write && !file.paths[1].starts_with("/dev");
        let (redirected, named): (Vec<_>, Vec<_>) = self.files.iter().partition(|file| file.is_redirection);
        let written = |files: &[&Touched<'_>]| paths(&files.iter().copied().filter(is_written).collect::<Vec<_>>());
        let mut touched = PathChanges { replaced: written(&redirected), ..PathChanges::default() };
        let Some(invocation) = self.invocation else { return PathChanges { replaced: written(&named), ..touched } };
        let locate = |word: &str| {
            let path = absolute(&invocation.cwd, word);
            [self.folders.real(&path, true), path]
        };
        match (invocation.program.as_str(), named.split_last()) {
            (program, _) if is_listed(OWN_NAMES, program) => {
                touched.replaced.extend(invocation.value_of(&OUTPUT_FLAGS).into_iter().flat_map(locate));
            }
            ("chmod", _) if takes_rights_away(invocation) => {
                touched.removed.extend(invocation.operands().flat_map(locate))
            }
            (program, _) if is_listed(KEEPING, program) => {}
            (program, _) if is_listed(DELETING, program) => {
                // Without recursion, `folder/*` reaches no deeper than the folder.
                let is_deep = program.starts_with("trash") || invocation.has_any_flag(&["-r", "-R", "--recursive"]);
                (touched.removed, touched.emptied) =
                    paths(&named).into_iter().partition(|path| is_deep || path.is_symlink() || !path.is_dir());
            }
            (program, Some((target, sources))) if is_listed(PLACING, program) && is_written(target) => {
                let is_folder = target.paths[1].is_dir();
                for source in sources {
                    let name = source.paths[0].file_name().filter(|_| is_folder);
                    touched
                        .replaced
                        .extend(target.paths.map(|path| name.map_or(path.to_owned(), |name| path.join(name))));
                }
                if sources.is_empty() && !is_folder {
                    touched.replaced.extend(paths(&[target]));
                }
                if program == "mv" { &mut touched.removed } else { &mut touched.copied }.extend(paths(sources));
                if program == "rsync" && invocation.has_flag("--delete*") {
                    touched.removed.extend(paths(&[target]));
                }
            }
            _ => touched.replaced.extend(written(&named)),
        }
        touched
    }

    /// Whether the line runs `pack`, or an agent, with a variable changed that says where their files are.
    fn by_environment(&self, wiring: &Wiring) -> Option<Certainty> {
        let invocation = self.invocation?;
        let changes_any = |names: &[String]| names.iter().any(|name| changes(self.line(), name));
        if is_pack(invocation) && invocation.has_any_subcommand(&REWIRING) {
            return (changes_any(&wiring.variables) && !invocation.has_flag("--dry-run")).then_some(Certainty::Surely);
        }
        let agent = wiring.launches.iter().find(|launch| launch.programs.contains(&invocation.program))?;
        let surely = changes_any(&agent.silencing_variables).then_some(Certainty::Surely);
        surely.or(changes_any(&agent.folder_variables).then_some(Certainty::Maybe))
    }
}

/// `npx` and `uvx` start it by the name of its package.
fn is_pack(invocation: &Invocation) -> bool {
    ["pack", "agent-pack"].contains(&invocation.program.as_str())
}

/// Whether `path` has the ending of a config, a plugin or a program. Most writes are spared the look at the wiring.
fn could_be_wiring(path: &Path) -> bool {
    let ending = path.extension().and_then(|ending| ending.to_str()).unwrap_or_default();
    ending.is_empty() || !ending.bytes().all(|byte| byte.is_ascii_lowercase()) || is_listed(WIRING_ENDINGS, ending)
}

/// Whether `path`, which may be a glob, stands for `file`.
fn names(path: &Path, file: &Path) -> bool {
    let (pattern, name) = (path.as_os_str().as_encoded_bytes(), file.as_os_str().as_encoded_bytes());
    // A shell's `*` does not stand for a hidden file.
    let is_hidden = |path: &Path| path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
    path == file
        || (pattern.iter().any(|byte| b"*?[".contains(byte))
            && (is_hidden(path) || !is_hidden(file))
            && gix_glob::wildmatch(pattern.into(), name.into(), Mode::NO_MATCH_SLASH_LITERAL))
}

/// Whether `path` stands for `file`, or for a folder above it.
fn holds(path: &Path, file: &Path) -> bool {
    file.ancestors().any(|above| names(path, above))
}

/// Whether a `chmod` may leave the owner unable to read or run something.
fn takes_rights_away(chmod: &Invocation) -> bool {
    let mode = chmod.arguments.iter().find(|word| !["-R", "-v", "-f", "--recursive"].contains(&word.as_str()));
    mode.is_some_and(|mode| match u32::from_str_radix(mode, 8) {
        Ok(bits) => bits & 0o500 != 0o500 && (bits & 0o400 == 0 || !chmod.operands().skip(1).all(is_config)),
        Err(_) => mode.split(',').any(|part| !part.starts_with(['g', 'o']) && part.contains(['-', '='])),
    })
}

/// A config needs no right to run.
fn is_config(name: &str) -> bool {
    name.ends_with(".json") || name.ends_with(".toml")
}

/// Whether `line` may set or unset any variable that is of interest. Few lines do.
fn changes_environment(line: &str) -> bool {
    let ends_name = |(at, _): (usize, &str)| line[..at].ends_with(|last: char| last.is_ascii_uppercase());
    line.match_indices('=').any(ends_name) || line.contains("unset ") || line.contains("env -")
}

/// Whether `line` sets or unsets the variable `name`.
fn changes(line: &str, name: &str) -> bool {
    let words: Vec<_> = line.split([' ', '\t', '\n', ';', '&', '|', '(', '"', '\'']).collect();
    let is_unset = (words.contains(&"unset") || words.contains(&"-u")) && words.contains(&name);
    is_unset || line.contains("env -i") || words.iter().any(|word| word.split_once('=').is_some_and(|it| it.0 == name))
}
