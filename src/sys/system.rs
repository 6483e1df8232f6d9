//! The operating system as a value, so that what differs between systems can be tested on any of them.

use serde::Deserialize;

/// An operating system. Every Unix but macOS counts as Linux.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum System {
    Linux,
    MacOs,
    Windows,
}

impl System {
    /// The one that this binary is built for.
    pub const THIS: Self = if cfg!(windows) {
        Self::Windows
    } else if cfg!(target_os = "macos") {
        Self::MacOs
    } else {
        Self::Linux
    };

    /// `path` with `/` between its parts. Except on Windows, a backslash is part of a name.
    pub fn with_slashes(self, path: &str) -> String {
        if self == Self::Windows { path.replace('\\', "/") } else { path.to_owned() }
    }
}
