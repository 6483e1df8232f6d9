//! What any program needs in order to start: the system's files, and the runtimes that the user has installed.

use std::path::{Path, PathBuf};

use crate::files::{self, RealPaths};
use crate::sys::Env;

const SYSTEM: &str = "/usr /bin /sbin /lib /lib32 /lib64 /etc /etc/resolv.conf /opt /proc /nix/store /gnu/store /snap \
    /sys/devices/system /sys/fs/cgroup /sys/kernel/mm /var/lib/ca-certificates /home/linuxbrew/.linuxbrew";
const OF_MACOS: &str = "/System /Library /Applications/Xcode.app /private/var/db/timezone /private/var/select";
const ELSEWHERE: &str = "$NVM_DIR $FNM_DIR $VOLTA_HOME $PYENV_ROOT $MISE_DATA_DIR $ASDF_DATA_DIR $RUSTUP_HOME $GOROOT \
    $JAVA_HOME $CONDA_PREFIX $VIRTUAL_ENV $HOMEBREW_PREFIX $UV_PYTHON_INSTALL_DIR $SSL_CERT_FILE $SSL_CERT_DIR \
    $NODE_EXTRA_CA_CERTS $REQUESTS_CA_BUNDLE $CURL_CA_BUNDLE ~/.local/share/uv/tools ~/.local/share/pipx/venvs \
    ~/.local/pipx/venvs ~/.bun/install/global ~/.linuxbrew";
/// Those that their managers look for in the home folder.
pub const LINKED: &str = "~/.nvm ~/.local/share/fnm ~/.volta ~/.pyenv ~/.local/share/uv/python ~/.local/lib \
    ~/.local/share/mise ~/.config/mise/config.toml ~/.local/state/mise/trusted-configs ~/.asdf ~/.tool-versions \
    ~/.rustup ~/.rbenv ~/.sdkman/candidates";
/// What a runtime has beside its `bin`.
const BESIDE_BIN: [&str; 5] = ["lib", "lib64", "libexec", "pyvenv.cfg", "ssl"];
/// What scripts and launchers start in turn. On PATH each may be a link to anywhere.
const INTERPRETERS: [&str; 4] = ["node", "python3", "uv", "git"];
pub const SETTINGS: &str = "~/.gitconfig ~/.config/git/config ~/.config/git/ignore ~/.npmrc ~/.config/uv/uv.toml \
    ~/.config/pip/pip.conf ~/.pip/pip.conf ~/.cargo/config.toml";
pub const CACHES: [&str; 2] = [".cache", ".npm"];
const MAX_SETTINGS_BYTES: u64 = 256 << 10;

/// The path that starts with `~`, `/` or `$VARIABLE`. `None` if that is unset.
pub fn locate(env: &Env, written: &str) -> Option<PathBuf> {
    let Some(rest) = written.strip_prefix('$') else { return Some(env.resolve(written)) };
    let (name, inner) = rest.split_once('/').unwrap_or((rest, ""));
    Some(Path::new(env.var(name)?).join(inner).components().collect::<PathBuf>()).filter(|path| path.is_absolute())
}

