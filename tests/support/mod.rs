//! A private machine for each test: its own home, project and environment.

pub mod agents;
pub mod board;
pub mod certificates;
pub mod client;
pub mod faults;
pub mod hook_plugins;
pub mod http;
mod hub;
pub mod mcp_server;
mod packs;
mod plans;
pub mod postgres;
mod run;
mod snapshot;
pub mod terminal;

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::LazyLock;

pub use serde_json::{Value, json};

pub use self::packs::{STDIO_SERVER, SourceFolder, skill};
pub(crate) use self::plans::on_each_store;
pub use self::plans::{STORES, text, texts};
pub use self::run::{Outcome, Run};
pub use self::snapshot::Snapshot;

pub const PACK: &str = env!("CARGO_BIN_EXE_pack");
pub const ALL_AGENTS: &str = "claude,codex,copilot,cursor,gemini,opencode";
pub const DATA: &str = "~/.local/share/agent-pack";

static EMPTY_MCP_REGISTRY: LazyLock<http::Server> =
    LazyLock::new(|| http::Server::start(|_, reply| reply.json(200, &json!({ "servers": [] }))));

/// What `keygen` and `trust add` write for the key `publisher`. It names no path, so it is made once and copied.
static TRUST_FILES: LazyLock<[(String, String, fs::Permissions); 4]> = LazyLock::new(|| {
    let world = World::untrusting();
    world.pack(&format!("trust add acme {}.pub", world.key("publisher").display())).ok();
    ["@/keys/publisher".into(), "@/keys/publisher.pub".into(), format!("{DATA}/state.json"), format!("{DATA}/lock")]
        .map(|path| (path.clone(), world.read(&path), world.path(&path).metadata().unwrap().permissions()))
});

pub struct World {
    _scratch: tempfile::TempDir,
    pub root: PathBuf,
    pub home: PathBuf,
    pub project: PathBuf,
    pub env: BTreeMap<String, String>,
}

impl World {
    /// A fresh git project, and a home that trusts the key `publisher`.
    pub fn new() -> Self {
        let world = Self::untrusting();
        for (path, content, permissions) in &*TRUST_FILES {
            fs::set_permissions(world.write(path, content), permissions.clone()).unwrap();
        }
        world
    }

    pub fn untrusting() -> Self {
        let scratch = tempfile::Builder::new().prefix("pack-test-").tempdir().unwrap();
        let root = scratch.path().canonicalize().unwrap();
        // The space is there to catch quoting faults everywhere.
        let (home, project) = (root.join("home"), root.join("My Work/app"));
        for folder in [&home.join(".local/share"), &home.join(".cache"), &project, &root.join("bin")] {
            fs::create_dir_all(folder).unwrap();
        }
        let git = std::env::split_paths(&std::env::var_os("PATH").unwrap())
            .map(|folder| folder.join("git"))
            .find(|git| git.exists());
        std::os::unix::fs::symlink(git.unwrap(), root.join("bin/git")).unwrap();
        let env = [
            ("HOME", home.display().to_string()),
            ("PATH", format!("{}/bin:/usr/bin:/bin", root.display())),
            ("AGENT_PACK_KEYRING", "off".into()),
            // The binary is in cargo's folder, and would be copied into every home.
            ("AGENT_PACK_COPY", "off".into()),
            // So that what is printed does not depend on the kernel.
            ("AGENT_PACK_SANDBOX_LIMIT", "0".into()),
            ("GIT_CONFIG_NOSYSTEM", "1".into()),
            // `search` and `OWNER/REPO` need no set-up, and must not leave this machine. A test's own rule is longer, and wins.
            ("GIT_CONFIG_COUNT", "1".into()),
            ("GIT_CONFIG_KEY_0", format!("url.file://{}/no-github.insteadOf", root.display())),
            ("GIT_CONFIG_VALUE_0", "https://github.com".into()),
            ("AGENT_PACK_MCP_REGISTRY", EMPTY_MCP_REGISTRY.url.clone()),
        ];
        let env = env.into_iter().map(|(name, value)| (name.to_owned(), value)).collect();
        let world = Self { _scratch: scratch, root, home, project, env };
        world.write("~/.gitconfig", "[user]\nname = Test\nemail = test@example.test\n[init]\ndefaultBranch = main\n");
        world.git(&world.project, "init -q");
        world
    }

