//! Finding the line of a failed server's stderr that says why.

/// Lines that only frame a failure: places in code, and where to read more.
const FRAMES: [&str; 15] = [
    "npm error path",
    "at ",
    "file \"",
    "traceback",
    "throw ",
    "raise ",
    "node.js v",
    "note: ",
    "usage: ",
    "require stack",
    "exit status",
    "npm error a complete log",
    "npm error code",
    "npm error errno",
    "npm error syscall",
];
const REASONS: [&str; 16] = [
    "not provided",
    "error",
    "exception",
    "fatal",
    "panic",
    "fail",
    "cannot",
    "can't",
    "not found",
    "no such",
    "not set",
    "missing",
    "required",
    "invalid",
    "denied",
    "must ",
];

/// The line that most likely says why. `None` if there is no line with words in it.
pub fn last_words(stderr: &str) -> Option<&str> {
    let is_frame = |line: &str| FRAMES.iter().any(|frame| line.to_lowercase().starts_with(frame));
    let is_said = |line: &&str| !is_frame(line) && line.contains(char::is_alphabetic);
    let lines: Vec<_> =
        stderr.lines().map(|line| line.trim_start_matches([' ', '\t', '|']).trim()).filter(is_said).collect();
    let is_minor = |line: &str| ["warn", "info", "debug"].iter().any(|level| line.to_lowercase().contains(level));
    let is_reason = |line: &&&str| !is_minor(line) && REASONS.iter().any(|word| line.to_lowercase().contains(word));
    // An uncaught error, as Python and Node.js name it. Of a chain, the last is the one that ended the program.
    let is_thrown = |line: &&&str| {
        let kind = line.split_once(':').and_then(|(start, _)| start.split(" [").next()).unwrap_or_default();
        !kind.contains(' ') && (kind.ends_with("Error") || kind.ends_with("Exception"))
    };
    // Rust and uv put the reason on the line after their heading.
    let heading = lines.iter().position(|line| line.contains("panicked at") || line.starts_with('×'));
    let after_heading = heading.and_then(|at| lines.get(at + 1));
    after_heading.or(lines.iter().rfind(is_thrown)).or(lines.iter().find(is_reason)).or(lines.last()).copied()
}

#[cfg(test)]
mod tests {
    #[test]
    fn finds_the_line_that_says_why() {
        let cases = [
            "node:internal/modules/cjs/loader:1228\n  throw err;\n  ^\n\n»Error: Cannot find module 'x'\n    at run (node:internal/errors:1)\n  code: 'MODULE_NOT_FOUND',\n}\n\nNode.js v20.0.0",
            "    throw new ERR_MODULE_NOT_FOUND(name);\n»Error [ERR_MODULE_NOT_FOUND]: Cannot find package 'x'\n    at new NodeError (node:internal/errors:405:5)",
            "npm warn exec failed once\nnpm error code E404\n»npm error 404 Not Found - GET /acme\nnpm error 404\nnpm error A complete log of this run can be found in: x.log",
            "Traceback (most recent call last):\n  File \"a.py\", line 1\n    raise_error(key)\n»KeyError: 'ACME_TOKEN'\nShutting down",
            "thread 'main' panicked at src/main.rs:2:5:\n»no database was given\nnote: run with `RUST_BACKTRACE=1`",
            "  × No solution found when resolving tool dependencies:\n»╰─▶ Because acme was not found in the registry",
            "INFO error reporting is off\n»ACME_TOKEN is required\nExiting.",
            "Starting\n»Bye",
        ];
        for case in cases {
            let expected = case.split_once('»').unwrap().1.lines().next();
            assert_eq!(super::last_words(&case.replace('»', "")), expected);
        }
    }
}
