//! What is on disk, to compare before and after a command.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use super::World;

/// Every file, link and folder below the home and the project, with its mode and content.
pub type Snapshot = BTreeMap<PathBuf, String>;

impl World {
    /// Leaves out our own folders.
    pub fn snapshot(&self) -> Snapshot {
        self.snapshot_of(|path| !path.ends_with("agent-pack"))
    }

    pub fn whole_snapshot(&self) -> Snapshot {
        self.snapshot_of(|_| true)
    }

    fn snapshot_of(&self, is_wanted: fn(&PathBuf) -> bool) -> Snapshot {
        let mut snapshot = Snapshot::new();
        let mut folders = vec![self.home.clone(), self.project.clone()];
        while let Some(folder) = folders.pop() {
            for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).filter(is_wanted) {
                let metadata = path.symlink_metadata().unwrap();
                let content = match fs::read_link(&path) {
                    Ok(target) => format!("-> {}", target.display()),
                    Err(_) if metadata.is_file() => fs::read(&path).unwrap().escape_ascii().to_string(),
                    Err(_) => String::new(),
                };
                snapshot.insert(
                    path.strip_prefix(&self.root).unwrap().to_owned(),
                    format!("{:o} {content}", metadata.permissions().mode()),
                );
                folders.extend(metadata.is_dir().then_some(path));
            }
        }
        snapshot
    }

    /// Our own folders are compared only if `before` has one. In a home without them, compare two whole snapshots.
    #[track_caller]
    pub fn assert_unchanged(&self, before: &Snapshot) {
        let is_whole = before.keys().any(|path| path.iter().any(|part| part == "agent-pack"));
        let now = if is_whole { self.whole_snapshot() } else { self.snapshot() };
        let paths: std::collections::BTreeSet<_> = before.keys().chain(now.keys()).collect();
        let changed: Vec<_> = paths
            .into_iter()
            .map(|path| (path, before.get(path), now.get(path)))
            .filter(|(_, before, now)| before != now)
            .collect();
        assert!(changed.is_empty(), "path, before, now: {changed:#?}");
    }

    /// The files in the home and the project that hold `text`.
    pub fn files_holding(&self, text: &str) -> Vec<PathBuf> {
        // A snapshot escapes quotes, line ends and all that is not ASCII.
        let text = text.as_bytes().escape_ascii().to_string();
        self.whole_snapshot().into_iter().filter(|(_, content)| content.contains(&text)).map(|(path, _)| path).collect()
    }
}