    /// `~/x` is in the home, `@/x` beside it, and anything else in the project.
    pub fn path(&self, path: &str) -> PathBuf {
        match path.split_at_checked(2) {
            Some(("~/", rest)) => self.home.join(rest),
            Some(("@/", rest)) => self.root.join(rest),
            _ => self.project.join(path),
        }
    }

    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        if let Ok(metadata) = path.metadata() {
            fs::set_permissions(&path, fs::Permissions::from_mode(metadata.permissions().mode() | 0o200)).unwrap();
        }
        fs::write(&path, content).unwrap();
        path
    }

    pub fn folder(&self, path: &str) -> PathBuf {
        fs::create_dir_all(self.path(path)).unwrap();
        self.path(path)
    }

    pub fn script(&self, path: &str, content: &str) -> PathBuf {
        // Written by a child, so that no other test's fork inherits an open handle to it.
        let (text, path) = (self.write("@/script.txt", content), self.path(path));
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        Run::new(self.command("install")).args([Path::new("-m755"), &text, &path]).ok();
        path
    }

    /// Puts the binary at `path`. That is a hard link if it can be, so neither write to it nor change its owner.
    pub fn binary_at(&self, path: &str) -> PathBuf {
        let path = self.path(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        self.sh(&format!("ln '{PACK}' '{0}' || cp -p '{PACK}' '{0}'", path.display())).ok();
        path
    }

    pub fn link(&self, link: &str, target: impl AsRef<Path>) {
        fs::create_dir_all(self.path(link).parent().unwrap()).unwrap();
        std::os::unix::fs::symlink(target, self.path(link)).unwrap();
    }

    #[track_caller]
    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.path(path)).unwrap_or_else(|error| panic!("{path}: {error}"))
    }

    pub fn read_json(&self, path: &str) -> Value {
        serde_json::from_str(self.read(path).trim_start_matches('\u{feff}')).unwrap()
    }

    /// Whether some plugin that Claude Code is given holds `path`.
    pub fn plugin_has(&self, path: &str) -> bool {
        let folders = self.path("~/.local/share/agent-pack/plugins/claude").read_dir().into_iter().flatten();
        folders.flatten().any(|folder| folder.path().join("plugin").join(path).exists())
    }

    pub fn has(&self, path: &str) -> bool {
        self.path(path).symlink_metadata().is_ok()
    }

    /// A command in the project, with nothing of the real environment.
    pub fn command(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        command.env_clear().envs(&self.env).current_dir(&self.project).stdin(Stdio::null());
        command
    }

    /// `words` are split at spaces, and those that start with `@/` or `~/` become paths.
    pub fn pack(&self, words: &str) -> Run {
        let word =
            |word: &str| if word.starts_with("@/") || word.starts_with("~/") { self.path(word) } else { word.into() };
        Run::new(self.command(PACK)).args(words.split_whitespace().map(word))
    }

    /// A bash script, which stops at its first failure.
    pub fn sh(&self, script: &str) -> Run {
        Run::new(self.command("bash")).args(["-e", "-o", "pipefail", "-c", script])
    }

    #[track_caller]
    pub fn git(&self, folder: &Path, words: &str) -> String {
        Run::new(self.command("git")).args(words.split_whitespace()).at(folder).ok().stdout.trim().to_owned()
    }

    pub fn commit(&self, folder: &Path) -> String {
        self.git(folder, "add -A");
        self.git(folder, "commit -q --allow-empty -m change");
        self.git(folder, "rev-parse HEAD")
    }

    /// Puts the machine under a policy with these `rules`, in `@/policy.toml`.
    pub fn set_policy(&mut self, rules: &str) {
        let file = self.write("@/policy.toml", rules);
        self.env.insert("AGENT_PACK_POLICY".into(), file.display().to_string());
    }

    /// The private key of this name, made on first use.
    pub fn key(&self, name: &str) -> PathBuf {
        let key = self.root.join("keys").join(name);
        if !key.exists() {
            self.pack(&format!("keygen --out @/keys/{name}")).ok();
        }
        key
    }

    pub fn fingerprint(&self, name: &str) -> String {
        let key = ssh_key::PublicKey::read_openssh_file(self.key(name).with_extension("pub")).unwrap();
        key.fingerprint(ssh_key::HashAlg::Sha256).to_string()
    }

    /// Runs in `folder` the command that `doctor` gives there for its first finding, after which nothing is wrong.
    #[track_caller]
    pub fn follow_doctor(&self, folder: &Path) {
        let found = self.pack("doctor --json").at(folder).fails().json();
        self.run_fix(&text(&found["problems"][0]["fix"])).at(folder).ok();
        self.pack("doctor").at(folder).ok();
    }

    /// The first command that a `fix` has in backticks.
    #[track_caller]
    pub fn run_fix(&self, fix: &str) -> Run {
        let command = fix.split('`').nth(1).unwrap_or_else(|| panic!("no command in: {fix}"));
        self.sh(&format!("pack() {{ '{PACK}' \"$@\"; }}; {command}"))
    }

    /// The command that Claude Code's config holds for a server of this project.
    pub fn wired_server(&self, name: &str) -> Command {
        let config = self.read_json("~/.claude.json");
        self.server_command(&config["projects"][self.project.to_str().unwrap()]["mcpServers"][name])
    }

    /// The command of a server's `entry` in an agent's config.
    #[track_caller]
    pub fn server_command(&self, entry: &Value) -> Command {
        let mut command = self.command(text(&entry["command"]));
        command.args(entry["args"].as_array().unwrap().iter().map(text));
        command
    }
}

/// What the `STDIO_SERVER` that is wired as `name` was started with.
#[track_caller]
pub fn tell(world: &World, name: &str) -> String {
    client::Client::connect(world.wired_server(name)).call("tell", json!({}))
}

/// Where `tests/rig/install-agents` has put the real programs.
pub fn tools_folder() -> PathBuf {
    std::env::var("PACK_TEST_TOOLS").expect("run these tests through tests/rig/suite").into()
}

/// Waits for something that another process is doing.
#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let deadline = std::time::Instant::now() + std::time::Duration::from_secs(30);
    while !holds() {
        assert!(std::time::Instant::now() < deadline, "gave up waiting until {what}");
        std::thread::sleep(std::time::Duration::from_millis(5));
    }
}

#[track_caller]
pub fn signal(name: &str, process: u32) {
    assert!(Command::new("kill").args([format!("-{name}"), process.to_string()]).status().unwrap().success());
}

/// Whether the process whose id is in `file` still runs. A zombie does not.
pub fn is_running(file: &Path) -> bool {
    let id: u32 = fs::read_to_string(file).unwrap().trim().parse().unwrap();
    let state = Command::new("ps").args(["-o", "stat=", "-p", &id.to_string()]).output().unwrap().stdout;
    !state.is_empty() && !state.trim_ascii().starts_with(b"Z")
}
