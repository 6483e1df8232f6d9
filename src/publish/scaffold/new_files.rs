//! Files that are to be made, none of which may take another's place.

use std::path::{Path, PathBuf};

use indexmap::IndexMap;

use crate::bundle::File;
use crate::error::{Error, Result};
use crate::files;
use crate::manifest::Name;
use crate::pack::LeftOut;

pub const FIRST_VERSION: &str = "0.1.0";

/// A pack that is not written yet.
pub struct Scaffold {
    pub name: Name,
    /// By their paths from the pack's top.
    pub files: IndexMap<String, File>,
    /// What the original has, and the pack will not.
    pub lost: Vec<LeftOut>,
}

impl Scaffold {
    pub fn new(name: Name) -> Self {
        Self { name, files: IndexMap::new(), lost: Vec::new() }
    }

    pub fn add(&mut self, path: &str, text: impl Into<String>) {
        self.files.insert(path.to_owned(), File::from_bytes(text.into()));
    }

    /// Adds a file at `STEM.ENDING`, with a number if a file has that path or it `is_taken`. Returns the path.
    pub fn add_beside(
        &mut self,
        (stem, ending): (&str, &str),
        text: String,
        is_taken: impl Fn(&str) -> bool,
    ) -> String {
        let (mut path, mut number) = (format!("{stem}.{ending}"), 1);
        while self.files.contains_key(&path) || is_taken(&path) {
            number += 1;
            path = format!("{stem}-{number}.{ending}");
        }
        self.add(&path, text);
        path
    }

    pub fn lose(&mut self, name: impl ToString, reason: impl Into<String>) {
        self.lost.push(LeftOut { name: name.to_string(), reason: reason.into() });
    }

    /// Writes the files into `folder`, and returns their paths. If one is there already, none is written.
    pub fn write(&self, folder: &Path) -> Result<Vec<PathBuf>> {
        let paths: Vec<_> = self.files.keys().map(|path| folder.join(path)).collect();
        if let Some(taken) = paths.iter().find(|path| files::occupied(path)) {
            return Err(Error::failed(format!("`{}` already exists", taken.display())).hint("choose another folder"));
        }
        let (mut made, mut folders) = (Vec::new(), Vec::new());
        let written = paths.iter().zip(self.files.values()).try_for_each(|(path, file)| {
            let parent = path.parent().unwrap_or(folder);
            folders.extend(files::missing_folders(parent));
            fs_err::create_dir_all(parent)?;
            let mut out = files::create_new(path, if file.executable { 0o777 } else { 0o666 })?;
            made.push(path);
            file.copy_to(&mut out)
        });
        if written.is_err() {
            made.iter().for_each(|path| _ = std::fs::remove_file(path));
            folders.sort();
            folders.iter().rev().for_each(|path| _ = std::fs::remove_dir(path));
        }
        written.map(|()| paths)
    }
}
