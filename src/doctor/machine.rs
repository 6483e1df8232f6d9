//! What stops every command: a full disk, and files that a run as root has left in a user's home.

use std::io::{ErrorKind, Write};
use std::path::Path;

use super::diagnosis::{Diagnosis, Kind};
use crate::sys::Env;
use crate::text;

/// About what one command's records take.
const PROBE_BYTES: usize = 256 << 10;

/// Checks that our folders can be written. It reads none of our records, so it works where nothing else does.
pub fn examine_machine(env: &Env) -> Diagnosis {
    let mut diagnosis = Diagnosis::default();
    #[cfg(unix)]
    ownership::check(env, &mut diagnosis);
    let data = &env.dirs.data;
    match probe(data.ancestors().find(|folder| folder.exists()).unwrap_or(data)).map_err(|error| error.kind()) {
        Err(ErrorKind::StorageFull | ErrorKind::QuotaExceeded) => {
            let message =
                format!("the disk that holds `{}` is full, so nothing can be added or removed", env.show(data));
            let fix = format!("free some space; the cache can go at once: run `rm -rf {}`", quote(&env.dirs.cache));
            diagnosis.add(Kind::DiskFull, Some(data.clone()), message, fix);
        }
        Err(ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem) if diagnosis.problems.is_empty() => {
            let message = format!("`{}` cannot be written, so nothing can be added or removed", env.show(data));
            let fix = format!("run `chmod -R u+rwX {}`, or mount it for writing", quote(data));
            diagnosis.add(Kind::Permissions, Some(data.clone()), message, fix);
        }
        _ => {}
    }
    diagnosis
}

/// Tries to write a temporary file in `folder`.
fn probe(folder: &Path) -> std::io::Result<()> {
    tempfile::tempfile_in(folder)?.write_all(&vec![1; PROBE_BYTES])
}

fn quote(path: &Path) -> String {
    text::shell_quote(&path.to_string_lossy()).into_owned()
}

#[cfg(unix)]
mod ownership {
    use std::collections::BTreeSet;
    use std::os::unix::fs::MetadataExt;
    use std::path::PathBuf;

    use super::*;
    use crate::adapters::{Agents, Paths};
    use crate::state::Project;

    /// Deep enough for a skill in an agent's folder, and for a pack in the store.
    const DEPTH: usize = 3;

    pub fn check(env: &Env, diagnosis: &mut Diagnosis) {
        let Some(user) = env.home.metadata().ok().filter(|home| home.uid() != 0) else { return };
        let is_roots = |path: &Path| path.symlink_metadata().is_ok_and(|found| found.uid() == 0);
        let project = Project::containing(&env.cwd, &env.home, |_| false).filter(|project| !is_roots(&project.root));
        let tops: Vec<_> = project.iter().map(|project| &project.root).chain([&env.home]).collect();
        let is_below =
            |path: &&Path| tops.iter().all(|top| top != path) && tops.iter().any(|top| path.starts_with(top));
        let mut found = BTreeSet::new();
        for place in places(env, project.as_ref()) {
            let inside =
                walkdir::WalkDir::new(&place).max_depth(DEPTH).into_iter().flatten().map(|entry| entry.into_path());
            let above = place.ancestors().take_while(is_below).map(Path::to_owned);
            found.extend(above.chain(inside).filter(|path| is_below(&&**path) && is_roots(path)));
        }
        let outermost: Vec<_> =
            found.iter().filter(|path| !path.ancestors().skip(1).any(|above| found.contains(above))).collect();
        if let Some(first) = outermost.first() {
            let (count, shown) = (text::count(outermost.len(), "path"), env.show(first));
            let message =
                format!("root owns {count} of yours, such as `{shown}`: `pack` or an agent was run with sudo");
            let paths = text::join(outermost.iter().map(|path| quote(path)), " ");
            let fix = format!("run `sudo chown -R {}:{} {paths}`", user.uid(), user.gid());
            diagnosis.add(Kind::Permissions, Some(first.to_path_buf()), message, fix);
        }
    }

    /// Our own folders, and the places that we wire.
    fn places(env: &Env, project: Option<&Project>) -> BTreeSet<PathBuf> {
        let mut places = BTreeSet::from([&env.dirs.data, &env.dirs.config, &env.dirs.cache].map(PathBuf::clone));
        places.extend(project.and_then(|project| project.checkout.as_ref()).map(|checkout| checkout.exclude_file()));
        places.extend(
            project.iter().flat_map(|project| {
                [crate::team::LIST_FILE, crate::team::LOCK_FILE].map(|name| project.root.join(name))
            }),
        );
        for agent in Agents::load(env).iter().flat_map(Agents::first_class) {
            let skills = agent.skills.iter().flat_map(|skills| skills.project.iter().chain(&skills.user));
            let servers = agent.mcp.iter().flat_map(|mcp| mcp.project.iter().chain(&mcp.user));
            let prompts =
                agent.subagents.iter().chain(&agent.commands).flat_map(|kind| kind.project.iter().chain(&kind.user));
            let hooks =
                agent.hooks.iter().flat_map(|hooks| hooks.place.iter().map(|place| &place.file).chain(&hooks.plugin));
            let templates = skills.chain(hooks).chain(servers.chain(prompts).map(|place| &place.file));
            let paths = Paths { agent, env, project, variables: None };
            let folder = |template: &'_ String| paths.locate(template.split("/{name}").next()?);
            places.extend(templates.filter_map(folder).map(|found| found.path));
        }
        places
    }
}
