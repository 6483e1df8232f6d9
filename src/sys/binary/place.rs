//! Whether a path to the binary will still lead to it after a cache is cleared or a new version is installed.

use std::path::{Path, PathBuf};

use crate::files;
use crate::sys::Env;

const CACHE_NAMES: [&str; 3] = [".cache", "Caches", "_npx"];

/// Whether it is where programs are installed, and not merely where an archive was unpacked.
pub fn is_installed(env: &Env, path: &Path) -> bool {
    path.parent().is_some_and(|folder| folder.ends_with("bin")) || env.which("pack").as_deref() == Some(path)
}

/// Whether `path` will still lead to the binary later.
///
/// A link may lead into a folder that an upgrade replaces, since its package manager then changes the link too.
pub fn lasts(env: &Env, path: &Path) -> bool {
    let (data, real) = (files::real_path(&env.dirs.data), files::real_path(path));
    // A folder that also holds our data folder is not held against it, since the copy would be lost with it too.
    let is_apart = |folder: &&Path| !env.dirs.data.starts_with(folder) && !data.starts_with(folder);
    let is_below =
        |path: &Path, is_it: &dyn Fn(&Path) -> bool| path.ancestors().skip(1).take_while(is_apart).any(is_it);
    let is_cache = |folder: &Path| is_cache(env, folder);
    !is_below(&real, &is_cache) && !is_below(path, &|folder| is_cache(folder) || is_replaced(folder))
}

/// For `PREFIX/Cellar/NAME/VERSION/REST`, the path `PREFIX/opt/NAME/REST`, which follows upgrades.
pub fn homebrew_link(real: &Path) -> Option<PathBuf> {
    let cellar = real.ancestors().find(|folder| folder.ends_with("Cellar"))?;
    let mut parts = real.strip_prefix(cellar).ok()?.iter();
    let (name, _version) = (parts.next()?, parts.next()?);
    Some(cellar.with_file_name("opt").join(name).join(parts.as_path()))
}

/// Whether the folder may be emptied at any time: a cache, a temporary folder or cargo's output.
fn is_cache(env: &Env, folder: &Path) -> bool {
    let named = ["XDG_CACHE_HOME", "TMPDIR", "TEMP"].into_iter().filter_map(|name| env.var(name));
    let mut known = named.chain(["/tmp", "/var/tmp"]).map(Path::new);
    CACHE_NAMES.iter().any(|name| folder.ends_with(name))
        || known.any(|known| files::real_path(known) == folder)
        || folder.join(".fingerprint").is_dir()
        // uv tags every virtual environment, even that of an installed tool.
        || (folder.join("CACHEDIR.TAG").exists() && !is_virtual_environment(folder))
}

/// Whether the folder goes with one version or one project.
fn is_replaced(folder: &Path) -> bool {
    let name = folder.file_name().unwrap_or_default().as_encoded_bytes();
    let has_version = name.windows(3).any(|it| it[0].is_ascii_digit() && it[1] == b'.' && it[2].is_ascii_digit());
    // npm's global packages keep their paths, in `PREFIX/lib/node_modules`.
    let is_global = folder.ancestors().any(|above| above.ends_with("lib/node_modules"));
    has_version || is_virtual_environment(folder) || (folder.ends_with("node_modules") && !is_global)
}

fn is_virtual_environment(folder: &Path) -> bool {
    folder.join("pyvenv.cfg").exists()
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn each_way_of_installing_is_told_apart() {
        let scratch = tempfile::tempdir().unwrap();
        let home = files::canonical(scratch.path()).unwrap();
        let create = |path: &str| {
            fs_err::create_dir_all(home.join(path).parent().unwrap()).unwrap();
            home.join(path)
        };
        for marker in ["uv/CACHEDIR.TAG", "tool/CACHEDIR.TAG", "tool/pyvenv.cfg", "target/debug/.fingerprint/x"] {
            fs_err::write(create(marker), "").unwrap();
        }
        for (link, target) in [
            ("a/pack", "tool/bin/pack"),
            ("b/pack", "target/debug/pack"),
            ("c/pack", "Cellar/agent-pack/0.1.0/bin/pack"),
        ] {
            fs_err::write(create(target), "").unwrap();
            std::os::unix::fs::symlink(home.join(target), create(link)).unwrap();
        }
        let table = [
            (true, ".cargo/bin/pack"),
            (true, "/usr/local/bin/pack"),
            (true, "npm/lib/node_modules/agent-pack/node_modules/agent-pack-linux-x64/bin/pack"),
            (true, "a/pack"),
            (true, "c/pack"),
            (false, "b/pack"),
            (false, "target/debug/pack"),
            (false, "tool/bin/pack"),
            (false, "uv/archive/x/bin/pack"),
            (false, ".cache/pipx/x/bin/pack"),
            (false, ".npm/_npx/1f/node_modules/agent-pack-linux-x64/bin/pack"),
            (false, "app/node_modules/agent-pack-linux-x64/bin/pack"),
            (false, ".nvm/versions/node/v22.1.0/lib/node_modules/agent-pack-linux-x64/bin/pack"),
            (false, ".local/share/mise/installs/agent-pack/0.1.0/bin/pack"),
            (false, "Cellar/agent-pack/0.1.0/bin/pack"),
        ];
        for (expected, path) in table {
            assert_eq!(lasts(&Env::bare(&home), &home.join(path)), expected, "{path}");
        }
        assert!(!lasts(&Env::bare(Path::new("/home/someone")), Path::new("/tmp/bin/pack")));
    }
}
