//! `pack.sum`: the list of files that a signature covers, in a form that `sha256sum -c` reads.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use semver::Version;

use super::{RelPath, SUM_FILE, Tree, is_seal_file};
use crate::error::{Code, Error, Result};
use crate::files::stored;
use crate::manifest::Name;
use crate::sys::Digest;

const FORMAT: u32 = 1;

/// The content of `pack.sum`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Sum {
    pub name: Name,
    pub version: Version,
    /// The fingerprint of the key, or the CI identity, that the signers hand this name over to.
    pub successor: Option<String>,
    pub executables: BTreeSet<RelPath>,
    pub files: BTreeMap<RelPath, Digest>,
}

impl Sum {
    /// The list of the files in `tree`.
    pub fn of(name: &Name, version: &Version, tree: &Tree) -> Self {
        let files = || tree.files.iter().filter(|(path, _)| !is_seal_file(path));
        Self {
            name: name.clone(),
            version: version.clone(),
            successor: None,
            executables: files().filter(|(_, file)| file.executable).map(|(path, _)| path.clone()).collect(),
            files: files().map(|(path, file)| (path.clone(), file.digest)).collect(),
        }
    }

    /// The file's text. A pack's digest is the SHA-256 of this.
    pub fn render(&self) -> String {
        let mut text = format!("# agent-pack {FORMAT} {} {}\n", self.name, self.version);
        if let Some(successor) = &self.successor {
            let _ = writeln!(text, "# successor {successor}");
        }
        for path in &self.executables {
            let _ = writeln!(text, "# executable {path}");
        }
        for (path, digest) in &self.files {
            let _ = writeln!(text, "{digest}  {path}");
        }
        text
    }

    /// Reads the file. It is signed byte for byte, so only what `render` writes is accepted.
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let fault = |line: usize, why: &str| Error::at(Code::BadSignature, SUM_FILE, line, why);
        let text = std::str::from_utf8(bytes).map_err(|_| fault(1, "this is not UTF-8 text"))?;
        let mut lines = (1..).zip(text.split_terminator('\n'));
        let header: Vec<_> = lines.next().map(|(_, line)| line.splitn(6, ' ').collect()).unwrap_or_default();
        let bad_header = || fault(1, "expected `# agent-pack 1 NAME VERSION`");
        let ["#", "agent-pack", format, rest @ ..] = &header[..] else { return Err(bad_header()) };
        let mut sum = match (format.parse(), rest) {
            (Ok(FORMAT), [name, version]) => Self {
                name: Name::parse(name).ok_or_else(bad_header)?,
                version: version.parse().map_err(|_| bad_header())?,
                successor: None,
                executables: BTreeSet::new(),
                files: BTreeMap::new(),
            },
            (Ok(format), _) if format > FORMAT => return Err(stored::newer_format(SUM_FILE.as_ref(), format, FORMAT)),
            _ => return Err(bad_header()),
        };
        for (number, line) in lines {
            let path = |path: &str| RelPath::parse(path).map_err(|why| fault(number, &format!("`{path}` {why}")));
            let is_new = if let Some(executable) = line.strip_prefix("# executable ") {
                sum.executables.insert(path(executable)?)
            } else if let Some(fingerprint) = line.strip_prefix("# successor ") {
                sum.successor.replace(fingerprint.to_owned()).is_none()
            } else {
                let parts = line.split_once("  ").and_then(|(digest, file)| Some((Digest::parse(digest)?, file)));
                let (digest, file) = parts.ok_or_else(|| fault(number, "expected a digest, two spaces and a path"))?;
                sum.files.insert(path(file)?, digest).is_none()
            };
            if !is_new {
                return Err(fault(number, "this line repeats an earlier one"));
            }
        }
        Ok(sum)
    }

    /// How `found` departs from this list, a sentence for each file.
    pub fn differences(&self, found: &Self) -> Vec<String> {
        let paths: BTreeSet<_> = self.files.keys().chain(found.files.keys()).collect();
        let describe = |path: &RelPath| {
            let what = match (self.files.get(path), found.files.get(path)) {
                (None, _) => "was added",
                (_, None) => "is missing",
                (signed, found) if signed != found => "was changed",
                _ => match (self.executables.contains(path), found.executables.contains(path)) {
                    (false, true) => "was made executable",
                    (true, false) => "is no longer executable",
                    _ => return None,
                },
            };
            Some(format!("`{path}` {what}"))
        };
        paths.into_iter().filter_map(describe).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const LINE: &str = "9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08  a b.sh\n";

    #[test]
    fn reads_back_what_it_writes() {
        let text = format!("# agent-pack 1 acme 1.2.0\n# executable a b.sh\n{LINE}");
        assert_eq!(Sum::parse(text.as_bytes()).unwrap().render(), text);
    }

    #[test]
    fn refuses_what_it_does_not_understand() {
        let code = |text: String| Sum::parse(text.as_bytes()).unwrap_err().code;
        assert_eq!(code(format!("# agent-pack 2 acme 1.2.0 more\n{LINE}")), Code::NewerFormat);
        assert_eq!(code(format!("# agent-pack 1 acme 1.2.0\n{LINE}{LINE}")), Code::BadSignature);
        assert_eq!(code(format!("# agent-pack 1 acme 1.2.0\n{}", LINE.replace("a b", "../b"))), Code::BadSignature);
        assert_eq!(code(String::new()), Code::BadSignature);
    }
}
