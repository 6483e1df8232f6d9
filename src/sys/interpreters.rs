//! Finding the shell or interpreter that a pack counts on. Windows has them under other names, or off the PATH.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::{Env, System};

/// The program for a line of POSIX shell.
pub fn posix_shell(env: &Env) -> PathBuf {
    find(env, "bash").unwrap_or_else(|| "sh".into())
}

/// PowerShell 7, or else the one that comes with Windows.
pub fn powershell(env: &Env) -> Option<PathBuf> {
    env.which("pwsh").or_else(|| env.which("powershell"))
}

/// The program that this machine has for `name`.
pub fn find(env: &Env, name: &str) -> Option<PathBuf> {
    choose(System::THIS, name, &|name| env.which(name), &Path::is_file)
}

fn choose(
    system: System,
    name: &str,
    which: &dyn Fn(&str) -> Option<PathBuf>,
    exists: &dyn Fn(&Path) -> bool,
) -> Option<PathBuf> {
    // In these folders, `bash` starts WSL, and `python` may only open the Microsoft Store.
    let is_stand_in = |path: &PathBuf| {
        path.iter().any(|part| ["System32", "WindowsApps"].iter().any(|it| part.eq_ignore_ascii_case(it)))
    };
    let real = |name: &str| which(name).filter(|path| !is_stand_in(path));
    match (system, name) {
        (System::Windows, "sh" | "bash") => {
            // Git for Windows puts only `git` on the PATH. Its `bin/bash.exe` adds the other Unix tools.
            let beside_git = |git: PathBuf| {
                git.ancestors().skip(2).take(2).map(|top| top.join("bin").join("bash.exe")).find(|path| exists(path))
            };
            which("git").and_then(beside_git).or_else(|| real("bash")).or_else(|| real("sh"))
        }
        (System::Windows, "python" | "python3") => {
            [name, "python", "py"].into_iter().find_map(real).or_else(|| which(name))
        }
        // Many systems have it only under its newer name.
        (_, "python") => which("python").or_else(|| which("python3")),
        _ => which(name),
    }
}

/// The words that go before a script's path, given the `interpreter` that it would have on Unix.
pub fn before_script(env: &Env, interpreter: &str, script: &Path) -> Vec<OsString> {
    if System::THIS != System::Windows {
        return interpreter.split_whitespace().map(OsString::from).collect();
    }
    let words = windows_words(interpreter, &script.extension().unwrap_or_default().to_string_lossy());
    let Some((name, arguments)) = words.split_first() else { return Vec::new() };
    let found = if *name == "powershell" { powershell(env) } else { find(env, name) };
    [found.map_or_else(|| name.into(), OsString::from)]
        .into_iter()
        .chain(arguments.iter().map(OsString::from))
        .collect()
}

/// Windows has no `/usr/bin`, so of a `#!` line only the program's name and arguments count.
fn windows_words<'a>(interpreter: &'a str, ending: &str) -> Vec<&'a str> {
    match &*ending.to_lowercase() {
        "cmd" | "bat" | "exe" => Vec::new(),
        "ps1" => vec!["powershell", "-NoProfile", "-NonInteractive", "-ExecutionPolicy", "Bypass", "-File"],
        _ => {
            let mut words = interpreter.split_whitespace().skip_while(|word| word.ends_with("/env") || *word == "-S");
            words.next().and_then(|program| program.rsplit('/').next()).into_iter().chain(words).collect()
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn windows_gets_a_real_shell_and_a_real_python() {
        let (wsl, store) = ("C:/Windows/system32/bash.exe", "C:/Local/WindowsApps/python3.exe");
        let git_bash = "C:/Git/bin/bash.exe";
        for (system, name, on_path, expected) in [
            (System::Windows, "bash", &[wsl, "C:/Git/cmd/git.exe"][..], Some(git_bash)),
            (System::Windows, "sh", &["C:/Git/mingw64/bin/git.exe"], Some(git_bash)),
            (System::Windows, "sh", &["C:/shims/git.exe", "C:/msys/bash.exe"], Some("C:/msys/bash.exe")),
            (System::Windows, "bash", &[wsl], None),
            (System::Windows, "python3", &[store, "C:/Python/python.exe"], Some("C:/Python/python.exe")),
            (System::Windows, "python3", &[store, "C:/Windows/py.exe"], Some("C:/Windows/py.exe")),
            (System::Windows, "python3", &[store], Some(store)),
            (System::Linux, "python", &["/bin/python3"], Some("/bin/python3")),
            (System::Linux, "python3", &["/bin/python"], None),
        ] {
            let which = |name: &str| on_path.iter().map(PathBuf::from).find(|path| path.file_stem().unwrap() == name);
            let found = choose(system, name, &which, &|path| path == Path::new(git_bash));
            assert_eq!(found, expected.map(PathBuf::from), "{name} among {on_path:?}");
        }
    }

    #[test]
    fn windows_takes_the_name_from_a_first_line() {
        for (interpreter, ending, expected) in [
            ("/usr/bin/env python3", "", "python3"),
            ("/usr/bin/env -S node --import ./a/b.js", "js", "node --import ./a/b.js"),
            (" /bin/bash -e", "sh", "bash -e"),
            ("sh", "CMD", ""),
            ("", "ps1", "powershell -NoProfile -NonInteractive -ExecutionPolicy Bypass -File"),
        ] {
            assert_eq!(windows_words(interpreter, ending).join(" "), expected);
        }
    }
}
