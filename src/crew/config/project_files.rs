//! Reading the small files that people write, and what a repository's own files say about it.

use std::path::Path;

use serde_json::Value;

use crate::error::{Code, Error, Result};
use crate::files;
use crate::manifest::MAX_BYTES;
use crate::sys::json;

/// Files that show that a project has a way to run tests.
const TEST_RUNNER_FILES: [&str; 10] = [
    "Cargo.toml",
    "go.mod",
    "pytest.ini",
    "conftest.py",
    "tox.ini",
    "pom.xml",
    "build.gradle",
    "build.gradle.kts",
    "mix.exs",
    ".rspec",
];

/// The text of a settings file, if it is there. One that cannot be decoded is a malformed config.
pub fn read_text(path: &Path) -> Result<Option<String>> {
    files::read_optional_text(path, MAX_BYTES)
        .map_err(|error| if error.location.is_some() { error.code(Code::MalformedConfig) } else { error })
}

/// The JSON object in a file. Null if the file is missing or empty.
pub fn read_object(path: &Path) -> Result<Value> {
    let fault = |line, why: &str| Error::at(Code::MalformedConfig, path.display(), line, why);
    match json::value(&read_text(path)?.unwrap_or_default()) {
        Ok(value) if value.is_object() || value.is_null() => Ok(value),
        Ok(_) => Err(fault(1, "expected an object")),
        Err(error) => Err(fault(error.line, &error.message)),
    }
}

/// The project's `package.json`. It only gives hints, so one that cannot be read counts as none.
pub fn package_json(root: &Path) -> Value {
    read_object(&root.join("package.json"))
        .inspect_err(|_| tracing::debug!("package.json cannot be read, so it gives no hints"))
        .unwrap_or_default()
}

/// Whether the project's files show a way to run tests.
pub fn shows_test_runner(root: &Path) -> bool {
    let has_script =
        package_json(root)["scripts"]["test"].as_str().is_some_and(|script| !script.contains("no test specified"));
    let has_pytest = matches!(read_text(&root.join("pyproject.toml")), Ok(Some(text)) if text.contains("pytest"));
    has_script || has_pytest || TEST_RUNNER_FILES.iter().any(|file| root.join(file).exists())
}