/// The paths to read, for `program`. Nothing is followed that lies in an `untrusted` folder.
pub fn folders(env: &Env, program: &Path, untrusted: &[PathBuf], real_paths: &RealPaths) -> Vec<PathBuf> {
    let is_trusted = |path: &PathBuf| path.is_absolute() && !untrusted.iter().any(|root| path.starts_with(root));
    let listed = [SYSTEM, ELSEWHERE].into_iter().chain(cfg!(target_os = "macos").then_some(OF_MACOS));
    let mut found: Vec<_> = listed.flat_map(|list| list.split(' ')).filter_map(|it| locate(env, it)).collect();
    let mut folders: Vec<_> = std::env::split_paths(env.var("PATH").unwrap_or_default()).filter(is_trusted).collect();
    folders.retain(|folder| real_paths.existing(folder).is_some());
    let on_path = |name: &Path| folders.iter().map(|folder| folder.join(name)).find(|path| path.is_file());
    let started = INTERPRETERS.map(Path::new).into_iter().chain([program]).filter_map(on_path).filter(is_trusted);
    let started: Vec<_> = started.chain(crate::sys::binary::running()).map(|path| real_paths.of(&path)).collect();
    for real in started {
        let modules = real.ancestors().filter(|folder| folder.ends_with("node_modules")).last();
        let folder = real.parent().filter(|folder| folder.ends_with("bin"));
        // A virtual environment's own interpreter is a link again.
        let python = folder.map(|folder| real_paths.of(&folder.join("python")));
        folders.extend(folder.into_iter().chain(python.as_deref().and_then(Path::parent)).map(Path::to_owned));
        found.push(modules.unwrap_or(&real).to_owned());
    }
    sort_and_dedup(&mut folders);
    for folder in folders {
        let prefix = folder.parent().filter(|_| folder.ends_with("bin"));
        found.extend(prefix.into_iter().flat_map(|prefix| BESIDE_BIN.map(|name| prefix.join(name))));
        // A version manager keeps its runtimes beside its shims, and Homebrew its libraries beside its cellar.
        let is_managed = |top: &&Path| folder.ends_with("shims") || (prefix.is_some() && top.join("Cellar").is_dir());
        found.push(folder.parent().filter(is_managed).unwrap_or(&folder).to_owned());
    }
    // A manager may only link to a runtime that is installed elsewhere.
    let entries = |folder: PathBuf| folder.read_dir().into_iter().flatten().flatten();
    let of_mise = entries(env.resolve("~/.local/share/mise/installs")).flat_map(|tool| entries(tool.path()));
    let versions = of_mise.chain(entries(env.resolve("~/.pyenv/versions"))).map(|version| version.path());
    found.extend(versions.filter(|version| version.read_link().is_ok_and(|target| target.is_absolute())));
    // All of /usr is granted as it is.
    found.retain(|path| !path.as_os_str().as_encoded_bytes().starts_with(b"/usr/") && is_trusted(path));
    sort_and_dedup(&mut found);
    found
}

/// By their bytes, which is far quicker than part by part.
fn sort_and_dedup(paths: &mut Vec<PathBuf>) {
    paths.sort_unstable_by(|one, other| one.as_os_str().cmp(other.as_os_str()));
    paths.dedup_by(|later, earlier| later.as_os_str() == earlier.as_os_str());
}

/// The files of `{settings}`, with those that git's name.
pub fn settings(env: &Env) -> Vec<PathBuf> {
    SETTINGS.split(' ').filter_map(|written| with_included(env, env.resolve(written), 4)).flatten().collect()
}

/// `None` if one of them may hold a token, since git fails on a file that it cannot read.
fn with_included(env: &Env, path: PathBuf, depth: u8) -> Option<Vec<PathBuf>> {
    let Ok(text) = files::read_text(&path, MAX_SETTINGS_BYTES) else { return Some(Vec::new()) };
    let is_gits = |key: &str| ["path", "excludesfile", "attributesfile"].contains(&&*key.trim().to_ascii_lowercase());
    let named = text.lines().filter_map(|line| line.split_once('=')).filter(|(key, _)| is_gits(key));
    let mut found = Vec::new();
    for written in named.map(|(_, value)| value.trim().trim_matches('"')) {
        let included = if written.starts_with('~') { env.resolve(written) } else { path.with_file_name(written) };
        found.extend(with_included(env, included, depth.checked_sub(1)?)?);
    }
    // A list of files to ignore may well have a line such as `*.secret`.
    (!text.lines().any(|line| line.contains(['=', ':']) && may_hold_token(line))).then(|| [vec![path], found].concat())
}

/// The registries that `~/.npmrc` names, as variables for npm. They hold where that file is withheld for its tokens.
pub fn npm_registries(env: &Env) -> Vec<(String, String)> {
    let text = files::read_text(&env.home.join(".npmrc"), MAX_SETTINGS_BYTES).unwrap_or_default();
    let settings = text.lines().filter(|line| !may_hold_token(line)).filter_map(|line| line.split_once('='));
    let registries = settings.filter(|(key, _)| key.trim().ends_with("registry") && !key.starts_with([';', '#']));
    registries.map(|(key, value)| (format!("npm_config_{}", key.trim()), value.trim().to_owned())).collect()
}

/// `credentials::find` would tell better, but building its patterns takes as long as all the rest of a sandbox.
fn may_hold_token(line: &str) -> bool {
    let line = line.to_ascii_lowercase();
    let authority = line.split_once("://").and_then(|(_, rest)| rest.split('/').next()).unwrap_or_default();
    (authority.contains('@') && !authority.starts_with("git@"))
        || ["token", "passw", "secret", "_auth", "authorization"].iter().any(|word| line.contains(word))
}

/// Whether this path in a home folder is a package cache, of which a confined program has its own.
pub fn is_cache(inner: &Path) -> bool {
    CACHES.iter().any(|cache| inner.starts_with(cache))
}
