//! Reading the command line of a launcher, such as `npx` or `docker run`, which downloads what it runs.

/// The package that a launcher such as `npx` would fetch, unless one exact version is named.
pub fn unpinned_download(words: &[String]) -> Option<&str> {
    let program = words.first()?.rsplit(['/', '\\']).next()?.trim_end_matches(".cmd").trim_end_matches(".exe");
    let is_container = matches!(program, "docker" | "podman");
    let arguments = match (program, words.get(1..)?) {
        ("npx" | "bunx" | "pnpx" | "uvx", arguments) => arguments,
        ("pnpm" | "yarn", [verb, arguments @ ..]) if verb == "dlx" => arguments,
        ("npm", [verb, arguments @ ..]) if verb == "exec" => arguments,
        ("bun", [verb, arguments @ ..]) if verb == "x" => arguments,
        ("pipx" | "docker" | "podman", [verb, arguments @ ..]) if verb == "run" => arguments,
        _ => return None,
    };
    let takes_a_value = |flag: &str| match flag {
        "-e" | "--env" | "-v" | "--volume" | "--mount" | "--name" | "--network" | "-w" | "-p" => is_container,
        _ => matches!(flag, "--python" | "--with" | "--registry" | "--index-url" | "--default-index"),
    };
    let positions = (0..arguments.len()).filter(|at| *at == 0 || !takes_a_value(&arguments[at - 1]));
    let package = positions
        .map(|at| arguments[at].trim_start_matches("--package=").trim_start_matches("--from="))
        .find(|word| !word.starts_with('-'))?;
    let version = package.rsplit_once("==").or_else(|| package.rsplit_once('@')).map(|(_, version)| version);
    // Python's versions need not be semantic.
    let is_pythons = |version: &str| package.contains("==") && !version.contains(['*', ',']);
    let is_exact = |version: &str| {
        version.starts_with("sha256:")
            || is_pythons(version)
            || (!is_container && semver::Version::parse(version).is_ok())
    };
    (!version.is_some_and(is_exact) && !package.starts_with(['.', '/', '$'])).then_some(package)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn flags_downloads_that_can_change() {
        let cases = [
            ("npx -y @acme/server@latest", Some("@acme/server@latest")),
            ("/usr/bin/npx @acme/server --port 1", Some("@acme/server")),
            ("npx -y @acme/server@1.2.3", None),
            ("npx server@^1.2.3", Some("server@^1.2.3")),
            ("uvx --python 3.12 fetch", Some("fetch")),
            ("uvx --from fetch==2026.1.0 fetch", None),
            ("docker run -i -e TOKEN acme/server:1", Some("acme/server:1")),
            ("docker run -i acme/server@sha256:abc", None),
            ("node server.js", None),
        ];
        for (line, expected) in cases {
            let words: Vec<_> = line.split(' ').map(str::to_owned).collect();
            assert_eq!(unpinned_download(&words), expected, "{line}");
        }
    }
}
